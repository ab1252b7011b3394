package history

import (
	"context"
	"slices"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

var (
	errNoChange = fault.New(fault.NotFound, "There is no such change that you may see.")
	errMoved    = fault.New(fault.Conflict, "The row has changed since, so this change cannot be undone. Nothing was written.")
	errNotSent  = fault.New(fault.Conflict, "This change set only what Tranquil or the database fills in, so there is nothing to undo.")
	errSecrets  = fault.New(fault.Conflict, "The row held secrets, which a history does not keep, so it cannot come back.")

	errKeyGenerated = fault.New(fault.Conflict, "The database always generates this table's key, so a deleted row cannot come back.")
	errByOperation  = &fault.Error{
		Code: fault.Forbidden, Missing: "a delete that no operation made",
		Message: "An operation deleted this row. No method of the model can bring it back under its key, " +
			"so an undo would get around that operation's checks. Create a new row, or use another operation.",
	}
)

// Needs lists the methods that a model must offer for a change by this method to be undone. The lint of reviews has checked those.
func Needs(method guard.Method) []guard.Method {
	switch method {
	case guard.Create:
		return []guard.Method{guard.Delete}
	case guard.Delete:
		return []guard.Method{guard.Create, guard.Delete}
	default:
		return []guard.Method{guard.Update}
	}
}

type undoneKey struct{}

// undoneIn gives the change that is being undone under ctx, or nil.
func undoneIn(ctx context.Context) *change {
	c, _ := ctx.Value(undoneKey{}).(*change)
	return c
}

// Undo reverses one change, as a write by the caller. permit refuses the undo of a change by a method.
func (l *Log) Undo(ctx context.Context, writer guard.Writer, id string, permit func(guard.Method) error) error {
	stored, err := l.tables.ChangeByID(ctx, writer.Tx, l.table, id, l.since(writer.Caller))
	if err != nil {
		return err
	} else if stored == nil {
		return errNoChange
	}
	r := l.reader(writer.Tx, writer.Caller, guard.Read)
	r.earliest = stored.Place
	v, err := r.look(ctx, stored)
	if err != nil {
		return err
	} else if v == nil {
		return errNoChange
	}
	if err := permit(guard.Method(v.Method)); err != nil {
		return err
	}
	if err := r.obstacleTo(v); err != nil {
		return err
	}
	switch ctx = context.WithValue(ctx, undoneKey{}, v.change); {
	case v.old == nil:
		return l.model.Retract(ctx, writer, l.model.KeyOf(v.new))
	case v.new == nil:
		return l.model.Restore(ctx, writer, v.old, v.isDirect && r.isByCaller(v))
	default:
		return l.model.Revert(ctx, writer, l.model.KeyOf(v.new), v.overwritten())
	}
}

// obstacleTo says why a change cannot be undone, before the rules for writing are asked about its row.
func (r *reader) obstacleTo(v *view) error {
	switch {
	case r.hasMoved(v):
		return errMoved
	case v.new == nil && v.by.Operation != "" && !r.couldCreateAgain():
		return errByOperation
	case v.new == nil && r.model.SoftDelete == nil && len(r.secrets) > 0:
		return errSecrets
	case v.new == nil && r.model.SoftDelete == nil && slices.ContainsFunc(r.model.Key, isGenerated):
		return errKeyGenerated
	case v.old == nil || v.new == nil:
		return nil
	}
	values := v.overwritten()
	for _, name := range values.Names() {
		if slices.Contains(v.withheld, name) { // it may be unmasked now, and the old value would then come to light
			return r.model.CannotPutBack(name)
		}
	}
	if len(values) == 0 {
		return errNotSent
	}
	return r.model.CheckSendable(r.who, guard.Update, values...)
}

// couldCreateAgain reports whether the caller's own create could give a new row the key of a deleted one. Otherwise its undo does
// more than any method of the model.
func (r *reader) couldCreateAgain() bool {
	writable := r.model.Writable(r.who, guard.Create)
	return r.model.SoftDelete == nil && !slices.ContainsFunc(r.model.Key, func(c *db.Column) bool { return !slices.Contains(writable, c) })
}

func isGenerated(column *db.Column) bool { return column.Generated }

// overwritten gives the old values of the columns that an update was sent, and that the caller sees it has changed.
func (v *view) overwritten() value.Object {
	return slices.DeleteFunc(slices.Clone(v.old), func(cell value.Member) bool {
		return !slices.Contains(v.sent, cell.Name) || isSame(v.before.Get(cell.Name), v.after.Get(cell.Name))
	})
}
