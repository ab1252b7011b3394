package mysql

import (
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
)

// mistakenKey finds a column that MySQL may take for an output. In SELECT t.a AS b … ORDER BY t.b, it can sort by a if t is a view or
// a subquery, as each guarded table is. It groups, partitions and tests HAVING in the same way.
func (s *sketch) mistakenKey() *db.StatementError {
	for i := range s.tokens {
		if !s.is(i, "SELECT") {
			continue
		}
		for _, item := range s.listFrom(i+1, "FROM") {
			table, alias := s.renamed(item)
			if alias == "" {
				continue
			}
			for _, key := range s.qualifiedKeys(i) {
				if strings.EqualFold(s.at(key+2).Unquoted(), alias) && (table == "" || strings.EqualFold(s.at(key).Unquoted(), table)) {
					return &db.StatementError{
						Message: "MySQL can mistake this column for the output that is renamed " + alias, Offset: s.at(key).Offset,
						Hint: "give that output another name, or rename it in an outer query",
					}
				}
			}
		}
	}
	return nil
}

// renamed gives the alias of an output that is a column under another name, and any table that is written before the column.
func (s *sketch) renamed(item [2]int) (table, alias string) {
	var names []string
	for i := item[0]; i < item[1]; i++ {
		switch {
		case s.is(i, "DISTINCT", "ALL", "AS", ".", ")"), s.is(i, "(") && names == nil:
		case s.is(i, "NULL", "TRUE", "FALSE", "NOT", "CASE"), !isName(s.at(i)):
			return "", ""
		default:
			names = append(names, s.at(i).Unquoted())
		}
	}
	last := len(names) - 1
	if last < 1 || s.is(item[1]-2, ".") || strings.EqualFold(names[last-1], names[last]) {
		return "", ""
	} else if last > 1 {
		table = names[last-2]
	}
	return table, names[last]
}

// qualifiedKeys gives the index of each table.column that follows a BY or HAVING of the SELECT at an index, outside any call.
func (s *sketch) qualifiedKeys(start int) (keys []int) {
	inKeys := []bool{false} // for each open bracket
	for i := start; i < len(s.tokens) && len(inKeys) > 0; i++ {
		switch last := len(inKeys) - 1; {
		case s.is(i, "("):
			inKeys = append(inKeys, inKeys[last] && (!isName(s.at(i-1)) || s.is(i-1, "BY", "HAVING", "AND", "OR", "NOT")))
		case s.is(i, ")"), last == 0 && s.is(i, "UNION", "INTERSECT", "EXCEPT"):
			inKeys = slices.Delete(inKeys, last, last+1)
		case s.is(i, "BY", "HAVING", "SELECT"):
			inKeys[last] = !s.is(i, "SELECT")
		case inKeys[last] && s.is(i+1, "."):
			keys = append(keys, i)
		}
	}
	return keys
}
