package mysql

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/regex"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// Name is the engine's name, as in x.mysql.sql. MariaDB has the same one.
const Name = "mysql"

type dialect struct {
	mariaDB bool
	// spoilsWindows says that a prepared statement can compute a window wrongly when it runs again.
	spoilsWindows bool
}

func (dialect) Name() string { return Name }

func (dialect) Syntax() lex.Syntax { return lex.MySQL }

// exactCollation compares by code point, and unlike utf8mb4_bin does not ignore trailing spaces.
func (d dialect) exactCollation() string {
	if d.mariaDB {
		return "utf8mb4_nopad_bin"
	}
	return "utf8mb4_0900_bin"
}

func (d dialect) byCodePoint(expression db.SQL) db.SQL {
	return db.Format("CONVERT(? USING utf8mb4) COLLATE "+d.exactCollation(), expression)
}

func (d dialect) Null(column *db.Column) db.SQL { return d.Cast(db.Raw("NULL"), column) }

// Cast gives the widest type of the column's kind, since CAST knows no others.
func (d dialect) Cast(expression db.SQL, column *db.Column) db.SQL {
	to := "CHAR"
	switch of := column.Type; of.Kind {
	case value.KindBool, value.KindInt:
		if to = "SIGNED"; of.Unsigned {
			to = "UNSIGNED"
		}
	case value.KindFloat:
		if to = "DOUBLE"; of.Single {
			to = "FLOAT"
		}
	case value.KindDecimal:
		to = fmt.Sprintf("DECIMAL(%d, %d)", maxPrecision, of.Scale)
	case value.KindDate:
		to = "DATE"
	case value.KindTimestamp, value.KindInstant:
		to = "DATETIME(6)"
	case value.KindBytes:
		to = "BINARY"
	case value.KindUUID:
		to = "UUID"
	case value.KindJSON:
		if d.mariaDB {
			return db.Format("JSON_COMPACT(?)", expression)
		}
		to = "JSON"
	default:
		if column.Collation != "" {
			return db.Format("CONVERT(? USING "+charsetOf(column)+") COLLATE ?", expression, db.Raw(column.Collation))
		}
	}
	return db.Format("CAST(? AS "+to+")", expression)
}

func (d dialect) Comparable(expression db.SQL, of value.Type) db.SQL {
	if d.mariaDB && of.Kind == value.KindJSON {
		return db.Format("JSON_NORMALIZE(?)", expression)
	}
	if expression.Text == lex.Mark {
		if standIn := standInFor(expression.Args[0].Value, of); standIn != nil {
			return db.Bind(standIn)
		}
	}
	return expression
}

// standInFor gives a number that compares with each value of a type as v does, if v is a decimal too long to bind. It is nil
// otherwise.
func standInFor(v value.Value, of value.Type) value.Value {
	number, isDecimal := v.(value.Decimal)
	if !isDecimal {
		return nil
	} else if _, _, err := decimalParameter(number); err == nil {
		return nil
	}
	whole, fraction, _ := strings.Cut(number.String(), ".")
	if of.HasScale && len(fraction) > of.Scale {
		between, _ := value.ParseDecimal(whole + "." + fraction[:of.Scale] + "5") // its digits are those of a number
		if _, _, err := decimalParameter(between); err == nil {
			return between
		}
	}
	if len(strings.TrimPrefix(whole, "-")) > maxPrecision-of.Scale {
		return value.Float(math.Copysign(math.MaxFloat64, float64(number.Exact().Sign())))
	}
	return nil
}

func (d dialect) Verbatim(expression db.SQL, _ value.Type) db.SQL { return d.byCodePoint(expression) }

func (d dialect) AsText(expression db.SQL, of value.Type) db.SQL {
	switch of.Kind {
	case value.KindBytes:
		expression = db.Format("REPLACE(TO_BASE64(?), '\n', '')", expression)
	case value.KindBool:
		expression = db.Format("CASE ? + 0 WHEN 0 THEN 'false' WHEN 1 THEN 'true' ELSE ? + 0 END", expression, expression)
	case value.KindInt: // a BIT would give its bytes, and ZEROFILL its zeros
		expression = db.Format("? + 0", expression)
	}
	return d.byCodePoint(expression)
}

func (dialect) Normalize(text string, of value.Type) string {
	if of.Kind == value.KindUUID {
		return strings.ToLower(text)
	}
	return text
}

// In repeats the last item up to a power of two, so that lists of many lengths share a prepared statement.
func (d dialect) In(expression db.SQL, of value.Type, items value.List) db.SQL {
	if len(items) == 0 {
		return db.Raw("(1 = 0)")
	}
	// A float in the list would make every item compare as one.
	if items = slices.DeleteFunc(slices.Clone(items), func(item value.Value) bool { return standInFor(item, of) != nil }); len(items) == 0 {
		return db.Format("(? <> ?)", expression, expression)
	}
	const mostPadded = 1024
	length := len(items)
	if length < mostPadded {
		length = 1 << bits.Len(uint(length-1))
	}
	bound := make([]db.SQL, length)
	for i := range bound {
		bound[i] = d.Comparable(db.BindAs(items[min(i, len(items)-1)], of), of)
	}
	if of.Kind == value.KindJSON && !d.mariaDB { // IN would compare documents as text
		for i := range bound {
			bound[i] = db.Format("? = ?", expression, bound[i])
		}
		return db.Format("(?)", db.Join(" OR ", bound...))
	}
	return db.Format("((?) IN (?))", d.Comparable(expression, of), db.Join(", ", bound...))
}

// FromText gives a text the column's collation, so that the column's index can be searched for it.
func (d dialect) FromText(text db.SQL, column *db.Column) db.SQL {
	switch converted := d.Cast(text, column); {
	case column.Type.Kind == value.KindBytes:
		return db.Format("FROM_BASE64(?)", text)
	case column.Type.Kind == value.KindBool:
		return db.Format("CASE ? WHEN 'true' THEN 1 WHEN 'false' THEN 0 END", text)
	case column.Type.Kind == value.KindTimestamp, column.Type.Kind == value.KindInstant:
		return d.Cast(db.Format("REPLACE(?, 'Z', '')", text), column)
	case column.Collation != "" && charsetOf(column) != "utf8mb4": // a character that it lacks would become a question mark
		return db.Format("CASE WHEN ? = ? THEN ? END", d.byCodePoint(converted), text, converted)
	default:
		return converted
	}
}

// regexFlavor is what ICU, on MySQL, and PCRE, on MariaDB, have in common.
var regexFlavor = regex.Flavor{Begin: `\A`, End: `\z`, Any: `[\s\S]`, Rune: `\x{%X}`}

func (d dialect) Matches(expression db.SQL, pattern string, ignoreCase bool) (db.SQL, error) {
	translated, err := regexFlavor.Translate(pattern, ignoreCase)
	// MySQL refuses an empty pattern.
	text, grouped := d.byCodePoint(expression), "(?:"+translated+")"
	if !d.mariaDB || !d.mayGiveUp(pattern) {
		return db.Format("(? REGEXP ?)", text, bindText(grouped)), err
	}
	// When MariaDB gives up it answers no, with a warning. Only then does it also miss the end that every text has.
	return fill("($1 REGEXP $2 OR IF($1 NOT REGEXP $3, "+raise(errPattern)+", 0))", text, bindText(grouped), bindText(grouped+`|\z`)), err
}

// mayGiveUp reports whether a pattern can reach the server's limit of steps. MariaDB counts anew at each place in the text, so
// there it takes a choice or a repetition.
func (d dialect) mayGiveUp(pattern string) bool {
	return !d.mariaDB || strings.ContainsAny(pattern, "*+?{|")
}

// plainAddress has one @, no space or separator before it, and nothing but a domain after it.
var plainAddress = db.Raw(`'\A[^\x00-\x20@,;:<>()"]+@[A-Za-z0-9.\-]+\.[A-Za-z0-9.\-]+\z'`)

func (d dialect) Mask(expression db.SQL, mask db.Mask) db.SQL {
	text := d.byCodePoint(expression)
	switch mask {
	case db.MaskEmail:
		return db.Format(
			"CASE WHEN ? REGEXP ? THEN CONCAT(LEFT(?, 1), '***@', SUBSTRING_INDEX(?, '@', -1)) WHEN ? IS NOT NULL THEN '****' END",
			text, plainAddress, text, text, text)
	case db.MaskLast4:
		return db.Format("CASE WHEN CHAR_LENGTH(?) > 4 THEN CONCAT('****', RIGHT(?, 4)) WHEN ? IS NOT NULL THEN '****' END",
			slices.Repeat([]db.SQL{text}, 3)...)
	default:
		return db.Format("CASE WHEN (?) IS NOT NULL THEN '****' END", expression)
	}
}

func (dialect) AsFloat(expression db.SQL) db.SQL { return db.Format("CAST(? AS DOUBLE)", expression) }

func (dialect) Sum(expression db.SQL, _ value.Type) db.SQL { return db.Format("SUM(?)", expression) }

func (dialect) Average(expression db.SQL, of value.Type) db.SQL {
	if of.Kind == value.KindInt || of.Kind == value.KindDecimal {
		return db.Format("ROUND(AVG(? + 0.00000000000000000000), 16)", expression)
	}
	return db.Format("AVG(?)", expression)
}

func (dialect) SerialKey() string { return "BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY" }

func (dialect) Aliased(verb db.Verb, table db.TableName, alias db.SQL) db.SQL {
	if verb == db.Delete {
		return db.Format("DELETE ? FROM ? AS ?", alias, table.SQL(), alias)
	}
	return db.Format("UPDATE ? AS ?", table.SQL(), alias)
}

func (dialect) DefaultRow() db.SQL { return db.Raw("() VALUES ()") }

var lastSerial = db.Raw("SELECT LAST_INSERT_ID()")

func (d dialect) LastSerial() db.SQL {
	if d.mariaDB {
		return db.SQL{}
	}
	return lastSerial
}

func (dialect) RowsWritten() db.SQL {
	return db.Raw("SELECT trx_rows_modified FROM information_schema.innodb_trx WHERE trx_mysql_thread_id = CONNECTION_ID()")
}

func (dialect) HasOneWriter() bool { return false }

func (d dialect) Store() db.StoreDialect { return storeDialect{d} }
