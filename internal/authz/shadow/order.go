package shadow

import (
	"slices"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/db"
)

// ordering holds the facts about a statement that affect the order in which it processes rows.
type ordering struct {
	// sorts says that the statement sorts its rows or drops their duplicates, and joins that it reads more than one relation.
	sorts, joins bool
	// canFail says that the statement has an expression that can raise an error, and keysCanFail that it also sorts, groups or
	// partitions its rows.
	canFail, keysCanFail bool
}

func (c *checker) findOrdering() {
	tolerance := c.dialect.Tolerance()
	for _, s := range c.streams() {
		sources, sorts, canFail := 0, false, false
		for i, w := range s.words {
			if len(c.tables[w.name]) > 0 && w.isName() && !s.at(i+1).is(".") || s.opensQuery(i) || s.isKeyword(i, "join") {
				sources++
			}
			sorts = sorts || w.is("order", "union", "intersect", "except") || w.is("distinct") && !s.at(i+1).is("from")
			canFail = canFail || s.canFail(i, afterFilters, tolerance) ||
				slices.ContainsFunc(tolerance.Hazards, func(hazard db.Hazard) bool {
					mayOccur := len(hazard.Partners) > 0 || tolerance.EagerKeys && s.has(hazard.Words...)
					return mayOccur && slices.ContainsFunc(c.hazards.columns[w.name], hazard.Affects)
				})
		}
		c.sorts, c.joins, c.canFail = c.sorts || sorts, c.joins || sources > 1, c.canFail || canFail
		c.keysCanFail = c.keysCanFail || canFail && (sorts || s.has("group", "over"))
	}
}

// findTies records which columns of each shadow the statement may read, and whether it leaves the order of those rows open.
func (c *checker) findTies() {
	streams, tolerance := c.streams(), c.dialect.Tolerance()
	for _, sh := range c.shadows {
		sh.mayBeIndexed = tolerance.BuildsIndexes && c.joins && slices.ContainsFunc(streams, func(s stream) bool { return !c.looksUp(s, sh) })
		for _, column := range sh.model.Table.Columns {
			if slices.ContainsFunc(streams, func(s stream) bool { return s.mayRead([]*db.Column{column}, c.syntax) != nil }) {
				sh.columns = append(sh.columns, column.Name)
			}
			if !slices.ContainsFunc(streams, func(s stream) bool { return !c.surelyReads(s, sh, c.fold(column.Name)) }) {
				sh.needed = append(sh.needed, column.Name)
			}
			if sh.mayBeIndexed && slices.ContainsFunc(streams, func(s stream) bool { return s.mayEquate(sh, c.fold(column.Name), tolerance) }) {
				sh.tested = append(sh.tested, column.Name)
			}
		}
		sh.hasNoTies = !slices.ContainsFunc(streams, func(s stream) bool { return !c.onlyTotals(s) && !c.settles(s, sh) })
		sh.viewOrder = viewOrder(sh.model.Table, c.syntax)
	}
}

// mayEquate reports whether a condition may compare a column of a shadow for equality.
func (s stream) mayEquate(sh *shadow, name string, tolerance db.Tolerance) bool {
	places := s.references(sh.table)
	isOutermost := len(places) == 1 && s.enclosing(places[0]) < 0
	return s.has("natural") || s.uses(name, func(i int) bool {
		isOfAnother := isOutermost && s.at(i-1).is(".") && s.at(i-2).name != sh.table && s.at(i-2).name != s.aliasAt(places[0])
		isUnequal := s.at(i+1).is("<", "<=", ">", ">=", "<>", "!=", "like") || s.at(i+1).is("is") && s.at(i+2).is("null")
		return !isOfAnother && !isUnequal && s.exposures(tolerance)[i] != afterFilters
	})
}

// surelyReads reports whether the statement has a name or a star that can only stand for a column of a shadow, which it reads once.
func (c *checker) surelyReads(s stream, sh *shadow, column string) bool {
	places := s.references(sh.table)
	if len(places) != 1 {
		return false
	}
	isShared := false
	for _, tables := range c.tables {
		isShared = isShared || slices.ContainsFunc(tables, func(t *db.Table) bool { return t != sh.model.Table && c.hasColumn(t, column) })
	}
	for i, w := range s.words {
		isQualified := s.at(i - 1).is(".")
		switch {
		case isQualified && s.at(i-2).name != sh.table && s.at(i-2).name != s.aliasAt(places[0]):
		case s.isStar(i) && s.enclosing(i) < 0 && s.enclosing(places[0]) < 0 && !s.has("union", "intersect", "except"),
			w.isName() && w.name == column && !s.at(i-1).is("as") && !s.at(i+1).is("(", ".") && (isQualified || !isShared):
			return true
		}
	}
	return false
}

// aliasAt is the name that follows the table at i, which is its alias if it has one.
func (s stream) aliasAt(i int) string {
	if s.at(i + 1).is(".") {
		i += 2
	}
	if s.at(i + 1).is("as") {
		i++
	}
	return s.at(i + 1).name
}

// needsOrder reports whether the order of a shadow's rows could reveal a hidden value. A statement that sorts or joins needs its
// indexes, so it counts only if it has a use for one that would tell.
func (o ordering) needsOrder(sh *shadow, relation guard.Relation) bool {
	switch {
	case relation.HidesKey():
		return true
	case sh.hasNoTies:
		return false
	case sh.mayBeIndexed && relation.MayIndexHidden(sh.columns, sh.tested):
		return true
	default:
		return relation.HidesIndexed() && (!o.sorts && !o.joins || relation.MayFollowHidden(sh.columns, sh.needed))
	}
}

// orderOf returns the ORDER BY, if one is needed, that keeps the order of a shadow's rows from revealing a hidden value.
func (o ordering) orderOf(sh *shadow, relation guard.Relation) db.SQL {
	if !o.needsOrder(sh, relation) {
		return db.SQL{}
	}
	return relation.OrderBy(seenTerms(sh.viewOrder, relation)...)
}
