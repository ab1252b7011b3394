package worlds

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/fault"
)

func TestAQuestionShowsNothingHiddenAndOnlyItsAnswerWrites(t *testing.T) {
	eachWorld(t, func(t *testing.T, database *dbtest.Database, d dice) {
		w := d.world(engineOf(database))
		w.mirror, w.confirms = nil, true
		server := serve(t, database, d.install(t, database, w))
		asked := 0
		for range 3 {
			v := viewer{w, d.person(w)}.asAgent()
			other := d.disguise(v)
			writes := d.writesAlike(v, other)
			questionsIn := func(world *world) (questions []string) {
				isJudged := world == w // a disguise has values that the plain evaluator cannot read back
				database.Script(world.script())
				for _, write := range writes {
					verdict, question, early := viewer{world, v.person}.judge(write), "", ""
					write.confirm = func(text string) {
						if question = text; isJudged {
							early = world.differenceFrom(database)
						}
					}
					got := write.send(v.client(server))
					if got.code == "" && question == "" {
						early = "it was not asked"
					}
					if isJudged {
						if mistake := cmp.Or(early, verdict.mistakeIn(got), verdict.after.differenceFrom(database)); mistake != "" {
							t.Fatalf("%+v sends %s\n got %s\n%s\n%s\n%s", v.person, write, got.text, mistake, world.script(), server.Log())
						}
					}
					questions, world = append(questions, question), verdict.after.world
				}
				return questions
			}
			here, there := questionsIn(w), questionsIn(other)
			for i := range here {
				if here[i] != there[i] {
					t.Fatalf("%+v sends %s%s\nwant from %s\ngot from %s", v.person, writes[i], contrast(there[i], here[i]), w.script(), other.script())
				} else if here[i] != "" {
					asked++
				}
			}
		}
		t.Logf("%d questions were asked", asked)
	})
}

func TestAQuestionAboutTrustedSQLShowsNothingHidden(t *testing.T) {
	eachWorld(t, func(t *testing.T, database *dbtest.Database, d dice) {
		w := d.world(engineOf(database))
		w.mirror, w.confirms = nil, true
		w.tasks.skips = "" // the rows that SQL writes may depend on anything, by its waiver
		files := d.install(t, database, w)
		statements := map[string]string{"touch": "UPDATE %s SET seq = seq", "sweep": "DELETE FROM %s"}
		for name, sql := range statements {
			files["mcp/"+name+".yml"] = encode(row{
				"id": name, "description": "Write.", "security": row{"auth": "bearer", "policy": "anyone"}, "confirm": true,
				"steps": []row{{"id": "step", "sql": row{"text": fmt.Sprintf(sql, w.tasks.name), "trusted": "A test."}}},
			})
		}
		server := serve(t, database, files)
		v := viewer{w, d.person(w)}.asAgent()
		other := d.disguise(v)
		for name := range statements {
			questionIn := func(world *world) (question string) {
				database.Script(world.script())
				callConfirming(v.client(server), name, row{"name": name}, func(text string) { question = text })
				return question
			}
			here, there := questionIn(w), questionIn(other)
			if here != there && here != "" && there != "" { // a constraint may refuse one of them
				t.Fatalf("%+v calls %s%s\nwant from %s\ngot from %s", v.person, name, contrast(there, here), w.script(), other.script())
			}
			t.Logf("%s asks in %d lines", name, strings.Count(here, "\n"))
		}
	})
}

// askFirst has every write of a world ask its user.
func askFirst(files apptest.Files) {
	for name, text := range files {
		if strings.HasPrefix(name, "models/") || strings.HasPrefix(name, "mcp/do_") {
			files[name] = `{"confirm":true,` + text[1:]
		}
	}
}

// callConfirming calls a tool as a client whose user accepts one question, after shown has been told of it.
func callConfirming(c apptest.Client, tool string, params row, shown func(string)) answer {
	params["_meta"] = row{
		"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": row{"elicitation": row{}},
	}
	c = c.With("MCP-Protocol-Version", "2026-07-28").With("Mcp-Method", "tools/call").With("Mcp-Name", tool)
	for {
		status, body := c.HTTP(http.MethodPost, c.Path, encode(row{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}))
		var reply struct {
			Result struct {
				Content       []struct{ Text string }
				RequestState  string
				InputRequests map[string]struct{ Params struct{ Message string } }
			}
		}
		_ = json.Unmarshal([]byte(body), &reply) // what cannot be read has neither content nor a question
		switch result := reply.Result; {
		case status == http.StatusUnauthorized:
			return answer{body, fault.Unauthenticated}
		case len(result.Content) == 1:
			return answerOf(result.Content[0].Text)
		case result.RequestState == "" || params["requestState"] != nil:
			return answer{body, fault.Internal}
		default:
			shown(result.InputRequests["confirm"].Params.Message)
			params["requestState"], params["inputResponses"] = result.RequestState, row{"confirm": row{"action": "accept"}}
		}
	}
}
