package suite_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app"
	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/author/suite"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/lint"
)

const (
	tables = `CREATE TABLE notes (id {key}, author TEXT NOT NULL, title TEXT NOT NULL, secret TEXT);
INSERT INTO notes (author, title) VALUES ('ada', 'Real');`
	list = "as: {sub: ada}, call: {tool: notes_list}"
)

var notes = apptest.Files{
	"models/note.yml": `owner: author
permissions: {list: IsAuthenticated, read: IsOwner, create: "row.title != 'Banned'", update: IsOwner}
fields: {secret: {read: IsAdmin, write: IsAdmin}}
rest: /notes
mcp: {methods: [list, create, update]}`,
	"tests/rows.sql": "INSERT INTO notes (id, author, title, secret) VALUES (1, 'ada', 'Say \"hi\" to Bo', 'x'), (2, 'bob', 'Other', 'y');",
}

// run gives what the command would print.
func run(tb testing.TB, d *dbtest.Database, files apptest.Files) string {
	tb.Helper()
	var findings lint.Findings
	var out strings.Builder
	report, err := suite.Run(tb.Context(), suite.Options{App: files.Options(d), Progress: func(r suite.Result) { fmt.Fprintln(&out, r) }}, &findings)
	if errors.Is(err, app.ErrFindings) {
		return findings.String()
	} else if err != nil {
		tb.Fatal(err)
	}
	report.PrintSummary(&out)
	return out.String()
}

func withTests(files apptest.Files, tests ...string) apptest.Files {
	text := "setup: rows.sql\ntests:\n"
	for i, test := range tests {
		text += fmt.Sprintf("  - {name: t%d, %s}\n", i, test)
	}
	return files.With(apptest.Files{"tests/a.yml": text})
}

func notesOn(tb testing.TB, engine string) *dbtest.Database {
	d := dbtest.New(tb, engine)
	d.Script(tables)
	return d
}

func mustHold(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

const create = "as: {sub: ada}, call: {tool: notes_create, arguments: {title: New}}, expect: {result: {data: {id: 3}}}"

func TestEachTestStartsFromItsSetup(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(tables)
		mustHold(t, run(t, d, withTests(notes, create, create,
			"setup: more.sql, "+list+", expect: {result: {total: 2}}",
			list+", expect: {result: {total: 1}, absent: Other}",
		).With(apptest.Files{
			"tests/more.sql":                "nonsense",
			"tests/more." + d.Name + ".sql": "INSERT INTO notes (author, title) VALUES ('ada', 'More')",
			"tests/b/bare.yml":              "tests: [{name: bare, " + strings.Replace(create, "3", "1", 1) + "}]",
		})), "5 passed, 0 failed.")
		if got := d.Text("SELECT count(*) AS n FROM notes"); !strings.Contains(got, "1") || len(d.Schema().Tables) != 1 {
			t.Errorf("the real database has changed: %s", got)
		}
	})
}

func TestATriggerInASetupStopsNoCall(t *testing.T) {
	mustHold(t, run(t, notesOn(t, "sqlite"), withTests(notes, "setup: more.sql, "+create).With(apptest.Files{
		"tests/more.sql": "CREATE TRIGGER t AFTER INSERT ON notes BEGIN UPDATE notes SET secret = 'z' WHERE id = NEW.id; END",
	})), "1 passed, 0 failed.")
}

func overRPC(tool string) string {
	return "as: {sub: ada}, http: {method: POST, path: /mcp, body: {jsonrpc: '2.0', id: 1, method: tools/call, params: {name: " + tool + ", arguments: {id: 2}}}}"
}

func TestExpectations(t *testing.T) {
	cases := []struct{ test, says string }{
		{list + ", expect: {result: {total: 1.0, data: [{id: 1}]}, contains: '\"hi\" to', absent: [secret, Other, data.secret, 'data[0].secret']}", ""},
		{list + ", expect: {absent: secert}", `absent from every answer (did you mean "secret"?)`},
		{list + ", expect: {absent: data.secert}", "secert is nowhere"},
		{list + ", expect: {absent: dtaa.secret}", "dtaa is nowhere"},
		{list + ", expect: {absent: Ohter}", "Ohter is nowhere"},
		{list + ", expect: {absent: B}", "B is nowhere"},
		{"list: tools, expect: {absent: [notes_update, notes_delete]}", ""},
		{"list: tools, expect: {absent: notes_updte}", "none of the app's tools"},
		{"list: prompts, expect: {absent: secret}", "none of the app's prompts"},
		{list + ", expect: {result: {total: '1'}}", "- result.total: \"1\"\n      + result.total: 1"},
		{list + ", expect: {result: {data: []}}", `+ result.data[0]: {"id":1,`},
		{list + ", expect: {result: {data: [{}, {id: 2}]}}", "+ result.data[1] is missing"},
		{list + ", expect: {result: {data: [{secret: null}]}}", "+ result.data[0].secret is missing"},
		{list + ", expect: {absent: title}", "title should be absent, and is in result.data[0].title"},
		{list + ", expect: {absent: data.title}", "is in result.data[0].title"},
		{list + ", expect: {absent: Bo}", "is in result.data[0].title"},
		{list + ", expect: {absent: result.total}", "is in result.total"},
		{list + ", expect: {absent: 'data[].title'}", "is in result.data[0].title"},
		{list + ", expect: {absent: 'result.data.*.title'}", "is in result.data[0].title"},
		{list + ", expect: {absent: '${typo}'}", `no earlier step has saved "typo"`},
		{"as: {sub: ada}, http: {path: '/notes/${id}'}, expect: {status: 400}", `no earlier step has saved "id"`},
		{"as: {sub: ada}, http: {path: /ntoes/2}, expect: {error: not_found}", "no route at /ntoes/2"},
		{"as: {sub: ada}, http: {path: /notes/2}, expect: {error: not_found}", ""},
		{"as: {sub: ada}, http: {method: PUT, path: /notes/1}, expect: {status: 405}", ""},
		{"as: {sub: ada}, http: {path: //notes}, expect: {absent: title}", "expected a success"},
		{overRPC("notes_update") + ", expect: {absent: title}", "expected a success, got the error not_found"},
		{overRPC("no_such_tool") + ", expect: {absent: title}", "expected a success"},
		{list + ", expect: {contains: Other}", `does not contain "Other"`},
		{list + ", expect: {error: forbidden}", "expected the error forbidden, got a success"},
		{list + ", expect: {calls: [{integration: mail}]}", "+ calls[0] is missing"},
		{list + ", expect: {result: {}}, save: {x: data.1.id}", "nothing at data.1.id"},
		{"call: {tool: notes_list}, expect: {absent: secret}", "expected a success, got the error unauthenticated"},
		{"call: {tool: notes_lst}, expect: {error: not_found}", `no tool "notes_lst" (did you mean "notes_list"?)`},
		{"as: {server: desk}, list: tools, expect: {result: {}}", `no server "desk"`},
		{"as: {token: nonsense}, list: tools, expect: {error: unauthenticated}", ""},
		{"read: 'a://b', expect: {error: not_found}", "no resource at a://b"},
		{"grants: [{to: 'user:a', role: b}], " + list + ", expect: {result: {}}", "no access.yml"},
		{"http: {path: /notes}, expect: {status: 200}", "expected the status 200, got 401"},
		{"as: {sub: ada}, call: {tool: notes_create, arguments: {title: Banned}}, expect: {result: {}}", "missing=\"Note permissions.create"},
		{"setup: bad.sql, " + list + ", expect: {result: {}}", "tests/bad.sql:2:1: the setup failed"},
		{"setup: attach.sql, " + list + ", expect: {result: {}}", "attached databases"},
		{`as: {sub: ada}, steps: [{http: {method: POST, path: /notes, body: {title: '$${kept}'}}, save: {n: data.id}},
      {http: {path: '/notes/${n}'}, expect: {result: {data: {id: '${n}'}}, contains: '$${kept}'}}]`, ""},
	}
	var tests []string
	for _, c := range cases {
		tests = append(tests, c.test)
	}
	text := run(t, notesOn(t, "sqlite"), withTests(notes, tests...).With(apptest.Files{"tests/bad.sql": "SELECT 1;\nSELEC", "tests/attach.sql": "ATTACH ':memory:' AS other"}))
	for i, c := range cases {
		if c.says == "" {
			mustHold(t, text, fmt.Sprintf("ok    tests/a.yml: t%d\n", i))
			continue
		}
		_, failure, _ := strings.Cut(text, fmt.Sprintf("FAIL  tests/a.yml: t%d\n", i))
		failure, _, _ = strings.Cut(failure, "FAIL")
		mustHold(t, failure, c.says)
	}
}

func TestMistakesInASuiteAreAllReported(t *testing.T) {
	const expect = ", expect: {result: {}}"
	text := run(t, notesOn(t, "sqlite"), withTests(notes,
		list,
		list+", expect: {absent: []}",
		list+", read: x"+expect,
		list+", expect: {status: 200}",
		"as: {roles: [a]}, list: tools"+expect,
		"as: {sub: a, server: s, session: 1}, list: tools"+expect,
		list+", expect: {eror: forbidden}",
		list+", expect: {error: denied}",
		"steps: [{list: tools}]"+expect,
		"setup: gone.sql, "+list+expect,
	).With(apptest.Files{"tests/empty.yml": "tests: []", "tests/twice.yml": "tests:\n" + strings.Repeat("- {name: a, list: tools"+expect+"}\n", 2)}))
	mustHold(t, text, "a.yml:3:12: error TQL-TEST-1002", "a.yml:4:12: error TQL-TEST-1002", "a.yml:5:5: error TQL-TEST-1003", "only an http request has a status",
		"a user needs an id", "only one of a user", `"eror"`, `"denied"`, "a.yml:11:12: error TQL-TEST-1003", "gone.sql", "empty.yml:1:1: error TQL-TEST-1001",
		"twice.yml:3:10: error TQL-TEST-1005")
}

func TestARuleIsCoveredOnceItHasAllowedAndDenied(t *testing.T) {
	const update = "call: {tool: notes_update, arguments: {id: 1, title: A}}"
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(tables)
		allowing := []string{create, "as: {sub: ada}, " + update + ", expect: {result: {}}"}
		mustHold(t, run(t, d, withTests(notes, allowing...)), "2 passed", "rule           0/6 ",
			"Note permissions.list: IsAuthenticated, never seen to allow\n",
			"Note permissions.read: IsOwner, never seen to deny",
			"Note permissions.create: row.title != 'Banned', never seen to deny",
			"Note permissions.update: IsOwner, never seen to deny",
			"Note fields.secret.read: IsAdmin, never seen to allow\n",
			"Note fields.secret.write: IsAdmin, never seen to allow\n")
		mustHold(t, run(t, d, withTests(notes, append(allowing,
			list+", expect: {result: {total: 1}}",
			"as: {sub: bob}, "+update+", expect: {error: not_found}",
			"as: {sub: ada}, call: {tool: notes_create, arguments: {title: Banned}}, expect: {error: forbidden}",
			"as: {sub: root, roles: admin}, call: {tool: notes_update, arguments: {id: 1, secret: z}}, expect: {result: {data: {secret: z}}}",
		)...)), "6 passed", "rule           6/6 ")
	})
}

func TestCallersMeetTheChecksOfRealOnes(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script("CREATE TABLE users (id TEXT, disabled BOOLEAN, roles TEXT, token TEXT)")
		const me = "call: {tool: me}, expect: "
		mustHold(t, run(t, d, withTests(apptest.Files{
			"tranquil.yml": `database: ${DATABASE_URL}
auth: {account: {file: account.sql}, lookup: {file: login.sql}}
tenancy: {header: X-Tenant}`,
			"account.sql":    "SELECT disabled, roles FROM users WHERE id = /* principal.subject */''",
			"login.sql":      "SELECT id AS subject FROM users WHERE token = /* token */''",
			"tests/rows.sql": "INSERT INTO users VALUES ('ada', FALSE, 'staff', 'abc'), ('bob', TRUE, '', NULL)",
			"mcp/me.yml":     "id: me\nsecurity: {auth: public}\nresponse: {json: {body: {roles: principal.roles, groups: principal.groups, tenant: tenant.id, level: principal.claim.level}}}",
		},
			"as: {sub: ada, tenant: t1, groups: g, claims: {level: 3}}, "+me+"{result: {roles: [staff], groups: [g], tenant: t1, level: 3}}",
			"as: {token: abc}, "+me+"{result: {roles: [staff]}}",
			"as: {sub: bob}, "+me+"{error: unauthenticated}",
			"as: {sub: cy}, "+me+"{error: unauthenticated}",
			"as: {headers: {X-Tenant: t2}}, "+me+"{result: {tenant: t2}}",
		)), "5 passed, 0 failed.")
	})
}

// BenchmarkTwoHundredTests runs tests that each write, and so each need the database put back.
func BenchmarkTwoHundredTests(b *testing.B) {
	dbtest.EachBench(b, func(b *testing.B, d *dbtest.Database) {
		d.Script(tables)
		for i := range 30 {
			d.Script(fmt.Sprintf("CREATE TABLE more%d (id {key}, note INTEGER REFERENCES notes (id))", i))
		}
		tests := make([]string, 200)
		for i := range tests {
			tests[i] = create
		}
		for b.Loop() {
			mustHold(b, run(b, d, withTests(notes, tests...)), "200 passed")
		}
	})
}
