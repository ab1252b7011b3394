package sqlite

import (
	"fmt"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

func TestAPlanIsKeptUnlessTheDataIsSkewed(t *testing.T) {
	for others, wantKept := range map[string]bool{"'u' || (i % 200)": true, "'one big owner'": false} {
		e, _ := existing(t, fmt.Sprintf(`CREATE TABLE items (id BIGINT PRIMARY KEY, owner TEXT, title TEXT);
			INSERT INTO items WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
			  SELECT i, CASE WHEN i > 19990 THEN 'ann' ELSE %s END, 'item' FROM n;
			CREATE INDEX items_by_owner ON items (owner); ANALYZE`, others))
		var scanned, replanned int
		must(t, e.Query(t.Context(), db.Query("SELECT * FROM items WHERE owner = ? ORDER BY id LIMIT 5", value.Text("ann")), func(row db.Row) error {
			raw := row.(*statement).raw
			scanned, replanned = raw.Status(sqlite3.STMTSTATUS_FULLSCAN_STEP, false), raw.Status(sqlite3.STMTSTATUS_REPREPARE, false)
			return nil
		}))
		if scanned > 0 || wantKept != (replanned == 0) {
			t.Errorf("beside %s: %d rows were scanned, after %d new plans", others, scanned, replanned)
		}
	}
}
