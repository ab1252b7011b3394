package mysql

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

func (r schemaReader) readViews(schema *db.Schema) {
	for _, row := range r.views {
		view := r.table(row[0])
		if view.Query = withoutEscapes(row[1]); view.Query == "" { // the user lacks SHOW VIEW, so it may show anything
			for _, table := range schema.Tables {
				if table.Kind != db.View {
					view.DependsOn = append(view.DependsOn, table.TableName)
				}
			}
			continue
		}
		tokens := lex.Significant(view.Query, lex.MySQL)
		view.DependsOn, view.Calls = r.relationsIn(tokens), r.callsIn(tokens)
		view.Query = r.unqualified(view.Query, tokens)
	}
	done := map[*db.Table]bool{}
	for _, table := range schema.Tables {
		r.inherit(schema, table, done)
	}
}

// findRisks notes what the server could silently get wrong in a view, whose query cannot be rewritten as a statement is.
func (d dialect) findRisks(view *db.Table, schema *db.Schema) {
	s := newSketch(db.Raw(view.Query))
	keys := d.longKeys(s, schema)
	if !s.has("DISTINCT", "ROLLUP", "SQL_BIG_RESULT") && !s.has(listers...) { // the server then finds groups without a sort
		keys = slices.DeleteFunc(keys, func(key longKey) bool { return key.isGroup })
	}
	for i := range keys {
		keys[i].check = edit{}
	}
	view.SortsLongText = view.SortsLongText || len(keys) > 0
	if wrong := s.uncheckable(keys, " in the view "+view.Name); wrong != nil {
		wrong.Offset, view.Ambiguity = -1, wrong
	} else if d.mariaDB && s.mixesWindows() {
		view.Ambiguity = &db.StatementError{
			Message: "MariaDB could compute a window of the view " + view.Name + " in another window's order", Offset: -1,
			Hint: "start each of that view's windows with " + ownSort,
		}
	}
	var lists []int
	for _, o := range s.outputs(s.main) {
		at, column := o.expression[0], findColumn(view, s.nameOf(o))
		for s.is(at, "(", "SELECT", "COALESCE", "IFNULL") {
			at++
		}
		// MySQL's JSON aggregates fail, and are not cut.
		if (s.is(at, "GROUP_CONCAT") || d.mariaDB && s.is(at, listers...)) && column != nil && column.Collation != "" &&
			s.find(s.main, "HAVING") < 0 && s.find(s.main, setOperators...) < 0 {
			column.MayBeCut, lists = true, append(lists, at)
		}
	}
	words, named := wordsBehind(&sketch{}, withSources(nil, view.TableName, schema), schema)
	view.MayLose = mayLose(words, named, schema, lists) || d.mariaDB && d.mayMissMatch(words)
	from, rest := max(s.find(0, "FROM"), 0), sketch{tokens: words[min(1, len(words)):]}
	view.SortsEarly = len(words) == 0 || rest.has("JOIN", "STRAIGHT_JOIN", "SELECT")
	// The select list is computed after the view's own conditions. A plain view is merged, and so after the statement's too.
	view.LosesUnfiltered = view.MayLose &&
		(s.has("HAVING", "LIMIT") || mayLose(words[from:], named, schema, nil) || d.mariaDB && d.mayMissMatch(words[from:]))
	view.LosesEarly = view.LosesUnfiltered || view.MayLose && rest.has("SELECT", "GROUP", "DISTINCT", "OVER")
}

// findUnmerged corrects LosesEarly for the plain views that are declared not to be merged, which MySQL's catalogue does not tell.
func (c *connection) findUnmerged(ctx context.Context, schema *db.Schema) error {
	for _, view := range schema.Tables {
		if !view.MayLose || view.LosesEarly {
			continue
		}
		rows, err := c.texts(ctx, "SHOW CREATE VIEW "+view.SQL().Text)
		if err != nil && (isDisconnection(err) || numberOf(err) == 0) {
			return err
		}
		view.LosesEarly = err != nil || strings.HasPrefix(rows[0][1], "CREATE ALGORITHM=TEMPTABLE")
	}
	return nil
}

// unqualified takes the database's name off its tables and columns in a view's query, which leaves the SQL as people write it.
func (r schemaReader) unqualified(query string, tokens []lex.Token) string {
	var text strings.Builder
	copied := 0
	for i := 1; i+2 < len(tokens); i++ {
		isColumn := i+3 < len(tokens) && tokens[i+3].Is(".")
		if tokens[i].Unquoted() == r.database && tokens[i+1].Is(".") && !tokens[i-1].Is(".") && (isColumn || startsRelation(tokens[:i])) {
			text.WriteString(query[copied:tokens[i].Offset])
			copied = tokens[i+2].Offset
		}
	}
	return text.String() + query[copied:]
}

// relationsIn lists the tables in a view's query, where the server has qualified each by its database.
func (r schemaReader) relationsIn(tokens []lex.Token) (names []db.TableName) {
	for i := 1; i+2 < len(tokens); i++ {
		if tokens[i].Kind != lex.QuotedName || !tokens[i+1].Is(".") || i+3 < len(tokens) && tokens[i+3].Is("(") {
			continue
		}
		name := db.TableName{Schema: tokens[i].Unquoted(), Name: tokens[i+2].Unquoted()}
		isHere := name.Schema == r.database && r.byName[name.Name] != nil
		if (isHere || startsRelation(tokens[:i])) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// startsRelation reports whether a table's name comes after some printed tokens, in which a list of tables is a JOIN. The FROM
// of a call such as TRIM or EXTRACT does not count.
func startsRelation(before []lex.Token) bool {
	for len(before) > 1 && before[len(before)-1].Is("(") {
		before = before[:len(before)-1]
	}
	if last := before[len(before)-1]; !last.Is("FROM") {
		return last.Is("JOIN") || last.Is("STRAIGHT_JOIN")
	}
	depth := 0
	for _, token := range slices.Backward(before) {
		if depth -= nesting(token); depth < 0 {
			return false
		} else if depth == 0 && token.Is("SELECT") {
			return true
		}
	}
	return false
}

// callsIn lists the stored functions, whose names the server prints in quotes, and the unsafe built-in ones.
func (r schemaReader) callsIn(tokens []lex.Token) (names []string) {
	for i, token := range tokens[:len(tokens)-1] {
		name := strings.ToLower(token.Unquoted())
		isStored := token.Kind == lex.QuotedName && (i > 0 && tokens[i-1].Is(".") ||
			slices.ContainsFunc(r.routines, func(row []string) bool { return strings.EqualFold(row[0], name) }))
		if tokens[i+1].Is("(") && (isStored || r.dialect.IsUnsafeFunction(name)) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// inherit gives a view's columns what the catalogue leaves out, from the columns that they show.
func (r schemaReader) inherit(schema *db.Schema, view *db.Table, done map[*db.Table]bool) {
	if view.Kind != db.View || done[view] {
		return
	}
	done[view] = true
	for _, name := range view.DependsOn {
		r.inherit(schema, r.table(name.Name), done)
		view.Ambiguity = cmp.Or(view.Ambiguity, r.table(name.Name).Ambiguity)
		view.SortsLongText = view.SortsLongText || r.table(name.Name).SortsLongText
	}
	o := newOrigins(view.Query, schema)
	for _, column := range view.Columns {
		shown := o.find("", column.Name, nil)
		if shown.Type.Kind == value.KindJSON && column.Declared == "longtext" {
			asJSON(column)
		}
		if len(view.DependsOn) > 1 || shown.isComputed { // an INSERT may go to another table
			shown.Column = &db.Column{}
		}
		column.Serial, column.Default, column.DefaultExpression = shown.Serial, shown.Default, shown.DefaultExpression
	}
	r.dialect.findRisks(view, schema)
}
