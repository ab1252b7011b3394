package apptest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/tranquil/tranquil/internal/fault"
)

// Client calls a Server as one caller. JSON goes in and comes out as text.
type Client struct {
	server *Server
	Token  string
	// Path is that of the MCP endpoint.
	Path   string
	Header http.Header
}

// At is the client at another MCP endpoint.
func (c Client) At(path string) Client {
	c.Path = path
	return c
}

// With is the client with one more header on each request.
func (c Client) With(name, text string) Client {
	if c.Header = c.Header.Clone(); c.Header == nil {
		c.Header = http.Header{}
	}
	c.Header.Set(name, text)
	return c
}

// HTTP sends a request, with a JSON body if there is one.
func (c Client) HTTP(method, path, body string) (status int, reply string) {
	request := httptest.NewRequestWithContext(c.server.tb.Context(), method, Address+path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for name, texts := range c.Header {
		request.Header[name] = texts
	}
	recorder := httptest.NewRecorder()
	c.server.Handler.ServeHTTP(recorder, request)
	return recorder.Code, recorder.Body.String()
}

// RPC sends one MCP request, and gives the whole reply.
func (c Client) RPC(method, params string) (status int, reply string) {
	return c.With("MCP-Protocol-Version", "2025-11-25").
		HTTP(http.MethodPost, c.Path, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params))
}

// Result decodes the result of an MCP request that must have one.
func Result[T any](c Client, method, params string) T {
	c.server.tb.Helper()
	var reply struct{ Result *T }
	status, body := c.RPC(method, params)
	if err := json.Unmarshal([]byte(body), &reply); err != nil || reply.Result == nil {
		c.server.tb.Fatalf("%s %s: status %d, %s", method, params, status, body)
	}
	return *reply.Result
}

// Tools names the tools that are listed.
func (c Client) Tools() []string {
	c.server.tb.Helper()
	names := []string{}
	for _, tool := range Result[struct{ Tools []struct{ Name string } }](c, "tools/list", "{}").Tools {
		names = append(names, tool.Name)
	}
	return names
}

// Try calls a tool, and gives the text of its result or error, with the error's code.
func (c Client) Try(tool, arguments string) (text string, code fault.Code) {
	c.server.tb.Helper()
	result := Result[struct {
		IsError bool
		Content [1]struct{ Text string }
	}](c, "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
	text = result.Content[0].Text
	var failure struct{ Error fault.Error }
	if result.IsError {
		if err := json.Unmarshal([]byte(text), &failure); err != nil {
			c.server.tb.Fatalf("%s: an error that is not JSON: %s", tool, text)
		}
	}
	return text, failure.Error.Code
}

// Call gives the result of a call that must succeed.
func (c Client) Call(tool, arguments string) string {
	c.server.tb.Helper()
	text, code := c.Try(tool, arguments)
	if code != "" {
		c.server.tb.Fatalf("%s %s failed: %s\nlog:\n%s", tool, arguments, text, c.server.Log())
	}
	return text
}

// Expect calls a tool, and requires exactly this result.
func (c Client) Expect(tool, arguments, want string) {
	c.server.tb.Helper()
	if got := c.Call(tool, arguments); got != want {
		c.server.tb.Errorf("%s %s\n got %s\nwant %s", tool, arguments, got, want)
	}
}

// Refused gives the error of a call that must fail with this code.
func (c Client) Refused(want fault.Code, tool, arguments string) string {
	c.server.tb.Helper()
	text, code := c.Try(tool, arguments)
	if code != want {
		c.server.tb.Errorf("%s %s: want the error %s, got %s", tool, arguments, want, text)
	}
	return text
}
