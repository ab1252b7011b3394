package guard

import (
	"context"
	"slices"

	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/authz/rowsecurity"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// Watched is a transaction in which two more hooks run with each write: one before the model's own
// hooks, and one after them. They do not see the writes that the model's hooks make.
type Watched struct {
	db.Tx
	First, Last Hook
}

func (w *write) hooks() []Hook {
	if w.watched == nil {
		return w.Model.Hooks
	}
	return slices.Concat([]Hook{w.watched.First}, w.Model.Hooks, []Hook{w.watched.Last})
}

// Seen is what an onlooker, such as a reviewer, may read of a row that another caller writes.
type Seen struct {
	// Row is nil if the onlooker may not read the row.
	Row value.Object
	// Withheld names the columns that are hidden, masked or trimmed there.
	Withheld []string
}

// SeenBy reads the change's row as it is stored now.
func (c *Change) SeenBy(ctx context.Context, who *caller.Caller) (Seen, error) {
	if c.Key == nil {
		return c.Model.SeenCopy(ctx, c.Tx, who, c.New)
	}
	return c.Model.seen(ctx, c.Tx, who, rowSource{c.Model.from, c.row()})
}

// SeenAt reads the stored row that has the same key as some values.
func (m *Model) SeenAt(ctx context.Context, from db.Reader, who *caller.Caller, values value.Object) (Seen, error) {
	return m.seen(ctx, from, who, rowSource{m.from, m.hasKey(m.keyIn(values))})
}

// SeenCopy reads a row that is not stored, as if it were. A column that it lacks is null.
func (m *Model) SeenCopy(ctx context.Context, from db.Reader, who *caller.Caller, row value.Object) (Seen, error) {
	if rowsecurity.Decides(ctx, m.Table) { // the database's policies can be asked only about stored rows
		return Seen{}, nil
	}
	return m.seen(ctx, from, who,
		rowSource{db.Format("(SELECT ?) AS ?", m.rowLiteral(row, m.dialect.Null), rule.Row{}.Alias()), predicate.Allow()})
}

func (m *Model) seen(ctx context.Context, from db.Reader, who *caller.Caller, row rowSource) (seen Seen, err error) {
	where := row.where.And(m.Visible(who, rule.OneRow()))
	if where.IsDeny() {
		return seen, nil
	}
	ctx = rowsecurity.As(ctx, who)
	columns := m.Columns(who)
	doubtful := slices.DeleteFunc(slices.Clone(m.Table.Columns), func(column *db.Column) bool { return !m.Withholds(column) })
	list := []db.SQL{selectList(columns)}
	for _, column := range doubtful {
		list = append(list, m.seesStored(who, column, rule.OneRow()).Flag())
	}
	err = from.Query(ctx, db.Format("SELECT ? FROM ? WHERE ?", db.Join(", ", list...), row.from, where.SQL()), func(found db.Row) error {
		seen.Row = cells(found, 0, columns)
		for i, column := range doubtful {
			if found.Value(len(found.Columns())-len(doubtful)+i) != value.Int(1) {
				seen.Withheld = append(seen.Withheld, column.Name)
			}
		}
		return db.Stop
	})
	return seen, err
}

// SeenWhole is for a write whose rows are not known. Its Row is empty, and not nil, if the onlooker
// may read every live row of their tenant.
func (m *Model) SeenWhole(ctx context.Context, from db.Reader, who *caller.Caller) (seen Seen, err error) {
	visible := m.Visible(who, rule.Row{})
	if visible.IsDeny() || rowsecurity.Decides(ctx, m.Table) {
		return seen, nil
	}
	hidden := visible.Not().And(allowIfNil(m.tenancy, who, rule.Row{})).And(allowIfNil(m.notDeleted, who, rule.Row{}))
	if !hidden.IsDeny() {
		found, err := db.First(ctx, from, db.Format("SELECT 1 AS found FROM ? WHERE ? LIMIT 1", m.from, hidden.SQL()))
		if found != nil || err != nil {
			return seen, err
		}
	}
	seen.Row = value.Object{}
	for _, column := range m.Table.Columns {
		if !m.seesStored(who, column, rule.Row{}).IsAllow() {
			seen.Withheld = append(seen.Withheld, column.Name)
		}
	}
	return seen, nil
}

// ShowsAllRows reports whether an onlooker may read every row, whatever the table holds.
func (m *Model) ShowsAllRows(ctx context.Context, who *caller.Caller) bool {
	return m.Visible(who, rule.Row{}).IsAllow() && !rowsecurity.Decides(ctx, m.Table)
}

// IsForeseen reports whether the values of a create already decide who may read its row, whatever the
// database then adds.
func (c *Change) IsForeseen() bool {
	m := c.Model
	deciding := slices.Concat(m.Rules[Read].Facts().Columns, m.Filter.Facts().Columns, m.notDeleted.Facts().Columns,
		m.tenancy.Facts().Columns)
	for _, field := range m.Fields {
		deciding = slices.Concat(deciding, field.Read.Facts().Columns, field.Unmask.Facts().Columns)
	}
	isPlain := len(m.Table.Triggers) == 0 && !m.Table.RowSecurity.Enabled
	return isPlain && !slices.ContainsFunc(m.Table.Columns, func(column *db.Column) bool {
		_, given := c.Values.Lookup(column.Name)
		isAdded := !given && !column.Serial && (column.HasDefault || column.Generated)
		mayLeadToGrants := m.Granted != nil && !column.Type.Kind.IsTime()
		return isAdded && (mayLeadToGrants || slices.Contains(deciding, column.Name))
	})
}
