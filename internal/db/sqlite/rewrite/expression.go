package rewrite

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// The precedence of SQLite's operators, loosest first.
const (
	ofOr = iota + 1
	ofAnd
	ofNot
	ofEquality
	ofOrder
	ofBits
	ofSum
	ofProduct
	ofConcatenation
	ofCollation
	ofSign
)

var precedences = map[string]int{
	"or": ofOr, "and": ofAnd,
	"=": ofEquality, "==": ofEquality, "<>": ofEquality, "!=": ofEquality, "is": ofEquality, "not": ofEquality, "in": ofEquality,
	"between": ofEquality, "like": ofEquality, "glob": ofEquality, "regexp": ofEquality, "match": ofEquality,
	"isnull": ofEquality, "notnull": ofEquality,
	"<": ofOrder, "<=": ofOrder, ">": ofOrder, ">=": ofOrder,
	"&": ofBits, "|": ofBits, "<<": ofBits, ">>": ofBits,
	"+": ofSum, "-": ofSum, "*": ofProduct, "/": ofProduct, "%": ofProduct,
	"||": ofConcatenation, "->": ofConcatenation, "->>": ofConcatenation, "collate": ofCollation,
}

func (r *rewriter) expression() *operand { return r.binary(0) }

// expressions parses a list up to its closing parenthesis.
func (r *rewriter) expressions() (list []*operand) {
	for more := !r.is(")"); more; more = r.accept(",") {
		list = append(list, r.expression())
	}
	return list
}

// condition parses a WHERE or ON condition, and adds its range conditions for indexes. A range can turn null into false,
// which is harmless only here.
func (r *rewriter) condition() {
	whole := r.expression()
	r.asCondition(whole)
	testWithin(whole.intervals)
	for _, narrow := range whole.ranges {
		narrow()
	}
}

// binary parses an expression whose operators all have a higher precedence than floor.
func (r *rewriter) binary(floor int) *operand {
	start := r.at
	left := r.prefixed()
	for {
		left.span = span{start, r.at}
		operator := fold(r.peek(0).Text)
		precedence := precedences[operator]
		if precedence <= floor {
			return left
		}
		sign := span{r.at, r.at + 1}
		r.at++
		switch precedence {
		case ofOr, ofAnd:
			right := r.binary(precedence)
			r.asCondition(left)
			r.asCondition(right)
			left = connect(left, right, precedence)
		case ofEquality, ofOrder:
			left = r.predicate(left, operator, sign)
		case ofSum, ofProduct:
			left = r.calculation(left, sign, r.binary(precedence))
		case ofCollation:
			r.at++
			left = &operand{typeInfo: typeInfo{source: asStored}}
		default:
			r.binary(precedence)
			left = &operand{}
		}
	}
}

// connect joins two conditions with AND or OR.
func connect(left, right *operand, precedence int) *operand {
	ranges := slices.Concat(left.ranges, right.ranges)
	if precedence == ofAnd {
		return &operand{ranges: ranges, intervals: append(left.intervals, right.intervals...)}
	}
	return &operand{ranges: append(ranges, func() { testWithin(left.intervals) }, func() { testWithin(right.intervals) })}
}

// predicate parses the rest of a comparison, after the first word of its operator.
func (r *rewriter) predicate(left *operand, operator string, sign span) *operand {
	negated := operator == "not"
	if negated {
		operator = fold(r.name())
		sign.to++
	}
	switch operator {
	case "null", "isnull", "notnull":
	case "is":
		r.accept("NOT")
		if r.accept("DISTINCT") {
			r.expect("FROM")
		}
		r.identity(left, r.binary(ofEquality))
	case "in":
		if undo := r.nullStraysBeside(left, r.membership(left), false); undo != nil && !negated {
			return &operand{ranges: []func(){func() { undo() }}} // no stray equals a number
		}
	case "between":
		low := r.binary(ofNot)
		r.expect("AND")
		high := r.binary(ofEquality)
		if result := r.comparison(left, "between", low, high); !negated {
			return result
		}
	case "like", "glob", "regexp", "match":
		r.pattern(left, operator, sign)
	default:
		return r.comparison(left, operator, r.binary(precedences[operator]))
	}
	return &operand{}
}

// membership parses what follows IN, and returns the operands that left is compared with.
func (r *rewriter) membership(left *operand) (items []*operand) {
	switch start := r.at; {
	case r.opensQuery():
		rows := r.primary()
		if items = append(items, cmp.Or(rows.selected, rows)); left.isStoredUUID() && rows.isComputedUUID() {
			r.matchUUIDs(rows)
		} else if needRanks([]*operand{left, items[0]}) {
			r.rank("tranquil_rank", left)
			r.rankRows(rows, items[0])
		} else {
			r.align(false, left, items[0])
		}
	case r.accept("("):
		items = r.expressions()
		r.expect(")")
		r.alignList(left, items, span{start, r.at})
	default:
		table := r.table()
		if r.is("(") {
			r.skip()
		}
		if left.needsCanonicalForm() || slices.ContainsFunc(table.columns, (*operand).needsCanonicalForm) {
			r.refuse(start, "write IN (SELECT … FROM "+table.name+")", "IN with a table's name would compare values as they are stored")
		}
	}
	return items
}

// pattern parses the right side of LIKE, GLOB, REGEXP or MATCH. A long bound pattern is matched in Go, where the
// deadline can stop it.
func (r *rewriter) pattern(text *operand, operator string, sign span) {
	r.asText(text)
	pattern := r.binary(ofEquality)
	isLong := slices.ContainsFunc(r.words[pattern.from:pattern.to], func(w word) bool { return r.classAt(w).long })
	hasEscape := r.accept("ESCAPE")
	if hasEscape {
		r.binary(ofEquality)
	}
	if !isLong || operator != "like" && operator != "glob" {
		return
	}
	before, after := "tranquil_"+operator+"(", ", '')"
	if hasEscape {
		r.replace(span{pattern.to, pattern.to + 1}, ",")
		after = ")"
	}
	if sign.to-sign.from > 1 {
		before, after = "(NOT "+before, after+")"
	}
	r.replace(sign, ",")
	r.wrap(span{text.from, r.at}, before, after)
}

func (r *rewriter) classAt(w word) BindClass {
	if w.bind == 0 || w.bind > len(r.binds) {
		return BindClass{}
	}
	return r.binds[w.bind-1]
}

func (r *rewriter) prefixed() *operand {
	switch {
	case r.accept("NOT"):
		r.asCondition(r.binary(ofNot))
		return &operand{}
	case r.accept("-"):
		sign := span{r.at - 1, r.at}
		inner := r.binary(ofSign)
		if r.asCondition(inner); !inner.of.Kind.IsNumber() {
			return &operand{}
		}
		if negated, isLiteral := negative(inner.literal); isLiteral {
			inner.literal = negated
			return &operand{typeInfo: inner.typeInfo}
		}
		if inner.mayBeLong() || inner.isLong {
			dropCasts(inner)
			r.replace(sign, "0, '-',")
			r.wrap(span{sign.from, inner.to}, "tranquil_calculate(", ")")
			return r.exact(span{sign.from, inner.to}, inner.of)
		}
		inner.origin, inner.storedIn, inner.literal, inner.mayStray = nil, nil, nil, false
		return &operand{typeInfo: inner.typeInfo}
	case r.accept("+", "~"):
		r.binary(ofSign)
		return &operand{typeInfo: typeInfo{source: asStored}}
	default:
		return r.primary()
	}
}

func (r *rewriter) primary() (o *operand) {
	start, t := r.at, r.peek(0)
	defer func() {
		if o != nil {
			o.span = span{start, r.at}
		}
	}()
	switch {
	case r.opensQuery():
		r.at++
		columns := r.query(queryUse{})
		r.expect(")")
		if len(columns) != 1 {
			for _, column := range columns {
				if column.uncast { // it comes from a *
					r.toNumber(column, "a row value")
				}
			}
			return &operand{parts: columns}
		}
		o = &operand{typeInfo: exported(columns, nil)[0].typeInfo, casts: columns[0].casts, selected: columns[0]}
		o.origin, o.span = nil, span{start, r.at}
		if o.uncast && (start == 0 || !r.words[start-1].Is("IN") && !r.words[start-1].Is("EXISTS")) {
			r.recast(o)
		}
		return o
	case r.accept("("):
		parts := r.expressions()
		r.expect(")")
		if len(parts) == 1 {
			return parts[0]
		}
		return &operand{parts: parts}
	case r.accept("EXISTS"):
		r.primary()
		return &operand{}
	case r.accept("CASE"):
		return r.caseExpression()
	case r.is("CAST") && r.peek(1).Is("("):
		return r.cast()
	case r.peek(1).Is("("):
		return r.call()
	case r.peek(1).Is("."), isName(t):
		return r.reference()
	default:
		return r.constant()
	}
}

func (r *rewriter) constant() *operand {
	if r.at >= len(r.words) {
		r.unsupported()
	}
	w := r.words[r.at]
	r.at++
	switch {
	case w.bind > 0:
		class := r.classAt(w)
		isLong := class.long && class.kind == value.KindDecimal
		return &operand{typeInfo: typeInfo{of: class.kind.Type(), source: fromBind, canonical: class.kind != value.KindDate, isLong: isLong}}
	case w.Text[0] == '\'':
		return literal(value.Text(w.Unquoted()))
	case w.Kind == lex.Number:
		if n, err := strconv.ParseInt(w.Text, 10, 64); err == nil {
			return literal(value.Int(n))
		}
		if d, err := value.ParseDecimal(w.Text); err == nil {
			o := literal(d)
			o.isLong = hasManyDigits(d)
			o.of.HasScale, o.of.Scale = true, max(int(-d.Exact().Exponent), 0)
			return o
		}
	case len(w.Text) == 1, w.Kind == lex.Placeholder:
		r.at--
		r.unsupported()
	}
	return &operand{}
}

func negative(v value.Value) (negated value.Value, isNumber bool) {
	if n, isWhole := v.(value.Int); isWhole {
		return -n, true
	}
	d, err := value.ParseDecimal(strings.TrimPrefix("-"+value.String(v), "--"))
	return d, v != nil && err == nil
}

func literal(v value.Value) *operand {
	return &operand{typeInfo: typeInfo{of: value.KindOf(v).Type(), source: fromLiteral, literal: v, canonical: value.KindOf(v).IsNumber()}}
}

// reference parses a column's name, or a keyword that stands for a value.
func (r *rewriter) reference() *operand {
	start, first, table := r.at, r.peek(0), ""
	name := r.name()
	for r.accept(".") {
		table, name = name, r.name()
	}
	switch {
	case table != "":
	case first.Is("NULL"):
		return literal(nil)
	case first.Is("CURRENT_TIMESTAMP"):
		return &operand{typeInfo: typeInfo{of: value.KindTimestamp.Type(), canonical: true}}
	case first.Is("CURRENT_DATE"):
		return &operand{typeInfo: typeInfo{of: value.KindDate.Type()}}
	}
	switch column := r.scope.column(table, name); {
	case column != nil:
		o := &operand{span: span{start, r.at}, name: name, typeInfo: column.typeInfo, plain: true}
		r.recast(o)
		return o
	case first.Is("TRUE"):
		return literal(value.Int(1))
	case first.Is("FALSE"):
		return literal(value.Int(0))
	default:
		return &operand{name: name}
	}
}

// caseExpression parses what follows CASE.
func (r *rewriter) caseExpression() *operand {
	var subject, results []*operand
	if !r.is("WHEN") {
		subject = append(subject, r.expression())
	}
	for r.accept("WHEN") {
		if when := r.expression(); subject == nil {
			r.asCondition(when)
		} else {
			subject = append(subject, when)
		}
		r.expect("THEN")
		results = append(results, r.expression())
	}
	if r.accept("ELSE") {
		results = append(results, r.expression())
	}
	r.expect("END")
	if subject != nil {
		r.align(false, subject...)
		r.rankWhereNeeded("tranquil_rank", subject...)
	}
	return oneOf(results)
}

func (r *rewriter) cast() *operand {
	end := r.words[r.at+1].closer
	r.at += len([]string{"CAST", "("})
	inner := r.expression()
	r.expect("AS")
	var to value.Type
	if r.at < end {
		to = storage.ParseType(r.written(span{r.at, end})).Type
	}
	r.at = end + 1
	switch {
	case to.Kind.IsTime() && inner.of.Kind.IsTime() && inner.source == fromColumn:
		r.refuse(inner.from, "write date(…) or datetime(…)", "SQLite has no type for times, and this CAST would give a number")
	case to.Kind == value.KindDecimal && inner.isDecimal():
		return &operand{typeInfo: typeInfo{of: inner.of, source: inner.source, canonical: inner.canonical}}
	case to.Kind.IsNumber():
		r.asCondition(inner)
	case to.Kind == value.KindText:
		return &operand{typeInfo: typeInfo{source: asStored}}
	}
	if to.Kind != value.KindInt && to.Kind != value.KindFloat {
		to = value.Type{}
	}
	return &operand{typeInfo: typeInfo{of: to}}
}

func isName(t lex.Token) bool { return t.Kind == lex.Word || t.Kind == lex.QuotedName }

// isDay reports whether an operand is always the text of a date alone.
func (o *operand) isDay() bool {
	text, _ := o.literal.(value.Text)
	return o.of.Kind == value.KindDate && o.source != fromColumn && !o.canonical || len(text) == len(time.DateOnly) && storage.IsTime(text)
}
