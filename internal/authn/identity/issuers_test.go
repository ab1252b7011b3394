package identity

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/expect"
)

func TestATokenForAnEndpointIsGoodOnlyThere(t *testing.T) {
	const endpoint = "https://shop.example/mcp"
	a := load(t, Env{}, withSecret, nil)
	token := hs256(t, `"sub": "u1", "aud": "`+endpoint+`/", "exp": 1800086400`)
	for _, resource := range []string{"", endpoint, endpoint + "/support", "", endpoint} { // later ones find it in the cache
		_, err := a.Identify(t.Context(), caller.Credentials{Token: token, Resource: resource})
		expect.Equal(t, err == nil, resource == endpoint)
	}
}

func TestScopesLimitATokenForAnEndpoint(t *testing.T) {
	const endpoint = "https://shop.example/mcp"
	a := load(t, Env{}, "auth: {jwt: {secret: "+secret+", audience: shop, scopes: [orders.write]}}", nil)
	for scope, want := range map[string][]string{``: {"other"}, `, "scope": "orders.write"`: {"orders.write", "other"}} {
		token := hs256(t, `"sub": "u1", "aud": "`+endpoint+`", "exp": 1800086400, "permissions": ["orders.write", "other"]`+scope)
		who := must(a.Identify(t.Context(), caller.Credentials{Token: token, Resource: endpoint}))
		expect.Equal(t, who.User.Permissions, want)

		stored := *who.User // as for a request that has waited for review, whose user account gives the permission anew
		stored.Permissions = []string{"orders.write", "other"}
		expect.Equal(t, must(a.Accept(t.Context(), &stored, caller.ViaMCP)).User.Permissions, want)
	}
}

func TestCognitoNamesTheClientInPlaceOfAnAudience(t *testing.T) {
	a := load(t, Env{}, withSecret, nil)
	const user = `"sub": "u1", "exp": 1800086400, `
	a.accepts(hs256(t, user+`"token_use": "access", "client_id": "shop"`))
	a.refuses(hs256(t, user+`"token_use": "access", "client_id": "other"`), errAudience)
	a.refuses(hs256(t, user+`"token_use": "access", "client_id": "shop", "aud": "other"`), errAudience)
	a.refuses(hs256(t, user+`"client_id": "shop"`), errAudience)
}

func TestSecretsOverlapWhileTheyAreRotated(t *testing.T) {
	const newer = "the newer secret, of at least 32 bytes"
	a := load(t, Env{}, "auth:\n  jwt: {secret: ['"+newer+"', "+secret+"], audience: shop}\n", nil)
	a.accepts(hs256(t, good))
	a.accepts(signed(t, "HS256", []byte(newer), "", good))
	a.refuses(signed(t, "HS256", []byte(newer+"?"), "", good), errSignature)
}

func TestAnIssuerWithOnlyOAuthMetadataAndEd25519(t *testing.T) {
	encode := base64.RawURLEncoding.EncodeToString
	public, private, err := ed25519.GenerateKey(nil)
	expect.NoError(t, err)
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	defer server.Close()
	issuer := server.URL + "/realms/shop"
	mux.HandleFunc("/.well-known/oauth-authorization-server/realms/shop", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"issuer": %q, "jwks_uri": %q}`, issuer, server.URL+"/keys")
	})
	mux.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"keys": [{"kty": "OKP", "crv": "Ed25519", "alg": "Ed25519", "x": %q}]}`, encode(public))
	})
	a := load(t, Env{}, "auth:\n  jwt: {issuer: '"+issuer+"', audience: shop}\n", nil)
	text := encode([]byte(`{"alg": "Ed25519"}`)) + "." + encode([]byte(`{`+good+`, "iss": "`+issuer+`"}`))
	expect.Equal(t, a.accepts(text+"."+encode(ed25519.Sign(private, []byte(text)))).Subject, "u1")
}

const twoIssuers = `auth:
  jwt:
    - {issuer: 'https://partner.example', secret: ` + partnerSecret + `, audience: shop,
       subjectPrefix: 'partner:', claims: {subject: who.id}}
    - {secret: ` + secret + `, audience: shop}
`

const partnerSecret = "the partner's secret of 32 bytes or more"

func TestTheSubjectsOfTwoIssuersNeverMix(t *testing.T) {
	a := load(t, Env{}, twoIssuers, nil)
	const fromPartner = good + `, "iss": "https://partner.example", "who": {"id": 7}, "email": "ann@example.com"`
	for range 2 { // the second time from the cache
		user := a.accepts(signed(t, "HS256", []byte(partnerSecret), "", fromPartner))
		expect.Equal(t, []string{user.Subject, user.LoginID, user.Claims.Text("sub"), idOf(claimAt(user.Claims, "who.id"))},
			[]string{"partner:7", "partner:ann@example.com", "partner:u1", "partner:7"})
		expect.Equal(t, a.accepts(hs256(t, good)).Subject, "u1")
		a.refuses(hs256(t, fromPartner), errSignature)
		a.refuses(signed(t, "HS256", []byte(partnerSecret), "", good), errSignature)
		a.refuses(signed(t, "HS256", []byte(partnerSecret), "", good+`, "iss": "https://partner.example"`), errNoSubject)
		a.refuses(hs256(t, `"sub": "partner:7", "aud": "shop", "exp": 1800086400`), errReserved)
		a.refuses(hs256(t, good+`, "preferred_username": "partner:ann@example.com"`), errReserved)
	}
	expect.Equal(t, a.AuthorizationServers(), []string{"https://partner.example"})

	a.clock = time.Now()
	for _, subject := range []string{"7", "partner:7", "partner:partner:7"} {
		expect.Equal(t, a.accepts(must(Sign(a.env.Settings, Claims{Subject: subject}))).Subject, subject)
		expect.Equal(t, UserOf(a.env.Settings, Claims{Subject: subject}).Subject, subject)
	}
}

func TestAnIssuerWithAPrefixGivesRightsOnlyByTheClaimsThatAreNamed(t *testing.T) {
	token := signed(t, "HS256", []byte(partnerSecret), "", good+`, "iss": "https://partner.example", "who": {"id": 7}, "": "x",
		"admin": true, "roles": ["clerk"], "permissions": ["pay"], "groups": ["staff"], "tenant_id": "acme"`)
	for named, want := range map[string]string{
		"":                       `[] [] [] "" false`,
		", tenant_id: tenant_id": `[] [] [] "acme" false`,
		", roles: roles, permissions: permissions, groups: groups": `[clerk] [pay] [staff] "" true`,
	} {
		user := load(t, Env{}, strings.Replace(twoIssuers, "who.id", "who.id"+named, 1), nil).accepts(token)
		isAdmin := (&caller.Caller{User: user}).IsAdmin()
		expect.Equal(t, fmt.Sprintf("%v %v %v %q %t", user.Roles, user.Permissions, user.Groups, user.TenantID, isAdmin), want)
	}
}

func TestTheOtherClaimsOfAnIssuerWithAPrefixAreSetApart(t *testing.T) {
	a := load(t, Env{}, strings.Replace(twoIssuers, "who.id}", "who.id, permissions: app.may}, scopes: [pay, ship]", 1), nil)
	user := a.accepts(signed(t, "HS256", []byte(partnerSecret), "", good+`, "iss": "https://partner.example", "who": {"id": 7},
		"email": "boss@example.com", "app": {"may": ["pay", "ship"], "plan": "gold"}, "scope": "pay", "partner": {"email": "x"}`))
	for path, want := range map[string]string{
		"email": "", "app.plan": "", "partner.email": "boss@example.com", "partner.app.plan": "gold", "partner.exp": "", "exp": "1800086400",
	} {
		expect.Equal(t, path+"="+idOf(claimAt(user.Claims, path)), path+"="+want)
	}
	expect.Equal(t, user.Permissions, []string{"pay"})
}

func TestIssuersThatCouldMixAreRefused(t *testing.T) {
	const first = "{issuer: 'https://a.example', audience: shop}"
	const signIn = "signIn: {oidc: {issuer: 'https://b.example', clientId: x}, allow: IsAdmin}"
	for settings, want := range map[string]string{
		"jwt: [" + first + ", {issuer: 'https://b.example', audience: shop}]":                       "could be taken for",
		"jwt: [" + first + ", {issuer: 'https://a.example/', audience: shop, subjectPrefix: 'b:'}]": "cannot tell this entry",
		"jwt: [" + first + ", {issuer: 'https://b.example', audience: shop, subjectPrefix: '1'}]":   "with a colon",
		"jwt: " + first + ", " + signIn: "who sign in at",
		"jwt: {issuer: 'https://b.example', audience: shop, subjectPrefix: 'b:'}, " + signIn: "get no prefix",
	} {
		_, findings := tryLoad(t, Env{}, "auth: {"+settings+"}", nil)
		expect.Contains(t, onlyFinding(t, findings), string(codeIssuers), want)
	}
}
