// Package action defines what a caller can do, and the one pipeline that every call goes through. Documents, model
// methods, operations and Go functions all compile to an Action. A surface, such as MCP or REST, identifies the caller and
// hands the call to Pipeline.Run, which takes it through these stages:
//
//	gate → admit → bind → run → audit
package action

import (
	"context"
	"time"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/input"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/value"
)

// Kind is how an action is offered.
type Kind string

// The kinds.
const (
	Tool     Kind = "tool"
	Resource Kind = "resource"
	View     Kind = "ui"
	Prompt   Kind = "prompt"
	// Endpoint is not offered over MCP: only a Route, the console or the command line calls it.
	Endpoint Kind = "route"
)

// Action is something that a caller can do. It does not change once it is in a Catalog.
type Action struct {
	Name        string
	Kind        Kind
	Description string
	Pos         lint.Pos

	ReadOnly, Destructive, Idempotent bool
	// ReachesOut says that the action calls another system.
	ReachesOut bool
	// MayAsk says that a call may need its user to confirm it.
	MayAsk bool

	// URI addresses a resource or a view. It may be a template whose {variables} are the input.
	URI string
	// MediaType is that of the result. Empty is application/json.
	MediaType string
	// Meta is what MCP carries as _meta: a tool's link to its view, or a view's hints for its host.
	Meta value.Object
	// ViewURI names the view that draws a tool's result. ViewPos is where, if a file does.
	ViewURI string
	ViewPos lint.Pos
	// Model and Method label a model's action in the audit log.
	Model, Method string
	// Requests is the id of the operation that the action requests, whatever a server has named it.
	Requests string

	// Gate refuses a caller who could never use the action, as unauthenticated or forbidden. It also decides what is listed,
	// so it must not query the database.
	Gate func(*caller.Caller) error
	// Admit, if set, runs after Gate and before the arguments are checked. It may query the database or count the call.
	Admit func(context.Context, *Call) error
	// CheckRoles, if set, refuses a session that lacks a role which the action needs. Admit asks it for each call, and
	// an approval asks it again for the requester. Unlike Gate, it does not hide the action from lists.
	CheckRoles func(*caller.Caller) error
	// Input gives the fields that this caller may send. It may be nil.
	Input func(*caller.Caller) input.Fields
	// InputOfCall, if set, replaces an Input that is costly to build when a call is bound. It must judge that call as Input would.
	InputOfCall func(*Call) input.Fields
	// Rewrite, if set, normalises the arguments before they are checked against Input.
	Rewrite func(*Call) (value.Object, error)
	// Output gives the fields of a JSON result. It is nil where they are not declared.
	Output func(*caller.Caller) input.Fields
	// Contract, if set, replaces Description, Input and Output in the digest that a session stores.
	Contract *Contract
	// Run does the work, and appends the result to dst: a JSON object, unless MediaType says otherwise.
	Run RunFunc

	Facts Facts
}

// Contract is what the author chose to offer in a generated tool. It leaves out what Tranquil offers in every such tool, so that a
// release can add or reword an argument without taking the tool from running sessions.
type Contract struct {
	Description string
	Input       func(*caller.Caller) input.Fields
}

// InputFor gives the fields that a caller may send.
func (a *Action) InputFor(who *caller.Caller) input.Fields {
	if a.Input == nil {
		return nil
	}
	return a.Input(who)
}

// Refusal returns why every call by this caller would be refused, whatever its arguments, or nil. It runs nothing.
func (a *Action) Refusal(who *caller.Caller) error {
	if err := a.Gate(who); err != nil || a.CheckRoles == nil {
		return err
	}
	return a.CheckRoles(who)
}

// Fixed is an Input or Output that is the same for every caller.
func Fixed(fields input.Fields) func(*caller.Caller) input.Fields {
	return func(*caller.Caller) input.Fields { return fields }
}

// Call is one use of an action.
type Call struct {
	Caller *caller.Caller
	// Arguments are as the caller sent them. The pipeline checks them and sets Params.
	Arguments value.Object
	Params    value.Object

	// RequestID ties the audit line to the request. The pipeline makes one if it is empty.
	RequestID string
	// PublicURL is the address at which clients reach the app. Only REST and MCP set it.
	PublicURL string
	// TraceParent and TraceState are the W3C trace context that came with the call.
	TraceParent, TraceState string
	// RPC is nil unless the call came as an MCP message.
	RPC RPC

	// Model, if set, names the model in the audit log, for an action that serves several.
	Model string
	// Statement and Tables, if set, tell the audit log what an agent's query was, without its literals, and what it read.
	Statement string
	Tables    []string
	// Requester is set by a review whose failure would be the request's, and not the reviewer's. Declined is set if an operation
	// refuses the request, to the reason that its author wrote.
	Requester *caller.Caller
	Declined  string
	// WantsCSV asks for the result as CSV.
	WantsCSV bool
	// Resume asks for the next part of a long result. It is the Resume of the previous part's Outcome.
	Resume string

	// RequestKey is the idempotency key that came outside the arguments, exactly as it was sent.
	RequestKey string
	// Token is the bearer token of a REST call that has a RequestKey, or of any call that MayAsk. A stored answer that holds a
	// secret is encrypted with it, and it cannot confirm the call.
	Token string
	// Recorder is set for a write whose answer must be stored under its RequestKey. See Record.
	Recorder func(ctx context.Context, tx db.Tx, answer []byte) error
	// Recover asks only for the stored answer to an earlier call with the same key. Nothing is run.
	Recover bool
	// Preview asks an operation what it would do.
	Preview bool
	// Confirming says how the user can confirm the call.
	Confirming Confirming
	// Server is the MCP endpoint at which a task is read or cancelled.
	Server *Server
}

// Record must be the last thing that a write does in its transaction. It stores the answer under the
// call's request key, if there is one.
func (c *Call) Record(ctx context.Context, tx db.Tx, answer []byte) error {
	if c.Recorder == nil {
		return nil
	}
	return c.Recorder(ctx, tx, answer)
}

// Limits bound each call.
type Limits struct {
	Rows int
	// ResultBytes bounds a result that goes to an agent.
	ResultBytes int
	Timeout     time.Duration
}

// maxRESTResultBytes bounds a result that goes to a program. Unlike an agent it has no context window, so only memory
// matters.
const maxRESTResultBytes = 16 << 20

// DefaultLimits are the limits of an app that sets none.
var DefaultLimits = Limits{Rows: 1000, ResultBytes: 64 << 10, Timeout: 30 * time.Second}

// BytesFor is the largest result that a caller may be sent.
func (l Limits) BytesFor(who *caller.Caller) int {
	if !who.NeedsSmallResults() {
		return max(l.ResultBytes, maxRESTResultBytes)
	}
	return l.ResultBytes
}
