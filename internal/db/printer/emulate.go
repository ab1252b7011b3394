package printer

import (
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/builtin"
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
)

// This file serves an engine that has a db.QueryEmulator.

// maxGrowth bounds the bytes that emulation adds to a statement.
const maxGrowth = 1 << 20

var errTooComplex = datum.Errorf("This database cannot run so complex a query. Compute its parts in subqueries, or split it.")

func (p *printer) refuse(err error) {
	if p.refusal == nil {
		p.refusal = err
	}
}

// require refuses the statement if the dialect had no SQL for something.
func (p *printer) require(printed db.SQL, what, advice string) db.SQL {
	if !printed.IsEmpty() {
		return printed
	}
	p.refuse(datum.Errorf("%s", strings.TrimSpace("This database cannot compute "+what+" as PostgreSQL does. "+advice)))
	return db.Raw("NULL")
}

// grown accounts for SQL that was made of some parts.
func (p *printer) grown(printed db.SQL, parts ...db.SQL) db.SQL {
	p.growth += len(printed.Text)
	for _, part := range parts {
		p.growth -= len(part.Text)
	}
	if p.growth > maxGrowth {
		p.refuse(errTooComplex)
		return db.Raw("NULL")
	}
	return printed
}

func (p *printer) emulatedCall(e *query.Call) db.SQL {
	// A chain of || is checked for its length once, and not at each link.
	for e.Func.Name == "||" {
		left, isCall := e.Args[0].(*query.Call)
		if !isCall || left.Func != e.Func || e.Func.Result != datum.TypeText {
			break
		}
		e = &query.Call{Func: e.Func, Args: slices.Concat(left.Args, e.Args[1:])}
	}
	args, what := p.exprs(e.Args), e.Func.String()
	if e.Func.Name == "cast" {
		what = "this cast from " + string(e.Args[0].Type()) + " to " + string(e.Type())
	}
	advice := "It can stand only in the outermost select list, and not in a condition, a group, a sort or a subquery."
	if e.Func.Name == "regexp_split_to_array" { // regexp_split_to_table is made of it
		what, advice = "a split by a regular expression", "Split at a fixed text, with string_to_array or string_to_table."
	}
	return p.grown(p.require(p.dialect.Call(e, args), what, advice), args...)
}

func (p *printer) emulatedAggregate(e *query.Aggregate) db.SQL {
	printed := db.AggregateSQL{Args: p.exprs(e.Args), OrderBy: p.orderBy(e.OrderBy, false)}
	if e.Filter != nil {
		printed.Filter = p.expr(e.Filter)
	}
	if e.Distinct {
		p.asKey(printed.Args[0], e.Args[0].Type(), false)
	}
	if e.Over != nil {
		if strings.HasPrefix(e.Over.Frame, "GROUPS") || strings.Contains(e.Over.Frame, "EXCLUDE") {
			p.require(db.SQL{}, "a frame with GROUPS or EXCLUDE", "Use ROWS or RANGE.")
		}
		window := *e.Over
		if window.OrderBy == nil { // MariaDB wants one for most functions
			window.OrderBy = []query.Sort{{Expr: &query.Const{Of: datum.TypeInteger, Value: datum.Int(0)}, NullsFirst: true}}
		}
		if !slices.Contains(framed, e.Func.Name) && e.Func.Class == builtin.Window {
			window.Frame = ""
		}
		printed.Clauses = p.over(&window)
	}
	advice := ""
	switch {
	case e.Func.Name == "mode":
		advice = "Count each value with GROUP BY, and keep the most frequent with ORDER BY and LIMIT, or DISTINCT ON."
	case e.Of == datum.TypeNumeric:
		advice = "Cast its argument to float8."
	case e.Of.IsFloat() && e.Over != nil:
		advice = "Over a moving frame, cast its argument to numeric."
	}
	return p.grown(p.require(p.dialect.Aggregate(e, printed), e.Func.String(), advice), printed.Args...)
}

// rowsArguments prints the arguments of a set function. They can hold no subquery, so a source before it computes such ones.
func (p *printer) rowsArguments(source *query.Source) (printed []db.SQL) {
	call, computed := source.Of.(*query.Call), &query.Select{}
	for _, arg := range call.Args {
		if !query.Any(arg, isSubquery) {
			printed = append(printed, p.expr(arg))
			continue
		}
		if p.setArguments[source] == nil {
			p.setArguments[source] = &query.Source{Of: computed, Lateral: true}
		}
		printed = append(printed, db.Raw(p.alias(p.setArguments[source])+"."+columnName(len(computed.Outputs))))
		computed.Outputs = append(computed.Outputs, arg)
	}
	return printed
}

func isSubquery(e query.Expr) bool {
	_, is := e.(*query.Subquery)
	return is
}

func (p *printer) emulatedRows(source *query.Source) db.SQL {
	call := source.Of.(*query.Call)
	rows := p.require(p.dialect.Rows(call, p.rowsArguments(source), p.alias(source)), call.Func.String(), "")
	if before := p.setArguments[source]; before != nil {
		return db.Format("(? INNER JOIN ? ON 1 = 1)", p.source(before), rows)
	}
	return rows
}

func (p *printer) rowsColumn(column *query.Column) db.SQL {
	call := column.Source.Of.(*query.Call)
	printed := p.emulator.RowsColumn(call, p.rowsArguments(column.Source), p.alias(column.Source), column.Index)
	return p.grown(p.require(printed, call.Func.String(), ""))
}

// framed are the window functions whose frame matters.
var framed = []string{"first_value", "last_value", "nth_value"}

// naturalSorts gives a Select's sorts, with nulls where the engine puts them by itself for each indexed column that has none. Any
// other place would keep the index from giving the order.
func (p *printer) naturalSorts(q *query.Select) []query.Sort {
	if p.emulator == nil || hasOuterJoin(q.From) {
		return q.OrderBy
	}
	sorts := slices.Clone(q.OrderBy)
	for i, sort := range sorts {
		column, isColumn := sort.Expr.(*query.Column)
		if !isColumn || !slices.Contains(query.Sources(q.From), column.Source) {
			continue
		}
		if scan, isScan := column.Source.Of.(*query.Scan); isScan {
			relation := p.relationOf(scan.Table)
			if stored := relation.Columns[column.Index]; stored.Indexed && stored.NotNull &&
				p.load(scan, relation, column.Index).Text == stored.SQL.Text {
				sorts[i].NullsFirst = !sort.Descending
			}
		}
	}
	return sorts
}

// mayBeLong reports whether an emulator may have to take care with a key, of which the engine would look at only the start.
func (p *printer) mayBeLong(key query.Expr) bool {
	if column, isColumn := key.(*query.Column); isColumn && p.emulator != nil {
		scan, isScan := column.Source.Of.(*query.Scan)
		return !isScan || scan.Table.Columns[column.Index].IsLong
	}
	_, isConst := key.(*query.Const)
	return p.emulator != nil && !isConst && !query.Any(key, query.IsRandom) // which cannot be written twice
}

func (p *printer) emulatedSort(sort query.Sort, isRange bool) db.SQL {
	key := p.key(sort.Expr, true)
	if p.mayBeLong(sort.Expr) {
		checked := p.require(p.emulator.Sortable(key, sort.Expr.Type()), "a sort by this text", "Compute it in a subquery.")
		p.sortsMayFail = p.sortsMayFail || checked.Text != key.Text
		key = p.grown(checked, key)
	}
	return p.emulator.Sort(key, sort, isRange)
}

// digest is what must follow a key of GROUP BY or PARTITION BY. It is empty, or starts with a comma.
func (p *printer) digest(key query.Expr) db.SQL {
	if !p.mayBeLong(key) {
		return db.SQL{}
	}
	return p.grown(p.emulator.Digest(p.expr(key), key.Type()))
}

// hidesSortKey reports whether an output is a column that takes the name of another of the same source, by which the rows sort. In
// SELECT t.c2 AS c1 … ORDER BY t.c1, MySQL 8.0 would sort by the output.
func hidesSortKey(output query.Expr, index int, sorts []query.Sort) bool {
	column, isColumn := output.(*query.Column)
	return isColumn && column.Index != index && slices.ContainsFunc(sorts, func(sort query.Sort) bool {
		key, isColumn := sort.Expr.(*query.Column)
		return isColumn && key.Source == column.Source && key.Index == index
	})
}

func hasOuterJoin(from query.From) bool {
	join, isJoin := from.(*query.Join)
	return isJoin && (join.Kind != query.InnerJoin || hasOuterJoin(join.Left) || hasOuterJoin(join.Right))
}

// computes reports whether a query's columns may be more than those of its sources.
func computes(q query.Query) bool {
	rows, isSelect := q.(*query.Select)
	return !isSelect || slices.ContainsFunc(rows.Outputs, func(e query.Expr) bool {
		column, isColumn := e.(*query.Column)
		if !isColumn {
			return true
		}
		_, isCall := column.Source.Of.(*query.Call)
		return isCall
	})
}

func selectAll(q query.Query) *query.Select {
	source := &query.Source{Of: q, Types: q.Types()}
	return &query.Select{From: source, Outputs: source.Columns()}
}

// subqueryOf keeps a LIMIT from standing directly under IN.
func (p *printer) subqueryOf(e *query.Subquery) query.Query {
	if p.emulator == nil || e.Kind != query.InSubquery {
		return e.Query
	}
	body := e.Query
	for with, isWith := body.(*query.With); isWith; with, isWith = body.(*query.With) {
		body = with.Body
	}
	if rows, isSelect := body.(*query.Select); isSelect && (rows.Limit != nil || rows.Offset > 0 || rows.OrderBy != nil) {
		return selectAll(e.Query)
	}
	return e.Query
}

func isRecursive(q query.Query) (is bool) {
	query.Walk(q, func(relation query.Relation) {
		table, isCommon := relation.(*query.CommonTable)
		is = is || isCommon && table.Recursive
	}, func(query.Expr) {})
	return is
}

// recursive widens the start's columns, from which alone the engine would take their sizes.
func (p *printer) recursive(q *query.SetOperation) db.SQL {
	if p.emulator == nil {
		return p.query(q, nested)
	}
	p.requireUncorrelated(q)
	var list db.Builder
	for i, of := range q.Types() {
		widened := p.require(p.emulator.Widen(db.Raw(columnName(i)), of), "a recursive query over "+string(of), "")
		list.Raw(separator(i, "")).Add(widened).Raw(" AS " + columnName(i))
	}
	use := compared
	if q.Op == query.UnionAll {
		use = nested
	}
	return db.Format("SELECT ? FROM (?) AS seed ? ?", list.SQL(), p.derived(q.Left), db.Raw(q.Op), p.setOperand(q.Right, use))
}

// fullJoin is the subquery that stands for a FULL JOIN. It has the columns that the rest of its query has asked for.
type fullJoin struct {
	alias   string
	columns []query.Column
}

func (j *fullJoin) column(column *query.Column) db.SQL {
	if !slices.Contains(j.columns, *column) {
		j.columns = append(j.columns, *column)
	}
	return db.Raw(j.alias + "." + columnName(slices.Index(j.columns, *column)))
}

// hoistFullJoins has the sources under each outermost FULL JOIN of a FROM read through that join's subquery, until undone.
func (p *printer) hoistFullJoins(from query.From) (undo func()) {
	if p.emulator == nil {
		return func() {}
	}
	before := map[*query.Source]*fullJoin{}
	var visit func(query.From, *fullJoin)
	visit = func(from query.From, under *fullJoin) {
		switch from := from.(type) {
		case *query.Source:
			before[from], p.fullJoins[from] = p.fullJoins[from], under
		case *query.Join:
			if under == nil && from.Kind == query.FullJoin {
				under = &fullJoin{alias: p.alias(&query.Source{})}
			}
			visit(from.Left, under)
			visit(from.Right, under)
		}
	}
	visit(from, nil)
	return func() {
		for source, join := range before {
			p.fullJoins[source] = join
		}
	}
}

// fullJoin is a LEFT JOIN, and then the rows of the right side that nothing matched.
func (p *printer) fullJoin(join *query.Join) db.SQL {
	if p.refusal != nil { // each side is printed twice, so the work doubles at each join
		return db.Raw("NULL")
	}
	one, right := &query.Const{Of: datum.TypeInteger, Value: datum.Int(1)}, query.Sources(join.Right)
	hoisted := p.fullJoins[right[0]]
	matched := &query.Select{From: &query.Join{Kind: query.LeftJoin, Left: join.Left, Right: join.Right, On: join.On}}
	match := &query.Subquery{Kind: query.ExistsSubquery, Query: &query.Select{From: join.Left, Where: join.On, Outputs: []query.Expr{one}}}
	unmatched := &query.Select{From: join.Right, Where: query.Boolean(query.Not, match)}
	for _, column := range hoisted.columns {
		matched.Outputs = append(matched.Outputs, &column)
		if slices.Contains(right, column.Source) {
			unmatched.Outputs = append(unmatched.Outputs, &column)
		} else {
			unmatched.Outputs = append(unmatched.Outputs, &query.Const{Of: column.Type()})
		}
	}
	matched.Outputs, unmatched.Outputs = append(matched.Outputs, one), append(unmatched.Outputs, one)
	rows := p.derived(&query.SetOperation{Op: query.UnionAll, Left: matched, Right: unmatched})
	return p.grown(db.Format("(?) AS "+hoisted.alias, rows))
}
