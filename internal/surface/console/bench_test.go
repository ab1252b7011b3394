package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
)

// BenchmarkPage renders pages of an app with 500 models, a million receipts, 20,000 each of grants and
// live sessions, and a full buffer of activity. The oldest thousandth of each is of the tenant north.
func BenchmarkPage(b *testing.B) {
	dbtest.EachBench(b, func(b *testing.B, d *dbtest.Database) {
		files := ofTenants.With(apptest.Files{})
		var tables strings.Builder
		for i := range 500 {
			fmt.Fprintf(&tables, "CREATE TABLE things%d (id INTEGER PRIMARY KEY DEFAULT 1, name TEXT, price NUMERIC(8, 2));", i)
			files[fmt.Sprintf("models/thing%d.yml",
				i)] = fmt.Sprintf(`{name: Thing%d, table: things%[1]d, rest: /api/things%[1]d, mcp: {toolPrefix: things%[1]d},
				permissions: {list: [IsAdmin], read: [IsAdmin], create: [IsAdmin]}}`, i)
		}
		d.Script(tables.String())
		s := serveTenants(b, d, files)
		insert := func(rows int, statement string) {
			d.Script(fmt.Sprintf(`WITH RECURSIVE n(i) AS (SELECT 1000000 UNION ALL SELECT i + 1 FROM n WHERE i < 999999 + %d),
				seed AS (SELECT i, CASE WHEN i < 1000000 + %[1]d / 1000 THEN 'north' ELSE 'south' END AS tenant FROM n)
			INSERT INTO %s FROM seed`, rows, statement))
		}
		insert(1_000_000,
			`tranquil_requests (invocation_id, key_digest, operation, owner, request_key, arguments_digest,
			tenant, result, review, created_at)
			SELECT 'inv_' || i, 'key' || i, 'note', '{"user":"ada"}', '', '', tenant, '{}', 'none', 0`)
		insert(20_000, "customers SELECT i, tenant")
		insert(20_000, "tranquil_grants SELECT 'user:' || i, 'customer:friend', CAST(i AS TEXT), 'customer', 0, CAST(NULL AS BIGINT)")
		insert(20_000,
			fmt.Sprintf("tranquil_sessions SELECT 's' || i, 'hash' || i, 'help', 'desk', 'customer', "+
				"CAST(i AS TEXT), '', '{}', %d, %d, CAST(NULL AS BIGINT)",
				time.Now().UnixMilli(), time.Now().Add(time.Hour).UnixMilli()))
		d.Script("CREATE INDEX customers_tenant ON customers (tenant_id); ANALYZE")
		ada := s.User("ada", "admin")
		for range 5000 {
			ada.Call("things1_list", "{}")
		}
		measure := func(name string, who apptest.Client, paths ...string) {
			v := s.signIn(who.Token)
			for _, path := range paths {
				v.get(path).expect(http.StatusOK)
				b.Run(name+"/"+path, func(b *testing.B) {
					for b.Loop() {
						v.get(path)
					}
				})
			}
		}
		measure("admin", ada, "", "catalog", "catalog?q=things49", "action?id=tool:things7_list", "try?id=tool:things7_list", "who?sub=bob",
			"reviews", "requests", "requests?after=inv_1500000", "calls", "sessions", "activity")
		for _, tenant := range []string{"north", "south"} {
			measure(tenant, s.member("ada", tenant, "admin"), "", "reviews", "requests", "sessions", "grants")
		}
	})
}
