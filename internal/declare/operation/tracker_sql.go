package operation

import (
	"context"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/declare/statement"
	"github.com/tranquil/tranquil/internal/declare/step"
	"github.com/tranquil/tranquil/internal/value"
)

// runSQL runs the current step, which is hand-written SQL, and records the rows of models that it writes.
func (w *tracker) runSQL(ctx context.Context, tx db.Tx, frame *step.Frame, only step.Steps) error {
	e, recorder := w.current, &statement.Recorder{Tx: tx}
	entry := &change{effect: e}
	var rows []value.Object
	if e.tellsRows() {
		if w.isPreview {
			entry.listed = &guard.Shortlist{Model: e.models[0], Onlooker: w.viewer, Limit: maxTrackedRows}
		}
		recorder.Written = func(row value.Object) {
			if len(rows) <= maxTrackedRows {
				rows = append(rows, row)
			}
			if entry.listed != nil {
				entry.listed.Trace(&entry.traces, row)
			}
		}
	}
	if err := only.Run(ctx, recorder, frame); err != nil || !recorder.Ran {
		return err
	}
	if entry.affected, w.changes = recorder.Affected, append(w.changes, entry); entry.listed != nil {
		if err := entry.listed.ReadNew(ctx, tx, entry.traces, nil); err != nil {
			return err
		}
	}
	if len(rows) == 0 && e.tellsRows() {
		w.unmatched = append(w.unmatched, e.anyRow()...)
	}
	if !e.tellsRows() || len(rows) > maxTrackedRows {
		return w.noteWhole(ctx, tx, e.anyRow())
	}
	for _, row := range rows {
		if err := w.noteReturned(ctx, tx, row); err != nil {
			return err
		}
	}
	return nil
}

// anyRow is the footprint of a step whose rows are not known.
func (e effect) anyRow() (f footprint) {
	for _, model := range e.models {
		f = append(f, touchedRow{table: model.Table.String(), fills: e.fills})
	}
	return f
}

func (w *tracker) noteReturned(ctx context.Context, tx db.Tx, row value.Object) error {
	e, model := w.current, w.current.models[0]
	t := touchedRow{table: model.Table.String(), fills: e.fills}
	if !e.statement.OnlyInserts() {
		t.key = keyOf(model, row)
	}
	if t.key == nil || mentions(e.statement.Template().Source().Value, "insert") {
		t.copy = copyOf(model, row)
	}
	if w.note(t); w.viewer == nil {
		return nil
	}
	stored, err := model.SeenAt(ctx, tx, w.viewer, row)
	if stored.Row == nil && err == nil { // it may have been deleted
		stored, err = model.SeenCopy(ctx, tx, w.viewer, row)
	}
	w.add(t, stored)
	return err
}
