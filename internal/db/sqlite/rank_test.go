package sqlite

import (
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/value"
)

func TestLongDecimalsKeepAllTheirDigits(t *testing.T) {
	const long = "123456789012345678" // # stands for it
	spelt := func(text string) string { return strings.ReplaceAll(text, "#", long) }
	e, _ := existing(t, spelt(`CREATE TABLE t (id INTEGER PRIMARY KEY, v DECIMAL TEXT(30,2), n NUMERIC(10,2));
		INSERT INTO t (v) VALUES ('#.92'), ('#.91'), ('-#.9'), ('-#.91'), ('9.0'), ('9.00'), ('0'), ('-0.05'), ('n/a');
		UPDATE t SET n = 0.3 WHERE id = 1`))
	column := &db.Column{Type: value.Type{Kind: value.KindDecimal, HasScale: true, Scale: 2}, Declared: "DECIMAL TEXT(30,2)"}
	where := func(condition db.SQL) db.SQL { return db.Format("SELECT id FROM t WHERE ?", condition) }
	raw := func(text string) db.SQL { return db.Raw(spelt(text)) }
	v, key := db.Raw("v"), dialect{}.SortKey(db.Raw("v"), column, false)
	for _, c := range []struct {
		statement db.SQL
		want      string
	}{
		{raw("SELECT id FROM t ORDER BY v, id"), "4 3 8 7 5 6 2 1 9"},
		{raw("SELECT id FROM t WHERE id < 9 ORDER BY coalesce(v, 0), id"), "4 3 8 7 5 6 2 1"},
		{raw("SELECT -v AS x FROM t WHERE id < 3 ORDER BY x DESC"), `"-#.91" "-#.92"`},
		{raw("SELECT rank() OVER (ORDER BY v) FROM t WHERE id < 7 ORDER BY id"), "6 5 2 1 3 3"},
		{raw("SELECT count(*) FROM t WHERE id IN (1, 2, 5, 6) GROUP BY v + 1 ORDER BY 1"), "1 1 2"},
		{raw("SELECT v, count(*) FROM t WHERE id IN (1, 2, 5, 6) GROUP BY 1 ORDER BY 1"), `"9.00",2 "#.91",1 "#.92",1`},
		{raw("SELECT min(v), max(v), max(v * 2) - max(v), round(max(v), 1) FROM t"), `"-#.91","#.92","#.92","#.9"`},
		{raw("SELECT min(v, #.93), max(v, 1) FROM t WHERE id = 1"), `"#.92","#.92"`},
		{where(raw("v IN (#.91, -#.9)")), "2 3"},
		{raw("SELECT count(DISTINCT v), nullif(max(v), #.91), CASE max(v) WHEN #.91 THEN 1 END FROM t"), `8,"#.92",null`},
		{raw("SELECT lag(v * 1) OVER (ORDER BY id) FROM t WHERE id < 3"), `null "#.92"`},
		{where(raw("(v, id) > (#.91, 2)")), "1"},
		{where(raw("v IN (SELECT v FROM t WHERE id = 1 UNION SELECT v FROM t WHERE id = 4)")), "1 4"},
		{where(raw("v IS #.91")), "2"},
		{where(raw("v BETWEEN #.915 AND #.93")), "1"},
		{where(raw("v NOT BETWEEN -#.9 AND #.91")), "1 4"},
		{where(raw("v IN (SELECT max(v) AS m FROM t HAVING m > 5)")), "1"},
		{where(raw("v IN (SELECT * FROM (SELECT max(v) FROM t))")), "1"},
		{where(raw("v = (SELECT * FROM (SELECT max(v) FROM t))")), "1"},
		{where(db.Query("id < ?", decimal("1.00000000000000000001"))), "1"},
		{where(db.Query("n < ?", decimal("0.30000000000000000001"))), "1"},
		{where(db.Query("? IN (v, 0)", decimal(spelt("#.91")))), "2"},
		{where(dialect{}.In(v, column.Type, value.List{decimal(spelt("#.91")), decimal("9")})), "2 5 6"},
		{where(db.Format("? > ?", key, db.Bind(value.Text(spelt("#.91"))))), "1"},
		{db.Format("SELECT ? FROM t WHERE id < 3 ORDER BY ?", key, dialect{}.Ordered(v, column, false)), `"#.91" "#.92"`},
		{db.Format("SELECT ? FROM t", dialect{}.Extreme("max", v, column)), `"#.92"`},
		{raw("SELECT abs(avg(v)), avg(v) / 2, sum(v) || '' FROM t WHERE id IN (3, 4)"),
			`"#.905","-61728394506172839.4525","-246913578024691357.81"`},
		{raw("SELECT avg(v), 2 FROM t WHERE id < 3 UNION SELECT v, id FROM t WHERE id < 3 ORDER BY 1"), `"#.91",2 "#.915",2 "#.92",1`},
		{raw("SELECT rank() OVER w FROM t WHERE id < 3 GROUP BY id WINDOW w AS (ORDER BY avg(v)) ORDER BY id"), "2 1"},
		{raw("SELECT DISTINCT v FROM t WHERE id IN (5, 6, 9) ORDER BY v"), `"9.00" "n/a"`},
		{raw("SELECT v FROM t WHERE id = 5 UNION ALL SELECT v + 1 FROM t WHERE id = 6 ORDER BY 1"), `"9.00" "10.00"`},
	} {
		t.Run(c.statement.String(), func(t *testing.T) { expect.Equal(t, shown(t, e, c.statement), spelt(c.want)) })
	}
	expect.NoError(t, exec(t.Context(), e, raw("UPDATE t SET v = CASE id WHEN 7 THEN #.93 ELSE v END")))
	expect.Equal(t, scalar(t, e, "SELECT v FROM t WHERE id = 7"), spelt("#.93"))
	for statement, place := range map[string]string{
		"SELECT 1 FROM t WHERE (v, id) > (SELECT v, id FROM t)":                                               "against a query",
		"SELECT count(*) OVER (ORDER BY v RANGE 1 PRECEDING) FROM t":                                          "RANGE",
		"WITH RECURSIVE r(x) AS (SELECT max(v) FROM t UNION ALL SELECT x + 1 FROM r LIMIT 2) SELECT x FROM r": "a recursive query",
	} {
		if _, err := db.First(t.Context(), e, db.Raw(statement)); err == nil || !strings.Contains(err.Error(), place+". Round it") {
			t.Errorf("%s gave %v", statement, err)
		}
	}
}
