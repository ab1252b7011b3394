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
	// Keys older than refreshAfter are refreshed in the background. If the server has not been asked for waitAfter, calls
	// wait for the refresh, which limits how long a withdrawn key is accepted.
	refreshAfter = 5 * time.Minute
	waitAfter    = 10 * time.Minute
	// maxKeyAge limits that too, for someone who has a withdrawn key and can keep the server from answering.
	maxKeyAge    = 24 * time.Hour
	fetchTimeout = 5 * time.Second
	// Anyone can trigger a fetch with a token that names an unknown key, so fetches are rate-limited.
	fetchEvery = 2 * time.Second
	fetchBurst = 3
)

// keyCache keeps the last keys that a key server gave. It fetches only when a call needs it to, never on a timer.
type keyCache struct {
	fetch    func(context.Context) (*keySet, error)
	log      *slog.Logger
	limiter  *rate.Limiter
	lifetime context.Context
	end      context.CancelFunc

	mu   sync.Mutex
	keys *keySet
	// failure is the error of the last fetch, which started at askedAt. The last successful one started at fetchedAt.
	failure            error
	askedAt, fetchedAt time.Time
	// fetching is closed when the fetch under way ends. It is nil if there is none.
	fetching chan struct{}
}

func newKeyCache(fetch func(context.Context) (*keySet, error), log *slog.Logger) *keyCache {
	c := &keyCache{fetch: fetch, log: log, keys: &keySet{}, limiter: rate.NewLimiter(rate.Every(fetchEvery), fetchBurst)}
	c.lifetime, c.end = context.WithCancel(context.Background())
	return c
}

func (c *keyCache) isCurrent(keys *keySet, now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return keys == c.keys && now.Sub(c.fetchedAt) < refreshAfter
}

func (c *keyCache) check(ctx context.Context, token *signedToken, now time.Time) (*keySet, error) {
	if keys, recent := c.cached(now); recent {
		if _, err := keys.check(ctx, token, now); err == nil || keys.has(token.keyID) {
			return keys, err
		}
	}
	if fetched := c.fetchNow(now); fetched != nil {
		select {
		case <-fetched:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	c.mu.Lock()
	keys, failure := c.usable(now), c.failure
	c.mu.Unlock()
	_, err := keys.check(ctx, token, now)
	if err != nil && failure != nil && !keys.has(token.keyID) {
		// The token may be good, and a 401 would make its client throw it away.
		return nil, fault.New(fault.Unavailable, "The keys that verify tokens cannot be fetched. Try again shortly.").Because(failure)
	}
	return keys, err
}

// cached gives the cached keys, and whether a call may use them without waiting for a fetch.
func (c *keyCache) cached(now time.Time) (keys *keySet, recent bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	recent = now.Sub(c.askedAt) < waitAfter && !c.fetchedAt.IsZero()
	if recent && now.Sub(c.fetchedAt) >= refreshAfter {
		c.startFetch(now)
	}
	return c.usable(now), recent
}

// usable gives the cached keys, or none if they are too old. It must be called with c.mu held.
func (c *keyCache) usable(now time.Time) *keySet {
	if now.Sub(c.fetchedAt) >= maxKeyAge {
		return &keySet{}
	}
	return c.keys
}

// fetchNow starts a fetch unless one is under way, and gives a channel that closes when it ends. It gives nil if
// rate-limited.
func (c *keyCache) fetchNow(now time.Time) <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.startFetch(now)
	return c.fetching
}

// startFetch must be called with c.mu held.
func (c *keyCache) startFetch(now time.Time) {
	if c.fetching == nil && c.limiter.AllowN(now, 1) {
		c.fetching = make(chan struct{})
		go c.refresh(now)
	}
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
