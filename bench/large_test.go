package bench_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app"
	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/lint"
)

// BenchmarkLargeApp opens, lists and calls an app in which each model has six tools, six routes and a
// reference, and each tenth a hand-written tool.
func BenchmarkLargeApp(b *testing.B) {
	for _, models := range []int{50, 500} {
		b.Run(fmt.Sprintf("models=%d", models), func(b *testing.B) {
			dbtest.EachBench(b, func(b *testing.B, d *dbtest.Database) {
				schema, files := largeApp(models)
				d.Script(schema)
				b.Run("open", func(b *testing.B) { open(b, files.Options(d)) })
				server := serve(b, d, files)
				b.Run("list", func(b *testing.B) { repeat(b, server, `"method":"tools/list"`, `"name":"q40"`) })
				b.Run("call", func(b *testing.B) { repeat(b, server, `"method":"tools/call","params":{"name":"q40"}`, `"rowCount":0`) })
				b.Run("compact", func(b *testing.B) {
					repeat(b, server, `"method":"tools/call","params":{"name":"list","arguments":{"model":"T40"}}`, `"total":0`)
				})
			})
		})
	}
}

func open(b *testing.B, options app.Options) {
	for b.Loop() {
		var findings lint.Findings
		a, err := app.Open(b.Context(), options, &findings)
		if err != nil {
			b.Fatal(err, &findings)
		}
		a.Close()
	}
}

func repeat(b *testing.B, server *apptest.Server, request, want string) {
	post := poster(b, server.Handler, server.User("ada").Token, `{"jsonrpc":"2.0","id":1,`+request+`}`)
	if reply := string(post()); !strings.Contains(reply, want) {
		b.Fatalf("no %s in %.300s", want, reply)
	}
	for b.Loop() {
		post()
	}
}

func largeApp(models int) (schema string, files apptest.Files) {
	var ddl strings.Builder
	files = apptest.Files{}
	for i := range models {
		name := strings.NewReplacer("#", fmt.Sprint(i), "^", fmt.Sprint(i/2)).Replace
		ddl.WriteString(name(`CREATE TABLE t# (id {key}, owner TEXT NOT NULL, parent INTEGER REFERENCES t^ (id), title TEXT, price NUMERIC(8,2), day DATE);
CREATE INDEX t#_by_owner ON t# (owner);`))
		files[name("models/t#.yml")] = name(`name: T#
table: t#
owner: owner
permissions: {list: [IsAuthenticated], read: [IsOwner], create: [IsAuthenticated], update: [IsOwner], delete: [IsOwner]}
fields: {price: {read: IsAdmin}}
queryFields: [title, day]
populatePaths: [{path: parent, fields: [title]}]
rest: /api/t#
mcp: {methods: [list, read, create, update, delete, aggregate]}
`)
		if i%10 == 0 {
			files[name("mcp/q#.yml")] = name("id: q#\nsecurity: {auth: bearer}\nsources: {main: {sql: {text: 'SELECT a.title FROM t# a JOIN t^ b ON b.id = a.parent'}}}\n")
		}
	}
	return ddl.String(), files
}
