package scaffold

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	plainScalar = regexp.MustCompile(`^[A-Za-z_/]([A-Za-z0-9_./:-]*[A-Za-z0-9_])?$`)
	keyword     = regexp.MustCompile(`^(?i:true|false|null|yes|no|on|off|y|n)$`)
)

// scalar writes any name so that YAML reads it back as that text.
func scalar(text string) string {
	if plainScalar.MatchString(text) && !keyword.MatchString(text) {
		return text
	}
	return strconv.Quote(text) // Go's escapes are among YAML's
}

func sequence(texts []string) string {
	items := make([]string, len(texts))
	for i, text := range texts {
		items[i] = scalar(text)
	}
	return "[" + strings.Join(items, ", ") + "]"
}
