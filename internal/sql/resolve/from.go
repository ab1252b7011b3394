package resolve

import (
	"cmp"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/tranquil/tranquil/internal/sql/builtin"
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
)

// from resolves a FROM list, and puts its names in the scope.
func (r *resolver) from(items []node, s *scope) (from query.From) {
	for _, item := range items {
		next, names := r.fromItem(item, s, s.namespace)
		from, s.namespace = crossJoin(from, next), s.plus(names)
	}
	return from
}

func crossJoin(left, right query.From) query.From {
	if left == nil {
		return right
	}
	// Without brackets around the right side, its functions can use the left side's columns on every engine.
	if join, isJoin := right.(*query.Join); isJoin && (join.Kind == query.InnerJoin || join.Kind == query.LeftJoin) {
		join.Left = crossJoin(left, join.Left)
		return join
	}
	return &query.Join{Kind: query.InnerJoin, Left: left, Right: right}
}

// fromItem resolves one item. Only a lateral one may use the names to its left.
func (r *resolver) fromItem(item node, s *scope, left namespace) (query.From, namespace) {
	switch item := item.Node.(type) {
	case *ast.Node_RangeVar:
		return r.tableItem(item.RangeVar, s)
	case *ast.Node_RangeSubselect:
		return r.subqueryItem(item.RangeSubselect, s, left)
	case *ast.Node_RangeFunction:
		return r.functionItem(item.RangeFunction, s.with(left))
	case *ast.Node_JoinExpr:
		return r.join(item.JoinExpr, s, left)
	}
	r.failf("FROM takes tables, subqueries and functions that give rows.")
	return nil, namespace{}
}

func (r *resolver) source(of query.Relation, types []datum.Type, depth int) *query.Source {
	source := &query.Source{Of: of, Types: types}
	r.depths[source] = depth
	return source
}

// aliased names some columns and their table. An alias, which may be nil, renames the table and its first columns.
func (r *resolver) aliased(table string, names []string, exprs []query.Expr, alias *ast.Alias) namespace {
	fields := make([]field, len(names))
	for i, name := range r.renamed(names, alias.GetColnames()) {
		fields[i] = field{name, exprs[i]}
	}
	return namespace{tables: []rangeTable{{name: cmp.Or(alias.GetAliasname(), table), fields: fields}}, fields: fields}
}

func (r *resolver) renamed(names []string, first []node) []string {
	if len(first) > len(names) {
		r.failf("There are %d column names for %d columns.", len(first), len(names))
	}
	return append(texts(first), names[len(first):]...)
}

func (r *resolver) tableItem(ref *ast.RangeVar, s *scope) (query.From, namespace) {
	defer r.enter(ref.Location)()
	if !ref.Inh {
		r.failf("ONLY is not supported. Leave it out.")
	}
	if common := s.commonTable(ref.Relname); common != nil && ref.Schemaname == "" {
		source := r.source(common.CommonTable, r.useCommonTable(common), s.depth)
		return source, r.aliased(ref.Relname, common.names, source.Columns(), ref.Alias)
	}
	tables := r.Catalog.Tables(ref.Schemaname, ref.Relname)
	if len(tables) == 0 {
		r.failf("There is no table %q. %s", ref.Relname, suggest(ref.Relname, r.Catalog.Names(), "The schema tool lists the tables."))
	} else if len(tables) > 1 {
		r.failf("Several tables have this name in different letter case. Quote the one you mean, as in %q.", tables[0].Name)
	}
	columns := tables[0].Columns
	names, types := make([]string, len(columns)), make([]datum.Type, len(columns))
	for i, column := range columns {
		if names[i], types[i] = column.Name, column.Type; column.Type.IsEnum() {
			r.enums[column.Type] = column.Labels
		}
	}
	source := r.source(&query.Scan{Table: tables[0]}, types, s.depth)
	return source, r.aliased(ref.Relname, names, source.Columns(), ref.Alias)
}

func (r *resolver) subqueryItem(item *ast.RangeSubselect, s *scope, left namespace) (query.From, namespace) {
	if !item.Lateral {
		left = namespace{}
	}
	result := r.query(item.Subquery.GetSelectStmt(), s.with(left))
	source := r.source(result.Query, result.Types(), s.depth)
	columns := source.Columns()
	if source.Lateral = item.Lateral && r.usesDepth(result.Query, s.depth); source.Lateral && !r.Lateral {
		source, columns = r.throughArrays(result.Query, s.depth)
	}
	return source, r.aliased("", result.names, columns, item.Alias)
}

// usesDepth reports whether a relation uses a column of the query at some depth.
func (r *resolver) usesDepth(relation query.Relation, depth int) (uses bool) {
	query.Walk(relation, func(query.Relation) {}, func(e query.Expr) {
		r.spend(1)
		column, isColumn := e.(*query.Column)
		uses = uses || isColumn && r.depths[column.Source] == depth
	})
	return uses
}

// throughArrays does a lateral subquery's work on an engine that has only lateral functions. Each row
// becomes an array of texts, a subquery collects those, and unnest gives them back.
func (r *resolver) throughArrays(q query.Query, depth int) (*query.Source, []query.Expr) {
	rows := r.selectAll(q, depth+1)
	for i, output := range rows.Outputs {
		rows.Outputs[i] = r.cast(output, datum.TypeText)
	}
	row := r.cast(r.call("array", rows.Outputs...), datum.TypeText)
	rows.Outputs = []query.Expr{r.aggregateOf("array_agg", row)}
	source := r.setSource(r.call("unnest", r.grouped(rows, depth+1)).(*query.Call), depth)

	var columns []query.Expr
	for i, of := range q.Types() {
		cells := r.cast(&query.Column{Source: source}, datum.TypeText.Array())
		cell := r.call("subscript", cells, integer(i+1))
		if of == datum.TypeOther { // its text is all that is known of it
			of = datum.TypeText
		}
		columns = append(columns, r.cast(cell, of))
	}
	return source, columns
}

func (r *resolver) setSource(call *query.Call, depth int) *query.Source {
	var types []datum.Type
	for _, column := range call.Func.Columns {
		types = append(types, column.Type)
	}
	source := r.source(call, append(types, datum.TypeBigint), depth)
	source.Lateral = r.usesDepth(call, depth)
	return source
}

func (r *resolver) functionItem(item *ast.RangeFunction, s *scope) (query.From, namespace) {
	written := item.Functions[0].GetList().Items[0]
	call, isCall := r.expr(written, &clause{scope: s, name: "FROM", sets: true}).(*query.Call)
	if !isCall || call.Func.Class != builtin.Set {
		r.failf("A function in FROM must give rows, as generate_series and unnest do. Use a subquery for a single value.")
	}
	source, table := r.setSource(call, s.depth), cmp.Or(item.Alias.GetAliasname(), r.outputName(written))
	var names []string
	for _, column := range call.Func.Columns {
		names = append(names, cmp.Or(column.Name, table))
	}
	if item.Ordinality {
		names = append(names, "ordinality")
	}
	visible := r.aliased(table, names, source.Columns(), item.Alias)
	visible.tables[0].scalar = len(call.Func.Columns) == 1
	return source, visible
}

var joinKinds = map[ast.JoinType]string{
	ast.JoinType_JOIN_INNER: query.InnerJoin, ast.JoinType_JOIN_LEFT: query.LeftJoin,
	ast.JoinType_JOIN_RIGHT: query.RightJoin, ast.JoinType_JOIN_FULL: query.FullJoin,
}

func (r *resolver) join(item *ast.JoinExpr, s *scope, before namespace) (query.From, namespace) {
	join := &query.Join{Kind: joinKinds[item.Jointype]}
	var left, right namespace
	join.Left, left = r.fromItem(item.Larg, s, before)
	if join.Kind == query.InnerJoin || join.Kind == query.LeftJoin {
		before = before.plus(left)
	}
	join.Right, right = r.fromItem(item.Rarg, s, before)
	visible := left.plus(right)
	for i := range visible.tables {
		isLeft := i < len(left.tables)
		if join.Kind == query.FullJoin || join.Kind == query.RightJoin && isLeft || join.Kind == query.LeftJoin && !isLeft {
			visible.tables[i].optional = true
		}
	}

	shared := texts(item.UsingClause)
	for _, f := range left.fields {
		if item.IsNatural && fieldsNamed(right.fields, f.name) != nil {
			shared = append(shared, f.name)
		}
	}
	if item.Quals != nil {
		join.On = r.condition(item.Quals, &clause{scope: s.with(visible), name: "ON", filters: true})
	} else if len(shared) > 0 {
		visible.fields = r.using(join, shared, left.fields, right.fields)
	}
	return join, visible
}

// using sets a join's condition from the columns that its sides share, and gives its fields, with the shared ones first.
func (r *resolver) using(join *query.Join, shared []string, left, right []field) (fields []field) {
	take := func(side *[]field, name string) field {
		found := fieldsNamed(*side, name)
		if len(found) != 1 {
			r.failf("Each side of the join must have exactly one column %q. Write the condition with ON.", name)
		}
		*side = slices.DeleteFunc(slices.Clone(*side), func(f field) bool { return f.name == found[0].name })
		return found[0]
	}
	var equalities []query.Expr
	for _, name := range shared {
		a, b := take(&left, name), take(&right, name)
		equalities = append(equalities, r.compare(query.Equal, r.use(a).expr, r.use(b).expr))
		both, of := r.unify("USING", a.expr, b.expr)
		switch join.Kind {
		case query.FullJoin:
			a.expr = &query.Form{Op: query.Coalesce, Of: of, Args: both}
		case query.RightJoin:
			a.expr = both[1]
		default:
			a.expr = both[0]
		}
		fields = append(fields, a)
	}
	join.On = query.Boolean(query.And, equalities...)
	return slices.Concat(fields, left, right)
}
