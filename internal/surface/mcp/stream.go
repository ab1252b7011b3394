package mcp

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/tranquil/tranquil/internal/surface/web"
)

const eventsMediaType = "text/event-stream"

// wantsOnlyEvents knows the GET with which a client of 2025 listens. One that would also take JSON
// is a probe, and gets its 405.
func wantsOnlyEvents(r *http.Request) bool {
	accept := strings.ToLower(header(r, "Accept"))
	return strings.Contains(accept, eventsMediaType) && !strings.Contains(accept, jsonMediaType) &&
		header(r, headerVersion) != modernVersion
}

func (e *endpoint) get(w http.ResponseWriter, r *http.Request) *rpcError {
	if failed := e.admitBodiless(w, r); failed != nil {
		return failed
	}
	sub, failed := e.subscribeToAll()
	if failed == nil {
		stream(w, r, sub)
	}
	return failed
}

// stream runs a subscription as server-sent events.
func stream(w http.ResponseWriter, r *http.Request, sub *subscription) {
	w.Header().Set("Content-Type", eventsMediaType)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no")
	control := http.NewResponseController(w)
	sub.run(r.Context(), nil, func(message []byte) error {
		web.AwaitReader(w) // which waits for longer than keepAliveInterval
		event := []byte(":\n\n")
		if message != nil {
			event = fmt.Appendf(nil, "event: message\ndata: %s\n\n", message)
		}
		if _, err := w.Write(event); err != nil {
			return err
		}
		return control.Flush()
	})
}
