// Command tranquil serves an application's SQL data to AI agents, over MCP and REST.
package main

import (
	"os"

	"github.com/tranquil/tranquil/internal/cli"
)

func main() { os.Exit(cli.Main()) }
