package mysql

import (
	"context"
	"errors"
	"slices"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/remote"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

// MySQL has no RETURNING, and MariaDB has none for UPDATE. Where the rows of such a write can be told for certain, they are read
// by queries before or after it. The transaction's locks keep them as they are meanwhile.

// readBack is a write without its RETURNING, and the parts of a query for its rows.
type readBack struct {
	verb  db.Verb
	write db.SQL
	// with is the statement's WITH clause, list what it returns, and from its table with any alias.
	with, list, from db.SQL
	// rows is the WHERE clause that finds the rows: before an UPDATE or a DELETE, and after an INSERT. It is empty for an INSERT whose
	// keys are generated.
	rows db.SQL
	// tuples is the number of rows in an INSERT that gives its keys.
	tuples int64
	key    db.SQL
}

func (b *readBack) query(list, rest db.SQL) db.SQL {
	return db.Format("? SELECT ?\nFROM ?\n?\nFOR UPDATE", b.with, list, b.from, rest)
}

var errOtherRows = errors.New("the rows that were read for RETURNING are not those that were written")

// execReturning makes another attempt at the transaction if the counts differ, as they may where a condition reads the clock.
func (t *transaction) execReturning(ctx context.Context, b *readBack, each func(db.Row) error) (affected int64, err error) {
	var count int64
	var callbackErr error
	deliver := func(row db.Row) error {
		if count++; each != nil && callbackErr == nil {
			callbackErr = each(row)
		}
		return nil
	}
	switch b.verb {
	case db.Insert:
		affected, err = t.insertThenRead(ctx, b, deliver)
	case db.Update:
		affected, err = t.updateThenRead(ctx, b, deliver)
	default:
		if err = t.Query(ctx, b.query(b.list, b.rows), deliver); err == nil {
			affected, err = t.Exec(ctx, b.write, nil)
		}
	}
	if err == nil && count != affected {
		t.retryable, err = true, remote.ErrContended.Because(errOtherRows)
	}
	if err != nil {
		t.end(ctx)
		t.broken = err
		return 0, err
	}
	if errors.Is(callbackErr, db.Stop) {
		return affected, nil
	}
	return affected, callbackErr
}

func (t *transaction) insertThenRead(ctx context.Context, b *readBack, deliver func(db.Row) error) (int64, error) {
	affected, err := t.Exec(ctx, b.write, nil)
	switch {
	case err != nil || affected == 0:
		return 0, err
	case b.tuples > 0: // a row that an upsert changes counts twice
		return b.tuples, t.Query(ctx, b.query(b.list, b.rows), deliver)
	}
	first, err := db.First(ctx, t, lastSerial)
	if err != nil {
		return 0, err
	}
	// The numbers of several rows may have gaps. If another transaction's row is among them, the count shows it.
	condition := "WHERE ? >= ? ORDER BY ?"
	if affected == 1 {
		condition = "WHERE ? = ? ORDER BY ?"
	}
	return affected, t.Query(ctx, b.query(b.list, db.Format(condition, b.key, db.Bind(first[0].Value), b.key)), deliver)
}

// maxKeyBytes bounds the keys that an UPDATE holds to read its rows by. A million integers fit.
const maxKeyBytes = 16 << 20

var errManyKeys = fault.New(fault.TooLarge, "An UPDATE changes too many rows to read them back. Change fewer at once.")

func (t *transaction) updateThenRead(ctx context.Context, b *readBack, deliver func(db.Row) error) (int64, error) {
	var parts []value.Value
	width, size := 1, 0
	err := t.Query(ctx, b.query(b.key, b.rows), func(row db.Row) error {
		width = len(row.Columns())
		for i, column := range row.Columns() {
			part := column.Type.Nearest(row.Value(i))
			if parts, size = append(parts, part), size+value.Size(part); size > maxKeyBytes {
				return errManyKeys
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	affected, err := t.Exec(ctx, b.write, nil)
	const keysPerQuery = 500
	for some := range slices.Chunk(parts, keysPerQuery*width) {
		if err == nil {
			err = t.Query(ctx, b.query(b.list, db.Format("WHERE (?) IN (?)", b.key, tuples(some, width))), deliver)
		}
	}
	return affected, err
}

// tuples binds values in bracketed groups of a width.
func tuples(values []value.Value, width int) db.SQL {
	var list []db.SQL
	for group := range slices.Chunk(values, width) {
		bound := make([]db.SQL, width)
		for i, v := range group {
			bound[i] = db.BindAs(v, value.Type{})
		}
		list = append(list, db.Format("(?)", db.Join(", ", bound...)))
	}
	return db.Join(", ", list...)
}

// describeReturning describes the write, and takes the columns from the query.
func (e *engine) describeReturning(ctx context.Context, b *readBack) (*db.Description, error) {
	description, err := e.Describe(ctx, b.write)
	if err != nil {
		return nil, err
	}
	// The list is computed by a query, which strict mode does not reach.
	if e.dialect.mayWarn(newSketch(b.list), description.Writes, e.schema.Load()) {
		description.Cautions |= db.MayWarn
	}
	return description, e.inspect(ctx, func(c *connection) (err error) {
		description.Columns, err = c.columnsOf(ctx, newSketch(b.query(b.list, db.SQL{})))
		if refusal, isRefusal := errors.AsType[*db.StatementError](err); isRefusal {
			refusal.Offset = -1 // it is in another text
		}
		return err
	})
}
