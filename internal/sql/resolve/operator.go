package resolve

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
)

// operation resolves an operator, or syntax that the parser treats as one, such as IN and BETWEEN.
func (r *resolver) operation(e *ast.A_Expr, c *clause) query.Expr {
	op := r.builtinName(e.Name)
	if e.Lexpr == nil {
		operand := r.expr(e.Rexpr, c)
		r.at = e.Location
		return r.call(op, operand)
	}
	if e.Kind == ast.A_Expr_Kind_AEXPR_OP_ANY || e.Kind == ast.A_Expr_Kind_AEXPR_OP_ALL {
		c = c.withoutSets()
	}
	left := r.row(e.Lexpr, c)
	switch e.Kind {
	case ast.A_Expr_Kind_AEXPR_IN:
		return negatedIf(op == "<>", r.inList(left, e.Rexpr.GetList().Items, c))
	case ast.A_Expr_Kind_AEXPR_BETWEEN, ast.A_Expr_Kind_AEXPR_NOT_BETWEEN:
		bounds := e.Rexpr.GetList().Items
		return negatedIf(e.Kind == ast.A_Expr_Kind_AEXPR_NOT_BETWEEN, r.between(left, bounds[0], bounds[1], c))
	case ast.A_Expr_Kind_AEXPR_BETWEEN_SYM, ast.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		bounds := e.Rexpr.GetList().Items
		return negatedIf(e.Kind == ast.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM,
			query.Boolean(query.Or, r.between(left, bounds[0], bounds[1], c), r.between(left, bounds[1], bounds[0], c)))
	case ast.A_Expr_Kind_AEXPR_LIKE, ast.A_Expr_Kind_AEXPR_ILIKE:
		pattern := r.likePattern(e.Rexpr, c)
		r.at = e.Location
		return r.binary(op, r.single(left), pattern)
	case ast.A_Expr_Kind_AEXPR_SIMILAR:
		return r.binary(op, r.single(left), r.similarPattern(e.Rexpr.GetFuncCall().GetArgs(), c))
	}
	right := r.row(e.Rexpr, c)
	r.at = e.Location
	switch e.Kind {
	case ast.A_Expr_Kind_AEXPR_DISTINCT, ast.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return negatedIf(e.Kind == ast.A_Expr_Kind_AEXPR_DISTINCT, r.compareRows(string(query.NotDistinct), left, right))
	case ast.A_Expr_Kind_AEXPR_NULLIF:
		args := r.comparands(r.single(left), r.single(right))
		return &query.Form{Op: query.NullIf, Of: args[0].Type(), Args: args}
	case ast.A_Expr_Kind_AEXPR_OP_ANY, ast.A_Expr_Kind_AEXPR_OP_ALL:
		return r.overArray(op, e.Kind == ast.A_Expr_Kind_AEXPR_OP_ALL, r.single(left), r.single(right), c.depth)
	default:
		return r.parameterize(r.compareRows(op, left, right), c, e.Rexpr)
	}
}

func (r *resolver) between(subject []query.Expr, low, high node, c *clause) query.Expr {
	bound := func(op string, n node) query.Expr {
		return r.parameterize(r.compareRows(op, subject, r.row(n, c)), c, n)
	}
	return query.Boolean(query.And, bound(">=", low), bound("<=", high))
}

// row resolves (a, b) to its values, and anything else to one.
func (r *resolver) row(n node, c *clause) []query.Expr {
	if row := n.GetRowExpr(); len(row.GetArgs()) > 0 {
		return r.exprs(row.Args, c)
	}
	return []query.Expr{r.expr(n, c)}
}

func (r *resolver) single(row []query.Expr) query.Expr {
	if len(row) != 1 {
		r.failf("A row of several values cannot stand here. Use one value at a time.")
	}
	return row[0]
}

// compareRows applies an operator to two values, or compares two rows from left to right.
func (r *resolver) compareRows(op string, left, right []query.Expr) query.Expr {
	if len(left) != len(right) {
		r.failf("The two sides have %d and %d values, and must have the same number.", len(left), len(right))
	}
	if len(left) == 1 {
		if query.Op(op).IsComparison() { // BETWEEN, IN and rows use an operand more than once
			r.repeated(left[0])
		}
		return r.binary(op, left[0], right[0])
	}
	rest := r.compareRows(op, left[1:], right[1:])
	switch query.Op(op) {
	case query.Equal, query.NotDistinct:
		return query.Boolean(query.And, r.compareRows(op, left[:1], right[:1]), rest)
	case query.NotEqual:
		return query.Boolean(query.Or, r.compareRows(op, left[:1], right[:1]), rest)
	case query.Less, query.LessOrEqual, query.Greater, query.GreaterOrEqual:
		tied := query.Boolean(query.And, r.compareRows("=", right[:1], left[:1]), rest)
		return query.Boolean(query.Or, r.compareRows(op[:1], left[:1], right[:1]), tied)
	default:
		return r.single(left)
	}
}

func (r *resolver) binary(op string, left, right query.Expr) query.Expr {
	positive, negated := strings.CutPrefix(op, "!")
	switch {
	case query.Op(op).IsComparison() || query.Op(op) == query.NotDistinct:
		return r.compare(query.Op(op), left, right)
	case positive == "~~" || positive == "~~*":
		return negatedIf(negated, r.like(left, right, positive == "~~*"))
	case positive == "~" || positive == "~*":
		return negatedIf(negated, r.call(positive, left, right))
	case op == "||":
		return r.concatenate(left, right)
	default:
		return r.call(op, left, right)
	}
}

func (r *resolver) compare(op query.Op, left, right query.Expr) query.Expr {
	return query.Boolean(op, r.comparands(left, right)...)
}

// comparands converts values so that they can be compared. Those that the engines compare as they
// are stay so, since a cast would keep a column from its index.
func (r *resolver) comparands(exprs ...query.Expr) []query.Expr {
	types := query.TypesOf(exprs)
	common := r.commonType("A comparison", types...)
	r.requireComparable(common)
	if common == datum.TypeReal && slices.ContainsFunc(types, func(of datum.Type) bool { return of != common && of != datum.TypeUnknown }) {
		common = datum.TypeDouble
	}
	converted := slices.Clone(exprs)
	for i, of := range types {
		isAlike := of.IsInteger() && common.IsInteger() || of.IsFloat() && common.IsFloat() || of.IsMoment() && common.IsMoment()
		if !isAlike {
			converted[i] = r.coerce(exprs[i], common)
		}
	}
	return converted
}

func (r *resolver) inList(left []query.Expr, items []node, c *clause) query.Expr {
	if len(left) == 1 && len(items) == 1 { // the item is converted twice, which a parameter would not be
		return r.in(left[0], r.exprs(items, c))
	} else if len(left) == 1 {
		return r.parameterize(r.in(left[0], r.exprs(items, c)), c, items...)
	}
	tests := make([]query.Expr, len(items))
	for i, item := range items {
		tests[i] = r.compareRows("=", left, r.row(item, c))
	}
	return query.Boolean(query.Or, tests...)
}

// in gives the items one type, as PostgreSQL does.
func (r *resolver) in(subject query.Expr, items []query.Expr) query.Expr {
	all, of := r.unify("IN", append([]query.Expr{subject}, items...)...)
	if len(items) == 1 || of.IsArray() {
		tests := make([]query.Expr, len(items))
		for i, item := range items {
			tests[i] = r.compare(query.Equal, r.repeated(subject), item)
		}
		return query.Boolean(query.Or, tests...)
	}
	return query.Boolean(query.In, append(r.comparands(subject, all[1])[:1], all[1:]...)...)
}

// concatenate joins two arrays, or text and anything else.
func (r *resolver) concatenate(left, right query.Expr) query.Expr {
	a, b := left.Type(), right.Type()
	isText := func(of, other datum.Type) bool {
		return of == datum.TypeText || of == datum.TypeUnknown && other != datum.TypeJSON
	}
	if !a.IsArray() && !b.IsArray() && (isText(a, b) || isText(b, a)) {
		left, right = r.cast(left, datum.TypeText), r.cast(right, datum.TypeText)
	}
	return r.call("||", left, right)
}
