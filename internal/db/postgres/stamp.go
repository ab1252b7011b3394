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

// watchOfRead spares the reads of plain tables, which nothing in the stamp can change.
func watchOfRead(ctx context.Context) db.SchemaWatch {
	if watch := db.SchemaWatchIn(ctx); watch != nil && watch.ReadsViews() {
		return watch
	}
	return nil
}

// performWatched is for a transaction's first statement, in whose round trip the stamp is read. If that is not the expected one,
// no row is handed over, and the transaction starts afresh once the watch allows. It does not look again: the review is newer than
// the call, and other sessions' temporary views may change the stamp all the time.
func (t *transaction) performWatched(ctx context.Context, r *request) error {
	unused, asked := *t, *r
	t.stamp = t.watch.Stamp()
	err := t.performPlain(ctx, r)
	if t.conn == nil || t.conn.otherStamp == "" {
		return err
	}
	found := t.conn.otherStamp
	t.end(ctx)
	*t, *r = unused, asked
	t.broken = t.watch.Review(ctx, found)
	t.watch = nil
	return t.performPlain(ctx, r)
}

// checkStamp adds stampQuery to an exchange that has no query yet.
func (x *exchange) checkStamp(c *connection, expected string) {
	if c.knowsStampQuery {
		x.SendQueryPrepared(stampName, nil, nil, nil)
	} else {
		x.SendQueryParams(stampQuery, nil, nil, nil, nil)
	}
	x.pending++
	x.stamp, x.otherStamp = expected, &c.otherStamp
}
