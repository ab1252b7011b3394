package mysql_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/value"
)

func TestAValueIsStoredAsItIsOrRefused(t *testing.T) {
	// Each value is JSON. One that is not refused must come back the same.
	cases := []struct{ declared, sent, refusal string }{
		{"TINYINT(1)", `true`, ""}, {"TINYINT", `-128`, ""}, {"TINYINT", `128`, "from -128 to 127"},
		{"BIT(1)", `true`, ""}, {"BIT(1)", `false`, ""}, {"BIT(10)", `1023`, ""}, {"BIT(10)", `1024`, "from 0 to 1023"},
		{"BIT(8)", `49`, ""}, {"BIT(64)", `"18446744073709551615"`, ""},
		{"BIGINT UNSIGNED", `"18446744073709551615"`, ""}, {"BIGINT UNSIGNED", `7`, ""}, {"BIGINT UNSIGNED", `-1`, "from 0 to"},
		{"BIGINT UNSIGNED", `"18446744073709551616"`, "64 bits"}, {"SMALLINT(5) ZEROFILL", `7`, ""},
		{"DECIMAL(65,30)", `"12345678901234567890123456789012345.123456789012345678901234567891"`, ""},
		{"DECIMAL(5,2) ZEROFILL", `"1.50"`, ""}, {"DECIMAL(5,2)", `"-0.50"`, ""}, {"DECIMAL(5,0)", `"0"`, ""},
		{"DECIMAL(5,2) UNSIGNED", `"-1.00"`, "negative"}, {"FLOAT", `0.1`, ""}, {"FLOAT", `16777216`, ""}, {"DOUBLE(5,2)", `1.005`, "2 decimal"},
		{"YEAR", `2026`, ""}, {"YEAR", `26`, "from 1901 to 2155"},
		{"DATETIME", `"1000-01-01T00:00:00"`, ""}, {"DATETIME", `"2026-04-01T12:00:00.5"`, "whole seconds"},
		{"DATETIME(3)", `"2026-04-01T12:00:00.123"`, ""}, {"DATETIME(3)", `"2026-04-01T12:00:00.1234"`, "1ms"},
		{"TIMESTAMP(0) NULL", `"2026-04-01T12:00:00Z"`, ""}, {"TIMESTAMP(0) NULL", `"2040-01-01T00:00:00Z"`, "2038"},
		{"TIME", `"-838:59:59"`, ""}, {"TIME", `"12"`, "a time such as"}, {"TIME", `"12:00:00.5"`, "0 decimal"},
		{`ENUM('2', '1', 'it''s')`, `"1"`, ""}, {`ENUM('2', '1', 'it''s')`, `"it's"`, ""}, {"ENUM('a')", `"A"`, "one of a"},
		{"SET('a', 'b')", `"a,b"`, ""}, {"SET('a', 'b')", `""`, ""}, {"SET('a', 'b')", `"3"`, "some of a, b"},
		{"JSON", `{"a":[18446744073709551615,0.1,"😀"]}`, ""},
		{"BINARY(4)", `"AP8AAA=="`, ""}, {"BINARY(4)", `"AP8="`, "exactly 4 bytes"},
		{"VARCHAR(3) CHARACTER SET utf8mb3", `"名前"`, ""}, {"VARCHAR(3) CHARACTER SET utf8mb3", `"😀"`, "U+1F600"},
		{"VARCHAR(3) CHARACTER SET latin1", `"é€"`, ""}, {"VARCHAR(3) CHARACTER SET latin1", `"名"`, "latin1"},
		{"VARCHAR(3)", `"ab  "`, "at most 3"}, {"CHAR(3)", `"a "`, "end in a space"},
		{"TINYTEXT", `"` + strings.Repeat("é", 128) + `"`, "255 bytes"}, {"LONGTEXT COLLATE utf8mb4_bin", `"[1]"`, ""},
	}
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		var columns []string
		for i, c := range cases {
			columns = append(columns, fmt.Sprintf("c%d %s", i, c.declared))
		}
		d.Script("CREATE TABLE t (" + strings.Join(columns, ", ") + "); INSERT INTO t () VALUES ()")
		x, table := d.Engine.Dialect(), d.Schema().Tables[0]
		for i, c := range cases {
			column, name := table.Columns[i], db.Ident(table.Columns[i].Name)
			v, err := value.Convert(expect.Must(value.Parse([]byte(c.sent))), column.Type)
			if err == nil {
				err = x.CheckFits(v, column)
			}
			if c.refusal != "" {
				expect.Error(t, err, c.refusal)
				continue
			}
			expect.NoError(t, err)
			bound := db.BindAs(v, column.Type)
			expect.NoError(t, write(t, d, db.Format("UPDATE t SET ? = ?", name, bound)))
			for _, query := range []db.SQL{
				db.Format("SELECT ? FROM t WHERE ?", name, x.In(name, column.Type, value.List{column.Type.Nearest(v)})),
				db.Format("SELECT s.v FROM (SELECT (SELECT ? WHERE 1 = 1) AS v FROM t?) AS s ORDER BY 1", name, x.Fence()),
			} {
				dbtest.ExpectCell(t, d.Engine, query, c.sent)
			}
			if kind := column.Type.Kind; kind != value.KindJSON && kind != value.KindFloat { // which are no keys
				dbtest.ExpectCell(t, d.Engine, db.Format("SELECT count(*) FROM t WHERE ? = ?", name, x.FromText(x.AsText(name, column.Type), column)), "1")
			}
		}
	})
}

func TestAStoredValueThatFitsNoTypeIsShownAsItIs(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(`SET sql_mode = ''; CREATE TABLE t (flag TINYINT(1), day DATE, at DATETIME, mood ENUM('a'));
			INSERT INTO t VALUES (5, '2020-00-00', '0000-00-00 00:00:00', 'other')`)
		dbtest.ExpectRows(t, d.Engine, db.Raw("SELECT * FROM t"), `{"flag":5,"day":"2020-00-00","at":"0000-00-00 00:00:00","mood":""}`)
	})
}

func TestASumOfIntegersIsAnInteger(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(`CREATE TABLE t (n INT, whole DECIMAL(9, 0), price DECIMAL(9, 2), big BIGINT);
			INSERT INTO t VALUES (1, 1, 1, 9223372036854775807), (2, 2, 2, 1)`)
		d.Schema()
		for query, want := range map[string]string{
			"SELECT sum(n) FROM t": `3`, "SELECT coalesce(sum(n * 2), 0) + 1 AS n, sum(price) FROM t": `7`,
			"SELECT sum(CASE WHEN n > 1 THEN 1 ELSE 0 END) FROM t": `1`, "SELECT * FROM (SELECT sum(n) AS total FROM t) AS s": `3`,
			"WITH u AS (SELECT n AS m, whole AS w FROM t) SELECT sum(m) AS m FROM u": `3`,
			"WITH u AS (SELECT n AS m, whole AS w FROM t) SELECT sum(w) AS w FROM u": `"3"`,
			"SELECT sum(whole) FROM t": `"3"`, "SELECT round(sum(price)) FROM t": `"3"`, "SELECT round(sum(n) / 3) FROM t": `"1"`,
			"SELECT CAST(sum(n) AS DECIMAL) FROM t": `"3"`, "SELECT sum(big) FROM t": `"9223372036854775808"`,
		} {
			dbtest.ExpectCell(t, d.Engine, db.Raw(query), want)
		}
	})
}

func TestMembersAreTakenOutOfEachRow(t *testing.T) {
	documents := map[string]string{
		`{"k": 1}`:                       `{}`,
		`{"\u006b": {"x": "}"}}`:         `{}`,
		`{"x": "\"k\":1,", "k": 2}`:      `{"x":"\"k\":1,"}`,
		`["k", {"k": [1]}, ",}"]`:        `["k",{},",}"]`,
		`{"K": null, "k": null}`:         `{"K":null}`,
		`"k"`:                            `"k"`,
		`{"b": 1, "x": {"a": {"b": 2}}}`: `{"b":1,"x":{"a":{"b":2}}}`,
		`[{"a": [[{"b": 1, "c": {"b": 2}}], 3]}, {"a": 4}]`:                                                   `[{"a":[[{"c":{"b":2}}],3]},{"a":4}]`,
		`{"p": {"r": 0, "q\"": [{"r": 1, "s": 2}]}, "r": 3}`:                                                  `{"p":{"r":0,"q\"":[{"s":2}]},"r":3}`,
		`{"x": "` + strings.Repeat(`\\é`, 100_000) + `", "k": [` + strings.Repeat(`{"y":1},`, 20_000) + `1]}`: `{"x":"` + strings.Repeat(`\\é`, 100_000) + `"}`,
	}
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		d.Script("CREATE TABLE t (want TEXT, doc JSON); INSERT INTO t VALUES ('null', NULL)")
		for document, want := range documents {
			expect.NoError(t, write(t, d, db.Query("INSERT INTO t VALUES (?, ?)", value.Text(want), value.Text(document))))
		}
		trimmed := d.Engine.Dialect().Without(db.Raw("doc"), d.Schema().Tables[0].Column("doc"), []string{"k"},
			[][]string{{"a", "b"}, {"p", `q"`, "r"}})
		for range 2 { // the second run reuses the prepared statement
			rows := expect.Must(db.All(t.Context(), d.Engine, db.Format("SELECT want, ? AS doc FROM t", trimmed)))
			expect.Equal(t, len(rows), len(documents)+1)
			for _, row := range rows {
				if got := string(value.AppendJSON(nil, row.Get("doc"))); got != row.Text("want") {
					t.Errorf("got %.200s, want %.200s", got, row.Text("want"))
				}
			}
		}
	})
}

func TestPeriodsNeedNoZoneTables(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		for _, c := range []struct{ zone, period, at, want string }{
			{"Europe/Paris", "day", "2026-03-29T12:00:00", "2026-03-28T23:00:00"},
			{"Europe/Paris", "quarter", "2066-06-30T22:30:00", "2066-06-30T22:00:00"},
			{"Europe/Paris", "hour", "2026-10-25T01:30:00.5", "2026-10-25T01:00:00"},
			{"Asia/Kolkata", "hour", "2026-01-01T00:10:00", "2025-12-31T23:30:00"},
			{"America/Sao_Paulo", "day", "2018-11-04T12:00:00", "2018-11-04T03:00:00"},
			{"UTC", "week", "2026-01-01T00:10:00", "2025-12-29T00:00:00"},
		} {
			at, _ := value.ParseTime(c.at)
			start := d.Engine.Dialect().PeriodStart(db.Bind(at), nil, db.Period(c.period), expect.Must(time.LoadLocation(c.zone)))
			dbtest.ExpectCell(t, d.Engine, db.Format("SELECT ?", start), `"`+c.want+`"`)
		}
	})
}

func TestAStatementGivesTheSameRowsEachTime(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(`CREATE TABLE t (region TEXT, due DATE, n INT, parent INT); CREATE TABLE parents (id {key}, code TEXT);
			INSERT INTO t VALUES ('a', '2001-01-01', 1, 7), ('a', '2099-01-01', 2, 6), ('a', '2026-01-01', NULL, 7)`)
		statement := db.Raw(`SELECT * FROM (SELECT count(DISTINCT n) AS n FROM (
			SELECT CONVERT((SELECT code FROM parents WHERE id = parent) USING utf8mb4) COLLATE utf8mb4_bin AS a,
				CAST((SELECT due WHERE region IS NULL) AS DATETIME) AS b, n FROM t) AS x GROUP BY a, b LIMIT 9) AS y`)
		expect.NoError(t, d.Engine.Read(t.Context(), func(one db.Reader) error {
			for range 2 {
				expect.Equal(t, value.String(expect.Must(db.First(t.Context(), one, statement))), `{"n":2}`)
			}
			return nil
		}))
	})
}
