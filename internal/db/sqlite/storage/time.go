package storage

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/value"
)

// TimeForm is how a column stores a time: as a number if Unit is set, and otherwise as text.
type TimeForm struct {
	// Unit is what the number counts, from 1970. JulianDay counts from its own epoch.
	Unit time.Duration
	// Fractional says that the count need not be whole.
	Fractional bool
	// column is how a number will be read back.
	column Units

	// Separator stands between the date and the clock. It is 0 for a date alone.
	Separator byte
	// Places is the number of digits after the seconds.
	Places int
	// Zone is the text after the clock, and Offset what it means.
	Zone   string
	Offset time.Duration
}

const (
	JulianDay = 24 * time.Hour
	// firstJulian and lastJulian are the years 1 and 9999, and julian1970 is where Unix time starts.
	firstJulian, julian1970, lastJulian = 1721425.5, 2440587.5, 5373484.5
	// maxOffset is more than any time zone differs from UTC.
	maxOffset = 16 * time.Hour
)

// ReadTime reads a value as a time in UTC. The size of a number decides its unit.
func ReadTime(v value.Value) (at time.Time, form TimeForm, ok bool) { return ReadTimeIn(v, Units{}) }

// ReadTimeIn is ReadTime for a value of a column.
func ReadTimeIn(v value.Value, column Units) (at time.Time, form TimeForm, ok bool) {
	switch v := v.(type) {
	case value.Text:
		at, form, ok = readTimeText([]byte(v))
	case value.Int:
		if form.Unit, ok = column.of(float64(v)); form.Unit == JulianDay {
			return ReadTimeIn(value.Float(v), column)
		}
		perSecond := int64(time.Second / form.Unit)
		at = time.Unix(int64(v)/perSecond, int64(v)%perSecond*int64(form.Unit))
	case value.Float:
		form.Unit, ok = column.of(float64(v))
		at, form.Fractional, ok = fromCount(float64(v), form.Unit), true, ok && math.Abs(float64(v)) < math.MaxInt64
	}
	at, form.column = at.UTC(), column
	return at, form, ok && 0 <= at.Year() && at.Year() <= 9999
}

func fromCount(n float64, unit time.Duration) time.Time {
	if unit == JulianDay { // a float holds no finer parts
		return time.UnixMilli(int64(math.Round((n - julian1970) * float64(JulianDay.Milliseconds())))).UTC()
	}
	return time.UnixMicro(int64(math.Round(n * (float64(unit) / float64(time.Microsecond))))).UTC()
}

// readTimeText parses a date, optionally followed by a time of day and a zone.
func readTimeText(text []byte) (at time.Time, form TimeForm, ok bool) {
	if len(text) < len(time.DateOnly) || !isDate(text[:len(time.DateOnly)]) {
		return at, form, false
	}
	at = time.Date(number(text[:4]), time.Month(number(text[5:7])), number(text[8:10]), 0, 0, 0, 0, time.UTC)
	rest := text[len(time.DateOnly):]
	if len(rest) == 0 {
		return at, form, true
	}
	if len(rest) < len(" 15:04") || rest[0] != ' ' && rest[0] != 'T' || rest[3] != ':' ||
		!within(rest[1:3], 0, 23) || !within(rest[4:6], 0, 59) {
		return at, form, false
	}
	clock := time.Duration(number(rest[1:3]))*time.Hour + time.Duration(number(rest[4:6]))*time.Minute
	form.Separator, rest = rest[0], rest[len(" 15:04"):]
	if len(rest) >= len(":05") && rest[0] == ':' && within(rest[1:3], 0, 59) {
		clock, rest = clock+time.Duration(number(rest[1:3]))*time.Second, rest[len(":05"):]
		if len(rest) > 1 && rest[0] == '.' && isDigit(rest[1]) {
			rest = rest[1:]
			for step := time.Second / 10; len(rest) > 0 && isDigit(rest[0]); step /= 10 {
				clock, rest = clock+time.Duration(rest[0]-'0')*step, rest[1:]
				form.Places++
			}
		}
	}
	rest, _, _ = bytes.Cut(rest, []byte(" m=")) // Go's monotonic clock
	form.Zone = string(rest)
	form.Offset, ok = readZone(strings.TrimPrefix(form.Zone, " "))
	return at.Add(clock - form.Offset), form, ok
}

// readZone accepts "", Z, UTC, GMT, +02, +02:00, +0200, and Go's "+0200 CEST".
func readZone(zone string) (offset time.Duration, ok bool) {
	if zone == "" || zone == "Z" || zone == "UTC" || zone == "GMT" {
		return 0, true
	}
	zone, _, _ = strings.Cut(zone, " ")
	if len(zone) < len("+02") || zone[0] != '+' && zone[0] != '-' {
		return 0, false
	}
	hours, minutes := []byte(zone[1:3]), []byte(strings.TrimPrefix(zone[3:], ":"))
	if len(zone) == len("+02") {
		minutes = []byte("00")
	}
	offset = time.Duration(number(hours))*time.Hour + time.Duration(number(minutes))*time.Minute
	ok = number(hours) >= 0 && len(minutes) == 2 && within(minutes, 0, 59) && offset < maxOffset
	if zone[0] == '-' {
		offset = -offset
	}
	return offset, ok
}

// Write returns a time in this form. If the form cannot hold it, such as noon in a column of dates, it uses TimeLayout. So
// it does in place of a number that would not be read back in its unit.
func (f TimeForm) Write(at time.Time) value.Value {
	var v value.Value
	if f.Unit == 0 {
		v = value.Text(f.text(at))
	} else {
		v = f.count(at)
	}
	if back, _, ok := ReadTimeIn(v, f.column); !ok || back.Sub(at).Abs() >= time.Second {
		return value.Text(at.Format(TimeLayout))
	}
	return v
}

// count returns the time as a number of units, truncated unless the form is fractional.
func (f TimeForm) count(at time.Time) value.Value {
	switch {
	case f.Unit == JulianDay:
		return value.Float(float64(at.UnixMilli())/float64(JulianDay.Milliseconds()) + julian1970)
	case f.Fractional:
		return value.Float(float64(at.UnixMicro()) / (float64(f.Unit) / float64(time.Microsecond)))
	default:
		return value.Int(at.Unix()*int64(time.Second/f.Unit) + int64(at.Nanosecond())/int64(f.Unit))
	}
}

func (f TimeForm) text(at time.Time) string {
	if f.Separator == 0 {
		return at.Format(time.DateOnly)
	}
	const allPlaces = 9
	fraction := strconv.Itoa(int(time.Second) + at.Nanosecond())[1:]
	places := max(len(strings.TrimRight(fraction, "0")), min(f.Places, allPlaces))
	if places > 6 && (f.Places == 3 || f.Places == 6) { // drop the system clock's nanoseconds, which the form has no room for
		places = f.Places
	}
	text := at.Add(f.Offset).Format(time.DateOnly + string(f.Separator) + time.TimeOnly)
	if places > 0 {
		text += "." + fraction[:places]
	}
	return text + f.Zone
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// IsTime reports whether a stored value can be read as a time.
func IsTime(v value.Value) bool { _, _, ok := ReadTime(v); return ok }
