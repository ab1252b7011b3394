// Package fair shares a database's connections among callers, so that one who floods it with slow calls does not starve the rest.
package fair

import (
	"context"
	"sync/atomic"

	"github.com/tranquil/tranquil/internal/db"
)

// Party says whose share a call uses. An empty field has no share of its own.
type Party struct {
	// Group is such as a tenant. All of its callers share it.
	Group, Caller string
}

// ticket is the context of a party's call.
type ticket struct {
	context.Context
	party Party
	// holds counts the connections that the call uses. Only the first takes a turn, so that a call never waits for itself.
	holds atomic.Int32
}

type ticketKey struct{}

func (t *ticket) Value(key any) any {
	if key == (ticketKey{}) {
		return t
	}
	return t.Context.Value(key)
}

// For returns a context whose statements count towards a party's share. A call that is made within another stays in that one's.
func For(ctx context.Context, party Party) context.Context {
	if ctx.Value(ticketKey{}) != nil {
		return ctx
	}
	return &ticket{Context: ctx, party: party}
}

type engine struct {
	db.Engine
	callers, groups *queues
}

// Share returns the engine with turns for each party. A statement whose context names none runs at once.
func Share(e db.Engine) db.Engine {
	all := e.Readers()
	least, most := max(all/16, 1), max(all-max(all/4, 1), 1)
	return &engine{Engine: e, callers: newQueues(least, max(all/8, 1), most), groups: newQueues(least, max(all/4, 1), most)}
}

func (e *engine) Query(ctx context.Context, statement db.SQL, each func(db.Row) error) error {
	return e.inTurn(ctx, func() error { return e.Engine.Query(ctx, statement, each) })
}

func (e *engine) Read(ctx context.Context, fn func(db.Reader) error) error {
	return e.inTurn(ctx, func() error { return e.Engine.Read(ctx, fn) })
}

func (e *engine) Write(ctx context.Context, fn func(db.Tx) error) error {
	return e.inTurn(ctx, func() error { return e.Engine.Write(ctx, fn) })
}

func (e *engine) inTurn(ctx context.Context, run func() error) error {
	t, _ := ctx.Value(ticketKey{}).(*ticket)
	if t == nil {
		return run()
	}
	defer t.holds.Add(-1)
	if t.holds.Add(1) > 1 {
		return run()
	}
	return e.callers.inTurn(ctx, t.party.Caller, func() error { return e.groups.inTurn(ctx, t.party.Group, run) })
}
