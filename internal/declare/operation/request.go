package operation

import (
	"context"
	"errors"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/confirm"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/declare/step"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/requestkey"
	"github.com/tranquil/tranquil/internal/store"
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

// request is the Run of the operation's tool.
func (op *Operation) request(ctx context.Context, call *action.Call, dst []byte) (action.Outcome, error) {
	who, key, params := call.Caller, call.Params.Text(keyName), call.Params.Without(keyName)
	var (
		receipt  value.Object
		replayed bool
		err      error
	)
	switch {
	case call.Preview:
		receipt, err = op.previewOwn(ctx, call, params)
	case key == "":
		if err = op.confirm(ctx, op.set.engine, who, toInvoke); err == nil {
			err = errNoKey
		}
	default:
		receipt, replayed, err = op.once(ctx, call, key, params)
	}
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		receipt, call.Declined, err = refusal.receipt(), refusal.Reason, nil
	}
	outcome := outcomeOf(receipt, dst)
	if outcome.Replayed = replayed; receiptKind(receipt.Text("kind")) == kindRejected {
		outcome.Status = action.Refused
	}
	return outcome, err
}

// outcomeOf appends a receipt to dst, and takes the status from the receipt's kind.
func outcomeOf(receipt value.Object, dst []byte) action.Outcome {
	outcome := action.Outcome{Body: value.AppendJSON(dst, receipt)}
	switch receiptKind(receipt.Text("kind")) {
	case kindRefused:
		outcome.Status = action.Refused
	case kindPendingReview:
		outcome.Status = action.PendingReview
	}
	return outcome
}

// once gives the receipt for a request key. If the key is new, it makes the request first.
func (op *Operation) once(ctx context.Context, call *action.Call, key string, params value.Object) (value.Object, bool, error) {
	who := call.Caller
	engine, owners := op.set.engine, requestkey.OwnersOf(who)
	if err := op.confirm(ctx, engine, who, toInvoke); err != nil {
		return nil, false, err
	}
	if err := requestkey.Check(key); err != nil {
		return nil, false, err
	}
	request := &store.Request{
		InvocationID: store.NewInvocationID(who.Now), Operation: op.ID, Owner: string(owners[0]), Key: requestkey.Unquote(key),
		Arguments: requestkey.Digest(params), Tenant: who.Tenant, CreatedAt: who.Now,
	}
	request.KeyDigest = requestkey.OperationDigest(op.ID, owners[0], request.Key)
	var (
		earlier *store.Request
		err     error
	)
	if call.Recover {
		earlier, err = op.findByKey(ctx, engine, owners, key)
	} else if earlier, err = op.takeIfNew(ctx, request, owners, call, params); earlier == nil && err == nil {
		return receiptOf(request), false, nil
	}
	if err == nil && who.Session != nil {
		err = op.checkTarget(ctx, engine, who, params)
	}
	if err == nil && earlier != nil && earlier.Arguments != request.Arguments {
		err = errKeyUsed
	}
	if err == nil && who.Session != nil && !call.Recover && earlier.SessionID != who.Session.ID {
		err = op.set.tables.ReplayInsert(ctx, earlier.InvocationID, who.Session.ID)
	}
	return op.receiptFor(who, earlier), earlier != nil, err
}

// findByKey finds the request that one of some owners made under a key. It gives nil if there is none.
func (op *Operation) findByKey(ctx context.Context, from db.Reader, owners []requestkey.Owner, key string) (*store.Request, error) {
	var digests []string
	for _, owner := range owners {
		for _, spelling := range requestkey.Spellings(key) {
			digests = append(digests, requestkey.OperationDigest(op.ID, owner, spelling))
		}
	}
	return op.set.tables.RequestByKeyDigest(ctx, from, digests...)
}

// takeIfNew runs a request, unless there is an earlier one with the same key, which it then returns.
//
// On an engine with one writer, the key is looked up inside the transaction. On any other, that read would make requests
// with different keys fail each other's serializable transactions. There the lookup comes first, and the unique index on the
// key decides a race.
func (op *Operation) takeIfNew(
	ctx context.Context, request *store.Request, owners []requestkey.Owner, call *action.Call, params value.Object,
) (earlier *store.Request, err error) {
	engine, key := op.set.engine, call.Params.Text(keyName)
	inTurn := engine.Dialect().HasOneWriter()
	isTaken := func(from db.Reader) bool {
		if session := call.Caller.Session; session != nil && session.Object == nil {
			// It may have been verified since this call began, and have made the request as such.
			earlier, err = op.set.tables.RequestBySessionKey(ctx, from, session.ID, op.ID, requestkey.Spellings(key)...)
		} else {
			earlier, err = op.findByKey(ctx, from, owners, key)
		}
		return earlier != nil || err != nil
	}
	if !inTurn && isTaken(engine) {
		return earlier, err
	}
	var (
		done outcome
		held string
	)
	take := func(tx db.Tx) (failure error) {
		if inTurn && isTaken(tx) {
			return store.ErrRequestTaken
		}
		done, failure = op.take(ctx, tx, request, call, params, held)
		return failure
	}
	failure := engine.Write(ctx, take)
	if errors.Is(failure, errMustWait) {
		if held, failure = op.hold(ctx, call, params); failure == nil {
			failure = engine.Write(ctx, take)
		}
	}
	switch {
	case failure == nil:
		op.committed(ctx, request, done)
		return nil, nil
	// The failure may have been caused by a concurrent call with the same key, which has just committed.
	case earlier != nil || err != nil || !inTurn && isTaken(engine):
		return earlier, err
	default:
		return nil, failure
	}
}

// errMustWait ends the first transaction of a request that needs review, since the dry run needs a transaction of its own.
var errMustWait = errors.New("the request must wait for review")

// take runs a new request. If that needs review, it stores it with held instead, or gives errMustWait if held is still
// empty.
func (op *Operation) take(
	ctx context.Context, tx db.Tx, request *store.Request, call *action.Call, params value.Object, held string,
) (outcome, error) {
	who := call.Caller
	request.Review, request.Held, request.Result = store.ReviewNone, op.originOf(who), ""
	if who.Session != nil {
		request.SessionID = who.Session.ID
	}
	frame, err := op.readAndCheck(ctx, tx, who, params)
	if err != nil {
		return outcome{}, err
	}
	trial := confirm.Begin(ctx, call)
	if err := trial.Consider(frame); err != nil {
		return outcome{}, err
	}
	if waits, err := op.needsReview(frame); err != nil {
		return outcome{}, err
	} else if waits && held == "" {
		return outcome{}, op.confirmForReview(ctx, tx, frame, trial)
	} else if waits {
		request.Review, request.Held = store.ReviewPending, held
		if err := trial.SettleForReview(ctx, tx); err != nil {
			return outcome{}, err
		}
		if err := op.set.tables.RequestInsert(ctx, tx, request); err != nil {
			return outcome{}, err
		}
		notices := op.noticesOf(request, call)
		return outcome{messages: notices}, op.set.tables.MessagesInsert(ctx, tx, notices)
	}
	done, err := op.accept(ctx, tx, frame, request, nil)
	if err != nil {
		return done, err
	}
	recordMessages(trial, done.messages)
	return done, trial.Settle(ctx, tx)
}

func (op *Operation) needsReview(frame *step.Frame) (bool, error) {
	if op.review == nil {
		return false, nil
	}
	return step.HoldsIfSet(op.review.when, frame)
}
