package rewrite

import (
	"fmt"
	"slices"
	"strings"
)

// An index has strays as the greatest numbers, and tells decimals apart by their floating-point error. The keys with which sortKey
// mends that are in no index. The functions in this file let an index serve the sort even so.

// numberKey is what sortKey did to a number.
type numberKey struct {
	// stored is the term as it was before.
	stored string
	// straysLast is the key that was put before it, if any.
	straysLast *wrap
	isRounded  bool
}

// isNumber is a test that is true for a number, false for a stray, and else null.
func (k numberKey) isNumber() string { return "+(" + k.stored + ")" + isNumber }

// putsStraysFirst reports whether the direction that comes next has the greatest values first, with no nulls before them.
func (r *rewriter) putsStraysFirst() bool {
	return r.is("DESC") && (!r.peek(1).Is("NULLS") || r.peek(2).Is("LAST"))
}

// keepIndex lets an index serve the first term of a simple SELECT's ORDER BY. sorted spans the query up to its LIMIT.
func (r *rewriter) keepIndex(sorted span, columns []*operand, order ordering, isResult bool) {
	s := r.scope
	if order.first == nil || !order.first.isInIndex() || s.reshapesRows || s.rows.to == s.rows.from ||
		r.mentions(span{0, r.at}, "random", "randomblob") {
		return
	}
	isRepeated := func(column *operand) bool { return named(columns, column.name) != column } // a subquery would rename it
	switch {
	case order.key.isRounded && order.counts != nil:
		r.narrowToFirstDecimals(order)
	case order.key.isRounded, order.key.straysLast == nil, !isResult && order.counts == nil, slices.ContainsFunc(columns, isRepeated):
		return
	default:
		r.afterParsing = append(r.afterParsing, func() { // the query's reader may yet convert its columns
			r.scope = s
			r.readNumbersFirst(sorted, order)
		})
	}
	r.readsTwice = true
	r.numberBinds(span{s.rows.to, r.at})
}

// keepMerged has SQLite still merge a CTE into its one reader, if keepIndex makes two of that. The CTE opens at a parenthesis.
func (r *rewriter) keepMerged(cte *relation, open int) {
	r.afterParsing = append(r.afterParsing, func() {
		if r.readsTwice && cte.readers == 1 {
			r.wrap(span{open, open + 1}, "NOT MATERIALIZED ", "")
		}
	})
}

// readNumbersFirst has a query read its numbers and then, if it still lacks rows, all else. SQLite's own order is right for each part.
func (r *rewriter) readNumbersFirst(sorted span, order ordering) {
	limit := " LIMIT -1)"       // without one, SQLite may drop a subquery's order
	if len(order.counts) == 1 { // as it is, for the planner's estimates
		limit = " LIMIT " + r.textOf(order.counts[0]) + ")"
	} else if order.counts != nil {
		limit = " LIMIT " + r.rowsNeeded(order) + ")"
	}
	*order.key.straysLast = wrap{}
	rest := r.copyWhere(sorted, "("+order.key.isNumber()+") IS NOT 1")
	r.addCondition(order.key.isNumber())
	r.wrap(sorted, "SELECT * FROM (", limit+" UNION ALL SELECT * FROM ("+rest+limit)
}

// narrowToFirstDecimals is narrowToFirst for a decimal. The right rows are within a margin of the first ones in the index.
func (r *rewriter) narrowToFirstDecimals(order ordering) {
	stored := order.key.stored
	counted, direction, edge, operator, sign := stored+" NOT NULL", "ASC", "max(v)", "<=", "+"
	if strings.HasPrefix(r.writtenAfter(order.first), "DESC") {
		counted, direction, edge, operator, sign = order.key.isNumber(), "DESC", "min(v)", ">=", "-"
	}
	first := fmt.Sprintf("SELECT %s %s ORDER BY 1 %s LIMIT %s", stored, r.copyWhere(r.scope.rows, counted), direction, r.rowsNeeded(order))
	bound := fmt.Sprintf("coalesce(CASE WHEN %s%s THEN %[1]s %[3]s %s END, %[1]s, -9e999)",
		edge, isNumber, sign, margin(edge, order.first.of))
	r.addCondition(fmt.Sprintf("(unlikely(%s %s (WITH tranquil_first(v) AS (%s) SELECT %s FROM tranquil_first)) OR %[1]s IS NULL)",
		stored, operator, first, bound))
}

// copyWhere is copyOf for a part of the current query, with one more condition.
func (r *rewriter) copyWhere(s span, condition string) string {
	edit := r.addCondition(condition)
	defer func() { *edit = wrap{} }()
	return r.copyOf(s)
}
