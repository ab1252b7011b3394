package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
)

// BenchmarkPage renders pages of an app with 500 models, a million receipts and a full buffer of activity.
func BenchmarkPage(b *testing.B) {
	dbtest.EachBench(b, func(b *testing.B, d *dbtest.Database) {
		files := apptest.Files{
			"tranquil.yml": apptest.Settings + "policies: {admins: IsAdmin}",
			"operations/note.yml": `{id: note, description: Notes., security: {policy: admins}, review: {when: "true", policy: admins},
				steps: [{id: add, create: {model: Thing0, values: {name: "'x'"}}}]}`,
		}
		var tables strings.Builder
		for i := range 500 {
			fmt.Fprintf(&tables, "CREATE TABLE things%d (id INTEGER PRIMARY KEY DEFAULT 1, name TEXT, price NUMERIC(8, 2));", i)
			files[fmt.Sprintf("models/thing%d.yml", i)] = fmt.Sprintf(`{name: Thing%d, table: things%[1]d, rest: /api/things%[1]d, mcp: {toolPrefix: things%[1]d},
				permissions: {list: [IsAdmin], read: [IsAdmin], create: [IsAdmin]}}`, i)
		}
		d.Script(tables.String())
		s := serve(b, files.Options(d))
		d.Script(`WITH RECURSIVE n(i) AS (SELECT 1000000 UNION ALL SELECT i + 1 FROM n WHERE i < 1999999)
			INSERT INTO tranquil_requests (invocation_id, key_digest, operation, owner, request_key, arguments_digest, tenant, result, review, created_at)
			SELECT 'inv_' || i, 'key' || i, 'note', '{"user":"ada"}', '', '', '', '{}', 'none', 0 FROM n`)
		ada := s.User("ada", "admin")
		for range 5000 {
			ada.Call("things1_list", "{}")
		}
		v := s.signIn(ada.Token)
		for _, path := range []string{"", "catalog", "catalog?q=things49", "action?id=tool:things7_list", "try?id=tool:things7_list", "who?sub=bob", "reviews", "requests", "requests?after=inv_1500000", "activity"} {
			v.get(path).expect(http.StatusOK)
			b.Run("/"+path, func(b *testing.B) {
				for b.Loop() {
					v.get(path)
				}
			})
		}
	})
}
