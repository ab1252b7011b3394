package mysql

import (
	"strconv"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// MySQL sorts by the whole of a text in the exact collation, or fails. MariaDB looks at max_sort_length bytes of each key, and under
// a LIMIT at a quarter as many characters.
const (
	// sortedCharacters is the length of a text that MariaDB surely sorts, groups and partitions rightly.
	sortedCharacters = 8000
	// sortedPiece is how many bytes one key holds. Two of them hold any TEXT or BLOB.
	sortedPiece = 32 << 10
)

// sortsInPart reports whether a column may hold a value of which a sort would look at only the start.
func (d dialect) sortsInPart(column *db.Column) bool {
	switch kind := column.Type.Kind; {
	case !d.mariaDB || kind != value.KindText && kind != value.KindBytes && kind != value.KindJSON:
		return false
	case strings.HasSuffix(column.Declared, ")"):
		return parseType(column.Declared).size(0) > sortedCharacters
	default:
		return !strings.HasPrefix(column.Declared, "tiny")
	}
}

// Ordered leaves the test for null out where it can, since that keeps an index from giving the order.
func (d dialect) Ordered(expression db.SQL, column *db.Column, descending bool) db.SQL {
	direction := ""
	if descending {
		direction = " DESC"
	}
	key := d.SortKey(expression, column, descending)
	terms := db.Format("?"+direction, key)
	if d.sortsInPart(column) { // UTF-8 sorts as its code points do
		bytes, size := db.Format("CAST(? AS BINARY)", key), strconv.Itoa(sortedPiece)
		terms = db.Format("LEFT(?, "+size+")"+direction+", MID(?, "+size+" + 1, "+size+")"+direction, bytes, bytes)
	}
	if column.NotNull {
		return terms
	}
	return db.Format("(?) IS NULL"+direction+", ?", expression, terms)
}

func (d dialect) SortKey(expression db.SQL, column *db.Column, _ bool) db.SQL {
	if column.Type.Labels != nil {
		return placeAmong(d.Ranked(expression, column), column.Type.Labels)
	}
	return d.Ranked(expression, column)
}

// Ranked takes an ENUM as its text.
func (d dialect) Ranked(expression db.SQL, column *db.Column) db.SQL {
	switch kind := column.Type.Kind; {
	case column.Collation == db.Ident(d.exactCollation()).Text && kind == value.KindText:
		return expression
	case kind == value.KindJSON:
		return d.byCodePoint(d.Cast(expression, column))
	case kind == value.KindText, kind == value.KindUUID, kind == value.KindOpaque && column.Collation != "":
		return d.byCodePoint(expression)
	default:
		return expression
	}
}

func (d dialect) Extreme(function string, expression db.SQL, column *db.Column) db.SQL {
	extreme := db.Format(function+"(?)", d.SortKey(expression, column, false))
	if column.Type.Labels != nil {
		return labelAt(extreme, column.Type.Labels)
	}
	return extreme
}

func (d dialect) GroupKey(expression db.SQL, column *db.Column) db.SQL {
	return d.Ranked(expression, column)
}

func (d dialect) Grouping(key db.SQL, column *db.Column) db.SQL {
	if d.sortsInPart(column) {
		return db.Join("", key, digest(key))
	}
	return key
}

// digest keeps long values apart, which MariaDB would put in one group if it found the groups by sorting.
func digest(key db.SQL) db.SQL {
	return db.Format(", IF(CHAR_LENGTH(?) > "+strconv.Itoa(sortedCharacters)+", SHA2(?, 256), '')", key, key)
}

// placeAmong is the number by which an ENUM's text sorts. The server itself goes by it only in the ORDER BY of a stored column.
func placeAmong(text db.SQL, labels []string) db.SQL {
	return db.Format("(CASE WHEN ? IS NOT NULL THEN FIELD(?, ?) END)", text, text, listOf(labels))
}

// labelAt is the inverse of placeAmong. Outside strict mode the server stores the empty text, at place 0, for a label that it lacks.
func labelAt(place db.SQL, labels []string) db.SQL {
	return db.Format("ELT(? + 1, '', ?)", place, listOf(labels))
}

func listOf(labels []string) db.SQL {
	quoted := make([]string, len(labels))
	for i, label := range labels {
		quoted[i] = lex.Quote(label)
	}
	return db.Raw(strings.Join(quoted, ", "))
}
