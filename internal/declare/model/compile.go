package model

import (
	"cmp"
	"context"
	"slices"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/input"
	"github.com/tranquil/tranquil/internal/lint"
)

const (
	codeUnknownTable  lint.Code = "TQL-MODEL-1001" // a model's table does not exist, or is one of Tranquil's own
	codeRepeated      lint.Code = "TQL-MODEL-1002" // two models have one name or one table, or a list names something twice
	codeUnknownColumn lint.Code = "TQL-MODEL-1003" // a model names a column that its table lacks
	codeMisfitColumn  lint.Code = "TQL-MODEL-1004" // a column cannot serve as what the model makes it
	codeKey           lint.Code = "TQL-MODEL-1005" // a method needs a key that the table lacks, or a key is given beside a primary key
	codeExclusion     lint.Code = "TQL-MODEL-1006" // an entry of excludeFields hides nothing, or is a near miss of a column
	codePopulate      lint.Code = "TQL-MODEL-1007" // a populate path follows no foreign key, its name is taken, or it goes around a model
	codeBadValue      lint.Code = "TQL-MODEL-1008" // a name, prefix, path or limit cannot be used, or a key has no effect without another
	codeUnwritable    lint.Code = "TQL-MODEL-1009" // the database cannot make, or cannot confirm, a write that the model allows
	codeNoAccess      lint.Code = "TQL-MODEL-1010" // a model names a resource, and the app has no access model
	codeTenancy       lint.Code = "TQL-MODEL-1011" // no table has the tenancy column, or a model has only a near miss of it
	codeNoIndex       lint.Code = "TQL-MODEL-1012" // (warning) a rule finds rows by a column that has no index
	codeSideEffect    lint.Code = "TQL-MODEL-1013" // a write reaches rows past their rules, by a trigger, a cascade, a view or a partition
	codeUseless       lint.Code = "TQL-MODEL-1014" // (warning) a method is offered that can never give anything
	codeOpenPopulate  lint.Code = "TQL-MODEL-1015" // a populate path shows every column, or any tenant's rows, of a table that has no model
	codeFrozenJSON    lint.Code = "TQL-MODEL-1016" // (warning) a bare name in excludeFields keeps the tools from writing a JSON column
	codeLooser        lint.Code = "TQL-MODEL-1017" // a view, a partition or an index shows a table's rows or columns under looser rules
	codeIdleWaiver    lint.Code = "TQL-MODEL-1018" // (warning) unguarded names a table that the model does not reach past its rules
)

// Env is what models are compiled against.
type Env struct {
	Engine   db.Engine
	Schema   *db.Schema
	Policies *rule.Policies
	// Access is nil in an app without an access model.
	Access rule.Access
	// Observe is passed on to rule.Env.
	Observe func(*rule.Rule, predicate.Predicate)
	// TenantColumn is tenancy.column, if the settings have it.
	TenantColumn lint.Text
	Domains      *input.Domains
	// FilteredInGo names the models whose rows Go code narrows further, once they are compiled.
	FilteredInGo []string
}

// Compile checks and compiles models, calling Resolve first. Even after errors it returns a usable guard, which has each model
// whose table exists, and in which a rule with an error denies.
func Compile(ctx context.Context, decls []*Decl, env Env, findings *lint.Findings) ([]*Model, *guard.Guard) {
	all := &app{Env: env, ctx: ctx, findings: findings, byTable: map[db.TableName]*compiler{}, byName: map[string]*compiler{}}
	all.tables, all.reach = indexTables(env.Schema), shadow.NewReach(env.Schema, env.Engine.Dialect())
	var models []*Model
	var guardedModels []*guard.Model
	for _, decl := range Resolve(decls, env.Schema, findings) {
		c := all.add(decl)
		models, guardedModels = append(models, c.model), append(guardedModels, c.guard)
	}
	for _, c := range all.models {
		c.hideColumns()
		c.compileWaiver()
		c.compileShape()
		c.compileRules()
		c.compileFields()
		c.compileDerived()
		c.compileWrites()
		c.compileSurface()
		c.compileConfirm()
	}
	all.breakCircles()
	g := guard.New(env.Engine.Dialect(), guardedModels...)
	for _, c := range all.models {
		c.compilePopulate()
		c.compileExclusions()
		c.compileReferences()
		c.compileTies()
		c.markSecretKey()
		c.compileBuried()
		c.checkFallibleRules()
		c.checkScans()
		c.checkMethods()
		c.checkObstacles()
		c.checkIndexes()
	}
	all.checkTenancy()
	for _, c := range all.models {
		c.checkEvasions()
		c.checkCasts()
		c.checkSources()
		c.checkEffects()
		c.finishWaiver()
	}
	return models, g
}

// app is what the models of one app share while they compile.
type app struct {
	Env
	ctx      context.Context
	findings *lint.Findings
	models   []*compiler
	byTable  map[db.TableName]*compiler
	byName   map[string]*compiler
	tables   tables
	reach    *shadow.Reach
}

// compiler compiles one model.
type compiler struct {
	*app
	decl   *Decl
	table  *db.Table
	model  *Model
	guard  *guard.Model
	waiver waiver
	// lineages is nil unless the table is a view.
	lineages map[*db.Column]shadow.Lineage
}

func (a *app) add(decl *Decl) *compiler {
	model := &guard.Model{Name: decl.Name.Value, Table: decl.Table, AllowAnonymous: decl.AllowAnonymous, KeepsHistory: decl.History.Value}
	model.Fragile = a.reach.Fragility(decl.Table)
	model.Fallible = shadow.Fallible(decl.Table, a.Engine.Dialect())
	c := &compiler{app: a, decl: decl, table: decl.Table, guard: model, model: &Model{
		Name:        decl.Name.Value,
		Description: cmp.Or(decl.Description.Value, decl.Table.Comment),
		Pos:         decl.Name.Pos,
		Guard:       model,
		HistoryPos:  decl.History.Pos,
		Columns:     columnsOf(decl.Table, decl.KeyColumns()),
		Sources:     []lint.Text{decl.Source},
	}}
	a.models, a.byTable[decl.Table.TableName], a.byName[decl.Name.Value] = append(a.models, c), c, c
	return c
}

// column finds a column of the model's own table. It returns nil if the name is not set, or after reporting that it is unknown.
func (c *compiler) column(name lint.Text) *db.Column {
	if !name.IsSet() {
		return nil
	}
	return c.columnOf(c.table, name)
}

func (a *app) columnOf(table *db.Table, name lint.Text) *db.Column {
	column := table.Column(name.Value)
	if column == nil {
		a.findings.Errorf(name.Pos, codeUnknownColumn, "%s has no column %q", table.Name, name.Value).
			Suggest(name.Value, table.ColumnNames())
	}
	return column
}

// pick finds some of a table's columns, each once.
func (a *app) pick(table *db.Table, from Columns, names []lint.Text) Columns {
	var picked Columns
	for _, name := range names {
		if a.columnOf(table, name) != nil && !slices.Contains(picked, from.Named(name.Value)) {
			picked = append(picked, from.Named(name.Value))
		}
	}
	return picked
}
