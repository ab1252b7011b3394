package own_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/db/own"
)

var (
	first  = []string{"CREATE TABLE tranquil_notes (id {serial}, body TEXT)", "INSERT INTO tranquil_notes (body) VALUES ('kept?')"}
	second = []string{"ALTER TABLE tranquil_notes ADD COLUMN seen BIGINT"}
	older  = own.Part{Name: "notes", Versions: [][]string{first}}
	newer  = own.Part{Name: "notes", Versions: [][]string{first, second}}
)

type readOnly struct{ db.Engine }

func (readOnly) Write(context.Context, func(db.Tx) error) error { return errors.New("read-only") }

func expect(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want %q", err, want)
	}
}

func TestPartsAreUpgradedStepByStep(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		ctx := t.Context()
		expect(t, own.Migrate(ctx, readOnly{d.Engine}), "")
		expect(t, own.Check(ctx, readOnly{d.Engine}, older), "tranquil migrate")
		expect(t, own.Migrate(ctx, readOnly{d.Engine}, older), "read-only")

		expect(t, own.Migrate(ctx, d.Engine, older, older), "")
		expect(t, own.Migrate(ctx, readOnly{d.Engine}, older), "")
		expect(t, own.Check(ctx, d.Engine, newer), "tranquil migrate")
		expect(t, own.Migrate(ctx, d.Engine, newer), "")
		expect(t, own.Check(ctx, d.Engine, newer), "")
		if got := d.Text("SELECT body FROM tranquil_notes WHERE id = 1 AND seen IS NULL"); got != "kept?" {
			t.Errorf("the row is now %q", got)
		}

		expect(t, own.Migrate(ctx, d.Engine, older), "a newer Tranquil")
		expect(t, own.Check(ctx, d.Engine, older), "a newer Tranquil")
	})
}

func TestFailedUpgradeLeavesNothing(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		broken := own.Part{Name: "broken", Versions: [][]string{{"CREATE NONSENSE"}}}
		expect(t, own.Migrate(t.Context(), d.Engine, older, broken), "broken")
		if tables := d.Schema().Tables; len(tables) > 0 {
			t.Errorf("%s was left", tables[0].Name)
		}
	})
}

func TestReplicasStartTogether(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		var group errgroup.Group
		for range 4 {
			replica := dbtest.Open(t, db.Options{URL: d.URL})
			group.Go(func() error { return own.Migrate(t.Context(), replica.Engine, newer) })
		}
		expect(t, group.Wait(), "")
		if got := d.Text("SELECT count(*) FROM tranquil_notes"); got != "1" {
			t.Errorf("the first version ran %s times", got)
		}
	})
}

func TestTimesKeepMilliseconds(t *testing.T) {
	at := time.Date(2026, 4, 1, 12, 0, 0, 7e6, time.FixedZone("IST", 19800))
	if got := own.Time(own.Millis(at)); !got.Equal(at) || got.Location() != time.UTC {
		t.Errorf("got %v", got)
	}
	if got := own.Time(nil); !got.IsZero() {
		t.Errorf("null is %v", got)
	}
}
