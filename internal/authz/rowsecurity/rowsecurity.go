// Package rowsecurity passes each caller to the database's own row security policies, and reports at load where those
// policies would not work as the author expects. Tranquil's own rules hold on top of them.
package rowsecurity

import (
	"cmp"
	"context"
	"regexp"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/lang/expr"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/value"
	"github.com/tranquil/tranquil/internal/yamlfile"
)

const (
	codeUnchosen lint.Code = "TQL-RLS-1001" // the database's row security policies apply to a table, and the app has no rowSecurity
	codeUnusable lint.Code = "TQL-RLS-1002" // rowSecurity has a role or a setting that cannot be used, or the database has no row security
	codeBypassed lint.Code = "TQL-RLS-1003" // rowSecurity is set, but the policies of a table do not bind the role that runs calls
	codeResource lint.Code = "TQL-RLS-1004" // policies hide the objects of a resource in access.yml from the connection's own user
	// CodeEvaded is exported for the checks of models and statements.
	CodeEvaded lint.Code = "TQL-RLS-1005" // a view, partition, function, cascade or trigger gets past the policies, or they are off
)

// Decl is the key rowSecurity of tranquil.yml.
type Decl struct {
	Role     lint.Text                   `yaml:"role" doc:"The database role as which each call runs. The default is the connection's user."`
	Settings yamlfile.Map[yamlfile.Tree] `yaml:"settings" doc:"For each setting that the policies read, an expression about the caller."`
}

// Mapping turns a caller into a db.Identity.
type Mapping struct {
	role     string
	settings []setting
	// isScratch says that the database has neither the owners nor the privileges of the real one.
	isScratch bool
	// secured holds the tables that have had row security since the server started. It is filled while the app loads.
	secured map[db.TableName]bool
	// unbound lists the tables whose policies did not bind a call when the app loaded. Lint refuses a use of them.
	unbound []db.TableName
}

type setting struct {
	name  string
	value *expr.Expr
}

// customName requires a dot, which none of the server's own settings has.
var customName = regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*)+$`)

// Compile returns nil if there is nothing to pass. decl may be nil.
func Compile(decl *Decl, findings *lint.Findings) *Mapping {
	if decl == nil || decl.Role.Value == "" && len(decl.Settings) == 0 {
		return nil
	}
	m := &Mapping{role: decl.Role.Value, secured: map[db.TableName]bool{}}
	for _, entry := range decl.Settings {
		if !customName.MatchString(entry.Key.Value) {
			findings.Errorf(entry.Key.Pos, codeUnusable, "%q is not the name of a custom setting", entry.Key.Value).
				Hintf("write the name that the policies read, which has a dot in it, such as app.user_id")
		} else if compiled := expr.CompileTree(entry.Value, caller.Scope, findings); compiled != nil {
			m.settings = append(m.settings, setting{name: entry.Key.Value, value: compiled})
		}
	}
	return m
}

// OnScratch is the mapping for a scratch database, whose owner no policy binds. Calls run as the app's role or as a stand-in for
// its database user, or as the owner if there are no policies. It is nil if that leaves nothing to pass.
func (m *Mapping) OnScratch(schema *db.Schema) *Mapping {
	switch {
	case m == nil || !schema.HasRowSecurity:
		return m
	case IsUsedIn(schema):
		return &Mapping{role: cmp.Or(m.role, schema.StandIn), settings: m.settings, isScratch: true}
	case len(m.settings) == 0:
		return nil
	default:
		return &Mapping{settings: m.settings, isScratch: true}
	}
}

// HasRole reports whether calls run as another role than the connection's.
func (m *Mapping) HasRole() bool { return m != nil && m.role != "" }

// identityOf sets every setting, null as the empty text, so that no default of the database stands in for a caller.
func (m *Mapping) identityOf(who *caller.Caller) *db.Identity {
	identity := &db.Identity{Role: m.role, Settings: make([]db.Setting, len(m.settings))}
	identity.IsAnonymous = len(m.settings) > 0 && who.IsAnonymous()
	for i, s := range m.settings {
		v, err := s.value.Eval(who)
		if err != nil {
			return &db.Identity{Err: err}
		}
		identity.Settings[i] = db.Setting{Name: s.name, Value: value.String(v)}
	}
	return identity
}

type mappingKey struct{}

// Enter returns a context whose statements run as a caller. A nil Mapping returns ctx.
func (m *Mapping) Enter(ctx context.Context, who *caller.Caller) context.Context {
	if m == nil {
		return ctx
	}
	return db.WithIdentity(context.WithValue(ctx, mappingKey{}, m), m.identityOf(who))
}

// Observers gives what the pipeline needs to run each call as its caller.
func (m *Mapping) Observers() []action.Observer {
	if m == nil {
		return nil
	}
	return []action.Observer{func(ctx context.Context, _ *action.Action, call *action.Call) (context.Context, func(action.AuditRecord)) {
		return m.Enter(ctx, call.Caller), func(action.AuditRecord) {}
	}}
}

// As switches a call's context to another caller, as when an approval runs as the requester.
func As(ctx context.Context, who *caller.Caller) context.Context {
	m, _ := ctx.Value(mappingKey{}).(*Mapping)
	return m.Enter(ctx, who)
}

// Decides reports whether the database's policies have a say in which rows of a table the callers of this call may see.
func Decides(ctx context.Context, table *db.Table) bool {
	return table.RowSecurity.Enabled && IsOn(ctx)
}

// IsOn reports whether this call passes its callers to the database.
func IsOn(ctx context.Context) bool { return ctx.Value(mappingKey{}) != nil }
