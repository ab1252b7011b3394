// Package rewrite makes SQLite treat booleans, times and decimals as an engine with those types would.
//
// SQLite compares values as they are stored and calculates in floats, whatever type a column declares. So the engine
// passes each statement through this package when it prepares it, and registers the functions that the result calls:
//
//	at >= ?             tranquil_instant(at) >= ?, plus a range condition that can use an index on at
//	WHERE private       WHERE tranquil_truth(private)
//	due - paid          tranquil_calculate(due, '-', paid)
//	SET at = ?          SET at = tranquil_store(?, 'visits', 'at')
//
// The rewriter is a recursive-descent parser that builds no tree. It resolves names through subqueries to learn each
// expression's type, and wraps text around the tokens that need it. SQLite has already accepted the statement, so its
// syntax is not validated here. An author opts out for one value with an explicit COLLATE or a unary +.
package rewrite

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// Catalog is what the rewriter needs to know about the database.
type Catalog interface {
	// LoadCatalog brings the other methods up to date with the schema.
	LoadCatalog() error
	// ColumnsOf lists a relation's columns, or nothing if there is no such relation.
	ColumnsOf(relation string) ([]*storage.Column, error)
	// ViewDefinition returns a view's CREATE VIEW statement.
	ViewDefinition(name string) (definition string, isView bool)
	// Sample returns a readable value that shows the form in which a column stores its values, or nil.
	Sample(column *storage.Column, readable func(value.Value) bool) (value.Value, error)
	// HasNumbers reports whether an indexed column holds a number. Only speed depends on it.
	HasNumbers(column *storage.Column) (bool, error)
	// HasIndexOn reports whether an index has an expression.
	HasIndexOn(expression string) bool
	// Compiles reports whether SQLite accepts a statement.
	Compiles(statement string) bool
}

// LongPattern is the length from which a bound text makes LIKE or GLOB run in Go, where a deadline can stop it.
const LongPattern = 64

// BindClass is the part of a bound value's type on which the rewritten text depends.
type BindClass struct {
	// kind is a time, a decimal, an integer, or else unknown.
	kind value.Kind
	// long marks a text that would make a costly pattern, or a decimal that a float may not hold.
	long bool
}

// ClassOf classifies a bound value.
func ClassOf(arg db.Arg) (class BindClass) {
	kind := arg.Type.Kind
	if arg.Value != nil {
		kind = value.KindOf(arg.Value)
	}
	if kind == value.KindInstant {
		class.kind = value.KindTimestamp
	} else if kind.IsTime() || kind == value.KindDecimal || kind == value.KindInt {
		class.kind = kind
	}
	text, _ := arg.Value.(value.Text)
	class.long = len(text) >= LongPattern || hasManyDigits(arg.Value)
	return class
}

// Accepts reports whether a statement that was rewritten for this class is also right for a value.
func (c BindClass) Accepts(arg db.Arg) bool {
	other := ClassOf(arg)
	return arg.Value == nil || other.kind == c.kind && (c.long == other.long || c.long && c.kind != value.KindDecimal)
}

// word is a token, with the edits that the rewriter has made to it.
type word struct {
	lex.Token
	// replacement, if it is not empty, stands in for the token.
	replacement string
	// opens and closes hold the wraps that start and end here, innermost first.
	opens, closes []*wrap
	// unnamed is the result column that ends at this word, if it has no alias.
	unnamed *operand
	// closer is the index of the parenthesis that closes this one.
	closer int
	// bind counts the placeholders from 1. It is 0 for other tokens.
	bind int
}

// wrap is text to put around a span of words. Setting it to the zero value undoes the edit.
type wrap struct{ before, after string }

// span is a run of words, up to but not including to.
type span struct{ from, to int }

type rewriter struct {
	catalog Catalog
	source  string
	words   []word
	binds   []BindClass
	at      int
	scope   *scope
	changed bool
	// afterParsing holds the edits of keepIndex, which must wait for all others.
	afterParsing []func()
	// readsTwice says that keepIndex has repeated a FROM clause.
	readsTwice bool
	// calculatedFrom holds the columns that arithmetic has read, since the start of an assignment.
	calculatedFrom []*storage.Column
}

// Inferred is what the rewriter knows of a result column.
type Inferred struct {
	value.Type
	// StoredIn holds the columns from which a time may come as it is stored.
	StoredIn []*storage.Column
	// MayOverflow says that it is an integer, unless that was too large.
	MayOverflow bool
}

// Statement returns the text to run, and the type of each result column that the rewriter can infer. Anything other than
// a query, INSERT, UPDATE or DELETE is returned unchanged. If the statement cannot be made to give right answers, the
// error is a *db.StatementError.
func Statement(text string, binds []BindClass, catalog Catalog) (rewritten string, inferred []Inferred, err error) {
	r := newRewriter(text, binds, catalog)
	if !r.is("WITH", "SELECT", "VALUES", "INSERT", "REPLACE", "UPDATE", "DELETE") {
		return text, nil, nil
	}
	if err := catalog.LoadCatalog(); err != nil {
		return "", nil, err
	}
	var columns []*operand
	err = r.try(func() {
		if columns = r.statement(); !r.is(";") {
			r.unsupported()
		}
	})
	if err != nil {
		return "", nil, err
	}
	for _, column := range columns {
		of := column.declared
		if column.source == fromColumn && (storage.HasManyForms(column.of.Kind) || column.of.Kind == value.KindDecimal) {
			of = column.of
		}
		inferred = append(inferred, Inferred{of, column.storedIn, column.mayOverflow})
	}
	if !r.changed {
		return text, inferred, nil
	}
	whole := span{0, len(r.words)}
	if rewritten = r.render(whole, false); !r.readsTwice {
		return rewritten, inferred, nil
	}
	for _, edit := range r.afterParsing {
		edit()
	}
	if faster := r.render(whole, false); catalog.Compiles(faster) { // it may have more subqueries than SQLite allows
		return faster, inferred, nil
	}
	return rewritten, inferred, nil
}

func newRewriter(text string, binds []BindClass, catalog Catalog) *rewriter {
	all := lex.Significant(text, lex.SQLite)
	r := &rewriter{catalog: catalog, source: text, binds: binds, words: make([]word, len(all)), scope: &scope{}}
	var open []int
	count := 0
	for i, t := range all {
		r.words[i].Token = t
		switch last := len(open) - 1; {
		case t.Kind == lex.Bind:
			count++
			r.words[i].bind = count
		case t.Text == "(":
			open = append(open, i)
		case t.Text == ")" && last >= 0:
			r.words[open[last]].closer, open = i, open[:last]
		}
	}
	return r
}

func (r *rewriter) wrap(s span, before, after string) *wrap {
	w := &wrap{before, after}
	first, last := &r.words[s.from], &r.words[s.to-1]
	first.opens, last.closes, r.changed = append(first.opens, w), append(last.closes, w), true
	return w
}

// replace substitutes a text for some words, and keeps their wraps.
func (r *rewriter) replace(s span, text string) {
	for i := s.from; i < s.to; i++ {
		r.words[i].replacement, text, r.changed = text, " ", true
	}
}

// copyOf returns some words with their edits so far, to be repeated later in the statement.
func (r *rewriter) copyOf(s span) string { return r.render(s, true) }

// render prints some words with their edits. In a copy, placeholders are numbered so that they bind the same values as
// the originals.
func (r *rewriter) render(s span, isCopy bool) string {
	var out strings.Builder
	for i := s.from; i < s.to; i++ {
		w := &r.words[i]
		if i > s.from && (len(w.opens) > 0 || w.replacement != "" || r.endOf(i-1) < w.Offset) {
			out.WriteByte(' ')
		}
		for _, wrap := range slices.Backward(w.opens) {
			out.WriteString(wrap.before)
		}
		switch {
		case w.replacement != "":
			out.WriteString(w.replacement)
		case w.bind > 0 && isCopy:
			out.WriteString("?" + strconv.Itoa(w.bind))
		default:
			out.WriteString(w.Text)
		}
		for _, wrap := range w.closes {
			out.WriteString(wrap.after)
		}
		if column := w.unnamed; column != nil && column.from > s.from && r.isChanged(column.span) { // keep the name that SQLite gives it
			out.WriteString(" AS " + db.Ident(column.name).Text)
		}
	}
	return out.String()
}

// numberBinds is for placeholders that a copy of themselves will precede, since a bare ? would count on from that.
func (r *rewriter) numberBinds(s span) {
	for i := s.from; i < s.to; i++ {
		if w := &r.words[i]; w.bind > 0 && w.replacement == "" {
			w.replacement = "?" + strconv.Itoa(w.bind)
		}
	}
}

func (r *rewriter) endOf(i int) int { return r.words[i].Offset + len(r.words[i].Text) }

// written returns some words as the author wrote them, without edits.
func (r *rewriter) written(s span) string {
	return strings.ReplaceAll(r.source[r.words[s.from].Offset:r.endOf(s.to-1)], lex.Mark, "?")
}

func (r *rewriter) isChanged(s span) bool {
	return slices.ContainsFunc(r.words[s.from:s.to], func(w word) bool { return len(w.opens) > 0 || w.replacement != "" })
}
