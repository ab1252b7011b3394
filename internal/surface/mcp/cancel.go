package mcp

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/tranquil/tranquil/internal/value"
)

// errCancelled is the cause of a context that notifications/cancelled has ended.
var errCancelled = errors.New("the client cancelled the request")

// running holds the requests under way that a later notification may cancel. The zero value is ready.
type running struct {
	mutex    sync.Mutex
	requests map[requestKey][]*context.CancelCauseFunc
}

// requestKey tells one sender's ids from another's. The id is a Text or a Number.
type requestKey struct {
	scope string
	id    value.Value
}

// track lets the sender cancel a request until done is called.
func (from *sender) track(ctx context.Context, req *request) (_ context.Context, done func()) {
	if from.running == nil || req.id == nil {
		return ctx, func() {}
	}
	r, key := from.running, requestKey{from.scope, req.id}
	ctx, cancel := context.WithCancelCause(ctx)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.requests == nil {
		r.requests = map[requestKey][]*context.CancelCauseFunc{}
	}
	r.requests[key] = append(r.requests[key], &cancel)
	return ctx, func() {
		cancel(nil)
		r.forget(key, &cancel)
	}
}

func (r *running) forget(key requestKey, cancel *context.CancelCauseFunc) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	at := slices.Index(r.requests[key], cancel)
	if r.requests[key] = slices.Delete(r.requests[key], at, at+1); len(r.requests[key]) == 0 {
		delete(r.requests, key)
	}
}

// applyCancellations acts on each notifications/cancelled of a message.
func (from *sender) applyCancellations(msg message) {
	for i := range msg.requests {
		if req := &msg.requests[i]; req.method == methodCancelled && from.running != nil {
			switch id := req.params.Get("requestId"); id.(type) {
			case value.Text, value.Number:
				from.running.cancel(requestKey{from.scope, id})
			}
		}
	}
}

// cancel leaves alone an id that two clients with one token are both using.
func (r *running) cancel(key requestKey) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if found := r.requests[key]; len(found) == 1 {
		(*found[0])(errCancelled)
	}
}
