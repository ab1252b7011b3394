package shadow

import (
	"slices"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// CanFail reports whether a generated column's expression, or its conversion to the column's type, can fail.
func CanFail(column *db.Column, dialect db.Dialect) bool {
	syntax, tolerance := dialect.Syntax(), dialect.Tolerance()
	holdsAnyResult := column.Type.Kind == value.KindBool || column.Type.Kind == value.KindText && column.MaxLength == 0
	if !tolerance.Casts && !holdsAnyResult {
		return true
	}
	s := newStream(lex.Tokens(column.Expression, syntax), syntax, nil)
	for i := range s.words {
		if s.canFail(i, inCondition, tolerance) {
			return true
		}
	}
	return false
}

// Fallible lists the virtual columns that can raise an error when they are read. An indexed one cannot, since it has been
// computed for every row.
func Fallible(table *db.Table, dialect db.Dialect) []*db.Column {
	var isFallible func(name string) bool
	isFallible = func(name string) bool {
		column := table.Column(name)
		isIndexed := slices.ContainsFunc(table.Indexes, func(index []string) bool { return slices.Contains(index, name) })
		return column.Virtual && !isIndexed && (CanFail(column, dialect) || slices.ContainsFunc(column.Sources, isFallible))
	}
	return slices.DeleteFunc(slices.Clone(table.Columns), func(column *db.Column) bool { return !isFallible(column.Name) })
}

// mayRead returns the first of the columns that the statement names or may take unnamed, or nil.
func (s stream) mayRead(columns []*db.Column, syntax lex.Syntax) *db.Column {
	for _, column := range columns {
		for i, w := range s.words {
			if w.name == lex.Fold(column.Name, syntax) || s.takesUnnamed(i) {
				return column
			}
		}
	}
	return nil
}

// takesUnnamed reports whether the word at i takes a table's columns without their names.
func (s stream) takesUnnamed(i int) bool {
	return s.isStar(i) || s.isKeyword(i, "natural") || s.at(i-1).is("from", "join", ",") && s.at(i).isName() && s.renamesColumns(i)
}

// isStar reports whether the word at i stands for all of a table's columns.
func (s stream) isStar(i int) bool {
	return s.at(i).is("*") && s.at(i-1).mayBe("select", "distinct", "all", ",", ".") && !s.at(i-3).is("exists") || s.isKeyword(i, "table")
}
