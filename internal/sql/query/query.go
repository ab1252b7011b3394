// Package query is the tree of a SELECT that an agent wrote, after every name is resolved and every
// expression typed. Nothing of the agent's text is left in it but constants, which are always bound.
//
// The tree is smaller than SQL. Grouping, windows, DISTINCT ON and the like are each a Select of their
// own over the one before, so that every engine can run each step.
package query

import (
	"github.com/tranquil/tranquil/internal/sql/datum"
)

// Statement is a whole query.
type Statement struct {
	Query Query
	// Names holds a different name for each column of the result.
	Names []string
	// Params holds the value of each Param.
	Params []*Const
	// Scans lists every place at which a table is read.
	Scans []*Scan
}

// Query gives rows: a *Select, *SetOperation, *Values or *With.
type Query interface {
	Relation
	// Types lists the types of its columns.
	Types() []datum.Type
}

// Select filters, computes, groups and sorts.
type Select struct {
	// From and Where may be nil.
	From    From
	Where   Expr
	Outputs []Expr
	// Grouped says that Outputs holds just aggregates, constants, and the keys that GroupBy points at.
	Grouped  bool
	GroupBy  []int
	Distinct bool
	// OrderBy, Limit and Offset are never set on a Select that is Grouped or Distinct. Limit is nil for none.
	OrderBy []Sort
	Limit   *int64
	Offset  int64
}

// SetOperation combines two queries whose columns have the same types.
type SetOperation struct {
	// Op is "UNION", "UNION ALL", "INTERSECT" or "EXCEPT".
	Op          string
	Left, Right Query
}

// UnionAll is the one SetOperation that keeps repeated rows.
const UnionAll = "UNION ALL"

// Values is a list of rows.
type Values struct{ Rows [][]Expr }

// With is a query with common table expressions.
type With struct {
	Tables []*CommonTable
	Body   Query
}

// CommonTable is one entry of a WITH. A Recursive one is a UNION whose right side reads the table itself.
type CommonTable struct {
	Query     Query
	Recursive bool
}

// Types implements Query, as do the next three.
func (q *Select) Types() []datum.Type       { return TypesOf(q.Outputs) }
func (q *SetOperation) Types() []datum.Type { return q.Right.Types() }
func (q *Values) Types() []datum.Type       { return TypesOf(q.Rows[0]) }
func (q *With) Types() []datum.Type         { return q.Body.Types() }

// TypesOf lists the type of each expression.
func TypesOf(exprs []Expr) []datum.Type {
	types := make([]datum.Type, len(exprs))
	for i, e := range exprs {
		types[i] = e.Type()
	}
	return types
}

// From is a *Source or a *Join.
type From interface{ isFrom() }

// Source is a relation at one place in a FROM.
type Source struct {
	Of    Relation
	Types []datum.Type
	// Lateral says that it uses columns of the sources to its left.
	Lateral bool
}

// Columns lists each of the source's columns.
func (s *Source) Columns() []Expr {
	columns := make([]Expr, len(s.Types))
	for i := range columns {
		columns[i] = &Column{Source: s, Index: i}
	}
	return columns
}

// Join joins two parts of a FROM.
type Join struct {
	// Kind is "INNER", "LEFT", "RIGHT" or "FULL".
	Kind        string
	Left, Right From
	// On is nil for a cross join.
	On Expr
}

// The kinds of Join.
const (
	InnerJoin = "INNER"
	LeftJoin  = "LEFT"
	RightJoin = "RIGHT"
	FullJoin  = "FULL"
)

func (*Source) isFrom() {}
func (*Join) isFrom()   {}

// Relation is a *Scan, a Query, a *CommonTable, or the *Call of a set function. Such a function's
// source has one more column than the function, which numbers the rows from 1.
type Relation interface{ isRelation() }

func (*Scan) isRelation()         {}
func (*Select) isRelation()       {}
func (*SetOperation) isRelation() {}
func (*Values) isRelation()       {}
func (*With) isRelation()         {}
func (*CommonTable) isRelation()  {}
func (*Call) isRelation()         {}

// Scan reads the rows of a table that the caller may see. Protect fills in all but its Table.
type Scan struct {
	Table *Table
	// Fenced says that the engine must drop the hidden rows before it evaluates anything but Conditions.
	Fenced bool
	// Sorted says that the fence must give its rows in an order that depends only on what the caller sees.
	Sorted bool
	// Conditions hold for every row that the query uses, and cannot fail. Tested beside the guard's own, they keep their indexes.
	Conditions []Expr
	// Used and Joined say, by column, that the query reads it, and that it equates it with a column of another source.
	Used, Joined []bool
}

// Table is a table as one caller sees it. It has no hidden column.
type Table struct {
	Name    string
	Columns []TableColumn
	// Key points at the columns that tell rows apart. It is empty if there are none, or the caller does not see them as they are.
	Key []int
	// Filtered says that the guard hides some rows.
	Filtered bool
	// OrderTells says that the order in which the engine finds the rows can depend on hidden values.
	OrderTells bool
}

// TableColumn is a column of a Table.
type TableColumn struct {
	Name string
	Type datum.Type
	// Labels are an enum's values.
	Labels []string
	// Scale is the number of a numeric's decimal places, on an engine where every value has the same.
	Scale int
	// IsWide says that a numeric may have more digits than the engine keeps when it rounds or divides.
	IsWide bool
	// IsLong says that a value may be longer than the part of it by which the engine sorts.
	IsLong bool
	// IsExact says that two values that compare equal also look the same.
	IsExact bool
	// JoinTells says that an index which the engine builds for a join would hold a hidden value, if the statement reads the column.
	// JoinIndexes says that the engine may build one, if the statement compares the column for equality.
	JoinTells, JoinIndexes bool
	// MayFail says that just reading the column can fail on a row, as where the database computes it.
	MayFail bool
}
