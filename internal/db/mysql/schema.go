package mysql

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// Schema reads only the URL's database, since the others on a server usually belong to other applications.
func (e *engine) Schema(ctx context.Context) (schema *db.Schema, err error) {
	err = e.inspect(ctx, func(c *connection) error {
		found, err := c.readCatalog(ctx)
		if err != nil {
			return err
		}
		if err := c.restoreBodies(ctx, found); err != nil {
			return err
		}
		grants, err := c.texts(ctx, "SHOW GRANTS")
		if err != nil {
			return err
		}
		// Since 9.6 MySQL enforces foreign keys above InnoDB, unless this is on.
		native, err := c.texts(ctx, "SHOW VARIABLES LIKE 'innodb_native_foreign_keys'")
		if err != nil {
			return err
		}
		r := schemaReader{catalog: found, dialect: e.dialect, database: e.database, byName: map[string]*db.Table{}}
		r.keysComputeVirtual = len(native) > 0 && native[0][1] == "OFF"
		schema = r.read()
		r.addObstacles(schema, slices.Concat(grants...))
		if err := c.findUnmerged(ctx, schema); err != nil {
			return err
		}
		e.schema.Store(schema)
		return nil
	})
	return schema, err
}

// schemaReader makes a schema of a catalog.
type schemaReader struct {
	*catalog
	dialect  dialect
	database string
	byName   map[string]*db.Table

	keysComputeVirtual bool
}

// table gives a table that is thrown away for a name that appeared while the catalog was being read.
func (r schemaReader) table(name string) *db.Table {
	if table := r.byName[name]; table != nil {
		return table
	}
	return &db.Table{}
}

// foreignEngines keep their rows in other tables.
var foreignEngines = []string{"FEDERATED", "MRG_MYISAM", "CONNECT", "SPIDER", "SPHINX", "OQGRAPH"}

func (r schemaReader) read() *db.Schema {
	for _, row := range r.tables {
		table := &db.Table{
			TableName: db.TableName{Schema: r.database, Name: row[0]}, InDatabase: true, Kind: db.PlainTable, Comment: row[2],
		}
		if row[1] == "VIEW" {
			table.Kind, table.Comment = db.View, ""
		} else if row[1] == "SEQUENCE" || slices.Contains(foreignEngines, strings.ToUpper(row[3])) {
			table.Kind = db.VirtualTable
		}
		r.byName[table.Name] = table
	}
	r.readColumns()
	r.readIndexes()
	r.readLayouts()
	r.readChecks()
	r.readReferences()
	r.readTriggers()
	var tables []*db.Table
	for _, name := range slices.Sorted(maps.Keys(r.byName)) {
		tables = append(tables, r.byName[name])
	}
	schema := db.NewSchema(r.database, tables)
	for _, row := range r.routines {
		// The source is empty if the user may not see it.
		schema.Routines = append(schema.Routines, db.Routine{
			Name: strings.ToLower(row[0]), Body: withPlainForms(row[2]), Foreign: row[2] == "" || row[3] != "SQL",
		})
		schema.Functions = append(schema.Functions, strings.ToLower(row[0]))
	}
	schema.Functions = slices.Compact(schema.Functions)
	r.readViews(schema)
	return schema
}

func (r schemaReader) readColumns() {
	for _, row := range r.columns {
		table := r.table(row[0])
		table.Columns = append(table.Columns, r.dialect.newColumn(catalogColumn{
			name: row[1], declared: row[2], collation: row[3], comment: row[4], nullable: row[5] == "YES",
			hasDefault: row[6] == "1", defaultText: row[7], extra: row[8], expression: row[9],
		}))
	}
	for _, table := range r.byName {
		for _, column := range table.Columns {
			column.Sources = columnsIn(table, lex.Significant(column.Expression, lex.MySQL))
			if r.dialect.mariaDB { // which turns an error into a warning
				column.FailsInScan = column.Virtual && r.dialect.warnsOfLoss(column)
			} else { // a column can be computed only from earlier ones
				column.FailsInScan = column.Virtual && canRaise(table, column)
			}
		}
	}
}

func (r schemaReader) readIndexes() {
	for _, parts := range grouped(r.indexes) {
		table, name, isUnique, method := r.table(parts[0][0]), parts[0][1], parts[0][2] == "0", parts[0][3]
		var leading []string
		var mentioned []lex.Token
		hasExpression := false
		for _, part := range parts {
			if hasExpression = hasExpression || part[4] == ""; !hasExpression {
				leading = append(leading, part[4])
			}
			mentioned = append(mentioned, lex.Significant(db.Ident(part[4]).Text+" "+r.dialect.readExpression(part[6]), lex.MySQL)...)
		}
		if method == "FULLTEXT" && slices.ContainsFunc(r.tables, func(row []string) bool { return row[0] == table.Name && row[5] == "1" }) {
			table.TextIndexes = append(table.TextIndexes, db.TextIndex{Columns: leading})
		}
		if name == "PRIMARY" {
			table.Key = leading
		}
		if method != "FULLTEXT" && method != "SPATIAL" && leading != nil {
			table.Indexes = append(table.Indexes, leading)
		}
		if table.Orders = append(table.Orders, columnsIn(table, mentioned)); !isUnique {
			continue
		}
		table.Constraints = append(table.Constraints, db.Constraint{Name: name, Columns: columnsIn(table, mentioned)})
		if !hasExpression {
			table.Uniques = append(table.Uniques, leading)
		}
	}
}

// readLayouts covers the tables with no primary key, which InnoDB may keep in the order of a unique index. Each unique index, a
// primary key too, has the columns of the partition key.
func (r schemaReader) readLayouts() {
	for _, row := range r.tables {
		switch table, isPartitioned := r.table(row[0]), row[6] == "1"; {
		case table.Key != nil:
		case table.Uniques != nil:
			table.Layout = slices.Concat(table.Uniques...)
		case isPartitioned:
			table.Layout = table.ColumnNames()
		}
	}
}

func (r schemaReader) readChecks() {
	for _, row := range r.checks {
		table, tokens := r.table(row[0]), lex.Significant(r.dialect.readExpression(row[2]), lex.MySQL)
		columns := columnsIn(table, tokens)
		table.Constraints = append(table.Constraints, db.Constraint{Name: row[1], Columns: columns})
		// MariaDB's JSON is a LONGTEXT with this check.
		if r.dialect.mariaDB && len(tokens) == 4 && tokens[0].Is("json_valid") && len(columns) == 1 {
			asJSON(table.Column(columns[0]))
		}
	}
}

func asJSON(column *db.Column) {
	column.Type, column.Collation, column.Loose, column.LooseByDefault, column.MaxLength = value.KindJSON.Type(), "", false, false, 0
}

func (r schemaReader) readReferences() {
	actions := map[[2]string][]string{}
	for _, row := range r.actions {
		actions[[2]string{row[0], row[1]}] = row[2:]
	}
	changes := func(rule string) bool { return rule != "RESTRICT" && rule != "NO ACTION" }
	for _, parts := range grouped(r.keys) {
		first := parts[0]
		reference := db.Reference{Target: db.TableName{Schema: first[3], Name: first[4]}, ComputesVirtual: r.keysComputeVirtual}
		for _, part := range parts {
			target := part[5]
			if column := findColumn(r.table(first[4]), target); column != nil { // it is spelled as in the key's definition
				target = column.Name
			}
			reference.Columns, reference.TargetColumns = append(reference.Columns, part[2]), append(reference.TargetColumns, target)
		}
		// A user who may only read does not see the actions, and must assume the worst.
		reference.ChangesOnDelete, reference.ChangesOnUpdate, reference.DeletesOnDelete = true, true, true
		if rules := actions[[2]string{first[0], first[1]}]; rules != nil {
			reference.ChangesOnDelete, reference.ChangesOnUpdate = changes(rules[0]), changes(rules[1])
			reference.DeletesOnDelete = rules[0] == "CASCADE"
		}
		table := r.table(first[0])
		table.References = append(table.References, reference)
	}
}

func (r schemaReader) readTriggers() {
	for _, row := range r.triggers {
		table, events := r.table(row[0]), row[2]
		trigger := db.Trigger{
			Name: row[1], Body: withPlainForms(row[4]), Foreign: row[4] == "",
			OnInsert: strings.Contains(events, "INSERT"), OnUpdate: strings.Contains(events, "UPDATE"),
			OnDelete: strings.Contains(events, "DELETE"),
		}
		if row[3] == "BEFORE" {
			trigger.Assigns = assignedColumns(table, trigger.Body)
		}
		table.Triggers = append(table.Triggers, trigger)
	}
}
