package rewrite

import (
	"regexp"
	"slices"

	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/value"
)

// calculation makes arithmetic exact where it has a decimal and no float.
func (r *rewriter) calculation(left *operand, sign span, right *operand) *operand {
	operands := []*operand{left, right}
	for _, o := range operands {
		r.asCondition(o)
		r.needNumber(o)
	}
	some := func(holds func(*operand) bool) bool { return slices.ContainsFunc(operands, holds) }
	isFloat := some(func(o *operand) bool { return o.of.Kind == value.KindFloat })
	if isFloat || !some((*operand).isDecimal) || some(func(o *operand) bool { return o.source == asStored }) {
		result := r.arithmetic(left, right)
		if isFloat {
			result.of, result.mayOverflow = value.KindFloat.Type(), false
		} else if left.of.Kind == value.KindInt && right.of.Kind == value.KindInt {
			result.of, result.mayOverflow = left.of, true
		}
		return result
	}
	operator, of := r.words[sign.from].Text, value.KindDecimal.Type()
	if operator != "/" && !some(func(o *operand) bool { return !o.of.HasScale && o.of.Kind != value.KindInt }) {
		if of.HasScale, of.Scale = true, max(left.of.Scale, right.of.Scale); operator == "*" {
			of.Scale = left.of.Scale + right.of.Scale
		}
	}
	for _, o := range operands {
		r.roundToScale(o)
	}
	r.replace(sign, ", '"+operator+"',")
	whole := span{left.from, right.to}
	r.wrap(whole, "tranquil_calculate(", ")")
	return r.exact(whole, of)
}

// roundToScale rounds an operand of exact arithmetic to its declared scale, so that it has the value that a result would
// show.
func (r *rewriter) roundToScale(o *operand) {
	r.noteCalculated(o)
	if r.keepDigits(o); o.mayHaveFloatError() && o.mayBeLong() {
		r.normalize(o)
	} else if o.mayHaveFloatError() {
		r.enclose(o, "tranquil_round(", ", "+storage.ScaleArgument(o.of).Text+")")
	}
}

// exact casts a call of an exact decimal function to a number. dropCasts can undo the cast.
func (r *rewriter) exact(s span, of value.Type) *operand {
	return &operand{typeInfo: typeInfo{of: of, source: fromColumn, canonical: true}, casts: []*wrap{r.wrap(s, "CAST(", " AS NUMERIC)")}}
}

// needNumber refuses arithmetic on a time that is stored as text, since SQLite would silently use only its year.
func (r *rewriter) needNumber(o *operand) {
	if !o.of.Kind.IsTime() || o.source != fromColumn {
		return
	}
	isText := o.canonical
	if !isText && o.origin != nil {
		sample, err := r.catalog.Sample(o.origin, storage.IsTime)
		if err != nil {
			panic(abort{err})
		}
		isText = value.KindOf(sample) == value.KindText
	}
	if written := r.written(o.span); isText {
		r.refuse(o.from, "write unixepoch("+written+") for seconds, julianday("+written+") for days, or datetime("+written+", '+1 day')",
			"%s is a time, and cannot be used as a number", written)
	}
}

var aggregates = regexp.MustCompile(`^(count|sum|total|avg|min|max|median|string_agg|tranquil_sum|tranquil_average)$|group_|^percentile`)
