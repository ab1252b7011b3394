package sqlite

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// sampleRows is how many of a column's newest values are examined to learn its stored form.
const sampleRows = 20

// ColumnsOf lists the columns of a relation. It is empty if there is no such relation.
func (c *conn) ColumnsOf(name string) ([]*storage.Column, error) {
	columns, known := c.catalog.columns[fold(name)]
	if known {
		return columns, nil
	}
	prepared, _, err := c.raw.Prepare("SELECT * FROM main." + db.Ident(name).Text)
	if errors.Is(err, sqlite3.ERROR) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer discard(prepared)
	having := func(query string) (names []string) {
		if err == nil {
			names, err = c.texts(query, name)
		}
		return names
	}
	const indexParts = "SELECT i.name FROM pragma_index_list(%s) AS l, pragma_index_info(l.name) AS i"
	leading, indexed := having(indexParts+" WHERE i.seqno = 0 AND NOT l.partial"), having(indexParts)
	generated := having("SELECT name FROM pragma_table_xinfo(%s) WHERE hidden > 1")
	rowID := having(`SELECT name FROM pragma_table_info(%[1]s)
		WHERE pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(%[1]s) WHERE origin = 'pk')`)
	keys := having(`SELECT name FROM pragma_table_info(%[1]s) WHERE pk UNION SELECT "from" FROM pragma_foreign_key_list(%[1]s)`)
	strict := having("SELECT name FROM pragma_table_list(%s) WHERE strict")
	if err != nil {
		return nil, err
	}
	for i := range prepared.ColumnCount() {
		column := &storage.Column{Relation: name, Name: prepared.ColumnName(i), Declared: prepared.ColumnDeclType(i)}
		column.Type, column.Indexed = storage.ParseType(column.Declared).Type, slices.Contains(leading, column.Name)
		column.Generated, column.Unit = slices.Contains(generated, column.Name), c.timeUnits[fold(name+"."+column.Name)]
		column.Checked = slices.Contains(rowID, column.Name) || strings.HasPrefix(name, db.OwnPrefix)
		column.InIndex = slices.Contains(indexed, column.Name) || slices.Contains(rowID, column.Name)
		column.InKey, column.Strict = slices.Contains(keys, column.Name), strict != nil
		if table := prepared.ColumnTableName(i); c.catalog.relations[fold(name)].kind == "view" && table != "" {
			shown, err := c.column(table, prepared.ColumnOriginName(i))
			if err != nil {
				return nil, err
			} else if shown != nil {
				column.InIndex, column.InKey = shown.InIndex, shown.InKey
			}
		}
		columns = append(columns, column)
	}
	c.catalog.columns[fold(name)] = columns
	return columns, nil
}

// column is nil if there is no such column.
func (c *conn) column(relation, name string) (*storage.Column, error) {
	columns, err := c.ColumnsOf(relation)
	if i := slices.IndexFunc(columns, func(column *storage.Column) bool { return column.Name == name }); i >= 0 {
		return columns[i], nil
	}
	return nil, err
}

// HasNumbers reports whether an indexed column holds any. They sort before text.
func (c *conn) HasNumbers(column *storage.Column) (has bool, err error) {
	err = c.scan(fmt.Sprintf("SELECT min(%s) <= 9e999 FROM main.%s", db.Ident(column.Name).Text, db.Ident(column.Relation).Text),
		func(row *sqlite3.Stmt) { has = row.ColumnBool(0) })
	return has, err
}

// texts runs a query about a table, and gives its first column.
func (c *conn) texts(query, table string) (texts []string, err error) {
	err = c.scan(fmt.Sprintf(query, lex.Quote(table)), func(row *sqlite3.Stmt) { texts = append(texts, row.ColumnText(0)) })
	return texts, err
}

// samples caches one stored value for each column, until another connection writes.
type samples struct {
	dataVersion int64
	byColumn    map[*storage.Column]value.Value
}

// Sample returns a value that shows a column's stored form: its newest readable one or, if it has none, one from elsewhere.
// It returns nil if there is none.
func (c *conn) Sample(column *storage.Column, readable func(value.Value) bool) (found value.Value, err error) {
	var version int64
	if err := c.scan("PRAGMA main.data_version", func(row *sqlite3.Stmt) { version = row.ColumnInt64(0) }); err != nil {
		return nil, err
	}
	if c.samples.byColumn == nil || c.samples.dataVersion != version {
		c.samples = samples{version, map[*storage.Column]value.Value{}}
	}
	if found = c.samples.byColumn[column]; found != nil {
		return found, nil
	}
	if found, err = c.newest(column, readable); found == nil && err == nil {
		found, err = c.sampleElsewhere(column, readable)
	}
	c.samples.byColumn[column] = found
	return found, err
}

// sampleElsewhere returns a value from another column of the same type in the same table, or for a time one that Prisma wrote.
func (c *conn) sampleElsewhere(column *storage.Column, readable func(value.Value) bool) (found value.Value, err error) {
	for _, other := range c.catalog.columns[fold(column.Relation)] {
		if kind := column.Type.Kind; found == nil && err == nil && other != column &&
			other.Type.Kind == kind && (storage.HasManyForms(kind) || kind == value.KindUUID) {
			found, err = c.newest(other, readable)
		}
	}
	if found == nil && err == nil && column.Type.Kind == value.KindTimestamp {
		found, err = c.prismaTime(readable)
	}
	return found, err
}

// prismaTime finds a time in any table of a Prisma database. Prisma stores all in one form, and compares them as they are stored.
// Its table of migrations comes last, since another part of Prisma writes that.
func (c *conn) prismaTime(readable func(value.Value) bool) (value.Value, error) {
	tables, err := c.texts(`SELECT name FROM main.sqlite_schema
		WHERE type = 'table' AND rootpage > 0 AND name NOT GLOB '`+db.OwnPrefix+`*' AND %[1]s IN (SELECT name FROM main.sqlite_schema)
		ORDER BY name = %[1]s`, "_prisma_migrations")
	if err != nil {
		return nil, err
	}
	for _, table := range tables {
		// Only a column that cannot be null gives a value without a scan.
		names, err := c.texts(`SELECT name FROM pragma_table_info(%s) WHERE type = 'DATETIME' AND "notnull" LIMIT 1`, table)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if found, err := c.newest(&storage.Column{Relation: table, Name: name}, readable); found != nil || err != nil {
				return found, err
			}
		}
	}
	return nil, nil
}

// newestFirst is an ORDER BY, or empty if the relation has no rowid.
func (c *conn) newestFirst(relation string) string {
	if _, _, _, _, _, err := c.raw.TableColumnMetadata(mainSchema, relation, "_rowid_"); err != nil {
		return ""
	}
	return "ORDER BY _rowid_ DESC"
}

func (c *conn) newest(column *storage.Column, readable func(value.Value) bool) (found value.Value, err error) {
	query := fmt.Sprintf("SELECT %s FROM main.%s WHERE %[1]s <> '' %[3]s LIMIT %d",
		db.Ident(column.Name).Text, db.Ident(column.Relation).Text, c.newestFirst(column.Relation), sampleRows)
	prepared, _, err := c.raw.Prepare(query)
	if err != nil {
		return nil, err
	}
	defer discard(prepared)
	for prepared.Step() {
		// A 0 does not tell whether true is 1 or -1, so keep looking.
		if v := heldValue(prepared.ColumnValue(0)); readable(v) && (found == nil || v == value.Int(-1)) {
			if found = v; v != value.Int(0) {
				break
			}
		}
	}
	return found, prepared.Err()
}
