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
	RetryAfter: 1,
}

// watcher covers the time between a change of the schema and the next load. It refuses the calls that the change may have made
// unsafe, and lets all others go on.
type watcher struct {
	loaded *Result
	engine db.Engine
	// latest is nil if nothing is watched.
	latest atomic.Pointer[verdict]
	// reviewing is a lock for which a call can stop waiting.
	reviewing chan struct{}
	refusals  chan struct{}
}

// verdict is what is outdated on the schema that has some stamp and some db.Engine.SchemaVersion.
type verdict struct {
	stamp, version string
	outdated       map[*action.Action]*db.Table
}

// start watches no scratch database, since no later load would follow what a suite's setup defines there.
func (w *watcher) start(loaded *Result, env Env) {
	w.loaded, w.engine, w.reviewing, w.refusals = loaded, env.Engine, make(chan struct{}, 1), make(chan struct{}, 1)
	if loaded.isGuarded() && loaded.Schema.Stamp != "" && !env.IsScratch {
		w.latest.Store(&verdict{stamp: loaded.Schema.Stamp, version: env.SchemaVersion})
	}
}

// Refusals receives when a call has been refused that a new load might serve.
func (r *Result) Refusals() <-chan struct{} { return r.stopped.watcher.refusals }

// judge is given a stamp that has just been found. It reads the whole schema only if the version has changed too. So a call is
// refused only after a change that leads to a new load, and calls that come together share one reading.
func (w *watcher) judge(ctx context.Context, stamp string) (*verdict, error) {
	if known := w.latest.Load(); known.stamp == stamp {
		return known, nil
	}
	select {
	case w.reviewing <- struct{}{}:
		defer func() { <-w.reviewing }()
	case <-ctx.Done():
		return nil, fault.From(ctx.Err())
	}
	known := w.latest.Load()
	if known.stamp == stamp {
		return known, nil
	}
	version, err := w.engine.SchemaVersion(ctx)
	next := &verdict{stamp: stamp, version: version, outdated: known.outdated}
	if err == nil && version != known.version {
		next.outdated, err = w.loaded.findOutdated(ctx, w.engine)
	}
	if err != nil {
		return nil, err
	}
	w.latest.Store(next)
	return next, nil
}

// actionWatch is the db.SchemaWatch of one action's calls.
type actionWatch struct {
	*watcher
	action     *action.Action
	readsViews func() bool
}

func (w *watcher) of(a *action.Action) *actionWatch {
	return &actionWatch{w, a, sync.OnceValue(func() bool {
		return slices.ContainsFunc(w.loaded.Schema.Tables, func(t *db.Table) bool { return t.Kind == db.View && mayRead(a, t) })
	})}
}

// into returns the context in which to run the action's statements.
func (w *actionWatch) into(ctx context.Context) context.Context {
	if w.latest.Load() == nil {
		return ctx
	}
	return db.WithSchemaWatch(ctx, w)
}

func (w *actionWatch) Stamp() string {
	if known := w.latest.Load(); known.outdated[w.action] == nil {
		return known.stamp
	}
	return w.loaded.Schema.Stamp
}

func (w *actionWatch) ReadsViews() bool { return w.readsViews() }

func (w *actionWatch) Review(ctx context.Context, stamp string) error {
	known, err := w.judge(db.AsConnection(ctx), stamp)
	if err != nil || known.outdated[w.action] == nil {
		return err
	}
	select {
	case w.refusals <- struct{}{}:
	default:
	}
	return errOutdated
}
