package printer

import (
	"slices"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
	"github.com/tranquil/tranquil/internal/value"
)

// cell says where a column of the query's result comes from: a column of the engine's, or a computation over several.
type cell struct {
	of      datum.Type
	column  int
	compute computation
}

type computation func(db.Row) (datum.Value, error)

// AppendCell appends, as JSON, one column of the query's result for a row of the engine's.
func (t *Template) AppendCell(dst []byte, row db.Row, index int) ([]byte, error) {
	c := &t.cells[index]
	if c.compute == nil {
		return t.dialect.AppendResult(dst, row, c.column, c.of)
	}
	v, err := c.compute(row)
	if err != nil {
		return dst, err
	}
	return value.AppendJSON(dst, datum.Export(c.of, v)), nil
}

// plan gives what the engine must select for the result's columns. Go computes those that the engine cannot, and those with
// decimals, whose places the engine would choose otherwise.
func (p *printer) plan(outputs []query.Expr) (selected []query.Expr) {
	for _, output := range outputs {
		c := cell{of: output.Type(), column: len(selected)}
		if p.emulator != nil && (c.of == datum.TypeNumeric || !p.canPrint(output)) {
			c.compute = p.computation(output, &selected)
		} else {
			selected = append(selected, output)
		}
		p.cells = append(p.cells, c)
	}
	if selected == nil {
		return []query.Expr{&query.Const{Of: datum.TypeBoolean}}
	}
	return selected
}

func (p *printer) canPrint(e query.Expr) bool {
	refusal, growth := p.refusal, p.growth
	defer func() { p.refusal, p.growth = refusal, growth }()
	p.expr(e)
	return p.refusal == nil
}

// computation computes an expression in Go as far down as it can, and adds the rest to what the engine selects.
func (p *printer) computation(e query.Expr, selected *[]query.Expr) computation {
	operands := func() (all []computation) {
		for _, operand := range query.Operands(e) {
			all = append(all, p.computation(operand, selected))
		}
		return all
	}
	switch e := e.(type) {
	case *query.Const:
		return func(db.Row) (datum.Value, error) { return e.Value, nil }
	case *query.Form:
		if e.Op.Orders() && e.Args[0].Type().IsEnum() { // only the engine knows the order of its labels
			break
		}
		args := operands()
		return func(row db.Row) (datum.Value, error) {
			return e.Eval(func(i int) (datum.Value, error) { return args[i](row) })
		}
	case *query.Call:
		constants := make([]datum.Value, len(e.Args))
		for i, arg := range e.Args {
			if constant, isConst := arg.(*query.Const); isConst {
				constants[i] = constant.Value
			}
		}
		if eval, _ := e.Func.Prepare(constants); eval != nil { // the resolver has checked the constants
			args := operands()
			return func(row db.Row) (_ datum.Value, err error) {
				values := make([]datum.Value, len(args))
				for i, arg := range args {
					if values[i], err = arg(row); err != nil {
						return nil, err
					}
				}
				return eval(values)
			}
		}
	}
	column := slices.IndexFunc(*selected, func(other query.Expr) bool { return query.Same(other, e) })
	if column < 0 {
		column, *selected = len(*selected), append(*selected, e)
	}
	emulator, of := p.emulator, e.Type() // a Template must not keep the printer, which has one call's values
	return func(row db.Row) (datum.Value, error) { return emulator.Value(row, column, of) }
}
