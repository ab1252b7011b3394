package mysql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
)

// The server sorts, groups and partitions by max_sort_length bytes of a key, and does not warn of the rest. A high setting makes every
// sort by a text slow. So a key that can be longer is made to fail when one is, and the statement then runs again with more room.
// UNION, the ORDER BY of a GROUP_CONCAT and most uses of DISTINCT look at the whole text.

const (
	// wideCharacters fit in roomForText, and mostCharacters in mostRoom.
	wideCharacters, mostCharacters = 125_000, 2_000_000

	// sortSetting is a token of its own, after another @.
	sortSetting = "@max_sort_length"
	isTooLong   = "CHAR_LENGTH($1) * 4.1 > @" + sortSetting
)

// longKey is a key of a sort, a group or a window that may be longer than sortedCharacters.
type longKey struct {
	term    [2]int
	length  int
	isGroup bool
	// check fails if it is too long. It is the zero value if there can be none.
	check edit
}

var wordsAfterKeys = append(strings.Fields("ORDER HAVING WINDOW WITH LIMIT OFFSET FETCH FOR LOCK ROWS RANGE RETURNING ON"), setOperators...)

func (d dialect) longKeys(s *sketch, schema *db.Schema) (keys []longKey) {
	var l, levelled lengths
	for by := range s.tokens {
		// MySQL sorts to find the distinct rows among groups, or after a window.
		isDistinct := !d.mariaDB && s.is(by, "SELECT") && s.is(by+1, "DISTINCT") && s.has("GROUP", "OVER")
		if !isDistinct && (!s.is(by, "BY") || !s.is(by-1, "ORDER", "GROUP", "PARTITION") || s.is(by-2, "FOR") ||
			s.is(s.enclosing(by)-1, listers...)) {
			continue
		}
		if l.sketch == nil {
			l = newLengths(s, schema)
			l.skipsExact = !d.mariaDB
			if d.mariaDB && slices.ContainsFunc(l.tables, func(t namedTable) bool { return slices.ContainsFunc(t.Columns, isLevelled) }) {
				levelled = newLengths(s, schema)
				levelled.onlyLevelled = true
			}
		}
		if isDistinct {
			keys = append(keys, d.distinctKeys(l, by)...)
			continue
		}
		terms := s.listFrom(by+1, wordsAfterKeys...)
		for i, term := range terms {
			others := terms
			if s.is(by-1, "ORDER") {
				others = terms[:i]
			}
			key := d.keyOf(l, by, term)
			if s.is(terms[len(terms)-1][1], "WITH") { // ROLLUP, which would add up by a check too
				key.check, others = edit{}, terms[:i]
			}
			if levelled.sketch != nil && d.keyOf(levelled, by, term).length > levelledCharacters {
				key.check, key.length = edit{}, anyLength
			}
			if key.length > sortedCharacters && !l.isSettled(s.undirected(term), others) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// distinctKeys gives the long outputs of the SELECT DISTINCT at an index, if it has groups or a window. It leaves out those that its
// ORDER BY checks, which MySQL must find among the outputs as they are.
func (d dialect) distinctKeys(l lengths, owner int) (keys []longKey) {
	var isSorted bool
	var ordered []string
	for i := owner; i < len(l.tokens); i++ {
		isSorted = isSorted || l.is(i, "GROUP", "OVER") && l.selectOf(i) == owner
		if l.is(i, "ORDER") && l.selectOf(i) == owner && l.enclosing(i) == l.enclosing(owner) {
			for _, term := range l.listFrom(i+2, wordsAfterKeys...) {
				ordered = append(ordered, l.span(l.undirected(term)).Text)
			}
		}
	}
	for _, o := range l.outputs(owner) {
		key := longKey{term: o.expression, length: l.ofOutput(o)}
		if !l.is(o.last, "*") {
			key.check = d.checkedInPlace(l.sketch, o.expression)
		}
		if isSorted && key.length > sortedCharacters && !slices.Contains(ordered, l.span(o.expression).Text) && !l.hasKeys(owner, o) {
			keys = append(keys, key)
		}
	}
	return keys
}

// hasKeys reports whether an output is a star whose tables all have primary keys, which settle the other columns.
func (l lengths) hasKeys(owner int, o output) bool {
	inputs, _ := l.inputFields(owner)
	if l.is(o.last-1, ".") {
		inputs = slices.DeleteFunc(inputs, func(f field) bool { return f.source != l.at(o.last-2).Unquoted() })
	}
	return l.is(o.last, "*") && len(inputs) > 0 && !slices.ContainsFunc(inputs, func(f field) bool { return !f.hasKey })
}

// levelledCharacters is the longest type of text in which MariaDB's sort gets as far as accents and letter case. It pads the letters
// to the type's length first, so a short value does not help.
const levelledCharacters = 1000

// isLevelled reports whether a column's collation compares accents or letter case only after all the letters.
func isLevelled(column *db.Column) bool {
	has := func(part string) bool { return strings.Contains(column.Collation, part) }
	return has("_as_c") || has("_ai_cs") || has("_w2")
}

func (s *sketch) undirected(term [2]int) [2]int {
	if s.is(term[1]-1, "ASC", "DESC") {
		term[1]--
	}
	return term
}

// keyOf reads a term of the list that follows the BY at an index.
func (d dialect) keyOf(l lengths, by int, term [2]int) longKey {
	open, written := l.enclosing(by), l.undirected(term)
	key, text := longKey{term: term, length: l.of(written), isGroup: l.is(by-1, "GROUP")}, l.span(written)
	if l.is(open+1, wordsOfWindow...) || l.is(open-1, "OVER", "AS") && l.is(open+2, "ORDER") { // a RANGE allows no further key
		key.check = d.checkedInPlace(l.sketch, written)
		return key
	}
	if word := l.at(written[0]); written[1]-written[0] == 1 {
		place, _ := strconv.Atoi(word.Text) // 0 for a name
		if meant, isFound := l.meaning(by, word, place); isFound {
			key.length, text = meant.length, meant.text // MariaDB takes no alias of an aggregate in an expression
		} else if place > 0 {
			key.length = l.ofPlace(place - 1)
			return key
		}
	}
	check := "IF(" + isTooLong + ", " + raise(errLongKey) + ", 0)"
	if !d.mariaDB && l.is(by-1, "ORDER") { // or it would have to be among the groups' keys, or the outputs of a DISTINCT
		check = "ANY_VALUE(" + check + ")"
	}
	key.check = l.after(term[1]-1, fill(", "+check, text))
	return key
}

// checkedInPlace makes a key fail if it is too long.
func (d dialect) checkedInPlace(s *sketch, key [2]int) edit {
	// The DISTINCT of MySQL 8.0 can keep equal rows if there is an expression around these.
	if s.is(key[0], "MIN", "MAX") && s.is(key[0]+1, "(") && s.inside(key[0] + 1)[1] == key[1]-1 && !s.is(key[0]+2, "DISTINCT", "ALL") {
		key = s.inside(key[0] + 1)
	}
	checked := fill(unless(isTooLong, errLongKey, "$1"), s.span(key))
	if !d.mariaDB { // or it would want the columns among the groups' keys
		checked = db.Format("ANY_VALUE(?)", checked)
	}
	return s.instead(key, checked)
}

// isSettled reports whether a key is a column of a table whose primary key is among some other terms.
func (l lengths) isSettled(key [2]int, others [][2]int) bool {
	tables, isSure := l.tablesOf(key[1] - 1)
	if !isSure || key[1]-key[0] != 3 || len(tables[0].Key) == 0 {
		return false
	}
	return !slices.ContainsFunc(tables[0].Key, func(name string) bool {
		return !slices.ContainsFunc(others, func(term [2]int) bool {
			return l.undirected(term)[1]-term[0] == 3 && l.at(term[0]).Text == l.at(key[0]).Text && l.is(term[0]+1, ".") &&
				strings.EqualFold(l.at(term[0]+2).Unquoted(), name)
		})
	})
}

// withChecks adds the keys' checks to a statement.
func (s *sketch) withChecks(keys []longKey) *sketch {
	var edits []edit
	for _, key := range keys {
		if key.isChecked() {
			edits = append(edits, key.check)
		}
	}
	return s.edited(edits)
}

func (k longKey) isChecked() bool { return !k.check.with.IsEmpty() }

// uncheckable refuses the first of some keys that has no check, and for which roomForText is too little.
func (s *sketch) uncheckable(keys []longKey, where string) *db.StatementError {
	for _, key := range keys {
		if !key.isChecked() && key.length > wideCharacters {
			return s.partSort(key, where)
		}
	}
	return nil
}

func (s *sketch) partSort(key longKey, where string) *db.StatementError {
	return &db.StatementError{
		Message: "the database could sort or group by only the start of " + s.span(s.undirected(key.term)).Text + where,
		Offset:  s.at(key.term[0]).Offset, Hint: "say how much of the text counts, as in LEFT(body, 1000)",
	}
}
