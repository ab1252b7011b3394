package operation_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/store/frozen"
	"github.com/tranquil/tranquil/internal/value"
)

const (
	storesSchema = `
CREATE TABLE payments (id {key}, store BIGINT NOT NULL DEFAULT 1, amount BIGINT CHECK (amount < 1000), card TEXT);
CREATE TABLE parts (id {key}, payment_id BIGINT NOT NULL REFERENCES payments (id));
INSERT INTO payments (store, amount, card) VALUES (1, 5, 'SECRET'), (2, 6, 'SECRET');`
	adjust = "operations/adjust.yml"
	update = "{id: s, update: {model: Payment, id: params.id, values: {amount: params.amount}}}"
)

// stores is an app whose operation has some steps, and in which each user reads one store's payments.
func stores(steps string) apptest.Files {
	return apptest.Files{
		"tranquil.yml": apptest.Settings + "policies: {anyone: IsAuthenticated}\n",
		"models/payment.yml": `name: Payment
table: payments
permissions:
  list: IsAuthenticated
  read: row.store == principal.claim.store
  create: IsAuthenticated
  update: IsAuthenticated
  delete: IsAuthenticated
fields: {card: {read: {role: cashier}}}
`,
		"models/part.yml": "permissions: {read: row.payment_id.store == principal.claim.store, create: IsAuthenticated}",
		adjust: `id: adjust
description: Adjust a payment.
mcp: true
security: {policy: anyone}
review: {when: params.amount > 10, policy: anyone}
input: {id: {type: integer, required: true}, amount: {type: integer, required: true}, card: {}}
steps: [` + steps + "]\n",
	}
}

func ofStore(s *apptest.Server, subject string, store int, roles ...string) apptest.Client {
	return s.UserWith(subject, value.Object{{Name: "store", Value: value.Int(store)}}, roles...)
}

// ask makes a request that waits, and gives the start of the routes that decide it.
func ask(t *testing.T, s *apptest.Server, arguments string) string {
	ann := ofStore(s, "ann", 1, "cashier").With("Idempotency-Key", "k")
	return "POST " + reviews + "/" + member(send(t, ann, 200, "POST /_tranquil/operations/adjust", arguments), "invocation_id")
}

// forgetRows stores the waiting request as the first format did.
func forgetRows(d *dbtest.Database) {
	held := expect.Must(frozen.Thaw(d.Text("SELECT held FROM tranquil_requests")))
	d.Script("UPDATE tranquil_requests SET held = '" + frozen.Freeze(held.Without("rows")) + "'")
}

func expectHidden(t *testing.T, reviewer apptest.Client, route string) {
	t.Helper()
	expect.Equal(t, send(t, reviewer, 200, "GET "+reviews+"?limit=1", ""), `{"data":[]}`)
	for _, verb := range []string{"/preview", "/approve", "/reject"} {
		expect.Equal(t, send(t, reviewer, 404, route+verb, ""), send(t, reviewer, 404, "POST "+reviews+"/nothing"+verb, ""))
	}
}

func byHand(sql string) string {
	return fmt.Sprintf("{id: s, sql: {text: %q, trusted: It is checked by a person.}}", sql)
}

func TestARequestExistsOnlyForThoseWhoReadItsRows(t *testing.T) {
	const (
		old     = `"old":{"id":1,"store":1,"amount":5}`
		changed = old + `,"row":{"id":1,"store":1,"amount":77}`
		create  = "{id: s, create: {model: Payment, values: {amount: params.amount}}}"
		set     = "UPDATE payments SET amount = /* amount */ 1 WHERE id = /* id */ 1"
		upsert  = "INSERT INTO payments (id, amount) VALUES (/* id */ 1 + %d, /* amount */ 1) ON CONFLICT (id) DO UPDATE SET amount = 77"
	)
	for name, c := range map[string]struct{ steps, preview, sum string }{
		"update":          {update, changed, "83"},
		"move away":       {"{id: s, update: {model: Payment, id: params.id, values: {store: '2'}}}", old + `,"row":null`, "11"},
		"create":          {create, `"store":1,"amount":77}`, "88"},
		"create a family": {create + ", {id: p, create: {model: Part, values: {payment_id: steps.s.row.id}}}", `"model":"Part"`, "88"},
		"delete":          {"{id: s, delete: {model: Payment, id: params.id}}", old, "6"},
		"SQL update":      {byHand(set), changed, "83"},
		"SQL returning":   {byHand(set + " RETURNING id"), changed, "83"},
		"SQL insert":      {byHand("INSERT INTO payments (amount) VALUES (/* amount */ 1)"), `"store":1,"amount":77}`, "88"},
		"SQL upsert":      {byHand(fmt.Sprintf(upsert, 0)), changed, "83"},
		"SQL new upsert":  {byHand(fmt.Sprintf(upsert, 8)), `"old":null`, "88"},
		"SQL delete":      {byHand("DELETE FROM payments WHERE id = /* id */ 1"), old + `,"row":null`, "6"},
	} {
		t.Run(name, func(t *testing.T) {
			dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
				d.Script(storesSchema)
				s := apptest.Serve(t, d, stores(d.SQL(c.steps)))
				route, near := ask(t, s, `{"id":1,"amount":77}`), ofStore(s, "near", 1)
				for range 2 {
					expectHidden(t, ofStore(s, "far", 2), route)
					expectHidden(t, ofStore(s, "far", 2, "admin"), route)
					expect.Contains(t, send(t, near, 200, "GET "+reviews, ""), `"operation":"adjust"`)
					preview := send(t, near, 200, route+"/preview", "")
					expect.Contains(t, preview, c.preview)
					expect.Lacks(t, preview, "SECRET")
					forgetRows(d)
				}
				near = near.With("Idempotency-Key", "k")
				expect.Equal(t, send(t, near, 200, route+"/approve", ""), send(t, near, 200, route+"/approve", ""))
				send(t, ofStore(s, "near", 1), 409, route+"/approve", "")
				expect.Equal(t, d.Text("SELECT sum(amount) FROM payments"), c.sum)
			})
		})
	}
}

func TestWaitingUsesUpNoSerialNumber(t *testing.T) {
	eachShop(t, shopFiles, func(t *testing.T, s *shop) {
		route := s.pending(s.ann, asking("k", 11, "500"))
		expect.Contains(t, send(t, s.rex, 200, "GET "+reviews, ""), `"amount":"500"`)
		send(t, s.rex, 200, route+"/approve", "")
		expect.Equal(t, s.Text("SELECT id FROM refunds"), "1")
	})
}

func TestSQLWhoseRowsAreUnknownNeedsAReaderOfAllRows(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(storesSchema)
		untold := "UPDATE payments SET amount = 0 WHERE id = 1 ORDER BY id LIMIT 1"
		if name := d.Engine.Dialect().Name(); name == "postgres" {
			untold = "WITH paid AS (UPDATE payments SET amount = 0 WHERE id = 1) SELECT 1 AS one"
		} else if name == "sqlite" {
			t.Skip("SQLite can tell the rows of every write")
		}
		s := apptest.Serve(t, d, stores(byHand(untold)))
		route := ask(t, s, `{"id":1,"amount":77}`)
		expectHidden(t, ofStore(s, "near", 1), route)
		d.Script("UPDATE payments SET store = 1")
		send(t, ofStore(s, "near", 1), 200, route+"/approve", "")
	})
}

func TestARequestThatCannotRunStaysHiddenAndCanBeRejected(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(storesSchema)
		s := apptest.Serve(t, d, stores(update))
		for _, c := range []struct {
			arguments string
			deployed  apptest.Files
			forgets   bool
		}{
			{`{"id":1,"amount":5000}`, stores(update), false},
			{`{"id":1,"amount":77}`, stores(strings.Replace(update, "params.amount", "params.amount + 1", 1)), true},
			{`{"id":1,"amount":77}`, stores(update).Edit(t, adjust, "id: adjust", "id: renamed"), false},
		} {
			d.Script("DELETE FROM tranquil_requests")
			route, later := ask(t, s, c.arguments), apptest.Serve(t, d, c.deployed)
			if c.forgets {
				forgetRows(d)
			}
			if later.Current().Operations.Find("adjust") != nil {
				expectHidden(t, ofStore(later, "far", 2), route)
			}
			root := ofStore(later, "root", 2, "admin")
			expect.Contains(t, send(t, root, 200, "GET "+reviews, ""), `"arguments":{},"withheld":["id","amount"]`)
			expect.Contains(t, send(t, ofStore(later, "near", 1, "admin"), 200, "GET "+reviews, ""), `"arguments":{"id":1,`)
			send(t, ofStore(later, "near", 1, "admin"), 200, route+"/reject", "")
		}
	})
}

func TestApprovalJudgesTheRowsOfThatMoment(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(storesSchema)
		s := apptest.Serve(t, d, stores(byHand("UPDATE payments SET card = NULL WHERE amount = 5")))
		route := ask(t, s, `{"id":1,"amount":77}`)
		d.Script("UPDATE payments SET amount = 5")
		send(t, ofStore(s, "near", 1), 404, route+"/preview", "")
		send(t, ofStore(s, "near", 1), 404, route+"/approve", "")
		expect.Equal(t, d.Text("SELECT count(card) FROM payments"), "2")
	})
}

func TestAnArgumentIsWithheldWithTheFieldThatItFills(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(storesSchema)
		s := apptest.Serve(t, d, stores(strings.Replace(update, "values: {", "values: {card: params.card, ", 1)))
		route, near := ask(t, s, `{"id":1,"amount":77,"card":"4242"}`), ofStore(s, "near", 1)
		for range 2 {
			expect.Contains(t, send(t, near, 200, "GET "+reviews, ""), `"arguments":{"id":1,"amount":77},"withheld":["card"]`)
			expect.Lacks(t, send(t, near, 200, route+"/preview", ""), "card")
			expect.Contains(t, send(t, ofStore(s, "cy", 1, "cashier"), 200, "GET "+reviews, ""), `"card":"4242"`)
			forgetRows(d)
		}
	})
}

func TestAResultMadeOverRESTKeepsExcludedFieldsFromAgents(t *testing.T) {
	for result, shown := range map[string]bool{
		"steps.s.row.amount + params.id": true,
		"steps.s.row.card":               false,
		"steps.s.row":                    false,
		"q.rows[0].loud":                 false,
	} {
		files := stores(update).Edit(t, "models/payment.yml", "fields: {card: {read: {role: cashier}}}", "mcp: {excludeFields: [card]}").
			Edit(t, adjust, "steps:", fmt.Sprintf(`sources:
  q: {sql: {text: "SELECT upper(j.card) AS loud FROM (SELECT * FROM payments) AS j WHERE id = /* id */ 1"}}
result: {x: %q}
steps:`, result))
		dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
			d.Script(storesSchema)
			s := apptest.Serve(t, d, files)
			ann := ofStore(s, "ann", 1, "cashier").With("Idempotency-Key", "k")
			replays := func(arguments string) {
				overREST, overMCP := send(t, ann, 200, "POST /_tranquil/operations/adjust", arguments), ann.Call("adjust", arguments)
				expect.Equal(t, member(overREST, "kind"), "accepted")
				if !shown {
					expect.Contains(t, overREST, "SECRET")
					overREST = `{"kind":"accepted_result_omitted","invocation_id":"` + member(overREST, "invocation_id") + `"}`
				}
				expect.Equal(t, overMCP, overREST)
			}
			replays(`{"id":1,"amount":7}`)
			d.Script("UPDATE tranquil_requests SET held = NULL") // as in the first format
			replays(`{"id":1,"amount":7}`)
			d.Script("DELETE FROM tranquil_requests")
			send(t, ofStore(s, "near", 1), 200, ask(t, s, `{"id":1,"amount":77}`)+"/approve", "")
			replays(`{"id":1,"amount":77}`)
		})
	}
}

func TestAQuotedKeyIsTheSameKey(t *testing.T) {
	eachShop(t, shopFiles, func(t *testing.T, s *shop) {
		receipt := send(t, s.ann.With("Idempotency-Key", `"k1"`), 200, "POST "+path, `{"buyer":1,"order":10,"amount":"1"}`)
		s.ann.Expect("refund", asking("k1", 10, "1"), receipt)
		expect.Equal(t, send(t, s.ann, 200, "GET "+path+"/requests/k1", ""), receipt)
		s.expectRefunds("1")
	})
}

func TestAReviewCoversEveryItemOfALoop(t *testing.T) {
	files := stores(`{id: s, forEach: params.parts, create: {model: Payment, values: {store: item.store, card: item.card}}}`).
		Edit(t, adjust, "card: {}}", "parts: {type: array, items: {type: object, fields: {store: {type: integer}, card: {}}}}}")
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(storesSchema)
		s := apptest.Serve(t, d, files)
		near := ofStore(s, "near", 1)
		send(t, near, 404, ask(t, s, `{"id":1,"amount":77,"parts":[{"store":1},{"store":2}]}`)+"/approve", "")
		d.Script("DELETE FROM tranquil_requests")
		route := ask(t, s, `{"id":1,"amount":77,"parts":[{"store":1,"card":"4242"},{"store":1}]}`)
		expect.Contains(t, send(t, near, 200, "GET "+reviews, ""), `"withheld":["parts"]`)
		expect.Equal(t, strings.Count(send(t, near, 200, route+"/preview", ""), `"action":"create"`), 2)
		send(t, near, 200, route+"/approve", "")
		expect.Equal(t, d.Text("SELECT count(*) FROM payments"), "4")
	})
}
