package sqlite

import (
	"bytes"
	"math"
	"strconv"

	"github.com/cockroachdb/apd/v3"
	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

// A rank is a text that sorts as a decimal does, with all its digits. It has a letter for the sign, the exponent, the digits, a space,
// and the decimal itself.

// rank is tranquil_rank(v). It is null if v is no number.
func rank(ctx sqlite3.Context, args ...sqlite3.Value) { ctx.ResultRawText(rankOf(args[0])) }

// sortingRank is tranquil_sorting_rank(v). Unlike rank it keeps what is no number apart from null, after the numbers.
func sortingRank(ctx sqlite3.Context, args ...sqlite3.Value) {
	if text := rankOf(args[0]); text != nil {
		ctx.ResultRawText(text)
	} else if args[0].Type() != sqlite3.NULL {
		ctx.ResultText("~" + args[0].Text())
	}
}

func rankOf(v sqlite3.Value) []byte {
	const bias = 5_000_000 // it gives every exponent as many digits
	var d apd.Decimal
	if v.Type() == sqlite3.FLOAT && math.IsInf(v.Float(), 0) {
		d.SetFinite(int64(math.Copysign(1, v.Float())), apd.MaxExponent)
	} else if !readExact(&d, v) {
		return nil
	}
	d.Reduce(&d)
	digits, size := d.Coeff.String(), int64(d.Exponent)+d.NumDigits()
	var text []byte
	switch d.Sign() {
	case 0:
		return []byte("O 0")
	case 1:
		text = append(strconv.AppendInt([]byte{'P'}, bias+size, 10), digits...)
	default:
		text = strconv.AppendInt([]byte{'N'}, bias-size, 10)
		for _, digit := range []byte(digits) {
			text = append(text, '9'-digit+'0')
		}
		text = append(text, '~') // further digits make it less
	}
	return d.Append(append(text, ' '), 'G')
}

// unrank is tranquil_unrank(rank).
func unrank(ctx sqlite3.Context, args ...sqlite3.Value) {
	_, text, _ := bytes.Cut(args[0].RawText(), []byte(" "))
	if d, _, err := apd.NewFromString(string(text)); err == nil && d.Exponent == apd.MaxExponent {
		ctx.ResultFloat(math.Inf(d.Sign()))
	} else if err == nil {
		resultExact(ctx, d)
	}
}

// exactly is tranquil_exact(v[, places]): a number as resultExact gives it, or null.
func exactly(ctx sqlite3.Context, args ...sqlite3.Value) {
	var d apd.Decimal
	if len(args) > 0 && args[len(args)-1].Type() != sqlite3.NULL && readTerm(&d, args) {
		resultExact(ctx, &d)
	}
}

// asShown is tranquil_shown(v[, places]). Unlike exactly it leaves what is no number as it is.
func asShown(ctx sqlite3.Context, args ...sqlite3.Value) {
	var d apd.Decimal
	if len(args) > 0 && readTerm(&d, args) {
		resultExact(ctx, &d)
	} else if len(args) > 0 {
		ctx.ResultValue(args[0])
	}
}

// asNumber is tranquil_number(v, place). It converts numeric text to a number, and fails if that would lose digits.
func (c *conn) asNumber(ctx sqlite3.Context, args ...sqlite3.Value) {
	d, isNumber := exactOf(argument(args[0]))
	if !isNumber || args[0].Type() != sqlite3.TEXT {
		ctx.ResultValue(args[0])
	} else if held := stored(d); value.KindOf(held) != value.KindDecimal {
		result(ctx, held)
	} else {
		c.fail(ctx, fault.New(fault.TooLarge,
			"A decimal has more than the %d significant digits that SQLite can keep in %s. Round it first.",
			storage.SureDigits, args[1].Text()))
	}
}
