package host_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/tranquil/tranquil/host"
)

func ExampleClient() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { // stands for the app
		fmt.Println(r.Method, r.URL.Path)
		fmt.Fprint(w, `{"id":"s1","token":"tqs_…"}`)
	}))
	defer server.Close()

	ctx, desk := context.Background(), &host.Client{URL: server.URL + "/mcp/support", Key: "tqk_…"}
	session, err := desk.Start(ctx, host.Terms{Object: "42", TTL: 10 * time.Minute})
	if err != nil {
		fmt.Println(err)
		return
	}
	// The agent works at session.URL with session.Token, for customer 42 alone.
	if err := desk.End(ctx, session.ID); err != nil {
		fmt.Println(err)
	}
	// Output:
	// POST /mcp/support/sessions
	// DELETE /mcp/support/sessions/s1
}
