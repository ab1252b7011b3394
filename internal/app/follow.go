package app

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/load"
)

const (
	schemaInterval = 2 * time.Second
	// retryInterval is how often an app that does not fit its schema is compiled again, in case an outage caused its errors.
	retryInterval = time.Minute
)

// schemaState is what the app knows of how it fits the database's schema. App.reloading guards it.
type schemaState struct {
	// version is that of the schema against which the app was last compiled.
	version string
	// failedAt is when that compilation failed. It is zero if it succeeded.
	failedAt time.Time
	// clean is the last load that had no errors, and files are its files.
	clean *load.Result
	files *snapshot
	// reloadFailed says that newer files were refused. They may be waiting for a migration.
	reloadFailed bool
}

// FollowSchema calls SyncSchema every few seconds, and at once if a change has cost a call its answer, until ctx ends.
func (a *App) FollowSchema(ctx context.Context) {
	for ticks, failing := time.Tick(schemaInterval), false; ; {
		refusals := a.Current().Refusals()
		if failing {
			refusals = nil // or calls would set the pace of the attempts
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		case <-refusals:
		}
		err := a.SyncSchema(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			a.options.Log.WarnContext(ctx, "the database's schema cannot be read", "cause", load.Cause(err).Error())
		}
		failing = err != nil
	}
}

// SyncSchema compiles the files that are being served again, if the database's schema has changed. It logs any errors in
// them, and stops the actions that those concern. Its own error is a failure of the database.
func (a *App) SyncSchema(ctx context.Context) error {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	version, err := a.Engine.SchemaVersion(ctx)
	if err != nil {
		return err
	}
	changed := version != a.schema.version
	if !changed && (a.schema.failedAt.IsZero() || time.Since(a.schema.failedAt) < retryInterval) {
		return nil
	}
	log := a.options.Log
	if changed && a.schema.reloadFailed && a.replace(ctx, new(lint.Findings)) == nil {
		a.tellConsole(nil, nil)
		log.InfoContext(ctx, "reloaded, since the database's schema has changed")
		return nil
	}

	options := a.options
	options.files = a.schema.files
	var findings lint.Findings
	loaded, err := a.compile(ctx, a.schema.clean.Settings, options, version, &findings)
	if err != nil {
		return errors.Join(err, a.Current().StopOutdated(ctx, a.Engine, log))
	}
	if findings.Errors() > 0 && !changed {
		a.schema.failedAt = time.Now()
		return nil
	}
	if a.logNewFindings(ctx, loaded); !a.schema.reloadFailed {
		a.tellConsole(nil, nil)
	}
	if findings.Errors() == 0 {
		a.serve(loaded)
		a.schema.version, a.schema.clean, a.schema.failedAt = version, loaded, time.Time{}
		log.InfoContext(ctx, "followed a change of the database's schema")
		return nil
	}
	if loaded.StopBroken(ctx, a.schema.clean, a.Current(), log) {
		a.serve(loaded)
	} else {
		a.tellConsole(loaded.Findings, ErrFindings)
		a.Current().StopEvading(ctx, loaded, log)
		if err := a.Current().StopOutdated(ctx, a.Engine, log); err != nil {
			return err
		}
	}
	a.schema.version, a.schema.failedAt = version, time.Now()
	return nil
}

func (a *App) logNewFindings(ctx context.Context, loaded *load.Result) {
	for _, finding := range loaded.Findings {
		if finding.Severity == lint.Error {
			a.options.Log.ErrorContext(ctx, "the app does not fit the database's schema", "finding", finding.String())
		} else if !slices.Contains(a.Current().Findings, finding) {
			a.options.Log.WarnContext(ctx, "lint", "finding", finding.String())
		}
	}
}
