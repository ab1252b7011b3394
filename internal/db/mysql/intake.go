package mysql

import (
	"bufio"
	"context"
	"database/sql/driver"
	"net"

	"github.com/tranquil/tranquil/internal/db/remote"
	"github.com/tranquil/tranquil/internal/room"
)

// readAhead saves system calls on a long result, of which the driver asks for only 4 KiB at a time.
const readAhead = 32 << 10

// intake is a connection's socket. It counts the bytes of a row as they arrive, and refuses one that is oversized or for which
// there is no room. The driver then closes the connection.
type intake struct {
	net.Conn
	buffered *bufio.Reader
	// ctx is set while a row is being read.
	ctx      context.Context
	received int
	refusal  error
}

func (in *intake) Read(p []byte) (int, error) {
	if in.ctx != nil {
		// The driver asks for all of a long packet at once, but TLS reads a record at a time.
		if in.refusal = room.ForRow(in.ctx, in.received+len(p)); in.received > remote.MaxRowBytes {
			in.refusal = remote.ErrOversized
		}
		if in.refusal != nil {
			return 0, in.refusal
		}
	}
	n, err := in.buffered.Read(p)
	in.received += n
	return n, err
}

// next reads a row into cells.
func (in *intake) next(ctx context.Context, rows driver.Rows, cells []driver.Value) error {
	in.ctx, in.received = ctx, 0
	err := rows.Next(cells)
	if in.ctx = nil; in.refusal != nil { // which the driver reports as a broken connection
		return in.refusal
	}
	return err
}
