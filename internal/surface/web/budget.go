package web

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tranquil/tranquil/internal/room"
)

const (
	// While memory is short, a client that holds some is cut off once it is maxStall behind a pace of minRate.
	maxStall = 2 * time.Second
	minRate  = 256 << 10 // bytes a second

	// minStall is what maxStall shrinks to while one stalled client follows another.
	minStall = 250 * time.Millisecond

	patrolInterval = 100 * time.Millisecond
)

// pace tracks whether a client keeps up while the server waits for it.
type pace struct {
	// due is when the client counts as stalled, or nil while the server is not waiting for it.
	due atomic.Pointer[time.Time]
}

func (p *pace) start() { p.due.Store(new(time.Now().Add(maxStall))) }
func (p *pace) stop()  { p.due.Store(nil) }

// moved gives the client time for the bytes that it sent or took. It cannot save up more than maxStall.
func (p *pace) moved(bytes int) {
	if due := p.due.Load(); due != nil {
		earned := time.Duration(bytes) * time.Second / minRate
		p.due.Store(new(time.Now().Add(min(time.Until(*due)+earned, maxStall))))
	}
}

func (p *pace) isStalled(now time.Time) bool {
	due := p.due.Load()
	return due != nil && now.After(*due)
}

// client is a request or a connection that may hold memory.
type client interface {
	isStalled(now time.Time) bool
	// cutOff makes the client's pending read or write fail, after which it releases its memory.
	cutOff()
}

// budget shares an amount of memory among clients.
type budget struct {
	capacity int

	mu   sync.Mutex
	used int
	held map[client]int
	// waiting is served newest first, so that a backlog of stalled clients does not delay a sound one that comes after them.
	waiting    []*claim
	patrolling bool
	// patience halves each time that a patrol finds a stalled client, so that a long queue of them drains quickly.
	patience time.Duration
}

type claim struct {
	client  client
	size    int
	granted chan struct{}
}

func newBudget(capacity int) *budget {
	return &budget{capacity: capacity, held: map[client]int{}, patience: maxStall}
}

// take raises what a client holds to a size, if there is room now.
func (b *budget) take(c client, size int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	more := size - b.held[c]
	if more > 0 && b.used+more <= b.capacity {
		b.record(c, size)
	}
	return b.held[c] >= size
}

// await makes a client hold a size, when there is room. It holds nothing meanwhile, so clients cannot deadlock.
func (b *budget) await(ctx context.Context, c client, size int) error {
	if size = min(size, b.capacity); b.take(c, size) {
		return nil
	}
	wanted := &claim{client: c, size: size, granted: make(chan struct{})}
	b.mu.Lock()
	b.record(c, 0)
	b.waiting = append(b.waiting, wanted)
	b.settle()
	b.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, TransferTimeout)
	defer cancel()
	select {
	case <-wanted.granted:
		return nil
	case <-ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = slices.DeleteFunc(b.waiting, func(other *claim) bool { return other == wanted })
	b.record(c, 0)
	b.settle()
	return room.ErrFull
}

// set records what a client really holds, even past the capacity. Zero releases it.
func (b *budget) set(c client, size int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.record(c, size)
	b.settle()
}

// record and settle need the lock held.
func (b *budget) record(c client, size int) {
	b.used += size - b.held[c]
	if b.held[c] = size; size == 0 {
		delete(b.held, c)
	}
}

// settle grants the claims that fit, and starts a patrol if memory is still short.
func (b *budget) settle() {
	for last := len(b.waiting) - 1; last >= 0 && b.used+b.waiting[last].size <= b.capacity; last-- {
		b.record(b.waiting[last].client, b.waiting[last].size)
		close(b.waiting[last].granted)
		b.waiting = slices.Delete(b.waiting, last, last+1)
	}
	if b.isShort() && !b.patrolling {
		b.patrolling = true
		time.AfterFunc(patrolInterval, b.patrol)
	}
}

func (b *budget) isShort() bool { return len(b.waiting) > 0 || b.used > b.capacity }

func (b *budget) patrol() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.isShort() {
		b.patrolling, b.patience = false, maxStall
		return
	}
	if b.used > b.capacity*3/2 { // the results of writes cannot wait for room
		b.patience = minStall
	}
	judgedAt, found := time.Now().Add(maxStall-b.patience), false
	for c := range b.held {
		if c.isStalled(judgedAt) {
			c.cutOff()
			found = true
		}
	}
	if found {
		b.patience = max(b.patience/2, minStall)
	}
	b.patrolling = false
	b.settle()
}
