package load

import (
	"cmp"
	"slices"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/lint"
)

const (
	codeManyTools lint.Code = "TQL-MCP-1022" // (warning) an endpoint has more tools than some clients take
	codeLongName  lint.Code = "TQL-MCP-1023" // (warning) a tool's name and its server's are together longer than some clients take

	// portableToolCount is the most tools that every known client accepts.
	portableToolCount = 40
	// portableNameLength is the same for the characters of a tool's name and its server's, which such clients join.
	portableNameLength = 60
)

// compactIfCrowded chooses the style of an app that names none. If the endpoint would be crowded, it lists the compact tools
// in place of the models' own. Those can still be called, so that adding a model breaks no suite and no script.
func compactIfCrowded(b *base, own []*action.Action, compact func() []*action.Action, main []*action.Action) (p part) {
	tools := slices.DeleteFunc(slices.Clone(main), func(a *action.Action) bool { return a.Kind != action.Tool })
	if b.Settings.MCP.Style != "" || len(tools) < portableToolCount {
		return p
	}
	shared := compact()
	isTaken := func(a *action.Action) bool {
		return slices.ContainsFunc(tools, func(other *action.Action) bool { return other.Name == a.Name })
	}
	if len(shared) >= len(own) || slices.ContainsFunc(shared, isTaken) {
		return p
	}
	b.findings.Warnf(b.Settings.File.Start(), codeManyTools,
		"the endpoint would have %d tools, and some clients take only %d, so it lists the models in the compact style",
		len(tools), portableToolCount).Hintf("to choose, set mcp.style to compact or to tools")
	for _, tool := range shared {
		p.add(b.stopped.wrap(tool), true)
	}
	for _, tool := range own {
		p.unlisted = append(p.unlisted, tool.Name)
	}
	return p
}

// checkPortable warns of what some clients would refuse in an endpoint's tools.
func checkPortable(b *base, catalog *action.Catalog) {
	if count := len(catalog.Main.Tools) - len(catalog.Main.Unlisted); count > portableToolCount {
		b.findings.Warnf(b.Settings.File.Start(), codeManyTools,
			"the endpoint has %d tools, and some clients take only %d", count, portableToolCount).
			Hintf("set mcp.style to compact, or share the tools out among named servers")
	}
	for _, server := range append([]*action.Server{catalog.Main}, catalog.Named...) {
		name := cmp.Or(server.Name, catalog.Name)
		for _, tool := range server.Tools {
			if length := len(name) + len(tool.Name); length > portableNameLength && !server.Unlisted[tool.Name] {
				b.findings.Warnf(cmp.Or(tool.Pos, b.Settings.File.Start()), codeLongName,
					"the tool %s and its server %q have names of %d characters together, and some clients take only %d",
					tool.Name, name, length, portableNameLength).Hintf("shorten either; a model's tools take mcp.toolPrefix")
			}
		}
	}
}
