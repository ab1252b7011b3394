package shadow

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

// findFence decides whether the shadows must be fenced. They must if anything can raise an error where the planner may evaluate
// it before a shadow's own condition, because the error would reveal a hidden row.
func (c *checker) findFence() {
	if len(c.shadows) == 0 {
		return
	}
	c.findHazards()
	c.findOrdering()
	c.findTies()
	c.textMatches = c.newTextMatches()
	tolerance := c.dialect.Tolerance()
	if c.isStrict {
		c.fence = "in a write or a recursive query, any comparison could fail on a hidden row"
	}
	if c.fence == "" && c.cautions&db.MayWarn != 0 &&
		c.anyVariant(func(f *preparedVariant) bool { return c.hazards.converts(f.sql) }) {
		c.fence = "a condition could warn on hidden rows, and a statement that can lose a value fails on too many warnings"
	}
	for _, s := range c.streams() {
		for _, sh := range c.shadows {
			sh.fallible = cmp.Or(sh.fallible, s.mayRead(sh.model.Fallible, c.syntax))
		}
		c.fence = cmp.Or(c.fence, unseenFailure(s.casts(c.schema)))
		c.hasGroupingSets = c.hasGroupingSets || s.has("rollup", "cube", "sets")
		c.escapes += s.escapeCharacters()
		harmless := c.textMatches.harmlessWords(s, nil)
		c.textMatches.isUsed = c.textMatches.isUsed || len(harmless) > 0
		for i, exposure := range s.exposures(tolerance) {
			if exposure != afterFilters && c.fence == "" && !harmless[i] && s.canFail(i, exposure, tolerance) {
				c.fence = fmt.Sprintf("%s at %s could fail on a hidden row", s.describe(i), s.pos(i))
			}
		}
	}
}

// Fragility describes what can raise an error in a view, or in a view that it reads. A planner merges a view into the statement
// that reads it, so even a harmless condition on its columns may then fail on a hidden row. So may one on any relation whose values
// a user-defined cast converts. It returns "" if nothing can.
func (r *Reach) Fragility(table *db.Table) string {
	return cmp.Or(fragility(table, r.schema, r.dialect, map[*db.Table]bool{}), unseenFailure(r.CastsOn(table)))
}

// fragility visits each view once, because views can be redefined to form a cycle.
func fragility(table *db.Table, schema *db.Schema, dialect db.Dialect, seen map[*db.Table]bool) string {
	if table.Kind != db.View || seen[table] {
		return ""
	}
	if seen[table] = true; table.MayLose {
		return "a text in the view " + table.Name + " could grow too long on a hidden row"
	}
	syntax, tolerance := dialect.Syntax(), dialect.Tolerance()
	s := newStream(lex.Tokens("SELECT 1 FROM ("+table.Query+"\n) AS merged", syntax), syntax, nil)
	for i, exposure := range s.exposures(tolerance) {
		if exposure != afterFilters && s.canFail(i, exposure, tolerance) {
			return fmt.Sprintf("%s in the view %s could fail on a hidden row", s.describe(i), table.Name)
		}
	}
	for _, name := range table.DependsOn {
		source := schema.Table(name)
		if source == nil {
			continue
		}
		if column := s.mayRead(Fallible(source, dialect), syntax); column != nil {
			return fmt.Sprintf("the virtual column %s in the view %s could fail on a hidden row", column.Name, table.Name)
		}
		if cause := fragility(source, schema, dialect, seen); cause != "" {
			return cause
		}
	}
	return ""
}

func (s stream) describe(i int) string {
	if s.opensQuery(i) {
		return "the subquery"
	}
	return fmt.Sprintf("%q", s.at(i).Text)
}

var keywordsBeforeParenthesis = []string{
	"all", "and", "any", "as", "between", "by", "case", "conflict", "distinct", "else", "except", "exists", "filter", "from",
	"having", "in", "intersect", "is", "join", "materialized", "not", "on", "or", "over", "select", "some", "then", "union",
	"using", "values", "when", "where",
}

// canFail reports whether the word at i may raise an error on some row. It is false only for what is known to be harmless.
func (s stream) canFail(i int, exposure exposure, tolerance db.Tolerance) bool {
	switch w := s.at(i); {
	case w.is("::"):
		return !s.isHarmlessCast(i-1, i+1)
	case w.is("cast") && s.at(i+1).is("("):
		end := s.closing(i + 1)
		operand := -1
		if s.at(i + 3).is("as") {
			operand = i + 2
		}
		return !tolerance.Casts && (!s.at(end-2).is("as") || !s.isHarmlessCast(operand, end-1))
	case w.Kind == lex.Operator:
		return !slices.Contains(tolerance.Operators, w.Text) && !s.isHarmlessSign(i)
	case s.opensQuery(i):
		return !tolerance.Subqueries && s.mayGiveSeveralRows(i)
	case w.is("["), w.is(".") && s.at(i-1).is(")"):
		return true
	case s.isKeyword(i, matchers...):
		pattern, isPlain := s.pattern(i)
		return !isPlain || pattern.canFail(nil, tolerance)
	case s.isKeyword(i, "regexp", "rlike", "match", "similar", "overlaps", "lateral", "div"),
		w.is("at") && s.at(i+1).mayBe("time", "local"), w.is("member") && s.at(i+1).mayBe("of"):
		return true
	case s.isKeyword(i, "limit", "offset", "fetch"):
		return exposure == inCondition && s.at(i+1).Kind != lex.Number
	case tolerance.FailingTrim && w.is("from") && s.at(s.enclosing(i)-1).mayBe("trim"):
		return true
	case w.isName() && s.isCalled(i):
		return !w.is(keywordsBeforeParenthesis...) && !slices.Contains(tolerance.Functions, w.name) && !s.definesCTE(i) &&
			!s.at(i-1).is("into") && (exposure == inCondition || !w.is(aggregates...))
	default:
		return false
	}
}

// isCalled reports whether a parenthesis may follow the name at i. If a directive follows, any branch could come next.
func (s stream) isCalled(i int) bool {
	if !s.at(i + 1).isDirective() {
		return s.at(i + 1).is("(")
	}
	for j, w := range s.words {
		if w.isDirective() && s.at(j+1).is("(") {
			return true
		}
	}
	return false
}

// isHarmlessCast reports whether a cast cannot fail on a row: one to text, or one of a literal or a bound value that is
// converted before any row is read.
func (s stream) isHarmlessCast(operand, to int) bool {
	return s.at(operand).Kind == lex.String || !s.at(to+1).is("(", "[") && (s.at(to).is("text", "varchar") ||
		s.at(operand).Kind == lex.Bind && s.at(to).is("date", "timestamp", "timestamptz", "uuid"))
}

// isHarmlessSign reports whether an operator is the star of a select list, a number's sign, or a fixed offset from the present time.
func (s stream) isHarmlessSign(i int) bool {
	before, after := s.at(i-1), s.at(i+1)
	switch {
	case s.at(i).is("*"):
		return before.is("select", "distinct", "returning", ",", ".", "(")
	case !s.at(i).is("+", "-"):
		return false
	case before.is("current_date", "current_timestamp") || before.is(")") && s.at(i-3).is("now"):
		return after.Kind == lex.Number || after.is("interval") && s.at(i+2).Kind == lex.String
	default:
		return after.Kind == lex.Number &&
			(before.Kind == lex.Operator || before.is("(", ",", "between", "and", "or", "then", "else", "when"))
	}
}

// mayGiveSeveralRows reports whether the subquery at i is used as a single value but may return several rows, which is an error.
func (s stream) mayGiveSeveralRows(i int) bool {
	if s.at(i-1).is("exists", "in", "any", "all", "some", "as", "materialized", "join", "union", "intersect", "except") ||
		s.isFromClause(i-1) {
		return false
	}
	end := s.closing(i)
	if s.at(end-2).is("limit") && s.at(end-1).Text == "1" {
		return false
	}
	for j := range s.level(i + 1) {
		if s.at(j).mayBe("group", "over", "union", "intersect", "except") {
			return true
		}
	}
	return !s.at(i+2).is("count", "min", "max") || !s.at(i+3).is("(")
}

// Failures lists what can raise an error in an sql rule's condition, on some rows and not on others.
func (r *Reach) Failures(condition string) (failures []rule.Failure) {
	s, tolerance := r.words(condition), r.dialect.Tolerance()
	for i, w := range s.words {
		castsBind := w.is("::") && s.at(i-1).Kind == lex.Bind || w.is("cast") && s.at(i+2).Kind == lex.Bind && s.at(i+3).is("as")
		if castsBind || slices.Contains(r.schema.Trusted, w.name) || !s.canFail(i, inlinable, tolerance) {
			continue
		}
		failure := rule.Failure{Cause: s.describe(i), OnOtherRows: s.opensQuery(i) || r.routines[w.name] != nil}
		for open := s.enclosing(i); open >= 0; open = s.enclosing(open) {
			failure.OnOtherRows = failure.OnOtherRows || s.opensQuery(open)
		}
		failures = append(failures, failure)
	}
	for _, cast := range s.casts(r.schema) {
		if !slices.Contains(r.schema.Trusted, cast.Function) {
			failures = append(failures, rule.Failure{Cause: "the cast by " + cast.Function, OnOtherRows: true})
		}
	}
	return failures
}
