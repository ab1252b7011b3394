package mysql

import (
	"strconv"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/builtin"
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
)

// An array is a text with a line for each item: null, or the server's text for the item as a JSON string.
const (
	arrayItem   = "CAST(CONCAT(COALESCE(CAST(JSON_QUOTE(CAST($1 AS CHAR)) AS CHAR), 'null'), '\n') AS CHAR)"
	arrayLength = "(LENGTH($1) - LENGTH(REPLACE($1, '\n', '')))"
	arrayAsJSON = "CONCAT('[', REPLACE(TRIM(TRAILING '\n' FROM $1), '\n', ','), ']')"
)

// isPlain reports whether the server's text for a value of a type is PostgreSQL's, and is the same for equal values.
func isPlain(of datum.Type) bool {
	return familyOf(of) == "text" || of == datum.TypeUUID || of == datum.TypeDate || of.IsInteger()
}

func (c *call) arrayTemplate() string {
	var first datum.Type
	if len(c.Args) > 0 {
		first = c.Args[0].Type()
	}
	switch {
	case c.Func.Name == "array" && first != "":
		items := "CONCAT(" + eachArgument(len(c.Args), arrayItem, ", ") + ")"
		return withLength("COALESCE(CHAR_LENGTH("+items+"), 1e9)", items)
	case c.Func.Name == "string_to_array" && c.text(1) != "" && strings.Trim(c.text(1), " ,;|@:.-") == "":
		// No escape in a JSON string holds such a separator.
		return "CAST(IF($1 = '', '', CONCAT(REPLACE(" + quoted + ", $2, '\"\n\"'), '\n')) AS CHAR)"
	case !first.IsArray():
		return ""
	}
	switch c.Func.Name {
	case "cardinality":
		return arrayLength
	case "array_length":
		return "IF($2 = 1, NULLIF(" + arrayLength + ", 0), NULL)"
	case "subscript":
		line := "SUBSTRING_INDEX(SUBSTRING_INDEX($1, '\n', $2), '\n', -1)"
		return cast(db.Raw("IF($2 BETWEEN 1 AND "+arrayLength+", JSON_UNQUOTE(NULLIF("+line+", 'null')), NULL)"), c.Type()).Text
	case "||", "array_cat", "array_append":
		right := "$2"
		if !c.Args[1].Type().IsArray() {
			right = nest(arrayItem, "$2")
		}
		return withLength("COALESCE(CHAR_LENGTH($1), 0) + COALESCE(CHAR_LENGTH("+right+"), 0)",
			"COALESCE(CONCAT($1, "+right+"), $1, "+right+")")
	case "array_to_string":
		if isPlain(first.Item()) {
			// Without its nulls, and with the separator in place of the ends of its lines, the array is one JSON string.
			separator := nest("SUBSTRING($1, 2, CHAR_LENGTH($1) - 2)", "CAST(JSON_QUOTE($2) AS CHAR)")
			joined := "CAST(JSON_UNQUOTE(REPLACE(TRIM(TRAILING '\n' FROM REPLACE($1, 'null\n', '')), '\"\n\"', " + separator + ")) AS CHAR)"
			return withLength("CHAR_LENGTH("+orFail(joined, 2, builtin.ErrTooLarge)+")", "IF(ISNULL($2), NULL, "+joined+")")
		}
	}
	return ""
}

// maxSeries is the most rows of generate_series, which the server must write out as an array first.
const maxSeries = 1_000_000

func (q queryDialect) Rows(e *query.Call, args []db.SQL, alias string) db.SQL {
	c, table := &call{Call: e, dialect: q.of, args: q.eachExact(args, e.Args)}, ""
	switch e.Func.Name {
	case "generate_series":
		steps, _ := c.series()
		document := unless("$1 >= "+strconv.Itoa(maxSeries), builtin.ErrTooLarge, "IF($1 < 0, '[]', CONCAT('[', REPEAT('0,', $1), '0]'))")
		table = nest("JSON_TABLE($1, '$[*]' COLUMNS (c2 FOR ORDINALITY))", nest(document, steps))
	case "unnest":
		table = "JSON_TABLE(" + arrayAsJSON + ", '$[*]' COLUMNS (c1 LONGTEXT CHARACTER SET utf8mb4 PATH '$', c2 FOR ORDINALITY))"
	case "jsonb_array_elements", "jsonb_array_elements_text":
		if isStoredJSON(e.Args[0]) {
			table = nest(jsonItems, unless(jsonKind+" <> '['", errArgument, "$1"))
		}
	}
	return fill("$1 AS "+alias, fill(table, c.args...))
}

func (q queryDialect) RowsColumn(e *query.Call, args []db.SQL, alias string, index int) db.SQL {
	c, place := &call{Call: e, dialect: q.of, args: args}, "CAST("+alias+".c2 AS SIGNED)"
	switch {
	case index == len(e.Func.Columns):
		return db.Raw(place)
	case e.Func.Name == "generate_series":
		_, item := c.series()
		return fill(strings.ReplaceAll(item, "INDEX", "("+place+" - 1)"), c.args...)
	case e.Func.Name == "unnest":
		return q.exact(cast(db.Raw(alias+".c1"), e.Func.Columns[0].Type), e.Func.Columns[0].Type)
	case e.Func.Name == "jsonb_array_elements":
		return q.exact(db.Raw(nest(jsonItem, alias)), datum.TypeJSON)
	default:
		return q.exact(db.Raw(nest(q.of.textOfJSON(), nest(jsonItem, alias))), datum.TypeText)
	}
}

// series gives templates for the number of steps in a call of generate_series, which is negative if it has no rows, and for the
// item at an INDEX.
func (c *call) series() (steps, item string) {
	const wholeSteps = "IF(SIGN($1) = -SIGN($2), -1, $1 DIV $2)"
	if c.Args[0].Type().IsInteger() {
		step := "1"
		if len(c.Args) == 3 {
			step = unless("$3 = 0", errArgument, "CAST($3 AS DECIMAL(20))")
		}
		first := "CAST($1 AS DECIMAL(20))"
		return nest(wholeSteps, "(CAST($2 AS DECIMAL(20)) - "+first+")", step), "((" + first + " + INDEX * " + step + ") DIV 1)"
	}
	if len(c.Args) < 3 {
		return "", ""
	}
	const mostDays = 1 << 22
	switch step, _ := c.constant(2).(datum.Interval); {
	case step.Months > 0 && step.Days == 0 && step.Time == 0:
		// PostgreSQL adds each step to the item before, so a day that February lacks is lost for good.
		months := strconv.FormatInt(step.Months, 10)
		return unless("DAYOFMONTH($1) > 28", errInexact, "IF($2 < $1, -1, TIMESTAMPDIFF(MONTH, $1, $2) DIV "+months+")"),
			"($1 + INTERVAL INDEX * " + months + " MONTH)"
	case step.Months == 0 && max(step.Days, -step.Days) < mostDays && datum.Micros(step.Days)*datum.Day+step.Time != 0:
		micros := "(" + strconv.FormatInt(int64(datum.Micros(step.Days)*datum.Day+step.Time), 10) + ")"
		return nest(wholeSteps, "TIMESTAMPDIFF(MICROSECOND, $1, $2)", micros), "($1 + INTERVAL INDEX * " + micros + " MICROSECOND)"
	default:
		return "", ""
	}
}
