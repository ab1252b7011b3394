package mysql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
)

// The list of ben's team is longer than the server allows.
func TestAViewLosesNoValueSilentlyAndTellsOfNoHiddenOne(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		const many = "notes, members a, members b"
		d.Script(members + `CREATE TABLE notes (id {key}, team INT, title VARCHAR(9), body LONGTEXT, n INT);
			INSERT INTO notes VALUES (1, 1, 'a', 'a', 1), (2, 2, 'b', REPEAT('b', 1000000), 1);
			CREATE VIEW lists AS SELECT notes.team, GROUP_CONCAT(body) AS every FROM ` + many + ` GROUP BY notes.team;
			CREATE VIEW sizes AS SELECT team, LENGTH(GROUP_CONCAT(body)) AS every FROM notes GROUP BY team;
			CREATE VIEW grown AS SELECT team, REPEAT(title, n) AS every FROM notes;
			CREATE ALGORITHM = TEMPTABLE VIEW stored_first AS SELECT team, REPEAT(title, n) AS every FROM notes;
			CREATE VIEW nested AS SELECT m.team, GROUP_CONCAT(CONCAT(subject, (SELECT GROUP_CONCAT(title) FROM notes WHERE n = m.team))) AS every
				FROM members m JOIN notes ON notes.team = m.team GROUP BY m.team;
			CREATE VIEW filtered AS SELECT team, title AS every FROM notes WHERE n = 1 AND REPEAT(title, n) > '';
			CREATE VIEW plain AS SELECT team, body, CONCAT(title, LPAD(n, 6, '0')) AS every FROM notes`)
		view := func(name string) apptest.Files {
			return apptest.Files{"models/" + name + ".yml": fmt.Sprintf("{table: %s, key: team, permissions: {list: IsAny, read: %s}, "+
				"mcp: {toolPrefix: %[1]s, methods: [list, aggregate]}, queryFields: [every]}", name, member)}
		}
		s := apptest.Serve(t, d, view("lists").With(tools("", map[string]string{
			"tested": "SELECT team FROM lists WHERE every LIKE '%a'",
		})).With(apptest.Files{"tranquil.yml": withQuery + "policies: {any: IsAuthenticated}\n"}))
		for name, arguments := range map[string]string{
			"lists_list": `{"fields":["team"],"filter":{"every":{"$gte":"a"}}}`,
			"tested":     "{}",
			"query":      `{"sql":"SELECT team FROM lists WHERE length(every) > 0"}`,
		} {
			expect.Contains(t, name+s.User("ada").Call(name, arguments), `"team":1`)
			expect.Contains(t, s.User("ben").Refused(fault.TooLarge, name, arguments), "longer than the database allows")
		}
		for _, c := range []struct {
			view, output string
			isRefused    bool
		}{
			{"sizes", "every", true}, {"grown", "every", false}, {"lists", "GROUP_CONCAT(team)", true}, {"plain", "every", false},
			{"stored_first", "every", true}, {"nested", "every", true},
		} {
			findings := apptest.Lint(t, d, view(c.view).With(report("SELECT "+c.output+" AS n FROM "+c.view)))
			expect.Equal(t, fmt.Sprint(c.view, strings.Contains(findings, "on a hidden row")), fmt.Sprint(c.view, c.isRefused))
		}
		for name, isRefused := range map[string]bool{"nested": false, "filtered": true} { // only the view's own conditions hide rows
			findings := apptest.Lint(t, d, view(name).Edit(t, "models/"+name+".yml", member, "IsAdmin"))
			expect.Equal(t, fmt.Sprint(name, strings.Contains(findings, "on a hidden row")), fmt.Sprint(name, isRefused))
		}
		d.Script("UPDATE notes SET n = 2000000000 WHERE team = 2")
		s = apptest.Serve(t, d, view("grown").With(tools("", map[string]string{"tested": "SELECT team FROM grown WHERE every > ''"})))
		for name, arguments := range map[string]string{"tested": "{}", "grown_list": `{"filter":{"every":{"$gte":"a"}}}`} {
			expect.Contains(t, name+s.User("ada").Call(name, arguments), `"team":1`)
			s.User("ben").Refused(fault.TooLarge, name, arguments)
		}
	})
}

func TestARuleThatLosesAValueDeniesOrIsRefused(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(`CREATE TABLE notes (id {key}, title VARCHAR(9), body LONGTEXT, n INT);
			INSERT INTO notes VALUES (1, 'a', 'a', 1), (2, 'b', REPEAT('b', 1000000), 1)`)
		joined := "CONCAT(" + strings.Repeat("$.body, ", 70) + "'')"
		rule := func(condition string) apptest.Files { return model("notes", fmt.Sprintf("{sql: %q}", condition), "") }
		for condition, isRefused := range map[string]bool{
			"COALESCE(" + joined + ", '') NOT LIKE 'b%'":                                   true,
			"($.body || 'x' LIKE 'b%') IS NOT TRUE":                                        true,
			"REPEAT($.title, $.n) IS NULL":                                                 true,
			"NOT EXISTS (SELECT 1 FROM notes WHERE SPACE(90000000) > title)":               true,
			"$.id IN (SELECT min(id) FROM notes GROUP BY lower(body) COLLATE utf8mb4_bin)": true,
			"$.body IS NULL OR CONCAT($.title, LEFT($.body, 9)) = 'aa'":                    false,
		} {
			findings := apptest.Lint(t, d, rule(condition))
			expect.Equal(t, fmt.Sprint(condition, strings.Contains(findings, "in this rule, ")), fmt.Sprint(condition, isRefused))
		}
		ada := apptest.Serve(t, d, rule("NOT ("+joined+" LIKE 'b%')")).User("ada")
		expect.Equal(t, idsOf(ada.Call("notes_list", `{"fields":["id"]}`)), "1")
	})
}

func TestAFloatThatIsTooSmallIsOutOfRange(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(`CREATE TABLE notes (id {key}, x DOUBLE, zero DOUBLE); INSERT INTO notes VALUES (1, 1e-200, 0)`)
		ada := apptest.Serve(t, d, apptest.Files{
			"tranquil.yml":     withQuery,
			"models/notes.yml": "{table: notes, permissions: {list: IsAny, read: IsAny}, mcp: {methods: [aggregate]}}",
		}).User("ada")
		counted := func(number string) string {
			return `{"sql":"SELECT count(*) AS n FROM notes WHERE ` + number + ` >= 0"}`
		}
		for _, tiny := range []string{"x * x", "x / (1 / x)", "power(x, 2)", "x ^ 2", "exp(x - 746)", "x::real"} {
			expect.Contains(t, tiny+ada.Refused(fault.InvalidArguments, "query", counted(tiny)), "out of range")
		}
		for _, fine := range []string{"x * zero + zero / x + power(zero, 2) + exp(x - 745) + zero::real", "x * 1e-123 * random()"} {
			expect.Contains(t, fine+ada.Call("query", counted(fine)), `"n":1`)
		}
	})
}

// The rule warns on each hidden row, and all of those have one price.
func TestACallCannotChooseTheRowsOnWhichARuleWarns(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(`CREATE TABLE notes (id INT PRIMARY KEY, code VARCHAR(9), price INT); CREATE INDEX by_price ON notes (price);
			INSERT INTO notes WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 259)
				SELECT a.i * 260 + b.i, 'x', 7 FROM n a, n b`)
		s := apptest.Serve(t, d, model("notes", `{sql: "$.code = 5"}`, "").With(tools("", map[string]string{
			"right": "SELECT GROUP_CONCAT(id) AS ids FROM notes WHERE price = 7",
			"wrong": "SELECT GROUP_CONCAT(id) AS ids FROM notes WHERE price = 8",
		})))
		expect.Equal(t, s.User("ada").Refused(fault.TooLarge, "wrong", "{}"), s.User("ada").Refused(fault.TooLarge, "right", "{}"))
	})
}
