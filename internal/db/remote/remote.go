// Package remote holds what the engines that connect to a server have in common.
package remote

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/tranquil/tranquil/internal/fault"
)

// MaxRowBytes is the size of the largest row that an engine reads.
const MaxRowBytes = 16 << 20

// The failures that do not depend on the engine.
var (
	ErrUnreachable    = fault.New(fault.Unavailable, "The database is not available. Try again shortly.")
	ErrMigrating      = fault.New(fault.Unavailable, "The database is not available. Try again later.")
	ErrContended      = fault.New(fault.Unavailable, "Other calls are using the same rows. Nothing was written. Try again.")
	ErrUnknownOutcome = fault.New(fault.Unavailable,
		"The database did not confirm the write, which may have taken effect. Check before trying again.")
	ErrReadOnly  = fault.New(fault.Unavailable, "The database is read-only, as a standby is. Nothing was written.")
	ErrOversized = fault.New(fault.TooLarge, "A row is larger than %d MiB. Ask for fewer or smaller columns.", MaxRowBytes>>20)
	ErrNested    = errors.New("a statement was run while its transaction was reading the rows of another")

	errOverloaded = fault.New(fault.Unavailable, "Too many calls are waiting for the database. Try again shortly.")
)

// Retry makes attempts at a write, counting from 1, until one says that another is of no use. It waits longer after each.
func Retry(ctx context.Context, try func(attempt int) (again bool, err error)) error {
	const (
		mostAttempts   = 64
		firstBackoff   = 2 * time.Millisecond
		longestBackoff = 128 * time.Millisecond
	)
	for attempt, backoff := 1, firstBackoff; ; attempt, backoff = attempt+1, min(2*backoff, longestBackoff) {
		again, err := try(attempt)
		if !again || attempt == mostAttempts {
			return err
		}
		select {
		case <-time.After(rand.N(backoff)):
		case <-ctx.Done():
			return fault.From(ctx.Err())
		}
	}
}

// Queue bounds the calls that hold or wait for a pool's connections.
type Queue struct {
	// Connections is the size of the pool.
	Connections int32
	calls       atomic.Int32
}

// Acquire takes a connection from a pool, unless too many calls are waiting. Whoever gets one must call Leave after releasing it.
func Acquire[C any](ctx context.Context, q *Queue, acquire func(context.Context) (C, error)) (none C, _ error) {
	const mostWaiting = 2048
	if q.calls.Add(1) > q.Connections+mostWaiting {
		q.Leave()
		return none, errOverloaded
	}
	held, err := acquire(ctx)
	if err == nil {
		return held, nil
	}
	if q.Leave(); ctx.Err() != nil {
		return none, fault.From(ctx.Err())
	}
	return none, ErrUnreachable.Because(err)
}

// Leave makes room for another call.
func (q *Queue) Leave() { q.calls.Add(-1) }
