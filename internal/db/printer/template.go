package printer

import (
	"reflect"
	"slices"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/query"
	"github.com/tranquil/tranquil/internal/value"
)

// Template is a printed statement without the values of one call. The printer never sees a parameter's value or one that the guard
// binds, but only a hole in its place, so none can pass to another call.
type Template struct {
	// holed has a hole among its Args for each value of the parts.
	holed db.SQL
	parts []part
	// relations holds what was printed for each table, with holes.
	relations map[*query.Table]Relation

	dialect db.QueryDialect
	// cells has one entry for each column of the query's result.
	cells []cell
}

// inputs is what differs between the calls of a template.
type inputs struct {
	params     []*query.Const
	relationOf func(*query.Table) Relation
}

// part is SQL that is made anew for each call. The template serves a call only if the part keeps its text.
type part struct {
	text  string
	write func(inputs) db.SQL
}

// hole stands for a value of the parts, by its position among all of theirs.
type hole struct {
	value.Value
	index int
}

// open prints a part.
func (p *printer) open(write func(inputs) db.SQL) db.SQL {
	printed := write(p.inputs)
	holed := db.SQL{Text: printed.Text}
	for _, arg := range printed.Args {
		holed.Args, p.bound = append(holed.Args, db.Arg{Value: hole{index: len(p.bound)}}), append(p.bound, arg)
	}
	p.parts = append(p.parts, part{printed.Text, write})
	return holed
}

// relationOf is the guard's SQL for a table, with holes.
func (p *printer) relationOf(table *query.Table) Relation {
	relation, known := p.relations[table]
	if known {
		return relation
	}
	relation.From = p.open(func(in inputs) db.SQL { return in.relationOf(table).From })
	relation.Columns = slices.Clone(p.inputs.relationOf(table).Columns)
	for i, column := range relation.Columns {
		if len(column.SQL.Args) > 0 {
			relation.Columns[i].SQL = p.open(func(in inputs) db.SQL { return in.relationOf(table).Columns[i].SQL })
		}
	}
	p.relations[table] = relation
	return relation
}

// Fill gives what Print would for other parameters and another caller's relations, or nil if that would differ in more than its values.
func (t *Template) Fill(params []*query.Const, relationOf func(*query.Table) Relation) *Statement {
	for table, relation := range t.relations {
		if !slices.EqualFunc(relation.Columns, relationOf(table).Columns, func(a, b Column) bool {
			return a.SQL.Text == b.SQL.Text && a.Indexed == b.Indexed && (a.Column == b.Column || reflect.DeepEqual(a.Column, b.Column))
		}) {
			return nil
		}
	}
	values := make([]db.Arg, 0, len(t.parts))
	for _, part := range t.parts {
		printed := part.write(inputs{params, relationOf})
		if printed.Text != part.text {
			return nil
		}
		values = append(values, printed.Args...)
	}
	return t.filled(values)
}

func (t *Template) filled(values []db.Arg) *Statement {
	args := slices.Clone(t.holed.Args)
	for i, arg := range args {
		if h, isHole := arg.Value.(hole); isHole {
			args[i] = values[h.index]
		}
	}
	return &Statement{SQL: db.SQL{Text: t.holed.Text, Args: args}, Template: t}
}
