package db

import (
	"time"

	"github.com/tranquil/tranquil/internal/value"
)

// TableKind classifies a Table.
type TableKind string

// The kinds of relation.
const (
	PlainTable       TableKind = "table"
	View             TableKind = "view"
	MaterializedView TableKind = "materialized view"
	// Partition also stands for a table that inherits from another.
	Partition TableKind = "partition"
	// VirtualTable also stands for a foreign table, and for the tables in which a virtual one keeps its data.
	VirtualTable TableKind = "virtual table"
)

// Table is a relation.
type Table struct {
	TableName
	// InDatabase says that its Schema is the name of the whole database, which a copy does not keep.
	InDatabase bool
	Kind       TableKind
	Comment    string
	Columns    []*Column
	// Key is the primary key's columns, in its order. It may be empty.
	Key []string
	// KeyRepeats says that Key may not be unique, because other tables inherit from this one.
	KeyRepeats bool
	// ReusesKeys says that the database may give a deleted row's key to a new row.
	ReusesKeys bool
	// ConflictClause is the clause that must follow INSERT or UPDATE to make a constraint violation an error. It is empty
	// unless the table is declared to replace or ignore conflicting rows.
	ConflictClause SQL
	References     []Reference
	// Indexes holds the columns of each index that covers the whole table, the key's included.
	Indexes [][]string
	// Orders holds all the columns that each index mentions, also in an expression or a WHERE. Its partitions' indexes count too.
	Orders [][]string
	// Layout names the columns, other than the key, by which the rows are stored, as those of a partition key are.
	Layout []string
	// Uniques holds the columns of each unique index that covers the whole table and has no expression.
	Uniques [][]string
	// TextIndexes holds the ways to find the table's rows by a word.
	TextIndexes []TextIndex
	// Constraints holds the checks, the unique indexes and the exclusion constraints.
	Constraints []Constraint
	// DependsOn names the relations whose rows this one shows or copies: those that a view selects
	// from, a partition's parent, a full-text table's content.
	DependsOn []TableName
	// Query is what a View or a MaterializedView selects, in the engine's SQL.
	Query string
	// Ambiguity is a part of Query, or of a view beneath it, that the database could silently get wrong. It may be nil.
	Ambiguity *StatementError
	// SortsEarly says that Query has a join or a subquery, before which the database may compute the sort keys of a statement on it.
	SortsEarly bool
	// SortsLongText says that Query, or a view beneath it, has a key that needs more room than the database's sorts usually have.
	SortsLongText bool
	// MayLose says that Query can lose a value with only a warning, other than in a column that MayBeCut. LosesEarly says that it can
	// do so before a condition on the view has passed over the row, and LosesUnfiltered before even its own conditions have.
	MayLose, LosesEarly, LosesUnfiltered bool
	// Calls names the user-defined functions, and the built-in ones that run SQL, that a view uses.
	Calls []string
	// CallsOnWrite names the user-defined functions that the table's defaults, checks and trigger conditions use.
	CallsOnWrite []string
	// Obstacles are the reasons for which the database would refuse to read or write the table.
	Obstacles []Obstacle
	// Triggers includes rules that rewrite a write.
	Triggers []Trigger
	// ToSeeTriggers is the GRANT without which the database hides the table's triggers. It is empty if Triggers is complete.
	ToSeeTriggers string
	// RowSecurity is the zero value if the database hides none of its rows.
	RowSecurity RowSecurity
}

// String names the table in a way that holds in a copy of its database too, and so may be stored.
func (t *Table) String() string {
	if t.InDatabase {
		return t.Name
	}
	return t.TableName.String()
}

// IsView reports whether the table is a view, materialized or not.
func (t *Table) IsView() bool { return t.Kind == View || t.Kind == MaterializedView }

// Column finds a column by its exact name. It is nil if there is none.
func (t *Table) Column(name string) *Column {
	for _, column := range t.Columns {
		if column.Name == name {
			return column
		}
	}
	return nil
}

// ColumnNames lists the columns in order.
func (t *Table) ColumnNames() []string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return names
}

// Column is one column of a Table.
type Column struct {
	Name string
	Type value.Type
	// Declared is the type in this engine's SQL.
	Declared string
	Comment  string
	NotNull  bool
	// MaxLength is the most characters that the type holds, or 0.
	MaxLength int
	// Precision is the most digits that a decimal type holds, those of its scale included, or 0.
	Precision int
	// Loose says that = can match different texts in the column, or in its items if it is an array: it ignores letter
	// case or trailing spaces, or reads text as a number.
	Loose bool
	// LooseByDefault says that the column is Loose because the engine's text usually is, and not by its designer's choice. A key
	// in it is matched exactly.
	LooseByDefault bool
	// Grain is the smallest step of time that the type holds, on an engine whose usual types drop fractions of a second.
	Grain time.Duration
	// SortedBytes is how much of a value a sort looks at, if the column can hold a longer one. Otherwise it is 0.
	SortedBytes int
	// Composite says that the type is a row of fields, with which a bound text can be compared only after FromText.
	Composite bool
	// Lexemes says that the column holds the words of a text, prepared for full-text search, as a tsvector does.
	Lexemes bool
	// Collation is a quoted name to put after COLLATE. It is empty if the column has none, or if it is not known.
	Collation string
	// HasDefault says that an INSERT may leave the column out and still fill it.
	HasDefault bool
	// DefaultCalls says that the default calls a function, as one for a random id does.
	DefaultCalls bool
	// Default is the default in the engine's SQL, if it is a constant.
	Default string
	// DefaultExpression is any default in the engine's SQL, on an engine that has a Dialect.LastSerial.
	DefaultExpression string
	// Serial says that the database generates increasing numbers for this column.
	Serial bool
	// Returned is what RETURNING must list to get the value that an Instead trigger stores. It is empty if the name serves.
	Returned SQL
	// Generated says that the column can never be written.
	Generated bool
	// Expression is what a generated column computes, in the engine's SQL, and Sources are the columns that it reads.
	Expression string
	Sources    []string
	// Virtual says that the Expression is computed on each read, and so may fail on a stored row.
	Virtual bool
	// MayBeCut says that the column is a view's list of a group's values, which the database cuts at a limit with only a warning.
	MayBeCut bool
	// FailsInScan says that the Expression of a Virtual column can raise an error, and that a query which reads the column computes
	// it for each row that it scans, before any condition.
	FailsInScan bool
}

// IsExact reports whether two values that compare equal also look the same, as 1.0 and 1.00, 0 and -0, or a and A may not.
func (c *Column) IsExact() bool {
	switch kind := c.Type.Kind; kind {
	case value.KindInt, value.KindBool, value.KindText, value.KindUUID, value.KindBytes:
		return !c.Loose
	default:
		return kind.IsTime() || c.Type.HasScale || c.Type.Labels != nil
	}
}

// TextIndex is a full-text index that is kept up to date, or a column of Lexemes.
type TextIndex struct {
	// Columns are those whose words it holds.
	Columns []string
	// Source is what Dialect.HasWord searches, in the engine's SQL.
	Source string
	// Language names the way in which it splits text into words.
	Language string
	// Key is the column by which an index that is a table of its own refers to a row.
	Key string
}

// Constraint is a check, a unique index or an exclusion constraint.
type Constraint struct {
	Name string
	// Columns lists every column that it depends on, including those in its expressions and its WHERE.
	Columns []string
}

// Reference is a foreign key.
type Reference struct {
	Columns       []string
	Target        TableName
	TargetColumns []string
	// ChangesOnDelete and ChangesOnUpdate say that deleting or updating the target row changes the referring rows, by
	// CASCADE, SET NULL or SET DEFAULT.
	ChangesOnDelete, ChangesOnUpdate bool
	// DeletesOnDelete says that the action on delete is CASCADE.
	DeletesOnDelete bool
	// ComputesVirtual says that the database computes the referring rows' virtual columns when their target is deleted or its key
	// changes, whatever the action.
	ComputesVirtual bool

	// collations holds the target's collation for each column whose own would compare differently.
	collations map[string]string
}

// Trigger is code that the database runs upon a write.
type Trigger struct {
	Name                         string
	OnInsert, OnUpdate, OnDelete bool
	// Instead says that it runs in place of the write.
	Instead bool
	// Function is the routine that it runs, on an engine whose triggers have one. It is empty for a rule, which runs as its table's owner.
	Function string
	// Body is its source, or that of its function, in which to look for the names of tables.
	Body string
	// Assigns names the columns to which it gives a value. It is known for an Instead trigger, where RETURNING shows that
	// value, and on an engine that has a Dialect.LastSerial.
	Assigns []string
	// Columns is the list in UPDATE OF. If it is empty, an update of any column fires the trigger.
	Columns []string
	// Arguments are the texts that it passes to its function.
	Arguments []string
	// Foreign says that its function is not written in SQL, so Body does not tell what it does.
	Foreign bool
}
