package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// minHeadroom is how far a server's heap may grow between collections, however small it is. By default Go collects whenever
// the heap has doubled, which for a few megabytes is every few hundred calls.
const minHeadroom = 24 << 20

// tuneCollector gives back the memory that loading has used, and sets the collector's pace unless GOGC does.
func tuneCollector() {
	debug.FreeOSMemory()
	if os.Getenv("GOGC") == "" {
		keepHeadroom()
	}
}

// keepHeadroom runs again after each collection, which frees the object that it leaves behind.
func keepHeadroom() {
	const goMinimumHeap = 4 << 20 // which the percentage scales too
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(100, 100*minHeadroom/max(live[0].Value.Uint64(), goMinimumHeap))))
	runtime.AddCleanup(new(*byte), func(struct{}) { keepHeadroom() }, struct{}{})
}
