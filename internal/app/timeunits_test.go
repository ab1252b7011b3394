package app_test

import (
	"fmt"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/author/scaffold"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
)

func TestAnUnclearTimeIsUnknownUntilItsUnitIsDeclared(t *testing.T) {
	d := dbtest.New(t, "sqlite")
	d.Script(`CREATE TABLE people (id {key}, name TEXT, born DATETIME); INSERT INTO people (born) VALUES (631152000000), (473385600)`)
	files := apptest.Files{"tranquil.yml": apptest.Settings, "models/people.yml": "table: people\n" + readable}
	const line = `timeUnits: {"people.born": milliseconds}`
	expect.Contains(t, apptest.Lint(t, d, files), "warning TQL-DB-1011", line)
	expect.Contains(t, apptest.Serve(t, d, files).User("ann").Call("people_list", `{}`), `"1990-01-01T00:00:00"`, `"born":473385600`)
	drafted := scaffold.Database{Dir: t.TempDir(), URL: d.URL, Schema: d.Schema(), Dialect: d.Engine.Dialect()}
	expect.Contains(t, fmt.Sprint(expect.Must(drafted.Files())), "# timeUnits:\n#   people.born: milliseconds\n")

	files["tranquil.yml"] += line
	expect.Lacks(t, apptest.Lint(t, d, files), "TQL-DB-1011")
	expect.Contains(t, apptest.Serve(t, d, files).User("ann").Call("people_list", `{}`), `"1970-01-06T11:29:45.6"`)
	expect.Contains(t, apptest.Lint(t, d, files.Edit(t, "tranquil.yml", "born", "borne")), "error TQL-CFG-1032", `mean "people.born"`)
	expect.Contains(t, apptest.Lint(t, d, files.Edit(t, "tranquil.yml", "born", "name")), "error TQL-CFG-1032")
	expect.Contains(t, apptest.Lint(t, d, files.Edit(t, "tranquil.yml", "milliseconds", "ms")), `cannot be "ms"`)
}
