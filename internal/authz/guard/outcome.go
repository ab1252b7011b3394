package guard

import (
	"context"
	"slices"

	"github.com/tranquil/tranquil/internal/authz/rowsecurity"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

// This file checks that a write has changed exactly one row. A trigger can make it change none, and a key that is not unique
// can make it change a duplicate: a hidden row with the same key.

// keyMayRepeat reports whether one key can match several rows. That is so if the author declared the key, if tables inherit
// from this one, or if the key is compared differently from its index.
func (m *Model) keyMayRepeat() bool {
	if len(m.Table.Key) == 0 || m.Table.KeyRepeats {
		return true
	}
	isLacking := func(name string) bool { return !m.IsKey(m.Table.Column(name)) }
	return slices.ContainsFunc(m.Table.Key, isLacking) || slices.ContainsFunc(m.Key, func(column *db.Column) bool {
		return column.Loose && !column.LooseByDefault || m.dialect.Comparable(m.Stored(column), column.Type).Text != m.Stored(column).Text
	})
}

// count is the number of rows, hidden or not, that a key matches.
func (w *write) count(ctx context.Context, key Key) (int64, error) {
	return w.number(ctx, db.Format("SELECT count(*) FROM ? WHERE ?", w.Model.from, w.Model.hasKey(key).SQL()))
}

func (w *write) number(ctx context.Context, query db.SQL) (int64, error) {
	row, err := db.First(ctx, w.Tx, query)
	if row == nil {
		return 0, err
	}
	n, _ := row[0].Value.(value.Int)
	return int64(n), err
}

// isRewritten reports whether the database runs a trigger or a rule in place of this write. The number of affected rows is then
// unreliable.
func (w *write) isRewritten() bool {
	return slices.ContainsFunc(w.Model.Table.Triggers, func(t db.Trigger) bool {
		switch {
		case w.Method == Create:
			return t.Instead && t.OnInsert
		case w.Method == Update || w.Model.SoftDelete != nil:
			return t.Instead && t.OnUpdate
		default:
			return t.Instead && t.OnDelete
		}
	})
}

// mayBeRerouted reports whether an INSERT that reports no row may still have written one, as when a
// trigger puts it in a table that inherits from this one.
func (w *write) mayBeRerouted() bool {
	table := w.Model.Table
	return w.isRewritten() || table.KeyRepeats && slices.ContainsFunc(table.Triggers, func(t db.Trigger) bool { return t.OnInsert })
}

// execInsert runs an INSERT, and fails if no row came of it.
func (w *write) execInsert(ctx context.Context, statement db.SQL, each func(db.Row) error) error {
	if !w.mayBeRerouted() {
		affected, err := w.Tx.Exec(ctx, statement, each)
		if affected == 0 && err == nil {
			return w.skipped()
		}
		return err
	}
	// The new row is found again by its key, so make sure that no existing row has that key.
	if key := w.Model.keyIn(w.Values); key != nil {
		if err := w.checkFree(ctx, key, 0); err != nil {
			return err
		}
	}
	before, err := w.number(ctx, w.Model.dialect.RowsWritten())
	if err != nil {
		return err
	}
	if affected, err := w.Tx.Exec(ctx, statement, each); affected > 0 || err != nil {
		return err
	}
	after, err := w.number(ctx, w.Model.dialect.RowsWritten())
	if after == before && err == nil {
		return w.skipped()
	}
	return err
}

// checkFree fails with a conflict if a key matches more than the given number of rows.
func (w *write) checkFree(ctx context.Context, key Key, most int64) error {
	if rows, err := w.count(ctx, key); rows <= most || err != nil {
		return err
	}
	return db.ConstraintFault(fault.Conflict, "is already taken by another row", w.Model.KeyNames())
}

// confirm checks that an UPDATE or a DELETE has changed the intended row and no other.
func (w *write) confirm(ctx context.Context, affected int64) error {
	m := w.Model
	if affected > 1 && !w.isRewritten() {
		return w.ambiguous()
	}
	if w.duplicates > 0 { // an INSTEAD OF trigger may match by the key alone
		if left, err := w.count(ctx, w.Key); err != nil {
			return err
		} else if left < w.duplicates {
			return w.ambiguous()
		}
	}
	where, isSoftDelete := w.row(), w.Method == Delete && m.SoftDelete != nil
	if affected > 0 && (!isSoftDelete || len(m.Table.Triggers) == 0) {
		return nil
	}
	if isSoftDelete {
		where = where.And(m.isNotDeleted(w.Caller, rule.OneRow()))
	}
	var now value.Object
	err := w.Tx.Query(ctx, db.Format("SELECT ? FROM ? WHERE ?", m.storedList, m.from, where.SQL()), func(row db.Row) error {
		now = cells(row, 0, m.stored)
		return db.Stop
	})
	switch {
	case err != nil || now == nil:
		return err
	case w.isRewritten() && !holdsAll(now, w.Old), w.Method == Update && holdsAll(now, w.Values):
		return nil
	case affected == 0 && m.Table.RowSecurity.PerCommand && w.isUnderPolicies(ctx): // they pass over a row, with no error
		return w.refusedByPolicy()
	default:
		return w.skipped()
	}
}

func holdsAll(row, values value.Object) bool {
	return !slices.ContainsFunc(values, func(member value.Member) bool {
		held := row.Get(member.Name)
		return (held == nil) != (member.Value == nil) || value.String(held) != value.String(member.Value)
	})
}

func (w *write) isUnderPolicies(ctx context.Context) bool {
	return w.Model.Table.RowSecurity.Applies || rowsecurity.Decides(ctx, w.Model.Table)
}

// refusedByPolicy is for a write that the policies may have stopped. PostgreSQL does not tell that from one that a trigger skipped.
func (w *write) refusedByPolicy() error {
	return fault.Denied(w.Model.Name + ": a row security policy, a trigger or a rule of the database").OrSignIn(w.Caller.IsAnonymous())
}

func (w *write) skipped() error {
	return fault.New(fault.Conflict, "A trigger or rule of the database did not let you %s this %s. Nothing was written.",
		w.Method, w.Model.Name)
}

func (w *write) ambiguous() error {
	return fault.New(fault.Conflict, "More than one %s has this id.", w.Model.Name)
}

// inView stands for the conditions of a model's view, which only the database evaluates.
var inView = clause{source: "table", rule: rule.Func("the row must be in the view after the write", nil)}

// rowVanished is the error for a row that cannot be found after its write, and so cannot be checked against the rules.
func (w *write) rowVanished(ctx context.Context) error {
	switch {
	case w.duplicates > 0:
		return fault.Denied(w.Model.Name + ": a row whose key is not unique must stay in the caller's reach").OrSignIn(w.Caller.IsAnonymous())
	case w.Model.Table.Kind == db.View:
		return w.refuse(inView)
	case w.isUnderPolicies(ctx):
		return w.refusedByPolicy()
	default:
		return w.skipped()
	}
}
