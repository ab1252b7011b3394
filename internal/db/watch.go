package db

import (
	"context"
	"errors"
)

// SchemaWatch keeps a call's statements from running on a schema for which they were not checked. An engine that can read its
// Schema.Stamp at little cost does so in the call's own transaction.
type SchemaWatch interface {
	// Stamp is that of a schema on which the call is safe.
	Stamp() string
	// ReadsViews reports whether the call may read a view.
	ReadsViews() bool
	// Review is told that the database has another stamp, while the call holds no connection. It gives an error if the call is
	// not safe on the schema as it is now, and else moves Stamp on.
	Review(ctx context.Context, stamp string) error
}

type watchKey struct{}

// WithSchemaWatch returns a context whose statements are under a watch, or under none if that is nil.
func WithSchemaWatch(ctx context.Context, watch SchemaWatch) context.Context {
	return context.WithValue(ctx, watchKey{}, watch)
}

// SchemaWatchIn returns the watch of a context, or nil.
func SchemaWatchIn(ctx context.Context) SchemaWatch {
	watch, _ := ctx.Value(watchKey{}).(SchemaWatch)
	return watch
}

// StampError ends an attempt that has found another stamp than it expected. The attempt must have had no effect.
type StampError struct{ Found string }

func (*StampError) Error() string { return "the database's schema has changed" }

// Watched is for engines. It makes an attempt, and another after each StampError, for as long as the context's watch allows.
// expected is empty if there is no watch.
func Watched(ctx context.Context, attempt func(expected string) error) error {
	watch := SchemaWatchIn(ctx)
	if watch == nil {
		return attempt("")
	}
	for {
		err := attempt(watch.Stamp())
		changed, hasChanged := errors.AsType[*StampError](err)
		if !hasChanged {
			return err
		}
		if err := watch.Review(ctx, changed.Found); err != nil {
			return err
		}
	}
}
