// Package lex splits SQL into tokens exactly as a database engine would. It is the project's only SQL
// scanner: the template parser, the access checks and the engines all use it, so they agree on what is
// code and what is a string or a comment. It parses nothing.
package lex

import (
	"regexp"
	"slices"
	"strings"
)

// Kind classifies a Token.
type Kind uint8

// The kinds of token. IsBlank relies on the first three coming first.
const (
	Space Kind = iota
	LineComment
	BlockComment
	// Word is a keyword or a name without quotes.
	Word
	QuotedName
	String
	Number
	// Operator is a run of operator characters, and Punctuation is any other single character.
	Operator
	Punctuation
	// Bind is a Mark.
	Bind
	// Placeholder is the engine's own form of a parameter.
	Placeholder
	// CodeComment looks like a comment, but the engine runs what is in it.
	CodeComment
	// Unterminated is a string, name or comment that runs to the end of the text.
	Unterminated
)

// Token is a piece of SQL. Offset is the byte at which it starts.
type Token struct {
	Kind   Kind
	Text   string
	Offset int
}

// IsBlank reports whether the token is white space or a comment.
func (t Token) IsBlank() bool { return t.Kind <= BlockComment }

// Is reports whether the token is the given keyword (in any letter case), operator or punctuation.
func (t Token) Is(text string) bool {
	return (t.Kind == Word || t.Kind == Operator || t.Kind == Punctuation) && len(t.Text) == len(text) && strings.EqualFold(t.Text, text)
}

// Tokens splits a text. Concatenating the tokens gives the text back.
func Tokens(text string, syntax Syntax) []Token {
	tokens := make([]Token, 0, min(len(text)/2, 256))
	for offset := 0; offset < len(text); {
		kind, length := Next(text[offset:], syntax)
		if last := len(tokens) - 1; syntax.DigitNames && kind == Number && last >= 0 {
			// In shop.2024 the dot and the digits are no number.
			if text[offset] == '.' && tokens[last].Kind == Word {
				kind, length = Punctuation, 1
			} else if last > 0 && tokens[last].Is(".") && tokens[last-1].Kind == Word {
				kind, length = Word, span(text[offset:], 0, isWordByte)
			}
		}
		tokens = append(tokens, Token{Kind: kind, Text: text[offset : offset+length], Offset: offset})
		offset += length
	}
	return tokens
}

// Significant is Tokens without white space and comments, including a comment that is never closed.
func Significant(text string, syntax Syntax) []Token {
	return slices.DeleteFunc(Tokens(text, syntax), func(token Token) bool {
		return token.IsBlank() || token.Kind == Unterminated && strings.HasPrefix(token.Text, "/*")
	})
}

// Flatten is Significant with each string and comment replaced by the tokens inside it. It is for checks of code that
// may run a string as SQL, or that is in another language, where finding too much is safer than finding too little.
func Flatten(text string, syntax Syntax) []Token {
	var tokens []Token
	for _, token := range Tokens(text, syntax) {
		switch token.Kind {
		case Space:
		case String, LineComment, BlockComment, CodeComment, Unterminated:
			inner := strings.TrimLeft(token.Text[1:], "$-*")
			if token.Kind == CodeComment { // a name may follow its version number with no space
				inner = strings.TrimLeft(strings.TrimPrefix(inner, "M"), "!0123456789")
			}
			for _, nested := range Flatten(strings.TrimRight(inner, "$"), syntax) {
				nested.Offset += token.Offset + len(token.Text) - len(inner)
				tokens = append(tokens, nested)
			}
		default:
			tokens = append(tokens, token)
		}
	}
	return tokens
}

const (
	standardOperatorCharacters = "+-*/<>="
	otherOperatorCharacters    = "~!@#%^&|`?"
	byteOrderMark              = "\uFEFF"
)

var (
	number = regexp.MustCompile(`^(0[xXoObB][0-9a-fA-F_]+|(\d[\d_]*(\.[\d_]*)?|\.\d[\d_]*)([eE][+-]?\d[\d_]*)?)`)
	// digitName matches a name that starts with a digit, unless notDigitName matches too.
	digitName    = regexp.MustCompile(`^\d+[A-Za-z_$[:^ascii:]]`)
	notDigitName = regexp.MustCompile(`^(\d+[eE][+-]?\d|(0x[0-9a-fA-F]+|0b[01]+)($|[^\w$[:^ascii:]]))`)
	plainNumber  = regexp.MustCompile(`^(0x[0-9a-fA-F]+|0b[01]+|(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?)`)
	dollarTag    = regexp.MustCompile(`^\$([A-Za-z_[:^ascii:]][A-Za-z0-9_[:^ascii:]]*)?\$`)
)

// Next returns the kind and length of the first token of a text, which must not be empty.
func Next(text string, syntax Syntax) (kind Kind, length int) {
	if kind, length := nextQuoted(text, syntax); length > 0 {
		return kind, length
	}
	switch c := text[0]; {
	case c == Mark[0]:
		return Bind, 1
	case isSpace(c):
		return Space, span(text, 0, isSpace)
	case syntax.ByteOrderMarkIsSpace && strings.HasPrefix(text, byteOrderMark):
		return Space, len(byteOrderMark)
	case syntax.HashComments && strings.HasPrefix(text, "--") && len(text) > 2 && !isSpaceOrControl(text[2]):
		return Operator, 1
	case strings.HasPrefix(text, "--"), syntax.HashComments && c == '#':
		return LineComment, span(text, 0, func(c byte) bool { return c != '\n' && (c != '\r' || !syntax.ReturnEndsComment) })
	case strings.HasPrefix(text, "/*"):
		return blockComment(text, syntax)
	case isDigit(c) || c == '.' && len(text) > 1 && isDigit(text[1]):
		return nextNumber(text, syntax)
	case (c == '$' || !isWordByte(c)) && strings.IndexByte(syntax.PlaceholderPrefixes, c) >= 0:
		return Placeholder, span(text, 1, isWordByte)
	case isWordByte(c):
		return Word, span(text, 0, isWordByte)
	case strings.IndexByte(standardOperatorCharacters+otherOperatorCharacters+":", c) >= 0:
		return Operator, operatorLength(text, syntax)
	default:
		return Punctuation, 1
	}
}

// nextNumber is Next for a text that starts as a number does.
func nextNumber(text string, syntax Syntax) (kind Kind, length int) {
	switch digits := span(text, 0, isDigit); {
	case digits == len(text) || text[digits] != '.' && !isWordByte(text[digits]): // most numbers
		return Number, digits
	case !syntax.DigitNames:
		return Number, len(number.FindString(text))
	case digitName.MatchString(text) && !notDigitName.MatchString(text):
		return Word, span(text, 0, isWordByte)
	default:
		return Number, len(plainNumber.FindString(text))
	}
}

// nextQuoted is Next for a string or a quoted name. It returns length 0 if the text starts with neither.
func nextQuoted(text string, syntax Syntax) (kind Kind, length int) {
	startsWith := func(prefix string) bool {
		return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
	}
	switch {
	case len(text) > 1 && text[0] != '$' && isWordByte(text[0]) && isWordByte(text[1]): // most words: no prefix has two letters
	case text[0] == '\'':
		return quoted(String, text, 0, false)
	case text[0] == '"', syntax.BacktickNames && text[0] == '`':
		return quoted(QuotedName, text, 0, false)
	case syntax.BracketNames && text[0] == '[':
		return closedBy(QuotedName, text, 1, "]")
	case startsWith("x'"):
		return quoted(String, text, 1, false)
	case syntax.DollarQuotes && text[0] == '$':
		if tag := dollarTag.FindString(text); tag != "" {
			return closedBy(String, text, len(tag), tag)
		}
	case !syntax.QuotePrefixes:
	case startsWith("e'"):
		return quoted(String, text, 1, true)
	case startsWith("b'"), startsWith("n'"):
		return quoted(String, text, 1, false)
	case startsWith("u&'"):
		return quoted(String, text, 2, false)
	case startsWith(`u&"`):
		return quoted(QuotedName, text, 2, false)
	}
	return 0, 0
}

// continuation matches the gap after which PostgreSQL continues an E'…' string on another line, with escapes still on.
var continuation = regexp.MustCompile(`^(?:[ \t\f]|--[^\n\r]*)*[\n\r](?:[ \t\n\r\f\v]|--[^\n\r]*[\n\r])*'`)

// quoted finds the quote that closes the one at text[open]. A doubled quote is an escaped one.
func quoted(kind Kind, text string, open int, backslashes bool) (Kind, int) {
	for i := open + 1; i < len(text); i++ {
		switch {
		case backslashes && text[i] == '\\':
			i++
		case text[i] != text[open]:
		case i+1 < len(text) && text[i+1] == text[open]:
			i++
		case backslashes && continuation.MatchString(text[i+1:]):
			i += len(continuation.FindString(text[i+1:]))
		default:
			return kind, i + 1
		}
	}
	return Unterminated, len(text)
}

func closedBy(kind Kind, text string, from int, closer string) (Kind, int) {
	if end := strings.Index(text[from:], closer); end >= 0 {
		return kind, from + end + len(closer)
	}
	return Unterminated, len(text)
}

func blockComment(text string, syntax Syntax) (Kind, int) {
	kind := BlockComment
	if syntax.CodeComments && (strings.HasPrefix(text, "/*!") || strings.HasPrefix(text, "/*M!") || strings.HasPrefix(text, "/*+")) {
		kind = CodeComment
	}
	for i, depth := 2, 1; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "*/":
			if i, depth = i+1, depth-1; depth == 0 {
				return kind, i + 1
			}
		case "/*":
			if syntax.NestedComments {
				i, depth = i+1, depth+1
			}
		}
	}
	return Unterminated, len(text)
}

func span(text string, from int, belongs func(byte) bool) int {
	for from < len(text) && belongs(text[from]) {
		from++
	}
	return from
}

func isSpace(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }
func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isSpaceOrControl(c byte) bool { return c != Mark[0] && c <= ' ' || c == 0x7f }

func isWordByte(c byte) bool {
	return isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' || c == '$' || c >= 0x80
}

var fixedOperators = []string{"->>", "->", "||", "<=", ">=", "<>", "!=", "==", "<<", ">>", "::", ":="}

func operatorLength(text string, syntax Syntax) int {
	if syntax.CustomOperators && text[0] != ':' {
		return customOperatorLength(text)
	}
	for _, operator := range fixedOperators {
		if strings.HasPrefix(text, operator) {
			return len(operator)
		}
	}
	return 1
}

// customOperatorLength follows PostgreSQL's rule: an operator is the longest run of operator characters before a
// comment. A run of only standard characters cannot end in + or -, so that a*-1 means a * -1.
func customOperatorLength(text string) int {
	run := text[:len(text)-len(strings.TrimLeft(text, standardOperatorCharacters+otherOperatorCharacters))]
	run, _, _ = strings.Cut(run, "--")
	run, _, _ = strings.Cut(run, "/*")
	if !strings.ContainsAny(run, otherOperatorCharacters) {
		run = strings.TrimRight(run, "+-")
	}
	return max(len(run), 1)
}
