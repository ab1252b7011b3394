package rewrite

import (
	"cmp"
	"slices"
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
		case ofBits:
			left = r.arithmetic(left, r.binary(precedence))
		default:
			r.asDigits(left, r.binary(precedence))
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
		if ranges := r.in(left); !negated {
			return &operand{ranges: ranges}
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

// in parses what follows IN, and returns the edits that let an index serve it.
func (r *rewriter) in(left *operand) (ranges []func()) {
	start := r.at
	items := r.membership(left)
	whole, near := span{left.from, r.at}, r.storedNear(left, items, span{start, r.at})
	if left.nulled != nil {
		ranges = append(ranges, func() { r.wrap(whole, "(", undoAll(left.nulled)+")") })
	}
	if nulled := r.nullStraysBeside(left, items, false); nulled != nil {
		ranges = append(ranges, func() {
			if test := nulled.undo(); slices.ContainsFunc(items, func(item *operand) bool { return item.mayStray }) {
				r.wrap(whole, "(", " AND "+test+")") // only a stray equals one
			}
		})
	}
	if near != "" {
		ranges = append(ranges, func() { r.wrap(whole, "(", near+")") })
	}
	return ranges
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
		differs := func(column *operand) bool { return differAsStored(left, column) }
		if left.needsCanonicalForm() || slices.ContainsFunc(table.columns, differs) {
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
			r.roundToScale(inner)
			r.replace(sign, "0, '-',")
			r.wrap(span{sign.from, inner.to}, "tranquil_calculate(", ")")
			return r.exact(span{sign.from, inner.to}, inner.of)
		}
		r.noteCalculated(inner)
		r.nullStrays(inner)
		inner.origin, inner.storedIn, inner.literal = nil, nil, nil
		return &operand{typeInfo: inner.typeInfo}
	case r.accept("~"):
		return r.arithmetic(r.binary(ofSign))
	case r.accept("+"):
		r.binary(ofSign)
		return &operand{typeInfo: typeInfo{source: asStored}}
	default:
		return r.primary()
	}
}
