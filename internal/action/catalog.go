package action

import (
	"cmp"
	"context"
	"slices"

	"github.com/tranquil/tranquil/internal/caller"
)

// Identify turns credentials into a caller, with the grants that they hold right now. No credentials give an anonymous
// caller; a bad token gives an unauthenticated error. It runs for every call, so an expiry or a revocation takes effect on
// the next one.
type Identify func(context.Context, caller.Credentials) (*caller.Caller, error)

// Catalog is all that an app offers. It never changes: a reload makes a new one.
type Catalog struct {
	// Name is the app's.
	Name string
	// Main is the main MCP endpoint, and Named are the servers below it.
	Main  *Server
	Named []*Server
	// Routes are the HTTP routes.
	Routes []Route
	// ClosedRoutes are http.ServeMux patterns that are answered with 405, unless a route has the same pattern.
	ClosedRoutes []string
	// Actions holds each action that the author declared once, wherever it is offered.
	Actions  []*Action
	Pipeline *Pipeline
	// Answers is nil unless some action MayAsk.
	Answers Answers
	// ReadTask and CancelTask are nil unless an operation has a review. Each takes an invocation_id, and the first gives a Task.
	ReadTask, CancelTask *Action
}

// Server finds a named server, or the main one for an empty name. It is nil if there is none.
func (c *Catalog) Server(name string) *Server {
	if name == "" {
		return c.Main
	}
	for _, server := range c.Named {
		if server.Name == name {
			return server
		}
	}
	return nil
}

// Server is what one MCP endpoint offers. Its lists are sorted: tools and prompts by name, resources
// and views by URI.
type Server struct {
	// Name is empty for the main endpoint.
	Name         string
	Description  string
	Instructions string

	Tools     []*Action
	Resources []*Action
	Prompts   []*Action
	// Unlisted names those of the Tools that can be called, but that no list shows.
	Unlisted map[string]bool

	Identify Identify
	// ToolsOf, if set, replaces Tools for each caller, so that a session keeps the tools that it began with. Such a server
	// serves no anonymous caller, whatever mcp.discovery says.
	ToolsOf func(*caller.Caller) []*Action
}

// Add offers an action in the list for its kind, while the server is being built.
func (s *Server) Add(a *Action) {
	switch a.Kind {
	case Tool:
		s.Tools = append(s.Tools, a)
	case Resource, View:
		s.Resources = append(s.Resources, a)
	case Prompt:
		s.Prompts = append(s.Prompts, a)
	}
}

// Sort puts the lists in order, once all is added.
func (s *Server) Sort() {
	for _, list := range [][]*Action{s.Tools, s.Resources, s.Prompts} {
		slices.SortFunc(list, func(a, b *Action) int { return cmp.Or(cmp.Compare(a.URI, b.URI), cmp.Compare(a.Name, b.Name)) })
	}
}

// IsOfSessions reports whether the server takes only the sessions that it has issued.
func (s *Server) IsOfSessions() bool { return s.ToolsOf != nil }

// ToolsFor gives the tools that a caller can name.
func (s *Server) ToolsFor(who *caller.Caller) []*Action {
	if s.ToolsOf != nil {
		return s.ToolsOf(who)
	}
	return s.Tools
}

// ListedFor is ToolsFor without the Unlisted. Those that pass their gate are the ones to list.
func (s *Server) ListedFor(who *caller.Caller) []*Action {
	if len(s.Unlisted) == 0 {
		return s.ToolsFor(who)
	}
	return slices.DeleteFunc(slices.Clone(s.ToolsFor(who)), func(a *Action) bool { return s.Unlisted[a.Name] })
}

// Route offers an action over HTTP. The action's arguments are the path's parameters, the query's
// and the members of a JSON body.
type Route struct {
	Method string
	// Path is a pattern of http.ServeMux, such as /api/todos/{id}.
	Path   string
	Action *Action
	// Status is the HTTP status of a success. Zero means 200, and 204 sends no body.
	Status int
	// Identify, if set, is used in place of the main server's.
	Identify Identify
	// Previews says that the route takes ?preview=true, as the Call's Preview.
	Previews bool
	// OffersCSV says that the route answers Accept: text/csv, through the Call's WantsCSV.
	OffersCSV bool
}
