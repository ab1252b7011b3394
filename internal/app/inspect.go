package app

import (
	"context"
	"errors"
	"io/fs"

	"github.com/tranquil/tranquil/internal/app/settings"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/engines"
	"github.com/tranquil/tranquil/internal/db/migrate"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/lint"
)

// Inspect compiles an app and changes nothing. Where migrations are waiting, it checks the app against
// a scratch database to which they have been applied. What it returns can be read but not run, and is
// nil if the app could not be compiled at all.
func Inspect(ctx context.Context, options Options, findings *lint.Findings) (loaded *Loaded, err error) {
	s := options.Settings(findings)
	migrations := migrationsFor(s, options, findings)
	if migrations == nil {
		return nil, nil
	}
	engine, release := openToInspect(ctx, s, options, migrations, findings)
	if engine == nil {
		return nil, nil
	}
	defer func() { err = errors.Join(err, release()) }()
	if loaded, err = compile(ctx, s, engine, options, findings); err == nil {
		loaded.close()
	}
	return loaded, err
}

func openToInspect(ctx context.Context, s *settings.Settings, options Options, migrations *migrate.Set, findings *lint.Findings) (engine db.Engine, release func() error) {
	engine, err := engines.Open(ctx, options.Database(s))
	if err == nil {
		var pending []string
		if pending, err = migrations.Pending(ctx, engine); err == nil && len(pending) == 0 {
			return engine, engine.Close
		}
		err = errors.Join(err, engine.Close())
	}
	if err != nil && (migrations.Empty() || !errors.Is(err, fs.ErrNotExist)) {
		findings.Errorf(s.Database.Pos, codeNoDatabase, "cannot open the database: %v", describe(err))
		return nil, nil
	}
	engine, release, err = openMigratedScratch(ctx, options.Database(s), migrations)
	if err != nil {
		findings.Errorf(lint.Start("migrations"), codeBadMigrations, "the migrations are not applied, and trying them on an empty database failed: %v", describe(err)).
			Hintf("mend them, or run `tranquil migrate` first")
		return nil, nil
	}
	return engine, release
}

func openMigratedScratch(ctx context.Context, beside db.Options, migrations *migrate.Set) (engine db.Engine, release func() error, err error) {
	scratch, drop, err := engines.Scratch(ctx, beside)
	if err != nil {
		return nil, nil, err
	}
	if engine, err = engines.Open(ctx, scratch); err != nil {
		return nil, nil, errors.Join(err, drop())
	}
	release = func() error { return errors.Join(engine.Close(), drop()) }
	if _, err := migrations.Apply(ctx, engine); err != nil {
		return nil, nil, errors.Join(err, release())
	}
	return engine, release, nil
}

// describe gives the author the cause that a caller would not be shown.
func describe(err error) error {
	if failure, ok := errors.AsType[*fault.Error](err); ok && failure.Cause != nil {
		return failure.Cause
	}
	return err
}
