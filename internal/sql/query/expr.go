package query

import (
	"slices"

	"github.com/tranquil/tranquil/internal/sql/builtin"
	"github.com/tranquil/tranquil/internal/sql/datum"
)

// Expr is a typed expression: a *Const, *Param, *Column, *Call, *Form, *Aggregate or *Subquery.
// One node may stand in several places, so none is changed after it is made.
type Expr interface {
	Type() datum.Type
	// operands points at the expressions directly inside this one, apart from those of a subquery's own query.
	operands() []*Expr
	// clone makes a copy whose operands can be replaced.
	clone() Expr
}

// Const is a constant. Its Value is nil for null.
type Const struct {
	Of    datum.Type
	Value datum.Value
}

// Param is a constant that is not null, and whose value is kept apart in Statement.Params, so that nothing about the tree can depend on it.
type Param struct {
	Of    datum.Type
	Index int
}

// IsConstant reports whether an expression is a *Const or a *Param.
func IsConstant(e Expr) bool {
	_, isConst := e.(*Const)
	_, isParam := e.(*Param)
	return isConst || isParam
}

// Column is a column of a source in this query or an enclosing one.
type Column struct {
	Source *Source
	Index  int
}

// Call is a scalar function, an operator or a cast. Its arguments have the types of its parameters.
type Call struct {
	Func *builtin.Function
	Args []Expr
}

// IsRandom reports whether an expression is a call of random(), the one function whose value differs each time.
func IsRandom(e Expr) bool {
	call, isCall := e.(*Call)
	return isCall && call.Func.Name == "random"
}

// Form is a piece of SQL's own syntax. Every engine has it, and it cannot fail.
type Form struct {
	Op   Op
	Of   datum.Type
	Args []Expr
}

// Op says what a Form is.
type Op string

// The forms. The operands of a comparison have one type, or are both integers, both floats or both moments.
const (
	Equal          Op = "="
	NotEqual       Op = "<>"
	Less           Op = "<"
	LessOrEqual    Op = "<="
	Greater        Op = ">"
	GreaterOrEqual Op = ">="
	NotDistinct    Op = "IS NOT DISTINCT FROM"
	// In tests its first operand against the others.
	In     Op = "IN"
	And    Op = "AND"
	Or     Op = "OR"
	Not    Op = "NOT"
	IsNull Op = "IS NULL"
	// Case has pairs of a condition and a result, and then the result for when no condition holds.
	Case     Op = "CASE"
	Coalesce Op = "COALESCE"
	NullIf   Op = "NULLIF"
)

// mirrors gives for each comparison the one that holds when its operands change places.
var mirrors = map[Op]Op{
	Equal: Equal, NotEqual: NotEqual, Less: Greater, LessOrEqual: GreaterOrEqual, Greater: Less, GreaterOrEqual: LessOrEqual,
}

// IsComparison reports whether the form is one of = <> < <= > >=.
func (op Op) IsComparison() bool { return mirrors[op] != "" }

// Orders reports whether the form is one of < <= > >=.
func (op Op) Orders() bool { return op.IsComparison() && op != Equal && op != NotEqual }

// Aggregate is an aggregate or a window function.
type Aggregate struct {
	Func     *builtin.Function
	Of       datum.Type
	Args     []Expr
	Distinct bool
	// Filter may be nil.
	Filter  Expr
	OrderBy []Sort
	// Over is nil for an aggregate of a group.
	Over *Window
	// Depth says how many queries enclose the one in which it was written. It is 0 if the resolver made it.
	Depth int
}

// Window is what follows OVER.
type Window struct {
	PartitionBy []Expr
	OrderBy     []Sort
	// Frame is in standard SQL, made of keywords and numbers that the resolver wrote. It is empty for the default.
	Frame string
}

// Sort is one key of an ORDER BY.
type Sort struct {
	Expr                   Expr
	Descending, NullsFirst bool
}

// Subquery is a query inside an expression.
type Subquery struct {
	Kind SubqueryKind
	// Args is what InSubquery looks for among the rows.
	Args  []Expr
	Query Query
}

// SubqueryKind says what is made of a Subquery's rows.
type SubqueryKind uint8

// The kinds. A ScalarSubquery fails if it has more than one row.
const (
	ScalarSubquery SubqueryKind = iota
	ExistsSubquery
	InSubquery
)

// ErrSeveralRows is the failure of a ScalarSubquery.
var ErrSeveralRows = datum.Errorf("A subquery that stands for one value gave several rows. Use IN, an aggregate, or ORDER BY with LIMIT 1.")

// Type implements Expr, as do the next six.
func (e *Const) Type() datum.Type     { return e.Of }
func (e *Param) Type() datum.Type     { return e.Of }
func (e *Column) Type() datum.Type    { return e.Source.Types[e.Index] }
func (e *Call) Type() datum.Type      { return e.Func.Result }
func (e *Form) Type() datum.Type      { return e.Of }
func (e *Aggregate) Type() datum.Type { return e.Of }

func (e *Subquery) Type() datum.Type {
	if e.Kind == ScalarSubquery {
		return e.Query.Types()[0]
	}
	return datum.TypeBoolean
}

func (e *Const) operands() []*Expr    { return nil }
func (e *Param) operands() []*Expr    { return nil }
func (e *Column) operands() []*Expr   { return nil }
func (e *Call) operands() []*Expr     { return pointers(e.Args) }
func (e *Form) operands() []*Expr     { return pointers(e.Args) }
func (e *Subquery) operands() []*Expr { return pointers(e.Args) }

func (e *Aggregate) operands() []*Expr {
	all := slices.Concat(pointers(e.Args), optional(&e.Filter), SortKeys(e.OrderBy))
	if e.Over != nil {
		all = slices.Concat(all, pointers(e.Over.PartitionBy), SortKeys(e.Over.OrderBy))
	}
	return all
}

func (e *Const) clone() Expr    { return e }
func (e *Param) clone() Expr    { return e }
func (e *Column) clone() Expr   { return e }
func (e *Call) clone() Expr     { return &Call{e.Func, slices.Clone(e.Args)} }
func (e *Form) clone() Expr     { return &Form{e.Op, e.Of, slices.Clone(e.Args)} }
func (e *Subquery) clone() Expr { return &Subquery{e.Kind, slices.Clone(e.Args), e.Query} }

func (e *Aggregate) clone() Expr {
	copied := *e
	copied.Args, copied.OrderBy = slices.Clone(e.Args), slices.Clone(e.OrderBy)
	if e.Over != nil {
		copied.Over = &Window{slices.Clone(e.Over.PartitionBy), slices.Clone(e.Over.OrderBy), e.Over.Frame}
	}
	return &copied
}

// Boolean makes a form whose result is true, false or null.
func Boolean(op Op, args ...Expr) Expr {
	if len(args) == 1 && (op == And || op == Or) {
		return args[0]
	}
	return &Form{Op: op, Of: datum.TypeBoolean, Args: args}
}

// Conjuncts splits a condition, which may be nil, at its ANDs.
func Conjuncts(condition Expr) []Expr {
	form, isForm := condition.(*Form)
	if condition == nil {
		return nil
	} else if !isForm || form.Op != And {
		return []Expr{condition}
	}
	var all []Expr
	for _, arg := range form.Args {
		all = append(all, Conjuncts(arg)...)
	}
	return all
}

// Comparison reads a condition as a column compared with something else, whichever side the column is on.
func Comparison(condition Expr) (column *Column, op Op, other Expr) {
	form, isForm := condition.(*Form)
	if !isForm || !form.Op.IsComparison() {
		return nil, "", nil
	}
	if column, isColumn := form.Args[0].(*Column); isColumn {
		return column, form.Op, form.Args[1]
	}
	column, _ = form.Args[1].(*Column)
	return column, mirrors[form.Op], form.Args[0]
}
