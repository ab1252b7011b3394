package mysql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
)

// ada's long texts differ only at their ends. ben has one that is too long for any sort.
func TestYourOwnSQLSortsAndGroupsByWholeTexts(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(members + `CREATE TABLE notes (id {key}, team INT, title VARCHAR(9) COLLATE utf8mb4_general_ci,
				body LONGTEXT COLLATE utf8mb4_general_ci);
			INSERT INTO members SELECT a.team + 6 * b.team, 'ada' FROM members a, members b;
			INSERT INTO notes VALUES (1, 1, 'd', ''), (2, 1, 'b', ''), (3, 1, 'e', ''), (4, 1, 'a', ''), (5, 1, 'b', '');
			UPDATE notes SET body = CONCAT(REPEAT('x', 40000), title);
			CREATE TABLE log (id {key}, body VARCHAR(16000) COLLATE utf8mb4_bin);
			INSERT INTO log SELECT id, RIGHT(body, 16000) FROM notes;
			INSERT INTO notes VALUES (6, 2, 'f', REPEAT('y', 2100000)), (7, 2, 'g', 'z');
			CREATE VIEW ranked AS SELECT id, row_number() OVER (ORDER BY body, id) AS n FROM log;
			CREATE VIEW unbounded AS SELECT id, row_number() OVER (ORDER BY body, id) AS n FROM notes;
			CREATE TABLE teams (id INT PRIMARY KEY, subject VARCHAR(9)); INSERT INTO teams SELECT team, min(subject) FROM members GROUP BY team;
			ANALYZE TABLE teams, notes;
			CREATE VIEW owned AS SELECT n.id, n.body, t.subject FROM notes n STRAIGHT_JOIN teams t FORCE INDEX (PRIMARY) ON t.id = n.team;
			CREATE VIEW priced AS SELECT id FROM notes ORDER BY body + 0, 'x' = notes.body;
			CREATE VIEW counted AS SELECT count(*) AS c FROM notes GROUP BY body;
			CREATE VIEW settled AS SELECT n.id, count(DISTINCT team) AS c FROM notes n GROUP BY n.id, n.body`)
		const sorted = "42513"
		cases := [][2]string{
			{"SELECT id FROM notes ORDER BY body, id", sorted},
			{"SELECT n.id FROM notes n ORDER BY n.body DESC, id LIMIT 4", "3125"},
			{"SELECT id FROM (SELECT id, CONCAT(body, /* end ?? '!' */ '') b FROM notes ORDER BY b, id LIMIT 3) x ORDER BY id", "245"},
			{"SELECT id FROM (SELECT id, max(body) AS b FROM notes GROUP BY id ORDER BY 2, 1 LIMIT 1) x", "4"},
			{"SELECT id FROM (SELECT DISTINCT id, lower(body) AS body FROM notes ORDER BY body LIMIT 1) x", "4"},
			{"SELECT id FROM (SELECT id, title FROM notes WHERE id < 0 UNION SELECT id, body FROM notes ORDER BY 2 LIMIT 1) x", "4"},
			{"SELECT id FROM (WITH c (id, k) AS (SELECT id, body FROM notes) SELECT id FROM c ORDER BY k LIMIT 1) x", "4"},
			{"SELECT dense_rank() OVER w AS id FROM notes n WINDOW w AS (ORDER BY body) ORDER BY n.id + 0", "32412"},
			{"SELECT count(*) OVER (PARTITION BY body) AS id, count(*) OVER () AS n FROM notes n ORDER BY n.id + 0", "12112"},
			{"SELECT count(DISTINCT id) AS id FROM notes GROUP BY lower(body) ORDER BY lower(body)", "1211"},
			{"SELECT count(*) AS id FROM (SELECT DISTINCT body FROM notes) x", "4"},
			{"SELECT 0 + GROUP_CONCAT(id ORDER BY body, id SEPARATOR '') AS id FROM notes", sorted},
			{"SELECT (SELECT b.id FROM notes b WHERE b.id < a.id ORDER BY body, b.id LIMIT 1) AS id FROM notes a ORDER BY a.id", "1224"},
			{"SELECT count(*) AS id FROM (SELECT count(*) AS n FROM log GROUP BY body WITH ROLLUP) x", "5"},
			{"SELECT id FROM ranked ORDER BY n", sorted},
			{"SELECT count(*) AS id FROM (SELECT DISTINCT max(body), count(*) FROM notes GROUP BY id) x", "4"},
			{"SELECT count(body) AS id FROM (SELECT DISTINCT n.body, count(*) OVER () AS c FROM notes n) x", "4"},
			{"SELECT id FROM (SELECT a.id, a.body FROM notes a JOIN notes b ON a.id = b.id ORDER BY body LIMIT 1) x", "4"},
			{"SELECT id FROM (SELECT a.*, 1 AS one FROM notes a JOIN notes b ON a.id = b.id ORDER BY 4 LIMIT 1) x", "4"},
			{"SELECT id FROM (SELECT * FROM (SELECT id, body 'b' FROM notes) y ORDER BY 2 LIMIT 1) x", "4"},
			{"SELECT count(*) AS id FROM (SELECT count(DISTINCT id) AS n, LEFT(body, 1) AS body FROM notes GROUP BY body) x", "4"},
			{"SELECT count(*) AS id FROM (SELECT DISTINCT n.body, count(*) OVER () AS c FROM notes n ORDER BY n.body) x", "4"},
			{"SELECT rank() OVER (ORDER BY lower(body)) AS id FROM notes GROUP BY lower(body) ORDER BY min(notes.id)", "3241"},
			{"SELECT count(*) AS id FROM (SELECT DISTINCT GROUP_CONCAT(body), count(*) FROM notes GROUP BY id) x", "4"},
			{"SELECT rank() OVER (ORDER BY max(body)) AS id FROM notes n GROUP BY n.id ORDER BY n.id", "42512"},
			{"SELECT 9 AS id UNION ALL (SELECT id FROM notes ORDER BY body LIMIT 1) LIMIT 2", "94"},
			{"SELECT IF(id > 1, (WITH x AS (SELECT id FROM notes ORDER BY body LIMIT 1) SELECT id FROM x), 9) AS id FROM notes", "94444"},
		}
		statements := map[string]string{
			"purge": "DELETE FROM log ORDER BY body LIMIT 1", "joined": "SELECT id FROM owned ORDER BY body, id",
			"overflowing": "SELECT id FROM owned ORDER BY id + 9223372036854775802",
		}
		for i, c := range cases {
			statements[fmt.Sprint("case", i)] = c[0]
		}
		files := tools("end: {type: string}", statements).With(model("notes", member, "")).With(apptest.Files{
			"models/owned.yml": "{table: owned, key: id, owner: subject, permissions: {list: IsAny, read: IsOwner}, " +
				"unguarded: {tables: [notes], reason: The rule is the same.}}",
			"models/ranked.yml": "{table: ranked, key: id, permissions: {list: IsAny, read: IsAny}, " +
				"mcp: {toolPrefix: ranked, methods: [list]}}",
		})
		files["mcp/case13.yml"] = strings.Replace(files["mcp/case13.yml"], `x"}`, `x", unguarded: {tables: [log], reason: Anyone may.}}`, 1)
		s := apptest.Serve(t, d, files)
		ada := s.User("ada")
		for i, c := range cases {
			expect.Equal(t, c[0]+idsOf(ada.Call(fmt.Sprint("case", i), "{}")), c[0]+c[1])
		}
		expect.Equal(t, d.Text("SELECT count(*) FROM counted"), "6")
		expect.Equal(t, idsOf(ada.Call("ranked_list", `{"sort":"n"}`)), sorted)
		expect.Contains(t, s.User("ben").Refused(fault.TooLarge, "case0", "{}"), "more than 2000000 characters")
		expect.Equal(t, idsOf(ada.Call("joined", "{}"))+idsOf(ada.Call("overflowing", "{}")), sorted+"12345")
		ada.Call("purge", "{}")
		expect.Equal(t, d.Text("SELECT sum(id) FROM log")+" "+d.Text("SELECT @@max_sort_length"), "11 32800")

		for sql, want := range map[string]string{
			"SELECT * FROM notes ORDER BY title, 1":                                                     "unchecked",
			"SELECT body FROM notes ORDER BY LENGTH(body), body IS NULL, id":                            "unchecked",
			"SELECT LEFT(body, 9) AS body FROM notes ORDER BY body":                                     "unchecked",
			"SELECT * FROM counted":                                                                     "unchecked",
			"SELECT * FROM settled":                                                                     "unchecked",
			"SELECT * FROM notes ORDER BY body":                                                         "checked",
			"SELECT * FROM notes ORDER BY 4":                                                            "checked",
			"SELECT * FROM notes a JOIN notes b USING (id) ORDER BY 4":                                  "refused",
			"SELECT n.*, m.subject FROM notes n JOIN members m USING (team) ORDER BY 1, 5":              "unchecked",
			"WITH c AS (SELECT team, count(*) n FROM notes GROUP BY 1) SELECT * FROM c ORDER BY 2":      "unchecked",
			"SELECT * FROM notes UNION ALL SELECT * FROM notes ORDER BY 1":                              "unchecked",
			"SELECT id FROM notes WHERE EXISTS (SELECT * FROM log UNION SELECT * FROM log) ORDER BY id": "unchecked",
			"SELECT DISTINCT n.* FROM notes n JOIN members USING (team) GROUP BY n.id":                  "unchecked",
			"SELECT * FROM priced":                                                                      "unchecked",
			"SELECT count(*) FROM notes GROUP BY body WITH ROLLUP":                                      "refused",
			"SELECT count(*) FROM notes GROUP BY CAST(body AS CHAR(9)) WITH ROLLUP":                     "unchecked",
			"SELECT * FROM unbounded":                                                                   "refused",
		} {
			got, description := "unchecked", expect.Must(d.Engine.Describe(t.Context(), db.Raw(sql)))
			if description.Ambiguity != nil {
				got = "refused"
			} else if description.Cautions&db.SortsLongText != 0 {
				got = "checked"
			}
			expect.Equal(t, sql+got, sql+want)
		}
		if d.Is("mariadb") {
			d.Script("CREATE TABLE words (word TEXT COLLATE utf8mb4_uca1400_as_cs); INSERT INTO words VALUES ('A'), ('á'), ('a')")
			expect.Contains(t, apptest.Lint(t, d, report("SELECT word FROM words ORDER BY word")), "only the start of word")
			expect.Equal(t, d.Text("SELECT word FROM words ORDER BY LEFT(word, 1000) LIMIT 1"), "a")
		}
	})
}

// Its SQL has hundreds of select lists with the same names, each of which may be another's key.
func TestALargeQuerysKeysAreJudgedInTime(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(`CREATE TABLE notes (id {key}, n INT); INSERT INTO notes VALUES (1, 1)`)
		ada := apptest.Serve(t, d, apptest.Files{
			"tranquil.yml":     withQuery,
			"models/notes.yml": "{table: notes, permissions: {list: IsAny, read: IsAny}, mcp: {methods: [aggregate]}}",
		}).User("ada")
		unions := func(branch string) string { return strings.Repeat(branch+" UNION ALL ", 35) + branch }
		summed := func(key string) string {
			return `{"sql":"SELECT sum(a)::int AS n FROM (` + unions("(SELECT id * 2 AS a FROM notes GROUP BY id, CUBE (n, n / 2, n / 3) "+
				"ORDER BY "+key+" LIMIT 1)") + `) y"}`
		}
		ada.Expect("query", summed("n / 2"), `{"rows":[{"n":72}],"rowCount":1}`)
		expect.Contains(t, ada.Refused(fault.InvalidArguments, "query", summed("n"+strings.Repeat(" / n", 9))), "so complex")
	})
}
