package worlds

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// indexedExpressions holds an expression of each column that may be hidden. Each sorts in an order of its own.
var indexedExpressions = map[string]string{
	"cost": "0 - cost", "code": "length(code)", "region": "lower(region)", "card": "0 - length(card)",
	"note": "note > 'm'", "due": "due IS NULL",
}

// indexes draws indexes that mention a column which the model hides, mostly in an expression or a WHERE alone.
func (d dice) indexes(w *world, t *table) (definitions []string) {
	hidden := slices.Concat(slices.Sorted(maps.Keys(t.readable)), slices.Sorted(maps.Keys(t.masks)), t.excluded)
	forms := []string{"(<by>, <column>)"}
	if !w.isMariaDB {
		forms = append(forms, "(<by>, (<expr>))", "(<by>, (<expr>))", "((<expr>), seq, <by>)")
	}
	if !w.isMySQL {
		forms = append(forms, "(<by>, <column>) WHERE <by> > 0", "(<by>, (<expr>)) WHERE <by> > 0", "(<by>) WHERE <column> IS NOT NULL")
	}
	if w.isMariaDB && slices.Contains(hidden, "code") { // which indexes an expression only as a virtual column
		if definitions = []string{"(" + d.tiedColumn() + ", loud)"}; !t.has("loud") {
			t.columns = append(t.columns, loudColumn("VIRTUAL"))
		}
	}
	for _, column := range some(d, 2, where(hidden, func(name string) bool { return indexedExpressions[name] != "" })...) {
		words := []string{"<by>", d.tiedColumn(), "<column>", column, "<expr>", indexedExpressions[column]}
		definitions = append(definitions, strings.NewReplacer(words...).Replace(pick(d, forms...)))
	}
	return definitions
}

// tiedColumn is one that no rule hides, and in which many rows have one value.
func (d dice) tiedColumn() string { return pick(d, "ratio", "ratio", "level") }

// tied draws statements that leave the order of rows, or the choice among them, to the database.
func (d dice) tied(w *world) (statements []statement) {
	const from = " FROM <table> WHERE <by> = <value>"
	// MySQL is left out, since it orders such a join by a running estimate of its tables' sizes.
	const joined = "SELECT a.seq, b.seq AS other, b.card FROM <other> a JOIN <table> b ON b.<by> = a.<by> WHERE a.seq < 5"
	forms := []string{
		"SELECT seq FROM <table>",
		"SELECT seq" + from,
		"SELECT seq" + from + " ORDER BY <by> DESC",
		"SELECT seq FROM <table> ORDER BY <by> LIMIT 3",
		"SELECT seq FROM <table> WHERE <by> > 0 ORDER BY <by> LIMIT 3",
		"SELECT seq FROM (SELECT seq" + from + " LIMIT 2) AS chosen ORDER BY seq",
		"SELECT a.seq, b.seq AS other FROM <other> a LEFT JOIN <table> b ON b.<by> = a.<by> WHERE a.seq < 5 ORDER BY a.id",
		"SELECT seq, (SELECT b.seq FROM <table> b WHERE b.<by> = a.<by> LIMIT 1) AS other FROM <other> a ORDER BY seq",
		"SELECT DISTINCT price" + from,
		"SELECT seq, row_number() OVER (PARTITION BY <by>) AS place" + from + " ORDER BY seq",
		// Equal owners may differ in letter case, and equal masses in their scale. A sum of floats is rounded at each step.
		"SELECT min(owner_id) AS least, max(mass) AS most" + from,
		"SELECT owner_id" + from + " UNION SELECT owner_id FROM <other> WHERE seq = 1",
		"SELECT sum(ratio / seq) AS total" + from,
		"SELECT group_concat(seq) AS seqs" + from,
	}
	switch {
	case w.isSQLite:
		forms = append(forms, "SELECT DISTINCT price"+from+" ORDER BY id", "SELECT seq, max(<by>) AS most"+from,
			"SELECT seq"+from+" GROUP BY shared ORDER BY seq", joined)
	case w.isPostgres:
		forms = append(forms, "SELECT DISTINCT ON (<by>) seq FROM <table> ORDER BY <by>", joined)
	}
	tables := slices.Concat(w.tables(), slices.Repeat(where(w.tables(), func(t *table) bool { return t.indexes != nil }), 3))
	for i := range 6 {
		by := d.tiedColumn()
		words := []string{
			"<table>", pick(d, tables...).name, "<other>", pick(d, w.tables()...).name,
			"<by>", by, "<value>", map[string]string{"ratio": "0.5", "level": "2"}[by],
		}
		if w.isPostgres {
			words = append(words, "group_concat", "array_agg")
		}
		statements = append(statements, statement{name: fmt.Sprint("tied", i), sql: strings.NewReplacer(words...).Replace(pick(d, forms...))})
	}
	return statements
}
