package adhoc

import (
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/printer"
	"github.com/tranquil/tranquil/internal/declare/model"
	"github.com/tranquil/tranquil/internal/sql/query"
)

// catalog is what one caller can query, during one call. It asks a model's rules only when its table is named.
type catalog struct {
	*service
	who    *caller.Caller
	tables map[*model.Model]*query.Table
	// relations holds the guard's SQL for each of the tables.
	relations map[*query.Table]printer.Relation
}

func (s *service) catalogOf(who *caller.Caller) *catalog {
	return &catalog{service: s, who: who, tables: map[*model.Model]*query.Table{}, relations: map[*query.Table]printer.Relation{}}
}

// sees reports whether a table exists for the caller, as it does if the caller may list it.
func (c *catalog) sees(m *model.Model) bool { return m.Guard.Gate(c.who, guard.List) == nil }

func (c *catalog) visible() []*model.Model {
	return slices.DeleteFunc(slices.Clone(c.models), func(m *model.Model) bool { return !c.sees(m) })
}

func (c *catalog) nameOf(table db.TableName) string {
	if table.Schema == c.defaultSchema {
		return table.Name
	}
	return table.String()
}

// Names implements resolve.Catalog.
func (c *catalog) Names() (names []string) {
	for _, m := range c.visible() {
		names = append(names, c.nameOf(m.Guard.Table.TableName))
	}
	return names
}

// find gives the models that a name can mean: those with that very name, or else in any letter case.
func (c *catalog) find(schema, name string) (found []*model.Model) {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		for _, m := range c.models {
			table := m.Guard.Table
			// An agent that expects PostgreSQL calls the default schema public, on any engine.
			inSchema := same(table.Schema, schema) || table.Schema == c.defaultSchema && (schema == "" || schema == "public")
			if inSchema && same(table.Name, name) && c.sees(m) {
				found = append(found, m)
			}
		}
		if found != nil {
			break
		}
	}
	return found
}

// Tables implements resolve.Catalog.
func (c *catalog) Tables(schema, name string) (tables []*query.Table) {
	for _, m := range c.find(schema, name) {
		tables = append(tables, c.table(m))
	}
	return tables
}

// table is a model's table as list would give it to the caller.
func (c *catalog) table(m *model.Model) *query.Table {
	if table := c.tables[m]; table != nil {
		return table
	}
	stored, seen := m.Guard.Table, m.Guard.Relation(c.who, guard.List)
	// A view hides rows too, by its own conditions.
	table := &query.Table{Name: c.nameOf(stored.TableName), Filtered: !seen.Where.IsAllow() || stored.Kind == db.View}
	// An engine may find the rows by way of a rule's subquery, and so in the order of that subquery's hidden rows.
	// A view may sort, group or join by anything that it reads.
	table.OrderTells = seen.HidesKey() || seen.HidesIndexed() || seen.Where.HasSubquery() || stored.IsView()
	names := stored.ColumnNames()
	joinTells := seen.MayIndexHidden(names, names)
	table.Columns = make([]query.TableColumn, len(seen.Columns))
	relation := printer.Relation{From: seen.From(), Columns: make([]printer.Column, len(seen.Columns))}
	for i, column := range seen.Columns {
		facts, known := c.facts[modelColumn{m, column.Column}]
		if !known { // the guard has given it another type for this caller
			facts = c.factsOf(m, column.Column)
		}
		if table.Columns[i] = facts.described; joinTells {
			own := []string{column.Name}
			table.Columns[i].JoinTells, table.Columns[i].JoinIndexes = seen.MayIndexHidden(own, names), seen.MayIndexHidden(names, own)
		}
		indexed := facts.isIndexed && column.SQL.Text == facts.stored
		relation.Columns[i] = printer.Column{Column: column.Column, SQL: column.SQL, Indexed: indexed}
		if facts.isKey && !seen.HidesKey() && !stored.KeyRepeats {
			table.Key = append(table.Key, i)
		}
	}
	c.tables[m], c.relations[table] = table, relation
	return table
}

type modelColumn struct {
	model  *model.Model
	column *db.Column
}

// columnFacts is what holds of a column whoever asks.
type columnFacts struct {
	described query.TableColumn
	// stored is the SQL for its stored value.
	stored           string
	isIndexed, isKey bool
}

func (s *service) factsOf(m *model.Model, column *db.Column) columnFacts {
	described := s.engine.Dialect().Query().Column(column)
	described.MayFail = described.MayFail || column.Virtual || m.Guard.Fragile != ""
	described.IsExact = column.IsExact()
	return columnFacts{
		described: described, stored: m.Guard.Stored(column).Text,
		isIndexed: slices.ContainsFunc(m.Guard.Table.Indexes, func(index []string) bool { return slices.Contains(index, column.Name) }),
		isKey:     slices.ContainsFunc(m.Guard.Key, func(key *db.Column) bool { return key.Name == column.Name }),
	}
}

func (c *catalog) guarded(table *query.Table) printer.Relation { return c.relations[table] }

// stubbed stands for a table with the same columns and reads nothing.
func (c *catalog) stubbed(table *query.Table) printer.Relation {
	stub := printer.Relation{From: db.Raw("FROM (SELECT 1 AS one) AS stub WHERE 1 = 1")}
	for _, column := range c.relations[table].Columns {
		stub.Columns = append(stub.Columns, printer.Column{Column: column.Column, SQL: c.engine.Dialect().Null(column.Column)})
	}
	return stub
}
