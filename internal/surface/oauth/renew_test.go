package oauth_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
)

// front stands before mockoidc, and adds what other providers do: it offers offline_access, takes each refresh token only once, and fails.
type front struct {
	sync.Mutex
	// down is the path that answers 503, and omitted the member that the token endpoint leaves out.
	down, omitted string
	// onRefresh, if set, runs when a refresh token has been taken.
	onRefresh func()
	// refusal, if set, sees each request for tokens first. Unless it is empty, its result is the answer's status and error code.
	refusal func(*http.Request) string
	// issued counts the refresh tokens. Only the last is good, and mockoidc knows it by its own text.
	issued int
	own    string
}

func (p *front) current() string { return fmt.Sprint("provider-token-", p.issued) }

func (p *front) set(change func()) {
	p.Lock()
	defer p.Unlock()
	change()
}

func (p *front) before(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.Lock()
		defer p.Unlock()
		w.Header().Set("Content-Type", "application/json")
		sent := r.FormValue("refresh_token")
		if p.refusal != nil && r.URL.Path == mockoidc.TokenEndpoint {
			if status, code, refused := strings.Cut(p.refusal(r), " "); refused {
				w.WriteHeader(expect.Must(strconv.Atoi(status)))
				fmt.Fprintf(w, `{"error":%q,"error_description":"You sent %s %s"}`, code, sent, r.FormValue("client_secret"))
				return
			}
		}
		if r.URL.Path == p.down {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		} else if sent != "" && sent != p.current() {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"error":"invalid_grant"}`)
			return
		}
		r.Form.Set("refresh_token", p.own)
		reply, answer := httptest.NewRecorder(), map[string]any{}
		next.ServeHTTP(reply, r)
		_ = json.Unmarshal(reply.Body.Bytes(), &answer)
		if scopes, isMetadata := answer["scopes_supported"].([]any); isMetadata {
			answer["scopes_supported"] = append(scopes, "offline_access")
		}
		if own, isIssued := answer["refresh_token"].(string); isIssued {
			p.own, p.issued = own, p.issued+1
			answer["refresh_token"] = p.current()
			if delete(answer, p.omitted); sent != "" && p.onRefresh != nil {
				p.onRefresh()
			}
		}
		w.WriteHeader(reply.Code)
		_ = json.NewEncoder(w).Encode(answer)
	})
}

// connect signs ann in as an admin, and gives the provider's record of her.
func (f openIDFlow) connect() (*mockoidc.MockUser, map[string]string) {
	ann := *verifiedAnn
	ann.PreferredUsername = "admin" // the shop reads roles there, as mockoidc has no claim for them
	return &ann, f.redeem(redirected(f.decide(f.comeBack(f.logIn(&ann, f.authorize())), "decision", "allow")).Get("code"))
}

func (f *flow) notesSeen(tokens map[string]string) int {
	return strings.Count(f.Bearer(tokens["access_token"]).Call("notes_list", `{"fields":["body"]}`), `"body"`)
}

func TestARefreshRenewsTheClaims(t *testing.T) {
	eachOpenIDFlow(t, func(t *testing.T, f openIDFlow) {
		expect.Equal(t, redirected(f.authorize()).Get("scope"), "openid profile email offline_access")
		expect.Equal(t, redirected(f.page("login")).Get("scope"), "openid profile email")

		ann, first := f.connect()
		expect.Equal(t, f.notesSeen(first), 2)
		expect.Lacks(t, f.d.Text("SELECT provider_token || claims FROM tranquil_connections")+f.Log(), "provider-token")
		f.front.set(func() { ann.PreferredUsername = "" })
		f.age(30 * 24 * time.Hour)
		second := f.refresh(first)
		expect.Equal(t, []int{f.notesSeen(first), f.notesSeen(second)}, []int{1, 1})

		f.front.set(func() { ann.Email = "ann@elsewhere.example" })
		expect.Equal(t, []string{f.refresh(second)["error"], fmt.Sprint(f.statusAt("/mcp", second))}, []string{"invalid_grant", "401"})
		f.front.set(func() { ann.Email, ann.Subject = verifiedAnn.Email, "bob" })
		expect.Equal(t, []string{f.refresh(second)["error"], fmt.Sprint(f.statusAt("/mcp", second))}, []string{"invalid_grant", "401"})
		f.front.set(func() { ann.Subject = verifiedAnn.Subject })
		third := f.refresh(second)
		expect.Equal(t, f.notesSeen(third), 1)

		f.front.set(func() { f.front.issued++ }) // the provider revokes her token
		expect.Equal(t, []string{f.refresh(third)["error"], fmt.Sprint(f.statusAt("/mcp", third))}, []string{"invalid_grant", "401"})
		expect.Equal(t, f.d.Text("SELECT stage || provider_token FROM tranquil_connections"), "ended")
	})
}

func TestRenewingLosesNoConnection(t *testing.T) {
	eachOpenIDFlow(t, func(t *testing.T, f openIDFlow) {
		_, tokens := f.connect()
		for _, path := range []string{mockoidc.DiscoveryEndpoint, mockoidc.TokenEndpoint, mockoidc.JWKSEndpoint, mockoidc.UserinfoEndpoint} {
			f.serve(openIDShop(f.provider)) // a replica that knows nothing of the provider yet
			f.front.set(func() { f.front.down = path })
			expect.Equal(t, f.refresh(tokens)["status"], "503")
			expect.Equal(t, f.statusAt("/mcp", tokens), http.StatusOK)
		}

		ctx, hangUp := context.WithCancel(t.Context())
		f.front.set(func() { f.front.down, f.front.onRefresh = "", hangUp })
		form := url.Values{"client_id": {f.clientID}, "grant_type": {"refresh_token"}, "refresh_token": {tokens["refresh_token"]}}
		f.send(formRequest("token", form).WithContext(ctx))

		f.d.Script(fmt.Sprint("UPDATE tranquil_connections SET renewing_until = ", time.Now().UnixMilli()+100)) // its holder has crashed
		replica := *f.flow
		replica.serve(openIDShop(f.provider))
		answers := make([]map[string]string, 6)
		var racing sync.WaitGroup
		for i := range answers {
			racing.Go(func() { answers[i] = []*flow{f.flow, &replica}[i%2].refresh(tokens) })
		}
		racing.Wait()
		for _, answer := range answers {
			expect.Equal(t, []string{answer["status"], answer["refresh_token"]}, []string{"200", answers[0]["refresh_token"]})
		}

		f.front.set(func() { f.front.down = mockoidc.TokenEndpoint }) // a client whose answer was lost needs no provider
		expect.Equal(t, f.refresh(tokens)["refresh_token"], answers[0]["refresh_token"])
		f.front.set(func() { f.front.down = "" })
		expect.Equal(t, f.notesSeen(f.refresh(answers[0])), 2)
	})
}

func TestOnlyARefusalOfTheTokenEndsAConnection(t *testing.T) {
	f := newOpenIDFlow(newFlow(t, dbtest.New(t, "sqlite")))
	_, tokens := f.connect()
	restart := func(toBasic, toForm string) {
		f.serve(openIDShop(f.provider)) // it does not know yet how the provider takes its secret
		f.front.set(func() {
			f.front.refusal = func(r *http.Request) string {
				id, secret, isBasic := r.BasicAuth()
				if !isBasic {
					return toForm
				}
				r.Form.Set("client_id", expect.Must(url.QueryUnescape(id))) // mockoidc itself knows no Basic
				r.Form.Set("client_secret", expect.Must(url.QueryUnescape(secret)))
				return toBasic
			}
		})
	}
	for _, c := range []struct{ toBasic, toForm, want string }{
		{"", "401 invalid_client", "200"},
		{"401 invalid_client", "", "200"},
		{"503 ", "400 invalid_request", "503"},
		{"500 invalid_request", "500 invalid_request", "503"},
		{"429 access_denied", "429 access_denied", "503"},
		{"401 access_denied", "401 access_denied", "503"}, // the secret is wrong
		{"401 invalid_client", "400 invalid_request", "503"},
		{"400 invalid_request", "401 invalid_client", "503"},
		{"400 invalid_grant", "401 invalid_client", "400"},
		{"400 invalid_request", "400 invalid_request", "400"},
	} {
		restart(c.toBasic, c.toForm)
		answer := f.refresh(tokens)
		if answer["status"] != c.want {
			t.Errorf("%+v gave %s", c, answer["status"])
		}
		if log := f.Log(); strings.Contains(log, "provider-token") || strings.Contains(log, f.provider.ClientSecret) {
			t.Errorf("%+v logged a secret", c)
		}
		switch answer["status"] {
		case "200":
			tokens = answer
		case "400":
			restart("", "")
			expect.Equal(t, f.statusAt("/mcp", tokens), http.StatusUnauthorized)
			_, tokens = f.connect()
		}
	}
}

func TestAConnectionLapsesIfTheProviderRenewsNoClaims(t *testing.T) {
	eachOpenIDFlow(t, func(t *testing.T, f openIDFlow) {
		f.front.set(func() { f.front.omitted = "refresh_token" })
		_, unrenewable := f.connect()
		f.front.set(func() { f.front.omitted = "" })
		_, renewable := f.connect()
		f.front.set(func() { f.front.omitted = "id_token" })
		both := []map[string]string{f.refresh(unrenewable), f.refresh(renewable)}
		f.age(24 * time.Hour)
		for _, tokens := range both {
			expect.Contains(t, f.refresh(tokens)["error_description"], "too long ago")
		}
	})
}

// minutes rounds a number of seconds up.
func minutes(seconds string) int { return (expect.Must(strconv.Atoi(seconds)) + 59) / 60 }

func TestClaimsFromTheAppsPageLapse(t *testing.T) {
	eachFlow(t, func(t *testing.T, f *flow) {
		f.serve(shop)
		expect.Contains(t, f.callback(assertion(f.authorize(), handoffSecret, nil)).Body.String(), "or this sign-in runs out")
		tokens := f.redeem(f.code())
		f.age(24*time.Hour - 10*time.Minute)
		tokens = f.refresh(tokens)
		expect.Equal(t, minutes(tokens["expires_in"]), 10)
		f.age(10 * time.Minute)
		expect.Equal(t, f.refresh(tokens)["error"], "invalid_grant")
		expect.Equal(t, len(f.inConsole(nil).connectionsOn("account")), 0)

		f.serve(shop.With(apptest.Files{"tranquil.yml": settings + "    maxAge: 7d\n"}))
		expect.Equal(t, f.refresh(tokens)["error"], "invalid_grant")
		tokens = f.redeem(f.code())
		f.age(6 * 24 * time.Hour)
		tokens = f.refresh(tokens)
		expect.Equal(t, tokens["status"], "200")

		f.serve(shop.With(apptest.Files{"tranquil.yml": settings + "    maxAge: 5m\n"}))
		expect.Equal(t, f.refresh(tokens)["error"], "invalid_grant")
		expect.Equal(t, minutes(f.redeem(f.code())["expires_in"]), 5)
	})
}

func TestARequestIsNotApprovedOnOldClaims(t *testing.T) {
	eachFlow(t, func(t *testing.T, f *flow) {
		connect := func(claims jwt.MapClaims) {
			page := f.callback(assertion(f.authorize(), handoffSecret, claims))
			f.redeem(redirected(f.decide(page, "decision", "allow")).Get("code"))
		}
		const paying = `anyone: "principal.subject == 'bob' || principal.claim.plan == 'paid'"`
		f.serve(reviewed.Edit(t, "tranquil.yml", "anyone: IsAuthenticated", paying))
		f.Bearer(f.redeem(f.code())["access_token"]).Call("post", `{"request_key":"k"}`)
		f.age(24 * time.Hour)
		connect(jwt.MapClaims{"sub": "bob"})
		expect.Equal(t, f.approve(), http.StatusConflict)
		connect(jwt.MapClaims{"plan": "trial"})
		expect.Equal(t, f.approve(), http.StatusForbidden)
		f.age(time.Minute)
		connect(nil)
		expect.Equal(t, f.approve(), http.StatusOK)
	})
}

func TestAnIdleClientsRequestWaitsForARenewal(t *testing.T) {
	eachOpenIDFlow(t, func(t *testing.T, f openIDFlow) {
		f.serve(reviewed.With(apptest.Files{"tranquil.yml": openIDShop(f.provider)["tranquil.yml"] + reviewers}))
		page := f.comeBack(f.logIn(verifiedAnn, f.authorize()))
		tokens := f.redeem(redirected(f.decide(page, "decision", "allow", "write", "on")).Get("code"))
		f.Bearer(tokens["access_token"]).Call("post", `{"request_key":"k"}`)
		f.age(24 * time.Hour)
		expect.Equal(t, f.approve(), http.StatusConflict)
		f.refresh(tokens)
		expect.Equal(t, f.approve(), http.StatusOK)
	})
}

func TestASubjectAloneLastsWhileTheAppKnowsIt(t *testing.T) {
	eachFlow(t, func(t *testing.T, f *flow) {
		open := shop.Edit(t, "tranquil.yml", "allow: principal.claim.plan != 'free'", "")
		f.serve(open.Edit(t, "account.sql", " FROM", ", 'Ann Lee' AS name FROM"))
		connect := func() map[string]string {
			page := f.callback(assertion(f.authorize(), handoffSecret, jwt.MapClaims{"plan": nil}))
			expect.Contains(t, page.Body.String(), "until you revoke it.", "Ann Lee")
			return f.redeem(redirected(f.decide(page, "decision", "allow")).Get("code"))
		}
		used, idle := connect(), connect()
		for range 2 {
			f.age(60 * 24 * time.Hour)
			used = f.refresh(used)
		}
		expect.Equal(t, []string{used["status"], f.refresh(idle)["error"]}, []string{"200", "invalid_grant"})

		for want, claims := range map[int]jwt.MapClaims{24 * 60: {"plan": nil}, 60: nil} {
			f.d.Script("DELETE FROM tranquil_sign_ins")
			f.inConsole(claims)
			until := time.UnixMilli(expect.Must(strconv.ParseInt(f.d.Text("SELECT expires_at FROM tranquil_sign_ins"), 10, 64)))
			expect.Equal(t, int(time.Until(until).Minutes())+1, want)
		}

		f.serve(open.Edit(t, "tranquil.yml", "account: {file: account.sql}", ""))
		expect.Equal(t, f.refresh(used)["error"], "invalid_grant")
	})
}
