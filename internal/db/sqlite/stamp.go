package sqlite

import (
	"github.com/tranquil/tranquil/internal/db"
)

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
		return &db.StampError{Found: c.catalog.stamp}
	}
	return fn()
}
