package db

import (
	"slices"
	"strings"
)

// OwnPrefix starts the name of each of Tranquil's own tables.
const OwnPrefix = "tranquil_"

// TableName is a relation's name, spelled as the catalogue spells it.
type TableName struct {
	Schema string
	Name   string
}

// SQL is the name qualified by its schema, so that a CTE of the same name cannot shadow it.
func (n TableName) SQL() SQL { return Join(".", Ident(n.Schema), Ident(n.Name)) }

func (n TableName) String() string { return n.Schema + "." + n.Name }

// IsOwn reports whether the table is one of Tranquil's own.
func (n TableName) IsOwn() bool { return strings.HasPrefix(n.Name, OwnPrefix) }

// Schema describes a database's tables, views and functions, without its system catalogues.
type Schema struct {
	// Default is the schema in which unqualified names live.
	Default string
	// Tables holds every relation that can be selected from, in every schema, sorted by name.
	Tables []*Table
	// Functions names the user-defined functions and operators. Describe does not report what their bodies touch.
	Functions []string
	// Routines holds the source of each overload of the Functions, and lists the built-in functions that run SQL.
	Routines []Routine
	// Casts holds the conversions that run one of the Functions.
	Casts []Cast
	// Trusted names those of the Functions that the author lets guarded SQL call.
	Trusted []string
	// Caveats are what may go wrong with any table of this database.
	Caveats []Obstacle
	// UnclearTimes holds what a look at the ends of each table has found.
	UnclearTimes []UnclearTime
	// Superuser says that the database user is not bound by the database's own permissions.
	Superuser bool
	// HasRowSecurity says that the engine can have row security policies.
	HasRowSecurity bool
	// PassesCallers says that the app tells the policies who calls, and so relies on them.
	PassesCallers bool
	// Role is the role of which the Obstacles of the Tables hold. It is empty for the connection's own user.
	Role string
	// StandIn is a role that the owner of a scratch database can take, and that its policies bind. It may be empty.
	StandIn string
	// Stamp changes with as much of the schema as the engine can check for a SchemaWatch, and maybe with more. It is empty if
	// that is nothing.
	Stamp string

	byName map[TableName]*Table
}

// NewSchema indexes tables by name.
func NewSchema(defaultSchema string, tables []*Table) *Schema {
	schema := &Schema{Default: defaultSchema, Tables: tables, byName: make(map[TableName]*Table, len(tables))}
	for _, table := range tables {
		schema.byName[table.TableName] = table
	}
	for _, table := range tables {
		schema.collateReferences(table)
	}
	return schema
}

// Table is a table, a view, or anything else that can be selected from.
func (s *Schema) Table(name TableName) *Table { return s.byName[name] }

// Written is a table's name as an author writes it: without the default schema.
func (s *Schema) Written(name TableName) string {
	if name.Schema == s.Default {
		return name.Name
	}
	return name.String()
}

// IsPartitionOf reports whether a table, which may be nil, is a partition of another, at any depth.
func (s *Schema) IsPartitionOf(table *Table, from TableName) bool {
	return table != nil && table.Kind == Partition && slices.ContainsFunc(table.DependsOn, func(parent TableName) bool {
		return parent == from || s.IsPartitionOf(s.Table(parent), from)
	})
}

// Routine is a user-defined function, procedure, aggregate or operator.
type Routine struct {
	Name string
	// Body is its source. That of an aggregate or an operator is a call of each of its functions.
	Body string
	// Foreign says that it is not written in SQL, so Body does not tell what it does.
	Foreign bool
	// AsOwner says that it runs with the rights of its owner, who is not the user that read the schema.
	AsOwner bool
	// ChangesIdentity says that it may set the role, or a setting that a policy could read.
	ChangesIdentity bool
}

// Cast is a user-defined function that the database runs to convert a value: that of a cast, or one in a domain's check.
type Cast struct {
	Function string
	// Names are those of the types, tables and functions by which SQL can come upon a value that it converts. If there are none,
	// it is between built-in types, and any SQL can.
	Names []string
	// Unseen says that it can run where SQL has no cast, or only one to text, which otherwise cannot fail.
	Unseen bool
	// IsCheck says that the function is in a domain's check, so that all the Names are those of types.
	IsCheck bool
}
