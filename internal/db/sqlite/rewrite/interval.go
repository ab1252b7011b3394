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
	// isOfNumbers says that the column holds numbers, and that the ends are the same for every row.
	isOfNumbers bool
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
	if r.isConstant(span{first.from, last.to}) {
		var err error
		if i.isOfNumbers, err = r.catalog.HasNumbers(column.origin); err != nil {
			panic(abort{err})
		}
	}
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
			other.isOfNumbers = other.isOfNumbers && i.isOfNumbers
			continue
		}
		*i.edit = wrap{"((1 OR ", ") AND " + i.test() + ")"}
	}
}

// test spares the numbers that are well inside the interval the call into Go. No test of text is cheaper than that call.
func (i *interval) test() string {
	raw, units := i.column.raw, i.column.unitArguments()
	within := fmt.Sprintf("tranquil_within(%s, %s, %s%s)", cmp.Or(i.low, "''"), cmp.Or(i.high, "'~'"), raw, units)
	if !i.isOfNumbers {
		return within
	}
	return fmt.Sprintf("CASE WHEN +%s BETWEEN tranquil_just_after(%s, 0%s) AND tranquil_just_before(%s, 0%[3]s) THEN 1 ELSE %[5]s END",
		raw, cmp.Or(i.low, "'0001-01-01'"), units, cmp.Or(i.high, "'9999-01-01'"), within)
}

// isConstant reports whether some words surely name no column.
func (r *rewriter) isConstant(s span) bool {
	for i, w := range r.words[s.from:s.to] {
		if next := s.from + i + 1; isName(w.Token) && !w.Is("AND") && (next == s.to || !r.words[next].Is("(")) {
			return false
		}
	}
	return true
}
