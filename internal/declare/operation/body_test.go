package operation_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/declare/operation"
	"github.com/tranquil/tranquil/internal/declare/security"
	"github.com/tranquil/tranquil/internal/declare/statement"
	"github.com/tranquil/tranquil/internal/declare/step"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/value"
	"github.com/tranquil/tranquil/internal/yamlfile"
)

func TestAGoBodyRunsUnderTheSameRules(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(schema)
		expect.NoError(t, store.New(d.Engine).Migrate(t.Context(), store.RequestTables, store.MessageTables))
		body := func(ctx context.Context, tx db.Tx, frame *step.Frame) (value.Object, error) {
			line := frame.Params.Get("line")
			if _, err := tx.Exec(ctx, db.Query("INSERT INTO journal VALUES (?)", line), nil); err != nil {
				return nil, err
			}
			if line == value.Text("rude") {
				return nil, &operation.Refusal{Reason: "Be kind."}
			}
			return value.Object{{Name: "wrote", Value: line}}, nil
		}
		var findings lint.Findings
		log := slog.New(slog.DiscardHandler)
		policies := yamlfile.Map[rule.Decl]{
			{Key: lint.Text{Value: "all"}, Value: rule.Expression(lint.Text{Value: "IsAuthenticated", Pos: lint.Start("Go")})},
		}
		set := operation.Load(t.Context(),
			[]yamlfile.File{
				apptest.Files{"say.yml": "{id: say, security: {policy: all}, input: {line: {}}}"}.Options(d).Folder().File("say.yml"),
			},
			operation.Env{
				Database: statement.Env{
					Engine: d.Engine, Schema: d.Schema(), Reach: shadow.NewReach(d.Schema(), d.Engine.Dialect()), Limits: action.DefaultLimits,
				}, Log: log,
				Security: security.Env{Policies: rule.CompilePolicies(t.Context(), policies, rule.Env{Engine: d.Engine}, &findings)},
				Bodies:   map[string]operation.Body{"say": body},
			}, &findings)
		if findings.Errors() > 0 {
			t.Fatal(findings.String())
		}
		say := func(line string) string {
			outcome, failure := (&action.Pipeline{Log: log, Limits: action.DefaultLimits}).Run(t.Context(),
				set.Find("say").Tool, &action.Call{
					Caller: &caller.Caller{User: &caller.User{Subject: "ann"}, Now: time.Now()}, RequestKey: "k",
					Arguments: value.Object{{Name: "line", Value: value.Text(line)}},
				}, nil)
			if failure != nil {
				t.Fatal(failure)
			}
			return string(outcome.Body)
		}
		expect.Contains(t, say("rude"), `"kind":"refused"`, "Be kind.")
		receipt := say("hello")
		expect.Contains(t, receipt, `"result":{"wrote":"hello"}`)
		expect.Equal(t, say("hello"), receipt)
		expect.Equal(t, d.Text("SELECT count(*) FROM journal"), "1")
	})
}
