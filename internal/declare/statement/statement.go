package statement

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/lang/expr"
	"github.com/tranquil/tranquil/internal/lang/twoway"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/value"
)

// Statement is a compiled `sql:` block.
type Statement struct {
	Pos lint.Pos
	// Columns are those that any of its branches gives.
	Columns []value.Field
	// Reads and Writes are the tables that any of its branches touches.
	Reads, Writes []db.TableName
	// Step is the id of the step that it is. It is empty for a source, and in Go code.
	Step string
	// Shadow applies the guard to the statement. It is nil only if the statement is trusted.
	Shadow *shadow.Statement

	decl     *Decl
	template *twoway.Template
	guard    *guard.Guard
	writes   bool
	asApp    bool
	cautions db.Cautions
	observer twoway.BranchObserver
	// trustedCalls names the entries of trustedFunctions on which it relies.
	trustedCalls []string
	// before and after are from Env.Watch.
	before, after func(context.Context, guard.Writer) error
	// effects are its own writes, each with the columns that it names, and caused is what the database does because of it.
	effects   []shadow.Effect
	caused    []*shadow.Effect
	journaled journaled
	// returnsRows and returnsKeys tell of the rows that it writes. isTransparent says that they cannot change what it does.
	returnsRows, returnsKeys returning
	isTransparent            bool
}

type observed struct {
	expr.Env
	twoway.BranchObserver
}

// SQL is the statement as it runs for a caller.
func (s *Statement) SQL(names expr.Env, who *caller.Caller) (db.SQL, error) {
	if s.observer != nil {
		names = observed{names, s.observer}
	}
	sql, err := s.template.Render(names)
	if err == nil && s.isGuarded() {
		sql, err = s.Shadow.Apply(sql, who)
	}
	sql.Cautions |= s.cautions
	return sql, err
}

// Rewrites reports whether a caller's rows must be read through Object, and not straight from the driver.
func (s *Statement) Rewrites(who *caller.Caller) bool {
	return s.isGuarded() && s.Shadow.Rewrites(who)
}

// Object is a row of the result, as a caller may see it.
func (s *Statement) Object(row db.Row, who *caller.Caller) value.Object {
	if s.Rewrites(who) {
		return s.Shadow.Strip(db.Object(row), who)
	}
	return db.Object(row)
}

// Guarded lists the models whose rules apply to the statement's reads.
func (s *Statement) Guarded() []*guard.Model {
	if !s.isGuarded() {
		return nil
	}
	return s.Shadow.Guarded()
}

// PartialReads lists the reads in which hidden data could mislead a write.
func (s *Statement) PartialReads() []*shadow.PartialRead {
	if !s.isGuarded() {
		return nil
	}
	return s.Shadow.PartialReads()
}

// Template is the statement as the author wrote it.
func (s *Statement) Template() *twoway.Template { return s.template }

// IsTrusted reports whether the author has lifted the guard from the statement.
func (s *Statement) IsTrusted() bool { return s.decl.Trusted.IsSet() }

// LiftsGuard reports whether the author has lifted the guard from any of the statement's tables.
func (s *Statement) LiftsGuard() bool { return s.IsTrusted() || s.decl.Unguarded != nil }

// Admits reports whether the author has given a reason for the statement to reach a table past its rules.
func (s *Statement) Admits(table db.TableName) bool {
	return s.IsTrusted() || s.decl.Unguarded != nil && slices.ContainsFunc(s.decl.Unguarded.Tables, func(name lint.Text) bool {
		return strings.EqualFold(name.Value, table.Name) || name.Value == table.String()
	})
}

func (s *Statement) isGuarded() bool { return !s.IsTrusted() && !s.asApp }

// OnlyInserts reports whether the statement's keywords show that it can only add rows.
func (s *Statement) OnlyInserts() bool { return shadow.OnlyInserts(s.template.Tokens()) }

// ExpectedRows is the number that `expect` asks for, if there is one.
func (s *Statement) ExpectedRows() (rows int64, isExpected bool) {
	if s.decl.Expect == nil {
		return 0, false
	}
	return s.decl.Expect.RowCount.Value, true
}

// CheckCount fails with a conflict unless the number of rows that were read or changed is what `expect` asks for.
func (s *Statement) CheckCount(name string, rows int64) error {
	switch expect := s.decl.Expect; {
	case expect == nil || expect.RowCount.Value == rows:
		return nil
	case expect.Message != "":
		return fault.New(fault.Conflict, "%s", expect.Message)
	default:
		return fault.New(fault.Conflict,
			"%q matched %d rows where %d was expected, so nothing was changed. Read the current state, and check the arguments.",
			name, rows, expect.RowCount.Value)
	}
}

// AddTo records the statement among an action's facts.
func (s *Statement) AddTo(facts *action.Facts) {
	if s.decl.File.IsSet() {
		facts.Sources = append(facts.Sources, s.template.Source())
	}
	for _, model := range s.Guarded() {
		facts.Uses = append(facts.Uses, action.Use{Model: model.Name, Method: string(guard.Read)})
	}
	for _, table := range s.Reads {
		facts.Read(table.Name)
	}
	for _, table := range s.Writes {
		facts.Write(table.Name)
	}
	facts.TrustedCalls = append(facts.TrustedCalls, s.trustedCalls...)
	if guarded := s.decl.Guarded; guarded != nil {
		facts.Waivers = append(facts.Waivers, action.Waiver{Kind: action.Guarded, Reason: guarded.Reason.Value, Pos: guarded.Reason.Pos})
	}
	switch trusted, unguarded := s.decl.Trusted, s.decl.Unguarded; {
	case trusted.IsSet() && s.writes:
		facts.Waivers = append(facts.Waivers, action.Waiver{Kind: action.TrustedWrite, Reason: trusted.Value, Pos: trusted.Pos})
	case trusted.IsSet():
		facts.Waivers = append(facts.Waivers, action.Waiver{Kind: action.TrustedRead, Reason: trusted.Value, Pos: trusted.Pos})
	case unguarded != nil:
		facts.Waivers = append(facts.Waivers,
			action.Waiver{Kind: action.Unguarded, Reason: unguarded.Reason.Value, Pos: unguarded.Reason.Pos})
	}
}

// Explain shows the statement's first variant as it would run for a caller, with the author's binds as they were written.
func (s *Statement) Explain(name string, who *caller.Caller) action.Explanation {
	sql := s.template.Example()
	if !s.isGuarded() {
		reason := cmp.Or(s.decl.Trusted.Value, "it has the app's own authority")
		return action.Explanation{Name: name, SQL: sql.String(), Notes: []string{"runs with no guard: " + reason}}
	}
	explanation := action.Explanation{Name: name, Notes: s.Shadow.Notes(who)}
	if guarded, err := s.Shadow.Apply(sql, who); err == nil { // the notes explain a refusal
		explanation.SQL = guarded.String()
	}
	return explanation
}
