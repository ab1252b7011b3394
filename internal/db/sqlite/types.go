package sqlite

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tranquil/tranquil/internal/value"
)

// maxScale is the most decimal places that a declared type is believed to have.
const maxScale = 38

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

// declaredType is what the type in a column's definition means.
type declaredType struct {
	value.Type
	maxLength, precision int
}

func parseType(declared string) declaredType {
	name, rest, _ := strings.Cut(strings.ToUpper(declared), "(")
	sizes, suffix, _ := strings.Cut(rest, ")")
	first, second, _ := strings.Cut(sizes, ",")
	size, _ := strconv.Atoi(strings.TrimSpace(first)) // none is 0
	scale, _ := strconv.Atoi(strings.TrimSpace(second))

	parsed := declaredType{Type: kindOf(strings.Fields(name + " " + suffix)).Type()}
	switch {
	case parsed.Kind == value.KindText:
		parsed.maxLength = max(size, 0)
	case parsed.Kind == value.KindDecimal && size > 0 && 0 <= scale && scale <= maxScale:
		parsed.HasScale, parsed.Scale, parsed.precision = true, scale, size
	}
	return parsed
}

// kindOf knows the common names, and reads others as SQLite does to find their affinity.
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
