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
	var (
		model   *guard.Model
		written *tally
	)
	if s.TellsRows {
		model, written = s.Guard.Table(s.Writes[0].Table.TableName), t.newTally(s, isInCode(ctx))
	}
	if s.Rehearse != nil {
		if err := s.Rehearse(written.rehearsed.add); err != nil {
			return 0, nil, err
		}
	}
	before, err := t.readBefore(ctx, tx, model, written)
	if err != nil {
		return 0, nil, err
	}
	if affected, err = s.Exec(written.add); err != nil {
		return 0, nil, err
	}
	t.announce(s, affected)
	t.addCaused(s.Caused)
	if s.TellsRows {
		written.finish()
		rows = written.kept.rows()
	}
	t.print.add(s.SQL.Text, strconv.FormatInt(affected, 10))
	if !isInCode(ctx) {
		for _, arg := range s.SQL.Args {
			t.addUnshown(arg.Value)
		}
	}
	if model != nil {
		err = t.listReadable(ctx, tx, model, written, before)
	}
	return affected, rows, err
}

// announce says which tables a statement writes, and how. It says the same whether or not any of the rows are hidden.
func (t *Trial) announce(s Statement, affected int64) {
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
		default:
			change.Unlisted = fmt.Sprintf("Only those that you may read are listed, and at most %d.", maxListed)
		}
		if areNamed && columns != nil {
			change.Unlisted = "It sets " + oneLine(strings.Join(columns, ", ")) + ". " + change.Unlisted
		}
		t.addUnlisted(change)
	}
}

// identify tells one of a statement's rows from the others.
func identify(model *guard.Model, row value.Object) string {
	if model.HasUniqueKey() {
		return jsonOf(value.List(model.KeyOf(row)))
	}
	return jsonOf(row)
}

// see reads a row that a statement has returned, as the caller may. A key that is not unique could lead to another row.
func (t *Trial) see(ctx context.Context, tx db.Tx, model *guard.Model, row value.Object) (guard.Seen, error) {
	if model.HasUniqueKey() {
		return model.SeenAt(ctx, tx, t.call.Caller, row)
	}
	return model.SeenCopy(ctx, tx, t.call.Caller, row)
}

// readBefore reads, as the caller may, the rows that a statement is about to write.
func (t *Trial) readBefore(ctx context.Context, tx db.Tx, model *guard.Model, written *tally) (map[string]value.Object, error) {
	before := map[string]value.Object{}
	if model == nil || written.only(guard.Create) {
		return before, nil
	}
	movesKey := written.only(guard.Update) && slices.ContainsFunc(model.Key, written.names)
	if !written.only(guard.Delete) && (movesKey || !model.HasUniqueKey()) { // nothing leads from the new row to the old one
		return before, nil
	}
	for _, row := range written.rehearsed.rows() {
		seen, err := t.see(ctx, tx, model, row)
		if err != nil {
			return nil, err
		}
		before[identify(model, row)] = seen.Row
	}
	return before, nil
}

// listReadable shows those of a statement's rows that the caller may read, before or after it.
func (t *Trial) listReadable(ctx context.Context, tx db.Tx, model *guard.Model, written *tally, before map[string]value.Object) error {
	var changes []*guard.Change
	for _, row := range written.kept.rows() {
		c := &guard.Change{Model: model, Method: guard.Delete, OldSeen: before[identify(model, row)]}
		if !written.only(guard.Delete) {
			seen, err := t.see(ctx, tx, model, row)
			if err != nil {
				return err
			}
			if c.Method, c.NewSeen = guard.Update, seen.Row; c.OldSeen == nil && !written.only(guard.Update) {
				c.Method = guard.Create
			}
		} else if written.rehearsed.first == nil { // with no rehearsal, only the row's copy is left
			seen, err := model.SeenCopy(ctx, tx, t.call.Caller, row)
			if c.OldSeen = seen.Row; err != nil {
				return err
			}
		}
		if c.OldSeen != nil || c.NewSeen != nil {
			changes = append(changes, c)
		}
	}
	order := func(c *guard.Change) string {
		if c.Method == guard.Create {
			return ""
		}
		return identify(model, knownAs(c))
	}
	slices.SortStableFunc(changes, func(a, b *guard.Change) int { // the database may come upon them in another order next time
		if byKey := compareKeys(order(a), order(b)); byKey != 0 || a.Method == guard.Create || b.Method == guard.Create {
			return byKey
		}
		// Masked keys can look alike, and the order of those rows would tell of the stored keys.
		return strings.Compare(value.String(value.List{a.OldSeen, a.NewSeen}), value.String(value.List{b.OldSeen, b.NewSeen}))
	})
	for _, c := range changes {
		verb, given := capitalized(string(c.Method)), slices.DeleteFunc(model.Table.ColumnNames(), written.isLeftOut)
		if c.Method == guard.Create && !written.only(guard.Create) {
			verb = "Write" // it may have replaced a hidden row
		} else if c.Method == guard.Update && written.setsAny {
			given = slices.DeleteFunc(given, func(name string) bool { return jsonOf(c.OldSeen.Get(name)) == jsonOf(c.NewSeen.Get(name)) })
		}
		t.list(verb, c, given)
	}
	return nil
}
