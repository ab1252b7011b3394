package mysql

import (
	"strconv"
	"strings"

	"github.com/tranquil/tranquil/internal/sql/builtin"
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
)

const (
	widestDecimal = "DECIMAL(65, 30)"
	// maxWhole is how many digits that type has before its point. The server would silently cut a longer number to fit.
	maxWhole = maxPrecision - maxScale - 1
)

// inRangeOf makes an integer fail outside its 32 bits, by scaling it to 64, and rounds a real to its own.
func inRangeOf(of datum.Type, template string, isInRange bool) string {
	switch {
	case isInRange:
		return template
	case of == datum.TypeInteger:
		return nest("($1 * 4294967296 DIV 4294967296)", template)
	case of == datum.TypeReal:
		const misfits = "NULLIF(ABS($1), 0) NOT BETWEEN 7.006492321624087e-46 AND 3.4028235e38"
		return nest(unless(misfits, datum.ErrOutOfRange, "CAST(CAST($1 AS FLOAT) AS DOUBLE)"), template)
	default:
		return template
	}
}

// underflows has the binary logarithm of each float that can be too small, which the server would make 0.
var underflows = map[string]string{
	"*(float, float)":     magnitude("$1") + " + " + magnitude("$2"),
	"/(float, float)":     magnitude("$1") + " - " + magnitude("$2"),
	"exp(float)":          "LEAST($1, 0) / LN(2)",
	"^(float, float)":     "$2 * " + magnitude("$1"),
	"pow(float, float)":   "$2 * " + magnitude("$1"),
	"power(float, float)": "$2 * " + magnitude("$1"),
	"radians(float)":      magnitude("$1") + " + LOG2(PI() / 180)",
}

func magnitude(number string) string { return "LOG2(NULLIF(ABS(" + number + "), 0))" }

func dividing(template string) string {
	return unless("$2 = 0 AND $1 IS NOT NULL", datum.ErrDivisionByZero, template)
}

func fitting(template string) string { return nest(ifItFits("$1", "$1"), template) }

// ifItFits is a template that fails if a number is too long for the widest decimal.
func ifItFits(number, template string) string {
	return unless("ABS("+number+") >= 1e"+strconv.Itoa(maxWhole), datum.ErrOutOfRange, template)
}

// uncut keeps a template from casting an argument from a very wide column to a narrower decimal, which would silently give the
// largest number that fits. A function that must not fail is refused instead.
func (c *call) uncut(template string) string {
	for i, arg := range c.Args {
		if !isWide(arg) || !strings.Contains(template, " AS DECIMAL(") {
			continue
		} else if c.Func.Is(builtin.Safe) {
			return ""
		}
		template = ifItFits("$"+strconv.Itoa(i+1), template)
	}
	return template
}

func isWide(e query.Expr) bool {
	s := scaler{steps: 500}
	if e.Type() == datum.TypeNumeric {
		s.expr(e)
	}
	return s.isWide
}

// Integers are computed as decimals, since one unsigned operand would make the result unsigned. DIV then checks the range.
var numberTemplates = map[string]string{
	"+(int, int)":     "((CAST($1 AS DECIMAL(20)) + $2) DIV 1)",
	"-(int, int)":     "((CAST($1 AS DECIMAL(20)) - CAST($2 AS DECIMAL(20))) DIV 1)",
	"*(int, int)":     "(CAST($1 AS DECIMAL(20)) * CAST($2 AS DECIMAL(20)) DIV 1)",
	"/(int, int)":     dividing("CAST($1 AS DECIMAL(20)) DIV CAST($2 AS DECIMAL(20))"),
	"% mod(int, int)": dividing("MOD($1, $2)"),
	"&(int, int)":     "CAST($1 & $2 AS SIGNED)",
	"|(int, int)":     "CAST($1 | $2 AS SIGNED)",
	"+(int)":          "$1",
	"-(int)":          "(-CAST($1 AS DECIMAL(20)) DIV 1)",
	"abs(int)":        "(ABS(CAST($1 AS DECIMAL(20))) DIV 1)",

	"+(numeric, numeric)":     "($1 + $2)",
	"-(numeric, numeric)":     "($1 - $2)",
	"div(numeric, numeric)":   dividing("CAST($1 DIV $2 AS DECIMAL(20))"),
	"% mod(numeric, numeric)": dividing("MOD($1, $2)"),
	"+(numeric)":              "$1",
	"-(numeric)":              "(0 - $1)",
	"abs(numeric)":            "ABS($1)",
	"sign(numeric)":           "CAST(SIGN($1) AS DECIMAL)",
	"round(numeric)":          "CAST(ROUND($1) AS DECIMAL(36))",
	"trunc(numeric)":          "CAST(TRUNCATE($1, 0) AS DECIMAL(36))",
	"floor(numeric)":          "CAST(FLOOR($1) AS DECIMAL(36))",
	"ceil ceiling(numeric)":   "CAST(CEILING($1) AS DECIMAL(36))",

	"width_bucket(numeric, numeric, numeric, int)": inRangeOf(datum.TypeInteger, unless(
		"($4 <= 0 OR $2 = $3) AND $1 + $2 + $3 + $4 IS NOT NULL", errArgument,
		"CASE WHEN SIGN($2 - $1) = SIGN($3 - $2) THEN 0 * $4 WHEN SIGN($3 - $1) <> SIGN($3 - $2) THEN $4 + 1 "+
			"ELSE ($1 - $2) * $4 DIV ($3 - $2) + 1 END"), false),

	"+(float, float)":           "($1 + $2)",
	"-(float, float)":           "($1 - $2)",
	"*(float, float)":           "($1 * $2)",
	"/(float, float)":           dividing("$1 / $2"),
	"+(float)":                  "$1",
	"-(float)":                  "(-$1)",
	"abs(float)":                "ABS($1)",
	"round(float)":              "CAST(ROUND($1) AS DOUBLE)",
	"trunc(float)":              "CAST(TRUNCATE($1, 0) AS DOUBLE)",
	"floor(float)":              "CAST(FLOOR($1) AS DOUBLE)",
	"ceil ceiling(float)":       "CAST(CEILING($1) AS DOUBLE)",
	"sign(float)":               "CAST(SIGN($1) AS DOUBLE)",
	"degrees(float)":            "($1 / (PI() / 180e0))",
	"radians(float)":            "($1 * (PI() / 180e0))",
	"sqrt(float)":               unless("$1 < 0", builtin.ErrDomain, "SQRT($1)"),
	"exp(float)":                "EXP($1)",
	"ln(float)":                 unless("$1 <= 0", builtin.ErrDomain, "LN($1)"),
	"log log10(float)":          unless("$1 <= 0", builtin.ErrDomain, "LOG10($1)"),
	"sin(float)":                "SIN($1)",
	"cos(float)":                "COS($1)",
	"tan(float)":                "TAN($1)",
	"asin(float)":               unless("ABS($1) > 1", builtin.ErrDomain, "ASIN($1)"),
	"acos(float)":               unless("ABS($1) > 1", builtin.ErrDomain, "ACOS($1)"),
	"atan(float)":               "ATAN($1)",
	"atan2(float, float)":       "ATAN2($1, $2)",
	"^ power pow(float, float)": "POW($1, $2)",
	"random()":                  "RAND()",

	"fit_smallint(int)":     unless("$1 NOT BETWEEN -32768 AND 32767", datum.ErrOutOfRange, "$1"),
	"limit_count(int, int)": unless("$1 > $2", builtin.ErrTooLarge, "$1"),
}

func (c *call) numberTemplate() string {
	switch signatureOf(c.Func) {
	case "*(numeric, numeric)":
		if places, _ := scaleOf(c.Call); places > maxScale {
			return unlessTiny("*", fitting("($1 * $2)"))
		}
		return fitting("($1 * $2)")
	case "/(numeric, numeric)":
		left, _ := scaleOf(c.Args[0])
		right, _ := scaleOf(c.Args[1])
		return dividing(unlessTiny("/", fitting(quotient(max(left, right)))))
	case "round(numeric, int)", "trunc(numeric, int)":
		if places, isConst := c.constant(1).(datum.Int); isConst && places >= -maxScale && places <= maxScale {
			name := map[string]string{"round": "ROUND", "trunc": "TRUNCATE"}[c.Func.Name]
			return withScale(name+"($1, "+strconv.Itoa(int(places))+")", max(int(places), 0))
		}
	case "fit_numeric(numeric, int, int)":
		if precision, scale := int(c.constant(1).(datum.Int)), int(c.constant(2).(datum.Int)); scale <= maxScale {
			limit := "CAST(1e" + strconv.Itoa(min(precision-scale, maxWhole)) + " AS DECIMAL(36))"
			return nest(unless("ABS($1) >= "+limit, datum.ErrOutOfRange, "$1"), withScale("$1", scale))
		}
	}
	if of := c.Type(); (c.Func.Name == "greatest" || c.Func.Name == "least") && of != datum.TypeJSON && of != datum.TypeInterval {
		// The server's function is null if any argument is.
		all := eachArgument(len(c.Args), "$1", ", ")
		if len(c.Args) == 1 {
			return all
		}
		each := make([]string, len(c.Args))
		for i := range each {
			each[i] = "COALESCE($" + strconv.Itoa(i+1) + ", " + all + ")"
		}
		return c.Func.Name + "(" + nest(all, each...) + ")"
	}
	return ""
}

// unlessTiny fails where the server's last place comes before the sixteenth digit of a product or a quotient.
func unlessTiny(operator, template string) string {
	least := "1e" + strconv.Itoa(datum.SignificantDigits-1-maxScale)
	return unless("ABS(CAST($1 AS DOUBLE) "+operator+" $2) BETWEEN 1e-300 AND "+least, errTiny, template)
}

func withScale(template string, scale int) string {
	return "CAST(" + template + " AS DECIMAL(" + strconv.Itoa(maxPrecision-maxScale+scale) + ", " + strconv.Itoa(scale) + "))"
}

// quotient divides $1 by $2, and rounds where PostgreSQL does.
func quotient(leastScale int) string {
	return roundedAsQuotient("CAST($1 AS "+widestDecimal+") / $2", leastScale)
}

// roundedAsQuotient casts, since MariaDB would make room for 34 places in a subquery, and silently cut a long number to fit.
func roundedAsQuotient(template string, leastScale int) string {
	return "CAST(ROUND(" + template + ", " + quotientScale(leastScale) + ") AS " + widestDecimal + ")"
}

// quotientScale is 16 places after the quotient's first digit in base 10,000, which PostgreSQL estimates from the first digit of each
// operand, and no fewer places than either operand has.
func quotientScale(leastScale int) string {
	const digits = "CONCAT(TRUNCATE(CAST(ABS($1) AS DECIMAL(65, 28)) * 10000000000000000000000000000, 0))"
	// size is the exponent times 10,000, plus the first digit.
	size := nest("((LENGTH($1) - 1) DIV 4 * 10000 + CAST(LEFT($1, (LENGTH($1) - 1) % 4 + 1) AS SIGNED))", digits)
	weight := "FLOOR((" + size + " - " + nest(size, "$2") + " - 1) / 1e4)"
	return "LEAST(GREATEST(16 - 4 * " + weight + ", " + strconv.Itoa(leastScale) + "), 30)"
}

// scaleOf gives the most decimal places that a numeric has on PostgreSQL, as far as is known, and whether each of its values has
// just those. Only then does the server, where an expression has one scale for all rows, write it as PostgreSQL does.
func scaleOf(e query.Expr) (places int, isFixed bool) {
	s := scaler{steps: 500, isFixed: true}
	places = s.expr(e)
	return max(places, 0), s.isFixed && places <= maxScale
}

// scaler's methods give -1 for null, which has any scale.
type scaler struct {
	// steps bounds the work, since a column may be defined by the same one many times over.
	steps   int
	isFixed bool
	// isWide says that it has met a column that IsWide.
	isWide bool
}

// varies is the scale of a result whose places depend on its value.
func (s *scaler) varies() int {
	s.isFixed = false
	return datum.SignificantDigits
}

// either is the scale of a value that may come from one of two expressions.
func (s *scaler) either(a, b int) int {
	s.isFixed = s.isFixed && (a == b || a < 0 || b < 0)
	return max(a, b)
}

func (s *scaler) anyOf(exprs []query.Expr) int {
	places := -1
	for _, e := range exprs {
		if e.Type() == datum.TypeNumeric {
			places = s.either(places, s.expr(e))
		}
	}
	return places
}

func (s *scaler) expr(e query.Expr) int {
	if s.steps--; s.steps < 0 {
		return s.varies()
	} else if e.Type().IsInteger() {
		return 0
	}
	switch e := e.(type) {
	case *query.Const:
		if number, isNumber := e.Value.(datum.Numeric); isNumber {
			return number.Scale()
		}
		return -1
	case *query.Column:
		return s.column(e.Source.Of, e.Index)
	case *query.Subquery:
		return s.column(e.Query, 0)
	case *query.Form:
		return s.anyOf(e.Args)
	case *query.Aggregate:
		if e.Func.Name == "avg" || spreads[e.Func.Name] != "" || e.Func.Class == builtin.OrderedSet {
			return s.varies()
		} else if e.Args[0].Type().IsInteger() {
			return 0
		}
		return s.anyOf(e.Args)
	case *query.Call:
		return s.call(&call{Call: e})
	}
	return s.varies()
}

func (s *scaler) call(c *call) int {
	switch name := c.Func.Name; {
	case name == "round", name == "trunc", name == "fit_numeric":
		places, _ := c.constant(len(c.Args) - 1).(datum.Int)
		return max(int(places), 0)
	case name == "floor", name == "ceil", name == "ceiling", name == "sign", name == "div":
		return 0
	case name == "extract":
		_, places := c.field()
		return places
	case name == "greatest", name == "least":
		return s.anyOf(c.Args)
	case name == "*":
		return max(s.expr(c.Args[0]), 0) + max(s.expr(c.Args[1]), 0)
	case name == "cast" && c.Args[0].Type().IsInteger():
		return 0
	case name == "+", name == "-", name == "%", name == "mod", name == "abs":
		return max(s.expr(c.Args[0]), s.expr(c.Args[len(c.Args)-1]), 0)
	default:
		return s.varies()
	}
}

func (s *scaler) column(of query.Relation, index int) int {
	switch of := of.(type) {
	case *query.Scan:
		s.isWide = s.isWide || of.Table.Columns[index].IsWide
		return of.Table.Columns[index].Scale
	case *query.Select:
		return s.expr(of.Outputs[index])
	case *query.SetOperation:
		return s.either(s.column(of.Left, index), s.column(of.Right, index))
	case *query.With:
		return s.column(of.Body, index)
	case *query.Values:
		places := -1
		for _, row := range of.Rows {
			places = s.either(places, s.expr(row[index]))
		}
		return places
	case *query.CommonTable:
		if !of.Recursive {
			return s.column(of.Query, index)
		}
	}
	return s.varies()
}
