// Package mcpsessions keeps the Mcp-Session-Id values of a stateful endpoint in the app's database,
// so that every replica knows them. Such an id grants nothing: each request still shows its token.
package mcpsessions

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/own"
	"github.com/tranquil/tranquil/internal/value"
)

const (
	idleLimit = 2 * time.Hour
	// touchInterval is how old the recorded use may grow before a request writes a new one.
	touchInterval = time.Minute
)

// Part is the table behind the store.
var Part = own.Part{Name: "mcp_sessions", Versions: [][]string{{
	"CREATE TABLE tranquil_mcp_sessions (id_hash TEXT NOT NULL PRIMARY KEY, server TEXT NOT NULL, used_at BIGINT NOT NULL)",
	"CREATE INDEX tranquil_mcp_sessions_used_at ON tranquil_mcp_sessions (used_at)",
}}}

// Store issues and checks session ids. Each is good at the server that issued it alone.
type Store struct {
	engine db.Engine
	now    func() time.Time
}

// New makes a store on a database that has Part.
func New(engine db.Engine) *Store { return &Store{engine: engine, now: time.Now} }

// Start issues an id, and removes those that have been idle too long.
func (s *Store) Start(ctx context.Context, server string) (string, error) {
	id, now := rand.Text(), s.now()
	if err := s.sweep(ctx, now); err != nil {
		return "", err
	}
	return id, s.write(ctx, db.Query("INSERT INTO tranquil_mcp_sessions (id_hash, server, used_at) VALUES (?, ?, ?)",
		hash(id), value.Text(server), own.Millis(now)))
}

// sweep stays out of the transaction of an insert, and looks before it writes, so that clients
// which start together do not fail each other's serializable transactions.
func (s *Store) sweep(ctx context.Context, now time.Time) error {
	idle := db.Query("FROM tranquil_mcp_sessions WHERE used_at <= ?", own.Millis(now.Add(-idleLimit)))
	found, err := db.First(ctx, s.engine, db.Format("SELECT used_at ? LIMIT 1", idle))
	if found == nil {
		return err
	}
	return s.write(ctx, db.Format("DELETE ?", idle))
}

// Touch reports whether a session is live, and keeps it so. It writes at most once a minute for each.
func (s *Store) Touch(ctx context.Context, server, id string) (live bool, err error) {
	row, err := db.First(ctx, s.engine, db.Format("SELECT used_at FROM tranquil_mcp_sessions WHERE ?", is(server, id)))
	if row == nil {
		return false, err
	}
	now, used := s.now(), row.Get("used_at")
	switch idle := now.Sub(own.Time(used)); {
	case idle >= idleLimit:
		return false, nil
	case idle < touchInterval:
		return true, nil
	}
	// Of several requests that read the same time, one writes.
	return true, s.write(ctx, db.Format("UPDATE tranquil_mcp_sessions SET used_at = ? WHERE ? AND used_at = ?",
		db.Bind(own.Millis(now)), is(server, id), db.Bind(used)))
}

// End removes a session, if there is one.
func (s *Store) End(ctx context.Context, server, id string) error {
	return s.write(ctx, db.Format("DELETE FROM tranquil_mcp_sessions WHERE ?", is(server, id)))
}

func (s *Store) write(ctx context.Context, statement db.SQL) error {
	return s.engine.Write(ctx, func(tx db.Tx) error {
		_, err := tx.Exec(ctx, statement, nil)
		return err
	})
}

func is(server, id string) db.SQL {
	return db.Query("id_hash = ? AND server = ?", hash(id), value.Text(server))
}

func hash(id string) value.Value {
	sum := sha256.Sum256([]byte(id))
	return value.Text(hex.EncodeToString(sum[:]))
}
