package rewrite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/value"
)

// An index has strays as the greatest numbers, and tells decimals apart by their floating-point error. The keys with which sortKey
// mends that are in no index. So a query that an index may serve is written twice, with those keys and without, and a test of its
// rows picks one as it runs.

// longestRepeated bounds the text of such a query, since each level of nesting multiplies it.
const longestRepeated = 50_000

// sortedKey is what sortKey did to a term.
type sortedKey struct {
	// stored is the term as it was before, and edits are what keeps an index from serving a number.
	stored string
	edits  []*wrap
	of     value.Type
	// inIndex says that an index may serve the term without those edits.
	inIndex, isRounded, descends bool
}

// isNumber is a test that is true for a number, false for a stray, and else null.
func (k sortedKey) isNumber() string { return "+(" + k.stored + ")" + isNumber }

func (k sortedKey) isEdited() bool { return len(k.edits) > 0 }

// putsStraysFirst reports whether the direction that comes next has the greatest values first, with no nulls before them.
func (r *rewriter) putsStraysFirst() bool {
	return r.is("DESC") && (!r.peek(1).Is("NULLS") || r.peek(2).Is("LAST"))
}

// keepIndex lets an index serve a query's ORDER BY and windows. sorted spans the query up to its LIMIT.
func (r *rewriter) keepIndex(sorted span, columns []*operand, order ordering, isResult bool) {
	s := r.scope
	testsFirst := order.counts != nil && s.windowKeys == nil
	keys := order.keys
	isUnserved := func(k sortedKey) bool { return !k.inIndex || k.isRounded && (!testsFirst || s.reshapesRows) }
	if end := slices.IndexFunc(keys, isUnserved); end >= 0 {
		keys = keys[:end]
	}
	keys = slices.Concat(keys, s.windowKeys)
	isRepeated := func(column *operand) bool { return named(columns, column.name) != column } // a subquery would rename it
	switch {
	case !slices.ContainsFunc(keys, sortedKey.isEdited), r.mentions(span{0, r.at}, "random", "randomblob"),
		isResult && slices.ContainsFunc(columns, isRepeated), !isResult && order.counts == nil,
		!testsFirst && (s.namesResults || s.rows.to == s.rows.from):
		return
	}
	r.readsTwice = true
	r.numberBinds(span{sorted.from, r.at})
	r.afterParsing = append(r.afterParsing, func() { // the query's reader may yet convert its columns
		r.scope = s
		mended := r.copyOf(sorted)
		if len(mended) > longestRepeated {
			return
		}
		if testsFirst && keys[0].isEdited() && !s.reshapesRows {
			mended = r.copyWhere(sorted, r.nearFirst(keys[0], order))
		}
		for _, key := range keys {
			for _, edit := range key.edits {
				*edit = wrap{}
			}
		}
		if testsFirst {
			r.choose(sorted, order, r.firstNeedMending(sorted, order, keys), mended, isResult)
		} else {
			r.choose(sorted, order, r.hasStrays(keys), mended, isResult)
		}
	})
}

// choose has a query give the rows of mended in place of its own, if a test is true.
func (r *rewriter) choose(sorted span, order ordering, test, mended string, isResult bool) {
	limit := " LIMIT -1)"       // without one, SQLite may drop a subquery's order
	if len(order.counts) == 1 { // as it is, for the planner's estimates
		limit = " LIMIT " + r.textOf(order.counts[0]) + ")"
	} else if order.counts != nil {
		limit = " LIMIT " + r.rowsNeeded(order) + ")"
	}
	const onlyIf = "SELECT tranquil_rows.* FROM (SELECT 1 WHERE %s) CROSS JOIN ("
	const alias = " AS tranquil_rows"
	otherwise := " UNION ALL " + fmt.Sprintf(onlyIf, test) + mended + limit + alias
	if isResult { // this gives each row as it is found, but would repeat a correlated test for each
		r.wrap(sorted, "SELECT * FROM (", limit+" WHERE NOT ("+test+")"+otherwise)
	} else {
		// No index serves a row value before IN, if a compound query follows.
		r.wrap(sorted, "SELECT * FROM ("+fmt.Sprintf(onlyIf, "NOT ("+test+")"), limit+alias+otherwise+")")
	}
}

// hasStrays tests all of the query's rows. An index that serves a key as its first answers in one step.
func (r *rewriter) hasStrays(keys []sortedKey) string {
	var tests []string
	for _, key := range keys {
		test := fmt.Sprintf("((SELECT max(v) FROM (SELECT %s AS v %s))%s) IS 0", key.stored, r.copyOf(r.scope.rows), isNumber)
		if key.isEdited() && !slices.Contains(tests, test) {
			tests = append(tests, test)
		}
	}
	return strings.Join(tests, " OR ")
}

// firstNeedMending tests the rows that come first in the stored order. Mending only moves a stray later, so they are the right ones
// if they have none, nor any floating-point error, and no later decimal rounds to that of the last.
func (r *rewriter) firstNeedMending(sorted span, order ordering, keys []sortedKey) string {
	var clean, ties []string
	columns, count, test := "", r.rowsNeeded(order), "min(tranquil_clean) IS 0"
	for i, key := range keys {
		name := fmt.Sprintf("tranquil_key%d", i)
		if key.isRounded {
			clean = append(clean, fmt.Sprintf("%s IS tranquil_round(%[1]s, %s)", key.stored, storage.ScaleArgument(key.of).Text))
			near := "%s > %s AND %[1]s < %[2]s + 0.6 * %s"
			if key.descends {
				near = "%s < %s AND %[1]s > %[2]s - 0.6 * %s"
			}
			near = strings.Join(ties, "") + fmt.Sprintf(near, key.stored, name, margin(name, key.of))
			test += fmt.Sprintf(" OR (SELECT (SELECT 1 %s) FROM (SELECT * FROM tranquil_first LIMIT 1 OFFSET %s - 1)) IS 1",
				r.copyWhere(r.scope.rows, near), count)
		} else if key.isEdited() {
			clean = append(clean, "("+key.isNumber()+") IS NOT 0")
		}
		if slices.ContainsFunc(keys[i:], func(k sortedKey) bool { return k.isRounded }) {
			columns, ties = columns+", "+key.stored+" AS "+name, append(ties, "("+key.stored+") IS "+name+" AND ")
		}
	}
	columns += ", " + strings.Join(clean, " AND ") + " AS tranquil_clean "
	var first string
	if order.isCompound {
		first = "SELECT 1" + columns + "FROM (" + r.copyOf(sorted) + " LIMIT " + count + ")"
	} else {
		added := r.wrap(r.scope.rows, columns, "")
		first, *added = r.copyOf(sorted)+" LIMIT "+count, wrap{}
	}
	return "(WITH tranquil_first AS (" + first + ") SELECT " + test + " FROM tranquil_first)"
}

// nearFirst is narrowToFirst's condition for a number. The right rows are within a margin of the first ones in the index.
func (r *rewriter) nearFirst(key sortedKey, order ordering) string {
	counted, direction, edge, operator, sign := key.stored+" NOT NULL", "ASC", "max(v)", "<=", "+"
	if key.descends {
		counted, direction, edge, operator, sign = key.isNumber(), "DESC", "min(v)", ">=", "-"
	}
	rows := r.copyWhere(r.scope.rows, counted)
	first := fmt.Sprintf("SELECT %s %s ORDER BY 1 %s LIMIT %s", key.stored, rows, direction, r.rowsNeeded(order))
	bound := fmt.Sprintf("coalesce(CASE WHEN %s%s THEN %[1]s %[3]s %s END, %[1]s, -9e999)", edge, isNumber, sign, margin(edge, key.of))
	return fmt.Sprintf("(unlikely(%s %s (WITH tranquil_first(v) AS (%s) SELECT %s FROM tranquil_first)) OR %[1]s IS NULL)",
		key.stored, operator, first, bound)
}

// keepMerged has SQLite still merge a CTE into its one reader, if keepIndex repeats that. The CTE opens at a parenthesis.
func (r *rewriter) keepMerged(cte *relation, open int) {
	r.afterParsing = append(r.afterParsing, func() {
		if r.readsTwice && cte.readers == 1 {
			r.wrap(span{open, open + 1}, "NOT MATERIALIZED ", "")
		}
	})
}

// sortAsIndexed leaves the strays in a term's arithmetic if an index has that, since no other order can use the index.
func (r *rewriter) sortAsIndexed(term *operand) {
	calculated := term
	if term.result != nil {
		calculated = term.result
	}
	if calculated.nulled == nil || !r.catalog.HasIndexOn(r.written(calculated.span)) {
		return
	}
	for _, input := range calculated.nulled {
		if term.result != nil { // the result itself is still null
			defer func(kept wrap) { *input.edit = kept }(*input.edit)
		}
		input.undo()
	}
	if term.result != nil {
		r.replace(term.span, r.textOf(calculated))
	}
}

// copyWhere is copyOf for a part of the current query, with one more condition.
func (r *rewriter) copyWhere(s span, condition string) string {
	edit := r.addCondition(condition)
	defer func() { *edit = wrap{} }()
	return r.copyOf(s)
}
