package load

import (
	"context"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authn/callers"
	"github.com/tranquil/tranquil/internal/authn/session"
	"github.com/tranquil/tranquil/internal/authz/access"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/declare/history"
	"github.com/tranquil/tranquil/internal/declare/model"
	"github.com/tranquil/tranquil/internal/declare/security"
	"github.com/tranquil/tranquil/internal/declare/statement"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/requestkey"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/yamlfile"
)

// rules is everything that decides what a caller may reach.
type rules struct {
	env       rule.Env
	access    *access.Model
	policies  *rule.Policies
	models    []*model.Model
	guard     *guard.Guard
	histories history.Logs
	// database and security are what a file's SQL and its security key are compiled against.
	database statement.Env
	security security.Env
}

func (b *base) ruleEnv(access rule.Access) rule.Env {
	return rule.Env{Engine: b.Engine, Schema: b.schema, Access: access, Inspector: b.reach}
}

// compileRules compiles the access model, the policies and the models, each of which may refer to those before it.
func compileRules(ctx context.Context, b *base) *rules {
	// Once on, the guard stays on until a restart, so that deleting the models folder opens no table.
	isGuarded := b.Previous != nil && b.Previous.Guard != nil
	var files []yamlfile.File
	for _, folder := range b.folders {
		files = append(files, folder.OnlyYAMLFiles("models", b.findings)...)
		isGuarded = isGuarded || folder.File("models").Exists()
	}
	decls := model.Resolve(append(model.Read(files, b.findings), b.code.Models()...), b.schema, b.findings)

	r := &rules{env: b.ruleEnv(nil), access: loadAccess(b, decls)}
	r.env.Observe = b.ObserveRule
	if r.access != nil { // a nil pointer would make a non-nil interface
		r.env.Access = r.access
	}
	r.policies = rule.CompilePolicies(ctx, b.code.Policies(b.Settings.Policies), r.env, b.findings)
	r.models, r.guard = model.Compile(ctx, decls, model.Env{
		Engine: b.Engine, Schema: b.schema, Policies: r.policies, Access: r.env.Access, Observe: b.ObserveRule,
		TenantColumn: b.Settings.Tenancy.Column, Domains: b.domains, FilteredInGo: b.code.Filtered(),
	}, b.findings)
	if !isGuarded && len(r.models) == 0 {
		r.guard = nil
	}
	r.database = statement.Env{
		Engine: b.Engine, Schema: b.schema, AppSchema: b.policyChecker.AppSchema, Guard: r.guard, Limits: b.limits, Branches: b.Branches,
		Reach: b.reach, KeyIsSecret: model.KeyLooksSecret,
	}
	r.security = security.Env{Default: b.Settings.Security, Policies: r.policies}

	// The models' rules ask the access model and Go code, and both of those hook into the models' writes. That cycle
	// is closed here, so the guard is complete before any statement is compiled against it.
	if r.access != nil {
		r.access.Attach(ctx, r.guard, rule.Scope{Env: b.ruleEnv(nil), Policies: r.policies}, b.findings)
		r.database.Watch = r.access.WatchSQL
	}
	b.code.Attach(ctx, r.database)
	r.histories = history.Attach(r.models,
		history.Env{Settings: b.Settings.History, Engine: b.Engine, Schema: b.schema, Reach: b.reach, Guard: r.guard}, b.findings)
	return r
}

// loadAccess returns nil in an app without an access.yml.
func loadAccess(b *base, decls []*model.Decl) *access.Model {
	file, found := b.folders.own().FindYAML("access", b.findings)
	if !found {
		return nil
	}
	var tables []access.Objects
	for _, decl := range decls {
		if decl.Resource.IsSet() {
			tables = append(tables, access.Objects{Resource: decl.Resource, Table: decl.Table, Key: decl.KeyColumns()})
		}
	}
	env := access.Env{Engine: b.Engine, Schema: b.schema, Log: b.Log, ListsAllGrants: b.rowSecurity.HasRole()}
	return access.Load(file, tables, env, b.findings)
}

func newCallers(b *base, authz *rules) *callers.Resolver {
	var sessions *session.Store
	if authz.access != nil {
		locale := func(acceptLanguage string) string { return b.messages.Choose("", acceptLanguage) }
		sessions = session.NewStore(session.Env{Engine: b.Engine, Access: authz.access, Locale: locale})
	}
	return &callers.Resolver{
		Verifier: b.verifier, Auth: b.Settings.Auth, Access: authz.access, Sessions: sessions, Database: b.Engine,
		Timeout: b.limits.Timeout,
	}
}

// grantRoutes gives the routes that list, add and revoke grants.
func grantRoutes(b *base, authz *rules) part {
	if authz.access == nil {
		return part{}
	}
	p := sweptTables(b, store.AccessTables, authz.access.Sweep)
	p.routes, p.observers = authz.access.Routes(), []action.Observer{access.Observe}
	for _, route := range p.routes {
		if !route.Action.ReadOnly {
			b.keys.Honour(route.Action, requestkey.Scope{Name: route.Action.Name})
		}
	}
	return p
}

// ModelsIn reads the models of a folder whose tables exist, whatever else is wrong there.
func ModelsIn(folder yamlfile.Folder, schema *db.Schema) []*model.Decl {
	var ignored lint.Findings
	return model.Resolve(model.Read(folder.YAMLFiles("models", &ignored), &ignored), schema, &ignored)
}
