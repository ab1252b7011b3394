package postgres_test

import (
	"context"
	"errors"
	"testing"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
)

// fixedWatch expects one stamp for ever, and answers each review alike.
type fixedWatch struct {
	stamp   string
	answer  error
	reviews int
}

func (w *fixedWatch) Stamp() string  { return w.stamp }
func (*fixedWatch) ReadsViews() bool { return true }

func (w *fixedWatch) Review(context.Context, string) error {
	w.reviews++
	return w.answer
}

func TestAWatchedWrite(t *testing.T) {
	d := dbtest.New(t, "postgres")
	d.Script("CREATE TABLE counts (n int); CREATE FUNCTION forget() RETURNS int LANGUAGE plpgsql AS 'BEGIN DEALLOCATE ALL; RETURN 1; END'")
	// The statement's own context lacks the watch, as that of an author's Go code may.
	insert := func(watch *fixedWatch, n string) (rows int, err error) {
		err = d.Engine.Write(db.WithSchemaWatch(t.Context(), watch), func(tx db.Tx) error {
			_, err := tx.Exec(t.Context(), db.Raw("INSERT INTO counts VALUES ("+n+") RETURNING n"), func(db.Row) error {
				rows++
				return nil
			})
			return err
		})
		return rows, err
	}

	refusing := &fixedWatch{stamp: "old", answer: errors.New("outdated")}
	rows, err := insert(refusing, "1")
	expect.Equal(t, errors.Is(err, refusing.answer), true)
	expect.Equal(t, rows, 0)

	// A stamp that never holds still costs one review, and the write happens once.
	allowing := &fixedWatch{stamp: "old"}
	expect.Equal(t, expect.Must(insert(allowing, "1")), 1)
	expect.Equal(t, allowing.reviews, 1)
	expect.Equal(t, d.Text("SELECT count(*) FROM counts"), "1")

	current := &fixedWatch{stamp: d.Schema().Stamp}
	for _, n := range []string{"forget()", "1", "2"} {
		expect.Equal(t, expect.Must(insert(current, n)), 1)
	}
	expect.Equal(t, current.reviews, 0)
}
