package migrate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"strings"
	"testing/fstest"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

const versionTable = db.OwnPrefix + "migrations"

var gooseDialects = map[string]goose.Dialect{"sqlite": goose.DialectSQLite3, "postgres": goose.DialectPostgres}

// locker is an engine that makes replicas take turns at migrating, where goose cannot.
type locker interface {
	LockMigrations(ctx context.Context) (unlock func() error, err error)
}

// history is what a database says of the migrations that it has had.
type history struct {
	table   string
	applied map[int64]bool
	latest  int64
}

// Pending lists the files that Apply would run, and changes nothing.
func (s *Set) Pending(ctx context.Context, engine db.Engine) ([]string, error) {
	_, pending, err := s.compare(ctx, engine)
	return pending, err
}

// Apply runs the pending migrations, each in a transaction unless it says otherwise, and lists
// those that it ran, also when a later one fails. With none pending it writes nothing.
func (s *Set) Apply(ctx context.Context, engine db.Engine) (applied []string, err error) {
	table, pending, err := s.compare(ctx, engine)
	if err != nil || len(pending) == 0 {
		return nil, err
	}
	if turns, ok := engine.(locker); ok {
		unlock, lockErr := turns.LockMigrations(ctx)
		if lockErr != nil {
			return nil, fmt.Errorf("cannot lock the database for migrations: %w", lockErr)
		}
		defer func() { err = errors.Join(err, unlock()) }()
	}
	provider, err := s.provider(engine, table)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, provider.Close()) }()
	return s.outcome(provider.UpTo(ctx, math.MaxInt64)) // Up would create the version table before it has the lock
}

func (s *Set) compare(ctx context.Context, engine db.Engine) (table string, pending []string, err error) {
	if s.Empty() {
		return "", nil, nil
	}
	past, err := readHistory(ctx, engine)
	if err != nil {
		return "", nil, fmt.Errorf("cannot read which migrations were applied: %w", err)
	}
	for _, m := range s.migrations {
		if past.applied[m.version] {
			continue
		}
		if m.version < past.latest {
			return "", nil, fmt.Errorf("%s: it was never applied, and %s is already at version %d: give it a later version",
				m.path, past.table, past.latest)
		}
		pending = append(pending, m.path)
	}
	return past.table, pending, nil
}

// readHistory stays with goose's own table where goose came first, so that either can go on migrating.
func readHistory(ctx context.Context, engine db.Engine) (history, error) {
	past := history{table: versionTable, applied: map[int64]bool{}}
	schema, err := engine.Schema(ctx)
	if err != nil {
		return past, err
	}
	for _, name := range []string{versionTable, goose.DefaultTablename} {
		table := db.TableName{Schema: schema.Default, Name: name}
		if schema.Table(table) == nil {
			continue
		}
		past.table = name
		err = engine.Query(ctx, db.Format("SELECT version_id FROM ?", table.SQL()), func(row db.Row) error {
			version, _ := row.Value(0).(value.Int)
			past.applied[int64(version)], past.latest = true, max(past.latest, int64(version))
			return nil
		})
		break
	}
	return past, err
}

func (s *Set) provider(engine db.Engine, table string) (*goose.Provider, error) {
	dialect := gooseDialects[engine.Dialect().Name()]
	options := []goose.ProviderOption{goose.WithTableName(table), goose.WithDisableGlobalRegistry(true)}
	if dialect == goose.DialectPostgres {
		const pollSeconds, attempts = 1, 3600
		sessions, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(pollSeconds, attempts))
		if err != nil {
			return nil, err
		}
		options = append(options, goose.WithSessionLocker(sessions))
	}
	files := fstest.MapFS{}
	for _, m := range s.migrations {
		files[path.Base(m.path)] = &fstest.MapFile{Data: m.source}
	}
	handle, err := engine.Standard()
	if err != nil {
		return nil, err
	}
	provider, err := goose.NewProvider(dialect, handle, files, options...)
	if err != nil {
		return nil, errors.Join(err, handle.Close())
	}
	return provider, nil
}

// outcome names files as the app does, where goose knows only their base names.
func (s *Set) outcome(results []*goose.MigrationResult, err error) ([]string, error) {
	paths := map[int64]string{}
	for _, m := range s.migrations {
		paths[m.version] = m.path
	}
	if partial, ok := errors.AsType[*goose.PartialError](err); ok {
		results, err = partial.Applied, fmt.Errorf("%s: %w", paths[partial.Failed.Source.Version], partial.Err)
	} else if err != nil {
		err = s.nameUnparsed(err)
	}
	var applied []string
	for _, result := range results {
		applied = append(applied, paths[result.Source.Version])
	}
	return applied, err
}

func (s *Set) nameUnparsed(err error) error {
	for _, m := range s.migrations {
		if _, reason, found := strings.Cut(err.Error(), " "+path.Base(m.path)+": "); found {
			return fmt.Errorf("%s: %s", m.path, reason)
		}
	}
	return fmt.Errorf("cannot migrate: %w", err)
}
