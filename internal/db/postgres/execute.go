package postgres

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// When a caller stops reading, the remaining rows are skipped for at most skipTime and skipBytes. Beyond that it is
// cheaper to open a connection and ask the server to cancel the query.
const (
	skipTime  = 50 * time.Millisecond
	skipBytes = 1 << 20

	cancelTimeout = 2 * time.Second
)

var errColumnsChanged = errors.New("the statement's columns have changed since it was prepared")

// execute adds a statement and the commands after it to an exchange, and runs them all in one round trip.
func (c *connection) execute(ctx context.Context, x exchange, p *plan, r *request, after []string) error {
	c.intake.ctx = ctx
	defer func() {
		c.intake.ctx = nil
		clear(c.row.cells) // or an idle connection would keep its last row's buffer
	}()
	values := c.binder.bind(p.parameters, r.Args)
	_, known := c.prepared.Get(p.name)
	if c.pooled {
		x.SendQueryParams(p.text, values, p.oids, nil, nil)
	} else {
		if !known {
			x.SendPrepare(p.name, p.text, p.oids)
			x.pending++
		}
		x.SendQueryPrepared(p.name, values, nil, nil)
	}
	if err := x.send(after); err != nil {
		return x.finish(err)
	}
	if !c.pooled && !known {
		c.prepared.Add(p.name, struct{}{})
	}
	rows, err := next[pgconn.ResultReader](&x)
	if err != nil {
		return x.finish(err)
	}
	return c.deliver(ctx, &x, rows, p, r)
}

func (c *connection) deliver(ctx context.Context, x *exchange, rows *pgconn.ResultReader, p *plan, r *request) error {
	// The server makes this check only for named statements.
	if !slices.EqualFunc(rows.FieldDescriptions(), p.fields, sameColumn) {
		return x.finish(errColumnsChanged)
	}
	c.row.columns = p.columns
	for r.each != nil && r.callbackErr == nil && c.otherStamp == "" && rows.NextRow() {
		c.row.cells = rows.Values()
		r.delivered = true
		r.callbackErr = r.each(&c.row)
	}
	if r.callbackErr != nil && !r.writes {
		return c.abandon(ctx, x, rows)
	}
	tag, err := rows.Close()
	if err == nil && !tag.Select() {
		r.affected = tag.RowsAffected()
	}
	return x.finish(err)
}

// sameColumn lets a computed column gain a modifier. PostgreSQL 18 describes an EXCEPT with none, and then sends its left side's.
func sameColumn(sent, described pgconn.FieldDescription) bool {
	isOpen := described.TableOID == 0 && described.TypeModifier < 0
	return sent.DataTypeOID == described.DataTypeOID && sent.Name == described.Name &&
		(isOpen || sent.TypeModifier == described.TypeModifier)
}

// abandon discards the rest of a result. It waits for any cancel request to finish, since one still in flight could hit
// the next statement.
func (c *connection) abandon(ctx context.Context, x *exchange, rows *pgconn.ResultReader) error {
	cancelled := make(chan struct{})
	timer := time.AfterFunc(skipTime, func() {
		defer close(cancelled)
		ctx, cancel := context.WithTimeout(ctx, cancelTimeout)
		defer cancel()
		_ = c.CancelRequest(ctx) // failing that, the rows are skipped until the call's deadline
	})
	for skipped := 0; skipped < skipBytes && rows.NextRow(); {
		const cellHeader = 4
		for _, cell := range rows.Values() {
			skipped += cellHeader + len(cell)
		}
		if skipped >= skipBytes && timer.Stop() {
			timer.Reset(0)
		}
	}
	_, err := rows.Close()
	err = x.finish(err)
	if !timer.Stop() {
		<-cancelled
	}
	return err
}
