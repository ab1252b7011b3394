package rest

import (
	"net/http"
	"strings"

	"github.com/tranquil/tranquil/internal/fault"
)

// AnythingElse is the pattern that takes a request for which there is no route.
const AnythingElse = "/"

var methods = []string{http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

// serveUnmatched gives the mux's own 404 and 405 the shape of every other error.
func (s *surface) serveUnmatched(mux *http.ServeMux, w http.ResponseWriter, r *http.Request) {
	shared, allowed := s.shareWithOrigin(w, r), methodsAt(mux, r)
	switch {
	case allowed == nil:
		WriteError(w, fault.New(fault.NotFound, "There is nothing at this path. /openapi.json lists the routes."))
	case shared && r.Method == http.MethodOptions:
		answerPreflight(w, r, allowed)
	default:
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		write(w, http.StatusMethodNotAllowed, jsonType, fault.New(fault.NotFound, "This path takes only %s.", w.Header().Get("Allow")).JSON())
	}
}

func methodsAt(mux *http.ServeMux, r *http.Request) (allowed []string) {
	for _, method := range methods {
		if _, pattern := mux.Handler(&http.Request{Method: method, Host: r.Host, URL: r.URL}); pattern != AnythingElse {
			allowed = append(allowed, method)
		}
	}
	return allowed
}
