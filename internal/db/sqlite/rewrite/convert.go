package rewrite

import (
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/value"
)

// textOf returns an operand with its edits so far, to be repeated later in the statement.
func (r *rewriter) textOf(o *operand) string {
	switch {
	case o.result != nil:
		return r.textOf(o.result)
	case o.star != nil:
		return o.star.texts[slices.Index(o.star.columns, o)]
	case o.to == 0:
		return db.Ident(o.name).Text
	default:
		return r.copyOf(o.span)
	}
}

// enclose puts text around an operand, wherever it is written.
func (r *rewriter) enclose(o *operand, before, after string) {
	o.plain, o.mayStray, o.literal = false, false, nil
	switch s := o.star; {
	case s != nil:
		i := slices.Index(s.columns, o)
		s.texts[i] = before + s.texts[i] + after
		list := make([]string, len(s.texts))
		for i, text := range s.texts {
			list[i] = text + " AS " + db.Ident(s.columns[i].name).Text
		}
		r.replace(s.span, strings.Join(list, ", "))
	case o.to == 0:
		for _, branch := range o.branches {
			r.enclose(branch, before, after)
		}
	default:
		if o.result != nil {
			r.replace(o.span, r.textOf(o))
			o.result = nil
		}
		r.wrap(o.span, before, after)
	}
}

// canonicalize converts an operand to the form in which equal values compare equal and sort correctly.
func (r *rewriter) canonicalize(o *operand) {
	switch {
	case o.mayHaveFloatError() && o.mayBeLong():
		r.normalize(o)
	case o.mayHaveFloatError():
		r.round(o)
	case o.of.Kind.IsTime() && (o.needsCanonicalForm() || o.branches != nil && !o.isDay()):
		r.toInstant(o)
	default:
		r.asCondition(o)
	}
}

// forSorting is canonicalize, except for decimals: float error does not disturb their order, and rounding would lose an
// index.
func (r *rewriter) forSorting(o *operand) {
	if o.of.Kind != value.KindDecimal {
		r.canonicalize(o)
	}
}

// asCondition converts a boolean column to 0 or 1, for use as a condition or a number.
func (r *rewriter) asCondition(o *operand) {
	if o.of.Kind == value.KindBool && o.needsCanonicalForm() {
		r.toBool(o)
	}
}

// asText converts a time that is stored as a number to text.
func (r *rewriter) asText(o *operand) {
	if o.of.Kind.IsTime() && o.needsCanonicalForm() {
		r.enclose(o, "tranquil_time_text(", o.unitArguments()+")")
	}
}

// keepRaw records an indexed column's text before it is converted, for use in a range condition.
func (r *rewriter) keepRaw(o *operand) {
	if o.plain && !o.canonical && o.origin != nil && (o.origin.Indexed || o.isInIndex() && o.isDecimal()) {
		o.raw = r.textOf(o)
	}
}

func (r *rewriter) toBool(o *operand) {
	if o.of.Kind == value.KindBool && o.canonical || o.literal == value.Int(0) || o.literal == value.Int(1) {
		return
	}
	if r.keepRaw(o); o.plain { // 0 and 1 need no call into Go
		r.enclose(o, "(CASE ", " WHEN 0 THEN 0 WHEN 1 THEN 1 ELSE tranquil_truth("+r.textOf(o)+") END)")
	} else {
		r.enclose(o, "tranquil_truth(", ")")
	}
	o.of, o.canonical = value.KindBool.Type(), true
}

func (r *rewriter) toInstant(o *operand) {
	switch {
	case o.of.Kind.IsTime() && o.canonical, o.source == fromLiteral && o.literal == nil:
		return
	// Convert each branch if one is not a time, as in coalesce(ended, '9999').
	case slices.ContainsFunc(o.branches, func(branch *operand) bool { return branch.isOtherText(storage.IsTime) }):
		for _, branch := range o.branches {
			r.toInstant(branch)
		}
	case o.source == fromColumn:
		r.keepRaw(o)
		r.enclose(o, "tranquil_instant(", o.unitArguments()+")")
	default:
		r.enclose(o, "tranquil_moment(", o.unitArguments()+")")
	}
	if o.canonical = true; !o.of.Kind.IsTime() {
		o.of = value.KindTimestamp.Type()
	}
}

// round makes a number of a decimal, at its scale. The CAST keeps numeric affinity, so that the column still equals numeric
// text.
func (r *rewriter) round(o *operand) {
	if r.keepRaw(o); o.mayBeLong() && o.to > 0 {
		r.keepDigits(o)
		r.enclose(o, "tranquil_exact(", scaleArgument(o.of)+")")
		o.casts = r.exact(o.span, o.of).casts
	} else {
		r.enclose(o, "CAST(tranquil_round(", ", "+storage.ScaleArgument(o.of).Text+") AS NUMERIC)")
	}
	o.canonical, o.keepsText, o.uncast = true, false, false
}

// atScale rounds a decimal to its scale, and leaves a stray as it is.
func (r *rewriter) atScale(o *operand) {
	switch {
	case o.mayBeLong():
		r.normalize(o)
	case o.to == 0 && o.star == nil:
		for _, branch := range o.branches {
			r.atScale(branch)
		}
	default:
		r.enclose(o, "coalesce(tranquil_round(", ", "+storage.ScaleArgument(o.of).Text+"), "+r.textOf(o)+")")
	}
}

// normalize gives equal decimals one form, which is text if no float can hold them. Unlike round it leaves a stray as it is.
func (r *rewriter) normalize(o *operand) {
	r.keepDigits(o)
	r.enclose(o, "tranquil_shown(", scaleArgument(o.of)+")")
	o.canonical, o.keepsText, o.uncast, o.casts = true, true, false, nil
}

// scaleArgument follows a decimal in a call that rounds it to its scale, if it has one.
func scaleArgument(of value.Type) string {
	if !of.HasScale {
		return ""
	}
	return ", " + storage.ScaleArgument(of).Text
}
