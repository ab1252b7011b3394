package resolve

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/tranquil/tranquil/internal/sql/builtin"
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
)

// describe names a type in a message.
func describe(of datum.Type) string {
	switch {
	case of == datum.TypeOther:
		return "a column that has no known type (cast it, as in x::text or x::numeric)"
	case of == datum.TypeUnknown:
		return "a quoted literal"
	case of.IsEnum():
		return "an enum"
	default:
		return string(of)
	}
}

// typed makes text of a literal whose context says nothing of its type.
func (r *resolver) typed(e query.Expr) query.Expr {
	if e.Type() == datum.TypeUnknown {
		return r.coerce(e, datum.TypeText)
	}
	return e
}

func (r *resolver) requireComparable(of datum.Type) {
	if of == datum.TypeOther {
		r.failf("The query compares, sorts or groups by %s.", describe(of))
	}
}

func (r *resolver) comparable(e query.Expr) query.Expr {
	r.requireComparable(e.Type())
	return r.typed(e)
}

// commonType is the type that the branches of a CASE, or the like, all convert to.
func (r *resolver) commonType(what string, types ...datum.Type) datum.Type {
	common := datum.TypeUnknown
	for _, of := range types {
		switch {
		case common.ConvertsTo(of):
			common = of
		case common.IsEnum() && of.IsEnum():
			common = datum.TypeText
		case !of.ConvertsTo(common):
			r.failf("%s cannot mix %s and %s. Cast one of them, as in x::%s.", what, describe(common), describe(of), castHint(common, of))
		}
	}
	return settled([]datum.Type{common})[0]
}

// castHint is the type to suggest for two that do not mix: text usually holds the other.
func castHint(a, b datum.Type) datum.Type {
	for _, of := range []datum.Type{a, b} {
		if of != datum.TypeText && slices.Contains(datum.Scalars, of) {
			return of
		}
	}
	return datum.TypeText
}

func (r *resolver) unify(what string, exprs ...query.Expr) ([]query.Expr, datum.Type) {
	of := r.commonType(what, query.TypesOf(exprs)...)
	converted := make([]query.Expr, len(exprs))
	for i, e := range exprs {
		converted[i] = r.coerce(e, of)
	}
	return converted, of
}

// coerce is a cast that nobody wrote.
func (r *resolver) coerce(e query.Expr, to datum.Type) query.Expr {
	if !e.Type().ConvertsTo(to) {
		r.failf("This must be %s, and it is %s.", describe(to), describe(e.Type()))
	}
	return r.cast(e, to)
}

func (r *resolver) cast(e query.Expr, to datum.Type) query.Expr {
	from := e.Type()
	constant, isConst := e.(*query.Const)
	switch {
	case from == to:
		return e
	case isConst && constant.Value == nil:
		return &query.Const{Of: to}
	case isConst && (from == datum.TypeUnknown || from == datum.TypeText):
		return r.parseLiteral(constant, to)
	case (from == datum.TypeOther || from.IsEnum()) && to != datum.TypeText:
		return r.cast(r.cast(e, datum.TypeText), to)
	}
	conversion := builtin.Cast(from, to)
	if conversion == nil {
		r.failf("There is no cast from %s to %s.%s", describe(from), describe(to), castAdvice(from, to))
	}
	return r.apply(conversion, []query.Expr{e})
}

func castAdvice(from, to datum.Type) string {
	switch {
	case slices.Contains(datum.Numbers, to) && (from.IsMoment() || from == datum.TypeInterval):
		return " Use extract(epoch FROM x)."
	case slices.Contains(datum.Numbers, from) && to.IsMoment():
		return " Use to_timestamp(seconds)."
	case slices.Contains(datum.Numbers, from) && to == datum.TypeInterval:
		return " Multiply, as in n * interval '1 day'."
	case from == datum.TypeBoolean:
		return " Cast it to integer first."
	case to == datum.TypeJSON:
		return " Use to_jsonb(x)."
	default:
		return ""
	}
}

func (r *resolver) parseLiteral(literal *query.Const, to datum.Type) query.Expr {
	if written, known := r.places[literal]; known {
		defer r.enter(written.at)()
	}
	spelled := string(literal.Value.(datum.Text))
	r.requireComparable(to)
	if labels := r.enums[to]; to.IsEnum() && !slices.Contains(labels, spelled) {
		r.failf("%.60q is not a value of this enum. %s", spelled, suggest(spelled, labels, "The schema tool lists them."))
	}
	if days, isDay := map[string]int{"yesterday": -1, "today": 0, "tomorrow": 1}[spelled]; isDay && to.IsMoment() {
		return &query.Const{Of: to, Value: datum.MicrosOf(r.now().AddDate(0, 0, days)).Midnight()}
	} else if spelled == "now" && to.IsMoment() {
		return r.cast(r.clock("current_timestamp"), to)
	}
	v, err := datum.Parse(to, spelled)
	r.check(err)
	return &query.Const{Of: to, Value: v}
}

// typeNames holds the types that a cast may name, as the parser spells them.
var typeNames = map[string]datum.Type{
	"bool": datum.TypeBoolean, "int2": datum.TypeInteger, "int4": datum.TypeInteger, "int8": datum.TypeBigint,
	"numeric": datum.TypeNumeric, "float4": datum.TypeReal, "float8": datum.TypeDouble, "text": datum.TypeText, "varchar": datum.TypeText,
	"date": datum.TypeDate, "timestamp": datum.TypeTimestamp, "timestamptz": datum.TypeTimestamptz, "time": datum.TypeTime,
	"interval": datum.TypeInterval, "uuid": datum.TypeUUID, "json": datum.TypeJSON, "jsonb": datum.TypeJSON, "bytea": datum.TypeBytes,
}

func (r *resolver) namedType(name *ast.TypeName) datum.Type {
	spelled := r.builtinName(name.Names)
	of, known := typeNames[spelled]
	for enum := range r.enums {
		if declared, _ := enum.EnumName(); !known && strings.Trim(declared[strings.LastIndexByte(declared, '.')+1:], `"`) == spelled {
			of, known = enum, true
		}
	}
	switch {
	case !known:
		r.failf("The type %q is not available. Use text, integer, bigint, numeric, float8, boolean, date, timestamp, "+
			"timestamptz, time, interval, uuid or jsonb.", strings.Replace(spelled, "bpchar", "char", 1))
	case len(name.ArrayBounds) == 0:
	case len(name.ArrayBounds) > 1 || len(name.Typmods) > 0 || !slices.Contains(datum.Scalars, of):
		r.failf("Only arrays of one dimension and a plain type are supported, such as text[].")
	default:
		of = of.Array()
	}
	return of
}

func (r *resolver) typeCast(e *ast.TypeCast, c *clause) query.Expr {
	arg := r.expr(e.Arg, c)
	r.at = max(e.TypeName.Location, 0)
	name, to := r.builtinName(e.TypeName.Names), r.namedType(e.TypeName)
	var sizes []int
	for _, modifier := range e.TypeName.Typmods {
		sizes = append(sizes, int(modifier.GetAConst().GetIval().GetIval()))
	}
	switch {
	case name == "int2" && !to.IsArray():
		return r.call("fit_smallint", r.cast(arg, to))
	case len(sizes) == 0:
		return r.cast(arg, to)
	case name == "varchar" && len(sizes) == 1 && sizes[0] > 0:
		return r.call("left", r.cast(arg, to), integer(sizes[0]))
	case name == "numeric" && len(sizes) <= 2 && sizes[0] > 0 && sizes[0] <= datum.MaxDigits && slices.Min(sizes) >= 0 &&
		slices.Max(sizes) == sizes[0]:
		return r.call("fit_numeric", r.cast(arg, to), integer(sizes[0]), integer(append(sizes, 0)[1]))
	case name == "interval" && len(sizes) == 1 && intervalFields[sizes[0]] != "":
		if count, isConst := arg.(*query.Const); isConst && count.Of == datum.TypeUnknown {
			digits := datum.Format(datum.TypeInteger, r.cast(count, datum.TypeInteger).(*query.Const).Value)
			return r.cast(text(digits+" "+intervalFields[sizes[0]]), to)
		}
	}
	r.failf("This size or precision is not supported. Leave it out, and use round() or date_trunc().")
	return nil
}

// intervalFields gives the unit of INTERVAL '3' DAY by the mask that the parser makes of it.
var intervalFields = map[int]string{1 << 1: "month", 1 << 2: "year", 1 << 3: "day", 1 << 10: "hour", 1 << 11: "minute", 1 << 12: "second"}
