package shadow_test

import (
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/value"
)

func TestTheWaysAroundAShadowOnMySQL(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		s := newShop(t, d, tables+`
			CREATE FUNCTION peek() RETURNS INT READS SQL DATA RETURN (SELECT count(*) FROM orders);
			ALTER TABLE orders ADD share INT AS (100 DIV total) VIRTUAL;
			CREATE VIEW peeks AS SELECT peek() AS n`, models...)
		s.with("n", value.Int(1)).answers(ann, map[string]string{
			`SELECT (WITH o AS (SELECT * FROM orders) SELECT count(*) FROM o)`:                                       "2",
			`WITH query AS (SELECT id FROM orders) SELECT count(*) FROM query`:                                       "2",
			`SELECT count(*) FROM (WITH a AS (SELECT 1) SELECT id FROM orders) x WHERE id < /* n */ 1 OR 1`:          "2",
			`SELECT count(*) FROM (WITH o AS (SELECT id FROM orders) SELECT * FROM o) x` + manyBranches():            "2",
			`not mariadb: (WITH o AS (SELECT * FROM orders) SELECT count(*) FROM o)`:                                 "2",
			`WITH RECURSIVE c(i) AS (SELECT 0 UNION SELECT id FROM c, orders WHERE id = i + 1) SELECT max(i) FROM c`: "2",
			`(SELECT count(*) FROM orders) UNION ALL (SELECT max(id) FROM orders)`:                                   "2 2",
			`SELECT count(*) FROM orders GROUP BY owner WITH ROLLUP`:                                                 "2 2",
			`SELECT STRAIGHT_JOIN count(*) FROM lines l STRAIGHT_JOIN orders`:                                        "2",
			`SELECT count(*) FROM { OJ orders LEFT JOIN vault ON 1 = 0 }`:                                            "2",
			"SELECT count(*) FROM `orders` # , vault":                                                                "2",
			`SELECT count(*) FROM orders WHERE memo <> '\' OR memo = ' FROM {schema}.orders -- '`:                    "2",
		})
		s.unguarded("log").finds(map[string]string{
			`SELECT 1.e1FROM {schema}.orders, log`:                                       "error TQL-GUARD-1002",
			`SELECT '\', o.id FROM log, {schema} . "orders" o WHERE memo = '' # '`:       "error TQL-GUARD-1002",
			`INSERT INTO log (amount) SELECT share FROM orders`:                          "error TQL-GUARD-1005",
			`SELECT peek() FROM log`:                                                     "error TQL-GUARD-1004",
			`SELECT {schema}.PEEK() FROM log`:                                            "error TQL-GUARD-1004",
			`SELECT pëek() FROM log`:                                                     "error TQL-GUARD-1008",
			`SELECT {schema}.pëek() FROM log`:                                            "error TQL-GUARD-1003",
			`SELECT n FROM peeks, log`:                                                   "error TQL-GUARD-1004",
			`SELECT last_insert_id() FROM log`:                                           "error TQL-GUARD-1004",
			`SELECT table_rows FROM information_schema.tables, log`:                      "error TQL-GUARD-1003",
			`SELECT 1 FROM orders, log LOCK IN SHARE MODE`:                               "error TQL-GUARD-1005",
			`UPDATE log JOIN orders o ON o.id = order_id SET amount = total`:             "error TQL-GUARD-1001",
			`DELETE log FROM log, (orders) WHERE total = amount`:                         "error TQL-GUARD-1001",
			`DELETE FROM log USING log JOIN all_orders o ON total = amount`:              "error TQL-GUARD-1001",
			`INSERT INTO log SET amount = (SELECT max(total) FROM {schema}.orders)`:      "error TQL-GUARD-1002",
			`UPDATE log /*%if n > 50*/, orders /*%end*/ SET amount = 1` + manyBranches(): "error TQL-GUARD-1002",
		})
	})
}

func TestWhatMySQLReadsInItsOwnWay(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		s := newShop(t, d, tables+`CREATE TABLE shards (id {key}, owner TEXT) PARTITION BY HASH (id) PARTITIONS 2;`+
			d.Except("", "mariadb", "ALTER TABLE orders ADD SYSTEM VERSIONING"),
			models[0], "{name: Shard, owner: owner, permissions: {read: IsOwner}}")
		s.answers(ann, map[string]string{
			`SELECT count(*) /** /* */ FROM orders -- */ FROM {schema}.orders`:            "2",
			"SELECT count(*) FROM orders -- \r, {schema}.orders":                          "2",
			`SELECT count(*) FROM orders WHERE owner = 0 OR id = '3abc' OR owner = 'BOB'`: "2",
			`not mariadb: SELECT count(*) FROM (TABLE orders) t`:                          "2",
			`not mariadb: SELECT count(*) FROM (SELECT 1) x, LATERAL (TABLE orders) t`:    "2",

			`mariadb: SELECT count(*) FROM JSON_TABLE((SELECT JSON_ARRAYAGG(id) FROM orders), '$[*]' COLUMNS (n INT PATH '$')) j`: "2",
		})
		s.unguarded("log").finds(map[string]string{
			`SELECT 1 FROM log, {schema} 1.e.orders`:                    "error TQL-GUARD-1008",
			`SELECT last_insert_id 1.5E() FROM log`:                     "error TQL-GUARD-1008",
			`SELECT load_file(NULL) FROM log`:                           "error TQL-GUARD-1004",
			"SELECT `load_file` (NULL) FROM log":                        "error TQL-GUARD-1004",
			`SELECT id FROM log INTO OUTFILE ''`:                        "error TQL-GUARD-1008",
			`HANDLER orders OPEN`:                                       "error TQL-GUARD-1008",
			`REPLACE INTO orders (id) VALUES (3)`:                       "error TQL-GUARD-1001",
			`SELECT 1 FROM log, shards PARTITION (p0)`:                  "error TQL-GUARD-1005",
			`mariadb: SELECT 1 FROM log, orders FOR SYSTEM_TIME ALL`:    "error TQL-GUARD-1005",
			`mariadb: SELECT 1 FROM log, orders LIMIT ROWS EXAMINED 2`:  "error TQL-GUARD-1005",
			`not mariadb: SELECT 1 FROM log, (TABLE {schema}.orders) t`: "error TQL-GUARD-1002",

			`INSERT INTO orders (id) VALUES (3) ON DUPLICATE KEY UPDATE owner = 'ann'`:                                  "error TQL-GUARD-1001",
			`INSERT INTO log (id) VALUES (1) ON DUPLICATE KEY UPDATE amount = (SELECT max(total) FROM {schema}.orders)`: "error TQL-GUARD-1002",
		})
	})
}

// Each condition raises an error on bob's row, which ann must not see by that.
func TestMySQLFailsOnNoHiddenRow(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		s := newShop(t, d, `CREATE TABLE files (id {key}, owner TEXT, name VARCHAR(9) CHARACTER SET latin1, body TEXT, raw BLOB, tags JSON);
			INSERT INTO files VALUES (1, 'bob', 'x', REPEAT('e', 5000), X'FFFE', '[]')`,
			"{name: File, owner: owner, permissions: {read: IsOwner}}")
		const start = "SELECT count(*) FROM files WHERE id = 1 AND "
		wanted := map[string]string{}
		for _, condition := range []string{
			"locate(raw, 'a') = 0", "instr(body, raw) = 0", "position(raw IN body) = 0", "field(body, raw) = 0",
			"substring_index(body, raw, 1) > ''", "trim(raw FROM body) > ''", "not mariadb: name LIKE '%' || /* text */ ''",
			"not mariadb: concat(name, /* text */ '') > ''", "coalesce(/* text */ '', tags) > ''",
		} {
			if strings.Contains(condition, "concat(name") && strings.HasPrefix(d.Text("SELECT version()"), "8.") {
				continue // that server will not prepare it
			}
			prefix := enginePrefix.FindString(condition)
			wanted[prefix+start+condition[len(prefix):]] = "0"
		}
		s.with("text", value.Text("😀")).answers(ann, wanted)
		s.with("text", value.Text(strings.Repeat("%e", 4000))).answers(ann, map[string]string{
			start + "body LIKE /* text */ ''": "invalid_arguments",
		})
		_, guarded, _ := s.with("text", value.Text("é")).apply(start+"trim(name) LIKE '%' || /* text */ ''", ann)
		expect.Lacks(t, guarded.Text, d.Engine.Dialect().Fence().Text)
	})
}

func TestTheGuardsOwnSortComputesNoVirtualColumnInARecursiveQuery(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		newShop(t, d, `CREATE TABLE cards (id TEXT PRIMARY KEY, owner TEXT, n INT, share INT AS (6 DIV n) VIRTUAL);
			INSERT INTO cards (id, owner, n) VALUES ('a', 'ann', 1), ('b', 'bob', 0)`,
			"{name: Card, owner: owner, permissions: {read: IsOwner}, fields: {id: {mask: fixed}}}").answers(ann, map[string]string{
			`WITH RECURSIVE c(i) AS (SELECT 0 UNION SELECT n FROM c, cards WHERE n = i + 1) SELECT max(i) FROM c`: "1",
		})
	})
}
