package mcp

import (
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

// maxCompletions is the most that the protocol allows in one answer.
const maxCompletions = 100

// completed is the prompt or resource whose argument a request asks about, or nil.
func (s *server) completed(x exchange) *action.Action {
	ref, _ := objectOf(x.params, "ref")
	switch textOf(ref, "type") {
	case "ref/prompt":
		return findByName(s.offered.Prompts, textOf(ref, "name"))
	case "ref/resource":
		uri := textOf(ref, "uri")
		if at := slices.IndexFunc(s.offered.Resources, func(a *action.Action) bool { return a.URI == uri }); at >= 0 {
			return s.offered.Resources[at]
		}
	}
	return nil
}

// complete offers the enum values that begin with what has been typed, in any letter case.
func (s *server) complete(x exchange, dst []byte) ([]byte, *rpcError) {
	target := s.completed(x)
	if target == nil {
		return nil, badParams("ref names no prompt or resource template of this server.")
	}
	if err := target.Gate(x.who); err != nil {
		return nil, s.readFailed(x, fault.From(err))
	}
	argument, _ := objectOf(x.params, "argument")
	name, typed := textOf(argument, "name"), strings.ToLower(argument.Text("value"))
	if name == "" {
		return nil, badParams("argument needs a name.")
	}
	offers := value.List{}
	if field := target.InputFor(x.who).For(x.who).Find(name); field != nil {
		for _, option := range field.Enum {
			if offer := value.String(option); strings.HasPrefix(strings.ToLower(offer), typed) {
				offers = append(offers, value.Text(offer))
			}
		}
	}
	return appendMembers(dst, object("completion", value.Object{
		member("values", offers[:min(len(offers), maxCompletions)]),
		member("total", value.Int(len(offers))),
		member("hasMore", value.Bool(len(offers) > maxCompletions)),
	})), nil
}
