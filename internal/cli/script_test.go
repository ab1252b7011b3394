package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tranquil/tranquil/internal/cli"
	"github.com/tranquil/tranquil/internal/db/dbtest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"tranquil": func() { os.Exit(cli.Main()) }})
}

// TestScripts runs each script once on each engine, with an empty database at $DATABASE_URL. The
// conditions [sqlite] and [postgres] tell which.
func TestScripts(t *testing.T) {
	for _, engine := range []string{"sqlite", "postgres"} {
		t.Run(engine, func(t *testing.T) {
			testscript.Run(t, testscript.Params{
				Dir: "testdata/script",
				Setup: func(env *testscript.Env) error {
					d := dbtest.New(env.T().(testing.TB), engine)
					env.Values["database"] = d
					env.Setenv("DATABASE_URL", d.URL)
					env.Setenv("TZ", "Asia/Kolkata")
					return nil
				},
				Condition: func(condition string) (bool, error) { return condition == engine, nil },
				Cmds:      map[string]func(*testscript.TestScript, bool, []string){"sql": runSQL, "exits": exits},
			})
		})
	}
}

// runSQL is `sql FILE`, which runs a file's statements on the script's database.
func runSQL(ts *testscript.TestScript, _ bool, args []string) {
	ts.Value("database").(*dbtest.Database).Script(ts.ReadFile(args[0]))
}

// exits is `exits STATUS PROGRAM ARGS…`, which requires that very exit status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if exit, failed := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...)); failed {
		status = exit.ExitCode()
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}
