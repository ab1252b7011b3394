package app

import (
	"context"
	"errors"
	"reflect"

	"github.com/tranquil/tranquil/internal/lint"
)

// Reload compiles the app's files afresh and, unless they have errors, serves them from the next call
// on. Calls under way finish on the catalog that they began with. It applies none of the app's
// migrations, since a half-written one could not be undone. If it fails, the last good catalog
// keeps serving, except for the actions whose tables have changed.
func (a *App) Reload(ctx context.Context, findings *lint.Findings) error {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	err := a.replace(ctx, findings)
	a.schema.reloadFailed = err != nil
	a.tellConsole(findings.List(), err)
	if err != nil && ctx.Err() == nil {
		err = errors.Join(err, a.Current().StopOutdated(ctx, a.Engine, a.options.Log))
	}
	return err
}

func (a *App) replace(ctx context.Context, findings *lint.Findings) error {
	options := a.options
	options.Changes = min(options.Changes, SetUp)
	options.files = new(snapshot)
	options.opened.forget()
	s, old := options.Settings(findings), a.Current()
	if s == nil {
		return ErrFindings
	}
	replica, maxLag := s.Standby()
	oldReplica, oldMaxLag := old.Settings.Standby()
	hasMoved := !reflect.DeepEqual(options.Database(s), options.Database(old.Settings)) ||
		replica.Value != oldReplica.Value || maxLag != oldMaxLag
	if findings.Errors() == 0 && hasMoved {
		return errors.New("the database, its schema or timeUnits has changed in the settings, which takes a restart")
	}
	return a.activate(ctx, s, options, findings)
}
