package db

import "context"

// SchemaWatch keeps a call's statements from running on a schema for which they were not checked. An engine that can read its
// Schema.Stamp at little cost does so in the call's own transaction.
type SchemaWatch interface {
	// Stamp is that of a schema on which the call is safe.
	Stamp() string
	// ReadsViews reports whether the call may read a view.
	ReadsViews() bool
	// Review is told that the database has another stamp, while the call holds no connection. It gives an error unless the
	// call is safe on the schema as it is now.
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
