package storage

import (
	"cmp"
	"math"
	"time"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// Units says how a column's numbers are read. The zero value leaves it to each number's size.
type Units struct {
	// usual is the column's unit. It is 0 if nothing tells it.
	usual               time.Duration
	isDeclared, isFound bool
}

var unitsByName = map[db.TimeUnit]time.Duration{
	db.JulianDays: JulianDay, db.Seconds: time.Second,
	db.Milliseconds: time.Millisecond, db.Microseconds: time.Microsecond, db.Nanoseconds: time.Nanosecond,
}

// DeclaredUnits reads every number in one unit, or for db.MixedUnits by its size.
func DeclaredUnits(name db.TimeUnit) Units {
	unit, isOne := unitsByName[name]
	return Units{usual: unit, isDeclared: isOne}
}

// FoundUnits gives a column the finest unit of some plain numbers. There may be none.
func FoundUnits(plain ...float64) Units {
	found := Units{isFound: true}
	for _, n := range plain {
		found.usual = found.finest(n)
	}
	return found
}

// Name is the column's unit, or seconds if nothing tells it.
func (u Units) Name() db.TimeUnit {
	for name, unit := range unitsByName {
		if unit == u.usual {
			return name
		}
	}
	return db.Seconds
}

// Shared is for a value that may come from either of two columns.
func (u Units) Shared(other Units) Units {
	switch {
	case u == other:
		return u
	case u.usual == other.usual || u.usual == 0 || other.usual == 0:
		return Units{usual: max(u.usual, other.usual), isFound: true}
	default:
		return FoundUnits()
	}
}

const (
	// firstNever and lastNever bound 31 December 9999 in seconds, which programs store for "never". zeroTime is Go's, in the year 1.
	firstNever, lastNever, zeroTime = 253402214400, 253402300799, -62135596800
	// Milliseconds start in April 1970, and each finer unit where the one before it passes the year 9999.
	firstMillis, firstMicros, firstNanos = 1e10, (lastNever + 1) * 1e3, (lastNever + 1) * 1e6
	// FirstPlain is the least size of a plain number. A smaller one, such as -1 for "never", is at home in every unit.
	FirstPlain = 1e5
	// From firstRecentYear on, a plain number keeps its own unit in any column.
	firstRecentYear = 2000
)

// unitBySize is the unit that a number's size suggests. A time near 1970 has the size of a coarser unit than its own.
func unitBySize(n float64) time.Duration {
	switch size := math.Abs(n); {
	case firstJulian <= n && n <= lastJulian:
		return JulianDay
	case size < firstMillis, firstNever <= n && n <= lastNever, n == zeroTime:
		return time.Second
	case size < firstMicros:
		return time.Millisecond
	case size < firstNanos:
		return time.Microsecond
	default:
		return time.Nanosecond
	}
}

func yearBySize(n float64) int { return fromCount(n, unitBySize(n)).Year() }

func isOrdinary(year int) bool { return 1900 <= year && year <= 2100 }

// IsPlain reports whether a value is a number that shows its unit: by its size it is an ordinary time, and it does not look like a
// date in another unit. Midnight in any zone is a whole quarter of an hour.
func IsPlain(v value.Value) bool {
	const quarterHour = 15 * 60
	n, isNumber := AsFloat(v)
	if !isNumber || math.Abs(n) < FirstPlain || !isOrdinary(yearBySize(n)) {
		return false
	}
	switch isDateInMillis := math.Mod(n, quarterHour*1000) == 0; unitBySize(n) {
	case JulianDay:
		return math.Mod(n, quarterHour) != 0
	case time.Second:
		return !isDateInMillis
	default:
		return isDateInMillis || math.Abs(n) > lastNever // or else it may be seconds, in a far year
	}
}

// finest is the finest unit that a number can have.
func (u Units) finest(n float64) time.Duration {
	if u.isDeclared {
		return u.usual
	}
	return min(unitBySize(n), cmp.Or(u.usual, JulianDay))
}

// of is a number's unit. That is not known if the number and its column leave room for two.
func (u Units) of(n float64) (unit time.Duration, isKnown bool) {
	switch bySize := unitBySize(n); {
	case u.isDeclared:
		return u.usual, true
	case !u.isFound || bySize == u.usual:
		return bySize, true
	case IsPlain(value.Float(n)): // in a coarser unit it is another program's if it is recent, and else may be a time near 1970
		return bySize, u.usual == 0 || bySize < u.usual || yearBySize(n) >= firstRecentYear
	case u.usual != 0:
		return u.usual, bySize > u.usual
	default:
		year := yearBySize(n)
		return bySize, n == 0 || math.Abs(n) >= firstMillis && (isOrdinary(year) || year == 1 || year == 9999)
	}
}

// IsClear reports whether a number can be in one unit only.
func (u Units) IsClear(n float64) bool {
	unit, isKnown := u.of(n)
	return isKnown && unit == u.finest(n)
}

// Form is how a column writes a time. sample is its newest one, which a declared unit does not need.
func (u Units) Form(sample value.Value) (form TimeForm, ok bool) {
	if _, form, ok = ReadTimeIn(sample, u); ok || u.usual == 0 {
		return form, ok
	}
	return TimeForm{Unit: u.usual, column: u}, true
}
