package shadow

import (
	"fmt"
	"slices"

	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

// The database's own policies hide rows from every statement of a caller, also inside views and functions. This file finds such
// reads, and whether a hidden row can do more to a result than be missing from it.

// SecuredReads lists what an sql rule's condition reads of tables whose rows the policies may hide.
func (r *Reach) SecuredReads(condition string) []rule.SecuredRead {
	if !r.schema.PassesCallers {
		return nil
	}
	return r.securedReads(r.words("SELECT 1 WHERE "+condition), nil)
}

// securedReads follows views and functions. within names those that s is already inside of.
func (r *Reach) securedReads(s stream, within []string) (reads []rule.SecuredRead) {
	add := func(inner []rule.SecuredRead, outerCause string) {
		for _, read := range inner {
			if read.Distortion == "" {
				read.Distortion = outerCause
			}
			if !slices.Contains(reads, read) {
				reads = append(reads, read)
			}
		}
	}
	for i, w := range s.words {
		for _, table := range r.tablesAt(s, i) {
			add(r.securedIn(table, within), s.distortion(w.name, nil))
		}
		if w.Kind == lex.Operator {
			add(r.securedInCall(w.Text, within), "the operator "+w.Text)
		} else if r.routines[w.name] != nil && s.at(i+1).is("(") {
			place, cause := s.asCondition(i + 1)
			if cause != "" {
				cause = "a call of " + w.Text + " that is negated or gives a value"
			} else {
				cause = s.distortionAbove(place, nil)
			}
			add(r.securedInCall(w.name, within), cause)
		}
	}
	return reads
}

func (r *Reach) securedIn(table *db.Table, within []string) []rule.SecuredRead {
	switch name := "the view " + r.schema.Written(table.TableName); {
	case table.Query == "" && table.RowSecurity.Enabled:
		return []rule.SecuredRead{{Table: table.TableName}}
	case table.Kind != db.View || slices.Contains(within, name):
		return nil
	default:
		reads := r.securedReads(r.words(table.Query).withoutSemicolon(), append(slices.Clip(within), name))
		seesAll := func(read rule.SecuredRead) bool { return slices.Contains(table.RowSecurity.Evaded, read.Table) }
		return placedIn(name, slices.DeleteFunc(reads, seesAll))
	}
}

// securedInCall follows each function of a name that runs as its caller. Only one that asks whether a row exists is monotone.
func (r *Reach) securedInCall(function string, within []string) (reads []rule.SecuredRead) {
	name := "the function " + function
	for _, routine := range r.routines[function] {
		if routine.AsOwner || slices.Contains(within, name) {
			continue
		}
		body := r.words(routine.Body).withoutSemicolon()
		isTest := body.at(0).is("select", "return") && body.at(1).is("exists") && body.closing(2) == len(body.words)-1
		if isTest {
			body.words = slices.Concat(r.words("SELECT 1 WHERE").words, body.words[1:])
		}
		for _, read := range placedIn(name, r.securedReads(body, append(slices.Clip(within), name))) {
			if !isTest {
				read.Distortion = name
			}
			reads = append(reads, read)
		}
	}
	return reads
}

func placedIn(name string, reads []rule.SecuredRead) []rule.SecuredRead {
	for i, read := range reads {
		if read.Distortion != "" {
			reads[i].Distortion += " in " + name
		}
	}
	return reads
}

func (s stream) withoutSemicolon() stream {
	if last := len(s.words) - 1; s.at(last).is(";") {
		s.words = s.words[:last]
	}
	return s
}

// findSecuredReads adds the partial reads that no shadow stands for: those of tables with no model, and those inside functions.
func (c *checker) findSecuredReads() {
	if !c.controlsWrite || !c.schema.PassesCallers || c.AsApp {
		return
	}
	var reads, unordered []rule.SecuredRead
	for _, s := range c.streams() {
		s = s.withoutSemicolon()
		reads, unordered = append(reads, c.reach.securedReads(s, nil)...), append(unordered, c.reach.securedReads(s.unordered(), nil)...)
	}
	firstDistortion := func(reads []rule.SecuredRead, table db.TableName) string {
		for _, read := range reads {
			if read.Table == table && read.Distortion != "" {
				return read.Distortion
			}
		}
		return ""
	}
	for _, table := range c.schema.Tables {
		name := table.TableName
		if !slices.ContainsFunc(reads, func(read rule.SecuredRead) bool { return read.Table == name }) || c.isConfirmed(name) ||
			c.onlyInsertsInto(table) {
			continue
		}
		r := &PartialRead{
			Pos: c.posOf(table.Name), HidesRows: true, table: table.Name,
			Distortion: firstDistortion(reads, name), UnorderedDistortion: firstDistortion(unordered, name),
			hint: fmt.Sprintf("the database's policies may hide some rows: "+
				"read it in a SECURITY DEFINER function if every row must count, "+
				"or add %s beside the SQL if only what the caller sees should",
				c.waiverLine("guarded", c.DeclaredGuarded, []db.TableName{name})),
		}
		known := slices.IndexFunc(c.partial, func(known *PartialRead) bool { return known.table == r.table })
		if known < 0 || c.partial[known].Distortion == "" && r.Distortion != "" {
			c.partial = append(c.partial, r)
		}
	}
}

// isConfirmed reports whether `guarded` names a table, or a view that reads it.
func (c *checker) isConfirmed(table db.TableName) bool {
	return slices.ContainsFunc(c.guardedTables, func(listed db.TableName) bool {
		return slices.ContainsFunc(c.reach.securedIn(c.schema.Table(listed), nil), func(read rule.SecuredRead) bool {
			return read.Table == table
		})
	})
}

// onlyInsertsInto reports whether the statement names a table just once, as the target of an INSERT.
func (c *checker) onlyInsertsInto(table *db.Table) bool {
	return c.isWritten(table.TableName) && OnlyInserts(c.Template.Tokens()) && len(c.whole.references(c.fold(table.Name))) == 0
}
