package postgres

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/regex"
	"github.com/tranquil/tranquil/internal/db/storesql"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// Name is the engine's name, as in x.postgres.sql.
const Name = "postgres"

type dialect struct{}

func (dialect) Name() string { return Name }

func (dialect) Syntax() lex.Syntax { return lex.PostgreSQL }

// IsCatalogue includes the views that extensions such as pg_stat_statements put in an ordinary schema.
func (dialect) IsCatalogue(name db.TableName) bool {
	return strings.HasPrefix(name.Schema, "pg_") || name.Schema == "information_schema" ||
		strings.HasPrefix(name.Name, "pg_stat_") || name.Name == "pg_buffercache"
}

var (
	// unsafeFunctions includes every pg_ function, since most report on the server and each release adds more.
	unsafeFunctions = regexp.MustCompile(`^(pg_.*|dblink.*|postgres_fdw.*|` +
		`lo_(get|put|open|close|import|export|unlink|creat|create|from_bytea|lseek.*|tell.*|truncate.*)|` +
		`loread|lowrite|nextval|setval|currval|lastval|current_setting|current_query|setseed|txid_.*|mxid_age|binary_upgrade_.*|` +
		`has_.*_privilege|row_security_active|(obj|col|shobj)_description|to_reg[a-z]+|inet_(client|server)_(addr|port)|` +
		`brin_(de)?summarize_.*|gin_clean_pending_list|` +
		`(query|table|cursor|schema|database)_to_xml.*|ts_stat|ts_rewrite|set_config|currtid2|` +
		`crosstab[234]?|connectby|xpath_table|pgstat(tuple.*|.*index)|pgrowlocks|` +
		`_?st_estimated_?extent|_postgis_.*|get_raw_page|bt_(page_.*|multi_page_stats|metap)|verify_heapam)$`)
	harmless = []string{
		"pg_typeof", "pg_column_size", "pg_size_pretty", "pg_size_bytes", "pg_input_is_valid", "pg_backend_pid", "pg_notify",
		"pg_sleep", "pg_sleep_for", "pg_sleep_until", "pg_advisory_xact_lock", "pg_try_advisory_xact_lock", "pg_catalog",
	}
)

func (dialect) IsUnsafeFunction(name string) bool {
	return unsafeFunctions.MatchString(name) && !slices.Contains(harmless, name)
}

func cast(expression db.SQL, to string) db.SQL {
	return db.Format("CAST(? AS ?)", expression, db.Raw(to))
}

func (dialect) Null(column *db.Column) db.SQL { return cast(db.Raw("NULL"), column.Declared) }

func (dialect) Fence() db.SQL { return db.Raw(" OFFSET 0") }

// Seldom always holds. The planner has no statistics for a function's result, and so takes each item to match one row in 200.
func (dialect) Seldom(expression db.SQL) db.SQL {
	return db.Format("pg_catalog.num_nulls(?) IN (0, 1, 2, 3, 4, 5, 6, 7)", expression)
}

func (dialect) Comparable(expression db.SQL, of value.Type) db.SQL {
	if holdsJSON(of) {
		return asJSONB(expression, of)
	}
	return expression
}

func (dialect) Verbatim(expression db.SQL, of value.Type) db.SQL {
	if of.Kind == value.KindList {
		return db.Format(`CAST(? AS text[]) COLLATE "C"`, expression)
	}
	return byCodePoint(expression)
}

func (dialect) Normalize(text string, of value.Type) string {
	if of.Kind == value.KindUUID {
		return strings.ToLower(text)
	}
	return text
}

// unordered lists the built-in types that ORDER BY refuses, apart from json.
var unordered = []string{"xml", "point", "line", "lseg", "box", "path", "polygon", "circle", "jsonpath", "xid", "cid", "aclitem"}

// Ordered needs no NULLS clause, since PostgreSQL already sorts nulls as the greatest values.
func (d dialect) Ordered(expression db.SQL, column *db.Column, descending bool) db.SQL {
	if descending {
		return db.Format("? DESC", d.Ranked(expression, column))
	}
	return d.Ranked(expression, column)
}

func (d dialect) SortKey(expression db.SQL, column *db.Column, _ bool) db.SQL {
	return d.Ranked(expression, column)
}

func (d dialect) Ranked(expression db.SQL, column *db.Column) db.SQL {
	if column.Type.Kind == value.KindText || slices.Contains(unordered, strings.TrimSuffix(column.Declared, "[]")) {
		return byCodePoint(expression)
	}
	return d.Comparable(expression, column.Type)
}

func (d dialect) GroupKey(expression db.SQL, column *db.Column) db.SQL {
	return d.Ranked(expression, column)
}

func (dialect) Grouping(key db.SQL, _ *db.Column) db.SQL { return key }

func (d dialect) Extreme(function string, expression db.SQL, column *db.Column) db.SQL {
	return db.Format(function+"(?)", d.Ranked(expression, column))
}

func byCodePoint(expression db.SQL) db.SQL {
	return db.Format(`CAST(? AS text) COLLATE "C"`, expression)
}

func (dialect) In(expression db.SQL, of value.Type, items value.List) db.SQL {
	if of.Kind == value.KindList || holdsJSON(of) { // there are no arrays of arrays
		return db.Format("(? = ANY (?))", asJSONB(expression, of), elements(bindJSON(items)))
	}
	return db.Format("((?) = ANY (?))", expression, db.BindAs(items, value.ListOf(of)))
}

func (dialect) FromText(text db.SQL, column *db.Column) db.SQL {
	text = cast(text, "text")
	switch {
	case column.Type.Kind == value.KindBytes:
		return db.Format("decode(?, 'base64')", text)
	case column.Type.Kind == value.KindInt:
		return cast(text, "bigint")
	case column.Type.Kind == value.KindDecimal:
		return cast(text, "numeric")
	case strings.HasPrefix(column.Declared, "character("):
		return cast(text, "bpchar")
	case column.MaxLength > 0: // a cast to the declared type would cut the text short
		return text
	default:
		return cast(text, column.Declared)
	}
}

var regexFlavor = regex.Flavor{Begin: `^`, End: `$`, Any: `.`, Rune: `\U%08X`}

func (dialect) Matches(expression db.SQL, pattern string, ignoreCase bool) (db.SQL, error) {
	translated, err := regexFlavor.Translate(pattern, ignoreCase)
	return db.Format("(? ~ ?)", byCodePoint(expression), bindText(translated)), err
}

// plainAddress has one @, no space or separator before it, and nothing but a domain after it.
var plainAddress = db.Raw(`'^[^\x01-\x20@,;:<>()"]+@[A-Za-z0-9.-]+\.[A-Za-z0-9.-]+$'`)

func (dialect) Mask(expression db.SQL, mask db.Mask) db.SQL {
	text := byCodePoint(expression)
	switch mask {
	case db.MaskEmail:
		return db.Format("CASE WHEN ? ~ ? THEN left(?, 1) || '***@' || split_part(?, '@', 2) WHEN ? IS NOT NULL THEN '****' END",
			text, plainAddress, text, text, text)
	case db.MaskLast4:
		return db.Format("CASE WHEN length(?) > 4 THEN '****' || right(?, 4) WHEN ? IS NOT NULL THEN '****' END", text, text, text)
	default:
		return db.Format("CASE WHEN ? IS NOT NULL THEN '****' END", text)
	}
}

func (dialect) Sum(expression db.SQL, of value.Type) db.SQL {
	if of.Kind == value.KindFloat {
		return db.Format("sum(CAST(? AS float8))", expression)
	}
	return db.Format("sum(?)", expression)
}

func (dialect) Average(expression db.SQL, of value.Type) db.SQL {
	if of.Kind == value.KindInt || of.Kind == value.KindDecimal {
		return db.Format("trim_scale(round(avg(? + 0.00000000000000000000), 16))", expression) // 16 places, however large
	}
	return db.Format("avg(?)", expression)
}

func (dialect) PeriodStart(expression db.SQL, column *db.Column, period db.Period, zone *time.Location) db.SQL {
	if column.Type.Kind != value.KindInstant {
		expression = db.Format("(? AT TIME ZONE 'UTC')", cast(expression, "timestamp"))
	}
	return db.Format("(date_trunc(?, ?, ?) AT TIME ZONE 'UTC')", bindText(string(period)), expression, bindText(zone.String()))
}

func (dialect) Cast(expression db.SQL, column *db.Column) db.SQL {
	return db.Format("CAST(? AS ?)", expression, db.Raw(column.Declared))
}

func (dialect) AsText(expression db.SQL, of value.Type) db.SQL {
	if of.Kind == value.KindBytes {
		return db.Format("translate(encode(?, 'base64'), chr(10), '')", expression)
	}
	return db.Format("CAST(? AS TEXT)", expression)
}

func (dialect) Aliased(verb db.Verb, table db.TableName, alias db.SQL) db.SQL {
	if verb == db.Delete {
		return db.Format("DELETE FROM ? AS ?", table.SQL(), alias)
	}
	return db.Format("UPDATE ? AS ?", table.SQL(), alias)
}

func (dialect) DefaultRow() db.SQL { return db.Raw("DEFAULT VALUES") }

func (dialect) LastSerial() db.SQL { return db.SQL{} }

func (dialect) SerialKey() string { return "BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY" }

func (dialect) RowsWritten() db.SQL {
	return db.Raw("SELECT CAST(sum(n_tup_ins + n_tup_upd + n_tup_del) AS bigint) FROM pg_catalog.pg_stat_xact_user_tables")
}

func (dialect) HasOneWriter() bool { return false }

var storeDialect = &storesql.Dialect{
	SerialKey: dialect{}.SerialKey(), SkipLocked: " FOR UPDATE SKIP LOCKED", LockMigrations: lockMigrations,
}

func (dialect) Store() db.StoreDialect { return storeDialect }

// lockMigrations takes an advisory lock. If it had to wait, it raises a serialization failure so that Write retries with a
// snapshot from after the wait. The lock's number is "tranquil" in ASCII.
var lockMigrations = db.Raw(`DO $$ BEGIN
	IF NOT pg_try_advisory_xact_lock(8390876182722472300) THEN
		PERFORM pg_advisory_xact_lock(8390876182722472300);
		RAISE serialization_failure;
	END IF;
END $$`)

func (dialect) AsFloat(expression db.SQL) db.SQL {
	return db.Format("CASE WHEN abs(?) > 1.7976931348623157e308 THEN sign(?) * CAST('Infinity' AS float8) "+
		"WHEN abs(?) < 5e-324 THEN sign(?) * CAST(5e-324 AS float8) ELSE CAST(? AS float8) END", slices.Repeat([]db.SQL{expression}, 5)...)
}
