package sqlite

import (
	"math"
	"strconv"

	"github.com/cockroachdb/apd/v3"
	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/value"
)

// averagePlaces is how many decimal places an average has at most.
const averagePlaces = 16

func decimalType(scale sqlite3.Value) value.Type {
	return value.Type{Kind: value.KindDecimal, HasScale: scale.Type() != sqlite3.NULL, Scale: min(max(scale.Int(), 0), maxScale)}
}

// round gives a decimal the value that a result shows for it.
func round(ctx sqlite3.Context, args ...sqlite3.Value) {
	switch args[0].NumericType() {
	case sqlite3.INTEGER:
		ctx.ResultInt64(args[0].Int64())
	case sqlite3.FLOAT:
		f, of := args[0].Float(), decimalType(args[1])
		if !math.IsInf(f, 0) {
			var buffer [32]byte
			f, _ = strconv.ParseFloat(string(appendDecimal(buffer[:0], f, &of)), 64) // a float was just written
		}
		ctx.ResultFloat(f)
	default:
	}
}

// sum adds the decimals that a result would show, and passes over whatever is not a finite number.
type sum struct {
	total apd.Decimal
	count int64
}

func (s *sum) Step(_ sqlite3.Context, args ...sqlite3.Value) {
	var term apd.Decimal
	switch args[0].NumericType() {
	case sqlite3.INTEGER:
		term.SetInt64(args[0].Int64())
	case sqlite3.FLOAT:
		f, of := args[0].Float(), decimalType(args[1])
		if math.IsInf(f, 0) {
			return
		}
		var buffer [32]byte
		_, _, _ = term.SetString(string(appendDecimal(buffer[:0], f, &of))) // a decimal was just written
	default:
		return
	}
	_, _ = apd.BaseContext.Add(&s.total, &s.total, &term) // it neither rounds nor, in a float's range, overflows
	s.count++
}

func (s *sum) Value(ctx sqlite3.Context) {
	if s.count > 0 {
		resultExact(ctx, value.NewDecimal(&s.total))
	}
}

type average struct{ sum }

func (a *average) Value(ctx sqlite3.Context) {
	if a.count == 0 {
		return
	}
	const enoughDigits = 400 // for the largest float and all its places
	var mean apd.Decimal
	_, _ = apd.BaseContext.WithPrecision(enoughDigits).Quo(&mean, &a.total, apd.New(a.count, 0)) // the count is not 0
	mean.Reduce(value.NewDecimal(&mean).Round(averagePlaces).Exact())
	resultExact(ctx, value.NewDecimal(&mean))
}

// resultExact gives a number where that will be read back exactly, and its text otherwise.
func resultExact(ctx sqlite3.Context, d value.Decimal) {
	f := nearestFloat(d)
	if n, err := d.Exact().Int64(); err == nil {
		ctx.ResultInt64(n)
	} else if back, isFinite := value.AsDecimal(value.Float(f)); isFinite && back.Cmp(d) == 0 {
		ctx.ResultFloat(f)
	} else {
		ctx.ResultText(d.String())
	}
}
