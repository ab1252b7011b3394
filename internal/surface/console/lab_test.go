package console_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
)

// lab is an app with what the shop lacks: hints for widgets, bulk writes, small limits, and a receiver that does not drop repeats.
type lab struct {
	site
	db   *dbtest.Database
	bank *bank
	// ada is an admin, and v is her visit.
	ada apptest.Client
	v   *visitor
}

var labFiles = apptest.Files{
	"models/tasks.yml": `
permissions: {list: IsAdmin, read: IsAdmin, create: IsAdmin, update: IsAdmin, delete: IsAdmin}
queryFields: [id, title]
search: [title]
mcp: {methods: [list, create, update, delete, createMany, updateMany, deleteMany]}
`,
	"models/memos.yml": `{name: Memo, history: true, mcp: {methods: [update]},
		permissions: {list: IsAdmin, read: IsAdmin, update: IsAdmin}}`,
	"mcp/edit.yml": `
id: edit
kind: tool
recipe: query-json
description: Gives back what it is sent.
security: {policy: admins}
input:
  title: {}
  done: {type: boolean, widget: checkbox}
  level: {type: integer, min: 1, max: 5, widget: range}
  tint: {widget: color}
  hours: {type: number, widget: number}
  day: {type: date}
  extra: {type: json}
  home: {type: object, fields: {lift: {type: boolean, required: true, widget: checkbox}}}
sources:
  main: {sql: {text: "SELECT 1 AS one"}}
response: {json: {body: {sent: params}}}
`,
	"mcp/lists.yml": `
id: lists
kind: tool
recipe: query-json
description: Gives two lists.
security: {policy: admins}
sources:
  late: {sql: {text: "SELECT title FROM tasks WHERE id < 0"}}
  open: {sql: {text: "SELECT title FROM tasks WHERE id = 1"}}
response: {json: {body: {late: late.rows, open: open.rows}}}
`,
	"mcp/titles.yml": `{id: titles, kind: tool, recipe: query-json, description: Gives every title., security: {policy: admins},
		sources: {main: {sql: {text: "SELECT title FROM tasks ORDER BY id"}}}}`,
	"operations/pay.yml": `
id: pay
description: Pays.
mcp: true
security: {policy: admins}
input: {amount: {type: integer, default: 1}}
refuse: [{when: params.amount > 9, reason: That is too much.}]
steps: [{id: add, sql: {text: "INSERT INTO payments (note) VALUES ('x')", unguarded: {tables: [payments], reason: A log of payments.}}}]
calls:
  - id: pay
    integration: bank
    path: /pay
    body: {amount: params.amount}
    publish: [{id: note, update: {model: Tasks, id: "1", values: {title: reply.id}}}]
`,
}

func openLab(tb testing.TB, d *dbtest.Database) *lab {
	d.Script(`CREATE TABLE payments (id {key}, note TEXT); CREATE TABLE tasks (id {key}, title VARCHAR(80), done BOOLEAN);
		CREATE TABLE memos (id {key}, body TEXT); INSERT INTO memos (body) VALUES ('draft');
		INSERT INTO tasks (title, done) VALUES ('sweep', TRUE), ('dust', TRUE), ('mop', FALSE), ('air', FALSE)`)
	l := &lab{db: d, bank: openBank(tb)}
	files := maps.Clone(labFiles)
	files["tranquil.yml"] = apptest.Settings + fmt.Sprintf(
		"policies: {admins: IsAdmin}\nlimits: {rows: 3}\nintegrations: {bank: {url: %q, secret: %q, retry: false}}", l.bank.URL, bankSecret)
	l.site = serve(tb, files.Options(d))
	l.ada = l.User("ada", "admin")
	l.v = l.signIn(l.ada.Token)
	return l
}

func eachLab(t *testing.T, test func(*testing.T, *lab)) {
	t.Helper()
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) { test(t, openLab(t, d)) })
}

// pay makes a request, and gives its id once its call has had an attempt.
func (l *lab) pay(key string) string {
	var receipt struct {
		ID string `json:"invocation_id"`
	}
	must(l.tb, json.Unmarshal([]byte(l.ada.Call("pay", fmt.Sprintf(`{"request_key": %q}`, key))), &receipt))
	l.awaitCalls()
	return receipt.ID
}

func (l *lab) awaitCalls() {
	for l.db.Text("SELECT count(*) FROM tranquil_calls WHERE due_at IS NOT NULL") != "0" {
		time.Sleep(time.Millisecond) // the outbox has no signal for it
	}
}
