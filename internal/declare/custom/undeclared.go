package custom

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/lint"
)

const (
	cacheSize = 256
	// patience bounds a call's wait for a statement to be compiled. That takes a connection, and the
	// calls that are waiting may be holding them all.
	patience = time.Second
)

// cache holds the statements that were not declared, each compiled at its first use.
type cache struct {
	mu      sync.Mutex
	entries *lru.Cache[cacheKey, *cacheEntry]
}

type cacheKey struct {
	Statement
	deciding bool
}

type cacheEntry struct {
	ready    chan struct{}
	compiled *compiled
	err      error
}

func newCache() *cache {
	entries, _ := lru.New[cacheKey, *cacheEntry](cacheSize) // fails only for a size below one
	return &cache{entries: entries}
}

// find gives a statement that is about to run.
func (p *Program) find(ctx context.Context, declared statements, key cacheKey) (*compiled, error) {
	if i := slices.IndexFunc(declared, func(s *compiled) bool { return s.source == key.Statement }); i >= 0 {
		return declared[i], nil
	}
	if key.Unguarded != nil {
		return nil, fmt.Errorf("%s: a query that lifts the guard runs only for code that declares it", key.Text.Pos)
	}
	entry := p.entryFor(ctx, key)
	select {
	case <-entry.ready:
		return entry.compiled, entry.err
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(patience):
		return nil, fault.New(fault.Unavailable, "The server is busy. Try again.").Because(stillCompiling{key.Text.Pos, entry.ready})
	}
}

func (p *Program) entryFor(ctx context.Context, key cacheKey) *cacheEntry {
	c := p.undeclared
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry, found := c.entries.Get(key); found {
		return entry
	}
	entry := &cacheEntry{ready: make(chan struct{})}
	c.entries.Add(key, entry)
	go func() {
		defer close(entry.ready)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), p.database.Limits.Timeout)
		defer cancel()
		var findings lint.Findings
		if entry.compiled = p.compile(ctx, key.Statement, key.deciding, &findings); entry.compiled == nil {
			entry.err = fmt.Errorf("the statement cannot run: %s", strings.TrimSpace(findings.String()))
			c.entries.Remove(key) // the database may only have been away
		}
	}()
	return entry
}

// stillCompiling is why a call gave up its connection.
type stillCompiling struct {
	pos   lint.Pos
	ready <-chan struct{}
}

func (s stillCompiling) Error() string {
	return s.pos.String() + ": the statement is still being compiled"
}

// awaitCompiling reports whether a run failed only for want of a statement that is now compiled.
func awaitCompiling(ctx context.Context, err error) bool {
	waiting, found := errors.AsType[stillCompiling](err)
	if !found {
		return false
	}
	select {
	case <-waiting.ready:
		return true
	case <-ctx.Done():
		return false
	}
}
