package printer_test

import (
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/db/printer"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/sql/query"
	"github.com/tranquil/tranquil/internal/value"
)

func TestAMisfitInAnIndexedColumnIsNullAndTheIndexServes(t *testing.T) {
	d := dbtest.New(t, "sqlite")
	d.Script(`CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER, big BIGINT); CREATE INDEX t_n ON t (n);
		INSERT INTO t VALUES (1, 2, 2), (2, 6, 6), (3, '', ''), (4, 4.5, 4.5), (5, NULL, NULL)`)
	table, relation := &query.Table{Name: "t", Key: []int{0}}, printer.Relation{From: db.Raw("FROM t WHERE 1")}
	for _, column := range d.Schema().Tables[0].Columns {
		table.Columns = append(table.Columns, d.Engine.Dialect().Query().Column(column))
		relation.Columns = append(relation.Columns, printer.Column{Column: column, SQL: db.Ident(column.Name), Indexed: column.Name != "big"})
	}
	l := &library{d.Engine.Dialect(), map[string][]*query.Table{"t": {table}}, map[*query.Table]printer.Relation{table: relation}}
	cells := func(statement db.SQL, column int) string {
		var all []string
		expect.NoError(t, d.Engine.Query(t.Context(), statement, func(row db.Row) error {
			all = append(all, value.String(row.Value(column)))
			return nil
		}))
		return strings.Join(all, " ")
	}
	for _, c := range []struct{ sql, want, plan string }{
		{"SELECT id FROM t WHERE n > 3", "2", "t_n (n>?)"},
		{"SELECT id FROM t WHERE n BETWEEN 3 AND 9 OR n = 7", "2", "t_n"},
		{"SELECT id FROM t WHERE n IN (6, 7)", "2", "t_n (n=?)"},
		{"SELECT id FROM t WHERE n IN (SELECT big FROM t WHERE id > 1)", "2", "t_n (n=?)"},
		{"WITH w AS (SELECT * FROM t) SELECT id FROM (SELECT * FROM w) s WHERE n > 3", "2", "t_n (n>?)"},
		{"SELECT b.id FROM t a LEFT JOIN t b ON b.n = a.big WHERE a.id IN (2, 3, 4) AND coalesce(b.id, 0) > 0", "2", "t_n (n=?)"},
		{"SELECT id FROM t WHERE n <> 2", "2", ""},
		{"SELECT id FROM t WHERE NOT n < 3", "2", ""},
		{"SELECT id FROM t WHERE n NOT IN (2)", "2", ""},
		{"SELECT id FROM t WHERE n IS NULL ORDER BY id", "3 4 5", ""},
		{"SELECT count(n) FROM t", "2", ""},
		{"SELECT max(n) FROM (SELECT n FROM t) s", "6", ""},
		{"SELECT count(*) FROM (SELECT DISTINCT n FROM t) s", "3", ""},
		{"SELECT id FROM t ORDER BY n DESC NULLS LAST LIMIT 1", "2", ""},
		{"SELECT id FROM t ORDER BY n LIMIT 1", "1", "INDEX t_n"},
	} {
		t.Run(c.sql, func(t *testing.T) {
			printed := expect.Must(l.print(c.sql))
			expect.Equal(t, cells(printed, 0), c.want)
			expect.Contains(t, cells(db.Format("EXPLAIN QUERY PLAN ?", printed), 3), c.plan)
		})
	}
}
