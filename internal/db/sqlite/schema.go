package sqlite

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

var tableKinds = map[string]db.TableKind{
	"table": db.PlainTable, "view": db.View, "virtual": db.VirtualTable, "shadow": db.VirtualTable,
}

// schemaReader queries one table at a time. That is cheap in an embedded database, and one broken view cannot fail the
// whole read.
type schemaReader struct {
	*conn
	// tables is keyed by folded names.
	tables map[string]*db.Table
}

func (e *engine) Schema(ctx context.Context) (schema *db.Schema, err error) {
	err = e.readers.use(ctx, func(c *conn) error {
		return c.inspect(func() (err error) {
			schema, err = schemaReader{conn: c, tables: map[string]*db.Table{}}.read()
			return c.fault(err, "")
		})
	})
	return schema, err
}

func (e *engine) SchemaVersion(ctx context.Context) (version string, err error) {
	err = e.readers.use(ctx, func(c *conn) error {
		return c.inspect(func() error {
			version = c.catalog.digest
			return nil
		})
	})
	return version, err
}

func (r schemaReader) read() (*db.Schema, error) {
	err := r.scan("PRAGMA main.table_list", func(row *sqlite3.Stmt) {
		if name := row.ColumnText(1); !strings.HasPrefix(name, "sqlite_") {
			r.tables[fold(name)] = &db.Table{TableName: db.TableName{Schema: mainSchema, Name: name}, Kind: tableKinds[row.ColumnText(2)]}
		}
	})
	if err != nil {
		return nil, err
	}
	// References come last, since they need their targets' columns.
	for _, step := range []func(*db.Table) error{
		r.readColumns, r.readCollations, r.readIndexes, r.readExpressions, r.readMentions,
		r.readConflictClauses, r.readSources, r.readObstacles, r.readReferences,
	} {
		for key, table := range r.tables {
			if err := step(table); errors.Is(err, sqlite3.ERROR) && table.Kind != db.PlainTable {
				delete(r.tables, key) // a broken view or an unknown module, which nothing can select from
			} else if err != nil {
				return nil, err
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.catalog.triggers)) {
		table, trigger := r.tables[fold(r.catalog.triggers[name].table)], parseTrigger(r.catalog.triggers[name])
		if table == nil {
			continue
		}
		if trigger.Instead && trigger.OnInsert {
			if err := r.readReturned(table, &trigger); err != nil {
				return nil, err
			}
		}
		table.Triggers = append(table.Triggers, trigger)
	}
	tables := slices.SortedFunc(maps.Values(r.tables), func(a, b *db.Table) int { return cmp.Compare(a.Name, b.Name) })
	for _, table := range tables {
		if slices.Contains(r.catalog.virtualTables, table.Name) {
			r.readTextIndexes(table)
		}
	}
	schema := db.NewSchema(mainSchema, tables)
	schema.Stamp = r.catalog.stamp
	schema.UnclearTimes, err = r.unclearTimes(tables)
	return schema, err
}

func (r schemaReader) pragma(name, argument string, each func(*sqlite3.Stmt)) error {
	return r.scan("PRAGMA main."+name+"("+db.Ident(argument).Text+")", each)
}

func (r schemaReader) readColumns(table *db.Table) error {
	const (
		name, declared, notNull, initial, keyPosition, hidden = 1, 2, 3, 4, 5, 6
		moduleArgument                                        = 1 // greater values of hidden mark a generated column
	)
	key := map[int]string{}
	err := r.pragma("table_xinfo", table.Name, func(row *sqlite3.Stmt) {
		if row.ColumnInt(hidden) == moduleArgument {
			return
		}
		of := storage.ParseType(row.ColumnText(declared))
		table.Columns = append(table.Columns, &db.Column{
			Name: row.ColumnText(name), Type: of.Type, MaxLength: of.MaxLength, Precision: of.Precision,
			Declared:     cmp.Or(row.ColumnText(declared), "BLOB"),
			NotNull:      row.ColumnBool(notNull),
			HasDefault:   row.ColumnType(initial) != sqlite3.NULL && !strings.EqualFold(row.ColumnText(initial), "NULL"),
			DefaultCalls: slices.ContainsFunc(tokens(row.ColumnText(initial)), func(t lex.Token) bool { return t.Is("(") }),
			Default:      constantOf(row.ColumnText(initial), of.Type),
			Generated:    row.ColumnInt(hidden) > moduleArgument,
		})
		if position := row.ColumnInt(keyPosition); position > 0 {
			key[position] = row.ColumnText(name)
		}
	})
	for position := range len(key) {
		column := table.Column(key[position+1])
		column.NotNull = true // SQLite would accept null, but such a row could never be addressed
		table.Key = append(table.Key, column.Name)
	}
	return err
}

// readCollations marks the columns in which = may match different texts. That includes every text column of a view,
// whose collation SQLite does not report, and columns of unknown type, whose affinity may turn text into numbers.
func (r schemaReader) readCollations(table *db.Table) error {
	for _, column := range table.Columns {
		if table.Kind == db.PlainTable {
			_, collation, _, _, _, err := r.raw.TableColumnMetadata(mainSchema, table.Name, column.Name)
			if err != nil {
				return err
			}
			column.Collation = db.Ident(fold(collation)).Text
		}
		kind := column.Type.Kind
		mayBeText := kind == value.KindText || kind == value.KindUUID || kind == value.KindUnknown
		readsNumbers := kind == value.KindUnknown && column.Declared != "BLOB"
		column.Loose = readsNumbers || mayBeText && column.Collation != db.Ident(fold("BINARY")).Text
	}
	return nil
}

func (r schemaReader) readIndexes(table *db.Table) error {
	const name, origin, partial = 1, 3, 4
	var names []string
	keyHasIndex := false
	err := r.pragma("index_list", table.Name, func(row *sqlite3.Stmt) {
		switch {
		case row.ColumnText(origin) == "pk":
			keyHasIndex = true
		case !row.ColumnBool(partial):
			names = append(names, row.ColumnText(name))
		}
	})
	if len(table.Key) > 0 {
		table.Indexes = append(table.Indexes, table.Key)
	}
	if len(table.Key) == 1 && !keyHasIndex && table.Kind == db.PlainTable {
		err = errors.Join(err, r.markRowID(table))
	}
	slices.Sort(names)
	for _, index := range names {
		err = errors.Join(err, r.readIndex(table, index))
	}
	return err
}

// readConflictClauses finds tables declared with ON CONFLICT REPLACE or IGNORE, other than on NOT NULL, which affects no
// other row. Only they get OR ABORT, since that also overrides the conflict clauses in their triggers.
func (r schemaReader) readConflictClauses(table *db.Table) error {
	all := tokens(r.catalog.relations[fold(table.Name)].source)
	for i := 3; i < len(all); i++ {
		if (all[i].Is("replace") || all[i].Is("ignore")) && all[i-1].Is("conflict") && all[i-2].Is("on") && !all[i-3].Is("null") {
			table.ConflictClause = db.Raw(" OR ABORT")
		}
	}
	return nil
}

// markRowID marks a key that is an alias of the rowid, which is the only kind of key with no index of its own.
func (r schemaReader) markRowID(table *db.Table) error {
	column := table.Column(table.Key[0])
	_, _, _, _, autoincrement, err := r.raw.TableColumnMetadata(mainSchema, table.Name, column.Name)
	column.Serial, column.HasDefault, table.ReusesKeys = true, true, !autoincrement
	return err
}

// readIndex keeps the columns before the first expression.
func (r schemaReader) readIndex(table *db.Table, index string) error {
	const position, name = 0, 2
	var columns []string
	err := r.pragma("index_info", index, func(row *sqlite3.Stmt) {
		if row.ColumnType(name) != sqlite3.NULL && row.ColumnInt(position) == len(columns) {
			columns = append(columns, row.ColumnText(name))
		}
	})
	if len(columns) > 0 {
		table.Indexes = append(table.Indexes, columns)
	}
	return err
}

func (r schemaReader) readReferences(table *db.Table) error {
	const position, target, from, to, onUpdate, onDelete = 1, 2, 3, 4, 5, 6
	changes := func(action string) bool { return action != "NO ACTION" && action != "RESTRICT" }
	var references []db.Reference
	err := r.pragma("foreign_key_list", table.Name, func(row *sqlite3.Stmt) {
		if row.ColumnInt(position) == 0 {
			references = append(references, db.Reference{
				Target:          db.TableName{Name: row.ColumnText(target)},
				ChangesOnUpdate: changes(row.ColumnText(onUpdate)), ChangesOnDelete: changes(row.ColumnText(onDelete)),
				DeletesOnDelete: row.ColumnText(onDelete) == "CASCADE",
			})
		}
		last := &references[len(references)-1]
		last.Columns = append(last.Columns, row.ColumnText(from))
		if row.ColumnType(to) != sqlite3.NULL {
			last.TargetColumns = append(last.TargetColumns, row.ColumnText(to))
		}
	})
	for _, reference := range slices.Backward(references) { // SQLite lists the last one first
		if r.resolve(&reference) {
			table.References = append(table.References, reference)
		}
	}
	return err
}

// resolve corrects the letter case of a reference's target to that of its definition. It returns false for a dangling
// reference, which SQLite allows.
func (r schemaReader) resolve(reference *db.Reference) bool {
	target := r.tables[fold(reference.Target.Name)]
	if target == nil {
		return false
	}
	reference.Target = target.TableName
	if reference.TargetColumns == nil {
		reference.TargetColumns = slices.Clone(target.Key)
	}
	for i, name := range reference.TargetColumns {
		found := slices.IndexFunc(target.Columns, func(column *db.Column) bool { return fold(column.Name) == fold(name) })
		if found < 0 {
			return false
		}
		reference.TargetColumns[i] = target.Columns[found].Name
	}
	return len(reference.TargetColumns) == len(reference.Columns)
}

// constantOf returns a default that is one literal, in a form that a CAST to its column's type reads rightly. Otherwise it is "".
func constantOf(initial string, of value.Type) string {
	words := tokens(initial)
	if len(words) == 2 && (words[0].Is("-") || words[0].Is("+")) && words[1].Kind == lex.Number {
		words = words[1:]
	}
	if len(words) != 1 {
		return ""
	}
	text, isText := words[0].Literal()
	if words[0].Kind == lex.Number {
		text = initial
	}
	if truth, _, isTruth := storage.ReadBool(value.Text(text)); isTruth && of.Kind == value.KindBool {
		return map[bool]string{false: "0", true: "1"}[truth]
	}
	if words[0].Is("true") || words[0].Is("false") || words[0].Kind == lex.Number || isText && of.Kind != value.KindBool {
		return initial
	}
	return ""
}
