package apptest

import (
	"log/slog"
	"testing"

	"github.com/tranquil/tranquil/internal/app"
	"github.com/tranquil/tranquil/internal/lint"
)

// ServeIdle serves an app without its workers, for a test that says itself when their work is done.
func ServeIdle(tb testing.TB, options app.Options) *Server {
	tb.Helper()
	s := &Server{tb: tb}
	options.Log = slog.New(slog.NewJSONHandler(&s.log, nil))
	var findings lint.Findings
	var err error
	if s.App, err = app.Open(tb.Context(), options, &findings); err != nil {
		tb.Fatalf("%v\n%s", err, &findings)
	}
	s.Handler = s.App.Handler(Address)
	tb.Cleanup(func() {
		if err := s.Close(); err != nil {
			tb.Error(err)
		}
	})
	return s
}
