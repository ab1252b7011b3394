package operation

import (
	"cmp"
	"context"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/access"
	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/store/frozen"
	"github.com/tranquil/tranquil/internal/value"
)

// heldRequest is a request that waits, or once waited, for review.
type heldRequest struct {
	*store.Request
	requester *caller.Caller
	// sent is the arguments before any default was filled in.
	params, sent value.Object
	// version is the operation's version when the request was made. resource is empty if it had no target.
	version, resource string
	target            value.Value
	// rows is nil if the dry run failed, so that it is not known what the request would change.
	rows footprint
	// withheld names the arguments that its reviewer may not see. checkReviewer sets it.
	withheld []string
}

// hold does a dry run of a request, and serializes what is needed to review it and to run it later.
func (op *Operation) hold(ctx context.Context, call *action.Call, params value.Object) (string, error) {
	w := &tracker{op: op}
	finished, err := op.dryRun(ctx, call.Caller, params, w)
	held := value.Object{
		{Name: "requester", Value: frozen.FromCaller(call.Caller)},
		{Name: "params", Value: params},
		{Name: "sent", Value: call.Arguments},
		{Name: "version", Value: value.Text(op.version)},
	}
	if op.Target != nil {
		held.Set("resource", value.Text(op.Target.Resource.Name))
		held.Set("target", params.Get(op.Target.Argument))
	}
	if finished {
		held.Set("rows", w.rows().value())
	}
	return frozen.Freeze(held), err
}

func loadHeld(request *store.Request) (*heldRequest, error) {
	held, err := frozen.Thaw(request.Held)
	requester := frozen.ToCaller(frozen.Member(held, "requester"))
	if session := requester.Session; session != nil { // its resource is stored only in the owner of the request key
		parsed, _ := value.Parse([]byte(request.Owner))
		owner, _ := parsed.(value.Object)
		session.Resource = owner.Text("resource")
	}
	return &heldRequest{
		Request: request, requester: requester,
		params: frozen.Member(held, "params"), sent: frozen.Member(held, "sent"),
		version: held.Text("version"), resource: held.Text("resource"), target: held.Get("target"),
		rows: footprintIn(held.Get("rows")),
	}, err
}

// restsOnOldClaims reports whether the requester is known only by the claims that they came with. A session's roles can be read
// again, and so can the claims of a client's connection.
func (held *heldRequest) restsOnOldClaims() bool {
	who := held.requester
	return who.User != nil && (who.SignIn == nil || who.SignIn.Connection == "")
}

var (
	errNoSuchReview = fault.New(fault.NotFound, "No request with that invocation_id is up for review.")
	errOwnRequest   = &fault.Error{Code: fault.Forbidden, Message: "You may not review your own request.", Missing: "another reviewer"}
)

// checkReviewer gives an error unless a user may review a request.
func (s *Set) checkReviewer(ctx context.Context, who *caller.Caller, held *heldRequest) error {
	if held.Tenant != "" && held.Tenant != who.Tenant {
		return errNoSuchReview
	}
	if may, err := s.reviewers(who, held.Operation).Holds(ctx, s.engine); err != nil {
		return err
	} else if op := s.Find(held.Operation); !may && op != nil && op.review != nil && op.review.reviewers != nil {
		return fault.Denied("review.policy of " + held.Operation + ": " + op.review.reviewers.String())
	} else if !may {
		return deniedOn(held.Operation, toReview)
	}
	if user := held.requester.User; user != nil && user.Subject == who.User.Subject {
		return errOwnRequest
	}
	if sees, err := s.seesTarget(ctx, who, held); !sees || err != nil {
		return cmp.Or[error](err, errNoSuchReview)
	}
	return s.checkRows(ctx, who, held)
}

// reviewers is true for a caller who may review an operation. If a deploy has removed the operation's reviewers, admins take
// over, and can only reject.
func (s *Set) reviewers(who *caller.Caller, id string) predicate.Predicate {
	switch op := s.Find(id); {
	case op != nil && op.review != nil && op.review.reviewers != nil:
		return op.review.reviewers.For(who)
	case s.env.Access.HasOperations():
		return s.env.Access.OnOperation(who, string(toReview), id)
	default:
		return predicate.If(who.IsAdmin())
	}
}

// seesTarget reports whether a reviewer can see a request's target. If the target has been deleted, admins can, since the
// request would otherwise wait for ever.
func (s *Set) seesTarget(ctx context.Context, who *caller.Caller, held *heldRequest) (bool, error) {
	if held.resource == "" {
		return true, nil
	}
	resource := s.env.Access.Resource(held.resource)
	if resource == nil || resource.Key == nil {
		return who.IsAdmin(), nil
	}
	sees, err := s.env.Access.Sees(ctx, s.engine, who, resource, held.target)
	if sees || err != nil || !who.IsAdmin() {
		return sees, err
	}
	return s.isGone(ctx, resource, held.target)
}

func (s *Set) isGone(ctx context.Context, resource *access.Resource, key value.Value) (bool, error) {
	row, err := db.First(db.AsConnection(ctx), s.engine, db.Format("SELECT 1 AS found FROM ? WHERE ? = ?",
		resource.Table.SQL(), db.Ident(resource.Key.Name), db.BindAs(resource.KeyOf(value.String(key)), resource.Key.Type)))
	return row == nil && err == nil, err
}
