// Package standby sends the queries that may lag to a database's standby, as long as that is up and not too far behind.
package standby

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/room"
)

const (
	// checkTimeout bounds one look at the standby, and retryAfter is how long it is then left alone if it was of no use.
	checkTimeout = time.Second
	retryAfter   = time.Second
	// catchUp is how long a query waits for a standby that is only just behind.
	catchUp = 100 * time.Millisecond
)

// Primary is a database that can have a standby.
type Primary interface {
	db.Engine
	db.Replicating
}

// Options describe a standby.
type Options struct {
	// Database is opened by the first query, so that an app starts while its standby is down.
	Database db.Options
	MaxLag   time.Duration
	Log      *slog.Logger
}

type engine struct {
	Primary
	options Options

	mu      sync.Mutex
	standby db.Standby
	// reachedAt is a time by which the standby has all of the primary's writes.
	reachedAt time.Time
	// awaited is a position of the primary at awaitedAt, which the standby has not been seen to reach.
	awaited   string
	awaitedAt time.Time
	// unusableAt is zero while the standby is in use.
	unusableAt time.Time
}

// Beside returns the primary with a standby. Closing it closes both.
func Beside(primary Primary, options Options) db.Engine {
	return &engine{Primary: primary, options: options}
}

func (e *engine) Query(ctx context.Context, statement db.SQL, each func(db.Row) error) error {
	// A caller with many grants has them looked up by the statement itself, and a revoke must hold from the next call.
	if !db.CanLag(ctx) || strings.Contains(statement.Text, db.OwnPrefix+"grants") {
		return e.Primary.Query(ctx, statement, each)
	}
	if standby := e.usable(ctx); standby != nil {
		delivered := false
		// The standby's stamp need not be the primary's.
		err := standby.Query(db.WithSchemaWatch(ctx, nil), statement, func(row db.Row) error {
			delivered = true
			return each(row)
		})
		if delivered || ctx.Err() != nil || !fault.Is(err, fault.Unavailable) || errors.Is(err, room.ErrFull) {
			return err
		}
		e.mu.Lock()
		e.setAside(ctx, err)
		e.mu.Unlock()
	}
	return e.Primary.Query(ctx, statement, each)
}

// Read gives up its one snapshot while the standby is in use, so that each statement can go where it must.
func (e *engine) Read(ctx context.Context, fn func(db.Reader) error) error {
	if db.CanLag(ctx) && e.usable(ctx) != nil {
		return fn(struct{ db.Reader }{e})
	}
	return e.Primary.Read(ctx, fn)
}

// usable is the standby, or nil if the primary must answer.
func (e *engine) usable(ctx context.Context) db.Engine {
	asked := time.Now()
	e.mu.Lock()
	defer e.mu.Unlock()
	if asked.Sub(e.unusableAt) < retryAfter {
		return nil
	}
	if oldest := asked.Add(-e.options.MaxLag); e.reachedAt.Before(oldest) {
		if err := e.check(ctx, oldest); err != nil {
			e.setAside(ctx, err)
			return nil
		}
	}
	if !e.unusableAt.IsZero() {
		e.unusableAt = time.Time{}
		e.options.Log.InfoContext(ctx, "the standby is in use again")
	}
	return e.standby
}

func (e *engine) setAside(ctx context.Context, cause error) {
	if e.unusableAt.IsZero() {
		if failure, isFault := errors.AsType[*fault.Error](cause); isFault && failure.Cause != nil {
			cause = failure.Cause
		}
		e.options.Log.WarnContext(ctx, "the primary answers in place of the standby", "cause", cause.Error())
	}
	e.unusableAt, e.reachedAt = time.Now(), time.Time{}
}

var errBehind = errors.New("it is further behind than database.maxLag")

// check fails unless the standby has all that was written before a time.
func (e *engine) check(ctx context.Context, oldest time.Time) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(db.WithSchemaWatch(ctx, nil)), checkTimeout)
	defer cancel()
	if e.standby == nil {
		if e.standby, err = e.OpenStandby(ctx, e.options.Database); err != nil {
			return err
		}
	}
	if e.awaitedAt.Before(oldest) {
		at := time.Now()
		if e.awaited, err = e.Position(ctx); err != nil {
			return err
		}
		e.awaitedAt = at
	}
	for {
		switch reached, err := e.standby.HasReached(ctx, e.awaited); {
		case err != nil:
			return err
		case reached:
			e.reachedAt = e.awaitedAt
			return nil
		case time.Since(e.awaitedAt) > catchUp:
			return errBehind
		}
		time.Sleep(catchUp / 20)
	}
}

func (e *engine) Close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.standby == nil {
		return e.Primary.Close()
	}
	return errors.Join(e.standby.Close(), e.Primary.Close())
}
