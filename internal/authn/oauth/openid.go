package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/tranquil/tranquil/internal/authn/identity"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

// OpenID is an OpenID Connect provider, of which Tranquil is a client.
type OpenID struct {
	Issuer, ClientID, ClientSecret string
	// Scopes are asked for beside openid. If it is nil, they are profile, email and, where that is offered, offline_access.
	Scopes []string

	discovered atomic.Pointer[discovery]
}

// discovery is what a provider's metadata says.
type discovery struct {
	*oidc.Provider
	client        oauth2.Config
	offersOffline bool
	// style is how the provider takes the client's secret, once that is known.
	style atomic.Pointer[oauth2.AuthStyle]
}

const googleIssuer = "https://accounts.google.com"

// withdrawals are the errors with which providers refuse a refresh token for good. Only the first is that of RFC 6749.
var withdrawals = []string{"invalid_grant", "invalid_request", "access_denied", "interaction_required"}

var (
	providerClient  = &http.Client{Timeout: 10 * time.Second}
	errProviderDown = fault.New(fault.Unavailable,
		"The sign-in provider cannot be reached, or is not set up for this app. The cause is in the server's log.")
)

// Name implements Provider, as do the other methods.
func (o *OpenID) Name() string { return o.Issuer }

func (o *OpenID) State(answer url.Values) string { return answer.Get("state") }

// discover reads the provider's metadata at the first sign-in, so that starting the server needs no network.
func (o *OpenID) discover(ctx context.Context) (*discovery, error) {
	if known := o.discovered.Load(); known != nil {
		return known, nil
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, providerClient), o.Issuer)
	var metadata struct {
		Scopes []string `json:"scopes_supported"`
	}
	if err == nil {
		err = provider.Claims(&metadata)
	}
	if err != nil {
		return nil, errProviderDown.Because(err)
	}
	found := &discovery{
		Provider: provider, offersOffline: slices.Contains(metadata.Scopes, oidc.ScopeOfflineAccess),
		client: oauth2.Config{ClientID: o.ClientID, ClientSecret: o.ClientSecret, Endpoint: provider.Endpoint()},
	}
	o.discovered.Store(found)
	return found, nil
}

func redirectTo(login Login) oauth2.AuthCodeOption {
	return oauth2.SetAuthURLParam("redirect_uri", login.CallbackURL)
}

func (o *OpenID) LoginURL(ctx context.Context, login Login) (string, error) {
	provider, err := o.discover(ctx)
	if err != nil {
		return "", err
	}
	scopes := o.Scopes
	if scopes == nil {
		if scopes = []string{"profile", "email"}; login.Offline && provider.offersOffline {
			scopes = append(scopes, oidc.ScopeOfflineAccess)
		}
	}
	options := []oauth2.AuthCodeOption{
		redirectTo(login), oidc.Nonce(login.State), oauth2.S256ChallengeOption(login.Secret),
		oauth2.SetAuthURLParam("scope", strings.Join(slices.Compact(append([]string{oidc.ScopeOpenID}, scopes...)), " ")),
	}
	if login.Offline && o.Issuer == googleIssuer { // it has no such scope, and gives a refresh token only when it asks for consent
		options = append(options, oauth2.AccessTypeOffline, oauth2.ApprovalForce)
	}
	return provider.client.AuthCodeURL(login.State, options...), nil
}

func (o *OpenID) Person(ctx context.Context, answer url.Values, login Login) (Person, error) {
	if answer.Has("iss") && answer.Get("iss") != o.Issuer {
		return Person{}, invalidRequest("The answer comes from another provider.")
	}
	if answer.Has("error") {
		return Person{}, &Error{"access_denied", fmt.Sprintf("The provider did not sign you in (%.60q).", answer.Get("error"))}
	}
	ctx = oidc.ClientContext(ctx, providerClient)
	provider, err := o.discover(ctx)
	if err != nil {
		return Person{}, err
	}
	code := answer.Get("code")
	token, err := provider.redeem(code, func(client *oauth2.Config) (*oauth2.Token, error) {
		return client.Exchange(ctx, code, redirectTo(login), oauth2.VerifierOption(login.Secret))
	})
	if errorCode(err) == "invalid_grant" {
		return Person{}, errSignInUsed
	} else if err != nil {
		return Person{}, errProviderDown.Because(err)
	}
	if id, err := provider.verify(ctx, token); err != nil || id.Nonce != login.State {
		return Person{}, errors.Join(invalidRequest("The provider's ID token was refused."), err)
	}
	return provider.personOf(ctx, token)
}

func (o *OpenID) Renew(ctx context.Context, refreshToken string) (Person, error) {
	ctx = oidc.ClientContext(ctx, providerClient)
	provider, err := o.discover(ctx)
	if err != nil {
		return Person{RefreshToken: refreshToken}, err
	}
	token, err := provider.redeem(refreshToken, func(client *oauth2.Config) (*oauth2.Token, error) {
		return client.TokenSource(ctx, &oauth2.Token{RefreshToken: refreshToken}).Token()
	})
	switch {
	case slices.Contains(withdrawals, errorCode(err)):
		return Person{}, errors.Join(errWithdrawn, err)
	case err != nil:
		return Person{RefreshToken: refreshToken}, errProviderDown.Because(err)
	case idTokenOf(token) == "": // the user info alone may lack claims that the first ID token had
		return Person{}, nil
	}
	if _, err := provider.verify(ctx, token); err != nil {
		return Person{RefreshToken: token.RefreshToken}, errProviderDown.Because(err)
	}
	return provider.personOf(ctx, token)
}

func idTokenOf(token *oauth2.Token) string {
	signed, _ := token.Extra("id_token").(string)
	return signed
}

func (d *discovery) verify(ctx context.Context, token *oauth2.Token) (*oidc.IDToken, error) {
	return d.Verifier(&oidc.Config{ClientID: d.client.ClientID}).Verify(ctx, idTokenOf(token))
}

// personOf reads an answer whose ID token has been verified.
func (d *discovery) personOf(ctx context.Context, token *oauth2.Token) (Person, error) {
	person := Person{RefreshToken: token.RefreshToken}
	claims, err := withUserInfo(ctx, d.Provider, token, withoutUnverified(identity.UnverifiedClaims(idTokenOf(token))))
	if err != nil {
		return person, errProviderDown.Because(err)
	}
	person.Claims, err = personal(claims)
	return person, err
}

// withoutUnverified drops an email address or a phone number unless the provider says that it has verified it. At many
// providers a person can type any, and some then omit the flag, so a rule or the account query would take it for theirs.
func withoutUnverified(claims value.Object) value.Object {
	for _, name := range []string{"email", "phone_number"} {
		if verified := claims.Get(name + "_verified"); verified == nil || value.String(verified) != "true" {
			claims = claims.Without(name)
		}
	}
	return claims
}

// withUserInfo adds the claims that a provider leaves out of its ID token.
func withUserInfo(ctx context.Context, provider *oidc.Provider, token *oauth2.Token, claims value.Object) (value.Object, error) {
	if provider.UserInfoEndpoint() == "" {
		return claims, nil
	}
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil {
		return nil, withoutBody(err)
	}
	var document json.RawMessage
	if err := info.Claims(&document); err != nil || info.Subject != claims.Text("sub") {
		return nil, errors.Join(errors.New("the user info is not that of the ID token's subject"), err)
	}
	parsed, err := value.Parse(document)
	more, _ := parsed.(value.Object)
	for _, claim := range withoutUnverified(more) {
		if _, present := claims.Lookup(claim.Name); !present {
			claims = append(claims, claim)
		}
	}
	return claims, err
}
