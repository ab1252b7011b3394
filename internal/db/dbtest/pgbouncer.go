package dbtest

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const pgBouncerSettings = `[databases]
* = host=%s port=%s user=%s %s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 4
`

// pgBouncerScript ends PgBouncer when its own input ends, and leaves the log's pipe to PgBouncer alone.
const pgBouncerScript = `"$1" pgbouncer.ini & exec 2>/dev/null; read _; kill $!; wait; cd / && rm -rf "$2"`

// PgBouncer puts a pooler in transaction mode before a PostgreSQL database, and gives the URL through it.
func PgBouncer(tb testing.TB, direct string) string {
	tb.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		Unavailable(tb, "pgbouncer")
	}
	address, err := url.Parse(direct)
	must(tb, err)
	port, err := FreePort()
	must(tb, err)
	dir, err := os.MkdirTemp("", "tranquil-pgbouncer-")
	must(tb, err)
	password, _ := address.User.Password()
	if password != "" {
		password = "password='" + strings.ReplaceAll(password, "'", "''") + "'"
	}
	settings := fmt.Sprintf(pgBouncerSettings, address.Hostname(), cmp.Or(address.Port(), "5432"), address.User.Username(), password, port)
	must(tb, os.WriteFile(filepath.Join(dir, "pgbouncer.ini"), []byte(settings), 0o644))

	command, err := serverCommand(dir, "sh", "-c", pgBouncerScript, "watchdog", program, dir)
	requireServer(tb, err)
	leash, err := command.StdinPipe()
	must(tb, err)
	log, err := command.StderrPipe()
	must(tb, err)
	must(tb, command.Start())
	tb.Cleanup(func() {
		must(tb, leash.Close())
		must(tb, command.Wait())
	})
	for lines := bufio.NewScanner(log); !strings.Contains(lines.Text(), "process up"); {
		if last := lines.Text(); !lines.Scan() {
			tb.Fatalf("pgbouncer did not start: %s", last)
		}
	}
	go io.Copy(io.Discard, log) //nolint:errcheck // it ends with PgBouncer
	address.Host, address.RawQuery = fmt.Sprintf("127.0.0.1:%d", port), "sslmode=disable"
	return address.String()
}
