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

func TestAQuestionNamesWhatAHookWritesOutOfSight(t *testing.T) {
	eachWorld(t, func(w *world) {
		w.db.Script("CREATE TABLE trail (id VARCHAR(40) PRIMARY KEY, n INTEGER)")
		w.db.Script("CREATE TABLE memos (id VARCHAR(40) PRIMARY KEY, n INTEGER)")
		type mark struct {
			ID string
			N  int
		}
		note, inSQL, inModel := tranquil.NewCommand[mark]("INSERT INTO trail (id, n) VALUES (/* ID */ 'a', /* N */ 1)"), 1, 1
		w.open(nil,
			tranquil.Declare(tranquil.Model{Name: "Memo", Permissions: tranquil.Rules{Read: "IsAdmin", Create: "IsAuthenticated"}}),
			tranquil.Declare(tranquil.Model{
				Name: "Event", Permissions: tranquil.Rules{Read: "IsAuthenticated", Create: "IsAuthenticated"},
				MCP:     &tranquil.MCP{Methods: []tranquil.Method{tranquil.Create}},
				Confirm: map[tranquil.Method]tranquil.Confirm{tranquil.Create: {}},
			}),
			tranquil.Hook("Event", tranquil.Hooks{AfterCreate: func(ctx context.Context, tx tranquil.Tx, _ *tranquil.Change) error {
				_, err := note.Exec(context.Background(), tx, mark{rand.Text(), inSQL})
				if err == nil {
					_, err = tx.Create(ctx, "Memo", tranquil.Row{"id": rand.Text(), "n": inModel})
				}
				return err
			}}))
		asked := 0
		ctx := tranquil.WithConfirm(w.Context(), func(_ context.Context, question string) (bool, error) {
			expect.Contains(w, question, "Create rows of trail, in Go code", "Create rows of Memo, in Go code")
			expect.Lacks(w, question, "777")
			if asked++; asked == 1 {
				inSQL = 7771
			} else {
				inModel = 7772
			}
			return true, nil
		})
		_, err := w.Call(ctx, ada, "events_create", tranquil.Row{"what": "party"})
		expect.NoError(w, err)
		expect.Equal(w, asked, 3)
		expect.Equal(w, w.db.Text("SELECT sum(n) FROM trail")+" "+w.db.Text("SELECT sum(n) FROM memos"), "7771 7772")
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
