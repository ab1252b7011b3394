package sqlite

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/value"
)

const (
	// unitRows is how many of a column's first plain numbers settle its unit. So new rows do not change that of a column in use.
	unitRows = 100
	// lintRows is how many rows at each end of a table are searched for a number of no clear unit.
	lintRows = 1000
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

// withUnits gives each new connection the declared units.
func withUnits(open func() (*conn, error), declared map[string]db.TimeUnit) func() (*conn, error) {
	folded := map[string]db.TimeUnit{}
	for column, unit := range declared {
		folded[fold(column)] = unit
	}
	return func() (*conn, error) {
		c, err := open()
		if err == nil {
			c.timeUnits = folded
		}
		return c, err
	}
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

// settleUnit finds a column's unit. If it declares none and has no plain number, it takes that of the column from which an empty one
// would take the form of a write.
func (c *conn) settleUnit(column *storage.Column) (settled settledUnit, err error) {
	if column.Unit != "" || c.catalog.relations[fold(column.Relation)].kind != "table" ||
		slices.Contains(c.catalog.virtualTables, column.Relation) {
		return settledUnit{unit: storage.DeclaredUnits(column.Unit)}, nil
	}
	start := time.Now()
	prepared, _, err := c.raw.Prepare(fmt.Sprintf(`SELECT %s FROM main.%s NOT INDEXED
		WHERE +%[1]s <= 9e999 AND +%[1]s NOT BETWEEN -%[3]g AND %[3]g`,
		db.Ident(column.Name).Text, db.Ident(column.Relation).Text, storage.FirstPlain))
	if err != nil {
		return settled, err
	}
	defer discard(prepared)
	var plain []float64
	for len(plain) < unitRows && prepared.Step() {
		if n := prepared.ColumnFloat(0); storage.IsPlain(value.Float(n)) {
			plain = append(plain, n)
		}
	}
	if err = prepared.Err(); err == nil && plain == nil {
		var other value.Value
		other, err = c.sampleElsewhere(column, storage.IsPlain)
		if n, isNumber := storage.AsFloat(other); isNumber {
			plain = append(plain, n)
		}
	}
	if settled.unit = storage.FoundUnits(plain...); prepared.Status(sqlite3.STMTSTATUS_FULLSCAN_STEP, false) >= unitRows-1 {
		settled.trustedUntil = start.Add(trustFactor * time.Since(start))
	}
	return settled, err
}

// unclearTimes finds the columns of times that have a number which may be in either of two units.
func (c *conn) unclearTimes(tables []*db.Table) (unclear []db.UnclearTime, err error) {
	for _, table := range tables {
		for _, column := range table.Columns {
			name := table.Name + "." + column.Name
			if table.Kind != db.PlainTable || !column.Type.Kind.IsTime() || column.Virtual || c.timeUnits[fold(name)] != "" {
				continue
			}
			// A table that cannot be read has an obstacle instead.
			if likely, err := c.unitToDeclare(table.Name, column.Name); err != nil && !errors.Is(err, sqlite3.ERROR) {
				return nil, err
			} else if likely != "" {
				unclear = append(unclear, db.UnclearTime{Column: name, Likely: likely})
			}
		}
	}
	return unclear, nil
}

// unitToDeclare is empty if a column's numbers are all clear, at both ends of its table.
func (c *conn) unitToDeclare(table, name string) (db.TimeUnit, error) {
	var numbers []float64
	end := fmt.Sprintf("SELECT +%s AS n FROM main.%s NOT INDEXED", db.Ident(name).Text, db.Ident(table).Text)
	err := c.scan(fmt.Sprintf(`SELECT n FROM (SELECT n FROM (%s LIMIT %d) UNION ALL SELECT n FROM (%[1]s %[3]s LIMIT %[2]d))
		WHERE n <= 9e999`,
		end, lintRows, c.newestFirst(table)), func(row *sqlite3.Stmt) { numbers = append(numbers, row.ColumnFloat(0)) })
	if numbers == nil || err != nil {
		return "", err
	}
	column, err := c.column(table, name)
	if column == nil {
		return "", err
	}
	units, err := c.unitOf(column)
	for _, n := range numbers {
		if !units.IsClear(n) && storage.IsTime(value.Float(n)) {
			return units.Name(), err
		}
	}
	return "", err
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
