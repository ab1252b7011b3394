package rewrite

import (
	"slices"
	"strconv"

	"github.com/tranquil/tranquil/internal/value"
)

// window parses a window definition.
func (r *rewriter) window() {
	open := r.at
	for r.at++; r.at < r.words[open].closer; {
		switch {
		case !r.accept("BY"):
			r.skip()
		case r.peek(-2).Is("PARTITION"):
			r.terms(func() { r.groupKey(r.expression()) })
		default:
			r.terms(func() { r.windowKey(r.expression(), open) })
		}
	}
	r.expect(")")
}

// windowKey converts a term of the ORDER BY of the window that opens at a parenthesis.
func (r *rewriter) windowKey(term *operand, open int) {
	distances, isNamed := r.distancesIn(open), r.words[open-1].Is("AS")
	switch {
	case !term.of.Kind.IsNumber() || distances == nil && (!isNamed || !r.addsDistances()):
		if key := r.sortKey(term, true); key.inIndex && key.isEdited() && !key.isRounded {
			r.scope.windowKeys = append(r.scope.windowKeys, key)
		}
	case !term.isDecimal():
		r.nullStrays(term)
	case distances == nil:
		r.refuse(term.from, "write the ORDER BY in the window that has the RANGE",
			"SQLite would measure a RANGE over %s in floats", r.written(term.span))
	case !term.of.HasScale:
		r.refuse(term.from, "write round("+r.written(term.span)+", 2), with the places that you need",
			"SQLite would measure a RANGE over %s in floats, since it has no fixed scale", r.written(term.span))
	default:
		r.measureInUnits(term, distances)
	}
}

// distancesIn returns each n of a window's "RANGE n PRECEDING" or FOLLOWING.
func (r *rewriter) distancesIn(open int) (distances []span) {
	start := 0
	for i := open + 1; i < r.words[open].closer; i = max(i, r.words[i].closer) + 1 {
		switch w := r.words[i]; {
		case w.Is("ROWS"), w.Is("GROUPS"):
			start = 0
		case w.Is("RANGE"), start > 0 && (w.Is("BETWEEN") || w.Is("AND")):
			start = i + 1
		case start > 0 && (w.Is("PRECEDING") || w.Is("FOLLOWING")) && !r.words[start].Is("UNBOUNDED"):
			distances = append(distances, span{start, i})
		}
	}
	return distances
}

// addsDistances reports whether the statement adds a RANGE with distances to some named window.
func (r *rewriter) addsDistances() bool {
	for i := 2; i < len(r.words); i++ {
		if r.words[i].Is("RANGE") && r.distancesIn(i-2) != nil {
			return true
		}
	}
	return false
}

// measureInUnits makes whole numbers of a decimal and its distances, since in floats 0.8 - 0.1 is more than 0.7.
func (r *rewriter) measureInUnits(term *operand, distances []span) {
	scales := []int{term.of.Scale}
	for _, distance := range distances {
		if d, err := value.ParseDecimal(r.written(distance)); err == nil {
			scales = append(scales, -int(d.Exact().Exponent))
		}
	}
	perOne := "1e" + strconv.Itoa(slices.Max(scales))
	r.roundToScale(term)
	r.enclose(term, "tranquil_number(tranquil_calculate(", ", '*', "+perOne+"), 'a window''s RANGE')")
	for _, distance := range distances { // SQLite allows no call here
		r.wrap(distance, "CAST((", ") * "+perOne+" + 0.5 AS INTEGER)")
	}
}
