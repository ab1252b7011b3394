package confirm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/value"
)

// Shown is a question as its user sees it. Its texts are already formatted, and hold only what that user may read.
type Shown struct {
	// Name is that of the write, and Message is its author's, if any.
	Name, Message string
	Arguments     []Field
	Changes       []Change
	// Review says that the write would wait for a review, and Moved that the user has confirmed an earlier form of the change.
	Review, Moved bool
	// Cascades says that the database may change rows that refer to a deleted one.
	Cascades bool
	// Subject is the user's, for the log of a page.
	Subject string
}

// Change is one row, one statement or one call to another system.
type Change struct {
	Verb, Subject string
	Fields        []Field
}

// Field is a value before and after. A create has no Old, and a delete no New.
type Field struct{ Name, Old, New string }

// Heading is the question itself.
func (s *Shown) Heading() string { return cmp.Or(s.Message, "Go ahead with "+s.Name+"?") }

// Notes are the sentences that stand between the heading and the changes.
func (s *Shown) Notes() (notes []string) {
	if s.Moved {
		notes = append(notes, "The change is no longer the one that you confirmed.")
	}
	if s.Review {
		notes = append(notes, "It will wait for a review first.")
	}
	if len(s.Changes) > 1 {
		notes = append(notes, "It makes "+countOf(len(s.Changes), "change")+".")
	}
	if s.Cascades {
		notes = append(notes, "Rows that refer to a deleted row may be deleted or changed with it. They are not listed.")
	}
	return notes
}

// Text is the question for a client's dialog, which has room for the first changes only.
func (s *Shown) Text() string {
	const room = 4000
	var text strings.Builder
	text.WriteString(strings.Join(append([]string{s.Heading()}, s.Notes()...), "\n") + "\n")
	if len(s.Arguments) > 0 {
		Change{Verb: "Arguments of", Subject: s.Name, Fields: s.Arguments}.writeTo(&text)
	}
	start := text.Len()
	for i, change := range s.Changes {
		if text.Len()-start > room {
			fmt.Fprintf(&text, "\n… and %d more.", len(s.Changes)-i)
			break
		}
		change.writeTo(&text)
	}
	return strings.TrimSpace(text.String())
}

func (c Change) writeTo(text *strings.Builder) {
	fmt.Fprintf(text, "\n%s %s", c.Verb, c.Subject)
	for _, field := range c.Fields {
		if field.Old != "" && field.New != "" {
			fmt.Fprintf(text, "\n  %s: %s → %s", field.Name, field.Old, field.New)
		} else {
			fmt.Fprintf(text, "\n  %s: %s", field.Name, field.Old+field.New)
		}
	}
}

// literal quotes a text, so that no value can pass for another part of the question.
func literal(v value.Value) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case value.Text:
		start, more := cut(string(v))
		return strconv.Quote(start) + more
	default:
		return oneLine(value.String(v))
	}
}

// contrast formats an old and a new value. It skips a long common prefix, since truncating the values could otherwise hide the
// difference.
func contrast(before, after value.Value) (old, changed string) {
	const context = 40
	a, b, same := []rune(value.String(before)), []rune(value.String(after)), 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if same < longest-context {
		return literal(before), literal(after)
	}
	from := same - context
	lead := "(" + countOf(from, "character") + ") … "
	return lead + literal(value.Text(a[from:])), lead + literal(value.Text(b[from:]))
}

// oneLine spells out line breaks and the characters that cannot be seen, such as those that reverse a text.
func oneLine(text string) string {
	start, more := cut(text)
	var line strings.Builder
	for _, r := range start {
		if strconv.IsPrint(r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return line.String() + more
}

// longest is the most characters of a value that are shown.
const longest = 500

func cut(text string) (start, more string) {
	if extra := utf8.RuneCountInString(text) - longest; extra > 0 {
		return string([]rune(text)[:longest]), "… (and " + countOf(extra, "more character") + ")"
	}
	return text, ""
}

func countOf(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}

// seal encrypts a question under its id, which is not stored. An argument may be a password.
func (s *Shown) seal(id string) string {
	encoded, _ := json.Marshal(s) // its fields always encode
	return store.Seal(encoded, id)
}

func unseal(sealed, id string) (shown *Shown, err error) {
	encoded, readable := store.Unseal(sealed, id)
	if !readable {
		return nil, errors.New("a stored question cannot be decrypted")
	}
	err = json.Unmarshal(encoded, &shown)
	return shown, err
}
