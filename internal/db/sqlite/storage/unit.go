package storage

import (
	"math"
	"slices"
	"time"

	"github.com/tranquil/tranquil/internal/value"
)

// AnyUnit is the unit of a column in which each number's size decides.
const AnyUnit time.Duration = 0

// By size alone, every unit is read correctly from September 2001 to the year 2286, and seconds also from 1653. A time nearer to 1970
// is a number that looks like one of a coarser unit.
const (
	firstMillis, firstMicros, firstNanos = 1e10, 1e15, 1e18
	// firstNever and lastNever bound 31 December 9999 in seconds, which programs store for "never".
	firstNever, lastNever = 253402214400, 253402300799
)

// unitOf is the unit that a number's size suggests, or its column's if that is finer.
func unitOf(n float64, column time.Duration) time.Duration {
	unit := time.Nanosecond
	switch size := math.Abs(n); {
	case firstJulian <= n && n <= lastJulian:
		unit = JulianDay
	case size < firstMillis, firstNever <= n && n <= lastNever:
		unit = time.Second
	case size < firstMicros:
		unit = time.Millisecond
	case size < firstNanos:
		unit = time.Microsecond
	}
	if column != AnyUnit {
		return min(unit, column)
	}
	return unit
}

// SettleUnit finds the unit of a column from some of its numbers. A unit must outweigh those that look coarser, so that neither one odd
// row nor a column that has changed its unit makes the others into times of 1970.
func SettleUnit(numbers []float64) time.Duration {
	numbers = slices.Compact(slices.Sorted(slices.Values(numbers))) // a constant for "never" counts once
	for _, unit := range []time.Duration{time.Nanosecond, time.Microsecond, time.Millisecond, time.Second} {
		weight, rivals := 0.0, 0
		for _, n := range numbers {
			vote := support(n, unit)
			if weight += vote; vote == rival {
				rivals++
			}
		}
		if weight > 0 && rivals <= maxRivals {
			return unit
		}
	}
	return AnyUnit
}

// A rival is a number that is a usual time in a coarser unit. More than maxRivals of them are no accident.
const rival, maxRivals = -2, 2

// support is how strongly a number speaks for a unit, or against it.
func support(n float64, unit time.Duration) float64 {
	const dayOfMillis, quarterHourOfMillis = 86_400_000, 900_000
	at, form, ok := ReadTime(value.Float(n))
	switch year := at.Year(); {
	case !ok || form.Unit < unit || year < 1900 || year > 2100:
		return 0
	case form.Unit == unit:
		return 1
	case form.Unit == JulianDay:
		return rival
	case math.Abs(n) < dayOfMillis, unit == time.Millisecond && math.Mod(n, quarterHourOfMillis) == 0: // a time of day, or a date
		return 0
	case 2001 <= year && year <= 2040: // as most stored times are
		return rival
	default:
		return -0.5
	}
}
