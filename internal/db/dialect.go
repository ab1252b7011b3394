package db

import (
	"time"

	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// Dialect writes the pieces of SQL that differ between engines. A method may repeat a piece that it is given. No piece
// that it returns can fail on any row, except as Tolerance says, since an error could reveal a row that the caller may not see.
type Dialect interface {
	// Name is "sqlite", "postgres" or "mysql", as in file names such as x.sqlite.sql.
	Name() string
	Syntax() lex.Syntax
	// Query spells the language in which agents write queries.
	Query() QueryDialect

	// IsCatalogue reports whether a relation is one of the database's catalogues or statistics.
	IsCatalogue(name TableName) bool
	// IsUnsafeFunction reports whether a built-in function, named in lower case, can get around access rules: it runs SQL, or
	// reads files, catalogues or statistics.
	IsUnsafeFunction(name string) bool
	Tolerance() Tolerance

	// Null is a NULL of a column's type that touches no table.
	Null(column *Column) SQL
	// Cast converts an expression to a column's type.
	Cast(expression SQL, column *Column) SQL
	// AsText converts an expression to text, and bytes to base64.
	AsText(expression SQL, of value.Type) SQL
	// Fence is a clause that ends a subquery and makes it an optimization fence: the planner cannot move an outer
	// condition into it, where that would run on rows that the subquery filters out.
	Fence() SQL
	// Seldom is a condition on an expression that the planner expects about one row in 25 to pass, whatever the statistics. It is
	// empty if the planner needs no help to start from a selective test.
	Seldom(expression SQL) SQL
	// Comparable converts an expression to a form that compares and sorts correctly, however its values are stored.
	// Apply it to both sides. It keeps indexes usable where it can.
	Comparable(expression SQL, of value.Type) SQL
	// Verbatim converts an expression, or each item of a list, to text that = compares byte for byte.
	Verbatim(expression SQL, of value.Type) SQL
	// Normalize returns a text as it would be read back from a column of this type that is not Loose. For example, a
	// UUID may come back in lower case.
	Normalize(text string, of value.Type) string
	// Ordered is a term of ORDER BY under which every engine gives the same order: text by code
	// point, and nulls as the greatest values.
	Ordered(expression SQL, column *Column, descending bool) SQL
	// SortKey is the value by which Ordered sorts. It can be selected, bound again and compared without loss. A column with no
	// Declared type stands for a computed value, such as a Sum.
	SortKey(expression SQL, column *Column, descending bool) SQL
	// Ranked is like Comparable, but sorts as Ordered does, unless it is an enum. It is for < and >.
	Ranked(expression SQL, column *Column) SQL
	// GroupKey is Ranked for GROUP BY and DISTINCT. It keeps text that is stored in place of a number apart from null.
	GroupKey(expression SQL, column *Column) SQL
	// Grouping is the terms of GROUP BY for a GroupKey.
	Grouping(key SQL, column *Column) SQL
	// Extreme is the aggregate "min" or "max", in the order of Ordered.
	Extreme(function string, expression SQL, column *Column) SQL
	// In tests whether an expression is in a list. Where it can, the SQL text is the same for any length, so that one
	// prepared statement serves.
	In(expression SQL, of value.Type, items value.List) SQL
	// FromText converts text that Tranquil wrote with value.String back to a column's type.
	FromText(text SQL, column *Column) SQL
	// CheckFits returns an error if a column cannot store a value of its Type unchanged. The error reads as the rest of a
	// sentence about the value.
	CheckFits(v value.Value, column *Column) error

	// Matches tests an expression's text against a regular expression in Go's syntax. The error says
	// what in the pattern the engine cannot do.
	Matches(expression SQL, pattern string, ignoreCase bool) (SQL, error)
	// HasAll tests that an array or JSON array holds each item.
	HasAll(expression SQL, column *Column, items value.List) SQL
	// Size is the length of an array or JSON array, and null for anything else.
	Size(expression SQL, column *Column) SQL
	// Member is the value at a path in a JSON document. A step is a member's name or, in an array, an index from 0. With
	// KindText, KindDecimal or KindBool it is null unless the value is a string, a number or a boolean. With KindJSON it is any
	// value but JSON's null.
	Member(document SQL, column *Column, path []string, as value.Kind) SQL
	// PeriodStart is the moment at which the period that holds a time starts in a zone, as a timestamp in UTC. A time with no
	// zone is read as UTC.
	PeriodStart(expression SQL, column *Column, period Period, zone *time.Location) SQL
	// HasWord tests, by a full-text index, whether the row with an alias holds a word. skipped holds for a word that the index
	// never records, such as "the". It is empty if the word is surely not one of those.
	HasWord(index TextIndex, alias SQL, word string) (found, skipped SQL)
	// AsFloat is a decimal as the nearest float, or as an infinity if it is too large for one.
	AsFloat(expression SQL) SQL
	// Mask is a way to hide most of a value while showing that it exists.
	Mask(expression SQL, mask Mask) SQL
	// Without removes members from a JSON expression: those in names at any depth, and those at paths, which pass
	// through arrays.
	Without(expression SQL, column *Column, names []string, paths [][]string) SQL
	// Sum and Average aggregate a number, exactly where it is an integer or a decimal. A sum of integers may be a decimal.
	Sum(expression SQL, of value.Type) SQL
	Average(expression SQL, of value.Type) SQL

	// SerialKey is the column definition of an auto-numbered 64-bit primary key that never reuses a number.
	SerialKey() string
	// Aliased starts an UPDATE or a DELETE of a table under an alias. It is empty if the engine cannot be given one.
	Aliased(verb Verb, table TableName, alias SQL) SQL
	// DefaultRow follows INSERT INTO and a table, to insert a row that has only defaults.
	DefaultRow() SQL
	// LastSerial is a query for the number that the transaction's last INSERT generated. It is empty if INSERT has RETURNING.
	LastSerial() SQL
	// RowsWritten is a query for a number that grows with each row that the transaction writes, in triggers too.
	RowsWritten() SQL
	// HasOneWriter reports whether write transactions run one at a time, so that what one reads cannot make another fail.
	HasOneWriter() bool
	// Store gives the engine's SQL for Tranquil's own tables.
	Store() StoreDialect
}

// Tolerance lists what an engine can evaluate on any row without an error. A statement that uses nothing else needs no
// Fence, since no error can reveal a hidden row.
type Tolerance struct {
	// Operators and Functions cannot fail, apart from Hazards. Functions are in lower case.
	Operators, Functions []string
	// Casts says that no cast fails.
	Casts bool
	// Subqueries says that a scalar subquery with several rows is not an error.
	Subqueries bool
	// Patterns says that a LIKE pattern that ends in its escape character is not an error.
	Patterns bool
	// PatternBytes is the length of the longest LIKE pattern that is safe on any text. Zero stands for the usual length.
	PatternBytes int
	// FailsToMatch reports whether Dialect.Matches may fail with a pattern, on a text that takes too many steps. It may be nil.
	FailsToMatch func(pattern string) bool
	// FailingTrim says that TRIM can fail if it is told what to remove.
	FailingTrim bool
	// FailingWithout says that Dialect.Without can fail on a very large document.
	FailingWithout bool
	// FailsToConvert reports whether a bound value may raise an error when it is combined with a column, and only once a row
	// gets that far. It is nil if the engine converts such values before it reads any row.
	FailsToConvert func(bound value.Value, column *Column) bool
	// Uncut is a value of a column that MayBeCut, and fails if it was. It is nil if the engine has no such column.
	Uncut func(SQL) SQL
	// LateAliases says that WHERE cannot refer to an alias in the select list, so that list is computed only for rows
	// that pass.
	LateAliases bool
	// InnerOrder says that the planner never drops a subquery's ORDER BY.
	InnerOrder bool
	// DropsOrder says that the planner may drop the ORDER BY of any subquery that is not fenced.
	DropsOrder bool
	// BuildsIndexes says that a join may index a table that has no fitting index, by all the stored columns that it reads.
	BuildsIndexes bool
	// SearchesBranches says that an OR may be answered by one search for each branch, which gives the rows branch by branch.
	SearchesBranches bool
	// SumsOverflow says that sum can overflow on the way to a total that fits, and so fails in some orders only.
	SumsOverflow bool
	// EagerKeys says that the planner may compute a sort key or a constant for a row that a condition with a subquery later
	// filters out, and that only a fence stops it.
	EagerKeys bool
	// StaleEqualities says that the planner may take an equality in WHERE to hold in the rows where a grouping set leaves its column
	// null, and so skip a sort or a DISTINCT. Only a fence keeps a rule's equalities from it.
	StaleEqualities bool
	// StrictWrites says that in a statement that writes or is recursive, any implicit conversion can fail.
	StrictWrites bool
	// EagerColumns says that a join may compute a virtual column for rows that a condition with a subquery later filters
	// out.
	EagerColumns bool
	// ListsAreSubqueries says that Dialect.In reads its list with a subquery.
	ListsAreSubqueries bool
	// TextQueries holds the functions that parse the operand of a full-text match. Each has a test for texts on which it
	// surely does not fail.
	TextQueries map[string]func(text string) bool
	// Hazards are the exceptions to Operators and Functions.
	Hazards []Hazard
	// LateSorting is an always-true condition that stops the planner from computing sort keys before joins, on rows that
	// may be hidden. It is empty if the planner never does that.
	LateSorting SQL
}

// Hazard is a case in which an otherwise safe operator or function fails on some values of a column, usually through an
// implicit cast.
type Hazard struct {
	Affects func(*Column) bool
	// Partners are the kinds of column or bound value that trigger it when combined with the column. PartnerWords are
	// the types and functions that give such a value. If both are empty, no partner is needed.
	Partners     []value.Kind
	PartnerWords []string
	// Words are the keywords, functions and operators in which it can occur. If it is empty, it can occur in any.
	Words []string
}

// Period is a unit of the calendar, by its English name. A week starts on Monday.
type Period string

// Periods lists them all.
var Periods = []Period{"hour", "day", "week", "month", "quarter", "year"}

// Mask is a way to show that a value exists, and little of it.
type Mask string

// The masks.
const (
	MaskFixed Mask = "fixed" // ****
	MaskEmail Mask = "email" // a***@example.com, or **** for text that is not one plain address
	MaskLast4 Mask = "last4" // ****1234, or **** for four characters or fewer
)
