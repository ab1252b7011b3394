package crud_test

import (
	"testing"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/declare/crud"
	"github.com/tranquil/tranquil/internal/value"
)

// BenchmarkMillionRows compares a whole call, by a caller who owns a hundred of a million rows, with
// the bare engine running the same SQL with the predicate written by hand.
func BenchmarkMillionRows(b *testing.B) {
	dbtest.EachBench(b, func(b *testing.B, d *dbtest.Database) {
		d.Script(`CREATE TABLE items (id BIGINT PRIMARY KEY, owner_id TEXT NOT NULL, title TEXT NOT NULL, price NUMERIC(10,2));
			INSERT INTO items WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000)
			  SELECT i, CASE WHEN i % 10000 = 0 THEN 'ann' ELSE 'u' || i % 10000 END, 'item ' || i, 19.9 FROM n;
			CREATE INDEX items_by_owner ON items (owner_id); ANALYZE;`)
		a := load(b, d, crud.Env{}, `{name: Item, owner: owner_id, permissions: {list: IsAuthenticated, read: IsOwner}, mcp: {}}`)
		var result []byte
		guarded := func(tool, arguments string) func(*testing.B) {
			return func(b *testing.B) {
				target, sent := a.tool(tool), a.parse(arguments)
				for b.Loop() {
					text, failure := a.pipeline.Run(b.Context(), target, &action.Call{Caller: ann, Arguments: sent}, result[:0])
					if result = text; failure != nil {
						b.Fatal(failure)
					}
				}
			}
		}
		query := func(from db.Reader, statement string) error {
			var encoder db.RowEncoder
			return from.Query(b.Context(), db.Query(statement, value.Text("ann")), func(row db.Row) error {
				result = encoder.Append(result, row)
				return nil
			})
		}
		byHand := func(run func() error) func(*testing.B) {
			return func(b *testing.B) {
				for b.Loop() {
					result = result[:0]
					if err := run(); err != nil {
						b.Fatal(err)
					}
				}
			}
		}
		b.Run("list/guarded", guarded("items_list", `{}`))
		b.Run("list/by-hand", byHand(func() error {
			return d.Engine.Read(b.Context(), func(snapshot db.Reader) error {
				if err := query(snapshot, "SELECT * FROM items WHERE owner_id = ? ORDER BY id LIMIT 50"); err != nil {
					return err
				}
				return query(snapshot, "SELECT count(*) FROM items WHERE owner_id = ?")
			})
		}))
		b.Run("read/guarded", guarded("items_read", `{"id":500000}`))
		b.Run("read/by-hand", byHand(func() error { return query(d.Engine, "SELECT * FROM items WHERE id = 500000 AND owner_id = ?") }))
	})
}
