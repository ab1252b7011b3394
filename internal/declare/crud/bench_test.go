package crud_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/declare/crud"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

// BenchmarkMillionRows compares a call, by a caller who owns a hundred of a million rows, with one that
// runs the same SQL with the predicate written by hand.
func BenchmarkMillionRows(b *testing.B) {
	dbtest.EachBench(b, func(b *testing.B, d *dbtest.Database) {
		d.Script(`CREATE TABLE items (id BIGINT PRIMARY KEY, owner_id TEXT NOT NULL, title TEXT NOT NULL, price NUMERIC(10,2));
			INSERT INTO items WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000)
			  SELECT i, CASE WHEN i % 10000 = 0 THEN 'ann' ELSE 'u' || (i % 10000) END, 'item ' || i, 19.9 FROM n;
			CREATE INDEX items_by_owner ON items (owner_id); ANALYZE;`)
		a := load(b, d, crud.Env{}, `{name: Item, owner: owner_id, permissions: {list: IsAuthenticated, read: IsOwner}, mcp: {}}`)
		a.measure(b, "list/guarded", a.tool("items_list"), `{}`)
		a.measure(b, "list/by-hand", byHand(d.Engine, "SELECT * FROM items WHERE owner_id = ? ORDER BY id LIMIT 50",
			"SELECT count(*) FROM items WHERE owner_id = ?"), `{}`)
		a.measure(b, "read/guarded", a.tool("items_read"), `{"id":500000}`)
		a.measure(b, "read/by-hand", byHand(d.Engine, "SELECT * FROM items WHERE id = 500000 AND owner_id = ?"), `{}`)
	})
}

// BenchmarkTimes compares a filter and both sorts on an indexed time with SQL that takes the values as they are stored. A million
// rows are spread over two years.
func BenchmarkTimes(b *testing.B) {
	b.Run("text", func(b *testing.B) { benchmarkTimes(b, "datetime(%s, 'unixepoch')") })
	b.Run("milliseconds", func(b *testing.B) { benchmarkTimes(b, "(%s) * 1000") })
}

// benchmarkTimes takes the SQL that turns seconds since 1970 into the stored form.
func benchmarkTimes(b *testing.B, form string) {
	d := dbtest.New(b, "sqlite")
	d.Script(`CREATE TABLE events (id INTEGER PRIMARY KEY, at TIMESTAMP);
		INSERT INTO events WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000)
		  SELECT i, ` + fmt.Sprintf(form, "unixepoch('2025-01-01') + i * 63") + ` FROM n;
		CREATE INDEX events_by_time ON events (at); ANALYZE;`)
	a := load(b, d, crud.Env{}, `{name: Event, queryFields: [at], permissions: {list: IsAuthenticated, read: IsAuthenticated}, mcp: {}}`)
	const all = " FROM events WHERE ? NOTNULL"
	week := fmt.Sprintf(" AND at COLLATE BINARY >= "+form+" AND at COLLATE BINARY < "+form,
		"unixepoch('2026-03-01')", "unixepoch('2026-03-08')")
	for _, c := range []struct{ name, arguments, where, order string }{
		{"newest", `{"sort": "-at"}`, "", "at COLLATE BINARY DESC"},
		{"oldest", `{"sort": "at"}`, "", "at COLLATE BINARY"},
		{"week", `{"filter": {"at": {"$gte": "2026-03-01T00:00:00Z", "$lt": "2026-03-08T00:00:00Z"}}}`, week, "id"},
	} {
		a.measure(b, c.name+"/generated", a.tool("events_list"), c.arguments)
		count := "SELECT (SELECT count(*) FROM events), ?"
		if c.where != "" {
			count = "SELECT count(*)" + all + c.where
		}
		a.measure(b, c.name+"/by-hand", byHand(d.Engine, "SELECT *"+all+c.where+" ORDER BY "+c.order+" LIMIT 50", count), `{}`)
	}
}

func (a *app) measure(b *testing.B, name string, tool *action.Action, arguments string) {
	b.Run(name, func(b *testing.B) {
		sent, outcome := a.parse(arguments), action.Outcome{}
		for b.Loop() {
			var failure *fault.Error
			if outcome, failure = a.pipeline.Run(b.Context(), tool, &action.Call{Caller: ann, Arguments: sent}, outcome.Body[:0]); failure != nil {
				b.Fatal(failure)
			}
		}
	})
}

// byHand is an action with no input that runs statements which bind the caller's subject.
func byHand(engine db.Engine, statements ...string) *action.Action {
	return &action.Action{ReadOnly: true, Gate: func(*caller.Caller) error { return nil },
		Run: action.Simple(func(ctx context.Context, call *action.Call, dst []byte) (_ []byte, err error) {
			query := func(from db.Reader) error {
				for _, statement := range statements {
					var encoder db.RowEncoder
					err := from.Query(ctx, db.Query(statement, value.Text(call.Caller.User.Subject)), func(row db.Row) error {
						dst = encoder.Append(dst, row)
						return nil
					})
					if err != nil {
						return err
					}
				}
				return nil
			}
			if len(statements) == 1 {
				err = query(engine)
			} else {
				err = engine.Read(ctx, query)
			}
			return dst, err
		})}
}
