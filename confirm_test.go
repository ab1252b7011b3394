package tranquil_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tranquil/tranquil"
	"github.com/tranquil/tranquil/internal/expect"
)

func TestAProgramAsksItsUserToConfirm(t *testing.T) {
	eachWorld(t, func(w *world) {
		w.open(nil, tranquil.Declare(tranquil.Model{
			Name: "Event", Permissions: tranquil.Rules{Read: "IsAuthenticated", Create: "IsAuthenticated"},
			MCP:     &tranquil.MCP{Methods: []tranquil.Method{tranquil.Create}},
			Confirm: map[tranquil.Method]tranquil.Confirm{tranquil.Create: {}},
		}))
		event := tranquil.Row{"what": "party"}
		expect.Contains(w, w.fails(tranquil.ConfirmationRequired, ada, "events_create", event), "publicUrl")
		answering := func(confirmed bool) error {
			ctx := tranquil.WithConfirm(w.Context(), func(_ context.Context, question string) (bool, error) {
				expect.Contains(w, question, "Create Event", `what: "party"`)
				return confirmed, nil
			})
			_, err := w.Call(ctx, ada, "events_create", event)
			return err
		}
		expect.Error(w, answering(false), string(tranquil.Declined))
		expect.NoError(w, answering(true))
		expect.Equal(w, w.db.Text("SELECT count(*) FROM events"), "1")
	})
}

func TestAQuestionShowsWhatGoCodeWritesAndCommitsNothing(t *testing.T) {
	eachWorld(t, func(w *world) {
		commits, detached := 0, context.Background()
		w.open(nil,
			tranquil.Declare(tranquil.Model{
				Name: "Event", Permissions: tranquil.Rules{Read: "IsAuthenticated", Create: "IsAuthenticated"},
				MCP:     &tranquil.MCP{Methods: []tranquil.Method{tranquil.Create}},
				Confirm: map[tranquil.Method]tranquil.Confirm{tranquil.Create: {}},
			}),
			tranquil.Hook("Event", tranquil.Hooks{
				AfterCreate: func(_ context.Context, tx tranquil.Tx, _ *tranquil.Change) error { return create(detached, tx, "Cake") },
				AfterCommit: func(context.Context, *tranquil.Change) error { commits++; return nil },
			}))
		ctx := tranquil.WithConfirm(w.Context(), func(_ context.Context, question string) (bool, error) {
			expect.Contains(w, question, "Create Todo", `title: "Cake"`)
			expect.Equal(w, fmt.Sprint(commits, " ", w.todos()), "0 3")
			return true, nil
		})
		_, err := w.Call(ctx, ada, "events_create", tranquil.Row{"what": "party"})
		expect.NoError(w, err)
		expect.Equal(w, fmt.Sprint(commits, " ", w.todos()), "1 4")
	})
}

func TestAnAnswerIsBoundToTheRowsThatAHookWritesAndNotToItsRandomValues(t *testing.T) {
	eachWorld(t, func(w *world) {
		for _, table := range []string{"trail", "memos", "stamps"} {
			w.db.Script("CREATE TABLE " + table + " (id VARCHAR(40) PRIMARY KEY, code VARCHAR(40))")
		}
		w.db.Script("INSERT INTO trail (id) VALUES ('a'), ('b')")
		w.db.Script("INSERT INTO events (what) VALUES ('party')")
		type mark struct{ ID, Code string }
		add := tranquil.NewCommand[mark]("INSERT INTO trail (id, code) VALUES (/* ID */ 'a', /* Code */ 'a')")
		set := tranquil.NewCommand[mark]("UPDATE trail SET code = /* Code */ 'a' WHERE id = /* ID */ 'a'").Unguarded("A test.", "trail")
		const anyone = "IsAuthenticated"
		marked, memos := "a", 1
		hook := func(ctx context.Context, tx tranquil.Tx, c *tranquil.Change) error {
			// A write that fails also fails the call.
			short := "777" + rand.Text()[:8]
			_, _ = add.Exec(context.Background(), tx, mark{rand.Text(), short})
			_, _ = set.Exec(ctx, tx, mark{marked, short})
			for range memos {
				_, _ = tx.Create(ctx, "Memo", tranquil.Row{"id": rand.Text(), "code": short})
			}
			stamp := tranquil.Row{"id": strings.ReplaceAll(rand.Text(), "7", "8")}
			if c.Values["what"] == "ball" { // which only the default question allows for
				stamp["code"] = stamp["id"].(string) + "x"
			}
			_, err := tx.Create(ctx, "Stamp", stamp)
			return err
		}
		w.open(files{"mcp/rename.yml": `{id: rename, description: Renames., security: {policy: users}, confirm: true,
			steps: [{id: s, update: {model: Event, id: "1", values: {what: "'feast'"}}}]}`},
			tranquil.Declare(tranquil.Model{Name: "Memo", Permissions: tranquil.Rules{Read: "IsAdmin", Create: anyone}}),
			tranquil.Declare(tranquil.Model{Name: "Stamp", Permissions: tranquil.Rules{Read: anyone, Create: anyone}}),
			tranquil.Declare(tranquil.Model{
				Name: "Event", Permissions: tranquil.Rules{List: anyone, Read: anyone, Update: anyone}, QueryFields: []string{"what"},
				MCP: &tranquil.MCP{Methods: []tranquil.Method{tranquil.UpdateMany}},
			}),
			tranquil.Hook("Event", tranquil.Hooks{AfterUpdate: hook, Statements: []tranquil.Statement{set}}))
		run := func(tool string, arguments any, moves ...func()) {
			asked := 0
			ctx := tranquil.WithConfirm(w.Context(), func(_ context.Context, question string) (bool, error) {
				expect.Contains(w, question, "Create rows of trail, in Go code", "Create Stamp")
				expect.Equal(w, strings.Count(question, "Memo"), 1)
				expect.Lacks(w, question, "777")
				if asked++; asked <= len(moves) {
					moves[asked-1]()
				}
				return true, nil
			})
			_, err := w.Call(ctx, ada, tool, arguments)
			if err != nil {
				w.Fatal(err, w.log())
			}
			expect.Equal(w, asked, len(moves)+1)
		}
		run("events_updateMany", tranquil.Row{"filter": tranquil.Row{"what": "party"}, "expect": 1, "values": tranquil.Row{"what": "ball"}},
			func() { marked = "b" }, func() { memos = 2 })
		run("rename", nil)
		expect.Equal(w, w.db.Text("SELECT count(code) FROM trail")+" "+w.db.Text("SELECT count(*) FROM memos"), "3 4")
	})
}

func TestTheHiddenRowsThatGoCodeWritesAreNotCounted(t *testing.T) {
	eachWorld(t, func(w *world) {
		addHidden := func(ctx context.Context, tx tranquil.Tx) {
			for range 3 {
				_, _ = tx.Create(ctx, "Event", tranquil.Row{"what": "hidden"}) // a write that fails also fails the call
			}
		}
		w.open(files{"operations/body.yml": "{id: body, description: Adds events., security: {policy: users}}"},
			tranquil.Declare(tranquil.Model{
				Name: "Event", Permissions: tranquil.Rules{Read: "row.what == 'party'", Create: "IsAuthenticated"},
				MCP:     &tranquil.MCP{Methods: []tranquil.Method{tranquil.Create}},
				Confirm: map[tranquil.Method]tranquil.Confirm{tranquil.Create: {Message: "Add {count}?"}},
			}),
			tranquil.Hook("Event", tranquil.Hooks{AfterCreate: func(ctx context.Context, tx tranquil.Tx, c *tranquil.Change) error {
				if c.Values["what"] == "party" {
					addHidden(ctx, tx)
				}
				return nil
			}}),
			tranquil.Operation("body", func(ctx context.Context, tx tranquil.Tx, _ none) (none, error) {
				addHidden(ctx, tx)
				return none{}, nil
			}))
		var asked string
		ctx := tranquil.WithConfirm(w.Context(), func(_ context.Context, question string) (bool, error) {
			asked = question
			return true, nil
		})
		_, err := w.Call(ctx, ada, "events_create", tranquil.Row{"what": "party"})
		expect.NoError(w, err)
		expect.Contains(w, asked, "Add 1?", "rows of Event, in Go code")
		expect.Equal(w, strings.Count(w.http("as-ada", "POST", "/_tranquil/operations/body?preview=true", "{}"), `"create"`), 1)
	})
}

func TestAToolReportsItsProgress(t *testing.T) {
	eachWorld(t, func(w *world) {
		w.open(nil, reads("count", func(ctx context.Context, _ tranquil.DB) (any, error) {
			tranquil.Progress(ctx, 2, 3, "Counting")
			tranquil.Progress(ctx, 1, 3, "Going back")
			return 3, nil
		}))
		reply := w.stream(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"count","_meta":{"progressToken":7}}}`)
		expect.Matches(w, reply, `(?s)"progressToken":7,"progress":2,"message":"Counting","total":3.*"got":3`)
		expect.Lacks(w, reply, "Going back")
		expect.Equal(w, w.call(ada, "count", nil), `{"got":3}`)
	})
}

func (w *world) stream(message string) string {
	request, reply := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(message)), httptest.NewRecorder()
	request.Header = http.Header{
		"Authorization": {"Bearer as-ada"}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
	}
	w.Handler("http://127.0.0.1:8080").ServeHTTP(reply, request)
	return reply.Body.String()
}
