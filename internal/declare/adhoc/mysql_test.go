package adhoc_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
)

func TestMySQLsOwnTypesAndCollations(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		if !d.Is("mysql") {
			t.Skip("these types are MySQL's")
		}
		d.Verbatim(`CREATE TABLE shirts (
				id BIGINT UNSIGNED PRIMARY KEY, stock INT UNSIGNED, code VARCHAR(9) CHARACTER SET latin1, size ENUM('small', 'large'),
				made DATE NOT NULL, sold BOOLEAN, kept BIT(1), season YEAR, weight FLOAT, opens TIME(3), INDEX (code), INDEX (made));
			INSERT INTO shirts VALUES (1, 0, 'ada', 'small', '2026-01-02', 1, 1, 2026, 0.1, '09:30:00.5'),
				(2, 3, 'Äda', 'large', '0000-00-00', 2, 0, 1999, 2, '30:00:00'),
				(18446744073709551615, 1, 'ada ', NULL, '2026-01-03', 0, NULL, NULL, NULL, NULL)`)
		ann := apptest.Serve(t, d, apptest.Files{"tranquil.yml": settings, "models/shirts.yml": "table: shirts\n" + openModel}).User("ann")
		for query, row := range map[string]string{
			"SELECT * FROM shirts WHERE code = 'ada'": `{"id":1,"stock":0,"code":"ada","size":"small","made":"2026-01-02","sold":true,` +
				`"kept":true,"season":2026,"weight":0.1,"opens":"09:30:00.5"}`,
			"SELECT count(DISTINCT code), min(size), max(id) FROM shirts":      `{"count":3,"min":"small","max":"18446744073709551615"}`,
			"SELECT count(*) FROM (SELECT code FROM shirts GROUP BY 1) s":      `{"count":3}`,
			"SELECT count(*) FROM shirts a JOIN shirts b USING (code)":         `{"count":3}`,
			"SELECT count(*) FROM shirts WHERE code IN ('日本', 'ADA')":          `{"count":0}`,
			"SELECT count(*) FROM shirts WHERE code = '日本' OR code LIKE 'Ada'": `{"count":0}`,
			"SELECT count(*) FROM shirts WHERE stock - 2 < 0":                  `{"count":2}`,
			"SELECT size FROM shirts ORDER BY size LIMIT 1":                    `{"size":"small"}`,
			"SELECT id FROM shirts WHERE size > 'small' AND size LIKE 'l%'":    `{"id":2}`,
			"SELECT CASE WHEN max(size) > 'small' THEN 1.5 END a FROM shirts":  `{"a":"1.5"}`,
			"SELECT array_agg(size ORDER BY size) a, jsonb_agg(size ORDER BY size DESC) b, " +
				"string_agg(size, '' ORDER BY size) c FROM shirts": `{"a":["small","large",null],"b":[null,"large","small"],"c":"smalllarge"}`,
			"SELECT count(*) FROM shirts WHERE season = 99":                   `{"count":0}`,
			"SELECT count(*) FROM shirts WHERE made < '2026-01-03'":           `{"count":1}`,
			"SELECT count(made) a, count(sold) b, count(opens) c FROM shirts": `{"a":2,"b":2,"c":1}`,
		} {
			ann.Expect("query", sql(query), `{"rows":[`+row+`],"rowCount":1}`)
		}
		for query, want := range map[string]string{
			"SELECT made FROM shirts":                   "The column made holds a value that is not of its type",
			"SELECT 1 FROM shirts WHERE id + 0 < 0":     "out of range",
			"SELECT 1 FROM shirts WHERE 1 / stock = 1":  "divides by zero",
			"SELECT 1 FROM shirts WHERE code::int = 0":  "cannot be cast",
			"SELECT 1 FROM shirts WHERE md5(code) = ''": "cannot compute md5(text)",
			"SELECT 1 FROM shirts WHERE size = 'Small'": "not a value of this enum",

			"SELECT 1 FROM shirts WHERE stock * 1e-20 * 1e-20 > 0": "so small a decimal",
			"SELECT 1 FROM shirts WHERE stock / 7e20 > 0":          "so small a decimal",

			"SELECT 1 FROM shirts WHERE 0 < " + nest("stock", "1.5 / (%s)", 12): "This database cannot",
		} {
			expect.Contains(t, ann.Refused(fault.InvalidArguments, "query", sql(query)), want)
		}
		const moving = "SELECT sum(%s) OVER (ORDER BY id ROWS 1 PRECEDING) FROM shirts"
		expect.Contains(t, ann.Call("query", sql(fmt.Sprintf(moving, "weight::numeric"))), `"2.1`)
		if answer, _ := ann.Try("query", sql(fmt.Sprintf(moving, "weight"))); d.Is("mariadb") {
			expect.Contains(t, answer, "cast its argument to numeric")
		} else {
			expect.Contains(t, answer, `"sum":2.1`)
		}
	})
}

func TestMySQLCutsNoDecimalOfAWideColumn(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		large := "1" + strings.Repeat("0", 50)
		d.Verbatim("CREATE TABLE coins (id INT PRIMARY KEY, n DECIMAL(65, 0)); INSERT INTO coins VALUES (1, 8), (2, " + large + ")")
		ann := apptest.Serve(t, d, apptest.Files{"tranquil.yml": settings, "models/coins.yml": "table: coins\n" + openModel}).User("ann")
		for query, want := range map[string]string{
			"SELECT round(n) FROM coins WHERE id = 2":                           large,
			"SELECT max(n)::text FROM coins":                                    large,
			"SELECT avg(n) FROM coins WHERE id = 1":                             `"avg":"8`,
			"SELECT count(*) FROM coins WHERE n > 9 AND sign(n) = 1":            `"count":1`,
			"SELECT sum(round(n, 2)) FROM (SELECT n FROM coins WHERE id = 1) c": `"8.00"`,
		} {
			expect.Contains(t, ann.Call("query", sql(query)), want)
		}
		for query, want := range map[string]string{
			"SELECT sum(floor(n)) FROM coins":    "out of range",
			"SELECT max(n::text) FROM coins":     "This database cannot compute",
			"SELECT sum(round(n, 2)) FROM coins": "out of range",
			"SELECT sum(n / 1e9) FROM coins":     "out of range",
			"SELECT avg(n) FROM coins":           "out of range",

			"WITH RECURSIVE r(n) AS (SELECT n FROM coins UNION SELECT n FROM r) SELECT max(n) FROM r": "out of range",
		} {
			expect.Contains(t, query+ann.Refused(fault.InvalidArguments, "query", sql(query)), want)
		}
	})
}
