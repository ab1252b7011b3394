package sqlite

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/value"
)

func TestAColumnSettlesTheUnitOfANumberNear1970(t *testing.T) {
	e, other := existing(t, `CREATE TABLE t (id INTEGER PRIMARY KEY, at DATETIME, made DATETIME); CREATE INDEX t_at ON t (at);
		CREATE VIEW v AS SELECT id, at AS born FROM t; CREATE TABLE copies (at DATETIME)`)
	expect.NoError(t, other.Exec("PRAGMA synchronous = OFF"))
	const millis, seconds = "1780315200123", "1780315200"
	for _, c := range []struct{ stored, others, neighbour, want string }{
		{"1000", millis, "NULL", "1970-01-01T00:00:01"},
		{"-604800000", "631152000000", "NULL", "1969-12-25T00:00:00"},
		{"1728000000", millis + ", 0, 5000", "NULL", "1970-01-21T00:00:00"},
		{"1728000001", millis + ", 631152000000, 946684800000", "NULL", "1970-01-21T00:00:00.001"},
		{"2440588", millis + ", 631152000000, 946684800000", "NULL", "1970-01-01T00:40:40.588"},
		{"1000", "NULL", millis, "1970-01-01T00:00:01"},
		{"2678400", seconds, "NULL", "1970-02-01T00:00:00"},
		{"631152000000000", "1780315200123456", "NULL", "1990-01-01T00:00:00"},
		// Neither one odd row, nor a constant, nor a neighbour outweighs what looks right.
		{seconds, millis, millis, "2026-06-01T12:00:00"},
		{seconds, "99999999999, 99999999999, 99999999999, 9223372036854775807", "NULL", "2026-06-01T12:00:00"},
		{"473385600", "315532800, 157766400", millis, "1985-01-01T00:00:00"},
		{"2461194", seconds, "NULL", "2026-06-02T12:00:00"},
	} {
		t.Run(c.stored+" among "+c.others, func(t *testing.T) {
			expect.NoError(t, other.Exec(fmt.Sprintf(`DELETE FROM t; DELETE FROM copies; INSERT INTO t VALUES (1, %s, %s);
				INSERT INTO t (at) VALUES (%s)`, c.stored, c.neighbour, strings.ReplaceAll(c.others, ", ", "), ("))))
			at, want := timeAt(c.want), `"`+c.want+`"`
			expect.NoError(t, exec(t.Context(), e, db.Raw("INSERT INTO copies SELECT at FROM t WHERE id = 1")))
			for _, statement := range []db.SQL{
				db.Raw("SELECT at FROM t WHERE id = 1"), db.Raw("SELECT born FROM v WHERE id = 1"), db.Raw("SELECT at FROM copies"),
				db.Raw("WITH w AS (SELECT * FROM t) SELECT max(coalesce(at, datetime())) FROM w WHERE id = 1"),
				db.Query("SELECT at FROM t WHERE at = ?", at), db.Query("SELECT at FROM t WHERE at >= ? ORDER BY at NULLS LAST LIMIT 1", at),
				db.Query("SELECT tranquil_instant(at) FROM t WHERE tranquil_instant(at) <= ? ORDER BY at DESC LIMIT 1", at),
			} {
				if got := shown(t, e, statement); got != want {
					t.Errorf("%s gave %s", statement, got)
				}
			}
			column := &db.Column{Type: value.KindTimestamp.Type()}
			expect.Equal(t, shown(t, e, db.Format("SELECT substr(?, 1, 10), ? = ? FROM t WHERE id = 1",
				dialect{}.PeriodStart(db.Raw("at"), column, "day", time.UTC),
				queryDialect{}.Load(db.Raw("at"), column, db.MisfitsFail), db.Bind(value.Int(at.At.UnixMicro())))), want[:11]+`",1`)
		})
	}

	// A write takes the column's unit, and not that which its newest number suggests.
	expect.NoError(t, other.Exec("DELETE FROM t; INSERT INTO t (at) VALUES ("+millis+"), (1000)"))
	expect.NoError(t, exec(t.Context(), e, db.Query("INSERT INTO t (id, at) VALUES (9, ?)", timeAt("2026-06-01T12:00:00Z"))))
	expect.Equal(t, scalar(t, e, "SELECT +at FROM t WHERE id = 9"), seconds+"000")
	// Another number does not borrow it.
	expect.Equal(t, shown(t, e, db.Raw("SELECT coalesce(at, "+seconds+") FROM t WHERE id = 9 UNION ALL SELECT "+seconds)),
		`"2026-06-01T12:00:00" "2026-06-01T12:00:00"`)
}

func TestPrismasOtherTablesSettleTheUnitOfALoneNumber(t *testing.T) {
	e, _ := existing(t, `CREATE TABLE _prisma_migrations (started_at DATETIME NOT NULL); INSERT INTO _prisma_migrations VALUES (1780315200123);
		CREATE TABLE people (born DATETIME); INSERT INTO people VALUES (-86400000)`)
	expect.Equal(t, shown(t, e, db.Raw("SELECT born FROM people WHERE born < -1")), `"1969-12-31T00:00:00"`)
}

func TestOldRowsKeepTheUnitThatAColumnOnceHad(t *testing.T) {
	e, _ := existing(t, `CREATE TABLE t (at DATETIME);
		INSERT INTO t SELECT (1780315201 + value) * iif(value <= 3, 1, 1000) FROM generate_series(1, 200)`)
	expect.Equal(t, scalar(t, e, "SELECT count(*) FROM t WHERE at > '2026-06-01'"), "200")
}

func TestAFewRowsInAnotherUnitKeepIt(t *testing.T) {
	e, other := existing(t, `CREATE TABLE t (id INTEGER PRIMARY KEY, at DATETIME); CREATE INDEX t_at ON t (at)`)
	const many = "SELECT 1780315200123 + value FROM generate_series(1, 100)"
	for _, c := range []struct{ others, stored, want string }{
		{many, "1780000000", "2026-05-28T20:26:40"},
		{many + " UNION ALL VALUES (1780000001), (-86400000)", "1780000000", "2026-05-28T20:26:40"},
		{"VALUES (1780315200123), ('2026-06-03 10:00:00')", "1780000000", "2026-05-28T20:26:40"},
		{many, "253402300799", "9999-12-31T23:59:59"},
		{many, "2461194", "2026-06-02T12:00:00"},
		{many + " UNION ALL VALUES (1780000000)", "1209600000", "1970-01-15T00:00:00"},
		{"VALUES (473385600000), (631152000000), (946684800000)", "774000000", "1970-01-09T23:00:00"},
		{many, "1780000000", "2026-05-28T20:26:40"},
	} {
		expect.NoError(t, other.Exec("DELETE FROM t; INSERT INTO t (at) "+c.others+"; INSERT INTO t VALUES (999, "+c.stored+")"))
		for _, rest := range []string{"at = ?", "at >= ? ORDER BY at NULLS LAST LIMIT 1", "at <= ? ORDER BY at DESC LIMIT 1"} {
			if got := shown(t, e, db.Query("SELECT id, at FROM t WHERE "+rest, timeAt(c.want))); got != `999,"`+c.want+`"` {
				t.Errorf("%s among %s: %s gave %s", c.stored, c.others, rest, got)
			}
		}
	}
	// The newest row is in seconds, but in those this time would be read as one of 1970.
	expect.NoError(t, exec(t.Context(), e, db.Query("INSERT INTO t VALUES (1000, ?)", timeAt("1985-01-01T00:00:00Z"))))
	expect.Equal(t, shown(t, e, db.Raw("SELECT at FROM t WHERE id = 1000")), `"1985-01-01T00:00:00"`)
}
