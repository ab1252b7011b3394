// Package signin keeps the console's sign-ins and one-time links in the database, so that every replica knows them.
//
// A sign-in stores no rights. It stores a proof of identity, such as the token that was pasted, and each request verifies
// that again. The proof is encrypted under the cookie, so someone who reads the table learns no token.
package signin

import (
	"context"
	"time"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authn/identity"
	"github.com/tranquil/tranquil/internal/authn/oauth"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/value"
)

// MaxTTL is how long a sign-in lasts, unless its token expires first.
const MaxTTL = 24 * time.Hour

// Store starts, recognises and ends sign-ins.
type Store struct {
	Engine db.Engine
	Auth   identity.Settings
	// Identify and Accept are the main endpoint's, so they check the account and load the grants.
	Identify action.Identify
	Accept   func(context.Context, *caller.User, caller.Via) (*caller.Caller, error)
	// OAuth is nil in an app without auth.signIn.
	OAuth *oauth.Server
}

func (s *Store) tables() *store.Store { return store.New(s.Engine) }

// SignIn is one browser's sign-in. Its Secret is the cookie.
type SignIn struct {
	Secret string
	Caller *caller.Caller
	Until  time.Time
	// Token is the one that the user pasted, if they did. Only Resume sets it.
	Token string
}

var (
	errNoToken = &fault.Error{Code: fault.Unauthenticated, Message: "Paste a token first.", Missing: "a token"}
	errEnded   = &fault.Error{Code: fault.Unauthenticated, Message: "Your sign-in has ended.", Missing: "a sign-in"}
	errNoLink  = &fault.Error{
		Code: fault.Unauthenticated, Message: "This link has been used, or has run out. Make another.", Missing: "an unused link",
	}
)

// WithToken signs in the user whose token the credentials hold.
func (s *Store) WithToken(ctx context.Context, credentials caller.Credentials) (SignIn, error) {
	if credentials.Token == "" {
		return SignIn{}, errNoToken
	}
	return s.start(ctx, proof{Token: credentials.Token}, credentials, MaxTTL)
}

// WithProvider signs in the person for whom the provider of auth.signIn has sent these claims.
func (s *Store) WithProvider(ctx context.Context, claims value.Object, credentials caller.Credentials) (SignIn, error) {
	ttl := MaxTTL
	if s.OAuth.CanGoStale(claims) { // a browser renews them by signing in again
		ttl = s.OAuth.Freshness()
	}
	return s.start(ctx, proof{Provider: s.OAuth.ProviderName(), Claims: value.AppendJSON(nil, claims)}, credentials, ttl)
}

// NewLink makes the code for a link that signs a user in once, if it is opened in time. The sign-in then lasts for
// claims.TTL.
func (s *Store) NewLink(ctx context.Context, claims identity.Claims, openWithin time.Duration) (code string, err error) {
	p := proof{User: linkClaimsOf(claims)}
	if _, err := s.check(ctx, p, caller.Credentials{}, time.Now().Add(claims.TTL)); err != nil {
		return "", err
	}
	return s.save(ctx, store.OneTimeLink, p, time.Now().Add(openWithin))
}

// WithLink uses up a link, and signs its user in.
func (s *Store) WithLink(ctx context.Context, code string, credentials caller.Credentials) (SignIn, error) {
	p, _, err := s.find(ctx, store.OneTimeLink, code)
	if err != nil {
		return SignIn{}, err
	} else if p == nil {
		return SignIn{}, errNoLink
	}
	if taken, err := s.tables().SignInDelete(ctx, store.OneTimeLink, code); err != nil {
		return SignIn{}, err
	} else if !taken {
		return SignIn{}, errNoLink
	}
	return s.start(ctx, *p, credentials, min(p.User.TTL, MaxTTL))
}

func (s *Store) start(ctx context.Context, p proof, credentials caller.Credentials, atMost time.Duration) (in SignIn, err error) {
	in.Until = time.Now().Add(atMost)
	if in.Caller, err = s.check(ctx, p, credentials, in.Until); err != nil {
		return SignIn{}, err
	}
	if end := in.Caller.User.ExpiresAt; !end.IsZero() && end.Before(in.Until) {
		in.Until = end
	}
	in.Secret, err = s.save(ctx, store.BrowserSignIn, p, in.Until)
	return in, err
}

// Resume finds the sign-in for a cookie, and identifies its user again.
func (s *Store) Resume(ctx context.Context, secret string, credentials caller.Credentials) (SignIn, error) {
	p, until, err := s.find(ctx, store.BrowserSignIn, secret)
	if err != nil {
		return SignIn{}, err
	} else if p == nil {
		return SignIn{}, errEnded
	}
	who, err := s.check(ctx, *p, credentials, until)
	return SignIn{Secret: secret, Caller: who, Until: until, Token: p.Token}, err
}

// End ends a sign-in on every replica. It does nothing if the sign-in has already ended.
func (s *Store) End(ctx context.Context, secret string) error {
	p, _, err := s.find(ctx, store.BrowserSignIn, secret)
	if p != nil {
		_, err = s.tables().SignInDelete(ctx, store.BrowserSignIn, secret)
	}
	return err
}

func (s *Store) check(ctx context.Context, p proof, credentials caller.Credentials, until time.Time) (*caller.Caller, error) {
	if p.Provider != "" {
		if s.OAuth == nil || s.OAuth.ProviderName() != p.Provider { // another provider's subject may be another person
			return nil, errEnded
		}
		parsed, _ := value.Parse(p.Claims) // WithProvider wrote it
		claims, _ := parsed.(value.Object)
		return s.OAuth.Admit(ctx, claims, credentials)
	}
	if p.User == nil {
		credentials.Token = p.Token
		return s.Identify(ctx, credentials)
	}
	user := identity.UserOf(s.Auth, p.User.claims(time.Until(until)))
	if user == nil {
		return nil, fault.Invalid(fault.Field{Name: "sub", Message: "is required"})
	}
	user.ExpiresAt = until
	return s.Accept(ctx, user, credentials.Via)
}

// Sweep removes the sign-ins and links that have expired.
func (s *Store) Sweep(ctx context.Context, now time.Time) error {
	return s.tables().SignInsDeleteExpired(ctx, now)
}
