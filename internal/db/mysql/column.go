package mysql

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// declaredType is a column's type, such as decimal(10,2) unsigned.
type declaredType struct {
	name string
	// arguments holds the sizes, or the labels of an ENUM or a SET.
	arguments []string
	unsigned  bool
}

func parseType(declared string) (t declaredType) {
	for i, token := range lex.Significant(declared, lex.MySQL) {
		switch {
		case i == 0:
			t.name = strings.ToLower(token.Text)
		case token.Kind == lex.Number, token.Kind == lex.String:
			t.arguments = append(t.arguments, token.Unquoted())
		case token.Is("unsigned"):
			t.unsigned = true
		}
	}
	return t
}

// size is one of the numbers in the brackets, or 0.
func (t declaredType) size(i int) (n int) {
	if i < len(t.arguments) {
		n, _ = strconv.Atoi(t.arguments[i]) // a label is not asked for
	}
	return n
}

// charsetOf gives the start of the name of a column's collation. It is empty if the column is not text.
func charsetOf(column *db.Column) string {
	charset, _, _ := strings.Cut(strings.Trim(column.Collation, `"`), "_")
	return charset
}

// catalogColumn is a row of information_schema.columns.
type catalogColumn struct {
	name, declared, collation, comment string
	nullable, hasDefault               bool
	defaultText, extra, expression     string
}

func (d dialect) newColumn(found catalogColumn) *db.Column {
	column := &db.Column{
		Name: found.name, Declared: withoutEscapes(found.declared), Comment: found.comment, NotNull: !found.nullable,
		Serial: strings.Contains(found.extra, "auto_increment"), Expression: d.readExpression(found.expression),
	}
	column.Generated = column.Expression != ""
	column.Virtual = column.Generated && strings.Contains(found.extra, "VIRTUAL")
	declared := parseType(column.Declared)
	declared.describe(column)
	if found.collation != "" {
		ignoresNothing := strings.HasSuffix(found.collation, "_nopad_bin") || strings.HasSuffix(found.collation, "_0900_bin")
		column.Collation = db.Ident(found.collation).Text
		column.Loose = !ignoresNothing || declared.name == "char" || column.Type.Kind == value.KindOpaque
		column.LooseByDefault = column.Loose
	}
	if d.sortsInPart(column) {
		column.SortedBytes = 2 * sortedPiece
	}
	if found.hasDefault && !column.Generated {
		d.readDefault(column, found)
	}
	column.HasDefault = column.HasDefault || column.Serial
	return column
}

func (t declaredType) describe(column *db.Column) {
	of := &column.Type
	if of.Kind = kinds[t.name]; of.Kind == value.KindUnknown {
		of.Kind = value.KindOpaque
	}
	switch t.name {
	case "tinyint", "bit":
		if t.size(0) == 1 && !t.unsigned {
			of.Kind = value.KindBool
		}
		of.Unsigned = t.name == "bit" && t.size(0) == 64
	case "bigint":
		of.Unsigned = t.unsigned
	case "float":
		of.Single = true
	case "decimal":
		of.HasScale, of.Scale, column.Precision = true, t.size(1), t.size(0)
	case "char", "varchar":
		column.MaxLength = t.size(0)
	case "datetime", "timestamp":
		column.Grain = time.Second / time.Duration(math.Pow10(t.size(0)))
	case "enum":
		of.Labels = t.arguments
	}
}

func (d dialect) readDefault(column *db.Column, found catalogColumn) {
	text, isBytes := found.defaultText, column.Type.Kind == value.KindBytes
	switch {
	case d.mariaDB && text == "NULL":
		return
	case d.mariaDB, strings.Contains(found.extra, "DEFAULT_GENERATED"):
		text = d.readExpression(text)
	case !isBytes && !strings.HasPrefix(column.Declared, "bit") || text == "": // MySQL gives any other constant bare
		text = lex.Quote(text)
	}
	column.HasDefault, column.DefaultExpression = true, text
	column.DefaultCalls = strings.HasPrefix(strings.ToUpper(text), "CURRENT_") ||
		slices.ContainsFunc(lex.Significant(text, lex.MySQL), func(t lex.Token) bool { return t.Is("(") })
	if tokens := lex.Significant(text, lex.MySQL); !column.DefaultCalls && tokens[len(tokens)-1].Kind != lex.QuotedName {
		column.Default = text
	}
}

// readExpression converts an expression from the catalogue to SQL for the engine's connections.
func (d dialect) readExpression(text string) string {
	if !d.mariaDB { // MySQL escapes the whole text once more
		text = strings.NewReplacer(`\\`, `\`, `\'`, `'`).Replace(text)
	}
	return withoutEscapes(text)
}

// withoutEscapes rewrites SQL that the server has printed, whose strings have backslash escapes, as package lex reads it.
func withoutEscapes(printed string) string { return unescapeStrings(printed, "'") }

// escapes holds each letter that does not stand for itself after a backslash. A NUL would be taken for a lex.Mark.
var escapes = map[byte]string{
	'0': "\uFFFD", 'b': "\b", 'n': "\n", 'r': "\r", 't': "\t", 'Z': "\x1a", '%': `\%`, '_': `\_`,
}

// unescapeStrings rewrites each string that starts with one of some quotes, as a string in single quotes.
func unescapeStrings(sql, quotes string) string {
	var text strings.Builder
	for sql != "" {
		quote := sql[0]
		if strings.IndexByte(quotes, quote) < 0 {
			_, length := lex.Next(sql, lex.MySQL)
			text.WriteString(sql[:length])
			sql = sql[length:]
			continue
		}
		var content strings.Builder
		i := 1
		for ; i < len(sql) && (sql[i] != quote || i+1 < len(sql) && sql[i+1] == quote); i++ {
			isEscape := sql[i] == '\\'
			if (isEscape || sql[i] == quote) && i+1 < len(sql) {
				i++
			}
			if meaning := escapes[sql[i]]; isEscape && meaning != "" {
				content.WriteString(meaning)
			} else {
				content.WriteByte(sql[i])
			}
		}
		text.WriteString(lex.Quote(content.String()))
		sql = sql[min(i+1, len(sql)):]
	}
	return text.String()
}

// columnsIn lists the columns of a table that some printed SQL names, in the table's order. The server quotes each such name.
func columnsIn(table *db.Table, tokens []lex.Token) (names []string) {
	for _, column := range table.Columns {
		isNamed := func(t lex.Token) bool {
			return t.Kind == lex.QuotedName && strings.EqualFold(t.Unquoted(), column.Name)
		}
		if slices.ContainsFunc(tokens, isNamed) {
			names = append(names, column.Name)
		}
	}
	return names
}
