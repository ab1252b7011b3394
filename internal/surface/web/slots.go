package web

import (
	"io"
	"net/http"
)

// maxConnections bounds the memory of connections themselves, each of which costs some tens of KiB.
const maxConnections = 4096

// slot is a connection's place among those that a server keeps open. The connection counts as stalled, and so may lose its place
// to a new one, whenever the server has waited too long for it: for a header, for a body, or between requests.
type slot struct {
	pace
	connection io.Closer
}

func (s *slot) cutOff() { _ = s.connection.Close() } // it may be closed already

// keepingSlots keeps a connection's place safe while the handler works on its request.
func keepingSlots(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s := &connectionIn(r).slot
		s.stop()
		defer s.start()
		if r.ContentLength != 0 {
			r = r.WithContext(r.Context()) // a copy, since net/http looks at the type of its own request's body
			r.Body = &awaitedBody{ReadCloser: r.Body, slot: s}
		}
		next.ServeHTTP(w, r)
	})
}

// awaitedBody holds a client to its pace from the first read of its body to the last.
type awaitedBody struct {
	io.ReadCloser
	slot    *slot
	started bool
}

func (b *awaitedBody) Read(p []byte) (int, error) {
	if !b.started {
		b.started = true
		b.slot.start()
	}
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		b.slot.stop()
	} else {
		b.slot.moved(n)
	}
	return n, err
}
