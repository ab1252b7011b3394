package guard

import (
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

// Key identifies one row: it has a value, never null, for each column of Model.Key.
type Key []value.Value

// ParseKey reads an id: one value or, for a key of several columns, an object of them.
func (m *Model) ParseKey(id value.Value) (Key, error) {
	switch len(m.Key) {
	case 0:
		return nil, fault.New(fault.InvalidArguments, "%s has no key.", m.Name)
	case 1:
		part, problem := keyPart(id, m.Key[0])
		if problem != "" {
			return nil, fault.Invalid(fault.Field{Name: "id", Message: problem})
		}
		return Key{part}, nil
	}
	converted, _ := value.Convert(id, value.KindObject.Type()) // anything but an object gives no parts
	parts, _ := converted.(value.Object)
	if len(parts) != len(m.Key) {
		return nil, fault.Invalid(fault.Field{Name: "id", Message: "must be an object of " + strings.Join(m.KeyNames(), ", ")})
	}
	key := make(Key, len(m.Key))
	for i, column := range m.Key {
		var problem string
		if key[i], problem = keyPart(parts.Get(column.Name), column); problem != "" {
			return nil, fault.Invalid(fault.Field{Name: "id." + column.Name, Message: problem})
		}
	}
	return key, nil
}

func keyPart(sent value.Value, column *db.Column) (part value.Value, problem string) {
	switch sent := sent.(type) {
	case nil:
		return nil, "is required"
	case value.Object, value.List:
		return nil, "must be a single value"
	case value.Text:
		if sent == "" && !mayBeEmpty(column) {
			return nil, "is required"
		}
	}
	part, err := value.Convert(sent, column.Type)
	switch {
	case err != nil:
		return nil, err.Error()
	case part == nil:
		return nil, "is required"
	}
	return part, ""
}

// mayBeEmpty reports whether the empty text is a value of a column's type.
func mayBeEmpty(column *db.Column) bool {
	kind := column.Type.Kind
	return kind == value.KindText || kind == value.KindBytes || kind == value.KindUnknown || slices.Contains(column.Type.Labels, "")
}

// KeyNames names the columns of the key.
func (m *Model) KeyNames() []string {
	names := make([]string, len(m.Key))
	for i, column := range m.Key {
		names[i] = column.Name
	}
	return names
}

func (m *Model) storedKey() []Column {
	columns := make([]Column, len(m.Key))
	for i, column := range m.Key {
		columns[i] = Column{Column: column, SQL: m.Stored(column)}
	}
	return columns
}

// keyIn takes the key from a row. It is nil unless every part is there.
func (m *Model) keyIn(row value.Object) (key Key) {
	for _, column := range m.Key {
		part := row.Get(column.Name)
		if part == nil {
			return nil
		}
		key = append(key, part)
	}
	return key
}

func (m *Model) hasKey(key Key) predicate.Predicate { return m.keyIs(key, m.Stored) }

func (m *Model) keyIs(key Key, stored func(*db.Column) db.SQL) predicate.Predicate {
	has := predicate.If(len(key) > 0 && len(key) == len(m.Key))
	for i := 0; i < len(key) && !has.IsDeny(); i++ {
		column := m.Key[i]
		has = has.And(m.equal(stored(column), column, key[i])).And(rule.SpellsKey(m.dialect, stored(column), column, key[i]))
	}
	return has
}

func (m *Model) equal(stored db.SQL, column *db.Column, v value.Value) predicate.Predicate {
	of := column.Type
	return predicate.Compare(m.dialect.Comparable(stored, of), predicate.Eq, m.dialect.Comparable(db.BindAs(of.Nearest(v), of), of))
}

// seesStoredKey holds where the caller sees the whole key. Without it, trying ids would reveal a key that is hidden or masked.
func (m *Model) seesStoredKey(who *caller.Caller) predicate.Predicate {
	plain := predicate.Allow()
	for _, column := range m.Key {
		plain = plain.And(m.seesStored(who, column, rule.OneRow()))
	}
	return plain
}

// NotFound is the error for both a missing row and a hidden one, so that a caller cannot tell them apart. An empty id that
// matches no row was most likely left blank, and is reported as that.
func (m *Model) NotFound(method Method, key Key) *fault.Error {
	if len(key) == 1 && value.String(key[0]) == "" {
		return fault.Invalid(fault.Field{Name: "id", Message: "is required"})
	}
	return fault.New(fault.NotFound, "There is no %s with this id that you may %s.", m.Name, method)
}
