package crud

import (
	"slices"

	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

// keyset is the leading terms of a sort order. A cursor holds their values, to find where the next page starts.
type keyset []sortKey

type sortKey struct {
	// sql is the value by which the term sorts.
	sql        db.SQL
	of         value.Type
	descending bool
	// sortedBytes is that of its column.
	sortedBytes int
}

// keyset ends before the first term that the caller may not see, or whose value is no scalar.
func (o order) keyset() keyset {
	keys := make(keyset, 0, len(o.terms))
	for _, term := range o.terms {
		if term.name == "" || term.Composite || (field{Column: &term.Column}).holdsItems() || len(keys) == maxCursorKeys {
			break
		}
		key := o.dialect.SortKey(term.SQL, term.Column.Column, term.descending)
		keys = append(keys, sortKey{key, term.Type, term.descending, term.SortedBytes})
	}
	return keys
}

// read reads the values that end a row.
func (keys keyset) read(row db.Row) value.List {
	values, first := make(value.List, len(keys)), len(row.Columns())-len(keys)
	for i := range values {
		values[i] = row.Value(first + i)
	}
	return values
}

func (keys keyset) sortsInPart() bool {
	return slices.ContainsFunc(keys, func(k sortKey) bool { return k.sortedBytes > 0 })
}

// checkingOrder wraps a callback, so that it fails at neighbours that differ, if at all, only past what the engine's sort looks at.
func (keys keyset) checkingOrder(each func(db.Row) error) func(db.Row) error {
	if !keys.sortsInPart() {
		return each
	}
	previous := make([]string, len(keys))
	return func(row db.Row) error {
		isTied := true
		for i, v := range keys.read(row) {
			start, most := value.String(v), keys[i].sortedBytes
			if data, isBytes := v.(value.Bytes); isBytes {
				start = string(data)
			}
			isCut := most > 0 && len(start) >= most
			if isCut {
				start = start[:most]
			}
			if isTied = isTied && start == previous[i]; isTied && isCut {
				return fault.New(fault.TooLarge,
					"The database cannot sort values whose first %d KiB are the same. Sort by another field.", most>>10)
			}
			previous[i] = start
		}
		return each(row)
	}
}

func (k sortKey) compare(operator predicate.Operator, v value.Value) predicate.Predicate {
	if k.of.Kind.IsNumber() { // under another type, a made-up cursor could make the comparison fail on a hidden row
		return predicate.Compare(k.sql, operator, db.BindAs(k.of.Nearest(v), k.of.Kind.Type()))
	}
	return predicate.Compare(k.sql, operator, db.Bind(v))
}

func (k sortKey) isNull() predicate.Predicate { return predicate.IsNull(db.Format("(?)", k.sql)) }

// beyond holds for the rows that sort after some values, and with orAt also for those that have them. Nulls are the greatest.
func (keys keyset) beyond(values value.List, orAt bool) predicate.Predicate {
	holds := predicate.If(orAt)
	for i, v := range slices.Backward(values) {
		switch k := keys[i]; {
		case v == nil && k.descending:
			holds = k.isNull().Not().Or(holds)
		case v == nil:
			holds = k.isNull().And(holds)
		case k.descending:
			holds = k.compare(predicate.Lt, v).Or(k.compare(predicate.Eq, v).And(holds))
		default:
			holds = k.compare(predicate.Gt, v).Or(k.isNull()).Or(k.compare(predicate.Eq, v).And(holds))
		}
	}
	return holds
}

// from holds for the rows from a cursor on, and for those that it skips.
func (keys keyset) from(c *cursor) predicate.Predicate {
	if c == nil {
		return predicate.Allow()
	}
	return keys.beyond(c.keys, c.tie != nil)
}

// ranges splits from into conditions that follow each other, and that an index can each answer with one scan.
func (keys keyset) ranges(c *cursor) []predicate.Predicate {
	switch holds := keys.from(c); {
	case c == nil || len(c.keys) == 0 || c.keys[0] == nil:
		return []predicate.Predicate{holds}
	case keys[0].descending:
		return []predicate.Predicate{keys[0].compare(predicate.Le, c.keys[0]).And(holds)}
	default:
		return []predicate.Predicate{keys[0].compare(predicate.Ge, c.keys[0]).And(holds), keys[0].isNull()}
	}
}
