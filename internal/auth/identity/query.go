package identity

import (
	"context"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/lint"
)

const codeStatement lint.Code = "TQL-AUTH-1010" // the SQL of lookup or account cannot be prepared

type query struct{}

func loadLookup(_ context.Context, env Env, findings *lint.Findings) *query {
	findings.Errorf(env.Settings.Lookup.File.Pos, codeStatement, "this build cannot run auth.lookup")
	return &query{}
}

func loadAccount(_ context.Context, env Env, findings *lint.Findings) *query {
	findings.Errorf(env.Settings.Account.File.Pos, codeStatement, "this build cannot run auth.account")
	return &query{}
}

func (v *Verifier) lookUp(context.Context, string) (*caller.User, error) { return nil, errFaulty }

func (v *Verifier) checkAccount(context.Context, *caller.User) (*caller.User, error) {
	return nil, errFaulty
}
