package console_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/authn/session"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/value"
)

var ofTenants = apptest.Files{
	"tranquil.yml":        apptest.Settings + "tenancy: {column: tenant_id}\npolicies: {users: IsAuthenticated}\nmounts: [\"builtin:ops\"]",
	"models/customer.yml": "{name: Customer, table: customers, resource: customer, mcp: {}}",
	"access.yml": `{resources: {customer: {}}, services: {desk: {ceiling: ["root:host"]}},
		roles: {"root:host": ["customer:see", "customer:issue.guest"], "root:keeper": ["customer:grant.friend"],
			"customer:friend": ["customer:read"], "customer:guest": {permissions: ["customer:read"], sessions: true}}}`,
	"servers/help.yml": `{sessions: {issued: {by: desk, for: customer, role: "customer:guest"}},
			tools: {me: {model: Customer, method: list}}}`,
	"operations/note.yml": `{id: note, description: Notes., mcp: true, security: {policy: users}, review: {when: "true", policy: users},
		steps: [{id: add, sql: {text: "INSERT INTO notes VALUES ('x')", unguarded: {tables: [notes], reason: A log.}}}]}`,
}

const (
	northKey = 7001
	southKey = 7002
)

func serveTenants(tb testing.TB, d *dbtest.Database, files apptest.Files) site {
	d.Script(fmt.Sprintf(`CREATE TABLE notes (text TEXT); CREATE TABLE customers (id {key}, tenant_id TEXT NOT NULL);
		INSERT INTO customers VALUES (%d, 'north'), (%d, 'south')`, northKey, southKey))
	s := serve(tb, files.Options(d))
	d.Script(fmt.Sprintf(`INSERT INTO tranquil_grants (principal, role, object, resource, granted_at, expires_at)
		VALUES ('service:desk', 'root:host', '', 'root', 0, NULL),
		('user:ada', 'root:keeper', '', 'root', 0, NULL),
		('user:of-north', 'customer:friend', '%d', 'customer', 0, NULL), ('user:of-south', 'customer:friend', '%d', 'customer', 0, NULL)`,
		northKey, southKey))
	return s
}

func (s site) member(subject, tenant string, roles ...string) apptest.Client {
	return s.UserWith(subject, value.Object{{Name: "tenant_id", Value: value.TextOrNull(tenant)}}, roles...)
}

// leaveTraces has a user of a tenant make a request whose call has failed, and gives its id.
func leaveTraces(t *testing.T, s site, d *dbtest.Database, tenant string) string {
	var receipt struct {
		ID string `json:"invocation_id"`
	}
	must(t, json.Unmarshal([]byte(s.member("of-"+tenant, tenant).Call("note", `{"request_key": "k"}`)), &receipt))
	d.Script(fmt.Sprintf(`INSERT INTO tranquil_calls (invocation_id, name, place, operation, tenant, integration, path, body,
		publication, updated_at, delivery, cause)
		VALUES ('%s', 'pay', 0, 'note', '%s', 'bank', '/', '{}', 'none', 0, 'rejected', 'failed for of-%[2]s')`, receipt.ID, tenant))
	return receipt.ID
}

func (s site) startSession(customer int) session.Started {
	started, err := s.Current().Sessions.Issuer("help").Start(s.tb.Context(), nil, session.Request{Object: value.Int(customer)})
	must(s.tb, err)
	s.Bearer(started.Token).At("/mcp/help").Call("me", "{}")
	return started
}

func TestAnAdminOfOneTenantSeesOnlyThat(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		s := serveTenants(t, d, ofTenants)
		started := s.startSession(northKey)
		own, foreign := started.ID, s.startSession(southKey).ID
		leaveTraces(t, s, d, "north")
		request, ofNoTenant := leaveTraces(t, s, d, "south"), leaveTraces(t, s, d, "")
		ada := s.member("ada", "north", "admin")
		v := s.signIn(ada.Token)
		for path, want := range map[string]string{"sessions": own, "activity": own, "reviews": "of-north", "requests": "of-north",
			"calls": "of-north", "grants": "of-north", "view?id=view:ops_overview": "of-north"} {
			v.get(path).expect(http.StatusOK, want).lacks(foreign, request, "south", "Services")
		}
		v.get("requests").lacks(ofNoTenant)
		d.Script(`INSERT INTO customers WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 39)
			SELECT 1000 + a.i * 40 + b.i, 'north' FROM n a, n b`) // too many to list, and all before the one that has the grant
		v.get("sessions").expect(http.StatusOK, own).lacks(foreign)
		v.get("grants").expect(http.StatusOK, "of-north").lacks("south")
		for _, tool := range []string{"ops_waiting_reviews", "ops_failed_calls", "ops_live_sessions"} {
			if reply := ada.Call(tool, "{}"); strings.Count(reply, `"operation"`)+strings.Count(reply, `"server"`) != 1 ||
				strings.Contains(reply, request) || strings.Contains(reply, foreign) {
				t.Errorf("%s: %s", tool, reply)
			}
		}

		v.get("review?invocation_id=" + request).expect(http.StatusNotFound)
		for _, path := range []string{"review/approve", "review/reject"} {
			v.post(path, "invocation_id", request).expect(http.StatusNotFound)
		}
		for path, id := range map[string]string{"sessions/end": foreign, "calls/retry": request + "-pay",
			"calls/dismiss": request + "-pay"} {
			v.post(path, "id", id).expect(http.StatusNotFound)
		}
		for _, path := range []string{"grants/add", "grants/revoke"} {
			v.post(path, "principal", "user:of-south", "role", "customer:friend", "object", fmt.Sprint(southKey)).
				expect(http.StatusForbidden)
		}
		v.post("keys/add", "service", "desk").expect(http.StatusForbidden, "acts for every tenant")

		v.get(fmt.Sprint("who?server=help&object=", northKey)).expect(http.StatusOK).lacks("Rows and columns")
		v.get("reach").expect(http.StatusForbidden, "every tenant").lacks("/2<")
		v.get("sessions?q="+foreign).expect(http.StatusOK, "No live session matches")
		v.get("who?claims=" + url.QueryEscape(`{"tenant_id": "south"}`)).expect(http.StatusForbidden)
		for _, object := range []int{southKey, 3} {
			v.get(fmt.Sprint("who?server=help&object=", object)).expect(http.StatusForbidden, "Your tenant has no such object")
		}
		v.get("why?id=tool:customers_list&as=user&sub=of-north").expect(http.StatusOK, fmt.Sprint(northKey))
		v.get("why?id=tool:customers_list&as=user&sub=of-south").expect(http.StatusOK).lacks(fmt.Sprint(southKey))

		v.post("sessions/end", "id", own).expect(http.StatusOK, "has ended")
		v.get("activity").lacks("has been ended")
		s.Bearer(started.Token).At("/mcp/help").RPC("tools/list", "{}")
		v.get("activity").expect(http.StatusOK, "has been ended")
		s.signIn(s.User("root", "admin").Token).get("requests").expect(http.StatusOK, "of-north", "of-south", ofNoTenant)
	})
}

func TestATenantCountsWithoutATenancyColumn(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		s := serveTenants(t, d, ofTenants.Edit(t, "tranquil.yml", "tenancy: {column: tenant_id}\n", ""))
		foreign := s.startSession(southKey).ID
		leaveTraces(t, s, d, "south")
		v := s.signIn(s.member("ada", "north", "admin").Token)
		for _, path := range []string{"sessions", "activity", "requests"} {
			v.get(path).expect(http.StatusOK).lacks(foreign, "south")
		}
		v.post("keys/add", "service", "desk").expect(http.StatusForbidden)
	})
}

func TestAGranterSeesOnlyTheRolesThatTheyGrant(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		s := serveTenants(t, d, ofTenants)
		s.signIn(s.member("ada", "north").Token).get("grants").expect(http.StatusOK, "customer:friend").lacks("root:host", "customer:guest")
	})
}

func TestNoSessionReachesTheOperatorsTools(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		files := ofTenants.Edit(t, "tranquil.yml", "policies:", "console: {policy: IsAny}\npolicies:")
		s := serveTenants(t, d, files)
		token := s.startSession(northKey).Token
		for _, at := range []string{"/mcp", "/mcp/help"} {
			for method, params := range map[string]string{"tools/call": `{"name": "ops_live_sessions"}`,
				"resources/read": `{"uri": "ui://tranquil/ops"}`} {
				if _, reply := s.Bearer(token).At(at).RPC(method, params); !strings.Contains(reply, `"error"`) ||
					strings.Contains(reply, fmt.Sprint(northKey)) {
					t.Errorf("%s at %s: %s", method, at, reply)
				}
			}
		}
		for _, offer := range []string{"tools: {peek: {query: ops_health}, ", "resources: [ops_overview], tools: {"} {
			if findings := apptest.Lint(t, d, files.Edit(t, "servers/help.yml", "tools: {", offer)); !strings.Contains(findings,
				"console.policy, and no session can") {
				t.Errorf("a server may have %s: %s", offer, findings)
			}
		}
	})
}
