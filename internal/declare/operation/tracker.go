package operation

import (
	"cmp"
	"context"
	"slices"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/declare/step"
	"github.com/tranquil/tranquil/internal/value"
)

// maxTrackedRows is the most rows that a footprint lists, and a preview for one step of SQL. In a footprint, more count as their table.
const maxTrackedRows = 100

// tracker records which rows one run writes, for a preview or a review.
type tracker struct {
	op *Operation
	// viewer is the person whose view of those rows is checked. It is nil if only the footprint is wanted.
	viewer *caller.Caller
	// mayStopEarly lets the run end before its last insert, so that a dry run does not use up a number of a sequence.
	mayStopEarly bool
	// isPreview says that the changes will be shown to the viewer.
	isPreview bool

	footprint footprint
	// unmatched holds the tables of the SQL steps and the loops that changed no row.
	unmatched footprint
	visibility
	changes []*change

	// current is the effect of the step that is running, and left counts the steps that may still touch rows.
	current effect
	left    int
	// created holds each new row's table and key.
	created []string
}

// change is one row that is written through a model, or one step of SQL.
type change struct {
	effect
	model *guard.Model
	// old and row are the row before and after, as the viewer may read them.
	old, row value.Object

	// affected counts the rows of an SQL step. If it tells them, listed holds those that the viewer may read, and traces leads to all.
	affected int64
	listed   *guard.Shortlist
	traces   guard.Traces
}

// start resets the tracker, since a transaction may be retried.
func (w *tracker) start() {
	*w = tracker{
		op: w.op, viewer: w.viewer, mayStopEarly: w.mayStopEarly, isPreview: w.isPreview, footprint: footprint{}, left: len(w.op.effects),
	}
}

// runSteps runs the operation's steps, and gives the transaction for its Go body.
func (w *tracker) runSteps(ctx context.Context, tx db.Tx, frame *step.Frame) (db.Tx, error) {
	watched := &guard.Watched{Tx: tx, First: guard.Hook{Before: w.before}, Last: guard.Hook{Before: w.skipLastInsert, After: w.after}}
	for i, e := range w.op.effects {
		var err error
		if w.current = e; e.method == sqlMethod {
			err = w.runSQL(ctx, tx, frame, w.op.steps[i:i+1])
		} else {
			err = w.op.steps[i:i+1].Run(ctx, watched, frame)
		}
		if err != nil {
			return nil, err
		}
		if published, _ := frame.Steps.Get(e.step).(value.Object); e.repeats && published.Get("affectedRows") == value.Int(0) {
			w.unmatched = append(w.unmatched, e.anyRow()...)
		}
		w.left = len(w.op.effects) - i - 1
	}
	w.current = effect{}
	return watched, w.noteWhole(ctx, tx, anyRowOf(w.op.writtenByBody(), w.op.Input.Names()))
}

// writtenByBody lists the models that the Go body's own statements write.
func (op *Operation) writtenByBody() (models []*guard.Model) {
	for _, s := range op.Statements {
		for _, table := range s.Writes {
			model := op.set.env.Database.Guard.Table(table)
			if model != nil && !slices.ContainsFunc(op.effects, func(e effect) bool { return e.statement == s }) {
				models = append(models, model)
			}
		}
	}
	return models
}

// rows gives the footprint of a finished run. If the run changed no row, it gives the whole tables that it tried to change,
// since the arguments still reveal something about those.
func (w *tracker) rows() footprint {
	if len(w.footprint) == 0 {
		return append(footprint{}, w.unmatched...)
	}
	return w.footprint
}

// rowsSoFar gives the footprint of a failed run: the rows that it touched, and any row of the models that it had yet to
// write.
func (w *tracker) rowsSoFar() footprint {
	rows := w.footprint
	for _, e := range w.op.effects[len(w.op.effects)-w.left:] {
		rows = append(rows, e.anyRow()...)
	}
	if w.op.body != nil && len(rows) == 0 {
		return anyRowOf(w.op.set.env.Database.Guard.Models(), w.op.Input.Names())
	}
	return rows
}

func (w *tracker) note(t touchedRow) {
	if len(w.footprint) >= maxTrackedRows {
		t.key, t.copy = nil, nil
		if slices.ContainsFunc(w.footprint[maxTrackedRows:], func(other touchedRow) bool { return other.table == t.table }) {
			return
		}
	}
	w.footprint = append(w.footprint, t)
}

func (w *tracker) noteWhole(ctx context.Context, tx db.Tx, tables footprint) error {
	if w.footprint = append(w.footprint, tables...); w.viewer == nil {
		return nil
	}
	return w.checkFootprint(ctx, tx, w.op.set.env.Database.Guard, w.viewer, tables)
}

func (w *tracker) rowOf(c *guard.Change) touchedRow {
	t := touchedRow{table: c.Model.Table.String(), fills: w.current.fills}
	if w.current.step == "" { // Go code may put any argument into any column that it writes
		for _, member := range c.Values {
			if c.Model.Fixed(guard.AsAuthor, c.Method, c.Model.Table.Column(member.Name)) == "" {
				t.fills.Set(member.Name, value.Texts(w.op.Input.Names()))
			}
		}
	}
	return t
}

func nameOf(c *guard.Change) string { return c.Model.Name + " " + value.String(value.List(c.Key)) }

func (w *tracker) before(ctx context.Context, c *guard.Change) (err error) {
	if w.current.step != "" && !w.current.repeats {
		w.left--
	}
	t, entry := w.rowOf(c), &change{effect: effect{step: w.current.step, method: c.Method}, model: c.Model}
	if w.changes = append(w.changes, entry); c.Method == guard.Create {
		t.copy = copyOf(c.Model, c.Values) // in case the insert fails
		w.note(t)
		return nil
	}
	if t.key = keyOf(c.Model, c.Old); !slices.Contains(w.created, nameOf(c)) {
		w.note(t)
	}
	entry.old, err = w.readAsViewer(ctx, c)
	return err
}

// skipLastInsert ends a dry run before its last write, if that is an insert whose row is already known.
func (w *tracker) skipLastInsert(ctx context.Context, c *guard.Change) error {
	if !w.mayStopEarly || w.left > 0 || w.op.body != nil || c.Method != guard.Create || !c.IsForeseen() {
		return nil
	}
	row := copyOf(c.Model, c.Values)
	if last := &w.footprint[len(w.footprint)-1]; last.isNew() {
		last.copy = row
	}
	if w.viewer == nil {
		return errRolledBack
	}
	seen, err := c.Model.SeenCopy(ctx, c.Tx, w.viewer, row)
	w.add(w.rowOf(c), seen)
	return cmp.Or(err, errRolledBack)
}

func (w *tracker) after(ctx context.Context, c *guard.Change) (err error) {
	switch entry, last := w.changes[len(w.changes)-1], &w.footprint[len(w.footprint)-1]; {
	case c.Method == guard.Create:
		if w.created = append(w.created, nameOf(c)); last.isNew() {
			last.copy = copyOf(c.Model, c.New)
		}
		entry.row, err = w.readAsViewer(ctx, c)
	case c.Method == guard.Update && w.viewer != nil: // a change may take its row out of the viewer's sight
		var seen guard.Seen
		seen, err = c.SeenBy(ctx, w.viewer)
		entry.row = seen.Row
	}
	return err
}

// readAsViewer reads a row that the viewer must be able to read.
func (w *tracker) readAsViewer(ctx context.Context, c *guard.Change) (value.Object, error) {
	if w.viewer == nil {
		return nil, nil
	}
	seen, err := c.SeenBy(ctx, w.viewer)
	w.add(w.rowOf(c), seen)
	return seen.Row, err
}

func keyOf(model *guard.Model, row value.Object) (key value.Object) {
	for _, column := range model.Key {
		key.Set(column.Name, row.Get(column.Name))
	}
	return key
}

// copyOf copies a new row for a footprint. It leaves out bulky values, and a serial key, which another row may get after the
// rollback.
func copyOf(model *guard.Model, row value.Object) value.Object {
	return slices.DeleteFunc(append(value.Object{}, row...), func(member value.Member) bool {
		column := model.Table.Column(member.Name)
		return column.Serial && model.IsKey(column) && column != model.Owner && !isReference(model.Table, column) ||
			column.Type.Kind == value.KindBytes || guard.HoldsJSON(column)
	})
}

func isReference(table *db.Table, column *db.Column) bool {
	return slices.ContainsFunc(table.References, func(r db.Reference) bool { return slices.Contains(r.Columns, column.Name) })
}
