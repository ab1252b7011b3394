package shadow_test

import (
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

func TestOnlyWhatCanFailOnAHiddenRowIsFenced(t *testing.T) {
	eachShop(t, func(s shop) {
		for sql, want := range map[string]bool{
			`SELECT * FROM orders WHERE id = /* n */ 1`: false,
			`SELECT o.* FROM orders o JOIN lines l ON (l.order_id = o.id) WHERE o.id IN /* ids */ (1) AND total >=-1 ORDER BY ` +
				`lower(memo) LIMIT /* n */ 5`: false,
			`SELECT id FROM orders WHERE lower(memo) LIKE '%' || lower(/* text */ '') || '%' ESCAPE '\' AND total BETWEEN 1 AND 5`: false,
			`SELECT owner, round(sum(total * 2) / count(*), 2) FROM orders GROUP BY owner HAVING sum(total * 2) > 1 ORDER BY ` +
				`abs(sum(total))`: false,
			`not mysql: SELECT (SELECT sum(quantity * 2) FROM lines WHERE order_id = o.id) FROM orders o`:                            false,
			`not mysql: WITH t (o, n) AS (SELECT order_id, sum(quantity * 2) FROM lines GROUP BY 1) SELECT n / 2 FROM t WHERE o = 1`: false,
			`SELECT 1 FROM orders o WHERE EXISTS (SELECT * FROM lines WHERE order_id = o.id) AND id = (SELECT max(id) FROM orders)`:  false,
			`not mysql: INSERT INTO log (order_id, amount) SELECT id, total / 2 FROM orders WHERE memo IS DISTINCT FROM 'a'`:         false,

			`postgres: SELECT total::text FROM orders WHERE now() - interval '1 day' > '2026-01-01'::date ` +
				`AND CAST(id AS text) = '1'`: false,

			`sqlite: SELECT 1 FROM orders WHERE 1 / total > CAST(memo AS INTEGER) AND date(memo) > date('now')`: false,

			`postgres: SELECT total FROM orders GROUP BY ROLLUP (total)`: false,

			`SELECT 1 FROM orders WHERE abs(total) > 1`:                                                             true,
			`SELECT 1 FROM orders o JOIN lines l ON abs(o.total) = l.id`:                                            true,
			`SELECT 1 FROM (SELECT abs(total) AS a FROM orders) x WHERE a > 1`:                                      true,
			`WITH x AS (SELECT abs(total) AS a FROM orders) SELECT 1 FROM x WHERE a > 1`:                            true,
			`SELECT total FROM orders GROUP BY total HAVING abs(total) > 1`:                                         true,
			`SELECT 1 FROM orders o WHERE 1 IN (SELECT sum(quantity) FROM lines WHERE order_id = o.id)`:             true,
			`not mysql: SELECT 1 FROM orders o WHERE memo IS DISTINCT FROM 'a' AND 1 IN (SELECT abs(o.total))`:      true,
			`SELECT (SELECT count(*) FROM orders WHERE abs(total) > 1)`:                                             true,
			`SELECT 1 FROM orders WHERE 'a' LIKE memo`:                                                              true,
			`SELECT 1 FROM orders /*%if n == 7*/ WHERE abs(total) > 1 /*%end*/`:                                     true,
			`SELECT abs(total) FROM orders` + manyBranches():                                                        true,
			`mysql: INSERT INTO log (order_id) SELECT id FROM orders WHERE memo = 1`:                                true,
			`mysql: SELECT 1 FROM orders WHERE total DIV 0.5 > 1`:                                                   true,
			`mysql: SELECT GROUP_CONCAT(id) FROM orders WHERE id > 0 AND memo = 1`:                                  true,
			`mysql: SELECT GROUP_CONCAT(id) FROM orders WHERE year(memo) IS NULL`:                                   true,
			`mysql: SELECT GROUP_CONCAT(id) FROM orders WHERE memo = /* n */ 1`:                                     true,
			`mysql: SELECT GROUP_CONCAT(id) FROM orders WHERE id = /* n */ 1 AND lower(memo) IN ('a', 'b') LIMIT 3`: false,
			`mysql: SELECT 1 FROM lines ORDER BY quantity * 2`:                                                      true,
			`sqlite: SELECT 1 FROM orders WHERE memo ->> 'a' = 1`:                                                   true,
			`sqlite: SELECT 1 FROM orders, json_each(memo)`:                                                         true,
			`sqlite: SELECT abs(total) AS a FROM orders WHERE a > 1`:                                                true,
			`sqlite: SELECT abs(total) a FROM orders GROUP BY 1 HAVING a > 1`:                                       true,
			`sqlite: SELECT 1 FROM (SELECT max(abs(total), 1) AS a FROM orders) WHERE a > 1`:                        true,
			`postgres: SELECT 1 FROM orders WHERE 1 / total > 0`:                                                    true,
			`postgres: SELECT 1 FROM orders WHERE memo::int = 1`:                                                    true,
			`postgres: SELECT 1 FROM orders WHERE CAST(memo AS int) = 1`:                                            true,
			`postgres: SELECT 1 FROM orders WHERE (memo).int4 = 1`:                                                  true,
			`postgres: SELECT 1 FROM orders o WHERE 1 = (SELECT id FROM supplies s WHERE s.cost > o.total)`:         true,
			`postgres: DELETE FROM log USING (SELECT 1 / total AS a FROM orders) x WHERE a = 1`:                     true,
		} {
			if sql = s.own(sql); sql == "" {
				continue
			}
			_, guarded, err := s.unguarded("log", "supplies").with("n", value.Int(1)).apply(sql, ann)
			if got := strings.Contains(guarded.Text, s.Engine.Dialect().Fence().Text); err != nil || got != want {
				s.tb.Errorf("%s: fenced is %v (%v)", sql, got, err)
			}
		}
		if _, guarded, _ := s.apply(`SELECT 1 FROM orders WHERE abs(total) > 1`, admin); strings.Contains(guarded.Text, s.Engine.Dialect().Fence().Text) {
			s.tb.Error("a caller who sees every row is fenced")
		}
	})
}

// The line of bob's order fails each condition with an error, which shows once the fence is taken out.
func TestAFenceKeepsAHiddenRowFromFailingTheCall(t *testing.T) {
	eachShop(t, func(s shop) {
		s.Script(s.spelled("CREATE INDEX lines_by_quantity ON lines (quantity)"))
		sql := map[string]string{
			"sqlite":   `SELECT count(*) FROM lines WHERE quantity IN (2, 5) AND json(CASE quantity WHEN 5 THEN 'bad' ELSE '1' END) = '1'`,
			"postgres": `SELECT count(*) FROM lines WHERE 1 / (quantity - 5) < 9`,
			"mysql":    `SELECT count(*) FROM lines WHERE id = 2 AND 9223372036854775803 + quantity > 0 OR id = 1`,
		}[s.Name]
		s.answers(ann, map[string]string{sql: "1"})
		_, guarded, _ := s.apply(s.spelled(sql), ann)
		guarded.Text = strings.ReplaceAll(guarded.Text, s.Engine.Dialect().Fence().Text, "")
		// With so few rows, MariaDB happens to apply the rule first.
		if _, err := db.All(t.Context(), s.Engine, guarded); err == nil && !s.Is("mariadb") {
			s.tb.Error("the statement does not need its fence")
		}
	})
}

// Before 18, PostgreSQL takes the rule's owner = 'ann' to hold in the row of totals too. Its null shows as no text.
func TestARuleDoesNotUpsetGroupingSets(t *testing.T) {
	eachShop(t, func(s shop) {
		s.answers(ann, map[string]string{
			`postgres: SELECT owner, sum(total) FROM orders GROUP BY ROLLUP (owner) ORDER BY 1 DESC`:    ",30 ann,30",
			`postgres: SELECT DISTINCT owner FROM orders GROUP BY CUBE (owner) ORDER BY 1`:              "ann ",
			`postgres: SELECT b FROM orders AS o (a, b) GROUP BY GROUPING SETS (b, ()) ORDER BY 1 DESC`: " ann",
			`mysql: SELECT DISTINCT owner FROM orders GROUP BY owner WITH ROLLUP`:                       "ann ",
		})
	})
}

func TestAPatternCannotProbeHiddenRows(t *testing.T) {
	eachShop(t, func(s shop) {
		s.Script(s.Except("ANALYZE", "mysql", "ANALYZE TABLE orders"))
		dangling := s.Except("0", "postgres", "invalid_arguments")
		for _, probe := range []string{`_ec\`, `_xx\`} {
			s.with("text", value.Text(probe)).answers(ann, map[string]string{
				`SELECT count(*) FROM orders WHERE memo LIKE /* text */ ''`:               dangling,
				`SELECT count(*) FROM orders WHERE memo LIKE '%' || /* text */ ''`:        dangling,
				`SELECT count(*) FROM orders WHERE memo LIKE trim(/* text */ '')`:         dangling,
				`SELECT count(*) FROM orders WHERE memo LIKE /* text */ '' || '%'`:        "0",
				`SELECT count(*) FROM orders WHERE memo LIKE /* text */ '' ESCAPE '!'`:    "0",
				`SELECT count(*) FROM orders WHERE memo LIKE '%' OR memo = /* text */ ''`: "2",
			})
		}
		s.with("text", value.Text(strings.Repeat("a", 60_000))).answers(ann, map[string]string{
			`SELECT count(*) FROM orders WHERE total = 0 AND memo LIKE /* text */ ''`: "invalid_arguments",
		})
	})
}
