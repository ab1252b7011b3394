package operation

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/access"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/confirm"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/declare/security"
	"github.com/tranquil/tranquil/internal/declare/statement"
	"github.com/tranquil/tranquil/internal/input"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/outbox"
	"github.com/tranquil/tranquil/internal/requestkey"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/value"
	"github.com/tranquil/tranquil/internal/yamlfile"
)

const (
	defaultRetention = 30 * 24 * time.Hour
	defaultMaxWait   = 7 * 24 * time.Hour
	sweepInterval    = time.Hour
)

// Settings is `operations:` in the app's settings.
type Settings struct {
	Retention time.Duration `yaml:"retention" doc:"How long a request key and its answer are kept. The default is 30d."`
	MaxWait   time.Duration `yaml:"maxWait" doc:"How long a request can be approved on the claims of its user's token. The default is 7d."`
}

// Kept is how long a key and its answer are kept.
func (s Settings) Kept() time.Duration { return cmp.Or(s.Retention, defaultRetention) }

// Env is what operations need of the app.
type Env struct {
	Settings Settings
	Database statement.Env
	Security security.Env
	Domains  *input.Domains
	Keys     *requestkey.Store
	Desk     *confirm.Desk
	// Access is nil in an app without an access model.
	Access       *access.Model
	Integrations []*outbox.Integration
	// Transport, if set, replaces the network for the outbox, as in a test suite.
	Transport http.RoundTripper
	// Resume gives the caller of an earlier request, with the rights that they have now.
	Resume func(ctx context.Context, was *caller.Caller, operationID string) (*caller.Caller, error)
	// WatchSchema gives the context that a call of an operation's tool would have, in which a change of the schema is noticed.
	WatchSchema func(ctx context.Context, tool *action.Action) context.Context
	// PublicURL is that of the settings. It may be empty.
	PublicURL string
	// Bodies holds Go code, by the id of its operation.
	Bodies map[string]Body
	Log    *slog.Logger
}

// Set is an app's operations, with the actions that they share.
type Set struct {
	All    []*Operation
	Outbox *outbox.Outbox

	// Withdraw, ReadTask and CancelTask are for requesters.
	Withdraw, ReadTask, CancelTask *action.Action
	// ListReviews, PreviewReview, Approve and Reject are for reviewers.
	ListReviews, PreviewReview, Approve, Reject *action.Action
	// These are for admins, and have no route.
	ListRequests, ReadRequest, ListCalls, RetryCall, DismissCall *action.Action

	env      Env
	engine   db.Engine
	tables   *store.Store
	loadedAt time.Time
}

// Load compiles the files under operations/.
func Load(ctx context.Context, files []yamlfile.File, env Env, findings *lint.Findings) *Set {
	s := &Set{env: env, engine: env.Database.Engine, tables: store.New(env.Database.Engine), loadedAt: time.Now()}
	s.Outbox = outbox.New(outbox.Options{
		Engine: s.engine, Integrations: env.Integrations, Transport: env.Transport, Log: env.Log,
		Publish: s.publish, PublishTimeout: env.Database.Limits.Timeout,
	})
	for _, file := range files {
		op := s.compile(ctx, file, findings)
		if op == nil {
			continue
		}
		if earlier := s.Find(op.ID); earlier != nil {
			findings.Errorf(op.Tool.Pos, codeBadID, "the operation %q is declared here and in %s", op.ID, earlier.Tool.Pos.File)
			continue
		}
		s.All = append(s.All, op)
	}
	s.addReviewActions()
	s.addRequesterActions()
	s.addAdminActions()
	return s
}

// Find is the operation that has an id, or nil.
func (s *Set) Find(id string) *Operation {
	if i := slices.IndexFunc(s.All, func(op *Operation) bool { return op.ID == id }); i >= 0 {
		return s.All[i]
	}
	return nil
}

// Routes offers the operations and their reviews over HTTP.
func (s *Set) Routes() []action.Route {
	const reviews = "/_tranquil/reviews"
	routes := []action.Route{
		{Method: http.MethodGet, Path: reviews, Action: s.ListReviews},
		{Method: http.MethodPost, Path: reviews + "/{invocation_id}/preview", Action: s.PreviewReview},
		{Method: http.MethodPost, Path: reviews + "/{invocation_id}/approve", Action: s.Approve},
		{Method: http.MethodPost, Path: reviews + "/{invocation_id}/reject", Action: s.Reject},
		{Method: http.MethodPost, Path: reviews + "/{invocation_id}/withdraw", Action: s.Withdraw},
	}
	for _, op := range s.All {
		if path := "/_tranquil/operations/" + op.ID; action.IsToolName(op.ID) {
			routes = append(routes,
				action.Route{Method: http.MethodPost, Path: path, Action: op.endpoint(), Previews: true},
				action.Route{Method: http.MethodGet, Path: path + "/requests/{request_key}", Action: op.receiptEndpoint()})
		}
	}
	return routes
}

// ReceiptsOf lists the receipts of the requests that a session made or replayed, oldest first.
func (s *Set) ReceiptsOf(ctx context.Context, sessionID string) (value.List, error) {
	requests, err := s.tables.RequestsOfSession(ctx, sessionID)
	receipts := make(value.List, len(requests))
	for i, request := range requests {
		receipts[i] = receiptOf(request)
	}
	return receipts, err
}

// Sweep removes finished requests as their time runs out, until ctx ends.
func (s *Set) Sweep(ctx context.Context) {
	retention := s.env.Settings.Kept()
	for ctx.Err() == nil {
		if err := s.tables.RequestsDeleteFinished(ctx, time.Now().Add(-retention)); err != nil && ctx.Err() == nil {
			s.env.Log.ErrorContext(ctx, "cannot remove old requests", "cause", err.Error())
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(max(retention, time.Second), sweepInterval)):
		}
	}
}
