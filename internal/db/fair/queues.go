package fair

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/tranquil/tranquil/internal/fault"
)

const (
	// slow is the time from which a party's turns count as slow, on average.
	slow = 50 * time.Millisecond
	// company is how long a party is held to the narrow share after another has called.
	company = time.Minute

	// A party on the narrow share may have shortQueue calls waiting. Any more are refused after one to two times patience, which
	// also slows a flood that retries at once.
	shortQueue = 16
	patience   = time.Second
	longQueue  = 2048
)

var errFlood = &fault.Error{
	Code: fault.RateLimited, Message: "Too many of your calls are under way. Wait for them, and send fewer at a time.", RetryAfter: 1,
}

// queues gives each party turns. A party runs up to wide at a time while it is alone or has proved quick, and else up to narrow,
// or up to least if it floods.
type queues struct {
	least, narrow, wide int

	mu sync.Mutex
	// parties holds those with a call that runs or waits.
	parties map[string]*party
	// latest is the party that called last, at latestAt. otherAt is when any other last did.
	latest            string
	latestAt, otherAt time.Time
}

type party struct {
	name    string
	running int
	waiting []chan struct{}
	// usual is a moving average of how long its turns take. It is 0 until one has ended.
	usual time.Duration
	// isFlooding is set once more than shortQueue calls wait, and until none does.
	isFlooding bool
}

func newQueues(least, narrow, wide int) *queues {
	return &queues{least: least, narrow: narrow, wide: wide, parties: map[string]*party{}}
}

func (q *queues) inTurn(ctx context.Context, name string, run func() error) error {
	if name == "" {
		return run()
	}
	started := time.Now()
	p, turn, ahead := q.join(name, started)
	if turn != nil {
		if err := q.await(ctx, p, turn, ahead); err != nil {
			return err
		}
		started = time.Now()
	}
	defer q.leave(p, started)
	return run()
}

// join gives a nil turn if the call may run at once. Otherwise the turn is closed when it may.
func (q *queues) join(name string, now time.Time) (p *party, turn chan struct{}, ahead int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if name != q.latest {
		q.latest, q.otherAt = name, q.latestAt
	}
	q.latestAt = now
	if p = q.parties[name]; p == nil {
		p = &party{name: name}
		q.parties[name] = p
	}
	ahead = len(p.waiting)
	p.isFlooding = ahead >= shortQueue || ahead > 0 && p.isFlooding
	if ahead == 0 && p.running < q.shareOf(p, now) {
		p.running++
		return p, nil, 0
	}
	turn = make(chan struct{})
	p.waiting = append(p.waiting, turn)
	return p, turn, ahead
}

func (q *queues) shareOf(p *party, now time.Time) int {
	switch {
	case !q.isHeldBack(p, now):
		return q.wide
	case p.isFlooding:
		return q.least
	default:
		return q.narrow
	}
}

func (q *queues) isHeldBack(p *party, now time.Time) bool {
	others := q.latestAt
	if q.latest == p.name {
		others = q.otherAt
	}
	return (p.usual == 0 || p.usual >= slow) && now.Sub(others) < company
}

func (q *queues) await(ctx context.Context, p *party, turn chan struct{}, ahead int) error {
	var review <-chan time.Time
	switch {
	case ahead >= longQueue:
		return q.giveUp(p, turn, errFlood)
	case ahead >= shortQueue:
		// Calls that came together must not be refused together, or they come back as a burst for which other callers wait.
		review = time.Tick(patience + rand.N(patience))
	}
	for {
		select {
		case <-turn:
			return nil
		case <-ctx.Done():
			return q.giveUp(p, turn, fault.From(ctx.Err()))
		case <-review:
			if q.floods(p, turn) {
				return q.giveUp(p, turn, errFlood)
			}
		}
	}
}

func (q *queues) floods(p *party, turn chan struct{}) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.isHeldBack(p, time.Now()) && slices.Index(p.waiting, turn) >= shortQueue
}

// giveUp returns err, or nil if the turn has come in the meantime.
func (q *queues) giveUp(p *party, turn chan struct{}, err error) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	at := slices.Index(p.waiting, turn)
	if at < 0 {
		return nil
	}
	p.waiting = slices.Delete(p.waiting, at, at+1)
	return err
}

func (q *queues) leave(p *party, started time.Time) {
	now := time.Now()
	q.mu.Lock()
	defer q.mu.Unlock()
	if took := max(now.Sub(started), 1); p.usual == 0 {
		p.usual = took
	} else {
		p.usual += (took - p.usual) / 8
	}
	for p.running--; len(p.waiting) > 0 && p.running < q.shareOf(p, now); p.running++ {
		close(p.waiting[0])
		p.waiting = p.waiting[1:]
	}
	if p.running == 0 {
		delete(q.parties, p.name)
	}
}
