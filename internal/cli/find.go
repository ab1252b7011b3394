package cli

import (
	"fmt"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/lint"
)

func findServer(catalog *action.Catalog, name string) (*action.Server, error) {
	if server := catalog.Server(name); server != nil {
		return server, nil
	}
	var names []string
	for _, server := range catalog.Named {
		names = append(names, server.Name)
	}
	return nil, fmt.Errorf("the app has no server %q (%s)", name, lint.Suggestion(name, names))
}

func findTool(tools []*action.Action, name string) (*action.Action, error) {
	var names []string
	for _, tool := range tools {
		if tool.Name == name {
			return tool, nil
		}
		names = append(names, tool.Name)
	}
	return nil, fmt.Errorf("there is no tool %q (%s)", name, lint.Suggestion(name, names))
}
