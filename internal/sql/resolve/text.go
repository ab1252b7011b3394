package resolve

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tranquil/tranquil/internal/sql/lex"
)

// The limits on a statement's text. The parser's time grows with the square of the nesting.
const (
	MaxLength  = 20_000
	MaxNesting = 40
)

// Text is what an agent sent, after one pass of the lexer.
type Text struct {
	// Redacted is the text without its literals and comments, for the log.
	Redacted string
	// Shape is the text with a mark for the kind of each plain literal, and is empty if the text is refused before it is parsed.
	// Texts of one Shape have the same tokens, but for the values of those literals.
	Shape string

	source   string
	literals []lex.Token
	// tooDeep is the offset of the first bracket past MaxNesting, or 0.
	tooDeep int
}

// Read takes any text.
func Read(source string) *Text {
	t, head := &Text{source: source}, source[:min(len(source), MaxLength)]
	var redacted, shape strings.Builder
	redacted.Grow(len(head))
	shape.Grow(len(head) + len(head)/4)
	for offset, depth := 0, 0; offset < len(head); {
		kind, length := lex.Next(head[offset:], lex.PostgreSQL)
		token := lex.Token{Kind: kind, Text: head[offset : offset+length], Offset: offset}
		offset += length
		switch {
		case kind == lex.String || kind == lex.Number || kind == lex.Unterminated:
			redacted.WriteByte('?')
		case !token.IsBlank():
			redacted.WriteString(token.Text)
		case !strings.HasSuffix(redacted.String(), " "):
			redacted.WriteByte(' ')
		}
		if mark := plainMark(token); mark != "" {
			t.literals = append(t.literals, token)
			shape.WriteString(mark)
		} else {
			shape.WriteString(token.Text)
		}
		switch token.Text {
		case "(", "[":
			if depth++; depth > MaxNesting && t.tooDeep == 0 {
				t.tooDeep = token.Offset
			}
		case ")", "]":
			depth = max(depth-1, 0)
		}
	}
	t.Redacted = strings.TrimSpace(redacted.String())
	if _, flaw := t.flaw(); flaw == "" {
		t.Shape = shape.String()
	}
	return t
}

// plainMark stands in a Shape for a literal such as 'a', 12 or 1.5. It is empty for any other token. No valid text has its NUL.
func plainMark(token lex.Token) string {
	isDigits := func(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
	if token.Kind == lex.String && token.Text[0] == '\'' {
		return "\x00'"
	} else if token.Kind != lex.Number {
		return ""
	}
	switch whole, fraction, _ := strings.Cut(token.Text, "."); {
	case isDigits(token.Text):
		return "\x000"
	case isDigits(whole) && isDigits(fraction):
		return "\x00."
	default:
		return ""
	}
}

// flaw says where and why the text may not be parsed. The reason is empty if it may.
func (t *Text) flaw() (at int, reason string) {
	switch {
	case len(t.source) > MaxLength:
		return 0, fmt.Sprintf("The statement has more than %d bytes. Send a shorter one.", MaxLength)
	case !utf8.ValidString(t.source) || strings.ContainsRune(t.source, 0):
		return 0, "The statement must be UTF-8 text with no NUL character."
	case t.tooDeep > 0:
		return t.tooDeep, fmt.Sprintf("Brackets are nested more than %d deep. Name the inner parts with WITH.", MaxNesting)
	default:
		return 0, ""
	}
}
