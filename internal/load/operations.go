package load

import (
	"context"
	"slices"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authn/callers"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/declare/document"
	"github.com/tranquil/tranquil/internal/declare/operation"
	"github.com/tranquil/tranquil/internal/declare/server"
	"github.com/tranquil/tranquil/internal/goext"
	"github.com/tranquil/tranquil/internal/outbox"
	"github.com/tranquil/tranquil/internal/store"
)

// compileOperations gives the operations, with the workers that send their external calls. The set is nil if the app
// needs none. servers is read only when a request is approved, by which time it has been filled in.
func compileOperations(ctx context.Context, b *base, authz *rules, authn *callers.Resolver, servers *server.Set) (*operation.Set, part) {
	files, integrations := b.folders.files("operations", b.findings), outbox.CompileIntegrations(b.Settings.Integrations, b.findings)
	// After a deploy removes the last operation, its calls must still be sent and its receipts read.
	hasLeftovers := store.HasRequests(b.schema) && (len(integrations) > 0 || authz.access != nil)
	if len(files)+len(b.Code.Bodies) == 0 && !hasLeftovers {
		return nil, part{}
	}
	var set *operation.Set
	resume := func(ctx context.Context, was *caller.Caller, operationID string) (*caller.Caller, error) {
		if op := set.Find(operationID); op != nil && b.stopped.has(op.Tool) {
			return nil, errStopped
		}
		who, err := authn.Resume(ctx, was)
		if err != nil {
			return nil, err
		}
		return who, servers.CheckRequester(who, operationID)
	}
	set = operation.Load(ctx, files, operation.Env{
		Settings: b.Settings.Operations, Database: authz.database, Security: authz.security, Domains: b.domains, Access: authz.access,
		Keys: b.keys, Integrations: integrations, Transport: b.Transport, Log: b.Log, Bodies: b.code.Bodies(ctx), Resume: resume,
		Desk: b.desk, PublicURL: b.Settings.PublicURL.Value,
		WatchSchema: func(ctx context.Context, tool *action.Action) context.Context {
			return b.stopped.watcher.of(tool).into(ctx)
		},
	}, b.findings)
	b.code.Fit(set.All)
	authn.Sessions.TrackRequests()

	p := part{
		tables:  []store.TableGroup{store.RequestTables, store.MessageTables},
		workers: []Worker{set.Outbox.Run, func(_, current context.Context) { set.Sweep(current) }},
	}
	var ids []string
	for _, op := range set.All {
		ids = append(ids, op.ID)
		p.add(b.stopped.wrap(op.Tool), op.OnMain)
		if op.OnMain {
			p.add(b.stopped.wrap(op.Status), true)
		}
	}
	if authz.access != nil {
		authz.access.SetOperations(ids)
	}
	p.ownRoutes = set.Routes()
	return set, p
}

// offerTasks lets a requester follow and cancel a request that waits. operations may be nil.
func offerTasks(catalog *action.Catalog, operations *operation.Set) {
	if operations != nil && operations.HasReviews() {
		catalog.ReadTask, catalog.CancelTask = operations.ReadTask, operations.CancelTask
	}
}

// checkReviews reports the ways around a review, and so needs everything that the app offers.
func checkReviews(b *base, authz *rules, operations *operation.Set, catalog *action.Catalog, documents []*document.Document) {
	if operations == nil {
		return
	}
	if bypasses := operations.Bypasses(); bypasses != nil {
		bypasses.Check(catalog, authz.models, documents, b.findings)
		writes := func(tool goext.Tool) bool { return !tool.Action.ReadOnly }
		bypasses.CheckBodies(len(b.Code.Hooks) > 0 || slices.ContainsFunc(b.Code.Tools, writes), b.findings)
		b.code.GuardReviews(bypasses)
	}
}
