package faulttest

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/dbtest"
)

// load is clients that keep a shop busy, each with one new key after another.
type load struct {
	*shop
	database *dbtest.Database
	bank     *bank

	asking         sync.WaitGroup
	stopped        atomic.Bool
	sent, answered atomic.Int64
	requests       [4][]request
}

func startLoad(t *testing.T, d *dbtest.Database, databaseURL string, replicas int) *load {
	d.Script("UPDATE orders SET total = 1000000")
	l := &load{database: d, bank: newBank(t)}
	l.shop = startShop(t, databaseURL, l.bank, replicas)
	t.Cleanup(l.stop)
	for client := range l.requests {
		l.asking.Go(func() {
			for !l.stopped.Load() {
				n := l.sent.Add(1)
				r := request{key: fmt.Sprint("key", n)}
				r.body = fmt.Sprintf(`{"order":%d,"amount":1,"tag":%q}`, n%int64(1+*keys/keysPerOrder), r.key)
				for turn := range r.answers {
					r.answers[turn] = l.insist(r.key, r.body)
				}
				l.requests[client] = append(l.requests[client], r)
				l.answered.Add(1)
			}
		})
	}
	l.awaitService()
	return l
}

func (l *load) stop() {
	l.stopped.Store(true)
	l.asking.Wait()
}

func (l *load) awaitService() {
	l.t.Helper()
	enough := l.answered.Load() + 12
	await(l.t, "requests to be accepted", func() bool { return l.answered.Load() >= enough })
}

func (l *load) awaitOutage() {
	l.t.Helper()
	enough := l.outages.Load() + 8
	await(l.t, "requests to be told unavailable", func() bool { return l.outages.Load() >= enough })
}

// finish requires that service is back, and that every request had its one effect.
func (l *load) finish() {
	l.t.Helper()
	l.awaitService()
	l.stop()
	for _, requests := range l.requests {
		if accepted := check(l.t, l.database, requests, l.bank); accepted != len(requests) {
			l.t.Errorf("%d of %d requests were accepted", accepted, len(requests))
		}
	}
}

func TestADatabaseThatRestartsOrHasNoConnectionLeft(t *testing.T) {
	t.Parallel()
	cluster := dbtest.PrivateCluster(t)
	d := dbtest.Open(t, db.Options{URL: cluster.URL})
	makeTables(d)
	d.Script("CREATE ROLE shop LOGIN; GRANT ALL ON SCHEMA public TO shop; GRANT ALL ON ALL TABLES IN SCHEMA public TO shop")
	l := startLoad(t, d, strings.Replace(cluster.URL, "postgres@", "shop@", 1), 1)

	cluster.Stop()
	l.awaitOutage()
	holds(t, l.ask(http.MethodGet, l.url(0)+"/readyz", "", ""), "503 ")
	holds(t, l.ask(http.MethodGet, l.url(0)+"/healthz", "", ""), "200 ")
	cluster.Start()
	l.awaitService()

	d.Script("ALTER ROLE shop CONNECTION LIMIT 0")
	d.Script("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'shop'")
	l.awaitOutage()
	d.Script("ALTER ROLE shop CONNECTION LIMIT 2")
	l.awaitService()
	d.Script("ALTER ROLE shop CONNECTION LIMIT -1")
	l.finish()
}

func TestReplicasRestartOneByOneOntoAChangedApp(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	t.Parallel()
	d := dbtest.New(t, "postgres")
	makeTables(d)
	l := startLoad(t, d, d.URL, 3)

	changed := t.TempDir()
	must(t, os.CopyFS(changed, os.DirFS(l.app)))
	file := filepath.Join(changed, "operations", "refund.yml")
	text, err := os.ReadFile(file)
	must(t, err)
	must(t, os.WriteFile(file, []byte(strings.Replace(string(text), "input:", "mcp: true\ninput:\n  note: {}", 1)), 0o600))
	l.app = changed
	for i, process := range l.processes {
		must(t, process.Process.Signal(syscall.SIGTERM))
		must(t, process.Wait())
		l.killAndStart(i)
		holds(t, l.call(l.url(i)+"/mcp", l.token, "refund-status", `{"request_key":"key1"}`), `"review":"none"`)
		l.awaitService()
	}
	l.finish()
}

// stall sends the start of a request, or a whole one, and then neither sends nor reads.
func (f *fleet) stall(route, token, body string, length int) {
	conn, err := new(net.Dialer).DialContext(f.t.Context(), "tcp", strings.TrimPrefix(f.url(0), "http://"))
	must(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nIdempotency-Key: stalled\r\n"+
		"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", route, token, length, body)
	must(f.t, err)
}

func TestClientsThatStallAsTheySendHoldUpNobody(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		makeTables(d)
		l := startLoad(t, d, d.URL, 1)
		const body = `{"order":0,"amount":1,"tag":"stalled"}`
		for range 50 {
			l.stall("POST /_tranquil/operations/refund", l.token, body, len(body)+1)
			l.stall("POST /mcp", l.token, body, len(body)+1)
		}
		l.finish()
		if made := d.Text("SELECT count(*) FROM refunds WHERE tag = 'stalled'"); made != "0" {
			t.Errorf("a request that never ended made %s refunds", made)
		}
	})
}
