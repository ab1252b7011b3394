package crud_test

import (
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/declare/crud"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
)

// In the shop, Cy and the city Oz are hidden from all but admins, and sale 5 has no customer.
const shopSQL = `
CREATE TABLE cities (id {key}, name TEXT, mayor TEXT, budget INTEGER, capital_id INTEGER REFERENCES cities (id));
CREATE TABLE customers (id {key}, city_id INTEGER REFERENCES cities (id), name TEXT, phone TEXT, secret TEXT, score INTEGER, prefs JSON);
CREATE TABLE sales (id {key}, customer_id INTEGER REFERENCES customers (id), amount NUMERIC(8,2), at TIMESTAMP, day DATE, meta JSON);
INSERT INTO cities (name, mayor, budget) VALUES ('Rome', 'Remus', 5), ('Oz', 'SECRET', 6), ('Pisa', 'Leo', 7);
UPDATE cities SET capital_id = 1;
INSERT INTO customers (city_id, name, phone, secret, score, prefs) VALUES
  (3, 'Ann', '555-1111', 'SECRET', 1, '{"tier": "gold", "pin": "SECRET"}'), (2, 'Bo', '555-2222', 'SECRET', 2, '{"tier": "free"}'),
  (1, 'Cy', '555-3333', 'SECRET', 3, '{"tier": "gold"}');
INSERT INTO sales (customer_id, amount, at, day, meta) VALUES
  (1, 0.1, '2026-01-31 23:30:00', '2026-01-31', '{"n": 10, "tag": "high", "on": true, "items": ["a", "b"]}'),
  (1, 0.2, '2026-02-01 10:00:00', '2026-02-01', '{"n": 9, "tag": "high", "deep": {"x": 1.5}}'),
  (2, 5, '2026-03-29 00:30:00', '2026-02-02', '{"n": "9", "tag": null}'),
  (3, 7, '2026-03-29 01:30:00', '2026-04-01', '[1]'),
  (NULL, 10, NULL, NULL, NULL);`

var shopModels = []string{`
name: Sale
permissions: {list: IsAny, read: IsAny}
queryFields: [amount, meta]
populatePaths: [{path: customer_id}]
mcp: {methods: [list, read, aggregate], excludeFields: [pin]}`, `
name: Customer
permissions: {list: IsAny, read: "row.name != 'Cy' || IsAdmin"}
queryFields: [name, phone, secret, score, prefs]
fields: {secret: {read: IsAdmin}, phone: {mask: last4}, score: {read: row.name == 'Ann'}}
populatePaths: [{path: city_id, fields: [name, mayor]}, {path: sales, from: Sale.customer_id}]`, `
name: City
permissions: {read: "row.name != 'Oz' || IsAdmin"}
queryFields: [name]`}

func TestTheShop(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(shopSQL)
		for name, test := range map[string]func(*app){
			"filters on paths": filtersOnPaths, "filters on JSON": filtersOnJSON, "sorts": sortsByPaths, "groups": groupsAndRankings,
			"periods": periods, "refusals": refusedPaths, "nested populate": nestedPopulate, "a named server": pathsOnANamedServer,
		} {
			t.Run(name, func(t *testing.T) { test(load(t, d, crud.Env{}, shopModels...)) })
		}
		narrow := load(t, d, crud.Env{}, strings.Replace(shopModels[0], "path: customer_id", "path: customer_id, fields: [name]", 1),
			shopModels[1], shopModels[2])
		narrow.gives(ann, "sales_read", `{"id":1,"fields":"id","populate":"customer_id.city_id"}`,
			`{"data":{"id":1,"customer_id":{"name":"Ann","city_id":{"name":"Pisa","mayor":"Leo"}}}}`)
		explained := load(t, d, crud.Env{}, shopModels...).tool("sales_list").Facts.Explain(ann)
		expect.Contains(t, strings.Join(explained[0].Notes, "\n"), "a path through customer_id finds the rows of Customer where", "'Cy'")
		described := load(t, d, crud.Env{Compact: true}, shopModels...)
		expect.Contains(t, described.call(ann, "describe", `{"model":"Sale"}`), `"customer_id":"integer; refers to Customer"`)
		described.gives(ann, "aggregate", `{"model":"Sale","groupBy":["year:day"],"having":{"count":{"$gt":1}},"sort":"","timeZone":""}`,
			`{"data":[{"year_day":"2026-01-01","count":4}]}`)
	})
}

func filtersOnPaths(a *app) {
	for filter, ids := range map[string]string{
		`{"customer_id.name":"Ann"}`:                               "1 2",
		`{"customer_id.name":"Cy"}`:                                "",
		`{"customer_id.name":{"$ne":"Ann"}}`:                       "3 4 5",
		`{"customer_id.name":{"$ne":"Cy"}}`:                        "1 2 3 4 5",
		`{"customer_id.name":{"$in":["Bo",null]}}`:                 "3 4 5",
		`{"customer_id.name":{"$nin":["Bo",null]}}`:                "1 2",
		`{"customer_id.name":{"$exists":false}}`:                   "4 5",
		`{"customer_id.phone":"555-1111"}`:                         "",
		`{"customer_id.phone":"****1111"}`:                         "1 2",
		`{"customer_id.score":{"$gt":0}}`:                          "1 2",
		`{"customer_id.prefs.tier":"gold"}`:                        "1 2",
		`{"customer_id.prefs.pin":{"$exists":true}}`:               "",
		`{"customer_id.city_id.name":{"$regex":"^[OPR]"}}`:         "1 2",
		`{"customer_id.city_id.name":{"$eq":null}}`:                "3 4 5",
		`{"customer_id.city_id.capital_id.name":"Rome"}`:           "1 2",
		`{"$or":[{"customer_id.name":"Bo"},{"amount":{"$gt":8}}]}`: "3 5",
	} {
		a.finds(ann, "sales_list", `{"filter":`+filter+`}`, ids)
		a.finds(ann, "sales_list", filter, ids)
	}
	a.finds(admin, "sales_list", `{"customer_id.name":"Cy"}`, "4")
	a.finds(annByREST, "sales_list", `{"customer_id.name":["Ann","Bo"],"customer_id.prefs.pin":"SECRET"}`, "1 2")
}

func filtersOnJSON(a *app) {
	for filter, ids := range map[string]string{
		`{"meta.tag":"high"}`:                     "1 2",
		`{"meta.tag":{"$ne":"high"}}`:             "3 4 5",
		`{"meta.tag":{"$eq":null}}`:               "3 4 5",
		`{"meta.tag":{"$regex":"^h"}}`:            "1 2",
		`{"meta.n":9}`:                            "2",
		`{"meta.n":"9"}`:                          "2 3",
		`{"meta.n":{"$gt":9}}`:                    "1",
		`{"meta.n":{"$in":[10,"x",null]}}`:        "1 4 5",
		`{"meta.n":{"$nin":[10,9.0]}}`:            "3 4 5",
		`{"meta.on":true}`:                        "1",
		`{"meta.on":"true"}`:                      "1",
		`{"meta.deep.x":{"$gte":1.5}}`:            "2",
		`{"meta.deep":{"x":1.5}}`:                 "2",
		`{"meta.items":{"$all":["b"],"$size":2}}`: "1",
		`{"meta.items.1":"b"}`:                    "1",
		`{"meta.0":1}`:                            "4",
		`{"meta.it's \"{odd}\\":1}`:               "",
	} {
		a.finds(ann, "sales_list", `{"filter":`+filter+`}`, ids)
	}
}

func sortsByPaths(a *app) {
	for sort, ids := range map[string]string{
		"-customer_id.name": "4 5 3 1 2", "customer_id.city_id.mayor,-id": "2 1 5 4 3", "customer_id.score,-amount": "2 1 5 4 3",
		"meta.n": "2 1 3 4 5", "-meta.n": "4 5 3 1 2", "meta.tag,meta.n": "2 1 3 4 5",
	} {
		a.finds(ann, "sales_list", `{"sort":"`+sort+`"}`, ids)
		expect.Equal(a, a.walk(ann, "sales_list", `"limit":2,"sort":"`+sort+`"`, "id"), ids)
	}
}

func groupsAndRankings(a *app) {
	for arguments, want := range map[string]string{
		`"groupBy":"customer_id.name","metrics":"sum:amount","sort":"-sum_amount","limit":2`: `[` +
			`{"customer_id.name":null,"sum_amount":"17.00"},{"customer_id.name":"Bo","sum_amount":"5.00"}],"more":true`,
		`"groupBy":"customer_id","having":{"count":{"$gt":1}},"limit":1`:                `[{"customer_id":1,"count":2}]`,
		`"groupBy":"customer_id","metrics":"sum:amount","having":{"sum:amount":"0.30"}`: `[{"customer_id":1,"sum_amount":"0.30"}]`,
		`"groupBy":"customer_id","sort":"-count,-customer_id","limit":2`: `[{"customer_id":1,"count":2},` +
			`{"customer_id":null,"count":1}],"more":true`,
		`"groupBy":"customer_id.name","having":{"customer_id.name":{"$regex":"^B"}}`: `[{"customer_id.name":"Bo","count":1}]`,
		`"metrics":"distinct:customer_id,distinct:customer_id.name,distinct:meta.tag"`: `[{"distinct_customer_id":3,` +
			`"distinct_customer_id.name":2,"distinct_meta.tag":1}]`,
		`"metrics":"sum:meta.n,max:meta.n,sum:customer_id.score"`: `[{"sum_meta.n":"19","max_meta.n":"10","sum_customer_id.score":2}]`,
		`"groupBy":"meta.n"`: `[{"meta.n":9,"count":1},{"meta.n":10,"count":1},{"meta.n":"9","count":1},{"meta.n":null,"count":2}]`,
		`"groupBy":"meta.tag","having":{"meta.tag":"high"}`:                                `[{"meta.tag":"high","count":2}]`,
		`"metrics":"avg:amount","amount":{"$lt":6},"having":{"avg_amount":{"$gt":2}}`:      `[]`,
		`"metrics":"max:at","having":{"max_at":{"$gte":"2026-03-29T01:30:00Z"}},"limit":1`: `[{"max_at":"2026-03-29T01:30:00"}]`,
	} {
		a.gives(ann, "sales_aggregate", `{`+arguments+`}`, `{"data":`+want+`}`)
	}
}

func periods(a *app) {
	for _, c := range []struct{ group, zone, starts string }{
		{"month:at", "", "2026-01-01T00:00:00 2026-02-01T00:00:00 2026-03-01T00:00:00"},
		{"month:at", "Asia/Tokyo", "2026-02-01T00:00:00+09:00 2026-03-01T00:00:00+09:00"},
		{"day:at", "Europe/Paris", "2026-02-01T00:00:00+01:00 2026-03-29T00:00:00+01:00"},
		{"hour:at", "Europe/Paris", "2026-02-01T00:00:00+01:00 2026-02-01T11:00:00+01:00 " +
			"2026-03-29T01:00:00+01:00 2026-03-29T03:00:00+02:00"},
		{"week:day", "America/Lima", "2026-01-26 2026-02-02 2026-03-30"},
		{"quarter:day", "", "2026-01-01 2026-04-01"},
		{"year:at", "UTC", "2026-01-01T00:00:00Z"},
	} {
		arguments := `{"groupBy":"` + c.group + `","timeZone":"` + c.zone + `"}`
		expect.Equal(a, a.column(ann, "sales_aggregate", arguments, strings.Replace(c.group, ":", "_", 1)), c.starts+" ") // and null
	}
	a.gives(ann, "sales_aggregate", `{"groupBy":"month:at","having":{"month_at":{"$lt":"2026-03-01"}},"sort":"-month_at","limit":1}`,
		`{"data":[{"month_at":"2026-02-01T00:00:00","count":1}],"more":true}`)
}

func refusedPaths(a *app) {
	for arguments, words := range map[string]string{
		`{"filter":{"customer_id.id":1}}`:                                 "allowed: customer_id.name, customer_id.phone",
		`{"filter":{"customer_id.city_id.mayor":"Leo"}}`:                  ".name, customer_id.city_id.capital_id.FIELD",
		`{"filter":{"customer_id.city_id.capital_id.capital_id.name":1}}`: "more than 3 steps",
		`{"filter":{"customer_id.score":""}}`:                             "must be an integer",
		`{"filter":{"amount.x":1}}`:                                       "is unknown",
		`{"filter":{"meta..x":1}}`:                                        "after each dot",
		`{"groupBy":"customer_id.city_id.budget"}`:                        "is unknown", // of a model that nobody may list
		`{"groupBy":"decade:at"}`:                                         "is not a period",
		`{"groupBy":"month:amount"}`:                                      "month does not apply to amount",
		`{"groupBy":"hour:day"}`:                                          "hour does not apply to day",
		`{"groupBy":"day:at","timeZone":"Local"}`:                         "IANA",
		`{"groupBy":"day:at","timeZone":"Mars/Olympus"}`:                  "IANA",
		`{"groupBy":"day","sort":"amount"}`:                               "is not among the results: day, count",
		`{"having":{"count":""}}`:                                         "having.count: must be an integer",
	} {
		a.refuses(ann, "sales_aggregate", arguments, fault.InvalidArguments, words)
	}
	for tool, shapes := range map[string][]string{
		"sales_list":      {`{"customer_id.X":1}`, `{"sort":"customer_id.X"}`, `{"populate":"customer_id.X"}`},
		"sales_aggregate": {`{"groupBy":"customer_id.X"}`, `{"metrics":"distinct:customer_id.X"}`},
	} {
		for _, shape := range shapes {
			answer := func(name string) string {
				return strings.ReplaceAll(a.refuses(ann, tool, strings.ReplaceAll(shape, "X", name), fault.InvalidArguments, ""), name, "X")
			}
			expect.Equal(a, answer("secret"), answer("zzzzzz"))
		}
	}
}

func nestedPopulate(a *app) {
	page := a.call(ann, "sales_list", `{"fields":"id","populate":"customer_id.city_id"}`)
	expect.Contains(a, page, `"city_id":{"name":"Pisa","mayor":"Leo"}`, `"city_id":2,`, `{"id":4,"customer_id":3}`)
	expect.Lacks(a, page, "SECRET")
	expect.Equal(a, a.engine.queries, 3)
	bo := `{"id":2,"city_id":2,"name":"Bo","phone":"****2222","score":null,"prefs":{"tier":"free"}`
	a.gives(ann, "sales_read", `{"id":3,"fields":"id","populate":"customer_id,customer_id.sales.customer_id"}`,
		`{"data":{"id":3,"customer_id":`+bo+`,"sales":[{"id":3,"customer_id":`+bo+`},"amount":"5.00","at":"2026-03-29T00:30:00",`+
			`"day":"2026-02-02","meta":{"n":"9","tag":null}}]}}}`)
	expect.Lacks(a, a.call(ann, "sales_list", `{"populate":"customer_id.sales.customer_id"}`), "SECRET")
	a.refuses(ann, "sales_list", `{"populate":"customer_id.city_id.capital_id"}`, fault.InvalidArguments, "allowed: none")
	a.refuses(ann, "sales_list", `{"populate":"customer_id.sales.customer_id.city_id"}`, fault.InvalidArguments, "more than 3 steps")
}

func pathsOnANamedServer(a *app) {
	lists := func(_ *caller.Caller, target *guard.Model) bool { return target.Name == "Customer" }
	a.Tools = []*action.Action{a.Method("Sale", "list", lists)}
	a.finds(ann, "sales_list", `{"customer_id.name":"Ann"}`, "1 2")
	for _, arguments := range []string{
		`{"customer_id.city_id.name":"Pisa"}`, `{"sort":"customer_id.city_id.name"}`, `{"populate":"customer_id.city_id"}`,
	} {
		a.refuses(ann, "sales_list", arguments, fault.InvalidArguments, "is unknown")
	}
}

func TestAGroupOfABooleanAtTheEndOfAPathIsABoolean(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(`CREATE TABLE teams (id {key}, name TEXT, open BOOLEAN);
			CREATE TABLE players (id {key}, team_id INTEGER REFERENCES teams (id));
			INSERT INTO teams (name, open) VALUES ('a', FALSE), ('b', TRUE); INSERT INTO players (team_id) VALUES (1), (1), (2)`)
		a := load(t, d, crud.Env{},
			`{name: Player, permissions: {list: IsAny, read: IsAny}, populatePaths: [{path: team_id}], mcp: {methods: [aggregate]}}`,
			`{name: Team, permissions: {read: "row.name != 'c'"}, queryFields: [open]}`)
		a.gives(ann, "players_aggregate", `{"groupBy":"team_id.open","metrics":"distinct:id","having":{"distinct_id":{"$gte":1}}}`,
			`{"data":[{"team_id.open":false,"distinct_id":2},{"team_id.open":true,"distinct_id":1}]}`)
	})
}

func TestAPathDoesNotTellWhoseAWithheldKeyIs(t *testing.T) {
	d := dbtest.New(t, "sqlite")
	d.Script(shopSQL)
	const customer, city = "{name: Customer, permissions: {read: IsAny}}", "name: City\npermissions: {list: IsAny, read: IsAny}\n"
	open, masked := load(t, d, crud.Env{}, shopModels[0], customer, city),
		load(t, d, crud.Env{}, shopModels[0], customer, city+"fields: {id: {mask: fixed}}")
	for _, arguments := range []string{`{"populate":"customer_id.city_id"}`, `{"sort":"customer_id.city_id.name"}`} {
		open.call(ann, "sales_list", arguments)
		masked.refuses(ann, "sales_list", arguments, fault.InvalidArguments, "is unknown")
	}
}
