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
		if len(call.words) < 4 || call.closing(1) != len(call.words)-1 {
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

// fromItem is one item of the outermost FROM.
type fromItem struct {
	at int
	// names are those that qualify its columns. key is nil if it is no table, or has no key that each caller sees.
	names, key []string
	// on holds the parts of its join's condition.
	on [][]word
}

// settles reports whether the outermost query alone reads a table, and either looks up one row of it, or sorts so that no two rows
// of the result tie. The table's own key is not enough for that, since a sort may order ties by how all of its input came.
func (c *checker) settles(s stream, sh *shadow) bool {
	places := s.references(sh.table)
	if len(places) != 1 || s.enclosing(places[0]) >= 0 || s.has("group", "over", "union", "intersect", "except", "straight_join") {
		return false
	}
	var where [][]word
	if !slices.ContainsFunc(s.words, word.isDirective) {
		where = s.requirements()
	}
	known := settled{items: c.fromItems(s, places[0], sh), isAlone: !c.joins, columns: map[settledColumn]bool{}}
	for _, condition := range where {
		known.follow(condition, nil)
	}
	if slices.ContainsFunc(known.items, func(it *fromItem) bool { return it.at == places[0] && known.hasKey(it) }) {
		return true
	}
	for _, term := range s.sortedColumns() {
		known.columns[known.column(term)] = true
	}
	isOuter := s.has("left", "right", "full")
	for range known.items { // each pass settles at least one more table, if any does
		for _, it := range known.items {
			for _, condition := range it.on {
				if !isOuter {
					known.follow(condition, nil)
				} else if !s.has("right", "full") {
					known.follow(condition, it)
				}
			}
		}
		for _, condition := range where {
			known.follow(condition, nil)
		}
	}
	return len(known.items) > 0 && !slices.ContainsFunc(known.items, func(it *fromItem) bool { return !known.hasKey(it) })
}

// fromItems lists the items of the FROM in which a shadow's table stands at a place.
func (c *checker) fromItems(s stream, place int, sh *shadow) (items []*fromItem) {
	start := -1
	for i := range s.level(place) {
		if s.startsTable(i) && !s.at(i).is("only") {
			items = append(items, c.fromItem(s, i, place, sh))
		}
		if s.clauseOf(i) != "on" {
			start = i + 1
		} else if s.at(i).is("(") {
			i = s.closing(i)
		}
		endsCondition := i+1 == len(s.words) || s.isKeyword(i+1, "left") && !s.at(i+2).is("(") ||
			s.isKeyword(i+1, "join", "inner", "cross", "natural", "where", "order", "limit", ",", ";")
		if start <= i && endsCondition && !slices.ContainsFunc(s.words[:i+1], word.isDirective) {
			last := items[len(items)-1]
			last.on, start = append(last.on, splitAtAnd(s.words[start:i+1])...), len(s.words)
		}
	}
	return items
}

func (c *checker) fromItem(s stream, i, place int, sh *shadow) *fromItem {
	it, name, table := &fromItem{at: i, names: []string{s.aliasAt(i)}}, s.at(i).name, c.resolve(s.at(i).name)
	if i == place {
		name, table = sh.table, sh.model.Table
	} else if s.at(i+1).is(".", "(") {
		return it
	}
	if len(s.references(name)) == 1 {
		it.names = append(it.names, name)
	}
	if table == nil || table.KeyRepeats || s.renamesColumns(i) {
		return it
	}
	key := table.Key
	if model := c.guard.Table(table.TableName); model != nil {
		if i != place && slices.ContainsFunc(model.Key, model.Withholds) {
			return it
		}
		key = model.KeyNames()
	}
	for _, part := range key {
		it.key = append(it.key, c.fold(part))
	}
	return it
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

// settled holds the columns that have one value among the rows that tie.
type settled struct {
	items []*fromItem
	// isAlone says that the statement reads one table. Among several, only a qualified name counts.
	isAlone bool
	columns map[settledColumn]bool
}

// settledColumn has no item if it is not known to be a column of one.
type settledColumn struct {
	item *fromItem
	name string
}

func (k settled) column(words []word) settledColumn {
	for _, it := range k.items {
		if isColumn(words) && (len(words) == 1 && k.isAlone || len(words) == 3 && slices.Contains(it.names, words[0].name)) {
			return settledColumn{it, words[len(words)-1].name}
		}
	}
	return settledColumn{}
}

func (k settled) hasKey(it *fromItem) bool {
	return len(it.key) > 0 && !slices.ContainsFunc(it.key, func(name string) bool { return !k.columns[settledColumn{it, name}] })
}

// follow settles a column that a condition equates with a bound value or a settled column. Under an outer join, the condition tells
// only of the item that is joined.
func (k settled) follow(condition []word, only *fromItem) {
	equals := slices.IndexFunc(condition, func(w word) bool { return w.is("=") })
	if equals < 0 {
		return
	}
	sides := [][]word{condition[:equals], condition[equals+1:]}
	for i, side := range sides {
		from, to := k.column(side), k.column(sides[1-i])
		isFixed := len(side) == 1 && side[0].Kind == lex.Bind || from.item != nil && (k.columns[from] || k.hasKey(from.item))
		if isFixed && (only == nil || to.item == only) {
			k.columns[to] = true
		}
	}
}
