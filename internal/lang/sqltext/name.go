package sqltext

import (
	"strings"

	"github.com/tranquil/tranquil/internal/db"
)

// Name is what a Word or QuotedName names, in the form that Fold gives the catalogue's names. A name
// with Unicode escapes is not decoded, and so, like any other token, has none.
func (t Token) Name(syntax db.Syntax) (name string, ok bool) {
	switch {
	case t.Kind == Word:
		return lower(t.Text), true
	case t.Kind != QuotedName || isWordByte(t.Text[0]):
		return "", false
	}
	name = t.Text[1 : len(t.Text)-1]
	if quote := t.Text[:1]; quote != "[" {
		name = strings.ReplaceAll(name, quote+quote, quote)
	}
	return Fold(name, syntax), true
}

// Fold gives an exact name in the form in which the engine compares it.
func Fold(name string, syntax db.Syntax) string {
	if syntax.QuotedNamesKeepCase {
		return name
	}
	return lower(name)
}

// lower leaves letters beyond ASCII alone, as both engines do.
func lower(name string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' {
			return r | 0x20
		}
		return r
	}, name)
}
