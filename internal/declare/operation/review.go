package operation

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/rowsecurity"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/input"
	"github.com/tranquil/tranquil/internal/requestkey"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/value"
)

const maxReasonLength = 1000

var (
	errReviewed = fault.New(fault.Conflict, "The request has already been reviewed.")
	errChanged  = fault.New(fault.ToolChanged, "The operation has changed since the request was made. Reject it, and have it made again.")
	errLapsed   = fault.New(fault.Conflict,
		"The request is older than operations.maxWait, so its user's roles may have changed. Reject it, and have it made again.")
)

func (s *Set) addReviewActions() {
	reason := &input.Field{
		Name: "reason", Type: input.String, MaxLength: new(maxReasonLength), Description: "Why, for the record. The requester is not told.",
	}
	s.ListReviews = builtin("reviews.list", "List the requests that you may review, oldest first.", usersOnly, s.listReviews, pageFields...)
	s.PreviewReview = builtin("reviews.preview", "Show what approving a request would change.", usersOnly, s.previewReview, idField(true))
	s.Approve = builtin("reviews.approve", "Approve a request, and run it as its requester.", usersOnly, s.approve, idField(true))
	s.Reject = builtin("reviews.reject", "Reject a request.", usersOnly, s.reject, idField(true), reason)
	s.ListReviews.ReadOnly, s.PreviewReview.ReadOnly, s.Approve.Destructive = true, true, true
	for _, a := range []*action.Action{s.PreviewReview, s.Approve, s.Reject} {
		a.Facts.Access, a.Facts.Foresee = "the reviewers of the request's operation", s.foreseeReview
	}
	for _, decide := range []*action.Action{s.Approve, s.Reject} {
		s.env.Keys.Honour(decide, requestkey.Scope{Name: decide.Name})
	}
}

func builtin(
	name, description string, gate func(*caller.Caller) error,
	run func(context.Context, *action.Call) (value.Object, error), fields ...*input.Field,
) *action.Action {
	return &action.Action{
		Name: name, Kind: action.Endpoint, Description: description, Gate: gate, Input: action.Fixed(fields),
		Facts: action.Facts{Origin: action.Builtin},
		Run: func(ctx context.Context, call *action.Call, dst []byte) (action.Outcome, error) {
			result, err := run(ctx, call)
			return outcomeOf(result, dst), err
		},
	}
}

func usersOnly(who *caller.Caller) error {
	switch {
	case who.IsAnonymous():
		return fault.SignInRequired()
	case who.User == nil:
		return fault.Denied("a user")
	default:
		return nil
	}
}

// findHeld finds the request that a call names, provided that the caller may review it, or could have.
func (s *Set) findHeld(ctx context.Context, call *action.Call) (*heldRequest, error) {
	request, err := s.tables.RequestByID(ctx, s.engine, call.Params.Text(idName))
	if err != nil {
		return nil, err
	} else if request == nil || request.Review == store.ReviewNone {
		return nil, errNoSuchReview
	}
	held, err := loadHeld(request)
	if err != nil {
		return nil, err
	}
	return held, s.checkReviewer(ctx, call.Caller, held)
}

// findReviewable is findHeld for a request that is pending.
func (s *Set) findReviewable(ctx context.Context, call *action.Call) (*heldRequest, error) {
	held, err := s.findHeld(ctx, call)
	if err != nil {
		return nil, err
	}
	if held.Review != store.ReviewPending {
		return nil, errReviewed
	}
	held.Reviewer = call.Caller.User.Subject
	return held, nil
}

// resume gives the operation of a held request and its requester, and checks that the requester may still make it.
func (s *Set) resume(ctx context.Context, held *heldRequest) (*Operation, *caller.Caller, error) {
	op := s.Find(held.Operation)
	if op == nil || op.version != held.version {
		return nil, nil, errChanged
	}
	if held.restsOnOldClaims() && time.Since(held.CreatedAt) > cmp.Or(s.env.Settings.MaxWait, defaultMaxWait) {
		return nil, nil, errLapsed
	}
	who, err := s.env.Resume(db.AsConnection(ctx), held.requester, op.ID)
	if err == nil {
		err = op.gate(toInvoke)(who)
	}
	if err == nil {
		err = op.confirm(rowsecurity.As(ctx, who), s.engine, who, toInvoke)
	}
	if err == nil {
		err = op.checkFieldPolicies(who, held.sent)
	}
	return op, who, asRequesterFailure(err)
}

// checkFieldPolicies checks again that the requester may send each argument. Other validation was done when the request was made.
func (op *Operation) checkFieldPolicies(who *caller.Caller, sent value.Object) error {
	if _, err := op.Input.Bind(sent, who); fault.Is(err, fault.Forbidden) {
		return err
	}
	return nil
}

// asRequesterFailure rewords a failure of the requester's rights, so that a reviewer does not mistake it for their own.
func asRequesterFailure(err error) error {
	failure, isFault := errors.AsType[*fault.Error](err)
	switch {
	case errors.Is(err, store.ErrRequestTaken):
		return errReviewed
	case !isFault, failure == errNoSuchReview:
		return err
	case failure.Code == fault.Unauthenticated, failure.Code == fault.Forbidden,
		failure.Code == fault.NotFound, failure.Code == fault.NotVerified:
		return &fault.Error{
			Code: fault.Forbidden, Message: "The requester may no longer do this. The request still waits, and can be rejected.",
			Missing: strings.TrimSpace("of the requester: " + failure.Missing), Cause: err,
		}
	default:
		return err
	}
}

func (s *Set) approve(ctx context.Context, call *action.Call) (value.Object, error) {
	held, err := s.findReviewable(ctx, call)
	if err != nil {
		return nil, err
	}
	op, who, err := s.resume(ctx, held)
	if err != nil {
		call.Requester = held.requester
		return nil, err
	}
	var done outcome
	held.Review = store.ReviewApproved
	ctx = rowsecurity.As(s.env.WatchSchema(ctx, op.Tool), who)
	err = s.engine.Write(ctx, func(tx db.Tx) error {
		if err := s.tables.RequestDeletePending(ctx, tx, held.InvocationID); err != nil {
			return err
		}
		w := &tracker{op: op, viewer: call.Caller}
		w.start()
		frame, err := op.readAndCheck(ctx, tx, who, held.params)
		if err == nil {
			done, err = op.accept(ctx, tx, frame, held.Request, w)
		}
		if w.hidden { // the request has come to change other rows than when it was made
			return errNoSuchReview
		} else if err != nil {
			return err
		}
		return call.Record(ctx, tx, value.AppendJSON(nil, held.decision()))
	})
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		return s.storeRefusal(ctx, call, held, refusal)
	} else if err != nil {
		if !errors.Is(err, store.ErrRequestTaken) && !errors.Is(err, errNoSuchReview) {
			call.Requester = held.requester
		}
		return nil, asRequesterFailure(err)
	}
	op.committed(ctx, held.Request, done)
	return s.decided(ctx, held), nil
}

func (s *Set) reject(ctx context.Context, call *action.Call) (value.Object, error) {
	held, err := s.findReviewable(ctx, call)
	if err != nil {
		return nil, err
	}
	return s.storeRejection(ctx, call, held, call.Params.Text("reason"))
}

func (s *Set) storeRejection(ctx context.Context, call *action.Call, held *heldRequest, reason string) (value.Object, error) {
	held.Review, held.Reason, held.Result = store.ReviewRejected, reason, ""
	err := s.engine.Write(ctx, func(tx db.Tx) error {
		if err := s.tables.RequestDeletePending(ctx, tx, held.InvocationID); err != nil {
			return err
		}
		if err := s.tables.RequestInsert(ctx, tx, held.Request); err != nil {
			return err
		}
		return call.Record(ctx, tx, value.AppendJSON(nil, held.decision()))
	})
	if err != nil {
		return nil, asRequesterFailure(err)
	}
	return s.decided(ctx, held), nil
}

// decided logs a decision, and gives it.
func (s *Set) decided(ctx context.Context, held *heldRequest) value.Object {
	s.env.Log.InfoContext(ctx, "review", "operation", held.Operation, "invocationId",
		held.InvocationID, "review", held.Review, "userId", held.Reviewer)
	return held.decision()
}

// decision is the reviewer's copy of the receipt. It lacks the result, which was read with the requester's rights.
func (held *heldRequest) decision() value.Object {
	receipt := receiptOf(held.Request).Without("result")
	if held.Reason != "" {
		receipt.Set("reason", value.Text(held.Reason))
	}
	return receipt
}

func (s *Set) previewReview(ctx context.Context, call *action.Call) (value.Object, error) {
	held, err := s.findReviewable(ctx, call)
	if err != nil {
		return nil, err
	}
	call.Requester = held.requester
	op, who, err := s.resume(ctx, held)
	if err != nil {
		return nil, err
	}
	preview, err := op.preview(s.env.WatchSchema(ctx, op.Tool), who, held.params, call.Caller)
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		return refusal.receipt(), nil
	}
	return preview, asRequesterFailure(err)
}

// MayReview is false for a caller who can review no operation. It asks no database.
func (s *Set) MayReview(who *caller.Caller) bool {
	return who.User != nil && slices.ContainsFunc(s.All, func(op *Operation) bool {
		return op.review != nil && !s.reviewers(who, op.ID).IsDeny()
	})
}

// ReadReview makes the action that gives one request as ListReviews does, with its decision if it has one.
func (s *Set) ReadReview() *action.Action {
	read := builtin("reviews.read", "Show a request that you may review.", usersOnly,
		func(ctx context.Context, call *action.Call) (value.Object, error) {
			held, err := s.findHeld(ctx, call)
			if err != nil {
				return nil, err
			}
			return append(s.describeHeld(held), describeReview(held.Request)...), nil
		}, idField(true))
	read.ReadOnly = true
	return read
}
