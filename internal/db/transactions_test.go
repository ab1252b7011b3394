package db_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

const (
	threeRows    = "CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1), (2), (3)"
	endlessCount = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) "
)

func TestFailedWriteLeavesNothing(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(threeRows)
		errOwn := errors.New("the caller's own error")
		for name, end := range map[string]func() error{"error": func() error { return errOwn }, "panic": func() error { panic(errOwn) }} {
			err := func() (err error) {
				defer func() {
					if problem := recover(); problem != nil {
						err, _ = problem.(error)
					}
				}()
				return d.Engine.Write(t.Context(), func(tx db.Tx) error {
					if _, err := tx.Exec(t.Context(), db.Raw("DELETE FROM t"), nil); err != nil {
						return err
					}
					return end()
				})
			}()
			if !errors.Is(err, errOwn) {
				t.Errorf("%s: got %v", name, err)
			}
			expect.Equal(t, d.Text("SELECT count(*) FROM t"), "3")
		}
		expect.NoError(t, writeAll(t, d, db.Raw("DELETE FROM t")))
		expect.Equal(t, d.Text("SELECT count(*) FROM t"), "0")
	})
}

func TestExecCountsAndRunsToItsEnd(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.SkipOn("mysql", "a definition would commit")
		d.Script(threeRows)
		err := d.Engine.Write(t.Context(), func(tx db.Tx) error {
			seen := 0
			affected, err := tx.Exec(t.Context(), db.Raw("UPDATE t SET n = n + 10 RETURNING n; -- all"), func(db.Row) error {
				seen++
				return db.Stop
			})
			if err != nil || affected != 3 || seen != 1 {
				t.Errorf("affected %d, saw %d: %v", affected, seen, err)
			}
			dbtest.ExpectRows(t, tx, db.Raw("SELECT min(n) AS n FROM t"), `{"n":11}`)
			if affected, err = tx.Exec(t.Context(), db.Raw("CREATE TABLE other (n INTEGER)"), nil); affected != 0 {
				t.Errorf("CREATE affected %d rows", affected)
			}
			return err
		})
		expect.NoError(t, err)
		expect.Equal(t, d.Text("SELECT sum(n) FROM t"), "36")
	})
}

func TestExecCountsRowsThatItLeavesAsTheyAre(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(threeRows)
		expect.NoError(t, d.Engine.Write(t.Context(), func(tx db.Tx) error {
			affected, err := tx.Exec(t.Context(), db.Raw("UPDATE t SET n = 1"), nil)
			expect.Equal(t, affected, 3)
			return err
		}))
	})
}

func TestReadKeepsOneSnapshot(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(threeRows)
		count := db.Raw("SELECT count(*) AS n FROM t")
		err := d.Engine.Read(t.Context(), func(from db.Reader) error {
			dbtest.ExpectRows(t, from, count, `{"n":3}`)
			err := writeAll(t, d, db.Raw("DELETE FROM t"))
			dbtest.ExpectRows(t, from, count, `{"n":3}`)
			return err
		})
		expect.NoError(t, err)
		dbtest.ExpectRows(t, d.Engine, count, `{"n":0}`)
	})
}

func TestWritesAreSerializable(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script("CREATE TABLE t (n INTEGER)")
		engines := []db.Engine{d.Engine, dbtest.Open(t, db.Options{URL: d.URL}).Engine}
		var group errgroup.Group
		for i := range 4 {
			group.Go(func() error {
				return engines[i%2].Write(t.Context(), func(tx db.Tx) error {
					row, err := db.First(t.Context(), tx, db.Raw("SELECT count(*) AS n FROM t"))
					if err == nil {
						_, err = tx.Exec(t.Context(), db.Query("INSERT INTO t VALUES (?)", row.Get("n")), nil)
					}
					return err
				})
			})
		}
		expect.NoError(t, group.Wait())
		expect.Equal(t, d.Text("SELECT count(DISTINCT n) FROM t"), "4")
	})
}

func TestReadsCannotWrite(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(threeRows)
		dir := t.TempDir()
		file := "'" + filepath.Join(dir, "copy.db") + "'"
		for _, text := range []string{
			"DELETE FROM t", "DELETE FROM t RETURNING n", "WITH gone AS (DELETE FROM t RETURNING n) SELECT * FROM gone",
			"WITH one AS (SELECT 1) DELETE FROM t", "COMMIT; DELETE FROM t", "SELECT 1; DELETE FROM t", "DROP TABLE t",
			"BEGIN", "COMMIT", "SAVEPOINT s", "ATTACH " + file + " AS other", "VACUUM INTO " + file, "PRAGMA query_only = OFF",
		} {
			query := func(from db.Reader) error { return from.Query(t.Context(), db.Raw(text), ignoreRow) }
			for way, err := range map[string]error{
				"Query": query(d.Engine),
				"Read":  d.Engine.Read(t.Context(), query),
				"Write": d.Engine.Write(t.Context(), func(tx db.Tx) error { return query(tx) }),
			} {
				if err == nil {
					t.Errorf("%s ran %s", way, text)
				}
			}
		}
		expect.Equal(t, d.Text("SELECT count(*) FROM t"), "3")
		if made, err := os.ReadDir(dir); err != nil || len(made) > 0 {
			t.Errorf("files appeared: %v, %v", made, err)
		}
	})
}

func TestARehearsalUndoesOnlyItself(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script("CREATE TABLE t (id INTEGER PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)")
		returned := 0
		expect.NoError(t, d.Engine.Write(t.Context(), func(tx db.Tx) error {
			for _, id := range []string{"1", "2"} {
				err := tx.Rehearse(t.Context(), db.Raw("DELETE FROM t RETURNING id"), func(db.Row) error { returned++; return nil })
				expect.NoError(t, err)
				expect.Must(tx.Exec(t.Context(), db.Raw("DELETE FROM t WHERE id = "+id), nil))
			}
			return nil
		}))
		expect.Equal(t, returned, 3+2)
		expect.Equal(t, d.Text("SELECT sum(id) FROM t"), "3")
	})
}

func TestExecCannotLeaveItsTransaction(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(threeRows)
		for _, text := range []string{
			"COMMIT", "/* now */ END", "ROLLBACK", "BEGIN", "SAVEPOINT s", "DELETE FROM t; COMMIT",
			"ATTACH '" + filepath.Join(t.TempDir(), "other.db") + "' AS other",
		} {
			if writeAll(t, d, db.Raw("DELETE FROM t"), db.Raw(text)) == nil {
				t.Errorf("Exec ran %s", text)
			}
			expect.Equal(t, d.Text("SELECT count(*) FROM t"), "3")
		}
	})
}

func TestEndOfContextStopsTheStatement(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(threeRows)
		soon := func() context.Context {
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
			t.Cleanup(cancel)
			return ctx
		}
		oneRowThenNone := db.Raw(endlessCount + "SELECT n FROM c WHERE n = 1")
		expect.Fault(t, d.Engine.Query(soon(), oneRowThenNone, ignoreRow), fault.Timeout)

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		expect.Fault(t, d.Engine.Query(ctx, endlessRows(d), func(db.Row) error {
			cancel()
			return nil
		}), fault.Unavailable)

		expect.Fault(t, d.Engine.Write(t.Context(), func(tx db.Tx) error {
			if _, err := tx.Exec(t.Context(), db.Raw("DELETE FROM t"), nil); err != nil {
				return err
			}
			return tx.Query(soon(), oneRowThenNone, ignoreRow)
		}), fault.Timeout)
		expect.Equal(t, d.Text("SELECT count(*) FROM t"), "3")
	})
}

func TestStopEndsAnEndlessQuery(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(threeRows)
		row, err := db.First(t.Context(), d.Engine, endlessRows(d))
		if err != nil || row.Get("n") != value.Int(1) {
			t.Errorf("got %v, %v", row, err)
		}
	})
}

// endlessRows gives its first row, which is 1, at once. MySQL would finish a recursive query before it gave any.
func endlessRows(d *dbtest.Database) db.SQL {
	product := "SELECT 1 AS n FROM t AS t0"
	for i := range 30 {
		product += fmt.Sprintf(", JSON_TABLE(JSON_ARRAY(t%d.n, 2, 3), '$[*]' COLUMNS (n INT PATH '$')) AS t%d", i, i+1)
	}
	return db.Raw(d.Except(endlessCount+"SELECT n FROM c", "mysql", product))
}

// writeAll runs statements in one transaction.
func writeAll(t *testing.T, d *dbtest.Database, statements ...db.SQL) error {
	t.Helper()
	return d.Engine.Write(t.Context(), func(tx db.Tx) error {
		for _, statement := range statements {
			if _, err := tx.Exec(t.Context(), statement, nil); err != nil {
				return err
			}
		}
		return nil
	})
}

func ignoreRow(db.Row) error { return nil }
