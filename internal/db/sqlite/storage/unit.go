package storage

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/tranquil/tranquil/internal/value"
)

// Units says how a column's numbers are read. The zero value leaves it to each number's size.
type Units struct {
	usual time.Duration
	// first and last are the years that the numbers which are plainly in the usual unit span.
	first, last int
}

// IsFine reports whether the usual unit is finer than seconds.
func (u Units) IsFine() bool { return u.usual != 0 && u.usual < time.Second }

// Shared is for a value that may come from either of two columns.
func (u Units) Shared(other Units) Units {
	if u.usual != other.usual {
		return Units{}
	}
	return Units{u.usual, min(u.first, other.first), max(u.last, other.last)}
}

// By size alone, every unit is read correctly from September 2001 to the year 2286, and seconds also from 1653. A time nearer to 1970
// is a number that looks like one of a coarser unit.
const (
	firstMillis, firstMicros, firstNanos = 1e10, 1e15, 1e18
	// firstNever and lastNever bound 31 December 9999 in seconds, which programs store for "never".
	firstNever, lastNever = 253402214400, 253402300799
)

const dayOfMillis, quarterHourOfMillis = 86_400_000, 900_000

// unitBySize is the coarsest unit that a number can have.
func unitBySize(n float64) time.Duration {
	switch size := math.Abs(n); {
	case firstJulian <= n && n <= lastJulian:
		return JulianDay
	case size < firstMillis, firstNever <= n && n <= lastNever:
		return time.Second
	case size < firstMicros:
		return time.Millisecond
	case size < firstNanos:
		return time.Microsecond
	default:
		return time.Nanosecond
	}
}

// finest is the finest unit that a number can have.
func (u Units) finest(n float64) time.Duration { return min(unitBySize(n), cmp.Or(u.usual, JulianDay)) }

// of is a number's unit. One that looks coarser than the column's usual unit may be another program's, or a time near 1970. It is taken
// for the first if only that puts it near the column's other times.
func (u Units) of(n float64) time.Duration {
	bySize, usual := unitBySize(n), u.finest(n)
	if bySize == usual || usual == time.Millisecond && math.Mod(n, dayOfMillis) == 0 { // a date, as only every 1000th day is in seconds
		return usual
	}
	isNear := func(unit time.Duration) bool {
		const nearYears = 25
		year := fromCount(n, unit).Year()
		return u.first-nearYears <= year && year <= u.last+nearYears
	}
	if (isNear(bySize) || firstNever <= n && n <= lastNever) && !isNear(usual) {
		return bySize
	}
	return usual
}

// SettleUnits finds the usual unit of a column from some of its numbers. A unit must outweigh those that look coarser, so that one odd
// row does not make the others into times of 1970.
func SettleUnits(numbers []float64) Units {
	numbers = slices.Compact(slices.Sorted(slices.Values(numbers))) // a constant for "never" counts once
	for _, unit := range []time.Duration{time.Nanosecond, time.Microsecond, time.Millisecond, time.Second} {
		units, weight, rivals := Units{unit, math.MaxInt, 0}, 0.0, 0
		for _, n := range numbers {
			vote := support(n, unit)
			if weight += vote; vote == rival {
				rivals++
			} else if vote > 0 {
				year := fromCount(n, unit).Year()
				units.first, units.last = min(units.first, year), max(units.last, year)
			}
		}
		if weight > 0 && rivals <= maxRivals {
			return units
		}
	}
	return Units{}
}

// A rival is a number that is a usual time in a coarser unit. More than maxRivals of them are no accident.
const rival, maxRivals = -2, 2

// support is how strongly a number speaks for a unit, or against it.
func support(n float64, unit time.Duration) float64 {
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
