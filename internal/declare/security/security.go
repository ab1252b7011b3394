// Package security compiles a `security:` block, which says who may call an action: whether a token is needed, and which policy
// the caller must pass. Gate checks what it can without the database, and Confirm checks the rest.
package security

import (
	"context"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/input"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/yamlfile"
)

// Decl is a `security:` block.
type Decl struct {
	yamlfile.Place
	Auth   string    `yaml:"auth" enum:"bearer,public" doc:"bearer asks for a token, and is the default here; public does not."`
	Policy lint.Text `yaml:"policy" doc:"The name of a policy in tranquil.yml that the caller must pass."`
}

// Env is the app's settings for security.
type Env struct {
	// Default applies to a document that has no block of its own. It may be nil.
	Default  *Decl
	Policies *rule.Policies
}

// Security says who may use an action.
type Security struct {
	// Declared is false if neither the document nor the settings have a block. A token is then required.
	Declared bool
	Public   bool
	// PolicyName is set even if the policy failed to compile, in which case Policy is nil.
	PolicyName string
	Policy     *rule.Rule
}

// Compile resolves a document's block, which may be nil.
func Compile(decl *Decl, env Env, findings *lint.Findings) *Security {
	if decl == nil {
		decl = env.Default
	}
	if decl == nil {
		return &Security{}
	}
	s := &Security{Declared: true, Public: decl.Auth == "public", PolicyName: decl.Policy.Value}
	if decl.Policy.IsSet() {
		s.Policy = env.Policies.Named(decl.Policy, findings)
	}
	return s
}

// Gate refuses a caller who could not pass whatever the database holds.
func (s *Security) Gate(who *caller.Caller) error {
	passes := (s.Public || !who.IsAnonymous()) && (s.Policy == nil || s.Policy.Possible(who))
	if passes {
		return nil
	}
	return s.refusal(who)
}

func (s *Security) refusal(who *caller.Caller) error {
	return fault.Denied("policy " + s.PolicyName).OrSignIn(who.IsAnonymous())
}

// Confirm checks what Gate could not: the part of a policy that depends on grants or on SQL.
func (s *Security) Confirm(ctx context.Context, from db.Reader, who *caller.Caller) error {
	if s.Policy == nil {
		return nil
	}
	if holds, err := s.Policy.For(who).Holds(ctx, from); holds || err != nil {
		return err
	}
	return s.refusal(who)
}

// AddTo records who may call among an action's facts.
func (s *Security) AddTo(facts *action.Facts) {
	facts.Access, facts.Foresee = "bearer", s.Confirm
	if s.Public {
		facts.Access = "public"
	}
	if s.Policy != nil {
		facts.Access += ", policy " + s.PolicyName + ": " + s.Policy.String()
		facts.Sources = append(facts.Sources, s.Policy.Sources()...)
	}
}

// InputEnv lets input fields name the app's policies. The texts of those policies go into facts.
func (env Env) InputEnv(domains *input.Domains, facts *action.Facts, findings *lint.Findings) input.Env {
	return input.Env{Domains: domains, Policy: func(name lint.Text) func(*caller.Caller) bool {
		policy := env.Policies.Named(name, findings)
		if policy == nil {
			return nil
		}
		facts.Sources = append(facts.Sources, policy.Sources()...)
		return func(who *caller.Caller) bool { return policy.For(who).IsAllow() }
	}}
}
