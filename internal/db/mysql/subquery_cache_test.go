package mysql_test

import (
	"testing"

	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
)

func TestASubqueryTellsApartOuterValuesThatDifferInCase(t *testing.T) {
	dbtest.EachMySQL(t, func(t *testing.T, d *dbtest.Database) {
		d.Verbatim(`CREATE TABLE people (id INT PRIMARY KEY, name VARCHAR(9) COLLATE utf8mb4_general_ci);
			INSERT INTO people VALUES (1, 'ada'), (2, 'ADA')`)
		const own = "SELECT people.name FROM people other WHERE other.name = people.name LIMIT 1"
		expect.Equal(t, d.Text("SELECT GROUP_CONCAT(own ORDER BY id) FROM (SELECT id, ("+own+") AS own FROM people LIMIT 2) shown"), "ada,ADA")
	})
}
