package guard_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

const todoTables = `
CREATE TABLE projects (id {key}, owner TEXT);
CREATE TABLE todos (
  id {key}, owner TEXT NOT NULL, project_id INTEGER REFERENCES projects (id), title TEXT NOT NULL UNIQUE,
  archived BOOLEAN NOT NULL DEFAULT FALSE, cost INTEGER, source TEXT, gone TIMESTAMP);
INSERT INTO projects VALUES (1, 'ann'), (2, 'bob');
INSERT INTO todos (id, owner, title, archived) VALUES (1, 'ann', 'a', FALSE), (2, 'bob', 'b', FALSE), (3, 'ann', 'c', TRUE)`

var todoModels = []string{"{name: Project, owner: owner, permissions: {read: IsOwner}}", `
name: Todo
owner: owner
softDelete: gone
queryFilter: row.archived == false
permissions:
  read: IsOwner
  create: [IsAuthenticated, row.archived == false && (row.project_id == null || visible(row.project_id))]
  update: [IsOwner, row.project_id == null || visible(row.project_id)]
  delete: row.title != 'keep'
writeFields: [title, archived, project_id, cost]
fields: {cost: {write: IsAdmin || row.title == 'a'}, title: {maxLength: 5}}
set: {create: {source: request.via}}`}

func TestWritesStayWithinTheRules(t *testing.T) {
	each(t, todoTables, todoModels, func(w world) {
		w.expect(ann, `create Todo {"title": "d"}`,
			`{"id":4,"owner":"ann","project_id":null,"title":"d","archived":false,"cost":null,"source":"mcp","gone":null}`)
		w.expect(nobody, `create Todo {"title": "e"}`, "unauthenticated")
		w.expect(ann, `create Todo {"title": "e", "archived": true}`, "forbidden")
		w.expect(ann, `create Todo {"title": "e", "cost": 1}`, "forbidden")
		w.expect(ann, `create Todo {"title": "b"}`, "conflict")
		w.expect(ann, `create Todo {}`, "invalid_arguments: title")
		expect.Equal(w.tb, w.Text("SELECT count(*) FROM todos"), "4")

		w.expect(ann, `update Todo 1 {"archived": true, "title": "z"}`, "forbidden")
		w.expect(ann, `update Todo 4 {"cost": 1}`, "forbidden")
		w.expect(ann, `update Todo 1 {"cost": 1, "title": "keep"}`, `"title":"keep","archived":false,"cost":1`)
		w.expect(ann, `update Todo 1 {}`, `"title":"keep"`)
		w.expect(ann, `delete Todo 1`, "not_found")
		for _, id := range []string{"null", `""`, "{}", "[4]", `"x"`, "4.5"} {
			w.expect(ann, "delete Todo "+id, "invalid_arguments: id")
		}
		w.expect(ann, `delete Todo 4`, `"title":"d"`)
		expect.Equal(w.tb, w.Text("SELECT gone FROM todos WHERE id = 4"), "2026-04-01T12:00:00")
		expect.Equal(w.tb, w.query(admin, "Todo", "SELECT id FROM ? ORDER BY id"), `{"id":1}{"id":2}`)
		w.expect(ann, `delete Todo 4`, "not_found")
	})
}

func TestHiddenRowsAnswerAsMissingOnes(t *testing.T) {
	each(t, todoTables, todoModels, func(w world) {
		for line, want := range map[string]string{
			`update Todo %d {"title": "x"}`:                "not_found",
			`update Todo %d {"cost": 1}`:                   "not_found",
			`delete Todo %d`:                               "not_found",
			`create Todo {"title": "x", "project_id": %d}`: "forbidden",
			`create Todo {"title": "b", "project_id": %d}`: "forbidden",
			`update Todo 1 {"project_id": %d}`:             "forbidden",
		} {
			w.expect(ann, fmt.Sprintf(line, 2), want)
			expect.Equal(w.tb, w.write(ann, guard.AsCaller, fmt.Sprintf(line, 9)), w.write(ann, guard.AsCaller, fmt.Sprintf(line, 2)))
		}
		w.expect(ann, `update Todo 1 {"project_id": 1}`, `"project_id":1`)
	})
}

func TestAuthorities(t *testing.T) {
	each(t, todoTables, todoModels, func(w world) {
		w.expect(ann, `update Todo 1 {"source": "x"}`, "invalid_arguments")
		w.expectAs(guard.AsAuthor, ann, `update Todo 1 {"source": "x"}`, `"source":"x"`)
		w.expectAs(guard.AsAuthor, ann, `update Todo 1 {"owner": "bob"}`, "invalid_arguments")
		w.expectAs(guard.AsAuthor, ann, `update Todo 1 {"title": "too long"}`, "at most 5")
		w.expectAs(guard.AsAuthor, ann, `update Todo 2 {"source": "x"}`, "not_found")
		w.expectAs(guard.AsAuthor, ann, `create Todo {"title": "x", "cost": 1}`, "forbidden")
		w.expectAs(guard.AsAuthor, nil, `update Todo 2 {"source": "x"}`, "unauthenticated")
		w.expectAs(guard.AsApp, nil, `update Todo 3 {"cost": 7}`, `"cost":7`)
		w.expectAs(guard.AsApp, nil, `update Todo 3 {"id": 7}`, "invalid_arguments")
		w.expectAs(guard.AsApp, ann, `create Todo {"title": "x", "owner": "cy"}`, `"owner":"cy"`)
	})
}

func TestHooksShareTheTransaction(t *testing.T) {
	each(t, todoTables, todoModels, func(w world) {
		var seen string
		w.Model("Todo").Hooks = []guard.Hook{{
			Before: func(_ context.Context, change *guard.Change) error {
				if title := change.Values.Text("title"); title == "hide" {
					change.Values.Set("archived", value.Bool(true))
				} else if title != "" {
					change.Values.Set("title", value.Text(title+"!"))
				}
				return nil
			},
			After: func(ctx context.Context, change *guard.Change) error {
				visible, err := change.Holds(ctx, change.Model.Visible)
				seen += fmt.Sprintf("%s %v %s>%s %v;", change.Method, change.Key, change.Old.Text("title"),
					change.New.Text("title"), visible)
				if change.New.Text("title") == "no!" {
					return fault.New(fault.Conflict, "Not that.")
				}
				return err
			},
		}}
		w.expect(ann, `create Todo {"title": "d"}`, `"title":"d!"`)
		w.expect(ann, `update Todo 1 {"title": "hide"}`, "forbidden")
		w.expect(ann, `update Todo 1 {"title": "no"}`, "Not that.")
		w.expect(ann, `delete Todo 1`, `"title":"a"`)
		expect.Equal(w.tb, seen, "create [4] >d! true;update [1] a>no! true;delete [1] a> false;")
	})
}

func TestTenancy(t *testing.T) {
	script := `
		CREATE TABLE teams (id {key}, tenant_id INTEGER, code TEXT, UNIQUE (tenant_id, code));
		CREATE TABLE players (id {key}, tenant_id INTEGER DEFAULT 1, team_id INTEGER REFERENCES teams (id));
		INSERT INTO teams VALUES (1, 1, 'a'), (2, 2, 'b'), (3, NULL, 'c')`
	const open = "permissions: {read: IsAny, create: IsAny, update: IsAny}"
	each(t, script, []string{"{name: Team, fields: {tenant_id: {read: []}}, " + open + "}", "{name: Player, " + open + "}"}, func(w world) {
		in := func(tenant string) *caller.Caller { return with(admin, func(c *caller.Caller) { c.Tenant = tenant }) }
		expect.Equal(w.tb, w.query(in("2"), "Team", "SELECT * FROM ?"), `{"id":2,"code":"b"}`)
		for _, tenant := range []string{"", "north"} {
			expect.Equal(w.tb, w.query(in(tenant), "Team", "SELECT * FROM ?"), "")
			w.expect(in(tenant), `create Player {}`, "forbidden")
		}
		w.expect(in("2"), `create Player {"team_id": 2}`, `{"id":1,"tenant_id":2,"team_id":2}`)
		w.expect(in("2"), `create Player {"tenant_id": 1}`, "invalid_arguments")
		w.expect(in("1"), `update Player 1 {}`, "not_found")
		w.expect(in("2"), `create Team {"code": "b"}`, "conflict: code: ")
		for _, line := range []string{`create Player {"team_id": %d}`, `update Player 1 {"team_id": %d}`} {
			w.expect(in("2"), fmt.Sprintf(line, 1), "conflict: team_id: must refer to a row that exists")
			w.expect(in("2"), fmt.Sprintf(line, 9), "conflict: team_id: must refer to a row that exists")
			w.expect(in("2"), fmt.Sprintf(line, 3), "conflict: team_id: must refer to a row that exists")
		}
		w.Model("Player").Unguarded = []db.TableName{w.Model("Team").Table.TableName}
		w.expect(in("2"), `create Player {"team_id": 1}`, "conflict: team_id: must refer to a row that exists")
		w.expect(in("2"), `create Player {"team_id": 3}`, `"team_id":3`)
	})
}

func TestAwkwardTables(t *testing.T) {
	script := `
		CREATE TABLE "Order Lines" ("order" BIGINT, day DATE, "名前" TEXT, n INTEGER,
			twice INTEGER GENERATED ALWAYS AS (n * 2) STORED, PRIMARY KEY ("order", day));
		CREATE TABLE events (owner TEXT, level INTEGER DEFAULT 1, ok BOOLEAN, doc JSON, price NUMERIC(6,2), raw {bytes});
		CREATE TABLE letters (id {key}, body TEXT);
		INSERT INTO "Order Lines" ("order", day) VALUES (9007199254740992, '2026-04-01'), (9007199254740993, '2026-04-01')`
	models := []string{
		"{name: Line, table: Order Lines, permissions: {read: IsAny, create: row.twice < 10, update: IsAny, delete: IsAny}}",
		"{name: Event, owner: owner, permissions: {read: IsOwner, create: row.level < 3}}",
		"{name: Letter, permissions: {read: IsAdmin, create: IsAny}, fields: {body: {default: hello}}}",
	}
	each(t, script, models, func(w world) {
		w.expect(ann, `create Line {"order": 1, "day": "2026-04-02", "名前": "x", "n": 2}`,
			`{"order":1,"day":"2026-04-02","名前":"x","n":2,"twice":4}`)
		w.expect(ann, `create Line {"order": 2, "day": "2026-04-02", "n": 5}`, "forbidden")
		w.expect(ann, `create Line {"order": 2, "n": 1}`, "invalid_arguments: day")
		w.expect(ann, `update Line {"order":1,"day":"2026-04-02"} {"n": 3}`, `"twice":6`)
		w.expect(ann, `delete Line {"order":1}`, "invalid_arguments")
		w.expect(ann, `delete Line {"order":9007199254740993,"day":"2026-04-01"}`, "9007199254740993")
		expect.Equal(w.tb, w.Text(`SELECT max("order") FROM "Order Lines"`), "9007199254740992")

		w.expect(ann, `create Event {"ok": true, "doc": {"a": [1]}, "price": "1.5", "raw": "AQI="}`,
			`{"owner":"ann","level":1,"ok":true,"doc":{"a":[1]},"price":"1.50","raw":"AQI="}`)
		w.expect(ann, `create Event {"level": 3}`, "forbidden")
		expect.Equal(w.tb, w.Text("SELECT count(*) FROM events"), "1")

		expect.Equal(w.tb, w.write(bob, guard.AsCaller, "create Letter {}"), `{"id":1}`)
		expect.Equal(w.tb, w.Text("SELECT body FROM letters"), "hello")
	})
}

func TestWritesThroughAView(t *testing.T) {
	const tables = `
		CREATE TABLE stored (code TEXT, owner TEXT, n INTEGER);
		CREATE VIEW notes AS SELECT code, owner, n FROM stored WHERE n < 10;
		INSERT INTO stored VALUES ('same', 'ann', 1), ('same', 'bob', 2), ('twice', 'ann', 3), ('twice', 'ann', 4);`
	rewrites := map[string]string{
		"postgres": "CREATE RULE r AS ON INSERT TO notes DO INSTEAD INSERT INTO stored VALUES (NEW.code, NEW.owner, NEW.n)",
		"sqlite": `CREATE TRIGGER i INSTEAD OF INSERT ON notes BEGIN INSERT INTO stored VALUES (NEW.code, NEW.owner, NEW.n); END;
			CREATE TRIGGER d INSTEAD OF DELETE ON notes BEGIN DELETE FROM stored WHERE code = OLD.code AND owner = OLD.owner; END;
			CREATE TRIGGER u INSTEAD OF UPDATE ON notes BEGIN UPDATE stored SET n = NEW.n WHERE code = OLD.code AND owner = OLD.owner; END`,
	}
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		w := newWorld(t, d, tables+rewrites[d.Name],
			"{name: Note, key: code, owner: owner, permissions: {read: IsOwner, create: IsOwner, update: IsOwner, delete: IsOwner}}")
		w.expect(ann, `create Note {"code": "new", "n": 5}`, `{"code":"new","owner":"ann","n":5}`)
		w.expect(ann, `update Note "new" {"n": 6}`, `"n":6`)
		w.expect(ann, `update Note "new" {"n": 60}`, "forbidden")
		w.expect(ann, `create Note {"code": "out", "n": 50}`, "forbidden")
		w.expect(ann, `delete Note "twice"`, "conflict")
		w.expect(ann, `delete Note "same"`, `"n":1`)
		expect.Equal(w.tb, w.Text("SELECT sum(n) FROM stored"), "15")
	})
}

func TestAWriteThatARuleOnAGeneratedColumnRefusesTellsOfNoClash(t *testing.T) {
	const script = `
		CREATE TABLE members (
		  id {key}, email TEXT UNIQUE, profile JSON,
		  team TEXT GENERATED ALWAYS AS (profile ->> 'team') STORED);
		INSERT INTO members (email, profile) VALUES ('ann@a', '{"team": "ann"}'), ('bob@b', '{"team": "bob"}')`
	const rule = "row.team == principal.subject"
	each(t, script,
		[]string{"{name: Member, permissions: {read: " + rule + ", create: " + rule + ", update: " + rule + "}}"}, func(w world) {
			for _, write := range []string{"create Member ", "update Member 1 "} {
				w.expect(ann, write+`{"email": "bob@b", "profile": {"team": "bob"}}`, "forbidden")
				w.expect(ann, write+`{"email": "cy@b", "profile": {"team": "bob"}}`, "forbidden")
				w.expect(ann, write+`{"email": "bob@b", "profile": {"team": "ann"}}`, "conflict")
			}
			w.expect(ann, `create Member {"email": "cy@a", "profile": {"team": "ann"}}`, `"team":"ann"`)
		})
}

func TestAWriteThatARuleOnADefaultRefusesTellsOfNoClash(t *testing.T) {
	const script = `
		CREATE TABLE members (id {key}, email TEXT UNIQUE, team VARCHAR(9) DEFAULT 'bob', open BOOLEAN DEFAULT TRUE, n INTEGER DEFAULT 1);
		INSERT INTO members (email) VALUES ('bob@b')`
	const rule = "row.team == principal.subject && row.open && row.n == 1"
	each(t, script, []string{"{name: Member, permissions: {read: " + rule + ", create: " + rule + "}}"}, func(w world) {
		w.expect(ann, `create Member {"email": "bob@b"}`, "forbidden")
		w.expect(ann, `create Member {"email": "cy@b"}`, "forbidden")
		w.expect(bob, `create Member {"email": "bob@b"}`, "conflict")
		w.expect(bob, `create Member {"email": "cy@b"}`, `"team":"bob"`)
	})
}

func TestAWriteThatARuleOnJSONRefusesTellsOfNoClash(t *testing.T) {
	const script = `
		CREATE TABLE members (id {key}, email TEXT UNIQUE, profile JSON);
		INSERT INTO members (email, profile) VALUES ('ann@a', '{"team": "ann"}'), ('bob@b', '{"team": "bob"}')`
	const rule = `{sql: "$.profile ->> 'team' = /* principal.subject */''"}`
	const model = "{name: Member, unguarded: {tables: [members], reason: No row is hidden.}, " +
		"permissions: {read: IsAny, create: " + rule + ", update: " + rule + "}}"
	each(t, script, []string{model}, func(w world) {
		for _, write := range []string{"create Member ", "update Member 1 "} {
			w.expect(ann, write+`{"email": "bob@b", "profile": {"team": "bob"}}`, "forbidden")
			w.expect(ann, write+`{"email": "cy@b", "profile": {"team": "bob"}}`, "forbidden")
			w.expect(ann, write+`{"email": "bob@b", "profile": {"team": "ann"}}`, "conflict")
		}
	})
}

func TestARuleThatOnlyTheStoredRowDecidesTellsOfNoClash(t *testing.T) {
	const script = `
		CREATE TABLE members (
		  id {key}, email TEXT UNIQUE, joined TIMESTAMP DEFAULT CURRENT_TIMESTAMP, team TEXT DEFAULT (lower('BOB')),
		  n INTEGER DEFAULT 1, size INTEGER GENERATED ALWAYS AS (length(team)) STORED, tier TEXT);
		INSERT INTO members (email) VALUES ('bob@b');`
	triggers := map[string]string{
		"sqlite": "CREATE TRIGGER t AFTER INSERT ON members BEGIN UPDATE members SET tier = 'low' WHERE id = NEW.id; END",
		"mysql":  "CREATE TRIGGER t BEFORE INSERT ON members FOR EACH ROW SET NEW.tier = 'low'",
		"postgres": `CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.tier = 'low'; RETURN NEW; END $$;
			CREATE TRIGGER t BEFORE INSERT ON members FOR EACH ROW EXECUTE FUNCTION f()`,
	}
	for _, rule := range []string{
		"row.joined == null", "!(row.joined != null)", "row.team == principal.subject", "row.size > 3", "row.id < 2", "row.tier == null",
	} {
		t.Run(rule, func(t *testing.T) {
			dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
				w := newWorld(t, d, script+triggers[d.Name],
					`{name: Member, permissions: {read: IsAny, create: "IsAdmin || row.email == 'bob@b' && row.n == 7 || `+rule+`"}}`)
				taken := w.write(ann, guard.AsCaller, `create Member {"email": "bob@b"}`)
				expect.Contains(t, taken, "forbidden", "or they break a constraint")
				expect.Equal(t, w.write(ann, guard.AsCaller, `create Member {"email": "cy@b"}`), taken)

				// These two pass whatever the database fills in.
				w.expect(admin, `create Member {"email": "bob@b"}`, "conflict")
				w.expect(ann, `create Member {"email": "bob@b", "n": 7}`, "conflict")
			})
		})
	}
}

func TestARuleOnWhatTheWriteChangesElsewhereTellsOfNoClash(t *testing.T) {
	const script = `
		CREATE TABLE members (id {key}, email VARCHAR(40) UNIQUE, team VARCHAR(9), boss_id BIGINT REFERENCES members (id));
		CREATE TABLE guests (id {key}, email VARCHAR(40) UNIQUE, team VARCHAR(9));
		CREATE VIEW all_guests AS SELECT team FROM guests;
		INSERT INTO members (email, team) VALUES ('ann@a', 'a'), ('bob@b', 'b');
		UPDATE members SET boss_id = id;
		INSERT INTO guests (email, team) VALUES ('ann@a', 'a'), ('bob@b', 'b')`
	quota := func(table string) string {
		return `{sql: "(SELECT count(*) FROM ` + table + ` m WHERE m.team = $.team) < 2"}`
	}
	each(t, script, []string{
		`{name: Member, permissions: {read: IsAny, create: ` + quota("members") + `, update: "row.boss_id.team == 'a'"}}`,
		`{name: Guest, permissions: {read: IsAny, create: ` + quota("all_guests") + `, update: ` + quota("guests") + `}}`,
	}, func(w world) {
		for _, write := range []string{"create Member ", "update Member 1 ", "create Guest ", "update Guest 1 "} {
			taken := w.write(ann, guard.AsCaller, write+`{"email": "bob@b", "team": "b"}`)
			expect.Contains(w.tb, taken, "forbidden")
			expect.Equal(w.tb, w.write(ann, guard.AsCaller, write+`{"email": "cy@b", "team": "b"}`), taken)
		}
		// These change nothing that the rule reads.
		w.expect(ann, `update Member 1 {"email": "bob@b"}`, "conflict")
		w.expect(ann, `update Guest 1 {"email": "bob@b"}`, "conflict")
	})
}

func TestARuleThatTheTableUnderAViewDecidesTellsOfNoClash(t *testing.T) {
	const script = `
		CREATE TABLE people (id INTEGER PRIMARY KEY, email VARCHAR(40) UNIQUE, n INTEGER, team VARCHAR(9) DEFAULT 'b', tier VARCHAR(9));
		CREATE VIEW members AS SELECT id, email, n, team, tier FROM people WHERE n > 0;
		INSERT INTO people (id, email, n) VALUES (1, 'bob@b', 1);`
	triggers := map[string]string{
		"sqlite": `CREATE TRIGGER t AFTER INSERT ON people BEGIN UPDATE people SET tier = 'low' WHERE id = NEW.id; END;
			CREATE TRIGGER i INSTEAD OF INSERT ON members BEGIN
			  INSERT INTO people (id, email, n, tier) VALUES (NEW.id, NEW.email, NEW.n, NEW.tier); END`,
		"mysql": "CREATE TRIGGER t BEFORE INSERT ON people FOR EACH ROW SET NEW.tier = 'low'",
		"postgres": `CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.tier = 'low'; RETURN NEW; END $$;
			CREATE TRIGGER t BEFORE INSERT ON people FOR EACH ROW EXECUTE FUNCTION f()`,
	}
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		w := newWorld(t, d, script+triggers[d.Name], `{name: Member, key: [id], unguarded: {tables: [people], reason: A test.},
			permissions: {read: IsAny, create: "row.id == 2 && row.team == null || row.id == 3 && row.tier == 'top' || row.id == 4"}}`)
		for _, values := range []string{`"id": 2, "n": 1`, `"id": 3, "n": 1, "tier": "top"`, `"id": 4, "n": 0`} {
			taken := w.write(ann, guard.AsCaller, `create Member {"email": "bob@b", `+values+`}`)
			expect.Contains(t, taken, "forbidden")
			expect.Equal(t, w.write(ann, guard.AsCaller, `create Member {"email": "cy@b", `+values+`}`), taken)
		}
	})
}
