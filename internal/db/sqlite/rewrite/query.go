package rewrite

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// queryUse says how a query's rows are used.
type queryUse struct {
	// isResult says that they are the statement's result.
	isResult bool
	// cte is the one that they define, if any.
	cte *relation
}

// statement parses a whole statement, and returns the columns of its result.
func (r *rewriter) statement() []*operand {
	r.with()
	switch {
	case r.is("INSERT", "REPLACE"):
		r.insert()
	case r.is("UPDATE", "DELETE"):
		r.updateOrDelete()
	default:
		return r.query(queryUse{isResult: true})
	}
	if !r.accept("RETURNING") {
		return nil
	}
	columns := r.selectList()
	r.orderAndLimit(nil)
	dropCasts(columns...)
	return columns
}

// afterFrom parses the FROM clause first, and then the list before it, which uses its names.
func (r *rewriter) afterFrom(list func()) {
	start := r.at
	for !r.endsClause() {
		r.skip()
	}
	listEnd := r.at
	if r.accept("FROM") {
		r.from()
	}
	end := r.at
	r.scope.rows = span{listEnd, end}
	r.at = start
	if list(); r.at != listEnd {
		r.unsupported()
	}
	r.at = end
}

func (r *rewriter) where() {
	if r.accept("WHERE") {
		start := r.at
		r.condition()
		r.scope.rows.to, r.scope.where = r.at, span{start, r.at}
	}
}

// query parses a SELECT or VALUES, which may be compound, and returns its columns.
func (r *rewriter) query(u queryUse) []*operand {
	defer r.enter()()
	r.with()
	home := r.scope
	var arms [][]*operand
	start, compares, isSelect := r.at, false, false
	for {
		r.scope, isSelect = &scope{outer: home}, r.is("SELECT")
		if arms = append(arms, r.arm()); len(arms) == 1 && u.cte != nil { // the later arms of a recursive one refer to these
			u.cte.columns = exported(generalized(arms[0]), u.cte.names)
		}
		if !r.accept("UNION", "INTERSECT", "EXCEPT") {
			break
		}
		compares = !r.accept("ALL") || compares
	}
	columns := arms[0]
	if compares {
		columns = r.compared(arms)
	} else if len(arms) > 1 {
		columns = r.stacked(arms)
	}
	var order ordering
	if len(arms) > 1 {
		keys := r.compoundOrder(start, columns, u.cte != nil && u.cte.readers > 0)
		r.scope = &scope{outer: home, reshapesRows: true}
		if order = r.orderAndLimit(columns); !compares {
			order.keys, order.isCompound = keys, true
		}
	} else {
		order = r.orderAndLimit(columns)
	}
	r.keepIndex(span{start, order.end}, columns, order, u.isResult)
	for _, column := range columns {
		column.isLimited = column.isLimited || order.counts != nil
	}
	if u.isResult {
		dropCasts(columns...)
		r.narrowToFirst(order)
	} else if isSelect && order.counts == nil && slices.ContainsFunc(slices.Concat(arms...), r.isRandom) {
		// SQLite would merge the query into its reader, and draw again at each use of the column.
		r.wrap(span{start, r.at}, "", " LIMIT -1 OFFSET 0")
	}
	return columns
}

// generalized copies columns without the properties that later rows of a recursive CTE may not share.
func generalized(columns []*operand) []*operand {
	loose := exported(columns, nil)
	for _, column := range loose {
		column.canonical, column.origin = false, nil
		column.of.HasScale, column.of.Scale = false, 0
	}
	return loose
}

// stacked merges the columns of several VALUES rows or SELECTs.
func (r *rewriter) stacked(rows [][]*operand) []*operand {
	columns := make([]*operand, len(rows[0]))
	for i := range columns {
		var cells []*operand
		for _, row := range rows {
			if i < len(row) {
				cells = append(cells, row[i])
			}
		}
		column := r.oneOf(cells)
		if column.name = cells[0].name; !column.canUncast() {
			column.casts = nil
		}
		for _, cell := range cells {
			if isMixed := column.of.Kind != value.KindDecimal; isMixed && cell.of.HasScale && (cell.uncast || cell.canUncast()) {
				r.refuseLong(cell, "a column that also has other values")
			} else if isMixed && cell.uncast { // beside a float an average is one, as on other engines
				r.round(cell)
			}
			column.uncast = column.uncast || cell.uncast && !column.keepsText
		}
		columns[i] = column
	}
	return columns
}

// compared is stacked for UNION, INTERSECT and EXCEPT, which must find equal values equal.
func (r *rewriter) compared(arms [][]*operand) []*operand {
	for _, cell := range slices.Concat(arms...) {
		if cell.mayHaveFloatError() { // each has a scale of its own
			r.canonicalize(cell)
		}
	}
	columns := r.stacked(arms)
	for _, column := range columns {
		if column.mayBeLong() {
			r.normalize(column)
		} else {
			r.canonicalize(column)
		}
	}
	return columns
}

func (r *rewriter) arm() []*operand {
	if r.accept("VALUES") {
		var rows [][]*operand
		for more := true; more; more = r.accept(",") {
			r.expect("(")
			rows = append(rows, r.expressions())
			r.expect(")")
		}
		columns := r.stacked(rows)
		for i, column := range columns {
			column.name = "column" + strconv.Itoa(i+1)
		}
		return columns
	}
	r.expect("SELECT")
	distinct := r.is("DISTINCT")
	r.accept("DISTINCT", "ALL")
	var columns []*operand
	r.afterFrom(func() { columns = r.selectList() })
	for i := 0; distinct && i < len(columns); i++ {
		r.canonicalize(columns[i])
	}
	r.scope.results = columns
	calls := r.scope.calls
	if r.where(); calls == 1 {
		r.filterExtreme()
	}
	r.scope.reshapesRows = r.scope.reshapesRows || distinct || r.is("GROUP", "HAVING")
	if r.accept("GROUP") {
		r.expect("BY")
		r.terms(func() { r.groupKey(r.term(columns, false)) })
	}
	if r.accept("HAVING") {
		r.asCondition(r.expression())
	}
	for more := r.accept("WINDOW"); more; more = r.accept(",") {
		r.at += len([]string{"name", "AS"})
		r.window()
	}
	return columns
}

func (r *rewriter) selectList() (columns []*operand) {
	for more := true; more; more = r.accept(",") {
		if r.is("*") || r.peek(1).Is(".") && r.peek(2).Is("*") {
			columns = append(columns, r.star()...)
			continue
		}
		column := r.expression()
		if alias := r.alias(); alias != "" {
			column.name = alias
		} else {
			column.name, r.words[r.at-1].unnamed = cmp.Or(column.name, r.written(column.span)), column
		}
		columns = append(columns, column)
	}
	return columns
}

// star is a * in a select list. It is expanded only if one of its columns must be rewritten.
type star struct {
	span
	columns []*operand
	// texts holds an expression for each column.
	texts []string
}

func (r *rewriter) star() []*operand {
	s, only := &star{span: span{from: r.at}}, ""
	if !r.is("*") {
		only = r.name()
		r.at++
	}
	r.at++
	s.to = r.at
	for _, table := range r.scope.tables {
		for _, column := range table.columns {
			if only == "" && slices.Contains(table.merged, fold(column.name)) || only != "" && fold(only) != fold(table.name) {
				continue
			}
			text := db.Ident(column.name).Text
			if table.name != "" {
				text = db.Ident(table.name).Text + "." + text
			}
			s.columns, s.texts = append(s.columns, &operand{name: column.name, typeInfo: column.typeInfo, star: s}), append(s.texts, text)
		}
	}
	return s.columns
}
