package app

import (
	"cmp"
	"slices"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/declare/document"
	"github.com/tranquil/tranquil/internal/lang/view/page"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/value"
)

const codeDanglingView lint.Code = "TQL-MCP-1012" // a tool's ui names no view

// linkViews ties each tool to the view that it names, and adds the built-in views that are in use.
func (c *compiler) linkViews() {
	views := map[string]*action.Action{}
	known := slices.Clone(page.BuiltinNames)
	users := map[string][]*action.Action{}
	for _, a := range c.Catalog.Actions {
		if a.Kind == action.View {
			views[a.URI], known = a, append(known, a.URI)
		} else if a.ViewURI != "" {
			users[a.ViewURI] = append(users[a.ViewURI], a)
		}
	}
	for _, name := range page.BuiltinNames {
		if tools := users[name]; tools != nil {
			views[name] = document.BuiltinView(name)
			views[name].Gate = gateOfAny(tools)
			c.add(views[name], false)
		}
	}
	main := c.Catalog.Main
	for name, tools := range users {
		for _, tool := range tools {
			view := views[name]
			if view == nil {
				c.findings.Errorf(cmp.Or(tool.ViewPos, tool.Pos), codeDanglingView, "the ui %q of %s is not a declared view", name, tool.Name).Suggest(name, known)
				continue
			}
			tool.ViewURI = view.URI
			tool.Meta.Set("ui", value.Object{{Name: "resourceUri", Value: value.Text(view.URI)}})
			if slices.Contains(main.Tools, tool) && !slices.Contains(main.Resources, view) {
				main.Add(view) // a tool's view goes with it
			}
		}
	}
}

// gateOfAny lets in whoever may use one of the tools, so that a view makes no app public.
func gateOfAny(tools []*action.Action) func(*caller.Caller) error {
	return func(who *caller.Caller) (refusal error) {
		for _, tool := range tools {
			if refusal = tool.Gate(who); refusal == nil {
				break
			}
		}
		return refusal
	}
}
