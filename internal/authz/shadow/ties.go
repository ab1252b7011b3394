package shadow

import (
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// This file finds the statements whose result is the same in whatever order a table is read.

// onlyTotals reports whether a statement gives one row of totals that no order changes.
func (c *checker) onlyTotals(s stream) bool {
	isOther := func(it item) bool {
		call := stream{words: s.unbracketed(it.start, it.end)}
		if len(call.words) < 4 || !call.at(1).is("(") || call.closing(1) != len(call.words)-1 {
			return true
		}
		switch argument := call.words[2 : len(call.words)-1]; {
		case call.at(0).is("min", "max"):
			return !isColumn(argument) || !c.namesOnly(argument[len(argument)-1], (*db.Column).IsExact)
		case call.at(0).is("sum", "avg"):
			return c.dialect.Tolerance().SumsOverflow || !c.addsExactly(stream{words: argument})
		default:
			return !call.at(0).is("count")
		}
	}
	lists := s.selectLists()
	return s.at(0).is("select") && len(lists) == 1 && !s.has("group", "having", "over", "table") &&
		!slices.ContainsFunc(s.words, word.isDirective) && !slices.ContainsFunc(lists[0].items, isOther)
}

// addsExactly reports whether an expression is plain arithmetic on integers and decimals. Order changes the rounding of floats.
func (c *checker) addsExactly(s stream) bool {
	isFixed := func(column *db.Column) bool {
		return column.Type.Kind == value.KindInt || column.Type.Kind == value.KindDecimal
	}
	for i, w := range s.words {
		isLiteral := w.Kind == lex.Number && !strings.ContainsAny(w.Text, "eE")
		isOperand := isLiteral || s.at(i+1).is(".") || !s.at(i+1).is("(") && c.namesOnly(w, isFixed)
		if !isOperand && !w.is("+", "-", "*", "(", ")", ",", ".", "coalesce") {
			return false
		}
	}
	return true
}

// namesOnly reports whether a word names a column of the statement's tables, and each such column passes a test.
func (c *checker) namesOnly(w word, test func(*db.Column) bool) (found bool) {
	for _, tables := range c.tables {
		for _, table := range tables {
			for _, column := range table.Columns {
				if !w.isName() || c.fold(column.Name) != w.name {
					continue
				}
				if found = true; !test(column) {
					return false
				}
			}
		}
	}
	return found
}

// settles reports whether the outermost query alone reads a table, and either looks up one row of it, or sorts so that no two rows
// of the result tie. The table's own key is not enough for that, since a sort may order ties by how all of its input came.
func (c *checker) settles(s stream, sh *shadow) bool {
	from := c.fromOf(s, sh)
	if from == nil || s.has("group", "over") {
		return false
	}
	var sorted []fromColumn
	for _, term := range s.sortedColumns() {
		sorted = append(sorted, from.column(term))
	}
	return slices.Contains(from.settledBy(nil), from.own) || len(from.settledBy(sorted)) == len(from.items)
}

// looksUp reports whether a statement joins a table by its key to just one other. The engine then has no use for an index of its own
// making. With a third table it may, to pair two of them before it reads the one that links them.
func (c *checker) looksUp(s stream, sh *shadow) bool {
	from := c.fromOf(s, sh)
	if from == nil || len(from.items) != 2 {
		return false
	}
	other := from.items[1-slices.Index(from.items, from.own)]
	isOpen := func(name string) bool {
		part := fromColumn{from.own, from.own.table.Column(name)}
		return !slices.ContainsFunc(from.links, func(l link) bool {
			return l.to == part && l.from.item != from.own || l.from == part && l.to.item == other
		})
	}
	return other.table != nil && !other.table.IsView() &&
		slices.ContainsFunc(from.own.keys, func(key []string) bool { return !slices.ContainsFunc(key, isOpen) })
}

// sortedColumns lists the terms of the outermost ORDER BY that are columns. It is empty if rows are merged before they are sorted.
func (s stream) sortedColumns() (columns [][]word) {
	isSorting := false
	for i := range s.level(0) {
		if s.holdsAggregate(i) || s.at(i).is("distinct", "distinctrow") && s.at(i-1).mayBe("select") && !s.at(i+1).is("on") {
			return nil
		}
		isSorting = isSorting || s.isKeyword(i, "order")
		if !isSorting || i+1 < len(s.words) && !s.at(i+1).is(",", "asc", "desc", "limit", "offset", "fetch", ";") {
			continue
		}
		if s.at(i-1).is(".") && s.at(i-3).is("by", ",") {
			columns = append(columns, s.words[i-2:i+1])
		} else if s.at(i-1).is("by", ",") && !s.isAliasOfAnother(s.at(i).name) {
			columns = append(columns, s.words[i:i+1])
		}
	}
	return columns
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
