package main

import (
	"context"
	"os"

	"github.com/tranquil/tranquil"
)

type search struct {
	Word string `json:"word" doc:"What to look for."`
}

type found struct {
	Notes []string `json:"notes"`
}

var matching = tranquil.NewQuery[search, string](`SELECT body FROM notes WHERE body LIKE '%' || /* word */ 'milk' || '%'`)

func find(ctx context.Context, db tranquil.DB, in search) (found, error) {
	notes, err := matching.All(ctx, db, in)
	return found{notes}, err
}

func main() {
	os.Exit(tranquil.Main(tranquil.ReadTool(tranquil.Tool{
		Name:        "find_notes",
		Description: "Find the notes that hold a word.",
		Statements:  []tranquil.Statement{matching},
	}, find)))
}
