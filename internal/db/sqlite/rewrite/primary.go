package rewrite

import (
	"strconv"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// primary parses an expression that has no operator: a subquery, a group, CASE, CAST, a call, a name or a constant.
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
	return r.oneOf(results)
}

func (r *rewriter) cast() *operand {
	start, end := r.at, r.words[r.at+1].closer
	r.at += len([]string{"CAST", "("})
	inner := r.expression()
	r.expect("AS")
	var to value.Type
	var nulled []*nulling
	if r.at < end {
		to = storage.ParseType(r.written(span{r.at, end})).Type
	}
	r.at = end + 1
	switch {
	case to.Kind.IsTime() && inner.of.Kind.IsTime() && inner.source == fromColumn:
		r.refuse(inner.from, "write date(…) or datetime(…)", "SQLite has no type for times, and this CAST would give a number")
	case to.Kind == value.KindDecimal && inner.isDecimal() && (to.HasScale || inner.mayBeLong()):
		if !to.HasScale {
			to = inner.of
		}
		r.roundToScale(inner)
		r.replace(span{start, start + 1}, "tranquil_exact")
		r.replace(span{inner.to, end}, " "+scaleArgument(to))
		return r.exact(span{start, r.at}, to)
	case to.Kind == value.KindDecimal && inner.isDecimal():
		r.nullStrays(inner)
		return &operand{typeInfo: typeInfo{of: inner.of, source: inner.source, canonical: inner.canonical}}
	case to.Kind.IsNumber():
		if nulled = r.asNumber(inner); to.Kind == value.KindInt {
			dropCasts(inner)
		}
	case to.Kind == value.KindText:
		dropCasts(inner)
		return &operand{typeInfo: typeInfo{source: asStored}}
	}
	if to.Kind != value.KindInt && to.Kind != value.KindFloat {
		to = value.Type{}
	}
	return &operand{typeInfo: typeInfo{of: to}, nulled: nulled}
}

func isName(t lex.Token) bool { return t.Kind == lex.Word || t.Kind == lex.QuotedName }

// isDay reports whether an operand is always the text of a date alone.
func (o *operand) isDay() bool {
	text, _ := o.literal.(value.Text)
	return o.of.Kind == value.KindDate && o.source != fromColumn && !o.canonical || len(text) == len(time.DateOnly) && storage.IsTime(text)
}
