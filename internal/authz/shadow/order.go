package shadow

import (
	"slices"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// ordering holds the facts about a statement that affect the order in which it processes rows.
type ordering struct {
	// sorts says that the statement has an ORDER BY, and joins that it reads more than one relation.
	sorts, joins bool
	// canFail says that the statement has an expression that can raise an error, and keysCanFail that it also sorts, groups or
	// partitions its rows.
	canFail, keysCanFail bool
}

func (c *checker) findOrdering() {
	tolerance := c.dialect.Tolerance()
	for _, s := range c.streams() {
		sources, canFail := 0, false
		for i, w := range s.words {
			if len(c.tables[w.name]) > 0 && w.isName() && !s.at(i+1).is(".") || s.opensQuery(i) || s.isKeyword(i, "join") {
				sources++
			}
			canFail = canFail || s.canFail(i, afterFilters, tolerance) ||
				slices.ContainsFunc(tolerance.Hazards, func(hazard db.Hazard) bool {
					mayOccur := len(hazard.Partners) > 0 || tolerance.EagerKeys && s.has(hazard.Words...)
					return mayOccur && slices.ContainsFunc(c.hazards.columns[w.name], hazard.Affects)
				})
		}
		c.sorts, c.joins, c.canFail = c.sorts || s.has("order"), c.joins || sources > 1, c.canFail || canFail
		c.keysCanFail = c.keysCanFail || canFail && s.has("order", "group", "distinct", "over", "union", "intersect", "except")
	}
}

// findTies records which columns of each shadow the statement may read, and whether it leaves the order of those rows open.
func (c *checker) findTies() {
	for _, sh := range c.shadows {
		streams := c.streams()
		var inexact []string
		for _, column := range sh.model.Table.Columns {
			if column.Loose || column.Type.Kind == value.KindFloat {
				inexact = append(inexact, c.fold(column.Name))
			}
			if slices.ContainsFunc(streams, func(s stream) bool { return s.mayRead([]*db.Column{column}, c.syntax) != nil }) {
				sh.columns = append(sh.columns, column.Name)
			}
			if !slices.ContainsFunc(streams, func(s stream) bool { return !c.surelyReads(s, sh, c.fold(column.Name)) }) {
				sh.needed = append(sh.needed, column.Name)
			}
		}
		hasKey := len(sh.model.Key) > 0 && !sh.model.Table.KeyRepeats
		sh.hasNoTies = !slices.ContainsFunc(streams, func(s stream) bool {
			isOpen := func(part *db.Column) bool { return !s.settles(sh.table, c.fold(part.Name), c.joins) }
			return !s.onlyTotals(inexact) && (!hasKey || slices.ContainsFunc(sh.model.Key, isOpen))
		})
		sh.viewOrder = viewOrder(sh.model.Table, c.syntax)
	}
}

// onlyTotals reports whether a statement gives one row of totals that no order changes. Order does change the rounding of a sum,
// and which of two texts that compare equal is the least, so inexact names the columns that may only be counted.
func (s stream) onlyTotals(inexact []string) bool {
	isOther := func(it item) bool {
		call := stream{words: s.unbracketed(it.start, it.end)}
		if !call.at(0).is("count", "min", "max", "sum", "avg") || len(call.words) < 4 || call.closing(1) != len(call.words)-1 {
			return true
		}
		hasOneArgument := call.at(call.endOfItem(2)).is(")") // with two, SQLite's min and max give a value for each row
		return !hasOneArgument || !call.at(0).is("count") && call.findAny(inexact) >= 0
	}
	lists := s.selectLists()
	return s.at(0).is("select") && len(lists) == 1 && !s.has("group", "having", "over", "table") &&
		!slices.ContainsFunc(s.words, word.isDirective) && !slices.ContainsFunc(lists[0].items, isOther)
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

// settles reports whether the outermost query alone reads a table, and has one of its columns as a term of its ORDER BY, or
// requires it to equal a bound value. Among several tables, only a qualified name counts.
func (s stream) settles(table, column string, isAmongOthers bool) bool {
	places := s.references(table)
	if len(places) != 1 || s.enclosing(places[0]) >= 0 || s.renamesColumns(places[0]) ||
		s.has("group", "over", "union", "intersect", "except") {
		return false
	}
	isOwn := func(qualifier word) bool { return qualifier.name == table || qualifier.name == s.aliasAt(places[0]) }
	for _, words := range s.requirements() {
		last := len(words) - 3
		if last >= 0 && isColumn(words[:last+1]) && words[last].name == column && words[last+1].is("=") && words[last+2].Kind == lex.Bind &&
			(last > 0 && isOwn(words[0]) || !isAmongOthers) && !slices.ContainsFunc(s.words, word.isDirective) {
			return true
		}
	}
	isSorting, isAlias := false, s.isAliasOfAnother(column)
	for i := range s.level(places[0]) {
		if s.holdsAggregate(i) { // it takes the rows before they are sorted
			return false
		}
		isSorting = isSorting || s.isKeyword(i, "order")
		endsTerm := i == len(s.words)-1 || s.at(i+1).is(",", "asc", "desc", "limit", "offset", "fetch", ";")
		if !isSorting || s.at(i).name != column || !endsTerm {
			continue
		}
		if s.at(i-1).is(".") && isOwn(s.at(i-2)) && s.at(i-3).is("by", ",") || !isAmongOthers && !isAlias && s.at(i-1).is("by", ",") {
			return true
		}
	}
	return false
}

// isAliasOfAnother reports whether the result gives a column's name to something else, which ORDER BY then means by it.
func (s stream) isAliasOfAnother(column string) bool {
	return slices.ContainsFunc(s.selectLists(), func(list selectList) bool {
		return list.isOutermost && slices.ContainsFunc(list.items, func(it item) bool {
			words := s.unbracketed(it.start, it.end)
			return it.name == column && (!isColumn(words) || words[len(words)-1].name != column)
		})
	})
}

// needsOrder reports whether the order of a shadow's rows could reveal a hidden value. A statement that sorts or joins needs its
// indexes, so it counts only if it has a use for one that would tell.
func (o ordering) needsOrder(sh *shadow, relation guard.Relation) bool {
	switch {
	case relation.HidesKey():
		return true
	case sh.hasNoTies || !relation.HidesIndexed():
		return false
	default:
		return !o.sorts && !o.joins || relation.MayFollowHidden(sh.columns, sh.needed)
	}
}

// orderOf returns the ORDER BY, if one is needed, that keeps the order of a shadow's rows from revealing a hidden value.
func (o ordering) orderOf(sh *shadow, relation guard.Relation) db.SQL {
	if !o.needsOrder(sh, relation) {
		return db.SQL{}
	}
	terms := seenTerms(sh.viewOrder, relation)
	for _, column := range relation.TieBreakers() {
		if len(relation.Model.Key) > 0 && !relation.HidesKey() && !relation.Model.Table.KeyRepeats {
			terms = append(terms, column.SQL) // the order of the key's own index
		} else {
			terms = append(terms, relation.Model.Dialect().Ordered(column.SQL, column.Column, false))
		}
	}
	if terms == nil {
		return db.SQL{}
	}
	return db.Format(" ORDER BY ?", db.Join(", ", terms...))
}
