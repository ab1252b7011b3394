package sqlite

import (
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/ext/regexp"
	"github.com/ncruces/go-sqlite3/ext/rtree"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

const (
	// busyTimeout is how long to wait for another process's lock, unless the context ends first.
	busyTimeout = 30 * time.Second
	// maxCellBytes bounds a value, and a row that is written.
	maxCellBytes     = 16 << 20
	cachedStatements = 256
	// pageCache lets a connection keep 16 MiB of pages. SQLite's 2 MB hold too few for a caller whose rows are scattered.
	pageCache = "PRAGMA cache_size = -16384;"
	// softHeapLimit stops that cache from growing while the connection holds a large cell, whose pages would fill it.
	softHeapLimit = 18 << 20
)

// conn is a connection with its prepared statements. One goroutine uses it at a time.
type conn struct {
	raw        *sqlite3.Conn
	statements *simplelru.LRU[string, *statement]
	// controls holds BEGIN, COMMIT and the like. They are kept out of statements, where a caller's SQL could find them.
	controls map[string]*sqlite3.Stmt
	// authorizerLog is set while SQL from outside this package is being prepared.
	authorizerLog *authorizerLog
	catalog       *catalog
	samples       samples
	quirks        quirks
	// timeUnits holds the declared units, by the folded table.column.
	timeUnits map[string]db.TimeUnit
	// inserted is set while watchInserts is on, and holds a row for each table.
	inserted map[string]value.List
	// failure is the error with which one of this package's SQL functions aborted the running statement.
	failure error
	// planningChosen says that choosePlanning has run.
	planningChosen bool
	// broken says that the connection must be closed instead of reused.
	broken bool
}

// configure sets what every connection needs, including those of migrations.
func configure(raw *sqlite3.Conn) error {
	_, inQueries := raw.Config(sqlite3.DBCONFIG_DQS_DML, false)
	_, inDefinitions := raw.Config(sqlite3.DBCONFIG_DQS_DDL, false)
	_, foreignKeys := raw.Config(sqlite3.DBCONFIG_ENABLE_FKEY, true)
	return errors.Join(inQueries, inDefinitions, foreignKeys, raw.BusyTimeout(busyTimeout),
		fts5.Register(raw), rtree.Register(raw), regexp.Register(raw))
}

func newConn(raw *sqlite3.Conn, pragmas string) (*conn, error) {
	statements, err := simplelru.NewLRU(cachedStatements, func(_ string, s *statement) { s.evict() })
	if err != nil {
		return nil, err
	}
	c := &conn{raw: raw, statements: statements, controls: map[string]*sqlite3.Stmt{}}
	raw.Limit(sqlite3.LIMIT_LENGTH, maxCellBytes)
	raw.Limit(sqlite3.LIMIT_ATTACHED, 0)
	raw.SoftHeapLimit(softHeapLimit)
	return c, errors.Join(configure(raw), c.registerFunctions(), c.registerQueryFunctions(), registerTypes(raw),
		raw.Exec(pageCache+pragmas), raw.SetAuthorizer(c.authorize))
}

// constant prepares one of this package's constant statements, once.
func (c *conn) constant(text string) (prepared *sqlite3.Stmt, err error) {
	if prepared = c.controls[text]; prepared == nil {
		if prepared, _, err = c.raw.Prepare(text); err == nil {
			c.controls[text] = prepared
		}
	}
	return prepared, err
}

// control runs a constant statement.
func (c *conn) control(text string) error {
	prepared, err := c.constant(text)
	if err != nil {
		return err
	}
	return prepared.Exec()
}

// refreshSchema makes the connection notice a migration. Preparing alone does not.
func (c *conn) refreshSchema() error { return c.control("SELECT 1 FROM main.sqlite_schema LIMIT 1") }

// scan runs one of this package's own queries.
func (c *conn) scan(text string, each func(*sqlite3.Stmt)) error {
	prepared, _, err := c.raw.Prepare(text)
	if err != nil {
		return err
	}
	defer discard(prepared)
	for prepared.Step() {
		each(prepared)
	}
	return prepared.Err()
}

func (c *conn) close() error {
	for _, prepared := range slices.Collect(c.raw.Stmts()) {
		discard(prepared)
	}
	return c.raw.Close()
}

// discard finalizes a statement. Close only repeats the last step's error, and panics if that was out of memory, so both
// are ignored.
func discard(prepared *sqlite3.Stmt) {
	defer func() { _ = recover() }()
	_ = prepared.Close()
}

// skewQuery finds, among the samples that ANALYZE has kept, a value that fills a tenth of a large index.
const skewQuery = `SELECT 1 FROM main.sqlite_stat4 AS sample JOIN main.sqlite_stat1 AS whole USING (tbl, idx)
WHERE CAST(whole.stat AS INTEGER) BETWEEN 10000 AND 10 * CAST(sample.neq AS INTEGER) LIMIT 1`

// choosePlanning turns on SQLite's query planner stability guarantee, so that a statement keeps one plan for all bound
// values: replanning on each call costs more than a small query. It stays off if the data is skewed, where no one plan
// fits.
func (c *conn) choosePlanning() {
	if c.planningChosen {
		return
	}
	c.planningChosen = true
	skewed := false
	_ = c.scan(skewQuery, func(*sqlite3.Stmt) { skewed = true }) // it fails where there are no samples
	_, _ = c.raw.Config(sqlite3.DBCONFIG_ENABLE_QPSG, !skewed)   // it fails only for an unknown option
}
