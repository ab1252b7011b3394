package shadow

import (
	"context"
	"errors"
	"slices"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/lang/twoway"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

const (
	codeRawWrite    lint.Code = "TQL-GUARD-1001" // hand-written SQL writes to a table that has a model
	codeEscape      lint.Code = "TQL-GUARD-1002" // SQL reaches a model's rows by a qualified name, or by an unmodelled view or table
	codeInternals   lint.Code = "TQL-GUARD-1003" // SQL touches Tranquil's own tables, or the database's catalogues or statistics
	CodeFunction    lint.Code = "TQL-GUARD-1004" // a function or a cast can run SQL, or read or change what the guard cannot see
	codeUncoverable lint.Code = "TQL-GUARD-1005" // a kind of statement or clause that the guard cannot cover, such as EXPLAIN or FOR UPDATE
	codeCapture     lint.Code = "TQL-GUARD-1006" // a CTE has the name of a table or view
	codeJoin        lint.Code = "TQL-GUARD-1007" // NATURAL or USING may join on a column that some callers cannot read
	codeShadowed    lint.Code = "TQL-GUARD-1008" // the database refuses a statement once its tables are guarded
	codeUnguarded   lint.Code = "TQL-GUARD-1009" // guarded or unguarded names a table that does not exist, or that it cannot apply to
	codeIdleWaiver  lint.Code = "TQL-GUARD-1010" // (warning) guarded or unguarded names a table that the statement does not touch
	codeNoModel     lint.Code = "TQL-GUARD-1011" // in an app with models, SQL uses a table that has none and is not listed as unguarded
	codePartialView lint.Code = "TQL-GUARD-1012" // a write depends on hidden data, and the statement says neither guarded nor unguarded
	codeSideEffect  lint.Code = "TQL-GUARD-1013" // an SQL write's trigger or cascade reaches a model, or runs code that lint cannot read

	orTrust = "or run the statement with no guard, by `trusted: <reason>`"
)

// Request is a statement to check. The database must already accept it as it is written.
type Request struct {
	Template *twoway.Template
	// Pos is the place of the `sql:` block.
	Pos lint.Pos
	// ControlsWrite says that the statement is part of a command or an operation, so a write may depend on its result.
	ControlsWrite bool
	// AsApp says that the statement bypasses every rule, so it may also touch tables that have no model.
	AsApp bool
	// Unguarded names the tables to read whole, and those with no model that the statement may touch.
	Unguarded []lint.Text
	// DeclaredGuarded names the tables for which the author accepts that a write depends only on the rows that the caller sees.
	DeclaredGuarded []lint.Text
}

// Check works out how to guard a statement, and reports what the guard cannot cover. It returns nil after an error.
func Check(ctx context.Context, g *guard.Guard, engine db.Engine, reach *Reach, request Request, findings *lint.Findings) *Statement {
	if g == nil && (!request.ControlsWrite || !reach.schema.PassesCallers) {
		for _, name := range request.DeclaredGuarded {
			findings.Errorf(name.Pos, codeUnguarded, "the app has no models, so nothing guards %s", name.Value).Hintf("give it a model")
		}
		return &Statement{}
	}
	c := &checker{
		Statement: &Statement{dialect: engine.Dialect(), controlsWrite: request.ControlsWrite}, Request: request,
		ctx: ctx, guard: g, engine: engine, schema: reach.schema, reach: reach, syntax: engine.Dialect().Syntax(), findings: findings,
	}
	stages := []func(){
		c.prepareVariants, c.chooseShadows, c.checkWords, c.checkWrites, c.checkReads, c.findNamed,
		c.checkGuarded, c.checkUnmodelled, c.checkEffects, c.checkReferrers, c.checkStrict, c.checkLosses,
	}
	if g == nil { // only the database's policies hide rows
		stages = []func(){c.prepareVariants, c.checkGuarded}
	}
	// Each stage may assume that the earlier ones found no error.
	before := findings.Errors()
	for _, stage := range stages {
		if stage(); findings.Errors() > before {
			return nil
		}
	}
	c.findFence()
	c.findStripped()
	c.findPartialReads()
	c.findSecuredReads()
	return c.Statement
}

type checker struct {
	*Statement
	Request
	ctx      context.Context
	guard    *guard.Guard
	engine   db.Engine
	schema   *db.Schema
	reach    *Reach
	syntax   lex.Syntax
	findings *lint.Findings

	// whole is the words of the template, with all of its branches.
	whole    stream
	variants []*preparedVariant
	// exhaustive says that variants holds every combination of branches. If it does not, each word is assumed to have any
	// meaning that it could have.
	exhaustive bool
	// tables holds the relations whose names are among the words, by folded name.
	tables map[string][]*db.Table
	// unmodelled are the relations with no model that the statement reads, apart from those under `unguarded`.
	unmodelled []db.TableName
}

// preparedVariant is the statement with one combination of branches.
type preparedVariant struct {
	stream
	sql db.SQL
	// written is the database's description of it as the author wrote it, with no shadows.
	written *db.Description
}

func (c *checker) fold(name string) string { return lex.Fold(name, c.syntax) }

// streams lists the word sequences to search: each variant and, if some were not prepared, the whole template.
func (c *checker) streams() (streams []stream) {
	for _, f := range c.variants {
		streams = append(streams, f.stream)
	}
	if !c.exhaustive {
		streams = append(streams, c.whole)
	}
	return streams
}

// posOf is the position at which the statement first uses a name, or else its start.
func (c *checker) posOf(name string) lint.Pos { return c.whole.pos(max(c.whole.find(c.fold(name)), 0)) }

func (c *checker) prepareVariants() {
	c.whole = newStream(c.Template.Tokens(), c.syntax, c.Template.Source().At)
	var variants []twoway.Variant
	variants, c.exhaustive = c.Template.Variants()
	for _, variant := range variants {
		f := &preparedVariant{stream: newStream(lex.Tokens(variant.SQL.Text, c.syntax), c.syntax, variant.PosOf), sql: variant.SQL}
		var refusal *db.StatementError
		if f.written, refusal = c.describe(f.sql); refusal != nil {
			c.findings.Errorf(f.posOf(refusal.Offset), codeShadowed, "the database refuses this statement: %s", refusal.Message)
			return
		}
		c.variants = append(c.variants, f)
	}
	names := map[string]bool{}
	for _, w := range c.whole.words {
		names[w.name] = true
	}
	c.tables = map[string][]*db.Table{}
	for _, table := range c.schema.Tables {
		if name := c.fold(table.Name); names[name] {
			c.tables[name] = append(c.tables[name], table)
		}
	}
}

// describe prepares SQL. A failure other than a refusal, such as a lost connection, is reported as an error, so that it is
// never mistaken for an answer about the statement.
func (c *checker) describe(sql db.SQL) (*db.Description, *db.StatementError) {
	description, err := c.engine.Describe(c.ctx, sql)
	if err == nil {
		return description, nil
	}
	refusal, isRefusal := errors.AsType[*db.StatementError](err)
	if !isRefusal {
		c.findings.Errorf(c.Pos, codeShadowed, "cannot check the statement against the database: %v", err)
		refusal = &db.StatementError{Message: err.Error(), Offset: -1}
	}
	return nil, refusal
}

func (c *checker) isRead(table db.TableName) bool {
	return slices.ContainsFunc(c.variants, func(f *preparedVariant) bool { return slices.Contains(f.written.Reads, table) })
}

func (c *checker) isWritten(table db.TableName) bool {
	return slices.ContainsFunc(c.variants, func(f *preparedVariant) bool { return slices.Contains(f.written.Writes, table) })
}

// mayWrite reports whether some combination of branches may be other than a query.
func (c *checker) mayWrite() bool {
	return !c.exhaustive && !c.whole.at(0).is("select") || c.anyVariant(func(f *preparedVariant) bool { return !f.written.ReadOnly })
}

// chooseShadows creates a shadow for each modelled table whose name appears in the statement, even if it turns out to be an alias there.
func (c *checker) chooseShadows() {
	for _, name := range c.Unguarded {
		c.addUnguarded(name)
	}
	for i, w := range c.whole.words {
		if c.tables[w.name] != nil && !c.whole.uses(w.name, func(j int) bool { return j < i }) {
			c.addShadows(w.name)
		}
	}
}

// addShadow returns nil if there is no table, or if it needs no shadow.
func (c *checker) addShadow(table *db.Table, name, qualifier string) *shadow {
	if table == nil || c.guard.Table(table.TableName) == nil || slices.Contains(c.unguardedTables, table.TableName) {
		return nil
	}
	sh := &shadow{
		model: c.guard.Table(table.TableName), table: c.fold(table.Name), name: name, cte: db.Ident(name).Text, qualifier: qualifier,
		read: !c.exhaustive || c.isRead(table.TableName),
	}
	if name == sh.table { // folding may have changed its case
		sh.cte = db.Ident(table.Name).Text
	}
	if sh.head = sh.cte + " AS NOT MATERIALIZED ("; c.syntax.LocalWith {
		sh.head = sh.cte + " AS ("
	}
	c.shadows = append(c.shadows, sh)
	return sh
}

// resolve finds the relation that a name means when it has no schema.
func (c *checker) resolve(name string) *db.Table {
	tables := c.tables[name]
	isDefault := func(t *db.Table) bool { return t.Schema == c.schema.Default }
	// Of tables whose names differ only in letter case, take the one that is read.
	if i := slices.IndexFunc(tables, func(t *db.Table) bool { return isDefault(t) && c.isRead(t.TableName) }); i >= 0 {
		return tables[i]
	}
	if i := slices.IndexFunc(tables, isDefault); i >= 0 {
		return tables[i]
	}
	// Outside the default schema, only the engine's list of reads shows which table its search path found.
	tables = slices.DeleteFunc(slices.Clone(tables), func(t *db.Table) bool { return !c.isRead(t.TableName) })
	if len(tables) != 1 {
		return nil
	}
	return tables[0]
}
