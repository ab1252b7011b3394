package operation

import (
	"context"
	"errors"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/declare/operation/ledger"
	"github.com/tranquil/tranquil/internal/declare/step"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

var (
	errNoKey   = fault.Invalid(fault.Field{Name: keyName, Message: "is required: send it, or an Idempotency-Key header"})
	errKeyUsed = &fault.Error{
		Code:    fault.Conflict,
		Message: "This request_key was used with other arguments. Send those again to get its receipt, or use a new key for a new request.",
		Fields:  []fault.Field{{Name: keyName, Message: "was used with other arguments"}},
	}
)

// request is what a call of an operation does.
func (op *Operation) request(ctx context.Context, call *action.Call, dst []byte) ([]byte, error) {
	who, key, params := call.Caller, call.Params.Text(keyName), call.Params.Without(keyName)
	var (
		receipt value.Object
		err     error
	)
	switch {
	case call.Preview:
		receipt, err = op.previewOwn(ctx, call, params)
	case key == "":
		if err = op.confirm(ctx, op.set.engine, who, toInvoke); err == nil {
			err = errNoKey
		}
	default:
		receipt, err = op.once(ctx, who, key, params, call.Recover)
	}
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		receipt, err = ledger.Refusal(refusal.Reason), nil
	}
	return value.AppendJSON(dst, receipt), err
}

// once gives the receipt of the request that has a key, and makes that request if there is none.
//
// The key is looked up outside the transaction: a replay then takes no lock, and requests do not
// fail each other's serializable transactions by reading the ledger. Its unique index decides a race.
func (op *Operation) once(ctx context.Context, who *caller.Caller, key string, params value.Object, onlyRecover bool) (value.Object, error) {
	engine, owners := op.set.engine, ledger.OwnersOf(who)
	if err := op.confirm(ctx, engine, who, toInvoke); err != nil {
		return nil, err
	}
	earlier, err := ledger.ByKey(ctx, engine, op.ID, owners, key)
	if err != nil {
		return nil, err
	}
	arguments := ledger.Digest(params)
	if earlier == nil && !onlyRecover {
		request := &ledger.Request{
			InvocationID: ledger.NewInvocationID(who.Now), Operation: op.ID, Owner: owners[0], Key: key,
			Arguments: arguments, Tenant: who.Tenant, CreatedAt: who.Now,
		}
		failure := op.take(ctx, request, who, params)
		if failure == nil {
			return request.Receipt(), nil
		}
		// Whatever stopped this run may be the effect of another with the same key, which has just committed.
		if earlier, err = ledger.ByKey(ctx, engine, op.ID, owners, key); err != nil {
			return nil, err
		} else if earlier == nil {
			return nil, failure
		}
	}
	if who.Session != nil {
		if err := op.checkTarget(ctx, engine, who, params); err != nil {
			return nil, err
		}
	}
	if earlier != nil && earlier.Arguments != arguments {
		return nil, errKeyUsed
	}
	return earlier.Receipt(), nil
}

// take runs a new request, or holds it for review.
func (op *Operation) take(ctx context.Context, request *ledger.Request, who *caller.Caller, params value.Object) error {
	if who.Session != nil {
		request.SessionID = who.Session.ID
	}
	var done outcome
	err := op.set.engine.Write(ctx, func(tx db.Tx) error {
		done, request.Review, request.Held, request.Result = outcome{}, ledger.NoReview, "", ""
		frame, err := op.decide(ctx, tx, who, params)
		if err != nil {
			return err
		}
		if waits, err := op.needsReview(frame); err != nil {
			return err
		} else if waits {
			request.Review, request.Held = ledger.Pending, op.hold(who, params)
			return ledger.Add(ctx, tx, request)
		}
		done, err = op.accept(ctx, tx, frame, request)
		return err
	})
	if err == nil {
		op.committed(ctx, request, done)
	}
	return err
}

func (op *Operation) needsReview(frame *step.Frame) (bool, error) {
	if op.review == nil {
		return false, nil
	}
	return step.HoldsIfSet(op.review.when, frame)
}
