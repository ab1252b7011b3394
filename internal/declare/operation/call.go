package operation

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/declare/operation/frozen"
	"github.com/tranquil/tranquil/internal/declare/operation/ledger"
	"github.com/tranquil/tranquil/internal/declare/operation/outbox"
	"github.com/tranquil/tranquil/internal/declare/statement"
	"github.com/tranquil/tranquil/internal/declare/step"
	"github.com/tranquil/tranquil/internal/lang/expr"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/value"
)

const replyName = "reply"

// call is a compiled entry of `calls:`.
type call struct {
	id, integration, path string
	when, body            *expr.Expr

	publish     step.Steps
	stepsDigest string
	// stepsText is the publish steps as written, SQL and all. They read no name that it lacks.
	stepsText string
}

var callPath = regexp.MustCompile(`^(/([A-Za-z0-9._~!$&'()*+,;=:@-]|%[0-9A-Fa-f]{2})+)*/?(\?([A-Za-z0-9._~!$&'()*+,;=:@/-]|%[0-9A-Fa-f]{2})*)?$`)

func (c *compiler) compileCalls(ctx context.Context, parts *step.Compiler) {
	trees, _ := c.tree.Entries.Get("calls")
	for i, decl := range c.decl.Calls {
		c.checkCall(decl)
		compiled := &call{
			id: decl.ID.Value, integration: decl.Integration.Value, path: decl.Path.Value,
			when: parts.Expr(decl.When), body: parts.Tree(decl.Body),
		}
		var statements []*statement.Statement
		if compiled.publish, statements = compilePublish(ctx, *parts, decl.Publish); i < len(trees.Items) {
			tree, _ := trees.Items[i].Entries.Get("publish")
			meaning := value.List{tree.Value, sqlOf(statements)}
			compiled.stepsDigest, compiled.stepsText = ledger.Digest(meaning), value.String(meaning)
		}
		c.calls = append(c.calls, compiled)
		c.facts.Waivers = append(c.facts.Waivers, action.Waiver{
			Kind: action.ExternalCall, Reason: strings.TrimSpace(compiled.integration + " " + compiled.path), Pos: decl.Integration.Pos,
		})
	}
}

// compilePublish holds the steps' SQL to the same lint as any other, so that a raw write to a model
// still takes a reason. What runs is compiled again with no guard: the app's authority sees every row.
func compilePublish(ctx context.Context, parts step.Compiler, decls []step.Decl) (step.Steps, []*statement.Statement) {
	parts.AsApp, parts.Statements = true, nil
	parts.Declare(replyName, value.Type{})
	linted := parts
	steps := linted.Steps(ctx, decls)
	if len(linted.Statements) == 0 {
		return steps, nil
	}
	decls = slices.Clone(decls)
	for i := range decls {
		if decls[i].SQL != nil {
			sql := *decls[i].SQL
			sql.Trusted, sql.Unguarded = lint.Text{Value: "It publishes a reply."}, nil
			decls[i].SQL = &sql
		}
	}
	parts.Findings, parts.Facts = new(lint.Findings), new(action.Facts)
	return parts.Steps(ctx, decls), linted.Statements
}

func (c *compiler) checkCall(decl CallDecl) {
	switch id := decl.ID; {
	case !id.IsSet():
	case !action.IsToolName(id.Value):
		c.findings.Errorf(id.Pos, codeBadCall, "a call cannot have the id %q", id.Value).Hintf("use 1 to 64 letters, digits, _ and -")
	case c.findCall(id.Value) != nil:
		c.findings.Errorf(id.Pos, codeBadCall, "another call already has the id %q", id.Value)
	}
	var known []string
	for _, in := range c.env.Integrations {
		known = append(known, in.Name)
	}
	if name := decl.Integration; name.IsSet() && !slices.Contains(known, name.Value) {
		c.findings.Errorf(name.Pos, codeBadCall, "tranquil.yml has no integration %q", name.Value).Suggest(name.Value, known)
	}
	if path := decl.Path; !callPath.MatchString(path.Value) || slices.Contains(strings.Split(path.Value, "/"), "..") {
		c.findings.Errorf(path.Pos, codeBadCall, "%q is not a path below the integration's url", path.Value).
			Hintf("write fixed text such as /refunds; the host comes from tranquil.yml, and values go in the body")
	}
}

func (op *Operation) findCall(id string) *call {
	if i := slices.IndexFunc(op.calls, func(c *call) bool { return c.id == id }); i >= 0 {
		return op.calls[i]
	}
	return nil
}

// callsOf makes the calls that a finished run queues.
func (op *Operation) callsOf(frame *step.Frame, invocationID string) (calls []outbox.Call, err error) {
	for _, c := range op.calls {
		if due, err := step.HoldsIfSet(c.when, frame); err != nil {
			return nil, err
		} else if !due {
			continue
		}
		var body value.Value = value.Object{}
		if c.body != nil {
			if body, err = c.body.Eval(frame); err != nil {
				return nil, err
			}
		}
		queued := outbox.Call{
			Ref: outbox.Ref{InvocationID: invocationID, Name: c.id}, Operation: op.ID, Tenant: frame.Caller.Tenant,
			Integration: c.integration, Path: c.path, Body: string(value.AppendJSON(nil, body)),
		}
		if len(c.publish) > 0 {
			queued.Frame, queued.StepsDigest = c.freeze(frame), c.stepsDigest
		}
		calls = append(calls, queued)
	}
	return calls, nil
}

// freeze keeps what the publish steps may read. A source that they never name stays out of the database.
func (c *call) freeze(frame *step.Frame) string {
	sources := slices.DeleteFunc(slices.Clone(frame.Published), func(source value.Member) bool { return !strings.Contains(c.stepsText, source.Name) })
	return frozen.Freeze(value.Object{
		{Name: "caller", Value: frozen.FromCaller(frame.Caller)},
		{Name: "params", Value: frame.Params},
		{Name: "sources", Value: sources},
		{Name: "steps", Value: frame.Steps},
	})
}

var (
	errCallGone     = errors.New("the operation no longer has this call")
	errStepsChanged = errors.New("its publish steps have changed since it was queued; a retry runs the new ones")
)

// publish is the outbox's Publisher. Steps that a deploy has changed might read what the stored
// frame does not hold, so they run only once a person has asked for that.
func (s *Set) publish(ctx context.Context, tx db.Tx, queued *outbox.Call, reply value.JSON) error {
	var c *call
	if op := s.Find(queued.Operation); op != nil {
		c = op.findCall(queued.Name)
	}
	switch {
	case c == nil:
		return errCallGone
	case queued.StepsDigest != "" && queued.StepsDigest != c.stepsDigest:
		return errStepsChanged
	case reply == "" && strings.Contains(c.stepsText, replyName):
		return outbox.ErrUnusableReply
	}
	stored, err := frozen.Thaw(queued.Frame)
	if err != nil {
		return err
	}
	frame := &step.Frame{
		Caller: frozen.ToCaller(frozen.Member(stored, "caller")), Params: frozen.Member(stored, "params"),
		Published: frozen.Member(stored, "sources"), Steps: frozen.Member(stored, "steps"),
	}
	frame.Caller.Now = time.Now().UTC()
	parsed, _ := value.Parse([]byte(reply)) // null if it cannot be used, and then no step reads it
	frame.Published.Set(replyName, parsed)
	return c.publish.Run(ctx, tx, frame)
}
