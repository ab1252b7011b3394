package mcpsessions

import (
	"context"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/db/own"
)

// fixture is a store on a clock that the test moves, over an engine that counts its writes.
type fixture struct {
	db.Engine
	t      *testing.T
	store  *Store
	now    time.Time
	writes int
}

func (f *fixture) Write(ctx context.Context, fn func(db.Tx) error) error {
	f.writes++
	return f.Engine.Write(ctx, fn)
}

func newFixture(t *testing.T, d *dbtest.Database) *fixture {
	t.Helper()
	if err := own.Migrate(t.Context(), d.Engine, Part); err != nil {
		t.Fatal(err)
	}
	f := &fixture{Engine: d.Engine, t: t, now: time.Now()}
	f.store = &Store{engine: f, now: func() time.Time { return f.now }}
	return f
}

func (f *fixture) start(server string) string {
	f.t.Helper()
	id, err := f.store.Start(f.t.Context(), server)
	if err != nil {
		f.t.Fatal(err)
	}
	return id
}

func (f *fixture) expect(want bool, server, id string) {
	f.t.Helper()
	if live, err := f.store.Touch(f.t.Context(), server, id); live != want || err != nil {
		f.t.Errorf("Touch(%q, %q) = %t, %v; want %t", server, id, live, err, want)
	}
}

func TestASessionBelongsToItsServerUntilItEnds(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		f := newFixture(t, d)
		id := f.start("")
		stored := d.Text("SELECT id_hash FROM tranquil_mcp_sessions")
		if strings.Contains(stored, id) {
			t.Error("the id is stored as it is")
		}
		other := f.start("support")
		f.expect(false, "support", id)
		for _, unknown := range []string{stored, "", "\x00\xff'"} {
			f.expect(false, "", unknown)
		}
		for _, ended := range []string{id, other} {
			f.expect(ended == id, "", ended)
			if err := f.store.End(t.Context(), "", ended); err != nil {
				t.Fatal(err)
			}
		}
		f.expect(false, "", id)
		f.expect(true, "support", other)
	})
}

func TestIdleSessionsEndAndAreRemoved(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		f := newFixture(t, d)
		used, idle := f.start(""), f.start("")
		f.now = f.now.Add(2*time.Hour - time.Second)
		f.expect(true, "", used)
		f.now = f.now.Add(time.Second)
		f.expect(false, "", idle)
		f.start("")
		f.expect(true, "", used)
		if kept := d.Text("SELECT count(*) FROM tranquil_mcp_sessions"); kept != "2" {
			t.Errorf("%s rows are kept, want 2", kept)
		}
	})
}

func TestUseIsWrittenOnceAMinute(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		f := newFixture(t, d)
		id := f.start("")
		f.writes = 0
		for range 15 {
			f.now = f.now.Add(10 * time.Second)
			f.expect(true, "", id)
		}
		if f.writes != 2 {
			t.Errorf("two and a half minutes of use wrote %d times", f.writes)
		}
	})
}

func TestClientsThatComeTogetherAreAllServed(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		f := newFixture(t, d)
		f.start("")
		f.now = f.now.Add(time.Hour)
		id := f.start("")
		f.now, f.store.engine = f.now.Add(90*time.Minute), d.Engine
		var clients errgroup.Group
		for range 16 {
			clients.Go(func() error {
				f.expect(true, "", id)
				_, err := f.store.Start(t.Context(), "")
				return err
			})
		}
		if err := clients.Wait(); err != nil {
			t.Error(err)
		}
	})
}
