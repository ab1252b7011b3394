package sqlite

import (
	"encoding/hex"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/sqlite/rewrite"
	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/db/storesql"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

type dialect struct{}

func (dialect) Name() string       { return "sqlite" }
func (dialect) Syntax() lex.Syntax { return lex.SQLite }

func (dialect) IsCatalogue(name db.TableName) bool { return isCatalogue(name.Name) }

// escapingFunctions include those that tell of a connection's last write, which may have been another caller's.
var escapingFunctions = []string{
	"load_extension", "rtreecheck", "fts5vocab", "sqlite_offset", "sqlite_dbpage", "sqlite_stmt", "dbstat", "sqlite_log",
	"last_insert_rowid", "changes", "total_changes",
}

func (dialect) IsUnsafeFunction(name string) bool {
	return slices.Contains(escapingFunctions, name) || slices.Contains(pragmaFunctions, name)
}

// pragmaFunctions are those that tell of the database. Describe reports any other as a catalogue.
var pragmaFunctions = []string{
	"pragma_database_list", "pragma_foreign_key_check", "pragma_foreign_key_list", "pragma_freelist_count",
	"pragma_index_info", "pragma_index_list", "pragma_index_xinfo", "pragma_integrity_check", "pragma_optimize",
	"pragma_page_count", "pragma_quick_check", "pragma_table_info", "pragma_table_list", "pragma_table_xinfo",
}

func (dialect) Null(column *db.Column) db.SQL {
	if column.Type.Kind == value.KindUnknown {
		return db.Raw("NULL")
	}
	return db.Format("(?)", selectNothing(column.Type))
}

// Fence works because SQLite neither flattens a subquery that has an OFFSET nor pushes a condition past a LIMIT.
func (dialect) Fence() db.SQL { return db.Raw(" LIMIT -1 OFFSET 0") }

func (dialect) Seldom(db.SQL) db.SQL { return db.SQL{} }

func (dialect) Comparable(expression db.SQL, of value.Type) db.SQL {
	switch {
	case of.Kind == value.KindBool:
		return db.Format("tranquil_truth(?)", expression)
	case of.Kind.IsTime():
		return db.Format("tranquil_instant(?)", expression)
	case of.Kind == value.KindDecimal && of.Scale > 0:
		return db.Format("tranquil_round(?, ?)", expression, storage.ScaleArgument(of))
	default:
		return expression
	}
}

func hyphenated(uuid db.SQL) db.SQL { return db.Format("tranquil_uuid(?, 0)", uuid) }

func (dialect) Verbatim(expression db.SQL, of value.Type) db.SQL {
	if of.Kind == value.KindUUID {
		expression = hyphenated(expression)
	}
	return db.Format("CAST(? AS TEXT) COLLATE BINARY", expression)
}

func (dialect) Normalize(text string, _ value.Type) string { return text }

func (d dialect) Ordered(expression db.SQL, column *db.Column, descending bool) db.SQL {
	if descending {
		return db.Format("? DESC NULLS FIRST", d.SortKey(expression, column, true))
	}
	return db.Format("? ASC NULLS LAST", d.SortKey(expression, column, false))
}

// SortKey relies on COLLATE to keep a number or a UUID as it is stored, both in a comparison and in a result.
func (d dialect) SortKey(expression db.SQL, column *db.Column, descending bool) db.SQL {
	switch kind := column.Type.Kind; {
	case kind.IsTime() && descending:
		return db.Format("tranquil_recency(?)", expression)
	case storage.HasManyForms(kind):
		return d.Comparable(expression, column.Type)
	case kind == value.KindDecimal && (column.Declared == "" || storage.KeepsText.MatchString(column.Declared)):
		return db.Format("tranquil_exact(?)", expression)
	default:
		return db.Format("(?) COLLATE BINARY", expression)
	}
}

func (d dialect) Ranked(expression db.SQL, column *db.Column) db.SQL {
	if storage.HasManyForms(column.Type.Kind) || column.Type.Kind.IsNumber() {
		return d.Comparable(expression, column.Type)
	}
	if column.Type.Kind == value.KindUUID {
		expression = hyphenated(expression)
	}
	return db.Format("(?) COLLATE BINARY", expression)
}

func (d dialect) GroupKey(expression db.SQL, column *db.Column) db.SQL {
	if column.Type.Kind == value.KindDecimal { // the rewriter groups it at its scale, and leaves a stray as it is
		return expression
	}
	return d.Ranked(expression, column)
}

func (dialect) Grouping(key db.SQL, _ *db.Column) db.SQL { return key }

func (d dialect) Extreme(function string, expression db.SQL, column *db.Column) db.SQL {
	return db.Format(function+"(?)", d.Ranked(expression, column))
}

func (d dialect) In(expression db.SQL, of value.Type, items value.List) db.SQL {
	item := d.Comparable(db.Raw("value"), of)
	switch of.Kind {
	case value.KindBytes:
		item = db.Raw("unhex(value)")
	case value.KindDecimal: // one that no float holds is text, and must keep its digits
		item = db.Format("iif(typeof(value) = 'text', value, ?)", item)
	}
	list := make(value.List, len(items))
	for i := range items {
		list[i] = listItem(items[i])
	}
	if of.Kind == value.KindUUID {
		return db.Format("(? IN (SELECT tranquil_uuid(value, form.column1) FROM json_each(?), "+rewrite.UUIDForms+"))",
			expression, db.Bind(list))
	}
	return db.Format("(? IN (SELECT ? FROM json_each(?)))", d.Comparable(expression, of), item, db.Bind(list))
}

// listItem converts a value to JSON from which json_each gives the same value as binding it would.
func listItem(v value.Value) value.Value {
	switch held := stored(v).(type) {
	case value.Int:
		return value.Number(value.String(held))
	case value.Float:
		if math.IsInf(float64(held), 0) {
			return value.Number(strconv.Itoa(int(math.Copysign(9, float64(held)))) + "e999")
		}
		return held
	case value.Bytes:
		return value.Text(hex.EncodeToString(held))
	default:
		return held
	}
}

func (dialect) FromText(text db.SQL, column *db.Column) db.SQL {
	switch column.Type.Kind {
	case value.KindInt, value.KindDecimal, value.KindFloat, value.KindUnknown:
		// Comparing with a CAST converts the text only if all of it is a number.
		return db.Format("iif(CAST(? AS NUMERIC) = ?, CAST(? AS NUMERIC), ?)", text, text, text, text)
	case value.KindBool:
		return db.Format("(CASE ? WHEN 'true' THEN 1 WHEN 'false' THEN 0 END)", text)
	case value.KindTimestamp, value.KindInstant:
		return db.Format("tranquil_instant(?)", text)
	case value.KindBytes:
		return db.Format("tranquil_unbase64(?)", text)
	case value.KindUUID:
		return hyphenated(text)
	default:
		return text
	}
}

func (dialect) Matches(expression db.SQL, pattern string, ignoreCase bool) (db.SQL, error) {
	if _, err := regexp.Compile(pattern); err != nil {
		return db.SQL{}, err
	}
	if ignoreCase {
		pattern = "(?i)" + pattern
	}
	return db.Format("tranquil_matches(?, ?)", expression, db.Bind(value.Text(pattern))), nil
}

func (dialect) HasAll(expression db.SQL, _ *db.Column, items value.List) db.SQL {
	wanted := make(value.List, len(items))
	for i, item := range items {
		if wanted[i] = item; value.KindOf(item) == value.KindInt || value.KindOf(item) == value.KindDecimal {
			wanted[i] = value.Number(value.String(item))
		}
	}
	return db.Format("tranquil_has_all(?, ?)", expression, db.Bind(wanted))
}

func (dialect) Size(expression db.SQL, _ *db.Column) db.SQL {
	return db.Format("(CASE WHEN json_valid(?) THEN CASE json_type(?) WHEN 'array' THEN json_array_length(?) END END)",
		expression, expression, expression)
}

// isPlainAddress is true for text with one @, no space or separator before it, and only a domain after it.
func isPlainAddress(text db.SQL) db.SQL {
	domain := db.Format("substr(?, instr(?, '@') + 1)", text, text)
	return db.Format(`instr(?, '@') > 1 AND ? NOT GLOB '*[,;:<>()"' || char(1) || '- ]*' `+
		`AND ? NOT GLOB '*[^A-Za-z0-9.-]*' AND ? LIKE '_%._%'`,
		text, text, domain, domain)
}

func (dialect) Mask(expression db.SQL, mask db.Mask) db.SQL {
	text := db.Format("CAST(? AS TEXT)", expression)
	var partly db.SQL
	switch mask {
	case db.MaskEmail:
		partly = db.Format("WHEN ? THEN substr(?, 1, 1) || '***' || substr(?, instr(?, '@')) ", isPlainAddress(text), text, text, text)
	case db.MaskLast4:
		partly = db.Format("WHEN length(?) > 4 THEN '****' || substr(?, -4) ", text, text)
	case db.MaskFixed:
	}
	return db.Format("CAST(CASE ?WHEN (?) IS NOT NULL THEN '****' END AS TEXT)", partly, expression)
}

func (dialect) Without(expression db.SQL, _ *db.Column, names []string, paths [][]string) db.SQL {
	hidden, _ := json.Marshal(exclusion{Names: names, Paths: paths}) // strings always encode
	return typed(db.Format("tranquil_without(?, ?)", expression, db.Bind(value.Text(hidden))), value.KindJSON.Type())
}

func (dialect) Sum(expression db.SQL, of value.Type) db.SQL {
	switch of.Kind {
	case value.KindInt, value.KindDecimal:
		return typed(db.Format("tranquil_sum(?, ?)", expression, storage.ScaleArgument(of)), of)
	case value.KindFloat:
		return db.Format("sum(?)", expression)
	default:
		return db.Format("sum(CAST(? AS REAL))", expression) // a sum of integers can overflow
	}
}

func (dialect) Average(expression db.SQL, of value.Type) db.SQL {
	if of.Kind != value.KindInt && of.Kind != value.KindDecimal {
		return db.Format("avg(?)", expression)
	}
	return typed(db.Format("tranquil_average(?, ?)", expression, storage.ScaleArgument(of)), value.KindDecimal.Type())
}

func (dialect) RowsWritten() db.SQL { return db.Raw("SELECT total_changes()") }

func (dialect) Cast(expression db.SQL, column *db.Column) db.SQL {
	return db.Format("CAST(? AS ?)", expression, db.Raw(column.Declared))
}

func (dialect) AsText(expression db.SQL, of value.Type) db.SQL {
	if of.Kind == value.KindBytes {
		return db.Format("tranquil_base64(?)", expression)
	}
	return db.Format("CAST(? AS TEXT)", expression)
}

// Aliased is empty, since SQLite loses a view's alias in such a statement.
func (dialect) Aliased(db.Verb, db.TableName, db.SQL) db.SQL { return db.SQL{} }

func (dialect) DefaultRow() db.SQL { return db.Raw("DEFAULT VALUES") }

func (dialect) LastSerial() db.SQL { return db.SQL{} }

func (dialect) SerialKey() string  { return "INTEGER PRIMARY KEY AUTOINCREMENT" }
func (dialect) HasOneWriter() bool { return true }

var storeDialect = &storesql.Dialect{SerialKey: dialect{}.SerialKey(), LacksHashJoins: true}

func (dialect) Store() db.StoreDialect { return storeDialect }

// Tolerance leaves out abs and sum, which overflow, and all that reads JSON.
func (dialect) Tolerance() db.Tolerance {
	return db.Tolerance{
		Operators: []string{"=", "==", "<>", "!=", "<", "<=", ">", ">=", "||", "+", "-", "*", "/", "%", "&", "|", "~", "<<", ">>"},
		Functions: []string{
			"coalesce", "count", "date", "datetime", "ifnull", "iif", "instr", "julianday", "length", "lower", "ltrim", "max", "min",
			"nullif", "round", "rtrim", "strftime", "substr", "substring", "time", "trim", "typeof", "unixepoch", "upper",
		},
		Casts: true, Subqueries: true, Patterns: true, ListsAreSubqueries: true, BuildsIndexes: true, SearchesBranches: true, SumsOverflow: true,
		EagerColumns: true, // in building an automatic index
	}
}

// AsFloat has nothing to do, since a decimal is stored as a float or an integer.
func (dialect) AsFloat(expression db.SQL) db.SQL { return expression }
