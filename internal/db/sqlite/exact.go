package sqlite

import (
	"math"
	"strconv"

	"github.com/cockroachdb/apd/v3"
	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/value"
)

const (
	// averagePlaces is how many decimal places an average has at most.
	averagePlaces = 16
	// maxUnits is the first number with more than storage.SureDigits digits.
	maxUnits = 1e15
	// enoughDigits is a precision that holds any float exactly enough to divide it.
	enoughDigits = 400
)

func decimalType(scale sqlite3.Value) value.Type {
	return value.Type{Kind: value.KindDecimal, HasScale: scale.Type() != sqlite3.NULL, Scale: min(max(scale.Int(), 0), storage.MaxScale)}
}

// round is tranquil_round(number, scale). It returns the value that a result would show for a decimal.
func round(ctx sqlite3.Context, args ...sqlite3.Value) {
	switch args[0].NumericType() {
	case sqlite3.INTEGER:
		ctx.ResultInt64(args[0].Int64())
	case sqlite3.FLOAT:
		f, of := args[0].Float(), decimalType(args[1])
		if _, isPlain := inUnits(f, &of); !isPlain && !math.IsInf(f, 0) {
			var buffer [32]byte
			f, _ = strconv.ParseFloat(string(appendDecimal(buffer[:0], f, &of)), 64) // a float was just written
		}
		ctx.ResultFloat(f)
	default:
	}
}

// exactOf converts a finite number or numeric text to a decimal. A float becomes the shortest decimal that round-trips.
func exactOf(v value.Value) (d value.Decimal, isNumber bool) {
	switch known := v.(type) {
	case value.Float:
		v = value.Number(strconv.FormatFloat(float64(known), 'g', -1, 64))
	case value.Text:
		v = value.Number(known)
	}
	return value.AsDecimal(v)
}

var remainders = apd.BaseContext.WithPrecision(enoughDigits)

// calculate is tranquil_calculate(a, operator, b): exact arithmetic on decimals. It returns null if an operand is not a
// number and, as SQLite does, on division by zero.
func calculate(ctx sqlite3.Context, args ...sqlite3.Value) {
	var a, b, exact apd.Decimal
	if !readExact(&a, args[0]) || !readExact(&b, args[2]) {
		return
	}
	var err error
	switch string(args[1].RawText()) {
	case "+":
		_, err = apd.BaseContext.Add(&exact, &a, &b)
	case "-":
		_, err = apd.BaseContext.Sub(&exact, &a, &b)
	case "*":
		_, err = apd.BaseContext.Mul(&exact, &a, &b)
	case "/":
		_, err = apd.BaseContext.WithPrecision(quotientDigits(&a, &b)).Quo(&exact, &a, &b)
	default:
		_, err = remainders.Rem(&exact, &a, &b)
	}
	if err == nil {
		resultExact(ctx, &exact)
	}
}

// quotientDigits is the precision of a division. That of a float is the quickest to work with, but would cost a large quotient its
// cents, and a long operand its last digits.
func quotientDigits(a, b *apd.Decimal) uint32 {
	const large = 10
	whole := a.NumDigits() + int64(a.Exponent) - b.NumDigits() - int64(b.Exponent) + 1 // or one less
	if whole < large && max(a.NumDigits(), b.NumDigits()) <= storage.SureDigits {
		return storage.SureDigits
	}
	return uint32(max(whole, 0) + int64(max(averagePlaces, -a.Exponent, -b.Exponent)))
}

// apply is tranquil_apply(function, v): an exact abs, floor, ceil or trunc.
func apply(ctx sqlite3.Context, args ...sqlite3.Value) {
	var d, exact apd.Decimal
	if !readExact(&d, args[1]) {
		return
	}
	var err error
	switch string(args[0].RawText()) {
	case "abs":
		exact.Abs(&d)
	case "floor":
		_, err = apd.BaseContext.Floor(&exact, &d)
	case "trunc":
		d.Modf(&exact, nil)
	default:
		_, err = apd.BaseContext.Ceil(&exact, &d)
	}
	if err == nil {
		resultExact(ctx, &exact)
	}
}

// readExact is exactOf for an argument, with a fast path that avoids formatting.
func readExact(into *apd.Decimal, v sqlite3.Value) (isNumber bool) {
	switch v.Type() {
	case sqlite3.INTEGER:
		into.SetInt64(v.Int64())
		return true
	case sqlite3.FLOAT:
		for f, of := v.Float(), (value.Type{HasScale: true}); of.Scale <= storage.SureDigits; of.Scale++ {
			if units, isPlain := inUnits(f, &of); isPlain {
				into.SetFinite(units, -int32(of.Scale))
				return true
			}
		}
	default:
	}
	d, isNumber := exactOf(argument(v))
	if isNumber {
		into.Set(d.Exact())
	}
	return isNumber
}

// sum is tranquil_sum(number[, scale]). It adds decimals as a result would show them, and skips anything that is not a
// finite number.
type sum struct {
	total apd.Decimal
	count int64
}

func (s *sum) Step(_ sqlite3.Context, args ...sqlite3.Value)    { s.add(args, 1) }
func (s *sum) Inverse(_ sqlite3.Context, args ...sqlite3.Value) { s.add(args, -1) }

func (s *sum) add(args []sqlite3.Value, sign int64) {
	var term apd.Decimal
	if len(args) == 0 || !readTerm(&term, args) {
		return
	}
	if sign < 0 {
		term.Neg(&term)
	}
	_, _ = apd.BaseContext.Add(&s.total, &s.total, &term) // it neither rounds nor, in a decimal's range, overflows
	s.count += sign
}

// readTerm reads a number at the scale that the second argument gives. With none, it reads a float at 15 digits.
func readTerm(term *apd.Decimal, args []sqlite3.Value) (isNumber bool) {
	class, of := args[0].Type(), value.KindDecimal.Type()
	if len(args) > 1 && class != sqlite3.INTEGER {
		of = decimalType(args[1])
	}
	if class != sqlite3.FLOAT {
		if isNumber = readExact(term, args[0]); isNumber && of.HasScale && int(-term.Exponent) > of.Scale {
			term.Set(value.NewDecimal(new(apd.Decimal).Set(term)).Round(of.Scale).Exact())
		}
		return isNumber
	}
	f := args[0].Float()
	if units, isPlain := inUnits(f, &of); isPlain {
		term.SetFinite(units, -int32(of.Scale))
		return true
	}
	d, isNumber := fromFloat(f, &of).(value.Decimal)
	if isNumber {
		term.Set(d.Exact())
	}
	return isNumber
}

// inUnits returns f times 10^scale, if f has no digits beyond its scale. This is the fast path, which avoids formatting.
func inUnits(f float64, of *value.Type) (units int64, isPlain bool) {
	perOne := math.Pow10(of.Scale)
	scaled := math.Round(f * perOne)
	return int64(scaled), of.HasScale && of.Scale <= storage.SureDigits && math.Abs(scaled) < maxUnits && scaled/perOne == f
}

func (s *sum) Value(ctx sqlite3.Context) {
	if s.count > 0 {
		resultExact(ctx, &s.total)
	}
}

type average struct{ sum }

func (a *average) Value(ctx sqlite3.Context) {
	if a.count == 0 {
		return
	}
	var mean apd.Decimal
	_, _ = apd.BaseContext.WithPrecision(enoughDigits).Quo(&mean, &a.total, apd.New(a.count, 0)) // the count is not 0
	mean.Reduce(value.NewDecimal(&mean).Round(averagePlaces).Exact())
	resultExact(ctx, &mean)
}

// resultExact returns a number if that can be read back exactly, and text otherwise.
func resultExact(ctx sqlite3.Context, exact *apd.Decimal) {
	units := exact.Coeff.Int64()
	if exact.Coeff.IsInt64() && units < maxUnits && -storage.SureDigits <= exact.Exponent && exact.Exponent <= 0 {
		if exact.Negative {
			units = -units
		}
		if perOne := int64(math.Pow10(int(-exact.Exponent))); units%perOne == 0 {
			ctx.ResultInt64(units / perOne)
		} else {
			ctx.ResultFloat(float64(units) / float64(perOne))
		}
		return
	}
	reduced, _ := new(apd.Decimal).Reduce(exact) // so that equal values have equal text
	d := value.NewDecimal(reduced)
	f := nearestFloat(d)
	if n, err := d.Exact().Int64(); err == nil {
		ctx.ResultInt64(n)
	} else if back, isFinite := value.AsDecimal(value.Float(f)); isFinite && back.Cmp(d) == 0 {
		ctx.ResultFloat(f)
	} else {
		ctx.ResultText(d.String())
	}
}
