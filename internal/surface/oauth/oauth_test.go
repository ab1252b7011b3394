package oauth_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/store"
)

const (
	handoffSecret = "another secret of at least 32 bytes"
	redirectURI   = "http://127.0.0.1:9/back"
	verifier      = "a-verifier-of-at-least-forty-three-characters"
	endpoints     = "/_tranquil/oauth/"

	settings = `name: shop
database: ${DATABASE_URL}
auth:
  account: {file: account.sql}
  signIn:
    app: {url: "https://shop.example/login?for=agent", secret: ` + handoffSecret + `}
    allow: principal.claim.plan != 'free'
`
)

var shop = apptest.Files{
	"tranquil.yml": settings,
	"account.sql":  "SELECT banned AS disabled FROM people WHERE id = /* principal.subject */ 'ann'",
	"models/note.yml": `owner: owner
permissions: {list: IsAuthenticated, read: IsOwner, create: IsAuthenticated}
rest: /api/notes
mcp: {methods: [list, create]}
`,
	"servers/reading.yml": "tools: {notes: {model: Note, method: list}}\n",
}

// flow is one client and one browser, which go through the steps by hand.
type flow struct {
	t testing.TB
	*apptest.Server
	d        *dbtest.Database
	clientID string
	cookies  map[string]string
}

func newFlow(t testing.TB, d *dbtest.Database) *flow {
	d.Script(`CREATE TABLE people (id TEXT PRIMARY KEY, banned INTEGER); INSERT INTO people VALUES ('ann', 0), ('bob', 0);
		CREATE TABLE notes (id {key}, owner TEXT, body TEXT); INSERT INTO notes (owner, body) VALUES ('ann', 'mine'), ('bob', 'his');`)
	f := &flow{t: t, Server: apptest.Serve(t, d, shop), d: d, cookies: map[string]string{}}
	const metadata = `"token_endpoint_auth_method":"none","redirect_uris":["` + redirectURI + `","https://app.example/back"]`
	f.clientID = f.register(metadata)["client_id"]
	return f
}

func eachFlow(t *testing.T, test func(t *testing.T, f *flow)) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) { test(t, newFlow(t, d)) })
}

func (f *flow) send(request *http.Request) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	f.Handler.ServeHTTP(reply, request)
	return reply
}

func newRequest(method, path, contentType string, body io.Reader) *http.Request {
	request := httptest.NewRequest(method, apptest.Address+path, body)
	request.Header.Set("Content-Type", contentType)
	return request
}

func formRequest(endpoint string, form url.Values) *http.Request {
	return newRequest(http.MethodPost, endpoints+endpoint, "application/x-www-form-urlencoded", strings.NewReader(form.Encode()))
}

// members reads a JSON object's members as text.
func members(reply *httptest.ResponseRecorder) map[string]string {
	var parsed map[string]any
	texts := map[string]string{"status": fmt.Sprint(reply.Code)}
	if err := json.Unmarshal(reply.Body.Bytes(), &parsed); err != nil {
		texts["error"] = reply.Body.String()
	}
	for name, member := range parsed {
		texts[name] = fmt.Sprint(member)
	}
	return texts
}

func (f *flow) register(metadata string) map[string]string {
	return members(f.send(newRequest(http.MethodPost, endpoints+"register", "application/json",
		strings.NewReader(`{"client_name":"<b>Helper",`+metadata+`}`))))
}

func (f *flow) browse(request *http.Request) *httptest.ResponseRecorder {
	for name, text := range f.cookies {
		request.AddCookie(&http.Cookie{Name: name, Value: text})
	}
	reply := f.send(request)
	for _, cookie := range reply.Result().Cookies() {
		f.cookies[cookie.Name] = cookie.Value
	}
	return reply
}

func with(form url.Values, changes []string) url.Values {
	for i := 0; i < len(changes); i += 2 {
		form.Set(changes[i], changes[i+1])
	}
	return form
}

func (f *flow) authorize(changes ...string) *httptest.ResponseRecorder {
	return f.browse(newRequest(http.MethodGet, endpoints+"authorize?"+with(url.Values{
		"response_type": {"code"}, "client_id": {f.clientID}, "redirect_uri": {redirectURI}, "state": {"s 1"}, "scope": {"read write"},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)}, "code_challenge_method": {"S256"}, "resource": {apptest.Address + "/mcp"},
	}, changes).Encode(), "", nil))
}

func redirected(reply *httptest.ResponseRecorder) url.Values {
	return expect.Must(url.Parse(reply.Header().Get("Location"))).Query()
}

// assertion is what the app's login page would sign.
func assertion(login *httptest.ResponseRecorder, secret string, changes jwt.MapClaims) string {
	return assertionFor(redirected(login).Get("state"), secret, changes)
}

func assertionFor(state, secret string, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"sub": "ann", "plan": "paid", "state": state, "exp": time.Now().Add(time.Minute).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, claim any) bool { return claim == nil })
	return expect.Must(jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret)))
}

func (f *flow) callback(assertion string) *httptest.ResponseRecorder {
	return f.browse(newRequest(http.MethodGet, endpoints+"callback?assertion="+assertion, "", nil))
}

var consentField = regexp.MustCompile(`name="consent" value="([^"]+)"`)

func (f *flow) decide(page *httptest.ResponseRecorder, choices ...string) *httptest.ResponseRecorder {
	return f.browse(formRequest("consent", with(url.Values{"consent": consentField.FindStringSubmatch(page.Body.String())[1:]}, choices)))
}

func (f *flow) code(changes ...string) string {
	page := f.callback(assertion(f.authorize(changes...), handoffSecret, nil))
	return redirected(f.decide(page, "decision", "allow", "write", "on")).Get("code")
}

func (f *flow) post(endpoint string, fields ...string) map[string]string {
	return members(f.send(formRequest(endpoint, with(url.Values{"client_id": {f.clientID}}, fields))))
}

func (f *flow) redeem(code string, changes ...string) map[string]string {
	return f.post("token", append([]string{"grant_type", "authorization_code", "code", code, "code_verifier", verifier}, changes...)...)
}

func (f *flow) refresh(tokens map[string]string, changes ...string) map[string]string {
	return f.post("token", append([]string{"grant_type", "refresh_token", "refresh_token", tokens["refresh_token"]}, changes...)...)
}

func (f *flow) statusAt(path string, tokens map[string]string) int {
	status, _ := f.Bearer(tokens["access_token"]).At(path).RPC("tools/list", "{}")
	return status
}

// age makes every connection older, with its last tokens or code.
func (f *flow) age(by time.Duration) {
	f.d.Script(fmt.Sprintf("UPDATE tranquil_connections SET refreshed_at = refreshed_at - %d, expires_at = expires_at - %[1]d, "+
		"created_at = created_at - %[1]d, lapses_at = lapses_at - %[1]d", by.Milliseconds()))
}

func TestAPersonConnectsAClientAndItActsAsThem(t *testing.T) {
	eachFlow(t, func(t *testing.T, f *flow) {
		_, resource := f.Anonymous().HTTP(http.MethodGet, "/.well-known/oauth-protected-resource/mcp", "")
		expect.Contains(t, resource, `"authorization_servers":["`+apptest.Address+`"]`, `"scopes_supported":["read","write"]`)
		_, metadata := f.Anonymous().HTTP(http.MethodGet, "/.well-known/oauth-authorization-server", "")
		expect.Contains(t, metadata, `"issuer":"`+apptest.Address+`"`, `"code_challenge_methods_supported":["S256"]`)

		login := f.authorize()
		expect.Contains(t, login.Header().Get("Location"), "https://shop.example/login?for=agent&state=")
		page := f.callback(assertion(login, handoffSecret, jwt.MapClaims{"email": "ann@example.com"}))
		expect.Contains(t, page.Body.String(), "&lt;b&gt;Helper", "ann@example.com", "127.0.0.1:9", "may also change data")
		expect.Contains(t, page.Header().Get("Content-Security-Policy"), "frame-ancestors 'none'")
		back := redirected(f.decide(page, "decision", "allow", "write", "on"))
		expect.Equal(t, []string{back.Get("state"), back.Get("iss")}, []string{"s 1", apptest.Address})

		tokens := f.redeem(back.Get("code"))
		expect.Equal(t, []string{tokens["scope"], tokens["expires_in"]}, []string{"read write", "3600"})
		f.Server = apptest.Serve(t, f.d, shop) // another replica
		client := f.Bearer(f.refresh(tokens)["access_token"]).At("/mcp/")
		client.Call("notes_create", `{"body":"new"}`)
		expect.Contains(t, client.Call("notes_list", `{"fields":["body"]}`), `"data":[{"body":"mine"},{"body":"new"}]`)
		expect.Contains(t, f.Log(), `"clientName":"<b>Helper"`)

		stored := f.d.Text("SELECT code_hash || family_hash || refresh_hash || previous_refresh_hash || access_hash || previous_access_hash || " +
			"salt || claims FROM tranquil_connections")
		for _, secret := range []string{back.Get("code"), tokens["access_token"], tokens["refresh_token"]} {
			expect.Lacks(t, stored+f.Log(), secret[strings.LastIndexByte(secret, '.')+1:])
		}
	})
}

func TestATokenIsGoodOnlyAtItsEndpoint(t *testing.T) {
	eachFlow(t, func(t *testing.T, f *flow) {
		main, named := f.redeem(f.code()), f.redeem(f.code("resource", "http://LOCALHOST:8080/mcp/reading/"))
		expect.Equal(t, []int{f.statusAt("/mcp", main), f.statusAt("/mcp/reading", main)}, []int{200, 401})
		expect.Equal(t, []int{f.statusAt("/mcp", named), f.statusAt("/mcp/reading", named)}, []int{401, 200})
		status, _ := f.Bearer(main["access_token"]).HTTP(http.MethodGet, "/api/notes", "")
		expect.Equal(t, status, http.StatusUnauthorized)
		expect.Equal(t, f.statusAt("/mcp", map[string]string{"access_token": main["refresh_token"]}), http.StatusUnauthorized)
		expect.Equal(t, f.refresh(main, "resource", apptest.Address+"/mcp/reading")["error"], "invalid_target")
	})
}

func TestAReadTokenChangesNothing(t *testing.T) {
	eachFlow(t, func(t *testing.T, f *flow) {
		unticked := f.redeem(redirected(f.decide(f.callback(assertion(f.authorize(), handoffSecret, nil)), "decision", "allow")).Get("code"))
		expect.Equal(t, f.refresh(unticked, "scope", "read write")["error"], "invalid_scope")
		for _, tokens := range []map[string]string{unticked, f.redeem(f.code("scope", "read")), f.refresh(f.redeem(f.code()), "scope", "read")} {
			expect.Equal(t, f.Bearer(tokens["access_token"]).Tools(), []string{"notes_list"})
			request := newRequest(http.MethodPost, "/mcp", "application/json",
				strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"notes_create"}}`))
			request.Header.Set("Authorization", "Bearer "+tokens["access_token"])
			reply := f.send(request)
			expect.Equal(t, reply.Code, http.StatusForbidden)
			expect.Contains(t, reply.Header().Get("WWW-Authenticate"), `error="insufficient_scope"`, `scope="read write"`)

			tokens["access_token"] = strings.Replace(tokens["access_token"], ".read.", ".write.", 1)
			expect.Equal(t, f.statusAt("/mcp", tokens), http.StatusUnauthorized)
		}
		expect.Equal(t, f.d.Text("SELECT count(*) FROM notes"), "2")
	})
}

func TestABadRequestNeverRedirectsToAnotherSite(t *testing.T) {
	eachFlow(t, func(t *testing.T, f *flow) {
		for _, changes := range [][]string{
			{"client_id", "unknown"}, {"redirect_uri", "https://elsewhere.example/back"}, {"redirect_uri", redirectURI + "/more"},
			{"redirect_uri", "https://app.example:444/back"}, {"redirect_uri", "http://127.0.0.1:9@elsewhere.example/back"}, {"redirect_uri", ""},
			{"redirect_uri", "https://app.example/back", "response_type", "token"},
		} {
			reply := f.authorize(changes...)
			expect.Equal(t, []string{fmt.Sprint(reply.Code), reply.Header().Get("Location")}, []string{"400", ""})
		}
		for want, changes := range map[string][]string{
			"invalid_request": {"code_challenge_method", "plain"}, "invalid_target": {"resource", "https://elsewhere.example/mcp"},
			"unsupported_response_type": {"response_type", "token"}, "": {"redirect_uri", "http://127.0.0.1:54321/back"},
		} {
			expect.Equal(t, redirected(f.authorize(changes...)).Get("error"), want)
		}
	})
}

func TestAnAssertionWorksOnceAndOnlyInTheBrowserThatBegan(t *testing.T) {
	eachFlow(t, func(t *testing.T, f *flow) {
		login := f.authorize()
		for want, signed := range map[string]string{
			"signature is invalid": assertion(login, handoffSecret+"!", nil),
			"expired":              assertion(login, handoffSecret, jwt.MapClaims{"exp": time.Now().Add(-time.Second).Unix()}),
			"within five minutes":  assertion(login, handoffSecret, jwt.MapClaims{"exp": time.Now().Add(time.Hour).Unix()}),
			"another browser":      assertion(login, handoffSecret, jwt.MapClaims{"state": strings.Repeat("0", 32)}),
			"may not use this app": assertion(login, handoffSecret, jwt.MapClaims{"plan": "free"}),
			"may not use":          assertion(login, handoffSecret, jwt.MapClaims{"sub": "nobody"}),
		} {
			expect.Contains(t, f.callback(signed).Body.String(), want)
		}
		signed, stranger := assertion(login, handoffSecret, nil), &flow{Server: f.Server, cookies: map[string]string{}}
		expect.Contains(t, stranger.callback(signed).Body.String(), "another browser")
		page, kept := f.callback(signed), maps.Clone(f.cookies)
		expect.Contains(t, f.callback(signed).Body.String(), "used already")
		expect.Contains(t, stranger.decide(page, "decision", "allow").Body.String(), "another browser")

		foreign := formRequest("consent", url.Values{"consent": consentField.FindStringSubmatch(page.Body.String())[1:], "decision": {"allow"}})
		foreign.Header.Set("Sec-Fetch-Site", "cross-site")
		expect.Equal(t, f.browse(foreign).Code, http.StatusForbidden)

		expect.Equal(t, redirected(f.decide(page, "decision", "deny")).Get("error"), "access_denied")
		f.cookies = kept
		expect.Contains(t, f.decide(page, "decision", "allow").Body.String(), "used already")
		expect.Contains(t, f.callback(signed).Body.String(), "used already")
	})
}

func TestACodeWorksOnceForItsOwnClient(t *testing.T) {
	eachFlow(t, func(t *testing.T, f *flow) {
		page := f.callback(assertion(f.authorize(), handoffSecret, nil))
		expect.Equal(t, f.redeem(consentField.FindStringSubmatch(page.Body.String())[1])["error"], "invalid_grant")

		code, other := f.code(), f.register(`"token_endpoint_auth_method":"none","redirect_uris":["` + redirectURI + `"]`)["client_id"]
		for _, changes := range [][]string{
			{"code_verifier", verifier + "x"}, {"code_verifier", ""}, {"client_id", other}, {"redirect_uri", redirectURI + "x"},
		} {
			expect.Equal(t, f.redeem(code, changes...)["error"], "invalid_grant")
		}
		tokens := f.redeem(code)
		expect.Equal(t, f.statusAt("/mcp", tokens), http.StatusOK)
		expect.Equal(t, f.redeem(code)["error"], "invalid_grant")
		expect.Equal(t, f.statusAt("/mcp", tokens), http.StatusUnauthorized)

		code = f.code()
		f.age(2 * time.Minute)
		expect.Equal(t, f.redeem(code)["error"], "invalid_grant")
	})
}

func TestRefreshTokensRotate(t *testing.T) {
	eachFlow(t, func(t *testing.T, f *flow) {
		first := f.redeem(f.code())
		answers := make([]map[string]string, 8)
		var racing sync.WaitGroup
		for i := range answers {
			racing.Go(func() { answers[i] = f.refresh(first) })
		}
		racing.Wait()
		for _, answer := range answers { // as for a client whose answer was lost
			expect.Equal(t, []string{answer["status"], answer["refresh_token"]}, []string{"200", answers[0]["refresh_token"]})
		}
		expect.Equal(t, f.statusAt("/mcp", first), http.StatusOK)

		third := f.refresh(answers[0])
		expect.Equal(t, []int{f.statusAt("/mcp", first), f.statusAt("/mcp", third)}, []int{401, 200})
		expect.Equal(t, f.refresh(first)["error"], "invalid_grant")
		expect.Equal(t, []string{fmt.Sprint(f.statusAt("/mcp", third)), f.refresh(third)["error"]}, []string{"401", "invalid_grant"})

		spent := f.redeem(f.code())
		current := f.refresh(spent)
		f.age(2 * time.Minute)
		expect.Equal(t, []string{f.refresh(spent)["error"], f.refresh(current)["error"]}, []string{"invalid_grant", "invalid_grant"})
	})
}

func TestAnAccessTokenExpires(t *testing.T) {
	eachFlow(t, func(t *testing.T, f *flow) {
		parts := strings.Split(f.redeem(f.code())["access_token"], ".")
		for left, want := range map[time.Duration]int{time.Minute: http.StatusOK, -time.Second: http.StatusUnauthorized} {
			parts[2] = fmt.Sprint(time.Now().Add(left).Unix())
			older := strings.Join(parts, ".")
			f.d.Script("UPDATE tranquil_connections SET access_hash = '" + store.Hash(older) + "'")
			expect.Equal(t, f.statusAt("/mcp", map[string]string{"access_token": older}), want)
		}
	})
}

func TestARevokeOrABanHoldsFromTheNextCall(t *testing.T) {
	eachFlow(t, func(t *testing.T, f *flow) {
		tokens := f.redeem(f.code())
		f.d.Script("UPDATE people SET banned = 1")
		expect.Equal(t, []string{fmt.Sprint(f.statusAt("/mcp", tokens)), f.refresh(tokens)["error"]}, []string{"401", "invalid_grant"})
		f.d.Script("UPDATE people SET banned = 0")

		id, _, _ := strings.Cut(tokens["refresh_token"], ".")
		expect.Equal(t, f.post("revoke", "token", id+".guess.guess")["status"], "200")
		expect.Equal(t, f.refresh(map[string]string{"refresh_token": id + ".guess.guess"})["error"], "invalid_grant")
		expect.Equal(t, f.statusAt("/mcp", tokens), http.StatusOK)
		for _, kind := range []string{"access_token", "refresh_token"} {
			tokens := f.redeem(f.code())
			f.post("revoke", "token", tokens[kind])
			expect.Equal(t, []string{fmt.Sprint(f.statusAt("/mcp", tokens)), f.refresh(tokens)["error"]}, []string{"401", "invalid_grant"})
		}

		f.Server = apptest.Serve(t, f.d, shop.Edit(t, "tranquil.yml", "app: {url: \"https://shop.example/login?for=agent\", secret",
			"oidc: {issuer: \"https://id.example\", clientId: shop, clientSecret"))
		expect.Equal(t, f.statusAt("/mcp", tokens), http.StatusUnauthorized)
	})
}

func TestRegistration(t *testing.T) {
	eachFlow(t, func(t *testing.T, f *flow) {
		for _, uri := range []string{"http://app.example/back", "javascript:alert(1)", "https://app.example/#x", "/back", "https://a b/"} {
			expect.Equal(t, f.register(`"redirect_uris":["` + uri + `"]`)["error"], "invalid_redirect_uri")
		}
		expect.Equal(t, f.register(`"redirect_uris":["cursor://anysphere.cursor-mcp/oauth/callback"]`)["status"], "201")

		confidential := f.register(`"redirect_uris":["` + redirectURI + `"]`)
		f.clientID = confidential["client_id"]
		code := f.code()
		expect.Equal(t, f.redeem(code)["error"], "invalid_client")
		tokens := f.redeem(code, "client_secret", confidential["client_secret"])
		basic := formRequest("token", url.Values{"grant_type": {"refresh_token"}, "refresh_token": {tokens["refresh_token"]}})
		basic.SetBasicAuth(f.clientID, confidential["client_secret"])
		expect.Equal(t, f.send(basic).Code, http.StatusOK)
	})
}

func TestAPublicToolDoesNotStopSignIn(t *testing.T) {
	eachFlow(t, func(t *testing.T, f *flow) {
		f.Server = apptest.Serve(t, f.d, shop.With(apptest.Files{
			"mcp/hours.yml": "id: hours\ndescription: When we are open.\nsecurity: {auth: public}\n" +
				"sources: {main: {sql: {text: SELECT 9 AS opens}}}\n",
		}))
		expect.Equal(t, f.Anonymous().Tools(), []string{"hours", "sign_in"})
		status, _ := f.Anonymous().RPC("tools/call", `{"name":"sign_in"}`)
		expect.Equal(t, status, http.StatusUnauthorized)
		client := f.Bearer(f.redeem(f.code())["access_token"])
		expect.Contains(t, client.Call("sign_in", "{}"), `"signedIn":true`)
		expect.Equal(t, client.Tools(), []string{"hours", "notes_create", "notes_list"})
	})
}

func TestTheResourceIsSpelledAsTheClientSpellsThisMachine(t *testing.T) {
	eachFlow(t, func(t *testing.T, f *flow) {
		for host, want := range map[string]string{"localhost:8080": "http://localhost:8080", "elsewhere.example:8080": apptest.Address} {
			request := newRequest(http.MethodGet, "/.well-known/oauth-protected-resource/mcp", "", nil)
			request.Host = host
			expect.Equal(t, members(f.send(request))["resource"], want+"/mcp")
		}
	})
}

func TestMistakesInSignInAreFoundAtLoad(t *testing.T) {
	d := dbtest.New(t, "sqlite")
	const app = "{app: {url: 'https://shop.example/login', secret: " + handoffSecret + "}}"
	for yaml, want := range map[string]string{
		"auth: {signIn: {}}":            "TQL-AUTH-1101",
		"auth: {signIn: {maxAge: 30s}}": "TQL-AUTH-1104",
		"auth: {signIn: {app: {url: 'http://shop.example/login', secret: " + handoffSecret + "}}}": "TQL-AUTH-1101",
		"auth: {signIn: {app: {url: 'https://shop.example/login', secret: short}}}":                "TQL-AUTH-1002",
		"auth: {signIn: {oidc: {issuer: 'https://id.example', clientId: shop}}}":                   "TQL-AUTH-1102",
		"publicUrl: http://shop.example\nauth: {signIn: " + app + "}":                              "TQL-AUTH-1103",
	} {
		expect.Contains(t, apptest.Lint(t, d, apptest.Files{"tranquil.yml": "database: ${DATABASE_URL}\n" + yaml}), want)
	}
	const beside = "database: ${DATABASE_URL}\nauth: {signIn: {oidc: {issuer: 'https://id.example', clientId: shop}}, " +
		"jwt: {jwksUri: 'https://keys.example', audience: shop"
	expect.Contains(t, apptest.Lint(t, d, apptest.Files{"tranquil.yml": beside + "}}"}), "TQL-AUTH-1016")
	expect.Lacks(t, apptest.Lint(t, d, apptest.Files{"tranquil.yml": beside + ", issuer: 'https://id.example'}}"}), "TQL-AUTH-1016")
}
