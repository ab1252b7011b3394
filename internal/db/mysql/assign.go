package mysql

import (
	"context"
	"slices"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// checkInputs refuses a caller's value that a write puts straight into a column that cannot hold it. Even in strict mode the server
// would round, cut or pad it.
func (e *engine) checkInputs(ctx context.Context, statement db.SQL) error {
	if !slices.ContainsFunc(statement.Args, func(arg db.Arg) bool { return arg.Input != "" }) {
		return nil
	}
	s := newSketch(statement)
	schema, err := e.schemaFor(ctx, s)
	if err != nil {
		return err
	}
	var misfits []fault.Field
	columns, args := s.destinations(schema), statement.Args
	for i, token := range s.tokens {
		if token.Kind != lex.Bind {
			continue
		}
		if arg := args[0]; arg.Input != "" && columns[i] != nil {
			if err := e.dialect.checkInput(arg.Value, columns[i]); err != nil {
				misfits = append(misfits, fault.Field{Name: arg.Input, Message: err.Error()})
			}
		}
		args = args[1:]
	}
	if misfits == nil {
		return nil
	}
	return fault.Invalid(slices.Compact(misfits)...)
}

// checkInput is CheckFits for a value whose type need not be the column's.
func (d dialect) checkInput(v value.Value, column *db.Column) (err error) {
	text, isText := v.(value.Text)
	switch of, kind := column.Type, value.KindOf(v); {
	case isText && of.Kind == value.KindBytes:
		v = value.Bytes(text)
	case isText && of.Kind == value.KindJSON:
		v = value.JSON(text)
	case kind == value.KindBool, kind == value.KindBytes, of.Kind == value.KindText, of.Kind == value.KindBytes:
	case of.Kind == value.KindBool: // a TINYINT(1) holds other numbers too
		v, err = value.Convert(v, value.KindInt.Type())
	default:
		v, err = value.Convert(v, of)
	}
	if err != nil {
		return err
	}
	return d.CheckFits(v, column)
}

// destinations gives, by the index of its token, the column in which a write stores a bound value as it is.
func (s *sketch) destinations(schema *db.Schema) map[int]*db.Column {
	var tables []*db.Table
	afterTable := 0
	for _, u := range s.uses {
		if table := schema.Table(inSchema(u.name, schema)); u.written && table != nil {
			tables, afterTable = append(tables, table), u.end()
		}
	}
	found := map[int]*db.Column{}
	assign := func(name string, expression [2]int) {
		var columns []*db.Column
		for _, table := range tables {
			if column := findColumn(table, name); column != nil && !slices.Contains(columns, column) {
				columns = append(columns, column)
			}
		}
		if len(columns) == 1 {
			s.eachPassed(expression, func(bind int) { found[bind] = columns[0] })
		}
	}
	if len(tables) == 1 && s.is(s.main, "INSERT", "REPLACE") {
		names, next := s.insertedNames(tables[0], afterTable)
		for _, row := range s.insertedRows(next) {
			for i := 0; i < min(len(row), len(names)) && !s.is(row[i][1]-1, "*"); i++ {
				assign(names[i], row[i])
			}
		}
	}
	for at := s.find(s.main, "SET", "KEY"); at >= 0; at = s.find(at+1, "SET", "KEY") {
		for _, item := range s.listFrom(at+1, "WHERE", "ORDER", "LIMIT", "RETURNING", "ON", "AS") {
			if equals := slices.IndexFunc(s.tokens[item[0]:item[1]], func(t lex.Token) bool { return t.Is("=") }); equals > 0 {
				assign(s.at(item[0]+equals-1).Unquoted(), [2]int{item[0] + equals + 1, item[1]})
			}
		}
	}
	return found
}

// insertedNames gives the columns that an INSERT fills, and the index after their list.
func (s *sketch) insertedNames(table *db.Table, afterTable int) (names []string, next int) {
	if !s.is(afterTable, "(") || s.is(afterTable+1, "SELECT", "WITH") {
		return table.ColumnNames(), afterTable
	}
	items, next := s.items(afterTable)
	for _, item := range items {
		names = append(names, s.at(item[1]-1).Unquoted())
	}
	return names, next
}

// insertedRows gives the items of each row of VALUES, or of each select list, from an index on.
func (s *sketch) insertedRows(from int) (rows [][][2]int) {
	for next, isMore := from, s.is(from, "VALUES", "VALUE"); isMore; isMore = s.is(next, ",") {
		if s.is(next+1, "ROW") {
			next++
		}
		var row [][2]int
		row, next = s.items(next + 1)
		rows = append(rows, row)
	}
	for at := s.find(from, "SELECT"); at >= 0; at = s.find(at+1, "SELECT") {
		if s.is(at+1, "DISTINCT", "ALL") {
			at++
		}
		rows = append(rows, s.listFrom(at+1, "FROM", "WHERE", "UNION", "INTERSECT", "EXCEPT", "ORDER", "LIMIT", "RETURNING", "ON"))
	}
	return rows
}

// eachPassed calls visit for each bound value that an expression, which may have an alias, can give unchanged.
func (s *sketch) eachPassed(expression [2]int, visit func(bind int)) {
	first, end := expression[0], expression[1]
	if s.is(end-2, "AS") {
		end -= 2
	}
	if s.is(first, "COALESCE", "IFNULL") {
		first++
	}
	if s.is(first, "(") {
		if operands, next := s.items(first); next == end && !s.is(first+1, "SELECT", "WITH") {
			for _, operand := range operands {
				s.eachPassed(operand, visit)
			}
		}
	} else if s.at(first).Kind == lex.Bind && (end == first+1 || end == first+2 && isName(s.at(first+1))) {
		visit(first)
	}
}

// items gives the range of each item in the brackets that open at an index, and the index after them.
func (s *sketch) items(open int) (items [][2]int, next int) {
	if items = s.listFrom(open + 1); len(items) == 0 {
		return nil, open + 2
	}
	return items, items[len(items)-1][1] + 1
}

// listFrom gives the range of each item from an index on, up to one of some words, a closing bracket or the end.
func (s *sketch) listFrom(start int, ends ...string) (items [][2]int) {
	for i, depth := start, 0; ; i++ {
		depth += nesting(s.at(i))
		isEnd := i >= len(s.tokens) || depth < 0 || depth == 0 && (s.is(i, ";") || s.is(i, ends...))
		if i > start && (isEnd || depth == 0 && s.is(i, ",")) {
			items, start = append(items, [2]int{start, i}), i+1
		}
		if isEnd {
			return items
		}
	}
}
