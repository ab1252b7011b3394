// Package requestkey makes a write safe to retry. A call that carries a request key (an idempotency key) stores its answer
// in the write's own transaction, and a later call with that key gets the stored answer instead of running.
//
// Operations store their own requests, and share only this package's rules for keys, owners and digests.
package requestkey

import (
	"context"
	"regexp"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/value"
)

var (
	errOtherArguments = fault.New(fault.Conflict,
		"This request key was used with other arguments. Send those again to get their answer, or use a new key for a new request.")
	errNotShown = fault.New(fault.Conflict,
		"The write with this request key has been made, and was not made again. Its answer cannot be shown to this call: "+
			"it was read with other rights, or by another way of calling.")
	errSharedKey = fault.New(fault.Conflict,
		"A caller with no token has made this write with this request key, and it was not made again. "+
			"If that was another caller, use a new key. A retry gets its answer only if the key is a random UUID.")
	errNoKey   = fault.New(fault.InvalidArguments, "The call has no request key, so it has nothing to recover.")
	errNotMade = fault.New(fault.NotFound, "No write with this request key is on record. One may be under way, so retry with the same key.")
)

// randomUUID finds one of version 4 or 7. The other versions are made from a name, or from a clock and an address.
var randomUUID = regexp.MustCompile(`(?i)[0-9a-f]{8}-?[0-9a-f]{4}-?[47][0-9a-f]{3}-?[89ab][0-9a-f]{3}-?[0-9a-f]{12}`)

// Scope describes one write that honours request keys.
type Scope struct {
	// Name identifies the write, on whichever route or server it is offered. A key is unique within it.
	Name string
	// Shows lists the models whose rows the answer may hold.
	Shows []*guard.Model
	// Form, if set, names the shape of the answer that a caller gets. An answer is replayed only in the same shape.
	Form func(*caller.Caller) string
	// Confirm, if set, makes the authorization check that the action's Run would make. A replay does not call Run.
	Confirm func(context.Context, db.Reader, *caller.Caller) error
	// Secret says that the answer holds a credential, and so is stored encrypted under the caller's token.
	Secret bool
}

// Honour wraps an action so that it honours request keys. Its Run must call Call.Record in its transaction. A nil Store does
// nothing.
func (s *Store) Honour(a *action.Action, scope Scope) {
	if s == nil {
		return
	}
	run := a.Run
	a.Run = func(ctx context.Context, call *action.Call, dst []byte) (action.Outcome, error) {
		switch {
		case call.RequestKey == "" && call.Recover:
			return action.Outcome{}, errNoKey
		case call.RequestKey == "":
			return run(ctx, call, dst)
		}
		if err := Check(call.RequestKey); err != nil {
			return action.Outcome{}, err
		}
		return s.once(ctx, scope, call, dst, run)
	}
}

// once runs a write unless its key has been used. It looks the key up before the transaction, since a read inside would make
// serializable writes with different keys fail each other. If two calls race, the table's primary key stops the second.
func (s *Store) once(ctx context.Context, scope Scope, call *action.Call, dst []byte, run action.RunFunc) (action.Outcome, error) {
	fresh := scope.answerFor(call)
	earlier, err := s.find(ctx, fresh.Key)
	switch {
	case err != nil:
		return action.Outcome{}, err
	case earlier != nil:
		return s.replay(ctx, scope, call, earlier, fresh, dst)
	case call.Recover:
		return action.Outcome{}, errNotMade
	}
	call.Recorder = func(ctx context.Context, tx db.Tx, answer []byte) error {
		if fresh.Body = string(answer); scope.Secret {
			fresh.Body = store.Seal(answer, call.Token)
		}
		return s.add(ctx, tx, fresh)
	}
	result, failure := run(ctx, call, dst)
	if failure == nil {
		return result, nil
	}
	// The failure may have been caused by a concurrent call with the same key, which has just committed.
	if earlier, _ = s.read(ctx, fresh.Key); earlier == nil {
		return action.Outcome{}, failure
	}
	return s.replay(ctx, scope, call, earlier, fresh, dst)
}

func (scope Scope) answerFor(call *action.Call) *store.Answer {
	who := call.Caller
	return &store.Answer{
		Key:       Digest(value.Texts([]string{scope.Name, string(OwnersOf(who)[0]), who.Tenant, Unquote(call.RequestKey)})),
		Arguments: Digest(call.Params), Rights: rightsOf(who), View: scope.viewOf(who),
	}
}

func (s *Store) replay(
	ctx context.Context, scope Scope, call *action.Call, earlier, fresh *store.Answer, dst []byte,
) (action.Outcome, error) {
	if scope.Confirm != nil {
		if err := scope.Confirm(ctx, s.Engine, call.Caller); err != nil {
			return action.Outcome{}, err
		}
	}
	if earlier.Arguments != fresh.Arguments {
		return action.Outcome{}, errOtherArguments
	}
	// Only the key tells one anonymous caller's retry from another's request.
	if call.Caller.IsAnonymous() && !randomUUID.MatchString(call.RequestKey) {
		return action.Outcome{}, errSharedKey
	}
	answer, readable := []byte(earlier.Body), true
	if scope.Secret {
		answer, readable = store.Unseal(earlier.Body, call.Token)
	}
	// It is enough that either the rights or the view is unchanged: a deploy can change the view of a caller with the same
	// rights, and a new role may leave the view as it was.
	if !readable || earlier.Rights != fresh.Rights && earlier.View != fresh.View || s.Limits.CheckResult(call, len(answer)) != nil {
		return action.Outcome{}, errNotShown
	}
	return action.Outcome{Body: append(dst, answer...), Replayed: true}, nil
}
