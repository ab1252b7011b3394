package mysql

import (
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

// sketch is what a statement's tokens tell of its tables. It may be wrong, and so is confirmed by the server.
type sketch struct {
	statement db.SQL
	// text is for preparing alone, and has the statement's offsets: a ? stands for each bound value, and a slash for each
	// backslash in a string, which the server would take for an escape.
	text   string
	tokens []lex.Token
	// main is the index of the word that says what the statement does.
	main int
	uses []use
}

// use is a name at a place where a table can stand. Its Schema is empty if none is written.
type use struct {
	name db.TableName
	// at is the index of its first token.
	at                  int
	written, isSequence bool
}

// end is the index of the token after it.
func (u use) end() int {
	if u.name.Schema != "" {
		return u.at + 3
	}
	return u.at + 1
}

func newSketch(statement db.SQL) *sketch {
	s := &sketch{statement: statement, tokens: lex.Significant(statement.Text, lex.MySQL)}
	text := []byte(strings.ReplaceAll(statement.Text, lex.Mark, "?"))
	for _, token := range s.tokens {
		if token.Kind == lex.String || token.Kind == lex.Unterminated {
			copy(text[token.Offset:], strings.ReplaceAll(token.Text, `\`, "/"))
		}
	}
	s.text = string(text)
	s.main = len(s.tokens) - len(mainClause(s.tokens))
	s.findUses()
	return s
}

// at returns the zero token for an index out of range.
func (s *sketch) at(i int) lex.Token {
	if i < 0 || i >= len(s.tokens) {
		return lex.Token{}
	}
	return s.tokens[i]
}

// is reports whether the token at i is one of some keywords or marks. Any word after a dot is a name.
func (s *sketch) is(i int, words ...string) bool {
	return slices.ContainsFunc(words, s.at(i).Is) && (s.at(i).Kind != lex.Word || !s.at(i-1).Is("."))
}

func (s *sketch) has(words ...string) bool {
	return slices.ContainsFunc(s.tokens, func(t lex.Token) bool { return slices.ContainsFunc(words, t.Is) })
}

func isName(t lex.Token) bool { return t.Kind == lex.Word || t.Kind == lex.QuotedName }

// limits are the settings that the engine's own SQL reads. Package lex takes the first @ of each for a token.
var limits = []string{sortSetting, "@group_concat_max_len", "@max_allowed_packet"}

// check refuses what the engine would not run, and what the server may split into tokens otherwise than package lex does.
func (s *sketch) check() error {
	if _, err := readCommand(s.tokens); err != nil {
		return &db.StatementError{Message: err.Error(), Offset: -1}
	}
	for i, token := range s.tokens {
		isOwn := token.Text == "@" && slices.Contains(limits, s.at(i+1).Text) || s.at(i-1).Text == "@"
		if token.Text == `\` || token.Kind == lex.Placeholder && !isOwn || i == 0 && token.Is("EXPLAIN") {
			return &db.StatementError{Message: token.Text + " is not allowed here", Offset: token.Offset}
		}
	}
	return nil
}

func (s *sketch) writes() bool {
	return s.is(s.main, writeWords...) || slices.ContainsFunc(s.uses, func(u use) bool { return u.written })
}

func (s *sketch) startsLock(i int) bool {
	return s.is(i, "FOR") && s.is(i+1, "UPDATE", "SHARE") || s.is(i, "LOCK") && s.is(i+1, "IN")
}

// endsRows reports whether a clause that follows a query's ORDER BY starts at i.
func (s *sketch) endsRows(i int) bool {
	return s.is(i, ";", "LIMIT", "FETCH") || s.is(i, "OFFSET") && s.is(i+2, "ROW", "ROWS") || s.startsLock(i)
}

func (s *sketch) locks() bool {
	for i := range s.tokens {
		if s.startsLock(i) {
			return true
		}
	}
	return false
}

// isTarget reports whether the name of a table that is written starts at i.
func (s *sketch) isTarget(i int) bool {
	return slices.ContainsFunc(s.uses, func(u use) bool { return u.at == i && u.written })
}

// defines reports whether some WITH in the statement defines a name.
func (s *sketch) defines(name string) bool {
	for i, token := range s.tokens {
		if s.is(i-1, "WITH", "RECURSIVE", ",") && strings.EqualFold(token.Unquoted(), name) &&
			(s.is(i+1, "(") || s.is(i+1, "AS") && s.is(i+2, "(")) {
			return true
		}
	}
	return false
}

// level is the state of one pair of brackets, or of the whole statement, as findUses goes through it.
type level struct {
	// isQuery says that a FROM here lists tables, as that in a call of TRIM does not.
	isQuery bool
	// inList says that a table follows each comma, and tableIsDue that one comes next.
	inList, tableIsDue bool
	// areTargets says that the tables are a write's own. A write that joins tables counts as changing them all.
	areTargets bool
}

var (
	wordsBeforeTable = append([]string{"QUICK", "LATERAL", "{", "OJ", "."}, modifiers...)
	wordsAfterTables = []string{
		"WHERE", "GROUP", "HAVING", "WINDOW", "ORDER", "LIMIT", "UNION", "INTERSECT", "EXCEPT", "SET", "VALUES", "WITH",
		"RETURNING", "UPDATE",
	}
)

func (s *sketch) findUses() {
	levels := []level{{}}
	for i := range s.tokens {
		here := &levels[len(levels)-1]
		isDue := here.tableIsDue
		here.tableIsDue = false
		switch {
		case s.is(i, "("):
			levels = append(levels, level{inList: isDue, tableIsDue: isDue, areTargets: isDue && here.areTargets})
		case s.is(i, ")"):
			levels = levels[:max(len(levels)-1, 1)]
		case i == s.main && s.is(i, writeWords...):
			*here = level{isQuery: s.is(i, "DELETE"), inList: s.is(i, "UPDATE"), tableIsDue: !s.is(i, "DELETE"), areTargets: true}
		case s.is(i, "SELECT", "TABLE"):
			*here = level{isQuery: true, tableIsDue: s.is(i, "TABLE")}
		case s.is(i, "FROM") && here.isQuery, s.is(i, "JOIN"), here.inList && s.is(i, ",", "STRAIGHT_JOIN"), s.startsUsing(i):
			here.inList, here.tableIsDue = true, true
		case s.is(i, wordsAfterTables...) && !s.is(i-1, "FOR"): // which is in a hint for an index
			here.inList = false
		case isDue && s.is(i, wordsBeforeTable...):
			here.tableIsDue = true
		case isDue && isName(s.at(i)) && !s.is(i, "DUAL", "JSON_TABLE"):
			s.uses = append(s.uses, use{name: s.nameAt(i), at: i, written: here.areTargets})
		case s.is(i-2, "VALUE") && s.is(i-1, "FOR"), s.is(i-2, "NEXTVAL", "LASTVAL", "SETVAL") && s.is(i-1, "("):
			s.uses = append(s.uses, use{name: s.nameAt(i), at: i, written: true, isSequence: true})
		}
	}
}

// startsUsing finds the USING of a DELETE, which unlike that of a join has no bracket after it.
func (s *sketch) startsUsing(i int) bool {
	return s.is(s.main, "DELETE") && s.is(i, "USING") && !s.is(i+1, "(") && s.outermost(s.main, func(j int) bool { return j == i }) == i
}

func (s *sketch) nameAt(i int) db.TableName {
	if s.is(i+1, ".") {
		return db.TableName{Schema: s.at(i).Unquoted(), Name: s.at(i + 2).Unquoted()}
	}
	return db.TableName{Name: s.at(i).Unquoted()}
}

// outermost is the index of the first token that passes a test and is in no brackets, from an index on. It is -1 if there is none.
func (s *sketch) outermost(from int, test func(i int) bool) int {
	depth := 0
	for i, token := range s.tokens {
		if depth += nesting(token); i >= from && depth == 0 && test(i) {
			return i
		}
	}
	return -1
}

// qualified is the statement's text with the database before some of its tables, and before its stored functions.
func (s *sketch) qualified(tables []use, schema *db.Schema) string {
	// A DELETE of several tables cannot be prepared without a default database, so it becomes a query of them.
	lastOfHead := s.outermost(s.main, s.startsUsing)
	if from := s.outermost(s.main, func(i int) bool { return s.is(i, "FROM") }); lastOfHead < 0 && s.is(s.main, "DELETE") &&
		from-1 > s.main && !s.is(from-1, wordsBeforeTable...) {
		lastOfHead = from
	}
	var text strings.Builder
	copied := 0
	for i, token := range s.tokens {
		isTable := slices.ContainsFunc(tables, func(u use) bool { return u.at == i && u.name.Schema == "" })
		isCall := isName(token) && s.is(i+1, "(") && !s.is(i-1, ".") && slices.Contains(schema.Functions, strings.ToLower(token.Unquoted()))
		switch {
		case i == s.main && lastOfHead >= 0:
			text.WriteString(s.text[copied:token.Offset] + "SELECT 1 FROM ")
			copied = s.at(lastOfHead + 1).Offset
		case token.Offset >= copied && (isTable || isCall):
			text.WriteString(s.text[copied:token.Offset] + " " + db.Ident(schema.Default).Text + ".")
			copied = token.Offset
		}
	}
	return text.String() + s.text[copied:]
}

// withNoRows is a query that has the columns of the statement's result, and no rows. It is empty if there is no result.
func (s *sketch) withNoRows() db.SQL {
	end := s.outermost(s.main, func(i int) bool { return s.is(i, ";") })
	if !s.is(s.main, writeWords...) {
		limit := s.outermost(s.main, s.endsRows)
		return db.Format("?\nLIMIT 0", s.between(0, limit))
	}
	if !returnsRows(s.tokens[s.main:]) || len(s.uses) == 0 {
		return db.SQL{}
	}
	target := s.uses[slices.IndexFunc(s.uses, func(u use) bool { return u.at > s.main })].name
	table := db.Ident(target.Name)
	if target.Schema != "" {
		table = target.SQL()
	}
	returning := s.outermost(s.main, func(i int) bool { return s.is(i, "RETURNING") })
	return db.Format("SELECT ?\nFROM ? LIMIT 0", s.between(returning+1, end), table)
}

// between is the part of the statement from one token up to another, or up to the end for -1.
func (s *sketch) between(first, last int) db.SQL {
	if last < 0 {
		return s.cut(s.at(first).Offset, len(s.statement.Text))
	}
	return s.cut(s.at(first).Offset, s.at(last).Offset)
}
