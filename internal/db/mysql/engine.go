// Package mysql is the db.Engine for MySQL and MariaDB.
//
// Each statement is prepared, so one text is always one statement. Each connection has the same sql_mode, so that the
// server reads SQL as package lex does, and is read-only except inside a write transaction.
package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"

	sqldriver "github.com/go-sql-driver/mysql"
	"github.com/jackc/puddle/v2"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/remote"
)

const bareConnections = 2

var errNoDatabase = errors.New("the MySQL URL names no database: write it as mysql://user:password@host/database")

type engine struct {
	config  config
	dialect dialect
	// database is the URL's, as the catalogue spells it. A server may ignore letter case in such names.
	database string
	pool     *puddle.Pool[*connection]
	// bare holds Describe's connections, which have no default database.
	bare  *puddle.Pool[*connection]
	queue remote.Queue
	// turn is full while a write that has lost a race tries again.
	turn chan struct{}
	// schema is the last that was read. It supplies what the server leaves out of results and errors.
	schema *atomic.Pointer[db.Schema]
}

// Open connects to the database that a mysql:// URL names.
func Open(ctx context.Context, options db.Options) (db.Engine, error) {
	e, err := open(ctx, options)
	if err != nil {
		return nil, err
	}
	return e, nil
}

func open(ctx context.Context, options db.Options) (*engine, error) {
	config, err := parseConfig(options.URL)
	switch {
	case err != nil:
		return nil, err
	case config.DBName == "":
		return nil, errNoDatabase
	case options.Schema != "" && options.Schema != config.DBName:
		return nil, fmt.Errorf("on MySQL a schema is a database: name %q in the URL instead", options.Schema)
	}
	e := &engine{config: config, turn: make(chan struct{}, 1), schema: new(atomic.Pointer[db.Schema])}
	e.queue.Connections = int32(config.connections)
	if e.pool, err = e.newPool(config.DBName, config.connections); err != nil {
		return nil, err
	}
	if e.bare, err = e.newPool("", bareConnections); err != nil {
		return nil, err
	}
	// Connect now, so that a mistake shows at start-up and not in the first call.
	first, err := e.pool.Acquire(ctx)
	if err != nil {
		e.pool.Close()
		return nil, fmt.Errorf("MySQL: %w", err)
	}
	defer first.Release()
	e.dialect = first.Value().server.dialect
	e.database = first.Value().database
	return e, nil
}

func (e *engine) newPool(database string, size int) (*puddle.Pool[*connection], error) {
	return puddle.NewPool(&puddle.Config[*connection]{
		Constructor: func(ctx context.Context) (*connection, error) { return e.connect(ctx, database) },
		Destructor:  (*connection).close,
		MaxSize:     int32(size),
	})
}

func (e *engine) acquire(ctx context.Context) (*connection, error) {
	held, err := remote.Acquire(ctx, &e.queue, e.pool.Acquire)
	if err != nil {
		return nil, err
	}
	held.Value().held = held
	return held.Value(), nil
}

func (e *engine) release(c *connection) {
	if c.IsValid() {
		c.held.Release()
	} else {
		c.held.Destroy()
	}
	e.queue.Leave()
}

func (e *engine) Query(ctx context.Context, statement db.SQL, each func(db.Row) error) error {
	t := transaction{engine: e, mode: &single}
	defer t.end(ctx)
	return t.Query(ctx, statement, each)
}

func (e *engine) Read(ctx context.Context, fn func(db.Reader) error) error {
	t := &transaction{engine: e, mode: &snapshot}
	defer t.end(ctx)
	if err := fn(t); err != nil {
		return err
	}
	return t.broken
}

func (e *engine) Write(ctx context.Context, fn func(db.Tx) error) error {
	return remote.Retry(ctx, func(attempt int) (bool, error) { return e.writeOnce(ctx, fn, attempt > 1) })
}

// writeOnce makes one attempt. Whether to retry depends on the errors that the transaction saw, even if fn hid or
// replaced them.
func (e *engine) writeOnce(ctx context.Context, fn func(db.Tx) error, inTurn bool) (again bool, err error) {
	if inTurn {
		done, err := e.awaitTurn(ctx)
		if err != nil {
			return false, err
		}
		defer done()
	}
	t := &transaction{engine: e, mode: &serializable, inTurn: inTurn}
	defer t.end(ctx)
	if err = fn(t); err == nil {
		err = t.commit(ctx)
	}
	return t.retryable, err
}

// AutoCommit needs a transaction, since a connection is read-only outside one. Writes to one row wait for each other anyway.
func (e *engine) AutoCommit(ctx context.Context, statement db.SQL, each func(db.Row) error) error {
	return e.Write(ctx, func(tx db.Tx) error {
		_, err := tx.Exec(ctx, statement, each)
		return err
	})
}

func (e *engine) Dialect() db.Dialect { return e.dialect }

func (e *engine) Readers() int { return e.config.connections }

// OpenSQLDB keeps the server's own sql_mode, so that a script means what it does in the mysql client.
func (e *engine) OpenSQLDB() (*sql.DB, error) { return e.config.openScripts() }

func (c config) openScripts() (*sql.DB, error) {
	scripts := c.Clone()
	scripts.MultiStatements = true
	scripts.Params = map[string]string{"time_zone": "'+00:00'", "autocommit": "1"}
	connector, err := sqldriver.NewConnector(scripts)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func (e *engine) Close() error {
	e.pool.Close()
	e.bare.Close()
	return nil
}
