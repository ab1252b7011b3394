package rewrite

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/value"
)

// call parses a function call.
func (r *rewriter) call() *operand {
	name := span{r.at, r.at + 1}
	function := fold(r.name())
	r.expect("(")
	distinct := r.is("DISTINCT")
	r.accept("DISTINCT", "ALL", "*")
	args := r.expressions()
	if r.accept("ORDER") {
		r.expect("BY")
		r.terms(func() { r.sortKey(r.expression(), false) })
	}
	r.expect(")")
	if r.is("FILTER") && r.peek(1).Is("(") {
		r.at += len([]string{"FILTER", "(", "WHERE"})
		r.asCondition(r.expression())
		r.expect(")")
	}
	if r.is("OVER") && r.peek(1).Is("(") {
		r.at++
		r.window()
	} else if r.is("OVER") && isName(r.peek(1)) && !r.peek(1).Is("FROM") {
		r.at += len([]string{"OVER", "name"})
	}
	hasClauses := r.at > r.words[name.to].closer+1
	if hasClauses || aggregates.MatchString(function) {
		r.scope.reshapesRows = true
	}
	if function != "coalesce" && function != "ifnull" {
		r.scope.calls++
	}
	if len(args) == 0 {
		return typeOfCall(function)
	}
	if function == "tranquil_truth" && args[0].plain { // toBool has a faster form
		r.replace(name, " ")
		r.toBool(args[0])
		return &operand{typeInfo: args[0].typeInfo, raw: args[0].raw}
	}
	if function == "tranquil_round" && (args[0].mayBeLong() || args[0].isLong) { // these have no floating-point error
		r.replace(name, " ")
		if r.replace(span{args[0].to, r.at - 1}, " "); args[0].isDecimalText() {
			r.round(args[0])
		}
		return args[0]
	}
	if function == "tranquil_exact" { // Dialect.SortKey wrote it, and wants the result as it is
		dropCasts(args[0])
		o := r.exact(span{name.from, r.at}, value.KindDecimal.Type())
		o.source = fromFunction
		return o
	}
	if function == "min" || function == "max" {
		r.noteCalculated(args...)
	}
	if o := r.rankedChoice(function, span{name.from, r.at}, args); o != nil {
		return o
	}
	if distinct && function == "count" {
		r.groupKey(args[0])
	} else if distinct {
		r.canonicalize(args[0])
	}
	if o := r.exactCall(function, name, args, distinct); o != nil {
		return o
	}
	if (function == "min" || function == "max") && len(args) == 1 {
		if undo := r.nullStrays(args[0]); !hasClauses && args[0].origin != nil {
			r.scope.extreme = undo
		}
	}
	return r.plainCall(function, args)
}

func typeOfCall(function string) *operand {
	var kind value.Kind
	switch function {
	case "count", "length", "row_number", "rank", "dense_rank":
		kind = value.KindInt
	case "julianday", "sqrt", "pow", "power", "exp", "ln", "log":
		kind = value.KindFloat
	case "date":
		kind = value.KindDate
	case "datetime":
		kind = value.KindTimestamp
	case "tranquil_uuid":
		kind = value.KindUUID
	}
	return &operand{typeInfo: typeInfo{of: kind.Type()}}
}

// exactCall replaces a function that calculates in floats with its exact counterpart. It returns nil if there is no
// need.
func (r *rewriter) exactCall(function string, name span, args []*operand, distinct bool) *operand {
	number, whole := args[0], span{name.from, r.at}
	if !number.isDecimal() {
		return nil
	}
	switch function {
	case "sum", "total", "avg":
		of := number.of
		if r.replace(name, "tranquil_sum"); function == "avg" {
			of = value.KindDecimal.Type()
			r.replace(name, "tranquil_average")
		}
		if dropCasts(number); !distinct { // DISTINCT allows only one argument
			r.enclose(number, "", ", "+storage.ScaleArgument(number.of).Text)
		}
		if function == "total" {
			r.wrap(whole, "coalesce(", ", 0)")
		}
		return r.exact(whole, of)
	case "round":
		return r.exactRound(name, args)
	case "abs", "floor", "ceil", "ceiling", "trunc":
		of := value.Type{Kind: value.KindDecimal, HasScale: true}
		if function == "abs" {
			of = number.of
		}
		r.roundToScale(number)
		r.replace(name, "tranquil_apply")
		r.enclose(number, "'"+function+"', ", "")
		return r.exact(whole, of)
	default:
		return nil
	}
}

// exactRound is exactCall for round.
func (r *rewriter) exactRound(name span, args []*operand) *operand {
	number, of := args[0], value.Type{Kind: value.KindDecimal, HasScale: true}
	isLong := number.mayBeLong() || number.isLong
	if r.roundToScale(number); len(args) == 1 {
		r.enclose(number, "", ", 0")
	} else if places, isWritten := args[1].literal.(value.Int); isWritten {
		of.Scale = int(min(max(places, 0), storage.MaxScale))
	} else {
		of.HasScale = false
	}
	if isLong || !of.HasScale {
		r.replace(name, "tranquil_exact")
		return r.exact(span{name.from, r.at}, of)
	}
	r.replace(name, "tranquil_round")
	return &operand{typeInfo: typeInfo{of: of, source: fromColumn, canonical: true}}
}

// plainCall converts a function's arguments to the form that it needs, and infers its type.
func (r *rewriter) plainCall(function string, args []*operand) *operand {
	first := args[0]
	switch function {
	case "coalesce", "ifnull":
		return r.oneOf(args)
	case "iif", "if":
		var results []*operand
		for i, arg := range args {
			if i%2 == 0 && i < len(args)-1 {
				r.asCondition(arg)
			} else {
				results = append(results, arg)
			}
		}
		return r.oneOf(results)
	case "nullif":
		r.align(false, args...)
		return &operand{typeInfo: common(args[:1])}
	case "min", "max":
		if len(args) == 1 {
			r.forSorting(first)
		} else {
			r.align(true, args...)
			for _, arg := range args {
				r.nullStraysBeside(arg, args, true)
			}
		}
		return &operand{typeInfo: common(args)}
	case "lag", "lead":
		return &operand{typeInfo: common(append(args[:1:1], args[min(len(args), 2):]...)), casts: first.casts}
	case "first_value", "last_value", "nth_value":
		return &operand{typeInfo: common(args[:1]), casts: first.casts}
	case "likely", "unlikely", "likelihood":
		return &operand{typeInfo: common(args[:1]), ranges: first.ranges}
	case "abs":
		if nulled := r.asNumber(first); first.of.Kind.IsNumber() {
			return &operand{typeInfo: common(args[:1]), nulled: nulled}
		}
	case "round", "sign":
		return r.arithmetic(first)
	case "group_concat", "string_agg", "concat", "concat_ws":
		r.asDigits(args...)
	case "sum", "total", "avg":
		r.asCondition(first)
		r.needNumber(first)
		r.nullStrays(first)
		if function == "sum" && first.of.Kind == value.KindInt {
			return &operand{typeInfo: typeInfo{of: first.of}}
		}
	case "date", "time", "datetime", "julianday", "unixepoch":
		r.timeArgument(args)
	case "strftime":
		r.timeArgument(args[1:])
	case "timediff":
		r.timeArgument(args[:1])
		r.timeArgument(args[1:])
	case "substr", "substring":
		r.asText(first)
	case "regexp_count", "regexp_instr", "regexp_substr", "regexp_replace":
		r.enclose(args[1], "tranquil_affordable(", ", "+r.textOf(first)+")")
	case "tranquil_period", "tranquil_load":
		if last := args[len(args)-1]; last.of.Kind.IsTime() {
			r.enclose(last, "", last.unitArguments())
		}
	case "tranquil_instant", "tranquil_recency", "tranquil_truth", "tranquil_round":
		return r.comparable(function, args)
	default:
		if printers.MatchString(function) {
			r.asPrinted(function, args)
		}
	}
	return typeOfCall(function)
}

var (
	printers      = regexp.MustCompile(`^jsonb?_|^(printf|format|quote)$`)
	numberFormats = regexp.MustCompile(`%[^a-zA-Z%]*[deEfgGi]`)
)

// asPrinted is asDigits for a function that prints a number in another way than a text. A decimal with no fixed scale, such as an
// average, may be a float there.
func (r *rewriter) asPrinted(function string, args []*operand) {
	makesNumbers := (function == "printf" || function == "format") && numberFormats.MatchString(value.String(args[0].literal))
	for _, o := range args {
		if o.of.HasScale && (o.canUncast() || makesNumbers && o.mayBeLong()) {
			r.refuseLong(o, function)
		} else if o.casts == nil {
			r.asDigits(o)
		}
	}
}

// timeArgument converts the first argument of one of SQLite's date functions to text that it can read, unless a modifier
// such as 'unixepoch' says how to read a number.
func (r *rewriter) timeArgument(args []*operand) {
	if len(args) == 0 || !args[0].of.Kind.IsTime() || args[0].source != fromColumn {
		return
	}
	if len(args) > 1 && slices.Contains([]string{"unixepoch", "julianday"}, fold(value.String(args[1].literal))) {
		r.needNumber(args[0])
	} else {
		r.toInstant(args[0])
	}
}

// comparable handles a call that Dialect.Comparable wrote. It is canonical already, but may still need a range condition
// to use an index.
func (r *rewriter) comparable(function string, args []*operand) *operand {
	inner := args[0]
	r.keepRaw(inner)
	o := &operand{typeInfo: typeInfo{of: inner.of, source: inner.source, origin: inner.origin, canonical: true}, raw: inner.raw}
	switch function {
	case "tranquil_truth":
		o.of = value.KindBool.Type()
	case "tranquil_instant", "tranquil_recency":
		if o.storedIn = inner.storedIn; o.storedIn != nil {
			r.enclose(inner, "", inner.unitArguments())
		}
		if o.unknownIsLeast = function == "tranquil_recency"; !o.of.Kind.IsTime() {
			o.of = value.KindTimestamp.Type()
		}
	default:
		scale, err := strconv.Atoi(value.String(args[1].literal))
		if o.of = (value.Type{Kind: value.KindDecimal, HasScale: err == nil, Scale: scale}); err != nil {
			o.raw = ""
		}
	}
	return o
}
