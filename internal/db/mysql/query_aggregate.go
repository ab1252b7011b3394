package mysql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/builtin"
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
)

// aggregation is an aggregate or a window function whose SQL is being built.
type aggregation struct {
	*query.Aggregate
	printed db.AggregateSQL
}

// filtered is null in the rows that FILTER leaves out, which the server's aggregates then skip.
func (a aggregation) filtered(arg db.SQL) db.SQL {
	if a.printed.Filter.IsEmpty() || arg.IsEmpty() {
		return arg
	}
	return db.Format("CASE WHEN ? THEN ? END", a.printed.Filter, arg)
}

// of applies one of the server's aggregates to the rows of this one.
func (a aggregation) of(name string, arg db.SQL) db.SQL {
	return a.within(name+"(", a.filtered(arg))
}

// maxListed is the most bytes that are joined for one group. At its max_allowed_packet the server would silently cut them.
const maxListed = 4 << 20

// listed joins the texts of the rows, in the aggregate's order.
func (a aggregation) listed(text db.SQL, separator string) db.SQL {
	return a.within("GROUP_CONCAT(", db.Format("?? SEPARATOR '"+separator+"'", a.filtered(text), a.printed.OrderBy))
}

func (a aggregation) within(start string, args db.SQL) db.SQL {
	if a.Distinct {
		start += "DISTINCT "
	}
	return db.Format(start+"?)?", args, a.printed.Clauses)
}

var (
	// sameAggregates holds the server's names for those that need no more than that.
	sameAggregates = map[string]string{"count": "COUNT", "bool_and": "MIN", "every": "MIN", "bool_or": "MAX", "min": "MIN", "max": "MAX"}
	spreads        = map[string]string{
		"variance": "VAR_SAMP", "var_samp": "VAR_SAMP", "var_pop": "VAR_POP",
		"stddev": "STDDEV_SAMP", "stddev_samp": "STDDEV_SAMP", "stddev_pop": "STDDEV_POP",
	}
)

func (q queryDialect) Aggregate(e *query.Aggregate, printed db.AggregateSQL) db.SQL {
	if q.of.mariaDB && takesRowsOut(e) {
		return db.SQL{}
	}
	return q.exact(aggregate(e, printed), e.Of)
}

// takesRowsOut reports whether a sum of floats has a frame that rows leave. MariaDB subtracts those, and so keeps their rounding.
func takesRowsOut(e *query.Aggregate) bool {
	return (e.Func.Name == "sum" || e.Func.Name == "avg") && e.Of.IsFloat() &&
		e.Over != nil && e.Over.Frame != "" && !strings.Contains(e.Over.Frame, "UNBOUNDED PRECEDING")
}

func aggregate(e *query.Aggregate, printed db.AggregateSQL) db.SQL {
	a, name, arg := aggregation{e, printed}, e.Func.Name, db.Raw("1")
	if e.Func.Class == builtin.Window {
		return a.window()
	} else if len(printed.Args) > 0 {
		arg = printed.Args[len(printed.Args)-1]
	}
	switch {
	case (name == "min" || name == "max") && e.Of.IsEnum():
		return labelAt(a.of(name, placeAmong(arg, labelsOf(e.Of))), labelsOf(e.Of))
	case sameAggregates[name] != "":
		return a.of(sameAggregates[name], arg)
	case name == "sum":
		return fill(inRangeOf(e.Of, "$1", false), a.of("SUM", arg))
	case name == "avg" && e.Of == datum.TypeNumeric:
		places, _ := scaleOf(e.Args[0])
		mean := quotient(places)
		if isWide(e.Args[0]) {
			mean = ifItFits("$1", mean)
		}
		return fill(mean, a.of("SUM", arg), a.of("COUNT", arg))
	case name == "avg" && e.Of == datum.TypeInterval:
		return fill(scaledInterval("/"), a.of("SUM", arg), cast(a.of("COUNT", arg), datum.TypeDouble))
	case name == "avg":
		return a.of("AVG", arg)
	case spreads[name] != "" && e.Of == datum.TypeDouble && !e.Distinct:
		return a.of(spreads[name], arg)
	case spreads[name] != "" && !e.Distinct:
		return a.exactSpread(arg)
	case name == "array_agg":
		item := fill(arrayItem, arg)
		size := aggregation{&query.Aggregate{}, printed}.of("SUM", fill("LENGTH($1)", item))
		return fill(unless("$1 > "+strconv.Itoa(maxListed), builtin.ErrTooLarge, "CAST($2 AS CHAR)"), size, a.listed(item, ""))
	case strings.HasPrefix(name, "percentile_") && castType(e.Of) != "CHAR" && e.Of != datum.TypeInterval &&
		(e.Of != datum.TypeNumeric || !slices.ContainsFunc(e.Args, isWide)):
		return a.percentile(arg)
	default:
		return db.SQL{}
	}
}

// exactSpread is a variance or a standard deviation of integers or decimals. The server's own is a float.
func (a aggregation) exactSpread(arg db.SQL) db.SQL {
	const mostPlaces = 6 // a root with more could have more digits than one step of Newton's method finds
	places, _ := scaleOf(a.Args[0])
	if a.Args[0].Type().IsInteger() {
		arg = fill("CAST($1 AS DECIMAL(20))", arg)
	}
	square := fill(fitting("($1 * $1)"), arg)
	if places > mostPlaces || isWide(a.Args[0]) || square.IsEmpty() {
		return db.SQL{}
	}
	// Here $1 and $2 are the variance's dividend and divisor.
	spread, kind := quotient(2*places), spreads[a.Func.Name]
	if strings.HasPrefix(kind, "STDDEV") {
		const estimate = "CAST(SQRT($1 * 1e0 / $2) AS " + widestDecimal + ")"
		spread = roundedAsQuotient("("+estimate+" + "+spread+" / "+estimate+") / 2", 2*places)
	}
	// A smaller variance would lose digits to the server's 30 places.
	spread = "IF($1 = 0, 0, " + unless("$1 < $2 * 1e-11", datum.ErrOutOfRange, spread) + ")"
	// From here on they are the count, the sum, and the sum of the squares.
	degrees := map[bool]string{false: "$1", true: "($1 - 1)"}[strings.HasSuffix(kind, "_SAMP")]
	spread = nest(spread, "($1 * $3 - $2 * $2)", "(CAST($1 AS DECIMAL(20)) * "+degrees+")")
	return fill("CASE WHEN "+degrees+" > 0 THEN "+ifItFits("$1 * $3", spread)+" END",
		a.of("COUNT", arg), a.of("SUM", arg), a.of("SUM", square))
}

// percentile takes values by their place in a sorted list of them all.
func (a aggregation) percentile(arg db.SQL) db.SQL {
	const longestValue = 70
	at := func(place string) string {
		return "CAST(SUBSTRING_INDEX(SUBSTRING_INDEX($1, ',', " + place + "), ',', -1) AS " + castType(a.Of) + ")"
	}
	template := at("GREATEST(CEILING($3 * $2), 1)")
	if a.Func.Name == "percentile_cont" {
		const place = "$3 * ($2 - 1)"
		low, high := at("FLOOR("+place+") + 1"), at("CEILING("+place+") + 1")
		template = "(" + low + " + (" + place + " - FLOOR(" + place + ")) * (" + high + " - " + low + "))"
	}
	return fill(unless("LENGTH($1) > "+strconv.Itoa(maxListed-longestValue), builtin.ErrTooLarge, template),
		a.listed(arg, ","), a.of("COUNT", arg), a.printed.Args[0])
}

func (a aggregation) window() db.SQL {
	name, args := strings.ToUpper(a.Func.Name)+"(", slices.Clone(a.printed.Args)
	for i, arg := range a.Args {
		if a.Func.Param(i).Constant { // it must be a literal
			args[i] = db.Raw(datum.Format(datum.TypeInteger, arg.(*query.Const).Value))
		}
	}
	switch {
	case len(args) == 3: // MariaDB's LAG and LEAD take no default
		return db.Format("IF(ISNULL(?), ?, ?)",
			a.within(name, db.Format("1, ?", args[1])), args[2], a.within(name, db.Join(", ", args[:2]...)))
	case a.Of == datum.TypeDouble && len(args) == 0: // MariaDB would round it to ten places
		return db.Format("(? + 0e0)", a.within(name, db.SQL{}))
	default:
		return a.within(name, db.Join(", ", args...))
	}
}
