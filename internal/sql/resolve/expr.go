package resolve

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
)

// clause is the place of an expression, which decides what it may hold.
type clause struct {
	*scope
	name                      string
	aggregates, windows, sets bool
	// filters says that it is a WHERE or an ON.
	filters bool
}

// withoutSets is the clause inside an expression in which no function may give rows.
func (c clause) withoutSets() *clause {
	c.sets = false
	return &c
}

func (r *resolver) exprs(nodes []node, c *clause) []query.Expr {
	exprs := make([]query.Expr, len(nodes))
	for i, n := range nodes {
		exprs[i] = r.expr(n, c)
	}
	return exprs
}

func (r *resolver) condition(n node, c *clause) query.Expr {
	e := r.expr(n, c)
	if !e.Type().ConvertsTo(datum.TypeBoolean) {
		r.failf("A condition in %s must be true or false, and this is %s. Compare it with something.", c.name, describe(e.Type()))
	}
	return r.coerce(e, datum.TypeBoolean)
}

func (r *resolver) expr(n node, c *clause) query.Expr {
	r.spend(1)
	switch e := n.GetNode().(type) {
	case *ast.Node_AConst:
		r.at = max(e.AConst.Location, 0)
		return r.literal(e.AConst)
	case *ast.Node_ColumnRef:
		r.at = e.ColumnRef.Location
		column := r.column(e.ColumnRef, c.scope)
		r.names[n] = column.name
		return column.expr
	case *ast.Node_AExpr:
		if e.AExpr.Kind == ast.A_Expr_Kind_AEXPR_NULLIF {
			r.names[n] = "nullif"
		}
		return r.operation(e.AExpr, c)
	case *ast.Node_BoolExpr:
		return r.logic(e.BoolExpr, c)
	case *ast.Node_NullTest:
		return negatedIf(e.NullTest.Nulltesttype == ast.NullTestType_IS_NOT_NULL,
			query.Boolean(query.IsNull, r.typed(r.expr(e.NullTest.Arg, c))))
	case *ast.Node_BooleanTest:
		return r.booleanTest(e.BooleanTest, c)
	case *ast.Node_CaseExpr:
		return r.caseExpr(e.CaseExpr, c)
	case *ast.Node_CoalesceExpr:
		r.names[n] = "coalesce"
		return r.coalesce(r.exprs(e.CoalesceExpr.Args, c)...)
	case *ast.Node_MinMaxExpr:
		r.names[n] = strings.ToLower(strings.TrimPrefix(e.MinMaxExpr.Op.String(), "IS_"))
		args, of := r.unify(r.names[n], r.exprs(e.MinMaxExpr.Args, c)...)
		if !slices.Contains(datum.Scalars, of) {
			r.failf("%s does not take %s. Use CASE.", r.names[n], describe(of))
		}
		return r.call(r.names[n], args...)
	case *ast.Node_TypeCast:
		return r.typeCast(e.TypeCast, c)
	case *ast.Node_FuncCall:
		return r.function(e.FuncCall, c)
	case *ast.Node_GroupingFunc:
		r.names[n] = "grouping"
		r.requireAllowed(c.aggregates, "GROUPING", c)
		grouping := r.aggregateOf("grouping", r.exprs(e.GroupingFunc.Args, &clause{scope: c.scope, name: "GROUPING"})...)
		grouping.Depth = c.depth
		return grouping
	case *ast.Node_SqlvalueFunction:
		r.at, r.names[n] = e.SqlvalueFunction.Location, strings.ToLower(strings.TrimPrefix(e.SqlvalueFunction.Op.String(), "SVFOP_"))
		return r.clock(r.names[n])
	case *ast.Node_SubLink:
		return r.subLink(n, c)
	case *ast.Node_AArrayExpr:
		r.names[n] = "array"
		return r.array(r.exprs(e.AArrayExpr.Elements, c))
	case *ast.Node_AIndirection:
		return r.subscripts(e.AIndirection, c)
	case *ast.Node_CollateClause:
		if r.at = e.CollateClause.Location; r.builtinName(e.CollateClause.Collname) != "C" {
			r.failf("Text always sorts by code point. Leave COLLATE out, and use lower() to ignore letter case.")
		}
		return r.coerce(r.expr(e.CollateClause.Arg, c), datum.TypeText)
	}
	r.failf("A row of several values, or a named argument, cannot stand here. Use one value at a time.")
	return nil
}

func integer(n int) query.Expr { return &query.Const{Of: datum.TypeInteger, Value: datum.Int(n)} }
func text(s string) query.Expr { return &query.Const{Of: datum.TypeText, Value: datum.Text(s)} }
func truth(b bool) query.Expr  { return &query.Const{Of: datum.TypeBoolean, Value: datum.Bool(b)} }

func (r *resolver) literal(constant *ast.A_Const) query.Expr {
	if index, isOpen := r.open[constant.Location]; isOpen {
		constant = constantOf(r.text.literals[index])
	}
	r.literalReads = append(r.literalReads, constant)
	switch v := constant.Val.(type) {
	case *ast.A_Const_Ival:
		return integer(int(v.Ival.Ival))
	case *ast.A_Const_Boolval:
		return truth(v.Boolval.Boolval)
	case *ast.A_Const_Sval:
		literal := &query.Const{Of: datum.TypeUnknown, Value: datum.Text(v.Sval.Sval)}
		r.places[literal] = place{at: r.at}
		return literal
	case *ast.A_Const_Fval:
		digits := strings.ReplaceAll(v.Fval.Fval, "_", "")
		if n, err := strconv.ParseInt(digits, 10, 64); err == nil && datum.Int(n).Fits32() {
			return integer(int(n))
		} else if err == nil {
			return &query.Const{Of: datum.TypeBigint, Value: datum.Int(n)}
		}
		number, err := datum.ParseNumeric(digits)
		r.check(err)
		return &query.Const{Of: datum.TypeNumeric, Value: number}
	default:
		return &query.Const{Of: datum.TypeUnknown}
	}
}

func negatedIf(negate bool, condition query.Expr) query.Expr {
	if negate {
		return query.Boolean(query.Not, condition)
	}
	return condition
}

func (r *resolver) logic(e *ast.BoolExpr, c *clause) query.Expr {
	args := make([]query.Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = r.condition(arg, c)
	}
	return query.Boolean(query.Op(strings.TrimSuffix(e.Boolop.String(), "_EXPR")), args...)
}

func (r *resolver) booleanTest(e *ast.BooleanTest, c *clause) query.Expr {
	test, wanted := e.Booltesttype.String(), query.Expr(&query.Const{Of: datum.TypeBoolean})
	if !strings.HasSuffix(test, "UNKNOWN") {
		wanted = truth(strings.HasSuffix(test, "TRUE"))
	}
	return negatedIf(strings.Contains(test, "_NOT_"), query.Boolean(query.NotDistinct, r.condition(e.Arg, c), wanted))
}

func (r *resolver) caseExpr(e *ast.CaseExpr, c *clause) query.Expr {
	c = c.withoutSets()
	var subject query.Expr
	if e.Arg != nil {
		subject = r.typed(r.expr(e.Arg, c))
		r.requireStable(subject, "CASE")
	}
	var conditions, results []query.Expr
	for _, n := range e.Args {
		when := n.GetCaseWhen()
		if subject != nil {
			conditions = append(conditions, r.compare(query.Equal, r.repeated(subject), r.expr(when.Expr, c)))
		} else {
			conditions = append(conditions, r.condition(when.Expr, c))
		}
		results = append(results, r.expr(when.Result, c))
	}
	otherwise := query.Expr(&query.Const{Of: datum.TypeUnknown})
	if e.Defresult != nil {
		otherwise = r.expr(e.Defresult, c)
	}
	r.at = e.Location
	results, of := r.unify("CASE", append(results, otherwise)...)
	form := &query.Form{Op: query.Case, Of: of}
	for i, condition := range conditions {
		form.Args = append(form.Args, condition, results[i])
	}
	form.Args = append(form.Args, results[len(conditions)])
	return form
}

func (r *resolver) coalesce(args ...query.Expr) query.Expr {
	args, of := r.unify("COALESCE", args...)
	if len(args) == 1 {
		return args[0]
	}
	return &query.Form{Op: query.Coalesce, Of: of, Args: args}
}

// array makes an ARRAY[...]. An empty one is a literal, which takes its type from its context.
func (r *resolver) array(items []query.Expr) query.Expr {
	if len(items) == 0 {
		return &query.Const{Of: datum.TypeUnknown, Value: datum.Text("{}")}
	}
	items, of := r.unify("ARRAY", items...)
	if !slices.Contains(datum.Scalars, of) && !of.IsEnum() {
		r.failf("An array cannot hold %s. Use jsonb_build_array.", describe(of))
	}
	return r.call("array", items...)
}

func (r *resolver) subscripts(e *ast.A_Indirection, c *clause) query.Expr {
	subject := r.expr(e.Arg, c)
	bound := func(n node, otherwise int) query.Expr {
		if n == nil {
			return integer(otherwise)
		}
		return r.cast(r.expr(n, c), datum.TypeInteger)
	}
	for _, step := range e.Indirection {
		switch indices := step.GetAIndices(); {
		case indices == nil || !subject.Type().IsArray():
			r.failf("Only an array takes a subscript, and no value has fields. For JSON, use -> or ->>.")
		case indices.IsSlice:
			subject = r.call("slice", subject, bound(indices.Lidx, 1), bound(indices.Uidx, 1<<31-1))
		default:
			subject = r.call("subscript", subject, bound(indices.Uidx, 0))
		}
	}
	return subject
}

// clock gives CURRENT_DATE and its like. They are constants, so that every engine has the same time.
func (r *resolver) clock(name string) query.Expr {
	of, known := map[string]datum.Type{
		"current_date": datum.TypeDate, "current_timestamp": datum.TypeTimestamptz,
		"localtimestamp": datum.TypeTimestamp, "localtime": datum.TypeTime, "current_time": datum.TypeTime,
	}[name]
	if strings.HasSuffix(name, "_n") {
		r.failf("The time takes no precision here. Use date_trunc('second', now()).")
	} else if !known {
		r.failf("This is not available. Of the database's own state, only the time can be read, as in now().")
	}
	return r.cast(&query.Const{Of: datum.TypeTimestamptz, Value: datum.MicrosOf(r.now())}, of)
}
