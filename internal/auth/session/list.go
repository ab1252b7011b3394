package session

import (
	"context"
	"time"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/own"
	"github.com/tranquil/tranquil/internal/value"
)

// Live is a session whose token still works.
type Live struct {
	ID, Server, Service, Resource, Channel string
	// Object is empty until the session is verified.
	Object               string
	StartedAt, ExpiresAt time.Time
	// Refused says that its service can no longer issue its role, and so that its calls are forbidden.
	Refused bool

	tenant string
}

// liveRows is the query for the live sessions, of any server, that meet a condition.
func (s *Store) liveRows(where db.SQL, now time.Time) db.SQL {
	var servers []db.SQL
	for _, i := range s.issuers {
		var earliest time.Time
		if longest := i.terms.Limit(0); longest != 0 {
			earliest = now.Add(-longest)
		}
		servers = append(servers, db.Format("(? AND started_at > ?)", i.owns(), db.Bind(own.Millis(earliest))))
	}
	return db.Format("SELECT id, server, service, resource, object, channel, started_at, expires_at FROM tranquil_sessions WHERE ? AND (?) AND ?",
		isLive(now), db.Join(" OR ", servers...), where)
}

func (s *Store) readLive(ctx context.Context, row value.Object, now time.Time) (Live, error) {
	live := Live{
		ID: row.Text("id"), Server: row.Text("server"), Service: row.Text("service"), Resource: row.Text("resource"), Channel: row.Text("channel"),
		Object: row.Text("object"), StartedAt: own.Time(row.Get("started_at")), ExpiresAt: own.Time(row.Get("expires_at")),
	}
	terms := s.issuers[live.Server].terms
	live.ExpiresAt = live.StartedAt.Add(terms.Limit(live.ExpiresAt.Sub(live.StartedAt)))
	if live.Object == "" {
		return live, nil
	}
	issued, err := terms.On(ctx, s.env.Engine, live.Object, now)
	live.Refused, live.tenant = !issued.Holds(), issued.Tenant
	return live, err
}

// List gives up to limit live sessions in the order of their ids, starting after one. A tenant, if
// it is set, leaves out those that are not known to be its own.
func (s *Store) List(ctx context.Context, tenant, after string, limit int) (sessions []Live, err error) {
	for now := time.Now().UTC(); s.InUse(); {
		rows, err := db.All(ctx, s.env.Engine, db.Format("? ORDER BY id LIMIT ?", s.liveRows(db.Query("id > ?", value.Text(after)), now), db.Bind(value.Int(limit))))
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			live, err := s.readLive(ctx, row, now)
			if err != nil {
				return nil, err
			}
			if after = live.ID; tenant == "" || live.tenant == tenant {
				sessions = append(sessions, live)
			}
			if len(sessions) == limit {
				return sessions, nil
			}
		}
		if len(rows) < limit {
			break
		}
	}
	return sessions, nil
}

// EndListed ends a session of any server, if List would give it for this tenant.
func (s *Store) EndListed(ctx context.Context, by *caller.Caller, tenant, id string) error {
	if !s.InUse() {
		return errNoSession
	}
	now := time.Now().UTC()
	row, err := db.First(ctx, s.env.Engine, s.liveRows(db.Query("id = ?", value.Text(id)), now))
	if err != nil {
		return err
	} else if row == nil {
		return errNoSession
	}
	live, err := s.readLive(ctx, row, now)
	if err != nil {
		return err
	} else if tenant != "" && live.tenant != tenant {
		return errNoSession
	}
	return s.issuers[live.Server].End(ctx, by, id)
}
