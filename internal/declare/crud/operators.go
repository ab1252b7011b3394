package crud

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

var operators = []string{"$eq", "$ne", "$gt", "$gte", "$lt", "$lte", "$in", "$nin", "$all", "$size", "$exists", "$regex", "$options"}

var inequalities = map[string]predicate.Operator{"$gt": predicate.Gt, "$gte": predicate.Ge, "$lt": predicate.Lt, "$lte": predicate.Le}

func (f field) isText() bool {
	return slices.Contains([]value.Kind{value.KindText, value.KindUUID, value.KindOpaque, value.KindUnknown}, f.Type.Kind)
}

func (f field) holdsItems() bool {
	return f.Type.Kind == value.KindList || f.Type.Kind == value.KindJSON
}

// comparison builds the tests of one field. Its errors are the end of a sentence about the operand, as in "must not be null".
type comparison struct {
	dialect db.Dialect
	field
}

func (c comparison) by(operator string, operand, options value.Value) (predicate.Predicate, error) {
	switch operator {
	case "$eq":
		return c.equal(operand)
	case "$ne":
		return negated(c.equal(operand))
	case "$gt", "$gte", "$lt", "$lte":
		return c.ordering(inequalities[operator], operand)
	case "$in":
		return c.among(operand)
	case "$nin":
		return negated(c.among(operand))
	case "$all":
		return c.hasAll(operand)
	case "$size":
		return c.hasSize(operand)
	case "$exists":
		return c.exists(operand)
	case "$regex":
		return c.matches(operand, options)
	default:
		return predicate.Deny(), errors.New("is not an operator; allowed: " + listed(operators))
	}
}

// negated negates a test. The result also holds where the field is null.
func negated(p predicate.Predicate, err error) (predicate.Predicate, error) { return p.Not(), err }

// convertNonNull is Convert for an operand that cannot be null.
func convertNonNull(operand value.Value, to value.Type) (value.Value, error) {
	v, err := value.Convert(operand, to)
	if err == nil && v == nil {
		return nil, errors.New("must not be null")
	}
	return v, err
}

// unscaled lets an operand have more decimal places than the column.
func (c comparison) unscaled() value.Type {
	t := c.Type
	t.HasScale, t.Scale = false, 0
	return t
}

func (c comparison) operand(sent value.Value) (value.Value, error) {
	if kind := value.KindOf(sent); c.Type.Kind == value.KindUnknown && (kind == value.KindList || kind == value.KindObject) {
		return nil, errors.New("must be a single value")
	}
	v, err := convertNonNull(sent, c.unscaled())
	return c.Type.Nearest(v), err
}

// numberIn returns the number that a text spells, if the field has no type, and otherwise nil. A URL can send only text, and such a
// field may hold either.
func (c comparison) numberIn(v value.Value) value.Value {
	if text, isText := v.(value.Text); isText && c.Type.Kind == value.KindUnknown {
		if number, err := value.Parse([]byte(text)); err == nil && value.KindOf(number).IsNumber() {
			return number
		}
	}
	return nil
}

func (c comparison) bound(v value.Value) db.SQL {
	if c.Composite {
		return c.dialect.FromText(db.Bind(v), c.Column.Column)
	}
	return c.dialect.Comparable(db.BindAs(v, c.unscaled()), c.unscaled())
}

// subject is the field in a form that supports equality. Some types, such as point, can be compared only as text.
func (c comparison) subject() db.SQL {
	if c.Type.Kind == value.KindOpaque {
		return c.dialect.Ranked(c.SQL, c.Column.Column)
	}
	return c.SQL
}

func (c comparison) isNull() predicate.Predicate { return predicate.IsNull(db.Format("(?)", c.SQL)) }

func (c comparison) equal(sent value.Value) (predicate.Predicate, error) {
	if sent == nil {
		return c.isNull(), nil
	}
	if c.numberIn(sent) != nil {
		return c.among(value.List{sent})
	}
	v, err := c.operand(sent)
	return predicate.Compare(c.dialect.Comparable(c.subject(), c.Type), predicate.Eq, c.bound(v)), err
}

func (c comparison) ordering(operator predicate.Operator, sent value.Value) (predicate.Predicate, error) {
	if c.holdsItems() {
		return predicate.Deny(), errors.New("does not apply to arrays or JSON")
	}
	v, err := c.operand(sent)
	bound := c.bound(v)
	if number := c.numberIn(v); number != nil { // numbers rank below all text
		bound = db.Format("CASE WHEN (?) < '' THEN ? ELSE ? END", c.SQL, c.bound(number), bound)
	}
	if column := c.Column.Column; c.Type.Labels != nil { // which sort by their places
		return predicate.Compare(c.dialect.SortKey(c.SQL, column, false), operator, c.dialect.SortKey(bound, column, false)), err
	}
	return predicate.Compare(c.dialect.Ranked(c.SQL, c.Column.Column), operator, bound), err
}

func itemsOf(sent value.Value) (value.List, error) {
	v, err := convertNonNull(sent, value.KindList.Type())
	items, _ := v.(value.List)
	if len(items) > maxItems {
		return nil, fmt.Errorf("must have at most %d items", maxItems)
	}
	return items, err
}

func (c comparison) among(sent value.Value) (predicate.Predicate, error) {
	items, err := itemsOf(sent)
	holds, possible := predicate.Deny(), make(value.List, 0, len(items))
	for i, item := range items {
		if item == nil {
			holds = holds.Or(c.isNull())
			continue
		}
		v, err := c.operand(item)
		if err != nil {
			return predicate.Deny(), fmt.Errorf("item %d %w", i, err)
		}
		if number := c.numberIn(v); number != nil {
			possible = append(possible, number)
		}
		if c.Composite {
			holds = holds.Or(predicate.Compare(c.SQL, predicate.Eq, c.bound(v)))
		} else if v, err = value.Convert(v, c.Type); err == nil { // otherwise it has too many decimal places to match
			possible = append(possible, v)
		}
	}
	return holds.Or(predicate.In(c.dialect, c.subject(), c.Type, possible)), err
}

var errHoldsNoItems = errors.New("applies only to arrays and JSON")

// hasAll matches nothing for an empty list, as $in does.
func (c comparison) hasAll(sent value.Value) (predicate.Predicate, error) {
	if !c.holdsItems() {
		return predicate.Deny(), errHoldsNoItems
	}
	items, err := itemsOf(sent)
	for i := 0; i < len(items) && c.Type.Kind == value.KindList; i++ {
		if items[i], err = value.Convert(items[i], c.Type.ItemType()); err != nil {
			return predicate.Deny(), fmt.Errorf("item %d %w", i, err)
		}
	}
	return predicate.If(len(items) > 0).And(predicate.HasAll(c.dialect, c.SQL, c.Column.Column, items)), err
}

func (c comparison) hasSize(sent value.Value) (predicate.Predicate, error) {
	if !c.holdsItems() {
		return predicate.Deny(), errHoldsNoItems
	}
	size, err := convertNonNull(sent, value.KindInt.Type())
	if n, _ := size.(value.Int); n < 0 {
		return predicate.Deny(), errors.New("must be at least 0")
	}
	return predicate.Compare(c.dialect.Size(c.SQL, c.Column.Column), predicate.Eq, db.Bind(size)), err
}

func (c comparison) exists(sent value.Value) (predicate.Predicate, error) {
	wanted, err := convertNonNull(sent, value.KindBool.Type())
	if wanted == value.Bool(true) {
		return predicate.IsNotNull(db.Format("(?)", c.SQL)), nil
	}
	return c.isNull(), err
}

func (c comparison) matches(sent, options value.Value) (predicate.Predicate, error) {
	v, err := convertNonNull(sent, value.KindText.Type())
	pattern, flags := value.String(v), value.String(options)
	switch {
	case err != nil:
		return predicate.Deny(), err
	case !c.isText():
		return predicate.Deny(), errors.New("applies only to text")
	case utf8.RuneCountInString(pattern) > maxRegexLength:
		return predicate.Deny(), fmt.Errorf("must have at most %d characters", maxRegexLength)
	case strings.Trim(flags, "ims") != "":
		return predicate.Deny(), errors.New("takes only i, m and s as its $options")
	}
	for _, flag := range []string{"m", "s"} {
		if strings.Contains(flags, flag) {
			pattern = "(?" + flag + ")" + pattern
		}
	}
	matches, err := predicate.Matches(c.dialect, c.SQL, pattern, strings.Contains(flags, "i"))
	if err != nil {
		return predicate.Deny(), fmt.Errorf("cannot be used: %w", err)
	}
	return matches, nil
}
