package db

import (
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
)

// QueryDialect spells the query language, which is PostgreSQL's SELECT, in one engine's SQL. Each
// engine chooses how to represent each of the language's types. Package printer writes the rest of a statement.
type QueryDialect interface {
	// HasLateral reports whether a subquery in FROM may use the columns to its left.
	HasLateral() bool
	// Emulator is nil if the engine has all of the language.
	Emulator() QueryEmulator
	// Column is a column as the language sees it.
	Column(column *Column) query.TableColumn

	// Load converts a stored value to the representation of its column's type.
	Load(stored SQL, column *Column, misfits Misfits) SQL
	// JoinsSlowly reports whether the engine can join on a loaded column only by comparing every pair of
	// rows, unless the column's table is fenced.
	JoinsSlowly(column *Column) bool
	// Narrow is a condition on a stored value that cannot fail, and that holds wherever the loaded value
	// compares so with a bound. It lets an index serve where Load hides it. It may be empty.
	Narrow(stored SQL, column *Column, op query.Op, bound *query.Const) SQL

	// Const binds a constant.
	Const(constant *query.Const) SQL
	// Key is an expression in the form in which = is the language's, and so is < if ordered is set.
	Key(expression SQL, of datum.Type, ordered bool) SQL
	// Compare applies a comparison to two keys.
	Compare(left SQL, op query.Op, right SQL) SQL
	// In tests keys against the rows of a subquery in brackets, and InList tests one against a list.
	In(keys []SQL, subquery SQL) SQL
	InList(key SQL, items []SQL) SQL
	// Scalar is the value of a subquery in brackets with one column, c1. It fails if there are several rows.
	Scalar(subquery SQL) SQL

	// Call applies a scalar function to its arguments, which are already printed.
	Call(call *query.Call, args []SQL) SQL
	// Aggregate applies an aggregate or a window function.
	Aggregate(call *query.Aggregate, printed AggregateSQL) SQL
	// Rows is an item of FROM for a set function. Its columns are c1, c2 and so on, and the last numbers the rows.
	Rows(call *query.Call, args []SQL, alias string) SQL

	// AppendResult appends a cell of a result, as Row.AppendJSON would if the engine had its type.
	AppendResult(dst []byte, row Row, column int, of datum.Type) ([]byte, error)
	// Explain words a failure of a printed statement for the agent that wrote the query.
	Explain(err error) error
}

// QueryEmulator is for an engine that has only a part of the language, and to which no function can be added. Package printer
// then writes FULL JOIN, FILTER, NULLS FIRST and VALUES in other ways.
//
// Any method of such a QueryDialect gives empty SQL for what it cannot make give PostgreSQL's answer. The printer then computes
// that in Go if it stands in the result's own columns, and refuses the query if not.
type QueryEmulator interface {
	// SeesOuterColumns reports whether a subquery in FROM may use the columns of enclosing queries.
	SeesOuterColumns() bool
	// Sort is the terms of ORDER BY for a key. If isRange is set the key is an integer, and must stay one term.
	Sort(key SQL, sort query.Sort, isRange bool) SQL
	// Sortable is a key that fails if it is too long for the engine to sort by.
	Sortable(key SQL, of datum.Type) SQL
	// Digest is a comma and a further term of GROUP BY, which tells long keys apart. It is empty if the engine needs none.
	Digest(key SQL, of datum.Type) SQL
	// Widen makes a column of a recursive query's start able to hold any value of its type.
	Widen(expression SQL, of datum.Type) SQL
	// RowsColumn is a column of what Rows gave for a call.
	RowsColumn(call *query.Call, args []SQL, alias string, index int) SQL
	// Value reads a cell of a result.
	Value(row Row, column int, of datum.Type) (datum.Value, error)
}

// Misfits says what becomes of a stored value that is not of its column's type, on an engine that allows one.
type Misfits uint8

const (
	// MisfitsAreNull never fails, and so may meet hidden rows.
	MisfitsAreNull Misfits = iota
	// MisfitsMayPass is MisfitsAreNull, except where that would keep an index or a join from using the column. What it gives can be
	// loaded again. A misfit that passes equals no proper value.
	MisfitsMayPass
	// MisfitsFail ends the statement with an error that names the column.
	MisfitsFail
)

// AggregateSQL holds the printed parts of an aggregate.
type AggregateSQL struct {
	// Args starts with DISTINCT if the call has it.
	Args []SQL
	// OrderBy and Clauses are each empty or start with a space. Clauses holds FILTER and OVER.
	OrderBy, Clauses SQL
	// Filter is set only for a QueryEmulator. Its Args are neither keys nor marked DISTINCT, and its Clauses hold only OVER.
	Filter SQL
}
