package postgres

// stampQuery gives the newest trigger and rewrite rule. A foreign key is made of triggers, so it counts too. This reads the ends
// of two indexes. To see what is replaced in place, such as a function's body, would take a scan, which costs half as much as a
// whole write.
const (
	stampQuery = `SELECT pg_catalog.concat(
		(SELECT pg_catalog.max(oid) FROM pg_catalog.pg_trigger), ' ', (SELECT pg_catalog.max(oid) FROM pg_catalog.pg_rewrite))`
	stampName = "tranquil_stamp"
)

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
