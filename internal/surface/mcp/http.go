package mcp

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"strconv"

	"github.com/tranquil/tranquil/internal/room"
	"github.com/tranquil/tranquil/internal/surface/web"
	"github.com/tranquil/tranquil/internal/value"
)

// endpoint is one server over Streamable HTTP.
type endpoint struct {
	// url is the endpoint's public URL.
	url string
	*server
	origins origins
	path    string
	options Options
	running running
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	crossOrigin, failed := e.origins.check(w.Header(), header(r, "Origin"))
	switch {
	case failed != nil:
	case r.Method == http.MethodPost:
		e.post(w, r)
	case r.Method == http.MethodGet && e.changes != nil && wantsOnlyEvents(r):
		failed = e.get(w, r)
	case r.Method == http.MethodDelete && e.options.Sessions != nil:
		failed = e.delete(w, r)
	case r.Method == http.MethodOptions && crossOrigin:
		preflight(w, r, "POST, GET, DELETE")
	default:
		failed = e.wrongVerb(w)
	}
	if failed != nil {
		e.fail(w, r, nil, failed)
	}
}

func (e *endpoint) wrongVerb(w http.ResponseWriter) *rpcError {
	allowed := http.MethodPost
	if e.options.Sessions != nil {
		allowed += ", " + http.MethodDelete
	}
	w.Header().Set("Allow", allowed)
	return refusal(http.StatusMethodNotAllowed, codeWrongVerb, "This is an MCP endpoint. POST a JSON-RPC message to it.")
}

func (e *endpoint) post(w http.ResponseWriter, r *http.Request) {
	msg, failed := readMessage(w, r)
	if failed != nil {
		e.fail(w, r, nil, failed)
		return
	}
	if failed := e.serveMessage(w, r, msg); failed != nil {
		e.fail(w, r, msg.single().id, failed)
	}
}

func (e *endpoint) serveMessage(w http.ResponseWriter, r *http.Request, msg message) *rpcError {
	from := e.senderOf(r)
	who, failed := e.admitHTTP(r, msg, from)
	if failed != nil {
		return failed
	}
	if failed = checkHeaders(r, msg); failed != nil {
		return failed
	}
	if failed = e.keepSession(w, r, msg.single()); failed != nil {
		return failed
	}
	if msg.single().isListen() {
		sub, failed := e.listen(msg.single())
		if failed == nil {
			stream(w, r, sub)
		}
		return failed
	}
	from.applyCancellations(msg)
	ctx, done := from.track(r.Context(), msg.single())
	defer done()
	buf := replyBuffers.get()
	defer replyBuffers.put(buf)
	ahead := eventsFor(w, r, msg.single(), from)
	buf.bytes, failed = e.reply(ctx, msg, from, who, buf.bytes)
	switch web.RetryAfter(w, int(from.retryAfter.Load())); {
	case ahead != nil && ahead.started:
		_ = ahead.send(buf.bytes) // a client that has gone needs no answer
	case failed != nil:
		return failed
	case len(buf.bytes) == 0:
		w.WriteHeader(http.StatusAccepted)
	default:
		writeJSON(w, http.StatusOK, buf.bytes)
	}
	return nil
}

func readMessage(w http.ResponseWriter, r *http.Request) (message, *rpcError) {
	if !web.IsJSON(r) {
		return message{}, refusal(http.StatusUnsupportedMediaType, codeNotJSON, "Send Content-Type: application/json.")
	}
	buf := bodyBuffers.get()
	defer bodyBuffers.put(buf)
	if failed := readBody(w, r, buf); failed != nil {
		return message{}, failed
	}
	return parseMessage(buf.bytes), nil
}

func readBody(w http.ResponseWriter, r *http.Request, buf *buffer) *rpcError {
	if r.ContentLength > maxMessageBytes {
		return tooLarge()
	}
	body := bytes.NewBuffer(buf.bytes)
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxMessageBytes))
	buf.bytes = body.Bytes()
	switch _, isTooLarge := errors.AsType[*http.MaxBytesError](err); {
	case isTooLarge:
		return tooLarge()
	case errors.Is(err, room.ErrFull):
		return stoppedBy(room.ErrFull)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return refusal(http.StatusRequestTimeout, codeBodyCutShort, "The body stalled, or did not arrive within %v.", web.TransferTimeout)
	case err != nil:
		return refusal(http.StatusBadRequest, codeBodyCutShort, "The body broke off.")
	}
	return nil
}

func (e *endpoint) fail(w http.ResponseWriter, r *http.Request, id value.Value, failed *rpcError) {
	switch {
	case failed.status == http.StatusUnauthorized && header(r, "Authorization") != "":
		w.Header().Set("WWW-Authenticate", e.challenge(r)+`, error="invalid_token"`)
	case failed.status == http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", e.challenge(r))
	case failed.needsScope:
		w.Header().Set("WWW-Authenticate", e.challenge(r)+`, error="insufficient_scope"`)
	}
	writeJSON(w, failed.status, failed.appendTo(nil, id))
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	web.AwaitReader(w)
	// One array backs both values, and the names are canonical already.
	values := []string{jsonMediaType, strconv.Itoa(len(body))}
	w.Header()["Content-Type"], w.Header()["Content-Length"] = values[:1:1], values[1:]
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has gone needs no answer
}
