package app

import (
	"context"

	"github.com/tranquil/tranquil/internal/auth/rule"
	"github.com/tranquil/tranquil/internal/caller"
)

// accessState is the part of Loaded that access.yml gives.
type accessState struct{}

// loadAccess reads access.yml, once the models' tables are known and before any rule is compiled.
// It gives nil in an app without one.
func (c *compiler) loadAccess(context.Context) rule.Access { return nil }

// attachAccess ties the access model to the compiled models.
func (c *compiler) attachAccess(context.Context) {}

// Accept makes the caller that a known user is, as the main endpoint would. A nil user is anonymous.
func (l *Loaded) Accept(ctx context.Context, user *caller.User, via caller.Via) (*caller.Caller, error) {
	return l.verifier.Accept(ctx, user, via)
}

func (l *Loaded) identify(ctx context.Context, credentials caller.Credentials) (*caller.Caller, error) {
	return l.verifier.Identify(ctx, credentials)
}
