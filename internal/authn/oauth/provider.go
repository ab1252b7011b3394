package oauth

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tranquil/tranquil/internal/authn/identity"
	"github.com/tranquil/tranquil/internal/value"
)

// Provider says who a person is, after sending their browser to a login page and back.
type Provider interface {
	// Name changes if the provider becomes another, whose subjects are other people.
	Name() string
	LoginURL(ctx context.Context, login Login) (string, error)
	// State reads the login's state from the query with which the browser came back. Nothing is verified yet.
	State(answer url.Values) string
	// Person verifies that query, and gives what it says of the person.
	Person(ctx context.Context, answer url.Values, login Login) (Person, error)
	// Renew asks about a person again, without their browser. Even with an error, the result has the token to use next time. It is
	// zero if the provider renews no claims.
	Renew(ctx context.Context, refreshToken string) (Person, error)
}

// Person is what a provider says of someone.
type Person struct {
	Claims value.Object
	// RefreshToken is the provider's own, if it gave one.
	RefreshToken string
}

// Login is one visit to a provider.
type Login struct {
	State string
	// Secret is known only to Tranquil and the browser that began.
	Secret      string
	CallbackURL string
	// Offline asks for a refresh token.
	Offline bool
}

const (
	maxAssertionLifetime = 5 * time.Minute
	// clockSkew is how far ahead another machine's clock may be.
	clockSkew      = 10 * time.Second
	maxClaimsBytes = 16 << 10
)

// AppLogin is the app's own login page. It signs the person in as it always does, and sends the browser
// back with an assertion: a JWT under a shared secret, with sub, exp and the state.
type AppLogin struct{ URL, Secret string }

// Name implements Provider, as do the other methods.
func (AppLogin) Name() string { return "app" }

func (a AppLogin) LoginURL(_ context.Context, login Login) (string, error) {
	return WithQuery(a.URL, url.Values{"state": {login.State}}), nil
}

// WithQuery adds parameters to a URL, and leaves those that it has as they are.
func WithQuery(location string, query url.Values) string {
	if strings.Contains(location, "?") {
		return location + "&" + query.Encode()
	}
	return location + "?" + query.Encode()
}

func (AppLogin) State(answer url.Values) string {
	return identity.UnverifiedClaims(answer.Get("assertion")).Text("state")
}

func (a AppLogin) Person(_ context.Context, answer url.Values, _ Login) (Person, error) {
	assertion := answer.Get("assertion")
	token, err := jwt.Parse(assertion, func(*jwt.Token) (any, error) { return []byte(a.Secret), nil },
		jwt.WithValidMethods([]string{"HS256"}), jwt.WithExpirationRequired())
	if err != nil {
		return Person{}, invalidRequest("The login page's assertion was refused: " + err.Error() + ".")
	}
	if expiry, _ := token.Claims.GetExpirationTime(); time.Until(expiry.Time) > maxAssertionLifetime+clockSkew { // Parse has checked it
		return Person{}, invalidRequest("The login page's assertion must expire within five minutes.")
	}
	claims, err := personal(identity.UnverifiedClaims(assertion))
	return Person{Claims: claims}, err
}

func (AppLogin) Renew(context.Context, string) (Person, error) { return Person{}, nil }

// protocolClaims describe a token and not its person.
var protocolClaims = []string{"aud", "azp", "exp", "iat", "nbf", "jti", "state", "nonce", "at_hash", "c_hash", "s_hash", "sid"}

// personal keeps the claims that stay true after the sign-in.
func personal(claims value.Object) (value.Object, error) {
	claims = slices.DeleteFunc(claims, func(claim value.Member) bool { return slices.Contains(protocolClaims, claim.Name) })
	if len(value.AppendJSON(nil, claims)) > maxClaimsBytes {
		return nil, invalidRequest("The person's claims take more than 16 KiB. Send fewer.")
	}
	return claims, nil
}
