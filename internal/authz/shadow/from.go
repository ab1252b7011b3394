package shadow

import (
	"slices"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

// fromClause is a statement's outermost FROM, with what its conditions say of which rows go together.
type fromClause struct {
	items []*fromItem
	// own is the item for which the clause was read.
	own   *fromItem
	links []link
	fold  func(string) string
}

type fromItem struct {
	name, alias string
	// table is nil unless the item is one, with its own names for its columns.
	table *db.Table
	// keys are the sets of columns that tell its rows apart for every caller.
	keys [][]string
	// isOuter says that a LEFT JOIN adds it.
	isOuter bool
}

// fromColumn is the zero value if it is not known to be a column of an item.
type fromColumn struct {
	item *fromItem
	*db.Column
}

// link says that rows which agree in one column agree in another. With no from, all rows do.
type link struct{ from, to fromColumn }

// fromOf is nil unless the statement reads a shadow's table just once, in its outermost FROM.
func (c *checker) fromOf(s stream, sh *shadow) *fromClause {
	places := s.references(sh.table)
	if len(places) != 1 || s.enclosing(places[0]) >= 0 || s.has("union", "intersect", "except", "straight_join") {
		return nil
	}
	f, isOuter, directive := &fromClause{fold: c.fold}, false, slices.IndexFunc(s.words, word.isDirective)
	conditions := map[*fromItem][][]word{}
	for i := range s.level(0) {
		last := len(f.items) - 1
		isOuter = isOuter || s.isKeyword(i, "left") && !s.at(i+1).is("(")
		switch {
		case s.at(i-1).is("using") && s.listsNames(i) && last > 0:
			for _, w := range s.words[i+1 : s.closing(i)] {
				f.equate(f.columnAmong(f.items[:last], w), f.columnAmong(f.items[last:], w), f.items[last])
			}
		case s.startsTable(i) && !s.at(i).is("only"):
			it := c.fromItem(s, i, sh, i == places[0])
			if f.items, it.isOuter, isOuter = append(f.items, it), isOuter, false; i == places[0] {
				f.own = it
			}
		case s.at(i-1).is("on") && s.clauseOf(i) == "on" && last > 0:
			if end := s.endOfCondition(i); directive < 0 || directive > end {
				conditions[f.items[last]] = append(conditions[f.items[last]], splitAtAnd(s.words[i:end])...)
			}
		}
	}
	if f.own == nil { // as in SQLite's "x IN table"
		return nil
	}
	for it, parts := range conditions {
		f.require(parts, it)
	}
	if s.has("right", "full") || s.nestsJoins() { // the condition of any join may then fail to hold in a row
		f.links = nil
	}
	if directive < 0 {
		f.require(s.requirements(), nil)
	}
	return f
}

// listsNames reports whether the word at i opens a list of names, such as the columns of a USING.
func (s stream) listsNames(i int) bool {
	return s.at(i).is("(") && s.at(i+1).isName() && s.at(i+2).is(",", ")") && s.closing(i) < len(s.words)
}

// endOfCondition is the index of the word after the join's condition that starts at i.
func (s stream) endOfCondition(i int) int {
	for j := range s.level(i) {
		if j > i && (s.isKeyword(j, "left") && !s.at(j+1).is("(") ||
			s.isKeyword(j, "join", "inner", "cross", "natural", "where", "group", "order", "limit", "for", ",", ";")) {
			return j
		}
	}
	return len(s.words)
}

// nestsJoins reports whether one join's condition follows another's, as in a LEFT JOIN b JOIN c ON … ON ….
func (s stream) nestsJoins() bool {
	hasCondition := false
	for i := range s.level(0) {
		isCondition := s.isKeyword(i, "on", "using") && !s.at(i-1).is("distinct") && !s.at(i+1).is("conflict", "duplicate")
		if isCondition && hasCondition {
			return true
		}
		hasCondition = isCondition || hasCondition && !s.isKeyword(i, "join")
	}
	return false
}

func (c *checker) fromItem(s stream, i int, sh *shadow, isOwn bool) *fromItem {
	it, at := &fromItem{alias: s.aliasAt(i)}, i
	if s.at(i + 1).is(".") {
		at += 2
	}
	it.name = s.at(at).name
	table := c.resolve(it.name)
	switch {
	case s.at(at + 1).is("("), s.renamesColumns(at):
		return it
	case isOwn:
		table = sh.model.Table
	case table == nil, at > i && c.fold(table.Schema) != s.at(i).name:
		return it
	}
	if it.table = table; table.KeyRepeats {
		return it
	}
	key, model := table.Key, c.guard.Table(table.TableName)
	isWithheld := func(name string) bool { return model != nil && model.Withholds(table.Column(name)) }
	if model != nil {
		key = model.KeyNames()
	}
	if len(key) > 0 && (isOwn || !slices.ContainsFunc(key, isWithheld)) { // a caller who lacks the own key is dealt with apart
		it.keys = append(it.keys, key)
	}
	for _, unique := range table.Uniques {
		mayRepeat := func(name string) bool {
			column := table.Column(name)
			return column == nil || !column.NotNull || column.Loose && !column.LooseByDefault || isWithheld(name)
		}
		if !slices.ContainsFunc(unique, mayRepeat) {
			it.keys = append(it.keys, unique)
		}
	}
	return it
}

// column finds the column that some words name.
func (f *fromClause) column(words []word) fromColumn {
	if !isColumn(words) {
		return fromColumn{}
	} else if len(words) == 1 {
		return f.columnAmong(f.items, words[0])
	}
	items := slices.DeleteFunc(slices.Clone(f.items), func(it *fromItem) bool { return it.alias != words[0].name })
	if len(items) == 0 {
		items = slices.DeleteFunc(slices.Clone(f.items), func(it *fromItem) bool { return it.name != words[0].name })
	}
	if len(items) != 1 {
		return fromColumn{}
	}
	return f.columnAmong(items, words[2])
}

// columnAmong finds a column that just one of some items has.
func (f *fromClause) columnAmong(items []*fromItem, name word) (found fromColumn) {
	for _, it := range items {
		if it.table == nil || !name.isName() {
			continue
		}
		for _, column := range it.table.Columns {
			if f.fold(column.Name) != name.name {
				continue
			} else if found.item != nil {
				return fromColumn{}
			}
			found = fromColumn{it, column}
		}
	}
	return found
}

// require adds the links of some conditions, which are those of an item's join, or with no item those of WHERE.
func (f *fromClause) require(conditions [][]word, joined *fromItem) {
	for _, condition := range conditions {
		equals := slices.IndexFunc(condition, func(w word) bool { return w.is("=") })
		if equals < 0 {
			continue
		}
		sides := [][]word{condition[:equals], condition[equals+1:]}
		f.equate(f.column(sides[0]), f.column(sides[1]), joined)
		for i, side := range sides {
			if to := f.column(sides[1-i]); to.item != nil && len(side) == 1 &&
				(side[0].Kind == lex.Bind || side[0].Kind == lex.String || side[0].Kind == lex.Number && to.Type.Kind.IsNumber()) {
				f.link(fromColumn{}, to, joined)
			}
		}
	}
}

// equate links two columns if they compare alike. Otherwise one value may equal several, as 1 does '1' and '01'.
func (f *fromClause) equate(a, b fromColumn, joined *fromItem) {
	if a.item != nil && b.item != nil && a.Type.Kind == b.Type.Kind && a.Loose == b.Loose && (!a.Loose || a.Collation == b.Collation) {
		f.link(a, b, joined)
		f.link(b, a, joined)
	}
}

// link adds a link. The condition of an outer join tells only of the item that is joined.
func (f *fromClause) link(from, to fromColumn, joined *fromItem) {
	if joined == nil || !joined.isOuter || to.item == joined {
		f.links = append(f.links, link{from, to})
	}
}

// settledBy lists the items of which rows that agree in some columns hold the same row.
func (f *fromClause) settledBy(columns []fromColumn) (items []*fromItem) {
	known := map[fromColumn]bool{{}: true}
	for _, column := range columns {
		known[column] = true
	}
	for count := -1; count < len(known)+len(items); {
		count = len(known) + len(items)
		for _, l := range f.links {
			if known[l.from] || slices.Contains(items, l.from.item) {
				known[l.to] = true
			}
		}
		for _, it := range f.items {
			isOpen := func(name string) bool { return !known[fromColumn{it, it.table.Column(name)}] }
			isKnown := func(key []string) bool { return !slices.ContainsFunc(key, isOpen) }
			if !slices.Contains(items, it) && slices.ContainsFunc(it.keys, isKnown) {
				items = append(items, it)
			}
		}
	}
	return items
}
