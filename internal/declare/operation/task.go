package operation

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/requestkey"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/value"
)

// withdrawnReason marks a request that its requester has withdrawn. It is stored as rejected, with no reviewer, so that every
// client and replica that knows a rejection knows that it has had no effect.
const withdrawnReason = "The requester withdrew it."

var errNoOwnRequest = fault.New(fault.NotFound, "No request of yours has waited for review under that id.")

func isWithdrawn(r *store.Request) bool { return r.Reviewer == "" && r.Reason == withdrawnReason }

// addRequesterActions adds what a requester can do with a request that waits.
func (s *Set) addRequesterActions() {
	s.Withdraw = builtin("reviews.withdraw", "Withdraw a request of yours that waits for review.", signedIn, s.withdraw, idField(true))
	s.ReadTask = builtin("tasks.get", "Tell where a request of yours stands in review.", signedIn, s.readTask, idField(true))
	s.CancelTask = builtin("tasks.cancel", "Withdraw a request of yours, unless it is decided.", signedIn, s.cancelTask, idField(true))
	s.ReadTask.ReadOnly, s.Withdraw.Idempotent = true, true
}

// HasReviews reports whether any request can wait for review.
func (s *Set) HasReviews() bool {
	return slices.ContainsFunc(s.All, func(op *Operation) bool { return op.review != nil })
}

func signedIn(who *caller.Caller) error {
	if who.IsAnonymous() {
		return fault.SignInRequired()
	}
	return nil
}

// findOwnReview finds the caller's own request that waits, or once waited, for review.
func (s *Set) findOwnReview(ctx context.Context, call *action.Call) (*store.Request, error) {
	request, err := s.tables.RequestByID(ctx, s.engine, call.Params.Text(idName))
	if request == nil || request.Review == store.ReviewNone ||
		!slices.Contains(requestkey.OwnersOf(call.Caller), requestkey.Owner(request.Owner)) {
		return nil, cmp.Or[error](err, errNoOwnRequest)
	}
	if call.Server != nil && len(toolsFor(request, call.Server)) == 0 { // a token may be good at this endpoint alone
		return nil, errNoOwnRequest
	}
	return request, nil
}

// toolsFor lists the tools with which a request could have been made at an endpoint.
func toolsFor(request *store.Request, server *action.Server) []*action.Action {
	return slices.DeleteFunc(slices.Clone(server.Tools), func(tool *action.Action) bool { return tool.Requests != request.Operation })
}

// withdraw needs no right on the operation: someone who has lost theirs may still take their request back.
func (s *Set) withdraw(ctx context.Context, call *action.Call) (value.Object, error) {
	request, err := s.findOwnReview(ctx, call)
	if err != nil {
		return nil, err
	}
	if request.Review == store.ReviewPending {
		request.Review, request.Reason = store.ReviewRejected, withdrawnReason
		err = s.engine.Write(ctx, func(tx db.Tx) error {
			if err := s.tables.RequestDeletePending(ctx, tx, request.InvocationID); err != nil {
				return err
			}
			return s.tables.RequestInsert(ctx, tx, request)
		})
		if errors.Is(err, store.ErrRequestTaken) {
			request, err = s.findOwnReview(ctx, call)
		} else if err == nil {
			s.env.Log.InfoContext(ctx, "review", "operation", request.Operation, "invocationId", request.InvocationID,
				"review", action.Withdrawn, "requestId", call.RequestID)
		}
	}
	switch {
	case err != nil:
		return nil, err
	case !isWithdrawn(request):
		return nil, errReviewed
	default:
		return receiptOf(request), nil
	}
}

// cancelTask is withdraw, for which a decision that came first is no error.
func (s *Set) cancelTask(ctx context.Context, call *action.Call) (value.Object, error) {
	if _, err := s.withdraw(ctx, call); err != nil && !errors.Is(err, errReviewed) {
		return nil, err
	}
	return value.Object{}, nil
}

// readTask gives an action.Task. It asks the rights that a retry of the request would, since it gives the same receipt.
func (s *Set) readTask(ctx context.Context, call *action.Call) (value.Object, error) {
	request, err := s.findOwnReview(ctx, call)
	if err != nil {
		return nil, err
	}
	op, who := s.Find(request.Operation), call.Caller
	if op == nil {
		return nil, errNoOwnRequest
	}
	for _, tool := range toolsFor(request, call.Server) {
		if err = tool.Refusal(who); err == nil {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	if err := op.confirm(ctx, s.engine, who, toInvoke); err != nil {
		return nil, err
	}
	if who.Session != nil {
		held, err := loadHeld(request)
		if err == nil {
			err = op.checkTarget(ctx, s.engine, who, held.params)
		}
		if err != nil {
			return nil, err
		}
	}
	state, updatedAt := action.Decided, request.SettledAt
	if request.Review == store.ReviewPending {
		state, updatedAt = action.Waiting, request.CreatedAt
	} else if isWithdrawn(request) {
		state = action.Withdrawn
	}
	return value.Object{
		{Name: "state", Value: value.Text(state)},
		{Name: "created_at", Value: value.Instant(request.CreatedAt)},
		{Name: "updated_at", Value: value.Instant(updatedAt)},
		{Name: "receipt", Value: op.receiptFor(who, request)},
	}, nil
}
