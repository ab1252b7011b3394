package store

import (
	"context"
	"testing"
	"time"

	"github.com/tranquil/tranquil/internal/expect"
)

func TestOnlyTheOldestIdleClientsAreTrimmed(t *testing.T) {
	each(t, func(t *testing.T, ctx context.Context, f *fixture) {
		expect.NoError(t, f.Migrate(ctx, OAuthTables))
		now := time.Now()
		for i, id := range []string{"connected", "old", "newer", "newest"} {
			expect.NoError(t, f.ClientKeep(ctx, Client{ID: id}, now.Add(time.Duration(i+1)*time.Hour)))
		}
		expect.NoError(t, f.ClientInsert(ctx, Client{ID: "unused", ExpiresAt: now.Add(24 * time.Hour)}, 1))
		expect.Must(f.ConnectionInsert(ctx, &Connection{ID: "c", ClientID: "connected", CreatedAt: now, ExpiresAt: now.Add(time.Hour)}))
		expect.NoError(t, f.ClientsTrimIdle(ctx, 2))
		for id, want := range map[string]bool{"connected": true, "old": false, "newer": true, "newest": true, "unused": true} {
			if kept := expect.Must(f.ClientByID(ctx, id, now)) != nil; kept != want {
				t.Errorf("%s: kept is %t", id, kept)
			}
		}
	})
}
