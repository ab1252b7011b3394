// Package app is an app's lifecycle. It opens and migrates the database, has package load compile the app's
// folder, serves the resulting catalog over HTTP or stdio, runs its workers, and swaps in a new catalog on reload.
package app

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/action/telemetry"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/fair"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/load"
	"github.com/tranquil/tranquil/internal/load/settings"
	"github.com/tranquil/tranquil/internal/surface/mcp"
)

// App is an open app: its database, and the catalog that is being served from it.
type App struct {
	Engine db.Engine

	// shared is Engine as calls use it: in turns, and with its standby. It lasts through reloads.
	shared  db.Engine
	options Options
	current atomic.Pointer[generation]
	// clients tells MCP clients of reloads. It is nil in an app that is not watched.
	clients   *mcp.Changes
	reloading sync.Mutex
	schema    schemaState
	telemetry *telemetry.Telemetry
}

// generation is one load of the app, for as long as it is served.
type generation struct {
	*load.Result
	// retired is closed when a reload replaces it, or the app closes.
	retired chan struct{}
}

// ErrFindings says that an app has errors, and that they are among the findings.
var ErrFindings = errors.New("the app has errors")

// Open loads an app. It adds all that is wrong or doubtful in its files to findings, and returns
// ErrFindings if any of that is an error.
func Open(ctx context.Context, options Options, findings *lint.Findings) (*App, error) {
	a := &App{}
	if options.Watches {
		options.opened, a.clients = new(openedFiles), mcp.NewChanges()
	}
	options.files = new(snapshot)
	s := options.Settings(findings)
	if a.Engine, a.options = openDatabase(ctx, s, options, findings), options; a.Engine == nil {
		return nil, ErrFindings
	}
	a.shared = fair.Share(withStandby(a.Engine, s, options, findings))
	var err error
	if a.telemetry, err = startTelemetry(ctx, s, options); err != nil {
		return nil, errors.Join(err, a.Engine.Close())
	}
	if err := a.activate(ctx, s, options, findings); err != nil {
		a.telemetry.Close()
		return nil, errors.Join(err, a.Engine.Close())
	}
	return a, nil
}

// startTelemetry starts the exporters that the environment asks for, which last through reloads. A test on a
// substitute database and a rehearsal export nothing.
func startTelemetry(ctx context.Context, s *settings.Settings, options Options) (*telemetry.Telemetry, error) {
	if options.Substitute != nil || options.rehearses {
		return &telemetry.Telemetry{}, nil
	}
	return telemetry.Start(ctx, telemetry.Options{Service: s.Name.Value, Version: options.Version, Log: options.Log})
}

// activate compiles the app and prepares the tables that it needs. If both succeed, the result becomes current.
func (a *App) activate(ctx context.Context, s *settings.Settings, options Options, findings *lint.Findings) error {
	if err := prepareDatabase(ctx, a.Engine, options); err != nil {
		return err
	}
	// The version is read first, so that a migration during the compilation is noticed afterwards.
	version, err := a.Engine.SchemaVersion(ctx)
	if err != nil {
		return fmt.Errorf("reading the database's schema: %w", load.Cause(err))
	}
	loaded, err := a.compile(ctx, s, options, version, findings)
	if err != nil {
		return err
	}
	if findings.Errors() > 0 {
		return ErrFindings
	}
	if err := options.loadEnv(s, a.Engine).PrepareTables(ctx, loaded.Tables...); err != nil {
		return err
	}
	a.schema = schemaState{version: version, clean: loaded, files: options.files}
	a.serve(loaded)
	return nil
}

// compile's result need not be closed if it is never served: it has fetched no keys, and may share those of the current one.
func (a *App) compile(
	ctx context.Context, s *settings.Settings, options Options, schemaVersion string, findings *lint.Findings,
) (*load.Result, error) {
	env := options.loadEnv(s, a.Engine)
	if env.Instrument, env.SchemaVersion = a.instrument, schemaVersion; !options.rehearses {
		env.Engine = a.shared
	}
	if previous := a.current.Load(); previous != nil {
		env.Previous = previous.Result
	}
	return load.Compile(ctx, env, findings)
}

// serve makes a result current, and tells the clients that listen.
func (a *App) serve(loaded *load.Result) {
	previous := a.current.Swap(&generation{Result: loaded, retired: make(chan struct{})})
	if previous == nil {
		return
	}
	close(previous.retired)
	if a.clients != nil {
		a.clients.Notify()
	}
}

// instrument reports a catalog's calls to the console and to telemetry.
func (a *App) instrument(catalog *action.Catalog) {
	if a.options.Console != nil {
		a.options.Console.activity.Watch(catalog)
	}
	a.telemetry.Attach(catalog.Pipeline)
}

// Current is the load that is being served.
func (a *App) Current() *load.Result { return a.current.Load().Result }

// RunWorkers does the background work of whichever catalog is current, until ctx ends. It returns
// once the workers have stopped, which must be before Close.
func (a *App) RunWorkers(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for ctx.Err() == nil {
		served := a.current.Load()
		whileCurrent, retire := context.WithCancel(ctx)
		for _, work := range served.Workers {
			running.Go(func() { work(ctx, whileCurrent) })
		}
		select {
		case <-ctx.Done():
		case <-served.retired:
		}
		retire()
		if served == a.current.Load() { // closed, not replaced
			return
		}
	}
}

// EndStreams ends the connections that clients keep open, so that a server can shut down.
func (a *App) EndStreams() {
	if a.clients != nil {
		a.clients.Close()
	}
}

// Close releases the database. No call may be under way.
func (a *App) Close() error {
	a.EndStreams()
	served := a.current.Load()
	served.Close()
	close(served.retired)
	a.telemetry.Close()
	return a.shared.Close()
}
