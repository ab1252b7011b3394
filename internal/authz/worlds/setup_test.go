package worlds

import (
	"cmp"
	"flag"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
)

var (
	worldCount = flag.Int("worlds", 0, "how many worlds each test draws on each engine (default 6, and 2 on the slower MySQL servers)")
	duration   = flag.Duration("for", 0, "how long each test draws worlds on each engine, in place of -worlds")
	firstSeed  = flag.Int("seed", 1, "the seed of the first world")
)

// mostFailures ends a long run early, since further worlds would mostly repeat the same faults.
const mostFailures = 10

// eachWorld runs a test for each seed on each engine, on an empty database.
func eachWorld(t *testing.T, test func(*testing.T, *dbtest.Database, dice)) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, engine *dbtest.Database) {
		most := cmp.Or(*worldCount, 6)
		if engine.Is("mysql") {
			most = cmp.Or(*worldCount, 2)
		}
		if testing.Short() {
			most = min(most, 3)
		}
		start, drawn, failures := time.Now(), 0, 0
		for ; failures < mostFailures && (*duration == 0 && drawn < most || time.Since(start) < *duration); drawn++ {
			seed := *firstSeed + drawn
			if !t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, dbtest.New(t, engine.Server), newDice(t, seed)) }) {
				failures++
			}
		}
		t.Logf("%d worlds", drawn)
		count(engine.Server, tally{worlds: drawn, failures: failures})
	})
}

// serve opens an app, and logs its models and the server's log if the test fails.
func serve(t *testing.T, database *dbtest.Database, files apptest.Files) *apptest.Server {
	t.Cleanup(func() {
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if t.Failed() && !strings.HasPrefix(name, "mcp/") && !strings.HasPrefix(name, "web/") {
				t.Logf("%s:\n%s", name, files[name])
			}
		}
	})
	return apptest.Serve(t, database, files)
}

// dice is the source of every random choice.
type dice struct{ *rand.Rand }

// newDice mixes in the test's name, so that each test and engine gets other worlds from one seed.
func newDice(t *testing.T, seed int) dice {
	return dice{rand.New(rand.NewPCG(uint64(seed), uint64(crc32.ChecksumIEEE([]byte(t.Name())))))}
}

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// some keeps each item with a chance of one in n.
func some[T any](d dice, n int, from ...T) []T {
	return where(from, func(T) bool { return d.oneIn(n) })
}

// where gives the items to keep. It is never nil, so that its JSON is always an array.
func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(append([]T{}, all...), func(item T) bool { return !keep(item) })
}

func each[T, U any](all []T, change func(T) U) []U {
	changed := make([]U, len(all))
	for i, item := range all {
		changed[i] = change(item)
	}
	return changed
}
