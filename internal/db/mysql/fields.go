package mysql

import (
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

// field is a column of a query or of one of its tables, which a key can mean by a name or a position.
type field struct {
	// source is the alias of its table, if it is not an output.
	source, name string
	length       int
	// hasKey says that it is of a table with a primary key.
	hasKey bool
	// text is how an expression refers to it.
	text db.SQL
}

// unknownFields stands for any number of fields.
var unknownFields = []field{{}}

func (f field) isUnknown() bool { return f.text.IsEmpty() }

// placeable gives the fields whose positions are sure.
func placeable(fields []field) []field {
	if end := slices.IndexFunc(fields, field.isUnknown); end >= 0 {
		return fields[:end]
	}
	return fields
}

func withName(fields []field, name string) []field {
	return slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return f.isUnknown() || !strings.EqualFold(f.name, name) })
}

// outputFields gives the outputs of the SELECT at an index, with each star written out.
func (l lengths) outputFields(owner int) (fields []field) {
	inputs, isInOrder := l.inputFields(owner)
	for _, o := range l.outputs(owner) {
		first, meant := o.expression[0], inputs
		size := o.expression[1] - first
		if size == 3 && l.is(first+1, ".") {
			meant, size = slices.DeleteFunc(slices.Clone(inputs), func(f field) bool { return f.source != l.at(first).Unquoted() }), 1
		}
		switch {
		case !l.is(o.last, "*"):
			f := field{name: l.nameOf(o), length: l.ofOutput(o), text: l.span(o.expression)}
			if word := l.at(o.expression[1] - 1); size == 1 && isName(word) {
				if columns := withName(meant, word.Unquoted()); len(columns) == 1 {
					f.length = columns[0].length
				}
			}
			meant = []field{f}
		case len(meant) == 0 || size > 1:
			meant = unknownFields
		case first == o.last && !isInOrder:
			fields = append(fields, unknownFields...)
		}
		fields = append(fields, meant...)
	}
	return fields
}

// inputFields gives the columns of the tables of the SELECT at an index. isInOrder says that a * has them just so.
func (l lengths) inputFields(owner int) (fields []field, isInOrder bool) {
	list := l.listFrom(owner, wordsAfterList...)
	if owner < 0 || len(list) == 0 || !l.is(list[len(list)-1][1], "FROM") {
		return nil, false
	}
	isInOrder = true
	for i := list[len(list)-1][1] + 1; i < len(l.tokens) && !l.is(i, ")") && (!l.is(i, wordsAfterTables...) || l.is(i-1, "FOR")); i++ {
		if l.is(i-1, "FROM", ",", "JOIN", "STRAIGHT_JOIN") {
			fields = append(fields, l.tableFields(i)...)
		}
		if isInOrder = isInOrder && !l.is(i, "USING", "NATURAL"); l.is(i, "(") {
			i = l.inside(i)[1]
		}
	}
	return fields, isInOrder
}

// wordsAfterTable may follow a table that has no alias.
var wordsAfterTable = append(strings.Fields("JOIN STRAIGHT_JOIN INNER CROSS LEFT RIGHT NATURAL ON USING USE FORCE IGNORE FOR LOCK"),
	wordsAfterTables...)

// tableFields gives the columns of the table, the WITH query or the subquery that starts at an index.
func (l lengths) tableFields(at int) (fields []field) {
	name := l.nameAt(at)
	next, alias := use{name: name, at: at}.end(), name.Name
	switch table := l.schema.Table(inSchema(name, l.schema)); {
	case l.is(at, "("):
		fields, next = l.queryFields(at), l.inside(at)[1]+1
	case name.Schema == "" && l.defines(name.Name):
		fields = l.queryFields(l.definitionOf(name.Name))
	case table != nil:
		for _, column := range table.Columns {
			fields = append(fields, field{name: column.Name, length: l.ofColumn(column), hasKey: len(table.Key) > 0, text: db.Ident(column.Name)})
		}
	}
	if l.is(next, "AS") {
		next++
	}
	if isName(l.at(next)) && !l.is(next, wordsAfterTable...) {
		alias, next = l.at(next).Unquoted(), next+1
	}
	if len(fields) == 0 || len(placeable(fields)) < len(fields) || l.is(next, "(") { // which renames the columns
		return unknownFields
	}
	fields = slices.Clone(fields)
	for i, f := range fields {
		fields[i].source, fields[i].text = alias, db.Format("?.?", db.Ident(alias), f.text)
	}
	return fields
}

// definitionOf is the index of the bracket that holds a WITH query. It is past the end if there are several, or its columns are renamed.
func (s *sketch) definitionOf(name string) int {
	var found []int
	for i, token := range s.tokens {
		if s.is(i-1, "WITH", "RECURSIVE", ",") && strings.EqualFold(token.Unquoted(), name) && (s.is(i+1, "(") || s.is(i+2, "(")) {
			found = append(found, i)
		}
	}
	if len(found) != 1 || !s.is(found[0]+1, "AS") {
		return len(s.tokens)
	}
	return found[0] + 2
}

// queryFields gives the columns of the query in a bracket, or of the statement for -1. Each has the length of its longest branch.
func (l lengths) queryFields(open int) (fields []field) {
	if found, isKnown := l.queries[open]; isKnown {
		return found
	}
	l.queries[open] = unknownFields // for a query that reads itself
	var branches [][]field
	count := 1
	for i := open + 1; i < len(l.tokens) && !l.is(i, ")"); i++ {
		switch {
		case l.is(i, setOperators...):
			count++
		case l.is(i, "SELECT"):
			branches = append(branches, l.outputFields(i))
		case l.is(i, "("):
			if len(branches) < count && (i == open+1 || l.is(i-1, setOperators...) || l.is(i-1, "ALL", "DISTINCT")) {
				branches = append(branches, l.queryFields(i))
			}
			i = l.inside(i)[1]
		}
	}
	if len(branches) != count {
		return unknownFields
	}
	for place, f := range branches[0] {
		if slices.ContainsFunc(branches, func(branch []field) bool { return place >= len(placeable(branch)) }) {
			fields = append(fields, unknownFields...)
			break
		}
		for _, branch := range branches {
			f.length = max(f.length, branch[place].length)
		}
		fields = append(fields, field{name: f.name, length: f.length, text: db.Ident(f.name)})
	}
	l.queries[open] = fields
	return fields
}

// meaning is the field that a name, or a position from 1, means as a key of the list that follows the BY at an index.
func (l lengths) meaning(by int, word lex.Token, place int) (_ field, isFound bool) {
	var outputs, inputs []field
	open, owner := l.enclosing(by), l.selectOf(by)
	if clauses := l.listFrom(open+1, setOperators...); l.is(by-1, "ORDER") && (owner <= open || clauses[len(clauses)-1][1] < by) {
		outputs = l.queryFields(open)
	} else {
		outputs = l.outputFields(owner)
		inputs, _ = l.inputFields(owner)
	}
	if place > 0 {
		if outputs = placeable(outputs); place > len(outputs) {
			return field{}, false
		}
		return outputs[place-1], true
	}
	outputs, inputs = withName(outputs, word.Unquoted()), withName(inputs, word.Unquoted())
	switch {
	case !isName(word):
		return field{}, false
	case len(inputs) == 1 && (len(outputs) == 0 || l.is(by-1, "GROUP")):
		return inputs[0], true
	case len(outputs) > 0:
		return outputs[0], true
	default:
		return field{}, false
	}
}
