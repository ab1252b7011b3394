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
		const isAda = "EXISTS (SELECT 1 FROM people other WHERE other.id > 0 AND CAST(people.name AS BINARY) = 'ada')"
		expect.Equal(t, d.Text("SELECT count(*) FROM people WHERE "+isAda+" OR id = 0"), "1")
	})
}
