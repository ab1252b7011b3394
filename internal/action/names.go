package action

import (
	"regexp"
	"unicode/utf8"

	"github.com/tranquil/tranquil/internal/lint"
)

const (
	codeLongDescription lint.Code = "TQL-MCP-1020" // a tool's description is longer than 4,096 characters (a warning above 2,048)

	maxDescription   = 4096
	uncutDescription = 2048
)

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// IsToolName reports whether every client takes a name.
func IsToolName(name string) bool { return toolName.MatchString(name) }

// CheckDescription holds a tool's description to the length that clients take.
func CheckDescription(description lint.Text, findings *lint.Findings) {
	switch length := utf8.RuneCountInString(description.Value); {
	case length > maxDescription:
		findings.Errorf(description.Pos, codeLongDescription, "the description has %d characters, and the most is %d", length, maxDescription)
	case length > uncutDescription:
		findings.Warnf(description.Pos, codeLongDescription, "some clients cut a description at %d characters, and this has %d", uncutDescription, length)
	}
}
