package db

import "context"

// Sandbox is a scratch database that can be put back as it was, while an Engine has it open but idle.
type Sandbox interface {
	// Seed runs a script. Keys that the database makes afterwards follow those that the script gave.
	// The script's own fault is a *StatementError.
	Seed(ctx context.Context, script string) error
	// Save remembers each row and counter. restore brings them back, and sets off no trigger.
	Save(ctx context.Context) (restore func(context.Context) error, err error)
	Close() error
}
