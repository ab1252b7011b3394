package access_test

import (
	"bytes"
	"flag"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tranquil/tranquil/internal/authz/access"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/value"
)

var benchRows = flag.Int("rows", 50_000, "rows in the largest table; there is a grant for each ten")

// BenchmarkPage reads a page of purchases under can(), and by the query that one would write by hand
// for that caller. Each pair must give the same rows. "guarded" includes reading the caller's grants.
func BenchmarkPage(b *testing.B) {
	dbtest.EachBench(b, func(b *testing.B, d *dbtest.Database) {
		m := fillShop(b, d, *benchRows)
		const (
			page    = "SELECT p.id, p.number FROM purchase p JOIN customer c ON c.id = p.customer_id WHERE c.marking IS NULL AND "
			granted = "(SELECT CAST(object AS BIGINT) FROM tranquil_grants WHERE principal = ? AND role = '%s' " +
				"AND (expires_at IS NULL OR expires_at > ?))"
		)
		among := func(role, subject string) db.SQL {
			return db.Query(fmt.Sprintf(granted, role), value.Text("user:"+subject), value.Int(time.Now().UnixMilli()))
		}
		for _, c := range []struct {
			subject string
			byHand  db.SQL
		}{
			{"clerk", db.Format("c.store_id IN ?", among("store:clerk", "clerk"))},
			{"late", db.Format("c.store_id IN ?", among("store:clerk", "late"))},
			{"wide", db.Format("c.store_id IN ?", among("store:clerk", "wide"))},
			{"viewer", db.Format("c.id IN ? AND c.store_id IN ?", among("customer:viewer", "viewer"), among("store:member", "viewer"))},
			{"mixed", db.Format("p.id IN (SELECT id FROM purchase WHERE id IN ? UNION ALL SELECT id FROM purchase "+
				"WHERE customer_id IN ?) AND c.store_id IN ?",
				among("purchase:viewer", "mixed"), among("customer:viewer", "mixed"), among("store:member", "mixed"))},
		} {
			can, row := canRead(m, "purchase"), rule.Row{}
			guarded := func() db.SQL {
				return db.Format("SELECT id, number FROM ? WHERE ? ORDER BY id LIMIT 20",
					row.From(m.Resource("purchase").Table.TableName), can(user(b, d, m, c.subject), row).SQL())
			}
			byHand := func() db.SQL { return db.Format(page+"? ORDER BY p.id LIMIT 20", c.byHand) }
			if got, want := pageOf(b, d, guarded()), pageOf(b, d, byHand()); len(want) == 0 || !bytes.Equal(got, want) {
				b.Fatalf("%s: got %s, want %s", c.subject, got, want)
			}
			for i, query := range []func() db.SQL{byHand, guarded} {
				b.Run(c.subject+[]string{"/by_hand", "/guarded"}[i], func(b *testing.B) {
					for b.Loop() {
						pageOf(b, d, query())
					}
				})
			}
		}
	})
}

func pageOf(b *testing.B, d *dbtest.Database, query db.SQL) (page []byte) {
	b.Helper()
	var encoder db.RowEncoder
	if err := d.Engine.Query(b.Context(), query, func(row db.Row) error {
		page = encoder.Append(page, row)
		return nil
	}); err != nil {
		b.Fatal(err)
	}
	return page
}

// fillShop makes ten purchases and a grant for each customer, and a store for each hundred customers. The rows of a store
// are spread evenly, except for those of three further stores, which come last.
func fillShop(b *testing.B, d *dbtest.Database, rows int) *access.Model {
	b.Helper()
	migrate(b, d)
	customers, stores := rows/10, max(rows/1000, 1)
	insert := func(count int, table, columns string) string {
		return fmt.Sprintf("WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) INSERT INTO %s "+
			"SELECT %s FROM n;\n", count, table, columns)
	}
	d.Script(shopTables + insert(stores+3, "store", "i") +
		insert(customers, "customer", fmt.Sprintf("i, 1 + (i - 1) %% %d, CASE WHEN i %% 97 = 0 THEN 'vip' END", stores)) +
		insert(rows, "purchase", fmt.Sprintf("i, 1 + (i - 1) %% %d, 'N-' || i", customers)) +
		insert(300, "customer", fmt.Sprintf("%d + i, %d + i %% 3, NULL", customers, stores+1)) +
		insert(3000, "purchase", fmt.Sprintf("%d + i, %d + i %% 300, 'L-' || i", rows, customers+1)) +
		insert(customers, "tranquil_grants", "'user:u' || (i / 4), 'customer:viewer', CAST(i AS TEXT), 'customer', 0, NULL") + "ANALYZE")
	m := mustLoad(b, d, strings.Replace(shopAccess, ", maxDuration: 1h", "", 1))
	for i := 1; i <= min(90, stores); i++ {
		give(b, m, "user:wide", "store:clerk", strconv.Itoa(i))
	}
	for i := 1; i <= min(3, stores); i++ {
		give(b, m, "user:late", "store:clerk", strconv.Itoa(stores+i))
		key := strconv.Itoa(i)
		give(b, m, "user:clerk", "store:clerk", key)
		for _, principal := range []string{"user:viewer", "user:mixed"} {
			give(b, m, principal, "store:member", key)
			give(b, m, principal, "customer:viewer", key)
		}
		give(b, m, "user:mixed", "purchase:viewer", strconv.Itoa(stores+i))
	}
	return m
}
