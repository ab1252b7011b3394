package app

import (
	"context"
	"errors"

	"github.com/tranquil/tranquil/internal/lint"
)

// Reload compiles the app's files afresh and, unless they have errors, serves them from the next call
// on. Calls under way finish on the catalog that they began with. It applies none of the app's
// migrations, since one that is still being written cannot be taken back.
func (a *App) Reload(ctx context.Context, findings *lint.Findings) error {
	a.reloading.Lock()
	defer a.reloading.Unlock()
	options := a.options
	options.Changes = min(options.Changes, SetUp)
	options.opened.forget()
	s, old := options.Settings(findings), a.Current()
	if s == nil {
		return ErrFindings
	}
	if findings.Errors() == 0 && options.Database(s) != options.Database(old.Settings) {
		return errors.New("the database or its schema has changed in the settings, which takes a restart")
	}
	options.earlier = old.verifier
	loaded, err := load(ctx, s, a.Engine, options, findings)
	if err != nil {
		return err
	}
	a.serve(loaded)
	close(old.retired) // its verifier stays open, since a call may be waiting for keys
	if a.clients != nil {
		a.clients.Notify()
	}
	return nil
}
