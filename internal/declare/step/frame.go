// Package step holds what documents and operations have in common: sources that read, checks, and
// steps that write, each able to use what came before it.
package step

import (
	"slices"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/value"
)

// paramsNames are the spellings of a call's bound arguments.
var paramsNames = []string{"params", "query", "body"}

// Frame is what the expressions of one run see. A transaction that is run again needs a new one.
type Frame struct {
	Caller *caller.Caller
	Params value.Object
	// Published holds each source by its name, and whatever else the declaration adds to the scope.
	Published value.Object
	// Steps holds what each step so far has published, by its id.
	Steps value.Object
}

// NewFrame starts a run of a call.
func NewFrame(call *action.Call) *Frame { return &Frame{Caller: call.Caller, Params: call.Params} }

// Lookup gives the value of a name in a Compiler's scope.
func (f *Frame) Lookup(name string) value.Value {
	if slices.Contains(paramsNames, name) {
		return f.Params
	}
	if name == "steps" {
		return f.Steps
	}
	if published, found := f.Published.Lookup(name); found {
		return published
	}
	return f.Caller.Lookup(name)
}
