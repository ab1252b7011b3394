package guard

import (
	"context"
	"slices"

	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// This file applies a model's rules to the past versions of a row.

// Sight is what the rules of fields let a caller see of one version of a row. It is nil if the caller may not see the row.
type Sight struct {
	Hidden, Masked []string
	// Masks holds the masked value of each column that has a mask, whether or not it is among Masked.
	Masks value.Object
}

// SightOfStored applies the read rules to the stored row that has a key. With evenMarked, it does so even if the row is soft-deleted.
func (m *Model) SightOfStored(
	ctx context.Context, from db.Reader, who *caller.Caller, method Method, key Key, evenMarked bool,
) (*Sight, error) {
	if evenMarked {
		m = m.withMarkedRows()
	}
	return m.sight(ctx, from, who, method, rowSource{m.from, m.hasKey(key)}, rule.OneRow())
}

// KeyIfSeen gives a key as it is stored, or nil unless the caller may read its row by it.
func (m *Model) KeyIfSeen(ctx context.Context, from db.Reader, who *caller.Caller, key Key) (Key, error) {
	keys, err := m.Lookup(who, Read, key).Keys(ctx, from, 1)
	if len(keys) == 0 {
		return nil, err
	}
	return keys[0], err
}

// SightOfPast applies today's rules, with today's other rows, to values that a row once had. A test fails if it reads a column that is
// listed in doubted, that the values lack, or whose type they no longer fit.
func (m *Model) SightOfPast(
	ctx context.Context, from db.Reader, who *caller.Caller, method Method, values value.Object, doubted []string,
) (*Sight, error) {
	var fitting value.Object
	for _, column := range m.Table.Columns {
		v, isKept := values.Lookup(column.Name)
		if v, err := value.Convert(v, column.Type); isKept && err == nil {
			fitting = append(fitting, value.Member{Name: column.Name, Value: v})
		} else {
			doubted = append(slices.Clip(doubted), column.Name)
		}
	}
	if m.Tenant != nil && slices.Contains(doubted, m.Tenant.Name) || m.SoftDelete != nil && values.Get(m.SoftDelete.Name) != nil &&
		slices.Contains(doubted, m.SoftDelete.Name) {
		return nil, nil
	}
	copied := db.Format("(SELECT ?) AS ?", m.rowLiteral(fitting, m.dialect.Null), rule.Row{}.Alias())
	row := rule.WorstDraftRow(doubted, func(rule.Reach) bool { return false })
	return m.sight(ctx, from, who, method, rowSource{copied, predicate.Allow()}, row)
}

func (m *Model) withMarkedRows() *Model {
	copied := *m
	copied.notDeleted = nil
	return &copied
}

func (m *Model) sight(
	ctx context.Context, from db.Reader, who *caller.Caller, method Method, source rowSource, row rule.Row,
) (sight *Sight, err error) {
	where := source.where.And(allOf(m.clausesToFind(who, method), row))
	if where.IsDeny() {
		return nil, nil
	}
	withheld := slices.DeleteFunc(slices.Clone(m.Table.Columns), func(column *db.Column) bool { return !m.Withholds(column) })
	if where.IsAllow() && len(withheld) == 0 {
		return &Sight{}, nil
	}
	list, excluded := []db.SQL{db.Raw("1")}, m.excludedFrom(who)
	for _, column := range withheld {
		readable, masked := m.readable(who, column, excluded, row).And(predicate.If(!excluded.withholds(column))), db.Raw("NULL")
		if mask := m.Fields[column.Name].Mask; mask != "" {
			masked = m.dialect.Mask(m.Stored(column), mask)
		}
		list = append(list, readable.Flag(), m.seesStored(who, column, row).Flag(), masked)
	}
	err = from.Query(ctx, db.Format("SELECT ? FROM ? WHERE ?", db.Join(", ", list...), source.from, where.SQL()), func(found db.Row) error {
		sight = &Sight{}
		for i, column := range withheld {
			if found.Value(1+3*i) != value.Int(1) {
				sight.Hidden = append(sight.Hidden, column.Name)
			} else if found.Value(2+3*i) != value.Int(1) {
				sight.Masked = append(sight.Masked, column.Name)
			}
			sight.Masks.Set(column.Name, found.Value(3+3*i))
		}
		return db.Stop
	})
	return sight, err
}

// Followed names the columns through which the rules for reading may reach other rows.
func (m *Model) Followed() (columns []string) {
	rules := []*rule.Rule{m.Rules[Read], m.Rules[List], m.Filter}
	for _, field := range m.Fields {
		rules = append(rules, field.Read, field.Unmask)
	}
	for _, r := range rules {
		columns = append(columns, r.Facts().Follows...)
	}
	for _, reference := range m.Table.References {
		if parent := m.guard.Table(reference.Target); m.Granted != nil && parent != nil && parent.Granted != nil {
			columns = append(columns, reference.Columns...)
		}
	}
	return columns
}

// HasUniqueKey reports whether a key leads to one row at most.
func (m *Model) HasUniqueKey() bool { return len(m.Key) > 0 && !m.keyRepeats }

// KeyOf takes the key from a row. It is nil unless every part is there.
func (m *Model) KeyOf(row value.Object) Key { return m.keyIn(row) }

// HasKey holds for the rows of StoredRows that have a key.
func (m *Model) HasKey(key Key) predicate.Predicate { return m.hasKey(key) }

// RefersTo holds for the rows of StoredRows whose foreign key leads to a row with these values.
func (m *Model) RefersTo(reference db.Reference, target *db.Table, values value.Object) predicate.Predicate {
	return rule.Row{}.Through(reference, func(row rule.Row) predicate.Predicate {
		is := predicate.Allow()
		for _, name := range reference.TargetColumns {
			if values.Get(name) == nil {
				return predicate.Deny()
			}
			is = is.And(m.equal(row.Column(name), target.Column(name), values.Get(name)))
		}
		return is
	})
}

// StoredRows reads rows with no rule applied, so they must not be shown as they are. It leaves out the columns that can raise
// an error, which would tell of a hidden row. The rows come in the order of their keys, since an index may be on a hidden column.
func (m *Model) StoredRows(ctx context.Context, from db.Reader, where predicate.Predicate) (rows []value.Object, err error) {
	if where.IsDeny() {
		return nil, nil
	}
	columns := slices.DeleteFunc(slices.Clone(m.stored), func(c Column) bool { return slices.Contains(m.Fallible, c.Column) })
	order := Relation{Model: m, Columns: columns}.OrderBy()
	err = from.Query(ctx, db.Format("SELECT ? ??", selectList(columns), where.Clause(m.from), order), func(row db.Row) error {
		rows = append(rows, cells(row, 0, columns))
		return nil
	})
	return rows, err
}
