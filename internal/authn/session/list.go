package session

import (
	"cmp"
	"context"
	"time"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/store"
)

// Live is a session whose token still works. Its ExpiresAt allows for a maxDuration that has been lowered since it started.
type Live struct {
	store.Session
	// Refused says that the service cannot issue the session's role at present, so its calls are forbidden.
	Refused bool
}

// Filter selects sessions. An empty member selects all.
type Filter struct {
	// Tenant selects the sessions that are verified for one of that tenant's objects.
	Tenant string
	// Service is the exact name of the service that started them.
	Service string
	// Search is as in store.SessionMatches.
	Search string
}

// scopes selects the sessions of every server that pass a filter.
func (s *Store) scopes(ctx context.Context, filter Filter) (scopes []store.SessionScope, _ error) {
	for _, i := range s.issuers {
		if filter.Service != "" && i.Service() != filter.Service {
			continue
		}
		scope := i.scope()
		if scope.Where = store.SessionMatches(filter.Search); filter.Tenant != "" {
			inTenant, err := i.terms.InTenant(ctx, filter.Tenant)
			if err != nil {
				return nil, err
			}
			scope.Where = db.Format("? AND ?", scope.Where, inTenant.SQL())
		}
		scopes = append(scopes, scope)
	}
	return scopes, nil
}

// List gives up to limit live sessions, ordered by id, starting after one.
func (s *Store) List(ctx context.Context, filter Filter, after string, limit int) ([]Live, error) {
	if !s.InUse() {
		return nil, nil
	}
	scopes, err := s.scopes(ctx, filter)
	if len(scopes) == 0 {
		return nil, err
	}
	now := time.Now().UTC()
	stored, err := s.tables.SessionList(ctx, after, limit, now, scopes...)
	if err != nil {
		return nil, err
	}
	sessions := make([]Live, len(stored))
	for i, session := range stored {
		if sessions[i], err = s.describe(ctx, session, now); err != nil {
			return nil, err
		}
	}
	return sessions, nil
}

func (s *Store) describe(ctx context.Context, session *store.Session, now time.Time) (Live, error) {
	live, terms := Live{Session: *session}, s.issuers[session.Server].terms
	live.ExpiresAt = live.StartedAt.Add(terms.Limit(live.ExpiresAt.Sub(live.StartedAt)))
	if live.Object == "" {
		return live, nil
	}
	issued, err := terms.On(ctx, s.env.Engine, live.Object, now)
	live.Refused = !issued.Holds()
	return live, err
}

// EndListed ends a session of any server, provided that List would give it for this tenant.
func (s *Store) EndListed(ctx context.Context, by *caller.Caller, tenant, id string) error {
	if !s.InUse() {
		return errNoSession
	}
	scopes, err := s.scopes(ctx, Filter{Tenant: tenant})
	if err != nil {
		return err
	}
	session, err := s.tables.SessionByID(ctx, s.env.Engine, id, time.Now().UTC(), scopes...)
	if session == nil {
		return cmp.Or[error](err, errNoSession)
	}
	return s.issuers[session.Server].End(ctx, by, id)
}
