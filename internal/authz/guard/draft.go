package guard

import (
	"cmp"
	"context"
	"slices"

	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

// attempt applies a write without letting constraint errors reveal hidden rows. The database checks constraints before the
// rules can be checked on the stored row. So the rules and the foreign keys are first checked on a draft of the row, and if the
// rules might refuse it anyway, their refusal replaces the constraint's error.
func (w *write) attempt(ctx context.Context, clauses []clause, apply func(context.Context) (rowSource, error)) (rowSource, error) {
	var early, late []reference
	for _, r := range w.references() {
		if r.late {
			late = append(late, r)
		} else {
			early = append(early, r)
		}
	}
	draft, err := w.checkDraft(ctx, w.Values, clauses, early)
	if err != nil {
		return rowSource{}, err
	} else if draft.dangling != nil {
		return rowSource{}, w.refuseDangling(ctx, clauses, draft.dangling)
	}
	if draft.undecided == nil && w.mayLeaveView() {
		draft.undecided = &inView
	}
	w.isUndecided = draft.failing == nil && draft.undecided != nil
	refusing := cmp.Or(draft.failing, draft.undecided)
	row, err := apply(ctx)
	switch err = w.checkLate(ctx, late, row, err); {
	case err == nil:
		return row, nil
	case refusing != nil && (fault.Is(err, fault.Conflict) || fault.Is(err, fault.InvalidArguments)):
		return rowSource{}, w.refuse(*refusing)
	default:
		return rowSource{}, w.redact(err)
	}
}

// isFilledIn reports whether the database chooses a column's value in this write.
func (w *write) isFilledIn(name string) bool {
	column := w.Model.Table.Column(name)
	_, given := w.Values.Lookup(name)
	return !given && (column.Generated || w.Method == Create && (column.HasDefault || column.Serial))
}

// computable lists the columns that the database fills in, that the clauses depend on, and whose values can be computed before
// the write. A column is in a later stage than its sources.
func (w *write) computable(clauses []clause) (stages [][]*db.Column) {
	table := w.Model.Table
	var pending []*db.Column
	for _, column := range table.Columns {
		if w.isFilledIn(column.Name) && !w.isKept(column) && w.isRead(column.Name, clauses) {
			pending = append(pending, column)
		}
	}
	isPending := func(name string) bool { return slices.Contains(pending, table.Column(name)) }
	for i := 0; i < len(pending); i++ {
		for _, name := range pending[i].Sources {
			if w.isFilledIn(name) && !isPending(name) {
				pending = append(pending, table.Column(name))
			}
		}
	}
	for {
		var stage, later []*db.Column
		for _, column := range pending {
			if w.hasFormula(column) && !slices.ContainsFunc(column.Sources, isPending) {
				stage = append(stage, column)
			} else {
				later = append(later, column)
			}
		}
		if stage == nil {
			return stages
		}
		stages, pending = append(stages, stage), later
	}
}

// hasFormula reports whether a cast of a column's expression or default gives what the database would store. SQLite would cast a
// time or JSON to a number.
func (w *write) hasFormula(column *db.Column) bool {
	return cmp.Or(column.Expression, column.Default) != "" && w.Model.Table.Kind != db.View && !w.isUnknown(column) &&
		slices.Contains([]value.Kind{value.KindText, value.KindInt, value.KindDecimal, value.KindFloat, value.KindBool}, column.Type.Kind)
}

// isRead reports whether a clause reads a column. The soft-delete clause does not count: a new row always passes it.
func (w *write) isRead(name string, clauses []clause) bool {
	return slices.ContainsFunc(clauses, func(c clause) bool {
		return c.rule != w.Model.notDeleted && slices.Contains(c.rule.Facts().Columns, name)
	})
}

// isKept reports whether an update leaves a generated column as it is, because it changes none of its sources.
func (w *write) isKept(column *db.Column) bool {
	return w.Method == Update && column.Expression != "" && !slices.ContainsFunc(column.Sources, func(name string) bool {
		_, given := w.Values.Lookup(name)
		return given || w.isFilledIn(name)
	})
}

// draft selects the row as it would be with some values, and with some columns computed as the database would.
func (w *write) draft(values value.Object, stages [][]*db.Column) db.SQL {
	m := w.Model
	draft := db.Format("SELECT ?", m.rowLiteral(values, m.dialect.Null))
	if w.Method == Update {
		draft = db.Format("SELECT ? FROM ? WHERE ?", m.rowLiteral(values, m.Stored), m.from, w.target().SQL())
	}
	for _, computed := range stages {
		columns := m.rowLiteral(nil, func(column *db.Column) db.SQL {
			if slices.Contains(computed, column) {
				// The line break ends any comment in the expression.
				return m.dialect.Cast(db.Format("(?\n)", db.Raw(cmp.Or(column.Expression, column.Default))), column)
			}
			return m.Stored(column)
		})
		draft = db.Format("SELECT ? FROM (?) AS ?", columns, draft, rule.Row{}.Alias())
	}
	return draft
}

// forecast is what the draft of a row shows about its write.
type forecast struct {
	// failing is the first clause that the row would fail, and undecided the first that it may fail, depending on values that
	// are known only once it is stored. Each is nil if there is none.
	failing, undecided *clause
	// dangling holds the foreign keys that would lead to no row that the caller knows of.
	dangling []reference
}

// checkDraft checks, in one query, the row as it would be with the given values.
func (w *write) checkDraft(ctx context.Context, values value.Object, clauses []clause, references []reference) (forecast, error) {
	var unknown, unneeded []string
	stages := w.computable(clauses)
	computed := slices.Concat(stages...)
	for _, column := range w.Model.Table.Columns {
		switch _, given := values.Lookup(column.Name); {
		case w.isUnknown(column):
			unknown = append(unknown, column.Name)
		case w.isKept(column), slices.Contains(computed, column):
		case w.isFilledIn(column.Name):
			unknown = append(unknown, column.Name)
		case given && HoldsJSON(column) && !w.isRead(column.Name, clauses):
			unneeded = append(unneeded, column.Name)
		}
	}
	doubted := w.doubted(clauses, unknown)
	list := []db.SQL{firstFailing(clauses, rule.DraftRow(unknown)), firstFailing(doubted, rule.WorstDraftRow(unknown, w.isChanged))}
	if list[0].Text == "NULL" && list[1].Text == "NULL" && len(references) == 0 {
		return forecast{}, nil
	}
	for _, r := range references {
		list = append(list, r.holds.Flag())
	}
	if stages == nil { // JSON may be large, so it is sent only if a clause or a computed column may read it
		values = values.Without(unneeded...)
	}
	draft := w.draft(values, stages)
	row, err := db.First(ctx, w.Tx, db.Format("SELECT ? FROM (?) AS ?", db.Join(", ", list...), draft, rule.Row{}.Alias()))
	if row == nil { // a hook has hidden the row from the caller, so no foreign key could be checked
		return forecast{dangling: slices.Clone(references)}, err
	}
	found := forecast{failing: clauseAt(clauses, row[0].Value), undecided: clauseAt(doubted, row[1].Value)}
	for i, r := range references {
		if row[i+2].Value != value.Int(1) {
			found.dangling = append(found.dangling, r)
		}
	}
	return found, err
}

// clauseAt returns the clause that a result of firstFailing points to, or nil.
func clauseAt(clauses []clause, index value.Value) *clause {
	if i, fails := index.(value.Int); fails {
		return &clauses[i]
	}
	return nil
}
