package rewrite

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

func (r *rewriter) terms(each func()) {
	for more := true; more; more = r.accept(",") {
		each()
		r.accept("ASC", "DESC")
		if r.accept("NULLS") {
			r.at++
		}
	}
}

// term parses a term of GROUP BY or ORDER BY. If it names a result column that needs converting, it is replaced by a
// copy of that column's expression, so that the result itself is unchanged.
func (r *rewriter) term(columns []*operand, namesFirst bool) *operand {
	start := r.at
	column := r.resultNamed(columns, namesFirst)
	if column == nil {
		return r.expression()
	}
	if r.isRandom(column) { // a copy would draw another value, so the result column itself is converted
		r.canonicalize(column)
		column.casts = nil
		return &operand{span: span{start, r.at}}
	}
	term := &operand{span: span{start, r.at}, typeInfo: column.typeInfo}
	switch {
	case column.mayBeLong():
		r.replace(term.span, r.uncastText(column))
		term.uncast = true
	case column.needsCanonicalForm() || len(column.casts) > 0:
		r.replace(term.span, r.textOf(column))
		term.plain = column.needsCanonicalForm() && (column.plain || column.star != nil)
	default:
		term.result = column
	}
	return term
}

// isRandom reports whether an operand may have another value each time that it is computed.
func (r *rewriter) isRandom(o *operand) bool { return r.mentions(o.span, "random", "randomblob") }

// resultNamed consumes a term that is just the number or name of a result column. It returns nil for any other term.
func (r *rewriter) resultNamed(columns []*operand, namesFirst bool) (column *operand) {
	t := r.peek(0)
	r.at++
	if r.endsClause() || r.is(",", "ASC", "DESC", "NULLS") {
		if n, err := strconv.Atoi(t.Text); err == nil && 0 < n && n <= len(columns) {
			column = columns[n-1]
		} else if t.Text[0] != '\'' && (namesFirst || (&scope{tables: r.scope.tables}).column("", t.Unquoted()) == nil) {
			column = named(columns, t.Unquoted())
		}
	}
	if column == nil {
		r.at--
	}
	return column
}

// ordering is what ORDER BY and LIMIT say.
type ordering struct {
	// first is the first term of a simple query, which may be nil.
	first      *operand
	keys       []sortedKey
	isCompound bool
	// end is where LIMIT starts, or would.
	end int
	// counts holds the LIMIT, and the OFFSET if there is one.
	counts []*operand
}

func (r *rewriter) orderAndLimit(columns []*operand) (order ordering) {
	if r.accept("ORDER") {
		r.expect("BY")
		r.terms(func() {
			term := r.term(columns, true)
			r.sortAsIndexed(term)
			order.first, order.keys = cmp.Or(order.first, term), append(order.keys, r.sortKey(term, false))
		})
	}
	order.end = r.at
	for more := r.accept("LIMIT"); more; more = r.accept("OFFSET", ",") {
		order.counts = append(order.counts, r.expression())
	}
	return order
}

// rowsNeeded is an expression for the sum of the LIMIT and the OFFSET.
func (r *rewriter) rowsNeeded(order ordering) string {
	var counts []string
	for _, count := range order.counts { // a negative count is no limit, or no offset
		counts = append(counts, fmt.Sprintf("iif(CAST(%s AS INTEGER) < 0, 1e15, CAST(%[1]s AS INTEGER))", r.textOf(count)))
	}
	return "CAST(" + strings.Join(counts, " + ") + " AS INTEGER)"
}

// sortKey converts a term of ORDER BY that has just been parsed, and is not in the result. hasPeers says that equal values must tie
// even if no term follows.
func (r *rewriter) sortKey(o *operand, hasPeers bool) (key sortedKey) {
	if o.mayBeLong() && r.putsStraysFirst() {
		r.rank("tranquil_rank", o)
		return key
	} else if o.mayBeLong() {
		r.rank("tranquil_sorting_rank", o)
		return key
	}
	key = sortedKey{
		stored: r.textOf(o), of: o.of, descends: r.is("DESC"), isRounded: o.mayHaveFloatError() && (hasPeers || r.hasNextTerm()),
		inIndex: o.isInIndex() && !o.needsCanonicalForm() || o.source == asStored,
	}
	movesStrays := o.mayStray && r.putsStraysFirst()
	r.forSorting(o)
	earlier := len(r.words[o.from].opens)
	if key.isRounded {
		r.atScale(o)
	}
	if movesStrays {
		r.numberBinds(o.span)
		r.wrap(o.span, key.isNumber()+" DESC, ", "")
	}
	key.edits = slices.Clone(r.words[o.from].opens[earlier:])
	return key
}

// hasNextTerm reports whether another term follows the direction that comes next.
func (r *rewriter) hasNextTerm() bool {
	ahead := 0
	for slices.ContainsFunc([]string{"ASC", "DESC", "NULLS", "FIRST", "LAST"}, r.peek(ahead).Is) {
		ahead++
	}
	return r.peek(ahead).Is(",")
}

// compoundOrder parses the ORDER BY of a compound query that begins at start. Such a query can be sorted only by its result columns,
// and so becomes a subquery if one of them needs another key. A recursive one cannot.
func (r *rewriter) compoundOrder(start int, columns []*operand, isRecursive bool) (keys []sortedKey) {
	keyword := span{r.at, r.at + 1}
	if !r.accept("ORDER") {
		return nil
	}
	r.expect("BY")
	isNested := false
	r.terms(func() {
		term, column := r.compoundTerm(columns)
		inIndex := column != nil && !column.needsCanonicalForm() && slices.ContainsFunc(column.branches, (*operand).isInIndex)
		keys = append(keys, sortedKey{inIndex: inIndex})
		if r.accept("COLLATE") {
			r.at++
			return
		}
		if column == nil {
			return
		}
		r.forSorting(column)
		needsKey := column.mayBeLong() || column.mayStray && r.putsStraysFirst() || column.mayHaveFloatError() && r.hasNextTerm()
		if isRecursive || !needsKey {
			return
		}
		if named(columns, column.name) != column {
			r.refuse(term.from, "give it a name of its own with AS", "this sorts by a column that has the name of an earlier one")
		}
		uncast([]*operand{column})
		r.replace(term, db.Ident(column.name).Text)
		key := &operand{span: term, typeInfo: column.typeInfo}
		key.origin, isNested = nil, true
		keys[len(keys)-1] = r.sortKey(key, false)
		keys[len(keys)-1].inIndex = inIndex
	})
	if !isNested {
		return nil
	}
	r.wrap(span{start, start + 1}, "SELECT * FROM (", "")
	r.replace(keyword, ") ORDER")
	for _, column := range columns {
		if first := column.branches[0].origin; first != nil {
			column.declared = first.Type
		}
	}
	return keys
}

// compoundTerm parses a term up to its COLLATE, and replaces it with the number of the column that it names or repeats, if it finds one.
func (r *rewriter) compoundTerm(columns []*operand) (term span, column *operand) {
	o := r.binary(ofCollation)
	find := func(matches func(cell *operand) bool) {
		for _, candidate := range columns {
			if column == nil && slices.ContainsFunc(candidate.branches, matches) {
				column = candidate
			}
		}
	}
	written := fold(r.written(o.span))
	if n, isNumber := o.literal.(value.Int); isNumber && 0 < n && int(n) <= len(columns) {
		column = columns[n-1]
	} else if o.to-o.from == 1 {
		column = named(columns, o.name)
	}
	find(func(cell *operand) bool { return cell.to > 0 && fold(r.written(cell.span)) == written })
	find(func(cell *operand) bool { return o.name != "" && fold(cell.name) == fold(o.name) })
	find(func(cell *operand) bool {
		return o.name != "" && cell.to > 0 && fold(r.words[cell.to-1].Unquoted()) == fold(o.name)
	})
	for at := o.from; at < o.to; at++ {
		r.words[at].opens, r.words[at].closes, r.words[at].replacement = nil, nil, ""
	}
	if column != nil {
		r.replace(o.span, strconv.Itoa(slices.Index(columns, column)+1))
	}
	return o.span, column
}

// groupKey converts a term of GROUP BY.
func (r *rewriter) groupKey(term *operand) {
	switch {
	case term.mayBeLong():
		r.rank("tranquil_sorting_rank", term)
	case term.mayHaveFloatError() && term.mayStray:
		r.atScale(term)
	default:
		r.canonicalize(term)
	}
}
