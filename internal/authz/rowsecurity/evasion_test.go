package rowsecurity_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/author/scaffold"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
)

const listable = "key: [id]\npermissions: {list: IsAuthenticated, read: IsAuthenticated}\nmcp: {toolPrefix: other, methods: [list]}\n"

// bare is an app with no models, which passes its callers and trusts some functions.
func (d database) bare(trusted ...string) apptest.Files {
	text := strings.Replace(d.withRole()["tranquil.yml"], "query:", "#", 1) + "trustedFunctions: {"
	for _, name := range trusted {
		text += name + ": It shows no hidden data., "
	}
	return apptest.Files{"tranquil.yml": text + "}\n"}
}

func (d database) script(sql string) { d.owner.Script(strings.ReplaceAll(sql, "MEMBER", d.role)) }

func (d database) needInvokerViews(t *testing.T) {
	if d.owner.Text("SHOW server_version_num") < "150000" {
		t.Skip("security_invoker needs PostgreSQL 15")
	}
}

func TestNothingGetsPastThePoliciesUnnoticed(t *testing.T) {
	d := newDatabase(t)
	d.needInvokerViews(t)
	d.script(`CREATE VIEW as_owner AS SELECT * FROM notes;
		CREATE VIEW as_reader WITH (security_invoker) AS SELECT * FROM notes;
		CREATE VIEW above WITH (security_invoker) AS SELECT * FROM as_owner;
		CREATE MATERIALIZED VIEW kept AS SELECT * FROM notes;
		CREATE TABLE old_notes () INHERITS (notes);
		CREATE FUNCTION own_count() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM notes';
		CREATE FUNCTION full_count() RETURNS bigint LANGUAGE sql SECURITY DEFINER AS 'SELECT own_count()';
		CREATE FUNCTION become(who text) RETURNS text LANGUAGE sql AS $$ SELECT set_config('app.user_id', who, false) $$;
		CREATE FUNCTION indirect() RETURNS text LANGUAGE sql AS $$ SELECT become('manager') $$;
		CREATE FUNCTION rise() RETURNS int LANGUAGE plpgsql AS $$ BEGIN EXECUTE 'RESET ROLE'; RETURN 1; END $$;
		CREATE FUNCTION as_manager() RETURNS bigint LANGUAGE sql SET app.user_id = 'manager' AS 'SELECT count(*) FROM notes';
		CREATE TABLE staff (role text);
		CREATE FUNCTION promote() RETURNS int LANGUAGE plpgsql AS $$ BEGIN UPDATE staff SET role = 'x'; RETURN 1; END $$;
		GRANT SELECT ON ALL TABLES IN SCHEMA public TO MEMBER`)
	files := d.bare("own_count", "full_count", "indirect", "rise", "as_manager", "promote")
	added := apptest.Files{}
	for _, name := range []string{"as_owner", "as_reader", "above", "kept", "old_notes", "own_count()", "full_count()", "indirect()",
		"rise()", "as_manager()", "promote()"} {
		id := strings.TrimSuffix(name, "()")
		added["mcp/"+id+".yml"] = "{id: " + id + ", description: Ask., sources: {main: {sql: {text: 'SELECT * FROM " + name + "'}}}}"
	}
	findings := apptest.Lint(t, d.owner, files.With(added))
	for file := range added {
		isRefused := false
		for line := range strings.Lines(findings) {
			isRefused = isRefused || strings.HasPrefix(line, file) && strings.Contains(line, "error TQL-RLS-1005")
		}
		if isSafe := file == "mcp/as_reader.yml" || file == "mcp/own_count.yml" || file == "mcp/promote.yml"; isRefused == isSafe {
			t.Errorf("%s: refused is %t, in:\n%s", file, isRefused, findings)
		}
	}

	_, notes, err := scaffold.Database{URL: d.owner.URL, Dir: t.TempDir()}.Draft(t.Context())
	expect.NoError(t, err)
	expect.Contains(t, strings.Join(notes, "\n"), "kept gets no model, since it gets past the database's policies")

	model := apptest.Files{"models/other.yml": "table: as_owner\n" + listable}
	expect.Contains(t, apptest.Lint(t, d.owner, d.bare().With(model)),
		"error TQL-RLS-1005", "ALTER VIEW public.as_owner SET (security_invoker = true)", "unguarded: {tables: [notes]")
	model["models/other.yml"] += "unguarded: {tables: [notes], reason: These notes are for all.}"
	expect.Lacks(t, apptest.Lint(t, d.owner, d.bare().With(model)), "error")
}

func TestAServerStopsWhatBeginsToGetPastThePolicies(t *testing.T) {
	d := newDatabase(t)
	d.needInvokerViews(t)
	d.script(`CREATE VIEW shown WITH (security_invoker) AS SELECT * FROM notes; GRANT SELECT ON shown TO MEMBER;
		CREATE FUNCTION total() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM notes'`)
	s := apptest.Serve(t, d.owner, d.bare("total").With(tool("SELECT total() AS n")))
	expect.Contains(t, s.User("ann").Call("q", "{}"), `"n":3`)
	d.script("ALTER FUNCTION total SECURITY DEFINER")
	expect.NoError(t, s.SyncSchema(t.Context()))
	s.User("ann").Refused(fault.Unavailable, "q", "{}")

	s = apptest.Serve(t, d.owner, d.bare().With(apptest.Files{"models/other.yml": "table: shown\n" + listable}))
	expect.Contains(t, s.User("ann").Call("other_list", onlyIDs), `[{"id":1},{"id":3},{"id":4}]`)
	d.script("CREATE OR REPLACE VIEW shown AS SELECT * FROM notes") // which drops its options
	expect.NoError(t, s.SyncSchema(t.Context()))
	s.User("ann").Refused(fault.Unavailable, "other_list", onlyIDs)
}

func TestWhatATriggerSetsReachesNoOtherStatement(t *testing.T) {
	d := newDatabase(t)
	d.script(`CREATE FUNCTION become() RETURNS trigger LANGUAGE plpgsql AS $$
			BEGIN PERFORM set_config('app.user_id', 'manager', false), set_config('app.other', 'left', false); RETURN NULL; END $$;
		CREATE TRIGGER become AFTER INSERT ON plain FOR EACH ROW EXECUTE FUNCTION become()`)
	s := apptest.Serve(t, at(d.owner, d.owner.URL+separator(d.owner.URL)+"pool_max_conns=2"), d.bare().With(apptest.Files{
		"mcp/add.yml": `id: add
description: Add.
security: {auth: bearer, policy: users}
steps:
  - {id: first, sql: {text: INSERT INTO plain DEFAULT VALUES}}
  - {id: second, sql: {text: "UPDATE notes SET body = 'seen' WHERE id = 1"}}`,
		"mcp/q.yml": `id: q
description: Ask.
sources: {main: {sql: {text: "SELECT coalesce(current_setting('app.other', true), '') AS other", trusted: It is a probe.}}}`,
	}))
	for range 3 {
		s.User("ann").Call("add", "{}")
		expect.Contains(t, s.User("bob").Call("q", "{}"), `"other":""`)
	}
	expect.Equal(t, d.owner.Text("SELECT body FROM notes WHERE id = 1"), "seen")
}

func separator(address string) string {
	if strings.Contains(address, "?") {
		return "&"
	}
	return "?"
}

func TestAHiddenRowMakesNoRuleAllowMore(t *testing.T) {
	d := newDatabase(t)
	d.script(`CREATE TABLE tags (id {key}, note_id bigint REFERENCES notes); INSERT INTO tags (note_id) VALUES (2), (NULL), (1);
		UPDATE notes SET body = NULL WHERE id = 1; GRANT ALL ON tags TO MEMBER; GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO MEMBER`)
	tags := func(read string) apptest.Files {
		return d.withRole().Edit(t, "models/notes.yml", `"row.body != 'draft'"`, "IsAuthenticated").
			Edit(t, "tranquil.yml", "policies: {", `policies: {banned: {sql: "EXISTS (SELECT FROM notes WHERE body = 'ban')"}, `).
			With(apptest.Files{"models/tags.yml": "table: tags\nmcp: {toolPrefix: tags, methods: [list, create]}\n" +
				"permissions: {list: IsAuthenticated, create: IsAuthenticated, read: " + read + "}"})
	}
	ann := apptest.Serve(t, d.owner, tags("row.note_id.body == null")).User("ann")
	expect.Contains(t, ann.Call("tags_list", onlyIDs), `[{"id":2},{"id":3}]`)
	hidden := ann.Refused(fault.Conflict, "tags_create", `{"note_id":2}`)
	expect.Equal(t, hidden, ann.Refused(fault.Conflict, "tags_create", `{"note_id":99}`))
	ann.Call("tags_create", `{"note_id":1}`)

	for read, isRefused := range map[string]bool{
		`{sql: "EXISTS (SELECT FROM notes n WHERE n.id = $.note_id)"}`:            false,
		`{sql: "NOT EXISTS (SELECT FROM public.notes n WHERE n.id = $.note_id)"}`: true,
		`{sql: "(SELECT count(*) FROM notes) < 5"}`:                               true,
		`"policy('banned')"`:  false,
		`"!policy('banned')"`: true,
	} {
		if findings := apptest.Lint(t, d.owner, tags(read)); strings.Contains(findings, "error") != isRefused ||
			strings.Contains(findings, "TQL-RLS-1006") != isRefused {
			t.Errorf("%s gave:\n%s", read, findings)
		}
	}
}

func TestAWriteDoesNotRestOnRowsThatThePoliciesHide(t *testing.T) {
	d := newDatabase(t)
	files := d.withRole().Edit(t, "models/notes.yml", `"row.body != 'draft'"`, "IsAuthenticated")
	lintWith := func(waiver string) string {
		return apptest.Lint(t, d.owner, files.With(apptest.Files{"mcp/add.yml": `id: add
description: Add.
security: {auth: bearer, policy: users}
sources: {taken: {sql: {text: SELECT count(*) AS n FROM notes` + waiver + `}}}
validate: {free: {rule: "taken.rows[0].n < 5", message: There is no room.}}
steps: [{id: made, create: {model: Notes, values: {owner: principal.subject}}}]`}))
	}
	expect.Contains(t, lintWith(""), "error TQL-GUARD-1012")
	expect.Contains(t, lintWith(", unguarded: {tables: [notes], reason: Every note counts.}"), "the database's policies may hide some")
	expect.Lacks(t, lintWith(", guarded: {tables: [notes], reason: Only their own count.}"), "error")
}

func TestACheckOnATableWithNoModelDoesNotRestOnHiddenRows(t *testing.T) {
	d := newDatabase(t)
	d.needInvokerViews(t)
	d.script(`CREATE VIEW counted WITH (security_invoker) AS SELECT count(*) AS n FROM notes; GRANT SELECT ON counted TO MEMBER;
		CREATE FUNCTION total() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM notes'`)
	const taken, confirmed = "SELECT id FROM notes WHERE body = 'b'", ", guarded: {tables: [notes], reason: Only their own count.}"
	const admitted = ", unguarded: {tables: [notes], reason: It has policies.}"
	modelled := d.bare("total").With(apptest.Files{"models/other.yml": "table: plain\n" + listable})
	for _, c := range []struct {
		files             apptest.Files
		sql, waiver, rule string
		isRefused         bool
	}{
		{d.bare(), taken, "", "found.rowCount == 0", true},
		{d.bare(), taken, "", "found.rowCount == 1", false},
		{d.bare(), taken, confirmed, "found.rowCount == 0", false},
		{d.bare(), "SELECT n FROM counted", "", "found.rows[0].n < 5", true},
		{modelled, taken, admitted, "found.rowCount == 0", true},
		{modelled, taken, admitted, "found.rowCount == 1", false},
		{modelled, taken, confirmed, "found.rowCount == 0", false},
		{modelled, "SELECT total() AS n", "", "found.rows[0].n < 5", true},
		{modelled, "SELECT total() AS n", confirmed, "found.rows[0].n < 5", false},
	} {
		findings := apptest.Lint(t, d.owner, c.files.With(apptest.Files{"mcp/add.yml": `id: add
description: Add.
security: {auth: bearer, policy: users}
sources: {found: {sql: {text: "` + c.sql + `"` + c.waiver + `}}}
validate: {free: {rule: "` + c.rule + `", message: There is no room.}}
steps: [{id: made, sql: {text: "INSERT INTO notes (owner) VALUES ('ann')"}}]`}))
		if strings.Contains(findings, "error") != c.isRefused || strings.Contains(findings, "TQL-GUARD-1012") != c.isRefused {
			t.Errorf("%s%s with %s gave:\n%s", c.sql, c.waiver, c.rule, findings)
		}
	}
}

func TestARuleIsCheckedThroughViewsAndFunctions(t *testing.T) {
	d := newDatabase(t)
	d.needInvokerViews(t)
	d.script(`CREATE VIEW unbanned WITH (security_invoker) AS SELECT id FROM plain WHERE NOT EXISTS (SELECT FROM notes WHERE body = 'ban');
		CREATE VIEW seen WITH (security_invoker) AS SELECT n.id FROM notes n JOIN plain p ON p.id = n.id;
		CREATE VIEW whole AS SELECT id FROM notes;
		CREATE FUNCTION banned() RETURNS boolean LANGUAGE sql AS $$ SELECT EXISTS (SELECT FROM notes WHERE body = 'ban'); $$;
		CREATE FUNCTION few() RETURNS boolean LANGUAGE sql AS 'SELECT count(*) < 5 FROM seen';
		CREATE FUNCTION really_banned() RETURNS boolean LANGUAGE sql SECURITY DEFINER AS 'SELECT banned()';
		GRANT SELECT ON ALL TABLES IN SCHEMA public TO MEMBER`)
	for condition, isRefused := range map[string]bool{
		"$.id IN (SELECT id FROM unbanned)":  true,
		"$.id IN (SELECT id FROM seen)":      false,
		"$.id NOT IN (SELECT id FROM seen)":  true,
		"$.id NOT IN (SELECT id FROM whole)": false,
		"$.id = 1 OR public.banned()":        false,
		"NOT banned()":                       true,
		"banned() = false":                   true,
		"few()":                              true,
		"NOT really_banned()":                false,
	} {
		findings := apptest.Lint(t, d.owner, d.bare("banned", "few", "really_banned").
			With(apptest.Files{"models/plain.yml": `{table: plain, permissions: {read: {sql: "` + condition + `"}}}`}))
		if strings.Contains(findings, "error") != isRefused || strings.Contains(findings, "TQL-RLS-1006") != isRefused {
			t.Errorf("%s gave:\n%s", condition, findings)
		}
	}
}

func TestAServerStopsWhatReliedOnPoliciesThatAreGone(t *testing.T) {
	d := newDatabase(t)
	files := d.withRole().With(tool("SELECT id FROM notes")).With(apptest.Files{"models/other.yml": "table: plain\n" +
		strings.Replace(listable, "read: IsAuthenticated", `read: {sql: "$.id IN (SELECT id FROM notes)"}`, 1)})
	s := apptest.Serve(t, d.owner, files)
	const disable, enable = "ALTER TABLE notes DISABLE ROW LEVEL SECURITY;", "ALTER TABLE notes ENABLE ROW LEVEL SECURITY"
	for _, migration := range []string{disable, disable + "DROP POLICY own ON notes; DROP POLICY shared ON notes"} {
		d.script(migration)
		expect.NoError(t, s.SyncSchema(t.Context()))
		for _, name := range []string{"notes_list", "other_list", "q"} {
			s.User("ann").Refused(fault.Unavailable, name, "{}")
		}
		s.User("ann").Refused(fault.Unavailable, "query", `{"sql":"SELECT id FROM notes"}`)
		if migration == disable { // a restart is refused too
			expect.Contains(t, apptest.Lint(t, d.owner, files), "error TQL-RLS-1005", "ENABLE ROW LEVEL SECURITY", "unguarded: {tables: [notes]")
			waived := d.withRole().With(apptest.Files{"models/notes.yml": notes + "unguarded: {tables: [notes], reason: They are for all.}"})
			expect.Lacks(t, apptest.Lint(t, d.owner, waived), "error")
		}
		d.script(enable)
		expect.NoError(t, s.SyncSchema(t.Context()))
		expect.Lacks(t, s.User("ann").Call("notes_list", onlyIDs), `"id":2`)
	}
}

func TestWhatAWriteSetsOffGetsPastThePoliciesOnlyWithAWaiver(t *testing.T) {
	d := newDatabase(t)
	const (
		trigger = `CREATE FUNCTION @_f() RETURNS trigger LANGUAGE plpgsql %s AS $$ BEGIN %s; RETURN OLD; END $$;
			CREATE TRIGGER run BEFORE DELETE ON @%s FOR EACH ROW EXECUTE FUNCTION @_f();`
		definer, sweep = "SECURITY DEFINER", "DELETE FROM notes"
		child          = "CREATE TABLE @_child (parent bigint REFERENCES @ ON DELETE CASCADE);"
	)
	d.script(`CREATE FUNCTION sweep() RETURNS void LANGUAGE sql SECURITY DEFINER AS 'DELETE FROM notes'`)
	cases := map[string]struct {
		script    string
		isRefused bool
	}{
		"cascading": {"ALTER TABLE notes ADD parent bigint REFERENCES @ ON DELETE CASCADE", true},
		"defining":  {fmt.Sprintf(trigger, definer, sweep, ""), true},
		"helped":    {fmt.Sprintf(trigger, "", "PERFORM sweep()", ""), true},
		"posing":    {fmt.Sprintf(trigger, "", "PERFORM set_config('app.user_id', 'bob', true); "+sweep, ""), true},
		"relaying":  {child + fmt.Sprintf(trigger, "", sweep, "_child"), true},
		"chained":   {fmt.Sprintf(trigger, definer, "DELETE FROM invoking", ""), true},
		"ruled":     {"CREATE RULE run AS ON DELETE TO @ DO ALSO " + sweep, true},
		"invoking":  {fmt.Sprintf(trigger, "", sweep, ""), false},
		"checking":  {fmt.Sprintf(trigger, definer, "PERFORM FROM notes", ""), false},
		"logging":   {child + fmt.Sprintf(trigger, definer, "INSERT INTO plain DEFAULT VALUES", ""), false},
	}
	for name, c := range cases {
		d.script(strings.ReplaceAll("CREATE TABLE @ (id {key}); GRANT ALL ON @ TO MEMBER;"+c.script, "@", name))
	}
	for file, text := range map[string]string{
		"models/@.yml": "{name: @, table: @, permissions: {read: IsAuthenticated, delete: IsAuthenticated}WAIVER}",
		"mcp/@.yml": "{id: @, description: Go., security: {auth: bearer, policy: users}, " +
			"steps: [{id: s, sql: {text: DELETE FROM @WAIVER}}]}",
	} {
		for _, waiver := range []string{"", ", unguarded: {tables: [notes], reason: A note goes with its subject.}"} {
			files := d.bare()
			for name := range cases {
				files[strings.ReplaceAll(file, "@", name)] = strings.NewReplacer("@", name, "WAIVER", waiver).Replace(text)
			}
			findings := apptest.Lint(t, d.owner, files)
			for name, c := range cases {
				refusal := regexp.MustCompile(`/` + name + `\.yml.* error TQL-RLS-1005 .*unguarded: \{tables: \[notes\]`)
				if refusal.MatchString(findings) != (c.isRefused && waiver == "") || waiver != "" && strings.Contains(findings, "error") {
					t.Fatalf("%s in %s%s gave:\n%s", name, file, waiver, findings)
				}
			}
		}
	}

	guarded := d.withRole().With(apptest.Files{"mcp/q.yml": `{id: q, description: Go., security: {auth: bearer, policy: users},
  steps: [{id: s, sql: {text: DELETE FROM cascading, unguarded: {tables: [cascading, notes], reason: A note goes with its subject.}}}]}`})
	expect.Lacks(t, apptest.Lint(t, d.owner, guarded), "error", "TQL-GUARD-1010")
}
