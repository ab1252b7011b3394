package confirm_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/value"
)

func TestNoOptionOfACallSkipsTheQuestion(t *testing.T) {
	each(t, func(t *testing.T, d *dbtest.Database, s *apptest.Server) {
		ada := s.User("ada")
		state := call(ada, "orders_delete", `{"id": 1}`).RequestState
		for _, query := range []string{"", "?preview=true", "?confirm=true", "?requestState=" + state} {
			status, _ := ada.With("Idempotency-Key", "k").With("Mcp-Session-Id", "x.asks").HTTP(http.MethodDelete, "/orders/1"+query, "")
			expect.Equal(t, status >= http.StatusBadRequest, true)
		}
		for _, more := range []string{
			`"_meta": {"tranquil/recover": true, "tranquil/requestKey": "k"}`,
			`"requestState": "` + state + `", "inputResponses": {"confirm": {"action": "accept"}}`,
		} {
			_, reply := ada.RPC("tools/call", `{"name": "orders_delete", "arguments": {"id": 1}, `+more+`}`)
			expect.Contains(t, reply, `"isError":true`)
		}
		const refund = `{"order": 3, "request_key": "a"}`
		status, _ := ada.HTTP(http.MethodPost, "/_tranquil/operations/refund", refund)
		expect.Equal(t, status, http.StatusPreconditionRequired)
		_, preview := ada.HTTP(http.MethodPost, "/_tranquil/operations/refund?preview=true", refund)
		expect.Contains(t, preview, `"kind":"preview"`)

		expect.Equal(t, d.Text("SELECT count(*) FROM orders"), "4")
		for _, table := range []string{"refunds", "tranquil_requests", "tranquil_calls"} {
			expect.Equal(t, d.Text("SELECT count(*) FROM "+table), "0")
		}
		expect.Lacks(t, s.Log(), `"writes"`, `"confirmed"`, state)
		isDone(t, answer(ada, "orders_delete", `{"id": 1}`, state, "accept"))
		expect.Contains(t, s.Log(), `"confirmed":true,"writes":[{"model":"Order"`)

		_, refusal := ada.HTTP(http.MethodDelete, "/orders/2", "")
		decide(t, s, linkIn(t, refusal), s.UserWith("ada", value.Object{{Name: "own", Value: value.Bool(true)}}).Token, "decline")
		expect.Contains(t, s.Log(), `"msg":"confirmation","mcpTool":"orders_delete","userId":"ada","accepted":false`)

		bens := call(s.User("ben"), "orders_delete", `{"id": 4}`).RequestState
		for range 55 {
			state = call(ada, "orders_delete", `{"id": 2}`).RequestState
		}
		expect.Equal(t, d.Text("SELECT count(*) FROM tranquil_confirmations"), "51")
		isDone(t, answer(ada, "orders_delete", `{"id": 2}`, state, "accept"))
		isDone(t, answer(s.User("ben"), "orders_delete", `{"id": 4}`, bens, "accept"))
	})
}

func TestTheQuestionDoesNotMislead(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		long := strings.Repeat("x", 600)
		d.Script(`CREATE TABLE pages (id INTEGER PRIMARY KEY, body TEXT);
			CREATE TABLE marks (id {key}, page INTEGER, FOREIGN KEY (page) REFERENCES pages (id) ON DELETE CASCADE);
			INSERT INTO pages VALUES (1, '` + long + ` pay Ada')`)
		ada := serve(t, d, apptest.Files{
			"tranquil.yml": apptest.Settings + "policies: {anyone: IsAuthenticated, admins: IsAdmin}",
			"models/pages.yml": `{name: Page, confirm: {}, mcp: {methods: [update, delete]},
				permissions: {list: IsAuthenticated, read: IsAuthenticated, update: IsAuthenticated, delete: IsAuthenticated}}`,
			"mcp/touch.yml": `{id: touch, recipe: command-json, description: Touches., security: {policy: anyone}, confirm: true,
				input: {body: {default: plain}, pin: {widget: password}, rate: {default: s3cret, policy: admins}},
				steps: [{id: touch, update: {model: Page, id: 1, values: {body: params.body}}}]}`,
		}).User("ada")
		expect.Contains(t, call(ada, "pages_update", `{"id": 1, "body": "`+long+` pay Eve"}`).question(), `x pay Ada" → `, `x pay Eve"`)
		expect.Contains(t, call(ada, "pages_delete", `{"id": 1}`).question(), "may also delete rows of marks.")
		asked := call(ada, "touch", `{"pin": "4711"}`).question()
		expect.Contains(t, asked, `body: "plain"`)
		expect.Lacks(t, asked, "rate", "s3cret", "4711")
	})
}

func TestAReturnedAmountIsNotTakenForAGeneratedID(t *testing.T) {
	t.Parallel()
	d := dbtest.New(t, "sqlite")
	d.Script(tables)
	ada := serve(t, d, shop.With(apptest.Files{"operations/pay.yml": `
id: pay
description: Pays.
mcp: true
security: {policy: anyone}
confirm: true
steps:
  - id: add
    sql:
      text: INSERT INTO notes (amount) SELECT sum(total) FROM orders RETURNING id, amount
      unguarded: {tables: [notes, orders], reason: A test.}
calls: [{id: pay, integration: chat, body: {note: "'Note N-' + steps.add.rows[0].id", amount: "steps.add.rows[0].amount"}}]
`})).User("ada")
	const pay = `{"request_key": "a"}`
	asked := call(ada, "pay", pay)
	d.Script("UPDATE orders SET total = 9000 WHERE id = 1")
	asked = answer(ada, "pay", pay, asked.RequestState, "accept")
	expect.Contains(t, asked.question(), "no longer the one")
	d.Script("INSERT INTO notes (amount) VALUES (0)")
	expect.Contains(t, answer(ada, "pay", pay, asked.RequestState, "accept").body, `"kind":"accepted"`)
}

type receiver chan string

func (r receiver) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(request.Body)
	r <- fmt.Sprint(request.URL.Path, " ", string(body))
	return httptest.NewRecorder().Result(), err
}

func TestANoticeIsSentAndATaskStaysAtItsEndpoint(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(tables)
		options, sent := shop.With(apptest.Files{
			"operations/other.yml": `{id: other, description: Notes., security: {policy: anyone},
				steps: [{id: add, sql: {text: "INSERT INTO notes (amount) VALUES (1)", unguarded: {tables: [notes], reason: A test.}}}]}`,
			"servers/other.yml": "{description: Other., tools: {other: {operation: other}}}",
			"servers/desk.yml":  "{description: Refunds., tools: {give_back: {operation: refund}}}",
		}).Options(d), make(receiver, 2)
		options.Transport = sent
		s := apptest.ServeOptions(t, options)
		ada := s.User("ada")
		id := modern(ada, takesTasks, "tools/call", "refund", `"name": "refund", "arguments": {"order": 1, "request_key": "a"}`).TaskID
		expect.Contains(t, <-sent, `/reviews {"type":"review.waiting"`, id)

		for _, method := range []string{"tasks/get", "tasks/cancel"} {
			expect.Contains(t, modern(ada.At("/mcp/other"), takesTasks, method, id, `"taskId": "`+id+`"`).body, "-32602")
		}
		expect.Equal(t, modern(ada.At("/mcp/desk"), takesTasks, "tasks/get", id, `"taskId": "`+id+`"`).Status, "working")
		expect.Contains(t, modern(ada, asking, "subscriptions/listen", "", `"notifications": {"taskIds": ["`+id+`"]}`).body, "-32021")

		s.User("rex").HTTP(http.MethodPost, "/_tranquil/reviews/"+id+"/approve", "")
		expect.Contains(t, <-sent, `{"refund":`)
	})
}

func TestAnUndoAsksAsItsWriteWould(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(tables)
		s := serve(t, d, shop.Edit(t, "models/orders.yml", "rest:", "history: true\nrest:"))
		ada := s.User("ada")
		undoLatest := func() (int, string) {
			_, history := ada.HTTP(http.MethodGet, "/orders/_history", "")
			return ada.HTTP(http.MethodPost, "/orders/_undo", "{"+regexp.MustCompile(`"change":"[^"]+"`).FindString(history)+"}")
		}
		ada.Call("orders_update", `{"id": 1, "status": "paid"}`)
		status, _ := undoLatest()
		expect.Equal(t, status, http.StatusOK)

		ada.Call("orders_create", `{"title": "Vase"}`)
		_, refusal := undoLatest()
		expect.Equal(t, d.Text("SELECT count(*) FROM tranquil_changes"), "3")
		own := s.UserWith("ada", value.Object{{Name: "own", Value: value.Bool(true)}}).Token
		expect.Contains(t, decide(t, s, linkIn(t, refusal), own, "confirm"), "Delete Order", "Vase")
		status, _ = undoLatest()
		expect.Equal(t, status, http.StatusOK)
		expect.Equal(t, d.Text("SELECT count(*) FROM orders"), "4")
	})
}
