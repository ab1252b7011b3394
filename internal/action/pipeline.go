package action

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/fair"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/input"
)

// Pipeline runs the calls of one catalog. It is safe for concurrent use.
type Pipeline struct {
	Log       *slog.Logger
	Limits    Limits
	Observers []Observer
	// OnFailedSignIn, if set, is told of each request whose caller could not be identified.
	OnFailedSignIn func(context.Context, caller.Via, AuditRecord)
}

// NewRequestID makes an id for a request that came with none. It is guessable, and so must not be used as a secret.
func NewRequestID() string { return strconv.FormatUint(rand.Uint64(), 36) }

// Run takes an identified caller's call through every stage, and appends its result to dst. After a failure the outcome's
// Body is dst, unchanged.
func (p *Pipeline) Run(ctx context.Context, a *Action, call *Call, dst []byte) (Outcome, *fault.Error) {
	started := time.Now()
	if call.RequestID == "" {
		call.RequestID = NewRequestID()
	}
	var record AuditRecord
	for _, observe := range p.Observers {
		var ended func(AuditRecord)
		ctx, ended = observe(ctx, a, call)
		defer func() { ended(record) }()
	}
	var journal *Journal
	if !a.ReadOnly {
		journal = &Journal{Action: a, RequestID: call.RequestID}
		ctx = journal.Into(ctx)
	}
	outcome, err := p.stages(ctx, a, call, dst)
	if !a.ReadOnly { // a read of a request's status is done, whatever that status is
		record.Status, record.Replayed, record.Confirmed = outcome.Status, outcome.Replayed, outcome.Confirmed
		record.Writes = journal.Writes()
	}
	if err != nil {
		outcome, record.Failure = Outcome{Body: dst}, fault.From(err)
		record.Cause, record.Stack = causeOf(record.Failure, call)
	}
	record.Duration = time.Since(started)
	p.audit(ctx, a, call, record)
	return outcome, redactFor(call, record.Failure)
}

// ErrReadOnly refuses a write to a caller whose token may only read.
var ErrReadOnly = &fault.Error{
	Code: fault.Forbidden, Message: "This connection may only read. Connect again, and allow it to change data.",
	Missing: "the scope write",
}

func (p *Pipeline) stages(ctx context.Context, a *Action, call *Call, dst []byte) (outcome Outcome, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &Panic{Value: fmt.Sprint(cause), Stack: debug.Stack()}
		}
	}()
	if err := a.Gate(call.Caller); err != nil {
		return Outcome{}, err
	}
	if !a.ReadOnly && call.Caller.IsReadOnly() {
		return Outcome{}, ErrReadOnly
	}
	ctx, cancel := context.WithTimeout(fair.For(ctx, partyOf(call.Caller)), p.Limits.Timeout)
	defer cancel()
	if a.Admit != nil {
		if err := a.Admit(ctx, call); err != nil {
			return Outcome{}, err
		}
	}
	if err := Bind(a, call); err != nil {
		return Outcome{}, err
	}
	if call.WantsCSV {
		ctx = db.MayLag(ctx)
	}
	if outcome, err = runWithinRoom(ctx, a, call, dst); err != nil {
		return Outcome{}, err
	}
	// A write has checked its own result before committing, so that no error follows a commit. A view has no limit, since it
	// never enters the agent's context.
	if a.ReadOnly && a.Kind != View {
		err = p.Limits.CheckResult(call, len(outcome.Body)-len(dst))
	}
	return outcome, err
}

// partyOf says whose share of the database a call uses. Anonymous callers have one among them, since they may name any tenant.
func partyOf(who *caller.Caller) fair.Party {
	switch {
	case who.User != nil:
		return fair.Party{Group: who.Tenant, Caller: who.Tenant + "\x00" + who.User.Subject}
	case who.Session != nil:
		return fair.Party{Group: who.Tenant, Caller: who.Session.ID}
	case who.Service != "":
		return fair.Party{Caller: "service " + who.Service}
	default:
		return fair.Party{Group: "\x00anonymous"}
	}
}

// CheckResult refuses a result of this many bytes if it is past the caller's limit.
func (l Limits) CheckResult(call *Call, size int) error {
	if limit := l.BytesFor(call.Caller); size > limit {
		return fault.New(fault.TooLarge, "The result is larger than %d bytes. Ask for less.", limit)
	}
	return nil
}

// Panic is the cause of a call that panicked.
type Panic struct {
	Value string
	Stack []byte
}

func (p *Panic) Error() string { return "panic: " + p.Value + "\n" + string(p.Stack) }

// redactFor hides a server fault's message from a session, since it may quote the database.
func redactFor(call *Call, failure *fault.Error) *fault.Error {
	if failure == nil || call.Caller.Session == nil || failure.Code.IsRefusal() {
		return failure
	}
	return fault.New(failure.Code, "The call failed on the server. Try again later.")
}

// Bind checks a call's arguments against the action's input, and sets its Params.
func Bind(a *Action, call *Call) (err error) {
	arguments := call.Arguments
	if a.Rewrite != nil {
		if arguments, err = a.Rewrite(call); err != nil {
			return err
		}
	}
	var fields input.Fields
	if a.InputOfCall != nil {
		fields = a.InputOfCall(call)
	} else {
		fields = a.InputFor(call.Caller)
	}
	call.Params, err = fields.BindWith(arguments, call.Caller, a.blanksFor(call.Caller))
	return err
}

func (a *Action) blanksFor(who *caller.Caller) input.Blanks {
	switch {
	case !who.MaySendPlaceholders():
		return input.BlanksAreValues
	case a.Destructive:
		return input.BlanksAreRefused
	default:
		return input.BlanksAreUnset
	}
}
