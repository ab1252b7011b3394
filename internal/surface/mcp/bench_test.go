package mcp_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/surface/mcp"
)

// discard is a ResponseWriter that costs nothing.
type discard struct{ header http.Header }

func (d discard) Header() http.Header         { return d.header }
func (d discard) WriteHeader(int)             {}
func (d discard) Write(p []byte) (int, error) { return len(p), nil }

// BenchmarkCall measures the surface and the pipeline around a tool whose result is ready: alone, and
// over loopback beside a bare handler that writes the same bytes.
func BenchmarkCall(b *testing.B) {
	const row = `{"id":1042,"number":"A-1042","total":"19.90"}`
	body := modernRequest(1, "tools/call", `"name":"echo","arguments":{"say":"open"}`)
	header := http.Header{
		"Content-Type": {"application/json"}, "Authorization": {"Bearer staff"},
		"Mcp-Protocol-Version": {modern}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"echo"},
	}
	for _, rows := range []int{1, 20, 1000} {
		s := newShop()
		s.Pipeline.Log = slog.New(slog.NewJSONHandler(io.Discard, nil)) // the audit line's cost counts
		s.Main.Tools[0].Run = fixed(`{"rows":` + batch(slices.Repeat([]string{row}, rows)...) + `}`)
		mux, recorder := s.handler(mcp.Options{}), httptest.NewRecorder()
		r := httptest.NewRequestWithContext(b.Context(), http.MethodPost, "/mcp", strings.NewReader(body))
		r.Header = header
		if mux.ServeHTTP(recorder, r); strings.Count(recorder.Body.String(), "A-1042") != 2*rows {
			b.Fatalf("the reply is %.300s", recorder.Body)
		}
		b.Run(fmt.Sprintf("rows=%d/alone", rows), func(b *testing.B) {
			b.ReportAllocs()
			for w := (discard{http.Header{}}); b.Loop(); {
				r.Body = io.NopCloser(strings.NewReader(body))
				mux.ServeHTTP(w, r)
			}
		})
		b.Run(fmt.Sprintf("rows=%d/loopback", rows), func(b *testing.B) { overLoopback(b, mux, header, body) })
		b.Run(fmt.Sprintf("rows=%d/loopback-bare", rows), func(b *testing.B) {
			overLoopback(b, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				w.Header().Set("Content-Type", "application/json")
				w.Header().Set("Content-Length", strconv.Itoa(recorder.Body.Len()))
				_, _ = w.Write(recorder.Body.Bytes())
			}), header, body)
		})
	}
}

func overLoopback(b *testing.B, handler http.Handler, header http.Header, body string) {
	b.Helper()
	server := httptest.NewServer(handler)
	defer server.Close()
	for b.Loop() {
		r, _ := http.NewRequestWithContext(b.Context(), http.MethodPost, server.URL+"/mcp", strings.NewReader(body))
		r.Header = header
		response, err := server.Client().Do(r)
		if err != nil {
			b.Fatal(err)
		}
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
	}
}
