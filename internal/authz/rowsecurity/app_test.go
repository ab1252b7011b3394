package rowsecurity_test

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/authz/rowsecurity"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
)

// A user reads their own notes and the shared ones, and writes only their own. A manager reads all.
const schema = `
CREATE TABLE notes (id {key}, owner text NOT NULL, body text);
INSERT INTO notes VALUES (1, 'ann', 'a'), (2, 'bob', 'b'), (3, 'bob', 'shared'), (4, 'ann', 'draft');
CREATE TABLE plain (id {key});
ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON notes USING (owner = current_setting('app.user_id', true));
CREATE POLICY shared ON notes FOR SELECT USING (body = 'shared' OR current_setting('app.user_id', true) = 'manager');
CREATE ROLE MEMBER LOGIN PASSWORD 'secret';
GRANT ALL ON notes, plain TO MEMBER;
GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO MEMBER;`

const (
	notes = `table: notes
permissions: {list: IsAuthenticated, read: "row.body != 'draft'", create: IsAuthenticated, update: IsAuthenticated, delete: IsAuthenticated}
mcp: {toolPrefix: notes, methods: [list, read, aggregate, create, update, delete]}
`
	settings = "settings: {app.user_id: principal.subject}"
	onlyIDs  = `{"fields":"id"}`
)

// database is a database with policies, as its owner reaches it and as a role that they bind does.
type database struct {
	owner, member *dbtest.Database
	role          string
}

func newDatabase(t *testing.T) database {
	t.Helper()
	d := database{owner: dbtest.New(t, "postgres"), role: "member_" + strings.ToLower(rand.Text())}
	d.owner.Script(strings.ReplaceAll(schema, "MEMBER", d.role))
	t.Cleanup(func() { // a role outlives its database
		for _, drop := range []string{"DROP OWNED BY ", "DROP ROLE "} {
			expect.NoError(t, d.owner.Engine.AutoCommit(context.Background(), db.Raw(drop+d.role), nil))
		}
	})
	address := expect.Must(url.Parse(d.owner.URL))
	address.User = url.UserPassword(d.role, "secret")
	d.member = at(d.owner, address.String())
	return d
}

func at(d *dbtest.Database, address string) *dbtest.Database {
	other := *d
	other.URL = address
	return &other
}

func app(rowSecurity string) apptest.Files {
	more := "security: {auth: bearer}\nquery: {policy: IsAuthenticated}\npolicies: {users: IsAuthenticated, reviewers: {role: reviewer}}\n"
	if rowSecurity != "" {
		more += "rowSecurity: " + rowSecurity + "\n"
	}
	return apptest.Files{"tranquil.yml": apptest.Settings + more, "models/notes.yml": notes}
}

func (d database) withRole() apptest.Files { return app("{role: " + d.role + ", " + settings + "}") }

func tool(sql string) apptest.Files {
	return apptest.Files{"mcp/q.yml": "id: q\ndescription: A query.\nsources: {main: {sql: {text: \"" + sql + "\"}}}\n"}
}

func TestEachCallerSeesTheirOwnRows(t *testing.T) {
	d := newDatabase(t)
	t.Run("settings", func(t *testing.T) { checkCallers(t, apptest.Serve(t, d.member, app("{"+settings+"}"))) })
	t.Run("role", func(t *testing.T) { checkCallers(t, apptest.Serve(t, d.owner, d.withRole())) })
	t.Run("pgbouncer", func(t *testing.T) {
		checkCallers(t, apptest.Serve(t, at(d.owner, dbtest.PgBouncer(t, d.owner.URL)), d.withRole()))
	})
}

func checkCallers(t *testing.T, s *apptest.Server) {
	t.Helper()
	var calls sync.WaitGroup
	for subject, want := range map[string]string{"ann": `[{"id":1},{"id":3}]`, "bob": `[{"id":2},{"id":3}]`, `x', true); --`: `[{"id":3}]`} {
		user := s.User(subject)
		calls.Go(func() {
			for range 10 {
				expect.Contains(t, user.Call("notes_list", onlyIDs), want)
			}
		})
	}
	calls.Wait()
	ann := s.User("ann")
	expect.Contains(t, ann.Call("query", `{"sql":"SELECT string_agg(body, ',' ORDER BY id) AS bodies FROM notes"}`), `"a,shared"`)
	ann.Refused(fault.InvalidArguments, "query", `{"sql":"SELECT set_config('app.user_id', 'bob', true), * FROM notes"}`)
	ann.Refused(fault.NotFound, "notes_read", `{"id":2}`)
	for _, write := range [][2]string{
		{"notes_create", `{"owner":"bob","body":"x"}`},
		{"notes_update", `{"id":1,"owner":"bob"}`},
		{"notes_update", `{"id":3,"body":"mine"}`},
		{"notes_delete", `{"id":3}`},
	} {
		ann.Refused(fault.Forbidden, write[0], write[1])
	}
	// Nothing of any caller is left on the connections.
	for range 20 {
		dbtest.ExpectCell(t, s.Engine, db.Raw("SELECT current_user = session_user AND coalesce(current_setting('app.user_id', true), '') = ''"),
			"true")
	}
}

func TestAWriteThatATriggerSkipsIsAConflict(t *testing.T) {
	d := newDatabase(t)
	d.owner.Script(`DROP POLICY shared ON notes;
		CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
		CREATE TRIGGER skip BEFORE INSERT OR UPDATE OR DELETE ON notes FOR EACH ROW EXECUTE FUNCTION skip()`)
	ann := apptest.Serve(t, d.owner, d.withRole()).User("ann")
	ann.Refused(fault.Conflict, "notes_create", `{"owner":"ann","body":"x"}`)
	ann.Refused(fault.Conflict, "notes_update", `{"id":1,"body":"x"}`)
	ann.Refused(fault.Conflict, "notes_delete", `{"id":1}`)
}

func TestAPolicyAsksACallerWithNoTokenToSignIn(t *testing.T) {
	d := newDatabase(t)
	files := d.withRole()
	files["models/notes.yml"] = `{table: notes, allowAnonymous: true, rest: /notes,
		permissions: {read: IsAny, create: IsAny, update: IsAny, delete: IsAny}}`
	anyone := apptest.Serve(t, d.owner, files).Anonymous()
	for _, write := range [][3]string{
		{http.MethodPost, "/notes", `{"owner":"bob"}`},
		{http.MethodPatch, "/notes/3", `{"body":"mine"}`},
		{http.MethodDelete, "/notes/3", ""},
	} {
		_, reply := anyone.HTTP(write[0], write[1], write[2])
		expect.Contains(t, reply, string(fault.Unauthenticated))
	}
}

func TestOwnTablesKeepTheConnectionsAuthority(t *testing.T) {
	d := newDatabase(t)
	d.owner.Script(`CREATE TABLE log (who text); GRANT INSERT ON log TO ` + d.role + `;
		CREATE FUNCTION record() RETURNS trigger LANGUAGE plpgsql AS $$
			BEGIN INSERT INTO log VALUES (current_setting('app.user_id', true)); RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER late AFTER INSERT ON notes INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION record()`)
	ann := apptest.Serve(t, d.owner, d.withRole()).User("ann").With("Idempotency-Key", "k")
	const create = `{"owner":"ann","body":"once"}`
	expect.Equal(t, ann.Call("notes_create", create), ann.Call("notes_create", create))
	expect.Equal(t, d.owner.Text("SELECT string_agg(who, ',') FROM log"), "ann")
}

func TestAnApprovalRunsAsTheRequester(t *testing.T) {
	d := newDatabase(t)
	s := apptest.Serve(t, d.owner, d.withRole().Edit(t, "models/notes.yml", "create, update, delete]", "delete]").With(apptest.Files{
		"operations/add.yml": `id: add
description: Add a note.
mcp: true
security: {auth: bearer, policy: users}
review: {policy: reviewers}
steps: [{id: made, create: {model: Notes, values: {owner: principal.subject, body: "'new'"}}}]
`}))
	receipt := s.User("ann").Call("add", `{"request_key":"k"}`)
	route := "/_tranquil/reviews/" + regexp.MustCompile(`"invocation_?[iI]d":"([^"]+)"`).FindStringSubmatch(receipt)[1]
	for _, verb := range []string{"/preview", "/approve"} {
		status, _ := s.User("bob", "reviewer").HTTP("POST", route+verb, "") // the policies hide the new row from him
		expect.Equal(t, status, 404)
		_, reply := s.User("manager", "reviewer").HTTP("POST", route+verb, "")
		expect.Lacks(t, reply, `"error"`)
	}
	expect.Equal(t, d.owner.Text("SELECT owner FROM notes WHERE body = 'new'"), "ann")
}

func TestAProposalFollowsTheFunctionsThatPoliciesCall(t *testing.T) {
	d := dbtest.New(t, "postgres")
	d.Script(`CREATE SCHEMA auth;
		CREATE FUNCTION auth.uid() RETURNS uuid STABLE LANGUAGE sql AS $$ SELECT coalesce(
			nullif(current_setting('request.jwt.claim.sub', true), ''),
			nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> 'sub')::uuid $$;
		CREATE TABLE todos (owner uuid, org text, shelf text);
		ALTER TABLE todos ENABLE ROW LEVEL SECURITY;
		CREATE POLICY own ON todos USING (owner = auth.uid() AND org = current_setting('app.tenant_id'))
			WITH CHECK (shelf = current_setting('app.shelf'))`)
	proposal := rowsecurity.Propose(d.Schema().Tables)
	expect.Contains(t, proposal.Line(),
		"settings: {app.tenant_id: principal.tenantId, request.jwt.claims: principal.claim, app.shelf: <expression>}")
}

func TestGrantsWorkUnderARoleThatCannotReadThem(t *testing.T) {
	d := newDatabase(t)
	s := apptest.Serve(t, d.owner, d.withRole().With(apptest.Files{
		"access.yml":       "resources: {note: {}}\nroles: {root:owner: ['root:*', 'note:*'], note:editor: [note:read, note:delete]}\n",
		"models/notes.yml": "table: notes\nresource: note\nmcp: {toolPrefix: notes, methods: [list, read, delete]}\n",
	}))
	d.owner.Script("INSERT INTO tranquil_grants VALUES ('user:boss', 'root:owner', '', 'root', 0, NULL)")
	for _, object := range []string{"1", "2"} {
		status, reply := s.User("boss").HTTP("POST", "/_tranquil/grants", `{"principal":"user:ann","role":"note:editor","object":"`+object+`"}`)
		expect.Contains(t, reply, "note:editor")
		expect.Equal(t, status, 201)
	}
	// So many grants would otherwise be looked up inside each statement.
	d.owner.Script("INSERT INTO tranquil_grants SELECT 'user:ann', 'note:editor', n, 'note', 0, NULL FROM generate_series(100, 2100) n")
	ann := s.User("ann")
	expect.Contains(t, ann.Call("notes_list", onlyIDs), `[{"id":1}]`)
	ann.Call("notes_delete", `{"id":1}`)
	expect.Equal(t, d.owner.Text("SELECT string_agg(object, ',') FROM tranquil_grants WHERE object IN ('1', '2')"), "2")
}

func TestAServerStopsWhenThePoliciesNoLongerHold(t *testing.T) {
	for name, serve := range map[string]func(*testing.T, database) *apptest.Server{
		"settings": func(t *testing.T, d database) *apptest.Server {
			return apptest.Serve(t, d.member, app("{"+settings+"}"))
		},
		"role": func(t *testing.T, d database) *apptest.Server { return apptest.Serve(t, d.owner, d.withRole()) },
	} {
		t.Run(name, func(t *testing.T) {
			d := newDatabase(t)
			s := serve(t, d)
			d.owner.Script("ALTER TABLE notes OWNER TO " + d.role)
			expect.NoError(t, s.SyncSchema(t.Context()))
			s.User("ann").Refused(fault.Unavailable, "notes_list", onlyIDs)
			s.User("ann").Refused(fault.Unavailable, "query", `{"sql":"SELECT id FROM notes"}`)
		})
	}
}

func TestAnUnusedTableThatNeverBoundCallsIsNoChange(t *testing.T) {
	d := newDatabase(t)
	d.script("CREATE TABLE unused (id int); ALTER TABLE unused ENABLE ROW LEVEL SECURITY; ALTER TABLE unused OWNER TO MEMBER")
	s := apptest.Serve(t, d.owner, d.withRole())
	expect.Equal(t, len(expect.Must(s.Current().RowSecurity.Bypassed(t.Context(), s.Engine, s.Current().Schema))), 0)
}

func TestLint(t *testing.T) {
	d := newDatabase(t)
	d.owner.Script("CREATE VIEW shown AS SELECT * FROM notes; GRANT SELECT ON shown TO " + d.role)
	noModels := func(files apptest.Files) apptest.Files {
		return apptest.Files{"tranquil.yml": files["tranquil.yml"]}.Edit(t, "tranquil.yml", "query:", "#")
	}
	passing := app("{" + settings + "}")
	for name, c := range map[string]struct {
		on    *dbtest.Database
		files apptest.Files
		want  string
	}{
		"no choice":        {d.member, app(""), "TQL-RLS-1001"},
		"the line to add":  {d.member, app(""), "rowSecurity: {" + settings + "}"},
		"in a tool":        {d.member, noModels(app("")).With(tool("SELECT id FROM notes")), "TQL-RLS-1001"},
		"behind a view":    {d.member, noModels(app("")).With(tool("SELECT id FROM shown")), "TQL-RLS-1001"},
		"an unused table":  {d.member, noModels(app("")).With(tool("SELECT id FROM plain")), ""},
		"not bound":        {d.owner, app(""), ""},
		"chosen":           {d.member, app("{}"), ""},
		"bypassed":         {d.owner, passing, "TQL-RLS-1003"},
		"no such role":     {d.member, app("{role: nobody_at_all}"), `role "nobody_at_all" does not exist`},
		"a server setting": {d.member, app("{settings: {role: principal.subject}}"), "TQL-RLS-1002"},
		"another engine":   {dbtest.New(t, "sqlite"), noModels(passing), "TQL-RLS-1002"},
		"changing a setting": {
			d.member, noModels(passing).With(tool("SELECT pg_catalog.SET_CONFIG('app.user_id', 'bob', true), id FROM notes")), "may not change",
		},
		"a resource": {d.member, passing.With(apptest.Files{
			"access.yml": "resources: {note: {}}\n", "models/notes.yml": notes + "resource: note\n",
		}), "TQL-RLS-1004"},
	} {
		t.Run(name, func(t *testing.T) {
			if findings := apptest.Lint(t, c.on, c.files); c.want == "" {
				expect.Lacks(t, findings, "error")
			} else {
				expect.Contains(t, findings, c.want)
			}
		})
	}
}
