package oauth_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
)

// BenchmarkConnectedClients times a call, a refresh and a sweep among other people's clients, each with one connection.
func BenchmarkConnectedClients(b *testing.B) {
	for _, others := range []int{20_000, 200_000} {
		b.Run(fmt.Sprintf("others=%d", others), func(b *testing.B) {
			dbtest.EachBench(b, func(b *testing.B, d *dbtest.Database) {
				f := newFlow(b, d)
				numbers := fmt.Sprintf("WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)", others)
				d.Script(`INSERT INTO tranquil_clients ` + numbers + ` SELECT 'client-' || i, '', '', '', 1, 4000000000000 + i FROM n;
					INSERT INTO tranquil_connections ` + numbers + ` SELECT 'connection-' || i, 'active', 'user-' || i, '', 'app', '{}',
						'client-' || i, '', '', '/mcp', 1, '', '', '', '', '', '', '', '', '', NULL, NULL, 0, 0, 4000000000000 FROM n;
					` + d.Except("ANALYZE", "mysql", "ANALYZE TABLE tranquil_clients, tranquil_connections"))
				tokens := f.redeem(f.code())
				b.Run("call", func(b *testing.B) {
					for b.Loop() {
						expect.Equal(b, f.statusAt("/mcp", tokens), http.StatusOK)
					}
				})
				b.Run("refresh", func(b *testing.B) {
					for b.Loop() {
						tokens = f.refresh(tokens)
						expect.Equal(b, tokens["status"], "200")
					}
				})
				b.Run("sweep", func(b *testing.B) {
					for b.Loop() {
						expect.NoError(b, f.Current().Callers.SignIn.Sweep(b.Context(), time.Now()))
					}
				})
			})
		})
	}
}
