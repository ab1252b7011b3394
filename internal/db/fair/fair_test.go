package fair_test

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/fair"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
)

// sixteen is an engine with that many connections and no database, so that the tests can run on a fake clock.
type sixteen struct{ db.Engine }

func (sixteen) Readers() int                                           { return 16 }
func (sixteen) Read(_ context.Context, fn func(db.Reader) error) error { return fn(nil) }

// flood makes 200 calls at once, and gives the most that ran together and how many were refused.
func flood(t *testing.T, engine db.Engine, each time.Duration, party func(int) fair.Party) (most, refused int32) {
	var running, failed atomic.Int32
	var calls sync.WaitGroup
	var peak sync.Mutex
	for i := range 200 {
		calls.Go(func() {
			err := engine.Read(fair.For(t.Context(), party(i)), func(db.Reader) error {
				peak.Lock()
				most = max(most, running.Add(1))
				peak.Unlock()
				time.Sleep(each)
				running.Add(-1)
				return nil
			})
			if err != nil {
				expect.Equal(t, fault.From(err).Code, fault.RateLimited)
				expect.Equal(t, fault.From(err).RetryAfter, 1)
				failed.Add(1)
			}
		})
	}
	calls.Wait()
	return most, failed.Load()
}

func TestOnlyASlowPartyInCompanyIsHeldBack(t *testing.T) {
	one := func(int) fair.Party { return fair.Party{Caller: "ada"} }
	tenant := func(i int) fair.Party { return fair.Party{Group: "acme", Caller: strconv.Itoa(i)} }
	for name, c := range map[string]struct {
		party        func(int) fair.Party
		each, lonely time.Duration
		most         int32
		refuses      bool
	}{
		"a slow caller":        {one, time.Second / 3, 0, 2, true},
		"a slow tenant":        {tenant, time.Second / 3, 0, 4, true},
		"a quick caller":       {one, time.Millisecond, 0, 12, false},
		"a slow caller, alone": {one, time.Second / 3, time.Hour, 12, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				engine, other := fair.Share(sixteen{}), fair.For(t.Context(), fair.Party{Group: "globex", Caller: "ben"})
				expect.NoError(t, engine.Read(other, func(db.Reader) error { return nil }))
				time.Sleep(c.lonely)
				most, refused := flood(t, engine, c.each, c.party)
				expect.Equal(t, most, c.most)
				expect.Equal(t, refused > 150, c.refuses)
				expect.Equal(t, refused == 0, !c.refuses)
			})
		})
	}
}

func TestAFloodInCompanyRunsOneCallAtATime(t *testing.T) {
	for name, c := range map[string]struct {
		party fair.Party
		calls int
		// first and later are how many run at once, and when those have ended.
		first, later int32
	}{
		"a busy caller":     {fair.Party{Caller: "ada"}, 18, 2, 2},
		"a flooding caller": {fair.Party{Caller: "ada"}, 19, 2, 1},
		"a busy tenant":     {fair.Party{Group: "acme"}, 20, 4, 4},
		"a flooding tenant": {fair.Party{Group: "acme"}, 200, 4, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				engine, other := fair.Share(sixteen{}), fair.For(t.Context(), fair.Party{Group: "globex", Caller: "ben"})
				expect.NoError(t, engine.Read(other, func(db.Reader) error { return nil }))
				var running atomic.Int32
				var calls sync.WaitGroup
				for range c.calls {
					calls.Go(func() {
						_ = engine.Read(fair.For(t.Context(), c.party), func(db.Reader) error { // a flood is refused in part
							running.Add(1)
							defer running.Add(-1)
							time.Sleep(time.Second / 2)
							return nil
						})
					})
				}
				time.Sleep(time.Second / 4)
				expect.Equal(t, running.Load(), c.first)
				for range 4 {
					time.Sleep(time.Second / 2)
					expect.Equal(t, running.Load(), c.later)
				}
				calls.Wait()
			})
		})
	}
}

func TestAFloodIsNotRefusedAllAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine, other := fair.Share(sixteen{}), fair.For(t.Context(), fair.Party{Caller: "ben"})
		expect.NoError(t, engine.Read(other, func(db.Reader) error { return nil }))
		var refusedInTenth [20]atomic.Int32
		var calls sync.WaitGroup
		began := time.Now()
		for range 200 {
			calls.Go(func() {
				err := engine.Read(fair.For(t.Context(), fair.Party{Caller: "ada"}), func(db.Reader) error {
					time.Sleep(time.Minute)
					return nil
				})
				if err != nil {
					refusedInTenth[time.Since(began)/(time.Second/10)].Add(1)
				}
			})
		}
		calls.Wait()
		for i := range refusedInTenth {
			expect.Equal(t, refusedInTenth[i].Load() < 90, true)
		}
	})
}

func TestACallNeverWaitsForItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine, reached := fair.Share(sixteen{}), 0
		var nest func(context.Context) error
		nest = func(ctx context.Context) error {
			if reached++; reached == 20 {
				return nil
			}
			ctx = fair.For(ctx, fair.Party{Caller: "ada"})
			return engine.Read(ctx, func(db.Reader) error { return nest(ctx) })
		}
		expect.NoError(t, nest(t.Context()))
		expect.Equal(t, reached, 20)
	})
}

func TestACallThatTimesOutWhileWaitingLeavesItsPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		engine, ada := fair.Share(sixteen{}), fair.Party{Caller: "ada"}
		for range 12 {
			go func() {
				expect.NoError(t, engine.Read(fair.For(t.Context(), ada), func(db.Reader) error { time.Sleep(time.Minute); return nil }))
			}()
		}
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		expect.Equal(t, fault.From(engine.Read(fair.For(ctx, ada), nil)).Code, fault.Timeout)
		time.Sleep(time.Hour)
		most, _ := flood(t, engine, time.Second, func(int) fair.Party { return ada })
		expect.Equal(t, most, 12)
	})
}
