package identity

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/tranquil/tranquil/internal/fault"
)

const (
	// Keys older than refreshAfter are fetched again while calls go on. If nobody has asked the
	// server for waitAfter, calls wait for its answer: that bounds the life of a withdrawn key.
	refreshAfter = 5 * time.Minute
	waitAfter    = 10 * time.Minute
	fetchTimeout = 5 * time.Second
	// Anyone can send a token that names an unknown key, so fetches are rationed.
	fetchEvery = 2 * time.Second
	fetchBurst = 3
)

// keyCache keeps a key server's last good answer. It asks only when a call needs it to.
type keyCache struct {
	fetch    func(context.Context) (*keySet, error)
	log      *slog.Logger
	ration   *rate.Limiter
	lifetime context.Context
	end      context.CancelFunc

	mu   sync.Mutex
	keys *keySet
	// failure is that of the last fetch, which was at askedAt. The last good one was at fetchedAt.
	failure            error
	askedAt, fetchedAt time.Time
	// fetching is closed when the fetch under way ends. It is nil if there is none.
	fetching chan struct{}
}

func newKeyCache(fetch func(context.Context) (*keySet, error), log *slog.Logger) *keyCache {
	c := &keyCache{fetch: fetch, log: log, keys: &keySet{}, ration: rate.NewLimiter(rate.Every(fetchEvery), fetchBurst)}
	c.lifetime, c.end = context.WithCancel(context.Background())
	return c
}

func (c *keyCache) isCurrent(keys *keySet, now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return keys == c.keys && now.Sub(c.fetchedAt) < refreshAfter
}

func (c *keyCache) keysFor(ctx context.Context, keyID string, now time.Time) (*keySet, error) {
	if fetched := c.refreshFor(keyID, now); fetched != nil {
		select {
		case <-fetched:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// The token may be good, and a 401 would make its client throw it away.
	if c.failure != nil && !c.mayHold(keyID) {
		return nil, fault.New(fault.Unavailable, "The keys that verify tokens cannot be fetched. Try again shortly.").Because(c.failure)
	}
	return c.keys, nil
}

// mayHold reports whether the key that a token names, if it names one, may be among ours.
func (c *keyCache) mayHold(keyID string) bool {
	return c.keys.has(keyID) || c.keys.has("") || keyID == "" && len(c.keys.keys) > 0
}

// refreshFor starts a fetch if one is due, and returns what the call must wait for, if anything.
func (c *keyCache) refreshFor(keyID string, now time.Time) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Where a token or a key has no id, only a fetch can show that the key has changed.
	unknown := keyID == "" || !c.keys.has(keyID)
	due := unknown || now.Sub(c.fetchedAt) >= refreshAfter
	if due && c.fetching == nil && c.ration.AllowN(now, 1) {
		c.fetching = make(chan struct{})
		go c.refresh(now)
	}
	if now.Sub(c.askedAt) >= waitAfter || unknown && (c.failure == nil || !c.mayHold(keyID)) {
		return c.fetching
	}
	return nil
}

func (c *keyCache) refresh(now time.Time) {
	ctx, cancel := context.WithTimeout(c.lifetime, fetchTimeout)
	defer cancel()
	keys, err := c.fetch(ctx)

	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		c.keys, c.fetchedAt = keys, now
	} else if c.failure == nil && c.lifetime.Err() == nil {
		c.log.Warn("cannot fetch the keys that verify tokens", "cause", err.Error(), "keysKept", len(c.keys.keys))
	}
	c.failure, c.askedAt = err, now
	close(c.fetching)
	c.fetching = nil
}

func (c *keyCache) close() {
	c.end()
	c.mu.Lock()
	fetching := c.fetching
	c.mu.Unlock()
	if fetching != nil {
		<-fetching
	}
}
