package faulttest

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
)

// maxResident is well under what any of these inputs would take if it were held whole.
const maxResident = 256 << 20

func TestAFullDiskUnderSQLite(t *testing.T) {
	t.Parallel()
	d := dbtest.New(t, "sqlite")
	makeTables(d)
	l := startLoad(t, d, d.URL, 1)
	var room unix.Rlimit
	pid := l.processes[0].Process.Pid
	must(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, nil, &room))
	must(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1024, Max: room.Max}, nil))
	l.awaitOutage()
	holds(t, l.ask(http.MethodGet, l.url(0)+"/_tranquil/operations/refund/requests/key1", l.token, ""), `200 {"kind":"accepted"`)
	must(t, unix.Prlimit(pid, unix.RLIMIT_FSIZE, &room, nil))
	l.finish()
	holds(t, d.Text("SELECT integrity_check FROM pragma_integrity_check"), "ok")
}

// expectModest checks the peak of a running process. That of one that has ended includes its parent's.
func (f *fleet) expectModest(after string) {
	f.t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", f.processes[0].Process.Pid))
	must(f.t, err)
	var kilobytes int
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &kilobytes)
	must(f.t, err)
	if f.t.Logf("%d MiB after %s", kilobytes>>10, after); kilobytes<<10 > maxResident {
		f.t.Fatal("that is too much")
	}
}

type spaces struct{}

func (spaces) Read(p []byte) (int, error) { return copy(p, strings.Repeat(" ", len(p))), nil }

func array(item string, times int) string {
	return "[" + strings.Repeat(item+",", times-1) + item + "]"
}

func startLimits(t *testing.T, d *dbtest.Database) (f *fleet, token string) {
	d.Script("CREATE TABLE notes (id {key}, body TEXT); INSERT INTO notes (body) VALUES ('short'), ('" + strings.Repeat("long", 1<<20) + "')")
	f = newFleet(t, "testdata/limits", d.URL, 1)
	return f, f.run("token --sub ann")
}

func TestEachLimitRefusesWithinBoundedMemory(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		f, token := startLimits(t, d)
		endpoint := f.url(0) + "/mcp"
		// The server may hang up before the client has read why.
		if status, answer, err := f.send(http.MethodPost, endpoint, token, io.LimitReader(spaces{}, 1<<30)); err == nil && status != http.StatusRequestEntityTooLarge {
			t.Errorf("a body of 1 GiB: %d %s", status, answer)
		}
		holds(t, f.ask(http.MethodPost, endpoint, token, strings.Repeat("[", 1<<19)), "400 ")
		holds(t, f.ask(http.MethodPost, endpoint, token, array(toolCall("forever", "{}"), 5000)), "400 ")
		f.expectModest("large requests")

		for _, c := range []struct{ tool, arguments, want string }{
			{"endless", "{}", `"rowCount":1000,"truncated":true`},
			{"whole", "{}", "too_large"},
			{"notes_list", "{}", "too_large"},
			{"cell", `{"bytes":300000000}`, "too_large"},
			{"cell", `{"bytes":15000000}`, `"rowCount":0,"truncated":true`},
			{"notes_list", `{"$or":` + array(`{"id":1}`, 100000) + "}", "invalid_arguments"},
			{"notes_list", strings.Repeat(`{"$and":[`, 25) + `{"id":1}` + strings.Repeat("]}", 25), "invalid_arguments"},
			{"notes_list", `{"id":{"$in":` + array("1", 400000) + "}}", "invalid_arguments"},
			{"notes_list", `{"body":{"$regex":"` + strings.Repeat("(a*)", 200000) + `"}}`, "invalid_arguments"},
			{"notes_list", `{"id":1}`, "short"},
		} {
			holds(t, f.call(endpoint, token, c.tool, c.arguments), c.want)
			f.expectModest(fmt.Sprintf("%s %.30s", c.tool, c.arguments))
		}

		f.env = append(f.env, "TIMEOUT=200ms")
		f.killAndStart(0)
		holds(t, f.call(f.url(0)+"/mcp", token, "forever", "{}"), `"code":"timeout"`)
		f.expectModest("a statement without end")
	})
}

func TestClientsThatDoNotReadHoldNoConnection(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.LimitConnections(2)
		f, token := startLimits(t, d)
		for range 10 {
			f.stall("GET /notes/2", token, "", 0)
		}
		holds(t, f.ask(http.MethodGet, f.url(0)+"/notes/2", token, ""), `longlong"}}`)
		f.expectModest("ten replies of 4 MiB that nobody reads")
	})
}

func TestFilesThatMultiplyAreRefusedWithinBoundedMemory(t *testing.T) {
	t.Parallel()
	d := dbtest.New(t, "sqlite")
	multiplied := func(seed string, levels int) string {
		text := "id: bomb\nkind: tool\nrecipe: query-json\nsources: {main: {sql: {text: SELECT 1 AS one}}}\nresponse:\n json:\n  body:\n   a0: &a0 " + seed + "\n"
		for i := range levels {
			text += fmt.Sprintf("   a%d: &a%[1]d %s\n", i+1, array(fmt.Sprint("*a", i), 10))
		}
		return text
	}
	branches := "id: bomb\nkind: tool\nrecipe: query-json\ninput:\n"
	sql := "SELECT 0"
	for i := range 40 {
		branches += fmt.Sprintf("  b%d: {type: boolean}\n", i)
		sql += fmt.Sprintf(" /*%%if b%d*/ + 1 /*%%end*/", i)
	}
	for name, c := range map[string]struct{ text, want string }{
		"many values": {multiplied("1", 12), "TQL-YAML-1006"},
		"long values": {multiplied(`"'`+strings.Repeat("x", 8000)+`'"`, 5), "TQL-YAML-1006"},
		"branches":    {branches + "sources: {main: {sql: {text: '" + sql + " AS sum'}}}", "too many combinations"},
	} {
		f := newFleet(t, t.TempDir(), d.URL, 0)
		must(t, os.Mkdir(filepath.Join(f.app, "mcp"), 0o700))
		must(t, os.WriteFile(filepath.Join(f.app, "tranquil.yml"), []byte("name: bomb\ndatabase: ${DATABASE_URL}\n"), 0o600))
		must(t, os.WriteFile(filepath.Join(f.app, "mcp", "bomb.yml"), []byte(c.text), 0o600))
		lint := f.command("lint")
		output, _ := lint.CombinedOutput() // the findings say more than the exit status
		holds(t, string(output), c.want)
		var own syscall.Rusage
		must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &own))
		if peak := lint.ProcessState.SysUsage().(*syscall.Rusage).Maxrss; peak > max(maxResident>>10, own.Maxrss) {
			t.Errorf("%s took %d MiB", name, peak>>10)
		}
	}
}

func TestStalledClientsHoldBoundedMemory(t *testing.T) {
	t.Parallel()
	const post = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
	filler, lines := strings.Repeat(" ", 1_040_000), ""
	for i := range 9000 {
		lines += fmt.Sprintf("%x:\n", i)
	}
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script(`CREATE TABLE notes (id {key}, body TEXT); INSERT INTO notes (body) VALUES ('short');
			INSERT INTO notes (body) WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 49)
			SELECT '` + strings.Repeat("long", 80_000) + "' FROM n")
		f := newFleet(t, "testdata/limits", d.URL, 1)
		token := f.run("token --sub ann")
		page := "GET /notes HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + token + "\r\n\r\n"
		enlarge := "DELETE FROM notes WHERE id > 2; UPDATE notes SET body = " +
			d.Except("repeat(body, 47)", "sqlite", "replace(hex(zeroblob(47)), '00', body)") + " WHERE id = 2"
		for _, c := range []struct {
			name, before, sent string
			clients, rows      int
		}{
			{"unfinished bodies", "", post + "Content-Length: 1048000\r\n\r\n" + filler, 400, 50},
			{"unfinished chunks", "", post + "Transfer-Encoding: chunked\r\n\r\nfffff\r\n" + filler, 400, 50},
			{"unfinished headers", "", post + lines, 400, 50},
			{"unread pages", "", page, 40, 50},
			{"unread rows of 15 MB", enlarge, page, 40, 2},
		} {
			if c.before != "" {
				d.Script(c.before)
			}
			f.killAndStart(0)
			var open []net.Conn
			for range c.clients {
				conn := expect.Must(new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(f.url(0), "http://")))
				open = append(open, conn)
				must(t, conn.SetWriteDeadline(time.Now().Add(5*time.Millisecond)))
				_, _ = io.WriteString(conn, c.sent) // the server need not take it all
			}
			holds(t, f.ask(http.MethodGet, f.url(0)+"/notes/1", token, ""), "short")
			holds(t, f.ask(http.MethodGet, f.url(0)+"/notes", token, ""), fmt.Sprintf(`"total":%d}`, c.rows))
			holds(t, f.ask(http.MethodPost, f.url(0)+"/mcp", token, toolCall("notes_list", `{"id":1}`)+filler), "short")
			f.expectModest(c.name)
			for _, conn := range open {
				must(t, conn.Close())
			}
		}
	})
}
