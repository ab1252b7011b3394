package store

import (
	"context"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/db"
)

// Client is an OAuth client that has registered itself.
type Client struct {
	ID, Name string
	// RedirectURIs hold no white space.
	RedirectURIs []string
	// SecretHash is empty for a public client.
	SecretHash string
	ExpiresAt  time.Time
}

func (c Client) row(used int) db.NewRow {
	return db.NewRow{
		Table: "tranquil_clients", Columns: []string{"id", "name", "redirect_uris", "secret_hash", "used", "expires_at"},
		Values: []db.SQL{
			text(c.ID), text(c.Name), text(strings.Join(c.RedirectURIs, " ")), text(c.SecretHash), integer(used), db.Millis(c.ExpiresAt),
		},
	}
}

// ClientInsert registers a client. Of those that no person has signed in with yet, it keeps only the newest.
func (s *Store) ClientInsert(ctx context.Context, c Client, keptUnused int) error {
	// This is apart from the insert, so that clients which register together do not fail each other's transactions.
	if err := s.trimClients(ctx, db.Raw("used = 0"), keptUnused-1); err != nil {
		return err
	}
	_, err := s.write(ctx, s.dialect.InsertIfAbsent(c.row(0)))
	return err
}

// ClientsTrimIdle keeps only the newest of the used clients that have no connection.
func (s *Store) ClientsTrimIdle(ctx context.Context, kept int) error {
	return s.trimClients(ctx, s.dialect.IdleClients(), kept)
}

// trimClients keeps, of the clients that meet a condition, at most the given number: those that expire last.
func (s *Store) trimClients(ctx context.Context, among db.SQL, kept int) error {
	query := db.Format("SELECT expires_at FROM tranquil_clients WHERE ? ORDER BY expires_at DESC LIMIT 1 OFFSET ?", among, integer(kept))
	cutoff, err := first(ctx, s.engine, query, func(row db.Row) *time.Time { return new(timeAt(row, 0)) })
	if cutoff == nil {
		return err
	}
	return s.deleteExpired(ctx, "tranquil_clients", db.Format("? AND expires_at <= ?", among, db.Millis(*cutoff)))
}

// ClientByID finds an unexpired client. It gives nil if there is none.
func (s *Store) ClientByID(ctx context.Context, id string, now time.Time) (*Client, error) {
	query := db.Format("SELECT name, redirect_uris, secret_hash, expires_at FROM tranquil_clients WHERE id = ? AND expires_at > ?",
		text(id), db.Millis(now))
	return first(ctx, s.engine, query, func(row db.Row) *Client {
		return &Client{
			ID: id, Name: textAt(row, 0), RedirectURIs: strings.Fields(textAt(row, 1)),
			SecretHash: textAt(row, 2), ExpiresAt: timeAt(row, 3),
		}
	})
}

// ClientKeep is ClientExtend for a client that may have been removed, and then stores it again.
func (s *Store) ClientKeep(ctx context.Context, c Client, until time.Time) error {
	c.ExpiresAt = until
	if isNew, err := s.write(ctx, s.dialect.InsertIfAbsent(c.row(1))); err != nil || isNew {
		return err
	}
	return s.ClientExtend(ctx, c.ID, until)
}

// ClientExtend marks a client as used, and keeps it at least until some time.
func (s *Store) ClientExtend(ctx context.Context, id string, until time.Time) error {
	const update = "UPDATE tranquil_clients SET used = 1, expires_at = ? WHERE id = ? AND (used = 0 OR expires_at < ?)"
	_, err := s.write(ctx, db.Format(update, db.Millis(until), text(id), db.Millis(until)))
	return err
}
