package oauth

import (
	"context"
	"crypto/rand"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/store"
)

// An access token is tqa_ID.SCOPE.EXPIRY.SECRET, and a refresh token tqr_ID.FAMILY.SECRET. The stored
// hash is of the whole token, so no part of one can be changed.
const (
	AccessPrefix  = "tqa_"
	refreshPrefix = "tqr_"
)

// Tokens is the answer of the token endpoint.
type Tokens struct {
	Access    string `json:"access_token"`
	Type      string `json:"token_type"`
	ExpiresIn int    `json:"expires_in"`
	Refresh   string `json:"refresh_token"`
	Scope     string `json:"scope"`
}

var (
	errBadCode    = invalidGrant("The code is unknown, has expired or has been used.")
	errBadRefresh = invalidGrant("The refresh token is unknown, has expired or has been revoked. Sign in again.")
	errReused     = invalidGrant("This code or refresh token was used before, so the connection has been ended. Sign in again.")
	errRefused    = invalidGrant("The person may not use this app any more.")

	errUnknownToken = &fault.Error{
		Code: fault.Unauthenticated, Message: "The token has expired or has been revoked.", Missing: "a live connection",
	}
	errOtherAccount = &fault.Error{
		Code: fault.Unauthenticated, Message: "The person's account or tenant has changed. Sign in again.",
		Missing: "the account that signed in",
	}
	errElsewhere = &fault.Error{
		Code: fault.Unauthenticated, Message: "The token is good only at the MCP endpoint that it was issued for.",
		Missing: "a token for this endpoint",
	}
)

// Exchange serves the token endpoint.
func (s *Server) Exchange(ctx context.Context, client ClientCredentials, form url.Values, endpoints Endpoints) (*Tokens, error) {
	exchange, secret, gone := s.refresh, form.Get("refresh_token"), errBadRefresh
	switch form.Get("grant_type") {
	case "refresh_token":
	case "authorization_code":
		exchange, secret, gone = s.redeem, form.Get("code"), errBadCode
	default:
		return nil, &Error{"unsupported_grant_type", "grant_type must be authorization_code or refresh_token."}
	}
	if err := s.authenticate(ctx, client); err != nil {
		return nil, err
	}
	// What does not change is checked before the transaction, which a made-up token thus never starts.
	c, err := s.store.ConnectionByID(ctx, s.engine, connectionID(secret), s.now())
	if err != nil {
		return nil, err
	} else if c == nil || c.Stage == store.ConnectionEnded || c.ClientID != client.ID || !knows(c, secret) {
		return nil, gone
	}
	if endpoint, _ := endpoints(form.Get("resource")); form.Get("resource") != "" && endpoint != c.Endpoint {
		return nil, &Error{"invalid_target", "resource is not the endpoint that the person connected."}
	}
	if c, err = s.renew(ctx, c, secret); err != nil {
		return nil, err
	}
	if _, err := s.callerOf(ctx, c, caller.Credentials{Via: caller.ViaMCP}); err != nil && fault.From(err).Code.IsRefusal() {
		return nil, errRefused
	} else if err != nil {
		return nil, err
	}
	trial := *c // a request that will be refused must neither keep its client nor end another connection
	if _, refusal := exchange(&trial, secret, form); refusal == nil {
		if err := s.keepClient(ctx, c); err != nil {
			return nil, err
		}
	}
	var tokens *Tokens
	_, err = s.change(ctx, c.ID, gone, func(c *store.Connection) (err error) {
		tokens, err = exchange(c, secret, form)
		return err
	})
	return tokens, err
}

// knows reports whether a secret is the connection's code, or is or was one of its refresh tokens.
func knows(c *store.Connection, secret string) bool {
	return matches(secret, c.CodeHash) || matches(familyOf(secret), c.FamilyHash)
}

func familyOf(refreshToken string) string {
	return refreshToken[:max(strings.LastIndexByte(refreshToken, '.'), 0)]
}

// keepClient keeps a registration for longer than its connections, and makes room for a person's new connection.
func (s *Server) keepClient(ctx context.Context, c *store.Connection) error {
	if !isDocumentID(c.ClientID) {
		if err := s.store.ClientExtend(ctx, c.ClientID, s.now().Add(2*idleLifetime)); err != nil {
			return err
		}
	}
	if c.Stage != store.ConnectionAllowed {
		return nil
	}
	filter := store.ConnectionFilter{
		Subject: c.Subject, Tenant: c.Tenant, ExactTenant: true, Limit: maxConnections, Offset: maxConnections - 1,
	}
	surplus, err := s.store.ConnectionsActive(ctx, s.engine, filter, s.now())
	for i := 0; i < len(surplus) && err == nil; i++ {
		_, err = s.End(ctx, surplus[i].ID, func(*store.Connection) bool { return true })
	}
	return err
}

// redeem takes a code. A second redemption that is otherwise right shows a theft, and ends the connection.
func (s *Server) redeem(c *store.Connection, code string, form url.Values) (*Tokens, error) {
	verifier, redirectURI := form.Get("code_verifier"), form.Get("redirect_uri")
	switch {
	case !matches(code, c.CodeHash) || c.Stage == store.ConnectionAsked:
		return nil, errBadCode
	case len(verifier) < 43 || len(verifier) > 128 || oauth2.S256ChallengeFromVerifier(verifier) != c.Challenge:
		return nil, invalidGrant("code_verifier does not match the code_challenge.")
	case redirectURI != "" && redirectURI != c.RedirectURI:
		return nil, invalidGrant("redirect_uri is not the one that the code was sent to.")
	case c.Stage == store.ConnectionActive:
		s.end(c)
		return nil, errReused
	case s.now().Sub(c.RefreshedAt) > codeLifetime:
		return nil, errBadCode
	case s.hasLapsed(c):
		return nil, errLapsed
	}
	family := refreshPrefix + c.ID + "." + rand.Text()
	keepProviderToken(c, providerToken(c, code), family)
	c.Stage, c.FamilyHash = store.ConnectionActive, store.Hash(family)
	return s.rotate(c, family+"."+rand.Text(), c.MayWrite), nil
}

// refresh spends a refresh token. One that was spent before shows a theft, unless that was a moment ago.
func (s *Server) refresh(c *store.Connection, token string, form url.Values) (*Tokens, error) {
	scopes := strings.Fields(form.Get("scope"))
	writes := c.MayWrite && (slices.Contains(scopes, ScopeWrite) || !slices.Contains(scopes, ScopeRead))
	switch {
	case c.Stage != store.ConnectionActive || !matches(familyOf(token), c.FamilyHash):
		return nil, errBadRefresh
	case s.hasLapsed(c):
		return nil, errLapsed
	case matches(token, c.RefreshHash) && slices.Contains(scopes, ScopeWrite) && !c.MayWrite:
		return nil, &Error{"invalid_scope", "The person has not allowed write. Ask them again at the authorization endpoint."}
	case matches(token, c.RefreshHash):
		return s.rotate(c, token, writes), nil
	case matches(token, c.PreviousRefreshHash) && s.now().Sub(c.RefreshedAt) <= retryWindow:
		return s.successors(c, token, writes), nil
	default:
		s.end(c)
		return nil, errReused
	}
}

// rotate replaces a connection's tokens. The access token before the new one lasts out its time, for calls that are under way.
func (s *Server) rotate(c *store.Connection, spent string, writes bool) *Tokens {
	c.PreviousRefreshHash, c.PreviousAccessHash, c.Salt = store.Hash(spent), c.AccessHash, rand.Text()
	c.RefreshedAt, c.ExpiresAt = s.now(), s.now().Add(idleLifetime)
	return s.successors(c, spent, writes)
}

// successors derives the new tokens from the spent one and the stored salt. A retry thus gets the very
// same tokens, on any replica, though neither the spent token alone nor the row alone gives them.
func (s *Server) successors(c *store.Connection, spent string, writes bool) *Tokens {
	tokens, level, expiry := &Tokens{Type: "Bearer", Scope: ScopeRead}, ScopeRead, c.RefreshedAt.Add(s.Freshness())
	if !c.LapsesAt.IsZero() && c.LapsesAt.Before(expiry) {
		expiry = c.LapsesAt
	}
	if writes {
		tokens.Scope, level = ScopeRead+" "+ScopeWrite, ScopeWrite
	}
	derive := func(purpose string) string { return store.Hash(purpose + " " + c.Salt + " " + spent) }
	tokens.Access = strings.Join([]string{AccessPrefix + c.ID, level, strconv.FormatInt(expiry.Unix(), 10), derive("access")}, ".")
	tokens.Refresh, tokens.ExpiresIn = familyOf(spent)+"."+derive("refresh"), int(expiry.Sub(s.now()).Round(time.Second).Seconds())
	c.AccessHash, c.RefreshHash = store.Hash(tokens.Access), store.Hash(tokens.Refresh)
	return tokens
}

func hasAccessToken(c *store.Connection, token string) bool {
	return matches(token, c.AccessHash) || matches(token, c.PreviousAccessHash)
}

// Identify finds who sent an access token. It reads the connection and asks the app each time, so a revoke or a ban holds at once.
func (s *Server) Identify(ctx context.Context, credentials caller.Credentials) (*caller.Caller, error) {
	c, err := s.store.ConnectionByID(ctx, s.engine, connectionID(credentials.Token), s.now())
	if err != nil {
		return nil, err
	} else if c == nil || c.Stage != store.ConnectionActive || !hasAccessToken(c, credentials.Token) {
		return nil, errUnknownToken
	}
	parts := strings.Split(credentials.Token, ".")
	if expiry, _ := strconv.ParseInt(parts[2], 10, 64); s.now().Unix() >= expiry { // successors wrote it
		return nil, errUnknownToken
	}
	if credentials.Endpoint == "" || credentials.Endpoint != c.Endpoint {
		return nil, errElsewhere
	}
	who, err := s.callerOf(ctx, c, credentials)
	if err != nil {
		return nil, err
	}
	who.Client = &caller.Client{ID: c.ClientID, Name: c.ClientName, ReadOnly: parts[1] != ScopeWrite}
	return who, nil
}

// Revoke ends the connection of an access or refresh token (RFC 7009). A token that is not the client's changes nothing.
func (s *Server) Revoke(ctx context.Context, client ClientCredentials, token string) error {
	if err := s.authenticate(ctx, client); err != nil {
		return err
	}
	_, err := s.End(ctx, connectionID(token), func(c *store.Connection) bool {
		return c.ClientID == client.ID && (hasAccessToken(c, token) || matches(familyOf(token), c.FamilyHash))
	})
	return err
}

// End ends a connection if it passes a test, and reports whether it did.
func (s *Server) End(ctx context.Context, id string, may func(*store.Connection) bool) (ended bool, err error) {
	if c, err := s.store.ConnectionByID(ctx, s.engine, id, s.now()); c == nil || !may(c) {
		return false, err
	}
	_, err = s.change(ctx, id, nil, func(c *store.Connection) error {
		s.end(c)
		ended = true
		return nil
	})
	return ended && err == nil, err
}

// Connections lists active connections.
func (s *Server) Connections(ctx context.Context, filter store.ConnectionFilter) ([]*store.Connection, error) {
	return s.store.ConnectionsActive(ctx, s.engine, filter, s.now())
}
