package shadow

import (
	"slices"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

// Reach analyses the code that a database runs by itself: triggers, rules, functions and views. No engine can describe such
// code, so Reach reads its tokens, and when in doubt assumes that more is touched.
type Reach struct {
	schema  *db.Schema
	dialect db.Dialect
	syntax  lex.Syntax
	// tables and routines are keyed by folded name.
	tables   map[string][]*db.Table
	routines map[string][]db.Routine
	// referrers maps a table to the tables whose rows a cascading foreign key changes when it is written.
	referrers map[db.TableName][]*db.Table
	children  map[db.TableName][]*db.Table
}

// NewReach indexes a schema.
func NewReach(schema *db.Schema, dialect db.Dialect) *Reach {
	r := &Reach{
		schema: schema, dialect: dialect, syntax: dialect.Syntax(), tables: map[string][]*db.Table{}, routines: map[string][]db.Routine{},
		referrers: map[db.TableName][]*db.Table{}, children: map[db.TableName][]*db.Table{},
	}
	for _, routine := range schema.Routines {
		r.routines[r.fold(routine.Name)] = append(r.routines[r.fold(routine.Name)], routine)
	}
	for _, table := range schema.Tables {
		r.tables[r.fold(table.Name)] = append(r.tables[r.fold(table.Name)], table)
		for _, reference := range table.References {
			known := r.referrers[reference.Target]
			if (reference.ChangesOnDelete || reference.ChangesOnUpdate) && !slices.Contains(known, table) {
				r.referrers[reference.Target] = append(known, table)
			}
		}
		for _, parent := range table.DependsOn {
			if table.Kind == db.Partition {
				r.children[parent] = append(r.children[parent], table)
			}
		}
	}
	return r
}

func (r *Reach) fold(name string) string { return lex.Fold(name, r.syntax) }

func (r *Reach) words(source string) stream {
	return newStream(lex.Tokens(source, r.syntax), r.syntax, nil)
}

// code is what a piece of SQL does, with all the functions that it calls.
type code struct {
	// touches lists its reads and writes, with Cause and From not yet set.
	touches []Effect
	// opaque, if it is set, says why the code may touch more than that, as in "builds SQL as it runs".
	opaque string
}

// scan finds what some SQL does. row is the table of NEW and OLD, or nil outside a trigger.
func (r *Reach) scan(s stream, row *db.Table) code {
	var c code
	r.scanInto(&c, s, row, map[string]bool{})
	return c
}

func (r *Reach) scanInto(c *code, s stream, row *db.Table, called map[string]bool) {
	for i, w := range s.words {
		name := w.name
		if w.Kind == lex.Operator {
			name = w.Text
		}
		switch startsStatement := i == 0 || s.startsStatement(i); {
		case s.isKeyword(i, "execute") && (startsStatement || s.at(i-1).is("query", "in", "for")):
			c.opaque = "builds SQL as it runs"
		case startsStatement && w.is("create", "alter", "drop", "copy"), w.is("do") && s.at(i+1).Kind == lex.String,
			w.is("truncate") && slices.ContainsFunc(s.words[i:s.endOfStatement(i)], func(w word) bool { return w.is("cascade") }):
			c.opaque = "runs " + w.Text
		case w.Kind == lex.Operator || s.at(i+1).is("("):
			r.scanCall(c, name, called)
		}
		for _, table := range r.tablesAt(s, i) {
			c.touches = append(c.touches, r.touchesAt(s, i, table, row)...)
		}
	}
	casts := s.casts(r.schema)
	if row != nil {
		casts = append(casts, r.CastsOn(row)...)
	}
	for _, cast := range casts {
		r.scanCall(c, cast.Function, called)
	}
}

func (r *Reach) scanCall(c *code, name string, called map[string]bool) {
	if called[name] {
		return
	}
	called[name] = true
	for _, routine := range r.routines[name] {
		if routine.Foreign {
			c.opaque = "calls " + routine.Name
		}
		r.scanInto(c, r.words(routine.Body), nil, called)
	}
}

func (s stream) startsStatement(i int) bool {
	return s.at(i-1).is(";", "begin", "atomic", "then", "else", "loop")
}

// endOfStatement is the index of the semicolon or the parenthesis that ends the statement at i, or the end.
func (s stream) endOfStatement(i int) int {
	for ; i < len(s.words) && !s.words[i].is(";", ")"); i++ {
		if s.words[i].is("(") {
			i = s.closing(i)
		}
	}
	return min(i, len(s.words))
}

// before is the index of the word before the table's name at i, skipping a schema and ONLY.
func (s stream) before(i int) int {
	if s.at(i - 1).is(".") {
		i -= 2
	}
	if s.at(i - 1).is("only") {
		i--
	}
	return i - 1
}

// tablesAt lists the relations that the word at i may name, if it stands where a table does.
func (r *Reach) tablesAt(s stream, i int) []*db.Table {
	tables := r.tables[s.at(i).name]
	if len(tables) == 0 || s.at(i+1).is(".") {
		return nil
	}
	if s.at(i - 1).is(".") {
		tables = slices.DeleteFunc(slices.Clone(tables), func(t *db.Table) bool { return r.fold(t.Schema) != s.at(i-2).name })
	}
	switch at := s.before(i); {
	case s.at(at).is("from", "join", "into", "update", "table", "using", "truncate", "in"), s.at(at-1).is("or") && s.at(at-2).is("update"):
		return tables
	case s.at(at).is(",", "(") && s.isAmongTables(at):
		return tables
	}
	return nil
}

// isAmongTables reports whether the comma or the parenthesis at i is in a list of tables.
func (s stream) isAmongTables(i int) bool {
	if s.at(i).is("(") {
		return s.at(i-1).is("from", "join", "only") || s.at(i-1).is(",", "(") && s.isAmongTables(i-1)
	}
	for i--; i >= 0; i-- {
		switch {
		case s.at(i).is(")"):
			i = s.enclosing(i)
		case s.at(i).is("("):
			return s.isAmongTables(i)
		case s.isKeyword(i, "from", "join", "using", "truncate"):
			return true
		case s.isKeyword(i, "select", "set", "by", "into", "values", "returning", "perform", "raise", ";"):
			return false
		}
	}
	return false
}

// touchesAt says what the statement does with the table that is named at i.
func (r *Reach) touchesAt(s stream, i int, table, row *db.Table) (touches []Effect) {
	at, end := s.before(i), s.endOfStatement(i)
	start := at
	for start > 0 && !s.startsStatement(start) && !s.at(start-1).is("(", ")", "instead", "also", "do") {
		start--
	}
	head, rest := stream{words: s.words[max(start, 0):i]}, stream{words: s.words[i:end]}
	add := func(method guard.Method) *Effect {
		touches = append(touches, Effect{Table: table, Method: method})
		return &touches[len(touches)-1]
	}
	isTarget := s.at(at).is("into", "update") || s.at(at-1).is("or")
	switch {
	case head.has("truncate"):
		add(guard.Delete)
	case s.at(at).is("from") && s.at(at-1).is("delete"):
		add(guard.Delete).Link = r.link(rest, table, row)
	case isTarget && head.has("merge"):
		add(guard.Create)
		add(guard.Update)
		add(guard.Delete)
	case isTarget && head.has("update"):
		update := add(guard.Update)
		update.Link, update.Columns = r.link(rest, table, row), r.assigned(rest, table)
	case isTarget && head.has("insert", "replace"):
		if add(guard.Create); rest.has("update") {
			add(guard.Update)
		}
	default:
		add(guard.Read).Columns = r.named(s, table)
		return touches
	}
	if isTarget && (head.has("replace") || table.ConflictClause.Text != "") {
		add(guard.Delete)
	}
	if rest.has("returning") {
		add(guard.Read).Columns = r.named(s, table)
	}
	return touches
}

// named lists the columns of a table that some SQL may use. If the SQL uses whole rows, that is all of them.
func (r *Reach) named(s stream, table *db.Table) (columns []string) {
	for i, w := range s.words {
		takesRow := w.is("new", "old") && !s.at(i+1).is(".") && !s.at(i-1).is("return")
		if takesRow || w.is("natural") || w.is("*") && s.at(i-1).is("select", "distinct", "all", "returning", ",", ".") ||
			s.takesWholeRow(i) {
			return table.ColumnNames()
		}
		if column := r.column(table, w); column != "" && !slices.Contains(columns, column) {
			columns = append(columns, column)
		}
	}
	return columns
}

// takesWholeRow reports whether the word at i is a table or its alias that stands for a value, as in to_json(n).
func (s stream) takesWholeRow(i int) bool {
	if !s.at(i).isName() || !s.at(i-1).is("(", ",", "select") || s.at(i+1).is(".", "(") || !s.at(i-1).is("select") && s.isAmongTables(i-1) {
		return false
	}
	for j, w := range s.words {
		if j != i && w.name == s.at(i).name && s.at(j).isName() && !s.at(j+1).is(".") {
			if at := s.before(j); s.at(at).is("from", "join") || s.at(s.before(j-1)).is("from", "join") && s.at(j-1).isName() ||
				s.at(j-1).is("as") && s.at(s.before(j-2)).is("from", "join") {
				return true
			}
		}
	}
	return false
}

// column is the column of a table that a word names, or empty.
func (r *Reach) column(table *db.Table, w word) string {
	for _, column := range table.Columns {
		if w.isName() && r.fold(column.Name) == w.name {
			return column.Name
		}
	}
	return ""
}

// assigned lists the columns that an UPDATE sets, or nil if it cannot tell.
func (r *Reach) assigned(update stream, table *db.Table) (columns []string) {
	inSet := false
	for i := range update.level(0) {
		if inSet && update.isKeyword(i, "where", "returning") {
			break
		}
		if inSet = inSet || update.at(i).is("set"); inSet && update.at(i).is("set", ",") {
			column := r.column(table, update.at(i+1))
			if column == "" {
				return nil
			}
			columns = append(columns, column)
		}
	}
	return columns
}

// link maps each column of a table to the column of NEW or OLD that the statement's WHERE requires it to equal.
func (r *Reach) link(statement stream, table, row *db.Table) map[string]string {
	joinsOthers := func(i int) bool { return statement.isKeyword(i, "from", "using") }
	if row == nil || slices.ContainsFunc(slices.Collect(statement.level(0)), joinsOthers) {
		return nil
	}
	link := map[string]string{}
	for _, words := range statement.requirements() {
		equals := slices.IndexFunc(words, func(w word) bool { return w.is("=", "==") })
		if equals < 1 {
			continue
		}
		own, theirs := words[:equals], words[equals+1:]
		if own[0].is("new", "old") {
			own, theirs = theirs, own
		}
		if !isColumn(own) || own[0].is("new", "old") || len(theirs) != 3 || !theirs[0].is("new", "old") {
			continue
		}
		name := own[len(own)-1]
		if table == row && name.name == theirs[2].name && name.is("rowid", "_rowid_") && r.column(table, name) == "" {
			return sameColumns(table, row)
		}
		if column, other := r.column(table, name), r.column(row, theirs[2]); column != "" && other != "" {
			link[column] = other
		}
	}
	if table == row && len(table.Key) > 0 && !slices.ContainsFunc(table.Key, func(key string) bool { return link[key] != key }) {
		return sameColumns(table, row)
	}
	return link
}

func isColumn(words []word) bool {
	return len(words) == 1 && words[0].isName() || len(words) == 3 && words[1].is(".") && words[2].isName()
}

// requirements splits the outermost WHERE at its ANDs, and drops each part's parentheses.
func (s stream) requirements() [][]word {
	start, end := -1, len(s.words)
	for i := range s.level(0) {
		if s.isKeyword(i, "where") {
			start = i + 1
		} else if start >= 0 && s.isKeyword(i, "group", "having", "window", "order", "limit", "returning", ";") {
			end = i
			break
		}
	}
	if start < 0 {
		return nil
	}
	return splitAtAnd(s.words[start:end])
}

func splitAtAnd(words []word) (parts [][]word) {
	s := stream{words: words}
	if s.at(0).is("(") && s.closing(0) == len(words)-1 && !s.opensQuery(0) {
		return splitAtAnd(words[1 : len(words)-1])
	}
	start := 0
	for i := range s.level(0) {
		if s.at(i).is("or", "xor", "between", "case") {
			return nil
		}
		if s.at(i).is("and") {
			parts, start = append(parts, splitAtAnd(words[start:i])...), i+1
		}
	}
	if start == 0 {
		return [][]word{words}
	}
	return append(parts, splitAtAnd(words[start:])...)
}

// sameColumns maps to itself each column name that two tables share.
func sameColumns(table, other *db.Table) map[string]string {
	link := map[string]string{}
	for _, column := range table.Columns {
		if other.Column(column.Name) != nil {
			link[column.Name] = column.Name
		}
	}
	return link
}
