package mcp_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/surface/mcp"
)

// FuzzPost holds that any body gets a well-formed answer, and that none breaks the server or reaches
// what its sender may not use.
func FuzzPost(f *testing.F) {
	for _, seed := range []string{
		"", "[]", "[[]]", `{"jsonrpc":"2.0","id":1e400,"method":"ping"}`, `{"jsonrpc":"2.0","id":"\ud800"}`,
		initialized, cancellation(1), legacyRequest(1, "initialize", `"protocolVersion":5`),
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":[{}]}}`,
		batch(legacyCall(1, "write"), legacyCall(1, "refund"), "null"),
		legacyRequest(1, "tools/call", `"name":"echo","arguments":"{\"n\":\"1\"}","_meta":{"tranquil/recover":[]}`),
		legacyRequest(1, "resources/read", `"uri":"shop://orders/%00.text.long"`),
		legacyRequest(1, "resources/read", `"uri":"shop://wages"`),
		legacyRequest(1, "prompts/get", `"name":"greet","arguments":{"id":{}}`),
		legacyRequest(1, "completion/complete", `"ref":{"type":"ref/prompt","name":"greet"},"argument":{"name":"tone","value":[]}`),
		modernRequest(1, "tools/list", `"cursor":{}`),
	} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	s := newShop()
	close(s.release)
	s.Main.Tools[5].Run = fixed("{}")
	mux := s.handler(mcp.Options{})
	f.Fuzz(func(t *testing.T, body string, isModern bool) {
		defer s.log.take()
		w := wire{shop: s, t: t, mux: mux, path: "/mcp"}.as("guest")
		if isModern {
			w = w.with("MCP-Protocol-Version", modern, "Mcp-Method", "tools/list")
		}
		switch got := w.post(body); {
		case got.status == http.StatusAccepted && got.body == "":
		case got.status >= http.StatusInternalServerError || !json.Valid([]byte(got.body)) || strings.Contains(got.body, "\n"):
			t.Errorf("the reply is %d %q", got.status, got.body)
		case strings.Contains(got.body, `"structuredContent":{"key"`) || strings.Contains(got.body, `"text":"{\"sum\":1}"`):
			t.Errorf("a guest got %s", got.body)
		}
	})
}
