package postgres

import (
	"context"
	"encoding/binary"
	"io"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tranquil/tranquil/internal/db/remote"
	"github.com/tranquil/tranquil/internal/room"
)

const intakeKey = "tranquil.intake"

// intake stands between the server and the driver. It takes room for a large row before the driver makes a buffer for it. If
// there is none, it fails, and the driver closes the connection.
type intake struct {
	io.Reader
	// ctx is that of the running statement, if there is one.
	ctx context.Context
	// header is a message's type and length, of which filled bytes have come. ahead is how much is left of the message before it.
	header        [5]byte
	filled, ahead int
}

func (in *intake) Read(p []byte) (int, error) {
	n, err := in.Reader.Read(p)
	for rest := p[:n]; len(rest) > 0; {
		skipped := min(in.ahead, len(rest))
		copied := copy(in.header[in.filled:], rest[skipped:])
		in.ahead, in.filled, rest = in.ahead-skipped, in.filled+copied, rest[skipped+copied:]
		if in.filled < len(in.header) {
			break
		}
		in.filled, in.ahead = 0, max(int(binary.BigEndian.Uint32(in.header[1:]))-4, 0) // the length counts its own bytes
		if in.ctx != nil && in.ahead <= remote.MaxRowBytes {
			if err := room.ForRow(in.ctx, in.ahead); err != nil {
				return 0, err
			}
		}
	}
	return n, err
}

// addIntake gives a new connection its intake, under intakeKey.
func addIntake(_ context.Context, config *pgx.ConnConfig) error {
	in := &intake{}
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		*in = intake{Reader: r} // each host in the URL gets an attempt
		return pgproto3.NewFrontend(in, w)
	}
	config.AfterConnect = func(_ context.Context, c *pgconn.PgConn) error {
		c.CustomData()[intakeKey] = in
		return nil
	}
	return nil
}
