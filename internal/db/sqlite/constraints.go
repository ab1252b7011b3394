package sqlite

import (
	"errors"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

// readExpressions finds a table's checks and the expressions of its generated columns, which SQLite keeps only as source.
func (r schemaReader) readExpressions(table *db.Table) error {
	if table.Kind != db.PlainTable {
		return nil
	}
	source := r.catalog.relations[fold(table.Name)].source
	all := tokens(source)
	// Commas divide the definition into items, and the item of a column starts with its name.
	start := slices.IndexFunc(all, func(t lex.Token) bool { return t.Is("(") }) + 1
	for i := start; start > 0 && i < len(all) && !all[i].Is(")"); i++ {
		if all[i].Is(",") {
			start = i + 1
		}
		if !all[i].Is("(") {
			continue
		}
		end := closing(all, i)
		inside, column := source[all[i].Offset+1:all[end].Offset], columnNamed(table, all[start].Unquoted())
		switch {
		case all[i-1].Is("CHECK"):
			check := db.Constraint{Name: "CHECK (" + strings.Join(strings.Fields(inside), " ") + ")", Columns: columnsIn(table, all[i:end])}
			table.Constraints = append(table.Constraints, check)
		case all[i-1].Is("AS") && column != nil:
			column.Expression, column.Sources = inside, columnsIn(table, all[i:end])
			column.Virtual = end+1 == len(all) || !all[end+1].Is("STORED")
		}
		i = end
	}
	return nil
}

// readMentions notes the columns of each index, with those of its expressions and of its WHERE.
func (r schemaReader) readMentions(table *db.Table) error {
	const indexName, isUnique, isPartial, columnName = 1, 2, 4, 2
	var indexes []string
	unique, partial := map[string]bool{}, map[string]bool{}
	err := r.pragma("index_list", table.Name, func(row *sqlite3.Stmt) {
		name := row.ColumnText(indexName)
		indexes, unique[name], partial[name] = append(indexes, name), row.ColumnBool(isUnique), row.ColumnBool(isPartial)
	})
	for _, index := range indexes {
		definition := tokens(r.catalog.indexes[index].source) // empty if the table's own definition makes the index
		columns := columnsIn(table, definition[slices.IndexFunc(definition, func(t lex.Token) bool { return t.Is("(") })+1:])
		var parts []string // an expression has no name
		err = errors.Join(err, r.pragma("index_info", index, func(row *sqlite3.Stmt) {
			column := row.ColumnText(columnName)
			if parts = append(parts, column); column != "" && !slices.Contains(columns, column) {
				columns = append(columns, column)
			}
		}))
		if table.Orders = append(table.Orders, columns); !unique[index] {
			continue
		}
		if !partial[index] && !slices.Contains(parts, "") {
			table.Uniques = append(table.Uniques, parts)
		}
		table.Constraints = append(table.Constraints, db.Constraint{Name: index, Columns: columns})
	}
	return err
}

// closing is the index of the parenthesis that closes the one at i, or else of the last token.
func closing(all []lex.Token, i int) int {
	for depth := 0; i < len(all)-1; i++ {
		if all[i].Is("(") {
			depth++
		} else if all[i].Is(")") {
			if depth--; depth == 0 {
				break
			}
		}
	}
	return i
}

// columnsIn lists the columns that an expression names, in the table's order.
func columnsIn(table *db.Table, expression []lex.Token) (names []string) {
	named := map[string]bool{}
	for i, word := range expression {
		isCall := i+1 < len(expression) && expression[i+1].Is("(")
		isString := word.Text[0] == '\'' && (i == 0 || !expression[i-1].Is("."))
		if !isCall && !isString {
			named[fold(word.Unquoted())] = true
		}
	}
	for _, column := range table.Columns {
		if named[fold(column.Name)] || column.Serial && (named["rowid"] || named["oid"] || named["_rowid_"]) {
			names = append(names, column.Name)
		}
	}
	return names
}

func columnNamed(table *db.Table, name string) *db.Column {
	for _, column := range table.Columns {
		if fold(column.Name) == fold(name) {
			return column
		}
	}
	return nil
}
