// Package load compiles an app's folder, against its database, into a catalog of actions. Compile calls
// the stages in order; each takes what it needs from the earlier ones and returns what it made.
//
// It serves nothing and opens no connection: package app does both, and calls Compile at start and on each reload.
package load

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authn/identity"
	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/authz/rowsecurity"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/confirm"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/declare/document"
	"github.com/tranquil/tranquil/internal/declare/server"
	"github.com/tranquil/tranquil/internal/declare/statement"
	"github.com/tranquil/tranquil/internal/goext"
	"github.com/tranquil/tranquil/internal/input"
	"github.com/tranquil/tranquil/internal/lang/view"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/load/settings"
	"github.com/tranquil/tranquil/internal/requestkey"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/yamlfile"
)

// Env is what Compile needs from the program that runs it.
type Env struct {
	Settings *settings.Settings
	// Folder is the app's own folder. OpenFolder opens a mount that lies outside it, by the path in the settings.
	Folder     yamlfile.Folder
	OpenFolder func(path string) fs.FS
	Engine     db.Engine
	Log        *slog.Logger
	// Code is what a Go program adds to the app.
	Code goext.Code
	// Transport, if set, carries the external calls of operations in place of the network.
	Transport http.RoundTripper
	// Console says that the console is served, and so needs sign-ins.
	Console bool
	// PrepareTables creates or checks those of Tranquil's own tables that are set up on first use.
	PrepareTables func(context.Context, ...store.TableGroup) error
	// IsScratch says that the database is a stand-in for the app's own, as under `tranquil test`.
	IsScratch bool
	// SchemaVersion is the engine's, from just before the load. It is needed only if the result is to be served.
	SchemaVersion string
	// Previous is the result that a reload is to replace, or nil.
	Previous *Result

	// ObserveRule and Branches, if set, measure the coverage of `tranquil test`.
	ObserveRule func(*rule.Rule, predicate.Predicate)
	Branches    statement.Branches
	// Instrument, if set, may add observers to the finished catalog.
	Instrument func(*action.Catalog)
}

// Compile loads an app. It runs every stage whatever the earlier ones found, so that all mistakes are reported
// at once: the result may be served only if findings has no errors. The error is a failure of the database.
func Compile(ctx context.Context, env Env, findings *lint.Findings) (*Result, error) {
	b, err := newBase(ctx, env, findings)
	if err != nil {
		return nil, err
	}
	authz := compileRules(ctx, b)
	authn, connections := withSignIn(ctx, b, authz, newCallers(b, authz))
	grants := grantRoutes(b, authz)

	methods, generated := modelMethods(b, authz)
	query := queryTools(ctx, b, authz)
	documents := compileDocuments(ctx, b, authz)
	// Servers offer operations, and an approval asks the requester's server, so this one reference points forward.
	var servers server.Set
	operations, requests := compileOperations(ctx, b, authz, authn, &servers)
	declared := join(methods, query, documents, requests, goTools(ctx, b, authz))
	adminAPI, adminTools := compileAdmin(ctx, b, authz, authn, operations)
	declared = join(declared, compactIfCrowded(b, generated.Tools, generated.CompactTools, join(declared, adminTools).main))
	// A named server copies the actions that it offers, so these must be finished first.
	b.code.Mark(declared.actions)
	honourRequestKeys(b, authz, declared.documents)

	declared = join(declared, adminTools)
	declared = join(declared, linkViews(b, declared))
	servers, hosting := compileServers(b, authz, authn, declared, generated.Method, operations)
	signIns, console := consoleSignIns(b, authn)

	all := join(grants, declared, hosting, console, connections, questions(b), housekeeping(b), historyTables(b, authz))
	catalog := newCatalog(b, authn, all, servers)
	offerTasks(catalog, operations)
	checkReviews(b, authz, operations, catalog, all.documents)
	checkRowSecurity(b, authz)
	finishCatalog(b, catalog)

	loaded := &Result{
		Settings: b.Settings, Schema: b.schema, Catalog: catalog, Documents: all.documents, Findings: findings.List(),
		Models: authz.models, Guard: authz.guard, Access: authz.access, Callers: authn, Sessions: authn.Sessions,
		Dialect: b.Engine.Dialect(), Operations: operations, Admin: adminAPI, SignIns: signIns, Tables: all.tables, Workers: all.workers,
		folders: b.folders, policies: authz.policies, stopped: b.stopped, RowSecurity: b.rowSecurity, Desk: b.desk,
	}
	b.stopped.watcher.start(loaded, env)
	return loaded, nil
}

// base is what every stage may use. No stage assigns to it.
type base struct {
	Env
	findings *lint.Findings
	schema   *db.Schema
	reach    *shadow.Reach
	folders  folders
	limits   action.Limits
	code     *goext.Program
	messages *view.Messages
	domains  *input.Domains
	verifier *identity.Verifier
	keys     *requestkey.Store
	desk     *confirm.Desk
	stopped  *stopList

	rowSecurity   *rowsecurity.Mapping
	policyChecker *rowsecurity.Checker
}

func newBase(ctx context.Context, env Env, findings *lint.Findings) (*base, error) {
	schema, err := env.Engine.Schema(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the database's schema: %w", Cause(err))
	}
	checkDatabase(schema, env.Settings, findings)
	s, folders, code := env.Settings, findFolders(env, findings), goext.Load(env.Code, env.Log, findings)
	mapping, checker := compileRowSecurity(ctx, env, schema, findings)
	// Every stage gets the wrappers, so that after-commit hooks and audit lines see every write.
	env.Engine = code.Engine(action.Journaling(checker.Watch(env.Engine)))
	reach := shadow.NewReach(schema, env.Engine.Dialect())
	messages := view.LoadMessages(folders.files("messages", findings), s.I18n.DefaultLocale, findings)
	identityEnv := identity.Env{
		Settings: s.Auth, Tenancy: s.Tenancy, File: s.File, Engine: env.Engine, Log: env.Log, Locale: messages.Choose,
		Schema: schema, Authenticate: code.Authenticate(),
	}
	if env.Previous != nil {
		identityEnv.Earlier = env.Previous.Callers.Verifier
	}
	return &base{
		Env: env, findings: findings, schema: schema, reach: reach, folders: folders, limits: s.CallLimits(), code: code, messages: messages,
		domains:  input.LoadDomains(folders.files("domains", findings), findings),
		verifier: identity.Load(ctx, identityEnv, findings),
		keys:     newRequestKeys(env, schema),
		desk:     newDesk(env, schema, reach),
		stopped:  new(stopList),

		rowSecurity: mapping, policyChecker: checker,
	}, nil
}

// part is what one stage contributes to the app.
type part struct {
	// actions go in the catalog, and main on the main MCP endpoint.
	actions, main []*action.Action
	// unlisted names the tools of main that no list shows.
	unlisted  []string
	documents []*document.Document
	// Of two routes that clash the later is reported, so ownRoutes are registered before routes.
	ownRoutes, routes []action.Route
	closedRoutes      []string
	observers         []action.Observer
	tables            []store.TableGroup
	workers           []Worker
}

func (p *part) add(a *action.Action, onMain bool) {
	p.actions = append(p.actions, a)
	if onMain {
		p.main = append(p.main, a)
	}
}

func join(parts ...part) (all part) {
	for _, p := range parts {
		all.actions = append(all.actions, p.actions...)
		all.main = append(all.main, p.main...)
		all.unlisted = append(all.unlisted, p.unlisted...)
		all.documents = append(all.documents, p.documents...)
		all.ownRoutes = append(all.ownRoutes, p.ownRoutes...)
		all.routes = append(all.routes, p.routes...)
		all.closedRoutes = append(all.closedRoutes, p.closedRoutes...)
		all.observers = append(all.observers, p.observers...)
		all.tables = append(all.tables, p.tables...)
		all.workers = append(all.workers, p.workers...)
	}
	return all
}
