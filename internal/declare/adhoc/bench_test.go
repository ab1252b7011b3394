package adhoc_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/value"
)

// shopTables gives ann every 97th of a million orders, and of 97,000 customers.
const shopTables = `
CREATE TABLE customers (id INTEGER PRIMARY KEY, owner TEXT NOT NULL, name TEXT NOT NULL, city TEXT NOT NULL);
CREATE TABLE orders (
	id INTEGER PRIMARY KEY, owner TEXT NOT NULL, customer_id INTEGER NOT NULL, status TEXT NOT NULL, total NUMERIC(10,2), placed TIMESTAMP
);
INSERT INTO customers WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 96999)
	SELECT i, CASE WHEN i % 97 = 0 THEN 'ann' ELSE 'u' || (i % 97) END, 'customer ' || i, 'city ' || (i % 50) FROM n;
INSERT INTO orders WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 999999)
	SELECT i, CASE WHEN i % 97 = 0 THEN 'ann' ELSE 'u' || (i % 97) END, i % 97000, 'status ' || (i % 7), (i % 50000) / 100.0, PLACED FROM n;
CREATE INDEX customers_by_owner ON customers (owner);
CREATE INDEX orders_by_owner ON orders (owner);
CREATE INDEX orders_by_customer ON orders (customer_id);
ANALYZE`

// BenchmarkMillionRows compares a query with a trusted tool that has the same SQL, and the rule written in by hand.
// The two take turns. N stands for a number that changes with each call, which the tool takes as an argument.
// Each has another number, so that neither finds its row in a page that the other has just read.
func BenchmarkMillionRows(b *testing.B) {
	dbtest.EachBench(b, func(b *testing.B, d *dbtest.Database) {
		placed, month := "datetime('2024-01-01', i || ' minutes')", "strftime('%Y-%m', placed)"
		if d.Name == "postgres" {
			placed, month = "timestamp '2024-01-01' + i * interval '1 minute'", "to_char(placed, 'YYYY-MM')"
		}
		d.Script(strings.Replace(shopTables, "PLACED", placed, 1))
		cases := []struct{ name, sql string }{
			{"lookup", "SELECT id, status, total, placed FROM orders o WHERE id = N * 97 AND OWNS"},
			{"fenced_lookup", "SELECT id, status, total, placed FROM orders o WHERE id = N * 97 AND 1 / (1 + customer_id) < 2 AND OWNS"},
			{"join", `SELECT o.id, c.name, o.total FROM orders o JOIN customers c ON c.id = o.customer_id
				WHERE c.city = 'city 7' AND o.total > N % 100 AND OWNS AND BOTH ORDER BY o.id LIMIT 50`},
			{"by_status", "SELECT status, count(*) AS n, sum(total) AS total FROM orders o WHERE id > N AND OWNS GROUP BY 1 ORDER BY 1"},
			{"by_month", "SELECT MONTH AS month, sum(total) AS total FROM orders o WHERE id > N AND OWNS GROUP BY 1 ORDER BY 1"},
		}
		const model = "\nowner: owner\npermissions: {list: IsAuthenticated, read: IsOwner}\nmcp: {methods: [aggregate]}\n"
		files := apptest.Files{
			"tranquil.yml": settings, "models/orders.yml": "table: orders" + model, "models/customers.yml": "table: customers" + model,
		}
		const subject = "/* principal.subject */''"
		byHand := strings.NewReplacer(" N ", " /* n */1 ", "MONTH", month, "OWNS", "o.owner = "+subject, "BOTH", "c.owner = "+subject)
		for _, c := range cases {
			files["mcp/"+c.name+".yml"] = fmt.Sprintf(`{id: %s, kind: tool, recipe: query-json, description: Ask., security: {auth: bearer},
  input: {n: {type: integer, required: true}},
  sources: {main: {sql: {text: %s, params: {n: params.n}, trusted: The rule is written in.}}}}`,
				c.name, value.AppendString(nil, byHand.Replace(c.sql)))
		}
		ann := apptest.Serve(b, d, files).User("ann")
		for _, c := range cases {
			text := strings.NewReplacer("MONTH", "to_char(placed, 'YYYY-MM')", " AND OWNS", "", " AND BOTH", "").Replace(c.sql)
			b.Run(c.name, func(b *testing.B) {
				var times [2][]time.Duration
				for n := 0; b.Loop(); n = (n + 1) % 10000 {
					for side, call := range [][2]string{
						{"query", sql(strings.Replace(text, " N ", fmt.Sprintf(" %d ", n), 1))},
						{c.name, fmt.Sprintf(`{"n":%d}`, (n+5000)%10000)},
					} {
						start := time.Now()
						_, reply := ann.RPC("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, call[0], call[1]))
						if times[side] = append(times[side], time.Since(start)); !strings.Contains(reply, `"rowCount":`) {
							b.Fatal(reply)
						}
					}
				}
				median := func(side int) float64 {
					return slices.Sorted(slices.Values(times[side]))[len(times[side])/2].Seconds() * 1e6
				}
				b.ReportMetric(median(0), "query-µs")
				b.ReportMetric(median(1), "by-hand-µs")
				b.ReportMetric(median(0)/median(1), "ratio")
			})
		}
	})
}
