package mysql

import (
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// mending is a statement in which the parts that the server would silently get wrong are rewritten.
type mending struct {
	// rewritten is empty if nothing changed. places has, for each of its bound values, its index in the statement as it was.
	rewritten string
	places    []int
	// needsRoom says that it has a long key with no check, and mayWarn that it can lose a value. Either may be a view's doing.
	needsRoom, mayWarn bool
}

// mend takes a nil schema if none has been read.
func (d dialect) mend(statement db.SQL, tokens []lex.Token, schema *db.Schema) (m mending) {
	m.mayWarn = statement.Cautions&db.MayWarn != 0
	numbered := statement
	numbered.Args = make([]db.Arg, len(statement.Args))
	for i := range numbered.Args {
		numbered.Args[i].Value = value.Int(i)
	}
	s := &sketch{statement: numbered, tokens: tokens}
	if statement.Cautions&db.SortsLongText != 0 {
		keys := d.longKeys(s, schema)
		s, m.needsRoom = s.withChecks(keys), slices.ContainsFunc(keys, func(key longKey) bool { return !key.isChecked() })
	}
	for i := 0; schema != nil && i < len(tokens); i++ {
		if view := schema.Table(db.TableName{Schema: schema.Default, Name: tokens[i].Unquoted()}); view != nil {
			m.needsRoom, m.mayWarn = m.needsRoom || view.SortsLongText, m.mayWarn || view.MayLose
		}
	}
	if s = s.buffered(); d.mariaDB {
		s = s.withOwnSorts().withLastSorts()
	}
	if s.statement.Text == statement.Text {
		return m
	}
	m.rewritten, m.places = s.statement.Text, make([]int, len(s.statement.Args))
	for i, arg := range s.statement.Args {
		m.places[i] = int(arg.Value.(value.Int)) // it was numbered above
	}
	return m
}

// placed gives the values for a rewritten statement.
func placed[T any](values []T, places []int) []T {
	all := make([]T, len(places))
	for i, place := range places {
		all[i] = values[place]
	}
	return all
}

// edit puts SQL in the place of some bytes of a statement.
type edit struct {
	from, to int
	with     db.SQL
}

func (s *sketch) endOf(i int) int { return s.at(i).Offset + len(s.at(i).Text) }

func (s *sketch) after(i int, with db.SQL) edit { return edit{s.endOf(i), s.endOf(i), with} }

func (s *sketch) instead(part [2]int, with db.SQL) edit {
	return edit{s.at(part[0]).Offset, s.endOf(part[1] - 1), with}
}

// cut is some bytes of the statement, with their bound values.
func (s *sketch) cut(from, to int) db.SQL {
	part, text := s.statement, s.statement.Text
	part.Text, part.Args = text[from:to], part.Args[strings.Count(text[:from], lex.Mark):strings.Count(text[:to], lex.Mark)]
	return part
}

// span is the text of some tokens, with no comment around it.
func (s *sketch) span(part [2]int) db.SQL {
	if part[0] >= part[1] {
		return db.SQL{}
	}
	return s.cut(s.at(part[0]).Offset, s.endOf(part[1]-1))
}

// edited makes some edits, and leaves out any that lies within another. An output with no alias is named by its text, so one
// that changes gets its old text as its alias.
func (s *sketch) edited(edits []edit) *sketch {
	if len(edits) == 0 {
		return s
	}
	var aliases []edit
	for i := range s.tokens {
		for _, o := range s.outputs(i) {
			from, to := s.at(o.expression[0]).Offset, s.endOf(o.expression[1]-1)
			if !o.hasAlias && slices.ContainsFunc(edits, func(e edit) bool { return from <= e.from && e.to <= to }) {
				aliases = append(aliases, edit{to, to, db.Format(" AS ?", db.Ident(s.nameOf(o)))})
			}
		}
	}
	edits = append(edits, aliases...)
	slices.SortStableFunc(edits, func(a, b edit) int { return a.from - b.from })
	var text db.Builder
	copied := 0
	for _, e := range edits {
		if e.from >= copied {
			text.Add(s.cut(copied, e.from)).Add(e.with)
			copied = e.to
		}
	}
	return newSketch(text.Add(s.cut(copied, len(s.statement.Text))).SQL())
}

// output is an item of a select list. Its alias, if it has one, is the token at last.
type output struct {
	expression [2]int
	last       int
	hasAlias   bool
}

var (
	setOperators    = []string{"UNION", "INTERSECT", "EXCEPT"}
	wordsBeforeList = strings.Fields(`ALL DISTINCT DISTINCTROW HIGH_PRIORITY STRAIGHT_JOIN SQL_SMALL_RESULT SQL_BIG_RESULT
		SQL_BUFFER_RESULT SQL_CACHE SQL_NO_CACHE SQL_CALC_FOUND_ROWS`)
	wordsAfterList = append(strings.Fields("FROM WHERE HAVING WINDOW ORDER LIMIT RETURNING ON"), setOperators...)
	// wordsBeforeOperand are followed by more of an expression, and so never by an alias.
	wordsBeforeOperand = strings.Fields("OVER COLLATE AND OR XOR NOT IS DIV MOD LIKE REGEXP RLIKE ESCAPE BINARY")
)

// outputs gives the select list, if there is a SELECT at an index.
func (s *sketch) outputs(i int) (outputs []output) {
	if !s.is(i, "SELECT") {
		return nil
	}
	for s.is(i+1, wordsBeforeList...) {
		i++
	}
	for _, item := range s.listFrom(i+1, wordsAfterList...) {
		o := output{expression: item, last: item[1] - 1}
		switch last, before := s.at(o.last), s.at(o.last-1); {
		case s.is(o.last-1, "AS"):
			o.hasAlias, o.expression[1] = true, o.last-1
		case o.last == item[0], s.is(o.last, "END"), s.is(o.last-1, wordsBeforeOperand...), s.endsInterval(item):
		case isName(last) && before.Kind != lex.Operator && !before.Is("."), last.Kind == lex.String && s.endsOperand(o.last-1):
			o.hasAlias, o.expression[1] = true, o.last
		}
		outputs = append(outputs, o)
	}
	return outputs
}

// endsOperand reports whether a string that follows the token at i is an alias, and not part of a constant.
func (s *sketch) endsOperand(i int) bool {
	token := s.at(i)
	isPrefix := strings.HasPrefix(token.Text, "_") || s.is(i, "DATE", "TIME", "TIMESTAMP", "N", "X", "B")
	return token.Is(")") || token.Kind == lex.Number || isName(token) && !isPrefix
}

// endsInterval reports whether the last word of an item is the unit of an INTERVAL.
func (s *sketch) endsInterval(item [2]int) bool {
	units := strings.Fields("MICROSECOND SECOND MINUTE HOUR DAY WEEK MONTH QUARTER YEAR")
	isUnit := func(i int) bool {
		first, _, _ := strings.Cut(strings.ToUpper(s.at(i).Text), "_")
		return slices.Contains(units, first)
	}
	return isUnit(item[1]-1) && !isUnit(item[1]-2) && s.listFrom(item[0], "INTERVAL")[0][1] < item[1]-1
}

// nameOf is the name that the server gives an output.
func (s *sketch) nameOf(o output) string {
	if o.hasAlias || isName(s.at(o.last)) && (o.last == o.expression[0] || s.is(o.last-1, ".") && o.last-o.expression[0] <= 2) {
		return s.at(o.last).Unquoted()
	}
	return strings.Map(func(r rune) rune {
		if string(r) == lex.Mark || r > 0xFFFF { // which no name can have
			return '?'
		}
		return r
	}, withEscapes(s.span(o.expression).Text))
}

// enclosing is the index of the bracket in which a token stands, or -1.
func (s *sketch) enclosing(i int) int {
	for depth := 0; i >= 0 && depth <= 0; {
		i--
		depth += nesting(s.at(i))
	}
	return i
}

// selectOf is the index of the SELECT to which a token belongs, or -1.
func (s *sketch) selectOf(i int) int {
	for depth := 0; i >= 0 && (depth < 0 || !s.is(i, "SELECT")); i-- {
		depth = min(depth+nesting(s.at(i)), 0)
	}
	return i
}
