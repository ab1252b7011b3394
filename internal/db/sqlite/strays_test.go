package sqlite

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/sqlite/rewrite"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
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
		"SELECT max(n), min(n), sum(n), avg(n), avg(f), max(d), max(money) FROM t":  `6,2,8,4,4,"6","6.00"`,
		"SELECT min(n) FROM t WHERE id > 2":                                         "null",
		"SELECT max(n), count(*) FROM t":                                            "6,6",
		"SELECT max(n) FROM t WHERE id IN (2, 3) GROUP BY id":                       "6 null",
		"SELECT count(DISTINCT n), count(DISTINCT d), count(DISTINCT money) FROM t": "5,5,5",
		"SELECT count(*) FROM (SELECT money AS m FROM t GROUP BY m)":                "6",
		"SELECT count(*) FROM (SELECT money FROM t GROUP BY 1)":                     "6",
		"SELECT min(n, 3), max(n, 3) FROM t WHERE id = 4":                           "null,null",
		"SELECT id FROM filled WHERE n > 3":                                         "2",
		"SELECT id FROM t WHERE n = '' OR n > 9":                                    "3",
		"SELECT id FROM t JOIN keyed ON code = n":                                   "4",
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
			if plan := planOf(t, conn, placeholders(text)); !strings.Contains(plan, c.plan) {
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

// In indexed, only the columns stray and noisy have anything to mend.
const indexed = `
CREATE TABLE t (id INTEGER PRIMARY KEY, owner INT, pinned INT, n INT, kind TEXT, price NUMERIC(10,2), a INT, b INT, stray INT,
	noisy NUMERIC(10,2));
WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 5000)
INSERT INTO t SELECT i, i % 2, i = 1, i * 13 % 5003, 'k' || (i % 2), iif(i % 5 > 0, i % 4 / 100.0, NULL), i, i % 7,
	iif(i = 9, '', i), i * 0.1 FROM s;
CREATE INDEX t_owned ON t (owner, pinned, n); CREATE INDEX t_kind ON t (kind, n DESC); CREATE INDEX t_n ON t (n);
CREATE INDEX t_price ON t (price); CREATE INDEX t_priced ON t (kind, price); CREATE INDEX t_stray ON t (stray);
CREATE INDEX t_noisy ON t (noisy); CREATE INDEX t_sum ON t (a + b); CREATE INDEX t_flag ON t (n) WHERE pinned & 1;
CREATE TABLE dept (dno NUMERIC(4), code NUMERIC); INSERT INTO dept SELECT id, id FROM t LIMIT 60;
CREATE TABLE emp (dno NUMERIC(4), code NUMERIC); INSERT INTO emp SELECT * FROM dept`

func TestEverydayQueriesReadFewRows(t *testing.T) {
	e, _ := existing(t, indexed)
	for _, statement := range []string{
		"SELECT id FROM t WHERE owner = 0 ORDER BY pinned DESC, n DESC LIMIT 5",
		"SELECT id FROM t ORDER BY kind, n DESC LIMIT 5 OFFSET 5",
		"SELECT id FROM t WHERE (n, id) < (900, 7) ORDER BY n DESC, id DESC LIMIT 5",
		"SELECT id, row_number() OVER (ORDER BY n DESC) FROM t ORDER BY n DESC LIMIT 5",
		"SELECT id, rank() OVER (PARTITION BY kind ORDER BY n DESC) FROM t WHERE kind = 'k1' LIMIT 5",
		"SELECT (SELECT id FROM t WHERE t.kind = o.kind ORDER BY kind, n DESC LIMIT 1) FROM t o LIMIT 5",
		"SELECT n AS m, count(*) FROM t WHERE m > 1 GROUP BY n ORDER BY n DESC LIMIT 5",
		"SELECT DISTINCT n FROM t ORDER BY n DESC LIMIT 5",
		"SELECT n FROM t UNION ALL SELECT id FROM t ORDER BY 1 DESC LIMIT 5",
		"WITH c AS (SELECT * FROM t WHERE kind = 'k0') SELECT id FROM c ORDER BY price, id LIMIT 5",
		"SELECT id FROM t ORDER BY price, id LIMIT 5",
		"SELECT id FROM t ORDER BY kind DESC, price DESC, id DESC LIMIT 5",
		"SELECT id FROM t ORDER BY noisy DESC, id LIMIT 5",
		"SELECT id FROM t WHERE a + b = 77 OR a + b IN (78, 79) ORDER BY +id",
		"SELECT id, t.a + t.b AS s FROM t ORDER BY s DESC LIMIT 5",
		"SELECT id FROM t ORDER BY a + b LIMIT 5",
		"SELECT id FROM t WHERE pinned & 1 ORDER BY n",
		"SELECT count(*) FROM emp JOIN dept USING (dno, code)",
		"SELECT count(*) FROM emp JOIN dept ON emp.code = dept.code",
		"SELECT id FROM t ORDER BY stray DESC LIMIT 2",
		"SELECT id FROM t WHERE (owner, pinned, n) > (1, 0, 4000) ORDER BY owner, pinned, n LIMIT 5",
		"SELECT id FROM t WHERE (n, id) < (SELECT n, id FROM t WHERE id = 9) ORDER BY n DESC, id DESC LIMIT 5",
		"SELECT id FROM t WHERE (noisy, id) > (400.05, 0) ORDER BY noisy, id LIMIT 5",
		"SELECT id FROM t WHERE (kind, n) = (SELECT kind, n FROM t WHERE id = 9)",
		"SELECT id FROM t WHERE (kind, n) IN (SELECT kind, n FROM t ORDER BY n DESC LIMIT 1)",
		"SELECT id FROM (SELECT * FROM (SELECT * FROM t ORDER BY n DESC LIMIT 9) ORDER BY price, id LIMIT 5) ORDER BY n DESC LIMIT 2",
	} {
		expect.NoError(t, e.readers.use(t.Context(), func(c *conn) error {
			var got, want []int64
			asStored := strings.Replace(statement, "stray DESC", "nullif(stray, '') DESC", 1)
			err := errors.Join(
				c.query(db.Raw(statement), func(row db.Row) error {
					first, _ := row.Value(0).(value.Int)
					got = append(got, int64(first))
					return nil
				}),
				c.scan(asStored, func(row *sqlite3.Stmt) { want = append(want, row.ColumnInt64(0)) }))
			if err != nil {
				return err
			}
			ran, _ := c.statements.Get(statement)
			if steps := ran.raw.Status(sqlite3.STMTSTATUS_VM_STEP, false); steps > 2500 || !slices.Equal(got, want) {
				t.Errorf("%s gave %v in %d steps, want %v", statement, got, steps, want)
			}
			return nil
		}))
	}
}

func TestManySortsFitInOneStatement(t *testing.T) {
	e, _ := existing(t, strays+"; CREATE INDEX t_d ON t (d)")
	statement := "WITH c0 AS (SELECT id FROM t)"
	for i := range 6 {
		statement += fmt.Sprintf(", c%d AS (SELECT id FROM t WHERE id IN (SELECT id FROM c%d) ORDER BY d DESC, id LIMIT %d)", i+1, i, 6-i)
	}
	expect.Equal(t, shown(t, e, db.Raw(statement+" SELECT * FROM c6")), "2")
}

func TestArithmeticErasesNoStray(t *testing.T) {
	e, _ := existing(t, strays+"; ALTER TABLE t ADD wide DECIMAL TEXT(30,2) DEFAULT 'n/a'")
	for _, statement := range []string{
		"UPDATE t SET # = # + 1", "UPDATE t AS o SET # = max(coalesce(#, 0) - 1, 0) WHERE id = 4", "UPDATE t SET (id, #) = (id, -#)",
		"UPDATE t SET # = min(#, 3)", "UPDATE t SET # = round(#)", "INSERT INTO t (id) VALUES (4) ON CONFLICT DO UPDATE SET # = # * 2",
	} {
		for _, column := range []string{"n", "f", "money", "wide"} {
			expect.Fault(t, exec(t.Context(), e, db.Raw(strings.ReplaceAll(statement, "#", column))), fault.Conflict)
		}
	}
	expect.NoError(t, exec(t.Context(), e, db.Raw("UPDATE t SET n = n + 1, money = money * 2 WHERE id IN (1, 6)")))
	expect.NoError(t, exec(t.Context(), e, db.Raw("UPDATE t SET n = nullif(n, ''), money = NULL WHERE id = 3")))
	expect.Equal(t, shown(t, e, db.Raw("SELECT n, money FROM t WHERE id IN (1, 3, 4, 6)")), `3,"4.00" null,null "9 m","9 m" null,null`)
}

func TestNoNumberLosesDigitsUnseen(t *testing.T) {
	e, _ := existing(t, `CREATE TABLE t (v DECIMAL TEXT(30,2), p NUMERIC(10,2), n INT, x);
		INSERT INTO t VALUES ('123456789012345678.91', 0.1 + 0.2, 9223372036854775807, 1)`)
	for statement, code := range map[string]fault.Code{
		"SELECT json_object('a', v + 1) FROM t": fault.TooLarge, "SELECT printf('%.2f', v) FROM t": fault.TooLarge,
		"SELECT v + 1 FROM t UNION ALL SELECT x FROM t": fault.TooLarge,
		"SELECT n + 1 FROM t":                           fault.InvalidArguments, "UPDATE t SET n = n * 2": fault.InvalidArguments,
		"SELECT coalesce(m, 0) FROM (SELECT n * n - 1 AS m FROM t)": fault.InvalidArguments,
	} {
		expect.Fault(t, exec(t.Context(), e, db.Raw(statement)), code)
	}
	expect.Equal(t, shown(t, e, db.Raw("SELECT p || '', json_array(p, p + 1), printf('%s', v), n - 1 FROM t")),
		`"0.3","[0.3,1.3]","123456789012345678.91","9223372036854775806"`)
}
