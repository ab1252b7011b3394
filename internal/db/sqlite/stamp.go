package sqlite

import (
	"context"
	"errors"

	"github.com/tranquil/tranquil/internal/db"
)

// stampError ends an attempt that has found another stamp than it expected, before it has done anything.
type stampError struct{ found string }

func (stampError) Error() string { return "the database's schema has changed" }

// useWatched is use for an attempt that expects the stamp of the context's watch, or none if there is no watch. It makes another
// for each change of the schema that the watch allows.
func (p *pool) useWatched(ctx context.Context, attempt func(c *conn, stamp string) error) error {
	watch, stamp := db.SchemaWatchIn(ctx), ""
	for {
		if watch != nil {
			stamp = watch.Stamp()
		}
		err := p.use(ctx, func(c *conn) error { return attempt(c, stamp) })
		changed, hasChanged := errors.AsType[stampError](err)
		if !hasChanged {
			return err
		}
		if err := watch.Review(ctx, changed.found); err != nil {
			return err
		}
	}
}

// onStamp runs fn, unless a stamp is expected and the schema has another. Outside a transaction, the statement that has read the
// schema's version stays open meanwhile, so that fn shares its snapshot and takes no lock of its own.
func (c *conn) onStamp(expected string, fn func() error) (err error) {
	if expected == "" {
		return fn()
	}
	defer c.recoverMemory(&err)
	version, err := c.constant("PRAGMA main.schema_version")
	if err != nil {
		return c.fault(err, "")
	}
	for !version.Step() || c.catalog == nil || version.ColumnInt64(0) != c.catalog.version {
		if err = version.Reset(); err == nil {
			err = c.LoadCatalog()
		}
		if err != nil {
			return c.fault(err, "")
		}
	}
	reset := func() { _ = version.Reset() } // its step has not failed
	if c.raw.GetAutocommit() {
		defer reset()
	} else {
		reset()
	}
	if c.catalog.stamp != expected {
		return stampError{c.catalog.stamp}
	}
	return fn()
}
