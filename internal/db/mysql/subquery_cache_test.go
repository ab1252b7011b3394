package mysql_test

import (
	"testing"

	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
)

func TestASubqueryTellsApartOuterValuesThatDifferInCase(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		d.Verbatim(`CREATE TABLE people (id INT PRIMARY KEY, name VARCHAR(9)); INSERT INTO people VALUES (1, 'ada'), (2, 'ADA')`)
		const exact = "SELECT 1 FROM people other WHERE CAST(people.name AS BINARY) = CAST(other.name AS BINARY) AND other.id = 1"
		expect.Equal(t, d.Text("SELECT count(("+exact+")) FROM people"), "1")
	})
}
