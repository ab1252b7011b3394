package main

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/tranquil/tranquil"
	"github.com/tranquil/tranquil/internal/db/dbtest"
)

func TestATicketFromStartToEnd(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		t.Setenv("DATABASE_URL", d.URL)
		notified := 0
		app, err := open(t.Context(), tranquil.Config{Log: slog.New(slog.DiscardHandler)}, additions(func(any) { notified++ }))
		if err != nil {
			t.Fatal(err)
		}
		defer app.Close()
		service := routes(app, "http://"+address)
		for _, step := range []struct{ token, tool, arguments, want string }{
			{"demo-customer", "tickets_create", `{"subject":"The lamp flickers"}`, `"source":"mcp"`},
			{"demo-agent", "inbox", `{}`, `{"tickets":[{"id":1,"subject":"The lamp flickers","replies":0}]}`},
			{"demo-customer", "resolve_ticket", `{"ticket":1,"answer":"Never mind."}`, "forbidden"},
			{"demo-agent", "resolve_ticket", `{"ticket":1,"answer":"Change the bulb."}`, `{"status":"closed"}`},
			{"demo-customer", "replies_list", `{}`, "Change the bulb."},
			{"demo-customer", "replies_create", `{"ticket_id":1,"body":"Thanks"}`, "The ticket is closed."},
		} {
			request := httptest.NewRequest(http.MethodPost, "/agent/mcp", strings.NewReader(
				`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+step.tool+`","arguments":`+step.arguments+`}}`))
			request.Header.Set("Content-Type", "application/json")
			request.Header.Set("Authorization", "Bearer "+step.token)
			reply := httptest.NewRecorder()
			if service.ServeHTTP(reply, request); !strings.Contains(reply.Body.String(), step.want) {
				t.Errorf("%s as %s: want %s in %s", step.tool, step.token, step.want, reply.Body)
			}
		}
		if notified != 1 {
			t.Errorf("notified %d times of one reply", notified)
		}
	})
}

func TestTheCommandsSeeTheAdditions(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		t.Setenv("DATABASE_URL", d.URL)
		defer func(args []string) { os.Args = args }(os.Args)
		for _, command := range []string{"lint", "test", "govern"} {
			os.Args = []string{"helpdesk", command, "--app", "app"}
			if status := tranquil.Main(additions(func(any) { t.Errorf("%s had a side effect", command) })...); status != 0 {
				t.Errorf("%s exited with %d", command, status)
			}
		}
	})
}
