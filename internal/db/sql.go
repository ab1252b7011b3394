package db

import (
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// SQL is an immutable statement or fragment, with its bound values. Text has one lex.Mark for each of Args.
type SQL struct {
	Text string
	Args []Arg
	// Cautions are those of its Description, and of its pieces.
	Cautions Cautions
}

// Cautions is a set of ways in which the database could silently get a statement wrong, and which the engine must look out for.
type Cautions uint8

const (
	// MayWarn says that the database could cut or lose a value, and only warn of it.
	MayWarn Cautions = 1 << iota
	// SortsLongText says that it could look at only the start of a key. The engine checks such a key, which can then fail.
	SortsLongText
	// ChecksCuts says that the statement fails by itself on a list that was cut, so that the warnings of cuts do not count.
	ChecksCuts
)

// Arg is a bound value. Type may be unknown; it matters most for null, which has no type of its own.
type Arg struct {
	Value value.Value
	Type  value.Type
	// Input names the caller's argument from which Value comes unchanged, if there is one.
	Input string
}

// Raw appends text. As with the function Raw, it must never contain anything that a caller sent.
func Raw(text string) SQL { return SQL{Text: text} }

// Ident is a quoted name.
func Ident(name string) SQL { return Raw(`"` + strings.ReplaceAll(name, `"`, `""`) + `"`) }

// Bind is a bound value whose type is taken from the value.
func Bind(v value.Value) SQL { return BindAs(v, value.KindOf(v).Type()) }

// BindAs is a bound value of a declared type.
func BindAs(v value.Value, declared value.Type) SQL {
	return SQL{Text: lex.Mark, Args: []Arg{{Value: v, Type: declared}}}
}

// Format replaces each "?" in a pattern with the next piece. The pattern must be a constant in Tranquil's code.
func Format(pattern string, pieces ...SQL) SQL {
	var b Builder
	b.text.Grow(len(pattern) + lengthOf(pieces))
	for _, piece := range pieces {
		before, after, found := strings.Cut(pattern, "?")
		if !found {
			panic("db.Format: more pieces than places")
		}
		b.Raw(before).Add(piece)
		pattern = after
	}
	return b.Raw(pattern).SQL()
}

// Query is Format with a bound value for each piece.
func Query(pattern string, values ...value.Value) SQL {
	pieces := make([]SQL, len(values))
	for i, v := range values {
		pieces[i] = Bind(v)
	}
	return Format(pattern, pieces...)
}

// Join puts a separator between pieces.
func Join(separator string, pieces ...SQL) SQL {
	var b Builder
	b.text.Grow(len(separator)*len(pieces) + lengthOf(pieces))
	for i, piece := range pieces {
		if i > 0 {
			b.Raw(separator)
		}
		b.Add(piece)
	}
	return b.SQL()
}

func lengthOf(pieces []SQL) (length int) {
	for _, piece := range pieces {
		length += len(piece.Text)
	}
	return length
}

// IsEmpty reports whether there is no text.
func (s SQL) IsEmpty() bool { return s.Text == "" }

// Expand returns the text with each mark replaced by placeholder(index), counting from 0.
func (s SQL) Expand(placeholder func(index int) string) string {
	var text strings.Builder
	for i, part := range strings.Split(s.Text, lex.Mark) {
		if i > 0 {
			text.WriteString(placeholder(i - 1))
		}
		text.WriteString(part)
	}
	return text.String()
}

// String shows the statement with its values in place, for a person to read. It is never run or logged.
func (s SQL) String() string {
	return s.Expand(func(index int) string {
		switch v := s.Args[index].Value.(type) {
		case nil:
			return "NULL"
		case value.Bool, value.Int, value.Float, value.Number, value.Decimal:
			return value.String(v)
		default:
			return lex.Quote(value.String(v))
		}
	})
}

// Builder makes an SQL from left to right. The zero value is empty.
type Builder struct {
	text     strings.Builder
	args     []Arg
	cautions Cautions
}

// Raw appends text, under the same condition as the function Raw.
func (b *Builder) Raw(text string) *Builder {
	b.text.WriteString(text)
	return b
}

// Add appends a piece.
func (b *Builder) Add(piece SQL) *Builder {
	b.text.WriteString(piece.Text)
	b.cautions |= piece.Cautions
	if b.args == nil {
		b.args = slices.Clip(piece.Args) // shared until more are added, since an SQL never changes
	} else {
		b.args = append(b.args, piece.Args...)
	}
	return b
}

// Len is the length of the text so far.
func (b *Builder) Len() int { return b.text.Len() }

// SQL is what has been built.
func (b *Builder) SQL() SQL {
	return SQL{Text: b.text.String(), Args: b.args, Cautions: b.cautions}
}
