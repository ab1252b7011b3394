package rewrite

import (
	"slices"

	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/value"
)

// source is where an expression's type comes from.
type source uint8

const (
	fromFunction source = iota
	fromLiteral
	fromBind
	// fromColumn also stands for what is calculated from a column.
	fromColumn
	// asStored marks a value that the statement asks for as it is stored.
	asStored
)

// typeInfo is what is known about an expression's value. It also applies to an alias of the expression.
type typeInfo struct {
	of     value.Type
	source source
	// canonical says that the value compares correctly as it is: a boolean is 0 or 1, a time is text in
	// storage.TimeLayout, and a decimal has no floating-point error.
	canonical bool
	// mayStray says that a number comes from a column that can also hold text which is none.
	mayStray bool
	literal  value.Value
	// uncast says that a query gives an exact result with no cast, and so as text if no float can hold it.
	uncast bool
	// keepsText says that a decimal may be text, and so may a stray. It is so in a column that stores decimals as text.
	keepsText bool
	// isLong says that a literal or a bound decimal has more digits than a float is sure to hold.
	isLong bool
	// mayOverflow says that it comes from arithmetic on integers, where SQLite gives a float for one that is too large.
	mayOverflow bool
	// isLimited says that it comes through a query with a LIMIT, past which no index serves it.
	isLimited bool
	// origin is set if the expression is just a stored column.
	origin *storage.Column
	// storedIn holds the tables' columns from which the value may come unchanged. They tell the unit of a time that is a number.
	storedIn []*storage.Column
}

// operand is a parsed expression.
type operand struct {
	span
	typeInfo
	// name is the column's name, if the operand is a column.
	name string
	// plain says that it is only a name, and so costs nothing to repeat.
	plain bool
	// raw is the text of an indexed column, from before it was made canonical.
	raw string
	// unknownIsLeast says that a stored value which is no time gives the least text, and not null.
	unknownIsLeast bool
	// star is set for a column that * stands for. It has no span.
	star *star
	// result is the column that a term of GROUP BY or ORDER BY names, until the term is replaced by a copy of it.
	result *operand
	// declared is the type that SQLite would report for a result column, had its query not been made a subquery.
	declared value.Type
	// parts are the items of a row value, and selected is the one column of a subquery.
	parts    []*operand
	selected *operand
	// branches are the alternatives from which it takes its value, as in CASE. A column of a compound query has branches
	// and no span.
	branches []*operand
	// casts turn the result of an exact function, which is text if no float can hold it, into a number.
	casts []*wrap
	// nulled are the edits that make its arithmetic null at a stray.
	nulled []*nulling
	// ranges each put one comparison within the operand in a form that can use an index, but may be false in place of null.
	ranges []func()
	// intervals are the comparisons of times that must all hold for the operand to be true.
	intervals []*interval
}

func (o *operand) items() []*operand {
	if o.parts != nil {
		return o.parts
	}
	return []*operand{o}
}

// needsCanonicalForm reports whether the operand is a boolean or time column that is still in its stored form.
func (o *operand) needsCanonicalForm() bool {
	return storage.HasManyForms(o.of.Kind) && o.source == fromColumn && !o.canonical
}

func (o *operand) isInIndex() bool { return o.origin != nil && o.origin.InIndex && !o.isLimited }

// isDecimal is false for a literal, which alone does not make arithmetic exact.
func (o *operand) isDecimal() bool { return o.of.Kind == value.KindDecimal && o.source >= fromBind }

// mayHaveFloatError reports whether a decimal may have been stored with floating-point error in its last places.
func (o *operand) mayHaveFloatError() bool { return o.isDecimal() && !o.canonical }

// isDecimalText reports whether a column may give its decimals as text, with all their digits.
func (o *operand) isDecimalText() bool { return o.uncast || o.keepsText }

// isOtherText reports whether the operand is a string literal that readable rejects.
func (o *operand) isOtherText(readable func(value.Value) bool) bool {
	return value.KindOf(o.literal) == value.KindText && !readable(o.literal)
}

// dropCasts leaves exact results as text where no float can hold them. Call it where the consumer can read such text.
func dropCasts(operands ...*operand) {
	for _, o := range operands {
		for _, cast := range o.casts {
			*cast = wrap{}
		}
	}
}

// asDigits converts decimals for a consumer that makes text of them: it keeps all their digits, and no floating-point error.
func (r *rewriter) asDigits(operands ...*operand) {
	for _, o := range operands {
		if o.mayHaveFloatError() && !o.mayBeLong() {
			r.atScale(o)
		}
	}
	dropCasts(operands...)
}

// recast makes a number of a column that a query gives uncast. dropCasts can undo that.
func (r *rewriter) recast(o *operand) {
	if o.uncast {
		o.casts, o.uncast, o.plain = []*wrap{r.wrap(o.span, "CAST(", " AS NUMERIC)")}, false, false
	}
}

// canUncast reports whether recast would undo dropCasts, which it would not if the operand can also give other text.
func (o *operand) canUncast() bool {
	return len(o.casts) > 0 && o.of.Kind == value.KindDecimal && !o.mayStray
}

// uncast has a query give its exact results with all their digits.
func uncast(columns []*operand) []*operand {
	for _, column := range columns {
		if column.canUncast() {
			dropCasts(column)
			column.uncast = !column.keepsText
		}
	}
	return columns
}

// oneOf is an expression that takes the value of one of its branches.
func (r *rewriter) oneOf(branches []*operand) *operand {
	r.keepUnits(branches)
	o := &operand{typeInfo: common(branches), branches: branches}
	for _, branch := range branches {
		if branch.mayHaveFloatError() && branch.of.HasScale && o.isDecimal() && (!o.of.HasScale || o.of.Scale != branch.of.Scale) {
			r.atScale(branch)
		}
		o.casts = append(o.casts, branch.casts...)
	}
	return o
}

// common finds the type that some operands share. A null, a bound value or a literal takes the type of the others.
func common(operands []*operand) typeInfo {
	lead := slices.MaxFunc(operands, func(a, b *operand) int { return a.weight() - b.weight() })
	if lead.weight() == 0 {
		return typeInfo{}
	}
	all := typeInfo{of: lead.of, source: lead.source, canonical: true, mayStray: mayGiveStray(operands), storedIn: allStoredIn(operands)}
	for _, o := range operands {
		kind := o.of.Kind
		all.mayOverflow = all.mayOverflow || o.mayOverflow
		switch {
		case o.source == fromLiteral && o.literal == nil:
			continue
		case lead.of.Kind == value.KindDecimal && (kind.IsNumber() && kind != value.KindFloat || o.source == fromBind):
			all.of.HasScale = all.of.HasScale && (o.of.HasScale || kind == value.KindInt)
			all.keepsText = all.keepsText || o.keepsText || o.isLong || o.mayStray && slices.ContainsFunc(operands, (*operand).mayBeLong)
			all.of.Scale = max(all.of.Scale, o.of.Scale)
			all.canonical = all.canonical && (o.canonical && !o.isLong || kind == value.KindInt)
			continue
		case lead.of.Kind.IsTime() && kind.IsTime():
			if all.of.Kind == value.KindDate {
				all.of = o.of
			}
		case kind != lead.of.Kind && (!storage.HasManyForms(lead.of.Kind) || o.source >= fromColumn):
			return typeInfo{mayStray: all.mayStray}
		case kind != lead.of.Kind && lead.source != fromColumn,
			lead.of.Kind == value.KindBool && o.literal != nil && !storage.IsBool(o.literal):
			return typeInfo{}
		}
		all.canonical = all.canonical && o.canonical && kind == lead.of.Kind
	}
	if all.mayStray = all.mayStray && !all.keepsText; !all.of.HasScale {
		all.of.Scale = 0
	}
	return all
}

// weight ranks operands by how strongly each determines their common type.
func (o *operand) weight() int {
	switch {
	case o.of.Kind == value.KindUnknown || o.source == fromLiteral:
		return 0
	case storage.HasManyForms(o.of.Kind) || o.of.Kind == value.KindDecimal:
		return 2 + int(o.source)
	default:
		return 1
	}
}
