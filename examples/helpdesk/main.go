// Command helpdesk is a Go service that embeds a Tranquil app under /agent.
//
//	go run .                         serves it on 127.0.0.1:8080
//	go run . lint --app app          runs any tranquil command, with the service's additions
package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/tranquil/tranquil"
)

const address = "127.0.0.1:8080"

//go:embed app/tranquil.yml app/models app/migrations
var embedded embed.FS

func main() {
	added := additions(func(ticket any) { log.Printf("ticket %v has a new reply", ticket) })
	if len(os.Args) > 1 {
		os.Exit(tranquil.Main(added...))
	}
	if err := serve(added); err != nil {
		log.Fatal(err)
	}
}

func serve(added []tranquil.Addition) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	app, err := open(ctx, tranquil.Config{}, added)
	if err != nil {
		return err
	}
	server := &http.Server{Addr: address, Handler: routes(app, "http://"+address), ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { _ = server.Shutdown(context.Background()) })
	log.Printf("MCP is at http://%s/agent/mcp", address)
	if err = server.ListenAndServe(); errors.Is(err, http.ErrServerClosed) {
		err = nil
	}
	return errors.Join(err, app.Close())
}

func open(ctx context.Context, config tranquil.Config, added []tranquil.Addition) (_ *tranquil.App, err error) {
	if config.Files, err = fs.Sub(embedded, "app"); err != nil {
		return nil, err
	}
	return tranquil.Open(ctx, config, added...)
}

func routes(app *tranquil.App, origin string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "The service's own home page.") })
	mux.Handle("/agent/", app.Handler(origin+"/agent"))
	return mux
}

// logins stands for the service's own store of sessions.
var logins = map[string]*tranquil.User{
	"demo-customer": {Subject: "ada"},
	"demo-agent":    {Subject: "sam", Roles: []string{"agent"}},
}

func authenticate(_ context.Context, token string) (*tranquil.User, error) { return logins[token], nil }
