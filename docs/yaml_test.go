package docs_test

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/tranquil/tranquil/internal/author/schemas"
)

// namedFile is the file that a block's first line names.
var namedFile = regexp.MustCompile(`^# (?:in )?([\w/{}-]+\.yml)`)

// surroundings are where a block that names no file may stand in one.
var surroundings = []string{`BLOCK`, `{"sources": {"main": BLOCK}}`, `{"permissions": BLOCK}`, `{"tests": [BLOCK]}`}

// TestEveryExampleHasTheLoadersKeys also covers the fragments, which no page makes a whole app of.
func TestEveryExampleHasTheLoadersKeys(t *testing.T) {
	partial := map[string]*jsonschema.Resolved{}
	for _, kind := range schemas.Kinds {
		partial[kind.Name] = withNothingRequired(t, kind)
	}
	for _, page := range pages(t) {
		for _, example := range blocksOf(t, page) {
			if example.language != "yaml" {
				continue
			}
			var err error
			if file := namedFile.FindStringSubmatch(example.text); file == nil {
				err = fitsSomewhere(t, partial, asJSON(t, example.text))
			} else if kind, hasSchema := schemas.KindOf(file[1]); hasSchema {
				err = fits(t, partial[kind.Name], asJSON(t, example.text))
			}
			if err != nil {
				t.Errorf("%s: %v in\n%s", page, err, example.text)
			}
		}
	}
}

func withNothingRequired(t *testing.T, kind schemas.Kind) *jsonschema.Resolved {
	text := regexp.MustCompile(`"required": \[[^]]*]`).ReplaceAllString(schemas.Text(kind.Schema()), `"required": []`)
	var schema jsonschema.Schema
	must(t, json.Unmarshal([]byte(text), &schema))
	resolved, err := schema.Resolve(nil)
	must(t, err)
	return resolved
}

func asJSON(t *testing.T, example string) string {
	document := map[string]any{}
	must(t, yaml.Unmarshal([]byte(example), &document))
	text, err := json.Marshal(document)
	must(t, err)
	return string(text)
}

func fits(t *testing.T, schema *jsonschema.Resolved, text string) error {
	var document any
	must(t, json.Unmarshal([]byte(text), &document))
	return schema.Validate(document)
}

func fitsSomewhere(t *testing.T, kinds map[string]*jsonschema.Resolved, text string) error {
	for _, schema := range kinds {
		for _, around := range surroundings {
			if fits(t, schema, strings.Replace(around, "BLOCK", text, 1)) == nil {
				return nil
			}
		}
	}
	return errors.New("no kind of file has these keys")
}
