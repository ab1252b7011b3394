package schemas_test

import (
	"encoding/json"
	"io/fs"
	"regexp"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/tranquil/tranquil/internal/author/demo"
	"github.com/tranquil/tranquil/internal/author/schemas"
)

func validate(t *testing.T, kind schemas.Kind, text []byte) error {
	t.Helper()
	var (
		schema   jsonschema.Schema
		document any
	)
	if err := json.Unmarshal([]byte(schemas.Text(kind.Schema())), &schema); err != nil {
		t.Fatal(err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal(text, &document); err != nil {
		t.Fatal(err)
	}
	asJSON, err := json.Marshal(document) // an editor reads a bare date as text
	if err == nil {
		err = json.Unmarshal(asJSON, &document)
	}
	if err != nil {
		t.Fatal(err)
	}
	return resolved.Validate(document)
}

func TestTheDemoPassesAndATypoDoesNot(t *testing.T) {
	seen := map[string]bool{}
	err := fs.WalkDir(demo.Shop(), ".", func(path string, _ fs.DirEntry, err error) error {
		kind, found := schemas.KindOf(path)
		if !found || err != nil {
			return err
		}
		seen[kind.Name] = true
		text, err := fs.ReadFile(demo.Shop(), path)
		if err := validate(t, kind, text); err != nil {
			t.Errorf("%s: %v", path, err)
		}
		if validate(t, kind, append(text, "securty: {}\n"...)) == nil {
			t.Errorf("%s passes with an unknown key", path)
		}
		return err
	})
	if err != nil || len(seen) < 6 {
		t.Errorf("checked only %v: %v", seen, err)
	}
}

func TestEveryKeyIsDescribed(t *testing.T) {
	undescribed := regexp.MustCompile(`(?s).{0,200}"description": ""`)
	for _, kind := range schemas.Kinds {
		if place := undescribed.FindString(schemas.Text(kind.Schema())); place != "" {
			t.Errorf("%s: a key has no doc tag:\n%s", kind.Name, place)
		}
	}
}

func TestEachKindHasAFileOfItsOwn(t *testing.T) {
	seen := map[string]bool{}
	for _, kind := range schemas.Kinds {
		if seen[kind.Path()] {
			t.Errorf("two kinds are saved as %s", kind.Path())
		}
		seen[kind.Path()] = true
	}
}
