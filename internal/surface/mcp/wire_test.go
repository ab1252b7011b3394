package mcp_test

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/surface/mcp"
	"github.com/tranquil/tranquil/internal/value"
)

const (
	modern   = "2026-07-28"
	envelope = `"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}`
)

func (s *shop) handler(options mcp.Options) *http.ServeMux {
	options.Path, options.PublicURL = cmp.Or(options.Path, "/mcp"), cmp.Or(options.PublicURL, "https://shop.example")
	options.Version = "1.2.3"
	mux := http.NewServeMux()
	mcp.Register(mux, s.Catalog, options)
	return mux
}

// wire sends requests to a handler exactly as they are written.
type wire struct {
	*shop
	t       *testing.T
	mux     *http.ServeMux
	path    string
	headers []string
}

func newWire(t *testing.T, options mcp.Options) wire {
	t.Helper()
	s := newShop()
	return wire{shop: s, t: t, mux: s.handler(options), path: "/mcp"}
}

func (w wire) at(path string) wire {
	w.path = path
	return w
}

// with sets headers, as names and values. An empty value removes one.
func (w wire) with(headers ...string) wire {
	w.headers = append(w.headers[:len(w.headers):len(w.headers)], headers...)
	return w
}

func (w wire) as(token string) wire { return w.with("Authorization", "Bearer "+token) }

func (w wire) request(verb, body string, defaults ...string) *http.Request {
	r := httptest.NewRequestWithContext(w.t.Context(), verb, w.path, strings.NewReader(body))
	headers := append(append([]string{"Content-Type", "application/json", "Accept", "application/json, text/event-stream"}, defaults...), w.headers...)
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i+1] == "" {
			r.Header.Del(headers[i])
		}
	}
	return r
}

func (w wire) serve(r *http.Request) reply {
	recorder := httptest.NewRecorder()
	w.mux.ServeHTTP(recorder, r)
	return reply{t: w.t, status: recorder.Code, header: recorder.Header(), body: recorder.Body.String()}
}

func (w wire) send(verb, body string) reply { return w.serve(w.request(verb, body)) }
func (w wire) post(body string) reply       { return w.send(http.MethodPost, body) }

// rpc sends a well-formed modern request. Its params are the members of an object, and meta those of _meta.
func (w wire) rpc(method, params string, meta ...string) reply {
	named := parse("{" + params + "}")
	return w.serve(w.request(http.MethodPost, modernRequest(1, method, params, meta...),
		"MCP-Protocol-Version", modern, "Mcp-Method", method, "Mcp-Name", cmp.Or(named.Text("name"), named.Text("uri"))))
}

func (w wire) call(tool string, meta ...string) reply {
	return w.rpc("tools/call", `"name":"`+tool+`"`, meta...)
}

func modernRequest(id int, method, params string, meta ...string) string {
	if params != "" {
		params += ","
	}
	return legacyRequest(id, method, params+`"_meta":{`+strings.Join(append(meta, envelope), ",")+"}")
}

func legacyRequest(id int, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`, id, method, params)
}

func legacyCall(id int, tool string) string {
	return legacyRequest(id, "tools/call", `"name":"`+tool+`"`)
}

func cancellation(id int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, id)
}

func batch(messages ...string) string { return "[" + strings.Join(messages, ",") + "]" }

const initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`

type reply struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

const absent = "absent"

// get is the JSON at a path such as result.tools.0.name. A * gathers the rest of the path from each item.
func (r reply) get(path string) string {
	r.t.Helper()
	parsed, err := value.Parse([]byte(r.body))
	if err != nil {
		r.t.Fatalf("the reply %d %q is not JSON: %v", r.status, r.body, err)
	}
	return jsonAt(parsed, strings.FieldsFunc(path, func(c rune) bool { return c == '.' }))
}

func jsonAt(v value.Value, steps []string) string {
	if len(steps) == 0 {
		return string(value.AppendJSON(nil, v))
	}
	switch v := v.(type) {
	case value.Object:
		if inner, found := v.Lookup(steps[0]); found {
			return jsonAt(inner, steps[1:])
		}
	case value.List:
		if index, err := strconv.Atoi(steps[0]); err == nil && index < len(v) {
			return jsonAt(v[index], steps[1:])
		} else if steps[0] == "*" {
			items := make([]string, len(v))
			for i, item := range v {
				items[i] = jsonAt(item, steps[1:])
			}
			return strings.Join(items, " ")
		}
	}
	return absent
}

// is checks the status, and pairs of a path and the JSON there.
func (r reply) is(status int, pairs ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Errorf("status %d, want %d: %.300s", r.status, status, r.body)
	}
	for i := 0; i < len(pairs); i += 2 {
		if got := r.get(pairs[i]); got != pairs[i+1] {
			r.t.Errorf("%s is %s, want %s, in %.600s", pairs[i], got, pairs[i+1], r.body)
		}
	}
	return r
}

func (r reply) ok(pairs ...string) reply {
	r.t.Helper()
	return r.is(http.StatusOK, pairs...)
}

func (r reply) refused(status int, code string) reply {
	r.t.Helper()
	return r.is(status, "error.data.code", `"TQL-MCP-`+code+`"`).mentions(`"message":"TQL-MCP-` + code)
}

func (r reply) toolError(code string) reply {
	r.t.Helper()
	return r.ok("result.isError", "true", "result.structuredContent", absent).mentions(`{\"error\":{\"code\":\"` + code + `\"`)
}

func (r reply) challenged() reply {
	r.t.Helper()
	if got := r.header.Get("WWW-Authenticate"); !strings.HasPrefix(got, `Bearer resource_metadata="https://shop.example/`) {
		r.t.Errorf("WWW-Authenticate is %q", got)
	}
	return r.is(http.StatusUnauthorized, "error.data.error.code", `"unauthenticated"`)
}

func (r reply) mentions(text string) reply {
	r.t.Helper()
	if !strings.Contains(r.body, text) {
		r.t.Errorf("%s is not in %.600s", text, r.body)
	}
	return r
}

func (r reply) hides(text string) {
	r.t.Helper()
	if strings.Contains(r.body, text) {
		r.t.Errorf("%s is in %.600s", text, r.body)
	}
}

func (r reply) has(name, want string) reply {
	r.t.Helper()
	if got := r.header.Get(name); got != want {
		r.t.Errorf("%s is %q, want %q", name, got, want)
	}
	return r
}

// logged checks that one line has been logged since the last look, and what it holds.
func (w wire) logged(pairs ...string) {
	w.t.Helper()
	lines := w.log.take()
	if len(lines) != 1 {
		w.t.Fatalf("%d lines were logged, want 1: %q", len(lines), lines)
	}
	reply{t: w.t, body: lines[0]}.is(0, pairs...)
}
