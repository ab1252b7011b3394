package load

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"sync/atomic"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/lint"
)

var errStopped = fault.New(fault.Unavailable, "This is stopped, since the database has changed and the app could not be reloaded.")

// stopList holds the actions that a change of the schema has made unsafe. It is the only state of a load that changes.
type stopList struct {
	watcher watcher
	actions atomic.Pointer[map[*action.Action]bool]
	// broken holds those that StopBroken or StopEvading stopped, which stay on the list.
	broken map[*action.Action]bool
}

// wrap makes an action fail while it is on the list. The check is in Run, since compact tools and named servers call that directly.
func (l *stopList) wrap(a *action.Action) *action.Action {
	run, watch := a.Run, l.watcher.of(a)
	a.Run = func(ctx context.Context, call *action.Call, dst []byte) (action.Outcome, error) {
		if l.has(a) {
			return action.Outcome{}, errStopped
		}
		return run(watch.into(ctx), call, dst)
	}
	return a
}

func (l *stopList) has(a *action.Action) bool {
	stopped := l.actions.Load()
	return stopped != nil && (*stopped)[a]
}

// IsDegraded reports whether some part of the app is out of service, since it does not fit the database's schema.
func (r *Result) IsDegraded() bool {
	stopped := r.stopped.actions.Load()
	return stopped != nil && len(*stopped) > 0 ||
		slices.ContainsFunc(r.Findings, func(f lint.Finding) bool { return f.Severity == lint.Error })
}

// StopOutdated is for a catalog that keeps serving after a failed reload. It stops each action that the schema has outdated.
func (r *Result) StopOutdated(ctx context.Context, engine db.Engine, log *slog.Logger) error {
	if !r.isGuarded() {
		return nil
	}
	outdated, err := r.findOutdated(ctx, engine)
	if err != nil {
		return fmt.Errorf("reading the database's schema: %w", Cause(err))
	}
	stopped := map[*action.Action]bool{}
	maps.Copy(stopped, r.stopped.broken)
	for _, a := range r.Catalog.Actions {
		if changed := outdated[a]; changed != nil && !stopped[a] {
			stopped[a] = true
			log.ErrorContext(ctx, "stopped until a reload succeeds", "action", a.Name, "changed", changed.Name)
		}
	}
	r.stopped.actions.Store(&stopped)
	return nil
}

func (r *Result) isGuarded() bool { return r.Guard != nil || r.RowSecurity != nil }

// findOutdated gives each action that uses a table whose columns, views, triggers or references have changed, with that table.
// What lint proved about such an action may not hold any more.
func (r *Result) findOutdated(ctx context.Context, engine db.Engine) (map[*action.Action]*db.Table, error) {
	schema, err := engine.Schema(ctx)
	if err != nil {
		return nil, err
	}
	bypassed, err := r.RowSecurity.Bypassed(ctx, engine, r.Schema)
	if err != nil {
		return nil, err
	}
	before, after := r.fingerprintsIn(r.Schema), r.fingerprintsIn(schema)
	outdated := map[*action.Action]*db.Table{}
	for _, old := range r.Schema.Tables {
		table := schema.Table(old.TableName)
		readsDiffer := hasShrunk(old, table) || slices.Contains(bypassed, old.TableName) || before.ofReads(old) != after.ofReads(table)
		writesDiffer := readsDiffer || before.ofWrites(old) != after.ofWrites(table)
		for _, a := range r.Catalog.Actions {
			writesIt := writesDiffer && !a.ReadOnly && touches(a, a.Facts.Writes, old)
			if outdated[a] == nil && (writesIt || readsDiffer && mayRead(a, old)) {
				outdated[a] = old
			}
		}
	}
	return outdated, nil
}

func mayRead(a *action.Action, table *db.Table) bool {
	return touches(a, slices.Concat(a.Facts.Reads, a.Facts.Follows), table)
}

// touches reports whether an action may use a table. A view is searched for by name in the action's source, since
// a database may report only the tables behind it.
func touches(a *action.Action, tables []string, table *db.Table) bool {
	if a.Facts.MayTouchAny || slices.Contains(tables, table.Name) {
		return true
	}
	name := regexp.MustCompile(`(?i)(^|\W)` + regexp.QuoteMeta(table.Name) + `(\W|$)`)
	return table.Kind != db.PlainTable &&
		slices.ContainsFunc(a.Facts.Sources, func(source lint.Text) bool { return name.MatchString(source.Value) })
}
