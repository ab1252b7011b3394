package engines

import (
	"context"

	"github.com/tranquil/tranquil/internal/db"
)

// OpenSandbox takes charge of a database that Scratch has made.
func OpenSandbox(ctx context.Context, scratch db.Options) (db.Sandbox, error) {
	e, err := find(scratch.URL)
	if err != nil {
		return nil, err
	}
	return e.sandbox(ctx, scratch)
}

// CopySchema gives a scratch database the definitions of another of its engine, and none of its rows.
// Of Tranquil's own tables, it copies only that of the migrations. It tells what it could not copy.
func CopySchema(ctx context.Context, from, scratch db.Options) (skipped []string, err error) {
	e, err := find(from.URL)
	if err != nil {
		return nil, err
	}
	return e.copySchema(ctx, from, scratch)
}
