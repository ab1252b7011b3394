package resolve

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/sql/builtin"
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
)

// maxArguments is PostgreSQL's own limit.
const maxArguments = 100

func (r *resolver) function(e *ast.FuncCall, c *clause) query.Expr {
	r.at = max(e.Location, 0)
	name := r.builtinName(e.Funcname)
	// The language has one JSON type, so each json_ function is its jsonb_ twin.
	if twin := strings.Replace(name+"_", "json_", "jsonb_", 1); isFunction(twin[:len(twin)-1]) {
		name = twin[:len(twin)-1]
	}
	if !isFunction(name) {
		r.failf("There is no function %.60q. %s", name, insteadOf(name))
	}
	if class := classOf(name); class != builtin.Scalar && class != builtin.Set {
		return r.aggregate(name, class, e, c)
	}
	if e.Over != nil || e.AggFilter != nil || e.AggOrder != nil || e.AggStar || e.AggDistinct {
		r.failf("%s is not an aggregate or a window function.", name)
	}
	if classOf(name) == builtin.Set {
		r.requireAllowed(c.sets, name+", which gives rows,", c)
		c = c.withoutSets()
	}
	if name == "make_interval" {
		return r.makeInterval(e.Args, c)
	}
	args := r.arguments(name, e.Args, c)
	r.at = max(e.Location, 0)
	if expand := macros[name]; expand != nil {
		return expand(r, args)
	}
	return r.call(name, args...)
}

func (r *resolver) requireAllowed(allowed bool, what string, c *clause) {
	if !allowed {
		r.failf("%s cannot be used in %s. Compute it in a subquery or a WITH first.", what, c.name)
	}
}

// isFunction reports whether an agent may call a name.
func isFunction(name string) bool {
	if signatures := builtin.Named(name); len(signatures) > 0 {
		return !signatures[0].Is(builtin.Internal) && !signatures[0].IsOperator()
	}
	return macros[name] != nil || macroClasses[name] != builtin.Scalar || name == "make_interval"
}

func classOf(name string) builtin.Class {
	if signatures := builtin.Named(name); len(signatures) > 0 {
		return signatures[0].Class
	}
	return macroClasses[name]
}

// call applies the signature of a function or an operator that fits some arguments.
func (r *resolver) call(name string, args ...query.Expr) query.Expr {
	f, args := r.choose(name, args)
	for position, most := range builtin.ArgumentLimits[name] {
		if position < len(args) && args[position].Type() == datum.TypeText {
			args[position] = r.call("limit_length", args[position], integer(most))
		} else if position < len(args) {
			args[position] = r.cast(r.call("limit_count", args[position], integer(most)), datum.TypeInteger)
		}
	}
	return r.apply(f, args)
}

// choose finds a signature, and converts the arguments to it.
func (r *resolver) choose(name string, args []query.Expr) (*builtin.Function, []query.Expr) {
	f := builtin.Choose(builtin.Named(name), query.TypesOf(args))
	if f == nil {
		r.failf("%s", mismatch(name, query.TypesOf(args)))
	}
	converted := make([]query.Expr, len(args))
	for i, arg := range args {
		param := f.Param(i)
		if converted[i] = r.typed(arg); param.Type != datum.TypeAny {
			converted[i] = r.cast(arg, param.Type)
		}
		if constant, isConst := converted[i].(*query.Const); param.Constant && (!isConst || constant.Value == nil) {
			r.failf("Argument %d of %s must be a constant.", i+1, name)
		}
	}
	return f, converted
}

// apply checks a function's constant arguments, and computes its result at once if all are constant.
// That makes a bound such as CURRENT_DATE - 30 a plain value, which cannot fail and can use an index.
func (r *resolver) apply(f *builtin.Function, args []query.Expr) query.Expr {
	values, allConstant := make([]datum.Value, len(args)), true
	for i, arg := range args {
		if constant, isConst := arg.(*query.Const); isConst {
			values[i] = constant.Value
		} else {
			allConstant = false
		}
	}
	eval, err := f.Prepare(values)
	r.check(err)
	if allConstant && eval != nil && !f.Is(builtin.NoFold) {
		// One that fails is left to the engine, since it may stand in a branch that is never taken.
		if result, err := eval(values); err == nil {
			return r.repeated(&query.Const{Of: f.Result, Value: result})
		}
		r.spend(maxWork / 100)
	}
	if len(args) > maxArguments {
		r.failf("A function or an ARRAY takes at most %d arguments that are not all constant.", maxArguments)
	}
	return &query.Call{Func: f, Args: args}
}

// mismatch says that no signature fits, and which there are.
func mismatch(name string, args []datum.Type) string {
	var types, signatures []string
	for _, of := range args {
		types = append(types, describe(of))
	}
	for _, f := range builtin.Named(name) {
		related := len(f.Params) == len(args) && slices.ContainsFunc(f.Params, func(p builtin.Param) bool {
			return slices.Contains(args, p.Type)
		})
		if related {
			signatures = slices.Insert(signatures, 0, f.String())
		} else {
			signatures = append(signatures, f.String())
		}
	}
	if len(signatures) == 0 {
		return "There is no operator " + name + "."
	}
	if name == "unnest" && len(args) > 1 {
		return "unnest takes one array. Unnest one WITH ORDINALITY, and index the others by that number."
	}
	const maxListed = 5
	return name + " does not take (" + strings.Join(types, ", ") + "). Cast its arguments to fit one of: " +
		strings.Join(signatures[:min(len(signatures), maxListed)], "; ") + "."
}

// equivalents says what to write for functions that other dialects have.
var equivalents = map[string]string{
	"ifnull nvl isnull":                              "coalesce(a, b)",
	"if iif decode":                                  "CASE WHEN ... THEN ... END",
	"strftime date_format format_date":               "to_char(t, 'YYYY-MM'), or date_trunc('month', t)",
	"year month day hour minute quarter dayofweek":   "extract(year FROM t)",
	"datediff timestampdiff date_diff julianday":     "a::date - b::date, or extract(epoch FROM a - b)",
	"dateadd date_add date_sub datetime add_months":  "t + interval '1 day'",
	"getdate curdate sysdate":                        "now() or CURRENT_DATE",
	"unixepoch unix_timestamp":                       "extract(epoch FROM t)",
	"group_concat listagg":                           "string_agg(x, ', ')",
	"median":                                         "percentile_cont(0.5) WITHIN GROUP (ORDER BY x)",
	"instr locate charindex":                         "strpos(text, part)",
	"len":                                            "length(text)",
	"printf":                                         "format('%s', x), concat() or to_char()",
	"json_extract json_value jsonb_path_query":       "doc -> 'key', doc ->> 'key' or doc #>> '{a,b}'",
	"regexp_substr regexp_extract":                   "regexp_match(text, pattern), or substring(text FROM pattern)",
	"justify_interval":                               "justify_days(justify_hours(x))",
	"array_upper array_dims":                         "cardinality(a)",
	"tsrange tstzrange daterange int4range numrange": "x >= low AND x < high, or OVERLAPS",
	"regr_r2":                   "corr(y, x) ^ 2",
	"trim_scale pg_size_pretty": "round(x, 2)",
	"unaccent":                  "translate(x, 'éö', 'eo')",
	"jsonb_pretty json_pretty":  "the JSON value as it is",
	"to_number":                 "x::numeric",
	"to_tsvector to_tsquery plainto_tsquery contains": "ILIKE '%word%'",
	"any_value first last":                            "min(x), or DISTINCT ON",
}

func insteadOf(name string) string {
	for names, equivalent := range equivalents {
		if slices.Contains(strings.Fields(names), name) {
			return "Use " + equivalent + "."
		}
	}
	var known []string
	for _, names := range Functions() {
		known = append(known, names...)
	}
	if nearest, found := lint.Nearest(name, slices.Sorted(slices.Values(known))); found {
		return "Did you mean " + nearest + "?"
	}
	return "Only PostgreSQL's usual functions for text, numbers, dates, arrays and JSON can be used."
}

// Functions lists, by topic, the name of each function that an agent may call.
func Functions() map[string][]string {
	topics := map[string][]string{}
	for _, f := range builtin.All() {
		if isFunction(f.Name) {
			topics[f.Topic] = append(topics[f.Topic], f.Name)
		}
	}
	for topic, names := range macroTopics {
		topics[topic] = append(topics[topic], strings.Fields(names)...)
	}
	for topic, names := range topics {
		topics[topic] = slices.Compact(slices.Sorted(slices.Values(names)))
	}
	return topics
}
