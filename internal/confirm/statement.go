package confirm

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// Statement is hand-written SQL that writes.
type Statement struct {
	// Step is empty in Go code.
	Step string
	SQL  db.SQL
	// Writes are its own, each with the columns that it names, and Caused what the database does because of it.
	Writes []shadow.Effect
	Caused []*shadow.Effect
	Guard  *guard.Guard
	// LiftsGuard says that the number of its rows may tell of some that are hidden from the caller.
	LiftsGuard bool
	// TellsRows says that it writes one table, and that Exec calls written with each row: as it is left, or was before its delete.
	TellsRows bool
	Exec      func(written func(value.Object)) (affected int64, err error)
	// Rehearse, if it is set, is an Exec that is undone. It needs TellsRows.
	Rehearse func(written func(value.Object)) error
}

// Run runs a statement and records it. It gives some of the rows that were written, if they are known.
//
// A rehearsal comes first. It tells which rows to read before they change, and which values are new in each run.
func (t *Trial) Run(ctx context.Context, tx db.Tx, s Statement) (affected int64, rows []value.Object, err error) {
	var written *tally
	if s.TellsRows {
		written = t.newTally(s, isInCode(ctx))
	}
	if s.Rehearse != nil {
		if err := s.Rehearse(func(row value.Object) { written.rehearsed.add(row, written.listed) }); err != nil {
			return 0, nil, err
		}
		if err := written.readBefore(ctx, tx); err != nil {
			return 0, nil, err
		}
	}
	if affected, err = s.Exec(written.add); err != nil {
		return 0, nil, err
	}
	t.announce(s, affected, written)
	t.addCaused(s.Caused)
	if s.TellsRows {
		written.finish()
		rows = written.kept.earliest
	}
	t.print.add(s.SQL.Text, strconv.FormatInt(affected, 10))
	if !isInCode(ctx) {
		for _, arg := range s.SQL.Args {
			t.addUnshown(arg.Value)
		}
	}
	if s.TellsRows && written.listed != nil && !written.hasTooMany() {
		err = t.listReadable(ctx, tx, written)
	}
	return affected, rows, err
}

// announce says which tables a statement writes, and how. Short of too many rows, it says the same whether or not any are hidden.
func (t *Trial) announce(s Statement, affected int64, written *tally) {
	place, rows := ", in Go code", "rows"
	if s.Step != "" {
		if place = ", in the step " + s.Step; !s.LiftsGuard && len(s.Writes) == 1 {
			rows = countOf(int(affected), "row")
		}
	}
	var tables []*db.Table
	for _, write := range s.Writes {
		tables = withItem(tables, write.Table)
	}
	if tables == nil {
		t.addUnlisted(Change{Verb: "Run", Subject: "SQL" + place, Unlisted: "It names no table to write."})
	}
	for _, table := range tables {
		var methods, columns []string
		model, areNamed := s.Guard.Table(table.TableName), true
		for _, write := range s.Writes {
			if write.Table != table {
				continue
			}
			methods = withItem(methods, string(write.Method))
			areNamed = areNamed && write.Columns != nil
			for _, name := range write.Columns {
				if model == nil || slices.ContainsFunc(model.Columns(t.call.Caller), func(c guard.Column) bool { return c.Name == name }) {
					columns = withItem(columns, name)
				}
			}
		}
		change := Change{Verb: capitalized(strings.Join(methods, " or ")), Subject: rows + " of " + oneLine(table.Name) + place}
		switch {
		case !s.TellsRows:
			change.Unlisted = "Tranquil cannot tell which, so a yes holds for any rows of the same number."
		case model == nil:
			change.Unlisted = unreadable
		case written.hasTooMany():
			change.Unlisted = "They are too many to list."
		default:
			change.Unlisted = fmt.Sprintf("Only those that you may read are listed, and at most %d.", maxListed)
		}
		if areNamed && columns != nil {
			change.Unlisted = "It sets " + oneLine(strings.Join(columns, ", ")) + ". " + change.Unlisted
		}
		t.addUnlisted(change)
	}
}

// readBefore reads, as the caller may, the rows that a statement is about to write.
func (s *tally) readBefore(ctx context.Context, tx db.Tx) error {
	if s.listed == nil || s.only(guard.Create) {
		return nil
	}
	movesKey := s.only(guard.Update) && slices.ContainsFunc(s.listed.Model.Key, s.names)
	if !s.only(guard.Delete) && (movesKey || s.listed.ByCopy) { // nothing leads from the new row to the old one
		return nil
	}
	return s.listed.ReadOld(ctx, tx, s.rehearsed.traces)
}

// readAfter reads, as the caller may, the rows that a statement has written. A new row is ranked by the columns that are shown of it,
// since its key may be another in the next run.
func (s *tally) readAfter(ctx context.Context, tx db.Tx, shown []string) error {
	if !s.inserts() && s.rehearsed.sum.Cmp(&s.kept.sum) != 0 { // the old rows that were read are not those that were written
		s.listed = &guard.Shortlist{Model: s.listed.Model, Onlooker: s.listed.Onlooker, Limit: maxListed, ByCopy: s.listed.ByCopy}
	}
	switch {
	case s.only(guard.Delete) && s.listed.ByCopy && s.rehearsed.earliest == nil:
		return s.listed.ReadOld(ctx, tx, s.kept.traces)
	case s.only(guard.Delete):
		return nil
	case s.only(guard.Update):
		return s.listed.ReadNew(ctx, tx, s.kept.traces, nil)
	}
	return s.listed.ReadNew(ctx, tx, s.kept.traces, func(seen value.Object) (rank value.List) {
		for _, name := range shown {
			v := seen.Get(name)
			if form := s.trial.made.formOf(v); form != value.String(v) {
				v = value.Text(form)
			}
			rank = append(rank, v)
		}
		return rank
	})
}

// listReadable shows those of a statement's rows that the caller may read, before or after it.
func (t *Trial) listReadable(ctx context.Context, tx db.Tx, written *tally) error {
	model := written.listed.Model
	shown := slices.DeleteFunc(model.Table.ColumnNames(), written.isLeftOut)
	if err := written.readAfter(ctx, tx, shown); err != nil {
		return err
	}
	for _, row := range written.listed.Rows() {
		c, given := &guard.Change{Model: model, Method: guard.Update, OldSeen: row.Old, NewSeen: row.New}, shown
		if written.only(guard.Delete) {
			c.Method = guard.Delete
		} else if row.Old == nil && !written.only(guard.Update) {
			c.Method = guard.Create
		}
		verb := capitalized(string(c.Method))
		if c.Method == guard.Create && !written.only(guard.Create) {
			verb = "Write" // it may have replaced a hidden row
		} else if c.Method == guard.Update && written.setsAny {
			isSame := func(name string) bool { return jsonOf(row.Old.Get(name)) == jsonOf(row.New.Get(name)) }
			given = slices.DeleteFunc(slices.Clone(shown), isSame)
		}
		t.list(verb, c, given)
	}
	return nil
}
