// Package postgres is the db.Engine for PostgreSQL.
//
// It uses only the extended query protocol, so one text is always one statement. No setting outlives a transaction, so
// it works through PgBouncer in transaction mode.
package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/remote"
)

const maxPlans = 4096

type engine struct {
	pool   *pgxpool.Pool
	schema string
	plans  *lru.Cache[planKey, *plan]
	queue  remote.Queue
	// hasPolicies says that a table was seen to have row security, so that settings may decide what a statement sees.
	hasPolicies atomic.Bool
}

// Open connects to the database that a postgres:// URL names. With Options.Create it makes a
// missing schema.
func Open(ctx context.Context, options db.Options) (db.Engine, error) {
	config, err := parseConfig(options.URL)
	if err != nil {
		return nil, err
	}
	e := &engine{schema: cmp.Or(options.Schema, schemaIn(options.URL))}
	e.queue.Connections = config.MaxConns
	if e.plans, err = lru.New[planKey, *plan](maxPlans); err != nil {
		return nil, err
	}
	config.BeforeConnect, config.AfterConnect = addIntake, e.afterConnect
	// A transaction's first statement detects a dead connection and retries, so a ping would only add a round trip.
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	if e.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return nil, err
	}
	if err := e.check(ctx, options.Create); err != nil {
		e.pool.Close()
		return nil, err
	}
	return e, nil
}

// check connects to the database and finds the schema, so that a mistake shows at start-up and not in the first call.
func (e *engine) check(ctx context.Context, create bool) error {
	if err := e.pool.AcquireFunc(ctx, func(*pgxpool.Conn) error { return nil }); err != nil {
		return fmt.Errorf("PostgreSQL: %w", err)
	}
	if e.schema == "" {
		return nil
	}
	found, err := db.First(ctx, e, db.Format("SELECT 1 AS found FROM pg_catalog.pg_namespace WHERE nspname = ?", bindText(e.schema)))
	switch {
	case err != nil || found != nil:
		return err
	case !create:
		return fmt.Errorf("the database has no schema %q", e.schema)
	}
	return e.Write(ctx, func(tx db.Tx) error {
		if _, err := tx.Exec(ctx, lockMigrations, nil); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, db.Format("CREATE SCHEMA IF NOT EXISTS ?", db.Ident(e.schema)), nil)
		return err
	})
}

func (e *engine) Query(ctx context.Context, statement db.SQL, each func(db.Row) error) error {
	t := transaction{engine: e, mode: &single, watch: watchOfRead(ctx)}
	defer t.end(ctx)
	return t.Query(ctx, statement, each)
}

func (e *engine) Read(ctx context.Context, fn func(db.Reader) error) error {
	t := &transaction{engine: e, mode: &snapshot, caller: db.IdentityIn(ctx, nil), watch: watchOfRead(ctx)}
	defer t.end(ctx)
	if err := fn(t); err != nil {
		return err
	}
	if t.broken != nil {
		return t.broken
	}
	return t.commit(ctx)
}

func (e *engine) Write(ctx context.Context, fn func(db.Tx) error) error {
	return remote.Retry(ctx, func(int) (bool, error) { return e.writeOnce(ctx, fn) })
}

// writeOnce makes one attempt. Whether to retry depends on the errors that the transaction saw, even if fn hid or
// replaced them.
func (e *engine) writeOnce(ctx context.Context, fn func(db.Tx) error) (again bool, err error) {
	t := &transaction{engine: e, mode: &serializable, caller: db.IdentityIn(ctx, nil), watch: db.SchemaWatchIn(ctx)}
	defer t.end(ctx)
	if err = fn(t); err == nil {
		err = t.broken
	}
	if err == nil {
		err = t.commit(ctx)
	}
	return t.retryable, err
}

func (e *engine) AutoCommit(ctx context.Context, statement db.SQL, each func(db.Row) error) error {
	t := transaction{engine: e, mode: &autoCommit}
	defer t.end(ctx)
	_, err := t.Exec(ctx, statement, each)
	return err
}

func (e *engine) Dialect() db.Dialect { return dialect{} }

func (e *engine) Readers() int { return int(e.pool.Config().MaxConns) }

func (e *engine) OpenSQLDB() (*sql.DB, error) {
	config := e.pool.Config().ConnConfig
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // a pooler would lose named statements
	return stdlib.OpenDB(*config, stdlib.OptionAfterConnect(e.setSearchPath)), nil
}

// setSearchPath sets the schema for a whole connection, for scripts, which manage their own transactions.
func (e *engine) setSearchPath(ctx context.Context, conn *pgx.Conn) error {
	found, err := probe(ctx, conn, e.schema)
	switch {
	case err != nil || found.searchPath == "":
		return err
	case found.pooled:
		return errors.New("scripts cannot choose a schema through a connection pooler: " +
			"connect to PostgreSQL directly, or put the schema first in the database user's search_path")
	}
	_, err = conn.Exec(ctx, "SET search_path = "+found.searchPath)
	return err
}

func (e *engine) Close() error {
	e.pool.Close()
	return nil
}
