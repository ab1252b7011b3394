// Package adhoc makes the tools query and schema, with which an agent writes SQL of its own.
//
// The agent's text never reaches the database. Package resolve checks it against the tables and
// columns that the caller may see, and package printer writes a new statement over the guard's relations.
package adhoc

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/declare/model"
	"github.com/tranquil/tranquil/internal/declare/security"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/input"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/yamlfile"
)

const (
	codeNoPolicy     lint.Code = "TQL-QUERY-1001" // query has no policy
	codeUnknownModel lint.Code = "TQL-QUERY-1002" // query names a model that does not exist, or that has no list rule
	codeNoModels     lint.Code = "TQL-QUERY-1003" // (warning) query covers no model

	defaultTimeout = 10 * time.Second
)

// Decl is the query key of tranquil.yml.
type Decl struct {
	yamlfile.Place
	Policy  rule.Decl     `yaml:"policy" doc:"Who may write SQL: the name of a policy, or a rule. Required."`
	Models  []lint.Text   `yaml:"models" doc:"The models whose tables can be queried. The default is those with an aggregate tool."`
	Timeout time.Duration `yaml:"timeout" doc:"The longest that a query may take. The default is 10s, and limits.timeout caps it."`
	UI      lint.Text     `yaml:"ui" doc:"The view that draws a result: table, bar, line, or the uri of a declared view."`
}

// Env is what the tools run on.
type Env struct {
	Rules    rule.Env
	Policies *rule.Policies
	Models   []*model.Model
	Limits   action.Limits
}

// Set is the actions of the two tools.
type Set struct {
	Tools  []*action.Action
	Routes []action.Route
}

// service is the state that the two tools share.
type service struct {
	engine        db.Engine
	defaultSchema string
	security      *security.Security
	models        []*model.Model
	limits        action.Limits
	timeout       time.Duration
	share         *share
	// facts holds those of each stored column.
	facts map[modelColumn]columnFacts
	// cleared holds the statements that the engine has confirmed to read no table but through the guard.
	cleared *lru.Cache[string, struct{}]
	// plans holds the latest plans for each shape of text, newest first. No list is changed once it is there.
	plans *lru.Cache[planKey, []*plan]
}

func newService(engine db.Engine, schema *db.Schema, models []*model.Model, limits action.Limits) *service {
	s := &service{engine: engine, defaultSchema: schema.Default, models: models, limits: limits, share: newShare(engine.Readers())}
	s.cleared, _ = lru.New[string, struct{}](keptVerdicts) // only a size below 1 fails
	s.plans, _ = lru.New[planKey, []*plan](keptShapes)
	s.facts = map[modelColumn]columnFacts{}
	for _, m := range models {
		for _, column := range m.Guard.Table.Columns {
			s.facts[modelColumn{m, column}] = s.factsOf(m, column)
		}
	}
	return s
}

// Build makes the tools. It makes none for a nil decl.
func Build(ctx context.Context, decl *Decl, env Env, findings *lint.Findings) Set {
	if decl == nil {
		return Set{}
	}
	policy := compilePolicy(ctx, decl, env, findings)
	s := newService(env.Rules.Engine, env.Rules.Schema, chooseModels(decl, env.Models, findings), env.Limits)
	s.security, s.timeout = policy, cmp.Or(decl.Timeout, defaultTimeout)

	queryTool := s.tool(decl, "query", queryDescription, s.query, &input.Field{
		Name: "sql", Type: input.String, Required: true, Description: "One SELECT.", Widget: "textarea",
	})
	queryTool.ViewURI, queryTool.ViewPos = decl.UI.Value, decl.UI.Pos
	schemaTool := s.tool(decl, "schema", schemaDescription, action.Simple(s.describe),
		&input.Field{Name: "tables", Type: input.Array, Items: &input.Field{Type: input.String}, Description: "Only these tables."},
		&input.Field{Name: "search", Type: input.String, Description: "Only tables whose names, columns or comments hold all these words."})
	schemaTool.Pos = cmp.Or(decl.Policy.Pos(), decl.Pos) // a suite's coverage tells tools apart by their places
	return Set{Tools: []*action.Action{queryTool, schemaTool}, Routes: []action.Route{
		{Method: http.MethodPost, Path: "/_tranquil/query", Action: queryTool, OffersCSV: true},
		{Method: http.MethodGet, Path: "/_tranquil/schema", Action: schemaTool},
	}}
}

const (
	queryDescription = "Runs one read-only SELECT, in PostgreSQL's dialect, over the rows and columns that you may see. " +
		"Call schema first for the tables. Joins, subqueries, WITH, window functions and the usual functions for text, numbers, " +
		"dates, arrays and JSON all work. Times are in UTC. " +
		"Let the query count, add up and sort: a long result is cut, and marked truncated."
	schemaDescription = "Lists the tables that query can read, with their columns, types and comments. " +
		"PK marks the key, and -> the column that a column refers to."
)

func (s *service) tool(decl *Decl, name, description string, run action.RunFunc, fields ...*input.Field) *action.Action {
	tool := &action.Action{
		Name: name, Kind: action.Tool, Description: description, Pos: decl.Pos, ReadOnly: true, Idempotent: true,
		Gate: s.gate, Input: action.Fixed(fields), Run: run,
		Admit: func(ctx context.Context, call *action.Call) error {
			return s.security.Confirm(ctx, s.engine, call.Caller)
		},
		Facts: action.Facts{Origin: action.FromQuery},
	}
	s.security.AddTo(&tool.Facts)
	tool.Facts.Access = "policy " + s.security.Policy.String()
	for _, m := range s.models {
		tool.Facts.Sources = append(tool.Facts.Sources, m.Sources...)
		if name == "query" {
			tool.Facts.Read(m.Guard.Table.Name)
			tool.Facts.Uses = append(tool.Facts.Uses, action.Use{Model: m.Name, Method: string(guard.List)})
			tool.Facts.Explain = s.explain
		}
	}
	return tool
}

// gate keeps sessions out. A session is issued a fixed set of reads, and SQL of its own would be any read.
func (s *service) gate(who *caller.Caller) error {
	if who.Session != nil {
		return fault.Denied("a caller that is no session")
	}
	return s.security.Gate(who)
}

// compilePolicy takes the name of a policy before it takes the same text for a rule.
func compilePolicy(ctx context.Context, decl *Decl, env Env, findings *lint.Findings) *security.Security {
	// The policy alone decides, so that a rule such as IsAny can let in a caller with no token.
	s := &security.Security{Declared: true, Public: true, PolicyName: "of query"}
	switch name := decl.Policy.A; {
	case decl.Policy.IsEmpty():
		findings.Errorf(decl.Pos, codeNoPolicy, "query must say who may write SQL").
			Hintf("add `policy: IsAuthenticated`, or the name of a policy")
		s.Policy = rule.Func("nobody", func(*caller.Caller) bool { return false })
	case name != nil && slices.Contains(env.Policies.Names(), name.Value):
		s.Policy, s.PolicyName = env.Policies.Named(*name, findings), name.Value
	default:
		s.Policy = rule.Compile(ctx, decl.Policy, rule.Scope{Env: env.Rules, Policies: env.Policies}, findings)
		s.PolicyName = s.Policy.String()
	}
	return s
}

func chooseModels(decl *Decl, all []*model.Model, findings *lint.Findings) (chosen []*model.Model) {
	var names []string
	for _, m := range all {
		names = append(names, m.Name)
		if slices.Contains(lint.Values(decl.Models), m.Name) || decl.Models == nil && slices.Contains(m.Tools, guard.Aggregate) {
			chosen = append(chosen, m)
		}
	}
	for _, name := range decl.Models {
		if at := slices.Index(names, name.Value); at < 0 {
			findings.Errorf(name.Pos, codeUnknownModel, "there is no model %q", name.Value).Suggest(name.Value, names)
		} else if !all[at].Guard.Offers(guard.List) {
			findings.Errorf(name.Pos, codeUnknownModel, "%s has no list rule, which says who may query it", name.Value).
				Hintf("add one to its model, as in `permissions: {list: IsAuthenticated, read: IsOwner}`")
		}
	}
	if len(chosen) == 0 && len(decl.Models) == 0 {
		findings.Warnf(decl.Pos, codeNoModels, "query has no table to read").
			Hintf("list some under `models`, or add aggregate to a model's mcp.methods")
	}
	return chosen
}
