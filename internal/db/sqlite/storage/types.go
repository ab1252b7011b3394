// Package storage knows how values are stored in SQLite, which has no boolean, time or decimal type. It reads the type
// that a column declares, and reads and writes the forms in which frameworks store booleans and times. It needs no
// connection: the engine and its statement rewriter both build on it.
package storage

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// MaxScale is the largest declared scale that is honoured. A larger one is ignored.
const MaxScale = 38

// SureDigits is how many decimal digits a float always preserves.
const SureDigits = 15

var kindsByName = map[string]value.Kind{
	"BOOL": value.KindBool, "BOOLEAN": value.KindBool,
	"SERIAL": value.KindInt, "BIGSERIAL": value.KindInt,
	"NUMERIC": value.KindDecimal, "DECIMAL": value.KindDecimal, "DEC": value.KindDecimal, "MONEY": value.KindDecimal,
	"DATE": value.KindDate, "DATETIME": value.KindTimestamp, "DATETIME2": value.KindTimestamp, "TIMESTAMP": value.KindTimestamp,
	"TIMESTAMPTZ": value.KindInstant, "DATETIMEOFFSET": value.KindInstant,
	"JSON": value.KindJSON, "JSONB": value.KindJSON,
	"UUID": value.KindUUID, "BYTEA": value.KindBytes, "BINARY": value.KindBytes, "VARBINARY": value.KindBytes,
	"TIME": value.KindOpaque, "INTERVAL": value.KindOpaque, "POINT": value.KindOpaque,
}

// DeclaredType is a parsed column type, such as NUMERIC(10,2).
type DeclaredType struct {
	value.Type
	MaxLength, Precision int
}

// ParseType parses the type in a column's definition. One that it does not know has an unknown Kind.
func ParseType(declared string) DeclaredType {
	name, rest, _ := strings.Cut(strings.ToUpper(declared), "(")
	sizes, suffix, _ := strings.Cut(rest, ")")
	first, second, _ := strings.Cut(sizes, ",")
	size, _ := strconv.Atoi(strings.TrimSpace(first)) // none is 0
	scale, _ := strconv.Atoi(strings.TrimSpace(second))

	parsed := DeclaredType{Type: kindOf(strings.Fields(name + " " + suffix)).Type()}
	switch {
	case parsed.Kind == value.KindText:
		parsed.MaxLength = max(size, 0)
	case parsed.Kind == value.KindDecimal && size > 0 && 0 <= scale && scale <= MaxScale:
		parsed.HasScale, parsed.Scale, parsed.Precision = true, scale, size
	}
	return parsed
}

// kindOf recognizes the common type names, and falls back on SQLite's rules for column affinity.
func kindOf(words []string) value.Kind {
	if len(words) == 0 {
		return value.KindUnknown
	}
	if kind, known := kindsByName[words[0]]; known {
		if kind == value.KindTimestamp && slices.Contains(words, "WITH") {
			return value.KindInstant
		}
		return kind
	}
	name := strings.Join(words, " ")
	has := func(part string) bool { return strings.Contains(name, part) }
	switch {
	case has("INT"):
		return value.KindInt
	case has("CHAR"), has("CLOB"), has("TEXT"):
		return value.KindText
	case has("BLOB"):
		return value.KindBytes
	case has("REAL"), has("FLOA"), has("DOUBLE"):
		return value.KindFloat
	default:
		return value.KindUnknown
	}
}

// Column is a column of a table or a view.
type Column struct {
	Relation, Name, Declared string
	Type                     value.Type
	// Indexed says that an index starts with the column.
	Indexed bool
	// InIndex and InKey say that it, or the column that a view shows in it, is a part of an index, or of a primary or a foreign key.
	InIndex, InKey bool
	// Strict says that it belongs to a STRICT table.
	Strict    bool
	Generated bool
	// Checked says that it holds only values of its type, as a rowid and Tranquil's own columns do.
	Checked bool
	// Unit is the one that the app declares for its times. It may be empty.
	Unit db.TimeUnit
}

// MayHoldStrays reports whether the column is for numbers, but can hold text or a blob that is no number.
func (c *Column) MayHoldStrays() bool {
	return c.Type.Kind.IsNumber() && !c.Checked && !c.Strict && !KeepsText.MatchString(c.Declared)
}

// MakesNumbers reports whether the column is neither decimal nor float, but its affinity turns numeric text into a
// number.
func (c *Column) MakesNumbers() bool {
	return c.Type.Kind == value.KindInt || c.Type.Kind == value.KindUnknown && c.Declared != ""
}

// HasManyForms reports whether one value of a kind can be stored in several ways, so that stored values cannot be
// compared directly.
func HasManyForms(kind value.Kind) bool { return kind == value.KindBool || kind.IsTime() }

// KeepsText matches the declared types whose affinity does not turn numeric text into a number.
var KeepsText = regexp.MustCompile(`(?i)CHAR|CLOB|TEXT|BLOB`)

// ScaleArgument is a type's scale as an argument of the engine's decimal functions: a number, or NULL for none.
func ScaleArgument(of value.Type) db.SQL {
	if !of.HasScale {
		return db.Raw("NULL")
	}
	return db.Raw(strconv.Itoa(of.Scale))
}
