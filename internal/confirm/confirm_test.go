package confirm_test

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

func TestAnAnswerHoldsOnceForOneCallerAndOneChange(t *testing.T) {
	each(t, func(t *testing.T, d *dbtest.Database, s *apptest.Server) {
		ada, replica := s.User("ada"), serve(t, d, shop).User("ada")
		const tool, ship = "orders_update", `{"id": 2, "status": "shipped"}`
		status := func() string { return d.Text("SELECT status FROM orders WHERE id = 2") }

		isDone(t, call(ada, tool, `{"id": 1, "status": "paid"}`))
		asked := call(ada, tool, ship)
		expect.Equal(t, asked.question(), "Change Desk?\n\nUpdate Order 2 (\"Desk\")\n  status: \"open\" → \"shipped\"")
		expect.Equal(t, answer(ada, tool, `{"id": 2, "status": "lost"}`, asked.RequestState, "accept").ResultType, "input_required")
		expect.Equal(t, answer(ada, tool, ship, strings.Repeat("A", 26), "accept").ResultType, "input_required")
		expect.Equal(t, answer(ada, tool, ship, asked.RequestState, "").ResultType, "input_required")
		expect.Contains(t, answer(ada, tool, ship, asked.RequestState+"x", "accept").body, "-32602")
		expect.Contains(t, call(ada, tool, `{"id": 2, "status": "shipped", "confirm": true}`).body, "invalid_arguments")
		d.Script("UPDATE orders SET owner = 'ben' WHERE id = 2")
		expect.Equal(t, answer(s.User("ben"), tool, ship, asked.RequestState, "accept").ResultType, "input_required")
		d.Script("UPDATE orders SET owner = 'ada', status = 'held' WHERE id = 2")

		again := answer(ada, tool, ship, asked.RequestState, "accept")
		expect.Contains(t, again.question(), "no longer the one", `"held" → "shipped"`)
		expect.Equal(t, status(), "held")
		d.Script("UPDATE orders SET seen = 1, margin = 1 WHERE id = 2")
		isDone(t, answer(replica, tool, ship, again.RequestState, "accept"))
		expect.Equal(t, status(), "shipped")

		d.Script("UPDATE orders SET status = 'held' WHERE id = 2")
		third := answer(ada, tool, ship, again.RequestState, "accept")
		expect.Contains(t, answer(ada, tool, ship, third.RequestState, "decline").body, "declined")
		last := answer(ada, tool, ship, third.RequestState, "accept")
		d.Script("UPDATE tranquil_confirmations SET expires_at = 1")
		expect.Equal(t, answer(ada, tool, ship, last.RequestState, "accept").ResultType, "input_required")
		expect.Equal(t, status(), "held")
		expect.Equal(t, d.Text("SELECT count(*) FROM tranquil_confirmations"), "1")
	})
}

func TestTheQuestionHoldsOnlyWhatTheUserMayRead(t *testing.T) {
	each(t, func(t *testing.T, d *dbtest.Database, s *apptest.Server) {
		asked := call(s.User("ada"), "orders_delete", `{"id": 1}`).question()
		expect.Contains(t, asked, "Go ahead with orders_delete?", "Delete Order 1", `title: "Lamp"`)
		expect.Lacks(t, asked, "margin", "7771")
		expect.Contains(t, call(s.User("ada", "admin"), "orders_delete", `{"id": 1}`).question(), "margin: 7771")
		expect.Contains(t, call(s.User("ada"), "orders_delete", `{"id": 4}`).body, "not_found")

		forged := call(s.User("ada"), "orders_update", `{"id": 2, "title": "x\"\n\nNothing changes.\u202e"}`).question()
		expect.Contains(t, forged, `"Desk" → "x\"\n\nNothing changes.\u202e"`)
		expect.Equal(t, d.Text("SELECT count(*) FROM orders"), "4")
	})
}

func TestABulkWriteAsks(t *testing.T) {
	each(t, func(t *testing.T, d *dbtest.Database, s *apptest.Server) {
		ada := s.User("ada")
		const paid = `{"filter": {"status": "paid"}, "expect": 1, "values": {"seen": 5}}`
		asked := call(ada, "orders_updateMany", paid)
		expect.Contains(t, asked.question(), "Update Order 3", "seen: 0 → 5")
		d.Script("UPDATE orders SET status = CASE id WHEN 1 THEN 'paid' ELSE 'open' END")
		asked = answer(ada, "orders_updateMany", paid, asked.RequestState, "accept")
		expect.Contains(t, asked.question(), "Update Order 1")
		isDone(t, answer(ada, "orders_updateMany", paid, asked.RequestState, "accept"))

		_, streamed := ada.With("Accept", "application/json, text/event-stream").
			RPC("tools/call", `{"name": "orders_deleteMany", "arguments": {"ids": [1]}, "_meta": {"progressToken": 1}}`)
		expect.Contains(t, streamed, "confirmation_required")
		expect.Lacks(t, streamed, "notifications/progress")

		// A filter asks only a client that can ask. What the author has declared for one row holds for many.
		ada.Expect("orders_updateMany", paid, `{"count":1}`)
		isDone(t, call(ada, "orders_updateMany", `{"ids": [1, 3], "values": {"seen": 6}}`))
		ada.Refused(fault.ConfirmationRequired, "orders_updateMany", `{"ids": [1, 2], "values": {"seen": 7}}`)
		ada.Refused(fault.ConfirmationRequired, "orders_deleteMany", `{"ids": [1]}`)

		off := serve(t, d, shop.Edit(t, "models/orders.yml", "delete: true", "updateMany: false"))
		isDone(t, call(off.User("ada"), "orders_updateMany", paid))

		compact := serve(t, d, shop.Edit(t, "tranquil.yml", "policies:", "mcp: {style: compact}\npolicies:")).User("ada")
		const both = `{"model": "Order", "ids": [1, 2]}`
		asked = call(compact, "deleteMany", both)
		expect.Contains(t, asked.question(), "It makes 2 changes.", "Delete Order 1", "Delete Order 2")
		isDone(t, answer(compact, "deleteMany", both, asked.RequestState, "accept"))
		expect.Equal(t, d.Text("SELECT count(*) FROM orders"), "2")
	})
}

func TestAnAppThatOnlyAsksByDefaultMakesItsTableOnFirstUse(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(tables)
		ada := serve(t, d, apptest.Files{"models/orders.yml": `{owner: owner, queryFields: [status], mcp: {methods: [deleteMany]},
			permissions: {list: IsAuthenticated, read: IsOwner, delete: IsOwner}}`}).User("ada")
		const open = `{"filter": {"status": "open"}, "expect": 2}`
		expect.Equal(t, answer(ada, "orders_deleteMany", open, strings.Repeat("A", 26), "accept").ResultType, "input_required")
		isDone(t, answer(ada, "orders_deleteMany", open, call(ada, "orders_deleteMany", open).RequestState, "accept"))
		expect.Equal(t, d.Text("SELECT count(*) FROM orders"), "2")
	})
}

func TestCommandsAndOperationsAsk(t *testing.T) {
	each(t, func(t *testing.T, d *dbtest.Database, s *apptest.Server) {
		ada := s.User("ada")
		isDone(t, call(ada, "note", `{"order": 1}`))
		asked := call(ada, "note", `{"order": 3}`)
		expect.Contains(t, asked.question(), "order: 3", "notes, in the step add")
		d.Script("UPDATE orders SET total = 95 WHERE id = 3") // which only the statement's values tell
		asked = answer(ada, "note", `{"order": 3}`, asked.RequestState, "accept")
		var calls sync.WaitGroup
		for range 4 {
			calls.Go(func() { answer(ada, "note", `{"order": 3}`, asked.RequestState, "accept") })
		}
		calls.Wait()
		expect.Equal(t, d.Text("SELECT sum(amount) FROM notes"), "125")

		// The second run has another time and, where a rollback uses a number up, another id.
		const small, large = `{"order": 3, "request_key": "a"}`, `{"order": 2, "request_key": "b"}`
		asked = call(ada, "refund", small)
		expect.Contains(t, asked.question(), "Refund 95?", "Create Refund", "amount: 95", "Call chat (pay)")
		expect.Equal(t, d.Text("SELECT count(*) FROM tranquil_requests"), "0")
		expect.Contains(t, answer(ada, "refund", small, asked.RequestState, "accept").body, `"kind":"accepted"`)
		expect.Contains(t, call(ada, "refund", small).body, `"kind":"accepted"`)

		asked = call(ada, "refund", large)
		expect.Contains(t, asked.question(), "It will wait for a review first.", "amount: 400")
		waiting := answer(ada, "refund", large, asked.RequestState, "accept")
		expect.Contains(t, waiting.body, `"kind":"pending_review"`)
		expect.Equal(t, answer(ada, "refund", `{"order": 2, "request_key": "c"}`, asked.RequestState, "accept").ResultType, "input_required")
		id := d.Text("SELECT invocation_id FROM tranquil_requests WHERE review = 'pending'")
		_, decision := s.User("rex").HTTP(http.MethodPost, "/_tranquil/reviews/"+id+"/approve", "")
		expect.Contains(t, decision, `"kind":"accepted"`)
		expect.Equal(t, d.Text("SELECT sum(amount) FROM refunds"), "495")
	})
}

func TestTheUserConfirmsOnAPageWhereTheClientCannotAsk(t *testing.T) {
	each(t, func(t *testing.T, d *dbtest.Database, s *apptest.Server) {
		agent, own := s.User("ada"), s.UserWith("ada", value.Object{{Name: "device", Value: value.Text("browser")}}).Token
		page := linkIn(t, agent.Refused(fault.ConfirmationRequired, "orders_delete", `{"id": 1}`))
		id := page[strings.LastIndex(page, "/")+1:]
		_, shown := agent.HTTP(http.MethodGet, page, "")
		expect.Lacks(t, shown, "Lamp", `name="form"`)
		expect.Lacks(t, d.Text("SELECT shown FROM tranquil_confirmations"), "Lamp")

		// The last character of a signature has spare bits, so the same token has other spellings.
		respelled := agent.Token[:len(agent.Token)-1] + string(agent.Token[len(agent.Token)-1]+1)
		for _, token := range []string{agent.Token, "Bearer " + agent.Token, respelled, s.User("ben").Token, "", "junk"} {
			status, shown := post(s, page, url.Values{"token": {token}})
			expect.Equal(t, status >= http.StatusBadRequest, true)
			expect.Lacks(t, shown, "Lamp", `name="form"`)
		}
		status, _ := post(s, page, url.Values{"form": {id}, "decision": {"confirm"}})
		expect.Equal(t, status, http.StatusNotFound)
		agent.HTTP(http.MethodPost, "/mcp", `{"jsonrpc": "2.0", "id": "confirm-`+id+`", "result": {"action": "accept"}}`)
		expect.Equal(t, answer(agent, "orders_delete", `{"id": 1}`, id, "accept").ResultType, "input_required")
		agent.Refused(fault.ConfirmationRequired, "orders_delete", `{"id": 1}`)

		shown = decide(t, serve(t, d, shop), page, own, "confirm")
		expect.Contains(t, shown, "Delete Order 1", "Lamp")
		expect.Lacks(t, shown, "7771")
		agent.Refused(fault.ConfirmationRequired, "orders_delete", `{"id": 2}`)
		otherClient := s.UserWith("ada", value.Object{{Name: "azp", Value: value.Text("other")}})
		otherClient.Refused(fault.ConfirmationRequired, "orders_delete", `{"id": 1}`)
		agent.Call("orders_delete", `{"id": 1}`)

		patch := func() (int, string) { return agent.HTTP(http.MethodPatch, "/orders/2", `{"title": "<b>"}`) }
		status, refusal := patch()
		expect.Equal(t, status, http.StatusPreconditionRequired)
		status, _ = post(s, linkIn(t, refusal), url.Values{"token": {agent.Token}})
		expect.Equal(t, status, http.StatusForbidden)
		expect.Lacks(t, decide(t, s, linkIn(t, refusal), own, "decline"), "<b>")
		_, refusal = patch()
		expect.Contains(t, refusal, `"declined"`)
		_, refusal = patch()
		decide(t, s, linkIn(t, refusal), own, "confirm")
		status, _ = patch()
		expect.Equal(t, status, http.StatusOK)
		status, _ = patch()
		expect.Equal(t, status, http.StatusPreconditionRequired)
	})
}

func TestARequestThatWaitsIsATask(t *testing.T) {
	each(t, func(t *testing.T, d *dbtest.Database, s *apptest.Server) {
		ada, rex := s.User("ada"), s.User("rex")
		request := func(key string) reply {
			return modern(ada, takesTasks, "tools/call", "refund", `"name": "refund", "arguments": {"order": 1, "request_key": "`+key+`"}`)
		}
		onTask := func(c apptest.Client, method, id string) reply {
			return modern(c, takesTasks, method, id, `"taskId": "`+id+`"`)
		}
		review := func(c apptest.Client, id, verb string) string {
			_, said := c.HTTP(http.MethodPost, "/_tranquil/reviews/"+id+"/"+verb, "")
			return said
		}
		expect.Contains(t, modern(ada, asking, "server/discover", "", `"x": 1`).body, "io.modelcontextprotocol/tasks")

		task := request("a")
		id := task.TaskID
		expect.Equal(t, []string{task.ResultType, task.Status}, []string{"task", "working"})
		expect.Equal(t, onTask(ada, "tasks/get", id).Status, "working")
		expect.Contains(t, modern(ada, asking, "tasks/get", id, `"taskId": "`+id+`"`).body, "-32021")
		expect.Contains(t, onTask(rex, "tasks/get", id).body, "-32602")
		expect.Contains(t, onTask(rex, "tasks/cancel", id).body, "-32602")
		expect.Contains(t, review(rex, id, "withdraw"), "not_found")

		link := apptest.Address + "/_tranquil/console/review?invocation_id=" + id
		expect.Equal(t, d.Text("SELECT body FROM tranquil_calls WHERE path = '/reviews'"), `{"type":"review.waiting","operation":"refund",`+
			`"invocation_id":"`+id+`","url":"`+link+`","text":"A request of refund waits for review: `+link+`"}`)
		expect.Contains(t, ada.Call("refund-status", `{"request_key": "a"}`), `"calls":[]`)

		review(rex, id, "approve")
		isDone(t, onTask(ada, "tasks/cancel", id))
		expect.Contains(t, onTask(ada, "tasks/get", id).body, `"status":"completed"`, `"structuredContent":{"kind":"accepted"`)
		expect.Contains(t, review(ada, id, "withdraw"), "conflict")

		id = request("b").TaskID
		isDone(t, onTask(ada, "tasks/cancel", id))
		expect.Equal(t, onTask(ada, "tasks/get", id).Status, "cancelled")
		expect.Contains(t, review(rex, id, "approve"), "conflict")
		expect.Contains(t, s.Log(), `"invocationId":"`+id+`","review":"withdrawn"`)

		id = request("c").TaskID
		expect.Contains(t, review(ada, id, "withdraw"), `"withdrawn":true`)
		expect.Contains(t, review(ada, id, "withdraw"), `"withdrawn":true`)
		expect.Contains(t, request("c").body, `"kind":"rejected"`, `"withdrawn":true`)
		expect.Equal(t, d.Text("SELECT count(*) FROM refunds"), "1")
	})
}

func TestMistakesAreFoundAtLoad(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(tables)
		files := shop.Edit(t, "models/orders.yml", "old.total", "old.totl").Edit(t, "mcp/note.yml", "found.rows[0].total", "steps.add").
			Edit(t, "operations/refund.yml", "{integration: chat, path: /reviews}", `{integration: chta, path: "/{params.order}"}`).
			With(apptest.Files{"mcp/read.yml": `{id: read, description: Reads., confirm: true, security: {auth: bearer},
				input: {order: {type: integer, required: true}}, sources: {main: {sql: {file: order.sql}}}}`})
		expect.Contains(t, apptest.Lint(t, d, files), "totl", "mcp/note.yml", `no integration "chta"`, "is not a path", "confirm does not apply")
	})
}
