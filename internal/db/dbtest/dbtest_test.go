package dbtest_test

import (
	"testing"

	"github.com/tranquil/tranquil/internal/db/dbtest"
)

func TestKeysNumberOnFromExplicitOnes(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		if tables := d.Schema().Tables; len(tables) != 0 {
			t.Fatalf("a new database holds %v", tables)
		}
		d.Script(`CREATE TABLE notes (id {key}, body {bytes}); INSERT INTO notes (id) VALUES (7); -- a remark`)
		d.Script(`INSERT INTO notes (body) VALUES (NULL)`)
		if got := d.Text("SELECT max(id) FROM notes"); got != "8" {
			t.Errorf("the next key is %s, want 8", got)
		}
		if d.Schema().Tables[0].Key[0] != "id" {
			t.Error("{key} is no key")
		}
	})
}
