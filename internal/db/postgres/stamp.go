package postgres

import (
	"context"

	"github.com/tranquil/tranquil/internal/db"
)

// stampQuery changes with each new trigger, of which a foreign key has some too, and with each view and rewrite rule. It reads only
// the end of an index and a row for each view. To see a function or a trigger that is replaced in place takes a scan of each, which
// costs half as much as a whole write.
const (
	stampQuery = `SELECT pg_catalog.concat((SELECT pg_catalog.max(oid) FROM pg_catalog.pg_trigger), ' ',
		(SELECT pg_catalog.sum(xmin::text::bigint) FROM pg_catalog.pg_rewrite WHERE oid >= 16384))`
	stampName = "tranquil_stamp"
)

// isWatched spares the reads of plain tables, which nothing in the stamp can change. A counter commits before it could be stopped.
func (t *transaction) isWatched(ctx context.Context) bool {
	watch := db.SchemaWatchIn(ctx)
	return watch != nil && t.mode != &autoCommit && (t.mode == &serializable || watch.ReadsViews())
}

// performWatched is for a transaction's first statement, in whose round trip the stamp is read. If that is not the expected one,
// no row is handed over, and the transaction starts afresh.
func (t *transaction) performWatched(ctx context.Context, r *request) error {
	unused, asked, hasChanged := *t, *r, false
	err := db.Watched(ctx, func(expected string) error {
		*t, *r = unused, asked
		if t.stamp = expected; asked.each != nil {
			r.each = func(row db.Row) error {
				if t.stamp != expected {
					return db.Stop
				}
				return asked.each(row)
			}
		}
		err := t.performPlain(ctx, r)
		if hasChanged = t.stamp != expected; hasChanged {
			t.end(ctx)
			return &db.StampError{Found: t.stamp}
		}
		return err
	})
	if hasChanged {
		t.broken, t.retryable = err, false
	}
	return err
}

// askStamp adds stampQuery to an exchange that has no query yet.
func (x *exchange) askStamp(c *connection, into *string) {
	if c.pooled {
		x.SendQueryParams(stampQuery, nil, nil, nil, nil)
	} else {
		x.SendQueryPrepared(stampName, nil, nil, nil)
	}
	x.pending++
	x.stamp = into
}
