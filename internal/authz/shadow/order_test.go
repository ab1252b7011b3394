package shadow_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/value"
)

func TestTiesFollowNoHiddenColumn(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		const (
			columns = " (id INTEGER NOT NULL PRIMARY KEY, team INTEGER, pay INTEGER, name INTEGER);"
			keyless = " (id INTEGER NOT NULL, team INTEGER, pay INTEGER, name INTEGER)"
			hiding  = "permissions: {read: IsAuthenticated}, fields: {pay: {read: IsAdmin}}"
			open    = "key: [id], permissions: {read: IsAuthenticated}"
			parts   = "postgres: CREATE TABLE $" + keyless + " PARTITION BY RANGE "
			low     = "; CREATE TABLE $_low PARTITION OF $ FOR VALUES FROM (0) TO (15)"
			high    = "; CREATE TABLE $_high PARTITION OF $ FOR VALUES FROM (15) TO (99);"
		)
		cases := []struct {
			table, script, model string
			isSorted             bool
		}{
			{"staff", "CREATE TABLE $" + columns, hiding, false},
			{"computed", "not mariadb: CREATE TABLE $" + columns + "CREATE INDEX $_i ON $ (team, (pay * 2));", hiding, true},
			{"harmless", "not mariadb: CREATE TABLE $" + columns + "CREATE INDEX $_i ON $ (team, (name * 2));", hiding, false},
			{"partial", "not mysql: CREATE TABLE $" + columns + "CREATE INDEX $_i ON $ (pay) WHERE team = 1;", hiding, true},
			{"unused", "not mysql: CREATE TABLE $" + columns + "CREATE INDEX $_i ON $ (pay) WHERE pay > 0;", hiding, false},
			{"ruled", "CREATE TABLE $" + columns + "CREATE INDEX $_i ON $ (pay);",
				`permissions: {read: "row.pay > 0"}, fields: {pay: {read: IsAdmin}}`, true},
			{"pinned", "CREATE TABLE $" + columns + "CREATE INDEX $_i ON $ (team, pay);",
				`permissions: {read: "row.pay == 10"}, fields: {pay: {read: IsAdmin}}`, false},
			{"parted", parts + "(pay)" + low + high, "key: [id], " + hiding, true},
			{"by_id", parts + "(id)" + low + high, "key: [id], " + hiding, false},
			{"deep", parts + "(id)" + low + " PARTITION BY LIST ((pay / 15)); CREATE TABLE $_a PARTITION OF $_low DEFAULT" + high,
				"key: [id], " + hiding, true},
			{"local", parts + "(id)" + low + high + "CREATE INDEX ON $_low (team, pay);", "key: [id], " + hiding, true},
			{"hashed", "mysql: CREATE TABLE $" + keyless + " PARTITION BY HASH (pay DIV 15) PARTITIONS 2;", "key: [id], " + hiding, true},
			{"shown", "CREATE VIEW $ AS SELECT * FROM staff ORDER BY pay;",
				"key: [id], unguarded: {tables: [staff], reason: It sorts by pay.}, " + hiding, true},
			{"beneath", "CREATE VIEW $ AS SELECT id, team, name FROM ruled;", open + ", unguarded: {tables: [ruled], reason: All earn.}", true},
			{"plain", "CREATE VIEW $ AS SELECT id, team, name FROM staff;", open, false},
			{"bare", "CREATE TABLE $_t" + columns + "CREATE INDEX $_i ON $_t (team, pay); CREATE VIEW $ AS SELECT id, team, name FROM $_t;",
				open, true},
		}
		var script string
		var models []string
		for i, c := range cases {
			own := shop{Database: d, schema: &db.Schema{}}.own(c.script)
			if own == "" {
				cases[i].table = ""
				continue
			}
			if script += strings.ReplaceAll(own, "$", c.table); !strings.Contains(own, "VIEW") {
				script += "INSERT INTO " + c.table + " VALUES (1, 1, 20, 0), (2, 1, 10, 0);"
			}
			models = append(models, "{name: "+c.table+", table: "+c.table+", "+c.model+"}")
		}
		s := newShop(t, d, script, models...)
		for _, c := range cases {
			if c.table == "" {
				continue
			}
			tied := "SELECT id FROM " + c.table + " WHERE team = 1 ORDER BY team"
			if s.sorts(tied, ann) != c.isSorted || s.sorts(tied+", id", ann) || s.sorts(tied, admin) != (c.table == "bare") {
				t.Errorf("%s: sorted is not %t just where ties are left to a caller who lacks pay", c.table, c.isSorted)
			}
			if got := s.answer(tied, ann); c.isSorted && c.table != "bare" && got != "1 2" {
				t.Errorf("%s gave %s", c.table, got)
			}
		}
	})
}

func TestTiesFollowNoHiddenColumnOfATableThatTheRuleReads(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		script, models := "", []string{
			"{name: Ranked, table: ranked, permissions: {read: row.owner == principal.subject}, fields: {pay: {read: IsAdmin}}}",
			"{name: Apart, table: apart, permissions: {read: IsAuthenticated}, fields: {pay: {read: IsAdmin}, owner: {read: IsAdmin}}}",
		}
		for table, index := range map[string]string{"ranked": "owner, pay", "bare": "owner, pay", "apart": "pay"} {
			script += strings.ReplaceAll(`CREATE TABLE $ (id {key}, owner VARCHAR(9), pay INTEGER); CREATE INDEX $_i ON $ (`+index+`);
				CREATE INDEX $_o ON $ (owner); INSERT INTO $ VALUES (1, 'ann', 20), (2, 'ann', 10);`, "$", table)
		}
		cases := []struct {
			parent, rule string
			isSorted     bool
		}{
			{"ranked", "row.up.owner == principal.subject", true}, {"ranked", "visible(row.up)", true},
			{"bare", "row.up.owner == principal.subject", true}, {"apart", "row.up.owner == principal.subject", false},
		}
		for i, c := range cases {
			script += fmt.Sprintf(`CREATE TABLE t%d (id {key}, up INTEGER REFERENCES %s (id)); CREATE INDEX up%[1]d ON t%[1]d (up);
				INSERT INTO t%[1]d VALUES (1, 1), (2, 2);`, i, c.parent)
			models = append(models, fmt.Sprintf("{name: T%d, table: t%[1]d, permissions: {read: %s}}", i, c.rule))
		}
		s := newShop(t, d, script, models...)
		for i, c := range cases {
			sql := fmt.Sprint("SELECT id FROM t", i)
			if got := s.answer(sql, ann); s.sorts(sql, ann) != c.isSorted || s.sorts(sql+" ORDER BY id", ann) || c.isSorted && got != "1 2" {
				t.Errorf("%+v gave %s", c, got)
			}
		}
	})
}

func TestTiesDoNotTellWhichBranchOfARuleHolds(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		s := newShop(t, d, `CREATE TABLE teams (id {key}, pay INTEGER); INSERT INTO teams VALUES (1, 10), (2, 20);
			CREATE TABLE staff (id {key}, up INTEGER REFERENCES teams (id)); CREATE INDEX by_up ON staff (up);
			INSERT INTO staff VALUES (1, 1), (2, 2)`,
			"{name: T, table: teams, permissions: {read: IsAdmin}}",
			`{name: S, table: staff, permissions: {read: "row.up.pay == 20 || row.up.pay == 10"}}`)
		if got := s.answer("SELECT id FROM staff", ann); got != "1 2" {
			t.Errorf("got %s", got)
		}
	})
}

// An index that holds all that a statement needs is read in place of the table.
func TestTiesAreSortedWhereACoveringIndexCouldOrderThem(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		s := newShop(t, d, `CREATE TABLE staff (id {key}, pay INTEGER, name TEXT, rate DOUBLE PRECISION); CREATE INDEX by_pay ON staff (pay);
			CREATE TABLE teams (id {key}, name TEXT)`,
			"{name: S, table: staff, permissions: {read: IsAuthenticated}, fields: {pay: {read: IsAdmin}}}",
			"{name: T, table: teams, permissions: {read: IsAuthenticated}}")
		for sql, want := range map[string]bool{
			"SELECT s.id, t.name FROM staff s, teams t":         true,
			"SELECT id FROM (SELECT * FROM staff) x ORDER BY 1": true,
			"SELECT s.name FROM staff s, teams t":               false,
			"SELECT s.* FROM staff AS s, teams t":               false,

			"SELECT count(*), max(id) AS last FROM staff":              false,
			"SELECT count(*) FROM (SELECT id FROM staff LIMIT 1) x":    true,
			"SELECT id FROM staff WHERE id = /* n */ 1":                false,
			"SELECT id FROM staff WHERE id = /* n */ 1 OR id > 5":      true,
			"SELECT s.id FROM staff s, teams t WHERE t.id = /* n */ 1": true,
			"SELECT s.id FROM staff s, teams t WHERE s.id = /* n */ 1": false,

			"SELECT s.id FROM staff s JOIN teams t ON t.id = s.id ORDER BY s.id":                         false,
			"SELECT s.id FROM staff s JOIN teams t ON (s.id = t.id) AND t.id > 0 ORDER BY t.id":          false,
			"SELECT s.id FROM staff s LEFT JOIN teams ON teams.id = s.id WHERE s.id > 0 ORDER BY s.id":   false,
			"SELECT s.id FROM staff s, teams t WHERE t.id = s.id ORDER BY s.id":                          false,
			"SELECT s.id FROM staff s, teams t ORDER BY s.id, t.id":                                      false,
			"SELECT s.id FROM staff s, teams t ORDER BY s.id":                                            true,
			"SELECT s.id FROM staff s LEFT JOIN teams t ON t.id = s.id ORDER BY t.id":                    true,
			"SELECT s.id FROM staff s JOIN teams t ON t.id = s.id OR t.id > 0 ORDER BY s.id":             true,
			"SELECT s.id FROM staff s JOIN teams ON teams.id = s.id JOIN teams u ON 1 = 1 ORDER BY s.id": true,

			"SELECT id * 0 AS id FROM staff ORDER BY id":                         true,
			"SELECT staff.id AS id FROM staff ORDER BY id":                       false,
			"SELECT sum(rate) FROM staff":                                        true,
			"not sqlite: SELECT count(rate), sum(coalesce(id, 0)) FROM staff":    false,
			"sqlite: SELECT max(id, 0) FROM staff":                               true,
			"sqlite: SELECT count(*) FROM staff HAVING id = 1":                   true,
			"sqlite: SELECT group_concat(id) FROM staff ORDER BY id":             true,
			"mysql: SELECT id FROM staff WHERE id = /* n */ 1 AND id > 0 XOR id": true,
		} {
			if sql = s.own(sql); sql != "" && s.with("n", value.Int(1)).sorts(sql, ann) != want {
				t.Errorf("%s: sorted is not %t", sql, want)
			}
		}
	})
}

// Each statement reads staff, whose index on a hidden column it may use. Only ties in its result call for a sort.
func TestAJoinIsSortedOnlyIfItsRowsMayTie(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		s := newShop(t, d, `CREATE TABLE staff (id {key}, team_id INTEGER, pay INTEGER, code VARCHAR(9), count INTEGER);
			CREATE INDEX by_pay ON staff (team_id, pay, code, count);
			CREATE TABLE teams (team_id INTEGER PRIMARY KEY, tag VARCHAR(9) NOT NULL UNIQUE, nick VARCHAR(9) UNIQUE);
			CREATE TABLE chores (id {key}, staff_id INTEGER);
			CREATE TABLE names (team_id INTEGER, lang VARCHAR(9), PRIMARY KEY (team_id, lang))`,
			"{name: S, table: staff, permissions: {read: IsAuthenticated}, fields: {pay: {read: IsAdmin}}}",
			openModel("teams"), openModel("chores"), openModel("names"))
		const from, ours = "SELECT s.team_id FROM staff s ", " ON t.team_id = s.team_id "
		for sql, want := range map[string]bool{
			from + "JOIN teams t USING (team_id) ORDER BY s.id":                                  false,
			from + "LEFT JOIN teams t USING (team_id) ORDER BY id":                               false,
			from + "JOIN names t USING (team_id) ORDER BY s.id":                                  true,
			from + "JOIN names t" + ours + "AND lang = 'en' ORDER BY s.id":                       false,
			from + "JOIN teams t ON tag = code ORDER BY s.id":                                    false,
			from + `JOIN "teams" "t" ON "t"."team_id" = s.team_id ORDER BY "s"."id"`:             false,
			from + "JOIN chores c ON staff_id = s.id LEFT JOIN teams t" + ours + "ORDER BY c.id": false,
			from + "JOIN chores c ON c.staff_id = s.id, names n WHERE c.id = /* n */ 1":          false,
			from + "JOIN teams t" + ours + ", chores c ORDER BY s.id, c.id":                      false,

			from + "JOIN teams t" + ours + ", chores c ORDER BY s.id":                              true,
			from + "JOIN teams t ON NOT t.team_id = s.team_id ORDER BY s.id":                       true,
			from + "JOIN (teams t CROSS JOIN chores c)" + ours + "ORDER BY s.id":                   true,
			from + "JOIN (SELECT 1 AS team_id) t" + ours + "ORDER BY s.id":                         true,
			from + "JOIN chores staff ON 1 = 1 WHERE staff.id = /* n */ 1":                         true,
			from + "JOIN teams t" + ours + "/*%if n > 0*/ OR 1 = 1 /*%end*/ ORDER BY s.id":         true,
			from + "JOIN teams t ON 1 = 1 ORDER BY s.id, t.nick":                                   true,
			"not postgres: " + from + "JOIN teams t ON t.tag = s.team_id ORDER BY s.id":            true,
			"sqlite: " + from + "JOIN teams t ON t.tag = s.code COLLATE NOCASE ORDER BY s.id":      true,
			"sqlite: " + from + ", json_each('[1]') t WHERE t.id = s.id ORDER BY s.id":             true,
			"postgres: SELECT 1 FROM chores c LEFT JOIN teams t JOIN staff s ON s.id = 1 ON 1 = 1": true,
			"SELECT count * (team_id) FROM staff":                                                  true,
		} {
			if sql = s.own(sql); sql != "" && s.with("n", value.Int(1)).sorts(sql, ann) != want {
				t.Errorf("%s: sorted is not %t", sql, want)
			}
		}
	})
}

func TestAMaskedTableIsSortedOnlyIfTheEngineMayIndexIt(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		s := newShop(t, d, `CREATE TABLE people (id {key}, owner VARCHAR(9), pin VARCHAR(9), state INTEGER, gone TIMESTAMP NULL);
			CREATE INDEX by_owner ON people (owner); CREATE TABLE sales (id {key}, person INTEGER, state INTEGER); CREATE TABLE shops (id {key})`,
			`{name: P, table: people, owner: owner, softDelete: gone, permissions: {read: IsOwner},
				fields: {pin: {mask: last4, unmask: IsAdmin}}}`, openModel("sales"), openModel("shops"))
		const two = "SELECT p.pin FROM sales s JOIN people p ON p.id = s.person "
		const three = two + "JOIN shops h ON h.id = s.id "
		for sql, want := range map[string]bool{
			two + "WHERE p.state = 1 ORDER BY s.state LIMIT 9":                                                false,
			two + "WHERE p.state = 1 GROUP BY p.pin":                                                          false,
			three + "WHERE s.state = 1 AND p.state > 0 ORDER BY s.state":                                      false,
			three + "WHERE p.state = 1 ORDER BY s.state":                                                      true,
			"SELECT p.pin FROM sales s JOIN people p USING (state)":                                           true,
			"SELECT p.pin FROM people p LEFT JOIN sales s ON s.person = p.id WHERE p.state = 1 ORDER BY p.id": false,

			"SELECT p.id FROM sales s JOIN people p USING (state)": false,
		} {
			if s.sorts(sql, ann) != (want && d.Is("sqlite")) {
				t.Errorf("%s: sorted is not %t", sql, want)
			}
		}
	})
}

func TestAViewKeepsItsOwnOrderAsFarAsTheCallerSeesIt(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		script := `CREATE TABLE staff (id {key}, team INTEGER, pay INTEGER); INSERT INTO staff VALUES (1, 1, 30), (2, 2, 20), (3, 2, 10);`
		cases := []struct{ view, want string }{
			{"* FROM staff ORDER BY team DESC, pay", "2 3 1"},
			{"s.id, s.team AS crew, s.pay FROM staff s ORDER BY s.team DESC, 1 DESC LIMIT 9", "3 2 1"},
			{"id, 0 - team AS place, pay FROM staff ORDER BY place", "2 3 1"},
			{"id, team, pay FROM staff ORDER BY pay, team DESC", "1 2 3"},
		}
		var models []string
		for i, c := range cases {
			script += fmt.Sprintf("CREATE VIEW v%d AS SELECT %s;", i, c.view)
			models = append(models, fmt.Sprintf("{name: V%d, table: v%[1]d, key: [id], ", i)+
				"permissions: {read: IsAuthenticated}, fields: {pay: {read: IsAdmin}}}")
		}
		s := newShop(t, d, script, models...)
		for i, c := range cases {
			if got := s.answer(fmt.Sprint("SELECT id FROM v", i), ann); got != c.want {
				t.Errorf("%s gave %s", c.view, got)
			}
		}
	})
}

func openModel(table string) string {
	return "{name: " + table + ", table: " + table + ", permissions: {read: IsAuthenticated}}"
}

// sorts reports whether the guard adds an ORDER BY to a statement.
func (s shop) sorts(sql string, who *caller.Caller) bool {
	_, guarded, err := s.apply(sql, who)
	if err != nil {
		s.tb.Fatal(sql, err)
	}
	return strings.Count(guarded.Text, "ORDER BY") > strings.Count(sql, "ORDER BY")
}
