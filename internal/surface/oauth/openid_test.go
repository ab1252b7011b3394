package oauth_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/expect"
)

// openIDFlow is a flow whose people sign in at mockoidc, an OpenID provider from the oauth2-proxy project.
type openIDFlow struct {
	*flow
	provider *mockoidc.MockOIDC
	front    *front
}

func newOpenIDFlow(f *flow) openIDFlow {
	provider, front := expect.Must(mockoidc.NewServer(nil)), &front{}
	expect.NoError(f.t, provider.AddMiddleware(front.before))
	expect.NoError(f.t, provider.Start(expect.Must(net.Listen("tcp", "127.0.0.1:0")), nil))
	f.t.Cleanup(func() { expect.NoError(f.t, provider.Server.Close()) })
	f.serve(openIDShop(provider))
	return openIDFlow{f, provider, front}
}

func eachOpenIDFlow(t *testing.T, test func(t *testing.T, f openIDFlow)) {
	eachFlow(t, func(t *testing.T, f *flow) { test(t, newOpenIDFlow(f)) })
}

func openIDShop(provider *mockoidc.MockOIDC) apptest.Files {
	return shop.With(apptest.Files{"tranquil.yml": `database: ${DATABASE_URL}
auth:
  account: {file: account.sql}
  signIn:
    oidc: {issuer: "` + provider.Issuer() + `", clientId: "` + provider.ClientID + `", clientSecret: "` + provider.ClientSecret + `"}
    allow: principal.claim.email == 'ann@example.com'
    claims: {roles: preferred_username}
`})
}

var verifiedAnn = &mockoidc.MockUser{Subject: "ann", Email: "ann@example.com", EmailVerified: true}

// logIn follows a redirect to the provider, with changes to its query, and gives the query of the provider's answer.
func (f openIDFlow) logIn(user *mockoidc.MockUser, toProvider *httptest.ResponseRecorder, changes ...string) url.Values {
	f.provider.QueueUser(user)
	reply := httptest.NewRecorder()
	changes = append(changes, "scope", "openid profile email") // mockoidc itself knows no offline_access
	f.provider.Authorize(reply, httptest.NewRequest(http.MethodGet, "/?"+with(redirected(toProvider), changes).Encode(), nil))
	expect.Contains(f.t, reply.Header().Get("Location"), apptest.Address+endpoints+"callback?")
	return redirected(reply)
}

func (f openIDFlow) comeBack(answer url.Values, changes ...string) *httptest.ResponseRecorder {
	return f.browse(newRequest(http.MethodGet, endpoints+"callback?"+with(answer, changes).Encode(), "", nil))
}

func TestAPersonSignsInAtAnOpenIDProvider(t *testing.T) {
	eachOpenIDFlow(t, func(t *testing.T, f openIDFlow) {
		login := f.authorize()
		expect.Contains(t, login.Header().Get("Location"), f.provider.AuthorizationEndpoint(), "code_challenge_method=S256")
		answer := f.logIn(verifiedAnn, login)
		page := f.comeBack(answer)
		expect.Contains(t, page.Body.String(), "ann@example.com", "Allow")
		expect.Contains(t, f.comeBack(answer).Body.String(), "used already")

		tokens := f.redeem(redirected(f.decide(page, "decision", "allow")).Get("code"))
		expect.Contains(t, f.Bearer(tokens["access_token"]).Call("notes_list", `{"fields":["body"]}`), `"data":[{"body":"mine"}]`)

		expect.Equal(t, f.comeBack(f.logIn(verifiedAnn, f.page("login"))).Code, http.StatusSeeOther)
		expect.Contains(t, f.page("account").Body.String(), "&lt;b&gt;Helper")
	})
}

func TestAnUnverifiedEmailAddressPassesNoRule(t *testing.T) {
	eachOpenIDFlow(t, func(t *testing.T, f openIDFlow) {
		bob := &mockoidc.MockUser{Subject: "bob", Email: verifiedAnn.Email} // this provider then omits email_verified
		expect.Contains(t, f.comeBack(f.logIn(bob, f.authorize())).Body.String(), "may not use this app")
	})
}

func TestAProvidersAnswerIsGoodOnlyForItsOwnSignIn(t *testing.T) {
	eachOpenIDFlow(t, func(t *testing.T, f openIDFlow) {
		expect.Contains(t, f.comeBack(f.logIn(verifiedAnn, f.authorize(), "nonce", "another")).Body.String(), "ID token was refused")
		expect.Contains(t, f.comeBack(f.logIn(verifiedAnn, f.authorize()), "iss", "https://other.example").Body.String(), "another provider")
		expect.Contains(t, f.comeBack(f.logIn(verifiedAnn, f.authorize()), "error", "access_denied").Body.String(), "did not sign you in")
		otherState := redirected(f.authorize()).Get("state")
		expect.Contains(t, f.comeBack(f.logIn(verifiedAnn, f.authorize()), "state", otherState).Body.String(), "used already")

		answer := f.logIn(verifiedAnn, f.authorize())
		clear(f.cookies)
		expect.Contains(t, f.comeBack(answer).Body.String(), "another browser")

		f.provider.FastForward(-time.Hour)
		expect.Contains(t, f.comeBack(f.logIn(verifiedAnn, f.authorize())).Body.String(), "ID token was refused")
		expect.Equal(t, f.d.Text("SELECT count(*) FROM tranquil_connections"), "0")
	})
}
