package load

import (
	"cmp"
	"context"
	"net/url"
	"time"

	"github.com/tranquil/tranquil/internal/authn/callers"
	"github.com/tranquil/tranquil/internal/authn/identity"
	"github.com/tranquil/tranquil/internal/authn/oauth"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/loopback"
	"github.com/tranquil/tranquil/internal/store"
)

const codePlainSignIn lint.Code = "TQL-AUTH-1103" // signIn is on, and publicUrl is plain http on an address that is not loopback

// withSignIn gives a resolver that also knows the tokens of Tranquil's own authorization server, if auth.signIn turns that on.
func withSignIn(ctx context.Context, b *base, authz *rules, authn *callers.Resolver) (*callers.Resolver, part) {
	settings := b.Settings.Auth.SignIn
	if settings == nil {
		return authn, part{}
	}
	public := b.Settings.PublicURL
	if at, err := url.Parse(public.Value); err == nil && at.Scheme == "http" && !loopback.IsHost(at.Hostname()) {
		b.findings.Errorf(public.Pos, codePlainSignIn, "signing in over http would show tokens to the network").
			Hintf("serve it over https, with the setting tls or behind a proxy")
	}
	var allow *rule.Rule
	if settings.Allow.IsSet() {
		allow = rule.Compile(ctx, settings.Allow, rule.Scope{Env: authz.env, Policies: authz.policies}, b.findings)
	}
	trust := oauth.Trust{MaxAge: cmp.Or(settings.MaxAge.Value, 24*time.Hour), HasAccounts: b.Settings.Auth.Account != nil}
	extended := *authn
	extended.SignIn = oauth.New(b.Engine, providerOf(settings), authn.Admitting(allow), trust)
	return &extended, sweptTables(b, store.OAuthTables, extended.SignIn.Sweep)
}

func providerOf(settings *identity.SignIn) oauth.Provider {
	switch openID := settings.OIDC; {
	case openID != nil:
		provider := &oauth.OpenID{Issuer: openID.Issuer.Value, ClientID: openID.ClientID.Value, ClientSecret: openID.ClientSecret.Value}
		if openID.Scopes != nil {
			provider.Scopes = lint.Values(openID.Scopes)
		}
		return provider
	case settings.App != nil:
		return oauth.AppLogin{URL: settings.App.URL.Value, Secret: settings.App.Secret.Value}
	default: // a finding keeps the app from being served
		return nil
	}
}
