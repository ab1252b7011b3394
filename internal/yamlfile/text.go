package yamlfile

import (
	"reflect"
	"strings"

	"github.com/tranquil/tranquil/internal/lint"
)

// DecodeText is Decode for YAML that stands somewhere inside another kind of file.
func DecodeText[T any](source lint.Text, into *T, findings *lint.Findings) bool {
	placed := lint.Text{Value: strings.Repeat("\n", max(source.Pos.Line-1, 0)) + source.Value, Pos: lint.Start(source.Pos.File)}
	return decodeText(placed, reflect.ValueOf(into).Elem(), nil, findings)
}
