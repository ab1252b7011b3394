package own

import (
	"context"

	"github.com/tranquil/tranquil/internal/db"
)

// Sweep deletes the rows that "FROM … WHERE …" names. It looks before it writes, so that with
// nothing to do it gets in the way of no other write.
func Sweep(ctx context.Context, engine db.Engine, rows db.SQL) error {
	if found, err := db.First(ctx, engine, db.Format("SELECT 1 AS found ? LIMIT 1", rows)); found == nil {
		return err
	}
	return engine.Write(ctx, func(tx db.Tx) error { return execAll(ctx, tx, db.Format("DELETE ?", rows)) })
}
