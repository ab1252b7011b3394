package printer

import (
	"slices"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/query"
)

// This file serves an engine on which a subquery in FROM cannot use the columns of an enclosing query.

func (p *printer) seesOuterColumns() bool { return p.emulator == nil || p.emulator.SeesOuterColumns() }

// isCorrelated reports whether a relation uses a column from outside itself.
func isCorrelated(relation query.Relation) bool {
	own, used := map[*query.Source]bool{}, []*query.Source(nil)
	query.Walk(relation, func(r query.Relation) {
		if rows, isSelect := r.(*query.Select); isSelect {
			for _, source := range query.Sources(rows.From) {
				own[source] = true
			}
		}
	}, func(e query.Expr) {
		if column, isColumn := e.(*query.Column); isColumn {
			used = append(used, column.Source)
		}
	})
	return slices.ContainsFunc(used, func(source *query.Source) bool { return !own[source] })
}

func (p *printer) requireUncorrelated(q query.Query) {
	if !p.seesOuterColumns() && p.refusal == nil && isCorrelated(q) {
		p.require(db.SQL{}, "LATERAL, or a subquery of several steps that uses the columns of an outer query,",
			"Use a join with GROUP BY, or filter on row_number().")
	}
}

// canCopy reports whether a condition can be repeated inside a table's own subquery.
func (p *printer) canCopy(condition query.Expr, source *query.Source) bool {
	if p.emulator == nil {
		return true
	}
	return !p.isStrict && !query.Any(condition, func(e query.Expr) bool {
		column, isColumn := e.(*query.Column)
		return isColumn && column.Source != source && (!p.seesOuterColumns() || p.fullJoins[column.Source] != nil)
	})
}

// grouping is the GROUP BY and HAVING of a Select that has taken in a grouped one.
type grouping struct {
	keys   []query.Expr
	having query.Expr
}

func (p *printer) grouping(g grouping) db.SQL {
	var clauses db.Builder
	for i, key := range g.keys {
		clauses.Raw(separator(i, " GROUP BY ")).Add(p.key(key, false)).Add(p.digest(key))
	}
	if g.having != nil {
		clauses.Raw(" HAVING ").Add(p.expr(g.having))
	}
	return clauses.SQL()
}

// merged folds into a Select the correlated one that is its whole FROM, as the resolver makes for every aggregate.
func (p *printer) merged(q *query.Select) (_ *query.Select, g grouping) {
	for isGrouped := false; !p.seesOuterColumns(); {
		source, _ := q.From.(*query.Source)
		if source == nil {
			break
		}
		inner, _ := source.Of.(*query.Select)
		if inner == nil || !canMerge(q, inner, isGrouped) || !isCorrelated(inner) {
			break
		}
		outer := *q
		outer.Outputs, outer.OrderBy, q = slices.Clone(q.Outputs), slices.Clone(q.OrderBy), &outer
		exprs := append(query.SortKeys(outer.OrderBy), &outer.Where, &g.having)
		for _, list := range [][]query.Expr{outer.Outputs, g.keys} {
			for i := range list {
				exprs = append(exprs, &list[i])
			}
		}
		for _, e := range exprs {
			*e = inlined(*e, source, inner)
		}
		if outer.From = inner.From; inner.Grouped {
			for _, key := range inner.GroupBy {
				g.keys = append(g.keys, inner.Outputs[key])
			}
			g.having, outer.Where, isGrouped = outer.Where, nil, true
		}
		if conditions := slices.Concat(query.Conjuncts(inner.Where), query.Conjuncts(outer.Where)); conditions != nil {
			outer.Where = query.Boolean(query.And, conditions...)
		}
	}
	return q, g
}

func canMerge(outer, inner *query.Select, isGrouped bool) bool {
	if inner.Distinct || inner.Limit != nil || inner.Offset > 0 || inner.OrderBy != nil || inner.Grouped && (outer.Grouped || isGrouped) {
		return false
	}
	isAggregate := func(e query.Expr) bool {
		_, is := e.(*query.Aggregate)
		return is
	}
	isTangled := func(e query.Expr) bool {
		aggregate, is := e.(*query.Aggregate)
		return isSubquery(e) || is && aggregate.Over != nil || query.IsRandom(e)
	}
	own, _ := query.Parts(outer)
	if slices.ContainsFunc(own, func(e *query.Expr) bool { return query.Any(*e, isTangled) }) ||
		slices.ContainsFunc(inner.Outputs, func(e query.Expr) bool { return query.Any(e, isTangled) }) {
		return false
	}
	if !inner.Grouped {
		// An aggregate of only outer columns would belong to the outer query.
		return !outer.Grouped && !isGrouped || !slices.ContainsFunc(inner.Outputs, func(e query.Expr) bool { return !usesOwn(e, inner) })
	}
	// With no keys, only an aggregate in the select list makes one group of all rows.
	source := outer.From.(*query.Source)
	return inner.GroupBy != nil || slices.ContainsFunc(outer.Outputs, func(e query.Expr) bool {
		return query.Any(inlined(e, source, inner), isAggregate)
	})
}

func usesOwn(e query.Expr, rows *query.Select) bool {
	return query.Any(e, func(e query.Expr) bool {
		column, isColumn := e.(*query.Column)
		return isColumn && slices.Contains(query.Sources(rows.From), column.Source)
	})
}

// inlined replaces the columns of a source, in an expression that may be nil, with what they stand for.
func inlined(e query.Expr, source *query.Source, of *query.Select) query.Expr {
	if column, isColumn := e.(*query.Column); isColumn && column.Source == source {
		return of.Outputs[column.Index]
	} else if e == nil {
		return nil
	}
	return query.Map(e, func(operand query.Expr) query.Expr { return inlined(operand, source, of) })
}
