package guard

import (
	"slices"

	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// Shielded is Shielding for the columns that can fail just by being read.
func (r Relation) Shielded() Relation {
	fallible := slices.Clip(r.Model.Fallible)
	for i := range r.Columns {
		if seen := &r.Columns[i]; seen.MayBeCut || seen.Trimmed && r.Model.dialect.Tolerance().FailingWithout {
			fallible = append(fallible, seen.Column)
		}
	}
	return r.Shielding(fallible)
}

// Shielding returns the relation with some columns null in hidden rows, so that a hidden value cannot make a condition raise an
// error. Unlike an optimization fence around the whole relation, it leaves the other columns' indexes usable.
func (r Relation) Shielding(columns []*db.Column) Relation {
	if len(columns) == 0 || r.Where.IsAllow() {
		return r
	}
	visible := allOf(r.Model.clausesToFind(r.who, r.method), rule.OneRow())
	r.Columns = slices.Clone(r.Columns)
	for _, column := range columns {
		seen := r.Column(column.Name)
		if seen == nil {
			continue
		}
		seen.SQL = onlyWhere(seen.SQL, visible)
		if column.Loose && column.Type.Kind == value.KindText && column.Collation != "" { // a subquery may lose it
			seen.SQL = db.Format("? COLLATE ?", seen.SQL, db.Raw(column.Collation))
		}
	}
	return r
}

// onlyWhere is an expression where a condition holds, and null elsewhere. It is a subquery because CASE loses a column's
// declared type on some engines.
func onlyWhere(expression db.SQL, condition predicate.Predicate) db.SQL {
	return db.Format("(SELECT ? WHERE ?)", expression, condition.SQL())
}

// SortingLate returns the relation for a statement whose sort keys can raise an error. A planner may turn a rule's subquery
// into a join and sort before it, so this adds a condition that keeps the keys from being computed for hidden rows.
func (r Relation) SortingLate() Relation {
	if r.Where.HasSubquery() {
		if condition := r.Model.dialect.Tolerance().LateSorting; !condition.IsEmpty() {
			r.Where = r.Where.And(predicate.Opaque(condition, false))
		}
	}
	return r
}
