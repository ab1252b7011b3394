package sqlite

import (
	"regexp"
	"strings"
)

// token is a word, a quoted name, a string or one other character.
type token struct {
	text   string
	offset int
}

var tokenPattern = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?(?:\*/|$)|'(?:[^']|'')*'|"(?:[^"]|"")*"|` +
	"`(?:[^`]|``)*`" + `|\[[^\]]*\]|[\w$[:^ascii:]]+|\S`)

// tokens splits SQL, less its comments, for the few facts that SQLite keeps only as source.
func tokens(sql string) []token {
	var all []token
	for _, span := range tokenPattern.FindAllStringIndex(sql, -1) {
		if text := sql[span[0]:span[1]]; !strings.HasPrefix(text, "--") && !strings.HasPrefix(text, "/*") {
			all = append(all, token{text: text, offset: span[0]})
		}
	}
	return all
}

func (t token) is(keyword string) bool { return strings.EqualFold(t.text, keyword) }

// name is the token without its quotes.
func (t token) name() string {
	if quote := t.text[:1]; len(t.text) > 1 && strings.ContainsAny(quote, "'\"`[") {
		return strings.ReplaceAll(t.text[1:len(t.text)-1], quote+quote, quote)
	}
	return t.text
}

// fold is a name as SQLite compares it, which ignores the case of ASCII letters alone.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}
