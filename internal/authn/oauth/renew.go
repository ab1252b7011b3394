package oauth

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/value"
)

// Trust says how long a provider's word on a person holds without being asked for again.
type Trust struct {
	MaxAge time.Duration
	// HasAccounts says that the app is asked about the person on each call, and so can turn away one who has been removed.
	HasAccounts bool
}

const (
	// renewalTimeout bounds the requests to the provider. renewalLease leaves time after them to store what they gave.
	renewalTimeout = 20 * time.Second
	renewalLease   = 30 * time.Second
	renewalPoll    = 200 * time.Millisecond
)

var (
	errLapsed    = invalidGrant("The person signed in too long ago. Sign in again.")
	errWithdrawn = invalidGrant("The provider no longer vouches for the person. Sign in again.")
	errStale     = fault.New(fault.Conflict,
		"The requester's sign-in is too old. The request still waits, and can be approved once they have used a client again.")
)

// Freshness is how long claims are used before they are renewed, where that can be done.
func (s *Server) Freshness() time.Duration { return min(accessLifetime, s.trust.MaxAge) }

// CanGoStale reports whether claims say anything that the app is not asked again on each call.
func (s *Server) CanGoStale(claims value.Object) bool {
	return !s.trust.HasAccounts || len(claims.Without("sub")) > 0
}

// willLapse reports whether a connection rests on claims that cannot be renewed.
func (s *Server) willLapse(c *store.Connection) bool {
	claims, err := claimsOf(c)
	return c.ProviderToken == "" && (err != nil || s.CanGoStale(claims))
}

// hasLapsed reports whether a connection's claims are too old. If they were not before, it first sets LapsesAt by today's settings.
func (s *Server) hasLapsed(c *store.Connection) bool {
	isPast := func() bool { return !c.LapsesAt.IsZero() && !s.now().Before(c.LapsesAt) }
	if !isPast() {
		if c.LapsesAt = (time.Time{}); s.willLapse(c) {
			c.LapsesAt = c.CreatedAt.Add(s.trust.MaxAge)
		}
	}
	return isPast()
}

// freshen gives a connection whose claims are older than MaxAge those of its person's latest one whose claims are not. It saves nothing.
func (s *Server) freshen(ctx context.Context, c *store.Connection) error {
	isFresh := func(c *store.Connection) bool {
		return !s.hasLapsed(c) && (c.ProviderToken == "" || s.now().Sub(c.RefreshedAt) < s.trust.MaxAge)
	}
	if isFresh(c) {
		return nil
	}
	others, err := s.Connections(ctx, store.ConnectionFilter{Subject: c.Subject, Tenant: c.Tenant, ExactTenant: true, Limit: maxConnections})
	i := slices.IndexFunc(others, func(other *store.Connection) bool { return other.Provider == c.Provider && isFresh(other) })
	if i < 0 {
		return cmp.Or(err, error(errStale))
	}
	c.Claims = others[i].Claims
	return nil
}

// keepProviderToken stores the provider's refresh token under a secret of which the database has only the hash: the consent
// form's, then the code, and then the part that the client's refresh tokens share.
func keepProviderToken(c *store.Connection, token, secret string) {
	if c.ProviderToken = ""; token != "" {
		c.ProviderToken = store.Seal([]byte(token), secret)
	}
}

// providerToken is empty if the connection has none.
func providerToken(c *store.Connection, secret string) string {
	token, _ := store.Unseal(c.ProviderToken, secret)
	return string(token)
}

// renew replaces a connection's claims with those that the provider gives now, if a refresh token is about to be spent. Only one
// request at a time does so, on any replica, since a provider that rotates its tokens takes a second use for a theft.
func (s *Server) renew(ctx context.Context, c *store.Connection, token string) (*store.Connection, error) {
	isDue := func(c *store.Connection) bool {
		return c.ProviderToken != "" && c.Provider == s.provider.Name() && matches(token, c.RefreshHash)
	}
	ctx, cancel := context.WithTimeout(ctx, 2*renewalLease)
	defer cancel()
	for isDue(c) {
		var (
			leased bool
			err    error
		)
		if s.now().Before(c.RenewingUntil) {
			c, err = s.afterPause(ctx, c.ID)
		} else {
			c, err = s.change(ctx, c.ID, errBadRefresh, func(c *store.Connection) error {
				if leased = isDue(c) && !s.now().Before(c.RenewingUntil); leased {
					c.RenewingUntil = s.now().Add(renewalLease)
				}
				return nil
			})
		}
		if err != nil {
			return nil, err
		} else if leased {
			return s.askProvider(ctx, c, familyOf(token))
		}
	}
	return c, nil
}

// afterPause reads a connection again in a moment.
func (s *Server) afterPause(ctx context.Context, id string) (*store.Connection, error) {
	select {
	case <-ctx.Done():
		return nil, errProviderDown.Because(ctx.Err())
	case <-time.After(renewalPoll):
	}
	c, err := s.store.ConnectionByID(ctx, s.engine, id, s.now())
	if c == nil || c.Stage == store.ConnectionEnded {
		return nil, cmp.Or(err, error(errBadRefresh))
	}
	return c, nil
}

// askProvider renews a connection whose lease it holds. It goes on if the client hangs up, or the provider's new token would be lost.
func (s *Server) askProvider(ctx context.Context, c *store.Connection, family string) (*store.Connection, error) {
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), c.RenewingUntil)
	defer cancel()
	asking, stop := context.WithTimeout(ctx, renewalTimeout)
	defer stop()
	person, failure := s.provider.Renew(asking, providerToken(c, family))
	return s.change(ctx, c.ID, errBadRefresh, func(c *store.Connection) error {
		c.RenewingUntil = time.Time{}
		keepProviderToken(c, person.RefreshToken, family)
		if errors.Is(failure, errWithdrawn) {
			s.end(c)
		} else if person.Claims != nil {
			c.Claims = string(value.AppendJSON(nil, person.Claims))
		}
		return failure
	})
}
