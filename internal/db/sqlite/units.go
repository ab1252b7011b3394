package sqlite

import (
	"fmt"
	"slices"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/value"
)

const (
	// unitRows is how many numbers from each end of a table settle a column's unit.
	unitRows = 32
	// trustFactor keeps a large table's unit for this many times as long as it took to find, even if the database changes.
	trustFactor = 1000
)

// settledUnit is the unit of the numbers in a column of times.
type settledUnit struct {
	unit storage.Units
	// version and changes tell whether the database has been written since.
	version      uint32
	changes      int64
	trustedUntil time.Time
}

// unitOf tells how to read a number that comes from one of some columns.
func (c *conn) unitOf(columns ...*storage.Column) (shared storage.Units, err error) {
	counter, err := c.raw.FileControl(mainSchema, sqlite3.FCNTL_DATA_VERSION)
	if err != nil {
		return shared, err
	}
	version, changes := counter.(uint32), c.raw.TotalChanges()
	for i, column := range columns {
		known, found := c.catalog.units[column]
		if !found || (known.version != version || known.changes != changes) && time.Now().After(known.trustedUntil) {
			if known, err = c.settleUnit(column); err != nil {
				return shared, err
			}
			known.version, known.changes = version, changes
			c.catalog.units[column] = known
		}
		if i == 0 {
			shared = known.unit
		}
		shared = shared.Shared(known.unit)
	}
	return shared, nil
}

// settleUnit weighs a column's newest and oldest numbers. If they are few, the value that would decide the form of a write to an empty
// column counts as one of them.
func (c *conn) settleUnit(column *storage.Column) (settled settledUnit, err error) {
	if c.catalog.relations[fold(column.Relation)].kind != "table" || slices.Contains(c.catalog.virtualTables, column.Relation) {
		return settled, nil
	}
	start, isLarge := time.Now(), false
	var numbers []float64
	for _, order := range []string{c.newestFirst(column.Relation), ""} {
		// A small number, such as -1 for "never", tells of no unit.
		prepared, _, err := c.raw.Prepare(fmt.Sprintf(`SELECT %s FROM main.%s NOT INDEXED
			WHERE +%[1]s <= 9e999 AND +%[1]s NOT BETWEEN -1e5 AND 1e5 %[3]s LIMIT %d`,
			db.Ident(column.Name).Text, db.Ident(column.Relation).Text, order, unitRows))
		if err != nil {
			return settled, err
		}
		for prepared.Step() {
			numbers = append(numbers, prepared.ColumnFloat(0))
		}
		isLarge, err = isLarge || prepared.Status(sqlite3.STMTSTATUS_FULLSCAN_STEP, false) >= unitRows-1, prepared.Err()
		if discard(prepared); err != nil {
			return settled, err
		}
	}
	settled.unit = storage.SettleUnits(numbers)
	if len(numbers) < 2*unitRows && !settled.unit.IsFine() {
		other, err := c.sampleElsewhere(column, storage.IsTime)
		if err != nil {
			return settled, err
		}
		if n, isNumber := storage.AsFloat(other); isNumber {
			settled.unit = storage.SettleUnits(append(numbers, n))
		}
	}
	if isLarge {
		settled.trustedUntil = start.Add(trustFactor * time.Since(start))
	}
	return settled, nil
}

// unitAt is the unit of a function's argument. The rewriter follows a stored time with the table and the name of each column that it may
// come from.
func (c *conn) unitAt(ctx sqlite3.Context, args []sqlite3.Value, index int) storage.Units {
	if len(args) == index+1 || args[index].Type() == sqlite3.TEXT || args[index].Type() == sqlite3.NULL {
		return storage.Units{}
	}
	unit, err := parsedOnce(ctx, args, index+1, func(string) (storage.Units, error) {
		var columns []*storage.Column
		for names := range slices.Chunk(args[index+1:], 2) {
			column, err := c.column(names[0].Text(), names[len(names)-1].Text())
			if column == nil {
				return storage.Units{}, err
			}
			columns = append(columns, column)
		}
		return c.unitOf(columns...)
	})
	if err != nil {
		c.fail(ctx, err)
	}
	return unit
}

// timeAt reads a function's argument as a time.
func (c *conn) timeAt(ctx sqlite3.Context, args []sqlite3.Value, index int) (time.Time, bool) {
	at, _, ok := storage.ReadTimeIn(argument(args[index]), c.unitAt(ctx, args, index))
	return at, ok
}

// numberAsTime reads a number in a result's column of times.
func (s *statement) numberAsTime(column int, n value.Value) value.Value {
	unit, known := s.units[column]
	if !known && s.failure == nil && len(s.inferred) == len(s.columns) {
		if unit, s.failure = s.conn.unitOf(s.inferred[column].StoredIn...); s.units == nil {
			s.units = map[int]storage.Units{}
		}
		s.units[column] = unit
	}
	return fromStoredTime(n, s.columns[column].Type.Kind, unit)
}
