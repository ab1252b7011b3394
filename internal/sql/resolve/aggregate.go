package resolve

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/tranquil/tranquil/internal/sql/builtin"
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
)

// aggregate resolves an aggregate or a window function.
func (r *resolver) aggregate(name string, class builtin.Class, e *ast.FuncCall, c *clause) query.Expr {
	inner := &clause{scope: c.scope, name: "the arguments of " + name, aggregates: e.Over != nil}
	switch {
	case e.Over != nil:
		r.requireAllowed(c.windows, "A window function", c)
	case class == builtin.Window:
		r.failf("%s needs an OVER clause.", name)
	case c.name == "WHERE":
		r.failf("An aggregate cannot be used in WHERE. Use HAVING, or a subquery.")
	default:
		r.requireAllowed(c.aggregates, "An aggregate", c)
	}
	if e.AggWithinGroup != (class == builtin.OrderedSet) || e.AggWithinGroup && len(e.AggOrder) != 1 {
		r.failf("WITHIN GROUP (ORDER BY x) goes with percentile_cont, percentile_disc and mode, and only with them.")
	}
	if e.AggStar != (name == "count" && len(e.Args) == 0) {
		r.failf("Only count takes *, as in count(*).")
	}

	var args []query.Expr
	if name == "count" && len(e.Args) == 1 && e.Args[0].GetRowExpr() != nil { // count(DISTINCT (a, b))
		args = []query.Expr{r.asOneValue(r.row(e.Args[0], inner))}
	} else {
		args = r.arguments(name, e.Args, inner)
	}
	call := &query.Aggregate{Args: args, Distinct: e.AggDistinct, Depth: c.depth}
	call.OrderBy = r.sorts(e.AggOrder, func(n node) query.Expr { return r.expr(n, inner) })
	if e.AggFilter != nil {
		call.Filter = r.condition(e.AggFilter, inner)
	}
	if e.Over != nil {
		call.Over = r.window(e.Over, inner)
	}
	r.at = e.Location
	if strings.HasPrefix(name, "percentile_") && len(args) == 1 && args[0].Type().IsArray() {
		return r.percentiles(name, call)
	}
	return r.finishAggregate(name, call, c.depth)
}

// asOneValue is equal for two rows exactly if their values are. It uses JSON, which not every engine can compare, only
// for types whose equal values can differ as text.
func (r *resolver) asOneValue(row []query.Expr) query.Expr {
	if slices.ContainsFunc(query.TypesOf(row), func(of datum.Type) bool {
		return !of.IsInteger() && !of.IsMoment() && !of.IsEnum() && of != datum.TypeText && of != datum.TypeUUID && of != datum.TypeBoolean
	}) {
		return macros["jsonb_build_array"](r, row)
	}
	for i, e := range row {
		row[i] = r.cast(e, datum.TypeText)
	}
	return r.array(row)
}

// percentiles is an array with one aggregate for each of an array of fractions.
func (r *resolver) percentiles(name string, call *query.Aggregate) query.Expr {
	fractions, isConst := call.Args[0].(*query.Const)
	if !isConst || fractions.Value == nil || len(fractions.Value.(datum.Array)) == 0 {
		r.failf("%s takes a constant fraction, or an array of those.", name)
	}
	var each []query.Expr
	for _, fraction := range fractions.Value.(datum.Array) {
		one := *call
		one.Args, one.OrderBy = []query.Expr{&query.Const{Of: fractions.Of.Item(), Value: fraction}}, slices.Clone(call.OrderBy)
		each = append(each, r.repeated(r.finishAggregate(name, &one, call.Depth)))
	}
	return r.onlyIf(negatedIf(true, query.Boolean(query.IsNull, each[0])), r.array(each))
}

// finishAggregate chooses the function. string_agg and jsonb_agg are array_agg with a function around it.
func (r *resolver) finishAggregate(name string, call *query.Aggregate, depth int) query.Expr {
	finish := func(e query.Expr) query.Expr { return e }
	switch name {
	case "string_agg":
		if len(call.Args) != 2 || !call.Args[0].Type().ConvertsTo(datum.TypeText) {
			r.failf("string_agg takes text and a separator, as in string_agg(x::text, ', ').")
		}
		separator := text(r.constantText(r.coalesceConstant(call.Args[1]), "The separator of string_agg"))
		name, call.Args = "array_agg", []query.Expr{r.coerce(call.Args[0], datum.TypeText)}
		present := negatedIf(true, query.Boolean(query.IsNull, r.repeated(call.Args[0])))
		call.Filter = r.onlyIf(call.Filter, present)
		finish = func(e query.Expr) query.Expr { return r.call("array_to_string", e, separator) }
	case "jsonb_agg":
		if name, finish = "array_agg", r.asJSON; r.only(call.Args).Type().IsArray() {
			call.Args[0] = r.asJSON(call.Args[0])
		}
	case "jsonb_object_agg":
		call.Args = r.asMembers(call.Args)
	case "percentile_cont", "percentile_disc", "mode":
		call.Args = append(call.Args, r.repeated(call.OrderBy[0].Expr))
	}
	written := call.Args
	r.chooseAggregate(name, call)
	r.checkAggregate(call, depth)
	r.settleOrder(call, written)
	return finish(call)
}

// coalesceConstant reads a null constant as empty text.
func (r *resolver) coalesceConstant(e query.Expr) query.Expr {
	if constant, isConst := e.(*query.Const); isConst && constant.Value == nil {
		return text("")
	}
	return e
}

// aggregateOf is an aggregate that the resolver itself needs.
func (r *resolver) aggregateOf(name string, args ...query.Expr) *query.Aggregate {
	call := &query.Aggregate{Args: args}
	r.chooseAggregate(name, call)
	return call
}

func (r *resolver) rowNumber(partitionBy []query.Expr, orderBy []query.Sort) query.Expr {
	call := r.aggregateOf("row_number")
	call.Over = &query.Window{PartitionBy: partitionBy, OrderBy: orderBy}
	return call
}

func (r *resolver) chooseAggregate(name string, call *query.Aggregate) {
	if (name == "lag" || name == "lead") && len(call.Args) == 3 {
		both, _ := r.unify(name, call.Args[0], call.Args[2])
		call.Args = []query.Expr{both[0], call.Args[1], both[1]}
	}
	call.Func, call.Args = r.choose(name, call.Args)
	if call.Of = call.Func.Result; call.Of == datum.TypeAny {
		call.Of = call.Args[0].Type()
	}
}

// unranked are the types that min and max do not take in PostgreSQL.
var unranked = []datum.Type{datum.TypeBoolean, datum.TypeUUID, datum.TypeJSON, datum.TypeBytes, datum.TypeOther}

func (r *resolver) checkAggregate(call *query.Aggregate, depth int) {
	f := call.Func
	for i, arg := range call.Args {
		if f.Param(i).Constant {
			r.checkConstantArgument(f.Name, arg.(*query.Const).Value)
		}
	}
	switch {
	case (f.Name == "min" || f.Name == "max") && (slices.Contains(unranked, call.Of) || call.Of.IsArray()):
		r.failf("%s does not take %s. Cast it to text, or use bool_or or bool_and.", f.Name, describe(call.Of))
	case call.Over != nil && (f.Is(builtin.Collects) || call.Distinct || call.OrderBy != nil):
		r.failf("Over a window, an aggregate cannot collect values, or have DISTINCT or ORDER BY. Use GROUP BY in a subquery, and join it.")
	case f.Class == builtin.Window && call.Filter != nil:
		r.failf("%s takes no FILTER. Use CASE in its argument.", f.Name)
	case call.Distinct && (len(call.Args) != 1 || f.Class != builtin.Aggregate):
		r.failf("DISTINCT goes only with an aggregate of one argument. Use SELECT DISTINCT in a subquery.")
	case call.Distinct:
		r.requireComparable(call.Args[0].Type())
	}
	// SQL gives an aggregate whose columns are all an outer query's to that query, which nobody expects.
	own, outer := false, false
	query.WalkExpr(call, func(query.Relation) {}, func(e query.Expr) {
		if column, isColumn := e.(*query.Column); isColumn {
			own, outer = own || r.depths[column.Source] == depth, outer || r.depths[column.Source] < depth
		}
		r.spend(1)
	})
	if outer && !own && call.Over == nil {
		r.failf("This aggregate uses only columns of an outer query. Compute it in that query.")
	}
}

func (r *resolver) checkConstantArgument(name string, v datum.Value) {
	switch v := v.(type) {
	case datum.Float:
		if v < 0 || v > 1 {
			r.failf("The fraction of %s must be from 0 to 1.", name)
		}
	case datum.Int:
		if v < 0 || v == 0 && name != "lag" && name != "lead" {
			r.failf("The count of %s must be positive. lag looks back, and lead ahead.", name)
		}
	}
}

// settleOrder keeps an ORDER BY only where it can change the result. It sorts by the converted argument
// where it must be that argument: WITHIN GROUP, and with DISTINCT, which PostgreSQL does by sorting.
func (r *resolver) settleOrder(call *query.Aggregate, written []query.Expr) {
	switch last := len(call.Args) - 1; {
	case !call.Func.Is(builtin.Collects):
		call.OrderBy = nil
	case call.Func.Class == builtin.OrderedSet && written[last].Type().IsEnum():
		r.failf("%s does not take an enum. Cast it to text.", call.Func.Name)
	case call.Distinct && call.OrderBy == nil:
		call.OrderBy = []query.Sort{{Expr: r.repeated(call.Args[0])}}
	case call.Func.Class == builtin.OrderedSet, call.Distinct:
		if len(call.OrderBy) != 1 ||
			!query.Same(call.OrderBy[0].Expr, written[last]) && !query.Same(call.OrderBy[0].Expr, call.Args[last]) {
			r.failf("With DISTINCT, an aggregate can be ordered only by its own argument.")
		}
		call.OrderBy[0].Expr = call.Args[last]
	}
}
