// Package confirm has a user confirm a write before it is made.
//
// The write runs as usual, while a Trial records what it changes. Unless the user has accepted exactly that change, the
// transaction is rolled back, and the Desk stores a question. When the call comes again with the answer, the write runs afresh,
// and uses the answer up in its own transaction. So nothing is held open while the user thinks, and any replica can go on.
package confirm

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/requestkey"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/value"
)

// Lifetime is how long a question stays open, and how long an answer then holds.
const Lifetime = 5 * time.Minute

// maxOpen is how many questions one person can have. Each takes room, and may have a call that polls for its answer.
const maxOpen = 50

// PagePath is followed by a question's id in the address of its page.
const PagePath = "/_tranquil/confirm/"

var (
	errDeclined = fault.New(fault.Declined, "The user did not confirm this. Nothing was written. Do not try again unless they ask you to.")
	errNoTable  = fault.New(fault.Unavailable,
		"The user cannot be asked, so nothing was written. The server's database lacks the table tranquil_confirmations, "+
			"or its user may not use it. An operator must run `tranquil migrate` and grant access to that table.")
)

// Desk keeps the questions of an app.
type Desk struct {
	Engine db.Engine
	Schema *db.Schema
	Reach  *shadow.Reach
	// PublicURL is that of the settings. It may be empty.
	PublicURL string
	// SetUp creates the table, or says why it may not. An app that only asks by default has none until its first question.
	SetUp func(context.Context) error

	offered, declared bool
}

// IsOffered reports whether any write may ask for confirmation. IsDeclared reports whether any does because of a `confirm:` key.
func (d *Desk) IsOffered() bool  { return d.offered }
func (d *Desk) IsDeclared() bool { return d.declared }

func (d *Desk) tables() *store.Store { return store.New(d.Engine) }

// Scope describes one write that may ask.
type Scope struct {
	// Name is what the user is told of the write. An answer holds only for the same one.
	Name string
	// Policy may be nil.
	Policy *Policy
	// ByMethod takes the place of Policy for an undo, which may create, update or delete a row of the Model.
	ByMethod map[guard.Method]*Policy
	// Default reports whether a call of a model's method asks whatever the Policy says.
	Default func(*action.Call) bool
	// Model is set for a model's own method, whose Policy is then decided on the rows that it writes.
	Model *guard.Model
	// Ignored names the arguments that may differ when the call comes again.
	Ignored []string
}

func (s Scope) policyOf(method guard.Method) *Policy { return cmp.Or(s.ByMethod[method], s.Policy) }

// Guard wraps an action so that it asks. Each of its transactions must call Begin, and end with Trial.Settle. It must be
// called while the app loads, and before the action is made to honour request keys, since a replay writes nothing.
func (d *Desk) Guard(a *action.Action, scope Scope) {
	policy := cmp.Or(scope.policyOf(guard.Update), scope.policyOf(guard.Delete), scope.policyOf(guard.Create))
	if policy == nil && scope.Default == nil {
		return
	}
	d.offered, d.declared = true, d.declared || policy != nil
	a.MayAsk, a.Facts.Confirm = true, policy.String()
	run := a.Run
	a.Run = func(ctx context.Context, call *action.Call, dst []byte) (action.Outcome, error) {
		byDefault := scope.Default != nil && scope.Default(call)
		if policy == nil && !byDefault {
			return run(ctx, call, dst)
		}
		t := &Trial{desk: d, scope: scope, action: a, call: call, byDefault: byDefault}
		if err := t.findAnswer(ctx); err != nil {
			return action.Outcome{}, err
		}
		outcome, err := run(t.Into(ctx), call, dst)
		if errors.Is(err, errUnconfirmed) {
			return action.Outcome{}, t.ask(ctx)
		}
		outcome.Confirmed = t.verified && err == nil
		return outcome, err
	}
}

// callDigest identifies the write, its caller with their client, and its arguments.
func (t *Trial) callDigest() string {
	who := t.call.Caller
	parts := []string{t.scope.Name, string(requestkey.OwnersOf(who)[0]), who.Tenant, string(who.Via), who.ClientID()}
	if who.Session != nil {
		parts = append(parts, who.Session.ID)
	}
	return requestkey.Digest(append(value.Texts(parts), t.arguments()))
}

func (t *Trial) arguments() value.Object { return t.call.Params.Without(t.scope.Ignored...) }

// personOf identifies the user who must answer a question. It uses the user's own tenant and not the call's, because the browser in
// which they answer may not send the header that chose the call's.
func personOf(who *caller.Caller) string {
	if who.User == nil {
		return store.Hash(string(requestkey.OwnersOf(who)[0]))
	}
	return requestkey.Digest(value.Texts([]string{who.User.Subject, who.User.TenantID}))
}

// findAnswer finds the user's yes to this call, or fails on their no. It reads before the write's transaction starts, since a
// read inside would make unrelated writes fail each other.
func (t *Trial) findAnswer(ctx context.Context) (err error) {
	var found *store.Confirmation
	confirming, tables := t.call.Confirming, t.desk.tables()
	answer := confirming.Answer
	switch {
	case t.call.Preview || t.call.Recover: // which write nothing, and so must not use an answer up
		return nil
	case answer.QuestionID != "":
		err = t.desk.withTable(ctx, func() (err error) {
			found, err = tables.ConfirmationByID(ctx, answer.QuestionID)
			return err
		})
		if found != nil && (found.Channel != store.ByClient || found.Call != t.callDigest()) {
			found = nil
		}
	case !confirming.CanAsk && confirming.Presume == nil:
		found, err = tables.ConfirmationOnPage(ctx, t.callDigest())
	}
	switch {
	case err != nil:
		return err
	case found != nil && (found.Verdict == store.Declined || found.Channel == store.ByClient && !answer.Accepted):
		return cmp.Or(tables.ConfirmationDelete(ctx, found), error(errDeclined))
	case answer.QuestionID != "" && !answer.Accepted:
		return errDeclined
	}
	t.answer = found
	return nil
}

// ask stores the question about a run that has been rolled back, and gives the call's failure.
func (t *Trial) ask(ctx context.Context) error {
	if t.answer != nil { // it was about another change
		if err := t.desk.tables().ConfirmationDelete(ctx, t.answer); err != nil {
			return err
		}
		t.shown.Moved = true
	}
	call, id := t.call, rand.Text()
	question := &store.Confirmation{
		IDHash: store.Hash(id), Person: personOf(call.Caller), Call: t.callDigest(), Change: t.print.encode(), Channel: store.ByClient,
		ExpiresAt: time.Now().Add(Lifetime),
	}
	failure := fault.New(fault.ConfirmationRequired, "The user must confirm this, and this client cannot ask them. Nothing was written.")
	failure.Missing = "the user's confirmation"
	switch base := cmp.Or(t.desk.PublicURL, call.PublicURL); {
	case call.Confirming.CanAsk:
		failure.Message = "The user must confirm this. Nothing was written."
		failure.Cause = &action.Question{ID: id, Text: t.shown.Text(), ExpiresAt: question.ExpiresAt}
	case call.Caller.User == nil:
		return failure
	case base == "":
		failure.Message += " There is no page to confirm on either, since the app's settings have no publicUrl."
		return failure
	default:
		t.shown.Subject = call.Caller.User.Subject
		question.Channel, question.Shown, question.Token = store.ByPage, t.shown.seal(id), tokenDigest(call.Token)
		failure.URL = base + PagePath + id
		failure.Message = "The user must confirm this. Nothing was written. Ask them to open " + failure.URL +
			" within 5 minutes. When they say that they have confirmed, make the same call again."
	}
	return cmp.Or(t.desk.insert(ctx, question), error(failure))
}

// insert also removes expired questions, since an app with no `confirm:` key runs no worker that would.
func (d *Desk) insert(ctx context.Context, question *store.Confirmation) error {
	if err := d.withTable(ctx, func() error { return d.Sweep(ctx, time.Now()) }); err != nil {
		return err
	}
	if err := d.tables().ConfirmationsKeepLatest(ctx, question.Person, maxOpen-1); err != nil {
		return err
	}
	return d.tables().ConfirmationInsert(ctx, question)
}

// withTable runs use. If that fails, it creates the table and tries again.
func (d *Desk) withTable(ctx context.Context, use func() error) error {
	err := use()
	if err != nil && ctx.Err() == nil {
		if err = d.SetUp(ctx); err == nil {
			err = use()
		}
	}
	if err != nil && fault.From(err).Code == fault.Internal {
		return errNoTable.Because(err)
	}
	return err
}

// Sweep removes the questions that have expired.
func (d *Desk) Sweep(ctx context.Context, now time.Time) error {
	return d.tables().ConfirmationsDeleteExpired(ctx, now)
}
