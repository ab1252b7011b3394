package rewrite

import (
	"cmp"
	"slices"
	"strconv"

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
	if column.mayBeLong() {
		r.replace(term.span, r.uncastText(column))
		term.uncast = true
	} else if column.needsCanonicalForm() || column.mayHaveFloatError() || len(column.casts) > 0 {
		r.replace(term.span, r.textOf(column))
		term.plain = column.needsCanonicalForm() && (column.plain || column.star != nil)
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
	// first is the first term of a simple query. It may be nil.
	first *operand
	// counts holds the LIMIT, and the OFFSET if there is one.
	counts []*operand
}

func (r *rewriter) orderAndLimit(columns []*operand, compound bool) (order ordering) {
	if r.accept("ORDER") {
		r.expect("BY")
		r.terms(func() {
			if compound {
				r.compoundTerm(columns)
				return
			}
			term := r.term(columns, true)
			r.sortKey(term)
			order.first = cmp.Or(order.first, term)
		})
	}
	for more := r.accept("LIMIT"); more; more = r.accept("OFFSET", ",") {
		order.counts = append(order.counts, r.expression())
	}
	return order
}

// compoundTerm converts the result column itself, since a compound query can be sorted only by its result columns.
func (r *rewriter) compoundTerm(columns []*operand) {
	start := r.at
	column := r.resultNamed(columns, true)
	if column == nil { // SQLite finds the column that has the same text
		term := r.expression()
		i := slices.IndexFunc(columns, func(column *operand) bool {
			return slices.ContainsFunc(column.branches, func(cell *operand) bool {
				return cell.star == nil && cell.to > 0 && fold(r.written(cell.span)) == fold(r.written(term.span))
			})
		})
		if i < 0 {
			return
		}
		for at := start; at < r.at; at++ {
			r.words[at].opens, r.words[at].closes = nil, nil
		}
		column = columns[i]
		r.replace(term.span, strconv.Itoa(i+1))
	}
	r.forSorting(column)
	r.toNumber(column, "the ORDER BY of a compound query")
	column.casts = nil
}

// window parses a window definition.
func (r *rewriter) window() {
	end := r.words[r.at].closer
	calculates := r.mentions(span{r.at, end}, "RANGE") || r.words[r.at-1].Is("AS") // a use of a named window may add a frame
	for r.at++; r.at < end; {
		if r.accept("BY") {
			r.terms(func() {
				if term := r.expression(); calculates && term.of.Kind == value.KindDecimal {
					r.toNumber(term, "a named window or one with RANGE")
				} else {
					r.sortKey(term)
				}
			})
		} else {
			r.skip()
		}
	}
	r.expect(")")
}

// groupKey converts a term of GROUP BY.
func (r *rewriter) groupKey(term *operand) {
	if term.mayBeLong() {
		r.sortKey(term)
	} else {
		r.canonicalize(term)
	}
}
