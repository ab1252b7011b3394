package adhoc

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/fault"
)

// maxPending is how many queries of one caller may run or wait at a time.
const maxPending = 32

var errTooMany = &fault.Error{
	Code: fault.RateLimited, Message: "Too many of your queries are under way. Wait for them, and send fewer at a time.", RetryAfter: 1,
}

// share keeps slow queries from taking the connections that others need. All queries together get half
// of the connections, so that every other tool is still served, and one caller gets half of those.
type share struct {
	all       *semaphore.Weighted
	perCaller int64

	mu      sync.Mutex
	callers map[callerKey]*allowance
}

// callerKey is the same for all callers with no token.
type callerKey struct{ tenant, subject, service string }

func keyOf(who *caller.Caller) callerKey {
	key := callerKey{service: who.Service}
	if who.User != nil {
		key.tenant, key.subject = who.Tenant, who.User.Subject
	}
	return key
}

type allowance struct {
	running *semaphore.Weighted
	pending int
}

func newShare(connections int) *share {
	all := int64(max(connections/2, 1))
	return &share{all: semaphore.NewWeighted(all), perCaller: max(all/2, 1), callers: map[callerKey]*allowance{}}
}

// acquire waits for the caller's turn, and gives the function that ends it.
func (s *share) acquire(ctx context.Context, who *caller.Caller) (release func(), err error) {
	key := keyOf(who)
	own, err := s.join(key)
	if err != nil {
		return nil, err
	}
	if err := own.running.Acquire(ctx, 1); err != nil {
		s.leave(key)
		return nil, err
	}
	if err := s.all.Acquire(ctx, 1); err != nil {
		own.running.Release(1)
		s.leave(key)
		return nil, err
	}
	return func() {
		s.all.Release(1)
		own.running.Release(1)
		s.leave(key)
	}, nil
}

func (s *share) join(key callerKey) (*allowance, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.callers[key] == nil {
		s.callers[key] = &allowance{running: semaphore.NewWeighted(s.perCaller)}
	}
	own := s.callers[key]
	if own.pending == maxPending {
		return nil, errTooMany
	}
	own.pending++
	return own, nil
}

func (s *share) leave(key callerKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.callers[key].pending--; s.callers[key].pending == 0 {
		delete(s.callers, key)
	}
}
