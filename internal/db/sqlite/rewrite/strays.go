package rewrite

import (
	"slices"

	"github.com/tranquil/tranquil/internal/value"
)

// A stray is text or a blob in a column of numbers, such as the empty text that an imported file leaves. SQLite ranks it above every
// number. The functions in this file make it count as null in a comparison, in arithmetic and in an aggregate.

// isNumber ends a test that only numbers pass.
const isNumber = " <= 9e999"

// mayGiveStray reports whether one of some alternatives may be a stray, and any text that they give is one.
func mayGiveStray(operands []*operand) (may bool) {
	for _, o := range operands {
		isLongDecimal := o.isDecimalText() || o.isDecimal() && o.source == fromBind
		if isNull := o.source == fromLiteral && o.literal == nil; isLongDecimal || !isNull && !o.mayStray && !o.of.Kind.IsNumber() {
			return false
		}
		may = may || o.mayStray
	}
	return may
}

// nullStrays makes an operand null where it is a stray, which hides it from indexes. A caller that can drop such rows instead calls
// undo, which returns the condition to do so. undo is nil if there is no such condition, or no need for one.
func (r *rewriter) nullStrays(o *operand) (undo func() (condition string)) {
	if !o.mayStray || o.to == 0 {
		return nil
	}
	text, before, after := r.textOf(o), "CAST(nullif(min(", ", ''), '') AS NUMERIC)" // the CAST keeps the column's affinity
	if o.plain {
		before, after = "CAST(CASE WHEN ", isNumber+" THEN "+text+" END AS NUMERIC)"
	}
	edit := r.wrap(o.span, before, after)
	if o.plain, o.mayStray = false, false; r.mentions(o.span, "SELECT", "random") {
		return nil
	}
	return func() string {
		*edit = wrap{}
		return "+(" + text + ")" + isNumber // the + keeps it from being chosen over a tighter bound
	}
}

// asNumber converts an operand of SQLite's own arithmetic, which would take a stray for 0.
func (r *rewriter) asNumber(o *operand) {
	if r.asCondition(o); o.mayHaveFloatError() || o.isDecimalText() {
		r.round(o)
	}
	r.nullStrays(o)
}

// nullStraysBeside is nullStrays for an operand that is compared with others, unless the statement means its stored value.
func (r *rewriter) nullStraysBeside(o *operand, others []*operand, ordered bool) (undo func() string) {
	if !o.mayStray || slices.ContainsFunc(others, func(other *operand) bool { return o.isMeantAsStored(other, ordered) }) {
		return nil
	}
	return r.nullStrays(o)
}

// isMeantAsStored reports whether a column of numbers is compared with text on purpose. Some apps keep text keys in INTEGER columns,
// and so those still equal an input, or another table's column.
func (o *operand) isMeantAsStored(other *operand, ordered bool) bool {
	switch {
	case other.source == asStored:
		return true
	case other.of.Kind == value.KindText:
		_, isNumeric := value.AsDecimal(value.Number(value.String(other.literal)))
		return !isNumeric
	case ordered || o.of.Kind != value.KindInt:
		return false
	default:
		return other.source == fromBind && !other.of.Kind.IsNumber() ||
			o.origin != nil && other.origin != nil && other.origin.Declared != "" && o.origin.Relation != other.origin.Relation
	}
}

// filterExtreme drops the strays in WHERE if a query's one aggregate is min or max, since an index can then answer it.
func (r *rewriter) filterExtreme() {
	if s := r.scope; s.extreme != nil && s.rows.to > s.rows.from && !r.is("GROUP", "HAVING") {
		r.addCondition(s.extreme())
	}
}

// addCondition adds to the WHERE clause of the current query.
func (r *rewriter) addCondition(condition string) *wrap {
	if s := r.scope; s.where.to > 0 {
		return r.wrap(s.where, "(", ") AND "+condition)
	}
	return r.wrap(r.scope.rows, "", " WHERE "+condition)
}
