package shadow_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/declare/model"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/lang/twoway"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/value"
	"github.com/tranquil/tranquil/internal/yamlfile"
)

const tables = `
CREATE TABLE orders (id {key}, owner TEXT, total INTEGER, memo TEXT);
CREATE INDEX orders_by_owner ON orders (owner);
CREATE INDEX orders_by_total ON orders (total);
CREATE TABLE lines (id {key}, order_id INTEGER REFERENCES orders, quantity INTEGER);
CREATE TABLE products (id {key}, cost INTEGER, name TEXT, pin INTEGER, details JSON, internal TEXT);
CREATE TABLE supplies (id {key}, cost INTEGER, internal TEXT, extra JSON);
CREATE TABLE log (id {key}, order_id INTEGER UNIQUE REFERENCES orders, amount INTEGER);
CREATE TABLE vault (id {key}, supply_id INTEGER REFERENCES supplies ON DELETE CASCADE);
CREATE TABLE "Order Notes" (id {key}, owner TEXT);
CREATE TABLE tranquil_grants (id {key});
CREATE VIEW all_orders AS SELECT * FROM orders;
CREATE VIEW big_orders AS SELECT id, owner FROM orders WHERE total >= 20;
CREATE VIEW all_supplies AS SELECT id FROM supplies;
INSERT INTO orders VALUES (1, 'ann', 10, '{}'), (2, 'ann', 20, '{}'), (3, 'bob', 0, 'secret');
INSERT INTO lines VALUES (1, 1, 2), (2, 3, 5);
INSERT INTO products VALUES (1, 7, 'pen', 123456, '{"colour":"red","supplier":"acme"}', 'x');
INSERT INTO supplies VALUES (1, 99, 'y', '{"a":[{"n":9007199254740993,"internal":1}]}');
INSERT INTO vault VALUES (1, 1);
INSERT INTO "Order Notes" VALUES (1, 'ann'), (2, 'bob');`

var models = []string{
	`{name: Order, table: orders, owner: owner, permissions: {read: [IsOwner]}}`,
	`{name: Line, table: lines, permissions: {read: ["visible(row.order_id)"]}}`,
	`{name: Product, table: products, permissions: {read: [IsAuthenticated]},
		fields: {cost: {read: IsAdmin}, pin: {mask: last4, unmask: IsAdmin}},
	  mcp: {methods: [read], excludeFields: [internal, details.supplier]}}`,
	`{name: Vault, table: vault, permissions: {read: [IsAdmin]}}`,
	`{name: Note, table: Order Notes, owner: owner, permissions: {read: [IsOwner]}}`,
	`{name: BigOrder, table: big_orders, key: [id], owner: owner, permissions: {read: [IsOwner]}}`,
}

var (
	ann, admin = user("ann", caller.ViaMCP), user("root", caller.ViaMCP, "admin")

	inputs = value.ObjectOf(
		value.Field{Name: "n", Type: value.KindInt.Type()},
		value.Field{Name: "text", Type: value.KindText.Type()},
		value.Field{Name: "ids", Type: value.ListOf(value.KindInt.Type())},
		value.Field{Name: "table", Type: value.Type{Kind: value.KindText, Labels: []string{"supplies", "orders"}}},
		value.Field{Name: "view", Type: value.Type{Kind: value.KindText, Labels: []string{"supplies", "all_orders"}}},
		value.Field{Name: "column", Type: value.Type{Kind: value.KindText, Labels: []string{"name", "cost"}}},
	)
)

func user(subject string, via caller.Via, roles ...string) *caller.Caller {
	return &caller.Caller{User: &caller.User{Subject: subject, Roles: roles}, Via: via}
}

// shop is a database with models, and the settings of the next statement.
type shop struct {
	*dbtest.Database
	tb     testing.TB
	guard  *guard.Guard
	schema *db.Schema

	request   shadow.Request
	arguments value.Object
}

func newShop(tb testing.TB, d *dbtest.Database, script string, models ...string) shop {
	tb.Helper()
	d.Script(shop{Database: d}.spelled(script))
	files := fstest.MapFS{}
	for i, text := range models {
		files[fmt.Sprintf("models/%d.yml", i)] = &fstest.MapFile{Data: []byte(strings.ReplaceAll(text, "\t", " "))}
	}
	var findings lint.Findings
	s := shop{Database: d, tb: tb, schema: d.Schema()}
	decls := model.Read(yamlfile.Folder{FS: files}.YAMLFiles("models", &findings), &findings)
	if _, s.guard = model.Compile(tb.Context(), decls, model.Env{Engine: d.Engine, Schema: s.schema}, &findings); findings.Errors() > 0 {
		tb.Fatal(findings.String())
	}
	return s
}

func eachShop(t *testing.T, test func(s shop)) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) { test(newShop(t, d, tables, models...)) })
}

func (s shop) Lookup(string) value.Value { return s.arguments }

func (s shop) with(name string, v value.Value) shop {
	s.arguments = append(s.arguments.Without(name), value.Member{Name: name, Value: v})
	return s
}

func (s shop) deciding() shop {
	s.request.ControlsWrite = true
	return s
}

func (s shop) unguarded(tables ...string) shop {
	s.request.Unguarded = texts(tables)
	return s
}

func texts(names []string) (texts []lint.Text) {
	for _, name := range names {
		texts = append(texts, lint.Text{Value: name, Pos: lint.Start("tool.yml")})
	}
	return texts
}

// own adapts a statement to the engine. It is empty if its prefix gives it to others.
func (s shop) own(sql string) string {
	if prefix := enginePrefix.FindStringSubmatch(sql); prefix != nil {
		if s.Is(prefix[2]) == (prefix[1] != "") {
			return ""
		}
		sql = sql[len(prefix[0]):]
	}
	return strings.ReplaceAll(s.spelled(sql), "{schema}", s.schema.Default)
}

var (
	enginePrefix = regexp.MustCompile(`^(not )?(sqlite|postgres|mysql|mariadb): `)
	// On MySQL lines is a reserved word.
	forMySQL = strings.NewReplacer(" lines_", " lines_", " lines", " `lines`", " AS TEXT)", " AS CHAR)")
)

func (s shop) spelled(sql string) string { return s.Except(sql, "mysql", forMySQL.Replace(sql)) }

func (s shop) check(sql string) (*twoway.Template, *shadow.Statement, string) {
	s.tb.Helper()
	var findings lint.Findings
	scope := twoway.Scope{Names: value.ObjectOf(value.Field{Name: "params", Type: inputs})}
	if s.request.Template = twoway.Parse(lint.Text{Value: sql, Pos: lint.Start("q.sql")}, s.Engine.Dialect().Syntax(),
		scope, &findings); findings.Errors() > 0 {
		s.tb.Fatalf("%s: %s", sql, &findings)
	}
	statement := shadow.Check(s.tb.Context(), s.guard, s.Engine, shadow.NewReach(s.schema, s.Engine.Dialect()), s.request, &findings)
	return s.request.Template, statement, findings.String()
}

func (s shop) apply(sql string, who *caller.Caller) (*shadow.Statement, db.SQL, error) {
	s.tb.Helper()
	template, statement, findings := s.check(sql)
	if statement == nil {
		return nil, db.SQL{}, fault.New("lint", "%s", findings)
	}
	rendered, err := template.Render(s)
	expect.NoError(s.tb, err)
	guarded, err := statement.Apply(rendered, who)
	return statement, guarded, err
}

// answer is a query's rows, with commas between cells and spaces between rows, or the code of its error.
func (s shop) answer(sql string, who *caller.Caller) string {
	s.tb.Helper()
	statement, guarded, err := s.apply(sql, who)
	var rows []value.Object
	if err == nil {
		rows, err = db.All(s.tb.Context(), s.Engine, guarded)
	}
	if err != nil {
		s.tb.Log(sql, err)
		return string(fault.From(err).Code)
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		var cells []string
		for _, cell := range statement.Strip(row, who) {
			cells = append(cells, value.String(cell.Value))
		}
		lines[i] = strings.Join(cells, ",")
	}
	return strings.Join(lines, " ")
}

func (s shop) answers(who *caller.Caller, wanted map[string]string) {
	s.tb.Helper()
	for sql, want := range wanted {
		if sql = s.own(sql); sql == "" {
			continue
		}
		if got := s.answer(sql, who); got != want {
			s.tb.Errorf("%s\n got %s\nwant %s", sql, got, want)
		}
	}
}

// finds checks that each statement's findings hold a text, or that there are none.
func (s shop) finds(wanted map[string]string) {
	s.tb.Helper()
	for sql, want := range wanted {
		if sql = s.own(sql); sql == "" {
			continue
		}
		_, statement, got := s.check(sql)
		if !strings.Contains(got, want) || want == "" && got != "" || (statement == nil) != strings.Contains(want, "error") {
			s.tb.Errorf("%s\n got %s\nwant %s", sql, got, want)
		}
	}
}

// manyBranches is a condition with more combinations than are prepared.
func manyBranches() string {
	sql := " WHERE 1 = 1"
	for i := range 9 {
		sql += fmt.Sprintf(" /*%%if n + %d > 100*/ AND %[1]d = %[1]d /*%%end*/", i)
	}
	return sql
}
