package worlds

import (
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/fault"
)

func TestARuleThatRefusesADefaultHidesThatAKeyIsTaken(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(`CREATE TABLE seats (code TEXT PRIMARY KEY, cost INTEGER DEFAULT 1,
				shut BOOLEAN DEFAULT ` + d.Except("'t'", "mysql", "1") + `, note TEXT, memo TEXT);
			INSERT INTO seats (code) VALUES ('taken')`)
		ann := apptest.Serve(t, d, apptest.Files{"models/seat.yml": `
permissions: {read: IsAdmin, create: IsAuthenticated}
fields: {note: {write: row.cost == null}, memo: {write: "!row.shut"}}
mcp: {methods: [create]}`}).User("ann")
		for _, code := range []string{"free", "taken"} {
			ann.Refused(fault.Forbidden, "seats_create", encode(row{"code": code, "note": "a"}))
			ann.Refused(fault.Forbidden, "seats_create", encode(row{"code": code, "memo": "a"}))
		}
	})
}

func TestATakenKeyIsAConflictIfTheRulesAllowTheDefaults(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		spelt := func(usual, sqlite string) string { return d.Except(usual, "sqlite", sqlite) }
		d.Script(`CREATE TABLE seats (code TEXT PRIMARY KEY, cost INTEGER DEFAULT -1, shut BOOLEAN DEFAULT ` + spelt("FALSE", "'f'") + `,
				clean BOOLEAN DEFAULT ` + spelt("TRUE", "-1") + `, warm BOOLEAN DEFAULT ` + spelt("TRUE", "'True'") + `,
				twice INTEGER GENERATED ALWAYS AS (2 * cost) STORED);
			INSERT INTO seats (code) VALUES ('taken')`)
		ann := apptest.Serve(t, d, apptest.Files{"models/seat.yml": `
permissions: {read: IsAdmin, create: "row.twice < 0 && !row.shut && row.clean && row.warm"}
mcp: {methods: [create]}`}).User("ann")
		ann.Call("seats_create", `{"code":"free"}`)
		ann.Refused(fault.Conflict, "seats_create", `{"code":"taken"}`)
	})
}

func TestATakenKeyIsAConflictThoughATriggerWritesToAView(t *testing.T) {
	d := dbtest.New(t, "sqlite")
	d.Script(`CREATE TABLE seats (code TEXT PRIMARY KEY, cost INTEGER); INSERT INTO seats (code) VALUES ('taken');
		CREATE VIEW bell AS SELECT 1 AS n;
		CREATE TRIGGER ring INSTEAD OF INSERT ON bell BEGIN SELECT 1; END;
		CREATE TRIGGER tell AFTER INSERT ON seats BEGIN INSERT INTO bell VALUES (1); END`)
	ann := apptest.Serve(t, d, apptest.Files{
		"models/seat.yml": `{permissions: {read: IsAdmin, create: row.cost == 1}, mcp: {methods: [create]}}`,
	}).User("ann")
	ann.Refused(fault.Conflict, "seats_create", `{"code":"taken","cost":1}`)
	ann.Refused(fault.Forbidden, "seats_create", `{"code":"taken","cost":2}`)
}
