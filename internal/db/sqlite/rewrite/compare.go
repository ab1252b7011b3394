package rewrite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/value"
)

// comparison converts the operands of =, <, BETWEEN and the like to one form.
func (r *rewriter) comparison(left *operand, operator string, right ...*operand) *operand {
	isEquality := slices.Contains([]string{"=", "==", "<>", "!="}, operator)
	if isEquality && r.matchUUID(left, operator, right[0]) {
		return &operand{}
	}
	all := append([]*operand{left}, right...)
	if operator[0] == '=' && areCodes(left, right[0]) {
		left.canonical, right[0].canonical = true, true
	}
	isRanked := needRanks(all)
	for _, o := range all {
		if isRanked && o.plain && o.origin != nil && (o.origin.Indexed || o.origin.Checked) && o.of.Kind.IsNumber() {
			o.raw = r.textOf(o)
		}
	}
	r.align(!isEquality, all...)
	first, last := right[0], right[len(right)-1]
	var ranges []string
	if left.parts == nil {
		ranges = r.rangesOf(left, operator, first, last)
	} else if !r.hasQuery(all) && first.parts != nil && last.parts != nil { // the first items decide every comparison of rows
		ranges = r.rangesOf(left.parts[0], operator, first.parts[0], last.parts[0])
	}
	r.rankWhereNeeded("tranquil_rank", all...)
	var undos, inputs []*nulling
	for _, o := range all {
		inputs = append(inputs, o.nulled...)
		if undo := r.nullStraysBeside(o, all, !isEquality); undo != nil {
			undos = append(undos, undo)
		}
	}
	if left.parts != nil {
		if stored, undoable := r.nullStraysInRows(all, !isEquality); operator != "<>" && operator != "!=" {
			ranges, undos = append(ranges, stored), undoable
		}
	}
	isTested := operator[0] != '=' || len(undos) > 1 // no stray equals a number
	return &operand{intervals: r.intervalsOf(left, operator, first, last), ranges: []func(){func() {
		if tests := undoAll(undos); isTested {
			ranges = append(ranges, tests)
		}
		if text := strings.Join(ranges, "") + undoAll(inputs); text != "" {
			r.wrap(span{left.from, last.to}, "(", text+")")
		}
	}}}
}

// rangesOf is rangeOf for each side of a comparison. first and last differ only after BETWEEN.
func (r *rewriter) rangesOf(left *operand, operator string, first, last *operand) (ranges []string) {
	if operator == "<>" || operator == "!=" {
		return nil
	}
	if operator[0] != '<' {
		ranges = append(ranges, r.rangeOf(left, ">=", first), r.rangeOf(first, "<=", left))
	}
	if operator[0] != '>' {
		ranges = append(ranges, r.rangeOf(left, "<=", last), r.rangeOf(last, ">=", left))
	}
	return ranges
}

// rangeOf returns an extra condition on an indexed column's stored value, so that the index can be used. It is true
// wherever "canonical column <operator> other" is, and is empty if no such condition is known.
func (r *rewriter) rangeOf(column *operand, operator string, other *operand) string {
	if column.raw == "" || other.to == 0 || column.unknownIsLeast && operator == "<=" || r.mentions(other.span, "SELECT", "random") {
		return ""
	}
	stored, target := column.origin, r.textOf(other)
	if !column.of.Kind.IsNumber() {
		return " AND " + indexRange(column, operator, target)
	}
	if storage.KeepsText.MatchString(stored.Declared) || !other.of.Kind.IsNumber() && other.source != fromBind {
		return ""
	}
	sign := map[string]string{">=": "-", "<=": "+"}[operator]
	return fmt.Sprintf(" AND %s %s (%s) %s %s", column.raw, operator, target, sign, margin(target, column.of))
}

// margin is how far from a number a stored value can be that equals it. It covers the last decimal place, and a float's last digits.
func margin(number string, of value.Type) string {
	if !of.HasScale {
		return "abs((" + number + ") * 1e-14)"
	}
	return fmt.Sprintf("(abs((%s) * 1e-14) + 1e-%d)", number, of.Scale)
}

// storedNear is rangeOf for a decimal before IN. It has the index find the stored values that are near each item.
func (r *rewriter) storedNear(column *operand, items []*operand, list span) string {
	const mostItems = 1000 // SQLite takes quadratic time over numbered placeholders
	if column.raw == "" || !column.isDecimal() || !column.origin.Indexed || storage.KeepsText.MatchString(column.origin.Declared) ||
		len(items) == 0 || len(items) > mostItems || r.mentions(list, "random", "randomblob") {
		return ""
	}
	rows := r.copyOf(list)
	if !slices.ContainsFunc([]string{"SELECT", "WITH", "VALUES"}, r.words[list.from+1].Is) {
		texts := make([]string, len(items))
		for i, item := range items {
			texts[i] = r.textOf(item)
		}
		rows = "(VALUES (" + strings.Join(texts, "), (") + "))"
	}
	return fmt.Sprintf(" AND %s IN (WITH tranquil_rows(v) AS %s SELECT s.%s FROM tranquil_rows AS i CROSS JOIN main.%s AS s "+
		"ON s.%[3]s BETWEEN i.v - %[5]s AND i.v + %[5]s)",
		column.raw, rows, db.Ident(column.origin.Name).Text, db.Ident(column.origin.Relation).Text, margin("i.v", column.of))
}

// indexRange is rangeOf for a boolean or a time.
func indexRange(column *operand, operator, target string) string {
	extreme, function := "min", "tranquil_earliest"
	if operator == "<=" {
		extreme, function = "max", "tranquil_latest"
	}
	unit := column.unitArguments()
	if column.of.Kind == value.KindBool {
		function, unit = "tranquil_truth_edge", ""
	}
	// The outer SELECT has the bound computed once, even where no index is chosen.
	return fmt.Sprintf("%s %s (SELECT %s(%s, (SELECT %s(%s) FROM main.%s)%s))",
		column.raw, operator, function, target, extreme, db.Ident(column.origin.Name).Text, db.Ident(column.origin.Relation).Text, unit)
}

// narrowToFirst lets "ORDER BY time DESC LIMIT n" use an index. The first n rows in index order may be the wrong ones,
// but the right ones cannot be earlier than the earliest of those, which gives a range condition. The same holds for the
// other direction. Values that are no times must sort last, since the range misses them.
func (r *rewriter) narrowToFirst(order ordering) {
	s, term := r.scope, order.first
	if term == nil || term.raw == "" || !term.of.Kind.IsTime() || order.counts == nil || s.reshapesRows ||
		r.mentions(span{0, r.at}, "random", "randomblob") {
		return
	}
	direction, furthest, operator := "DESC", "min", ">="
	switch how := r.writtenAfter(term); {
	case how == "DESC" || how == "DESC NULLS LAST" || how == "DESC NULLS FIRST" && term.unknownIsLeast:
	case (how == "ASC NULLS LAST" || how == "NULLS LAST") && !term.unknownIsLeast:
		direction, furthest, operator = "ASC NULLS LAST", "max", "<="
	default:
		return
	}
	count := r.rowsNeeded(order)
	first := fmt.Sprintf("SELECT tranquil_instant(%s%s) AS tranquil_at %s ORDER BY %[1]s %[4]s LIMIT %[5]s",
		term.raw, term.unitArguments(), r.copyOf(s.rows), direction, count)
	bound := fmt.Sprintf("(SELECT iif(count(tranquil_at) = %s, %s(tranquil_at), NULL) FROM (%s))", count, furthest, first)
	condition := fmt.Sprintf("(unlikely(%s) OR %s IS NULL)", indexRange(term, operator, bound), term.raw)
	r.addCondition(condition)
	r.numberBinds(span{s.rows.to, r.at})
}

// writtenAfter is the direction and the place of nulls that follow a term of ORDER BY, in capitals.
func (r *rewriter) writtenAfter(term *operand) string {
	var words []string
	for _, w := range r.words[term.to:r.at] {
		if !slices.ContainsFunc([]string{"ASC", "DESC", "NULLS", "FIRST", "LAST"}, w.Is) {
			break
		}
		words = append(words, strings.ToUpper(w.Text))
	}
	return strings.Join(words, " ")
}

func (r *rewriter) mentions(s span, keywords ...string) bool {
	return slices.ContainsFunc(r.words[s.from:s.to], func(w word) bool { return slices.ContainsFunc(keywords, w.Is) })
}

// identity handles IS and IS NOT. A test for null needs no conversion. A stored value that is not a boolean matches
// neither IS TRUE nor IS NOT TRUE.
func (r *rewriter) identity(left, right *operand) {
	if right.source == fromLiteral && right.literal == nil {
		return
	}
	if all := []*operand{left, right}; needRanks(all) && !r.words[right.from].Is("TRUE") && !r.words[right.from].Is("FALSE") {
		r.rank("tranquil_sorting_rank", all...)
		return
	}
	guarded := ""
	if left.of.Kind == value.KindBool && left.needsCanonicalForm() && left.plain {
		guarded = r.textOf(left)
	}
	if r.align(false, left, right); guarded != "" && left.canonical {
		r.wrap(span{left.from, right.to}, fmt.Sprintf("(CASE WHEN %s IS NULL OR tranquil_truth(%[1]s) IS NOT NULL THEN ", guarded), " END)")
	}
}

// align converts operands that are compared with each other to one form. Row values are aligned item by item.
func (r *rewriter) align(ordered bool, operands ...*operand) {
	for i := range operands[0].parts {
		items := partsAt(operands, i)
		if needRanks(items) && r.hasQuery(operands) {
			r.withoutRanks(ordered, items)
		}
		r.align(ordered, items...)
	}
	switch kind := sharedKind(ordered, operands); {
	case kind == value.KindBool:
		for _, o := range operands {
			r.toBool(o)
		}
	case kind.IsTime():
		lendUnit(operands)
		for _, o := range operands {
			r.toInstant(o)
		}
	case kind == value.KindDecimal:
		for _, o := range operands {
			if o.mayHaveFloatError() || o.isDecimalText() {
				r.round(o)
			} else if ordered && o.isDecimal() && o.source == fromBind && o.to > 0 {
				// It is bound as text if no float holds it, and text ranks above all numbers.
				o.casts = append(o.casts, r.wrap(o.span, "CAST(", " AS NUMERIC)"))
			}
		}
	}
}

// hasQuery reports whether a query gives some row values, or is written among them.
func (r *rewriter) hasQuery(operands []*operand) bool {
	return slices.ContainsFunc(operands, func(o *operand) bool { return o.to == 0 }) ||
		r.mentions(span{operands[0].from, operands[len(operands)-1].to}, "SELECT", "VALUES")
}

// partsAt returns one item of each row value.
func partsAt(rows []*operand, i int) (items []*operand) {
	for _, row := range rows {
		if i < len(row.parts) {
			items = append(items, row.parts[i])
		}
	}
	return items
}

// sharedKind picks the kind as which operands are compared. It is unknown if they need no conversion, or if the
// statement means the stored value, as in a test for the empty string.
func sharedKind(ordered bool, operands []*operand) value.Kind {
	some := func(holds func(*operand) bool) bool { return slices.ContainsFunc(operands, holds) }
	switch {
	case some(func(o *operand) bool { return o.source == asStored }):
	case some(func(o *operand) bool { return o.of.Kind == value.KindBool && o.source == fromColumn }):
		if !some(func(o *operand) bool { return o.literal != nil && !storage.IsBool(o.literal) }) {
			return value.KindBool
		}
	case some(func(o *operand) bool { return o.of.Kind.IsTime() }):
		isSure := some(func(o *operand) bool { return o.of.Kind.IsTime() && o.source != fromFunction }) ||
			!some(func(o *operand) bool { return !o.of.Kind.IsTime() && o.source == fromFunction })
		isText := !ordered && !some(func(o *operand) bool { return storage.IsTime(o.literal) }) &&
			some(func(o *operand) bool { return o.isOtherText(storage.IsTime) })
		if isSure && !isText && some(func(o *operand) bool { return !o.isDay() }) {
			return value.KindTimestamp
		}
	case some((*operand).isDecimal):
		return value.KindDecimal
	}
	return value.KindUnknown
}

// alignList is align for IN with a list. SQLite compares each constant call in a statement with every earlier one, which
// is quadratic, so a long list becomes a VALUES table that one call converts.
func (r *rewriter) alignList(left *operand, items []*operand, list span) {
	const longList = 32
	if left.isStoredUUID() && len(items) > 0 {
		for _, item := range items {
			r.wrap(item.span, "(", ")")
		}
		r.wrap(span{list.from + 1, list.to - 1}, "SELECT tranquil_uuid(id.column1, form.column1) FROM (VALUES ", ") AS id, "+UUIDForms)
		return
	}
	all := append([]*operand{left}, items...)
	kind := sharedKind(false, all)
	if len(items) < longList || !storage.HasManyForms(kind) {
		r.align(false, all...)
		r.rankWhereNeeded("tranquil_rank", all...)
		return
	}
	function, units := "tranquil_truth", ""
	if kind == value.KindBool {
		r.toBool(left)
	} else {
		function, units = "tranquil_moment", left.unitArguments()
		r.toInstant(left)
	}
	for _, item := range items {
		r.wrap(item.span, "(", ")")
	}
	r.wrap(span{list.from + 1, list.to - 1}, "SELECT "+function+"(column1"+units+") FROM (VALUES ", ")")
}
