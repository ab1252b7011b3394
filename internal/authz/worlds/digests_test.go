package worlds

import "fmt"

// On MySQL, a world may have the view digests, which joins remarks with GROUP_CONCAT. No one sees the last digest, which is longer than
// the server allows while a task has level 0. The rule tests a total, so the server cannot leave that digest out before it computes it.

const digestModel = "{table: digests, key: id, permissions: {read: row.owner_id == principal.subject}}"

const lengthenDigest = "UPDATE remarks SET copies = IF(EXISTS (SELECT 1 FROM tasks WHERE level = 0), 6, 1) WHERE owner_id IS NULL;\n"

func (w *world) createDigests() string {
	return fmt.Sprintf(`CREATE TABLE remarks (id INTEGER PRIMARY KEY, owner_id %s, body LONGTEXT, copies INTEGER);
		CREATE TABLE counts (n INTEGER);
		CREATE VIEW digests AS SELECT id, max(owner_id) AS owner_id, GROUP_CONCAT(body) AS bodies
			FROM remarks JOIN counts a ON a.n <= copies JOIN counts b ON b.n <= copies GROUP BY id;
		INSERT INTO counts VALUES (1), (2), (3), (4), (5), (6);
		INSERT INTO remarks VALUES (1, %s, 'a', 2), (2, %s, 'b', 3), (3, NULL, REPEAT('c', 1000000), 1)`,
		w.owners.declared, literal(w.owners.stored[0]), literal(w.owners.stored[1]))
}

func (d dice) digestStatement() statement {
	return statement{name: "digested", sql: pick(d,
		"SELECT bodies FROM digests ORDER BY id",
		"SELECT count(*) AS n FROM digests WHERE bodies LIKE '%a'",
		"SELECT seq, length(bodies) AS n FROM teams JOIN digests ON digests.id = seq ORDER BY seq",
	)}
}
