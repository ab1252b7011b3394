package twoway_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/lang/expr"
	"github.com/tranquil/tranquil/internal/lang/twoway"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

var (
	sqliteSyntax = lex.SQLite

	text = value.KindText.Type()

	inputs = value.ObjectOf(
		value.Field{Name: "id", Type: integer},
		value.Field{Name: "limit", Type: integer},
		value.Field{Name: "order", Type: integer},
		value.Field{Name: "my-id", Type: integer},
		value.Field{Name: "name", Type: text},
		value.Field{Name: "query", Type: text},
		value.Field{Name: "flag", Type: value.KindBool.Type()},
		value.Field{Name: "principal", Type: value.KindJSON.Type()},
		value.Field{Name: "ids", Type: value.ListOf(integer)},
		value.Field{Name: "names", Type: value.ListOf(text)},
		value.Field{Name: "lines", Type: value.ListOf(value.KindObject.Type())},
		value.Field{Name: "sort", Type: value.Type{Kind: value.KindText, Labels: []string{"id", "name"}}},
		value.Field{Name: "dir", Type: value.Type{Kind: value.KindText, Labels: []string{"asc", "desc"}}},
		value.Field{Name: "by", Type: value.Type{Kind: value.KindText, Labels: []string{"id", "name"}}},
		value.Field{Name: "loose", Type: value.ListOf(value.KindJSON.Type())},
	)
	names = caller.Scope.With(
		value.Field{Name: "params", Type: inputs},
		value.Field{Name: "query", Type: inputs},
		value.Field{Name: "order", Type: value.ObjectOf(value.Field{Name: "rowCount", Type: integer})},
	)
)

type env struct {
	arguments value.Value
	took      []int
}

func (e *env) Lookup(name string) value.Value {
	switch name {
	case "params", "query":
		return e.arguments
	case "order":
		return value.Object{{Name: "rowCount", Value: value.Int(3)}}
	default:
		return (&caller.Caller{User: &caller.User{Subject: "ann"}}).Lookup(name)
	}
}

func (e *env) TookBranch(pos lint.Pos) { e.took = append(e.took, pos.Column) }

func with(t testing.TB, arguments string) *env {
	t.Helper()
	parsed, err := value.Parse([]byte(arguments))
	expect.NoError(t, err)
	return &env{arguments: parsed}
}

func parseWithEntries(sql string, syntax lex.Syntax) (*twoway.Template, *lint.Findings) {
	var findings lint.Findings
	entry := func(src string) *expr.Expr { return expr.Compile(lint.Text{Value: src}, names, &findings) }
	scope := twoway.Scope{Names: names, Optional: []string{"id", "name", "flag", "ids", "limit", "by"}, Params: map[string]*expr.Expr{
		"pattern": entry("'%' + likeEscape(params.name) + '%'"),
		"key":     entry("query.id"),
		"limit":   entry("params.limit ?? 20"),
	}}
	return twoway.Parse(lint.Text{Value: sql, Pos: lint.Start("q.sql")}, syntax, scope, &findings), &findings
}

func mustParse(t testing.TB, sql string, syntax lex.Syntax) *twoway.Template {
	t.Helper()
	template, findings := parseWithEntries(sql, syntax)
	if template == nil {
		t.Fatalf("%s: %s", sql, findings)
	}
	return template
}

func oneLine(sql db.SQL) string { return strings.Join(strings.Fields(sql.String()), " ") }

func TestRender(t *testing.T) {
	for _, c := range []struct{ sql, arguments, want string }{
		{"SELECT /* id */ 1, /* name */'x'", `{"id":7}`, "SELECT 7, NULL"},
		{"-- first\nSELECT/** a */1; -- last", `{}`, "SELECT 1"},
		{"SELECT 1 -/**/- 2;;", `{}`, "SELECT 1 - - 2"},
		{"SELECT '/* other */ ? ; --', \"a;b\"", `{}`, `SELECT '/* other */ ? ; --', "a;b"`},
		{"SELECT 1 LIMIT/* limit */5", `{}`, "SELECT 1 LIMIT 20"},
		{"SELECT /* id */ -1.5e3, /* id */ NULL, /* id */ x'00', /* id */ DATE '2026-01-01'", `{"id":1}`, "SELECT 1, 1, 1, 1"},
		{"SELECT /* id */ TIMESTAMP WITH TIME ZONE '2026-01-01', /* now == null */ true", `{"id":1}`, "SELECT 1, false"},
		{"SELECT /* my-id */ 1, /* key */ 1, /* key + 1 */ 1", `{"my-id":4,"id":5}`, "SELECT 4, 5, 6"},
		{
			"SELECT /* principal.subject */ '', /* principal[name] */ ''",
			`{"principal":{"subject":"bob"},"name":"subject"}`, "SELECT 'ann', 'ann'",
		},
		{"SELECT /* query */ '', /* query.size */ 1, /* query.id */ 1", `{"query":"abc","id":2}`, "SELECT 'abc', 3, 2"},
		{"SELECT /* order */ 1, /* order.rowCount */ 1", `{"order":9}`, "SELECT 9, 3"},
		{"SELECT 1 /*%if name != null*/ WHERE a LIKE /* pattern */'' /*%end*/", `{}`, "SELECT 1"},
		{"SELECT 1 /*%if name != null*/ WHERE a LIKE /* pattern */'' /*%end*/", `{"name":"5%"}`, `SELECT 1 WHERE a LIKE '%5\%%'`},
		{"SELECT/*%if id == 1*/a/*%elseif id == 0*/b/*%else*/c/*%end*/FROM t", `{"id":0}`, "SELECT b FROM t"},
		{"SELECT /*%if id*/ 'zero is true' /*%else*/ 2 /*%end*/", `{"id":0}`, "SELECT 'zero is true'"},
		{"SELECT a IN /* ids */ (1, 2)", `{"ids":[3,4,5]}`, "SELECT a IN (3, 4, 5)"},
		{"SELECT a IN /* loose */ (1, 2)", `{"loose":[3,"x"]}`, "SELECT a IN (3, 'x')"},
		{"VALUES /*%for l : lines separator ', ' */ (/* l.n */ 1) /*%end*/", `{"lines":[{"n":1},{"n":2}]}`, "VALUES (1) , (2)"},
		{
			"SELECT 0 /*%for id : ids*/ /*%for n : ids*/ + /* id * n + key */ 1 /*%end*/ /*%end*/",
			`{"ids":[1,2],"id":10}`, "SELECT 0 + 11 + 12 + 12 + 14",
		},
		{"SELECT 0 /*%for n : ids*/ + /* n */ 1 /*%end*/", `{}`, "SELECT 0"},
		{"SELECT 1 /*# order by {sort} {dir} */", `{"sort":"name","dir":"asc"}`, "SELECT 1 order by name asc"},
		{"SELECT 1 /*# order by {sort} {dir} */ LIMIT 1", `{"dir":"asc"}`, "SELECT 1 LIMIT 1"},
		{"SELECT 1 ORDER BY /*# {sort}, */ id", `{}`, "SELECT 1 ORDER BY id"},
		{"SELECT 1 ORDER BY /*# {sort ?? 'total'} */", `{}`, "SELECT 1 ORDER BY total"},
	} {
		for _, syntax := range []lex.Syntax{sqliteSyntax, postgresSyntax} {
			got, err := mustParse(t, c.sql, syntax).Render(with(t, c.arguments))
			if err != nil || oneLine(got) != c.want {
				t.Errorf("%s with %s gives %q, %v; want %q", c.sql, c.arguments, oneLine(got), err, c.want)
			}
		}
	}
}

func TestRenderRefuses(t *testing.T) {
	long := `{"ids":[` + strings.Repeat("1,", 40_000) + `1]}`
	for _, c := range []struct{ sql, arguments, want string }{
		{"SELECT 1 ORDER BY /*# {sort} */", `{}`, "invalid_arguments: sort: is required"},
		{"SELECT 1 ORDER BY /*# {sort} */", `{"sort":"1; --"}`, "invalid_arguments: sort: must be one of id, name"},
		{
			"VALUES /*%for n : params.ids separator ','*/ (/* n */ 1) /*%end*/", `{"ids":[]}`,
			"invalid_arguments: ids: must have at least one item",
		},
		{"SELECT 1 IN /* ids */ (1)", long, "invalid_arguments: The lists are too long"},
		{"SELECT 0 /*%for n : ids*/ + /* n */ 1 /*%end*/", long, "invalid_arguments: The lists are too long"},
		{"SELECT 1 IN /* principal */ (1)", `{"principal":5}`, "invalid_arguments: principal: must be an array"},
		{"SELECT 1 /*%if id > 0*/ + 1 /*%end*/", `{}`, "internal: "},
	} {
		_, err := mustParse(t, c.sql, sqliteSyntax).Render(with(t, c.arguments))
		if err == nil || !strings.HasPrefix(fault.From(err).Error(), c.want) {
			t.Errorf("%s gives %v; want %s", c.sql, err, c.want)
		}
	}
}

func TestNullsKeepTheirTypes(t *testing.T) {
	got, err := mustParse(t, "SELECT /* id */ 1, /* name */ ''", postgresSyntax).Render(with(t, `{}`))
	if diff := cmp.Diff([]db.Arg{{Type: integer, Input: "id"}, {Type: text, Input: "name"}}, got.Args); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestBranchesAreReported(t *testing.T) {
	template := mustParse(t, "SELECT 1 /*%if flag*/ + 1 /*%elseif id*/ + 2 /*%end*/", sqliteSyntax)
	var all []int
	for _, pos := range template.Branches() {
		all = append(all, pos.Column)
	}
	var took []int
	for _, arguments := range []string{`{"flag":true}`, `{"id":1}`, `{}`} {
		call := with(t, arguments)
		if _, err := template.Render(call); err != nil {
			t.Fatal(err)
		}
		took = append(took, call.took...)
	}
	if want := []int{10, 27, 46}; !cmp.Equal(all, want) || !cmp.Equal(took, want) {
		t.Errorf("branches %v, taken %v; want %v", all, took, want)
	}
}

func TestUses(t *testing.T) {
	template := mustParse(t, "SELECT /* key */ 1, /* order.rowCount */ 1", sqliteSyntax)
	if !template.Uses("order") || !template.Uses("query") || template.Uses("principal") {
		t.Error("wrong roots")
	}
}

func BenchmarkRender(b *testing.B) {
	for name, sql := range map[string]string{
		"fixed": "SELECT * FROM orders WHERE customer_id = /* id */ 1 ORDER BY id LIMIT 20",
		"branches": "SELECT * FROM orders WHERE customer_id = /* id */ 1 " +
			"/*%if ids != null*/ AND id IN /* ids */ (1) /*%end*/ /*# order by {sort} */",
	} {
		template, call := mustParse(b, sql, sqliteSyntax), with(b, `{"id":1,"ids":[1,2,3],"sort":"id"}`)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				call.took = call.took[:0]
				if _, err := template.Render(call); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
