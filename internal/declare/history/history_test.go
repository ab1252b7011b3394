package history_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/declare/history"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/value"
)

const schema = `
CREATE TABLE tasks (id {key}, owner VARCHAR(20), title VARCHAR(40), card VARCHAR(20), cost INTEGER, pinned BOOLEAN DEFAULT FALSE);
CREATE TABLE pages (slug VARCHAR(20) PRIMARY KEY, owner VARCHAR(20), body VARCHAR(40));
CREATE TABLE remarks (id {key}, slug VARCHAR(20), body VARCHAR(40), FOREIGN KEY (slug) REFERENCES pages (slug) ON DELETE CASCADE);
CREATE TABLE lists (id {key}, owner VARCHAR(20), gone BOOLEAN, stamp VARCHAR(40));
CREATE TABLE items (id {key}, list_id BIGINT, paid INTEGER, api_token VARCHAR(20), FOREIGN KEY (list_id) REFERENCES lists (id));`

const owned = `history: true
owner: owner
permissions: {list: IsAuthenticated, read: IsOwner, create: IsAuthenticated, update: IsOwner, delete: IsOwner}
`

var files = apptest.Files{
	"tranquil.yml": apptest.Settings + "policies: {anyone: IsAuthenticated}\nsecurity: {auth: bearer, policy: anyone}\n",
	"models/tasks.yml": owned + `name: Task
fields: {card: {mask: last4, unmask: IsAdmin}, cost: {read: IsAdmin}, pinned: {write: IsAdmin}}
rest: /tasks
mcp: {methods: [update, updateMany]}`,
	"models/pages.yml": owned + "rest: /pages",
	"models/remarks.yml": `history: true
permissions: {list: IsAuthenticated, read: visible(row.slug), create: visible(row.slug), delete: visible(row.slug)}
rest: /remarks`,
	"models/lists.yml": owned + "softDelete: gone\nset: {create: {stamp: uuid()}, update: {stamp: uuid()}}\nrest: /lists",
	"models/items.yml": `history: true
name: Item
permissions: {list: IsAuthenticated, read: visible(row.list_id), create: IsAuthenticated, update: IsAuthenticated, delete: IsAuthenticated}
rest: {path: /items, methods: [list, read, create, delete]}`,
	"mcp/rename.yml": `{id: rename, description: Rename., input: {id: {type: integer, required: true}}, steps: [
  {id: first, update: {model: Task, id: params.id, values: {title: "'half'"}}}, {id: second, delete: {model: Task, id: 999}}]}`,
	"operations/pay.yml": `{id: pay, description: Pay., mcp: true, input: {id: {type: integer, required: true}},
  steps: [{id: pay, create: {model: Item, values: {list_id: params.id, paid: 1}}}]}`,
	"operations/close.yml": `{id: close, description: Close., mcp: true, input: {task: {type: integer, required: true}}, steps: [
  {id: item, update: {model: Item, id: 40, values: {paid: 2}}}, {id: page, delete: {model: Pages, id: "'shut'"}},
  {id: title, update: {model: Task, id: params.task, values: {title: "'closed'"}}}, {id: list, delete: {model: Lists, id: 1}}]}`,
}

type entry struct {
	Change, Method, Undoes string
	By                     history.Author
	Old, New               json.RawMessage
	Undoable               bool
}

type user struct {
	apptest.Client
	t *testing.T
}

func (u user) send(want int, method, path, body string) string {
	u.t.Helper()
	status, reply := u.HTTP(method, path, body)
	if status != want {
		u.t.Fatalf("%s %s %s: got %d %s, want %d", method, path, body, status, reply, want)
	}
	return reply
}

func (u user) changes(path string) []entry {
	u.t.Helper()
	var page struct{ Data []entry }
	expect.NoError(u.t, json.Unmarshal([]byte(u.send(http.StatusOK, "GET", path, "")), &page))
	return page.Data
}

// sees requires exactly some entries, each as its method and values.
func (u user) sees(path string, want ...string) []entry {
	u.t.Helper()
	var got []string
	entries := u.changes(path)
	for _, e := range entries {
		got = append(got, fmt.Sprintf("%s %s%s", e.Method, e.Old, e.New))
	}
	expect.Equal(u.t, got, want)
	return entries
}

func (u user) undo(want int, path string, e entry) {
	u.t.Helper()
	u.send(want, "POST", path+"/_undo", `{"change": "`+e.Change+`"}`)
}

func TestHistory(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(schema)
		s := apptest.ServeIdle(t, files.Options(d))
		run := func(name string, test func(t *testing.T, ann, bob, admin user)) {
			t.Run(name, func(t *testing.T) {
				ann := s.UserWith("ann", value.Object{{Name: "azp", Value: value.Text("desk")}})
				test(t, user{ann, t}, user{s.User("bob"), t}, user{s.User("root", "admin"), t})
			})
		}
		const created = `create {"id":1,"owner":"ann","title":"a","card":null,"pinned":false}`

		run("changes are shown under the rules of fields", func(t *testing.T, ann, bob, admin user) {
			ann.send(201, "POST", "/tasks", `{"title": "a"}`)
			ann.Call("tasks_update", `{"id": 1, "title": "b"}`)
			ann.Call("tasks_update", `{"id": 1, "title": "b"}`)
			ann.Try("rename", `{"id": 1}`)
			admin.send(200, "PATCH", "/tasks/1", `{"cost": 5, "card": "11114242"}`)
			admin.send(200, "PATCH", "/tasks/1", `{"cost": 6, "card": "22224242"}`)
			seen := ann.sees("/tasks/_history?id=1", `update {"card":null}{"card":"****4242"}`, `update {"title":"a"}{"title":"b"}`, created)
			seen[1].By.RequestID = ""
			expect.Equal(t, seen[1].By, history.Author{User: "ann", Client: "desk", Via: "mcp", Action: "tasks_update"})
			expect.Equal(t, string(admin.changes("/tasks/_history")[0].Old), `{"card":"11114242","cost":5}`)
			bob.sees("/tasks/_history")
			expect.Equal(t, bob.send(200, "GET", "/tasks/_history?id=1", ""), bob.send(200, "GET", "/tasks/_history?id=99", ""))
			user{s.Anonymous(), t}.send(401, "GET", "/tasks/_history", "")

			expect.Contains(t, ann.send(200, "GET", "/tasks/_history?limit=2", ""), `"next":"`+seen[1].Change+`"`)
			ann.sees("/tasks/_history?after="+seen[1].Change, created)
			ann.send(400, "GET", "/tasks/_history?after=x", "")

			bob.undo(404, "/tasks", seen[0])
			ann.undo(403, "/tasks", seen[0])
			expect.Equal(t, seen[0].Undoable, false)
			ann.undo(409, "/tasks", seen[1])
		})

		run("an undo is a change, and can be undone", func(t *testing.T, ann, _, admin user) {
			ann.Call("tasks_updateMany", `{"ids": [1], "values": {"title": "c"}}`)
			last := ann.changes("/tasks/_history")[0]
			expect.Equal(t, last.Undoable, true)
			ann.undo(200, "/tasks", last)
			ann.undo(409, "/tasks", last)
			undone := ann.changes("/tasks/_history")[0]
			expect.Equal(t, []string{undone.Undoes, string(undone.New), undone.By.Action}, []string{last.Change, `{"title":"b"}`, "tasks_undo"})
			admin.undo(200, "/tasks", undone)
			expect.Equal(t, d.Text("SELECT title FROM tasks"), "c")
		})

		run("a deleted row comes back only for those who could have written it", func(t *testing.T, ann, bob, admin user) {
			ann.send(204, "DELETE", "/tasks/1", "")
			bob.sees("/tasks/_history?id=1")
			deleted := ann.changes("/tasks/_history?id=1")[0]
			ann.undo(200, "/tasks", deleted)
			ann.undo(409, "/tasks", deleted)
			expect.Contains(t, admin.send(200, "GET", "/tasks/1", ""), `"owner":"ann","title":"c","card":"22224242","cost":6`)
			admin.send(204, "DELETE", "/tasks/1", "")
			ann.undo(403, "/tasks", ann.changes("/tasks/_history")[0])
			admin.undo(200, "/tasks", admin.changes("/tasks/_history")[0])
			admin.send(200, "PATCH", "/tasks/1", `{"pinned": true}`)
			ann.send(204, "DELETE", "/tasks/1", "")
			ann.undo(403, "/tasks", ann.changes("/tasks/_history")[0])
			admin.undo(200, "/tasks", admin.changes("/tasks/_history")[0])
			expect.Equal(t, d.Text("SELECT owner FROM tasks"), "ann")
		})

		run("a row with a new owner shows its past to neither", func(_ *testing.T, ann, bob, _ user) {
			d.Script("UPDATE tasks SET owner = 'bob'")
			bob.send(200, "PATCH", "/tasks/1", `{"title": "mine"}`)
			ann.sees("/tasks/_history")
			bob.sees("/tasks/_history?id=1", `update {"title":"c"}{"title":"mine"}`)
			bob.send(204, "DELETE", "/tasks/1", "")
			ann.sees("/tasks/_history?id=1")
		})

		run("a reused key shows nothing of the earlier row, or of its children", func(t *testing.T, ann, bob, admin user) {
			ann.send(201, "POST", "/pages", `{"slug": "home", "body": "ann's"}`)
			ann.send(201, "POST", "/remarks", `{"slug": "home", "body": "private"}`)
			ann.sees("/remarks/_history", `create {"id":1,"slug":"home","body":"private"}`)
			ann.send(204, "DELETE", "/pages/home", "")
			bob.send(201, "POST", "/pages", `{"slug": "home", "body": "bob's"}`)
			bob.sees("/remarks/_history")
			fresh := bob.sees("/pages/_history?id=home", `create {"slug":"home","owner":"bob","body":"bob's"}`)
			const earlier = ` {"slug":"home","owner":"ann","body":"ann's"}`
			ann.undo(409, "/pages", ann.sees("/pages/_history?id=home", "delete"+earlier, "create"+earlier)[0])
			admin.sees("/pages/_history?id=home", `create {"slug":"home","owner":"bob","body":"bob's"}`)
			bob.undo(200, "/pages", fresh[0])
			expect.Equal(t, len(admin.changes("/pages/_history?id=home")), 2)
			d.Script("INSERT INTO pages VALUES ('home', 'bob', 'by another program')")
			bob.sees("/pages/_history?id=home")
			d.Script("DELETE FROM pages")
			expect.Equal(t, d.Text("SELECT count(*) FROM pages"), "0")
			expect.Equal(t, d.Text("SELECT count(*) FROM tranquil_changes WHERE table_name = 'remarks' AND method = 'delete'"), "1")
		})

		run("a child comes back while its parent has kept the key", func(t *testing.T, ann, bob, _ user) {
			ann.send(201, "POST", "/pages", `{"slug": "plan", "body": "a"}`)
			ann.send(201, "POST", "/remarks", `{"slug": "plan", "body": "kept"}`)
			ann.send(200, "PATCH", "/pages/plan", `{"body": "b"}`)
			ann.send(204, "DELETE", "/pages/plan", "")
			ann.sees("/remarks/_history")
			ann.undo(200, "/pages", ann.changes("/pages/_history")[0])
			bob.sees("/remarks/_history")
			ann.undo(200, "/remarks", ann.changes("/remarks/_history")[0])
			expect.Equal(t, d.Text("SELECT body FROM remarks"), "kept")
			ann.undo(200, "/remarks", ann.changes("/remarks/_history")[0])
			expect.Equal(t, len(ann.changes("/remarks/_history")), 4)
			d.Script("DELETE FROM pages; INSERT INTO pages VALUES ('plan', 'bob', 'b')")
			bob.sees("/remarks/_history")
		})

		run("a soft delete is undone", func(t *testing.T, ann, bob, _ user) {
			ann.send(201, "POST", "/lists", `{}`)
			ann.send(204, "DELETE", "/lists/1", "")
			bob.sees("/lists/_history")
			deleted := ann.changes("/lists/_history")[0]
			ann.undo(200, "/lists", deleted)
			ann.undo(409, "/lists", deleted)
			ann.send(200, "GET", "/lists/1", "")
			all := ann.changes("/lists/_history")
			expect.Equal(t, []string{all[0].Method, all[1].Method, all[2].Method}, []string{"create", "delete", "create"})
		})

		run("no secret is kept", func(t *testing.T, ann, _, _ user) {
			ann.Call("pay", `{"id": 1, "request_key": "k"}`)
			paid := ann.sees("/items/_history", `create {"id":1,"list_id":1,"paid":1}`)[0]
			expect.Equal(t, paid.By.Operation, "pay")
			d.Script("UPDATE items SET api_token = 'SECRET'")
			ann.send(204, "DELETE", "/items/1", "")
			ann.undo(409, "/items", ann.changes("/items/_history")[0])
			expect.Equal(t, d.Text("SELECT count(*) FROM tranquil_changes WHERE details LIKE '%SECRET%'"), "0")
		})

		run("what an operation wrote is undone only where a method could do the same", func(t *testing.T, ann, _, _ user) {
			d.Script("INSERT INTO tasks (id, owner, title) VALUES (50, 'ann', 'open'); INSERT INTO pages VALUES ('shut', 'ann', 'a')")
			d.Script("INSERT INTO items (id, list_id) VALUES (40, 1)")
			ann.Call("pay", `{"id": 1, "request_key": "again"}`)
			ann.undo(200, "/items", ann.changes("/items/_history")[0])
			ann.Call("close", `{"task": 50, "request_key": "k"}`)
			ann.undo(200, "/tasks", ann.changes("/tasks/_history")[0])
			ann.undo(200, "/pages", ann.changes("/pages/_history")[0])
			expect.Equal(t, d.Text("SELECT title FROM tasks WHERE id = 50")+d.Text("SELECT body FROM pages WHERE slug = 'shut'"), "opena")
			closed := ann.changes("/lists/_history")[0]
			expect.Equal(t, closed.Undoable, false)
			expect.Contains(t, ann.send(403, "POST", "/lists/_undo", `{"change": "`+closed.Change+`"}`), "that operation's checks")
			d.Script("UPDATE lists SET gone = NULL")
			ann.undo(403, "/items", ann.changes("/items/_history?id=40")[0]) // it has no route to update
		})

		run("a change expires", func(t *testing.T, ann, _, _ user) {
			d.Script("UPDATE tranquil_changes SET changed_at = 1 WHERE table_name = 'lists'")
			ann.sees("/lists/_history")
			expect.NoError(t, store.New(d.Engine).ChangesDeleteOlder(t.Context(), time.Now().Add(-time.Hour)))
			expect.Equal(t, d.Text("SELECT count(DISTINCT table_name) FROM tranquil_changes"), "4")
		})
	})
}

func TestAWriteThatAHistoryWouldMissIsAnError(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(schema + "CREATE VIEW shown AS SELECT * FROM tasks; CREATE TABLE bare (n INTEGER)")
		command := func(id, sql string) string {
			return fmt.Sprintf("{id: %s, description: Do., steps: [{id: do, sql: {text: %q, trusted: It is meant.}}]}", id, sql)
		}
		findings := apptest.Lint(t, d, files.Edit(t, "models/pages.yml", "history: true", "").With(apptest.Files{
			"mcp/direct.yml":   command("direct", "UPDATE tasks SET title = 'x'"),
			"mcp/cascade.yml":  command("cascade", "DELETE FROM pages"),
			"mcp/harmless.yml": command("harmless", "UPDATE pages SET body = 'x'"),
			"models/bare.yml":  "{table: bare, history: true}",
			"models/shown.yml": "{table: shown, key: [id], history: true}",
		}))
		var got []string
		for line := range strings.Lines(findings) {
			if file, _, _ := strings.Cut(line, ":"); strings.Contains(line, "TQL-HIST") {
				got = append(got, file+" "+strings.Fields(line)[2])
			}
		}
		expect.Equal(t, got, []string{
			"mcp/cascade.yml TQL-HIST-1001", "mcp/direct.yml TQL-HIST-1001", "models/bare.yml TQL-HIST-1002", "models/shown.yml TQL-HIST-1002",
		})
	})
}

func TestNoFormOfSQLGetsPastAHistory(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(`CREATE TABLE tasks (id INTEGER PRIMARY KEY, n INTEGER); CREATE TABLE inbox (n INTEGER);
			CREATE VIEW shown AS SELECT * FROM tasks`)
		const upsert, copied = "INSERT INTO tasks VALUES (1, 1) ON ", "INSERT INTO tasks VALUES (NEW.n, 1)"
		statements := []string{"INSERT INTO inbox VALUES (1)"}
		switch d.Engine.Dialect().Name() {
		case "postgres":
			d.Script(`CREATE FUNCTION copy_it() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ` + copied + `; RETURN NEW; END $$;
				CREATE TRIGGER copied AFTER INSERT ON inbox FOR EACH ROW EXECUTE FUNCTION copy_it();
				CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM tasks';
				CREATE PROCEDURE post() LANGUAGE sql AS 'INSERT INTO inbox VALUES (1)'`)
			statements = append(statements, upsert+"CONFLICT (id) DO UPDATE SET n = 2", "SELECT wipe()", "CALL post()", "TRUNCATE tasks",
				"DELETE FROM shown", "WITH gone AS (DELETE FROM tasks RETURNING id) SELECT id FROM gone")
		case "sqlite":
			d.Script("CREATE TRIGGER copied AFTER INSERT ON inbox BEGIN " + copied + "; END")
			statements = append(statements, upsert+"CONFLICT (id) DO UPDATE SET n = 2", "REPLACE INTO tasks VALUES (1, 1)")
		default:
			d.Script("CREATE TRIGGER copied AFTER INSERT ON inbox FOR EACH ROW " + copied)
			statements = append(statements, upsert+"DUPLICATE KEY UPDATE n = 2", "REPLACE INTO tasks VALUES (1, 1)", "DELETE FROM shown")
		}
		app := apptest.Files{
			"tranquil.yml": files["tranquil.yml"], "models/tasks.yml": "{history: true}",
			"models/inbox.yml": "{table: inbox, permissions: {create: IsAdmin}, unguarded: {tables: [tasks], reason: It is meant.}}",
		}
		for i, sql := range statements {
			app[fmt.Sprintf("mcp/s%d.yml", i)] = fmt.Sprintf(
				"{id: s%d, description: Do., steps: [{id: do, sql: {text: %q, trusted: It is meant.}}]}", i, sql)
		}
		findings := apptest.Lint(t, d, app)
		expect.Matches(t, findings, `models/inbox.yml.*TQL-HIST-1003`)
		for i := range statements {
			expect.Matches(t, findings, fmt.Sprintf(`mcp/s%d.yml.*TQL-HIST-1001`, i))
		}
	})
}

func TestNoWaiverOpensTheHistoryTable(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(schema)
		asking := files.With(apptest.Files{"tranquil.yml": files["tranquil.yml"] + "query: {policy: anyone, models: [Task]}\n"})
		ann := apptest.ServeIdle(t, asking.Options(d)).User("ann")
		expect.Contains(t, ann.Refused(fault.InvalidArguments, "query", `{"sql": "SELECT details FROM tranquil_changes"}`), "tranquil_changes")
		d.Script("CREATE VIEW past AS SELECT details FROM tranquil_changes")
		findings := apptest.Lint(t, d, files.With(apptest.Files{
			"mcp/a.yml": "{id: a, description: A., sources: {a: {sql: {text: SELECT details FROM tranquil_changes, trusted: It is meant.}}}}",
			"mcp/b.yml": `{id: b, description: B., sources: {b: {sql: {text: SELECT details FROM past,
  unguarded: {tables: [past], reason: It is meant.}}}}}`,
			"mcp/c.yml": "{id: c, description: C., steps: [{id: c, sql: {text: DELETE FROM tranquil_changes, trusted: It is meant.}}]}",
		}))
		if strings.Count(findings, "TQL-HIST-1004") != 3 {
			t.Error(findings)
		}
	})
}

func TestOtherTenantsAndHiddenChangesDoNotShortenAPage(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script("CREATE TABLE notes (id {key}, org VARCHAR(20), owner VARCHAR(20), n INTEGER)")
		s := apptest.ServeIdle(t, apptest.Files{
			"tranquil.yml":     apptest.Settings + "tenancy: {column: org}\n",
			"models/notes.yml": owned + "rest: {path: /notes, methods: [list, read, create, createMany]}",
		}.Options(d))
		member := func(name, org string) user {
			return user{s.UserWith(name, value.Object{{Name: "tenant_id", Value: value.Text(org)}}), t}
		}
		member("ann", "Acme").send(201, "POST", "/notes", `{"n": 1}`)
		member("bob", "Acme").send(201, "POST", "/notes/_createMany", `{"rows": [{"n": 2}, {"n": 2}, {"n": 2}]}`)
		member("ann", "acme").send(201, "POST", "/notes", `{"n": 3}`)
		member("ann", "Bolt").send(201, "POST", "/notes", `{"n": 4}`)
		member("ann", "Acme").sees("/notes/_history?limit=1", `create {"id":1,"org":"Acme","owner":"ann","n":1}`)
		member("ann", "Bolt").sees("/notes/_history?id=1")
	})
}

func TestUndoDoesNotBringAMaskedValueToLight(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(schema + "INSERT INTO tasks (owner, card) VALUES ('ann', '11110000')")
		s := apptest.ServeIdle(t, apptest.Files{
			"models/tasks.yml": owned + "fields: {card: {mask: last4, unmask: IsAdmin || row.pinned == true}}\nrest: /tasks",
		}.Options(d))
		user{s.User("root", "admin"), t}.send(200, "PATCH", "/tasks/1", `{"card": "22224242", "pinned": true}`)
		ann := user{s.User("ann"), t}
		ann.undo(403, "/tasks", ann.sees("/tasks/_history", `update {"card":"****0000","pinned":false}{"card":"****4242","pinned":true}`)[0])
	})
}

func TestUndoNeedsTheMethodThatAReviewHasClosed(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(schema)
		ann := user{apptest.Serve(t, d, apptest.Files{
			"tranquil.yml":     files["tranquil.yml"],
			"models/tasks.yml": owned + "name: Task\nrest: {path: /tasks, methods: [list, create, update]}",
			"operations/remove.yml": `{id: remove, description: Remove., review: {policy: anyone}, input: {id: {type: integer, required: true}},
  steps: [{id: remove, delete: {model: Task, id: params.id}}]}`,
		}).User("ann"), t}
		ann.send(201, "POST", "/tasks", `{"title": "a"}`)
		created := ann.changes("/tasks/_history")[0]
		expect.Equal(t, created.Undoable, false)
		ann.undo(403, "/tasks", created)
	})
}

func TestPagesDoNotCountHiddenChanges(t *testing.T) {
	d := dbtest.New(t, "sqlite") // which is quick enough to search them all in one call
	d.Script(schema + `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 600)
		INSERT INTO tasks (owner) SELECT 'bob' FROM n`)
	server := apptest.Serve(t, d, files.Edit(t, "models/tasks.yml", "name: Task", "name: Task\nqueryFields: [owner]"))
	ann := user{server.User("ann"), t}
	before := ann.send(200, "GET", "/tasks/_history", "")
	for _, title := range []string{"a", "b"} {
		server.User("bob").Call("tasks_updateMany", `{"filter": {"owner": "bob"}, "expect": 600, "values": {"title": "`+title+`"}}`)
	}
	expect.Equal(t, ann.send(200, "GET", "/tasks/_history", ""), before)
}
