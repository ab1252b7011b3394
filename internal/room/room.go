// Package room carries a request's share of the memory that the server allows for large results. It keeps many large reads at
// once from exhausting the process.
package room

import (
	"context"

	"github.com/tranquil/tranquil/internal/fault"
)

// The sizes up to which no room is needed.
const (
	// SmallResult is for a whole result.
	SmallResult = 128 << 10
	// SmallRow is for the row that a database connection is reading.
	SmallRow = 1 << 20
)

// Share is one request's part of the memory.
type Share interface {
	// Take reserves room for a result of this size, and reports false if that would need a wait.
	Take(size int) bool
	// Refused is the size of the last Take that has failed since the last Await, or 0.
	Refused() int
	// Await is Take, but waits until the room is free or ctx ends.
	Await(ctx context.Context, size int) error
}

// ErrFull answers a request for which no memory came free in time.
var ErrFull = fault.New(fault.Unavailable, "The server is busy with other large requests. Try again shortly.")

type key struct{}

// With makes the calls under ctx reserve their results from a share. A nil share means no limit.
func With(ctx context.Context, share Share) context.Context {
	return context.WithValue(ctx, key{}, share)
}

// In is nil if there is no limit.
func In(ctx context.Context) Share {
	share, _ := ctx.Value(key{}).(Share)
	return share
}

// Grow must be called as a read's result grows, and its error returned. It never waits, because its caller holds a
// database connection that small calls need. Instead the pipeline waits, and then runs the read again.
func Grow(ctx context.Context, size int) error {
	if size <= SmallResult {
		return nil
	}
	if share := In(ctx); share != nil && !share.Take(size) {
		return ErrFull
	}
	return nil
}

// ForRow is Grow for an engine, as soon as it knows that a row has at least this size. Without it, a full pool of connections
// could hold many times what the results may.
func ForRow(ctx context.Context, size int) error {
	if size <= SmallRow {
		return nil
	}
	return Grow(ctx, size)
}

// Await is Grow for code that holds no connection, and so can wait.
func Await(ctx context.Context, size int) error {
	if Grow(ctx, size) == nil {
		return nil
	}
	return In(ctx).Await(ctx, size)
}
