package load

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/shadow"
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
	run := a.Run
	a.Run = func(ctx context.Context, call *action.Call, dst []byte) (action.Outcome, error) {
		if l.has(a) {
			return action.Outcome{}, errStopped
		}
		return run(l.watcher.over(ctx, a), call, dst)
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
	s, err := r.survey(ctx, engine)
	if err != nil {
		return fmt.Errorf("reading the database's schema: %w", Cause(err))
	}
	stopped := map[*action.Action]bool{}
	maps.Copy(stopped, r.stopped.broken)
	for _, a := range r.Catalog.Actions {
		if changed := s.outdated[a]; changed != nil && !stopped[a] {
			stopped[a] = true
			log.ErrorContext(ctx, "stopped until a reload succeeds", "action", a.Name, "changed", changed.Name)
		}
	}
	r.stopped.actions.Store(&stopped)
	return nil
}

func (r *Result) isGuarded() bool { return r.Guard != nil || r.RowSecurity != nil }

// survey is how a load fits the schema that has some stamp.
type survey struct {
	stamp string
	// outdated holds each action that uses a table whose columns, views, triggers or references have changed, with that table.
	// What lint proved about such an action may not hold any more.
	outdated map[*action.Action]*db.Table
}

func (r *Result) survey(ctx context.Context, engine db.Engine) (*survey, error) {
	schema, err := engine.Schema(ctx)
	if err != nil {
		return nil, err
	}
	bypassed, err := r.RowSecurity.Bypassed(ctx, engine, r.Schema)
	if err != nil {
		return nil, err
	}
	before, after := shadow.NewReach(r.Schema, engine.Dialect()), shadow.NewReach(schema, engine.Dialect())
	s := &survey{stamp: schema.Stamp, outdated: map[*action.Action]*db.Table{}}
	for _, old := range r.Schema.Tables {
		table := schema.Table(old.TableName)
		readsDiffer := hasShrunk(old, table) || slices.Contains(bypassed, old.TableName) ||
			readFingerprint(before, old) != readFingerprint(after, table)
		writesDiffer := readsDiffer || writeFingerprint(before, old) != writeFingerprint(after, table)
		for _, a := range r.Catalog.Actions {
			writesIt := writesDiffer && !a.ReadOnly && touches(a, a.Facts.Writes, old)
			if s.outdated[a] == nil && (writesIt || readsDiffer && mayRead(a, old)) {
				s.outdated[a] = old
			}
		}
	}
	return s, nil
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

// readFingerprint changes whenever a read of the table could return other data.
func readFingerprint(reach *shadow.Reach, table *db.Table) string {
	var text strings.Builder
	define := func(table *db.Table) {
		fmt.Fprintln(&text, table.Kind, table.Query, table.RowSecurity.Enabled, table.RowSecurity.Applies)
		for _, column := range table.Columns {
			if column.Expression != "" {
				fmt.Fprintln(&text, column.Name, column.Expression)
			}
		}
	}
	define(table)
	for _, cast := range reach.CastsOn(table) {
		fmt.Fprintln(&text, cast.Function, cast.Unseen)
	}
	for _, source := range reach.Sources(table, func(*db.Table) bool { return false }) {
		if source.Table != nil {
			define(source.Table)
		}
		fmt.Fprintln(&text, source.Name, source.Opaque, source.Feeds, source.OtherUses)
	}
	return text.String()
}

// writeFingerprint changes whenever a write to the table has other triggers or cascades, or other references to check.
func writeFingerprint(reach *shadow.Reach, table *db.Table) string {
	var text strings.Builder
	for _, reference := range table.References {
		fmt.Fprintln(&text, reference.Columns, reference.Target)
	}
	for _, method := range []guard.Method{guard.Create, guard.Update, guard.Delete} {
		for _, e := range reach.Effects(&shadow.Effect{Table: table, Method: method}) {
			fmt.Fprintln(&text, method, e, e.Columns, e.Link, e.Carries)
		}
	}
	return text.String()
}
