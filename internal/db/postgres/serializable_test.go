package postgres_test

import (
	"testing"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
)

func TestWriteThatBeginsWithAQueryIsSerializable(t *testing.T) {
	d := dbtest.New(t, "postgres")
	d.Script("CREATE TABLE seats (n BIGINT)")
	const count = "SELECT count(*) AS n FROM seats"
	d.Text(count) // once its plan is cached, the query is the first thing that the transaction does
	book := func(meanwhile func() error) error {
		return d.Engine.Write(t.Context(), func(tx db.Tx) error {
			row, err := db.First(t.Context(), tx, db.Raw(count))
			if err == nil {
				err = meanwhile()
			}
			if err == nil {
				_, err = tx.Exec(t.Context(), db.Query("INSERT INTO seats VALUES (?)", row.Get("n")), nil)
			}
			return err
		})
	}
	overtaken := false
	err := book(func() error {
		if overtaken {
			return nil
		}
		overtaken = true
		return book(func() error { return nil })
	})
	if got := d.Text("SELECT count(DISTINCT n) FROM seats"); err != nil || got != "2" {
		t.Errorf("two bookings got %s seats: %v", got, err)
	}
}
