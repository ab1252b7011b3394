// Package oauth is Tranquil as an OAuth 2.1 authorization server, so that a person can connect an MCP
// client by its URL alone. It keeps no passwords: a Provider says who the person is.
//
//	client → authorize → provider's login → callback → consent → code → tokens → refresh …
//
// Each consent is one row, a connection, which holds the hashes of its current secrets. Every code and
// token starts with that row's id. Nothing is stored for a browser until a person has signed in, and
// nothing lives in memory, so any replica can take any step.
package oauth

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/value"
)

// The scopes. A token without ScopeWrite reaches only the tools that change nothing.
const (
	ScopeRead  = "read"
	ScopeWrite = "write"
)

const (
	// SignInLifetime is how long a person has to sign in, and again to consent.
	SignInLifetime = 10 * time.Minute
	codeLifetime   = time.Minute
	accessLifetime = time.Hour
	// idleLifetime ends a connection whose client has stopped refreshing.
	idleLifetime = 90 * 24 * time.Hour
	// retryWindow is how long a spent refresh token still gives its answer, for a client that never got it.
	retryWindow = time.Minute
	// maxConnections is the most that one person has. A new one ends those that have been idle longest.
	maxConnections = 100
	// maxUnfinished is the most sign-ins that one person may make within SignInLifetime, beside those that are live connections.
	maxUnfinished = 100
)

// Admit makes the caller for the claims that a provider sent. It refuses a person whom the app's account
// query or the allow rule turns away.
type Admit func(ctx context.Context, claims value.Object, credentials caller.Credentials) (*caller.Caller, error)

// Server holds the authorization server's logic. Package surface/oauth gives it its HTTP.
type Server struct {
	engine    db.Engine
	store     *store.Store
	provider  Provider
	admit     Admit
	trust     Trust
	documents *documents
	now       func() time.Time
}

// New makes a server. It makes no request.
func New(engine db.Engine, provider Provider, admit Admit, trust Trust) *Server {
	return &Server{
		engine: engine, store: store.New(engine), provider: provider, admit: admit, trust: trust,
		documents: newDocuments(internet()), now: time.Now,
	}
}

// Error is a refusal in OAuth's terms. Its Code is one of those of RFC 6749 and its extensions.
type Error struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (e *Error) Error() string { return e.Code + ": " + e.Description }

func invalidRequest(description string) *Error { return &Error{"invalid_request", description} }
func invalidGrant(description string) *Error   { return &Error{"invalid_grant", description} }

// matches compares a secret with its stored hash. No secret matches an empty hash.
func matches(secret, hash string) bool {
	return subtle.ConstantTimeCompare([]byte(store.Hash(secret)), []byte(hash)) == 1
}

// connectionID reads the id at the start of a code or a token. It is empty if there is none.
func connectionID(secret string) string {
	id, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(secret, AccessPrefix), refreshPrefix), ".")
	if len(id) != idLength || strings.Trim(id, "0123456789abcdef") != "" {
		return ""
	}
	return id
}

// change runs fn on a connection in one transaction, and saves the connection even if fn refuses, since
// a refusal may end it. A connection that is unknown, has expired or has ended gives the error gone.
func (s *Server) change(
	ctx context.Context, id string, gone error, fn func(*store.Connection) error,
) (saved *store.Connection, refusal error) {
	err := s.engine.Write(ctx, func(tx db.Tx) error {
		c, err := s.store.ConnectionByID(ctx, tx, id, s.now())
		if saved, refusal = c, gone; c == nil || c.Stage == store.ConnectionEnded {
			return err
		}
		before := *c
		if refusal = fn(c); *c == before {
			return nil
		}
		return s.store.ConnectionSave(ctx, tx, c)
	})
	if err != nil {
		return nil, err
	}
	return saved, refusal
}

// end stops every code and token of a connection, and forgets what is known of the person.
func (s *Server) end(c *store.Connection) {
	c.Stage, c.Claims, c.ProviderToken, c.ExpiresAt = store.ConnectionEnded, "{}", "", s.now().Add(SignInLifetime)
}

func claimsOf(c *store.Connection) (value.Object, error) {
	parsed, err := value.Parse([]byte(c.Claims))
	claims, _ := parsed.(value.Object)
	return claims, err
}

// callerOf asks the app about a connection's person, as of now. They must still have the subject and the
// tenant under which they consented, since only there can they see the connection and revoke it.
func (s *Server) callerOf(ctx context.Context, c *store.Connection, credentials caller.Credentials) (*caller.Caller, error) {
	claims, err := claimsOf(c)
	if err != nil {
		return nil, err
	}
	if c.Provider != s.provider.Name() { // another provider's subject may be another person
		return nil, errUnknownToken
	}
	who, err := s.Admit(ctx, claims, credentials)
	if err != nil {
		return nil, err
	}
	if who.User.Subject != c.Subject || who.Tenant != c.Tenant {
		return nil, errOtherAccount
	}
	who.SignIn.Connection = c.ID
	return who, nil
}

// Admit makes the caller for the claims that the provider sent, if the app lets that person in.
func (s *Server) Admit(ctx context.Context, claims value.Object, credentials caller.Credentials) (*caller.Caller, error) {
	who, err := s.admit(ctx, claims, credentials)
	if err != nil {
		return nil, err
	}
	who.SignIn = &caller.SignIn{Provider: s.provider.Name()}
	return who, nil
}

// Resume rebuilds the caller of an earlier request. It refuses whatever would refuse a new call, such as a revoked connection.
func (s *Server) Resume(ctx context.Context, was *caller.Caller) (*caller.Caller, error) {
	credentials := caller.Credentials{Via: was.Via}
	if id := was.SignIn.Connection; id != "" {
		c, err := s.store.ConnectionByID(ctx, s.engine, id, s.now())
		if c == nil || c.Stage != store.ConnectionActive {
			return nil, cmp.Or(err, error(errUnknownToken))
		}
		if err := s.freshen(ctx, c); err != nil {
			return nil, err
		}
		return s.callerOf(ctx, c, credentials)
	}
	who, err := s.Admit(ctx, was.User.Claims, credentials)
	if err == nil && (*who.SignIn != *was.SignIn || who.User.Subject != was.User.Subject) {
		return nil, errOtherAccount
	}
	return who, err
}

// ProviderName identifies the provider, so that a sign-in can be tied to it.
func (s *Server) ProviderName() string { return s.provider.Name() }

// Sweep removes the connections and the registrations that have expired, and the idle registrations that are too many.
func (s *Server) Sweep(ctx context.Context, now time.Time) error {
	return errors.Join(s.store.ConnectionsDeleteExpired(ctx, now), s.store.ClientsTrimIdle(ctx, maxIdleClients))
}
