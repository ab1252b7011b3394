package shadow

import (
	"slices"

	"github.com/tranquil/tranquil/internal/sql/lex"
)

// This file decides whether a statement is monotone in a table, meaning that hiding rows of the table can only remove rows from
// the result. Inner joins, derived tables, CTEs, and EXISTS or IN as a plain condition preserve that. Anything else between the
// table and the result, such as an aggregate, is called a distortion.

// distortion names what keeps the statement from being monotone in a table or CTE. It is empty if nothing does.
func (s stream) distortion(name string, followed []string) string {
	if slices.Contains(followed, name) {
		return ""
	}
	for _, i := range s.references(name) {
		if cause := s.distortionAbove(i, append(slices.Clip(followed), name)); cause != "" {
			return cause
		}
	}
	return ""
}

// unordered returns the statement without its final ORDER BY, if that decides only the order of the rows, and not which they are.
func (s stream) unordered() stream {
	if s.has("limit", "offset", "fetch", "distinct") {
		return s
	}
	for i := range s.words {
		if s.isKeyword(i, "order") && s.at(i+1).is("by") && s.enclosing(i) < 0 {
			s.words = s.words[:i]
			break
		}
	}
	return s
}

// references lists the places where a name stands for a table.
func (s stream) references(name string) (places []int) {
	for i, w := range s.words {
		if w.name != name || s.at(i+1).is(".") || s.definesCTE(i) {
			continue
		}
		if s.at(i - 1).is(".") { // the place is that of its schema
			i -= 2
		}
		if s.at(i-1).is("in") || s.startsTable(i) {
			places = append(places, i)
		}
	}
	return places
}

// startsTable reports whether an item of a FROM clause starts at i.
func (s stream) startsTable(i int) bool {
	if s.at(i - 1).is("(") {
		return s.startsTable(i - 1)
	}
	return s.at(i-1).is("from", "join", ",", "using", "lateral", "only", "table") && s.clauseOf(i) == "from"
}

// distortionAbove looks for a distortion between the table at i and the result, through each enclosing query.
func (s stream) distortionAbove(i int, followed []string) (cause string) {
	if s.at(i - 1).is("in") { // SQLite's `x IN table`
		i, cause = s.asCondition(i)
	}
	for cause == "" {
		open := s.enclosing(i)
		if cause = s.distortionAtLevel(i); cause != "" || open < 0 {
			break
		}
		switch cte := s.cteOpenedAt(open); {
		case cte != "":
			return s.distortion(cte, followed)
		case s.startsTable(open), open == 0, s.at(open-1).is("union", "intersect", "except"), s.at(open-1).is("(") && s.opensQuery(open):
			i = open
		case s.at(open-1).is("exists", "in", "any", "some", "="):
			i, cause = s.asCondition(open)
		default:
			cause = "a subquery that gives a value"
		}
	}
	return cause
}

// cteOpenedAt is the name of the CTE whose query starts with the parenthesis at i, if there is one.
func (s stream) cteOpenedAt(open int) (name string) {
	if s.at(open-1).is("as", "materialized") {
		for i := range s.level(open) {
			if i < open && s.definesCTE(i) {
				name = s.at(i).name
			}
		}
	}
	return name
}

// clauseOf is the clause that i is in, within its own parentheses: select, from, on, where, other, or empty before any.
func (s stream) clauseOf(i int) (clause string) {
	for j := range s.level(i) {
		switch {
		case j >= i:
			return clause
		case s.isFromClause(j), s.isKeyword(j, "join", "using", "table"), clause == "on" && s.at(j).is(","):
			clause = "from"
		case s.isKeyword(j, "on") && clause == "from" && !s.at(j+1).is("conflict"):
			clause = "on"
		case s.isKeyword(j, "select"):
			clause = "select"
		case s.isKeyword(j, "where"):
			clause = "where"
		case s.isKeyword(j, "group", "having", "order", "limit", "set", "values", "returning", "conflict") &&
			!s.at(j-1).is("from", "join", ","):
			clause = "other"
		}
	}
	return clause
}

// asCondition finds the WHERE or ON to which the subquery at i belongs. It reports a distortion if anything other than AND and
// OR lies between them.
func (s stream) asCondition(i int) (place int, cause string) {
	for isGroup := false; i >= 0 && s.isWholeTest(i, isGroup); i, isGroup = s.enclosing(i), true {
		if clause := s.clauseOf(i); clause == "where" || clause == "on" {
			return i, ""
		} else if clause != "" {
			break
		}
	}
	return i, "a subquery that is negated or gives a value"
}

var afterTest = []string{
	"and", "or", ")", ",", "where", "on", "join", "inner", "left", "cross",
	"group", "order", "limit", "union", "intersect", "except", "returning",
}

// isWholeTest reports whether the subquery, or the group of conditions, at i ends a test that is neither negated nor compared.
func (s stream) isWholeTest(i int, isGroup bool) bool {
	end := i
	if s.at(i).is("(") {
		end = s.closing(i)
	}
	if end+1 < len(s.words) && !s.at(end+1).is(afterTest...) {
		return false
	}
	plain, cases := true, 0
	for j := range s.level(i) {
		switch w := s.at(j); {
		case j >= i:
			return plain && cases == 0
		case s.isKeyword(j, "and", "or", "where", "on"):
			plain = true
		case s.isKeyword(j, "case"):
			cases++
		case s.isKeyword(j, "end") && cases > 0:
			cases, plain = cases-1, false
		case isGroup, w.is("not", "is"), w.Kind == lex.Operator && j != i-1 && !s.at(j+1).is("any", "some"):
			plain = false
		}
	}
	return false
}

// distortionAtLevel looks for a distortion in the query that directly contains i. A LIMIT without ORDER BY is none, since it
// may pick any rows anyway.
func (s stream) distortionAtLevel(i int) string {
	for j := range s.level(i) {
		switch w := s.at(j); {
		case s.isKeyword(j, "except") && j < i:
			return "EXCEPT"
		case s.isKeyword(j, "union"):
			return "UNION"
		case w.is("merge") && s.at(j+1).is("into"):
			return "MERGE"
		case s.isKeyword(j, "group") && s.at(j+1).is("by"), s.isKeyword(j, "having"), s.holdsAggregate(j):
			return "an aggregate or a window"
		case s.isKeyword(j, "order") && s.at(j+1).is("by"), s.isKeyword(j, "offset"), w.is("distinct") && s.at(j+1).is("on"),
			w.is("limit") && s.at(j+2).is(","):
			return "the order of its rows"
		case w.is("right", "full") && s.at(j+1).is("join", "outer"), w.is("left") && s.at(j+1).is("join", "outer") && s.isInJoin(j, i):
			return "an outer join"
		}
	}
	return ""
}

// isInJoin reports whether i is in the right side or the condition of the join whose words start at start.
func (s stream) isInJoin(start, i int) bool {
	awaited, begun := 0, false // joins whose condition is yet to come
	for j := range s.level(start) {
		switch {
		case j < start:
		case j >= i:
			return begun && s.clauseOf(i) != "where"
		case s.isKeyword(j, "join") && begun && awaited == 0:
			return false
		case s.isKeyword(j, "join"):
			awaited, begun = awaited+1, true
		case s.isKeyword(j, "on", "using"):
			awaited--
		}
	}
	return false
}
