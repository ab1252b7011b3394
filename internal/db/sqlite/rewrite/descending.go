package rewrite

import "slices"

// SQLite takes a stray for the greatest number. A descending sort therefore gets a key that puts the numbers first, and no index has that
// order. The functions in this file replace that key where an index could otherwise serve the sort.

// strayKey is the key that precedes a term of ORDER BY.
type strayKey struct {
	// isNumber is true for a number, false for a stray, and else null.
	isNumber string
	edit     *wrap
}

// putsStraysFirst reports whether the direction that comes next has the greatest values first, with no nulls before them.
func (r *rewriter) putsStraysFirst() bool {
	return r.is("DESC") && (!r.peek(1).Is("NULLS") || r.peek(2).Is("LAST"))
}

// keepIndex lets an index serve the first term of a simple SELECT's ORDER BY. sorted spans the query up to its LIMIT.
func (r *rewriter) keepIndex(sorted span, columns []*operand, order ordering, isResult bool) {
	s := r.scope
	isRepeated := func(column *operand) bool { return named(columns, column.name) != column } // a subquery would rename it
	if order.strays == nil || !order.first.isInIndex() || !isResult && order.counts == nil || s.reshapesRows || s.rows.to == s.rows.from ||
		slices.ContainsFunc(columns, isRepeated) || r.mentions(span{0, r.at}, "random", "randomblob") {
		return
	}
	r.readsTwice = true
	r.numberBinds(span{sorted.to, r.at})
	r.afterParsing = append(r.afterParsing, func() { // the query's reader may yet convert its columns
		r.scope = s
		r.readNumbersFirst(sorted, order)
	})
}

// keepMerged has SQLite still merge a CTE into its one reader, if readNumbersFirst makes two of that. The CTE opens at a parenthesis.
func (r *rewriter) keepMerged(cte *relation, open int) {
	r.afterParsing = append(r.afterParsing, func() {
		if r.readsTwice && cte.readers == 1 {
			r.wrap(span{open, open + 1}, "NOT MATERIALIZED ", "")
		}
	})
}

// readNumbersFirst has a query read its numbers and then, if it still lacks rows, all else. SQLite's own order is right for each part.
func (r *rewriter) readNumbersFirst(sorted span, order ordering) {
	limit := " LIMIT -1)" // without one, SQLite may drop a subquery's order
	if len(order.counts) == 1 {
		limit = " LIMIT " + r.textOf(order.counts[0]) + ")"
	} else if order.counts != nil {
		limit = " LIMIT " + r.rowsNeeded(order) + ")"
	}
	*order.strays.edit = wrap{}
	others := r.addCondition("(" + order.strays.isNumber + ") IS NOT 1")
	rest := r.copyOf(sorted)
	*others = wrap{}
	r.addCondition(order.strays.isNumber)
	r.wrap(sorted, "SELECT * FROM (", limit+" UNION ALL SELECT * FROM ("+rest+limit)
}
