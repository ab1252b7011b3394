package guard

import (
	"slices"

	"github.com/tranquil/tranquil/internal/db"
)

// TieBreakers lists the columns that end a sort, so that the order is total and reveals nothing hidden. That is the key, if the
// caller sees it as stored and no child table can repeat it. Otherwise it is every column that the caller sees, followed by the
// stored key, which then only orders rows that look the same.
func (r Relation) TieBreakers() []Column {
	var seen []Column
	stored := r.Model.storedKey()
	for _, column := range r.Model.Key {
		if part := r.Column(column.Name); part != nil {
			seen = append(seen, *part)
		}
	}
	if len(stored) > 0 && !r.HidesKey() && !r.Model.Table.KeyRepeats {
		return stored
	}
	return slices.Concat(seen, r.Columns, stored)
}

// OrderBy is the clause that sorts the rows by some terms, and then by the TieBreakers. It is empty if there are none of either.
func (r Relation) OrderBy(terms ...db.SQL) db.SQL {
	for _, column := range r.TieBreakers() {
		if len(r.Model.Key) > 0 && !r.HidesKey() && !r.Model.Table.KeyRepeats {
			terms = append(terms, column.SQL) // the order of the key's own index
		} else {
			terms = append(terms, r.Model.dialect.Ordered(column.SQL, column.Column, false))
		}
	}
	if terms == nil {
		return db.SQL{}
	}
	return db.Format(" ORDER BY ?", db.Join(", ", terms...))
}

// HidesKey reports whether the caller does not see all of the key as it is stored.
func (r Relation) HidesKey() bool {
	return slices.ContainsFunc(r.Model.Key, func(column *db.Column) bool { return r.Hides(column.Name) })
}

// Buried is a column of a table that a view or a rule reads.
type Buried struct {
	// Model is nil if the table has none, so that no caller sees the column.
	Model  *Model
	Column string
}

// HidesIndexed reports whether a scan of some index, of the partitions or of a view could give the rows in the order of a hidden value.
func (r Relation) HidesIndexed() bool {
	return r.hidesLayout() ||
		slices.ContainsFunc(r.Model.Table.Orders, func(index []string) bool { return slices.ContainsFunc(index, r.tells) })
}

// MayFollowHidden reports whether a statement could get the rows in the order of a hidden value. named holds the columns that it
// may read, and needed those that it surely does.
func (r Relation) MayFollowHidden(named, needed []string) bool {
	if r.hidesLayout() {
		return true
	}
	isAbsent := func(name string) bool { return r.Column(name) == nil }
	searched, needed := slices.DeleteFunc(slices.Clone(named), r.Hides), slices.DeleteFunc(slices.Clone(needed), isAbsent)
	for _, name := range r.ruled() {
		if searched = append(searched, name); r.isPinned(name) {
			needed = append(needed, name)
		}
	}
	return slices.ContainsFunc(r.Model.Table.Orders, func(index []string) bool {
		return slices.ContainsFunc(index, r.tells) && HasUseFor(r.Model.Table, index, searched, needed)
	})
}

// MayIndexHidden reports whether a join could get the rows in the order of a hidden value, from an index that the engine builds for it.
// named holds the columns that the statement may read, and tested those among them that it may compare for equality.
func (r Relation) MayIndexHidden(named, tested []string) bool {
	if !r.Model.dialect.Tolerance().BuildsIndexes {
		return false
	}
	table, ruled := r.Model.Table, r.ruled()
	isAltered := func(name string) bool { return r.Column(name) != nil && r.tells(name) }
	lacksIndex := func(name string) bool {
		return !slices.ContainsFunc(table.Indexes, func(index []string) bool { return index[0] == name })
	}
	if mark := r.Model.SoftDelete; mark != nil && mark.Type.Kind.IsTime() { // it is tested for null, and its one value tells nothing
		ruled = slices.DeleteFunc(ruled, func(name string) bool { return name == mark.Name })
	}
	return (slices.ContainsFunc(named, isAltered) || slices.ContainsFunc(ruled, r.tells)) &&
		(slices.ContainsFunc(tested, lacksIndex) || slices.ContainsFunc(ruled, lacksIndex))
}

// ruled names the columns that the rules read to find the rows.
func (r Relation) ruled() (names []string) {
	if r.Where.IsAllow() {
		return nil
	}
	for _, c := range r.Model.clausesToFind(r.who, r.method) {
		names = append(names, c.rule.Facts().Columns...)
	}
	return names
}

// HasUseFor reports whether a planner may read an index: to search by one of its columns, or to find in it all that is needed.
func HasUseFor(table *db.Table, index, searched, needed []string) bool {
	isElsewhere := func(name string) bool { return !slices.Contains(index, name) && !slices.Contains(table.Key, name) }
	return !slices.ContainsFunc(needed, isElsewhere) ||
		slices.ContainsFunc(index, func(name string) bool { return slices.Contains(searched, name) })
}

// hidesLayout reports whether the rows could come in the order of a hidden value, whatever a statement asks for.
func (r Relation) hidesLayout() bool {
	m, table := r.Model, r.Model.Table
	isHidden := func(b Buried) bool {
		return b.Model == nil || Relation{Columns: b.Model.Columns(r.who)}.Hides(b.Column)
	}
	return slices.ContainsFunc(table.Layout, r.tells) ||
		table.IsView() && slices.ContainsFunc(table.Columns, func(column *db.Column) bool { return r.tells(column.Name) }) ||
		slices.ContainsFunc(m.Buried, isHidden) || slices.ContainsFunc(m.Consulted, isHidden) && r.Where.HasSubquery() || r.hidesBranch()
}

// hidesBranch reports whether the order could tell which branch of a rule each row passes, and so what other rows hold.
func (r Relation) hidesBranch() bool {
	readsOthers := func(c clause) bool { return len(c.rule.Facts().Reaches) > 0 }
	return r.Model.dialect.Tolerance().SearchesBranches && r.Where.BranchesOnSubquery() &&
		slices.ContainsFunc(r.Model.clausesToFind(r.who, r.method), readsOthers)
}

// tells reports whether an order by a column would show something hidden.
func (r Relation) tells(name string) bool { return r.Hides(name) && !r.isPinned(name) }

// isPinned reports whether a column has the same value in all visible rows.
func (r Relation) isPinned(name string) bool {
	m := r.Model
	column := m.Table.Column(name)
	return column != nil && (column == m.Tenant || column == m.SoftDelete || r.Where.Pins(m.Stored(column)))
}

// Hides reports whether the caller does not see a column as it is stored.
func (r Relation) Hides(name string) bool {
	seen := r.Column(name)
	return seen == nil || seen.PerRow || seen.Masked || seen.Trimmed
}
