package rewrite

import (
	"slices"

	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// target parses the name of the table that a statement writes. It is never a CTE.
func (r *rewriter) target() *relation {
	r.at++
	if r.accept("OR") {
		r.at++
	}
	r.accept("INTO", "FROM")
	name := r.name()
	if r.accept(".") {
		name = r.name()
	}
	return &relation{name: name, columns: r.stored(name)}
}

func (r *rewriter) insert() {
	table := r.target()
	if r.accept("AS") {
		table.name = r.name()
	}
	targets := slices.DeleteFunc(slices.Clone(table.columns), func(column *operand) bool { return column.origin.Generated })
	if r.is("(") {
		targets = nil
		for _, name := range r.names() {
			targets = append(targets, named(table.columns, name))
		}
	}
	if r.accept("DEFAULT") {
		r.expect("VALUES")
	} else {
		r.storeAll(r.query(queryUse{}), targets)
	}
	r.scope.tables = []*relation{table, {name: "excluded", columns: table.columns}}
	for r.accept("ON") {
		for !r.accept("DO") { // the conflict target must match its index, so it is not rewritten
			r.skip()
		}
		if !r.accept("NOTHING") {
			r.expect("UPDATE")
			r.expect("SET")
			r.assignments(table)
			r.where()
		}
	}
	r.scope.tables = r.scope.tables[:1]
}

// updateOrDelete parses an UPDATE or a DELETE.
func (r *rewriter) updateOrDelete() {
	table := r.target()
	r.addTable(table)
	if r.accept("SET") {
		r.afterFrom(func() { r.assignments(table) })
	}
	r.where()
	r.orderAndLimit(nil)
	r.scope.tables = r.scope.tables[:1]
}

func (r *rewriter) assignments(table *relation) {
	for more := true; more; more = r.accept(",") {
		var targets []*operand
		if r.is("(") {
			for _, name := range r.names() {
				targets = append(targets, named(table.columns, name))
			}
		} else {
			targets = append(targets, named(table.columns, r.name()))
		}
		r.accept("=", "==")
		r.calculatedFrom = nil
		values := r.expression().items()
		r.storeAll(values, targets)
		for i := 0; i < len(values) && len(values) == len(targets); i++ {
			if targets[i] != nil {
				r.keepStray(values[i], table, targets[i])
			}
		}
	}
}

// storeAll converts the values of a write to the forms in which their columns store them.
func (r *rewriter) storeAll(values, columns []*operand) {
	for i := 0; i < len(values) && len(values) == len(columns); i++ {
		if columns[i] != nil {
			r.store(values[i], columns[i].origin)
		}
	}
}

func (r *rewriter) store(o *operand, column *storage.Column) {
	if o.to == 0 && o.star == nil {
		for _, branch := range o.branches {
			r.store(branch, column)
		}
		return
	}
	if o.mayOverflow && column.Type.Kind != value.KindFloat {
		r.enclose(o, "tranquil_whole(", ")")
	}
	switch kind := column.Type.Kind; {
	case o.source == asStored, o.source == fromLiteral && o.literal == nil:
		return
	case kind == value.KindDecimal, column.MakesNumbers() && o.isDecimal():
		r.keepDigits(o)
	case kind.IsTime():
		r.countAsText(o)
		r.asText(o) // while the unit of its own column is known
	case kind == value.KindBool, kind == value.KindUUID:
	case !o.of.Kind.IsTime() || o.source == fromFunction && o.isDay() || kind == value.KindJSON:
		return
	}
	r.enclose(o, "tranquil_store(", ", "+lex.Quote(column.Relation)+", "+lex.Quote(column.Name)+")")
}
