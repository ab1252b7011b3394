package web

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/expect"
)

func TestNoPartOfAReplyIsLeftBehind(t *testing.T) {
	t.Parallel()
	body := []byte(strings.Repeat("0123456789", 30_000))
	handler := Bounded(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size := r.FormValue("size")
		if r.URL.Path == "/whole" {
			w.Header().Set("Content-Length", size)
		}
		_, _ = w.Write(body[:expect.Must(strconv.Atoi(size))])
		if r.URL.Path == "/stream" {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	}))
	secured := httptest.NewTLSServer(nil) // for its certificate and its client
	secured.Close()
	for scheme, server := range map[string]*http.Server{"http": {Handler: handler}, "https": {Handler: handler, TLSConfig: secured.TLS}} {
		socket := expect.Must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
		go func() { _ = Serve(server, socket) }()
		t.Cleanup(func() { _ = server.Close() })
		for _, size := range []int{1, 2049, 3970, 4095, 4096, 4097, 4126, 5000, 8192, 8193, 70_000, len(body)} {
			for _, call := range []string{"GET /whole", "HEAD /whole", "GET /chunked", "GET /stream"} {
				method, path, _ := strings.Cut(call, " ")
				url := scheme + "://" + socket.Addr().String() + path + "?size=" + strconv.Itoa(size)
				response, err := secured.Client().Do(expect.Must(http.NewRequestWithContext(t.Context(), method, url, nil)))
				expect.NoError(t, err)
				got := expect.Must(io.ReadAll(io.LimitReader(response.Body, int64(size))))
				if _ = response.Body.Close(); method == http.MethodGet && !bytes.Equal(got, body[:size]) {
					t.Errorf("%s %s gave %d bytes, or other ones", method, url, len(got))
				}
			}
		}
	}
}
