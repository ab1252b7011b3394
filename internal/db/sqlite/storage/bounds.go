package storage

import (
	"math"
	"time"

	"github.com/tranquil/tranquil/internal/value"
)

// BoolBound returns the stored value that bounds a boolean in an index, or nil if the column holds other forms than 0
// and 1. extreme is the column's least or greatest value, which tells: -1 sorts below 0, and every word above 1.
func BoolBound(target, extreme value.Value, _ Units) value.Value {
	if extreme == value.Int(0) || extreme == value.Int(1) {
		return target
	}
	return nil
}

// LowerTimeBound returns a stored value that no time at or after target sorts below, or nil if it cannot tell. least is
// the column's least value. That shows which forms it holds, since coarser units sort first, then finer ones, then text.
func LowerTimeBound(target, least value.Value, column Units) value.Value {
	at, _, ok := ReadTime(target)
	n, isNumber := AsFloat(least)
	switch {
	case !ok || at.Year() < 1:
		return nil
	case value.KindOf(least) == value.KindText:
		return value.Text(at.Add(-maxOffset).Format("2006-01-02 15:04"))
	case column.isDeclared:
		return value.Float(roughCount(at.Add(-time.Second), column.usual))
	case !isNumber || n < firstJulian || firstMillis <= n && n <= lastNever || at.Unix() < 0:
		return nil
	default:
		at = at.Add(-time.Second)
		return value.Float(min(roughCount(at, unitBySize(n)), roughCount(at, column.finest(n))))
	}
}

// UpperTimeBound is the counterpart of LowerTimeBound, for times at or before target.
func UpperTimeBound(target, greatest value.Value, column Units) value.Value {
	at, _, ok := ReadTime(target)
	n, isNumber := AsFloat(greatest)
	switch {
	case !ok || at.Year() >= 9999:
		return nil
	case value.KindOf(greatest) == value.KindText:
		return value.Text(at.Add(maxOffset).Format("2006-01-02T15:04~")) // a T sorts after a space
	case !isNumber, !column.isDeclared && (n < firstJulian || firstMillis <= n && n <= lastNever || float64(at.Unix()) <= lastJulian):
		return nil
	default:
		return value.Float(roughCount(at.Add(time.Second), column.finest(n)))
	}
}

// InnerBound returns a number just inside one end of a range of times, or nil if it cannot tell. inward is a small step into the range.
// Every number from the lower inner bound up to the upper one is a time in the range, and so need not be read.
func InnerBound(end value.Value, inward time.Duration, column Units) value.Value {
	const first, last = 300_000_000, 7_000_000_000 // from 1979 to 2191, a time has the size of its own unit
	at, _, ok := ReadTime(end)
	if !ok || column.usual == 0 || column.usual == JulianDay {
		return nil
	}
	seconds := at.Add(inward).Unix()
	if inward > 0 && seconds > last || inward < 0 && seconds < first {
		return nil
	}
	return value.Int(min(max(seconds, first), last) * int64(time.Second/column.usual))
}

func roughCount(at time.Time, unit time.Duration) float64 {
	count, _ := AsFloat(TimeForm{Unit: unit, Fractional: true}.count(at))
	return count
}

// AsFloat converts a stored number.
func AsFloat(v value.Value) (f float64, isFinite bool) {
	switch v := v.(type) {
	case value.Int:
		return float64(v), true
	case value.Float:
		return float64(v), !math.IsInf(float64(v), 0)
	default:
		return 0, false
	}
}
