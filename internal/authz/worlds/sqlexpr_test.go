package worlds

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// sqlType is a type of the query language, under its name in a cast.
type sqlType string

var (
	sqlTypes = []sqlType{
		"int", "int", "int", "bigint", "numeric", "numeric", "float8", "text", "text", "text", "bool", "date", "timestamp", "interval",
		"jsonb", "int[]", "text[]",
	}
	sqlConstants = map[sqlType]string{
		"int": "0 ; 1 ; 1 ; 2 ; 2 ; 3 ; 7 ; 40 ; (-1)", "bigint": "2::bigint ; 3000000000",
		"numeric": "0.1 ; 0.20 ; 2.5 ; 100.10 ; (-1.5) ; 2.0",
		"float8":  "0.5::float8 ; 2::float8 ; (-1.25)::float8", "bool": "TRUE ; FALSE",
		"text":      "text 'east' ; text 'West' ; text '7' ; text '' ; text 'ann' ; text 'a,b' ; text 'AB03' ; text ' it''s '",
		"date":      "date '2026-06-02' ; date '2024-02-29'",
		"timestamp": "timestamp '2026-06-02 12:00:00' ; timestamp '2026-01-31 23:59:59.5' ; timestamp '2026-04-01 03:00:00'",
		"interval":  "interval '1 day' ; interval '1 month' ; interval '-90 minutes' ; interval '30 days'",
		"jsonb":     `jsonb '{"size": 1}' ; jsonb '[1, "a", null]' ; jsonb 'null'`,
		"int[]":     "ARRAY[1, 2] ; '{}'::int[] ; ARRAY[3, NULL]", "text[]": "ARRAY['east', 'West'] ; '{7,NULL}'::text[]",
	}
)

// The templates that follow are separated by " ; ". In them, <int> stands for an expression of that type, and <T> for one of a type
// that is drawn once for the template. <T!> is in canonical form, <=> is a comparison, and <a|b> is one of its words.

// sqlForms holds what cannot fail on small values. Those under T serve every type.
var sqlForms = map[sqlType]string{
	"T": `CASE WHEN <bool> THEN <T> ELSE <T> END ; CASE <int> WHEN 1 THEN <T> WHEN 2 THEN <T> END ; coalesce(<T>, <T>) ; nullif(<T>, <T>)`,
	"int": `(<int> <+|-|&> <int>) ; (<int> * 3) ; (<int> </|%> nullif(<int>, 0)) ; (- <int>) ; abs(<int>) ; <greatest|least>(<int>, <int>) ;
		length(<text>) ; strpos(<text>, <text>) ; (<bool>)::int ; (<numeric> % 50)::int ;
		extract(<year|month|dow|hour> FROM <timestamp>)::int ;
		(<date> - <date>) ; cardinality(<int[]>) ; (<int[]>)[<int>] ; array_position(<text[]>, <text>) ; (<bigint> % 7)::int`,
	"bigint": `(<int>)::bigint ; (<bigint> <+|-> <int>) ; (<bigint> / 2) ; coalesce(<bigint>, <int>)`,
	"numeric": `(<numeric> <+|-|*> <numeric>) ; (<numeric> <+|*> <int>) ; (<numeric> / nullif(<numeric>, 0)) ; (<int> / 3.0) ;
		(<bigint>)::numeric ;
		<round|trunc>(<numeric>, <0|1|3>) ; <abs|ceil|floor|sign|->(<numeric>) ; coalesce(<numeric>, <int>) ; (<float8>)::numeric ;
		<greatest|least>(<numeric!>, <numeric!>) ; (<numeric> % 100)::numeric(8,1) ; sqrt(abs(<numeric>))`,
	"float8": `(<int>)::float8 ; (<float8> <+|-> <float8>) ; (<float8> * <int>) ; (<float8> / 4) ; <round|floor|abs>(<float8>) ;
		date_part('<day|quarter|minute>', <timestamp>)`,
	"text": `(<text> || <text>) ; (<text> || <int>) ; concat(<text>, <T>) ; concat_ws('-', <T>, <text>) ; (<T>)::text ; lower(<text>) ;
		<upper|initcap>(replace(<text>, 'é', 'e')) ; <left|right>(<text>, <int>) ; substring(<text> FROM <int> FOR 2) ;
		<trim|reverse|md5>(<text>) ;
		split_part(<text>, '@', <1|2>) ; lpad(<text>, 5, '*') ; regexp_replace(<text>, '[0-9]+', '#', 'g') ;
		substring(<text> FROM '[a-z]+') ;
		to_char(<timestamp>, '<YYYY-MM|Dy DD|HH24:MI>') ; (<jsonb> ->> '<size|pin|parts>') ; (<jsonb> #>> '{parts,0,<note|pin>}') ;
		jsonb_typeof(<jsonb>) ; array_to_string(<int[]>, '/') ; (<text[]>)[1] ; <greatest|least>(<text> COLLATE "C", <text>) ;
		format('%s: %s%%', <T>, <text>)`,
	"bool": `(<T> <=> <T>) ; (<T> <=> <T>) ; (<int> <=> <int>) ; (<int> <=> <numeric>) ; (<float8> <=> <int>) ; (<date> <=> <timestamp>) ;
		(<bool> <AND|OR> <bool>) ; (<bool> <AND|OR> <bool>) ; (NOT <bool>) ; (<T> IS <|NOT> NULL) ; (<T> IS <|NOT> DISTINCT FROM <T>) ;
		(<bool> IS <|NOT> <TRUE|FALSE|UNKNOWN>) ; (<T> <|NOT> IN (<T>, <T>)) ; (<int> <|NOT> IN (1, 2.0, <3|NULL>)) ;
		(<T> <|NOT> BETWEEN <|SYMMETRIC> <T> AND <T>) ; ((<int>, <T>) <=> (<int>, <T>)) ; (<timestamp> <=> '2026-06-02') ;
		(<text> <|NOT> <LIKE|ILIKE> '<%a%|w%|_|%4242|ab%>') ; (<text> <~|~*|!~> '<^[a-w]|[0-9]$|st>') ;
		(<text> SIMILAR TO '<%st|_[0-9]+>') ;
		(<int> <=> <ANY|ALL> (<int[]>::int[])) ; (<text> <=> <ANY|ALL> (<text[]>::text[])) ; (<int[]> && <int[]>) ; (<text[]> @> <text[]>) ;
		(<jsonb> ? '<pin|size|a>') ; (<jsonb> @> <jsonb>) ; starts_with(<text>, <text>) ;
		((<timestamp>, <timestamp>) OVERLAPS (<timestamp>, <timestamp>))`,
	"date": `(<timestamp>)::date ; (<date> <+|-> <int> % 400) ; make_date(2026, 2, 1 + abs(<int>) % 28) ; <greatest|least>(<date>, <date>)`,
	"timestamp": `(<timestamp> <+|-> <interval>) ; (<date> + <interval>) ; (<date>)::timestamp ;
		date_trunc('<hour|week|month|year>', <timestamp>) ;
		(<timestamp> AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Kolkata') ; coalesce(<timestamp>, <date>)`,
	"interval": `(<timestamp> - <timestamp>) ; age(<timestamp>, <timestamp>) ; (<interval> <+|-> <interval>) ;
		(<int> % 50 * interval '5 hours')`,
	"jsonb": `(<jsonb> -> '<parts|size|pin>') ; (<jsonb> -> 0) ; to_jsonb(<int>) ; to_jsonb(<text[]>) ; jsonb_build_array(<bool>, <date>) ;
		jsonb_build_object('a', <text>, 'size', <int>) ; (<jsonb> || <jsonb>)`,
	"int[]":  `ARRAY[<int>, <int>] ; (<int[]> || <int[]>) ; array_append(<int[]>, <int>) ; array_remove(<int[]>, <int>) ; (<int[]>)[2:3]`,
	"text[]": `ARRAY[<text>] ; string_to_array(<text>, '<,|@>') ; (<int[]>)::text[] ; regexp_match(<text>, '([a-z])([a-z]+)')`,
}

// sqlStandIns makes, of a column, a value of each type that no table has.
var sqlStandIns = map[sqlType]struct {
	from sqlType
	text string
}{
	"bigint": {"int", "$::bigint"}, "date": {"timestamp", "$::date"}, "interval": {"timestamp", "($ - '2026-06-01')"},
	"int[]": {"int", "ARRAY[$, 2]"}, "text[]": {"text", "ARRAY[$]"},
}

// sqlRisks holds what may fail on a row that the caller sees.
var sqlRisks = map[sqlType]string{
	"int": `(<int> </|%> <int>) ; (<text>)::int ; (<int> * 1000000000 / 1000000000) ; jsonb_array_length(<jsonb>) ;
		(<bigint>)::int % 9`,
	"numeric": `(<numeric> / <int>) ; (<text>)::numeric ; (<numeric>)::numeric(3,1) ; sqrt(<numeric>)`,
	"text":    `substr(<text>, 1, <int>) ; split_part(<text>, 'a', <int>)`,
	"date":    `make_date(2026, <int>, 30)`,
	"jsonb":   `(<text>)::jsonb`,
}

// sqlTraps holds, by the name of a stored column, integer expressions that fail on the values that only hidden rows have in it.
var sqlTraps = map[string]string{
	"level": `(6 / $) ; (7 % $) ; (2147483647 - ($ - 1) - 2147483640) ; sqrt($ - 1)::int ; length(substr('abc', 1, $ - 1)) ;
		extract(month FROM make_date(2026, $, 1))::int ; (SELECT n FROM (VALUES (0), (0), (1)) AS twice(n) WHERE n = $) ;
		(SELECT count(*)::int FROM generate_series(1, 3, $))`,
	"cost": `(80 / $) ; ln($)::int ; (1.0 / $)::int`,
	"code": `$::int ; $::numeric::int ; $::jsonb::int`,
	"mass": `$::int ; $::float8::int ; $::numeric(5,1)::int`,
}

// sqlAggregates holds those that also serve over a window, and sqlCollectors those that sort their input.
var (
	sqlAggregates = map[sqlType]string{
		"int": `<min|max>(<int>)`, "bigint": `count(*) ; count(<T>) ; sum(<int>)`, "float8": `<sum|min|max>(<float8!>)`,
		"numeric": `<sum|avg>(<numeric!>) ; <avg|var_pop|stddev>(<int>) ; sum(<bigint>) ; <min|max>(<numeric!>)`,
		"text":    `<min|max>(<text>)`, "bool": `<bool_and|bool_or>(<bool>)`, "date": `<min|max>(<date>)`,
		"timestamp": `<min|max>(<timestamp>)`, "interval": `<sum|max>(<interval!>)`,
	}
	sqlCollectors = map[sqlType]string{
		"int": `mode() WITHIN GROUP (ORDER BY <int>)`, "bigint": `count(DISTINCT <T>) ; sum(DISTINCT <int>)`,
		"numeric": `sum(DISTINCT <numeric!>) ; percentile_disc(0.5) WITHIN GROUP (ORDER BY <numeric!> <|DESC>)`,
		"float8":  `percentile_cont(<0.25|0.5>) WITHIN GROUP (ORDER BY <int>)`,
		"text":    `string_agg(<|DISTINCT> <text>, ',' ORDER BY <again> <|DESC>)`, "jsonb": `jsonb_agg(<text> ORDER BY <again>)`,
		"int[]": `array_agg(<|DISTINCT> <int> ORDER BY <again> <|DESC|NULLS FIRST>)`, "text[]": `array_agg(<text> ORDER BY <again>)`,
	}
)

// sqlColumn is an expression with its type. If it just passes on a stored column, origin names that.
type sqlColumn struct {
	text   string
	of     sqlType
	origin string
}

// sqlScope is what an expression may use.
type sqlScope struct {
	columns []sqlColumn
	// outer are the columns of the enclosing queries, and keys the expressions that the rows are grouped by.
	outer, keys []sqlColumn
	// ungrouped is set where aggregates are allowed, and is the scope of their arguments.
	ungrouped  *sqlScope
	hasWindows bool
	// identity, if not empty, is a sort under which no two rows tie.
	identity string
}

// nested is the scope of a subquery.
func (s sqlScope) nested() sqlScope { return sqlScope{outer: slices.Concat(s.columns, s.outer)} }

// sqlWriter writes one random query that has only one right answer, apart from the order of its rows.
type sqlWriter struct {
	dice
	tables []sqlRelation
	// isRisky allows sqlRisks. A query without them must not fail.
	isRisky bool
	// isModest leaves out most of what MySQL cannot compute.
	isModest bool
	// hasOldOracle says that the answer is compared with that of a PostgreSQL before 18.
	hasOldOracle bool
	// subqueries is how many more may be written.
	subqueries, aliases int
	// columns are all that the query has in scope, and trapped the stored ones on which it has a trap.
	columns []sqlColumn
	trapped []string
}

func (w *sqlWriter) oneOf(templates string) string {
	return strings.TrimSpace(w.choose(strings.Split(templates, " ;")))
}

var (
	// pastMySQL matches the types and functions that MySQL has only in part.
	pastMySQL = regexp.MustCompile(`json|\[\]|^interval$|GROUPS|EXCLUDE|OVERLAPS|mode\(|regexp_|FROM '|sqrt|ln\(|var_pop|stddev|initcap|md5`)
	sqlChoice = regexp.MustCompile(`<[^<>]*\|[^<>]*>`)
)

// choose draws one of some templates, words or types. The choices within a template are judged when it is filled.
func (w *sqlWriter) choose(texts []string) string {
	isModest := func(text string) bool { return !pastMySQL.MatchString(sqlChoice.ReplaceAllString(text, "")) }
	if w.isModest && slices.ContainsFunc(texts, isModest) {
		texts = where(texts, isModest)
	}
	return pick(w.dice, texts...)
}

var sqlPlaceholder = regexp.MustCompile(`<=>|<[^<>]*>`)

// fill draws one of some templates, and writes it out with T for a type.
func (w *sqlWriter) fill(templates string, t sqlType, s sqlScope, depth int) string {
	var last string
	return sqlPlaceholder.ReplaceAllStringFunc(w.oneOf(templates), func(placeholder string) string {
		name := placeholder[1 : len(placeholder)-1]
		switch {
		case name == "=":
			return pick(w.dice, "=", "=", "<>", "<>", "<", "<=", ">", ">=")
		case strings.Contains(name, "|"):
			return w.choose(strings.Split(name, "|"))
		case name != "again":
			name, isCanonical := strings.CutSuffix(strings.Replace(name, "T", string(t), 1), "!")
			if last = w.expr(sqlType(name), s, depth); isCanonical {
				last = canonicalSQL(last, sqlType(name))
			}
		}
		return last
	})
}

// canonicalSQL gives equal values one spelling. Otherwise a group of 1.0 and 1.00 could show either.
func canonicalSQL(expr string, of sqlType) string {
	switch of {
	case "numeric":
		return "round(" + expr + ", 2)"
	case "float8": // which has a negative zero
		return "(" + expr + " + 0)"
	case "interval":
		return "(timestamp '2000-01-01' + (" + expr + ") - timestamp '2000-01-01')"
	default:
		return expr
	}
}

func (w *sqlWriter) anyType() sqlType {
	return sqlType(w.choose(each(sqlTypes, func(t sqlType) string { return string(t) })))
}

func (w *sqlWriter) expr(of sqlType, s sqlScope, depth int) string {
	switch {
	case s.hasWindows && w.oneIn(3):
		return w.window(of, s)
	case s.ungrouped != nil && w.oneIn(2):
		return w.aggregate(of, *s.ungrouped)
	case depth <= 0 || of != "bool" && w.oneIn(3):
		return w.leaf(of, s)
	case w.subqueries > 0 && w.oneIn(6):
		return w.subquery(of, s)
	case w.isRisky && sqlRisks[of] != "" && w.oneIn(4):
		return "(" + w.fill(sqlRisks[of], "", s, depth-1) + ")"
	case w.oneIn(6):
		return w.fill(sqlForms["T"], of, s, depth-1)
	default:
		return w.fill(sqlForms[of], w.anyType(), s, depth-1)
	}
}

func (w *sqlWriter) leaf(of sqlType, s sqlScope) string {
	columns := slices.Concat(s.columns, s.keys)
	if w.oneIn(4) {
		columns = append(columns, s.outer...)
	}
	fragile := where(columns, func(c sqlColumn) bool { return sqlTraps[c.origin] != "" })
	standIns := columnsOfType(columns, sqlStandIns[of].from)
	switch columns = columnsOfType(columns, of); {
	case of == "int" && len(fragile) > 0 && w.oneIn(4):
		return w.trap(pick(w.dice, fragile...))
	case len(columns) > 0 && !w.oneIn(4):
		return pick(w.dice, columns...).text
	case len(standIns) > 0 && !w.oneIn(3):
		return strings.ReplaceAll(sqlStandIns[of].text, "$", pick(w.dice, standIns...).text)
	case w.oneIn(15):
		return fmt.Sprintf("NULL::%s", of)
	default:
		return w.oneOf(sqlConstants[of])
	}
}

func (w *sqlWriter) trap(c sqlColumn) string {
	w.trapped = append(w.trapped, c.origin)
	return strings.ReplaceAll(w.oneOf(sqlTraps[c.origin]), "$", c.text)
}

// mayTrapAConstant reports whether the query sets a column that has a trap equal to something. An engine may then put a constant in the
// column's place, so that the trap fails though no row holds that value.
func (w *sqlWriter) mayTrapAConstant(text string) bool {
	return slices.ContainsFunc(w.columns, func(c sqlColumn) bool {
		return slices.Contains(w.trapped, c.origin) && (strings.Contains(text, c.text+" = ") || strings.Contains(text, " = "+c.text))
	})
}

func columnsOfType(columns []sqlColumn, of sqlType) []sqlColumn {
	return where(columns, func(c sqlColumn) bool { return c.of == of })
}

// aggregate uses no outer column, since with only those it would belong to the outer query.
func (w *sqlWriter) aggregate(of sqlType, s sqlScope) string {
	s.outer = nil
	if sqlAggregates[of] == "" || sqlCollectors[of] != "" && w.oneIn(4) {
		call := w.fill(sqlCollectors[of], w.anyType(), s, 1)
		for strings.Contains(call, "DISTINCT") && strings.Contains(call, "SELECT") { // two copies of a subquery are not the same argument
			call = w.fill(sqlCollectors[of], w.anyType(), s, 1)
		}
		return call + w.sometimes(4, "FILTER (WHERE <bool>)", s)
	}
	return w.fill(sqlAggregates[of], w.anyType(), s, 1) + w.sometimes(4, "FILTER (WHERE <bool>)", s)
}

// sometimes fills a template with a chance of one in n.
func (w *sqlWriter) sometimes(n int, templates string, s sqlScope) string {
	if !w.oneIn(n) {
		return ""
	}
	return " " + w.fill(templates, w.anyType(), s, 1)
}

const (
	sqlDirection = "<|||DESC> <||NULLS FIRST|NULLS LAST>"
	sqlFrame     = `BETWEEN <UNBOUNDED PRECEDING|2 PRECEDING|1 PRECEDING|CURRENT ROW> AND <CURRENT ROW|1 FOLLOWING|UNBOUNDED FOLLOWING>
		<||||EXCLUDE CURRENT ROW|EXCLUDE GROUP|EXCLUDE TIES>`
)

// window uses the functions and frames that tell tied rows apart only where no rows tie.
func (w *sqlWriter) window(of sqlType, s sqlScope) string {
	s.hasWindows = false
	over, call := w.sometimes(2, "PARTITION BY <T>", s), sqlAggregates[of]
	switch {
	case s.identity != "" && w.oneIn(2):
		over += " " + w.fill("ORDER BY <T> "+sqlDirection, w.anyType(), s, 1) + ", " + s.identity + w.sometimes(2, "ROWS "+sqlFrame, s)
		if call == "" || w.oneIn(2) {
			calls := "<lag|lead|first_value|last_value>(<T>) ; <lag|lead>(<T>, 2, <T>) ; nth_value(<T>, 2)" +
				map[sqlType]string{"bigint": " ; row_number()", "int": " ; ntile(3)"}[of]
			return w.fill(calls, of, s, 1) + " OVER (" + over + ")"
		}
	case call == "":
		return w.leaf(of, s)
	default:
		over += w.sometimes(1, ` ; ORDER BY <T> `+sqlDirection+` ; ORDER BY <T> `+sqlDirection+` GROUPS `+sqlFrame+
			` ; ORDER BY <int> `+sqlDirection+` RANGE `+sqlFrame+` ; ORDER BY <timestamp> <|DESC> RANGE interval '4 hours' PRECEDING`, s)
		if of == "bigint" && w.oneIn(2) {
			return pick(w.dice, "rank", "dense_rank") + "() OVER (" + over + ")"
		}
	}
	call, s.ungrouped, s.keys = w.fill(call, w.anyType(), s, 1), nil, nil
	return call + w.sometimes(5, "FILTER (WHERE <bool>)", s) + " OVER (" + over + ")"
}
