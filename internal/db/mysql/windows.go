package mysql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

// MariaDB shares one sort among the windows of a SELECT, as long as the keys of each start those of its neighbour. So it computes
// (a, b), (a) and (a, c) all in one order. It takes no two calls of SYSDATE for alike, nor for constants.
const ownSort = "PARTITION BY SYSDATE() > 0"

var wordsOfWindow = []string{"PARTITION", "ORDER", "ROWS", "RANGE"}

// window is the range of the tokens that follow an OVER: a name, or what is in brackets.
type window struct {
	over int
	spec [2]int
}

func (s *sketch) windows() (windows []window) {
	for i := range s.tokens {
		if s.is(i, "OVER") && s.is(i+1, "(") {
			windows = append(windows, window{i, s.inside(i + 1)})
		} else if s.is(i, "OVER") && s.is(i-1, ")") {
			windows = append(windows, window{i, [2]int{i + 1, i + 2}})
		}
	}
	return windows
}

// hasWindow reports whether a statement, or a view that it may read, has a window. schema may be nil.
func hasWindow(tokens []lex.Token, schema *db.Schema) bool {
	s := &sketch{tokens: tokens}
	if schema != nil {
		var tables []db.TableName
		for _, table := range originsOf(tokens, schema).tables {
			tables = withSources(tables, table.TableName, schema)
		}
		s.tokens, _ = wordsBehind(s, tables, schema)
	}
	return s.has("OVER")
}

// inside is the range of the tokens in the brackets that open at an index.
func (s *sketch) inside(open int) [2]int {
	_, next := s.items(open)
	return [2]int{open + 1, next - 1}
}

// withOwnSorts gives each window a sort of its own, unless all are the same.
func (s *sketch) withOwnSorts() *sketch {
	windows := s.windows()
	if !slices.ContainsFunc(windows, func(w window) bool { return s.span(w.spec).Text != s.span(windows[0].spec).Text }) {
		return s
	}
	var edits []edit
	for _, w := range windows {
		switch first := w.spec[0]; {
		case s.is(first, "PARTITION"):
			edits = append(edits, s.instead([2]int{first, first + 2}, db.Raw(ownSort+", ")))
		case s.is(first, wordsOfWindow...), s.is(first, ")"):
			edits = append(edits, s.after(first-1, db.Raw(ownSort+" ")))
		case first == w.over+1:
			edits = append(edits, s.instead(w.spec, db.Format("(?)", s.writtenOut(first, len(s.tokens)))))
		default:
			edits = append(edits, s.instead([2]int{first, first + 1}, s.writtenOut(first, len(s.tokens))))
		}
	}
	return s.edited(edits)
}

// withLastSorts keeps the ORDER BY of a SELECT that has groups and a window. MariaDB can take it for done by the groups, and then gives
// the rows in the window's order.
func (s *sketch) withLastSorts() *sketch {
	var edits []edit
	windows := s.windows()
	for group := range s.tokens {
		if !s.is(group, "GROUP") || !slices.ContainsFunc(windows, func(w window) bool { return s.selectOf(w.over) == s.selectOf(group) }) {
			continue
		}
		clauses := s.listFrom(group, append([]string{"ORDER"}, setOperators...)...)
		if order := clauses[len(clauses)-1][1]; s.is(order, "ORDER") {
			if terms := s.listFrom(order+2, wordsAfterKeys...); terms != nil {
				edits = append(edits, s.after(terms[len(terms)-1][1]-1, db.Raw(", SYSDATE() > 0")))
			}
		}
	}
	return s.edited(edits)
}

// writtenOut is the definition of the window whose name is at an index, with a sort of its own. It looks for it up to a limit.
func (s *sketch) writtenOut(name, limit int) db.SQL {
	owner := s.selectOf(name)
	for i := owner + 1; i < limit; i++ {
		if !s.is(i-1, "WINDOW", ",") || !strings.EqualFold(s.at(i).Unquoted(), s.at(name).Unquoted()) || !s.is(i+1, "AS") ||
			!s.is(i+2, "(") || s.selectOf(i) != owner {
			continue
		}
		switch spec := s.inside(i + 2); {
		case s.is(spec[0], "PARTITION"):
			return db.Format(ownSort+", ? ", s.span([2]int{spec[0] + 2, spec[1]}))
		case s.is(spec[0], wordsOfWindow...), s.is(spec[0], ")"):
			return db.Format(ownSort+" ? ", s.span(spec))
		default:
			return db.Format("?? ", s.writtenOut(spec[0], i), s.span([2]int{spec[0] + 1, spec[1]}))
		}
	}
	return s.span([2]int{name, name + 1}) // which the server refuses
}

// mixesWindows reports whether MariaDB could share a wrong sort in a view, whose query it prints with each window written out. It
// puts a window between two whose keys it starts only if those are partitioned differently.
func (s *sketch) mixesWindows() bool {
	type sorting struct {
		owner           int
		partition, keys string
	}
	var all []sorting
	for _, w := range s.windows() {
		each := sorting{owner: s.selectOf(w.over)}
		for i, isOrdered := w.spec[0], false; i < w.spec[1] && !s.is(i, "ROWS", "RANGE"); i++ {
			switch {
			case s.is(i, "SYSDATE"):
				each.keys += strconv.Itoa(i)
			case s.is(i, "BY"):
				each.keys += ","
			case !s.is(i, wordsOfWindow...):
				each.keys += s.at(i).Text
			}
			if isOrdered = isOrdered || s.is(i, "ORDER"); !isOrdered {
				each.partition = each.keys
			}
		}
		all = append(all, each)
	}
	starts := func(a, b sorting) bool { return a.owner == b.owner && strings.HasPrefix(b.keys+",", a.keys+",") }
	for _, b := range all {
		for _, c := range all {
			if b.partition != c.partition && !starts(b, c) && !starts(c, b) &&
				slices.ContainsFunc(all, func(a sorting) bool { return starts(a, b) && starts(a, c) }) {
				return true
			}
		}
	}
	return false
}
