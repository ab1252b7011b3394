package rewrite

import (
	"slices"

	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// A long decimal has more digits than a float, and so is text to SQLite. The functions in this file compare such decimals by their
// ranks, which are texts that sort as they do.

func hasManyDigits(v value.Value) bool {
	d, isDecimal := v.(value.Decimal)
	return isDecimal && d.Exact().NumDigits() > storage.SureDigits
}

// mayBeLong reports whether a column or a calculation can give a long decimal.
func (o *operand) mayBeLong() bool { return o.isDecimalText() || o.canUncast() }

// needRanks reports whether numbers that are compared may differ only past the digits of a float.
func needRanks(operands []*operand) bool {
	some := func(holds func(*operand) bool) bool { return slices.ContainsFunc(operands, holds) }
	isInexact := func(o *operand) bool {
		return o.source == asStored || o.parts != nil ||
			!slices.Contains([]value.Kind{value.KindDecimal, value.KindInt, value.KindText, value.KindUnknown}, o.of.Kind)
	}
	return !some(isInexact) && (some((*operand).mayBeLong) || some((*operand).isDecimal) && some(func(o *operand) bool { return o.isLong }))
}

// keepDigits has an operand give all its digits, as text if need be.
func (r *rewriter) keepDigits(o *operand) {
	if dropCasts(o); o.to > 0 && hasManyDigits(o.literal) {
		r.replace(o.span, lex.Quote(value.String(o.literal)))
	}
	for _, branch := range o.branches {
		r.keepDigits(branch)
	}
}

// rank passes operands to a function that gives their ranks.
func (r *rewriter) rank(function string, operands ...*operand) {
	for _, o := range operands {
		r.canonicalize(o)
		r.keepDigits(o)
		r.enclose(o, function+"(", ")")
		o.raw = "" // no range holds a rank
	}
}

// rankWhereNeeded is rank for operands that are compared with each other. Row values are ranked item by item, unless a query gives them.
func (r *rewriter) rankWhereNeeded(function string, operands ...*operand) {
	if needRanks(operands) {
		r.rank(function, operands...)
	}
	for i := 0; i < len(operands[0].parts) && !r.hasQuery(operands); i++ {
		r.rankWhereNeeded(function, partsAt(operands, i)...)
	}
}

// withoutRanks converts the items of row values beside a query, whose own clauses may still use them as numbers.
func (r *rewriter) withoutRanks(ordered bool, items []*operand) {
	for _, item := range items {
		if ordered {
			r.refuseLong(item, "a row value that is ordered against a query")
		} else {
			r.keepDigits(item)
			r.enclose(item, "tranquil_exact(", scaleArgument(item.of)+")")
			item.typeInfo, item.casts = typeInfo{source: asStored}, nil
		}
	}
}

// rankRows is rank for a subquery after IN. Its own clauses may still use its column as a number.
func (r *rewriter) rankRows(rows, column *operand) {
	r.canonicalize(column)
	r.keepDigits(column)
	r.wrap(rows.span, "(WITH tranquil_rows(v) AS ", " SELECT tranquil_rank(v) FROM tranquil_rows)")
}

// rankedChoice has min, max or nullif choose among ranks. It returns nil for another function, or if there is no need.
func (r *rewriter) rankedChoice(function string, call span, args []*operand) *operand {
	of := common(args).of
	if function == "nullif" {
		of = args[0].of
	} else if function != "min" && function != "max" {
		return nil
	}
	if of.Kind != value.KindDecimal || !needRanks(args) {
		return nil
	}
	r.rank("tranquil_rank", args...)
	r.wrap(call, "tranquil_unrank(", ")")
	return r.exact(call, of)
}

// uncastText is textOf without the casts that lose digits.
func (r *rewriter) uncastText(o *operand) string {
	for _, cast := range o.casts {
		defer func(kept wrap) { *cast = kept }(*cast)
		*cast = wrap{}
	}
	return r.textOf(o)
}

// refuseLong makes a number of a decimal where no rank can stand for it. The statement then fails at one that would lose digits.
func (r *rewriter) refuseLong(o *operand, place string) {
	if o.mayBeLong() {
		dropCasts(o)
		r.enclose(o, "CAST(tranquil_number(", ", "+lex.Quote(place)+") AS NUMERIC)")
		o.casts, o.uncast, o.keepsText, o.isLong = nil, false, false, false
	}
}
