package migrate

import (
	"context"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// CopyHistory tells a database that has been given the schema of another which migrations that has had.
func CopyHistory(ctx context.Context, from, to db.Engine) error {
	past, err := readHistory(ctx, from)
	if err != nil {
		return err
	}
	return to.Write(ctx, func(tx db.Tx) error {
		for version := range past.applied {
			insert := db.Format("INSERT INTO ? (version_id, is_applied) VALUES (?, TRUE)", db.Ident(past.table), db.Bind(value.Int(version)))
			if _, err := tx.Exec(ctx, insert, nil); err != nil {
				return err
			}
		}
		return nil
	})
}
