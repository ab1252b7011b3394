package resolve

import (
	"math"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/tranquil/tranquil/internal/sql/builtin"
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
)

// block is one SELECT while it is being resolved. Each of its steps, such as grouping, moves what it
// has so far into a subquery, and rewrites the expressions that are still to come over that subquery.
type block struct {
	*query.Select
	scope      *scope
	names      []string
	having     query.Expr
	distinctOn []query.Expr
}

// pending points at the expressions that are computed after the FROM and the WHERE.
func (b *block) pending() []*query.Expr {
	all := query.SortKeys(b.OrderBy)
	for _, exprs := range [][]query.Expr{b.Outputs, b.distinctOn} {
		for i := range exprs {
			all = append(all, &exprs[i])
		}
	}
	if b.having != nil {
		all = append(all, &b.having)
	}
	return all
}

// wrote reports whether an aggregate or window function is the block's own. One may stand inside a
// subquery that the resolver made, as that for count(*) > ALL (...).
func (b *block) wrote(e query.Expr) bool {
	aggregate, is := e.(*query.Aggregate)
	return is && aggregate.Depth == b.scope.depth
}

// has reports whether some expressions hold an aggregate of the block's that passes a test.
func (b *block) has(exprs []*query.Expr, test func(query.Expr) bool) (found bool) {
	for _, e := range exprs {
		query.WalkExpr(*e, func(query.Relation) {}, func(e query.Expr) { found = found || b.wrote(e) && test(e) })
	}
	return found
}

func isAggregate(e query.Expr) bool {
	aggregate, is := e.(*query.Aggregate)
	return is && aggregate.Over == nil
}

func isWindow(e query.Expr) bool {
	aggregate, is := e.(*query.Aggregate)
	return is && aggregate.Over != nil
}

func isSet(e query.Expr) bool {
	call, is := e.(*query.Call)
	return is && call.Func.Class == builtin.Set
}

// selectFrom takes the steps in the order in which SQL defines them.
func (r *resolver) selectFrom(stmt *ast.SelectStmt, s *scope) result {
	b := &block{Select: &query.Select{From: r.from(stmt.FromClause, s)}, scope: s}
	if stmt.WhereClause != nil {
		b.Where = r.condition(stmt.WhereClause, &clause{scope: s, name: "WHERE", filters: true})
	}
	r.nameWindows(stmt.WindowClause, s)
	late := &clause{scope: s, name: "the select list", aggregates: true, windows: true, sets: true}
	r.outputs(stmt.TargetList, b, late)
	if stmt.HavingClause != nil {
		b.having = r.condition(stmt.HavingClause, &clause{scope: s, name: "HAVING", aggregates: true})
	}
	b.OrderBy = r.sorts(stmt.SortClause, func(n node) query.Expr { return r.outputOrExpr(n, b, late) })
	for _, n := range stmt.DistinctClause {
		if n.GetNode() != nil {
			b.distinctOn = append(b.distinctOn, r.comparable(r.outputOrExpr(n, b, late)))
		}
	}

	if stmt.GroupClause != nil || b.having != nil || b.has(b.pending(), isAggregate) {
		r.group(b, r.groupingSets(stmt.GroupClause, b))
	}
	if b.has(b.pending(), isWindow) {
		r.newLayer(b).carry(b.pending(), b.wrote)
	}
	r.expandSet(b, b.pending())
	if b.distinctOn != nil {
		r.keepFirstRows(b)
	} else if stmt.DistinctClause != nil {
		r.distinct(b)
	}
	r.limit(stmt, b)
	return result{b.Select, b.names}
}

func (r *resolver) outputs(targets []node, b *block, c *clause) {
	for _, n := range targets {
		target := n.GetResTarget()
		leave := r.enter(target.Location)
		if ref := target.Val.GetColumnRef(); isStar(ref) {
			fields := b.scope.fields
			if len(ref.Fields) > 1 {
				fields = r.qualifier(b.scope, texts(ref.Fields)).fields
			}
			for _, f := range fields {
				b.Outputs, b.names = append(b.Outputs, r.use(f).expr), append(b.names, f.name)
			}
		} else {
			b.Outputs, b.names = append(b.Outputs, r.expr(target.Val, c)), append(b.names, target.Name)
			if target.Name == "" {
				b.names[len(b.names)-1] = r.outputName(target.Val)
			}
		}
		leave()
	}
	if len(b.Outputs) == 0 || len(b.Outputs) > maxColumns {
		r.failf("A SELECT must have from 1 to %d columns.", maxColumns)
	}
}

// output finds the output that a key names by its position or by its name. It is nil if the key does neither.
func (r *resolver) output(n node, b *block) (found query.Expr) {
	if constant := n.GetAConst(); constant != nil {
		defer r.enter(constant.Location)()
		position := int(constant.GetIval().GetIval())
		if position < 1 || position > len(b.Outputs) {
			r.failf("A constant here must be a column's position, from 1 to %d.", len(b.Outputs))
		}
		return r.repeated(b.Outputs[position-1])
	}
	if ref := n.GetColumnRef(); len(ref.GetFields()) == 1 {
		defer r.enter(ref.Location)()
		for _, f := range fieldsNamed(r.aliased("", b.names, b.Outputs, nil).fields, texts(ref.Fields)[0]) {
			if found != nil && !query.Same(found, f.expr) {
				r.failf("More than one column of the result is called %q. Use its position, or give it an alias.", f.name)
			}
			found = r.repeated(f.expr)
		}
	}
	return found
}

func (r *resolver) outputOrExpr(n node, b *block, c *clause) query.Expr {
	if output := r.output(n, b); output != nil {
		return output
	}
	return r.expr(n, c)
}

// sorts resolves an ORDER BY. As in PostgreSQL, null is the greatest value.
func (r *resolver) sorts(nodes []node, key func(node) query.Expr) (sorts []query.Sort) {
	for _, n := range nodes {
		by := n.GetSortBy()
		sort := query.Sort{Expr: r.comparable(key(by.Node)), Descending: by.SortbyDir == ast.SortByDir_SORTBY_DESC}
		sort.NullsFirst = by.SortbyNulls == ast.SortByNulls_SORTBY_NULLS_FIRST ||
			sort.Descending && by.SortbyNulls != ast.SortByNulls_SORTBY_NULLS_LAST
		sorts = append(sorts, sort)
	}
	return sorts
}

// expandSet turns a function that gives rows, in a select list, into a lateral join.
func (r *resolver) expandSet(b *block, exprs []*query.Expr) {
	var source *query.Source
	r.rewrite(exprs, func(e query.Expr, nested bool) query.Expr {
		if nested || !isSet(e) {
			return nil
		}
		call := e.(*query.Call)
		if source == nil && len(call.Func.Columns) == 1 {
			source = r.setSource(call, b.scope.depth)
			b.From = crossJoin(b.From, source)
		} else if source == nil || !query.Same(source.Of.(*query.Call), call) {
			r.failf("Move %s to FROM, as in FROM t, %[1]s(...) AS x.", call.Func.Name)
		}
		return &query.Column{Source: source}
	})
}

// keepFirstRows does DISTINCT ON, by numbering the rows that have the same keys.
func (r *resolver) keepFirstRows(b *block) {
	l := r.newLayer(b)
	number := l.expose(r.rowNumber(slices.Clone(b.distinctOn), slices.Clone(b.OrderBy)))
	if b.OrderBy == nil {
		for _, key := range b.distinctOn {
			b.OrderBy = append(b.OrderBy, query.Sort{Expr: key})
		}
	}
	for _, e := range b.pending() {
		*e = l.expose(*e)
	}
	b.Where = r.compare(query.Equal, number, integer(1))
}

func (r *resolver) distinct(b *block) {
	for i, output := range b.Outputs {
		b.Outputs[i] = r.comparable(output)
	}
	l := r.newLayer(b)
	l.Distinct = true
	for i, output := range b.Outputs {
		b.Outputs[i] = l.expose(output)
	}
	columns := len(l.Outputs)
	for _, key := range query.SortKeys(b.OrderBy) {
		if *key = l.expose(*key); len(l.Outputs) > columns {
			r.failf("With SELECT DISTINCT, ORDER BY can use only the selected columns.")
		}
	}
}

func (r *resolver) limit(stmt *ast.SelectStmt, b *block) {
	b.Limit = r.count(stmt.LimitCount, "LIMIT")
	if offset := r.count(stmt.LimitOffset, "OFFSET"); offset != nil {
		b.Offset = *offset
	}
	if stmt.LimitOption != ast.LimitOption_LIMIT_OPTION_WITH_TIES || b.Limit == nil || *b.Limit == 0 {
		return
	}
	// A row ties with one of the first n exactly if its rank is at most n.
	l, rank := r.newLayer(b), r.aggregateOf("rank")
	rank.Over = &query.Window{OrderBy: slices.Clone(b.OrderBy)}
	last := &query.Const{Of: datum.TypeBigint, Value: datum.Int(*b.Limit + min(b.Offset, math.MaxInt64-*b.Limit))}
	b.Where, b.Limit, b.distinctOn = r.compare(query.LessOrEqual, l.expose(rank), last), nil, nil
	for _, e := range b.pending() {
		*e = l.expose(*e)
	}
}

// count reads a constant that is not negative. It is nil if the node is absent or null.
func (r *resolver) count(n node, what string) *int64 {
	if n == nil {
		return nil
	}
	constant, isConst := r.cast(r.expr(n, &clause{scope: &scope{}, name: what}), datum.TypeBigint).(*query.Const)
	if isConst && constant.Value == nil {
		return nil
	}
	if !isConst || constant.Value.(datum.Int) < 0 {
		r.failf("%s takes a constant that is not negative. For a computed one, filter on row_number().", what)
	}
	return new(int64(constant.Value.(datum.Int)))
}

// outputName is what PostgreSQL calls a column that has no alias. The node has been resolved.
func (r *resolver) outputName(n node) string {
	if name, _ := r.nameOf(n); name != "" {
		return name
	}
	return "?column?"
}

// nameOf also says whether the name is weak, so that a cast around it gives its type's name instead.
func (r *resolver) nameOf(n node) (name string, weak bool) {
	orElse := func(inner node, fallback string) (string, bool) {
		if name, weak := r.nameOf(inner); name != "" && !weak {
			return name, false
		}
		return fallback, true
	}
	switch e := n.GetNode().(type) {
	case *ast.Node_TypeCast:
		return orElse(e.TypeCast.Arg, r.builtinName(e.TypeCast.TypeName.Names))
	case *ast.Node_CaseExpr:
		return orElse(e.CaseExpr.Defresult, "case")
	case *ast.Node_CollateClause:
		return r.nameOf(e.CollateClause.Arg)
	case *ast.Node_AIndirection:
		return r.nameOf(e.AIndirection.Arg)
	case *ast.Node_FuncCall:
		return r.builtinName(e.FuncCall.Funcname), false
	default:
		return r.names[n], false
	}
}
