package rewrite

import (
	"cmp"
	"fmt"
	"slices"
)

// interval is what a comparison says of an indexed time: that its canonical text is at least low, and less than high. Either may be empty.
type interval struct {
	column    *operand
	low, high string
	// edit encloses the comparison.
	edit *wrap
}

// intervalsOf describes a comparison as an interval, if it can.
func (r *rewriter) intervalsOf(column *operand, operator string, first, last *operand) []*interval {
	whole := span{column.from, last.to}
	if column.raw == "" || !column.of.Kind.IsTime() || column.unknownIsLeast || operator == "<>" || operator == "!=" ||
		!first.canonical || !last.canonical || r.mentions(whole, "SELECT", "random") {
		return nil
	}
	const justAfter = " || ' '" // no canonical text has a lesser character
	i := &interval{column: column}
	if operator[0] != '<' {
		if i.low = "(" + r.textOf(first) + ")"; operator == ">" {
			i.low += justAfter
		}
	}
	if operator[0] != '>' {
		if i.high = "(" + r.textOf(last) + ")"; operator != "<" {
			i.high += justAfter
		}
	}
	i.edit = r.wrap(whole, "", "")
	return []*interval{i}
}

// testWithin replaces the comparisons that AND joins with calls of tranquil_within. That reads a value once for both ends of a range, and
// makes no text of it. A comparison stays as dead code, to keep the numbers of its placeholders.
func testWithin(intervals []*interval) {
	for at, i := range intervals {
		*i.edit = wrap{"(1 OR ", ")"}
		later := slices.IndexFunc(intervals[at+1:], func(other *interval) bool {
			return other.column.raw == i.column.raw && (i.low == "" || other.low == "") && (i.high == "" || other.high == "")
		})
		if later >= 0 {
			other := intervals[at+1+later]
			other.low, other.high = cmp.Or(other.low, i.low), cmp.Or(other.high, i.high)
			continue
		}
		*i.edit = wrap{"((1 OR ", fmt.Sprintf(") AND tranquil_within(%s, %s, %s%s))",
			cmp.Or(i.low, "''"), cmp.Or(i.high, "'~'"), i.column.raw, i.column.unitArguments())}
	}
}
