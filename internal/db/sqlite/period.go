package sqlite

import (
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/value"
)

func (dialect) PeriodStart(expression db.SQL, _ *db.Column, period db.Period, zone *time.Location) db.SQL {
	return db.Format("tranquil_period(?, ?, ?)", db.Bind(value.Text(period)), db.Bind(value.Text(zone.String())), expression)
}

// periodStart is tranquil_period(period, zone, time). It returns canonical text, or null if it is not given a time.
func (c *conn) periodStart(ctx sqlite3.Context, args ...sqlite3.Value) {
	zone, err := parsedOnce(ctx, args, 1, time.LoadLocation)
	if at, ok := c.timeAt(ctx, args, 2); ok && err == nil {
		ctx.ResultText(startOf(db.Period(args[0].Text()), at.In(zone)).UTC().Format(storage.TimeLayout))
	}
}

func startOf(period db.Period, at time.Time) time.Time {
	year, month, day := at.Date()
	switch period {
	case "hour": // by subtraction, which keeps apart the two hours that have one name when the clocks go back
		return at.Add(-time.Duration(at.Minute())*time.Minute - time.Duration(at.Second())*time.Second - time.Duration(at.Nanosecond()))
	case "week":
		day -= (int(at.Weekday()) + 6) % 7
	case "month":
		day = 1
	case "quarter":
		month, day = month-(month-1)%3, 1
	case "year":
		month, day = time.January, 1
	}
	start := time.Date(year, month, day, 0, 0, 0, 0, at.Location())
	if start.Hour() == 23 { // the clocks skipped midnight, so the day starts when they changed
		_, start = start.ZoneBounds()
	}
	return start
}
