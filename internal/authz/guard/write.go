package guard

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// Authority says who chose the values of a write.
type Authority uint8

// The authorities.
const (
	// AsCaller is for values from the caller. It accepts only the columns that Model.Writable lists.
	AsCaller Authority = iota
	// AsAuthor is for steps. It also accepts hidden columns and those outside WriteFields, and every rule still applies.
	AsAuthor
	// AsApp bypasses every rule, and sees every row and column.
	AsApp
)

// Writer is the transaction, the caller and the authority of a write. After an error from a write, Tx must be rolled back.
type Writer struct {
	Tx db.Tx
	// Caller may be nil, which counts as anonymous.
	Caller *caller.Caller
	By     Authority
}

// Written is the row that was written or deleted.
type Written struct {
	// Key holds the columns of its key, which the caller may have no right to read.
	Key value.Object
	// Row is as the caller may read it. It is nil if the caller may not.
	Row value.Object
}

// WithKey is the row as a step publishes it.
func (w Written) WithKey() value.Object {
	row := append(value.Object{}, w.Row...)
	for _, part := range w.Key {
		row.Set(part.Name, part.Value)
	}
	return row
}

// write is a Change in progress.
type write struct {
	Change
	// fields holds the rules of the columns that were sent.
	fields []clause
	// restored is set when a deleted row comes back. It holds what the row had, in place of new ids and times.
	restored value.Object
	// isUndecided says that the rules can be decided only on the stored row. A broken constraint is then reported as a refusal.
	isUndecided bool
	// watched is nil in an ordinary transaction.
	watched   *Watched
	observers []Observer
}

func (m *Model) begin(ctx context.Context, writer Writer, method Method) (*write, error) {
	if writer.Caller == nil {
		writer.Caller = &caller.Caller{Via: caller.ViaGo, Now: time.Now().UTC()}
	}
	w := &write{Change: Change{Writer: writer, Model: m, Method: method}, observers: slices.Concat(m.Observers, observersIn(ctx))}
	if watched, isWatched := writer.Tx.(*Watched); isWatched {
		w.Tx, w.watched = watched.Tx, watched
	}
	if writer.By == AsApp {
		return w, nil
	}
	return w, m.Permits(writer.Caller, method)
}

// Create inserts a row, which must pass the rules of Create and of the columns that were sent.
func (m *Model) Create(ctx context.Context, writer Writer, values value.Object) (Written, error) {
	w, err := m.begin(ctx, writer, Create)
	if err != nil {
		return Written{}, err
	}
	if err := w.accept(values); err != nil {
		return Written{}, err
	}
	return w.run(ctx, append(w.clausesAfter(), w.fields...), w.insert)
}

// Update changes the row that has an id. The row must pass the update rule both before and after the change. The write rules of
// the columns that were sent are checked before it.
func (m *Model) Update(ctx context.Context, writer Writer, id value.Value, values value.Object) (Written, error) {
	w, err := m.begin(ctx, writer, Update)
	if err != nil {
		return Written{}, err
	}
	if err := w.accept(values); err != nil {
		return Written{}, err
	}
	if _, err := w.find(ctx, id); err != nil {
		return Written{}, err
	}
	return w.run(ctx, w.clausesAfter(), w.update)
}

// Delete removes the row that has an id, or marks it if the model has a SoftDelete.
func (m *Model) Delete(ctx context.Context, writer Writer, id value.Value) (Written, error) {
	w, err := m.begin(ctx, writer, Delete)
	if err != nil {
		return Written{}, err
	}
	found, err := w.find(ctx, id)
	if err != nil {
		return Written{}, err
	}
	if err := w.before(ctx); err != nil {
		return Written{}, err
	}
	if err := w.change(ctx, w.deletion()); err != nil {
		return Written{}, w.redact(err)
	}
	return found, w.finish(ctx)
}

func (w *write) clausesAfter() []clause {
	if w.By == AsApp {
		return nil
	}
	return w.Model.clausesAfterWrite(w.Caller, w.Method)
}

// run applies a create or an update with its hooks, and checks the written row against the clauses.
func (w *write) run(ctx context.Context, clauses []clause, apply func(context.Context) (rowSource, error)) (Written, error) {
	for _, c := range clauses {
		if c.on(rule.OneRow()).IsDeny() {
			return Written{}, w.refuse(c)
		}
	}
	w.Sent = w.Values.Names()
	if err := w.addModelValues(); err != nil {
		return Written{}, err
	}
	if err := w.before(ctx); err != nil {
		return Written{}, err
	}
	clauses = append(clauses, w.required...)
	row, err := w.attempt(ctx, clauses, apply)
	if err != nil {
		return Written{}, err
	}
	found, err := w.inspect(ctx, row, slices.Concat(clauses, w.ownerClauses()))
	if err != nil {
		return Written{}, err
	}
	if found == nil {
		return Written{}, w.rowVanished(ctx)
	}
	w.New, w.NewSeen = found.stored, found.Row
	return found.Written, w.finish(ctx)
}

func (w *write) refuse(c clause) error {
	denied := w.Model.denied(c)
	denied.Message = fmt.Sprintf("You may not %s this %s with these values.", w.Method, w.Model.Name)
	if w.isUndecided {
		denied.Message += " Either a rule refuses them, or they break a constraint, as a unique value that is taken does."
	}
	return denied.OrSignIn(w.Caller.IsAnonymous())
}

// find reads the row to be changed, and checks the rules of the columns that were sent.
func (w *write) find(ctx context.Context, id value.Value) (_ Written, err error) {
	if w.Key, err = w.Model.ParseKey(id); err != nil {
		return Written{}, err
	}
	target := rowSource{w.Model.from, w.target()}
	if w.Model.keyRepeats && len(w.fields) > 0 { // first, or the answer would depend on which of two rows the database reads first
		if _, err := w.inspect(ctx, target, nil); err != nil {
			return Written{}, err
		}
	}
	found, err := w.inspect(ctx, target, w.fields)
	if err != nil {
		return Written{}, err
	}
	if found == nil {
		return Written{}, w.Model.NotFound(w.Method, w.Key)
	}
	if w.Old, w.OldSeen = found.stored, found.Row; w.Model.keyRepeats {
		w.duplicates, err = w.count(ctx, w.Key)
		w.duplicates--
	}
	return found.Written, err
}

// row holds for the row that is written, and for none of its duplicates.
func (c *Change) row() predicate.Predicate {
	if c.duplicates > 0 {
		return c.target()
	}
	return c.Model.hasKey(c.Key)
}

// target holds for the row that an update or a delete may change.
func (c *Change) target() predicate.Predicate {
	target := c.Model.hasKey(c.Key)
	if c.isUnmarking {
		target = target.And(allOf(c.Model.withMarkedRows().clausesToFind(c.Caller, Delete), rule.OneRow()))
	} else if c.By != AsApp {
		target = target.And(allOf(c.Model.clausesToFind(c.Caller, c.Method), rule.OneRow()))
	}
	if c.By == AsCaller {
		target = target.And(c.Model.seesStoredKey(c.Caller))
	}
	return target
}
