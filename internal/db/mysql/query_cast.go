package mysql

import (
	"strconv"

	"github.com/tranquil/tranquil/internal/sql/datum"
)

// checked reads text that must match a regular expression, since the server would make what it can of any other.
func checked(pattern, template string) string {
	return unless(`$1 NOT REGEXP '\A *(?:`+pattern+`) *\z'`, errUnreadable, template)
}

const (
	isoMoment   = `[0-9]{4}-[0-9][0-9]?-[0-9][0-9]?(?:[ T][0-9][0-9]?:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,6})?)?Z?)?`
	momentText  = "CAST(REPLACE(TRIM($1), 'Z', '') AS DATETIME(6))"
	decimalText = `[-+]?(?:[0-9]{1,34}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})`
	// clockText drops the zeros at the end of a fraction, and then its point.
	clockText = "TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM DATE_FORMAT($1, $2)))"
)

// casts holds the conversions by the families of their types.
var casts = map[[2]string]string{
	{"int", "int"}:       "(CAST($1 AS DECIMAL(20)) DIV 1)",
	{"numeric", "int"}:   "(ROUND($1) DIV 1)",
	{"float", "int"}:     "(CAST(ROUND($1) AS DECIMAL(65)) DIV 1)",
	{"boolean", "int"}:   "CAST($1 AS SIGNED)",
	{"text", "int"}:      checked(`[-+]?[0-9]{1,30}`, "CAST(TRIM($1) AS DECIMAL(30)) DIV 1"),
	{"int", "boolean"}:   "($1 <> 0)",
	{"text", "boolean"}:  checked(`(?i:t|true|y|yes|on|1|f|false|n|no|off|0)`, "LOWER(TRIM($1)) IN ('t', 'true', 'y', 'yes', 'on', '1')"),
	{"int", "numeric"}:   "CAST($1 AS DECIMAL(20))",
	{"text", "numeric"}:  checked(decimalText, "CAST(TRIM($1) AS "+widestDecimal+")"),
	{"int", "float"}:     "CAST($1 AS DOUBLE)",
	{"numeric", "float"}: "CAST($1 AS DOUBLE)",
	{"float", "float"}:   "$1",
	{"text", "float"}:    checked(decimalText+`(?:[eE][-+]?[0-9][0-9]?)?`, "CAST(TRIM($1) AS DOUBLE)"),

	{"int", "text"}:       "CAST($1 AS CHAR)",
	{"boolean", "text"}:   "CAST(ELT($1 + 1, 'false', 'true') AS CHAR)",
	{"text", "text"}:      "$1",
	{"uuid", "text"}:      "$1",
	{"date", "text"}:      "DATE_FORMAT($1, '%Y-%m-%d')",
	{"timestamp", "text"}: nest(clockText, "$1", "'%Y-%m-%d %H:%i:%s.%f'"),
	{"time", "text"}:      "IF($1 = " + day + ", '24:00:00', " + nest(clockText, fromEpoch, "'%H:%i:%s.%f'") + ")",
	{"text", "uuid"}:      checked(`[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`, "LOWER(TRIM($1))"),

	{"date", "timestamp"}:      "CAST($1 AS DATETIME(6))",
	{"timestamp", "timestamp"}: "$1",
	{"timestamp", "date"}:      "CAST($1 AS DATE)",
	{"timestamp", "time"}:      clock,
	{"time", "interval"}:       "($1 * " + lengthUnit + ")",
	{"text", "timestamp"}:      checked(isoMoment, inYears(momentText, 1)),
	{"text", "date"}:           checked(isoMoment, "CAST("+inYears(momentText, 1)+" AS DATE)"),
}

func (c *call) castTemplate() string {
	if c.Func.Name != "cast" {
		return ""
	}
	from, to := c.Args[0].Type(), c.Type()
	template := casts[[2]string{familyOf(from), familyOf(to)}]
	switch {
	case from == datum.TypeInteger && to == datum.TypeBigint:
		return "$1"
	case from == datum.TypeTimestamptz && to == datum.TypeText:
		return "CONCAT(" + template + ", '+00')"
	case from == datum.TypeNumeric && to == datum.TypeText:
		if places, isFixed := scaleOf(c.Args[0]); isFixed {
			return "CAST(" + withScale("$1", places) + " AS CHAR)"
		}
	case from.IsFloat() && to == datum.TypeNumeric:
		digits := map[datum.Type]int{datum.TypeReal: 6, datum.TypeDouble: 15}[from]
		places := "LEAST(" + strconv.Itoa(digits-1) + " - FLOOR(LOG10(GREATEST(ABS($1), 1e-40))), 30)"
		return unless("ABS($1) >= 1e"+strconv.Itoa(maxWhole), datum.ErrOutOfRange, "ROUND(CAST($1 AS "+widestDecimal+"), "+places+")")
	case from.IsInteger() && to == datum.TypeReal: // which cannot fail
		return "CAST(CAST($1 AS FLOAT) AS DOUBLE)"
	case from == datum.TypeJSON && (to == datum.TypeBoolean || to.ConvertsTo(datum.TypeDouble)):
		return c.fromJSON()
	}
	return inRangeOf(to, template, from == datum.TypeBoolean)
}

// fromJSON casts a JSON number or boolean.
func (c *call) fromJSON() string {
	to := c.Type()
	if to == datum.TypeBoolean {
		return checked("true|false", "TRIM($1) = 'true'")
	}
	number := casts[[2]string{"text", "numeric"}]
	if to == datum.TypeNumeric {
		return number
	}
	return inRangeOf(to, nest(casts[[2]string{"numeric", familyOf(to)}], number), false)
}
