package postgres

import (
	"cmp"
	"context"
	_ "embed"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tranquil/tranquil/internal/db"
)

var (
	//go:embed tables.sql
	tablesQuery string
	//go:embed database.sql
	databaseQuery string
	//go:embed version.sql
	versionQuery string
)

// catalogTable is a row of tables.sql.
type catalogTable struct {
	db.Table
	Attributes []catalogColumn
	// Uses names every function and operator that a view uses, built in or not.
	Uses []string
	// Vectors holds the column or the expression of each full-text index. Language is the default text search configuration.
	Vectors  []string
	Language string
}

type catalogColumn struct {
	db.Column
	OID      uint32
	Modifier int32
}

// catalogDatabase is the row of database.sql.
type catalogDatabase struct {
	Default   string
	StandIn   string
	Superuser bool
	Functions []string
	Routines  []db.Routine
	Casts     []db.Cast
}

func (e *engine) Schema(ctx context.Context) (schema *db.Schema, err error) {
	err = e.inspect(ctx, &snapshot, func(t *transaction) error {
		t.wanted = db.IdentityIn(ctx, nil)
		if err := t.run(ctx); err != nil {
			return err
		}
		schema, err = t.conn.readSchema(ctx, e.schema)
		return err
	})
	if err == nil && slices.ContainsFunc(schema.Tables, func(table *db.Table) bool { return table.RowSecurity.Enabled }) {
		e.hasPolicies.Store(true)
	}
	return schema, err
}

func (e *engine) SchemaVersion(ctx context.Context) (version string, err error) {
	err = e.inspect(ctx, &snapshot, func(t *transaction) error {
		if err := t.conn.run(ctx, t.beginCommands()...); err != nil {
			return err
		}
		rows, err := lookUpAll[string](ctx, t.conn, versionQuery)
		if err == nil {
			version = rows[0]
		}
		return err
	})
	return version, err
}

func (c *connection) readSchema(ctx context.Context, chosen string) (*db.Schema, error) {
	databases, err := lookUpAll[catalogDatabase](ctx, c, databaseQuery)
	if err != nil {
		return nil, err
	}
	database := databases[0]
	found, err := lookUpAll[catalogTable](ctx, c, tablesQuery)
	if err != nil {
		return nil, err
	}
	oids := map[uint32]bool{}
	for i := range found {
		for _, attribute := range found[i].Attributes {
			oids[attribute.OID] = true
		}
	}
	types, err := c.readTypes(ctx, slices.Collect(maps.Keys(oids)))
	if err != nil {
		return nil, err
	}
	tables := make([]*db.Table, len(found))
	for i := range found {
		tables[i] = found[i].complete(types, database.Functions)
	}
	schema := db.NewSchema(cmp.Or(chosen, database.Default), tables)
	schema.Functions, schema.Routines, schema.Superuser = database.Functions, database.Routines, database.Superuser
	stamp, err := c.lookUp(ctx, stampQuery)
	if err != nil {
		return nil, err
	}
	schema.StandIn, schema.Casts, schema.Stamp = database.StandIn, database.Casts, string(stamp[0][0])
	for _, table := range tables {
		if table.Kind == db.Partition {
			passOrdersUp(schema, table)
		}
	}
	views, err := lookUpAll[catalogView](ctx, c, viewsQuery)
	if err != nil {
		return nil, err
	}
	if err := c.readPolicies(ctx, schema, views); err != nil {
		return nil, err
	}
	return schema, c.readObstacles(ctx, schema, views)
}

// passOrdersUp adds a partition's orders to those of its ancestors. Under inheritance, a child's own checks do the work of a partition key.
func passOrdersUp(schema *db.Schema, child *db.Table) {
	for _, parent := range ancestorsOf(schema, child) {
		for _, order := range child.Orders {
			if !slices.ContainsFunc(parent.Orders, func(known []string) bool { return slices.Equal(known, order) }) {
				parent.Orders = append(parent.Orders, order)
			}
		}
		layout := slices.Concat(parent.Layout, child.Layout)
		for _, check := range child.Constraints {
			isInherited := slices.ContainsFunc(parent.Constraints, func(own db.Constraint) bool { return own.Name == check.Name })
			if parent.KeyRepeats && !isInherited {
				layout = append(layout, check.Columns...)
			}
		}
		parent.Layout = slices.Compact(slices.Sorted(slices.Values(layout)))
	}
}

func (t *catalogTable) complete(types typeCatalog, userFunctions []string) *db.Table {
	table := t.Table
	for _, attribute := range t.Attributes {
		table.Columns = append(table.Columns, attribute.complete(types))
	}
	for _, name := range t.Uses {
		if slices.Contains(userFunctions, name) || (dialect{}).IsUnsafeFunction(name) {
			table.Calls = append(table.Calls, name)
		}
	}
	for i, trigger := range table.Triggers {
		if trigger.Instead {
			table.Triggers[i].Assigns = assignedColumns(trigger.Body, &table)
		} else if trigger.OnInsert {
			markFilled(&table, trigger)
		}
	}
	table.TextIndexes = t.textIndexes(&table)
	return &table
}

// complete resolves a column's type. A domain is reported as its base type, since casting null to a NOT NULL domain
// fails.
func (c catalogColumn) complete(types typeCatalog) *db.Column {
	column := c.Column
	column.Type = types.valueType(c.OID, c.Modifier)
	column.Loose = column.Loose || types.isLoose(c.OID)
	for domain := types[c.OID]; domain.Base != 0; domain = types[c.OID] {
		c.OID, c.Modifier, column.Declared = domain.Base, domain.Modifier, domain.Declared
		column.NotNull = column.NotNull || domain.NotNull
		column.HasDefault = column.HasDefault || domain.Default
	}
	if (c.OID == pgtype.VarcharOID || c.OID == pgtype.BPCharOID) && c.Modifier > modifierHeader {
		column.MaxLength = int(c.Modifier - modifierHeader)
	}
	if c.OID == pgtype.NumericOID && c.Modifier >= modifierHeader {
		precision, scale := numericSizes(c.Modifier)
		column.Precision = precision - min(scale, 0)
	}
	column.Type.Single, column.Type.Infinite = c.OID == pgtype.Float4OID, column.Type.Kind.IsTime()
	if item := column.Type.Item; item != nil {
		column.Type.Nests, item.Infinite = !holdsJSON(*item), item.Kind.IsTime()
	}
	column.Composite, column.Lexemes = types[c.OID].IsComposite, column.Declared == "tsvector"
	return &column
}
