package adhoc_test

import (
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/declare/adhoc"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// filtering has statements with parameters, beside literals that shape them.
var filtering = []string{
	"SELECT id, title FROM books WHERE id = 7",
	"SELECT * FROM books WHERE id = 2 * 97 AND 1 / (1 + pages) < 2 ORDER BY 2 LIMIT 5 OFFSET 1",
	"SELECT * FROM books WHERE price BETWEEN 1.5 AND 20 OR price BETWEEN SYMMETRIC 3 AND 0.25 OR rating > 4",
	"SELECT title FROM books WHERE price >= 9.00 AND price = '19.90' AND price < 100",
	"SELECT title FROM books WHERE added >= '2024-01-01' AND added < date '2024-03-01' + 1",
	"SELECT title FROM books WHERE added > now() - interval '30 days' AND added <> 'today'",
	"SELECT title, now() FROM books WHERE added > current_date - 7",
	"SELECT title, age(added) FROM books WHERE added > date_trunc('month', timestamp '2024-01-31') - interval '3' DAY",
	"SELECT name FROM authors WHERE country IN ('GB', 'DE') AND id NOT IN (1, 2, 3) AND mentor_id IN (4) AND born IN ('2024-01-01', NULL)",
	"SELECT name FROM authors WHERE id > -0 AND id > - -5 AND id <> 007 AND 3 < id AND (id, mentor_id) > (1, 2) AND ROW(id) = ROW(1)",
	"SELECT name FROM authors WHERE name = 'a'\n'' OR name = ''\n'b' OR name = left('a'\n'b', 1) OR name = E'a' OR name = 'it''s'",
	"SELECT name FROM authors WHERE name LIKE 'a%' AND name <> 'abc'::varchar(2) AND id < 1.5::numeric(4, 1) AND name ~ 'a'",
	"SELECT name FROM authors WHERE name = format('%s', 'a', id) OR name = format('a', (SELECT 1 FROM books WHERE id = 1))",
	"SELECT a.name, count(*) FROM authors a LEFT JOIN books b ON b.author_id = a.id AND b.price > 5 WHERE a.id = 1 GROUP BY 1",
	"SELECT a.id FROM authors a FULL JOIN books b ON b.author_id = a.id AND b.pages > 5 WHERE a.name = 'Ada'",
	"SELECT pages > 100, count(*) FILTER (WHERE id > 1) FROM books WHERE id > 0 GROUP BY pages > 100 HAVING count(*) > 1",
	"SELECT id, price * 2, (SELECT sum(fee) FROM loans WHERE book_id = b.id AND day > '2024-03-01') FROM books b WHERE id <= 3",
	"WITH cheap AS (SELECT * FROM books WHERE price < 10) SELECT id FROM cheap WHERE id > 1 UNION SELECT id FROM Authors WHERE id = 2",
	"SELECT name FROM authors WHERE market = 'GB' OR market IN ('1', 'today') OR market > '1'",
	"SELECT book_id FROM loans WHERE opens > '09:00' AND fee IS DISTINCT FROM 1.50 AND day = '2024-03-01'::text::date",
	"SELECT id FROM books WHERE details ->> 'isbn' = '1' AND in_print = 'true' AND copies > 1 / 1 AND title = repeat('ab', 2)",
}

var otherLiterals = [][]string{
	{"0", "1", "2", "3", "7", "20", "100", "007", "2147483647", "2147483648", "99999999999999999999"},
	{"0.0", "0.25", "1.5", "9.00", "19.90", "123456.789", "1." + strings.Repeat("3", 70)},
	{"''", "'1'", "'GB'", "'it''s'", "'é'", "'a%'", `'\'`, "'month'", "'2 days'", "'today'", "'now'", "'09:00'", "'2024-01-01'",
		"'2024-03-01'", "'2024-02-30'", "'0001-01-01'", "'" + strings.Repeat("long ", 20) + "'"},
}

// varied changes about one of a text's literals, mostly for another of its kind.
func varied(text string, random *rand.Rand) string {
	tokens := lex.Tokens(text, lex.PostgreSQL)
	isOther := func(token lex.Token) bool { return token.Kind != lex.String && token.Kind != lex.Number }
	count := len(slices.DeleteFunc(slices.Clone(tokens), isOther))
	var out strings.Builder
	for _, token := range tokens {
		if !isOther(token) && random.IntN(count) == 0 {
			kind := min(strings.Count(token.Text, "."), 1)
			if token.Kind == lex.String {
				kind = 2
			}
			if random.IntN(10) == 0 {
				kind = random.IntN(len(otherLiterals))
			}
			token.Text = otherLiterals[kind][random.IntN(len(otherLiterals[kind]))]
		}
		out.WriteString(token.Text)
	}
	return out.String()
}

// someone keeps one subject, since plans are kept by subject, and varies all else that the rules and the language read.
func someone(random *rand.Rand) *caller.Caller {
	roles := [][]string{nil, nil, nil, {"admin"}, {"clerk"}, {"guest"}}
	return &caller.Caller{
		Via: []caller.Via{caller.ViaMCP, caller.ViaMCP, caller.ViaREST}[random.IntN(3)],
		Now: time.Date(2024, 3, 1+random.IntN(3), random.IntN(24), 0, 0, 0, time.UTC),
		User: &caller.User{Subject: "ann", Roles: roles[random.IntN(len(roles))], Claims: value.Object{
			{Name: "country", Value: value.Text([]string{"GB", "DE", "US"}[random.IntN(3)])},
			{Name: "author", Value: value.Int(random.IntN(5))},
		}},
	}
}

func twins(tb testing.TB, d *dbtest.Database) *adhoc.Twins {
	d.Script(narrow(d, string(expect.Must(os.ReadFile("testdata/library.sql")))))
	const labels = "ENUM ('GB', '1', 'today')"
	d.Script(d.Except("ALTER TABLE authors ADD market "+d.Except("TEXT", "mysql", labels),
		"postgres", "CREATE TYPE market AS "+labels+"; ALTER TABLE authors ADD market market"))
	loaded := apptest.ServeIdle(tb, apptest.Files{
		"tranquil.yml": settings,
		"models/authors.yml": `table: authors
permissions:
  list: IsAuthenticated
  read: "'admin' in principal.roles || row.country == principal.claim.country || 'clerk' in principal.roles && row.id > 2"
fields: {name: {mask: last4, unmask: "row.id == principal.claim.author"}}
mcp: {methods: [aggregate]}`,
		"models/books.yml": `table: books
permissions: {list: IsAuthenticated, read: "'admin' in principal.roles || row.author_id.country == principal.claim.country"}
fields: {copies: {read: "!('clerk' in principal.roles)"}, pages: {read: "row.author_id == principal.claim.author"}}
mcp: {methods: [aggregate], excludeFields: [rank]}`,
		"models/loans.yml": `table: loans
permissions: {list: "principal.subject != '' && !('guest' in principal.roles)", read: IsAuthenticated}
mcp: {methods: [aggregate]}`,
	}.Options(d)).Current()
	return adhoc.NewTwins(d.Engine, loaded.Schema, loaded.Models)
}

// compileVariants gives the twins a text, and then some like it, each from another caller.
func compileVariants(t *testing.T, twins *adhoc.Twins, text string, count int, random *rand.Rand) {
	for i, variant := 0, text; i <= count; i, variant = i+1, varied(text, random) {
		warm, cold, err := twins.Compile(t.Context(), variant, someone(random))
		if warm != cold {
			t.Fatalf("%s\nwarm: %s\ncold: %s", variant, warm, cold)
		}
		if err != nil && !slices.Contains([]fault.Code{fault.InvalidArguments, fault.TooLarge}, fault.From(err).Code) {
			t.Fatalf("%s: a refusal that is not the agent's to mend: %v", variant, err)
		}
	}
}

func TestAPlanGivesWhatCompilingWould(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		twins, random := twins(t, d), rand.New(rand.NewPCG(1, 2))
		const variants = 30
		for _, text := range filtering {
			compileVariants(t, twins, text, variants, random)
		}
		if least := len(filtering) * variants / 5; twins.Reused < least {
			t.Errorf("plans were used %d times, and should have been at least %d", twins.Reused, least)
		}
	})
}

// FuzzPlans follows a text to its printed SQL and through the second barrier, with and without a plan.
func FuzzPlans(f *testing.F) {
	var all []*adhoc.Twins
	for _, name := range dbtest.Names() {
		all = append(all, twins(f, dbtest.New(f, name)))
	}
	seeds := filtering
	if flag.Lookup("test.fuzz").Value.String() != "" { // the second barrier makes these too slow for every run of the tests
		seeds = slices.Concat(filtering, queries())
	}
	for i, text := range seeds {
		f.Add(text, uint64(i))
	}
	f.Fuzz(func(t *testing.T, text string, seed uint64) {
		for _, twins := range all {
			compileVariants(t, twins, text, 4, rand.New(rand.NewPCG(seed, 0)))
		}
	})
}
