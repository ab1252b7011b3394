package mysql

import (
	"cmp"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
	"github.com/tranquil/tranquil/internal/value"
)

// queryDialect builds the query language from the server's own functions, and gives no SQL for what it cannot build exactly.
//
// Text, a uuid, an enum and JSON are text under a collation that compares by code point. A boolean is 0 or 1, a real is a DOUBLE, and a
// time is a number of microseconds. Files query_interval.go and query_array.go say how they keep their types.
type queryDialect struct{ of dialect }

func (d dialect) Query() db.QueryDialect { return queryDialect{d} }

func (q queryDialect) Emulator() db.QueryEmulator { return q }

// HasLateral holds on MariaDB too, since a refusal of LATERAL says more than one of what would stand for it.
func (queryDialect) HasLateral() bool { return true }

func (q queryDialect) SeesOuterColumns() bool { return !q.of.mariaDB }

var typesByKind = map[value.Kind]datum.Type{
	value.KindText: datum.TypeText, value.KindUUID: datum.TypeUUID, value.KindBool: datum.TypeBoolean, value.KindInt: datum.TypeInteger,
	value.KindFloat: datum.TypeDouble, value.KindDecimal: datum.TypeNumeric, value.KindDate: datum.TypeDate, value.KindJSON: datum.TypeJSON,
	value.KindTimestamp: datum.TypeTimestamp, value.KindInstant: datum.TypeTimestamptz, value.KindBytes: datum.TypeBytes,
}

func languageType(column *db.Column) datum.Type {
	switch declared := parseType(column.Declared); {
	case column.Type.Kind == value.KindInt &&
		(declared.name == "bigint" || declared.name == "bit" || declared.name == "int" && declared.unsigned):
		return datum.TypeBigint
	case column.Type.Kind == value.KindFloat && column.Type.Single:
		return datum.TypeReal
	case column.Type.Kind == value.KindOpaque && declared.name == "time":
		return datum.TypeTime
	case column.Type.Labels != nil:
		return datum.Enum(column.Declared)
	default:
		return cmp.Or(typesByKind[column.Type.Kind], datum.TypeText)
	}
}

// labelsOf is nil unless a type is an ENUM, whose name is its declaration.
func labelsOf(of datum.Type) []string {
	if declared, isEnum := of.EnumName(); isEnum && !of.IsArray() {
		return parseType(declared).arguments
	}
	return nil
}

func (q queryDialect) Column(column *db.Column) query.TableColumn {
	return query.TableColumn{
		Name: column.Name, Type: languageType(column), Labels: column.Type.Labels, Scale: column.Type.Scale,
		IsWide: column.Precision-column.Type.Scale > maxPrecision-maxScale, IsLong: q.of.sortsInPart(column),
	}
}

// Load takes a zero date for a misfit, as it does a TIME that is no time of day, and a TINYINT(1) that is neither 0 nor 1.
func (q queryDialect) Load(stored db.SQL, column *db.Column, misfits db.Misfits) db.SQL {
	var loaded, fits string
	switch of, declared := languageType(column), parseType(column.Declared); {
	case of == datum.TypeText, of == datum.TypeUUID, of == datum.TypeJSON, of.IsEnum():
		return db.Format("(?)", q.of.byCodePoint(stored))
	case of == datum.TypeReal:
		return fill("CAST($1 AS DOUBLE)", stored)
	case of == datum.TypeDouble && declared.arguments != nil: // DOUBLE(8,2) would be compared only to its two places
		return fill("($1 + 0e0)", stored)
	case declared.name == "bit", declared.name == "year":
		return fill("CAST($1 + 0 AS UNSIGNED)", stored)
	case strings.Contains(column.Declared, "zerofill"):
		return fill("($1 + 0)", stored)
	case of == datum.TypeBoolean:
		loaded, fits = "($1 + 0)", "$1 IN (0, 1)"
	case of.IsMoment():
		loaded, fits = "$1", "TO_DAYS($1) > 365"
	case of == datum.TypeTime:
		loaded = "TIMESTAMPDIFF(MICROSECOND, " + epoch + ", ADDTIME(" + epoch + ", $1))"
		fits = loaded + " BETWEEN 0 AND " + day
	default:
		return stored
	}
	if misfits == db.MisfitsFail {
		// On a NOT NULL column, IS NULL may find the zero date.
		blame := overflow + " + LENGTH('" + hex.EncodeToString([]byte(column.Name)) + "')"
		fits = "IF(" + fits + ", 1, IF(CONCAT($1) IS NULL, 0, " + blame + "))"
	}
	return fill("CASE WHEN "+fits+" THEN "+loaded+" END", stored)
}

// JoinsSlowly holds wherever Load hides an index, since MariaDB joins by hash only when it is set to.
func (q queryDialect) JoinsSlowly(column *db.Column) bool {
	return q.of.mariaDB && q.Load(db.Raw("c"), column, db.MisfitsAreNull).Text != "c"
}

// Narrow uses the column's own comparison: for text that holds at least wherever the texts are the same.
func (q queryDialect) Narrow(stored db.SQL, column *db.Column, op query.Op, bound *query.Const) db.SQL {
	switch v := bound.Value.(type) {
	case datum.Text:
		// A character that the column's character set lacks is an error.
		isASCII := !strings.ContainsFunc(string(v), func(r rune) bool { return r > unicode.MaxASCII })
		if kind := column.Type.Kind; op == query.Equal && (kind == value.KindText || kind == value.KindUUID) &&
			(isASCII || charsetOf(column) == "utf8mb4") {
			return fill("($1 = $2)", stored, bindText(string(v)))
		}
	case datum.Micros:
		if column.Type.Kind.IsTime() {
			return fill("($1 "+string(op)+" $2)", stored, q.Const(bound))
		}
	}
	return db.SQL{}
}

// castType is the type, in a CAST, that holds every value of one of the language's.
func castType(of datum.Type) string {
	switch {
	case of.IsInteger(), of == datum.TypeBoolean, of == datum.TypeTime:
		return "SIGNED"
	case of.IsFloat():
		return "DOUBLE"
	case of == datum.TypeNumeric:
		return widestDecimal
	case of == datum.TypeInterval:
		return "DECIMAL(65)"
	case of == datum.TypeDate:
		return "DATE"
	case of.IsMoment():
		return "DATETIME(6)"
	case of == datum.TypeBytes:
		return "BINARY"
	default:
		return "CHAR"
	}
}

func cast(expression db.SQL, of datum.Type) db.SQL {
	return fill("CAST($1 AS "+castType(of)+")", expression)
}

// exact gives an expression, if its type is kept as text, the collation that compares by code point.
func (q queryDialect) exact(expression db.SQL, of datum.Type) db.SQL {
	if castType(of) != "CHAR" {
		return expression
	}
	return fill("(CAST($1 AS CHAR) COLLATE "+q.of.exactCollation()+")", expression)
}

func (q queryDialect) eachExact(printed []db.SQL, exprs []query.Expr) []db.SQL {
	all := make([]db.SQL, len(printed))
	for i, e := range exprs {
		all[i] = q.exact(printed[i], e.Type())
	}
	return all
}

func (q queryDialect) Const(constant *query.Const) db.SQL {
	return q.exact(bindConstant(constant), constant.Of)
}

// bindConstant casts even an integer, which in ORDER BY would otherwise be a column's position.
func bindConstant(constant *query.Const) db.SQL {
	of := constant.Of
	switch v := constant.Value.(type) {
	case nil:
		if of == datum.TypeNumeric { // its places would pass to every value beside it
			return db.Raw("CAST(NULL AS DECIMAL)")
		}
		return cast(db.Raw("NULL"), of)
	case datum.Numeric:
		if digits := max(int(v.NumDigits()), v.Scale(), 1); v.Scale() <= maxScale && digits-v.Scale() <= maxWhole {
			return fill("CAST($1 AS DECIMAL("+strconv.Itoa(digits)+", "+strconv.Itoa(v.Scale())+"))", bindText(v.String()))
		}
		return db.SQL{}
	case datum.Bool:
		return cast(db.Bind(value.Int(v.Int())), of)
	case datum.Int:
		return cast(db.Bind(value.Int(v)), of)
	case datum.Float:
		if math.IsInf(float64(v), 0) {
			return db.SQL{}
		}
		return cast(db.Bind(value.Float(v)), of)
	case datum.Bytes:
		return db.Bind(value.Bytes(v))
	}
	if text, fits := heldText(of, constant.Value); fits {
		return cast(bindText(text), of)
	}
	return db.SQL{}
}

func (queryDialect) Key(expression db.SQL, of datum.Type, ordered bool) db.SQL {
	switch {
	case of == datum.TypeInterval && ordered:
		return fill(intervalLength, expression)
	case of == datum.TypeInterval, of == datum.TypeJSON:
		return db.SQL{}
	case of.IsArray() && (ordered || !isPlain(of.Item())):
		return db.SQL{}
	case ordered && of.IsEnum():
		return placeAmong(expression, labelsOf(of))
	default:
		return expression
	}
}

func (q queryDialect) sortsInPart(of datum.Type) bool {
	return q.of.mariaDB && (of == datum.TypeText || of == datum.TypeBytes || of.IsArray())
}

func (q queryDialect) Sortable(key db.SQL, of datum.Type) db.SQL {
	if !q.sortsInPart(of) {
		return key
	}
	return fill(unless(isTooLong, errLongKey, "$1"), key)
}

func (q queryDialect) Digest(key db.SQL, of datum.Type) db.SQL {
	if !q.sortsInPart(of) {
		return db.SQL{}
	}
	return digest(key)
}

func (queryDialect) Compare(left db.SQL, op query.Op, right db.SQL) db.SQL {
	if op == query.NotDistinct {
		op = "<=>"
	}
	return db.Format("(? ? ?)", left, db.Raw(string(op)), right)
}

func (queryDialect) In(keys []db.SQL, subquery db.SQL) db.SQL {
	return db.Format("((?) IN ?)", db.Join(", ", keys...), subquery)
}

func (queryDialect) InList(key db.SQL, items []db.SQL) db.SQL {
	return db.Format("(? IN (?))", key, db.Join(", ", items...))
}

func (queryDialect) Scalar(subquery db.SQL) db.SQL { return subquery }

// Sort makes up for the server's putting null before every value.
func (queryDialect) Sort(key db.SQL, sort query.Sort, isRange bool) db.SQL {
	direction, beyond := "", "1"+strings.Repeat("0", 25)
	if sort.Descending {
		direction = " DESC"
	}
	switch {
	case isRange && sort.NullsFirst == sort.Descending:
		return db.Format("COALESCE(?, "+beyond+")"+direction, key)
	case isRange:
		return db.Format("COALESCE(?, -"+beyond+")"+direction, key)
	case sort.NullsFirst != sort.Descending, query.IsRandom(sort.Expr):
		return db.Format("?"+direction, key)
	default:
		return db.Format("ISNULL(?)"+direction+", ?"+direction, key, key)
	}
}

func (q queryDialect) Widen(expression db.SQL, of datum.Type) db.SQL {
	switch to := castType(of); to {
	case "SIGNED":
		return fill("(CAST($1 AS DECIMAL(20)) DIV 1)", expression)
	case "CHAR":
		return fill("CONCAT($1, CAST('' AS CHAR(1000000)) COLLATE "+q.of.exactCollation()+")", expression)
	case "BINARY":
		return db.SQL{}
	case widestDecimal:
		return cast(fill(fitting("$1"), expression), of)
	default:
		return cast(expression, of)
	}
}
