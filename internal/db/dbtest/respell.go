package dbtest

import (
	"regexp"
	"strings"

	"github.com/tranquil/tranquil/internal/sql/lex"
)

// scriptMode makes MySQL read quotes, backslashes and || in a script as the other engines do.
const scriptMode = "SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,PIPES_AS_CONCAT,STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO';\n"

// mysqlTypes gives each type that MySQL lacks or means differently. Every integer is as wide as {key}, which a foreign key must be.
var mysqlTypes = map[string]string{
	"INT": "BIGINT", "INTEGER": "BIGINT", "TEXT": "MEDIUMTEXT", "NUMERIC": "DECIMAL(40, 9)", "UUID": "CHAR(36)", "JSONB": "JSON",
	"TIMESTAMP": "DATETIME(6)", "TIMESTAMPTZ": "TIMESTAMP(6)",
}

// spellings holds the small things that MySQL writes differently or does without.
var spellings = []struct {
	usual *regexp.Regexp
	mysql string
}{
	{regexp.MustCompile(`TIMESTAMP WITH TIME ZONE`), "TIMESTAMPTZ"},
	{regexp.MustCompile(` DEFERRABLE INITIALLY DEFERRED`), ""},
	{regexp.MustCompile(` AS TEXT\)`), " AS CHAR)"},
	{regexp.MustCompile(`([\w$.]+) ->> '(\w+)'`), "JSON_UNQUOTE(JSON_EXTRACT($1, '$$.$2'))"},
	{regexp.MustCompile(`ON CONFLICT \(\w+\) DO UPDATE SET`), "ON DUPLICATE KEY UPDATE"},
	{regexp.MustCompile(`([ (])(rank|stored)\b`), "$1`$2`"}, // reserved words
	// A WITH goes inside an INSERT.
	{regexp.MustCompile(`(WITH RECURSIVE [^;]*?\))\s+(INSERT INTO \S+(?: \([^)]*\))?)`), "$2 $1"},
}

// SQL respells a text that has SQL in it for the engine, where that takes no more than a pattern. Script does so by itself.
func (d *Database) SQL(text string) string {
	if d.Is("mysql") {
		for _, spelling := range spellings {
			text = spelling.usual.ReplaceAllString(text, spelling.mysql)
		}
	}
	return text
}

var (
	// keyList matches the columns of a key, a foreign key or an index.
	keyList = regexp.MustCompile(`(?i)(?:KEY|UNIQUE|(?:REFERENCES|INDEX \S+ ON) \S+) ?\(([^)]*)\)`)
)

// forMySQL respells a script's column definitions. MySQL indexes only a text of bounded length, so a TEXT column whose name is in
// any key becomes a VARCHAR, and a foreign key that names no column refers to id.
func forMySQL(script string) string {
	keyed := map[string]bool{}
	for _, list := range keyList.FindAllStringSubmatch(script, -1) {
		for _, token := range lex.Significant(list[1], lex.MySQL) {
			keyed[token.Unquoted()] = true
		}
	}
	tokens := append(lex.Significant(script, lex.MySQL), lex.Token{Offset: len(script)})
	var respelled strings.Builder
	copied, defines := 0, false
	for i := 2; i+1 < len(tokens); i++ {
		token, text := tokens[i], ""
		defines = tokens[i-1].Is("TABLE") || defines && !token.Is(";")
		startsColumn := tokens[i-2].Is("(") || tokens[i-2].Is(",") || tokens[i-2].Is("COLUMN") || tokens[i-2].Is("ADD")
		switch {
		case defines && token.Is("REFERENCES"):
			text = ownForeignKey(tokens[:i]) + token.Text
		case !defines || tokens[i+1].Is("("):
		case token.Is("CURRENT_TIMESTAMP"):
			text = token.Text + "(6)"
		case tokens[i-1].Is("REFERENCES"):
			text = token.Text + " (id)"
		case startsColumn && token.Is("TEXT") && (keyed[tokens[i-1].Unquoted()] || isConstrained(tokens[i:])):
			text = "VARCHAR(190)"
		case startsColumn:
			text = mysqlTypes[strings.ToUpper(token.Text)]
		}
		if text != "" {
			respelled.WriteString(script[copied:token.Offset] + text)
			copied = token.Offset + len(token.Text)
		}
	}
	return respelled.String() + script[copied:]
}

// ownForeignKey moves a REFERENCES that follows some tokens out of its column's definition, where MySQL ignores it before 9.0.
func ownForeignKey(before []lex.Token) string {
	for i, depth := len(before)-1, 0; i > 0; i-- {
		switch token := before[i]; {
		case token.Is("FOREIGN"):
			return ""
		case token.Is("ADD"), token.Is("COLUMN"):
			return ", ADD FOREIGN KEY (" + before[i+1].Text + ") "
		case depth == 0 && (token.Is("(") || token.Is(",")):
			return ", FOREIGN KEY (" + before[i+1].Text + ") "
		case token.Is(")"):
			depth++
		case token.Is("("):
			depth--
		}
	}
	return ""
}

// isConstrained reports whether the rest of a column's definition has something that MySQL's TEXT cannot have.
func isConstrained(rest []lex.Token) bool {
	for _, token := range rest {
		if token.Is(",") || token.Is(";") {
			break
		} else if token.Is("PRIMARY") || token.Is("UNIQUE") || token.Is("REFERENCES") || token.Is("DEFAULT") {
			return true
		}
	}
	return false
}
