package web

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/tranquil/tranquil/internal/room"
)

// The memory that all large requests share. The garbage collector lets a process grow to about twice what it holds.
const (
	arrivingBytes = 24 << 20
	parsedBytes   = 32 << 20
	replyBytes    = 48 << 20
)

const (
	// smallBody is how much of a body is read with no share of the memory.
	smallBody = 16 << 10
	// bytesPerValue is about what a value of JSON or of a form costs once it is parsed, besides its text.
	bytesPerValue = 48

	// A result's size is unknown until it ends, so room is set aside for the most that its class can take.
	mediumResult = 1 << 20
	mediumRoom   = mediumResult * 5 / 4
	largeRoom    = 20 << 20

	writeChunk = 128 << 10
)

// Bounded limits the memory that a handler's large bodies and replies hold together. A large one waits
// its turn, and takes it from a client that has stalled. A small one never waits.
func Bounded(next http.Handler) http.Handler {
	shared := &budgets{arriving: newBudget(arrivingBytes), parsed: newBudget(parsedBytes), replies: newBudget(replyBytes)}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		awaitBody(w, r)
		x := &exchange{ResponseWriter: w, budgets: shared, connection: connectionIn(r)}
		defer x.end()
		bounded := r.WithContext(room.With(r.Context(), x))
		if r.ContentLength < 0 || r.ContentLength > smallBody {
			bounded.Body = &largeBody{ReadCloser: r.Body, exchange: x, request: r}
		}
		next.ServeHTTP(x, bounded)
		r.Pattern = bounded.Pattern // as a ServeMux leaves it for the handlers around it
	})
}

type budgets struct{ arriving, parsed, replies *budget }

// exchange is one request's use of the budgets. It is that request's ResponseWriter and room.Share.
type exchange struct {
	http.ResponseWriter
	*budgets
	pace
	// connection may be nil.
	connection *connection

	// mu is for Go tools, which may make calls of their own under the request's context, even after it has ended.
	mu             sync.Mutex
	holding, ended bool
	refused        int
}

// Unwrap lets an http.ResponseController reach the connection.
func (x *exchange) Unwrap() http.ResponseWriter { return x.ResponseWriter }

func (x *exchange) cutOff() {
	control, now := http.NewResponseController(x.ResponseWriter), time.Now()
	_, _ = control.SetReadDeadline(now), control.SetWriteDeadline(now) // a wrapped writer may have no deadlines
}

// use runs fn, which takes from a budget, unless the request has ended.
func (x *exchange) use(fn func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !x.ended {
		x.holding = true
		fn()
	}
}

func (x *exchange) end() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.ended = true; x.holding {
		x.arriving.set(x, 0)
		x.parsed.set(x, 0)
		x.replies.set(x, 0)
	}
}

func roomFor(size int) int {
	if size <= mediumResult {
		return mediumRoom
	}
	return largeRoom
}

// Take implements room.Share.
func (x *exchange) Take(size int) bool {
	taken := true
	x.use(func() {
		if taken = x.replies.take(x, roomFor(size)); !taken {
			x.refused = size
		}
	})
	return taken
}

// Refused implements room.Share.
func (x *exchange) Refused() int {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.refused
}

// Await implements room.Share.
func (x *exchange) Await(ctx context.Context, size int) (err error) {
	x.use(func() { x.refused, err = 0, x.replies.await(ctx, x, roomFor(size)) })
	return err
}

// Write swaps the room that was set aside for what the reply really takes, and tracks the client's pace.
func (x *exchange) Write(reply []byte) (written int, err error) {
	if x.connection != nil {
		x.connection.reply.coming.Store(int64(len(reply)))
		defer x.connection.reply.coming.Store(0)
	}
	x.mu.Lock()
	isSmall := !x.holding && len(reply) <= writeChunk/2
	x.mu.Unlock()
	if isSmall {
		return x.ResponseWriter.Write(reply)
	}
	x.use(func() { x.replies.set(x, cap(reply)) })
	x.start() // and never stopped, so that a stream cannot keep the memory of a large request
	for chunk := range slices.Chunk(reply, writeChunk) {
		n, err := x.ResponseWriter.Write(chunk)
		if written += n; err != nil {
			return written, err
		}
		x.moved(n)
	}
	return written, nil
}

// largeBody waits for a share of memory once it proves to be large, and for another before it is parsed.
type largeBody struct {
	io.ReadCloser
	exchange *exchange
	request  *http.Request

	size, values    int
	admitted, whole bool
}

func (b *largeBody) Read(p []byte) (n int, err error) {
	x := b.exchange
	if !b.admitted && b.size >= smallBody {
		expected := MaxBodyBytes
		if declared := b.request.ContentLength; declared > 0 && declared < MaxBodyBytes {
			expected = int(declared)
		}
		if err := b.await(x.arriving, 2*expected); err != nil { // a buffer doubles as it grows
			return 0, err
		}
		b.admitted = true
		awaitBody(x, b.request) // the wait was not the client's
		x.start()
	}
	n, err = b.ReadCloser.Read(p)
	x.moved(n)
	b.size += n
	for _, separator := range []string{",", ":", "[", "{", "&"} {
		b.values += bytes.Count(p[:n], []byte(separator))
	}
	if errors.Is(err, io.EOF) && b.size > smallBody && !b.whole {
		b.whole = true
		x.stop()
		if err := b.await(x.parsed, 3*b.size+bytesPerValue*b.values); err != nil {
			return n, err
		}
		x.arriving.set(x, 0)
	}
	return n, err
}

func (b *largeBody) await(from *budget, size int) (err error) {
	b.exchange.use(func() { err = from.await(b.request.Context(), b.exchange, size) })
	return err
}
