package mysql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/value"
)

func TestEachWindowIsComputedInItsOwnOrder(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		const (
			byB, total, byC = "row_number() OVER (ORDER BY b)", "count(*) OVER ()", "row_number() OVER (PARTITION BY a ORDER BY c)"
			three           = "SELECT b, " + byB + " AS x, " + total + " n, " + byC + " `y` FROM t"
		)
		d.Script(`CREATE TABLE t (a INT, b INT PRIMARY KEY, c INT); INSERT INTO t VALUES (1, 1, 3), (1, 2, 2), (1, 3, 1);
			CREATE VIEW mixed AS ` + three + `; CREATE VIEW above AS SELECT * FROM mixed;
			CREATE VIEW shifted AS SELECT b, ` + total + ` + 1 AS n, a + ` + total + ` AS m FROM t GROUP BY b, a;
			CREATE VIEW apart AS ` + strings.Replace(three, total, "count(*) OVER (PARTITION BY SYSDATE() > 0)", 1) + `;
			CREATE VIEW unlike AS ` + strings.Replace(three, total, "count(*) OVER (PARTITION BY a)", 1))
		d.Schema() // from which the engine knows the views
		first := func(sql string, args ...value.Value) string {
			return value.String(expect.Must(db.First(t.Context(), d.Engine, db.Query(sql+" ORDER BY b", args...))))
		}
		const want = `{"b":1,"x":1,"n":3,"y":3}`
		expect.Equal(t, first(three), want)
		expect.Equal(t, first("SELECT * FROM apart"), want)
		for range 2 {
			expect.Equal(t, first("SELECT b, "+byC+" y, a + "+total+" n FROM t"), `{"b":1,"y":3,"n":4}`)
			expect.Equal(t, first("SELECT * FROM shifted"), `{"b":1,"n":4,"m":4}`)
			expect.Equal(t, first("SELECT b, row_number() OVER (w ORDER BY b) x, count(*) OVER w AS n, row_number() OVER v y FROM t "+
				"WHERE b < ? WINDOW w AS (), u AS (PARTITION BY a), v AS (u ORDER BY c * ?)", value.Int(9), value.Int(1)), want)
		}
		expect.Equal(t, first("SELECT DISTINCT "+byB+", 1 + count(*) OVER w, "+byC+" IS NULL, b FROM t WINDOW w AS ()"),
			`{"`+byB+`":1,"1 + count(*) OVER w":4,"`+byC+` IS NULL":0,"b":1}`)

		expect.Equal(t, first("SELECT b, row_number() OVER (ORDER BY c) AS y FROM t GROUP BY b"), `{"b":1,"y":3}`)
		expect.Equal(t, first("SELECT b, "+total+" + 1 'n', "+byC+" y FROM t"), `{"b":1,"n":4,"y":3}`)

		for view, isMixed := range map[string]bool{"mixed": true, "above": true, "apart": false, "unlike": false} {
			for _, files := range []apptest.Files{report("SELECT x FROM " + view), model(view, "IsAny", "key: b,")} {
				isRefused := strings.Contains(apptest.Lint(t, d, files), "another window's order")
				expect.Equal(t, fmt.Sprint(view, isRefused), fmt.Sprint(view, isMixed && d.Is("mariadb")))
			}
		}
	})
}
