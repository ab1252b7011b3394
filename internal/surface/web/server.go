package web

import (
	"bytes"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	maxHeaderBytes = 64 << 10
	// headerBytes is the memory that all large headers share.
	headerBytes = 24 << 20
	// A header's cost is its text and bytesPerLine for each line. Past smallHeader it needs a share of
	// largeHeader, which is the cost of one that has nothing but the shortest lines.
	bytesPerLine = 100
	smallHeader  = 24 << 10
	largeHeader  = 3 << 19
)

// Serve runs a server on a socket, with limits on the number of connections, and on the time and memory that headers take. A
// handler cannot set those, since it is called only once the header is read. With a TLSConfig it serves HTTPS, in HTTP/1.1
// alone, since those limits count on one request at a time.
func Serve(server *http.Server, socket *net.TCPListener) error {
	return serve(server, socket, maxConnections)
}

func serve(server *http.Server, socket *net.TCPListener, connections int) error {
	server.ReadHeaderTimeout, server.IdleTimeout, server.MaxHeaderBytes = 10*time.Second, 2*time.Minute, maxHeaderBytes
	server.ConnState = func(c net.Conn, state http.ConnState) { connectionOf(c).enter(state) }
	server.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		return context.WithValue(ctx, connectionKey{}, connectionOf(c))
	}
	server.Handler = keepingSlots(server.Handler)
	limited := &listener{TCPListener: socket, headers: newBudget(headerBytes), slots: newBudget(connections)}
	limited.open, limited.end = context.WithCancel(context.Background())
	if server.TLSConfig != nil {
		return server.Serve(tls.NewListener(limited, server.TLSConfig))
	}
	return server.Serve(limited)
}

type connectionKey struct{}

// connectionIn is nil for a request that did not come through Serve.
func connectionIn(r *http.Request) *connection {
	c, _ := r.Context().Value(connectionKey{}).(*connection)
	return c
}

func connectionOf(c net.Conn) *connection {
	if secured, isTLS := c.(*tls.Conn); isTLS {
		c = secured.NetConn()
	}
	return c.(*connection)
}

type listener struct {
	*net.TCPListener
	headers, slots *budget
	// open ends when the listener is closed.
	open context.Context
	end  context.CancelFunc
}

// Accept waits for a free slot. Meanwhile further connections queue in the operating system, at no cost to the process.
func (l *listener) Accept() (net.Conn, error) {
	for {
		accepted, err := l.AcceptTCP()
		if err != nil {
			return nil, err
		}
		c := &connection{TCPConn: accepted, headers: l.headers, slots: l.slots, slot: slot{connection: accepted}}
		if l.slots.await(l.open, &c.slot, 1) == nil {
			c.slot.start()
			return c, nil
		}
		_ = accepted.Close() // nothing was sent on it
	}
}

func (l *listener) Close() error {
	l.end()
	return l.TCPListener.Close()
}

// connection holds a share of memory from the time that a header proves large to the end of its request.
type connection struct {
	*net.TCPConn
	pace
	headers, slots *budget
	slot           slot
	reply          gatherer

	// serving says that a header has been read, and its request has not ended.
	serving atomic.Bool
	cost    int
	holding bool
}

func (c *connection) Read(p []byte) (int, error) {
	if c.serving.Load() {
		return c.TCPConn.Read(p)
	}
	if c.cost > smallHeader && !c.holding {
		if err := c.headers.await(context.Background(), c, largeHeader); err != nil {
			return 0, err
		}
		c.holding = true
		c.start()
	}
	n, err := c.TCPConn.Read(p)
	c.cost += n + bytesPerLine*bytes.Count(p[:n], []byte("\n"))
	return n, err
}

func (c *connection) Write(p []byte) (int, error) { return c.reply.write(c.TCPConn, p) }

func (c *connection) enter(state http.ConnState) {
	c.serving.Store(state == http.StateActive)
	if state == http.StateActive {
		if c.holding = c.cost > smallHeader; c.holding {
			c.headers.set(c, c.cost)
			c.start() // and never stopped, or a request that then stalls would keep its share
		}
		return
	}
	if c.holding {
		c.headers.set(c, 0)
	}
	if state == http.StateClosed || state == http.StateHijacked {
		c.slots.set(&c.slot, 0)
	}
	c.cost, c.holding = 0, false
}

func (c *connection) cutOff() { _ = c.Close() } // it may be closed already
