package sqlite

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
)

var errEnded = errors.New("the transaction has ended")

// tx is a transaction. Its conn is nil once that has gone back to the pool.
type tx struct{ conn *conn }

// readOnlyTx hides Exec, so that a type assertion cannot turn a Reader into a Tx.
type readOnlyTx struct{ db.Reader }

// transact leaves the transaction open if fn panics: the pool then closes the connection.
func (c *conn) transact(begin string, fn func(*tx) error) error {
	if err := c.control(begin); err != nil {
		return c.fault(err, "")
	}
	t := &tx{conn: c}
	defer func() { t.conn = nil }()
	err := fn(t)
	if err == nil {
		err = t.checkOpen()
	}
	if err == nil {
		err = c.fault(c.control("COMMIT"), "")
	}
	if err != nil && !c.broken && !c.raw.GetAutocommit() {
		c.raw.SetInterrupt(context.Background())
		c.broken = c.control("ROLLBACK") != nil
	}
	return err
}

// checkOpen notices that SQLite rolled back by itself, as it does on a full disk or an interrupt.
// Whatever ran after that would commit on its own.
func (t *tx) checkOpen() error {
	if t.conn == nil || t.conn.raw.GetAutocommit() {
		return fault.From(errEnded)
	}
	return nil
}

func (t *tx) Query(ctx context.Context, statement db.SQL, each func(db.Row) error) error {
	if err := t.checkOpen(); err != nil {
		return err
	}
	defer t.conn.raw.SetInterrupt(t.conn.raw.SetInterrupt(ctx))
	return t.conn.query(statement, each)
}

func (t *tx) Exec(ctx context.Context, statement db.SQL, each func(db.Row) error) (int64, error) {
	if err := t.checkOpen(); err != nil {
		return 0, err
	}
	raw := t.conn.raw
	defer raw.SetInterrupt(raw.SetInterrupt(ctx))
	if strings.Contains(statement.Text, insertedFunction) {
		defer t.conn.watchInserts()()
	}
	before := raw.TotalChanges()
	if err := t.conn.run(statement, mayWrite, each); err != nil {
		return 0, err
	}
	if raw.TotalChanges() == before { // Changes may still be that of an earlier statement
		return 0, nil
	}
	return raw.Changes(), nil
}

func (t *tx) Rehearse(ctx context.Context, statement db.SQL, each func(db.Row) error) error {
	control := func(command string) error {
		if err := t.checkOpen(); err != nil {
			return err
		}
		return t.conn.fault(t.conn.control(command), "")
	}
	if err := control("SAVEPOINT rehearsal"); err != nil {
		return err
	}
	defer t.conn.raw.SetLastInsertRowID(t.conn.raw.LastInsertRowID())
	_, err := t.Exec(ctx, statement, each)
	return cmp.Or(err, control("ROLLBACK TO rehearsal"), control("RELEASE rehearsal"))
}
