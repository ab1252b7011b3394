// Package sqlite is the db.Engine for SQLite: a pool of reading connections and one writing connection on a database
// file.
//
// SQLite has no boolean, time or decimal type. The subpackage storage knows how such values are stored, and rewrite
// changes each statement to call the SQL functions that this package registers for them.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime"

	"github.com/ncruces/go-sqlite3/driver"

	"github.com/tranquil/tranquil/internal/db"
)

// minReaders leaves room for quick queries beside a few slow ones, however few the cores.
const minReaders = 8

type engine struct {
	file             file
	readers, writers *pool
}

// Open opens the file that a sqlite:PATH URL names, and checks that it is a database.
func Open(ctx context.Context, options db.Options) (db.Engine, error) {
	file, err := locate(ctx, options)
	if err != nil {
		return nil, err
	}
	e := &engine{
		file:    file,
		readers: newPool(max(minReaders, runtime.GOMAXPROCS(0)), withUnits(file.openReader, options.TimeUnits)),
		writers: newPool(1, withUnits(file.openWriter, options.TimeUnits)),
	}
	if err := e.readers.use(ctx, (*conn).refreshSchema); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the SQLite database %s: %w", file, driverError(err)), e.Close())
	}
	return e, nil
}

func (e *engine) Query(ctx context.Context, statement db.SQL, each func(db.Row) error) error {
	return e.readers.useWatched(ctx, func(c *conn, stamp string) error {
		return c.onStamp(stamp, func() error { return c.query(statement, each) })
	})
}

func (e *engine) Read(ctx context.Context, fn func(db.Reader) error) error {
	return e.readers.transact(ctx, "BEGIN", func(t *tx) error { return fn(readOnlyTx{t}) })
}

// Write takes the file's write lock first, so it never meets a serialization failure.
func (e *engine) Write(ctx context.Context, fn func(db.Tx) error) error {
	return e.writers.transact(ctx, "BEGIN IMMEDIATE", func(t *tx) error { return fn(t) })
}

func (p *pool) transact(ctx context.Context, begin string, fn func(*tx) error) error {
	return p.useWatched(ctx, func(c *conn, stamp string) error {
		return c.transact(begin, func(t *tx) error { return c.onStamp(stamp, func() error { return fn(t) }) })
	})
}

func (e *engine) AutoCommit(ctx context.Context, statement db.SQL, each func(db.Row) error) error {
	return e.Write(ctx, func(tx db.Tx) error {
		_, err := tx.Exec(ctx, statement, each)
		return err
	})
}

func (e *engine) Dialect() db.Dialect { return dialect{} }

func (e *engine) Readers() int { return cap(e.readers.lent) }

func (e *engine) OpenSQLDB() (*sql.DB, error) {
	return driver.Open(e.file.uri()+"?mode=rw&_txlock=immediate", configure)
}

func (e *engine) Close() error { return errors.Join(e.readers.close(), e.writers.close()) }
