package mysql_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

// members has enough rows that the server reads the notes first.
const members = `CREATE TABLE members (team INT, subject VARCHAR(9));
	INSERT INTO members VALUES (1, 'ada'), (3, 'ada'), (4, 'ada'), (2, 'ben'), (5, 'ben'), (6, 'ben');`

const withQuery = apptest.Settings + "query: {policy: IsAuthenticated}\n"

// tools has a tool for each statement, by its name. Those that write may write the table log.
func tools(inputs string, statements map[string]string) apptest.Files {
	files := apptest.Files{"tranquil.yml": apptest.Settings + "policies: {any: IsAuthenticated}\n"}
	for name, sql := range statements {
		recipe := fmt.Sprintf("query-json, sources: {main: {sql: {text: %q}}}", sql)
		if !strings.HasPrefix(sql, "SELECT") {
			recipe = fmt.Sprintf("command-json, steps: [{id: main, sql: {text: %q, unguarded: {tables: [log], reason: Anyone may.}}}]", sql)
		}
		files["mcp/"+name+".yml"] = fmt.Sprintf("{id: %s, kind: tool, description: Do., security: {auth: bearer, policy: any}, "+
			"input: {%s}, recipe: %s}", name, inputs, recipe)
	}
	return files
}

// Note 2 is hidden from ada. The server gives up on the pattern for its text, and cannot join its body to itself so often.
func TestAValueThatTheServerLosesIsAnErrorUnlessItsRowIsHidden(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(members + `CREATE TABLE notes (id {key}, team INT, title VARCHAR(99), body TEXT, n INT);
			CREATE TABLE log (id {key}, title VARCHAR(99));
			INSERT INTO notes VALUES (1, 1, 'mine!', 'a', 1), (2, 2, CONCAT(REPEAT('secret', 9), ' !'), REPEAT('b', 1000000), 2000000000);
			INSERT INTO log SELECT id, title FROM notes`)
		joined := "CONCAT(" + strings.Repeat("body, ", 70) + "'')"
		statements := map[string]string{
			"repeated": "SELECT LENGTH(REPEAT(title, n)) AS n FROM notes",
			"joined":   "SELECT LENGTH(" + joined + ") AS n FROM notes",
			"tested":   "SELECT count(*) AS n FROM notes WHERE " + joined + " > ''",
			"sorted":   "SELECT n FROM notes ORDER BY " + joined,
			"listed": "SELECT SIGN(LENGTH(GROUP_CONCAT(body))) AS n FROM notes, " +
				"(SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 UNION SELECT 6) a, " +
				"(SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 UNION SELECT 6) b",
			"matched": `SELECT count(*) AS n FROM notes WHERE title REGEXP '^(\w+)+!'`,
		}
		s := apptest.Serve(t, d, tools("", statements).With(model("notes", member, "")).With(tools("", map[string]string{
			"purge": `DELETE FROM log WHERE title NOT REGEXP '^(\w+)+!'`, "plain": "SELECT REPEAT('a', 2) AS n",
		})))
		for name := range statements {
			s.User("ben").Refused(fault.TooLarge, name, "{}")
			expect.Contains(t, name+s.User("ben").Call("plain", "{}"), `"aa"`)
			expect.Matches(t, name+s.User("ada").Call(name, "{}"), `"n":(1|5|70)}`)
		}
		s.User("ben").Refused(fault.TooLarge, "purge", "{}")
		expect.Equal(t, d.Text("SELECT count(*) FROM log"), "2")

		d.Script("CREATE VIEW titles AS SELECT GROUP_CONCAT(title) AS every FROM log")
		for sql, want := range map[string]bool{
			"SELECT body, 'repeat(' FROM notes": false, "SELECT CONCAT(title, '!') FROM notes": false,
			"REPLACE INTO log (id) VALUES (1)": false, "SELECT * FROM titles": true,
			"SELECT JSON_OBJECT('a', body) FROM notes": true, "DELETE FROM log RETURNING SPACE(id)": true,
		} {
			cautions := expect.Must(d.Engine.Describe(t.Context(), db.Raw(sql))).Cautions
			expect.Equal(t, fmt.Sprint(sql, cautions == db.MayWarn), fmt.Sprint(sql, want))
		}
	})
}

func TestAPatternThatMariaDBGivesUpOnAllowsNothing(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		if !d.Is("mariadb") {
			t.Skip("MySQL raises an error")
		}
		const slow = `'^([a-z]+)+!'`
		d.Script(`CREATE TABLE notes (id {key}, title VARCHAR(99));
			INSERT INTO notes VALUES (1, 'plain'), (2, CONCAT(REPEAT('secret', 9), ' !'));
			CREATE FUNCTION loud(t TEXT) RETURNS INT DETERMINISTIC RETURN t REGEXP ` + slow + `;
			CREATE VIEW louds AS SELECT id FROM notes WHERE title RLIKE ` + slow + `;
			CREATE TABLE matched (id {key}, owner TEXT, v INT AS (owner REGEXP ` + slow + `));
			CREATE TABLE grown (id {key}, owner TEXT, n INT, v TEXT AS (REPEAT(owner, n)));
			CREATE TABLE padded (id {key}, owner TEXT, v TEXT AS (LPAD(owner, 6, '0')))`)
		for condition, isRefused := range map[string]bool{
			"$.title NOT REGEXP " + slow: true, "NOT loud($.title)": true, "$.id NOT IN (SELECT id FROM louds)": true,
			"REGEXP_INSTR($.title, " + slow + ") = 0": true, "$.title NOT REGEXP '^a' || '+'": true, "$.title NOT REGEXP '^[a-c]'": false,
		} {
			findings := apptest.Lint(t, d, model("notes", fmt.Sprintf("{sql: %q}", condition), ""))
			expect.Equal(t, fmt.Sprint(condition, strings.Contains(findings, "take that for no match")), fmt.Sprint(condition, isRefused))
		}
		for table, isRefused := range map[string]bool{"matched": true, "grown": true, "padded": false} {
			findings := apptest.Lint(t, d, model(table, "IsOwner", "owner: owner,"))
			expect.Equal(t, fmt.Sprint(table, strings.Contains(findings, "for hidden rows too")), fmt.Sprint(table, isRefused))
		}
	})
}

func TestAKeyThatMySQLCouldTakeForAnOutputIsRefused(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(`CREATE TABLE t (a INT, b INT)`)
		for sql, isAmbiguous := range map[string]bool{
			"SELECT a AS b FROM t ORDER BY t.b":                                    true,
			"SELECT * FROM (SELECT (u.a) b FROM t u ORDER BY a, (u.b) DESC) v":     true,
			"SELECT t.a AS b FROM t GROUP BY t.b, t.a":                             true,
			"SELECT a AS b, count(*) OVER (PARTITION BY t.b) AS n FROM t":          true,
			"SELECT a AS b FROM t ORDER BY b, abs(t.b)":                            false,
			"SELECT DISTINCT t.b, t.a AS a FROM t ORDER BY t.b, t.a":               false,
			"SELECT t.a AS b FROM t JOIN t u ON t.b = u.b ORDER BY u.b":            false,
			"SELECT max(a) AS b, rank() OVER (ORDER BY 0 + 0) FROM t GROUP BY t.b": false,
		} {
			findings := apptest.Lint(t, d, report(sql))
			expect.Equal(t, fmt.Sprint(sql, strings.Contains(findings, "can mistake")), fmt.Sprint(sql, isAmbiguous && !d.Is("mariadb")))
		}
	})
}

// Each pair of rows raises a warning, since its text is no number.
func TestALossIsNotMissedAmongOtherWarningsWhichTellOfNoHiddenRow(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(`CREATE TABLE log (id {key}, owner VARCHAR(9)); INSERT INTO log
			WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < 300) SELECT i, 'ben' FROM c;
			CREATE TABLE notes LIKE log; INSERT INTO notes SELECT * FROM log`)
		const counted = "SELECT count(*) AS n, GROUP_CONCAT(a.id) AS ids FROM %s a, log b WHERE CONCAT(a.owner, b.id) = 1"
		s := apptest.Serve(t, d, tools("", map[string]string{
			"late": "SELECT max(IF(a.id < 300, CONCAT(a.owner, b.id) = 1, LENGTH(SPACE(a.id * 7000000)))) AS n " +
				"FROM log a, log b WHERE b.id < 9",
			"behind": "SELECT max(IF(a.id < 300, 0, LENGTH(SPACE(a.id * 7000000)))) AS n " +
				"FROM notes a, log b WHERE CONCAT(a.owner, b.id) = 0",
			"noisy": fmt.Sprintf(counted, "log"), "guarded": fmt.Sprintf(counted, "notes"),
		}).With(model("log", "IsAny", "")).With(model("notes", "IsOwner", "owner: owner,")))
		expect.Contains(t, s.User("ada").Refused(fault.TooLarge, "late", "{}"), "longer than the database allows")
		expect.Contains(t, s.User("ada").Refused(fault.TooLarge, "noisy", "{}"), "more warnings than")
		expect.Contains(t, s.User("ben").Refused(fault.TooLarge, "guarded", "{}"), "more warnings than")
		s.User("ben").Refused(fault.TooLarge, "behind", "{}")
		expect.Contains(t, s.User("ada").Call("guarded", "{}"), `"n":0`)
		expect.Contains(t, s.User("ada").Call("behind", "{}"), `"n":null`)
	})
}

func TestADocumentTooLargeToTrimIsAnErrorUnlessItsRowIsHidden(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		if !d.Is("mariadb") {
			t.Skip("only MariaDB trims by patterns")
		}
		d.Script(members + `CREATE TABLE notes (id {key}, team INT, meta JSON);
			INSERT INTO notes VALUES (1, 1, '{"k":1,"a":2}'), (2, 2, CONCAT('{"k":[', REPEAT('[],', 3000000), '"hidden"]}'))`)
		s := apptest.Serve(t, d, apptest.Files{
			"models/notes.yml": "{table: notes, queryFields: [id, meta], permissions: {list: IsAuthenticated, read: " + member + "}, " +
				"mcp: {toolPrefix: notes, methods: [list, read], excludeFields: [k]}}",
		})
		expect.Contains(t, s.User("ben").Refused(fault.TooLarge, "notes_read", `{"id":2}`), "excluded members")
		expect.Contains(t, s.User("ada").Call("notes_list", `{"filter":{"meta.a":2}}`), `"meta":{"a":2}`)
		expect.Contains(t, s.User("ada").Call("notes_list", `{"filter":{"id":2,"meta.a":2}}`), `"total":0`)
	})
}

func TestAnInputThatItsColumnCannotHoldIsRefused(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(`CREATE TABLE log (id {key}, price DECIMAL(9, 2), due DATETIME(0)); INSERT INTO log VALUES (1, 0, NULL);
			CREATE TABLE notes (id {key}); INSERT INTO notes VALUES (1)`)
		const p, at = "/* price */ 1", "/* due ?? now */ NULL"
		statements := map[string]string{
			"listed":   "INSERT INTO log (due, price) VALUES (NULL, 1), (" + at + ", " + p + ")",
			"whole":    "INSERT INTO log VALUES (NULL, (" + p + "), " + at + ")",
			"selected": "INSERT INTO log (price, due) SELECT " + p + " AS price, " + at + " FROM notes",
			"assigned": "INSERT INTO log SET price = " + p + ", due = " + at,
			"upserted": "INSERT INTO log (id) VALUES (1) ON DUPLICATE KEY UPDATE price = " + p + ", due = " + at,
			"changed":  "UPDATE log AS l SET l.price = COALESCE(" + p + ", price), due = " + at + " WHERE id = 1 RETURNING id",
		}
		const inputs = "price: {type: decimal}, due: {type: datetime}, lines: {type: array, items: {type: decimal}}"
		ada := apptest.Serve(t, d, tools(inputs, statements).With(model("notes", "IsAny", "")).With(tools(inputs, map[string]string{
			"computed": "UPDATE log SET price = " + p + " / 3 WHERE id = 1 AND price <> " + p,
			"looped":   "INSERT INTO log (price) VALUES /*%for line : lines separator ', ' */ (/* line */ 1) /*%end*/",
		}))).User("ada")
		for name := range statements {
			expect.Contains(t, name+ada.Refused(fault.InvalidArguments, name, `{"price":"1.005","due":"2026-04-01T12:00:00.5Z"}`),
				"price: must have at most 2 decimal places", "due: must be in whole seconds")
			ada.Call(name, `{"price":"1.500"}`)
		}
		expect.Contains(t, ada.Refused(fault.InvalidArguments, "looped", `{"lines":["1","1.005"]}`), "lines: must have at most 2")
		ada.Call("computed", `{"price":"1.001"}`)
		expect.Equal(t, d.Text("SELECT price FROM log WHERE id = 1"), "0.33")
	})
}

func TestAQueryCannotCallAFunctionThatWrites(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(`CREATE TABLE t (n INT); CREATE FUNCTION wipe() RETURNS INT DETERMINISTIC BEGIN DELETE FROM t; RETURN 1; END;
			CREATE VIEW wiped AS SELECT wipe() AS n`)
		for _, sql := range []string{"SELECT wipe() AS n", "SELECT n FROM wiped"} {
			expect.Contains(t, apptest.Lint(t, d, report(sql)), "error", "calls a stored function that writes")
		}
	})
}

var (
	idsInJSON = regexp.MustCompile(`"id":(\d+)`)
	nextPage  = regexp.MustCompile(`"next":"([^"]+)"`)
)

func idsOf(answer string) (ids string) {
	for _, id := range idsInJSON.FindAllStringSubmatch(answer, -1) {
		ids += id[1]
	}
	return ids
}

// pages gives the keys of a whole list, which it reads two rows at a time.
func pages(user apptest.Client, arguments string) (ids string) {
	for after := ""; ; {
		page := user.Call("notes_list", `{"fields":["id"],"limit":2,`+arguments+after+`}`)
		ids += idsOf(page)
		next := nextPage.FindStringSubmatch(page)
		if next == nil {
			return ids
		}
		after = `,"after":"` + next[1] + `"`
	}
}

func TestLongTextsAndEnumsSortRightlyOrAreRefused(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(members + `CREATE TABLE notes (id {key}, team INT, body TEXT, huge TEXT,
				size ENUM('small', 'it''s', 'large'));
			INSERT INTO notes VALUES (1, 1, 'd', '', 'large'), (2, 1, 'b', '', NULL), (3, 1, 'é', '', 'small'), (4, 1, 'a', '', 'it''s'),
				(5, 1, 'b', '', 'small');
			UPDATE notes SET huge = CONCAT(REPEAT('x', 70000), body), body = CONCAT(REPEAT('x', 40000), body);
			INSERT INTO notes VALUES (6, 2, 'short', 'short', NULL)`)
		s := apptest.Serve(t, d, apptest.Files{
			"tranquil.yml": withQuery + "limits: {resultBytes: 200000}\n",
			"models/notes.yml": "{table: notes, queryFields: [id, body, huge, size], " +
				"permissions: {list: IsAuthenticated, read: " + member + "}, mcp: {toolPrefix: notes, methods: [list, aggregate]}}",
		})
		ada, query := s.User("ada"), func(sql string) string { return value.String(value.Object{{Name: "sql", Value: value.Text(sql)}}) }
		expect.Equal(t, pages(ada, `"sort":"body"`), "42513")
		expect.Equal(t, pages(ada, `"sort":"-body,id"`), "31254")
		expect.Equal(t, pages(ada, `"sort":"size"`), "35412")
		expect.Equal(t, pages(ada, `"filter":{"size":{"$gt":"small"}}`), "14")
		expect.Contains(t, ada.Call("notes_aggregate", `{"metrics":["min:size","max:size"]}`), `"min_size":"small","max_size":"large"`)
		expect.Contains(t, ada.Call("notes_aggregate", `{"groupBy":["body"],"metrics":["distinct:id"],"having":{"distinct_id":{"$gt":2}}}`),
			`"data":[]`)
		for _, counts := range []string{"count(DISTINCT id) n FROM notes GROUP BY huge", "count(*) OVER (PARTITION BY huge) n FROM notes"} {
			expect.Contains(t, ada.Call("query", query("SELECT max(n) FROM (SELECT "+counts+") g")), `"max":2`)
		}

		sorted := query("SELECT id FROM notes ORDER BY huge, id")
		expect.Equal(t, idsOf(s.User("ben").Call("query", sorted)), "6")
		expect.Equal(t, idsOf(ada.Call("query", sorted)), "42513")
		if d.Is("mariadb") {
			expect.Contains(t, ada.Refused(fault.TooLarge, "notes_list", `{"fields":["id"],"sort":"huge"}`), "first 64 KiB")
			expect.Contains(t, ada.Refused(fault.TooLarge, "notes_aggregate", `{"groupBy":["huge"],"limit":1}`), "first 64 KiB")
		} else {
			expect.Equal(t, pages(ada, `"sort":"huge"`), "42513")
		}
	})
}
