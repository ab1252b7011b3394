// Package lint collects what is wrong with an app's files, so that the author learns all of it at
// once, each finding with its place.
package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Code names a kind of finding, as TQL-AREA-NNNN. Each is listed in docs/codes.md.
type Code string

// Severity says whether a finding stops the app from serving.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one mistake or doubt.
type Finding struct {
	Pos
	Severity Severity `json:"severity"`
	Code     Code     `json:"code"`
	Message  string   `json:"message"`
	Hint     string   `json:"hint,omitempty"`
}

// Hintf tells the author how to mend the finding.
func (f *Finding) Hintf(format string, args ...any) { f.Hint = fmt.Sprintf(format, args...) }

// Suggest hints at the known name that is nearest to an unknown one, or else lists them all.
func (f *Finding) Suggest(unknown string, known []string) { f.Hint = Suggestion(unknown, known) }

// String is the finding on one line, as `file:line:column: severity CODE message (hint)`.
func (f Finding) String() string {
	line := fmt.Sprintf("%s: %s %s %s", f.Pos, f.Severity, f.Code, f.Message)
	if f.Hint != "" {
		line += " (" + f.Hint + ")"
	}
	return strings.ReplaceAll(line, "\n", " ")
}

// Findings collects findings. The zero value is empty. It is not safe for concurrent use.
type Findings struct {
	list   []*Finding
	errors int
}

// Errorf adds an error, and returns it so that a hint can follow.
func (f *Findings) Errorf(pos Pos, code Code, format string, args ...any) *Finding {
	return f.Add(Finding{Pos: pos, Severity: Error, Code: code, Message: fmt.Sprintf(format, args...)})
}

// Warnf adds a warning, and returns it so that a hint can follow.
func (f *Findings) Warnf(pos Pos, code Code, format string, args ...any) *Finding {
	return f.Add(Finding{Pos: pos, Severity: Warning, Code: code, Message: fmt.Sprintf(format, args...)})
}

// Add adds a finding that was made elsewhere.
func (f *Findings) Add(finding Finding) *Finding {
	if finding.Severity == Error {
		f.errors++
	}
	f.list = append(f.list, &finding)
	return &finding
}

// Errors counts the errors so far. Comparing two counts tells whether a step added one.
func (f *Findings) Errors() int { return f.errors }

// List gives each distinct finding once, in the order of their places.
func (f *Findings) List() []Finding {
	list := make([]Finding, len(f.list))
	for i, finding := range f.list {
		list[i] = *finding
	}
	slices.SortFunc(list, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column),
			cmp.Compare(a.Code, b.Code), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(list)
}

// String is every finding, one to a line.
func (f *Findings) String() string {
	var lines strings.Builder
	for _, finding := range f.List() {
		lines.WriteString(finding.String() + "\n")
	}
	return lines.String()
}
