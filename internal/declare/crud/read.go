package crud

import (
	"context"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/room"
	"github.com/tranquil/tranquil/internal/value"
)

// idOf returns a call's id in the form that the guard expects.
func (t *table) idOf(call *action.Call) value.Value {
	id := call.Params.Get("id")
	if text, _ := id.(value.Text); len(t.Guard.Key) == 1 && call.Caller.SendsArgumentsInURL() && text == t.emptyID() {
		return value.Text("")
	}
	return t.byColumns(id)
}

// byColumns puts the parts of a composite id under their column names.
func (t *table) byColumns(id value.Value) value.Value {
	parts, isComposite := id.(value.Object)
	if !isComposite || len(t.Guard.Key) == 1 {
		return id
	}
	named := make(value.Object, len(parts))
	for i, part := range parts {
		named[i] = value.Member{Name: t.Columns.Aliased(part.Name).Name, Value: part.Value}
	}
	return named
}

// emptyID is how a URL spells a key that is the empty text, since a path segment cannot be empty.
func (t *table) emptyID() value.Text {
	return value.Text(`{"` + t.Columns.Named(t.Guard.Key[0].Name).Alias + `":""}`)
}

// lookup selects a row by its key. It asks for two, to detect a view whose key is not unique.
func lookup(p projection, relation guard.Relation) db.SQL {
	return db.Format("SELECT ? ? LIMIT 2", selectList(p.expressions()), relation.From())
}

func (t *table) read(ctx context.Context, call *action.Call, dst []byte) ([]byte, error) {
	key, err := t.Guard.ParseKey(t.idOf(call))
	if err != nil {
		return nil, t.aliased(err)
	}
	var problems faults
	relation := t.Guard.Lookup(call.Caller, guard.Read, key)
	found := newRows(t.project(call.Caller, relation, call.Params, false, &problems), append(dst, `{"data":`...),
		t.budget(call.Caller)-len(`{"data":}`))
	if problems != nil {
		return nil, problems.err()
	}
	fill := func(from db.Reader) error {
		if err := from.Query(ctx, lookup(found.projection, relation), found.add); err != nil {
			return err
		}
		if err := room.Grow(ctx, len(found.text)); err != nil {
			return err
		}
		return found.populate(ctx, from, found.budget)
	}
	if len(found.links) == 0 {
		err = fill(t.env.Engine)
	} else {
		err = t.env.Engine.Read(ctx, fill)
	}
	switch {
	case err != nil:
		return nil, err
	case len(found.ends) == 0:
		return nil, t.Guard.NotFound(guard.Read, key)
	case len(found.ends) > 1:
		return nil, fault.New(fault.Conflict, "More than one %s has this id.", t.Name)
	case found.fitting() == 0:
		return nil, rowTooLarge(t.budget(call.Caller))
	}
	return t.shaped(ctx, call, guard.Read, append(found.finish(), '}'), len(dst))
}
