package shadow

import (
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

// checkWords looks in the statement's words for the ways around the guard that the engine's description does not show.
func (c *checker) checkWords() {
	for _, s := range c.streams() {
		first := s.at(0)
		if !first.mayBe("select", "with", "values", "table", "(", "insert", "replace", "update", "delete", "merge", "set") {
			c.findings.Errorf(s.pos(0), codeUncoverable, "the guard cannot cover a statement that starts with %s",
				strings.ToUpper(first.Text)).
				Hintf("write a query, %s", orTrust)
			continue
		}
		for i := range s.words {
			c.checkCall(s, i)
			c.checkName(s, i)
			c.checkClause(s, i)
		}
	}
	if !c.exhaustive {
		for i := range c.whole.words {
			c.checkUnprepared(c.whole, i)
		}
	}
	c.checkTwins()
	c.checkCasts()
}

// checkTwins refuses a shadow whose name could also take the place of a table that differs from it only in letter case.
func (c *checker) checkTwins() {
	for _, sh := range c.shadows {
		own := sh.model.Table
		for _, twin := range c.tables[sh.table] {
			if twin != own && twin.Schema == own.Schema && (!c.exhaustive || c.isRead(twin.TableName)) {
				c.findings.Errorf(c.posOf(own.Name), codeEscape, "the guard cannot tell %s from %s in one statement", own.Name, twin.Name).
					Hintf("read one of them through a view that has a model")
			}
		}
	}
}

// checkCall refuses a call of a function that escapes the guard, including one in PostgreSQL's notation row.function.
func (c *checker) checkCall(s stream, i int) {
	w := s.at(i)
	called := w.isName() && (s.at(i+1).mayBe("(") && !s.at(i-1).is("into") || s.at(i-1).mayBe(".") && !c.isColumn(w.name))
	name := w.name
	if w.Kind == lex.Operator {
		called, name = true, w.Text
	}
	if called && (c.dialect.IsUnsafeFunction(name) && !c.isOwnName(s, i) || c.isUntrusted(name)) {
		remedy := "do without it (a create step gives a new row's key)"
		if !c.dialect.IsUnsafeFunction(name) {
			remedy = TrustRemedy(name)
		}
		c.findings.Errorf(s.pos(i), CodeFunction, "%s can run SQL, or read or change what the guard cannot see", w.Text).
			Hintf("%s, %s", remedy, orTrust)
	}
}

// isUntrusted reports whether a name is that of a user-defined function or operator for which the author has not vouched.
func (c *checker) isUntrusted(name string) bool {
	return slices.Contains(c.schema.Functions, name) && !slices.Contains(c.schema.Trusted, name)
}

// isOwnName reports whether the word at i is a CTE, a table or an alias that only shares its name with a built-in function.
func (c *checker) isOwnName(s stream, i int) bool {
	name := s.at(i).name
	if s.definesCTE(i) {
		return true
	}
	if s.at(i+1).mayBe("(") || !s.at(i-2).isName() {
		return false
	}
	for j, w := range s.words {
		if w.name == name && s.at(j-1).is("as") {
			return true
		}
	}
	return c.tables[name] != nil
}

// isColumn reports whether a name is that of a column of a relation that the statement names.
func (c *checker) isColumn(name string) bool {
	for _, tables := range c.tables {
		if slices.ContainsFunc(tables, func(table *db.Table) bool { return c.hasColumn(table, name) }) {
			return true
		}
	}
	return false
}

func (c *checker) hasColumn(table *db.Table, name string) bool {
	return slices.ContainsFunc(table.Columns, func(column *db.Column) bool { return c.fold(column.Name) == name })
}

func (c *checker) checkName(s stream, i int) {
	w := s.at(i)
	if s.definesCTE(i) && (c.tables[w.name] != nil || strings.HasPrefix(w.name, db.OwnPrefix)) {
		c.findings.Errorf(s.pos(i), codeCapture, "this CTE has the name of a table or view, and could take its place in a rule").
			Hintf("call it something other than %s", w.Text)
	}
	if !s.at(i-1).is(".") || s.at(i-3).is("into", "update") || s.at(i-4).is("delete") { // a write is reported elsewhere
		return
	}
	// The engine's description may omit a table that the planner optimizes away.
	for _, table := range c.tables[w.name] {
		if c.fold(table.Schema) == s.at(i-2).name && c.guard.Table(table.TableName) != nil &&
			!slices.Contains(c.unguardedTables, table.TableName) && c.shadowAt(s, i) == nil {
			c.reportRead(s.pos(i-2), table.TableName, c.leakOf(table.TableName, nil))
		}
	}
}

func (c *checker) checkClause(s stream, i int) {
	switch {
	case s.startsLock(i) && len(c.Guarded()) > 0:
		c.findings.Errorf(s.pos(i), codeUncoverable, "a guarded table cannot be locked").
			Hintf("take the clause out: a command's transaction is serializable")
	case s.isKeyword(i, "for") && s.at(i+1).mayBe("system_time") && s.has("system_time") && len(c.Guarded()) > 0:
		c.findings.Errorf(s.pos(i), codeUncoverable,
			"FOR SYSTEM_TIME would judge a guarded table's rows by what they and their rules once were").
			Hintf("read the history through a view that has a model, %s", orTrust)
	case s.isKeyword(i, "rows") && s.at(i+1).is("examined") && len(c.Guarded()) > 0:
		c.findings.Errorf(s.pos(i), codeUncoverable, "ROWS EXAMINED counts hidden rows too").Hintf("take it out: a call has a timeout")
	case c.syntax.LocalWith && s.isKeyword(i, "partition") && s.at(i+1).mayBe("(") && c.shadowAt(s, i-1) != nil:
		c.findings.Errorf(s.pos(i), codeUncoverable, "the database ignores PARTITION after a guarded table").
			Hintf("choose the rows with WHERE")
	case s.isKeyword(i, "only") && s.at(i-1).mayBe("from", "join", ",", "(", "table", "using"):
		c.checkOnly(s, i)
	case s.at(i).is("uescape") && s.at(i-1).Kind != lex.String:
		c.findings.Errorf(s.pos(i), codeUncoverable, "the guard cannot read a name that has UESCAPE").Hintf("escape with a backslash")
	case s.isKeyword(i, "natural"):
		for _, model := range c.Guarded() {
			if columns := omittableColumns(model); len(columns) > 0 {
				c.findings.Errorf(s.pos(i), codeJoin, "a NATURAL join changes its meaning for a caller who cannot read %s.%s",
					model.Table.Name, columns[0].Name).
					Hintf("join with ON")
			}
		}
	}
}

func (s stream) startsLock(i int) bool {
	return s.isKeyword(i, "for") && s.at(i+1).is("update", "share", "no", "key") || s.at(i).is("lock") && s.at(i+2).is("share")
}

// checkOnly refuses ONLY before a table that has children. The engine ignores it before a CTE, so the shadow would include the
// children's rows.
func (c *checker) checkOnly(s stream, i int) {
	next := i + 1
	for s.at(next).mayBe("(") {
		next++
	}
	if s.at(next + 1).is(".") { // that is the schema
		next += 2
	}
	sh := c.shadowAt(s, next)
	if sh == nil {
		return
	}
	parent := sh.model.Table
	if slices.ContainsFunc(c.schema.Tables, func(t *db.Table) bool {
		return t != parent && c.schema.IsPartitionOf(t, parent.TableName)
	}) {
		c.findings.Errorf(s.pos(i), codeUncoverable, "the guard cannot leave out the tables that inherit from %s", parent.Name).
			Hintf("take ONLY out, or add %s beside the SQL", c.waiverLine("unguarded", c.Unguarded, []db.TableName{parent.TableName}))
	}
}

// checkUnprepared checks a word for everything that it could mean in a combination of branches that was not prepared.
func (c *checker) checkUnprepared(s stream, i int) {
	const hint = "the statement has too many combinations of branches to tell that this is harmless: split it, "
	w, before, after := s.at(i), s.at(i-1), s.at(i+1)
	if w.name == "" || w.Kind == lex.String && !before.mayBe("from", "join", "in", "into", "update", ".", ",", "(") {
		return
	}
	mayBeTarget := before.is("into", "update", "only") || before.is("from") && s.at(i-2).mayBe("delete") ||
		s.at(i-2).is("or") && before.is("rollback", "abort", "replace", "fail", "ignore") ||
		before.mayBe(".") && !after.is(".") && s.has("insert", "replace", "update", "delete", "merge")
	for _, table := range c.tables[w.name] {
		shadowed := slices.ContainsFunc(c.shadows, func(sh *shadow) bool { return sh.name == w.name && sh.model.Table == table }) &&
			(!c.syntax.LocalWith || !c.mayWrite()) // there the shadows cover only a write's subqueries
		if found := c.leakOf(table.TableName, nil); mayBeTarget && found.code != "" {
			c.reportWrite(s.pos(i), table.TableName, found)
		} else if found := c.leakOf(table.TableName, c.unguardedTables); found.code != "" && (!shadowed || c.mayBeQualified(s, i, table)) {
			c.findings.Errorf(s.pos(i), found.code, "this may read, past the guard, %s, which %s", table.Name, found.why).
				Hint = hint + orTrust
		}
	}
	if c.dialect.IsCatalogue(db.TableName{Schema: w.name, Name: w.name}) || w.is("explain", "show") {
		c.findings.Errorf(s.pos(i), codeInternals, "this may read the database's catalogues or statistics").Hint = hint + orTrust
	}
}

func (c *checker) mayBeQualified(s stream, i int, table *db.Table) bool {
	return s.at(i-1).mayBe(".") && s.find(c.fold(table.Schema)) >= 0
}
