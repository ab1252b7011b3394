package store

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/db"
)

// ConnectionStage is how far a Connection has come.
type ConnectionStage string

// The stages, in order. Any of them can be followed by ConnectionEnded.
const (
	// ConnectionAsked means that the person has signed in, and is being asked for consent.
	ConnectionAsked ConnectionStage = "asked"
	// ConnectionAllowed means that the client has a code to redeem.
	ConnectionAllowed ConnectionStage = "allowed"
	ConnectionActive  ConnectionStage = "active"
	// ConnectionEnded rows are kept until they expire, so that their sign-in cannot be used again.
	ConnectionEnded ConnectionStage = "ended"
)

// Connection is one person's consent that one OAuth client act for them at one MCP endpoint. It is a grant, in OAuth's terms.
type Connection struct {
	ID    string
	Stage ConnectionStage

	Subject, Tenant string
	// Provider says who vouched for the person, and Claims is the JSON that it sent.
	Provider, Claims string
	// ProviderToken is the sealed refresh token with which the provider is asked for Claims again, or empty.
	ProviderToken string
	// RenewingUntil is the end of the lease of a request that is asking.
	RenewingUntil time.Time
	// LapsesAt, if set, is when the Claims get too old for new calls.
	LapsesAt time.Time

	ClientID, ClientName string
	RedirectURI          string
	// Endpoint is the path of the MCP endpoint.
	Endpoint string
	MayWrite bool
	// Challenge is the client's PKCE challenge.
	Challenge string

	// CodeHash is that of the consent form's secret, and then that of the code.
	CodeHash string
	// FamilyHash is that of the part which all the connection's refresh tokens share.
	FamilyHash                       string
	RefreshHash, PreviousRefreshHash string
	AccessHash, PreviousAccessHash   string
	// Salt, with the previous refresh token, gives the current tokens again.
	Salt string

	// RefreshedAt is when the current code or tokens were issued.
	CreatedAt, RefreshedAt, ExpiresAt time.Time
}

const connectionColumns = "id, stage, subject, tenant_id, provider, claims, client_id, client_name, redirect_uri, endpoint, may_write, " +
	"challenge, code_hash, family_hash, refresh_hash, previous_refresh_hash, access_hash, previous_access_hash, salt, " +
	"provider_token, renewing_until, lapses_at, created_at, refreshed_at, expires_at"

func scanConnection(row db.Row) *Connection {
	return &Connection{
		ID: textAt(row, 0), Stage: ConnectionStage(textAt(row, 1)), Subject: textAt(row, 2), Tenant: textAt(row, 3),
		Provider: textAt(row, 4), Claims: textAt(row, 5), ClientID: textAt(row, 6), ClientName: textAt(row, 7),
		RedirectURI: textAt(row, 8), Endpoint: textAt(row, 9), MayWrite: intAt(row, 10) == 1, Challenge: textAt(row, 11),
		CodeHash: textAt(row, 12), FamilyHash: textAt(row, 13), RefreshHash: textAt(row, 14), PreviousRefreshHash: textAt(row, 15),
		AccessHash: textAt(row, 16), PreviousAccessHash: textAt(row, 17), Salt: textAt(row, 18),
		ProviderToken: textAt(row, 19), RenewingUntil: timeAt(row, 20), LapsesAt: timeAt(row, 21),
		CreatedAt: timeAt(row, 22), RefreshedAt: timeAt(row, 23), ExpiresAt: timeAt(row, 24),
	}
}

func (c *Connection) row() db.NewRow {
	mayWrite := 0
	if c.MayWrite {
		mayWrite = 1
	}
	return db.NewRow{Table: "tranquil_connections", Columns: strings.Split(connectionColumns, ", "), Values: []db.SQL{
		text(c.ID), text(c.Stage), text(c.Subject), text(c.Tenant), text(c.Provider), text(c.Claims), text(c.ClientID), text(c.ClientName),
		text(c.RedirectURI), text(c.Endpoint), integer(mayWrite), text(c.Challenge), text(c.CodeHash), text(c.FamilyHash),
		text(c.RefreshHash), text(c.PreviousRefreshHash), text(c.AccessHash), text(c.PreviousAccessHash), text(c.Salt),
		text(c.ProviderToken), millisOrNull(c.RenewingUntil), millisOrNull(c.LapsesAt),
		db.Millis(c.CreatedAt), millisOrNull(c.RefreshedAt), db.Millis(c.ExpiresAt),
	}}
}

// ConnectionInsert stores a new connection. It reports false, and changes nothing, if the id is taken.
func (s *Store) ConnectionInsert(ctx context.Context, c *Connection) (inserted bool, err error) {
	err = s.engine.Write(ctx, func(tx db.Tx) error {
		taken, err := exists(ctx, tx, "tranquil_connections", db.Format("id = ?", text(c.ID)))
		if inserted = false; !taken && err == nil {
			inserted, err = matches(ctx, tx, s.dialect.InsertIfAbsent(c.row()))
		}
		return err
	})
	return inserted && err == nil, err
}

// ConnectionByID finds an unexpired connection. It gives nil if there is none.
func (s *Store) ConnectionByID(ctx context.Context, from db.Reader, id string, now time.Time) (*Connection, error) {
	query := db.Format("SELECT "+connectionColumns+" FROM tranquil_connections WHERE id = ? AND expires_at > ?", text(id), db.Millis(now))
	return first(ctx, from, query, scanConnection)
}

// ConnectionSave overwrites a connection that was read in the same transaction.
func (s *Store) ConnectionSave(ctx context.Context, tx db.Tx, c *Connection) error {
	return exec(ctx, tx, s.dialect.Upsert(c.row(), 1))
}

// ConnectionFilter selects active connections. An empty Subject or Tenant selects all.
type ConnectionFilter struct {
	Subject, Tenant string
	// ExactTenant makes an empty Tenant select the connections of people who have none.
	ExactTenant   bool
	Limit, Offset int
}

// ConnectionsActive lists the connections that have not lapsed, those that were refreshed last first.
func (s *Store) ConnectionsActive(ctx context.Context, from db.Reader, filter ConnectionFilter, now time.Time) ([]*Connection, error) {
	tenant := andIfSet("tenant_id", filter.Tenant)
	if filter.ExactTenant {
		tenant = db.Format(" AND tenant_id = ?", text(filter.Tenant))
	}
	where := db.Format("stage = ? AND expires_at > ? AND (lapses_at IS NULL OR lapses_at > ?)??",
		text(ConnectionActive), db.Millis(now), db.Millis(now), andIfSet("subject", filter.Subject), tenant)
	query := db.Format("SELECT "+connectionColumns+" FROM tranquil_connections WHERE ? ORDER BY refreshed_at DESC, id LIMIT ? OFFSET ?",
		where, integer(filter.Limit), integer(filter.Offset))
	return all(ctx, from, query, scanConnection)
}

// ConnectionsUnfinished counts a person's connections that were made after some time, and are not active.
func (s *Store) ConnectionsUnfinished(ctx context.Context, subject, tenant string, after time.Time) (int, error) {
	query := db.Format("SELECT count(*) FROM tranquil_connections WHERE subject = ? AND tenant_id = ? AND stage <> ? AND created_at > ?",
		text(subject), text(tenant), text(ConnectionActive), db.Millis(after))
	count, err := first(ctx, s.engine, query, func(row db.Row) *int { return new(int(intAt(row, 0))) })
	if count == nil {
		return 0, err
	}
	return *count, nil
}

// ConnectionsDeleteExpired removes the connections and the registered clients that have expired.
func (s *Store) ConnectionsDeleteExpired(ctx context.Context, now time.Time) error {
	expired := db.Format("expires_at <= ?", db.Millis(now))
	return errors.Join(s.deleteExpired(ctx, "tranquil_connections", expired), s.deleteExpired(ctx, "tranquil_clients", expired))
}
