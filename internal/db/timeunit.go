package db

// TimeUnit is what the numbers in a column of times count, on an engine that has no type for times.
type TimeUnit string

// The units. MixedUnits leaves it to each number's size.
const (
	Seconds      TimeUnit = "seconds"
	Milliseconds TimeUnit = "milliseconds"
	Microseconds TimeUnit = "microseconds"
	Nanoseconds  TimeUnit = "nanoseconds"
	JulianDays   TimeUnit = "julianDays"
	MixedUnits   TimeUnit = "mixed"
)

// UnclearTime is a column of times with a number that may be in either of two units.
type UnclearTime struct {
	// Column is written as table.column.
	Column string
	// Likely is the unit that its other numbers suggest.
	Likely TimeUnit
}
