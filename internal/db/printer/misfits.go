package printer

import (
	"slices"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
)

// A column that an index or a join may use leaves its table's subquery unchecked, with any value that does not fit its type. It is
// checked at each use, except for those in this file.

// unchecked returns the stored column that an expression gives unchecked, or nil.
func (p *printer) unchecked(e query.Expr) *db.Column {
	column, isColumn := e.(*query.Column)
	if !isColumn || p.emulator != nil || !e.Type().IsInteger() && !e.Type().IsFloat() {
		return nil
	}
	for relation := column.Source.Of; ; {
		switch of := relation.(type) {
		case *query.Scan:
			table := p.relationOf(of.Table)
			stored := table.Columns[column.Index]
			if p.load(of, table, column.Index).Text == p.dialect.Load(stored.SQL, stored.Column, db.MisfitsAreNull).Text {
				return nil
			}
			return stored.Column
		case *query.Select:
			return p.unchecked(of.Outputs[column.Index])
		case *query.With:
			relation = of.Body
		case *query.CommonTable:
			relation = of.Query
		default:
			return nil
		}
	}
}

// checked makes the misfits in a printed column null, if its table has not.
func (p *printer) checked(column *query.Column, printed db.SQL) db.SQL {
	if slices.Contains(p.leftUnchecked, query.Expr(column)) {
		return printed
	}
	if stored := p.unchecked(column); stored != nil {
		return p.dialect.Load(printed, stored, db.MisfitsAreNull)
	}
	return printed
}

// leavingUnchecked prints something in which some expressions, where they are columns, are not checked.
func (p *printer) leavingUnchecked(exprs []query.Expr, write func() db.SQL) db.SQL {
	defer func(outer []query.Expr) { p.leftUnchecked = outer }(p.leftUnchecked)
	p.leftUnchecked = exprs
	return write()
}

// condition prints a WHERE or an ON, in which false is as good as null. So a comparison can have its columns unchecked, where an index
// serves them, with a test for misfits beside it.
func (p *printer) condition(e query.Expr) db.SQL {
	var operands []query.Expr
	isEquality := true
	switch e := e.(type) {
	case *query.Subquery:
		operands = e.Args
	case *query.Form:
		switch {
		case e.Op == query.And || e.Op == query.Or:
			parts := make([]db.SQL, len(e.Args))
			for i, arg := range e.Args {
				parts[i] = p.condition(arg)
			}
			return balanced(e.Op, parts)
		case e.Op == query.In:
			operands = e.Args[:1]
		case e.Op.IsComparison():
			operands, isEquality = e.Args, e.Op == query.Equal
		}
	}
	var columns []query.Expr
	for _, operand := range operands {
		if call, isCall := operand.(*query.Call); isCall && call.Func.Name == "cast" && call.Type() == datum.TypeBigint &&
			call.Args[0].Type() == datum.TypeInteger {
			operand = call.Args[0]
		}
		if p.unchecked(operand) != nil {
			columns = append(columns, operand)
		}
	}
	printed := p.leavingUnchecked(columns, func() db.SQL { return p.expr(e) })
	if isEquality && len(columns) > 0 { // a misfit can equal only another
		columns = columns[1:]
	}
	for _, column := range columns {
		printed = db.Format("(? AND ? IS NOT NULL)", printed, p.expr(column))
	}
	return printed
}

// sortRows prints the ORDER BY of a Select. An index has the misfits last, and so serves a sort that has the nulls there.
func (p *printer) sortRows(q *query.Select) db.SQL {
	var keys []query.Expr
	for _, sort := range q.OrderBy {
		if sort.Descending == sort.NullsFirst {
			keys = append(keys, sort.Expr)
		}
	}
	return p.leavingUnchecked(keys, func() db.SQL { return p.orderBy(p.naturalSorts(q), false) })
}
