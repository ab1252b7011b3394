package custom

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tranquil/tranquil/internal/declare/statement"
	"github.com/tranquil/tranquil/internal/declare/step"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/govalue"
	"github.com/tranquil/tranquil/internal/input"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/value"
)

// Statement is two-way SQL in Go code.
type Statement struct {
	Text lint.Text
	// Params is the struct whose members it binds. Row is nil if it writes.
	Params, Row reflect.Type
	Unguarded   *statement.UnguardedDecl
}

// compiled is a Statement that has passed every check.
type compiled struct {
	*statement.Statement
	source Statement
	params input.Fields
}

// statements are those that some code has declared.
type statements []*compiled

func (list statements) compiled() (all []*statement.Statement) {
	for _, s := range list {
		all = append(all, s.Statement)
	}
	return all
}

// declare leaves out those that have errors. deciding says that the code which runs them may write.
func (p *Program) declare(ctx context.Context, sources []Statement, deciding bool) (declared statements) {
	for _, source := range sources {
		if source.Row == nil && !deciding {
			p.findings.Errorf(source.Text.Pos, codeMisused, "a tool that only reads declares this write")
		} else if s := p.compile(ctx, source, deciding, p.findings); s != nil {
			declared = append(declared, s)
		}
	}
	return declared
}

// compile returns nil after an error.
func (p *Program) compile(ctx context.Context, source Statement, deciding bool, findings *lint.Findings) *compiled {
	errorsBefore := findings.Errors()
	s := &compiled{source: source, params: govalue.Fields(source.Params, source.Text.Pos, input.Env{}, findings)}
	if findings.Errors() > errorsBefore {
		return nil
	}
	var names step.Compiler
	names.Begin(s.params)
	site := statement.Site{Scope: names.Scope(), Writes: source.Row == nil, Deciding: deciding}
	for _, field := range s.params {
		if field.Nullable || !field.Required && field.Default == nil {
			site.Optional = append(site.Optional, field.Name)
		}
	}
	decl := &statement.Decl{Text: source.Text, Unguarded: source.Unguarded}
	decl.Pos = source.Text.Pos
	if s.Statement = statement.Compile(ctx, decl, site, p.database, findings); s.Statement != nil && source.Row != nil {
		s.checkRow(findings)
	}
	if s.Statement == nil || findings.Errors() > errorsBefore {
		return nil
	}
	return s
}

func (s *compiled) checkRow(findings *lint.Findings) {
	row, columns := s.source.Row, value.ObjectOf(s.Columns...).FieldNames()
	switch {
	case govalue.IsMap(row):
	case govalue.IsRecord(row):
		for _, m := range govalue.Members(row) {
			if m.Find(columns) < 0 {
				findings.Errorf(s.Pos, codeMisfit, "the query has no column for the field %s of %s", m.Name, row).Suggest(m.Key, columns)
			}
		}
	case len(columns) != 1:
		findings.Errorf(s.Pos, codeMisfit, "the query has %d columns, and a %s holds one", len(columns), row).Hintf("use a struct")
	}
}

const (
	cacheSize = 256
	// patience bounds a call's wait for a statement to be compiled. That takes a connection, and the
	// calls that are waiting may be holding them all.
	patience = 3 * time.Second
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
		return nil, fault.New(fault.Unavailable, "The server is busy. Try again.").Because(fmt.Errorf("%s: the statement is still being compiled", key.Text.Pos))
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
