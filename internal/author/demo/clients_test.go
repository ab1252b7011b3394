package demo_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/app"
	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/author/demo"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/input"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/value"
)

func installed(t *testing.T, d *dbtest.Database) app.Options {
	options := apptest.Files{}.Options(d)
	options.Dir, options.Files = t.TempDir(), nil
	options.LookupEnv = func(name string) (string, bool) { return map[string]string{"SHOP_DATABASE_URL": d.URL}[name], true }
	if err := demo.Install(options.Dir, "http://127.0.0.1:1"); err != nil {
		t.Fatal(err)
	}
	return options
}

func TestTheShopHasNoFindings(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		var findings lint.Findings
		if _, err := app.Inspect(t.Context(), installed(t, d), &findings); err != nil || findings.String() != "" {
			t.Errorf("%v\n%s", err, &findings)
		}
	})
}

// One schema that a client refuses fails the model's whole request.
func TestEveryClientTakesTheShopsTools(t *testing.T) {
	for _, style := range []string{"tools", "compact"} {
		options := installed(t, dbtest.New(t, "sqlite"))
		settings, _ := fs.ReadFile(demo.Shop(), "tranquil.yml")
		restyled := apptest.Files{"": string(settings)}.Edit(t, "", "mcp:\n", "mcp:\n  style: "+style+"\n")[""]
		if err := os.WriteFile(filepath.Join(options.Dir, "tranquil.yml"), []byte(restyled), 0o644); err != nil {
			t.Fatal(err)
		}
		server := apptest.ServeOptions(t, options)
		tokens, err := demo.Staff(t.Context(), server.Current())
		if err != nil {
			t.Fatal(err)
		}
		for _, client := range []apptest.Client{server.Bearer(tokens.Owner), server.Bearer(tokens.Session).At("/mcp/support")} {
			_, reply := client.RPC("tools/list", "{}")
			parsed, _ := value.Parse([]byte(reply))
			tools := parsed.(value.Object).Get("result").(value.Object).Get("tools").(value.List)
			if len(tools) < 4 {
				t.Fatalf("too few tools: %s", reply)
			}
			for _, tool := range tools {
				name, schema := tool.(value.Object).Text("name"), tool.(value.Object).Get("inputSchema")
				if !action.IsToolName(name) || schema.(value.Object).Get("properties") == nil {
					t.Errorf("clients refuse %s", value.String(tool))
				}
				checkSchema(t, name, schema)
			}
		}
	}
}

func checkSchema(t *testing.T, path string, v value.Value) {
	schema, isObject := v.(value.Object)
	_, severalTypes := schema.Get("type").(value.List)
	refused := func(key string) bool {
		return slices.Contains([]string{"anyOf", "oneOf", "allOf", "$ref", "const", "$schema"}, key)
	}
	if !isObject || severalTypes || slices.ContainsFunc(schema.Names(), refused) {
		t.Errorf("clients refuse %s: %s", path, value.String(v))
	}
	if schema.Text("type") == "array" {
		checkSchema(t, path+"[]", schema.Get("items"))
	}
	properties, _ := schema.Get("properties").(value.Object)
	for _, property := range properties {
		if !input.IsSafeName(property.Name) {
			t.Errorf("clients refuse the name %s.%s", path, property.Name)
		}
		checkSchema(t, path+"."+property.Name, property.Value)
	}
}
