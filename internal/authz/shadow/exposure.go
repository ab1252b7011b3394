package shadow

import (
	"slices"

	"github.com/tranquil/tranquil/internal/db"
)

// exposure says whether the planner may evaluate a part of a statement before the shadows' conditions, and so on hidden rows.
type exposure uint8

const (
	// afterFilters is evaluated only on rows that have passed every condition, as the outermost select list is.
	afterFilters exposure = iota
	// inlinable may be inlined into an outer query's condition, unless it is an aggregate's argument.
	inlinable
	// inCondition may be evaluated for any stored row.
	inCondition
)

// scope is the statement, or what is inside a pair of parentheses.
type scope struct {
	// least is the exposure of the scope as a whole, and clause that of its current clause.
	least, clause exposure
	// hasClauses is false among a function's arguments, where FROM and the like mean something else.
	hasClauses bool
	// inTables says that the current clause lists tables.
	inTables bool
	// inSelect says that it is a select list.
	inSelect bool
}

func (sc scope) exposure() exposure { return max(sc.least, sc.clause) }

// exposures returns the exposure of each word. If the stream has directives its clauses are unknown, so it assumes the worst.
func (s stream) exposures(tolerance db.Tolerance) []exposure {
	if slices.ContainsFunc(s.words, word.isDirective) {
		return slices.Repeat([]exposure{inCondition}, len(s.words))
	}
	exposures := s.walk(nil)
	if tolerance.LateAliases {
		return exposures
	}
	inConditions := map[string]bool{}
	for i, w := range s.words {
		if w.isName() && exposures[i] != afterFilters && !s.at(i-1).is(".") {
			inConditions[w.name] = true
		}
	}
	return s.walk(inConditions)
}

// walk computes the exposures. An item of a select list is inlinable if its alias is among aliases.
func (s stream) walk(aliases map[string]bool) []exposure {
	exposures := make([]exposure, len(s.words))
	scopes := []scope{{hasClauses: true}}
	for i, w := range s.words {
		current := &scopes[len(scopes)-1]
		if current.hasClauses {
			s.enterClause(i, current)
		}
		if current.inSelect && w.is("select", ",") {
			if current.clause = afterFilters; aliases[s.aliasOfItem(i+1)] {
				current.clause = inlinable
			}
		}
		exposures[i] = current.exposure()
		if w.is("(") {
			scopes = append(scopes, s.inner(i, *current))
		} else if w.is(")") && len(scopes) > 1 {
			scopes = scopes[:len(scopes)-1]
		}
	}
	return exposures
}

// aliasOfItem is the name, if any, with which the select list's item that starts at i ends.
func (s stream) aliasOfItem(i int) string { return s.at(s.endOfItem(i) - 1).name }

// endOfItem is the index of the word after the select list's item that starts at i.
func (s stream) endOfItem(i int) int {
	for ; i < len(s.words) && !s.at(i).is(",", ")") && !s.isFromClause(i) && !s.isKeyword(i, "where", "union", "intersect", "except"); i++ {
		if s.at(i).is("(") {
			i = s.closing(i)
		}
	}
	return i
}

// enterClause updates the scope if a clause starts at i. It lowers the exposure only after reserved words, which cannot be names.
func (s stream) enterClause(i int, sc *scope) {
	switch {
	case s.isKeyword(i, "where", "on") && !s.at(i-1).is("distinct"):
		sc.clause, sc.inTables = inCondition, false
	case s.isKeyword(i, "having"):
		sc.clause, sc.inTables = inlinable, false
	case s.isFromClause(i), s.isKeyword(i, "join"), s.at(i).is("with") && (i == 0 || sc.clause == afterFilters && s.startsWith(i)):
		sc.clause, sc.inTables = inlinable, true
	case s.isKeyword(i, "using") && sc.clause == afterFilters:
		sc.clause, sc.inTables = inlinable, true
	case s.isKeyword(i, "select", "limit", "returning"), s.isKeyword(i, "order", "group") && s.at(i+1).is("by"),
		s.at(i).is("insert", "update") && s.at(i-1).is(")") && sc.inTables:
		sc.clause, sc.inTables = afterFilters, false
	default:
		return
	}
	sc.inSelect = s.at(i).is("select")
}

// startsWith tells the WITH of a query from that of WITH TIME ZONE or WITH ORDINALITY.
func (s stream) startsWith(i int) bool { return s.definesCTE(i+1) || s.at(i+1).is("recursive") }

func (s stream) isFromClause(i int) bool {
	return s.isKeyword(i, "from") && (!s.at(i-1).is("distinct") || !s.at(i-2).is("is", "not"))
}

// inner is the scope that the parenthesis at i opens.
func (s stream) inner(i int, outer scope) scope {
	isCall := s.at(i-1).isName() && !s.at(i-1).is(keywordsBeforeParenthesis...)
	switch exposure := outer.exposure(); {
	case outer.inTables && !isCall:
		return scope{least: max(outer.least, inlinable), hasClauses: true, inTables: true}
	case s.opensQuery(i) && exposure != afterFilters: // it may be evaluated once for each hidden row
		return scope{least: inCondition, hasClauses: true}
	case s.opensQuery(i):
		return scope{hasClauses: true}
	case exposure == inlinable && !outer.inTables && s.at(i-1).is(aggregates...):
		return scope{}
	default:
		// A query in two pairs of parentheses goes on in the outer pair, as in ((SELECT 1) UNION SELECT 2).
		return scope{least: exposure, hasClauses: !isCall && s.at(i+1).is("(")}
	}
}
