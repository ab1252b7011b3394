package worlds

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
)

// tally is what all tests have done on one engine.
type tally struct{ worlds, failures, queries int }

var (
	tallies     = map[string]tally{}
	talliesLock sync.Mutex
)

func count(server string, more tally) {
	talliesLock.Lock()
	defer talliesLock.Unlock()
	sum := tallies[server]
	tallies[server] = tally{sum.worlds + more.worlds, sum.failures + more.failures, sum.queries + more.queries}
}

// TestMain ends a long run with its totals.
func TestMain(m *testing.M) {
	m.Run()
	if *duration == 0 {
		return
	}
	for _, server := range slices.Sorted(maps.Keys(tallies)) {
		sum := tallies[server]
		fmt.Printf("%s: %d worlds, of which %d failed; %d random queries\n", server, sum.worlds, sum.failures, sum.queries)
	}
}
