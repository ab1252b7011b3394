package shadow_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
)

// fillTwin gives staff and cards 24 rows of team 1, among enough others to make an index worth reading. Only pay and pin differ
// between the twins, in whose order the rows come backwards.
func fillTwin(d *dbtest.Database, backwards bool) {
	var staff, cards, chores []string
	for id := 1; id <= 400; id++ {
		team, hidden, half := 1+id/25, id, id/13%2
		if backwards {
			hidden = 900 - id
		}
		pick := func(first, second string) string { return []string{first, second}[half] }
		staff = append(staff, fmt.Sprintf("(%d, %d, %d, %d, %s, %s, %s, 1.0 / %[1]d, %[8]s, %[9]s)", id, team, hidden, id/5,
			pick("'a'", "'A'"), pick("1.0", "1.00"), pick("'0.0'", "'-0.0'"), pick("'2026-01-01 10:00:00'", "'2026-01-01T10:00:00'"),
			pick("-700000000000000000", "800000000000000000")))
		cards = append(cards, fmt.Sprintf("(%d, %d, %d, 'n%04d0000')", id, team, hidden, hidden))
		chores = append(chores, fmt.Sprintf("(%d, %d, 1.0 / %[1]d)", id, 1+id%24))
	}
	d.Script(fmt.Sprintf(`DELETE FROM staff; DELETE FROM cards; DELETE FROM chores; DELETE FROM picks;
		INSERT INTO staff VALUES %s; INSERT INTO cards VALUES %s; INSERT INTO chores VALUES %s`,
		strings.Join(staff, ", "), strings.Join(cards, ", "), strings.Join(chores[:96], ", ")))
	if !d.Is("sqlite") { // the plans must not differ
		d.Script(d.Except("ANALYZE", "mysql", "ANALYZE TABLE") + " staff, cards, chores")
	}
}

func TestTwinsThatDifferInHiddenValuesAnswerAlike(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		blind := map[string]string{"sqlite": "TEXT COLLATE NOCASE", "postgres": "citext", "mysql": "VARCHAR(9) COLLATE utf8mb4_general_ci"}
		if d.Is("postgres") {
			d.Script(`CREATE EXTENSION citext; DO $$ BEGIN EXECUTE format(
				'ALTER DATABASE %1$I SET enable_seqscan = off; ALTER DATABASE %1$I SET enable_bitmapscan = off', current_database()); END $$`)
		}
		d.Script(`CREATE TABLE staff (id INTEGER PRIMARY KEY, team INTEGER, pay INTEGER, desk INTEGER, name ` + blind[d.Name] + `,
				share NUMERIC, zero DOUBLE PRECISION, rate DOUBLE PRECISION, seen TIMESTAMP NULL, big BIGINT);
			CREATE INDEX by_pay ON staff (team, pay);
			CREATE TABLE cards (id INTEGER PRIMARY KEY, team INTEGER, pay INTEGER, pin VARCHAR(9));
			CREATE TABLE chores (id INTEGER PRIMARY KEY, staff_id INTEGER, hours DOUBLE PRECISION); CREATE INDEX by_staff ON chores (staff_id);
			CREATE TABLE picks (id {key}, staff_id INTEGER)`)
		const open = "permissions: {list: IsAuthenticated, read: IsAuthenticated}"
		files := apptest.Files{
			"tranquil.yml": apptest.Settings + "security: {auth: bearer}\npolicies: {all: IsAuthenticated}\n" +
				"query: {policy: all, models: [Staff, Card, Chore]}",
			"models/staff.yml": "{name: Staff, table: staff, " + open + ", fields: {pay: {read: IsAdmin}}, " +
				"queryFields: [team, name, share, zero, rate, big], mcp: {toolPrefix: staff, methods: [aggregate]}}",
			"models/cards.yml":  "{name: Card, table: cards, " + open + ", fields: {pay: {read: IsAdmin}, pin: {mask: last4, unmask: IsAdmin}}}",
			"models/chores.yml": "{name: Chore, table: chores, " + open + "}",
			"mcp/pick.yml": "{id: pick, description: A test., security: {policy: all}, " +
				"steps: [{id: s, sql: {guarded: {tables: [staff], reason: All rows show.}, " +
				"text: INSERT INTO picks (staff_id) SELECT DISTINCT desk FROM staff WHERE team = 1}}]}",
		}
		const ours = " FROM staff WHERE team = 1"
		const joined = " FROM staff s JOIN chores c ON c.staff_id = s.id WHERE s.team = 1"
		var calls [][2]string
		for i, sql := range []string{
			"SELECT DISTINCT desk" + ours,
			"SELECT DISTINCT name" + ours,
			"sqlite: SELECT DISTINCT desk" + ours + " ORDER BY id",
			"mariadb: SELECT DISTINCT desk" + ours + " ORDER BY id",
			"sqlite: SELECT DISTINCT id % 5 AS n" + ours + " ORDER BY id",
			"postgres: SELECT DISTINCT ON (desk) id" + ours + " ORDER BY desk",
			"sqlite: SELECT desk, id" + ours + " GROUP BY desk",
			"sqlite: SELECT max(team) AS team, id" + ours,
			"SELECT name" + ours + " GROUP BY name",
			"SELECT name" + ours + " UNION SELECT 'b'",
			"SELECT id" + ours + " UNION ALL SELECT 0",
			"not postgres: SELECT group_concat(id) AS ids" + ours,
			"postgres: SELECT array_agg(id) AS ids" + ours,
			"SELECT id FROM (SELECT id" + ours + " LIMIT 3) AS few ORDER BY id",
			"SELECT (SELECT id" + ours + " LIMIT 1) AS id",
			"SELECT k.id, k.pin FROM chores c CROSS JOIN cards k WHERE k.team = c.staff_id AND c.id < 30",

			// MariaDB orders these ties by where a temporary table lies in memory, which differs between two runs on the same rows.
			"not mariadb: SELECT id, row_number() OVER (PARTITION BY desk) AS n" + ours,
			"not mariadb: SELECT id, row_number() OVER (ORDER BY desk) AS n" + ours + " ORDER BY id",
			"not mariadb: SELECT c.id" + joined + " ORDER BY s.id",
			"not mariadb: SELECT s.id FROM staff s LEFT JOIN chores c ON c.staff_id = s.id AND c.id < 0 WHERE s.team = 1 ORDER BY c.id",
			"not mariadb: SELECT c.id" + joined + " ORDER BY s.desk, s.id",
			"not mariadb: SELECT c.id FROM staff s, chores c WHERE s.team = 1 AND c.id < 4 ORDER BY s.desk, s.id",
			"not mariadb: SELECT s.id" + joined + " ORDER BY c.staff_id",

			"SELECT min(name) AS a, max(name) AS z" + ours,
			"SELECT min(share) AS a, max(share) AS z" + ours,
			"SELECT min(zero) AS a, max(zero) AS z" + ours,
			"SELECT min(seen) AS a, max(seen) AS z" + ours,
			"SELECT sum(big) AS n" + ours,
			"SELECT sum(rate) AS n" + ours,
			"SELECT sum(c.hours) AS n" + joined,
			"SELECT max(CASE WHEN id < 9 THEN 1 ELSE 1.0 END) AS n" + ours,
			"sqlite: SELECT max(iif(id < 9, 'a', 'A') COLLATE NOCASE) AS n" + ours,
		} {
			if sql = (shop{Database: d, schema: &db.Schema{}}).own(sql); sql != "" {
				files[fmt.Sprintf("mcp/q%d.yml", i)] = fmt.Sprintf("{id: q%d, description: A test., sources: {main: {sql: {text: %q}}}}", i, sql)
				calls = append(calls, [2]string{fmt.Sprint("q", i), "{}"})
			}
		}
		for _, asked := range []string{
			`"metrics": "min:share,max:share"`, `"metrics": "min:zero,max:zero"`, `"metrics": "sum:rate,avg:rate"`, `"metrics": "avg:big"`,
			`"metrics": "min:name,max:name"`, `"groupBy": "share"`, `"groupBy": "zero"`, `"groupBy": "name"`,
		} {
			calls = append(calls, [2]string{"staff_aggregate", `{"filter": {"team": 1}, ` + asked + "}"})
		}
		for _, sql := range []string{
			"SELECT min(share), max(share)" + ours, "SELECT max(zero)" + ours, "SELECT max(name)" + ours, "SELECT sum(big)" + ours,
			"SELECT share" + ours + " GROUP BY 1 ORDER BY 1", "SELECT zero" + ours + " GROUP BY 1 ORDER BY 1",
			"SELECT name" + ours + " GROUP BY 1 ORDER BY 1", "SELECT sum(DISTINCT share)" + ours,
			"SELECT max(CASE WHEN id < 9 THEN 1.0 ELSE 1.00 END)" + ours,
			"SELECT k.id, k.pin FROM chores c LEFT JOIN cards k ON k.team = c.staff_id WHERE c.id < 30",
		} {
			calls = append(calls, [2]string{"query", fmt.Sprintf(`{"sql": %q}`, sql)})
		}
		ann := apptest.Serve(t, d, files).User("ann")
		var answers [2][]string
		var picks [2]string
		for twin := range answers {
			fillTwin(d, twin == 1)
			for _, call := range calls {
				answers[twin] = append(answers[twin], ann.Call(call[0], call[1]))
			}
			ann.Call("pick", "{}")
			picks[twin] = dbtest.Rows(t, d.Engine, db.Raw("SELECT staff_id FROM picks ORDER BY id"))
		}
		for i, call := range calls {
			if answers[0][i] != answers[1][i] {
				t.Errorf("%s %s\n%.150s\n%.150s", files["mcp/"+call[0]+".yml"], call, answers[0][i], answers[1][i])
			}
		}
		expect.Equal(t, picks[0], picks[1])
	})
}
