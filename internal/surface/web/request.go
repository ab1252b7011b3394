// Package web reads what every HTTP surface needs of a request, and bounds the memory that requests hold.
package web

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/room"
)

// MaxBodyBytes is the size of the largest request body.
const MaxBodyBytes = 1 << 20

// TransferTimeout is how long a client has to send its body, and again to take its reply.
const TransferTimeout = 30 * time.Second

// awaitBody bounds the wait for a request's body. It must come before anything is answered, since
// net/http reads on through the body of a request that is refused.
func awaitBody(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 { // net/http lifts the deadline at the body's end, and so only if there is one
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(TransferTimeout)) // a wrapped writer may have none
	}
}

// AwaitReader bounds the wait for a client to take what is written next.
func AwaitReader(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(TransferTimeout)) // a wrapped writer may have none
}

// Credentials are what a request shows of its sender. An Authorization header that is anything but
// one bearer token is unauthenticated, and never anonymous.
func Credentials(r *http.Request, via caller.Via) (caller.Credentials, error) {
	credentials := caller.Credentials{Via: via, Host: r.Host, Header: r.Header.Get}
	headers := r.Header["Authorization"]
	if len(headers) == 0 {
		return credentials, nil
	}
	scheme, token, _ := strings.Cut(headers[0], " ")
	credentials.Token = strings.TrimSpace(token)
	if len(headers) > 1 || !strings.EqualFold(scheme, "Bearer") || credentials.Token == "" {
		failure := fault.New(fault.Unauthenticated, "Send one Authorization header, as: Bearer <token>.")
		failure.Missing = "a bearer token"
		return caller.Credentials{}, failure
	}
	return credentials, nil
}

// RequestID is the request's X-Request-Id if that is fit for a log and a header, and else a new one.
func RequestID(r *http.Request) string {
	const maxLength = 128
	id := r.Header.Get("X-Request-Id")
	if id == "" || len(id) > maxLength || strings.ContainsFunc(id, func(c rune) bool { return c <= ' ' || c > '~' }) {
		return action.NewRequestID()
	}
	return id
}

// TraceParent is the request's W3C trace context, or empty.
func TraceParent(r *http.Request) string { return r.Header.Get("Traceparent") }

// TraceState is what tracing systems have added to TraceParent.
func TraceState(r *http.Request) string { return strings.Join(r.Header["Tracestate"], ",") }

// RetryAfter tells a client how many seconds to wait, unless that is 0.
func RetryAfter(w http.ResponseWriter, seconds int) {
	if seconds > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
	}
}

// IsJSON reports whether the request says that its body is application/json. No page can say so to
// another origin without that origin's leave.
func IsJSON(r *http.Request) bool {
	declared := r.Header.Get("Content-Type")
	if declared == "application/json" {
		return true
	}
	mediaType, _, err := mime.ParseMediaType(declared)
	return err == nil && mediaType == "application/json"
}

// ReadBody reads a body of at most MaxBodyBytes. A longer one is too_large, at once if it says its length.
func ReadBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > MaxBodyBytes {
		return nil, errBodyTooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, errBodyTooLarge
	} else if errors.Is(err, room.ErrFull) {
		return nil, err
	} else if err != nil {
		return nil, fault.New(fault.InvalidArguments, "The request's body ended early.").Because(err)
	}
	return body, nil
}

var errBodyTooLarge = fault.New(fault.TooLarge, "The request's body is larger than %d bytes.", MaxBodyBytes)
