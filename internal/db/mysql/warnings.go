package mysql

import (
	"context"
	"slices"
	"strconv"
	"strings"

	sqldriver "github.com/go-sql-driver/mysql"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// Outside strict mode's reach the server cuts a value that grows too long or makes it null, and MariaDB gives up on a regular
// expression, each with only a warning. The driver does not pass on the count of warnings, so asking takes a round trip. It is made
// only for a statement whose words can lead to one of these.

// The numbers of those warnings.
const (
	regexGaveUp   = 1139
	tooLargeToZip = 1256
	groupWasCut   = 1260
	pastPacket    = 1301
)

// multipliers can make a result of any length from short values. builders can make too long a one only from a column that isLong.
var multipliers = append(strings.Fields(`repeat replace lpad rpad space uncompress regexp_replace`), listers...)

// surelyFits is the number of characters that any result may have, under the lesser of the servers' default max_allowed_packet.
const surelyFits = 4 << 20

// isLong reports whether a column can hold more than 64 KiB.
func isLong(column *db.Column) bool {
	return column.Type.Kind == value.KindJSON || strings.HasPrefix(column.Declared, "long") ||
		strings.HasPrefix(column.Declared, "medium") && column.Type.Kind != value.KindInt
}

// wordsBehind gives a statement's tokens with those of the views, routines and virtual columns that it may use, and those columns
// of its tables that any of them names.
func wordsBehind(s *sketch, tables []db.TableName, schema *db.Schema) (words []lex.Token, named []*db.Column) {
	words = slices.Clone(s.tokens)
	var columns []*db.Column
	for _, name := range tables {
		if table := schema.Table(name); table != nil {
			words, columns = append(words, lex.Significant(table.Query, lex.MySQL)...), append(columns, table.Columns...)
		}
	}
	has := func(name string) bool {
		return slices.ContainsFunc(words, func(t lex.Token) bool { return t.Kind != lex.String && strings.EqualFold(t.Unquoted(), name) })
	}
	for before, routines := -1, slices.Clone(schema.Routines); before < len(words); {
		before = len(words)
		routines = slices.DeleteFunc(routines, func(routine db.Routine) bool {
			isCalled := has(routine.Name)
			if isCalled {
				words = append(words, lex.Significant(routine.Body, lex.MySQL)...)
			}
			return isCalled
		})
	}
	for _, column := range slices.Backward(columns) { // one is computed only from earlier ones
		if column.Virtual && (has(column.Name) || has("*")) {
			words = append(words, lex.Significant(column.Expression, lex.MySQL)...)
		}
	}
	return words, slices.DeleteFunc(columns, func(column *db.Column) bool { return !has(column.Name) })
}

// mayMissMatch reports whether there is a regular expression on which MariaDB can give up.
func (d dialect) mayMissMatch(words []lex.Token) bool {
	s := sketch{tokens: words}
	for i := range words {
		isCheap := s.at(i+1).Kind == lex.String && !d.mayGiveUp(s.at(i+1).Text) && s.at(i+2).Kind != lex.String && !s.is(i+2, "||")
		if s.is(i, "REGEXP", "RLIKE") && !isCheap || s.is(i, "REGEXP_INSTR", "REGEXP_REPLACE", "REGEXP_SUBSTR") && s.is(i+1, "(") {
			return true
		}
	}
	return false
}

// mayLose reports whether some words can make a value that is too long, other than by the calls whose names are at some indexes.
func mayLose(words []lex.Token, named []*db.Column, schema *db.Schema, except []int) bool {
	l := newLengths(&sketch{tokens: words}, schema)
	grows := func(i int) bool {
		return l.is(i, "||") || l.is(i+1, "(") && (l.is(i, multipliers...) || l.is(i, builders...))
	}
	anyGrows, passesLong := false, false
	for i, word := range words {
		switch isStored := l.is(i+1, "(") && slices.Contains(schema.Functions, strings.ToLower(word.Unquoted())); {
		case isStored:
			passesLong = passesLong || l.ofBrackets(i+1) > surelyFits
		case !grows(i) || slices.Contains(except, i):
		case l.is(i, "||") && slices.ContainsFunc(named, isLong), !l.is(i, "||") && l.ofBrackets(i+1) > surelyFits:
			return true
		default:
			anyGrows = true
		}
	}
	return anyGrows && passesLong
}

// warnsOfLoss reports whether a virtual column's expression can raise, for short values, a warning that lostValue makes an error.
func (d dialect) warnsOfLoss(column *db.Column) bool {
	words := lex.Significant(column.Expression, lex.MySQL)
	return mayLose(words, nil, db.NewSchema("", nil), nil) || d.mayMissMatch(words)
}

// nullTests can make a condition hold, or surely not hold, for a value that is null.
var nullTests = strings.Fields(`SELECT IS ISNULL <=> COALESCE IFNULL NVL NULLIF IF CASE CONCAT_WS FIELD ELT MAKE_SET QUOTE
	JSON_ARRAY JSON_OBJECT`)

// misjudgment is how the condition of a plain SELECT could silently be wrong, if nobody looked at its warnings.
func (d dialect) misjudgment(s *sketch, tables []db.TableName, schema *db.Schema) *db.StatementError {
	all, named := wordsBehind(s, tables, schema)
	words, _ := wordsBehind(s, s.tested(schema), schema)
	switch {
	case d.mariaDB && d.mayMissMatch(all):
		return &db.StatementError{
			Message: "the database can give up on a regular expression, and take that for no match",
			Hint:    "use LIKE, or REGEXP with a constant pattern that has none of * + ? { |",
		}
	case (&sketch{tokens: words[1:]}).has(nullTests...) && mayLose(words, named, schema, nil):
		return &db.StatementError{
			Message: "a text can grow longer than the database allows, which then silently cuts it or makes it null",
			Hint:    "compare the stored values, or limit their length, as in LEFT(body, 1000)",
		}
	default:
		return nil
	}
}

// tested lists the tables on which the condition of a plain SELECT depends. The view in its FROM counts only if it names a column
// that the view computes.
func (s *sketch) tested(schema *db.Schema) (tables []db.TableName) {
	for _, u := range s.uses {
		table := schema.Table(inSchema(u.name, schema))
		if table != nil && (table.Kind != db.View || s.enclosing(u.at) >= 0 || slices.ContainsFunc(s.tokens, func(t lex.Token) bool {
			column := findColumn(table, t.Unquoted())
			return column != nil && newOrigins(table.Query, schema).find("", column.Name, nil).Name == ""
		})) {
			tables = withSources(tables, table.TableName, schema)
		}
	}
	return tables
}

// uncut is a subquery, through which a result's column keeps its type.
func uncut(list db.SQL) db.SQL {
	const isFull = "LENGTH($1) + 4 > LEAST(@@group_concat_max_len, @@max_allowed_packet)" // it is cut before a character
	return fill("(SELECT $1 WHERE IF("+isFull+", "+raise(errLongResult)+", 1))", list)
}

// mayWarn reports whether a statement can raise such a warning: by itself, or in a view or a virtual column of its tables.
func (d dialect) mayWarn(s *sketch, tables []db.TableName, schema *db.Schema) bool {
	words, named := wordsBehind(s, tables, schema)
	if d.mariaDB && d.mayMissMatch(words) || slices.ContainsFunc(tables, func(name db.TableName) bool {
		table := schema.Table(name)
		return table != nil && table.Kind == db.View && table.Query == "" // the user may not see it
	}) {
		return true
	}
	hasLong := slices.ContainsFunc(named, isLong)
	for i, token := range words {
		word, isCall := strings.ToLower(token.Unquoted()), i+1 < len(words) && words[i+1].Is("(")
		switch {
		case token.Kind == lex.String:
		case isCall && (slices.Contains(multipliers, word) || slices.Contains(schema.Functions, word)),
			hasLong && (token.Is("||") || isCall && (slices.Contains(builders, word) || strings.HasPrefix(word, "json_"))):
			return true
		}
	}
	return false
}

// forgetWarnings keeps a statement from being blamed for an earlier one's warnings, which MariaDB keeps until it opens a table.
func (c *connection) forgetWarnings(p *prepared) error {
	if !c.server.dialect.mariaDB || p.hasTables {
		return nil
	}
	return c.exec(context.Background(), "DO (SELECT 1 FROM (SELECT 1) AS one)")
}

// lostValue gives, as an error, a warning of the last statement that says that it lost a value. That one may be among
// any that the server did not keep, so those are an error too.
func (c *connection) lostValue(checksCuts bool) error {
	warnings, err := c.texts(context.Background(), "SHOW WARNINGS")
	for _, warning := range warnings {
		number, _ := strconv.ParseUint(warning[1], 10, 16) // the server wrote it
		if number == regexGaveUp || number == tooLargeToZip || number == pastPacket || number == groupWasCut && !checksCuts {
			return &sqldriver.MySQLError{Number: uint16(number), Message: warning[2]}
		}
	}
	if err != nil || len(warnings) < c.keptWarnings {
		return err
	}
	count, err := c.texts(context.Background(), "SHOW COUNT(*) WARNINGS")
	if err == nil && count[0][0] != strconv.Itoa(len(warnings)) {
		return errManyWarnings
	}
	return err
}

// keepMostWarnings raises the number of warnings that the server keeps. MySQL allows that only with SESSION_VARIABLES_ADMIN.
func (c *connection) keepMostWarnings(ctx context.Context) error {
	const lacksPrivilege = 1227
	if err := c.exec(ctx, "SET max_error_count = 65535"); err != nil && numberOf(err) != lacksPrivilege {
		return err
	}
	rows, err := c.texts(ctx, "SELECT @@max_error_count")
	if err == nil {
		c.keptWarnings, err = strconv.Atoi(rows[0][0])
	}
	return err
}
