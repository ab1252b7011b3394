package mcp

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync/atomic"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/room"
	"github.com/tranquil/tranquil/internal/value"
)

// server answers the requests of one action.Server, whatever the transport. It never changes.
type server struct {
	offered  *action.Server
	pipeline *action.Pipeline
	changes  *Changes
	// answers is nil unless a tool of the catalog may ask its user, and mayAsk says that one of this server may.
	answers   action.Answers
	mayAsk    bool
	publicURL string
	// readTask and cancelTask are nil unless requests can wait for review.
	readTask, cancelTask *action.Action
	// open says that discovery is open. It never is where tools depend on the caller.
	open bool

	// actions are the tools, resources and prompts together.
	actions   []*action.Action
	resources resourceIndex
	// lists are those of "tools", "resources" and "prompts" that hold something.
	lists     []string
	completes bool
	// offersSignIn says that the tool sign_in exists.
	offersSignIn bool
	info         value.Object
	capabilities value.Object
	// modernMembers end every result in the modern revision, and listMembers every list there.
	modernMembers, listMembers []byte
}

func newServer(catalog *action.Catalog, offered *action.Server, options Options) *server {
	s := &server{
		offered:   offered,
		pipeline:  catalog.Pipeline,
		changes:   options.Changes,
		answers:   catalog.Answers,
		mayAsk:    slices.ContainsFunc(offered.Tools, func(a *action.Action) bool { return a.MayAsk }),
		publicURL: options.PublicURL,
		open:      options.OpenDiscovery && !offered.IsOfSessions(),
		actions:   slices.Concat(offered.Tools, offered.Resources, offered.Prompts),
		resources: newResourceIndex(offered.Resources),
	}
	if slices.ContainsFunc(offered.Tools, (*action.Action).RequestsOperation) {
		s.readTask, s.cancelTask = catalog.ReadTask, catalog.CancelTask
	}
	s.describe(catalog.Name, options.Version)
	return s
}

// sender is what a transport knows of where a message came from.
type sender struct {
	credentials caller.Credentials
	// unreadable is set where credentials were shown in a form that holds no bearer token.
	unreadable error

	requestID, traceParent, traceState, requestKey string

	overHTTP bool
	// version is the revision that an HTTP header names, and agreed the one that initialize settled on.
	version string
	agreed  atomic.Pointer[string]
	// retryAfter is the wait, in seconds, that a refused call asks of the sender.
	retryAfter atomic.Int32

	// asks says that a client of 2025 can ask its user, and waiting counts the calls that wait for it to. gone, if set, is
	// closed when it can send no more.
	asks    atomic.Bool
	waiting atomic.Int32
	gone    <-chan struct{}

	// running holds the requests that this sender can cancel, under scope. It may be nil.
	running *running
	scope   string
}

// exchange is one request of an identified caller.
type exchange struct {
	*request
	from *sender
	who  *caller.Caller
}

// reply appends the answer to a message that has been admitted, and gives the error if that is all
// it is. It appends nothing if no answer is wanted.
func (s *server) reply(ctx context.Context, msg message, from *sender, who *caller.Caller, dst []byte) ([]byte, *rpcError) {
	if msg.batch {
		return s.replyToBatch(ctx, msg.requests, from, who, dst), nil
	}
	if !msg.single().wantsAnswer() {
		s.passOn(ctx, who, msg.single().answer)
		return dst, nil
	}
	return s.answer(ctx, exchange{msg.single(), from, who}, dst)
}

// replyToBatch answers in order. Each request after the first has its caller identified afresh, so
// that a revoke holds on the next call here too.
func (s *server) replyToBatch(ctx context.Context, requests []request, from *sender, who *caller.Caller, dst []byte) []byte {
	const first, later = '[', ','
	separator := byte(first)
	for i := range requests {
		req := &requests[i]
		if !req.wantsAnswer() || ctx.Err() != nil {
			continue
		}
		dst = append(dst, separator)
		var failed *rpcError
		if room.Await(ctx, len(dst)) != nil {
			failed = stoppedBy(room.ErrFull)
		} else if separator == later {
			who, failed = s.identify(ctx, from)
		}
		separator = later
		if failed != nil {
			dst = failed.appendTo(dst, req.id)
			continue
		}
		ctx, done := from.track(ctx, req)
		dst, _ = s.answer(ctx, exchange{req, from, who}, dst)
		done()
	}
	if separator == first {
		return dst
	}
	return append(dst, ']')
}

// answer appends the response to one request.
func (s *server) answer(ctx context.Context, x exchange, dst []byte) ([]byte, *rpcError) {
	if failed := x.check(); failed != nil {
		return failed.appendTo(dst, x.id), failed
	}
	result, failed := s.dispatch(ctx, x, append(openResponse(dst, x.id), `"result":{`...))
	if failed != nil {
		return failed.appendTo(dst, x.id), failed
	}
	if x.isModern() {
		result = value.AppendString(append(result, `"resultType":`...), cmp.Or(x.resultType, "complete"))
		result = append(append(result, ','), s.modernMembers...)
	}
	return append(closeObject(result), '}'), nil
}

// dispatch appends the members of a request's result, each with a comma after it.
func (s *server) dispatch(ctx context.Context, x exchange, dst []byte) (_ []byte, failed *rpcError) {
	defer s.contain(ctx, &failed)
	switch method := x.method; {
	case method == methodCallTool:
		return s.callTool(ctx, x, dst)
	case method == "tools/list": // some clients ask whatever the capabilities say
		return s.list(x, dst, "tools", s.listedTools(x.who), describeTool)
	case method == methodRead:
		return s.readResource(ctx, x, dst)
	case method == "resources/list" && s.has("resources"):
		return s.list(x, dst, "resources", s.resources.fixed, describeResource)
	case method == "resources/templates/list" && s.has("resources"):
		return s.list(x, dst, "resourceTemplates", s.resources.templated, describeTemplate)
	case method == methodGetPrompt:
		return s.getPrompt(ctx, x, dst)
	case method == "prompts/list" && s.has("prompts"):
		return s.list(x, dst, "prompts", s.offered.Prompts, describePrompt)
	case method == methodComplete && s.completes:
		return s.complete(x, dst)
	case isTaskMethod(method) && x.isModern() && s.readTask != nil:
		return s.onTask(ctx, x, dst)
	case method == "server/discover" && x.isModern():
		return s.discover(dst), nil
	case method == methodInitialize && !x.isModern():
		return s.initialize(x, dst), nil
	case method == "ping" && !x.isModern():
		return dst, nil
	default:
		return nil, noSuchMethod(x.request)
	}
}

func (s *server) has(list string) bool { return slices.Contains(s.lists, list) }

// list appends, as one page, what the caller is shown of some actions.
func (s *server) list(
	x exchange, dst []byte, name string, actions []*action.Action, describe func(*action.Action, *caller.Caller) value.Object,
) ([]byte, *rpcError) {
	if x.params.Text("cursor") != "" {
		return nil, badParams("A list comes as one page. Send no cursor.")
	}
	shown := make(value.List, 0, len(actions))
	for _, a := range actions {
		if a == signInTool || (s.open || a.Gate(x.who) == nil) && (a.ReadOnly || !x.who.IsReadOnly()) {
			shown = append(shown, describe(a, x.who))
		}
	}
	dst = appendMembers(dst, member(name, shown))
	if x.isModern() {
		dst = append(dst, s.listMembers...)
	}
	return dst, nil
}

// contain turns a panic into one request's error. An app's own Go code also runs outside the
// pipeline, in a gate or an authenticator, and over stdio nothing else would keep the process alive.
func (s *server) contain(ctx context.Context, failed **rpcError) {
	if cause := recover(); cause != nil {
		*failed = s.broken(ctx, &action.Panic{Value: fmt.Sprint(cause), Stack: debug.Stack()})
	}
}

// broken logs a fault that no audit line holds.
func (s *server) broken(ctx context.Context, err error) *rpcError {
	s.pipeline.Log.ErrorContext(ctx, "MCP request failed", "cause", err.Error())
	return stoppedBy(fault.From(err))
}
