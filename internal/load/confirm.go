package load

import (
	"context"

	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/confirm"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/store"
)

func newDesk(env Env, schema *db.Schema, reach *shadow.Reach) *confirm.Desk {
	return &confirm.Desk{
		Engine: env.Engine, Schema: schema, Reach: reach, PublicURL: env.Settings.PublicURL.Value,
		SetUp: func(ctx context.Context) error { return env.PrepareTables(ctx, store.ConfirmationTables) },
	}
}

// questions gives the table of confirmations to an app that declares any. It must follow every stage that makes a write.
func questions(b *base) part {
	if !b.desk.IsDeclared() {
		return part{}
	}
	return sweptTables(b, store.ConfirmationTables, b.desk.Sweep)
}
