package sqlite

import (
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/sqlite/rewrite"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/value"
)

const strays = `
CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER, f REAL, d NUMERIC, money NUMERIC(10,2)); CREATE INDEX t_n ON t (n);
INSERT INTO t SELECT column1, column2, column2, column2, column2 FROM (VALUES (1, 2), (2, 6), (3, ''), (4, '9 m'), (5, x'00'), (6, NULL));
CREATE TABLE keyed (code INT PRIMARY KEY); INSERT INTO keyed VALUES ('9 m');
CREATE VIEW filled AS SELECT id, coalesce(n, 0) AS n FROM t`

func TestStrayTextAmongNumbersCountsAsNull(t *testing.T) {
	e, _ := existing(t, strays)
	for _, column := range []string{"n", "f", "d", "money"} {
		for condition, want := range map[string]string{
			"# > 3": "2", "3 < #": "2", "# > '3'": "2", "NOT # <= 3": "2", "# <> 2": "2", "NOT (# = 2 OR id = 1)": "2",
			"# NOT IN (2)": "2", "NOT # IN (SELECT 2)": "2", "# NOT BETWEEN 1 AND 3": "2", "# > id": "1 2", "# = #": "1 2",
			"coalesce(#, 0) > 3": "2", "(SELECT # FROM t AS o WHERE o.id = t.id) > 3": "2", "abs(#) > 3": "2", "likely(# > 3)": "2",
			"CASE WHEN # > 3 THEN 1 END": "2", "# = (SELECT max(#) FROM t)": "2", "# IS NULL": "6", "+# > 3": "2 3 4 5",
		} {
			statement := "SELECT id FROM t WHERE " + strings.ReplaceAll(condition, "#", column) + " ORDER BY id"
			if got := shown(t, e, db.Raw(statement)); got != want {
				t.Errorf("%s gave %s, want %s", statement, got, want)
			}
		}
	}
	for statement, want := range map[string]string{
		"SELECT max(n), min(n), sum(n), avg(n), avg(f), max(d), max(money) FROM t": `6,2,8,4,4,"6","6.00"`,
		"SELECT min(n) FROM t WHERE id > 2":                                        "null",
		"SELECT max(n), count(*) FROM t":                                           "6,6",
		"SELECT max(n) FROM t WHERE id IN (2, 3) GROUP BY id":                      "6 null",
		"SELECT min(n, 3), max(n, 3) FROM t WHERE id = 4":                          "null,null",
		"SELECT id FROM filled WHERE n > 3":                                        "2",
		"SELECT id FROM t WHERE n = '' OR n > 9":                                   "3",
		"SELECT id FROM t JOIN keyed ON code = n":                                  "4",
	} {
		expect.Equal(t, shown(t, e, db.Raw(statement)), want)
	}
	expect.Equal(t, shown(t, e, db.Query("SELECT n = ? FROM t WHERE id = 4", value.Text("9 m"))), "1")

	expect.NoError(t, e.readers.use(t.Context(), func(c *conn) error {
		for statement, want := range map[string]string{
			"SELECT f FROM t WHERE n > 3": "t_n (n>?)", "SELECT f FROM t WHERE n IN (1, 2) OR n = 5": "t_n (n=?)",
			"SELECT t.f FROM t AS o CROSS JOIN t ON t.n = o.n": "t_n (n=?)",
			"SELECT coalesce(max(n), 0) + 1 FROM t":            "SEARCH t USING COVERING",
		} {
			text, _, err := rewrite.Statement(statement, nil, c)
			expect.NoError(t, err)
			expect.Contains(t, planOf(t, c, text), want)
		}
		return nil
	}))
}

func TestAnIndexStillServesANumber(t *testing.T) {
	e, _ := existing(t, strays+`; CREATE INDEX t_pair ON t (f, money); CREATE INDEX t_d ON t (d);
		CREATE VIEW plain AS SELECT * FROM t;
		CREATE TABLE exact (n INTEGER UNIQUE) STRICT; CREATE TABLE coded (k NUMERIC PRIMARY KEY, up NUMERIC REFERENCES coded)`)
	two, nine := value.Int(2), value.Int(9)
	for _, c := range []struct {
		statement  db.SQL
		want, plan string
	}{
		{db.Raw("SELECT id FROM t ORDER BY n LIMIT 2"), "6 1", "t_n"},
		{db.Raw("SELECT id FROM t ORDER BY n DESC"), "2 1 5 4 3 6", "t_n"},
		{db.Raw("SELECT id FROM t ORDER BY n DESC NULLS FIRST LIMIT 2"), "6 5", "t_n"},
		{db.Query("SELECT id FROM t WHERE id <> ? ORDER BY n DESC LIMIT 1", two), "1", "t_n"},
		{db.Query("SELECT id, ? FROM t WHERE id <> ? ORDER BY n DESC LIMIT ? OFFSET ?", nine, nine, two, value.Int(1)), "1,9 5,9", "t_n"},
		{db.Query("SELECT * FROM (SELECT id FROM t ORDER BY n DESC LIMIT ?) WHERE id < ?", two, nine), "2 1", "t_n"},
		{db.Raw("SELECT money FROM t WHERE f = 6 ORDER BY money DESC LIMIT 3"), `"6.00"`, "t_pair (f=?)"},
		{db.Raw("WITH c AS (SELECT * FROM t) SELECT (SELECT id FROM c ORDER BY n DESC LIMIT 1)"), "2", "t_n"},
		{db.Query("SELECT id FROM t WHERE d IN (?, 6.0) AND id < ?", two, nine), "1 2", "t_d (d=?"},
		{db.Query("SELECT id FROM t WHERE d IN (SELECT ? UNION ALL SELECT NULL) AND id < ?", two, nine), "1", "t_d (d=?"},
		{db.Query("SELECT id FROM t WHERE id <> ? ORDER BY d DESC, id LIMIT ?", nine, value.Int(3)), "2 1 5", "t_d (d>?)"},
		{db.Query("SELECT id FROM t WHERE id <> ? ORDER BY d, id LIMIT ?", two, nine), "6 1 3 4 5", "t_d (d<?)"},
		{db.Raw("SELECT n FROM plain ORDER BY id DESC LIMIT 2"), `null "AA=="`, "SCAN t"},
	} {
		expect.Equal(t, shown(t, e, c.statement), c.want)
		expect.NoError(t, e.readers.use(t.Context(), func(conn *conn) error {
			text, _, err := rewrite.Statement(c.statement.Text, nil, conn)
			plan, hasTies := planOf(t, conn, placeholders(text)), strings.Contains(c.statement.Text, ", id LIMIT")
			if !strings.Contains(plan, c.plan) || strings.Contains(plan, "B-TREE") != hasTies {
				t.Errorf("%s has the plan\n%s", text, plan)
			}
			return err
		}))
	}
	expect.NoError(t, e.readers.use(t.Context(), func(c *conn) error {
		for _, statement := range []string{
			"SELECT id + 1 FROM t ORDER BY id DESC LIMIT 2", "SELECT n + 1 FROM exact ORDER BY n DESC LIMIT 2",
			"SELECT 1 FROM coded JOIN coded AS b USING (k) GROUP BY b.up",
		} {
			text, _, err := rewrite.Statement(statement, nil, c)
			expect.NoError(t, err)
			expect.Equal(t, text, statement)
		}
		return nil
	}))
}
