package shadow

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

// sortTerm is a column of a view, with the keywords that follow it in an ORDER BY.
type sortTerm struct{ column, direction string }

// viewOrder reads a view's ORDER BY, up to the first term that is none of its columns.
func viewOrder(view *db.Table, syntax lex.Syntax) (terms []sortTerm) {
	s, start := newStream(lex.Tokens(view.Query, syntax), syntax, nil), -1
	for i := range s.level(0) {
		if s.isKeyword(i, "order") {
			start = i + 2
		}
	}
	for more := start >= 0; more; {
		end := start
		for ; end < len(s.words) && !s.isKeyword(end, "asc", "desc", "nulls", ",", "limit", "offset", "fetch", ";"); end++ {
			if s.at(end).is("(") {
				end = s.closing(end)
			}
		}
		place := s.placeOf(start, end, view, syntax)
		if place < 0 || place >= len(view.Columns) {
			break
		}
		term := sortTerm{column: view.Columns[place].Name}
		for ; s.at(end).is("asc", "desc", "nulls", "first", "last"); end++ {
			term.direction += " " + s.at(end).Text
		}
		terms, start, more = append(terms, term), end+1, s.at(end).is(",")
	}
	return terms
}

// placeOf finds which of a view's columns some words of its ORDER BY stand for. It gives -1 if none.
func (s stream) placeOf(start, end int, view *db.Table, syntax lex.Syntax) int {
	lists := slices.DeleteFunc(s.selectLists(), func(list selectList) bool { return !list.isOutermost })
	term := s.unbracketed(start, end)
	if len(lists) == 0 || len(term) == 0 {
		return -1
	}
	name := term[len(term)-1].name
	if ordinal, err := strconv.Atoi(term[0].Text); err == nil && len(term) == 1 {
		return ordinal - 1
	}
	if lists[0].hasStar {
		return slices.IndexFunc(view.Columns, func(column *db.Column) bool {
			return isColumn(term) && lex.Fold(column.Name, syntax) == name
		})
	}
	isSame := func(a, b word) bool { return strings.EqualFold(a.Text, b.Text) }
	return slices.IndexFunc(lists[0].items, func(it item) bool {
		return len(term) == 1 && it.name == name || slices.EqualFunc(s.unbracketed(it.start, it.end), term, isSame)
	})
}

// unbracketed gives some words without the parentheses around them all.
func (s stream) unbracketed(start, end int) []word {
	for s.at(start).is("(") && s.closing(start) == end-1 {
		start, end = start+1, end-1
	}
	if start >= end || end > len(s.words) {
		return nil
	}
	return s.words[start:end]
}

// seenTerms writes some terms, up to the first whose column the caller does not see as it is stored.
func seenTerms(terms []sortTerm, relation guard.Relation) (written []db.SQL) {
	for _, term := range terms {
		if relation.Hides(term.column) {
			break
		}
		written = append(written, db.Format("??", relation.Column(term.column).SQL, db.Raw(term.direction)))
	}
	return written
}
