package worlds

import (
	"flag"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

var queryCount = flag.Int("queries", 20, "how many queries each of a world's two callers writes")

// outcome is how the answer to a query compares with PostgreSQL's.
type outcome string

const (
	sameRows       outcome = "same rows"
	sameNoRows     outcome = "same, no rows"
	bothFail       outcome = "both fail"
	onlyOracleFail outcome = "only PostgreSQL fails"
	// SQL leaves open whether a failing expression is computed for a row that is dropped anyway.
	onlyWeFail outcome = "only we fail"
	metJunk    outcome = "met junk"
	pastLimit  outcome = "past a limit"
	refusal    outcome = "refused"
	// MySQL has only a part of the language, so queries are drawn until enough are within it.
	lacking outcome = "not on this engine"
)

// TestAgentSQLIsAnsweredOverWhatTheCallerSees compares each answer with PostgreSQL's own to the same text, on a
// copy of just what the evaluator shows the caller. Then it changes what is hidden, and requires the same bytes.
func TestAgentSQLIsAnsweredOverWhatTheCallerSees(t *testing.T) {
	oracle := dbtest.New(t, "postgres")
	hasOldOracle := !isPostgres18(oracle)
	counts := map[string]map[outcome]int{}
	t.Cleanup(func() {
		for server, seen := range counts {
			total := -seen[lacking]
			for _, n := range seen {
				total += n
			}
			t.Logf("%s, %d queries: %v", server, total, seen)
			for _, rare := range []outcome{refusal, onlyWeFail, pastLimit} {
				if seen[rare] > 2+total/50 {
					t.Errorf("%s, %s: %d of %d", server, rare, seen[rare], total)
				}
			}
		}
	})
	eachWorld(t, func(t *testing.T, database *dbtest.Database, d dice) {
		w := d.world(engineOf(database))
		if counts[database.Server] == nil {
			counts[database.Server] = map[outcome]int{}
		}
		files := d.install(t, database, w)
		files["tranquil.yml"] += "query: {policy: IsAny, models: [teams, projects, tasks], timeout: 30s}\nlimits: {resultBytes: 1000000}\n"
		server := serve(t, database, files)
		for range 2 {
			v := d.curiousViewer(w)
			client := v.client(server)
			tables := v.queryable(t, client)
			oracle.Script(v.copyScript(tables))
			reload(database, w)
			before, byPlan := map[string]answer{}, map[string]bool{}
			for len(before) < *queryCount {
				writer := &sqlWriter{dice: d, tables: tables, isRisky: d.oneIn(4), subqueries: d.IntN(4), hasOldOracle: hasOldOracle}
				writer.isModest = w.isMySQL && !d.oneIn(4)
				q := writer.query(writer.someTypes(), sqlScope{}, false)
				got := v.query(client, q.text)
				if w.isMySQL && strings.Contains(got.text, "This database cannot compute") {
					counts[database.Server][lacking]++
					continue
				}
				// InnoDB orders a join by a running estimate of its tables' sizes, which nothing resets.
				before[q.text], byPlan[q.text] = got, w.isMySQL && !q.isSorted && strings.Contains(q.text, " JOIN ")
				mayFail := writer.isRisky || got.code != "" && writer.mayTrapAConstant(q.text) && v.queryAlone(database, client, q.text) == got
				counts[database.Server][judgeQuery(t, oracle, w.engine, q, mayFail, got)]++
			}
			count(database.Server, tally{queries: len(before)})
			other := d.disguise(v)
			reload(database, other)
			for _, text := range slices.Sorted(maps.Keys(before)) {
				first, after := before[text], v.query(client, text)
				if after != first && database.Is("mariadb") && haveSameRows(after, first) {
					// It may turn from an index to the table while the rows stay the same, so the first world is asked anew.
					reload(database, w)
					first = v.query(client, text)
					reload(database, other)
				}
				if after != first && (!byPlan[text] || !haveSameRows(after, first)) {
					t.Errorf("hidden data changes the answer to %s%s", text, contrast(after.text, first.text))
				}
			}
			if t.Failed() {
				t.Fatalf("for %+v, from %s\nand then from %s", v.person, w.script(), other.script())
			}
		}
	})
}

func rowsIn(a answer) []string {
	return each(expect.Must(value.Parse([]byte(a.text))).(value.Object).Get("rows").(value.List), value.String)
}

func haveSameRows(a, b answer) bool {
	return a.code == "" && b.code == "" && slices.Equal(slices.Sorted(slices.Values(rowsIn(a))), slices.Sorted(slices.Values(rowsIn(b))))
}

// reload leaves PostgreSQL no dead rows and no statistics. With them it may choose another plan, and the manual
// admits that a plan shows in the order of unsorted rows.
func reload(database *dbtest.Database, w *world) {
	if w.isPostgres {
		database.Script(`TRUNCATE teams, projects, tasks CASCADE;
			DO $$ DECLARE t regclass; BEGIN
				FOR t IN SELECT oid FROM pg_class WHERE relkind = 'r' AND relnamespace = 'public'::regnamespace LOOP
					EXECUTE format('ALTER TABLE %s SET (autovacuum_enabled = off)', t);
				END LOOP;
			END $$`)
	}
	database.Script(w.script())
}

// curiousViewer is, of several people, the one who sees nearest to half of the rows.
func (d dice) curiousViewer(w *world) viewer {
	distance := func(v viewer) (sum int) {
		for _, t := range w.tables() {
			off := 2*len(v.listed(t)) - len(w.rows[t]) - 1
			sum += off * off
		}
		return sum
	}
	candidates := each(make([]viewer, 6), func(viewer) viewer { return viewer{w, d.person(w)} })
	return slices.MinFunc(candidates, func(a, b viewer) int { return distance(a) - distance(b) })
}

func (v viewer) query(client apptest.Client, text string) answer {
	if v.byREST {
		return callRoute(client, http.MethodPost, "/_tranquil/query", encode(row{"sql": text}))
	}
	return callTool(client, "query", row{"sql": text})
}

// queryAlone asks on a database that has no hidden rows, apart from those that a visible row or its rule needs.
func (v viewer) queryAlone(database *dbtest.Database, client apptest.Client, text string) answer {
	reload(database, v.bare())
	defer reload(database, v.world)
	return v.query(client, text)
}

var declaredSQLTypes = map[string]sqlType{
	"INTEGER": "int", "TEXT": "text", "citext": "text", "VARCHAR": "text", "BOOLEAN": "bool", "NUMERIC": "numeric", "DOUBLE": "float8",
	"TIMESTAMP": "timestamp", "JSON": "jsonb", "DECIMAL": "numeric",
}

// queryable gives the tables and columns that the schema tool offers. It may leave out only what the evaluator shows nothing of.
func (v viewer) queryable(t *testing.T, client apptest.Client) (tables []sqlRelation) {
	schema := callTool(client, "schema", row{}).text
	if v.byREST {
		schema = callRoute(client, http.MethodGet, "/_tranquil/schema", "").text
	}
	for _, table := range v.tables() {
		line := regexp.MustCompile(`"` + table.name + `\(.*?\)"`).FindString(schema)
		columns := append([]column{{name: "id", declared: v.keyType(table)}, {name: "seq", declared: "INTEGER"}}, table.columns...)
		if table.key == compositeKey {
			columns = append(columns, column{name: "part", declared: "TEXT"})
		}
		for name, target := range table.references() {
			columns = append(columns, column{name: name, declared: v.keyType(target)})
		}
		relation := sqlRelation{text: table.name, key: "seq"}
		for _, c := range where(columns, func(c column) bool { return c.name != "mood" }) { // the copy has no such type
			if strings.Contains(line, "("+c.name+" ") || strings.Contains(line, ", "+c.name+" ") {
				declared, _, _ := strings.Cut(strings.Replace(c.declared, "(", " ", 1), " ")
				relation.columns = append(relation.columns, sqlColumn{c.name, declaredSQLTypes[declared], c.name})
			} else if slices.ContainsFunc(v.listed(table), func(r row) bool { return r[c.name] != nil }) {
				t.Fatalf("%+v is not offered %s.%s: %s", v.person, table.name, c.name, schema)
			}
		}
		if line != "" {
			tables = append(tables, relation)
		}
	}
	return tables
}

// copyScript fills a PostgreSQL database with plain tables that hold what the person sees, and nothing else.
func (v viewer) copyScript(tables []sqlRelation) string {
	script := "DROP TABLE IF EXISTS teams, projects, tasks;\n"
	for _, table := range v.tables() {
		for _, relation := range where(tables, func(r sqlRelation) bool { return r.text == table.name }) {
			columns := each(relation.columns, func(c sqlColumn) string { return fmt.Sprint(c.text, " ", c.of) })
			script += fmt.Sprintf("CREATE TABLE %s (%s);\n", table.name, strings.Join(columns, ", "))
			script += insertion(table.name, each(v.listed(table), func(r row) row {
				copied := row{}
				for _, c := range relation.columns {
					copied[c.text] = spell(known(r[c.text]), 0)
				}
				return copied
			}))
		}
	}
	return script
}

// judgeQuery fails the test on a wrong answer, and on a failure of a query that cannot fail on what the caller sees.
func judgeQuery(t *testing.T, oracle *dbtest.Database, e engine, q sqlRelation, mayFail bool, got answer) outcome {
	rows, err := db.All(t.Context(), oracle.Engine, db.Raw(q.text))
	switch {
	case got.code != "" && got.code != fault.InvalidArguments && got.code != fault.TooLarge:
		t.Errorf("%s\nfails with %s", q.text, got.text)
	case err != nil && got.code != "":
		t.Logf("both fail: %s\n%v\n%s", q.text, err, got.text)
		return bothFail
	case err != nil:
		t.Logf("only PostgreSQL fails: %s\n%v", q.text, err)
		return onlyOracleFail
	case e.isSQLite && strings.Contains(got.text, "holds the value"):
		return metJunk
	case got.code == fault.TooLarge || strings.HasSuffix(got.text, `"truncated":true}`):
		return pastLimit
	case strings.Contains(got.text, `"Line `) && !strings.Contains(got.text, "cannot be read as") ||
		strings.Contains(got.text, "database cannot run"):
		t.Logf("refused: %s\n%s", q.text, got.text)
		return refusal
	case got.code != "" && mayFail:
		return onlyWeFail
	case got.code != "":
		t.Errorf("%s\nfails with %s", q.text, got.text)
	default:
		want := each(rows, func(r value.Object) string { return value.String(r) })
		answered := rowsIn(got)
		if e.isMySQL {
			want, answered = each(want, dbtest.TrimDecimals), each(answered, dbtest.TrimDecimals)
		}
		if !q.isSorted {
			slices.Sort(want)
			slices.Sort(answered)
		}
		if !slices.Equal(answered, want) {
			t.Errorf("wrong answer to %s%s", q.text, contrast(strings.Join(answered, ""), strings.Join(want, "")))
		} else if len(want) == 0 {
			return sameNoRows
		}
	}
	return sameRows
}
