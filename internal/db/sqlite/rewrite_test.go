package sqlite

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/sqlite/rewrite"
	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

// loose has, by id, the times 1 June at noon, 2 June at noon, 3 June at 09:00, 1 May at noon, and 2 June at noon again.
const loose = `
CREATE TABLE visits (id INTEGER PRIMARY KEY, at DATETIME, day DATE, private BOOLEAN, note TEXT);
CREATE INDEX visits_at ON visits (at);
CREATE INDEX visits_private ON visits (private);
INSERT INTO visits VALUES
  (1, 1780315200000, '2026-06-01', 't', '2026-06-01T09:00:00Z'), (2, '2026-06-02 12:00:00.000 +00:00', '2026-06-03', 'false', NULL),
  (3, '2026-06-03T09:00:00', '2026-06-03', -1, NULL), (4, 1777636800, '2026-05-01', 0, NULL),
  (5, '2026-06-02T14:00:00+02:00', NULL, 'maybe', NULL), (6, NULL, NULL, NULL, NULL);
CREATE TABLE pay (id INTEGER PRIMARY KEY, due NUMERIC(10,2), paid NUMERIC(10,2), n INTEGER, rate REAL, big NUMERIC(30,2));
CREATE INDEX pay_paid ON pay (paid);
INSERT INTO pay VALUES (1, 100.10, 100, 3, 0.5, 9000000000000000), (2, 0.3, 0.1 + 0.2, 2, 0.5, 0.01), (3, 5, 0.1, 1, 0.5, NULL);
CREATE VIEW balances AS SELECT id, due - paid AS open FROM pay;
CREATE TABLE wide (v DECIMAL TEXT(30,2)); INSERT INTO wide VALUES ('123456789012345678.91'), ('9.00');
CREATE TABLE large (v NUMERIC(30,2) UNIQUE, other NUMBER); INSERT INTO large VALUES (9007199254740993, NULL);
CREATE TABLE logs (at DATETIME); INSERT INTO logs VALUES ('2026-06-02 12:00:00')`

func timeAt(text string) value.Time {
	t, _ := value.ParseTime(text)
	return t
}

func decimal(text string) value.Decimal { return expect.Must(value.ParseDecimal(text)) }

// shown is a result as JSON cells, with commas between columns and spaces between rows.
func shown(t *testing.T, from db.Reader, statement db.SQL) string {
	t.Helper()
	var rows []string
	expect.NoError(t, from.Query(t.Context(), statement, func(row db.Row) error {
		var cells []string
		for i := range row.Columns() {
			cells = append(cells, string(row.AppendJSON(nil, i)))
		}
		rows = append(rows, strings.Join(cells, ","))
		return nil
	}))
	return strings.Join(rows, " ")
}

func TestARandomResultIsSortedByTheValueThatItShows(t *testing.T) {
	e, _ := existing(t, loose)
	for _, column := range []string{"iif(random() > 0, v.at, v.day)", "1000 + p.paid * abs(random() % 9)"} {
		statement := "SELECT " + column + " AS x FROM visits v, pay p WHERE v.id < 5 ORDER BY x"
		if got := strings.Fields(shown(t, e, db.Raw(statement))); len(got) != 12 || !slices.IsSorted(got) {
			t.Errorf("%s gave %s", statement, got)
		}
	}
}

func TestStatementsTreatValuesByTheirDeclaredTypes(t *testing.T) {
	e, _ := existing(t, loose)
	noon := timeAt("2026-06-02T12:00:00Z")
	where := func(condition string, values ...value.Value) db.SQL {
		return db.Query("SELECT id FROM visits WHERE "+condition+" ORDER BY id", values...)
	}
	for _, c := range []struct {
		statement db.SQL
		want      string
	}{
		{where("private"), "1 3"},
		{where("NOT private"), "2 4"},
		{where("private = TRUE"), "1 3"},
		{where("private = ?", value.Bool(false)), "2 4"},
		{where("private <> 't'"), "2 4"},
		{where("NOT (private = 1)"), "2 4"},
		{where("private IS NOT TRUE"), "2 4 6"},
		{where("private IS NULL"), "6"},
		{where("coalesce(private, 0) = 0"), "2 4 6"},
		{where("private IN (1)"), "1 3"},
		{where("private = 'maybe'"), "5"},
		{where("private COLLATE BINARY = 't'"), "1"},
		{db.Raw("SELECT sum(private), count(*) FILTER (WHERE private), max(private), sum(CASE WHEN private THEN 1 END) FROM visits"),
			"2,2,true,2"},
		{db.Raw("SELECT private, count(*) FROM visits WHERE id < 5 GROUP BY 1 ORDER BY private"), "false,2 true,2"},

		{where("at >= ?", timeAt("2026-06-03T12:00:00Z")), ""},
		{where("at = ?", noon), "2 5"},
		{where("? > at", noon), "1 4"},
		{where("NOT at >= ?", noon), "1 4"},
		{where("at >= ?", value.Text("2026-06-02T12:00:01Z")), "3"},
		{where("at < ?", timeAt("2026-06-02")), "1 4"},
		{where("at >= '2026-06-03 12:00'"), ""},
		{where("at >= '2026-06'"), "1 2 3 5"},
		{where("at > 1780315200000"), "2 3 5"},
		{where("at > strftime('%s', '2026-06-02 13:00')"), "3"},
		{where("at < datetime('2026-06-03', '-1 day')"), "1 4"},
		{where("at BETWEEN '2026-06-01' AND ?", noon), "1 2 5"},
		{where("at > '2026-06-01 12:00' AND at <= ? OR at < '2026-06'", noon), "2 4 5"},
		{where("at > ? AND at < '2027'", nil), ""},
		{where("at NOT BETWEEN '2026-06-01' AND ?", noon), "3 4"},
		{where("at IN (?, '2026-05-01T12:00:00Z')", noon), "2 4 5"},
		{where("at IN (" + strings.Repeat("'2020-01-01', ", 40) + "'2026-05-01T12:00:00Z')"), "4"},
		{where("at IN (SELECT at FROM logs)"), "2 5"},
		{where("(at, id) > (?, 2)", noon), "3 5"},
		{where("at < day"), "2"},
		{where("day >= ?", timeAt("2026-06-03T00:00:00Z")), "2 3"},
		{where("date(at) = ?", timeAt("2026-06-01")), "1"},
		{where("at LIKE '2026-05%'"), "4"},
		{where("coalesce(at, '9999') > '2026-06-03'"), "3 6"},
		{where("note < ?", timeAt("2026-06-01T12:00:00Z")), "1"},
		{where("at <> ''"), "1 2 3 4 5"},
		{where("EXISTS (SELECT 1 FROM logs l WHERE l.at = visits.at)"), "2 5"},
		{db.Raw("SELECT v.id FROM logs l LEFT JOIN visits v ON v.at = l.at AND v.id > 0 ORDER BY 1"), "2 5"},
		{db.Raw("SELECT id FROM visits WHERE at NOT NULL ORDER BY at DESC, id"), "3 2 5 1 4"},
		{db.Raw("SELECT id FROM visits ORDER BY at DESC, id LIMIT 4"), "3 2 5 1"},
		{db.Raw("SELECT id, at AS t FROM visits WHERE t < '2026-06-02' ORDER BY t DESC LIMIT 1"), `1,"2026-06-01T12:00:00"`},
		{db.Raw("SELECT * FROM (SELECT at FROM visits) ORDER BY 1 DESC LIMIT 1"), `"2026-06-03T09:00:00"`},
		{db.Raw("SELECT id FROM visits JOIN (SELECT DISTINCT day FROM visits) d ON d.day = visits.day ORDER BY at DESC LIMIT 1"), "3"},
		{db.Raw("SELECT count(*) FROM visits ORDER BY at DESC LIMIT 1"), "6"},
		{db.Raw("SELECT DISTINCT r = r FROM (SELECT random() AS r FROM visits)"), "1"},
		{db.Raw("WITH v AS (SELECT random() AS r FROM visits WHERE private ORDER BY at) SELECT DISTINCT r - r FROM v"), "0"},
		{db.Raw("SELECT count(*) FROM (SELECT random() FROM visits UNION ALL VALUES (1)) AS a, (SELECT random() FROM pay LIMIT 2)"), "14"},
		{db.Raw("SELECT id, count(*) OVER () FROM visits ORDER BY at DESC LIMIT 1"), "3,6"},
		{db.Raw("WITH v(i, t) AS (SELECT id, at FROM visits) SELECT i FROM (SELECT * FROM v) WHERE t > '2026-06-01' ORDER BY t, i"),
			"1 2 5 3"},
		{db.Raw("SELECT min(at), max(at), count(DISTINCT at), max(day) FROM visits"),
			`"2026-05-01T12:00:00","2026-06-03T09:00:00",4,"2026-06-03"`},
		{db.Raw("SELECT at AS t, count(*) FROM visits GROUP BY t HAVING count(*) > 1"), `"2026-06-02T12:00:00",2`},
		{db.Raw("SELECT DISTINCT at FROM visits WHERE id IN (2, 5)"), `"2026-06-02T12:00:00"`},
		{db.Raw("SELECT count(*) FROM (SELECT at FROM visits UNION SELECT*FROM logs)"), "5"},
		{db.Raw("SELECT v.at FROM visits v WHERE id = 1 UNION ALL SELECT at FROM visits WHERE id = 4 ORDER BY v.at"),
			`"2026-05-01T12:00:00" "2026-06-01T12:00:00"`},
		{db.Raw("SELECT rank() OVER w FROM visits WHERE id < 6 WINDOW w AS (ORDER BY at) ORDER BY id"), "2 3 5 1 3"},
		{db.Raw("SELECT strftime('%m-%d', at) FROM visits WHERE id < 3"), `"06-01" "06-02"`},
		{db.Raw("WITH RECURSIVE d(day) AS (SELECT date('2026-06-01') " +
			"UNION ALL SELECT date(day, '+1 day') FROM d WHERE day < '2026-06-03') " +
			"SELECT d.day, count(id) FROM d LEFT JOIN visits ON date(at) = d.day GROUP BY d.day"),
			`"2026-06-01",1 "2026-06-02",2 "2026-06-03",1`},

		{db.Raw("SELECT due - paid, due * n, -due + 1, due / 2, due % 3 FROM pay WHERE id = 1"), `"0.10","300.30","-99.10","50.05","1.10"`},
		{db.Raw("SELECT due / 2, due * rate, n / 2, round(due * 0.535, 2) FROM pay WHERE id = 3"), `"2.5",2.5,0,"2.68"`},
		{db.Raw("SELECT sum(paid), total(paid), avg(paid), sum(DISTINCT paid), sum(big) FROM pay WHERE id < 3"),
			`"100.30","100.30","50.15","100.30","9000000000000000.01"`},
		{db.Raw("SELECT due - (SELECT coalesce(sum(paid), 0) FROM pay WHERE id = p.id) FROM pay p WHERE id = 1"), `"0.10"`},
		{db.Raw("SELECT sum(paid) OVER (ORDER BY id ROWS 1 PRECEDING) FROM pay"), `"100.00" "100.30" "0.40"`},
		{db.Query("SELECT id FROM pay WHERE due - paid >= ?", decimal("0.10")), "1 3"},
		{db.Query("SELECT id FROM pay WHERE paid + ? <= due ORDER BY due - paid", decimal("0.10")), "1 3"},
		{db.Query("SELECT ? - ?", decimal("100.10"), decimal("100")), `"0.1"`},
		{db.Query("SELECT id FROM pay WHERE due - paid < ?", decimal("0.0500000000000000000001")), "2"},
		{db.Raw("SELECT id FROM pay WHERE paid = due"), "2"},
		{db.Raw("SELECT id FROM pay WHERE paid = '0.30' AND paid <= 0.3"), "2"},
		{db.Raw("SELECT n, sum(due - paid) AS open FROM pay GROUP BY n HAVING open > 0 ORDER BY open DESC"), `1,"4.90" 3,"0.10"`},
		{db.Raw("SELECT DISTINCT v FROM wide ORDER BY v"), `"9.00" "123456789012345678.91"`},
		{db.Raw("SELECT sum(v), sum(v * 2) FROM wide"), `"123456789012345687.91","246913578024691375.82"`},
		{db.Query("SELECT v FROM large WHERE v = ?", decimal("9007199254740993")), `"9007199254740993.00"`},
		{db.Raw("SELECT min(v), count(*) FILTER (WHERE v > 10), count(*) FILTER (WHERE v - 0.01 < v) FROM wide"), `"9.00",1,2`},
		{db.Query("SELECT count(*) FROM wide WHERE v >= ?", decimal("123456789012345678.92")), "0"},
		{db.Query("SELECT count(*) FROM wide WHERE tranquil_round(v, 2) = ?", decimal("123456789012345678.92")), "0"},
		{db.Query("SELECT count(*) FROM wide WHERE tranquil_round(v, 2) = ?", decimal("123456789012345678.91")), "1"},
		{db.Raw("SELECT sum(big) AS s FROM pay HAVING s > max(big)"), `"9000000000000000.01"`},
		{db.Raw("WITH s(t) AS (SELECT sum(big) FROM pay) SELECT t, t - 1, t > 9000000000000000, t < 1e16 FROM (SELECT * FROM s)"),
			`"9000000000000000.01","8999999999999999.01",1,1`},
		{db.Raw("SELECT DISTINCT * FROM (SELECT sum(big) AS t FROM pay UNION SELECT max(big) * 2 FROM pay) ORDER BY t"),
			`"9000000000000000.01" "18000000000000000.00"`},
		{db.Raw("SELECT max(t), json_array(min(t)) FROM (SELECT avg(due) AS t FROM pay UNION ALL SELECT due FROM pay WHERE id = 1)"),
			`"100.1","[35.133333333333333]"`},
		{db.Raw("SELECT x FROM (SELECT coalesce(sum(big), 'none') AS x FROM pay WHERE id = 3 UNION ALL SELECT 'all')"), `"none" "all"`},
		{db.Raw("SELECT id FROM pay WHERE (SELECT n FROM pay WHERE id = 1) > due - paid"), "1 2"},
		{db.Raw("SELECT (SELECT * FROM (SELECT sum(big) FROM pay)) BETWEEN 1 AND 1e17"), "1"},
		{db.Raw("WITH RECURSIVE r(x) AS (SELECT round(sum(big)) FROM pay UNION ALL SELECT x * 4 FROM r WHERE x < 1e16) " +
			"SELECT count(*) FROM r"), "2"},
		{db.Raw("SELECT open FROM balances WHERE open = 0.1"), `"0.10"`},
	} {
		t.Run(c.statement.String(), func(t *testing.T) { expect.Equal(t, shown(t, e, c.statement), c.want) })
	}
}

func TestRewritingKeepsTheNamesOfColumns(t *testing.T) {
	e, _ := existing(t, loose)
	row, err := db.First(t.Context(), e,
		db.Raw(`SELECT max( at ), "sum(due)", x.* FROM visits, (SELECT sum(due) FROM pay), (SELECT DISTINCT day FROM visits) x`))
	expect.NoError(t, err)
	expect.Equal(t, row.Names(), []string{"max( at )", "sum(due)", "day"})
}

func TestTheRewriterFollowsSQLitesGrammar(t *testing.T) {
	e, _ := existing(t, loose+`; CREATE VIRTUAL TABLE words USING fts5(body);
		CREATE TABLE odd ("left" INT, "full" DATE, "a b" BOOL, "over" INT)`)
	for _, statement := range []string{
		"select/**/[at], `day`, \"note\"n, 'x' 'y', x'00', .5e+1, 0xFF, 1_000 from'visits'where(private)and not(at<day);",
		"SELECT main.visits.at, v.* FROM main.visits INDEXED BY visits_at, visits AS v NOT INDEXED WHERE v.at ISNULL OR v.at NOTNULL",
		"SELECT at IS DISTINCT FROM day, private IS NOT DISTINCT FROM 1, '{}' ->> '$.a', -at COLLATE NOCASE, ~id FROM visits",
		"SELECT left, full, over FROM odd LEFT OUTER JOIN logs ON full = at AND left = 1 CROSS JOIN pay WHERE \"a b\"",
		"SELECT * FROM (visits v JOIN (pay p, logs l) ON l.at = v.at) JOIN balances USING (id)",
		"SELECT DISTINCT * FROM visits JOIN pay USING (id)",
		"SELECT DISTINCT * FROM visits, words, json_each('[1]') j WHERE words MATCH 'a' ORDER BY rank",
		"SELECT CASE private WHEN 't' THEN at ELSE day END, CASE WHEN private THEN 1 END, CAST(id AS VARCHAR(3)) FROM visits",
		"SELECT group_concat(DISTINCT note ORDER BY at DESC NULLS LAST), max(at, day), nullif(at, day), iif(private, 1, 2) FROM visits",
		"SELECT lag(at, 1, day) OVER (PARTITION BY private ORDER BY at ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM visits",
		"SELECT sum(due) FILTER (WHERE paid > 0) OVER w, avg(due) OVER (w ROWS 1 PRECEDING) FROM pay WINDOW w AS (ORDER BY paid), x AS ()",
		"WITH a AS NOT MATERIALIZED (SELECT * FROM b), b(t) AS (VALUES ('2026-01-01'), (NULL)) SELECT * FROM a EXCEPT SELECT at FROM logs",
		"SELECT at FROM logs UNION VALUES (1) INTERSECT SELECT day FROM visits ORDER BY 1 LIMIT 1, 2",
		"SELECT 1 FROM visits WHERE (at, private) IN (VALUES (1, 2)) AND (at, day) = (SELECT at, at FROM logs) AND at NOT IN ()",
		"SELECT 1 FROM visits WHERE at BETWEEN day AND day = 1 AND note NOT LIKE 'a' ESCAPE '!' AND NOT EXISTS (SELECT 1)",
		"SELECT (SELECT max(at) FROM logs) AS m, at FROM visits GROUP BY m, 2 ORDER BY m COLLATE BINARY, (at) DESC LIMIT (SELECT 1)",
		"SELECT at FROM visits WHERE id IN (SELECT id FROM pay WHERE due > 1) ORDER BY (at) DESC LIMIT (SELECT 1)",
		"SELECT big * due FROM pay UNION ALL VALUES ((SELECT paid FROM pay)), (2)",
		"SELECT p.paid, n AS m FROM pay p UNION SELECT *, 1 FROM wide ORDER BY (m) COLLATE NOCASE, p.paid DESC, v",
		"INSERT INTO pay (due) SELECT paid FROM pay ORDER BY paid DESC LIMIT 0, 1 ON CONFLICT DO NOTHING",
		"VALUES (1, CURRENT_TIMESTAMP), (CURRENT_TIME, CURRENT_DATE)",
		"WITH c AS (SELECT 1) INSERT OR IGNORE INTO main.logs AS l SELECT at FROM visits WHERE true ON CONFLICT DO NOTHING RETURNING *",
		"INSERT INTO logs SELECT * FROM logs UNION ALL SELECT day FROM visits",
		"INSERT INTO pay (id, due) VALUES (1, 2) ON CONFLICT (id) WHERE id > 0 DO UPDATE SET due = due + excluded.due WHERE paid < due",
		"REPLACE INTO logs DEFAULT VALUES",
		"INSERT INTO words (words, rowid) VALUES ('rebuild', 1)",
		"UPDATE OR ABORT visits AS v SET (at, day) = (SELECT at, at FROM logs), private = NOT private " +
			"FROM pay WHERE pay.id = v.id RETURNING at",
		"DELETE FROM visits WHERE at < datetime('now') RETURNING max(at, day) AS m, private",
	} {
		t.Run(statement, func(t *testing.T) { expect.NoError(t, exec(t.Context(), e, db.Raw(statement))) })
	}
}

func TestWhatCannotBeMadeRightIsRefusedWithTheWayOut(t *testing.T) {
	e, _ := existing(t, loose)
	for statement, hint := range map[string]string{
		"SELECT id FROM visits JOIN logs USING (at)": "ON a.at = b.at",
		"SELECT id FROM visits NATURAL JOIN logs":    "ON a.at = b.at",
		"SELECT id FROM visits WHERE at IN logs":     "IN (SELECT",
		"SELECT at + 1 FROM logs":                    "unixepoch(at)",
		"SELECT max(at) - min(at) FROM visits":       "unixepoch(max(at))",
		"SELECT CAST(at AS DATE) FROM visits":        "date(",

		"SELECT 1 FROM wide a JOIN wide b USING (v)":  "ON a.v = b.v",
		"SELECT 1 FROM pay a JOIN pay b USING (paid)": "ON a.paid = b.paid",
		"SELECT 1 FROM pay WHERE paid IN wide":        "IN (SELECT",

		"SELECT count(*) OVER (ORDER BY avg(due) RANGE 1 PRECEDING) FROM pay":            "round(avg(due), 2)",
		"SELECT count(*) OVER (w RANGE 1 PRECEDING) FROM pay WINDOW w AS (ORDER BY due)": "the window that has the RANGE",
	} {
		_, err := e.Describe(t.Context(), db.Raw(statement))
		refused, _ := err.(*db.StatementError) //nolint:errorlint // Describe gives it unwrapped
		if refused == nil {
			t.Fatalf("%s: got %v", statement, err)
		}
		expect.Contains(t, refused.Hint, hint)
	}
}

func TestWritesTakeTheFormThatTheColumnHolds(t *testing.T) {
	at := timeAt("2026-07-01T08:30:00.25Z")
	for _, c := range []struct {
		declared, held string
		written        value.Value
		want           string
	}{
		{"BOOLEAN", "'t'", value.Bool(false), "'f'"},
		{"BOOLEAN", "'False'", value.Bool(true), "'True'"},
		{"BOOLEAN", "-1", value.Bool(true), "-1"},
		{"BOOLEAN", "'maybe'", value.Bool(true), "1"},
		{"DATETIME", "1780315200000", at, "1782894600250"},
		{"DATETIME", "1780315200000", timeAt("1970-01-02"), "86400000"},
		{"DATETIME", "1780315200000", timeAt("1970-01-21T14:26:40Z"), "'1970-01-21 14:26:40'"},
		{"DATETIME", "1780315200", at, "1782894600"},
		{"INTEGER", "1780315200", at, "1782894600"},
		{"DATETIME", "2461194.25", timeAt("2026-07-01"), "2461222.5"},
		{"DATETIME", "'2026-06-02 12:00:00.000 +00:00'", at, "'2026-07-01 08:30:00.250 +00:00'"},
		{"DATETIME", "'2026-06-02 12:00:00.000 +00:00'", timeAt("2026-07-01T08:30:00.123456789Z"), "'2026-07-01 08:30:00.123 +00:00'"},
		{"DATETIME", "'2026-06-02 12:00:00.123456'", at, "'2026-07-01 08:30:00.250000'"},
		{"DATETIME", "'2026-06-02 12:00:00 +0200 CEST m=+1.5'", at, "'2026-07-01 10:30:00.25 +0200 CEST'"},
		{"TEXT", "'2026-06-02T12:00:00.000Z'", at, "'2026-07-01T08:30:00.250Z'"},
		{"DATE", "'2026-06-02'", timeAt("2026-07-01"), "'2026-07-01'"},
		{"DATETIME", "'2026-06-02'", at, "'2026-07-01 08:30:00.25'"},
		{"DATETIME", "NULL", at, "'2026-07-01 08:30:00.25'"},
		{"NUMERIC(10,2)", "1", decimal("2.675"), "2.68"},
	} {
		t.Run(c.declared+" "+c.held, func(t *testing.T) {
			e, _ := existing(t,
				fmt.Sprintf("CREATE TABLE t (id INTEGER PRIMARY KEY, g AS (id), v %s);"+
					"INSERT INTO t VALUES (1, %s), (2, NULL), (3, NULL)", c.declared, c.held))
			for _, statement := range []string{
				"UPDATE t SET v = ? WHERE id = 2", "INSERT INTO t VALUES (3, ?) ON CONFLICT (id) DO UPDATE SET v = excluded.v",
				"INSERT INTO t (v, id) VALUES (?, 4), (NULL, 5)", "INSERT INTO t (id, v) SELECT 6, ? RETURNING v",
				"UPDATE t SET (id, v) = (5, ?) WHERE id = 5",
			} {
				expect.NoError(t, exec(t.Context(), e, db.Query(statement, c.written)))
			}
			expect.Equal(t, scalar(t, e, "SELECT group_concat(quote(v), ' ') FROM t WHERE id > 1"),
				strings.TrimSpace(strings.Repeat(c.want+" ", 5)))
		})
	}
}

func TestAnEmptyColumnTakesTheFormOfItsNeighbour(t *testing.T) {
	e, other := existing(t, "CREATE TABLE t (made DATETIME, gone DATETIME); INSERT INTO t VALUES (1780315200000, NULL)")
	const mark = "UPDATE t SET gone = datetime('2026-06-01 12:00:01')"
	expect.NoError(t, exec(t.Context(), e, db.Raw(mark)))
	expect.Equal(t, scalar(t, e, "SELECT quote(gone) FROM t"), "1780315201000")

	expect.NoError(t, other.Exec("UPDATE t SET gone = '2026-01-01T00:00:00Z'"))
	expect.NoError(t, exec(t.Context(), e, db.Raw(mark)))
	expect.Equal(t, scalar(t, e, "SELECT quote(gone) FROM t"), "'2026-06-01T12:00:01Z'")
}

func TestMoneyIsStoredExactlyOrRefused(t *testing.T) {
	e, _ := existing(t, loose)
	for range 10 {
		expect.NoError(t, exec(t.Context(), e, db.Query("UPDATE pay SET paid = paid + ? WHERE id = 3", decimal("0.10"))))
	}
	expect.Equal(t, scalar(t, e, "SELECT +paid = 1.1 FROM pay WHERE id = 3"), "1")
	for _, statement := range []db.SQL{
		db.Query("UPDATE pay SET big = ?", decimal("123456789012345678.91")),
		db.Query("INSERT INTO pay (big) VALUES (?)", value.Text("123456789012345678.91")),
		db.Query("INSERT INTO pay (n) SELECT ?", decimal("123456789012345678.91")),
		db.Query("UPDATE large SET other = ?", decimal("123456789012345678.91")),
		db.Raw("INSERT INTO pay (big) SELECT t FROM (SELECT sum(big) AS t FROM pay)"),
		db.Query("UPDATE pay SET big = big + ? WHERE id = 1", decimal("0.01")),
	} {
		expect.Fault(t, exec(t.Context(), e, statement), fault.InvalidArguments, "more digits")
	}
	expect.Equal(t, shown(t, e, db.Raw("SELECT big FROM pay")), `"9000000000000000.00" "0.01" null`)
}

func TestAnIndexServesAComparisonAndLosesNoRow(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	forms := []storage.TimeForm{
		{Unit: storage.JulianDay}, {Unit: time.Second}, {Unit: time.Millisecond}, {Unit: time.Microsecond}, {Unit: time.Nanosecond},
		{Separator: ' '}, {Separator: 'T', Zone: "+14:00", Offset: 14 * time.Hour},
		{Separator: ' ', Zone: " -12:00", Offset: -12 * time.Hour},
	}
	plain, other := existing(t, "CREATE TABLE t (at DATETIME, twin DATETIME); CREATE INDEX t_at ON t (at)")
	engines := []db.Engine{plain, plain, declaring(t, plain, map[string]db.TimeUnit{"t.at": db.Milliseconds, "t.twin": db.Milliseconds})}
	for round := range 90 {
		e := engines[round%len(engines)]
		start := time.Date([]int{1960, 1970, 1975, 2001, 2026, 2026, 2026, 2300}[random.IntN(8)], 1, 1, 0, 0, 0, 0, time.UTC)
		draw := func() time.Time { return start.Add(time.Duration(random.IntN(96)-48) * time.Hour) }
		script, mix := "DELETE FROM t;", []storage.TimeForm{forms[random.IntN(len(forms))], forms[random.IntN(len(forms))]}
		if round < len(engines) { // a statement that is prepared for a column of numbers has a short cut, which must suit any rows
			script += "INSERT INTO t VALUES (0, 0);"
		}
		for range 20 {
			script += fmt.Sprintf("INSERT INTO t VALUES (%s, %[1]s);", db.Bind(mix[random.IntN(2)].Write(draw())))
		}
		if random.IntN(2) == 0 {
			script += "INSERT INTO t VALUES (NULL, NULL), ('soon', 'soon');" +
				fmt.Sprintf("INSERT INTO t VALUES ('%s 24:00:00', '%[1]s 24:00:00');", draw().Format(time.DateOnly))
		}
		expect.NoError(t, other.Exec("PRAGMA synchronous = OFF; BEGIN;"+script+"COMMIT"))
		for _, operator := range []string{"=", "<", "<=", ">", ">="} {
			at := value.Instant(draw())
			rows := func(column string) string {
				return shown(t, e, db.Query("SELECT count(*) FROM t WHERE "+column+" "+operator+" ?", at))
			}
			expect.Equal(t, rows("at"), rows("twin"))
			for _, condition := range []string{
				"# > ? AND rowid > ? AND # <= ?", "# < ? AND (rowid = ? OR # >= ?)", "# BETWEEN ? AND iif(?, ?, NULL)",
			} {
				values := []value.Value{value.Instant(draw()), value.Int(random.IntN(3)), value.Instant(draw())}
				rows := func(column string) string {
					both := strings.ReplaceAll(condition+" AND # "+operator+" ?", "#", column)
					return shown(t, e, db.Query("SELECT count(*) FROM t WHERE "+both, append(values, at)...))
				}
				expect.Equal(t, rows("at"), rows("twin"))
			}
			limit, offset := value.Int(random.IntN(25)-1), value.Int(random.IntN(5)-1)
			for _, term := range []string{"# DESC", "#", "# NULLS LAST", "# DESC NULLS FIRST", "tranquil_recency(#) DESC NULLS FIRST"} {
				first := func(column string) string {
					order := strings.Replace(term, "#", column, 1)
					return shown(t, e, db.Query("SELECT rowid FROM t WHERE rowid <> ? OR 0 ORDER BY "+order+", rowid LIMIT ? OFFSET ?",
						offset, limit, offset))
				}
				expect.Equal(t, first("at"), first("twin"))
			}
			older := func(column string) string {
				return shown(t, e, db.Query("SELECT count(*) FROM t WHERE tranquil_recency("+column+") "+operator+" ?", at))
			}
			expect.Equal(t, older("at"), older("twin"))
		}
	}
	expect.NoError(t, plain.readers.use(t.Context(), func(c *conn) error {
		for _, condition := range []string{
			"at >= '2026-01-01'", "tranquil_instant(at) >= tranquil_instant('2026-01-01')", "twin NOT NULL ORDER BY at DESC LIMIT 9",
			"twin NOT NULL ORDER BY tranquil_recency(at) DESC NULLS FIRST LIMIT 9", "twin NOT NULL ORDER BY at NULLS LAST LIMIT 9",
		} {
			text, _, err := rewrite.Statement("SELECT twin FROM t WHERE "+condition, nil, c)
			expect.NoError(t, err)
			plan := strings.ReplaceAll(planOf(t, c, text), "at<?", "at>?")
			expect.Contains(t, plan, "SEARCH t USING INDEX t_at (at>?)")
		}
		return nil
	}))
}

func planOf(t *testing.T, c *conn, text string) (plan string) {
	t.Helper()
	expect.NoError(t, c.scan("EXPLAIN QUERY PLAN "+text, func(row *sqlite3.Stmt) { plan += row.ColumnText(3) + "\n" }))
	return plan
}

func TestTheDeadlineEndsAMatch(t *testing.T) {
	e, _ := existing(t, "CREATE TABLE t (v TEXT); INSERT INTO t VALUES (printf('%.*c', 4000000, 'a'))")
	regex, long := value.Text(strings.Repeat("[a-z]{1000}", 22)+"!"), strings.Repeat("a", 20_000)+"b"
	for condition, pattern := range map[string]value.Text{ // each would take many minutes
		"tranquil_matches(v, ?)": regex, "v REGEXP ?": regex, "regexp_like(v, ?)": regex,
		"v LIKE '%' || ? || '%'": value.Text(long), "v NOT GLOB ?": value.Text("*" + long + "*"),
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		_, err := db.First(ctx, e, db.Query("SELECT 1 FROM t WHERE "+condition, pattern))
		cancel()
		expect.Fault(t, err, fault.Timeout)
	}
	_, err := db.First(t.Context(), e, db.Query("SELECT regexp_replace(v, ?, '') FROM t", regex))
	expect.Fault(t, err, fault.TooLarge)
}

func TestLongPatternsMatchAsShortOnesDo(t *testing.T) {
	e, _ := existing(t, "SELECT 1")
	random := rand.New(rand.NewPCG(3, 4))
	draw := func(alphabet string) value.Text {
		letters, text := []rune(alphabet), ""
		for range random.IntN(5) {
			text += string(letters[random.IntN(len(letters))])
		}
		return value.Text(text)
	}
	prefix := value.Text(strings.Repeat("x", rewrite.LongPattern))
	for range 3000 {
		for test, alphabet := range map[string]string{"? LIKE ?": "aAéÉ%_.", `? NOT LIKE ? ESCAPE '\'`: `a%_\`, "? GLOB ?": `ab*?[]^\`} {
			text, pattern := draw(alphabet), draw(alphabet)
			short := shown(t, e, db.Query("SELECT "+test+" AS short", text, pattern))
			if long := shown(t, e, db.Query("SELECT "+test, prefix+text, prefix+pattern)); long != short {
				t.Fatalf("%s: got %s, want %s", db.Query(test, text, pattern), long, short)
			}
		}
	}
}

func BenchmarkLongListOfDecimals(b *testing.B) {
	e, _ := existing(b, loose)
	for _, size := range []int{2900, 29_000} {
		values := make([]value.Value, size)
		for i := range values {
			values[i] = decimal(fmt.Sprintf("%d.123456789012345678901", i))
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			list := db.Query("?"+strings.Repeat(", ?", size-1), values...)
			for i := 0; b.Loop(); i++ { // a new text each time, so that it is prepared too
				expect.NoError(b, exec(b.Context(), e,
					db.Format("DELETE FROM pay WHERE paid IN (?) AND id > ?", list, db.Raw(fmt.Sprint(i)))))
			}
		})
	}
}

// BenchmarkRewritten runs each statement as it is rewritten, and as SQLite alone would run it.
func BenchmarkRewritten(b *testing.B) {
	e, _ := existing(b, `CREATE TABLE t (at DATETIME, total NUMERIC(10,2), done BOOLEAN); CREATE INDEX t_at ON t (at);
		INSERT INTO t SELECT datetime(1700000000 + value * 600, 'unixepoch'), value % 9999 / 100.0, value % 2
		FROM generate_series(1, 100000)`)
	for name, query := range map[string]string{
		"week":   "SELECT * FROM t WHERE at%[1]s >= '2024-06-01' AND at%[1]s < '2024-06-08'",
		"newest": "SELECT * FROM t ORDER BY at%s DESC LIMIT 20",
		"sum":    "SELECT sum(total%s) FROM t",
		"times":  "SELECT sum(total%s * 3) FROM t",
		"flag":   "SELECT count(*) FROM t WHERE done%s",
	} {
		for way, suffix := range map[string]string{"rewritten": "", "stored": " COLLATE BINARY"} {
			b.Run(name+"/"+way, func(b *testing.B) {
				for b.Loop() {
					expect.NoError(b, e.Query(b.Context(), db.Raw(fmt.Sprintf(query, suffix)), func(db.Row) error { return nil }))
				}
			})
		}
	}
}
