package shadow

import (
	"slices"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/db"
)

// Source is a relation whose rows another relation, such as a view, shows. It describes how they are shown. Its maps go from
// the source's columns to the shown columns.
type Source struct {
	Name db.TableName
	// Table is nil for one of the database's catalogues.
	Table *db.Table
	// Copies holds the columns that are shown unchanged.
	Copies map[string]string
	// Invariant holds the Copies that have the same value in every source row that contributes to a shown row. A rule about
	// them therefore gives the same answer for the shown row as for its source rows.
	Invariant map[string]string
	// Feeds holds the shown columns that are computed from each column.
	Feeds map[string][]string
	// OtherUses lists the columns that are used in any other way, as in a condition.
	OtherUses []string
	// Unset lists the columns that are null or false in each row that is shown.
	Unset []string
	// Opaque, if it is set, says why it is unknown what Table itself reads.
	Opaque string

	// isRelative says that the source's own parents and partitions are not to be followed.
	isRelative bool
	// isOutermost says that a view names it outside any subquery.
	isOutermost bool
}

// Sources lists the relations whose rows a table holds or shows, recursively. It does not look inside one for which stop is true.
func (r *Reach) Sources(table *db.Table, stop func(*db.Table) bool) []Source {
	return r.sources(table, stop, false, []*db.Table{table})
}

func (r *Reach) sources(table *db.Table, stop func(*db.Table) bool, isRelative bool, trail []*db.Table) (all []Source) {
	direct := r.directSources(table, isRelative)
	if table.Kind == db.VirtualTable || table.Kind == db.PlainTable && len(trail) > 1 && !isRelative {
		direct = append(direct, r.copiedInto(table)...)
	}
	for _, source := range direct {
		if source.Opaque == "" && slices.Contains(trail, source.Table) {
			continue
		}
		all = append(all, source)
		if source.Table == nil || source.Opaque != "" || stop(source.Table) {
			continue
		}
		for _, deeper := range r.sources(source.Table, stop, source.isRelative, append(slices.Clip(trail), source.Table)) {
			all = append(all, deeper.through(source))
		}
	}
	return all
}

// through composes a source with the outer source that shows it.
func (s Source) through(outer Source) Source {
	inner := s
	s.Copies, s.Invariant, s.Feeds = chain(inner.Copies, outer.Copies), chain(inner.Invariant, outer.Invariant), map[string][]string{}
	for column, between := range inner.Feeds {
		for _, name := range between {
			if s.Feeds[column] = append(s.Feeds[column], outer.Feeds[name]...); slices.Contains(outer.OtherUses, name) {
				s.OtherUses = append(slices.Clip(s.OtherUses), column)
			}
		}
	}
	for column, between := range inner.Invariant {
		if slices.Contains(outer.Unset, between) {
			s.Unset = append(slices.Clip(s.Unset), column)
		}
	}
	return s
}

func chain(first, second map[string]string) map[string]string {
	both := map[string]string{}
	for from, between := range first {
		if to, found := second[between]; found {
			both[from] = to
		}
	}
	return both
}

// behind lists the source's columns of which the shown ones are copies. It returns nil for nil.
func (s Source) behind(shown []string) (columns []string) {
	for _, column := range s.Table.Columns {
		if slices.Contains(shown, s.Copies[column.Name]) {
			columns = append(columns, column.Name)
		}
	}
	return columns
}

func (r *Reach) directSources(table *db.Table, isRelative bool) (sources []Source) {
	switch table.Kind {
	case db.View, db.MaterializedView:
		return append(r.selected(table), r.called(table)...)
	case db.VirtualTable:
		return r.indexed(table)
	default:
		for _, relative := range r.relatives(table) {
			source := sameRows(relative, table)
			if source.isRelative = true; !isRelative { // a parent's other children share no row with this table
				sources = append(sources, source)
			}
		}
		return sources
	}
}

// sameRows is a source whose rows are shown one for one, with columns matched by name.
func sameRows(source, table *db.Table) Source {
	same, feeds := sameColumns(source, table), map[string][]string{}
	for name := range same {
		feeds[name] = []string{name}
	}
	return Source{Name: source.TableName, Table: source, Copies: same, Invariant: same, Feeds: feeds}
}

// indexed finds the content table of a full-text index.
func (r *Reach) indexed(table *db.Table) (sources []Source) {
	for _, name := range table.DependsOn {
		content := r.schema.Table(name)
		source := sameRows(content, table)
		if len(source.Copies) < len(table.Columns) {
			source = Source{Name: name, Table: content, OtherUses: content.ColumnNames()}
		}
		sources = append(sources, source)
	}
	return sources
}

// copiedInto finds the tables whose triggers copy their values into a table, such as a search index or a history.
func (r *Reach) copiedInto(table *db.Table) (sources []Source) {
	for _, other := range r.schema.Tables {
		for _, trigger := range other.Triggers {
			for _, effect := range r.run(trigger, other) {
				if effect.Table == table && len(effect.Carries) > 0 && !slices.Contains(table.DependsOn, other.TableName) {
					sources = append(sources, Source{Name: other.TableName, Table: other, OtherUses: effect.Carries, isRelative: true})
				}
			}
		}
	}
	return sources
}

// called finds the tables that a view reaches by way of functions.
func (r *Reach) called(view *db.Table) (sources []Source) {
	for _, name := range view.Calls {
		c := r.scan(r.call(name), nil)
		if c.opaque != "" || r.routines[r.fold(name)] == nil {
			sources = append(sources, Source{Name: view.TableName, Table: view, Opaque: "calls " + name})
		}
		for _, touch := range c.touches {
			if touch.Method != guard.Read {
				touch.Columns = touch.Table.ColumnNames()
			}
			sources = append(sources, Source{Name: touch.Table.TableName, Table: touch.Table, OtherUses: touch.Columns})
		}
	}
	return sources
}

// selected finds the relations that a view's query names.
func (r *Reach) selected(view *db.Table) (sources []Source) {
	query, plain := r.words(view.Query), *view
	plain.Kind = db.View
	traced := Lineages(&plain, r.schema, r.dialect)
	for _, name := range view.DependsOn {
		source := Source{Name: name, Table: r.schema.Table(name)}
		var places []int
		for i := range query.words {
			if slices.Contains(r.tablesAt(query, i), source.Table) {
				places = append(places, i)
			}
		}
		switch {
		case source.Table == nil:
		case len(places) == 0 && r.isBelowAnother(view, name):
			continue
		default:
			source.isOutermost = slices.ContainsFunc(places, func(i int) bool { return !query.isInSubquery(i) })
			r.trace(&source, view, query, traced, len(places) == 1 && source.isOutermost && query.hasIndependentRows())
		}
		sources = append(sources, source)
	}
	return sources
}

// isBelowAnother reports whether a view reads a table through another view. Some engines list such tables as direct dependencies.
func (r *Reach) isBelowAnother(view *db.Table, name db.TableName) bool {
	return slices.ContainsFunc(view.DependsOn, func(between db.TableName) bool {
		other := r.schema.Table(between)
		return other != nil && slices.Contains(other.DependsOn, name)
	})
}

func (s stream) isInSubquery(i int) bool {
	for i = s.enclosing(i); i >= 0; i = s.enclosing(i) {
		if s.opensQuery(i) {
			return true
		}
	}
	return false
}

// hasIndependentRows reports whether each row or group of a query is independent of the others, as it is not with LIMIT, a
// window or a set operation.
func (s stream) hasIndependentRows() bool {
	for i, w := range s.words {
		mixes := s.isKeyword(i, "union", "intersect", "except", "limit", "offset", "fetch", "over", "rollup", "cube", "grouping") ||
			w.is("distinct") && s.at(i+1).is("on")
		if mixes && !s.isInSubquery(i) {
			return false
		}
	}
	return s.at(0).is("select")
}

// trace records what a view does with each column of a source. A column can be Invariant only if the rows are independent.
func (r *Reach) trace(source *Source, view *db.Table, query stream, traced map[*db.Column]Lineage, rowsStayApart bool) {
	source.Copies, source.Invariant, source.Feeds = map[string]string{}, map[string]string{}, map[string][]string{}
	for _, shown := range view.Columns {
		lineage := traced[shown]
		for _, origin := range lineage.Reads {
			if origin.Table != source.Table {
				continue
			}
			name := origin.Column.Name
			source.Feeds[name] = append(source.Feeds[name], shown.Name)
			hasRival := slices.ContainsFunc(lineage.Copies, func(other Origin) bool {
				return other.Alias != origin.Alias || other.Table == origin.Table && other.Column != origin.Column
			})
			if slices.Contains(lineage.Copies, origin) && !hasRival && source.Copies[name] == "" {
				if source.Copies[name] = shown.Name; rowsStayApart && r.isGroupedBy(query, origin) {
					source.Invariant[name] = shown.Name
				}
			}
		}
	}
	from := len(query.words)
	for i := range query.level(0) {
		if query.isKeyword(i, "from") && !query.at(i-1).is("distinct") {
			from = min(from, i)
		}
	}
	inClauses := r.named(stream{words: query.words[from:]}, source.Table)
	for _, name := range r.named(query, source.Table) {
		if (len(source.Feeds[name]) == 0 || slices.Contains(inClauses, name)) && !r.namesOnlyOtherTables(query, source.Table, name) {
			source.OtherUses = append(source.OtherUses, name)
		}
	}
	for _, words := range query.requirements() {
		if column := unsetBy(words); column != nil && rowsStayApart && !r.isOfAnother(query, source.Table, column) {
			source.Unset = append(source.Unset, r.column(source.Table, column[len(column)-1]))
		}
	}
}

// namesOnlyOtherTables reports whether a query uses a column's name only for the columns of other tables.
func (r *Reach) namesOnlyOtherTables(query stream, table *db.Table, column string) bool {
	isNamed := false
	for i, w := range query.words {
		if w.is("*") && query.at(i-1).is("select", "distinct", "all", ",") || w.is("natural") || query.takesWholeRow(i) {
			return false
		}
		if w.name == r.fold(column) && !query.at(i-1).is("as") || w.is("*") && query.at(i-1).is(".") {
			if isNamed = true; !r.isOfAnother(query, table, query.words[max(i-2, 0):i+1]) {
				return false
			}
		}
	}
	return isNamed
}

// isOfAnother reports whether some words are alias.column, where the alias can only mean a different table.
func (r *Reach) isOfAnother(query stream, table *db.Table, words []word) (found bool) {
	if len(words) != 3 || !words[1].is(".") {
		return false
	}
	for i := range query.words {
		tables, alias := r.tablesAt(query, i), query.at(i+1)
		if alias.is("as") {
			alias = query.at(i + 2)
		}
		if len(tables) > 0 && (query.at(i).name == words[0].name || alias.name == words[0].name) {
			if found = true; slices.Contains(tables, table) {
				return false
			}
		}
	}
	return found
}

// unsetBy finds the column of "x IS NULL", "NOT x" or "x = FALSE". It is nil for any other condition.
func unsetBy(condition []word) (column []word) {
	s, last := stream{words: condition}, len(condition)-1
	switch {
	case s.at(0).is("not"):
		column = condition[1:]
	case s.at(0).Text == "0" && s.at(1).is("="): // as MySQL prints NOT
		column = condition[2:]
	case s.at(last-1).is("is", "=") && (s.at(last).is("null", "false") || s.at(last).Text == "0"):
		column = condition[:last-1]
	}
	if !isColumn(column) {
		return nil
	}
	return column
}

// isGroupedBy reports whether a query does not group its rows, or groups them by this column among others.
func (r *Reach) isGroupedBy(query stream, origin Origin) bool {
	makesGroups, inGroupBy := false, false
	for i, w := range query.words {
		if query.isInSubquery(i) {
			continue
		}
		makesGroups = makesGroups || query.mayAggregate(i) || query.isKeyword(i, "group", "having")
		if query.isKeyword(i, "group", "having", "order", "window") {
			inGroupBy = w.is("group") && query.at(i+1).is("by")
		}
		start := i
		if query.at(i-1).is(".") && query.at(i-2).name == origin.Alias {
			start -= 2
		}
		isWhole := query.at(start-1).is("by", ",") && (i+1 == len(query.words) || query.at(i+1).is(",", "having", "order", ";"))
		if inGroupBy && isWhole && query.enclosing(i) < 0 && r.column(origin.Table, w) == origin.Column.Name {
			return true
		}
	}
	return !makesGroups
}
