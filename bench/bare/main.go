// Command bare serves the benchmark's bare handler: bare ADDRESS DATABASE-URL.
package main

import (
	"context"
	"log"
	"net/http"
	"os"

	"github.com/tranquil/tranquil/bench"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/engines"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: bare ADDRESS DATABASE-URL")
	}
	engine, err := engines.Open(context.Background(), db.Options{URL: os.Args[2]})
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.ListenAndServe(os.Args[1], bench.Bare(engine)))
}
