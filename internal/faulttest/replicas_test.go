package faulttest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
)

// desk serves testdata/desk behind a proxy that gives each request to the next replica.
type desk struct {
	*fleet
	proxy, serviceKey, manager string
}

func startDesk(t *testing.T, databaseURL string, bank *bank, replicas int) *desk {
	f := newFleet(t, "testdata/desk", databaseURL, replicas, bank.env()...)
	var turn atomic.Int64
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		next, _ := url.Parse(f.url(int(turn.Add(1))))
		r.SetURL(next)
	}})
	t.Cleanup(proxy.Close)
	for _, grant := range []string{"service:chat order:issuer", "service:chat operation:issuer refund", "user:rex order:watcher"} {
		f.run("grant add " + grant)
	}
	return &desk{fleet: f, proxy: proxy.URL, serviceKey: f.run("service key chat"), manager: f.run("token --sub rex --role manager")}
}

func (d *desk) host(method, path, body string) string {
	return d.ask(method, d.proxy+"/mcp/help/sessions"+path, d.serviceKey, body)
}

func (d *desk) start(body string) (session struct{ ID, Token string }) {
	d.t.Helper()
	if answer := d.host(http.MethodPost, "", body); json.Unmarshal([]byte(strings.TrimPrefix(answer, "201 ")), &session) != nil {
		d.t.Fatal(answer)
	}
	return session
}

func (d *desk) agent(token, tool, arguments string) string {
	return d.call(d.proxy+"/mcp/help", token, tool, arguments)
}

// together gives the answers, sorted, to requests that are sent at once.
func together(count int, ask func() string) []string {
	answers := make([]string, count)
	var asking sync.WaitGroup
	for i := range answers {
		asking.Go(func() { answers[i] = ask() })
	}
	asking.Wait()
	slices.Sort(answers)
	return answers
}

func expectCount(t *testing.T, answers []string, part string, want int) {
	t.Helper()
	if got := strings.Count(strings.Join(answers, "\n"), part); got != want {
		t.Errorf("%d answers hold %s, not %d: %q", got, part, want, answers)
	}
}

func TestReplicasBehindAPoolerActAsOne(t *testing.T) {
	t.Parallel()
	database, bank := dbtest.New(t, "postgres"), newBank(t)
	makeTables(database)
	d := startDesk(t, dbtest.PgBouncer(t, database.URL), bank, 3)

	session := d.start("{}")
	list := func() string { return d.agent(session.Token, "orders", "{}") }
	expectCount(t, together(3, list), "not_verified", 3)
	holds(t, d.host(http.MethodPost, "/"+session.ID+"/verify", `{"object":"1"}`), "200 ")
	holds(t, d.host(http.MethodPost, "/"+session.ID+"/verify", `{"object":"2"}`), "409 ")
	expectCount(t, together(3, list), `"data":[{"id":1,"total":100}]`, 3)

	refund := func(key string, amount int) func() string {
		return func() string {
			return d.agent(session.Token, "refund", fmt.Sprintf(`{"request_key":%q,"tag":%[1]q,"amount":%d}`, key, amount))
		}
	}
	small := request{key: "small", answers: [3]string(together(3, refund("small", 10)))}
	var waiting struct {
		ID string `json:"invocation_id"`
	}
	pending := together(3, refund("large", 60))
	must(t, json.Unmarshal([]byte(pending[0]), &waiting))
	expectCount(t, pending, `{"kind":"pending_review","invocation_id":"`+waiting.ID, 3)
	approvals := together(6, func() string {
		return d.ask(http.MethodPost, d.proxy+"/_tranquil/reviews/"+waiting.ID+"/approve", d.manager, "")
	})
	expectCount(t, approvals, `200 {"kind":"accepted"`, 1)
	expectCount(t, approvals, `409 {"error"`, 5)
	large := request{key: "large", answers: [3]string(together(3, refund("large", 60)))}
	if accepted := check(t, database, []request{small, large}, bank); accepted != 2 {
		t.Errorf("%d requests were accepted", accepted)
	}

	eager := d.start(`{"object":"2"}`)
	flood := together(45, func() string { return d.agent(eager.Token, "orders", "{}") })
	expectCount(t, flood, `"data":[{"id":2,`, 30)
	expectCount(t, flood, "rate_limited", 15)

	d.run("grant revoke service:chat order:issuer")
	expectCount(t, together(3, list), "forbidden", 3)
	holds(t, d.host(http.MethodDelete, "/"+session.ID, ""), "204 ")
	expectCount(t, together(3, list), "401 ", 3)
	holds(t, d.host(http.MethodGet, "/"+session.ID+"/requests", ""), small.answers[0]+","+large.answers[0])
}

// Who calls is asked of the database before a call starts, and so before its own timeout does.
func TestADatabaseThatHangsIsATimeoutFromTheStart(t *testing.T) {
	t.Parallel()
	database := dbtest.New(t, "postgres")
	makeTables(database)
	d := startDesk(t, database.URL, newBank(t), 1)
	session := d.start(`{"object":"1"}`)
	d.env = append(d.env, "TIMEOUT=300ms", "STATEFUL=true")
	d.killAndStart(0)

	whileLocked := func(table string, ask func()) {
		must(t, database.Engine.Write(context.WithoutCancel(t.Context()), func(tx db.Tx) error {
			_, err := tx.Exec(t.Context(), db.Raw("LOCK TABLE "+table), nil)
			ask()
			return err
		}))
	}
	whileLocked("tranquil_grants, tranquil_service_keys", func() {
		holds(t, d.agent(session.Token, "orders", "{}"), "timeout")
		holds(t, d.host(http.MethodPost, "", "{}"), "timeout")
		holds(t, d.ask(http.MethodGet, d.proxy+"/_tranquil/reviews", d.manager, ""), "timeout")
	})
	whileLocked("tranquil_mcp_sessions", func() {
		const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`
		holds(t, d.ask(http.MethodPost, d.proxy+"/mcp/help", session.Token, initialize), "timeout")
	})
}
