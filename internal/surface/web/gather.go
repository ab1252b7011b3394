package web

import (
	"net"
	"sync/atomic"
)

// maxGathered is the longest part of a reply that is held back. It has room for net/http's buffer of 4 KiB in a TLS record.
const maxGathered = 5 << 10

// gatherer sends the start of a reply together with its next part. net/http sends a reply of over 4 KiB in two writes, and
// the second system call costs about a tenth of such a call.
type gatherer struct {
	// coming is the length of the body that is being written, or 0. A shorter write is sure to be followed by another.
	coming atomic.Int64
	held   []byte
}

func (g *gatherer) write(to *net.TCPConn, p []byte) (int, error) {
	held := len(g.held)
	switch {
	case held > 0:
		parts := net.Buffers{g.held, p}
		g.held = g.held[:0]
		n, err := parts.WriteTo(to)
		return max(int(n)-held, 0), err
	case len(p) <= maxGathered && int64(len(p)) < g.coming.Swap(0):
		g.held = append(g.held, p...)
		return len(p), nil
	default:
		return to.Write(p)
	}
}
