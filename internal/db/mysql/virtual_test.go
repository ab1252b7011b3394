package mysql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
)

// The server is the judge: the rows hold the extremes of each type, and no query asks for them.
func TestJustTheVirtualColumnsThatFailOnASkippedRowAreRefused(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		columns := []string{
			"BIGINT AS (big * 2)", "BIGINT AS (v0 > 0)", "BIGINT AS (big + n)", "BIGINT AS (n * n * n)", "BIGINT AS (stock - n)",
			"BIGINT AS (abs(big))", "BIGINT AS (big DIV -1)", "DOUBLE AS (ratio * ratio)", "DOUBLE AS (exp(n))", "JSON AS (body)",
			"TEXT AS (json_extract(body, '$.a'))", "TEXT AS (json_extract(doc, body))", "TEXT AS (CASE WHEN n < 0 THEN big * 2 END)",

			"BIGINT AS (n * n)", "TINYINT AS (n + n + n - 1)", "INT AS (6 DIV stock)", "INT AS (big)", "INT AS (body)", "INT AS (n % 2)",
			"DECIMAL(4, 2) AS (round(price * stock * 1.2, 2))", "DECIMAL(4, 2) AS (price / stock * 100)", "JSON AS (json_extract(doc, '$.a'))",
			"VARCHAR(3) AS (json_unquote(json_extract(doc, '$.a')))", "INT AS (json_extract(doc, '$.a'))", "DATE AS (cast(body AS DATE))",
			"VARCHAR(3) AS (concat(lower(body), ' ', hex(body)))", "DATE AS (day + INTERVAL n DAY)", "INT AS (year(day) - 2000)",
			"INT AS (if(body = 'a', n, 0) * 2)", "INT AS (CASE WHEN body IN ('a', 'b') THEN 1 END)", "INT AS (if(day IS NULL, 1, NULL))",
		}
		script := `CREATE TABLE t (id {key}, owner TEXT, n INT4, big BIGINT, stock INT UNSIGNED, price DECIMAL(10, 2), ratio DOUBLE,
				body TEXT, doc JSON, day DATE);
			INSERT INTO t VALUES (1, 'bob', -2147483648, -9223372036854775808, 4294967295, -99999999.99, 1e308, 'bad', '{"a":"long"}', NULL),
				(2, 'bob', 2147483647, 9223372036854775807, 0, 99999999.99, 0, '', '[]', '9999-12-31');
			CREATE TABLE kept LIKE t; ALTER TABLE kept ADD twice BIGINT AS (big * 2) VIRTUAL, ADD INDEX (twice);
			ALTER TABLE t`
		for i, column := range columns {
			script += fmt.Sprintf(" ADD v%d %s VIRTUAL,", i, column)
		}
		d.Script(strings.TrimSuffix(script, ",") + `;
			CREATE VIEW narrow AS SELECT id, v1 FROM t WHERE owner = 'ann'; CREATE VIEW safe AS SELECT id, v13 FROM t WHERE owner = 'ann'`)
		table := d.Schema().Table(db.TableName{Schema: d.Schema().Default, Name: "t"})
		for i, declared := range columns {
			name := fmt.Sprint("v", i)
			_, err := db.All(t.Context(), d.Engine, db.Raw("SELECT "+name+" FROM t WHERE owner = 'ann'"))
			if column := table.Column(name); column.FailsInScan != (err != nil) {
				t.Errorf("%s, printed as %s: FailsInScan is %t, and a scan gave %v", declared, column.Expression, column.FailsInScan, err)
			}
		}
		const owned, open = "owner: owner, permissions: {read: IsOwner}", "permissions: {read: IsAuthenticated}"
		for model, isRefused := range map[string]bool{
			"t, " + owned: true, "t, " + open: false, "kept, " + owned: false, "narrow, " + open: true, "safe, " + open: false,
			"t, unguarded: {tables: [t], reason: All rows were checked.}, " + owned: false,
		} {
			findings := apptest.Lint(t, d, apptest.Files{"models/m.yml": "{table: " + model + "}"})
			if isRefused && !d.Is("mariadb") {
				expect.Contains(t, findings, "error TQL-MODEL-1031", "store or index the column")
			} else {
				expect.Lacks(t, findings, "error")
			}
		}
	})
}
