package confirm_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
)

// The second twin has the ranks of ada's rows backwards, and more rows of ben's before hers than a question or a preview lists.
func TestQuestionsPreviewsAndHistoriesTellNothingOfHiddenRows(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		if d.Is("postgres") {
			d.Script(`DO $$ BEGIN EXECUTE format(
				'ALTER DATABASE %1$I SET enable_seqscan = off; ALTER DATABASE %1$I SET enable_bitmapscan = off', current_database()); END $$`)
		}
		d.Script(`CREATE TABLE tasks (id INTEGER PRIMARY KEY, owner VARCHAR(9), list INTEGER, place INTEGER, n INTEGER);
			CREATE INDEX by_place ON tasks (list, place);
			CREATE TABLE copies (owner VARCHAR(9), n INTEGER, PRIMARY KEY (owner, n)); CREATE TABLE trail (n INTEGER);
			CREATE TABLE boxes (id INTEGER PRIMARY KEY);
			CREATE TABLE items (id INTEGER PRIMARY KEY, box INTEGER, place INTEGER, n INTEGER,
				FOREIGN KEY (box) REFERENCES boxes (id) ON DELETE CASCADE);
			CREATE INDEX in_box ON items (box, place)`)
		const open = "permissions: {list: IsAuthenticated, read: IsAuthenticated, delete: IsAuthenticated}"
		const hiding = "fields: {place: {read: IsAdmin}}"
		files := apptest.Files{
			"tranquil.yml":      shop["tranquil.yml"],
			"models/tasks.yml":  "{name: Task, table: tasks, owner: owner, permissions: {read: IsOwner}, " + hiding + "}",
			"models/copies.yml": "{name: Copy, table: copies, owner: owner, permissions: {read: IsOwner}}",
			"models/items.yml":  "{name: Item, table: items, history: true, rest: /items, " + open + ", " + hiding + "}",
			"models/boxes.yml":  "{name: Box, table: boxes, rest: /boxes, unguarded: {tables: [items], reason: They go with it.}, " + open + "}",
		}
		statements := map[string]string{
			"copy":  "INSERT INTO copies (owner, n) SELECT owner, id FROM tasks WHERE list = 1",
			"raise": "UPDATE tasks SET n = n + 1 WHERE list = 1",
			"drop":  "DELETE FROM tasks WHERE list = 1",
			"log":   "INSERT INTO trail SELECT id FROM tasks WHERE list = 1",
			"other": "UPDATE tasks SET n = 1 WHERE id = 7",
		}
		for name, sql := range statements {
			files["operations/"+name+".yml"] = fmt.Sprintf("{id: %s, description: Does., mcp: true, security: {policy: anyone}, "+
				"confirm: true, steps: [{id: s, sql: {text: %q, trusted: A test.}}], result: {done: 'true'}}", name, sql)
		}
		ada := serve(t, d, files).User("ada")
		var seen [2]map[string]string
		for twin, others := range []int{2, 1100} {
			var tasks, items []string
			for id := range others {
				tasks = append(tasks, fmt.Sprintf("(%d, 'ben', 1, 0, 0)", id))
			}
			for i := range 3 {
				place := 5 + i - 2*i*twin
				tasks = append(tasks, fmt.Sprintf("(%d, 'ada', 1, %d, 0)", 2000+i, place))
				items = append(items, fmt.Sprintf("(%d, 1, %d, 0)", i, place))
			}
			d.Script("DELETE FROM tasks; DELETE FROM tranquil_changes; INSERT INTO boxes VALUES (1); INSERT INTO tasks VALUES " +
				strings.Join(tasks, ", ") + "; INSERT INTO items VALUES " + strings.Join(items, ", "))
			seen[twin] = map[string]string{}
			for name := range statements {
				seen[twin][name] = call(ada, name, `{"request_key": "a"}`).question()
				_, seen[twin][name+" preview"] = ada.HTTP(http.MethodPost, "/_tranquil/operations/"+name+"?preview=true", "{}")
			}
			ada.HTTP(http.MethodDelete, "/boxes/1", "")
			_, history := ada.HTTP(http.MethodGet, "/items/_history", "")
			seen[twin]["history"] = strings.Join(regexp.MustCompile(`"delete","id":\d`).FindAllString(history, -1), " ")
		}
		for name, first := range seen[0] {
			if second := seen[1][name]; first != second {
				t.Errorf("%s differs:\n%s\n%s", name, first, second)
			}
		}
		if d.Server != "mysql" { // which cannot return the rows of INSERT … SELECT
			expect.Matches(t, seen[1]["copy"], `(?s)n: 2000.*n: 2001.*n: 2002`)
		}
		expect.Matches(t, seen[1]["raise"], `(?s)Task 2000\n  n: 0 → 1.*Task 2001.*Task 2002`)
		expect.Matches(t, seen[1]["drop"], `(?s)Delete Task 2000.*Task 2001.*Task 2002`)
		expect.Matches(t, seen[1]["raise preview"], `"affectedRows":3}.*"old":{"id":2000,[^}]*"n":0},"row":{"id":2000,[^}]*"n":1}.*2001.*2002`)
		expect.Matches(t, seen[1]["drop preview"], `"affectedRows":3}.*"old":{"id":2000,[^}]*},"row":null`)
		expect.Contains(t, seen[1]["log preview"], `"affectedRows":null`)
		expect.Equal(t, seen[1]["history"], `"delete","id":2 "delete","id":1 "delete","id":0`)
	})
}

func TestALoopDoesNotTellHowManyHiddenRowsItWrites(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(`CREATE TABLE fans (id INTEGER PRIMARY KEY); CREATE TABLE alerts (id {key}, fan INTEGER); INSERT INTO fans VALUES (1)`)
		ada := serve(t, d, apptest.Files{
			"tranquil.yml":      shop["tranquil.yml"],
			"models/fans.yml":   "{name: Fan, table: fans, permissions: {read: IsAdmin}}",
			"models/alerts.yml": "{name: Alert, table: alerts, permissions: {read: IsAdmin, create: IsAuthenticated}}",
			"operations/tell.yml": `{id: tell, description: Tells., mcp: true, security: {policy: anyone}, confirm: true,
				sources: {fans: {sql: {text: SELECT id FROM fans, unguarded: {tables: [fans], reason: All are told.}}}},
				steps: [{id: s, forEach: fans.rows, create: {model: Alert, values: {fan: item.id}}}], result: {done: 'true'}}`,
		}).User("ada")
		see := func() string {
			_, preview := ada.HTTP(http.MethodPost, "/_tranquil/operations/tell?preview=true", "{}")
			return call(ada, "tell", `{"request_key": "a"}`).question() + preview
		}
		first := see()
		expect.Contains(t, first, "Create rows of Alert", `"model":"Alert"`)
		d.Script("INSERT INTO fans VALUES (2), (3)")
		expect.Equal(t, see(), first)
	})
}

func TestTooManyRowsAreNotListedButStillBound(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		var digits []string
		for i := range 101 {
			digits = append(digits, fmt.Sprintf("(%d)", i))
		}
		d.Script(`CREATE TABLE digits (n INTEGER); INSERT INTO digits VALUES ` + strings.Join(digits, ", ") + `;
			CREATE TABLE tasks (id INTEGER PRIMARY KEY, n INTEGER); INSERT INTO tasks SELECT a.n * 101 + b.n, 0 FROM digits a, digits b`)
		ada := serve(t, d, apptest.Files{
			"tranquil.yml":     shop["tranquil.yml"],
			"models/tasks.yml": "{name: Task, table: tasks, permissions: {read: row.id < 5}}",
			"operations/raise.yml": `{id: raise, description: Raises., mcp: true, security: {policy: anyone}, confirm: true,
				steps: [{id: s, sql: {text: UPDATE tasks SET n = n + 1, trusted: A test.}}], result: {done: 'true'}}`,
		}).User("ada")
		const arguments = `{"request_key": "a"}`
		asked := call(ada, "raise", arguments)
		expect.Matches(t, asked.question(), `It sets n. They are too many to list.$`)
		_, preview := ada.HTTP(http.MethodPost, "/_tranquil/operations/raise?preview=true", "{}")
		expect.Contains(t, preview, `"affectedRows":null}]`)
		d.Script("UPDATE tasks SET n = 7 WHERE id = 10200")
		asked = answer(ada, "raise", arguments, asked.RequestState, "accept")
		expect.Contains(t, asked.question(), "no longer the one that you confirmed")
		isDone(t, answer(ada, "raise", arguments, asked.RequestState, "accept"))
	})
}
