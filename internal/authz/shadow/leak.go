package shadow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/lint"
)

// leak is the reason for which a relation must not be touched without a shadow. The zero value means that it may be.
type leak struct {
	code lint.Code
	// why completes a sentence that starts with the relation's name.
	why string
}

// leakOf checks a relation and every relation whose rows it shows. It skips those in except.
func (c *checker) leakOf(name db.TableName, except []db.TableName) leak {
	table, model := c.schema.Table(name), c.guard.Table(name)
	switch {
	case slices.Contains(except, name):
		return leak{}
	case model != nil:
		return leak{codeEscape, "has the model " + model.Name}
	case strings.HasPrefix(c.fold(name.Name), db.OwnPrefix):
		return leak{codeInternals, "is one of Tranquil's own tables"}
	case c.dialect.IsCatalogue(name):
		return leak{codeInternals, "is part of the database's catalogues or statistics"}
	case table == nil:
		return leak{codeInternals, "is no table or view, and may count a model's rows as a sequence does"}
	case c.untrustedCall(table) != "":
		return leak{CodeFunction, "calls " + c.untrustedCall(table) + ", which can run SQL of its own"}
	case table.Kind == db.VirtualTable && len(table.DependsOn) == 0:
		return leak{codeEscape, "is a virtual table with no model, whose rows may come from anywhere"}
	}
	for _, source := range table.DependsOn {
		if found := c.leakOf(source, append(slices.Clip(except), name)); found.code != "" {
			return leak{found.code, fmt.Sprintf("is a %s with no model, and draws on %s, which %s", table.Kind, source.Name, found.why)}
		}
	}
	for _, child := range c.guard.Models() {
		if !slices.Contains(except, child.Table.TableName) && c.schema.IsPartitionOf(child.Table, name) {
			return leak{codeEscape,
				fmt.Sprintf("has no model, and holds the rows of %s, which has the model %s", child.Table.Name, child.Name)}
		}
	}
	return leak{}
}

// untrustedCall names a function that a view calls and that could get around the guard. It is empty if there is none.
func (c *checker) untrustedCall(view *db.Table) string {
	for _, name := range view.Calls {
		if !slices.Contains(c.schema.Trusted, name) {
			return name
		}
	}
	return ""
}

// checkWrites refuses a write to a protected table. `unguarded` does not allow one, since it applies only to reads.
func (c *checker) checkWrites() {
	for _, f := range c.variants {
		for _, name := range c.ownNamesFirst(f.written.Writes) {
			if found := c.leakOf(name, nil); found.code != "" {
				c.reportWrite(c.posOf(name.Name), name, found)
				break
			}
		}
	}
}

func (c *checker) reportWrite(pos lint.Pos, name db.TableName, found leak) {
	if found.code != codeEscape {
		c.findings.Errorf(pos, found.code, "this changes %s, which %s", name.Name, found.why).Hintf("leave it alone, %s", orTrust)
		return
	}
	c.findings.Errorf(pos, codeRawWrite, "this writes to %s, which %s", name.Name, found.why).
		Hintf("use a create, update or delete step; to write many rows, give it `forEach: params.LIST` or `forEach: SOURCE.rows`")
}

// ownNamesFirst sorts a view that the author named before its underlying tables, so that the error is about what they wrote.
func (c *checker) ownNamesFirst(names []db.TableName) []db.TableName {
	rank := func(name db.TableName) int {
		switch {
		case c.tables[c.fold(name.Name)] == nil:
			return 2
		case c.guard.Table(name) != nil:
			return 1
		default:
			return 0
		}
	}
	return slices.SortedStableFunc(slices.Values(names), func(a, b db.TableName) int { return rank(a) - rank(b) })
}

func (c *checker) checkReads() {
	for _, f := range c.variants {
		description := f.written
		if len(c.shadows) > 0 {
			var refusal *db.StatementError
			if description, refusal = c.stubbed(f.sql, probe{}); refusal != nil {
				c.findings.Errorf(f.posOf(refusal.Offset), codeShadowed,
					"under the guard, the database refuses this statement: %s", refusal.Message).
					Hint = shadowHint(refusal.Message)
				continue
			}
		}
		c.checkReach(f, description)
	}
}

func shadowHint(message string) string {
	if strings.Contains(message, "GROUP BY") {
		return "a guarded table is a subquery, whose key does not stand for its other columns: list each of them in GROUP BY"
	}
	return "a guarded table is a subquery, with only its declared columns and no rowid, ctid, index or row type; do without, " + orTrust
}

func (c *checker) checkReach(f *preparedVariant, description *db.Description) {
	reads := description.Reads
	// What a write reads only to find its own rows does not reach the caller.
	if f.has("returning") {
		reads = slices.Concat(reads, description.Writes)
	} else {
		reads = slices.DeleteFunc(slices.Clone(reads), func(name db.TableName) bool { return slices.Contains(description.Writes, name) })
	}
	for _, name := range c.ownNamesFirst(reads) {
		if found := c.leakOf(name, c.unguardedTables); found.code != "" {
			c.reportRead(c.posOf(name.Name), name, found)
			return
		}
		if c.schema.Table(name) != nil && !slices.Contains(c.unguardedTables, name) && !slices.Contains(c.unmodelled, name) {
			c.unmodelled = append(c.unmodelled, name)
		}
	}
}

func (c *checker) reportRead(pos lint.Pos, name db.TableName, found leak) {
	finding := c.findings.Errorf(pos, found.code, "the guard cannot cover this read of %s, which %s", name.Name, found.why)
	switch {
	case found.code != codeEscape:
		finding.Hintf("do without it, %s", orTrust)
	case c.guard.Table(name) == nil:
		finding.Hintf("give %s a model of its own, list it under `unguarded`, %s", name.Name, orTrust)
	case name.Schema == c.schema.Default:
		finding.Hintf("name the table alone, with no schema and no view in between, %s", orTrust)
	default:
		finding.Hintf("name it as %s with no view in between, or read it through a view that has a model, %s", name, orTrust)
	}
}
