// Package shadow applies the guard to an author's hand-written SQL.
//
// For each call, Statement.Apply prepends a WITH clause that redefines the name of each modelled table as the rows and columns
// that the caller may read. Such a CTE is a shadow. At load, Check asks the engine what the statement touches, and refuses
// whatever the shadows would not cover, such as a view with no model.
//
// A planner may evaluate the statement's own conditions before a shadow's, and an error on a hidden row would reveal that row.
// So a shadow is fenced, which stops the planner from moving conditions into it, or has single columns shielded, which makes
// them null in hidden rows.
//
// The package also reads views and triggers (Reach, Lineages), so that package model can check what they expose.
package shadow

import (
	"cmp"
	"slices"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/lint"
)

// Statement is a statement that has passed Check, and can be applied for any caller. It is safe for concurrent use.
type Statement struct {
	dialect db.Dialect
	shadows []*shadow
	named   []Named
	// fence is the reason for which the shadows must be fenced, or empty.
	fence         string
	controlsWrite bool
	// isStrict says that the engine turns each warning in the statement into an error.
	isStrict bool
	// cautions are those of all its variants, and of its shadows.
	cautions db.Cautions
	// hasGroupingSets says that the statement has ROLLUP, CUBE or GROUPING SETS.
	hasGroupingSets bool
	// escapes holds the escape characters of the statement's LIKE patterns. It is empty if there are no patterns.
	escapes     string
	hazards     hazards
	textMatches textMatches
	ordering

	// unguardedTables and guardedTables are the tables that the author lists under `unguarded` and `guarded`.
	unguardedTables, guardedTables []db.TableName
	partial                        []*PartialRead
	// stripped are the excludeFields names that could appear in the result, and that Strip must remove.
	stripped []string
}

// shadow is the CTE that takes the place of one modelled table.
type shadow struct {
	model *guard.Model
	// table is the table's folded name. name is the CTE's, which differs only if the statement uses several tables of that name.
	table, name string
	// cte is name as it is written in SQL, and head is the definition up to its opening parenthesis.
	cte, head string
	// qualifier is the folded name of the schema that the statement puts before the table's name. It is empty if there is none.
	qualifier string
	// alias is the clause that gives a renamed CTE the table's name again. It may be empty.
	alias string
	// read is false where the table's name turns out to mean something else, such as an alias.
	read bool
	// fallible is a virtual column that can fail, and that the statement may read. It is nil if there is none.
	fallible *db.Column
	// columns names those that the statement may read, needed those that it surely does, and tested those that a join may equate.
	columns, needed, tested []string
	// mayBeIndexed says that the engine may have a use for an index of the table that it builds for the statement.
	mayBeIndexed bool
	// hasNoTies says that the statement sorts by the key of each table, looks up one key of this one, or gives only totals.
	hasNoTies bool
	// viewOrder is the start of a view's own ORDER BY, which the guard keeps when it sorts.
	viewOrder []sortTerm
}

// Named is a column that a statement requires, and that is withheld from some callers.
type Named struct {
	Model  *guard.Model
	Column *db.Column
	Pos    lint.Pos
	// Unmasked says that the statement needs the column's own type, where a mask gives text.
	Unmasked bool
}

// Guarded lists the models whose rules apply to the statement's reads.
func (s *Statement) Guarded() (models []*guard.Model) {
	for _, sh := range s.shadows {
		if sh.read {
			models = append(models, sh.model)
		}
	}
	return models
}

// Named lists the required columns. A caller who cannot read one of them is refused.
func (s *Statement) Named() []Named { return s.named }

// Apply adds the caller's shadows to the rendered statement. It fails if the caller lacks something that the statement needs.
func (s *Statement) Apply(sql db.SQL, who *caller.Caller) (db.SQL, error) {
	if len(s.shadows) == 0 {
		return sql, nil
	}
	if s.fence == "" && (s.textMatches.canFail(sql) || s.hazards.failsToConvert(sql) ||
		s.cautions&db.MayWarn != 0 && s.hazards.converts(sql)) {
		fenced := *s
		fenced.fence, s = "a value of this call may not parse, or not suit its column", &fenced
	}
	var definitions db.Builder
	atRisk := s.hazards.in(sql)
	for i, sh := range s.shadows {
		relation := sh.model.Relation(who, guard.Read)
		if missing := s.missing(sh, relation); missing != "" {
			return db.SQL{}, fault.Denied(missing)
		}
		if i > 0 {
			definitions.Raw(", ")
		}
		definitions.Raw(sh.head)
		s.define(&definitions, sh, relation, atRisk)
		definitions.Raw(")")
	}
	if err := s.checkPatterns(sql); err != nil {
		return db.SQL{}, err
	}
	sql = s.unqualified(sql)
	sql = merge(definitions.SQL(), sql, placesIn(sql.Text, s.dialect.Syntax()))
	sql.Cautions |= s.cautions
	return sql, nil
}

// define writes the body of a shadow.
func (s *Statement) define(definitions *db.Builder, sh *shadow, relation guard.Relation, atRisk []*db.Column) {
	fenced := s.fenceOf(sh, relation) != ""
	if !fenced {
		isForeign := func(column *db.Column) bool { return !slices.Contains(sh.model.Table.Columns, column) }
		relation = relation.Shielding(slices.DeleteFunc(slices.Clone(atRisk), isForeign)).Shielding(s.tooLongToSort(relation))
		if s.keysCanFail {
			relation = relation.SortingLate()
		}
	}
	if s.isStrict { // before the order is made, which could otherwise compute such a column
		relation = withoutFallible(relation)
	}
	definitions.Add(relation.SQL()).Add(s.orderOf(sh, relation))
	if fenced {
		definitions.Add(s.dialect.Fence())
	}
}

// fenceOf returns the reason for which a relation must be fenced, or "" if it need not be.
func (s *Statement) fenceOf(sh *shadow, relation guard.Relation) string {
	switch tolerance := &s.hazards.tolerance; {
	case !tolerance.InnerOrder && (s.sorts || s.joins) && relation.HidesKey():
		return "the rows could come in the order of their hidden key"
	case (tolerance.DropsOrder || !tolerance.InnerOrder && (s.sorts || s.joins)) && !s.orderOf(sh, relation).IsEmpty():
		return "the rows could come in the order of a hidden column"
	case relation.Where.IsAllow():
		return ""
	case tolerance.EagerKeys && s.canFail && s.fence == "" && relation.Where.HasSubquery():
		return "an expression could fail on a row that the rule's subquery hides"
	case relation.Model.Table.SortsEarly && s.fence == "" && (s.keysCanFail || len(s.tooLongToSort(relation)) > 0):
		return "a sort key could fail on a row that the view's join hides"
	case tolerance.EagerColumns && sh.fallible != nil && s.joins && relation.Where.HasSubquery():
		return "the virtual column " + sh.fallible.Name + " could fail on a hidden row"
	case s.cautions&db.MayWarn != 0 && s.fence == "" && relation.RunsSQL():
		return "a condition could choose the hidden rows on which a rule or a view warns"
	case tolerance.StaleEqualities && s.hasGroupingSets && relation.TestsAny(sh.columns):
		return "the rule could make the database sort or merge the grouping sets wrongly"
	default:
		return cmp.Or(s.fence, relation.Model.Fragile)
	}
}

// missing names what a caller lacks to run the statement on a relation. It is empty if nothing is.
func (s *Statement) missing(sh *shadow, relation guard.Relation) string {
	if s.controlsWrite && sh.read && relation.SeesNoRows() {
		return "reading " + sh.model.Name + ", on which a write depends: " + relation.Missing()
	}
	for _, named := range s.named {
		if named.Model != sh.model {
			continue
		}
		switch seen := relation.Column(named.Column.Name); {
		case seen == nil:
			return "reading " + sh.model.Name + "." + named.Column.Name
		case named.Unmasked && seen.Masked:
			return "reading " + sh.model.Name + "." + named.Column.Name + " unmasked"
		}
	}
	return ""
}
