package db_test

import (
	"context"
	"errors"
	"testing"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/room"
	"github.com/tranquil/tranquil/internal/value"
)

// share has room for everything or for nothing.
type share struct {
	room.Share
	isFree, wasAsked bool
}

func (s *share) Take(int) bool {
	s.wasAsked = true
	return s.isFree
}

func TestOnlyALargeRowNeedsRoom(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(`CREATE TABLE notes (id {key}, body TEXT);
			INSERT INTO notes (body) WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 8)
			SELECT ` + d.Except("repeat('00', 200000)", "sqlite", "hex(zeroblob(200000))") + ` FROM n;
			INSERT INTO notes (id, body) VALUES (100, ` + d.Except("repeat('00', 1000000)", "sqlite", "hex(zeroblob(1000000))") + ")")
		read := func(ctx context.Context, last int64, wanted int) (text []byte, err error) {
			query := db.Format("SELECT body FROM notes WHERE id <= ? ORDER BY id", db.Bind(value.Int(last)))
			err = d.Engine.Query(ctx, query, func(row db.Row) error {
				text = row.AppendJSON(text, 0)
				if wanted--; wanted == 0 {
					return db.Stop
				}
				return nil
			})
			return text, err
		}
		const small, large = 400_002, 2_000_002

		full := &share{}
		ctx := room.With(t.Context(), full)
		expect.Equal(t, len(expect.Must(read(ctx, 99, 9))), 8*small)
		expect.Equal(t, len(expect.Must(read(ctx, 99, 1))), small)
		expect.Equal(t, full.wasAsked, false)
		text, err := read(ctx, 100, 9)
		expect.Equal(t, errors.Is(err, room.ErrFull), true)
		expect.Equal(t, len(text) < 9*small, true)

		free := &share{isFree: true}
		expect.Equal(t, len(expect.Must(read(room.With(t.Context(), free), 100, 9))), 8*small+large)
		expect.Equal(t, free.wasAsked, true)
	})
}
