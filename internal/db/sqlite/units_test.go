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

const (
	someMillis, someSeconds = "1780315200123", "1780315200"
	unitsScript             = `CREATE TABLE t (id INTEGER PRIMARY KEY, at DATETIME, made DATETIME); CREATE INDEX t_at ON t (at);
		CREATE VIEW v AS SELECT id, at AS born FROM t; CREATE TABLE copies (at DATETIME)`
)

// declaring opens an engine's file again, with units.
func declaring(t *testing.T, e *engine, units map[string]db.TimeUnit) db.Engine {
	t.Helper()
	opened := expect.Must(Open(t.Context(), db.Options{URL: "sqlite:" + string(e.file), TimeUnits: units}))
	t.Cleanup(func() { expect.NoError(t, opened.Close()) })
	return opened
}

// expectTime checks each way to read the row of t whose id is 1.
func expectTime(t *testing.T, e db.Engine, text string) {
	t.Helper()
	at, want := timeAt(text), `"`+text+`"`
	expect.NoError(t, exec(t.Context(), e, db.Raw("REPLACE INTO copies (rowid, at) SELECT 1, at FROM t WHERE id = 1")))
	for _, statement := range []db.SQL{
		db.Raw("SELECT at FROM t WHERE id = 1"), db.Raw("SELECT born FROM v WHERE id = 1"), db.Raw("SELECT at FROM copies"),
		db.Raw("WITH w AS (SELECT * FROM t) SELECT max(coalesce(at, datetime())) FROM w WHERE id = 1"),
		db.Raw("SELECT coalesce(at, -1) FROM t WHERE id = 1"),
		db.Raw("WITH w (at, n) AS (SELECT at, id FROM t UNION ALL SELECT at, -1 FROM w WHERE n = 1) SELECT at FROM w WHERE n = -1"),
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
}

func TestANumberIsReadInItsColumnsUnitOrIsUnknown(t *testing.T) {
	e, other := existing(t, unitsScript)
	expect.NoError(t, other.Exec("PRAGMA synchronous = OFF"))
	for _, c := range []struct{ stored, others, neighbour, want string }{
		{"1000", someMillis, "NULL", "1970-01-01T00:00:01"},
		{"-604800000", "631152000000", "NULL", "1969-12-25T00:00:00"},
		{"1728000000", someMillis + ", 0, 5000", "NULL", "1970-01-21T00:00:00"},
		{"774000000", someMillis, "NULL", "1970-01-09T23:00:00"},
		{"774000000", "157766400000", "NULL", "1970-01-09T23:00:00"},
		{"-5123456789", someMillis, "NULL", "1969-11-02T16:49:03.211"},
		{"1000", "NULL", someMillis, "1970-01-01T00:00:01"},
		{"631152000000000", "NULL", "NULL", "1990-01-01T00:00:00"},
		{"157766400000000", "1780315200123456", "NULL", "1975-01-01T00:00:00"},
		{"2678400", someSeconds, "NULL", "1970-02-01T00:00:00"},
		{"2419200", someSeconds, "NULL", "1970-01-29T00:00:00"},
		{"1728000000", someSeconds, someMillis, "2024-10-04T00:00:00"},
		{"473385600", "315532800, 157766400", someMillis, "1985-01-01T00:00:00"},
		{"-3786825600", someSeconds, "NULL", "1850-01-01T00:00:00"},
		{"253402300799", someSeconds, "NULL", "9999-12-31T23:59:59"},
		{"-62135596800", someSeconds, "NULL", "0001-01-01T00:00:00"},
		{someSeconds, "99999999999, 32503680000, 9223372036854775807", "NULL", "2026-06-01T12:00:00"},
		{someMillis, someSeconds, "NULL", "2026-06-01T12:00:00.123"},
		{someSeconds, someMillis, "NULL", "2026-06-01T12:00:00"},
		{"2461194", someSeconds, "NULL", "2026-06-02T12:00:00"},
		// Each of these may be in either of two units.
		{"473385600", someMillis, "NULL", ""},
		{"2446067", someSeconds, "NULL", ""},
		{"32503680000", someSeconds, "NULL", ""},
		{"1728000000", "NULL", "NULL", ""},
	} {
		t.Run(c.stored+" among "+c.others, func(t *testing.T) {
			expect.NoError(t, other.Exec(fmt.Sprintf(`DELETE FROM t; DELETE FROM copies; INSERT INTO t VALUES (1, %s, %s);
				INSERT INTO t (at) VALUES (%s)`, c.stored, c.neighbour, strings.ReplaceAll(c.others, ", ", "), ("))))
			if c.want != "" {
				expectTime(t, e, c.want)
				return
			}
			expect.NoError(t, exec(t.Context(), e, db.Raw("UPDATE t SET at = at")))
			expect.Equal(t, shown(t, e, db.Raw("SELECT at, at > '1900-01-01' FROM t WHERE id = 1")), c.stored+",null")
			expect.Equal(t, expect.Must(e.Schema(t.Context())).UnclearTimes[0].Column, "t.at")
		})
	}

	// A write takes the column's unit, and not that which its newest number suggests.
	for _, newest := range []string{"1000", "473385600"} {
		expect.NoError(t, other.Exec("DELETE FROM t; INSERT INTO t (at) VALUES ("+someMillis+"), ("+newest+")"))
		expect.NoError(t, exec(t.Context(), e, db.Raw("INSERT INTO t (id, at) VALUES (9, unixepoch('2026-06-01 12:00'))")))
		expect.Equal(t, scalar(t, e, "SELECT +at FROM t WHERE id = 9"), someSeconds+"000")
	}
}

func TestADeclaredUnitIsExact(t *testing.T) {
	plain, other := existing(t, unitsScript)
	expect.NoError(t, other.Exec("PRAGMA synchronous = OFF"))
	for _, c := range []struct {
		unit         db.TimeUnit
		stored, want string
	}{
		{db.Milliseconds, someSeconds, "1970-01-21T14:31:55.2"},
		{db.Milliseconds, "2440588", "1970-01-01T00:40:40.588"},
		{db.Seconds, "32503680000", "3000-01-01T00:00:00"},
		{db.Microseconds, "-1000", "1969-12-31T23:59:59.999"},
		{db.Nanoseconds, "86400000000000", "1970-01-02T00:00:00"},
		{db.JulianDays, "2396758.5", "1850-01-01T00:00:00"},
		{db.MixedUnits, someSeconds, "2026-06-01T12:00:00"},
	} {
		t.Run(string(c.unit)+" "+c.stored, func(t *testing.T) {
			expect.NoError(t, other.Exec(fmt.Sprintf("DELETE FROM t; INSERT INTO t VALUES (1, %s, NULL), (0, %s, %s)",
				c.stored, someMillis, someSeconds)))
			e := declaring(t, plain, map[string]db.TimeUnit{"t.at": c.unit})
			expectTime(t, e, c.want)
			expect.Equal(t, shown(t, e, db.Raw("SELECT coalesce(at, made) FROM t WHERE at = "+c.stored)), `"`+c.want+`"`)
			expect.NoError(t, exec(t.Context(), e, db.Query("INSERT INTO t (at) VALUES (?), ("+c.stored+")", timeAt(c.want))))
			expect.Equal(t, shown(t, e, db.Raw("SELECT +at FROM t WHERE id > 1")), c.stored+" "+c.stored)
			expect.Equal(t, len(expect.Must(e.Schema(t.Context())).UnclearTimes), 0)
		})
	}
}

func TestPrismasOtherTablesSettleTheUnitOfALoneNumber(t *testing.T) {
	e, _ := existing(t, `CREATE TABLE _prisma_migrations (started_at DATETIME NOT NULL);
		INSERT INTO _prisma_migrations VALUES (1780315200123);
		CREATE TABLE people (born DATETIME); INSERT INTO people VALUES (-86400000)`)
	expect.Equal(t, shown(t, e, db.Raw("SELECT born FROM people WHERE born < -1")), `"1969-12-31T00:00:00"`)
}

func TestLaterRowsDoNotChangeAColumnsUnit(t *testing.T) {
	e, _ := existing(t, `CREATE TABLE t (at DATETIME);
		INSERT INTO t SELECT (1780315201 + value) * iif(value <= 100, 1, 1000) FROM generate_series(1, 300)`)
	expect.Equal(t, scalar(t, e, "SELECT count(*) FROM t WHERE at > '2026-06-01'"), "300")
}
