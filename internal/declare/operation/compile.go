package operation

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/confirm"
	"github.com/tranquil/tranquil/internal/declare/security"
	"github.com/tranquil/tranquil/internal/declare/statement"
	"github.com/tranquil/tranquil/internal/declare/step"
	"github.com/tranquil/tranquil/internal/input"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/requestkey"
	"github.com/tranquil/tranquil/internal/value"
	"github.com/tranquil/tranquil/internal/yamlfile"
)

type compiler struct {
	*Operation
	decl Decl
	// tree is the file as plain data, without comments or layout. The operation's version is a digest of it.
	tree     yamlfile.Tree
	env      Env
	facts    action.Facts
	findings *lint.Findings
	policy   *confirm.Policy
	// published is what the publish steps write.
	published []tableWrite
}

// compile returns nil if the file does not even give an id.
func (s *Set) compile(ctx context.Context, file yamlfile.File, findings *lint.Findings) *Operation {
	c := &compiler{env: s.env, findings: findings}
	source, ok := yamlfile.DecodeSource(file, &c.decl, findings)
	if !ok {
		return nil
	}
	yamlfile.Decode(file, &c.tree, new(lint.Findings))
	id := c.decl.ID.Value
	c.Operation = &Operation{ID: id, OnMain: c.decl.MCP, set: s, body: s.env.Bodies[id]}
	c.facts = action.Facts{Origin: action.FromOperation, Sources: []lint.Text{source}}
	c.checkNames()
	c.compileSecurity()
	c.compileFields()
	c.compileTarget()
	c.compileRun(ctx, file)
	c.addActions()
	s.env.Desk.Guard(c.Tool, confirm.Scope{Name: id, Policy: c.policy, Ignored: []string{keyName}})
	if !c.decl.ID.IsSet() {
		return nil
	}
	return c.Operation
}

func (c *compiler) checkNames() {
	switch id := c.decl.ID; {
	case !id.IsSet():
	case !action.IsToolName(id.Value):
		c.findings.Errorf(id.Pos, codeBadID, "clients refuse the name %q", id.Value).Hintf("use 1 to 64 letters, digits, _ and -")
	case c.OnMain && !action.IsToolName(id.Value+statusSuffix):
		c.findings.Errorf(id.Pos, codeBadID, "clients refuse the name %q", id.Value+statusSuffix).Hintf("shorten the id")
	}
	if strings.TrimSpace(c.decl.Description.Value) == "" {
		c.findings.Warnf(c.decl.Pos, codeUndescribed, "the operation has no description").Hintf("a model chooses by it")
	}
	action.CheckDescription(c.decl.Description, c.findings)
}

func (c *compiler) compileSecurity() {
	c.Security = security.Compile(c.decl.Security, c.env.Security, c.findings)
	pos := c.decl.Pos
	if c.decl.Security != nil {
		if pos = c.decl.Security.Pos; c.Security.Public {
			c.findings.Errorf(pos, codeUnprotected, "an operation cannot be public: a request key belongs to someone").
				Hintf("write auth: bearer")
		}
	}
	c.Security.Public = false
	c.Security.AddTo(&c.facts)
	switch {
	case c.Security.PolicyName != "":
	case c.env.Access.HasOperations():
		c.facts.Access += ", operation:invoke"
	default:
		c.findings.Errorf(pos, codeUnprotected, "nothing says who may use this operation").
			Hintf("add `security: {auth: bearer, policy: NAME}`, or `operation: {}` to the resources in access.yml")
	}
}

func (c *compiler) compileFields() {
	env := c.env.Security.InputEnv(c.env.Domains, &c.facts, c.findings)
	c.Input = input.Compile(c.decl.Input, env, c.findings)
	if field := c.Input.Find(keyName); field != nil {
		c.findings.Errorf(field.Pos, codeReservedName, "every operation has %s already", keyName).Hintf("remove the field")
	}
	if c.decl.Returns.IsSet() {
		c.Returns = append(input.Fields{}, input.Compile(c.decl.Returns.Value, env, c.findings)...)
	}
}

func (c *compiler) compileTarget() {
	decl := c.decl.Target
	if decl == nil || !decl.Argument.IsSet() || !decl.Resource.IsSet() {
		return
	}
	c.Target = &Target{Argument: decl.Argument.Value, Resource: c.env.Access.Resource(decl.Resource.Value)}
	switch field := c.Input.Find(decl.Argument.Value); {
	case field == nil:
		c.findings.Errorf(decl.Argument.Pos, codeBadTarget, "the input has no field %q", decl.Argument.Value).
			Suggest(decl.Argument.Value, c.Input.Names())
	case !field.Required || field.Nullable || slices.Contains([]input.Type{input.JSON, input.Array, input.Object, input.Union}, field.Type):
		c.findings.Errorf(decl.Argument.Pos, codeBadTarget, "%q must be required, and hold one key", field.Name)
	}
	switch resource := c.Target.Resource; {
	case resource == nil:
		c.findings.Errorf(decl.Resource.Pos, codeBadTarget, "access.yml has no resource %q", decl.Resource.Value).
			Suggest(decl.Resource.Value, c.env.Access.ResourceNames())
	case resource.Key == nil:
		c.findings.Errorf(decl.Resource.Pos, codeBadTarget, "no one value names an object of %q", resource.Name).
			Hintf("a target's resource needs a model with a key of one column")
	}
}

func (c *compiler) compileRun(ctx context.Context, file yamlfile.File) {
	parts := &step.Compiler{Env: c.env.Database, File: file, Findings: c.findings, Facts: &c.facts, ControlsWrite: true}
	parts.Begin(c.Input)
	c.sources = parts.Sources(ctx, c.decl.Sources)
	for _, decl := range c.decl.Refuse {
		c.refusals = append(c.refusals, refusal{when: parts.Refusal(decl.When), reason: strings.TrimSpace(decl.Reason)})
	}
	c.compileReview(parts)
	c.policy = parts.Confirm(c.decl.Confirm)
	c.steps = parts.Steps(ctx, c.decl.Steps)
	c.effects = c.effectsOf(c.steps)
	c.Statements, c.Written = parts.Statements, parts.Written
	c.compileMessages(ctx, parts)
	parts.CheckPartialReads()
	if c.body == nil {
		c.result = parts.Result(c.decl.Result, c.Returns)
	} else {
		c.facts.Waivers = append(c.facts.Waivers, action.Waiver{Kind: action.GoCode, Pos: c.decl.Pos})
	}
	if c.body != nil && c.decl.Result.IsSet() {
		c.findings.Errorf(c.decl.Result.Pos, codeNoEffect, "the operation's Go body gives its result").Hintf("remove result")
	}
	if len(c.decl.Steps)+len(c.decl.Calls) == 0 && c.body == nil {
		c.findings.Errorf(c.decl.Pos, codeNoEffect, "an operation needs steps or calls").Hintf("a read is a tool under mcp/")
	}
	c.checkWrites()

	meaning := value.List{c.tree.Value, c.Input.Schema(), sqlOf(c.Statements)}
	for _, call := range c.messages {
		meaning = append(meaning, value.Text(call.stepsDigest))
	}
	c.version = requestkey.Digest(meaning)
	c.compileProvenance()
}

func sqlOf(statements []*statement.Statement) (texts value.List) {
	for _, s := range statements {
		texts = append(texts, value.Text(strings.TrimSpace(s.Template().Source().Value)))
	}
	return texts
}

func (c *compiler) compileReview(parts *step.Compiler) {
	declared := c.decl.Review
	if !declared.IsSet() {
		return
	}
	if word := declared.Value.A; word != nil && word.Value != "required" {
		c.findings.Errorf(word.Pos, codeBadReview, "review is `required` or a mapping, not %q", word.Value).
			Hintf("write a condition as {when: …}")
	}
	decl := cmp.Or(declared.Value.B, &ReviewDecl{})
	if decl.Required.IsSet() && decl.Required.Value == decl.When.IsSet() {
		c.findings.Errorf(decl.Required.Pos, codeBadReview, "review takes either `required: true` or `when`")
	}
	c.review = &review{when: parts.Caution(decl.When), notify: c.compileNotify(decl), bodyWrites: c.compileBodyWrites(decl.Writes)}
	if decl.Policy.IsSet() {
		if c.review.reviewers = c.env.Security.Policies.Named(decl.Policy, c.findings); c.review.reviewers != nil {
			c.facts.Sources = append(c.facts.Sources, c.review.reviewers.Sources()...)
		}
	} else if !c.env.Access.HasOperations() {
		c.findings.Errorf(declared.Pos, codeBadReview, "nothing says who may review").
			Hintf("add `policy: NAME` here, or `operation: {}` to the resources in access.yml")
	}
}
