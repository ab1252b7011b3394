package lint

import (
	"fmt"
	"strings"
	"unicode"
)

// Excerpt shows the line of a file's text on which a place lies, with a caret under it. It is empty
// if the text has no such line.
func (p Pos) Excerpt(source string) string {
	lines := strings.Split(strings.TrimPrefix(source, "\uFEFF"), "\n")
	if source == "" || p.Line < 1 || p.Line > len(lines) {
		return ""
	}
	// One cell for each character keeps the caret in line, and the terminal safe from escapes.
	line := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.TrimSuffix(lines[p.Line-1], "\r"))
	return fmt.Sprintf("%6d | %s\n       | %*s\n", p.Line, line, p.Column, "^")
}
