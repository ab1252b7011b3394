package operation_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/value"
)

const reviews = "/_tranquil/reviews"

// pending makes a request that waits, and gives the start of the routes that decide it.
func (s *shop) pending(c apptest.Client, arguments string) (route string) {
	s.tb.Helper()
	receipt := c.Call("refund", arguments)
	id := member(receipt, "invocation_id")
	expect.Equal(s.tb, receipt, `{"kind":"pending_review","invocation_id":"`+id+`"}`)
	return "POST " + reviews + "/" + id
}

func TestARequestIsApprovedOnce(t *testing.T) {
	eachShop(t, shopFiles, func(t *testing.T, s *shop) {
		route := s.pending(s.ann, asking("k", 11, "500.10"))
		expect.Equal(t, s.pending(s.ann, asking("k", 11, "500.1")), route)
		expect.Contains(t, s.ann.Call("refund-status", `{"request_key":"k"}`), `"review":"pending","calls":[]`)
		expect.Contains(t, send(t, s.rex, 200, "GET "+reviews, ""), `"requester":{"user":"ann"}`,
			`"arguments":{"buyer":1,"order":11,"amount":"500.10"}`)
		earlier := member(s.ann.Call("refund", asking("meanwhile", 10, "1")), "accepted_revision")

		statuses := make([]int, 6)
		var racers sync.WaitGroup
		for i := range statuses {
			racers.Go(func() {
				var reply string
				if statuses[i], reply = s.rex.HTTP("POST", strings.TrimPrefix(route, "POST ")+"/approve",
					""); member(reply, "result") != "" {
					t.Errorf("the reviewer was shown the requester's result: %s", reply)
				}
			})
		}
		racers.Wait()
		slices.Sort(statuses)
		expect.Equal(t, fmt.Sprint(statuses), "[200 409 409 409 409 409]")
		send(t, s.rex, 409, route+"/reject", "")

		receipt := s.ann.Call("refund", asking("k", 11, "500.10"))
		if member(receipt, "kind") != "accepted" || member(receipt, "accepted_revision") <= earlier ||
			!strings.HasSuffix(route, member(receipt, "invocation_id")) {
			t.Errorf("after revision %s came %s", earlier, receipt)
		}
		s.flush()
		expect.Contains(t, s.ann.Call("refund-status", `{"request_key":"k"}`), `"review":"approved"`, `"published"`)
		expect.Contains(t, s.bank.received(), `"amount":"500.10"`)
		expect.Equal(t, send(t, s.rex, 200, "GET "+reviews, ""), `{"data":[]}`)
		s.expectRefunds("2")
	})
}

func TestRejection(t *testing.T) {
	eachShop(t, shopFiles, func(t *testing.T, s *shop) {
		byHand, byRefusal := s.pending(s.ann, asking("a", 11, "500")), s.pending(s.ann, asking("b", 11, "500"))
		send(t, s.rex, 200, byHand+"/reject", `{"reason":"Looks odd."}`)
		s.ann.Call("refund", asking("c", 11, "450"))
		expect.Contains(t, send(t, s.rex, 200, byRefusal+"/approve", ""), `"kind":"rejected"`, "Too much.")
		for key, route := range map[string]string{"a": byHand, "b": byRefusal} {
			s.ann.Expect("refund", asking(key, 11, "500"),
				`{"kind":"rejected","invocation_id":"`+route[strings.LastIndex(route, "/")+1:]+`"}`)
			expect.Contains(t, s.ann.Call("refund-status", `{"request_key":"`+key+`"}`), `"review":"rejected","calls":[]`)
			send(t, s.rex, 409, route+"/approve", "")
		}
		s.expectRefunds("1")
	})
}

func TestOldClaimsApproveNothing(t *testing.T) {
	eachShop(t, shopFiles, func(t *testing.T, s *shop) {
		ageByDays := func(days int) {
			s.Script(fmt.Sprintf("UPDATE tranquil_requests SET created_at = created_at - %d", days*24*3600*1000))
		}
		old := s.pending(s.ann, asking("old", 11, "500"))
		ageByDays(2)
		recent := s.pending(s.ann, asking("recent", 11, "500"))
		ageByDays(6)
		for _, verb := range []string{"/preview", "/approve"} {
			expect.Contains(t, send(t, s.rex, 409, old+verb, ""), "operations.maxWait")
		}
		s.expectRefunds("0")
		send(t, s.rex, 200, old+"/reject", "")
		send(t, s.rex, 200, recent+"/approve", "")
		s.expectRefunds("1")
	})
}

func TestAnApprovalNoticesANewTrigger(t *testing.T) {
	s := openShop(t, dbtest.New(t, "sqlite"), shopFiles)
	route := s.pending(s.ann, asking("k", 11, "500"))
	s.Script("CREATE TRIGGER t AFTER INSERT ON refunds BEGIN DELETE FROM orders WHERE id = 10; END")
	for _, verb := range []string{"/preview", "/approve"} {
		expect.Contains(t, send(t, s.rex, 503, route+verb, ""), "has just changed")
	}
	s.expectRefunds("0")
}

func TestWhoMayReview(t *testing.T) {
	eachShop(t, shopFiles, func(t *testing.T, s *shop) {
		inTenant := func(subject, tenant string) apptest.Client {
			return s.UserWith(subject, value.Object{{Name: "tenant_id", Value: value.Text(tenant)}})
		}
		s.grant("user:ann", "operation:reviewer", "")
		s.grant("user:far", "operation:reviewer", "")
		s.grant("user:far", "buyer:watcher", "2")
		s.grant("user:onlooker", "buyer:watcher", "1")
		route := s.pending(inTenant("ann", "north"), asking("k", 11, "500"))
		for _, c := range []struct {
			apptest.Client
			status int
		}{
			{inTenant("ann", "north"), 403}, {inTenant("onlooker", "north"), 403}, {inTenant("far", "north"), 404},
			{inTenant("rex", "south"), 404}, {s.rex, 404},
		} {
			for _, verb := range []string{"/approve", "/reject", "/preview"} {
				send(t, c.Client, c.status, route+verb, "")
			}
			expect.Equal(t, send(t, c.Client, 200, "GET "+reviews, ""), `{"data":[]}`)
		}
		send(t, s.Anonymous(), 401, route+"/approve", "")
		send(t, s.rex, 404, "POST "+reviews+"/nothing/approve", "")
		s.expectRefunds("0")
		send(t, inTenant("rex", "north"), 200, route+"/approve", "")
	})
}

func TestApprovalTakesTheGrantsOfTheMoment(t *testing.T) {
	eachShop(t, shopFiles, func(t *testing.T, s *shop) {
		host := s.host()
		agent, id := s.session(host, 1)
		s.Script("UPDATE orders SET total = 5000")
		byUser, bySession := s.pending(s.ann, asking("k", 11, "500")), s.pending(agent, `{"request_key":"k","order":11,"amount":"500"}`)
		send(t, host, 204, "DELETE /mcp/help/sessions/"+id, "")
		for route, grants := range map[string][][3]string{
			byUser:    {{"user:ann", "buyer:agent", ""}, {"user:ann", "operation:user", "refund"}},
			bySession: {{"service:chat", "buyer:issuer", ""}, {"service:chat", "operation:issuer", "refund"}},
		} {
			for _, g := range grants {
				s.revoke(g[0], g[1], g[2])
				expect.Contains(t, send(t, s.rex, 403, route+"/approve", ""), "The requester may no longer")
				s.grant(g[0], g[1], g[2])
			}
			send(t, s.rex, 200, route+"/approve", "")
		}
		s.expectRefunds("2")
	})
}

func TestApprovalAfterADeploy(t *testing.T) {
	eachShop(t, shopFiles, func(t *testing.T, s *shop) {
		first, second := s.pending(s.ann, asking("a", 11, "500")), s.pending(s.ann, asking("b", 11, "500"))
		for _, edit := range [][2]string{{"amount: params.amount}}}", "amount: params.amount / 2}}}"},
			{"SELECT total -", "SELECT 2 * total -"}, {"path: /payouts", "path: /gifts"}} {
			s.deploy(shopFiles.Edit(t, refund, edit[0], edit[1]))
			expect.Contains(t, send(t, s.rex, 409, first+"/approve", ""), "tool_changed")
		}
		expect.Contains(t, send(t, s.rex, 200, "GET "+reviews, ""), `"changed":true`)
		gone := shopFiles.With(nil)
		delete(gone, refund)
		delete(gone, "servers/help.yml")
		s.deploy(gone)
		send(t, s.rex, 200, first+"/reject", "")
		s.deploy(shopFiles.Edit(t, refund, "mcp: true\n", "# A remark changes nothing.\r\nmcp:   true\r\n"))
		send(t, s.rex, 200, second+"/approve", "")
		s.expectRefunds("1")
	})
}

func TestAnAdminCanRejectARequestWhoseTargetIsGone(t *testing.T) {
	eachShop(t, shopFiles, func(t *testing.T, s *shop) {
		route := s.pending(s.ann, asking("k", 20, "500"))
		send(t, s.User("rex", "admin"), 404, route+"/reject", "")
		s.Script("DELETE FROM orders; DELETE FROM buyers")
		send(t, s.rex, 404, route+"/reject", "")
		send(t, s.User("rex", "admin"), 200, route+"/reject", "")
	})
}

func TestAReviewerPreviewsWithTheirOwnEyes(t *testing.T) {
	eachShop(t, shopFiles, func(t *testing.T, s *shop) {
		route := s.pending(s.ann, asking("k", 11, "500"))
		s.grant("user:oz", "operation:reviewer", "")
		s.grant("user:oz", "buyer:onlooker", "1")
		send(t, s.User("oz"), 404, route+"/preview", "")
		expect.Contains(t, send(t, s.rex, 200, route+"/preview", ""), `"amount":"500.00"`)
		s.expectRefunds("0")
	})
}

func TestReviewsComeInPages(t *testing.T) {
	eachShop(t, shopFiles, func(t *testing.T, s *shop) {
		for i, order := range []int{11, 20, 20, 20, 20, 11, 11} {
			s.pending(s.ann, asking(fmt.Sprint(i), order, fmt.Sprint(500+i)))
		}
		first := send(t, s.rex, 200, "GET "+reviews+"?limit=2", "")
		second := send(t, s.rex, 200, "GET "+reviews+"?limit=2&after="+member(first, "next"), "")
		expect.Contains(t, first, `"500"`, `"505"`)
		expect.Contains(t, second, `"506"`)
		expect.Equal(t, fmt.Sprint(strings.Count(first+second, "invocation_id"), member(second, "next")), "3")
	})
}

func TestApprovalAsksTheFieldsPoliciesAgain(t *testing.T) {
	files := shopFiles.
		Edit(t, "tranquil.yml", "auth:\n", "auth:\n  account: {file: account.sql}\n").
		Edit(t, refund, "sources:", "  waiveFee: {type: boolean, default: false, policy: clerks}\nsources:").
		With(apptest.Files{"account.sql": "SELECT max(line) AS roles FROM journal WHERE /* principal.subject */ 'a' = 'ann'"})
	eachShop(t, files, func(t *testing.T, s *shop) {
		s.Script("UPDATE orders SET total = 5000; INSERT INTO journal VALUES ('clerk')")
		plain := s.pending(s.ann, asking("plain", 11, "500"))
		waived := s.pending(s.ann, `{"request_key":"waived","buyer":1,"order":11,"amount":500,"waiveFee":true}`)
		s.Script("UPDATE journal SET line = 'trainee'")
		expect.Contains(t, send(t, s.rex, 403, waived+"/approve", ""), "The requester may no longer")
		send(t, s.rex, 200, plain+"/approve", "")
		s.expectRefunds("1")
		s.Script("UPDATE journal SET line = 'clerk'")
		send(t, s.rex, 200, waived+"/approve", "")
	})
}
