package confirm

import (
	"context"
	"errors"
	"strconv"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/lang/expr"
	"github.com/tranquil/tranquil/internal/store"
)

// errUnconfirmed rolls back a write whose change the user has not accepted.
var errUnconfirmed = errors.New("the change has not been confirmed")

// Trial follows one call that may ask. A nil Trial is a call that cannot, and its methods do nothing.
type Trial struct {
	desk   *Desk
	scope  Scope
	action *action.Action
	call   *action.Call
	// byDefault says that Scope.Default holds for the call.
	byDefault bool
	// answer is the user's yes to this call, if any. It may be about another change.
	answer *store.Confirmation
	// verified says that an earlier transaction of the call has made the change that the user accepted.
	verified bool
	record
}

type trialKey struct{}

// Of finds the Trial of the call under ctx.
func Of(ctx context.Context) *Trial {
	t, _ := ctx.Value(trialKey{}).(*Trial)
	return t
}

// Into returns a context whose writes the Trial records.
func (t *Trial) Into(ctx context.Context) context.Context {
	if t == nil || Of(ctx) == t {
		return ctx
	}
	return guard.Observing(context.WithValue(ctx, trialKey{}, t), guard.Observer{NeedsRows: true, Wrote: t.wrote})
}

type inCodeKey struct{}

// IntoCode is Into for the writes of Go code.
func (t *Trial) IntoCode(ctx context.Context) context.Context {
	if t == nil {
		return ctx
	}
	return context.WithValue(t.Into(ctx), inCodeKey{}, true)
}

func isInCode(ctx context.Context) bool { return ctx.Value(inCodeKey{}) != nil }

// Begin starts the record of a transaction. It forgets any earlier one, since a transaction may be retried.
func Begin(ctx context.Context, call *action.Call) *Trial {
	t := Of(ctx)
	if t == nil || t.call != call { // a hook may make a call of its own under the same context
		return nil
	}
	t.record = record{shown: Shown{Name: t.scope.Name}, print: fingerprint{At: call.Caller.Now.UnixMilli()}}
	return t
}

// Consider decides whether a command or an operation asks, on what it has read.
func (t *Trial) Consider(env expr.Env) (err error) {
	if t == nil {
		return nil
	}
	if t.asks, err = t.scope.Policy.holds(env); t.asks && err == nil {
		t.shown.Message, err = t.scope.Policy.message(env)
		t.showArguments()
	}
	return err
}

// considerRows decides whether a model's method asks. The condition sees each row as it is stored, so that a mask cannot
// switch it off. The message sees the first row that meets it, as the caller may read it.
func (t *Trial) considerRows() (err error) {
	for _, row := range t.rows {
		policy := t.scope.policyOf(row.method)
		if policy == nil {
			continue
		}
		env := rowEnv{who: t.call.Caller, before: row.before, after: row.after, count: len(t.rows)}
		if t.asks, err = policy.holds(env); err != nil {
			return err
		} else if t.asks {
			env.before, env.after, env.count = row.seenBefore, row.seenAfter, len(t.rows)-t.untold
			t.shown.Message, err = policy.message(env)
			break
		}
	}
	if t.asks = t.asks || t.byDefault && len(t.rows) > 0; t.isPartlyHidden {
		t.showArguments()
	}
	return err
}

// showArguments leaves out what the caller did not send and may not know: the object of a session, and a hidden field's default.
func (t *Trial) showArguments() {
	who := t.call.Caller
	visible := t.action.InputFor(who).For(who)
	for _, argument := range t.arguments() {
		field, text := visible.Find(argument.Name), literal(argument.Value)
		if _, isSent := t.call.Arguments.Lookup(argument.Name); !isSent && (who.Session != nil || field == nil) {
			continue
		} else if field != nil && field.Widget == "password" {
			text = "••••••"
		}
		t.shown.Arguments = append(t.shown.Arguments, Field{Name: oneLine(argument.Name), New: text})
	}
}

// Asks reports whether Consider has decided that the call needs confirmation.
func (t *Trial) Asks() bool { return t != nil && t.asks }

// MayAsk reports whether it is worth recording a write. A model's method decides only once its rows are written.
func (t *Trial) MayAsk() bool { return t != nil && (t.asks || t.scope.Model != nil) }

// WillAsk reports whether the call is certain to be rolled back so that the user can be asked.
func (t *Trial) WillAsk() bool {
	if t == nil || t.answer != nil || t.call.Confirming.Presume != nil {
		return false
	}
	return t.byDefault || t.scope.Policy != nil && t.scope.Policy.when == nil
}

// ForReview says that the write will wait for a review, so that this transaction only shows what it would change. Without
// keepChanges, it forgets what it has recorded.
func (t *Trial) ForReview(keepChanges bool) {
	if t.shown.Review = true; !keepChanges {
		t.shown.Changes, t.shown.Caused, t.followed, t.print = nil, Caused{}, nil, fingerprint{At: t.print.At}
	}
}

// Verify gives an error, with which the transaction must end, unless the user has accepted what it has changed.
func (t *Trial) Verify() error {
	t.print.add(t.shown.Message, t.shown.Caused.String(), strconv.FormatBool(t.shown.Review))
	if presume := t.call.Confirming.Presume; presume != nil {
		presume(t.shown.Text())
	} else if t.answer == nil || !t.print.matches(t.answer.Change) {
		return errUnconfirmed
	}
	t.verified = true
	return nil
}

// Settle must end each transaction that is to commit. It verifies the change, and uses the answer up.
func (t *Trial) Settle(ctx context.Context, tx db.Tx) error {
	if t == nil {
		return nil
	}
	if t.scope.Model != nil {
		if err := t.considerRows(); err != nil {
			return err
		}
	}
	if t.asks {
		if err := t.Verify(); err != nil {
			return err
		}
	}
	return t.spend(ctx, tx)
}

// SettleForReview is Settle for the transaction that stores a request, after another has verified what it would change.
func (t *Trial) SettleForReview(ctx context.Context, tx db.Tx) error {
	if t != nil && t.verified {
		return t.spend(ctx, tx)
	}
	return t.Settle(ctx, tx)
}

// spend consumes the answer even if the write no longer needs confirmation, so that the answer cannot confirm a second write.
func (t *Trial) spend(ctx context.Context, tx db.Tx) error {
	if t.answer == nil {
		return nil
	}
	spent, err := t.desk.tables().ConfirmationSpend(ctx, tx, t.answer)
	if err == nil && !spent && t.asks {
		return errUnconfirmed
	}
	return err
}
