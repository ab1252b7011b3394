package load

import (
	"cmp"
	"slices"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authn/callers"
	"github.com/tranquil/tranquil/internal/declare/document"
	"github.com/tranquil/tranquil/internal/declare/server"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/load/settings"
	"github.com/tranquil/tranquil/internal/surface/rest"
)

const (
	codeSameURI  lint.Code = "TQL-MCP-1007" // two resources or views have one uri
	codeSameName lint.Code = "TQL-MCP-1014" // two tools, two prompts, or two other documents of one kind have one name
)

// The routes of the health checks, which package app serves and no author may take.
const (
	HealthPattern    = "GET /healthz"
	ReadinessPattern = "GET /readyz"
)

func newCatalog(b *base, authn *callers.Resolver, all part, servers server.Set) *action.Catalog {
	observers := slices.Concat(b.rowSecurity.Observers(), b.code.Observers(), all.observers)
	unlisted := map[string]bool{}
	for _, name := range all.unlisted {
		unlisted[name] = true
	}
	catalog := &action.Catalog{
		Name:         b.Settings.Name.Value,
		Main:         &action.Server{Instructions: b.Settings.MCP.Instructions.Value, Identify: authn.Identify, Unlisted: unlisted},
		Routes:       slices.Concat(all.ownRoutes, all.routes),
		ClosedRoutes: all.closedRoutes,
		Actions:      all.actions,
		Pipeline:     &action.Pipeline{Log: b.Log, Limits: b.limits, Observers: observers},
	}
	if b.desk.IsOffered() {
		catalog.Answers = b.desk
	}
	for _, a := range all.main {
		catalog.Main.Add(a)
	}
	for _, s := range servers {
		catalog.Named = append(catalog.Named, s.Server)
	}
	return catalog
}

// finishCatalog reports the names and routes that clash, and drops the routes that could not be served.
func finishCatalog(b *base, catalog *action.Catalog) {
	reportClashes(catalog, b.findings)
	catalog.Main.Sort()
	checkPortable(b, catalog)
	catalog.Routes = rest.Conflicts(catalog.Routes, reservedPatterns(b.Settings, catalog), b.findings)
	if b.Instrument != nil {
		b.Instrument(catalog)
	}
}

func reservedPatterns(s *settings.Settings, catalog *action.Catalog) []string {
	patterns := []string{HealthPattern, ReadinessPattern}
	if s.ServesMCP() {
		patterns = append(patterns, s.MCP.Path.Value)
		for _, named := range catalog.Named {
			patterns = append(patterns, s.MCP.Path.Value+"/"+named.Name)
		}
	}
	return patterns
}

// reportClashes reports each action that has the URI or the name of an earlier one, and so would be hidden by it.
func reportClashes(catalog *action.Catalog, findings *lint.Findings) {
	type name struct {
		kind action.Kind
		text string
	}
	first := map[name]*action.Action{}
	isFirst := func(a *action.Action, key name, code lint.Code, what string) bool {
		earlier := first[key]
		if key.text == "" || earlier == nil {
			first[key] = a
			return true
		}
		findings.Errorf(a.Pos, code, "the %s %q is declared here and in %s", what, key.text, cmp.Or(earlier.Pos.File, "Go"))
		return false
	}
	for _, a := range catalog.Actions {
		if isFirst(a, name{text: document.ShapeOf(a.URI)}, codeSameURI, "uri") &&
			(a.Model == "" || slices.Contains(catalog.Main.Tools, a)) {
			isFirst(a, name{a.Kind, a.Name}, codeSameName, string(a.Kind))
		}
	}
}
