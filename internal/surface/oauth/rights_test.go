package oauth_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tranquil/tranquil/internal/app"
	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/authn/oauth"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/surface/console"
)

const reviewers = `  jwt: {secret: "${JWT_SECRET}", audience: [test]}
policies: {anyone: IsAuthenticated}
`

// reviewed is the shop with an operation that waits for review, and with JWTs for its reviewers.
var reviewed = shop.With(apptest.Files{
	"tranquil.yml": settings + reviewers,
	"operations/post.yml": `id: post
description: Post a note.
mcp: true
security: {policy: anyone}
review: {when: "true", policy: anyone}
steps:
  - {id: made, create: {model: Note, values: {body: "'posted'"}}}
`,
	"models/note.yml": "owner: owner\npermissions: {list: IsAuthenticated, read: IsAuthenticated, create: IsAuthenticated}\n",
})

func (f *flow) serve(files apptest.Files) {
	options := files.Options(f.d)
	options.Console = &app.Console{}
	f.Server = apptest.ServeOptions(f.t, options)
}

// approve has bob approve the only request.
func (f *flow) approve() int {
	id := f.d.Text("SELECT invocation_id FROM tranquil_requests")
	status, _ := f.User("bob").HTTP(http.MethodPost, "/_tranquil/reviews/"+id+"/approve", "")
	return status
}

func TestAWaitingRequestIsNotApprovedForAPersonWhoHasBeenShutOut(t *testing.T) {
	requests := map[string]func(f *flow){
		"by a client": func(f *flow) { f.Bearer(f.redeem(f.code())["access_token"]).Call("post", `{"request_key":"k"}`) },
		"in the console": func(f *flow) {
			form := strings.NewReader("step=confirm&arg.request_key=k")
			operator := f.inConsole(jwt.MapClaims{"roles": []string{"admin"}})
			operator.browse(newRequest(http.MethodPost, console.Path+"try?id=tool:post", "application/x-www-form-urlencoded", form))
		},
	}
	for name, request := range requests {
		t.Run(name, func(t *testing.T) {
			eachFlow(t, func(t *testing.T, f *flow) {
				f.serve(reviewed)
				request(f)
				for _, edit := range [][2]string{
					{"!= 'free'", "== 'free'"},
					{`app: {url: "https://shop.example/login?for=agent", secret`,
						`oidc: {issuer: "https://id.example", clientId: a, clientSecret`},
					{"  signIn:" + strings.SplitAfter(settings, "  signIn:")[1], ""},
				} {
					f.serve(reviewed.Edit(t, "tranquil.yml", edit[0], edit[1]))
					expect.Equal(t, f.approve(), http.StatusForbidden)
				}
				f.serve(reviewed)
				expect.Equal(t, f.approve(), http.StatusOK)
				expect.Equal(t, f.d.Text("SELECT owner FROM notes WHERE body = 'posted'"), "ann")
			})
		})
	}
}

func TestAWaitingRequestIsNotApprovedAfterARevoke(t *testing.T) {
	eachFlow(t, func(t *testing.T, f *flow) {
		f.serve(reviewed)
		tokens := f.redeem(f.code())
		f.Bearer(tokens["access_token"]).Call("post", `{"request_key":"k"}`)
		f.post("revoke", "token", tokens["refresh_token"])
		expect.Equal(t, f.approve(), http.StatusForbidden)
		expect.Equal(t, f.d.Text("SELECT count(*) FROM notes"), "2")
	})
}

func TestAConnectionDoesNotFollowAPersonToAnotherTenantOrSubject(t *testing.T) {
	for _, column := range []string{"tenant_id", "subject"} {
		t.Run(column, func(t *testing.T) {
			eachFlow(t, func(t *testing.T, f *flow) {
				f.d.Script("ALTER TABLE people ADD COLUMN known_as TEXT DEFAULT 'first'")
				f.serve(shop.Edit(t, "account.sql", " FROM", ", known_as AS "+column+" FROM"))
				tokens := f.redeem(f.code())
				expect.Equal(t, f.statusAt("/mcp", tokens), http.StatusOK)
				f.d.Script("UPDATE people SET known_as = 'second'")
				expect.Equal(t, f.statusAt("/mcp", tokens), http.StatusUnauthorized)
				expect.Equal(t, f.refresh(tokens)["error"], "invalid_grant")
			})
		})
	}
}

func TestARefusedCodeKeepsNoClientAndEndsNoConnection(t *testing.T) {
	eachFlow(t, func(t *testing.T, f *flow) {
		page := f.callback(assertion(f.authorize(), handoffSecret, nil))
		expect.Equal(t, f.redeem(consentField.FindStringSubmatch(page.Body.String())[1])["error"], "invalid_grant")
		inTwoDays := time.Now().Add(48 * time.Hour).UnixMilli()
		expect.Equal(t, f.d.Text(fmt.Sprint("SELECT count(*) FROM tranquil_clients WHERE expires_at > ", inTwoDays)), "0")

		const active = "SELECT count(*) FROM tranquil_connections WHERE stage = 'active'"
		for range 100 {
			f.redeem(f.code())
			clear(f.cookies)
		}
		code := f.code()
		expect.Equal(t, f.redeem(code, "code_verifier", verifier+"x")["error"], "invalid_grant")
		expect.Equal(t, f.d.Text(active), "100")
		expect.Equal(t, f.redeem(code)["status"], "200")
		expect.Equal(t, f.d.Text(active), "100")
	})
}

func TestAReadTokenReadsButChangesNothingInTheCompactStyle(t *testing.T) {
	eachFlow(t, func(t *testing.T, f *flow) {
		f.serve(shop.With(apptest.Files{"tranquil.yml": settings + "mcp: {style: compact}\n"}))
		client := f.Bearer(f.redeem(f.code("scope", "read"))["access_token"])
		const list = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list","arguments":{"model":"Note"}}}`
		create := strings.Replace(list, `"list","arguments":{`, `"create","arguments":{"values":{"body":"new"},`, 1)
		recovery := strings.Replace(create, `"params":{`, `"params":{"_meta":{"tranquil/requestKey":"k","tranquil/recover":true},`, 1)
		for body, want := range map[string]int{
			list: http.StatusOK, create: http.StatusForbidden, recovery: http.StatusForbidden,
			"[" + list + "," + strings.Replace(create, `"id":1`, `"id":2`, 1) + "]": http.StatusForbidden,
		} {
			status, _ := client.HTTP(http.MethodPost, "/mcp", body)
			expect.Equal(t, status, want)
		}
		expect.Equal(t, f.d.Text("SELECT count(*) FROM notes"), "2")
	})
}

func TestARedirectURIInACookieWithNoClientIsNotLinked(t *testing.T) {
	eachFlow(t, func(t *testing.T, f *flow) {
		attempt := oauth.Attempt{Request: oauth.Request{RedirectURI: "https://elsewhere.example/"}}
		login, state, cookie, err := f.Current().Callers.SignIn.Begin(t.Context(), attempt, "")
		expect.NoError(t, err)
		f.cookies["tranquil_sign_in_"+state] = cookie
		redirect := httptest.NewRecorder()
		redirect.Header().Set("Location", login)
		page := f.callback(assertion(redirect, handoffSecret+"!", nil)).Body.String()
		expect.Contains(t, page, "signature is invalid")
		expect.Lacks(t, page, "elsewhere.example")
	})
}

func TestAnotherIssuersUserIsAnotherPerson(t *testing.T) {
	eachFlow(t, func(t *testing.T, f *flow) {
		f.d.Script("INSERT INTO people VALUES ('partner:ann', 0)")
		f.serve(shop.With(apptest.Files{"tranquil.yml": settings + `  jwt:
    - {secret: "${JWT_SECRET}", audience: shop}
    - {issuer: partner, secret: ` + handoffSecret + `, audience: shop, subjectPrefix: "partner:"}
`}))
		claims := jwt.MapClaims{"iss": "partner", "sub": "ann", "aud": "shop", "exp": time.Now().Add(time.Hour).Unix()}
		other := f.Bearer(expect.Must(jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(handoffSecret))))
		for _, client := range []apptest.Client{f.User("ann"), other} {
			client.With("Idempotency-Key", "the same").Call("notes_create", `{"body":"new"}`)
		}
		expect.Equal(t, f.d.Text("SELECT count(DISTINCT owner) FROM notes WHERE body = 'new'"), "2")
		expect.Contains(t, other.Call("notes_list", `{"fields":["owner"]}`), `"data":[{"owner":"partner:ann"}]`)
		expect.Contains(t, f.Log(), `"userId":"partner:ann"`)

		posing := assertion(f.authorize(), handoffSecret, jwt.MapClaims{"sub": "partner:ann"})
		expect.Equal(t, f.callback(posing).Code, http.StatusForbidden)
	})
}
