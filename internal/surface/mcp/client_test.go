package mcp_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tranquil/tranquil/internal/surface/mcp"
)

type bearer struct {
	token string
	next  http.RoundTripper
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.next.RoundTrip(r)
}

func overHTTP(t *testing.T, options mcp.Options) (*shop, sdk.Transport) {
	t.Helper()
	s := newShop()
	server := httptest.NewServer(s.handler(options))
	t.Cleanup(server.Close)
	client := &http.Client{Transport: bearer{"staff", server.Client().Transport}}
	return s, &sdk.StreamableClientTransport{Endpoint: server.URL + "/mcp", HTTPClient: client}
}

func overStdio(t *testing.T, options mcp.Options) (*shop, sdk.Transport) {
	t.Helper()
	p := start(t, "", "staff", options)
	t.Cleanup(func() { <-p.exited })
	return p.shop, &sdk.IOTransport{Reader: p.out, Writer: p.in}
}

func TestOfficialClient(t *testing.T) {
	transports := map[string]func(*testing.T, mcp.Options) (*shop, sdk.Transport){
		"http": overHTTP, "stdio": overStdio,
		"stateful": func(t *testing.T, options mcp.Options) (*shop, sdk.Transport) {
			options.Sessions = &memorySessions{}
			return overHTTP(t, options)
		},
	}
	for name, connect := range transports {
		for _, version := range []string{modern, "2025-11-25", "2025-06-18", "2025-03-26"} {
			t.Run(name+"/"+version, func(t *testing.T) {
				changes, heard := mcp.NewChanges(), make(chan struct{}, 1)
				s, transport := connect(t, mcp.Options{Changes: changes})
				client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ClientOptions{
					ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) {
						select {
						case heard <- struct{}{}:
						default:
						}
					},
				})
				session, err := client.Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
				if err != nil {
					t.Fatal(err)
				}
				defer session.Close()
				seen(t)(session.InitializeResult(), nil).ok("protocolVersion", quote(version), "serverInfo.name", `"shop"`)
				useEverything(t, session)
				cancelACall(t, s, session)
				// The client subscribes in the background, and does not say when it has.
				for len(heard) == 0 {
					changes.Notify()
					seen(t)(session.ListTools(t.Context(), nil))
				}
			})
		}
	}
}

// seen turns what the client has decoded back into JSON.
func seen(t *testing.T) func(any, error) reply {
	t.Helper()
	return func(result any, err error) reply {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		body, err := json.Marshal(result)
		if err != nil {
			t.Fatal(err)
		}
		return reply{t: t, status: http.StatusOK, body: string(body)}
	}
}

func useEverything(t *testing.T, session *sdk.ClientSession) {
	t.Helper()
	ctx, got := t.Context(), seen(t)
	got(session.ListTools(ctx, nil)).ok("tools.*.name", allTools)
	got(session.CallTool(ctx, &sdk.CallToolParams{Name: "echo", Arguments: map[string]string{"say": "名"}})).
		ok("structuredContent", `{"say":"名"}`, "content.*.text", quote(`{"say":"名"}`))
	got(session.CallTool(ctx, &sdk.CallToolParams{Name: "echo", Arguments: map[string]int{"typo": 1}})).
		ok("isError", "true", "structuredContent", absent).mentions("typo")
	if _, err := session.CallTool(ctx, &sdk.CallToolParams{Name: "nothing"}); err == nil {
		t.Error("an unknown tool was called")
	}
	got(session.ListResources(ctx, nil)).ok("resources.*.name", `"broken" "latest" "wages" "board"`)
	got(session.ListResourceTemplates(ctx, nil)).ok("resourceTemplates.*.name", `"order" "order-text"`)
	got(session.ReadResource(ctx, &sdk.ReadResourceParams{URI: "shop://orders/名"})).ok("contents.0.text", quote(`{"id":"名"}`))
	got(session.ListPrompts(ctx, nil)).ok("prompts.*.name", `"greet" "review"`)
	got(session.GetPrompt(ctx, &sdk.GetPromptParams{Name: "greet", Arguments: map[string]string{"id": "7"}})).
		ok("messages.0.content.text", `"Be warm to 7.\n"`)
	got(session.Complete(ctx, &sdk.CompleteParams{
		Ref: &sdk.CompleteReference{Type: "ref/prompt", Name: "greet"}, Argument: sdk.CompleteParamsArgument{Name: "tone", Value: "w"},
	})).ok("completion.values", `["warm"]`)
}

func cancelACall(t *testing.T, s *shop, session *sdk.ClientSession) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-s.started
		cancel()
	}()
	_, _ = session.CallTool(ctx, &sdk.CallToolParams{Name: "wait"})
	<-s.cancelled
}
