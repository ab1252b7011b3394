package identity

import (
	"context"
	"crypto"
	"crypto/elliptic"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/MicahParks/jwkset"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
)

const discoveryPath = "/.well-known/openid-configuration"

// issuer is a key server on loopback. A path with no document answers 503.
type issuer struct {
	*httptest.Server
	documents sync.Map
	requests  atomic.Int64
	// stall holds up every answer while it is locked.
	stall sync.RWMutex
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{}
	i.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		i.requests.Add(1)
		i.stall.RLock()
		defer i.stall.RUnlock()
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		} else if document, found := i.documents.Load(r.URL.Path); found {
			fmt.Fprint(w, document)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(i.Close)
	return i
}

func (i *issuer) publish(keys ...string) {
	i.documents.Store("/keys", `{"keys": [`+strings.Join(keys, ",")+"]}")
}

func (i *issuer) app(t *testing.T) *app {
	return load(t, Env{}, "auth: {jwt: {audience: shop, jwksUri: '"+i.URL+"/keys'}}", nil)
}

// jwk is a public key with more members.
func jwk(key crypto.Signer, members string) string {
	text := must(json.Marshal(must(jwkset.NewJWKFromKey(key.Public(), jwkset.JWKOptions{})).Marshal()))
	return strings.Replace(strings.TrimSuffix(string(text), "}"), `"alg":"EdDSA",`, "", 1) + members + "}"
}

func kid(id string) string      { return `, "kid": "` + id + `"` }
func keyNamed(id string) string { return jwk(edKey(id), kid(id)) }

func tokenBy(t *testing.T, id string) string { return signed(t, "EdDSA", edKey(id), kid(id), good) }

// settle waits for a fetch that no call is waiting for.
func (a *app) settle() {
	cache := a.jwt[0].keys.(*keyCache)
	cache.mu.Lock()
	fetching := cache.fetching
	cache.mu.Unlock()
	if fetching != nil {
		<-fetching
	}
}

func TestRotation(t *testing.T) {
	server := newIssuer(t)
	a := server.app(t)
	expect.Equal(t, server.requests.Load(), 0)
	server.publish(keyNamed("old"))
	a.accepts(tokenBy(t, "old"))
	a.refuses(signed(t, "EdDSA", edKey("other"), kid("old"), good), errSignature)
	expect.Equal(t, server.requests.Load(), 1)

	server.publish(keyNamed("new"))
	a.accepts(tokenBy(t, "new"))
	a.refuses(tokenBy(t, "old"), errSignature)
}

func TestRotationOfKeysWithNoID(t *testing.T) {
	server := newIssuer(t)
	a := server.app(t)
	for _, seed := range []string{"old", "new"} {
		server.publish(jwk(edKey(seed), ""))
		a.accepts(signed(t, "EdDSA", edKey(seed), "", good))
		a.accepts(tokenBy(t, seed))
	}
	expect.Equal(t, server.requests.Load(), 2)
}

func TestUnknownKeysAreRationed(t *testing.T) {
	server := newIssuer(t)
	server.publish(keyNamed("old"))
	a := server.app(t)
	for i := range 50 {
		a.refuses(tokenBy(t, strconv.Itoa(i)), errSignature)
	}
	expect.Equal(t, server.requests.Load(), fetchBurst)
	server.publish(keyNamed("new"))
	a.pass(fetchEvery)
	a.accepts(tokenBy(t, "new"))
}

func TestWithdrawnKeyStopsWorking(t *testing.T) {
	for _, idle := range []time.Duration{refreshAfter, waitAfter} {
		server := newIssuer(t)
		server.publish(keyNamed("old"))
		a := server.app(t)
		a.accepts(tokenBy(t, "old"))
		server.publish()
		if a.pass(idle); idle < waitAfter {
			server.stall.Lock()
			a.accepts(tokenBy(t, "old")) // starts a fetch, and does not wait for it
			server.stall.Unlock()
			a.settle()
		}
		a.refuses(tokenBy(t, "old"), errSignature)
	}
}

func TestOutage(t *testing.T) {
	server := newIssuer(t)
	a := server.app(t)
	a.fails(tokenBy(t, "a"), fault.Unavailable, "503")
	a.refuses(signed(t, "EdDSA", edKey("a"), kid("a"), `"exp": 1`), errExpired)
	server.publish(keyNamed("a"))
	a.accepts(tokenBy(t, "a"))

	for _, breakDown := range []func(){
		func() { server.documents.Store("/keys", "<html>") },
		func() { server.documents.Store("/keys", `{"error": "later"}`) },
		func() { server.publish(`"` + strings.Repeat("x", maxDocumentBytes) + `"`) },
		server.Close,
	} {
		breakDown()
		a.pass(time.Hour)
		a.accepts(tokenBy(t, "a"))
		a.fails(tokenBy(t, "b"), fault.Unavailable, "cannot be fetched")
		a.refuses(signed(t, "EdDSA", edKey("b"), kid("a"), good), errSignature)
	}
}

func TestKeysOutlastAnOutageOnlyForADay(t *testing.T) {
	server := newIssuer(t)
	server.publish(keyNamed("a"))
	a, token := server.app(t), signed(t, "EdDSA", edKey("a"), kid("a"), `"sub": "u1", "aud": "shop", "exp": 1900000000`)
	a.accepts(token)
	server.documents.Delete("/keys")
	a.pass(maxKeyAge - time.Second)
	a.accepts(token)
	a.pass(time.Second)
	for range 2 * fetchBurst { // also when no more fetches are allowed
		a.fails(token, fault.Unavailable, "cannot be fetched")
	}
	server.publish(keyNamed("a"))
	a.pass(fetchEvery)
	a.accepts(token)
}

func TestCallsShareOneFetch(t *testing.T) {
	server := newIssuer(t)
	server.publish(keyNamed("a"))
	a, credentials := server.app(t), caller.Credentials{Token: tokenBy(t, "a")}

	server.stall.Lock()
	abandoned, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := a.Identify(abandoned, credentials)
	expect.Equal(t, fault.Is(err, fault.Unavailable), true)
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() {
			_, err := a.Identify(t.Context(), credentials)
			expect.Equal(t, err, nil)
		})
	}
	server.stall.Unlock()
	calls.Wait()
	expect.Equal(t, server.requests.Load(), 1)
}

func TestPublishedKeyFixesItsUse(t *testing.T) {
	server, curve := newIssuer(t), ecdsaKey(elliptic.P256())
	server.publish(
		`{"kty": "new"}`, `7`, `{"kty": "oct", "kid": "oct", "k": "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY"}`,
		jwk(rsaKey(), kid("plain")), jwk(rsaKey(), kid("pss")+`, "alg": "PS384"`), jwk(curve, kid("ec")+`, "use": "sig"`),
		jwk(rsaKey(), kid("enc")+`, "use": "enc"`), jwk(rsaKey(), kid("wrap")+`, "key_ops": ["wrapKey"]`),
	)
	a := server.app(t)
	a.accepts(signed(t, "RS256", rsaKey(), kid("plain"), good))
	a.accepts(signed(t, "PS384", rsaKey(), kid("pss"), good))
	a.accepts(signed(t, "ES256", curve, kid("ec"), good))
	for _, id := range []string{"pss", "enc", "wrap", "ec"} {
		a.refuses(signed(t, "RS256", rsaKey(), kid(id), good), errSignature)
	}
	a.refuses(signed(t, "HS256", []byte(secret), kid("oct"), good), errSignature)
}

func TestDiscovery(t *testing.T) {
	server := newIssuer(t)
	server.publish(keyNamed("a"))
	token := signed(t, "EdDSA", edKey("a"), kid("a"), good+`, "iss": "`+server.URL+`"`)
	for _, c := range []struct{ issuer, keys, failure string }{
		{server.URL, server.URL + "/keys", ""},
		{server.URL, server.URL + "/?to=/keys", ""},
		{server.URL + "/other", server.URL + "/keys", "is that of the issuer"},
		{server.URL, "", "not a URL"},
		{server.URL, server.URL + "/?to=ftp" + strings.TrimPrefix(server.URL, "http"), "not https"},
	} {
		server.documents.Store(discoveryPath, fmt.Sprintf(`{"issuer": %q, "jwks_uri": %q}`, c.issuer, c.keys))
		a := load(t, Env{}, "auth: {jwt: {audience: shop, issuer: '"+server.URL+"/'}}", nil)
		if c.failure == "" {
			a.accepts(token)
			a.refuses(tokenBy(t, "a"), errIssuer)
		} else {
			a.fails(token, fault.Unavailable, c.failure)
		}
	}
}

func TestReferralsStayOnHTTPS(t *testing.T) {
	expect.Equal(t, checkReferral("https://id.example.com", "https://keys.example.com"), nil)
	expect.Equal(t, checkReferral("http://localhost:1", "http://[::1]:2"), nil)
	expect.Equal(t, checkReferral("https://id.example.com", "http://localhost") != nil, true)
	expect.Equal(t, checkReferral("http://localhost", "http://keys.example.com") != nil, true)
}
