package printer_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/db/printer"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/sql/builtin"
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
	"github.com/tranquil/tranquil/internal/sql/resolve"
)

func testdata(name string) string {
	return string(expect.Must(os.ReadFile("../../declare/adhoc/testdata/" + name)))
}

// library is a catalog of the tables in library.sql, each of which hides some rows.
// Its SQL calls every table and column "stored", so that no name of theirs belongs in a printed statement.
type library struct {
	dialect   db.Dialect
	tables    map[string][]*query.Table
	relations map[*query.Table]printer.Relation
}

func openLibrary(d *dbtest.Database) *library {
	d.Script(testdata("library.sql"))
	l := &library{d.Engine.Dialect(), map[string][]*query.Table{}, map[*query.Table]printer.Relation{}}
	for _, stored := range d.Schema().Tables {
		table := &query.Table{Name: stored.Name, Key: []int{0}, Filtered: true, OrderTells: stored.Name == "loans"}
		relation := printer.Relation{From: db.Raw("FROM stored WHERE stored > 0")}
		for i, column := range stored.Columns {
			table.Columns = append(table.Columns, l.dialect.Query().Column(column))
			relation.Columns = append(relation.Columns, printer.Column{Column: column, SQL: db.Raw("stored"), Indexed: i%2 == 0})
		}
		l.tables[stored.Name], l.relations[table] = []*query.Table{table}, relation
	}
	return l
}

func (l *library) Tables(_, name string) []*query.Table { return l.tables[name] }
func (l *library) Names() []string                      { return []string{"authors", "books", "loans"} }

func (l *library) print(text string) (db.SQL, error) {
	options := resolve.Options{Catalog: l, MaxRows: 1001, Lateral: l.dialect.Query().HasLateral()}
	statement, err := resolve.Statement(resolve.Read(text), options)
	if err != nil {
		return db.SQL{}, err
	}
	printed, err := printer.Print(statement.Statement, l.dialect, func(table *query.Table) printer.Relation { return l.relations[table] })
	return printed.SQL, err
}

func TestAMaskedTableIsSortedOnlyIfAJoinMayIndexIt(t *testing.T) {
	l := openLibrary(dbtest.New(t, "sqlite"))
	authors := l.tables["authors"][0].Columns
	for i, column := range authors {
		authors[i].JoinTells, authors[i].JoinIndexes = column.Name == "name", column.Name != "id"
	}
	const two = " FROM authors a JOIN books b ON b.author_id = a.id "
	const three = two + "JOIN books c ON c.id = b.id "
	for text, want := range map[string]bool{
		"SELECT name FROM authors WHERE country = 'GB'":                         false,
		"SELECT a.name" + two + "WHERE a.country = 'GB' ORDER BY b.price":       false,
		"SELECT a.name, count(*)" + two + "GROUP BY 1 ORDER BY 2":               false,
		"SELECT a.name" + three + "WHERE a.country > 'GB' AND b.title = 'x'":    false,
		"SELECT a.id" + three + "WHERE a.country = 'GB'":                        false,
		"SELECT a.name" + three + "WHERE a.country = 'GB'":                      true,
		"SELECT a.name" + three + "WHERE a.country IS NOT DISTINCT FROM 'GB'":   true,
		"SELECT a.name FROM books b LEFT JOIN authors a ON a.country = b.title": true,
		"SELECT a.name FROM books b, authors a":                                 true,
	} {
		if printed := expect.Must(l.print(text)); strings.Contains(printed.Text, "ORDER BY stored") != want {
			t.Errorf("%s: sorted is not %t in %s", text, want, printed.Text)
		}
	}
}

// vocabulary is every word that a dialect may print, besides the names of functions and the words of generatedWord.
var vocabulary = strings.Fields(`select distinct from where group by order desc nulls first last limit offset as and or not is null in
	case when then else end exists any inner left right full join on lateral union all intersect except with recursive values
	filter over partition within rows range groups between unbounded preceding following current row exclude ties ordinality
	coalesce nullif cast collate binary glob iif typeof main seen counted n false operator pg_catalog default c varchar smallint
	stored tranquil tranquil_load tranquil_call tranquil_random tranquil_only tranquil_rows tranquil_like_as_glob bytea other
	microsecond millisecond second minute hour day week month quarter year decade century dow isodow doy isoyear epoch drawn pair a b`)

var (
	word          = regexp.MustCompile(`[\pL\pN_]+`)
	libraryWord   = regexp.MustCompile(`(?i)authors|books|loans|title|price|ada|notes|tags|isbn|kolkata|berlin|YYYY|2024`)
	generatedWord = regexp.MustCompile(`^(t|c|9e|tranquil_with|tranquil_[a-z_]+_)?\d+(_strict)?$`)
)

func FuzzPrint(f *testing.F) {
	// These only catch work that explodes. A usual query takes a ten-thousandth of each.
	const mostTime, mostBytes = 8 * time.Second, 16 << 20
	libraries := []*library{openLibrary(dbtest.New(f, "sqlite")), openLibrary(dbtest.New(f, "postgres"))}
	for _, name := range []string{"mariadb", "mysql"} {
		if slices.Contains(dbtest.Names(), name) {
			libraries = append(libraries, openLibrary(dbtest.New(f, name)))
		}
	}
	for line := range strings.Lines(testdata("queries.sql")) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, l := range libraries {
			start := time.Now()
			printed, err := l.print(text)
			if took := time.Since(start); took > mostTime || len(printed.Text) > mostBytes {
				t.Fatalf("it took %v to print %d bytes", took, len(printed.Text))
			}
			if err != nil && !slices.Contains([]fault.Code{fault.InvalidArguments, fault.TooLarge}, fault.From(err).Code) {
				t.Fatalf("a refusal that is not the agent's to mend: %v", err)
			}
			if l.dialect.Query().Emulator() != nil { // which prints too many words to list, so look for the query's own
				if found := libraryWord.FindString(printed.Text); found != "" {
					t.Fatalf("the word %q is not the printer's own, in %s", found, printed.Text)
				}
				continue
			}
			for _, w := range word.FindAllString(strings.ToLower(printed.Text), -1) {
				if !slices.Contains(vocabulary, w) && builtin.Named(w) == nil && !slices.Contains(datum.Scalars, datum.Type(w)) &&
					!generatedWord.MatchString(w) {
					t.Fatalf("the word %q is not the printer's own, in %s", w, printed.Text)
				}
			}
		}
	})
}

// BenchmarkPrint parses, checks and prints a query.
func BenchmarkPrint(b *testing.B) {
	dbtest.EachBench(b, func(b *testing.B, d *dbtest.Database) {
		l := openLibrary(d)
		for _, c := range []struct{ name, text string }{
			{"lookup", "SELECT id, title, price FROM books WHERE id = 7"},
			{"usual", `SELECT a.name, date_trunc('month', l.day) AS month, count(*) AS loans, round(sum(l.fee), 2) AS fees
				FROM authors a JOIN books b ON b.author_id = a.id LEFT JOIN loans l ON l.book_id = b.id
				WHERE b.added >= '2024-01-01' AND a.country IN ('GB', 'DE') AND b.title ILIKE '%notes%'
				GROUP BY 1, 2 HAVING count(*) > 1 ORDER BY fees DESC LIMIT 10`},
		} {
			b.Run(c.name, func(b *testing.B) {
				for b.Loop() {
					expect.Must(l.print(c.text))
				}
			})
		}
	})
}
