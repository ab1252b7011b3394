package statement

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/lang/expr"
	"github.com/tranquil/tranquil/internal/lang/twoway"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
	"github.com/tranquil/tranquil/internal/yamlfile"
)

// Env is the database against which statements are compiled and run.
type Env struct {
	Engine db.Engine
	Schema *db.Schema
	// Reach is that of the Schema.
	Reach *shadow.Reach
	// AppSchema, if set, has the privileges of the statements that run as the app, where those differ from a caller's.
	AppSchema *db.Schema
	// Guard is nil in an app with no models.
	Guard  *guard.Guard
	Limits action.Limits
	// KeyIsSecret says which tables' keys must stay out of the audit log. If it is nil, all do.
	KeyIsSecret func(*db.Table) bool
	// Branches may be nil.
	Branches Branches
	// Watch gives what must run before and after SQL that writes some tables. It may be nil, and so may each of its results.
	Watch func(sql string, tables []db.TableName) (before, after func(context.Context, guard.Writer) error)
}

// Branches records test coverage. It is told of each branch that a statement has, and of each that a call takes.
type Branches interface {
	twoway.BranchObserver
	HasBranch(lint.Pos)
}

// Site describes where a statement is used, and what it may do there.
type Site struct {
	// File is the document, beside which SQL files are found.
	File yamlfile.File
	// Scope is the type of the names that the statement may bind.
	Scope value.Type
	// Optional names the inputs that may be absent.
	Optional []string
	// Writes allows the statement to write, as a step does.
	Writes bool
	// ControlsWrite says that a write depends on what the statement reads.
	ControlsWrite bool
	// AsApp lets the statement see every row. It is still linted, so a direct write to a model's table still needs a reason.
	AsApp bool
	// WriteCode, if set, is the code under which a write is reported where none is allowed.
	WriteCode lint.Code
}

func (s Site) reportWrite(pos lint.Pos, findings *lint.Findings) {
	code := s.WriteCode
	if code == "" {
		code = codeSourceWrites
	}
	findings.Errorf(pos, code, "a source only reads, but this one writes, locks or is not a query").
		Hintf("a write belongs in a tool's or an operation's `steps: [{id: NAME, sql: …}]`")
}

// Compile checks a block against the database. It returns nil after an error.
func Compile(ctx context.Context, decl *Decl, site Site, env Env, findings *lint.Findings) *Statement {
	errorsBefore := findings.Errors()
	decl.check(site, findings)
	dialect := env.Engine.Dialect()
	source, ok := decl.source(site.File, dialect.Name(), findings)
	if !ok {
		return nil
	}
	scope := twoway.Scope{Names: site.Scope, Optional: site.Optional, Params: map[string]*expr.Expr{}}
	if site.ControlsWrite {
		scope.Absence = twoway.AbsentIsRefused
	}
	for _, param := range decl.Params {
		if scope.Params[param.Key.Value] = expr.Compile(param.Value, site.Scope, findings); scope.Params[param.Key.Value] == nil {
			ok = false
		}
	}
	if !ok {
		return nil
	}
	template := twoway.Parse(source, dialect.Syntax(), scope, findings)
	if template == nil {
		return nil
	}
	s := &Statement{Pos: decl.Pos, decl: decl, template: template, guard: env.Guard, writes: site.Writes, asApp: site.AsApp}
	if env.Branches != nil {
		s.observer = env.Branches
		for _, branch := range template.Branches() {
			env.Branches.HasBranch(branch)
		}
	}
	s.prepare(ctx, site, env.Engine, findings)
	if site.Writes {
		s.findEffects(env)
	}
	s.checkObstacles(ctx, env, findings)
	s.checkEvasions(env, findings)
	s.checkHistory(env, findings)
	s.checkHistoryTable(env, findings)
	if findings.Errors() == errorsBefore && !s.IsTrusted() {
		request := shadow.Request{Template: template, Pos: decl.Pos, ControlsWrite: site.ControlsWrite && !site.AsApp, AsApp: site.AsApp}
		if decl.Unguarded != nil {
			request.Unguarded = decl.Unguarded.Tables
		}
		if decl.Guarded != nil {
			request.DeclaredGuarded = decl.Guarded.Tables
		}
		s.Shadow = shadow.Check(ctx, env.Guard, env.Engine, env.Reach, request, findings)
		s.findTrustedCalls(env)
	}
	if findings.Errors() > errorsBefore || s.Shadow == nil && !s.IsTrusted() {
		return nil
	}
	if len(s.Writes) > 0 {
		s.journaled = s.planJournal(env)
		s.planReturning(ctx, env)
	}
	if env.Watch != nil && len(s.Writes) > 0 {
		s.before, s.after = env.Watch(source.Value, s.Writes)
	}
	return s
}

// prepare has the database check each variant, and records the statement's columns and the tables that it touches.
func (s *Statement) prepare(ctx context.Context, site Site, engine db.Engine, findings *lint.Findings) {
	variants, all := s.template.Variants()
	if !all {
		s.reportManyBranches(findings)
	}
	for _, variant := range variants {
		description, err := db.DescribeAuthored(ctx, engine, variant.SQL)
		if err != nil {
			s.reportRefusal(variant, err, findings)
			continue
		}
		if !description.ReadOnly && !site.Writes {
			site.reportWrite(s.Pos, findings)
		}
		s.cautions |= description.Cautions
		s.learnColumns(description.Columns, findings)
		s.Reads, s.Writes = union(s.Reads, description.Reads), union(s.Writes, description.Writes)
	}
}

func (s *Statement) findEffects(env Env) {
	source := s.template.Source().Value
	s.effects, s.caused = env.Reach.WritesOf(source, s.Writes), env.Reach.CausedBy(source, s.Writes)
	for i, effect := range s.effects {
		s.effects[i].Columns = s.columnsWritten(effect, env.Engine.Dialect().Syntax())
	}
}

// reportManyBranches reports a statement with too many variants to prepare. That is only a warning if the branches merely
// filter, as in a search with many optional filters: every variant then has the same columns and writes the same table, so at
// worst the database refuses one.
func (s *Statement) reportManyBranches(findings *lint.Findings) {
	const message = "the statement has too many combinations of branches to prepare each one"
	if s.template.BranchesOnlyFilter() {
		findings.Warnf(s.Pos, codeManyBranches, message).
			Hintf("each branch was prepared at least once; split the statement to have them all checked")
		return
	}
	findings.Errorf(s.Pos, codeManyBranches, message+", and some decide what it gives or writes").
		Hintf("keep the branches after FROM, INTO or SET and before RETURNING, or split the statement")
}

func (s *Statement) reportRefusal(variant twoway.Variant, err error, findings *lint.Findings) {
	pos, hint := s.template.Source().Pos, ""
	if refusal, ok := errors.AsType[*db.StatementError](err); ok {
		if hint = refusal.Hint; refusal.Offset >= 0 {
			pos = variant.PosOf(refusal.Offset)
		}
	}
	if strings.ContainsRune(err.Error(), '\u00a0') {
		hint = "it has a no-break space: type a plain one"
	}
	if hint == "" && pos.File != s.Pos.File {
		hint = "used at " + s.Pos.String()
	}
	findings.Errorf(pos, codeRefused, "the database refuses this statement: %v", err).Hint = hint
}

// learnColumns collects the columns of every variant. A column whose type differs between variants gets an unknown type.
func (s *Statement) learnColumns(columns []db.ResultColumn, findings *lint.Findings) {
	for i, column := range columns {
		if slices.ContainsFunc(columns[:i], func(earlier db.ResultColumn) bool { return earlier.Name == column.Name }) {
			findings.Errorf(s.template.Source().Pos, codeRepeatedColumn, "the result has two columns named %q", column.Name).
				Hintf("rename one with AS")
		}
		switch known := slices.IndexFunc(s.Columns, func(f value.Field) bool { return f.Name == column.Name }); {
		case known < 0:
			// A value with labels may be pasted into SQL text, which is safe only for an input's own enum.
			column.Type.Labels = nil
			s.Columns = append(s.Columns, value.Field(column))
		case s.Columns[known].Type.Kind != column.Type.Kind:
			s.Columns[known].Type = value.Type{}
		}
	}
}

func union(names, more []db.TableName) []db.TableName {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// findTrustedCalls records the trusted functions that the statement calls, by itself or through a view that has no model.
func (s *Statement) findTrustedCalls(env Env) {
	syntax, words := env.Engine.Dialect().Syntax(), slices.DeleteFunc(slices.Clone(s.template.Tokens()), lex.Token.IsBlank)
	casts := shadow.CastsIn(env.Schema, syntax, words)
	for _, name := range env.Schema.Trusted {
		isCalled := slices.ContainsFunc(casts, func(cast db.Cast) bool { return cast.Function == name })
		isCalled = isCalled || slices.ContainsFunc(s.Reads, func(read db.TableName) bool {
			view := env.Schema.Table(read)
			return view != nil && slices.Contains(view.Calls, name) && !s.guards(env.Guard, read)
		})
		for i, word := range words {
			spelled, _ := word.Name(syntax)
			mayCall := i+1 < len(words) && words[i+1].Is("(") || i > 0 && words[i-1].Is(".")
			isCalled = isCalled || word.Kind == lex.Operator && word.Text == name || spelled == name && mayCall
		}
		if isCalled {
			s.trustedCalls = append(s.trustedCalls, name)
		}
	}
}
