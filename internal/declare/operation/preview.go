package operation

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/rowsecurity"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/declare/statement"
	"github.com/tranquil/tranquil/internal/value"
)

func (op *Operation) previewOwn(ctx context.Context, call *action.Call, params value.Object) (value.Object, error) {
	if call.Caller.Session != nil {
		return nil, op.denied(toPreview)
	}
	if err := op.confirm(ctx, op.set.engine, call.Caller, toPreview); err != nil {
		return nil, err
	}
	preview, err := op.preview(ctx, call.Caller, params, call.Caller)
	if err != nil {
		return nil, err
	}
	return preview, op.set.env.Database.Limits.CheckResult(call, len(value.String(preview)))
}

var errRolledBack = errors.New("a trial run is rolled back")

// runAndRollBack runs a transaction and rolls it back.
func (op *Operation) runAndRollBack(ctx context.Context, w *tracker, run func(db.Tx) error) error {
	w.start()
	err := op.set.engine.Write(ctx, func(tx db.Tx) error {
		w.start()
		return cmp.Or(run(tx), errRolledBack)
	})
	if errors.Is(err, errRolledBack) {
		return nil
	}
	return err
}

// preview runs a request and rolls it back. A viewer other than the requester gets no result, and sees each row with their
// own rights.
func (op *Operation) preview(ctx context.Context, who *caller.Caller, params value.Object, viewer *caller.Caller) (value.Object, error) {
	var (
		w     = &tracker{op: op, viewer: viewer, isPreview: true}
		done  outcome
		waits bool
	)
	ctx = rowsecurity.As(ctx, who)
	err := op.runAndRollBack(ctx, w, func(tx db.Tx) error {
		frame, err := op.readAndCheck(ctx, tx, who, params)
		if err == nil {
			waits, err = op.needsReview(frame)
		}
		if err == nil {
			done, err = op.write(ctx, tx, frame, "", w)
		}
		return err
	})
	if viewer != who && w.hidden {
		return nil, errNoSuchReview
	} else if err != nil {
		return nil, err
	}
	changes, err := w.describe(ctx, who, done)
	preview := kindPreview.newReceipt()
	if viewer == who && done.omitted == nil && (!waits || !op.mayShowUnguarded()) {
		preview.Set("result", done.result)
	}
	if preview.Set("changes", changes); viewer == who && waits {
		preview.Set("needs_review", value.Bool(true))
	}
	return preview, err
}

// mayShowUnguarded reports whether the result may rest on what a statement has read past the caller's rules. A review may be all
// that protects such a value.
func (op *Operation) mayShowUnguarded() bool {
	return (op.opaque || op.body != nil) && slices.ContainsFunc(op.Statements, (*statement.Statement).LiftsGuard)
}

// describe lists the changes of a run that has been rolled back. It leaves out the bodies of messages and the rows of the
// author's RETURNING, since no rule says who may see those.
func (w *tracker) describe(ctx context.Context, requester *caller.Caller, done outcome) (value.List, error) {
	changes, untold := value.List{}, map[string]bool{}
	for _, c := range w.changes {
		if c.method == sqlMethod {
			entries, err := w.describeSQL(ctx, requester, c)
			if changes = append(changes, entries...); err != nil {
				return nil, err
			}
			continue
		}
		if c.old == nil && c.row == nil { // the number of hidden rows that a loop or Go code writes may be hidden too
			kind := c.step + " " + c.model.Name + " " + string(c.method)
			if untold[kind] {
				continue
			}
			untold[kind] = true
		}
		changes = append(changes, c.value())
	}
	for _, queued := range done.messages {
		changes = append(changes, value.Object{
			{Name: "call", Value: value.Text(queued.Name)},
			{Name: "action", Value: value.Text("call")},
			{Name: "integration", Value: value.Text(queued.Integration)},
		})
	}
	return changes, nil
}

// describeSQL gives the number of rows that a step changes, and then the rows. Neither tells of a row that the viewer may not read.
func (w *tracker) describeSQL(ctx context.Context, requester *caller.Caller, c *change) (entries value.List, err error) {
	var count value.Value
	if c.listed != nil && !c.traces.AreTooMany {
		if !c.statement.OnlyInserts() {
			err = c.listed.ReadOld(ctx, w.op.set.engine, c.traces)
		}
		for _, row := range c.listed.Rows() {
			entries = append(entries, (&change{effect: c.effect, model: c.listed.Model, old: row.Old, row: row.New}).value())
		}
		count = value.Int(c.listed.Count())
	} else if !w.mayCountHidden(ctx, requester, c.statement) {
		count = value.Int(c.affected)
	}
	if count == value.Int(0) {
		return nil, err
	}
	return slices.Insert(entries, 0, value.Value(append(c.heading(), value.Member{Name: "affectedRows", Value: count}))), err
}

// mayCountHidden reports whether the number of rows that a statement changes may rest on rows that the viewer cannot read.
func (w *tracker) mayCountHidden(ctx context.Context, requester *caller.Caller, s *statement.Statement) bool {
	_, isFixed := s.ExpectedRows()
	return !isFixed && slices.ContainsFunc(slices.Concat(s.Reads, s.Writes), func(table db.TableName) bool {
		model := w.op.set.env.Database.Guard.Table(table)
		return model != nil && (w.viewer != requester || s.Admits(table)) && !model.ShowsAllRows(ctx, w.viewer)
	})
}

func (c *change) heading() value.Object {
	return value.Object{{Name: "step", Value: value.TextOrNull(c.step)}, {Name: "action", Value: value.Text(c.method)}}
}

func (c *change) value() value.Object {
	entry := c.heading()
	if entry.Set("model", value.Text(c.model.Name)); c.method != guard.Create {
		entry.Set("old", rowOrNull(c.old))
	}
	if entry.Set("row", rowOrNull(c.row)); c.method == guard.Delete {
		entry.Set("row", rowOrNull(c.old))
	}
	return entry
}

func rowOrNull(row value.Object) value.Value {
	if row == nil {
		return nil
	}
	return row
}
