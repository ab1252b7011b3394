package crud_test

import (
	"testing"

	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/declare/crud"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

func TestValuesAsFrameworksStoreThem(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		if d.Engine.Dialect().Name() != "sqlite" {
			t.Skip("only SQLite stores one value in several ways")
		}
		d.Script(`CREATE TABLE folders (id {key}, private BOOLEAN); INSERT INTO folders VALUES (1, 'f'), (2, 'true'), (3, 'maybe');
			CREATE TABLE memos (id {key}, folder INTEGER REFERENCES folders, pinned BOOLEAN, gone BOOLEAN, at DATETIME);
			INSERT INTO memos VALUES (1, 1, 't', 'f', '2026-06-03T09:00:00'), (2, 1, -1, 0, '2026-06-02 12:00:00.000 +00:00'),
				(3, 2, 0, 0, NULL), (4, 3, 0, 0, NULL), (5, 1, 0, 'maybe', NULL), (6, 1, 0, 't', NULL), (7, 1, 'f', 'f', 1780315200000);`)
		a := load(t, d, crud.Env{}, `{name: Memo, softDelete: gone, queryFields: [at, pinned],
			permissions: {list: IsAuthenticated, read: "!row.folder.private", create: IsAuthenticated, delete: IsAuthenticated},
			mcp: {methods: [list, read, create, delete, aggregate]}}`)
		for id, visible := range map[string]bool{"1": true, "2": true, "3": false, "4": false, "5": false, "6": false, "7": true} {
			if visible {
				a.gives(ann, "memos_read", `{"id":`+id+`,"fields":"gone"}`, `{"data":{"gone":false}}`)
			} else {
				a.refuses(ann, "memos_read", `{"id":`+id+`}`, fault.NotFound, "no Memo")
			}
		}
		a.gives(ann, "memos_aggregate", `{"groupBy":"pinned","metrics":"count,min:at,max:at"}`, `{"data":[`+
			`{"pinned":false,"count":1,"min_at":"2026-06-01T12:00:00","max_at":"2026-06-01T12:00:00"},`+
			`{"pinned":true,"count":2,"min_at":"2026-06-02T12:00:00","max_at":"2026-06-03T09:00:00"}]}`)
		a.gives(ann, "memos_aggregate", `{"filter":{"pinned":true,"at":{"$lt":"2026-06-03T00:00:00Z"}}}`, `{"data":[{"count":1}]}`)

		a.call(ann, "memos_create", `{"folder":1,"pinned":true,"at":"2026-06-01T12:00:01Z"}`)
		a.call(ann, "memos_delete", `{"id":8}`)
		expect.Equal(t, d.Text(`SELECT quote(pinned) || quote(gone) || quote(at) FROM memos WHERE id = 8`), `'t''t'1780315201000`)
	})
}

func TestStrayTextAmongNumbersPassesNoRuleOrFilter(t *testing.T) {
	d := dbtest.New(t, "sqlite")
	d.Script(`CREATE TABLE memos (id {key}, level INTEGER, cap INTEGER, score REAL); CREATE INDEX memos_level ON memos (level);
		INSERT INTO memos VALUES (1, 'n/a', 'n/a', '7 m'), (2, 5, 5, 1.5), (3, '', '', ''), (4, 1, 2, 0.5), (5, NULL, NULL, NULL);`)
	serve := func(rule string) *app {
		return load(t, d, crud.Env{}, `{name: Memo, queryFields: [level, score], permissions: {list: IsAuthenticated, read: "`+rule+`"},
			mcp: {methods: [list, aggregate]}}`)
	}
	for _, rule := range []string{"row.level > 3", "row.level != 1", "!(row.level in [1])", "row.level == row.cap", "row.score >= 1"} {
		expect.Equal(t, rule+": "+serve(rule).column(ann, "memos_list", `{}`, "id"), rule+": 2")
	}
	a := serve("IsAuthenticated")
	a.finds(ann, "memos_list", `{"filter":{"level":{"$gt":3}}}`, "2")
	a.gives(ann, "memos_aggregate", `{"metrics":"max:level,avg:score,sum:score"}`, `{"data":[{"max_level":5,"avg_score":1,"sum_score":2}]}`)
	// A cursor passes through them, between the numbers and the nulls.
	var ids []string
	for after := ""; len(ids) == 0 || after != ""; {
		page := a.parse(a.call(ann, "memos_list", `{"sort":"level","limit":1,"after":"`+after+`"}`))
		ids, after = append(ids, value.String(page.Get("data").(value.List)[0].(value.Object).Get("id"))), page.Text("next")
	}
	expect.Equal(t, ids, []string{"4", "2", "3", "1", "5"})
}

func TestStrayTextAmongDecimalsIsAGroupOfItsOwn(t *testing.T) {
	for declared, rule := range map[string]string{
		"NUMERIC(10,2)": "IsAuthenticated", "DECIMAL(10,2)": "row.id > 0",
		"DECIMAL TEXT(10,2)": "IsAuthenticated", "DECIMAL TEXT(30,2)": "row.id > 0",
	} {
		d := dbtest.New(t, "sqlite")
		d.Script(`CREATE TABLE memos (id {key}, price ` + declared + `);
			INSERT INTO memos VALUES (1, 'n/a'), (2, '9.00'), (3, NULL), (4, 9), (5, 'n/a'), (6, 10.5), (7, 9.001);`)
		a := load(t, d, crud.Env{}, `{name: Memo, queryFields: [price], permissions: {list: IsAuthenticated, read: IsAuthenticated},
			fields: {price: {read: "`+rule+`"}}, mcp: {methods: [aggregate]}}`)
		a.gives(ann, "memos_aggregate", `{"groupBy":"price","sort":"-count,price"}`,
			`{"data":[{"price":"9.00","count":3},{"price":"n/a","count":2},{"price":"10.50","count":1},{"price":null,"count":1}]}`)
		a.gives(ann, "memos_aggregate", `{"metrics":"distinct:price,max:price"}`, `{"data":[{"distinct_price":3,"max_price":"10.50"}]}`)
	}
}
