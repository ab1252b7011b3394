package shadow

import (
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// Some engines lose a value with only a warning. A statement fails on such a warning, and on more warnings than the engine keeps.
// This file keeps hidden rows from causing either.

var listers = []string{"group_concat", "json_arrayagg", "json_objectagg"}

func mayBeCut(column *db.Column) bool { return column.MayBeCut }

// checkLosses has the warnings of cuts ignored if a view could raise them on hidden rows, since the guard finds a cut in a visible
// row by its length. It refuses a statement in which they cannot be ignored.
func (c *checker) checkLosses() {
	for _, f := range c.variants {
		c.cautions |= f.written.Cautions
	}
	for _, sh := range c.shadows {
		view := sh.model.Table
		if !sh.read || !sh.model.HidesRows() && sh.model.SoftDelete == nil || !slices.ContainsFunc(view.Columns, mayBeCut) {
			continue
		}
		if c.cautions |= db.ChecksCuts; c.isStrict || c.cutsElsewhere() {
			c.findings.Errorf(c.posOf(view.Name), codeUncoverable,
				"the view %s can cut a list on a hidden row, which could fail a statement that writes or makes another list", view.Name).
				Hintf("make that list in this statement, and not in the view")
		}
	}
}

// cutsElsewhere reports whether the statement can have a cut that is not in a shadow's column.
func (c *checker) cutsElsewhere() bool {
	return c.whole.has(listers...) || slices.ContainsFunc(c.schema.Routines, func(routine db.Routine) bool {
		return c.whole.find(routine.Name) >= 0 &&
			slices.ContainsFunc(listers, func(name string) bool { return strings.Contains(strings.ToLower(routine.Body), name) })
	}) || slices.ContainsFunc(c.schema.Tables, func(table *db.Table) bool {
		isShadowed := slices.ContainsFunc(c.shadows, func(sh *shadow) bool { return sh.model.Table == table })
		return c.isRead(table.TableName) && (table.MayLose || !isShadowed && slices.ContainsFunc(table.Columns, mayBeCut))
	})
}

// tooLongToSort lists the columns that could make the check of a sort key fail, before a subquery or a join has hidden their row.
func (s *Statement) tooLongToSort(relation guard.Relation) []*db.Column {
	if s.cautions&db.SortsLongText == 0 || !relation.Where.HasSubquery() && !relation.Model.Table.SortsEarly {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(relation.Model.Table.Columns), func(column *db.Column) bool {
		return !slices.ContainsFunc(s.hazards.tolerance.Hazards, func(hazard db.Hazard) bool { return hazard.Affects(column) })
	})
}

// quietFunctions give a value of their arguments' kind, or the time, and never warn.
var quietFunctions = []string{"lower", "upper", "trim", "coalesce", "ifnull", "concat", "count", "min", "max", "now", "curdate"}

// converts reports whether a rendered statement has a condition that may convert a value of a hidden row, and warn that it cannot.
// One does if it has a column, and operands of more than one family.
func (h *hazards) converts(sql db.SQL) bool {
	s, args := newStream(lex.Tokens(sql.Text, h.syntax), h.syntax, nil), sql.Args
	families, hasColumn := map[value.Kind]bool{}, false
	for i, exposure := range s.exposures(h.tolerance) {
		w, bound := s.at(i), value.KindUnknown
		if w.Kind == lex.Bind {
			bound, args = kindOf(args[0]), args[1:]
		}
		switch {
		case exposure == afterFilters, s.isKeyword(i, "and", "or", "where", "on", "select", "from", "join", "having", "limit"),
			w.is(",") && (s.enclosing(i) < 0 || s.opensQuery(s.enclosing(i))):
			clear(families)
			hasColumn = false
		case s.at(i-1).is("interval", "as"), s.at(i + 1).is("."):
		case bound != value.KindUnknown:
			families[familyOf(bound)] = true
		case w.Kind == lex.Number:
			families[value.KindInt] = true
		case !w.isName():
		case s.at(i + 1).is("("):
			if !w.is(keywordsBeforeParenthesis...) && !w.is(quietFunctions...) && !w.is(aggregates...) && !s.definesCTE(i) {
				families[value.KindUnknown] = true
			}
		case h.columns[w.name] != nil:
			for _, column := range h.columns[w.name] {
				families[familyOf(column.Type.Kind)], hasColumn = true, true
			}
		case s.uses(w.name, func(j int) bool { return s.at(j - 1).is("as") }):
			families[value.KindUnknown], hasColumn = true, true
		}
		if hasColumn && len(families) > 1 {
			return true
		}
	}
	return false
}

// familyOf gives one kind for all those that are compared with no conversion that can warn.
func familyOf(kind value.Kind) value.Kind {
	switch {
	case kind == value.KindBool, kind == value.KindInt, kind == value.KindFloat, kind == value.KindDecimal:
		return value.KindInt
	case kind.IsTime():
		return value.KindDate
	default:
		return value.KindText
	}
}
