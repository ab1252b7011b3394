package postgres_test

import (
	"testing"

	"github.com/tranquil/tranquil/internal/db/dbtest"
)

func TestNoStatementWaitsToBeCompiled(t *testing.T) {
	if got := dbtest.New(t, "postgres").Text("SELECT current_setting('jit')"); got != "off" {
		t.Errorf("jit is %s", got)
	}
}
