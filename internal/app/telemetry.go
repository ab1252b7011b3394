package app

import (
	"context"

	"github.com/tranquil/tranquil/internal/action/telemetry"
	"github.com/tranquil/tranquil/internal/app/settings"
)

// startTelemetry starts what the environment asks for, once for all of an app's reloads. A run on a
// substitute database is a rehearsal, and reports nothing.
func startTelemetry(ctx context.Context, s *settings.Settings, options Options) (*telemetry.Telemetry, error) {
	if options.Substitute != nil {
		return &telemetry.Telemetry{}, nil
	}
	return telemetry.Start(ctx, telemetry.Options{Service: s.Name.Value, Version: options.Version, Log: options.Log})
}

// serve makes a catalog the current one, and reports its calls.
func (a *App) serve(loaded *Loaded) {
	a.telemetry.Attach(loaded.Catalog.Pipeline)
	a.current.Store(loaded)
}
