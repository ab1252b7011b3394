package sqlite_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/value"
)

// In numbersTable, the decimals v, p, u and x have several spellings. The later columns have text where PostgreSQL has null.
const numbersTable = `CREATE TABLE t (id INTEGER PRIMARY KEY, g INTEGER, v %[1]s(30,2), p NUMERIC(10,2), u NUMERIC, x NUMERIC,
		n INTEGER, k INTEGER, f DOUBLE PRECISION, q NUMERIC(10,2), w %[1]s(30,2));
	CREATE INDEX t_x ON t (x); CREATE INDEX t_n ON t (n); CREATE INDEX t_k ON t (g, k);
	CREATE INDEX t_p ON t (g, p); CREATE VIEW seen AS SELECT * FROM t`

// ofDecimals are statements in which # and @ each stand for a decimal. One that does not end in ORDER BY may give its rows in any order.
var ofDecimals = []string{
	"SELECT DISTINCT # FROM t",
	"SELECT count(*) FROM (SELECT DISTINCT * FROM (SELECT #, g FROM seen) a) b",
	"SELECT count(DISTINCT #), sum(DISTINCT #), count(DISTINCT coalesce(#, @)), sum(#), min(#), max(#) FROM t",
	"SELECT #, count(*) FROM t GROUP BY 1",
	"SELECT # FROM t UNION SELECT @ FROM t",
	"SELECT # FROM t UNION SELECT 9 UNION SELECT 123456789012345678.90 WHERE '#' = 'v'",
	"SELECT # FROM t WHERE g = 0 INTERSECT SELECT @ FROM t WHERE g = 1",
	"SELECT * FROM (SELECT # FROM t WHERE g = 0) a EXCEPT SELECT @ + 0 FROM t WHERE g = 1",
	"SELECT count(*) FROM (SELECT # FROM t UNION SELECT g * 9 FROM t) a",
	"SELECT id FROM t WHERE # IN (SELECT @ FROM t WHERE g = 1)",
	"SELECT id FROM t WHERE # NOT IN (SELECT DISTINCT @ FROM t WHERE id < 4 AND @ IS NOT NULL)",
	"SELECT id FROM t WHERE (#, g) IN (SELECT @, g FROM t WHERE id < 9)",
	"SELECT id FROM t WHERE (g, #) IN (SELECT g, max(@) FROM t GROUP BY g)",
	"SELECT id FROM t WHERE # IN (0.3, 9) OR @ <= 0.7 AND @ >= 0.7",
	"SELECT a.id, b.id FROM t a JOIN t b ON a.# = b.@",
	"SELECT a.id, b.id FROM t a JOIN t b ON a.# IS NOT DISTINCT FROM b.@ AND a.id < 6",
	"SELECT id, abs(#), abs(-# - 1), floor(#), ceil(#), trunc(#), sign(#), round(#, g), CAST(# AS DECIMAL(30,1)) FROM t",
	"SELECT id, round(# / 4, 2), # * @ FROM t",
	"SELECT id, count(*) OVER (PARTITION BY #), rank() OVER w, sum(@) OVER (w RANGE UNBOUNDED PRECEDING) FROM t " +
		"WINDOW w AS (ORDER BY # NULLS LAST)",
	"SELECT id, count(*) OVER (ORDER BY round(#, 2) NULLS LAST RANGE BETWEEN 0.1 PRECEDING AND 0.001 PRECEDING) FROM t WHERE abs(#) < 99",
	"SELECT id FROM t ORDER BY # DESC NULLS LAST, id",
	"SELECT id, # FROM t ORDER BY 2 DESC NULLS LAST, id LIMIT 3 OFFSET 2",
	"SELECT id FROM t WHERE (#, id) > (0.3, 4) ORDER BY # NULLS LAST, id LIMIT 5",
	"SELECT id FROM t WHERE (g, #, id) > (0, 0.3, 4) ORDER BY g, # NULLS LAST, id LIMIT 1",
	"SELECT id, (SELECT id FROM t b WHERE b.id >= a.id ORDER BY g DESC, # DESC NULLS LAST, id DESC LIMIT 1) FROM t a",
	"SELECT id, (SELECT id FROM t b WHERE b.id <= a.id ORDER BY # NULLS LAST, id LIMIT 1 OFFSET 1) FROM t a",
	"SELECT # AS g, g AS # FROM t ORDER BY g NULLS LAST, id",
	"SELECT #, id FROM t UNION ALL SELECT @, -id FROM t ORDER BY 1 NULLS LAST, 2",
	"SELECT t.#, g FROM t UNION SELECT sum(@), 5 FROM t ORDER BY # DESC NULLS LAST, g LIMIT 7",
	"SELECT avg(p), abs(avg(u) - 1), rank() OVER w FROM t GROUP BY g WINDOW w AS (ORDER BY avg(p))",
	"SELECT avg(p) FROM t GROUP BY g UNION ALL SELECT # FROM t ORDER BY 1 NULLS LAST",
}

// ofStrays are statements in which # stands for a column that has strays.
var ofStrays = []string{
	"SELECT id, # + 1, 2 * #, -#, # - f, # * p, abs(#), round(#), sign(#), CAST(# AS DOUBLE PRECISION) > 2 AND id > 0 FROM t",
	"SELECT sum(# + 1), count(# * 0), sum(n & 1), count(~n) FROM t",
	"SELECT id FROM t WHERE # + 1 < 3",
	"SELECT id FROM t WHERE # IN (SELECT # FROM t WHERE g = 1)",
	"SELECT id FROM t WHERE (#, id) > (2, 5)",
	"SELECT id FROM t WHERE (g, #) >= (1, 2)",
	"SELECT id FROM t WHERE (g, #) <> (1, 2) AND (g, #, id) BETWEEN (0, 0, 3) AND (1, 3, 9)",
	"SELECT id FROM t a WHERE (g, #) = (SELECT g, # FROM t b WHERE b.id = a.id)",
	"SELECT id FROM t a WHERE '#' <> 'w' AND (#, id) > (SELECT #, id FROM t b WHERE b.id = a.id - 1)",
	"SELECT # FROM t ORDER BY # DESC NULLS LAST",
	"SELECT # FROM t ORDER BY # NULLS LAST LIMIT 12",
	"SELECT # AS y FROM seen WHERE g = 1 ORDER BY y DESC NULLS LAST LIMIT 1",
	"SELECT # FROM t WHERE g = 0 OR id = 1 ORDER BY 1 DESC NULLS LAST LIMIT 5 OFFSET 2",
	"SELECT id FROM t WHERE '#' <> 'k' ORDER BY # DESC NULLS LAST, id LIMIT 14",
	"SELECT id FROM t WHERE '#' <> 'k' ORDER BY g, # DESC NULLS LAST, id",
	"SELECT g, # FROM t ORDER BY g, # DESC NULLS LAST LIMIT 2 OFFSET 8",
	"SELECT #, rank() OVER (ORDER BY # DESC NULLS LAST) FROM t ORDER BY # DESC NULLS LAST LIMIT 3",
	"SELECT id FROM t WHERE # - g IN (0, 2) OR abs(#) + 1 < 2 OR g * # BETWEEN -1 AND 0",
	"SELECT id, (SELECT # FROM t b WHERE b.g = a.g AND b.id <= a.id ORDER BY # DESC NULLS LAST LIMIT 1) FROM t a",
	"SELECT id FROM t WHERE # IN (SELECT # FROM t ORDER BY # DESC NULLS LAST LIMIT 2)",
	"WITH top AS (SELECT * FROM t ORDER BY # DESC NULLS LAST LIMIT 3) SELECT sum(#) FROM top",
	"SELECT max(id) * 0 + # FROM t GROUP BY # ORDER BY # DESC NULLS LAST LIMIT 2",
	"SELECT # FROM t UNION ALL SELECT 3 ORDER BY 1 DESC NULLS LAST LIMIT 4",
	"SELECT y + 1 FROM (SELECT # AS y FROM t UNION ALL SELECT sum(v) FROM t WHERE '#' <> 'f') a",
	"SELECT id, r FROM (SELECT id, #, rank() OVER (PARTITION BY g ORDER BY # DESC NULLS LAST) AS r FROM t) a WHERE # > -9",
}

func TestNumbersGiveWhatPostgreSQLGives(t *testing.T) {
	if !slices.Contains(dbtest.Names(), "postgres") {
		t.Skip("PostgreSQL is not among the engines under test")
	}
	loose, strict := dbtest.New(t, "sqlite"), dbtest.New(t, "postgres")
	loose.Verbatim(fmt.Sprintf(numbersTable, "DECIMAL TEXT"))
	strict.Verbatim(fmt.Sprintf(numbersTable, "NUMERIC"))
	var statements []string
	for _, shape := range ofDecimals {
		for _, pair := range []string{"vv", "vp", "pp", "pv", "uu", "uv", "pu", "xp", "xv"} {
			statements = append(statements, strings.NewReplacer("#", pair[:1], "@", pair[1:]).Replace(shape))
		}
	}
	for _, shape := range ofStrays {
		for _, column := range []string{"n", "k", "f", "q", "w"} {
			statements = append(statements, strings.ReplaceAll(shape, "#", column))
		}
	}
	statements = slices.Compact(slices.Sorted(slices.Values(statements)))
	for seed := range uint64(2) {
		stored, meant := drawNumbers(rand.New(rand.NewPCG(seed, 1)))
		loose.Verbatim("DELETE FROM t; INSERT INTO t VALUES " + stored)
		strict.Verbatim("DELETE FROM t; INSERT INTO t VALUES " + meant)
		for _, statement := range statements {
			if got, want := numbersOf(t, loose, statement), numbersOf(t, strict, statement); got != want {
				t.Errorf("seed %d: %s\n got %s\nwant %s", seed, statement, got, want)
			}
		}
	}
}

// drawNumbers returns the rows of numbersTable as other programs leave them in SQLite, and as they mean them.
func drawNumbers(random *rand.Rand) (stored, meant string) {
	pick := func(among ...string) string { return among[random.IntN(len(among))] }
	short := []string{"0.3", "0.7", "0.8", "9.0", "-0.3", "2.5", "10.0"}
	long := append([]string{"123456789012345678.9", "123456789012345678.91", "-123456789012345678.91"}, short...)
	asText := func(number string) string { return "'" + number + pick("", "0", "00", "0001") + "'" }
	asFloat := func(number string) string {
		f := expect.Must(strconv.ParseFloat(number, 64))
		return strconv.FormatFloat(math.Nextafter(f, f+float64(random.IntN(3)-1)), 'f', -1, 64)
	}
	var storedRows, meantRows []string
	for id := 1; id <= 16; id++ {
		left := fmt.Sprintf("(%d, %d", id, id%2)
		right := left
		add := func(number string, spell func(string) string, missing string) {
			if random.IntN(4) == 0 {
				left, right = left+", "+missing, right+", NULL"
			} else {
				left, right = left+", "+spell(number), right+", "+number
			}
		}
		add(pick(long...), asText, "NULL")
		for range 3 {
			add(pick(short...), asFloat, "NULL")
		}
		for _, missing := range []string{"'n/a'", pick("NULL", "''", "'9 m'"), "''"} {
			add(pick("-4", "0", "2", "3", "11"), strings.Clone, missing)
		}
		add(pick(short...), asFloat, "'n/a'")
		add(pick(short...), asText, "'n/a'")
		storedRows, meantRows = append(storedRows, left+")"), append(meantRows, right+")")
	}
	return strings.Join(storedRows, ", "), strings.Join(meantRows, ", ")
}

// numbersOf is a query's result, with each number at ten places, and null for what is no number.
func numbersOf(t *testing.T, d *dbtest.Database, statement string) string {
	t.Helper()
	var rows []string
	err := d.Engine.Query(t.Context(), db.Raw(statement), func(row db.Row) error {
		cells := make([]string, len(row.Columns()))
		for i := range cells {
			text := strings.NewReplacer(`"`, "", "true", "1", "false", "0").Replace(string(row.AppendJSON(nil, i)))
			if number, err := value.ParseDecimal(text); err != nil {
				cells[i] = "null"
			} else if cells[i] = strings.TrimSuffix(strings.TrimRight(number.Round(10).String(), "0"), "."); cells[i] == "-0" {
				cells[i] = "0"
			}
		}
		rows = append(rows, strings.Join(cells, ","))
		return nil
	})
	if err != nil {
		t.Errorf("%s on %s: %v", statement, d.Name, err)
	}
	if strings.LastIndex(statement, "ORDER BY") <= strings.LastIndex(statement, ")") {
		slices.Sort(rows)
	}
	return strings.Join(rows, " ")
}
