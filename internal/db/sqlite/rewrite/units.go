package rewrite

import (
	"slices"

	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

// allStoredIn lists the columns of some alternatives. A number from anywhere else is read as theirs are.
func allStoredIn(operands []*operand) (columns []*storage.Column) {
	for _, o := range operands {
		for _, column := range o.storedIn {
			if !column.Checked && !slices.Contains(columns, column) {
				columns = append(columns, column)
			}
		}
	}
	return columns
}

// unitArguments follow a stored time in a call, and name the columns that it may come from.
func (o *operand) unitArguments() (text string) {
	for _, column := range o.storedIn {
		text += ", " + lex.Quote(column.Relation) + ", " + lex.Quote(column.Name)
	}
	return text
}

// lendUnit has a written or bound number read in the unit of the column that it is compared with.
func lendUnit(operands []*operand) {
	column := slices.IndexFunc(operands, func(o *operand) bool { return o.storedIn != nil })
	for _, o := range operands {
		if column >= 0 && o.of.Kind.IsNumber() && (o.source == fromLiteral || o.source == fromBind) {
			o.storedIn = operands[column].storedIn
		}
	}
}

// keepUnits converts alternatives to instants if one has a declared unit that another may not share.
func (r *rewriter) keepUnits(branches []*operand) {
	columns := allStoredIn(branches)
	differs := func(column *storage.Column) bool { return column.Unit != columns[0].Unit }
	if slices.ContainsFunc(columns, differs) && common(branches).of.Kind.IsTime() {
		lendUnit(branches)
		for _, o := range branches {
			r.toInstant(o)
		}
	}
}

// countAsText converts a call of unixepoch or julianday to text, since its unit need not be that of the column which stores it.
func (r *rewriter) countAsText(o *operand) {
	if o.star != nil || o.to-o.from < len("f()") || r.words[o.from+1].closer != o.to-1 {
		return
	}
	if function := fold(r.words[o.from].Text); function == "unixepoch" || function == "julianday" {
		r.enclose(o, "tranquil_moment(datetime(", ", '"+function+"', 'subsec'))")
	}
}
