package mysql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// anyLength is more characters than the server can sort, or make a value of.
const anyLength = 1 << 30

// mostVisits bounds the work for one statement. Names that many select lists share would take cubic time.
const mostVisits = 200_000

var (
	// listers join the values of a group.
	listers = strings.Fields("group_concat json_arrayagg json_objectagg")
	// builders give a text that has all of their arguments.
	builders = strings.Fields(`concat concat_ws insert hex to_base64 quote make_set export_set weight_string json_array json_object
		json_set json_insert json_replace json_array_append json_array_insert json_merge_patch json_merge_preserve json_quote`)
	// measures give a short value for any text.
	measures = strings.Fields(`length char_length character_length octet_length count sum avg match md5 sha sha1 sha2 crc32 isnull instr
		locate position field find_in_set strcmp json_length json_contains json_type json_valid regexp_like exists in over date abs round`)
	// numerics are the operators that give a number for any text on either side.
	numerics = strings.Fields("+ - * / % div = <> != < <= > >= <=> like regexp rlike")
)

// lengths estimates how many characters the expressions of a statement can have. Where a name may mean several things, it takes
// the longest.
type lengths struct {
	*sketch
	schema  *db.Schema
	tables  []namedTable
	selects [][]output
	// named has the outputs of each name in lower case. places has their positions instead, if another SELECT may fill them.
	named  map[string][]output
	places map[string][]int
	// longInJSONTable has the names, in lower case, of the columns that a JSON_TABLE declares with no length.
	longInJSONTable map[string]bool
	known           map[knownLength]int
	// visits counts the outputs that names have led to. Past mostVisits, a name that may be an output's can have any length.
	visits *int
	// queries holds the results of queryFields.
	queries map[int][]field
	// skipsExact leaves out the columns by whose whole value MySQL sorts.
	skipsExact bool
	// onlyLevelled leaves out each column but those that isLevelled.
	onlyLevelled bool
}

type knownLength struct {
	at         int
	skipsExact bool
}

func newLengths(s *sketch, schema *db.Schema) lengths {
	l := lengths{
		sketch: s, schema: schema, tables: originsOf(s.tokens, schema).tables, queries: map[int][]field{},
		named: map[string][]output{}, places: map[string][]int{}, known: map[knownLength]int{}, visits: new(int),
		longInJSONTable: map[string]bool{},
	}
	isCompound := s.has(setOperators...)
	for i := range s.tokens {
		if s.is(i+1, "TEXT", "MEDIUMTEXT", "LONGTEXT", "JSON") && s.is(i-1, "(", ",") {
			l.longInJSONTable[strings.ToLower(s.at(i).Unquoted())] = true
		}
		outputs := s.outputs(i)
		for place, o := range outputs {
			if name := strings.ToLower(s.at(o.last).Unquoted()); isCompound {
				l.places[name] = append(l.places[name], place)
			} else if o.hasAlias {
				l.named[name] = append(l.named[name], o)
			}
		}
		if outputs != nil {
			l.selects = append(l.selects, outputs)
		}
		if s.is(i, "(") && isName(s.at(i-1)) && isName(s.at(i+1)) && s.is(i+2, ",", ")") {
			names, next := s.items(i)
			if s.is(next, "AS") && s.is(next+1, "(") || s.is(i-2, "AS", ")") { // the columns of a WITH query, or of a subquery
				for place, item := range names {
					name := strings.ToLower(s.at(item[0]).Unquoted())
					l.places[name] = append(l.places[name], place)
				}
			}
		}
	}
	for name, places := range l.places {
		l.places[name] = slices.Compact(slices.Sorted(slices.Values(places)))
	}
	return l
}

// of estimates an expression.
func (l lengths) of(part [2]int) int {
	for i := part[0]; i < part[1]; i++ {
		l.skipsExact = l.skipsExact && !l.is(i, "COLLATE", "CAST", "CONVERT")
	}
	sum, most, isJoined := 0, 0, false
	for i := part[0]; i < part[1]; i++ {
		length, start := 0, i
		switch token := l.at(i); {
		case l.is(i, "||"):
			isJoined = true
		case l.is(i, "("):
			length, i = l.ofBrackets(i), l.inside(i)[1]
		case token.Kind == lex.String:
			length = len(token.Text) - len("''")
		case token.Kind == lex.Bind:
			length = patternBytes
		case isName(token) && !l.is(i+1, "(", "."):
			length = l.ofName(i)
		}
		for l.is(start-1, ".") {
			start -= 2
		}
		if !l.is(i+1, comparisons...) && !l.is(i+1, numerics...) && !l.is(start-1, numerics...) {
			sum, most = min(sum+length, anyLength), max(most, length)
		}
	}
	if isJoined {
		return sum
	}
	return most
}

// ofBrackets estimates the call, the subquery or the expression whose bracket opens at an index.
func (l lengths) ofBrackets(open int) int {
	name := strings.ToLower(l.at(open - 1).Text)
	args, next := l.items(open)
	arg := func(i int) int {
		if i >= len(args) {
			return 0
		}
		return l.of(args[i])
	}
	count := func(i int) int {
		if i < len(args) && args[i][1]-args[i][0] == 1 {
			if n, err := strconv.Atoi(l.at(args[i][0]).Text); err == nil {
				return min(n, anyLength)
			}
		}
		return anyLength
	}
	switch {
	case slices.Contains(measures, name):
		return 0
	case l.is(open+1, "SELECT", "WITH"):
		if outputs := l.outputs(l.firstSelect(open)); outputs != nil {
			return l.ofOutput(outputs[0])
		}
		return anyLength
	case slices.Contains(listers, name), name == "uncompress":
		return anyLength
	case name == "space":
		return count(0)
	case name == "lpad", name == "rpad":
		return count(1)
	case name == "left", name == "right":
		return min(arg(0), count(1))
	case name == "substr", name == "substring", name == "mid":
		return min(arg(0), count(2))
	case name == "repeat":
		return min(max(arg(0), 1)*count(1), anyLength)
	case name == "replace", name == "regexp_replace":
		return min(arg(0)*max(arg(2), 1), anyLength)
	case name == "cast":
		return min(arg(0), l.ofType(l.listFrom(open+1, "AS"), next))
	}
	sum, most := 0, 0
	for i := range args {
		length := arg(i)
		sum, most = min(sum+length, anyLength), max(most, length)
	}
	if slices.Contains(builders, name) {
		return sum
	}
	return most
}

// ofType estimates the type that follows the operand of a CAST.
func (l lengths) ofType(operand [][2]int, end int) int {
	if len(operand) == 0 {
		return 0
	}
	at := operand[0][1] + 1
	if at >= end || !l.is(at, "CHAR", "NCHAR", "VARCHAR", "BINARY", "JSON") {
		return 0
	} else if n, err := strconv.Atoi(l.at(at + 2).Text); err == nil && l.is(at+1, "(") {
		return n
	}
	return anyLength
}

// firstSelect is the index of the SELECT that names the columns of the query in a bracket, or of the statement for -1.
func (s *sketch) firstSelect(open int) int {
	i := len(s.tokens) - len(mainClause(s.tokens[open+1:]))
	for i < len(s.tokens) && !s.is(i, "SELECT") {
		i++
	}
	return i
}

func (l lengths) ofName(i int) (length int) {
	tables, isSure := l.tablesOf(i)
	name := strings.ToLower(l.at(i).Unquoted())
	for _, table := range tables {
		length = max(length, l.ofColumn(findColumn(table.Table, name)))
	}
	if isSure {
		return length
	} else if len(tables) == 0 && l.longInJSONTable[name] {
		return anyLength
	}
	outputs := len(l.named[name]) + len(l.places[name])*len(l.selects)
	if *l.visits += outputs; outputs > 0 && *l.visits > mostVisits {
		return anyLength
	}
	for _, o := range l.named[name] {
		length = max(length, l.ofOutput(o))
	}
	for _, place := range l.places[name] {
		length = max(length, l.ofPlace(place))
	}
	return length
}

// tablesOf lists the tables whose column the name at an index may be. It is sure if the name is qualified by one of them.
func (l lengths) tablesOf(i int) (tables []namedTable, isSure bool) {
	tables = slices.DeleteFunc(slices.Clone(l.tables), func(t namedTable) bool { return findColumn(t.Table, l.at(i).Unquoted()) == nil })
	isOther := func(t namedTable) bool {
		return !l.is(i-1, ".") || t.alias != l.at(i-2).Unquoted() && t.Name != l.at(i-2).Unquoted()
	}
	if meant := slices.DeleteFunc(slices.Clone(tables), isOther); len(meant) > 0 {
		return meant, true
	}
	return tables, false
}

// ofPlace estimates the output at a position of any select list.
func (l lengths) ofPlace(place int) (length int) {
	for _, outputs := range l.selects {
		for i, o := range outputs[:min(place+1, len(outputs))] {
			if i == place || l.is(o.last, "*") {
				length = max(length, l.ofOutput(o))
			}
		}
	}
	return length
}

func (l lengths) ofOutput(o output) (length int) {
	if l.is(o.last, "*") {
		for _, table := range l.tables {
			for _, column := range table.Columns {
				length = max(length, l.ofColumn(column))
			}
		}
		return length
	}
	key := knownLength{o.last, l.skipsExact}
	if _, isKnown := l.known[key]; !isKnown {
		l.known[key] = 0 // for an expression that names its own alias
		l.known[key] = l.of(o.expression)
	}
	return l.known[key]
}

func (l lengths) ofColumn(column *db.Column) int {
	switch kind := column.Type.Kind; {
	case kind != value.KindText && kind != value.KindBytes && kind != value.KindJSON, l.onlyLevelled && !isLevelled(column),
		l.skipsExact && (kind == value.KindBytes || strings.Contains(column.Collation, "_0900_")):
		return 0
	case isLong(column):
		return anyLength
	case strings.HasPrefix(column.Declared, "tiny"):
		return 1<<8 - 1
	case strings.HasSuffix(column.Declared, ")"):
		return parseType(column.Declared).size(0)
	default:
		return 1<<16 - 1
	}
}
