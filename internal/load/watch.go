package load

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
)

var errOutdated = &fault.Error{
	Code: fault.Unavailable, Message: "The database has just changed, and the app is being checked against it. Try again shortly.",
	RetryAfter: 2,
}

// watcher covers the time between a change of the schema and the next load. It refuses the calls that the change may have made
// unsafe, and lets all others go on.
type watcher struct {
	loaded *Result
	engine db.Engine
	// latest is nil if nothing is watched: the app has no guard, or its engine no stamp.
	latest    atomic.Pointer[survey]
	surveying sync.Mutex
	// readsViews holds a bool for each *action.Action that has been asked about.
	readsViews sync.Map
}

func (w *watcher) start(loaded *Result, engine db.Engine) {
	if w.loaded, w.engine = loaded, engine; loaded.isGuarded() && loaded.Schema.Stamp != "" {
		w.latest.Store(&survey{stamp: loaded.Schema.Stamp})
	}
}

// over returns the context in which to run an action's statements.
func (w *watcher) over(ctx context.Context, a *action.Action) context.Context {
	if w.latest.Load() == nil {
		return ctx
	}
	return db.WithSchemaWatch(ctx, actionWatch{w, a})
}

type actionWatch struct {
	*watcher
	action *action.Action
}

func (w actionWatch) Stamp() string {
	if s := w.latest.Load(); s.outdated[w.action] == nil {
		return s.stamp
	}
	return w.loaded.Schema.Stamp
}

func (w actionWatch) ReadsViews() bool {
	reads, isKnown := w.readsViews.Load(w.action)
	if !isKnown {
		reads = slices.ContainsFunc(w.loaded.Schema.Tables, func(t *db.Table) bool { return t.Kind == db.View && mayRead(w.action, t) })
		w.readsViews.Store(w.action, reads)
	}
	return reads.(bool) // only bools are stored
}

func (w actionWatch) Review(ctx context.Context, stamp string) error {
	w.surveying.Lock()
	defer w.surveying.Unlock()
	if w.latest.Load().stamp != stamp {
		s, err := w.loaded.survey(db.AsConnection(ctx), w.engine)
		if err != nil {
			return err
		}
		w.latest.Store(s)
	}
	if w.latest.Load().outdated[w.action] != nil {
		return errOutdated
	}
	return nil
}
