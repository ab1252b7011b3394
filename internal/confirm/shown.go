package confirm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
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
	Caused        Caused
	// Subject is the user's, for the log of a page.
	Subject string
}

// Change is one row, one statement or one call to another system.
type Change struct {
	Verb, Subject string
	Fields        []Field
	// Unlisted is set for a change that stands for any number of rows. It says what is known of them.
	Unlisted string
}

func (c Change) isUnlisted() bool { return c.Unlisted != "" }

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
	if len(s.Changes) > 1 && !slices.ContainsFunc(s.Changes, Change.isUnlisted) {
		notes = append(notes, "It makes "+countOf(len(s.Changes), "change")+".")
	}
	if caused := s.Caused.String(); caused != "" {
		notes = append(notes, caused)
	}
	return notes
}

// Text is the question for a client's dialog, which has room for the first rows only. Of the others it names each kind.
func (s *Shown) Text() string {
	const room = 4000
	var text strings.Builder
	text.WriteString(strings.Join(append([]string{s.Heading()}, s.Notes()...), "\n") + "\n")
	if len(s.Arguments) > 0 {
		Change{Verb: "Arguments of", Subject: s.Name, Fields: s.Arguments}.writeTo(&text)
	}
	var kinds []string
	start, more := text.Len(), 0
	for _, change := range s.Changes {
		if text.Len()-start <= room || change.isUnlisted() {
			change.writeTo(&text)
			continue
		}
		name, _, _ := strings.Cut(change.Subject, " ")
		kinds, more = withItem(kinds, change.Verb+" "+name), more+1
	}
	if more > 0 {
		fmt.Fprintf(&text, "\n… and %d more: %s.", more, strings.Join(kinds, ", "))
	}
	return strings.TrimSpace(text.String())
}

func (c Change) writeTo(text *strings.Builder) {
	if fmt.Fprintf(text, "\n%s %s", c.Verb, c.Subject); c.isUnlisted() {
		text.WriteString("\n  " + c.Unlisted)
	}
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

func withItem[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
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
