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

var (
	// multipliers can make a result of any length from short values.
	multipliers = strings.Fields(`group_concat json_arrayagg json_objectagg repeat replace lpad rpad space uncompress regexp_replace`)
	// joiners, like the JSON functions, can make too long a result only from a column that isLong.
	joiners = strings.Fields(`concat concat_ws || insert hex to_base64 quote make_set export_set weight_string`)
)

// isLong reports whether a column can hold more than 64 KiB.
func isLong(column *db.Column) bool {
	return column.Type.Kind == value.KindJSON || strings.HasPrefix(column.Declared, "long") ||
		strings.HasPrefix(column.Declared, "medium") && column.Type.Kind != value.KindInt
}

// mayWarn reports whether a statement can raise such a warning: by itself, or in a view or a virtual column of its tables.
func (d dialect) mayWarn(s *sketch, tables []db.TableName, schema *db.Schema) bool {
	words, columns := slices.Clone(s.tokens), []*db.Column{}
	for _, name := range tables {
		if table := schema.Table(name); table != nil {
			if table.Kind == db.View && table.Query == "" { // the user may not see it
				return true
			}
			words, columns = append(words, lex.Significant(table.Query, lex.MySQL)...), append(columns, table.Columns...)
		}
	}
	isNamed := func(column *db.Column) bool {
		return slices.ContainsFunc(words, func(t lex.Token) bool { return isName(t) && strings.EqualFold(t.Unquoted(), column.Name) })
	}
	for _, column := range columns {
		if column.Virtual {
			words = append(words, lex.Significant(column.Expression, lex.MySQL)...)
		}
	}
	hasLong := slices.ContainsFunc(columns, func(column *db.Column) bool { return isLong(column) && isNamed(column) })
	for i, token := range words {
		word, isCall := strings.ToLower(token.Unquoted()), i+1 < len(words) && words[i+1].Is("(")
		switch {
		case token.Kind == lex.String:
		case d.mariaDB && (token.Is("RLIKE") || token.Is("REGEXP") || isCall && strings.HasPrefix(word, "regexp_")),
			isCall && (slices.Contains(multipliers, word) || slices.Contains(schema.Functions, word)),
			hasLong && (token.Is("||") || isCall && (slices.Contains(joiners, word) || strings.HasPrefix(word, "json_"))):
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

// lostValue gives, as an error, a warning of the last statement that says that it lost a value.
func (c *connection) lostValue() error {
	warnings, err := c.texts(context.Background(), "SHOW WARNINGS")
	for _, warning := range warnings {
		switch number, _ := strconv.ParseUint(warning[1], 10, 16); number { // the server wrote it
		case regexGaveUp, tooLargeToZip, groupWasCut, pastPacket:
			return &sqldriver.MySQLError{Number: uint16(number), Message: warning[2]}
		}
	}
	return err
}
