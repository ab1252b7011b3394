package sqlite

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

const (
	mainSchema  = "main"
	schemaTable = "sqlite_schema"
)

// catalog caches sqlite_schema for one version of the schema.
type catalog struct {
	version int64
	// stamp is the version as a db.Schema.Stamp. digest sums up the definitions, apart from those of SQLite's and Tranquil's own tables.
	stamp, digest string
	// tablesByPage names the table to which the root page of a table or an index belongs.
	tablesByPage map[int]string
	// relations and triggers are keyed by folded names.
	relations, triggers map[string]object
	indexes             map[string]object
	virtualTables       []string
	// columns is filled as relations are asked for, by their folded names.
	columns map[string][]*storage.Column
	units   map[*storage.Column]settledUnit
}

// object is a row of sqlite_schema.
type object struct {
	kind, name, table, source string
}

// inspect runs fn in a read transaction with an up-to-date catalog, so that no migration can change the schema
// meanwhile.
func (c *conn) inspect(fn func() error) error {
	return c.transact("BEGIN", func(*tx) (err error) {
		defer c.recoverMemory(&err)
		if err := c.LoadCatalog(); err != nil {
			return c.fault(err, "")
		}
		return fn()
	})
}

func (c *conn) LoadCatalog() error {
	if err := c.refreshSchema(); err != nil {
		return err
	}
	var version int64
	err := c.scan("PRAGMA main.schema_version", func(row *sqlite3.Stmt) { version = row.ColumnInt64(0) })
	if err != nil || c.catalog != nil && c.catalog.version == version {
		return err
	}
	loaded := &catalog{
		version: version, tablesByPage: map[int]string{1: schemaTable},
		relations: map[string]object{}, triggers: map[string]object{}, indexes: map[string]object{},
		columns: map[string][]*storage.Column{}, units: map[*storage.Column]settledUnit{},
	}
	digest := sha256.New()
	err = c.scan("SELECT type, name, tbl_name, sql, rootpage FROM main.sqlite_schema", func(row *sqlite3.Stmt) {
		loaded.add(object{row.ColumnText(0), row.ColumnText(1), row.ColumnText(2), row.ColumnText(3)}, row.ColumnInt(4))
		if table := row.ColumnText(2); !strings.HasPrefix(table, "sqlite_") && !strings.HasPrefix(table, db.OwnPrefix) {
			digest.Write(row.ColumnRawText(3))
		}
	})
	if err != nil {
		return err
	}
	loaded.stamp, loaded.digest = strconv.FormatInt(version, 10), hex.EncodeToString(digest.Sum(nil))
	c.catalog, c.samples = loaded, samples{}
	c.statements.Purge() // they were rewritten for the types of another schema
	if err = c.chooseQuirks(); err != nil {
		c.broken = true
	}
	return err
}

func (c *conn) ViewDefinition(name string) (definition string, isView bool) {
	relation := c.catalog.relations[fold(name)]
	return relation.source, relation.kind == "view"
}

// HasIndexOn compares words, without parentheses and the names of tables.
func (c *conn) HasIndexOn(expression string) bool {
	words := func(sql string) (text string) {
		all := tokens(sql)
		for i, t := range all {
			if t.Is("WHERE") {
				break
			} else if !t.Is(".") && (i+1 == len(all) || !all[i+1].Is(".")) && !t.Is("(") && !t.Is(")") {
				text += " " + fold(t.Unquoted())
			}
		}
		return text + " "
	}
	wanted := words(expression)
	for _, index := range c.catalog.indexes {
		if strings.Contains(words(index.source), wanted) {
			return true
		}
	}
	return false
}

func (c *catalog) add(o object, rootPage int) {
	switch o.kind {
	case "trigger":
		c.triggers[fold(o.name)] = o
	case "index":
		c.indexes[o.name] = o
	case "table", "view":
		c.relations[fold(o.name)] = o
	}
	if rootPage > 0 {
		c.tablesByPage[rootPage] = o.table
	} else if o.kind == "table" {
		c.virtualTables = append(c.virtualTables, o.name)
	}
}

// tokens splits SQL, leaving out white space and comments.
func tokens(sql string) []lex.Token { return lex.Significant(sql, lex.SQLite) }

// fold normalizes a name for comparison. SQLite ignores the case of ASCII letters only.
func fold(name string) string { return lex.Fold(name, lex.SQLite) }
