package mysql

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

func (dialect) IsCatalogue(name db.TableName) bool {
	return slices.Contains([]string{"information_schema", "mysql", "performance_schema", "sys"}, strings.ToLower(name.Schema))
}

// unsafeFunctions include those whose state outlives a transaction, and so passes to the connection's next caller.
var unsafeFunctions = strings.Fields(`load_file last_insert_id found_rows row_count nextval setval lastval
	get_lock release_lock release_all_locks is_free_lock is_used_lock binlog_gtid_pos spider_direct_sql spider_bg_direct_sql`)

func (dialect) IsUnsafeFunction(name string) bool { return slices.Contains(unsafeFunctions, name) }

// harmlessFunctions give null, or a warning, for a value that they do not take. LOCATE, INSTR, FIELD and SUBSTRING_INDEX are not
// among them: MySQL converts one argument to another's character set, and fails if it cannot.
var harmlessFunctions = strings.Fields(`char_length character_length length octet_length lower upper lcase ucase trim ltrim rtrim left right
	substr substring concat concat_ws find_in_set coalesce if ifnull isnull nullif
	greatest least count min max now curdate utc_date utc_timestamp date year quarter month day dayofmonth dayofweek weekday
	hour minute extract datediff timestampdiff date_add date_sub date_format`)

// Tolerance leaves out arithmetic, which overflows, and casts, since one to JSON fails. HAVING may use an alias, and a planner
// moves it to WHERE.
func (d dialect) Tolerance() db.Tolerance {
	return db.Tolerance{
		Operators: []string{"=", "<>", "!=", "<", "<=", ">", ">=", "||"}, Functions: harmlessFunctions,
		Patterns: true, DropsOrder: true, EagerKeys: true, StrictWrites: true,
		PatternBytes: patternBytes, FailsToMatch: d.mayGiveUp, FailingTrim: true, FailsToConvert: failsToConvert,
		FailingWithout: d.mariaDB, Hazards: hazards, Uncut: uncut,
	}
}

// hazards has the harmless ways to join texts, which lostValue makes fail if the result is too long.
var hazards = []db.Hazard{{Affects: isLong, Words: []string{"concat", "concat_ws", "||"}}}

// patternBytes keeps LIKE, which recurses at each %, within the server's stack. MariaDB's default one ends before 2,000 of them.
const patternBytes = 1000

// failsToConvert holds for a value that is not of a column's character set, or is not the JSON that a JSON column calls for. It
// also holds for one so long that joining it to a column could exceed max_allowed_packet.
func failsToConvert(bound value.Value, column *db.Column) bool {
	const longest = 64 << 10
	if value.Size(bound) > longest {
		return true
	}
	switch bound := bound.(type) {
	case value.Bytes:
		return column.Collation != "" || column.Type.Kind == value.KindJSON
	case value.Text:
		if column.Type.Kind == value.KindJSON {
			return true
		} else if column.Collation == "" || charsetOf(column) == "utf8mb4" {
			return false
		}
		has := repertoires[charsetOf(column)]
		if has == nil {
			has = repertoires["ascii"]
		}
		return strings.ContainsFunc(string(bound), func(r rune) bool {
			return !has(r) || !has(unicode.ToUpper(r)) || !has(unicode.ToLower(r))
		})
	default:
		return false
	}
}

// Fence is a LIMIT, which keeps a subquery from being merged, and outer conditions from being pushed into it.
func (dialect) Fence() db.SQL { return db.Raw(" LIMIT 18446744073709551615") }

func (dialect) Seldom(db.SQL) db.SQL { return db.SQL{} }
