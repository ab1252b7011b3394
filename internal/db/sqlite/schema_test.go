package sqlite

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/expect"
)

const library = `
	CREATE TABLE books (id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT);
	CREATE TABLE log (id INTEGER PRIMARY KEY, book REFERENCES BOOKS, lost REFERENCES gone);
	CREATE VIRTUAL TABLE search USING fts5(title, content = 'Books');
	CREATE VIRTUAL TABLE words USING fts5vocab(search, row);
	CREATE VIEW titles AS SELECT title FROM books;
	CREATE VIEW broken AS SELECT * FROM gone;
	CREATE TRIGGER "on insert" AFTER INSERT ON books BEGIN
		INSERT INTO log (book) SELECT count(title) FROM titles; INSERT INTO search (title) VALUES (new.title); END;
	CREATE TRIGGER rename INSTEAD OF UPDATE OF title ON titles BEGIN DELETE FROM log; END;
	ANALYZE`

func TestDescribeSeesVirtualTablesAndCatalogues(t *testing.T) {
	e, _ := existing(t, library)
	for text, want := range map[string]string{
		"SELECT * FROM search('x')":                                                         "[main.search] []",
		"SELECT count(*) FROM words":                                                        "[main.words] []",
		"SELECT * FROM json_each('[1]'), json_tree('[1]')":                                  "[] []",
		"SELECT count(*) FROM sqlite_master":                                                "[main.sqlite_schema] []",
		"SELECT * FROM sqlite_temp_master":                                                  "[main.sqlite_schema] []",
		"SELECT * FROM sqlite_stat1":                                                        "[main.sqlite_stat1] []",
		"SELECT * FROM sqlite_sequence":                                                     "[main.sqlite_sequence] []",
		"SELECT name FROM pragma_table_info('books')":                                       "[main.pragma_table_info] []",
		"SELECT count(*) FROM pragma_table_list":                                            "[main.sqlite_schema] []",
		"INSERT INTO books (title) VALUES ('x')":                                            "[] [main.books]",
		"INSERT INTO books (title) SELECT max(seq) FROM sqlite_sequence":                    "[main.sqlite_sequence] [main.books]",
		"INSERT INTO search (title) VALUES ('x')":                                           "[] [main.search]",
		"UPDATE titles SET title = 'x'":                                                     "[main.books main.titles] [main.titles]",
		"DELETE FROM log":                                                                   "[] [main.log]",
		"SELECT " + (dialect{}).Null(&db.Column{Type: storage.ParseType("JSON").Type}).Text: "[] []",
	} {
		described, err := e.Describe(t.Context(), db.Raw(text))
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := fmt.Sprint(described.Reads, described.Writes); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestSchemaReadsWhatOnlySQLiteHas(t *testing.T) {
	e, _ := existing(t, library)
	schema, err := e.Schema(t.Context())
	expect.NoError(t, err)
	table := func(name string) *db.Table { return schema.Table(db.TableName{Schema: mainSchema, Name: name}) }
	for _, c := range [][2]string{
		{fmt.Sprint(table("books").ReusesKeys, table("log").ReusesKeys), "false true"},
		{fmt.Sprint(table("log").References), "[{[book] main.books [id] false false false false map[]}]"},
		{
			fmt.Sprint(table("search").DependsOn, table("words").DependsOn, table("search_data").DependsOn),
			"[main.books] [main.search] [main.search]",
		},
		{fmt.Sprint(table("titles").Triggers), "[{rename false true false true  BEGIN DELETE FROM log; END [] [title] [] false}]"},
		{fmt.Sprint(table("books").Triggers[0].OnInsert, table("books").Triggers[0].OnDelete), "true false"},
		{fmt.Sprint(table("broken") == nil, table("sqlite_stat1") == nil), "true true"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func BenchmarkFiveHundredTables(b *testing.B) {
	var script strings.Builder
	for i := range 500 {
		fmt.Fprintf(&script, "CREATE TABLE t%d (id INTEGER PRIMARY KEY, parent INTEGER REFERENCES t0, "+
			"name TEXT UNIQUE, total NUMERIC(10,2));", i)
	}
	e, _ := existing(b, script.String())
	b.Run("Schema", func(b *testing.B) {
		for b.Loop() {
			_, err := e.Schema(b.Context())
			expect.NoError(b, err)
		}
	})
	b.Run("Describe", func(b *testing.B) {
		for b.Loop() {
			_, err := e.Describe(b.Context(), db.Raw("SELECT * FROM t7 JOIN t0 ON t0.id = t7.parent"))
			expect.NoError(b, err)
		}
	})
}
