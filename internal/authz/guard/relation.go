package guard

import (
	"slices"

	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
)

// Relation is the rows and columns of a table that one caller sees. It is valid for one call.
type Relation struct {
	Model *Model
	// Columns are those that the caller may read in at least some rows, in the table's order. The
	// list must not be changed.
	Columns []Column
	// Where holds for the rows that the caller may see.
	Where predicate.Predicate

	who    *caller.Caller
	method Method
}

// Relation returns the rows that a method finds for a caller. Hand-written SQL and populate use the method Read.
func (m *Model) Relation(who *caller.Caller, method Method) Relation {
	r := m.relation(who, method, rule.Row{}).Shielded()
	if m.Fragile != "" {
		return r.SortingLate()
	}
	return r
}

// Lookup is the Relation of the one row that has a key.
func (m *Model) Lookup(who *caller.Caller, method Method, key Key) Relation {
	r := m.relation(who, method, rule.OneRow())
	r.Where = m.hasKey(key).And(r.Where).And(m.seesStoredKey(who))
	return r
}

func (m *Model) relation(who *caller.Caller, method Method, row rule.Row) Relation {
	return Relation{Model: m, Columns: m.Columns(who), Where: allOf(m.clausesToFind(who, method), row), who: who, method: method}
}

// SeesNoRows reports whether the caller can read no row, whatever the table holds.
func (r Relation) SeesNoRows() bool { return r.Where.IsDeny() }

// Missing names the rule that denies the caller every row, for the log. It is empty if there is none.
func (r Relation) Missing() string {
	for _, c := range r.Model.clausesToFind(r.who, r.method) {
		if c.on(rule.Row{}).IsDeny() {
			return r.Model.denied(c).Missing
		}
	}
	return ""
}

// TestsAny reports whether the rules that choose the rows read one of some columns.
func (r Relation) TestsAny(columns []string) bool {
	return slices.ContainsFunc(r.Model.clausesToFind(r.who, r.method), func(c clause) bool {
		return slices.ContainsFunc(c.rule.Facts().Columns, func(name string) bool { return slices.Contains(columns, name) })
	})
}

// RunsSQL reports whether the rows are found by SQL that Tranquil did not write: a view's, or a rule's own.
func (r Relation) RunsSQL() bool {
	hasSQL := func(c clause) bool { return len(c.rule.Facts().Queries) > 0 }
	return r.Model.Table.Kind == db.View || slices.ContainsFunc(r.Model.clausesToFind(r.who, r.method), hasSQL)
}

// Column finds a column that the caller may read. It is nil for a hidden one, as for an unknown one.
func (r Relation) Column(name string) *Column {
	for i := range r.Columns {
		if r.Columns[i].Name == name {
			return &r.Columns[i]
		}
	}
	return nil
}

// ShowsUnmasked reports whether the caller may read each of some columns, and with no mask.
func (r Relation) ShowsUnmasked(columns []*db.Column) bool {
	for _, column := range columns {
		if seen := r.Column(column.Name); seen == nil || seen.Masked {
			return false
		}
	}
	return true
}

// From is the FROM and WHERE of a statement in which each Column's SQL may stand. More conditions
// may follow, each after an AND.
func (r Relation) From() db.SQL { return r.Where.Clause(r.Model.from) }

// Count counts the rows. It has no WHERE if it needs none, since SQLite then counts whole pages at a time.
func (r Relation) Count() db.SQL {
	if r.Where.IsAllow() {
		return db.Format("SELECT count(*) FROM ?", r.Model.from)
	}
	return db.Format("SELECT count(*) ?", r.From())
}

// Narrowed returns the relation with only the rows that pass a caller's condition.
func (r Relation) Narrowed(condition predicate.Predicate) Relation {
	if r.Model.Fragile != "" { // the condition could fail on a hidden row
		r.Where = r.Where.AndThen(condition)
	} else {
		r.Where = r.Where.AndSafely(condition)
	}
	return r
}

// SQL selects every column that the caller may read, under its own name.
func (r Relation) SQL() db.SQL {
	list := r.Model.storedList
	if len(r.Columns) != len(r.Model.stored) || len(r.Columns) > 0 && &r.Columns[0] != &r.Model.stored[0] {
		list = selectList(r.Columns)
	}
	return predicate.Select{Columns: list, From: r.Model.from, Where: r.Where}.SQL()
}

// Excluding also hides what another model excludes from the rows that it populates from this one.
func (r Relation) Excluding(excluded Exclusions) Relation {
	if r.who.AppliesExcludeFields() && !excluded.IsEmpty() {
		r.Columns = r.Model.columns(r.who, r.Model.Excluded.With(excluded))
		return r.Shielded()
	}
	return r
}

// placeholderColumn is selected when the caller may read no column, so that the rows can still be counted.
const placeholderColumn = db.OwnPrefix + "nothing"

func selectList(columns []Column) db.SQL {
	if len(columns) == 0 {
		return db.Raw("NULL AS " + placeholderColumn)
	}
	var list db.Builder
	for i := range columns {
		if i > 0 {
			list.Raw(", ")
		}
		list.Add(columns[i].SQL).Raw(" AS ").Add(db.Ident(columns[i].Name))
	}
	return list.SQL()
}
