package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// minHeadroom is how far a server's heap may grow between collections, however small it is. By default Go collects whenever
	// the heap has doubled, which for a few megabytes is every few hundred calls.
	minHeadroom = 24 << 20
	// usualLimit keeps a burst of large requests from piling up garbage. It leaves room, under 256 MB, for the program's own pages
	// and for SQLite's memory, which the runtime does not count.
	usualLimit = 96 << 20
)

// tuneCollector gives back the memory that loading has used, and sets the collector's pace unless the environment does.
func tuneCollector() {
	debug.FreeOSMemory()
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		keepHeadroom()
	}
}

// keepHeadroom runs again after each collection, which frees the object that it leaves behind.
func keepHeadroom() {
	const goMinimumHeap = 4 << 20 // which the percentage scales too
	held := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(held)
	live, stacks := held[0].Value.Uint64(), held[1].Value.Uint64()
	debug.SetGCPercent(int(max(100, 100*minHeadroom/max(live, goMinimumHeap))))
	debug.SetMemoryLimit(int64(max(usualLimit, (live+stacks)*3/2))) // a fixed limit would have a large app collect without pause
	runtime.AddCleanup(new(*byte), func(struct{}) { keepHeadroom() }, struct{}{})
}
