package mysql_test

import (
	"testing"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/value"
)

func TestReturningGivesTheWrittenRowsOrIsRefused(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(`CREATE TABLE t (id {key}, n INTEGER DEFAULT 5); CREATE TABLE bare (n INTEGER);
			CREATE TABLE pairs (a VARCHAR(5), b DATE, n INTEGER, PRIMARY KEY (a, b))`)
		for _, c := range []struct{ statement, want string }{
			{"INSERT INTO t (n) VALUES (?) RETURNING *", `{"id":1,"n":7}`},
			{"INSERT INTO t (n) VALUES (?), (DEFAULT) RETURNING id, n + 1 AS m", `{"id":2,"m":8}{"id":3,"m":6}`},
			{"INSERT INTO t (n) SELECT ? FROM t WHERE id = 0 RETURNING id", ``},
			{"INSERT INTO t VALUES (? + 3, 1) ON DUPLICATE KEY UPDATE n = n + 1 RETURNING n", `{"n":1}`},
			{"INSERT INTO t VALUES (? + 3, 1) ON DUPLICATE KEY UPDATE n = n + 1 RETURNING n", `{"n":2}`},
			{"INSERT INTO pairs (n, b, a) VALUES (?, '2026-01-01', 'x'), (1, '2026-01-02', 'x') RETURNING n", `{"n":7}{"n":1}`},
			{"UPDATE t AS x SET n = n + 1 WHERE x.n = ? RETURNING x.id, n; -- both", `{"id":1,"n":8}{"id":2,"n":8}`},
			{"UPDATE pairs SET n = 0 WHERE n = ? RETURNING b, n", `{"b":"2026-01-01","n":0}`},
			{"DELETE FROM t WHERE n < ? RETURNING id", `{"id":3}{"id":10}`},
		} {
			statement, got := db.Query(c.statement, value.Int(7)), []byte{}
			expect.NoError(t, d.Engine.AutoCommit(t.Context(), statement, func(row db.Row) error {
				got = value.AppendJSON(got, db.Object(row))
				return nil
			}))
			expect.Equal(t, c.statement+string(got), c.statement+c.want)
			if described := expect.Must(d.Engine.Describe(t.Context(), statement)); len(described.Columns) == 0 || len(described.Writes) != 1 {
				t.Errorf("%s: %+v", c.statement, described)
			}
		}
		for statement, want := range map[string]string{
			"UPDATE t SET n = 1, t.id = id + 1 RETURNING id":         "leaves the key",
			"UPDATE t SET n = 1 LIMIT 1 RETURNING id":                "no LIMIT",
			"UPDATE t, bare SET t.n = 1 RETURNING id":                "one table",
			"UPDATE bare SET n = 1 RETURNING n":                      "primary key",
			"UPDATE t SET n = 1 RETURNING (SELECT n FROM bare) AS m": "no subquery",
		} {
			_, err := d.Engine.Describe(t.Context(), db.Raw(statement))
			expect.Error(t, err, want)
		}
		if _, err := d.Engine.Describe(t.Context(), db.Raw("INSERT INTO t VALUES (RAND(), 1) RETURNING n")); !d.Is("mariadb") {
			expect.Error(t, err, "a constant or a bind")
		}
	})
}

func TestAnUpdateWithTooManyKeysToReadBackIsRefused(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(`CREATE TABLE wide (id VARBINARY(3000) PRIMARY KEY, n INTEGER);
			INSERT INTO wide WITH RECURSIVE r (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 75)
			SELECT rpad(a.i * 100 + b.i, 3000, 'x'), 0 FROM r a, r b`)
		err := d.Engine.AutoCommit(t.Context(), db.Raw("UPDATE wide SET n = 1 RETURNING n"), func(db.Row) error { return nil })
		expect.Error(t, err, "too many rows to read them back")
		expect.Equal(t, d.Text("SELECT sum(n) FROM wide"), "0")
	})
}
