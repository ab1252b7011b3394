package confirm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
)

func TestHandWrittenSQLIsShownAndBound(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(tables + `
			CREATE TABLE accounts (id INTEGER PRIMARY KEY, balance INTEGER, due INTEGER, code VARCHAR(60), at TIMESTAMP NULL);
			CREATE TABLE cards (id {key}, account INTEGER, FOREIGN KEY (account) REFERENCES accounts (id) ON DELETE CASCADE);
			CREATE VIEW small AS SELECT id, amount FROM refunds WHERE amount < 3;
			CREATE TABLE trail (n INTEGER); CREATE TABLE bulk (id INTEGER PRIMARY KEY, n INTEGER);
			INSERT INTO accounts (id, balance, due) VALUES (1, 7775, 1), (2, 7776, 0)`)
		var many []string
		for i := range 1100 {
			many = append(many, fmt.Sprintf("(%d, 0)", i))
		}
		d.Script("INSERT INTO bulk VALUES " + strings.Join(many, ", "))
		const trigger, logs = "CREATE TRIGGER logs AFTER DELETE ON accounts FOR EACH ROW ", "INSERT INTO trail VALUES (1)"
		random, lastID, upsert := "random()", "last_insert_rowid()", "ON CONFLICT (id) DO UPDATE SET"
		switch d.Engine.Dialect().Name() {
		case "sqlite":
			d.Script(trigger + "BEGIN " + logs + "; END")
			d.Script("CREATE TRIGGER passes INSTEAD OF UPDATE ON small BEGIN UPDATE refunds SET amount = NEW.amount WHERE id = OLD.id; END")
		case "postgres":
			lastID = "currval('refunds_id_seq')"
			d.Script("CREATE FUNCTION logs() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN " + logs + "; RETURN OLD; END $$; " +
				trigger + "EXECUTE FUNCTION logs()")
		default:
			random, lastID, upsert = "uuid()", "last_insert_id()", "ON DUPLICATE KEY UPDATE"
			d.Script(trigger + logs)
		}
		files := apptest.Files{"tranquil.yml": shop["tranquil.yml"], "models/orders.yml": shop["models/orders.yml"]}
		files["models/bulk.yml"] = "{name: Bulk, table: bulk, permissions: {list: IsAuthenticated, read: row.id < 200}}"
		files["operations/wait.yml"] = `{id: wait, description: Waits., mcp: true, security: {policy: anyone}, review: {policy: anyone},
			confirm: true, steps: [{id: s, sql: {text: DELETE FROM accounts, trusted: A test.}}], result: {n: steps.s.affectedRows}}`
		for name, statements := range map[string][]string{
			"raise":  {"WITH step AS (SELECT 1 AS n) UPDATE orders SET total = total + 1, margin = margin + 1 WHERE status = 'open'"},
			"put":    {"INSERT INTO orders (id, owner, title) VALUES (1, 'ada', 'Bulb'), (9, 'ada', 'Mat') " + upsert + " title = 'Bulb'"},
			"drop":   {"DELETE FROM orders WHERE total < 50"},
			"charge": {"UPDATE accounts SET balance = balance - 1, code = " + random + ", at = CURRENT_TIMESTAMP WHERE due = 1"},
			"close":  {"DELETE FROM accounts WHERE due = 1"},
			"count":  {"UPDATE bulk SET n = n + 1", "UPDATE trail SET n = 2"},
			"level":  {"UPDATE small SET amount = 2"},
			"link":   {"INSERT INTO refunds (amount) VALUES (5)", "INSERT INTO notes (refund) VALUES (" + lastID + ")"},
		} {
			command := fmt.Sprintf("id: %s\ndescription: Does.\nsecurity: {policy: anyone}\nconfirm: true\nsteps:\n", name)
			for i, sql := range statements {
				if d.Engine.Dialect().Name() == "mariadb" || d.Engine.Dialect().Name() == "mysql" {
					sql = strings.TrimPrefix(sql, "WITH step AS (SELECT 1 AS n) ")
				}
				command += fmt.Sprintf("  - {id: s%d, sql: {text: %q, trusted: A test.}}\n", i, sql)
			}
			files["mcp/"+name+".yml"] = command
		}
		ada := serve(t, d, files).User("ada")
		// confirm requires a new question after each of some moves, and none after one that is harmless. It gives the first question.
		confirm := func(tool, harmless string, moves ...string) string {
			t.Helper()
			const moved = "The change is no longer the one that you confirmed.\n"
			first := call(ada, tool, "{}")
			asked := first
			for _, move := range moves {
				d.Script(move)
				asked = answer(ada, tool, "{}", asked.RequestState, "accept")
				expect.Contains(t, asked.question(), moved)
				expect.Equal(t, strings.Replace(asked.question(), moved, "", 1), first.question())
			}
			d.Script(harmless)
			isDone(t, answer(ada, tool, "{}", asked.RequestState, "accept"))
			expect.Lacks(t, first.question(), "777", "Secret", "margin")
			return first.question()
		}

		expect.Equal(t, confirm("raise", "UPDATE orders SET seen = 1 WHERE id = 1",
			"UPDATE orders SET total = 6 WHERE id = 4", "UPDATE orders SET margin = 7779 WHERE id = 1",
			"UPDATE orders SET status = 'paid' WHERE id = 4", "UPDATE orders SET status = 'open' WHERE id = 4"), `Go ahead with raise?

Update rows of orders, in the step s0
  It sets total. Only those that you may read are listed, and at most 1000.
Update Order 1 ("Lamp")
  total: 30 → 31
Update Order 2 ("Desk")
  total: 400 → 401`)
		expect.Equal(t, d.Text("SELECT sum(total) FROM orders"), "529")
		expect.Contains(t, confirm("put", "UPDATE orders SET seen = 2 WHERE id = 2"),
			"Create or update rows of orders", `title: "Lamp" → "Bulb"`, "Write Order\n  id: 9\n  owner: \"ada\"\n  title: \"Mat\"")
		expect.Contains(t, confirm("drop", "UPDATE orders SET seen = 3 WHERE id = 2", "UPDATE orders SET total = 8 WHERE id = 4"),
			"Delete Order 1\n", `title: "Bulb"`)

		const swap = "UPDATE accounts SET due = 1 - due"
		expect.Contains(t, confirm("charge", "UPDATE accounts SET code = 'x'", "UPDATE accounts SET balance = 7776", swap),
			"Update rows of accounts, in the step s0\n  It sets balance, code, at. You may not read them")
		expect.Equal(t, d.Text("SELECT balance FROM accounts WHERE id = 2"), "7775")
		expect.Contains(t, confirm("close", "INSERT INTO cards (account) VALUES (1)", swap),
			"may also create rows of trail; delete rows of cards.", "Delete rows of accounts")
		expect.Equal(t, d.Text("SELECT count(*) FROM trail"), "1")

		expect.Matches(t, confirm("count", "UPDATE bulk SET n = n WHERE id = 0", "UPDATE bulk SET n = 5 WHERE id = 1099"),
			`(?s)Update Bulk 0\n.*Update rows of trail, in the step s1.*and \d+ more: Update Bulk\.$`)
		expect.Contains(t, call(ada, "wait", `{"request_key": "a"}`).question(), "review first", "Delete rows of accounts", "rows of cards")
		confirm("link", "INSERT INTO refunds (amount) VALUES (1)")
		expect.Equal(t, d.Text("SELECT refunds.amount FROM refunds JOIN notes ON notes.refund = refunds.id"), "5")

		var oneMore []string
		if d.Engine.Dialect().Name() != "sqlite" { // which counts no rows of a view
			oneMore = []string{"INSERT INTO refunds (amount) VALUES (0)"}
		}
		expect.Contains(t, confirm("level", "UPDATE refunds SET order_id = 1", oneMore...), "Update rows of ", "Tranquil cannot tell which")
		expect.Equal(t, d.Text("SELECT min(amount) FROM refunds"), "2")
	})
}
