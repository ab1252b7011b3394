package shadow

import (
	"fmt"
	"slices"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

// A user-defined cast calls a function that the SQL does not name. Words do not tell the types of values, so a cast counts as run
// wherever a value that it converts can turn up.

// CastsOn lists the casts that may run on a table's values, also in a statement that Tranquil or an agent writes.
func (r *Reach) CastsOn(table *db.Table) []db.Cast {
	if len(r.schema.Casts) == 0 {
		return nil
	}
	return stream{words: append(r.words(table.Query).words, word{name: r.fold(table.Name)})}.casts(r.schema)
}

// CastsIn lists the casts that a statement may run.
func CastsIn(schema *db.Schema, syntax lex.Syntax, tokens []lex.Token) []db.Cast {
	return newStream(tokens, syntax, nil).casts(schema)
}

func (s stream) casts(schema *db.Schema) (casts []db.Cast) {
	for _, cast := range schema.Casts {
		if len(cast.Names) == 0 || s.findCast(cast) >= 0 {
			casts = append(casts, cast)
		}
	}
	return casts
}

// findCast gives the place of the first word that may lead to a cast, or -1.
func (s stream) findCast(cast db.Cast) int {
	for i, w := range s.words {
		if slices.Contains(cast.Names, w.name) && (!cast.IsCheck || s.mayNameType(i)) {
			return i
		}
	}
	return -1
}

// mayNameType is false where a word is surely a column or an alias. A domain, such as email, often has the name of one.
func (s stream) mayNameType(i int) bool {
	if next := s.at(i + 1); next.Kind == lex.String || next.mayBe("(") {
		return true
	}
	for s.at(i - 1).is(".") {
		i -= 2
	}
	before := s.at(i - 1)
	if before.is("as") {
		open := s.enclosing(i)
		return open >= 0 && !s.opensQuery(open)
	}
	return before.is("::") || before.Kind != lex.Operator &&
		!before.is("(", ",", "=", "select", "distinct", "where", "and", "or", "not", "on", "by", "set", "when")
}

// checkCasts refuses a cast whose function the author has not vouched for.
func (c *checker) checkCasts() {
	for _, s := range c.streams() {
		for _, cast := range s.casts(c.schema) {
			if c.isUntrusted(cast.Function) {
				c.findings.Errorf(s.pos(max(s.findCast(cast), 0)), CodeFunction, "%s", Untrusted(cast)).
					Hintf("%s, %s", TrustRemedy(cast.Function), orTrust)
			}
		}
	}
}

// Untrusted says why a cast is refused.
func Untrusted(cast db.Cast) string {
	return "a cast may call " + cast.Function + " here, which can run SQL, or read or change what the guard cannot see"
}

// TrustRemedy says how to allow a user-defined function.
func TrustRemedy(function string) string {
	return fmt.Sprintf("if it shows no hidden data, add `trustedFunctions: {%q: <why>}` to tranquil.yml", function)
}

// unseenFailure describes the first of some casts that can raise an error where no word shows it. It is empty if there is none.
func unseenFailure(casts []db.Cast) string {
	for _, cast := range casts {
		if cast.Unseen {
			return "the cast by " + cast.Function + " could fail on a hidden row"
		}
	}
	return ""
}
