package mysql

import (
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// The driver reports BIT(1) as it does any BIT, and MariaDB's JSON as it does any long text, and a subquery may turn
// TINYINT(1) into a wider integer. The server reports a sum of integers as a decimal. This file recovers those types by following
// a result column's name back through the statement to a table's column.

// jsonFunctions are those of MariaDB's functions that give a document.
var jsonFunctions = []string{
	"json_array", "json_array_append", "json_array_insert", "json_arrayagg", "json_compact", "json_extract", "json_insert", "json_keys",
	"json_merge_patch", "json_merge_preserve", "json_object", "json_objectagg", "json_query", "json_remove", "json_replace", "json_set",
}

// passingWords start an expression that has the type of what comes next.
var passingWords = []string{"select", "distinct", "coalesce", "ifnull", "nullif", "min", "max"}

// refine gives each column the type of its origin, where the server's description allows that type.
func (r *result) refine(d dialect, statement string) {
	o := newOrigins(statement, r.schema)
	items := o.selectList()
	for i, w := range r.wire {
		var found origin
		item := []lex.Token{{Kind: lex.QuotedName, Text: db.Ident(w.column).Text}}
		if len(items) == len(r.wire) {
			item, found = items[i], o.follow(items[i], nil)
		} else {
			found = o.find("", w.column, nil)
		}
		switch kind, described := found.Type.Kind, r.columns[i].Type.Kind; {
		case kind == value.KindBool && (w.name == "BIT" || described == value.KindInt && found.isComputed),
			d.mariaDB && described == value.KindText && (kind == value.KindJSON || kind == value.KindUUID):
			r.columns[i].Type = kind.Type()
		case described == value.KindDecimal && w.scale == 0 && o.sumsIntegers(item):
			r.columns[i].Type = value.KindInt.Type()
		}
	}
}

// origins finds what the names in a statement stand for.
type origins struct {
	tokens []lex.Token
	// tables are those that the statement names, in its order.
	tables []namedTable
}

// namedTable is a table with the word after its name, which may be an alias.
type namedTable struct {
	*db.Table
	alias string
}

// origin is the column that a value comes from. It has no name if there is none.
type origin struct {
	*db.Column
	// isComputed says that the value has passed through a subquery or a function, which may have widened its type.
	isComputed bool
}

func newOrigins(statement string, schema *db.Schema) origins {
	return originsOf(lex.Significant(statement, lex.MySQL), schema)
}

func originsOf(tokens []lex.Token, schema *db.Schema) origins {
	o := origins{tokens: tokens}
	for i, token := range o.tokens {
		table := schema.Table(db.TableName{Schema: schema.Default, Name: token.Unquoted()})
		if table == nil {
			continue
		}
		named := namedTable{Table: table}
		for _, next := range o.tokens[i+1 : min(i+3, len(o.tokens))] {
			if named.alias = next.Unquoted(); !next.Is("AS") {
				break
			}
		}
		o.tables = append(o.tables, named)
	}
	return o
}

// selectList gives the items of the statement's own select list, without their aliases. It is nil if one is a star.
func (o origins) selectList() (items [][]lex.Token) {
	rest := mainClause(o.tokens)
	if len(rest) < 2 || !rest[0].Is("SELECT") {
		return nil
	}
	rest = append(slices.Clone(rest[1:]), lex.Token{Kind: lex.Word, Text: "FROM"})
	start, depth := 0, 0
	for i, token := range rest {
		isLast := slices.ContainsFunc([]string{"FROM", "WHERE", "UNION"}, token.Is)
		if depth += nesting(token); depth > 0 || depth == 0 && !isLast && !token.Is(",") {
			continue
		}
		item := rest[start:i]
		if len(item) == 0 || item[len(item)-1].Is("*") {
			return nil
		} else if len(item) > 2 && item[len(item)-2].Is("AS") {
			item = item[:len(item)-2]
		}
		if items, start = append(items, item), i+1; isLast || depth < 0 {
			break
		}
	}
	return items
}

// find follows the first expression that has a name as its alias, or else takes the first column with that name. qualifier may be
// empty. followed holds the places of the aliases that have led here.
func (o origins) find(qualifier, name string, followed []int) origin {
	for i := 1; i+1 < len(o.tokens); i++ {
		if o.tokens[i].Is("AS") && o.tokens[i+1].Unquoted() == name && !slices.Contains(followed, i) {
			if item := itemBefore(o.tokens[:i]); item != nil {
				return o.follow(item, append(followed, i))
			}
		}
	}
	isMeant := func(t namedTable) bool { return t.alias == qualifier || t.Name == qualifier }
	anyIsMeant := qualifier != "" && slices.ContainsFunc(o.tables, isMeant)
	for _, table := range o.tables {
		if column := findColumn(table.Table, name); column != nil && (!anyIsMeant || isMeant(table)) {
			return origin{Column: column}
		}
	}
	return origin{Column: &db.Column{}}
}

func (o origins) follow(tokens []lex.Token, followed []int) origin {
	isComputed, qualifier := false, ""
	for len(tokens) > 1 && (tokens[0].Is("(") || slices.ContainsFunc(passingWords, tokens[0].Is)) {
		tokens, isComputed = tokens[1:], true
	}
	for len(tokens) > 2 && tokens[1].Is(".") {
		tokens, qualifier = tokens[2:], tokens[0].Unquoted()
	}
	switch {
	case slices.ContainsFunc(jsonFunctions, tokens[0].Is):
		return origin{Column: &db.Column{Type: value.KindJSON.Type()}}
	case len(tokens) == 1 || slices.ContainsFunc([]string{")", ",", "FROM", "WHERE"}, tokens[1].Is):
		found := o.find(qualifier, tokens[0].Unquoted(), followed)
		found.isComputed = found.isComputed || isComputed
		return found
	default:
		return origin{Column: &db.Column{}}
	}
}

// decimalWords make a decimal of integers.
var decimalWords = []string{"DECIMAL", "DEC", "NUMERIC", "AVG", "/"}

// sumsIntegers reports whether an expression, with those that it names by their aliases, has a SUM and nothing that is a decimal.
func (o origins) sumsIntegers(expression []lex.Token) bool {
	hasSum, seen := false, map[string]bool{}
	for pending := slices.Clone(expression); len(pending) > 0; pending = pending[1:] {
		token, name := pending[0], strings.ToLower(pending[0].Unquoted())
		if slices.ContainsFunc(decimalWords, token.Is) || token.Kind == lex.Number && strings.Contains(token.Text, ".") {
			return false
		}
		if hasSum = hasSum || token.Is("SUM"); !isName(token) || seen[name] {
			continue
		}
		seen[name] = true
		for _, table := range o.tables {
			if column := findColumn(table.Table, name); column != nil && column.Type.Kind == value.KindDecimal {
				return false
			}
		}
		for i := 1; i+1 < len(o.tokens); i++ {
			if o.tokens[i].Is("AS") && strings.EqualFold(o.tokens[i+1].Unquoted(), name) {
				pending = append(pending, itemBefore(o.tokens[:i])...)
			}
		}
	}
	return hasSum
}

// itemBefore gives the item of a select list with which some tokens end. It is nil if they end with anything else.
func itemBefore(tokens []lex.Token) []lex.Token {
	depth := 0
	for i, token := range slices.Backward(tokens) {
		switch depth -= nesting(token); {
		case depth > 0 || i == len(tokens)-1:
		case depth < 0, token.Is("FROM"), token.Is("JOIN"):
			return nil
		case token.Is(","), token.Is("SELECT"), token.Is("DISTINCT"), token.Is("RETURNING"):
			return tokens[i+1:]
		}
	}
	return nil
}

// findColumn ignores letter case, as the server does.
func findColumn(table *db.Table, name string) *db.Column {
	if i := slices.IndexFunc(table.Columns, func(c *db.Column) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
		return table.Columns[i]
	}
	return nil
}
