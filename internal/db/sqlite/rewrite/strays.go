package rewrite

import (
	"slices"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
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

// nulling is an edit of nullStrays, for a caller that can drop the rows instead.
type nulling struct {
	edit   *wrap
	stored string
}

// undo removes the edit, and returns the condition that drops the strays.
func (n *nulling) undo() string {
	*n.edit = wrap{}
	return "+(" + n.stored + ")" + isNumber // the + keeps it from being chosen over a tighter bound
}

// undoAll is undo for each. It returns conditions that start with AND.
func undoAll(nulled []*nulling) (conditions string) {
	for _, n := range nulled {
		conditions += " AND " + n.undo()
	}
	return conditions
}

// nullStrays makes an operand null where it is a stray, which hides it from indexes. It returns nil if it did not, or cannot be undone.
func (r *rewriter) nullStrays(o *operand) *nulling {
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
	return &nulling{edit, text}
}

// asNumber converts an operand of SQLite's own arithmetic, which would take a stray for 0. It returns what makes that null instead.
func (r *rewriter) asNumber(o *operand) []*nulling {
	r.noteCalculated(o)
	if r.asCondition(o); o.mayHaveFloatError() || o.isDecimalText() {
		r.round(o)
	}
	if n := r.nullStrays(o); n != nil {
		return []*nulling{n}
	}
	return o.nulled
}

// arithmetic is the result of SQLite's own arithmetic on some operands. As a condition it drops their strays, so that an
// index on it, or a partial index, is still found.
func (r *rewriter) arithmetic(operands ...*operand) *operand {
	result := &operand{}
	for _, o := range operands {
		result.nulled = append(result.nulled, r.asNumber(o)...)
		result.mayOverflow = result.mayOverflow || o.mayOverflow
	}
	if result.nulled != nil {
		result.ranges = []func(){func() { r.wrap(result.span, "(", undoAll(result.nulled)+")") }}
	}
	return result
}

func (r *rewriter) noteCalculated(operands ...*operand) {
	for _, o := range operands {
		r.calculatedFrom = append(r.calculatedFrom, o.storedIn...)
		r.noteCalculated(o.branches...)
	}
}

// keepStray has an assignment fail where its arithmetic would put null in place of the column's stray.
func (r *rewriter) keepStray(o *operand, table *relation, column *operand) {
	if (column.mayStray || column.keepsText) && slices.Contains(r.calculatedFrom, column.origin) {
		stored := db.Ident(table.name).Text + "." + db.Ident(column.name).Text
		r.enclose(o, "coalesce(", ", tranquil_erasable("+stored+", "+lex.Quote(column.name)+"))")
	}
}

// nullStraysBeside is nullStrays for an operand that is compared with others, unless the statement means its stored value.
func (r *rewriter) nullStraysBeside(o *operand, others []*operand, ordered bool) *nulling {
	if !o.mayStray || slices.ContainsFunc(others, func(other *operand) bool { return o.isMeantAsStored(other, ordered) }) {
		return nil
	}
	return r.nullStrays(o)
}

// nullStraysInRows is nullStraysBeside for the items of row values. So that an index still serves the comparison, it returns either the
// edits that a condition can undo, or the comparison as it was, which holds wherever the new one does.
func (r *rewriter) nullStraysInRows(rows []*operand, ordered bool) (stored string, undoable []*nulling) {
	whole := span{rows[0].from, rows[len(rows)-1].to}
	before, hidesLater := r.copyOf(whole), false
	for i := range rows[0].parts {
		items := partsAt(rows, i)
		for _, row := range rows {
			if i >= len(row.parts) {
				continue
			}
			switch n := r.nullStraysBeside(row.parts[i], items, ordered); {
			case n == nil, r.mentions(row.span, "SELECT", "VALUES"): // a query's items cannot be tested outside it
			case ordered && i > 0: // it counts only where the earlier items tie
				hidesLater = true
			default:
				undoable = append(undoable, n)
			}
		}
	}
	if hidesLater && !r.mentions(whole, "SELECT", "VALUES", "random") {
		return " AND " + before, nil
	}
	return "", undoable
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
		r.addCondition(s.extreme.undo())
	}
}

// addCondition adds to the WHERE clause of the current query.
func (r *rewriter) addCondition(condition string) *wrap {
	if s := r.scope; s.where.to > 0 {
		return r.wrap(s.where, "(", ") AND "+condition)
	}
	return r.wrap(r.scope.rows, "", " WHERE "+condition)
}
