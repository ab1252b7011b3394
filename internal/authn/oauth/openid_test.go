package oauth

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/tranquil/tranquil/internal/expect"
)

func TestHowAProviderIsAskedForARefreshToken(t *testing.T) {
	for _, c := range []struct {
		issuer          string
		scopes          []string
		offers, offline bool
		want            []string
	}{
		{"https://id.example", nil, false, true, []string{"openid profile email", "", ""}},
		{"https://id.example", []string{"groups"}, true, true, []string{"openid groups", "", ""}},
		{googleIssuer, nil, false, true, []string{"openid profile email", "offline", "consent"}},
		{googleIssuer, nil, false, false, []string{"openid profile email", "", ""}},
	} {
		provider := &OpenID{Issuer: c.issuer, Scopes: c.scopes}
		provider.discovered.Store(&discovery{offersOffline: c.offers}) // so that no request is made
		query := expect.Must(url.Parse(expect.Must(provider.LoginURL(t.Context(), Login{Offline: c.offline})))).Query()
		expect.Equal(t, []string{query.Get("scope"), query.Get("access_type"), query.Get("prompt")}, c.want)
	}
}

func TestARefusalOfUserInfoDoesNotQuoteTheAccessToken(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "not valid: "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	}))
	defer server.Close()
	provider := (&oidc.ProviderConfig{UserInfoURL: server.URL}).NewProvider(t.Context())
	_, err := withUserInfo(t.Context(), provider, &oauth2.Token{AccessToken: "the-access-token"}, nil)
	expect.Equal(t, fmt.Sprint(err), "the user info endpoint answered with the status 401")
}
