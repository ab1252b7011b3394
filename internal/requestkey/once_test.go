package requestkey_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tranquil/tranquil/internal/app"
	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/authz/access"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/requestkey"
)

const (
	schema = `CREATE TABLE notes (id {key}, body TEXT UNIQUE, pin TEXT DEFAULT 'SECRET', fee TEXT DEFAULT 'PRICE');
CREATE TABLE staff (name TEXT); INSERT INTO staff VALUES ('ann');`
	command = `description: Add a note.
security: {policy: staff}
input: {body: {required: true}}
steps: [{id: made, create: {model: Note, values: {body: params.body}}}]
`
	once = `{"body":"once"}`
)

var files = apptest.Files{
	"tranquil.yml": apptest.Settings + `policies:
  staff: {sql: "EXISTS (SELECT 1 FROM staff WHERE name = /* principal.subject */ 'a')"}
`,
	"models/note.yml": `table: notes
name: Note
allowAnonymous: true
permissions: {list: IsAny, read: IsAny, create: IsAny, update: IsAny, delete: IsAny}
fields: {fee: {read: IsAdmin}}
rest: /notes
mcp: {methods: [create, update, delete]}
`,
	"mcp/add.yml":      "id: add\n" + command,
	"web/add/post.yml": command,
	"servers/desk.yml": "tools: {jot: {model: Note, method: create}, note: {query: add}}",
}

func each(t *testing.T, files apptest.Files, test func(*testing.T, *dbtest.Database, *apptest.Server)) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(schema)
		test(t, d, apptest.Serve(t, d, files))
	})
}

func keyed(c apptest.Client, key string) apptest.Client { return c.With("Idempotency-Key", key) }

// send gives a request's status and body as one text.
func send(c apptest.Client, route, body string) string {
	method, path, _ := strings.Cut(route, " ")
	status, reply := c.HTTP(method, path, body)
	return fmt.Sprint(status, " ", reply)
}

func TestEveryRouteWritesOnce(t *testing.T) {
	each(t, files, func(t *testing.T, d *dbtest.Database, s *apptest.Server) {
		ann := s.User("ann")
		for _, c := range []struct{ route, body, other, status, meanwhile, left string }{
			{"POST /notes", once, `{"body":"b"}`, "201 ", "UPDATE notes SET body = 'edited'", "edited"},
			{"PATCH /notes/1", once, `{"body":"b"}`, "200 ", "UPDATE notes SET body = 'later'", "later"},
			{"DELETE /notes/1", "", "", "204 ", "INSERT INTO notes (id, body) VALUES (1, 'anew')", "anew"},
			{"POST /add", once, `{"body":"b"}`, "200 ", "DELETE FROM notes WHERE id > 1", "anew"},
		} {
			first := send(keyed(ann, "k"), c.route, c.body)
			expect.Contains(t, first, c.status)
			d.Script(c.meanwhile)
			expect.Equal(t, send(keyed(ann, `"k"`), c.route, c.body), first)
			if c.other != "" {
				expect.Contains(t, send(keyed(ann, "k"), c.route, c.other), "409 ", "other arguments")
			}
			expect.Equal(t, d.Text("SELECT count(*) || max(body) FROM notes"), "1"+c.left)
		}
	})
}

func TestEveryToolWritesOnce(t *testing.T) {
	each(t, files, func(t *testing.T, d *dbtest.Database, s *apptest.Server) {
		compact := apptest.Serve(t, d, files.With(apptest.Files{"tranquil.yml": files["tranquil.yml"] + "mcp: {style: compact}"}))
		ann := keyed(s.User("ann"), "k")
		first := ann.Call("notes_create", once)
		ann.At("/mcp/desk").Expect("jot", once, first)
		keyed(compact.User("ann"), "k").Expect("create", `{"model":"Note","values":`+once+`}`, first)
		expect.Equal(t, send(ann, "POST /notes", once), "201 "+first)
		ann.At("/mcp/desk").Expect("note", `{"body":"b"}`, ann.Call("add", `{"body":"b"}`))

		const recovering = `{"name":"notes_create","arguments":%s,"_meta":{"tranquil/requestKey":%q,"tranquil/recover":true}}`
		_, found := s.User("ann").RPC("tools/call", fmt.Sprintf(recovering, once, "k"))
		_, absent := s.User("ann").RPC("tools/call", fmt.Sprintf(recovering, `{"body":"c"}`, "unused"))
		expect.Contains(t, found, first)
		expect.Contains(t, absent, "not_found")
		expect.Equal(t, d.Text("SELECT count(*) FROM notes"), "2")
	})
}

func TestRacersOnTwoReplicasGetOneAnswer(t *testing.T) {
	each(t, files, func(t *testing.T, d *dbtest.Database, s *apptest.Server) {
		replicas := []apptest.Client{s.User("ann"), apptest.Serve(t, d, files).User("ann")}
		for key, body := range map[string]string{"unique": once, "plain": "{}"} {
			answers := make([]string, 8)
			var racers sync.WaitGroup
			for i := range answers {
				racers.Go(func() { answers[i] = send(keyed(replicas[i%2], key), "POST /notes", body) })
			}
			racers.Wait()
			for _, answer := range answers {
				expect.Contains(t, answer, "201 ", answers[0])
			}
		}
		expect.Equal(t, d.Text("SELECT count(*) FROM notes"), "2")
	})
}

func TestAKeyBelongsToItsCallerAndToAWriteThatCommitted(t *testing.T) {
	each(t, files, func(t *testing.T, d *dbtest.Database, s *apptest.Server) {
		for _, c := range []apptest.Client{s.User("ann"), s.User("bob"), s.Anonymous(), s.Anonymous()} {
			expect.Contains(t, send(keyed(c, "try-9B1DEB4D-3b7d-4bad-9bdd-2b0d7b3dcb6d"), "POST /notes", "{}"), "201 ")
		}
		expect.Equal(t, d.Text("SELECT count(*) FROM notes"), "3")
		for _, shared := range []string{"k", "2ed6657d-e927-568b-95e1-2665a8aea6a2"} {
			expect.Contains(t, send(keyed(s.Anonymous(), shared), "POST /notes", "{}"), "201 ")
			expect.Contains(t, send(keyed(s.Anonymous(), shared), "POST /notes", "{}"), "409 ", "random UUID")
		}
		expect.Equal(t, d.Text("SELECT count(*) FROM notes"), "5")

		ann := keyed(s.User("ann"), "again")
		d.Script("UPDATE notes SET body = 'once' WHERE id = 1")
		expect.Contains(t, send(ann, "POST /notes", once), "409 ")
		expect.Contains(t, send(ann, "POST /notes", `{"body":"free"}`), "201 ")
		for _, key := range []string{`""`, strings.Repeat("k", 256)} {
			expect.Contains(t, send(keyed(ann, key), "POST /notes", "{}"), "400 ", "1 to 255")
		}
	})
}

func TestAReplayShowsNothingThatTheCallCouldNotRead(t *testing.T) {
	hiding := files.Edit(t, "models/note.yml", "mcp: {", "mcp: {excludeFields: [pin], ")
	each(t, hiding, func(t *testing.T, d *dbtest.Database, s *apptest.Server) {
		ann, asAdmin := keyed(s.User("ann"), "k"), keyed(s.User("ann", "admin"), "k")
		first := send(asAdmin, "POST /notes", once)
		expect.Contains(t, first, "SECRET", "PRICE")
		expect.Contains(t, asAdmin.Refused(fault.Conflict, "notes_create", once), "has been made")
		expect.Contains(t, send(ann, "POST /notes", once), "409 ", "has been made")
		expect.Equal(t, send(keyed(s.User("ann", "admin", "cook"), "k"), "POST /notes", once), first)

		ann.Call("add", `{"body":"b"}`)
		d.Script("DELETE FROM staff; ALTER TABLE notes ADD COLUMN later TEXT")
		ann.Refused(fault.Forbidden, "add", `{"body":"b"}`)
		expect.Equal(t, send(keyed(apptest.Serve(t, d, hiding).User("ann", "admin"), "k"), "POST /notes", once), first)
		expect.Equal(t, d.Text("SELECT count(*) FROM notes"), "2")
	})
}

func TestAKeyThatCannotBeRecordedIsRefused(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(schema)
		options := files.Options(d)
		options.Changes = app.ChangeNothing
		ann := apptest.ServeOptions(t, options).User("ann")
		expect.Contains(t, send(ann, "POST /notes", "{}"), "201 ")
		expect.Contains(t, send(keyed(ann, "k"), "POST /notes", "{}"), "503 ", "tranquil migrate")
		expect.Equal(t, d.Text("SELECT count(*) FROM notes"), "1")

		expect.NoError(t, app.MigrateDatabase(t.Context(), options, new(lint.Findings)))
		expect.Contains(t, send(keyed(ann, "k"), "POST /notes", "{}"), "201 ")
	})
}

func TestAKeyIsFreeAfterItsRetention(t *testing.T) {
	each(t, files, func(t *testing.T, d *dbtest.Database, s *apptest.Server) {
		keys, ann := &requestkey.Store{Engine: s.Engine}, keyed(s.User("ann"), "k")
		for _, c := range []struct {
			age   time.Duration
			notes string
		}{{time.Hour, "1"}, {time.Hour, "1"}, {-time.Hour, "2"}} {
			keys.Notice(d.Schema())
			expect.NoError(t, keys.Sweep(t.Context(), time.Now().Add(-c.age)))
			ann.Call("notes_create", "{}")
			expect.Equal(t, d.Text("SELECT count(*) FROM notes"), c.notes)
		}
	})
}

func TestGrantsAndSessionsAreMadeOnce(t *testing.T) {
	desk := apptest.Files{
		"access.yml": `resources: {note: {}}
roles:
  root:owner: ["root:*", "note:*"]
  note:agent: {permissions: [note:read], sessions: true}
  note:issuer: [note:issue.agent]
services: {chat: {ceiling: [note:issuer]}}`,
		"models/note.yml":  "{name: Note, table: notes, resource: note}",
		"servers/help.yml": `{sessions: {issued: {by: chat, for: note, role: "note:agent"}}, tools: {notes: {model: Note, method: list}}}`,
	}
	each(t, desk, func(t *testing.T, d *dbtest.Database, s *apptest.Server) {
		const grant = `{"principal":"service:chat","role":"note:issuer","ttl":"1h"}`
		model, ann := s.Current().Access, s.User("ann")
		expect.Must(model.AddGrant(t.Context(), nil, access.Grant{Principal: "user:ann", Role: "root:owner"}, 0))
		revoke := "DELETE /_tranquil/grants?principal=service:chat&role=note:issuer"
		granted := send(keyed(ann, "k"), "POST /_tranquil/grants", grant)
		expect.Equal(t, send(keyed(ann, "k"), revoke, ""), "204 ")
		expect.Equal(t, send(keyed(ann, "k"), "POST /_tranquil/grants", grant), granted)
		expect.Equal(t, d.Text("SELECT count(*) FROM tranquil_grants"), "1")
		expect.Contains(t, send(ann, "POST /_tranquil/grants", grant), "201 ")
		expect.Equal(t, send(keyed(ann, "k"), revoke, ""), "204 ")

		host := func() apptest.Client { return keyed(s.Bearer(expect.Must(model.NewKey(t.Context(), "chat"))), "k") }
		first := host()
		started := send(first, "POST /mcp/help/sessions", "{}")
		expect.Contains(t, started, "201 ", "tqs_")
		expect.Equal(t, send(first, "POST /mcp/help/sessions", "{}"), started)
		expect.Contains(t, send(host(), "POST /mcp/help/sessions", "{}"), "409 ")
		expect.Equal(t, d.Text("SELECT count(*) FROM tranquil_sessions"), "1")
		expect.Equal(t, d.Text("SELECT count(*) FROM tranquil_answers WHERE answer LIKE '%tqs\\_%' ESCAPE '\\'"), "0")
	})
}

func TestUnquote(t *testing.T) {
	for sent, want := range map[string]string{
		`k1`: `k1`, `"k1"`: `k1`, `"a\"b\\"`: `a"b\`, `"k1`: `"k1`, `"a"b"`: `"a"b"`, `"\n"`: `"\n"`, `"`: `"`,
	} {
		expect.Equal(t, requestkey.Unquote(sent), want)
	}
}
