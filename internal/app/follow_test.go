package app_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/lint"
)

func migrate(t *testing.T, d *dbtest.Database, s *apptest.Server, script string) {
	t.Helper()
	d.Script(script)
	expect.NoError(t, s.SyncSchema(t.Context()))
}

func TestTheServerFollowsTheSchema(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(peopleScript)
		options := people("queryFields: [diagnosis]").Options(d)
		s := apptest.ServeOptions(t, options)
		ann, served := s.User("ann"), s.Current()
		migrate(t, d, s, "INSERT INTO pets VALUES (2, 1); CREATE TABLE tranquil_other (id INTEGER PRIMARY KEY)")
		expect.Equal(t, s.Current() == served, true)

		// An edit that no one has asked to reload stays out of service.
		model := options.Files.(fstest.MapFS)["models/people.yml"]
		model.Data = []byte("table: people\n" + readable + "columns: [id, reset_token]")
		migrate(t, d, s, "ALTER TABLE people DROP COLUMN diagnosis; ALTER TABLE people ADD ssn TEXT; ALTER TABLE people ADD age INTEGER")
		expect.Contains(t, ann.Call("people_list", "{}"), `[{"id":1,"name":"Ann","age":null}]`)
		expect.Contains(t, s.Log(), "people.ssn looks like a secret")

		// A reload that came before its migration is made up for.
		model.Data = []byte("table: people\n" + readable + "columns: [id, rank]\nsort: rank")
		expect.Error(t, s.Reload(t.Context(), new(lint.Findings)))
		migrate(t, d, s, "ALTER TABLE people ADD rank INTEGER")
		expect.Contains(t, ann.Call("people_list", "{}"), `[{"id":1,"rank":null}]`)
	})
}

func TestACallNoticesAChangeBeforeTheServerDoes(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		if expect.Must(d.Engine.Schema(t.Context())).Stamp == "" {
			t.Skip("the engine cannot tell cheaply that its schema has changed")
		}
		d.Script(notesScript + "; INSERT INTO news VALUES (1, 'a'), (2, 'b'), (3, 'c')")
		s := apptest.Serve(t, d, notes.With(apptest.Files{
			"models/recent.yml": "{table: recent, permissions: {list: IsAny, read: IsAny}, mcp: {methods: [list]}}",
			"models/news.yml":   "{table: news, permissions: {list: IsAny, read: IsAny, delete: IsAny}, mcp: {methods: [list, delete]}}",
			"mcp/latest.yml": "{id: latest, description: News., security: {auth: bearer}, " +
				"sources: {main: {sql: {text: SELECT body FROM recent}}}}",
		}))
		ann := s.User("ann")
		expectOutdated := func(tool, arguments string) {
			t.Helper()
			expect.Contains(t, ann.Refused(fault.Unavailable, tool, arguments), "has just changed")
		}

		// A change that concerns no call costs none its answer.
		d.Script("CREATE TABLE other (id {key}, parent INTEGER REFERENCES other (id)); ALTER TABLE news ADD seen INTEGER")
		ann.Call("news_delete", `{"id": 3}`)
		expect.Equal(t, d.Text("SELECT count(*) FROM news"), "2")

		d.Script("ALTER TABLE notes ADD about INTEGER REFERENCES news (id) ON DELETE CASCADE; UPDATE notes SET about = 1")
		for range 2 {
			expectOutdated("news_delete", `{"id": 1}`)
			ann.Call("news_list", "{}")
		}
		expect.Equal(t, len(s.Current().Refusals()), 1)
		d.Script("ALTER TABLE notes RENAME TO renamed")
		expectOutdated("news_delete", `{"id": 1}`)
		d.Script("ALTER TABLE renamed RENAME TO notes; ALTER TABLE notes DROP COLUMN about")
		migrate(t, d, s, "UPDATE news SET seen = 1")
		ann.Call("news_delete", `{"id": 1}`)

		// A new table is of no concern, but what lies behind it is.
		d.Script(`CREATE TABLE between_them (id {key}, news INTEGER REFERENCES news (id) ON DELETE CASCADE);
			ALTER TABLE notes ADD via INTEGER REFERENCES between_them (id) ON DELETE CASCADE`)
		expectOutdated("news_delete", `{"id": 2}`)
		d.Script("ALTER TABLE notes DROP COLUMN via; DROP TABLE between_them")

		d.Script(d.Except("CREATE TRIGGER t AFTER DELETE ON news BEGIN DELETE FROM notes; END", "postgres",
			`CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN DELETE FROM notes; RETURN OLD; END $$;
			CREATE TRIGGER t AFTER DELETE ON news FOR EACH ROW EXECUTE FUNCTION f()`))
		expectOutdated("news_delete", `{"id": 2}`)
		expect.Equal(t, d.Text("SELECT body FROM notes"), "SECRET")

		d.Script("CREATE VIEW unused AS SELECT id FROM news")
		ann.Expect("latest", "{}", `{"rows":[{"body":"b"}],"rowCount":1}`)
		d.Script(d.Except("DROP VIEW recent; CREATE", "postgres", "CREATE OR REPLACE") + " VIEW recent AS SELECT id, body FROM notes")
		expectOutdated("recent_list", "{}")
		expectOutdated("latest", "{}")
		ann.Expect("bodies", "{}", noRows)
	})
}

func TestEverydayMigrationsCostNoCallItsAnswer(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		if d.Schema().Stamp == "" {
			t.Skip("the engine cannot tell cheaply that its schema has changed")
		}
		d.Script(d.Except(`CREATE TABLE news (id {key}, body TEXT, edits INTEGER);
			CREATE TRIGGER counted AFTER UPDATE OF body ON news BEGIN UPDATE news SET edits = 1 WHERE id = NEW.id; END`, "postgres",
			`CREATE TABLE news (id {key}, body TEXT, edits INTEGER) PARTITION BY RANGE (id);
			CREATE TABLE news_1 PARTITION OF news FOR VALUES FROM (0) TO (100);
			CREATE FUNCTION counted() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.edits = 1; RETURN NEW; END $$;
			CREATE TRIGGER counted BEFORE UPDATE ON news FOR EACH ROW EXECUTE FUNCTION counted()`))
		d.Script("CREATE VIEW recent AS SELECT id, body FROM news; INSERT INTO news (body) VALUES ('a')")
		s := apptest.Serve(t, d, apptest.Files{
			"models/recent.yml": "{table: recent, permissions: {list: IsAny, read: IsAny}, mcp: {methods: [list]}}",
			"models/news.yml":   "{table: news, permissions: {list: IsAny, read: IsAny, update: IsAny}, mcp: {methods: [list, update]}}",
		})
		session := expect.Must(d.Engine.OpenSQLDB())
		defer session.Close()
		for _, script := range []string{
			"CREATE TEMPORARY VIEW passing AS SELECT * FROM news",
			"CREATE TABLE likes (id INTEGER PRIMARY KEY, news INTEGER REFERENCES news (id) ON DELETE CASCADE)",
			"ALTER TABLE news ADD best INTEGER REFERENCES likes (id)",
			"CREATE INDEX by_body ON news (body); CREATE VIEW unused AS SELECT 1 AS one",
			"ANALYZE",
			"VACUUM",
			d.Except("CREATE TABLE other (id INT)", "postgres", "CREATE TABLE news_2 PARTITION OF news FOR VALUES FROM (100) TO (200)"),
			d.Except("DROP TABLE other", "postgres", "CREATE SCHEMA other; CREATE VIEW other.news AS SELECT * FROM news"),
		} {
			t.Log(script)
			expect.Must(session.ExecContext(t.Context(), script))
			s.User("ann").Call("news_update", `{"id": 1, "body": "b"}`)
			s.User("ann").Call("news_list", "{}")
			s.User("ann").Call("recent_list", "{}")
		}
	})
}

func TestANewEnumValueIsAccepted(t *testing.T) {
	d := dbtest.New(t, "postgres")
	d.Script("CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE days (id {key}, mood mood)")
	s := apptest.Serve(t, d, apptest.Files{"models/days.yml": readable + "queryFields: [mood]"})
	s.User("ann").Refused(fault.InvalidArguments, "days_list", `{"filter": {"mood": "glad"}}`)
	migrate(t, d, s, "ALTER TYPE mood ADD VALUE 'glad'")
	expect.Contains(t, s.User("ann").Call("days_list", `{"filter": {"mood": "glad"}}`), `"total":0`)
}

func TestAGoneColumnStopsOnlyWhatNeedsIt(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(peopleScript + "; CREATE TABLE strays (id {key}, person_id INTEGER REFERENCES people (id)); INSERT INTO strays VALUES (1, 1);" +
			"CREATE TABLE news (id {key}, body TEXT)")
		s := apptest.Serve(t, d, people("fields: {diagnosis: {read: IsAdmin}}").With(apptest.Files{
			"tranquil.yml":      apptest.Settings + "\nquery: {policy: IsAuthenticated, models: [People, News]}\n",
			"models/strays.yml": readable + "queryFilter: visible(row.person_id)",
			"models/news.yml":   "table: news\n" + readable,
			"mcp/names.yml":     "{id: names, description: Names., security: {auth: bearer}, sources: {main: {sql: {file: names.sql}}}}",
			"mcp/names.sql":     "SELECT name FROM people",
		}))
		ann := s.User("ann")
		expectStopped := func(script string, want ...string) {
			t.Helper()
			migrate(t, d, s, script)
			var stopped []string
			for _, tool := range []string{"everyone", "names", "news_list", "people_list", "pets_list", "strays_list"} {
				if text, code := ann.Try(tool, "{}"); code != "" {
					expect.Contains(t, text, "is stopped")
					stopped = append(stopped, tool)
				}
			}
			expect.Equal(t, stopped, want)
		}
		expectStopped("ALTER TABLE people DROP COLUMN name", "names")
		expectStopped("ALTER TABLE people RENAME COLUMN diagnosis TO illness", "everyone", "names", "people_list", "pets_list", "strays_list")
		ann.Refused(fault.InvalidArguments, "query", `{"sql": "SELECT illness FROM people"}`)
		ann.Call("query", `{"sql": "SELECT body FROM news"}`)
		expect.Error(t, s.Reload(t.Context(), new(lint.Findings)))
		ann.Refused(fault.Unavailable, "names", "{}")
		expectStopped("ALTER TABLE people RENAME COLUMN illness TO diagnosis", "names")
		expectStopped("ALTER TABLE people ADD name TEXT")
	})
}

func TestAGoneColumnThatTheSettingsNeedStopsItsTable(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script("CREATE TABLE notes (id {key}, team TEXT); INSERT INTO notes VALUES (1, 'other'); CREATE TABLE news (id {key})")
		s := apptest.Serve(t, d, apptest.Files{
			"tranquil.yml":     apptest.Settings + "\npolicies: {teams: {sql: EXISTS (SELECT team FROM notes)}}\n",
			"models/notes.yml": "{permissions: {list: IsAny, read: policy('teams')}, mcp: {}}",
			"models/news.yml":  "table: news\n" + readable,
		})
		migrate(t, d, s, "ALTER TABLE notes RENAME COLUMN team TO crew")
		expect.Contains(t, s.User("ann").Refused(fault.Unavailable, "notes_list", "{}"), "is stopped")
		s.User("ann").Call("news_list", "{}")
	})
}

func TestAGoneTableStopsOnlyWhatNeedsIt(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script("CREATE TABLE news (id {key}, body TEXT); CREATE TABLE notes (id {key}); CREATE TABLE tags (id {key})")
		s := apptest.Serve(t, d, apptest.Files{
			"models/news.yml":  "table: news\n" + readable,
			"models/notes.yml": readable,
			"models/tags.yml":  readable,
			"mcp/ids.yml": "{id: ids, description: Ids., security: {auth: bearer},\n" +
				"  sources: {main: {sql: {text: SELECT id FROM notes}}}}",
		})
		ann := s.User("ann")
		expectStatus := func(want string) {
			t.Helper()
			status, reply := s.Anonymous().HTTP("GET", "/readyz", "")
			expect.Equal(t, status, 200)
			expect.Equal(t, reply, `{"status":"`+want+`"}`)
		}
		expectStatus("ok")
		migrate(t, d, s, "DROP TABLE notes; ALTER TABLE news DROP COLUMN body")
		expect.Lacks(t, strings.Join(ann.Tools(), " "), "notes_list")
		ann.Call("news_list", "{}")
		expect.Contains(t, ann.Refused(fault.Unavailable, "ids", "{}"), "is stopped")
		expectStatus("degraded")

		migrate(t, d, s, "CREATE TABLE notes (id {key})")
		ann.Call("ids", "{}")
		expectStatus("ok")

		migrate(t, d, s, "ALTER TABLE tags RENAME TO labels")
		expect.Contains(t, ann.Refused(fault.Unavailable, "tags_list", "{}"), "is stopped")
		ann.Call("notes_list", "{}")
		expectStatus("degraded")
	})
}
