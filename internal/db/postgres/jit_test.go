package postgres_test

import (
	"testing"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
)

func TestNoStatementWaitsToBeCompiled(t *testing.T) {
	check := func(t *testing.T, d *dbtest.Database) {
		if got := d.Text("SELECT current_setting('jit')"); got != "off" {
			t.Errorf("jit is %s", got)
		}
	}
	direct := dbtest.New(t, "postgres")
	check(t, direct)
	t.Run("pgbouncer", func(t *testing.T) { check(t, dbtest.Open(t, db.Options{URL: dbtest.PgBouncer(t, direct.URL)})) })
}
