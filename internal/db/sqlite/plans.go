package sqlite

import "github.com/ncruces/go-sqlite3"

// skewQuery finds, among the samples that ANALYZE has kept, a value that fills a tenth of a large index.
const skewQuery = `SELECT 1 FROM main.sqlite_stat4 AS sample JOIN main.sqlite_stat1 AS whole USING (tbl, idx)
WHERE CAST(whole.stat AS INTEGER) BETWEEN 10000 AND 10 * CAST(sample.neq AS INTEGER) LIMIT 1`

// choosePlanning has a statement keep one plan for all values, since to plan it for each call's costs
// more than a small query does. Where the data is skewed no one plan fits all, and it is left to SQLite.
func (c *conn) choosePlanning() {
	if c.planningChosen {
		return
	}
	c.planningChosen = true
	skewed := false
	_ = c.scan(skewQuery, func(*sqlite3.Stmt) { skewed = true }) // it fails where there are no samples
	_, _ = c.raw.Config(sqlite3.DBCONFIG_ENABLE_QPSG, !skewed)   // and this only for an unknown option
}
