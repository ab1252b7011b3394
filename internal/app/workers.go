package app

import (
	"context"
	"sync"
)

// worker does a catalog's background work. It starts none once its shift has ended, which a reload
// does too, and gives up what it has started once ctx has.
type worker func(ctx, shift context.Context)

// RunWorkers does the background work of whichever catalog is current, until ctx ends. It returns
// once the workers have stopped, which must be before Close.
func (a *App) RunWorkers(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for ctx.Err() == nil {
		loaded := a.Current()
		shift, endShift := context.WithCancel(ctx)
		for _, work := range loaded.workers {
			running.Go(func() { work(ctx, shift) })
		}
		select {
		case <-ctx.Done():
		case <-loaded.retired:
		}
		endShift()
		if loaded == a.Current() { // closed, not replaced
			return
		}
	}
}
