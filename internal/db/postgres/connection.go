package postgres

import (
	"context"
	"fmt"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/remote"
)

const (
	// maxPrepared bounds the server's memory for one connection's statements.
	maxPrepared   = 512
	connectionKey = "tranquil"
	// noJIT is needed because the planner overestimates the cost of the subqueries in access rules and catalogue
	// queries. It would JIT-compile them on each call, which takes far longer than running them.
	noJIT = "jit = off"
)

// route describes how a connection reaches the app's tables.
type route struct {
	// pooled says that a pooler such as PgBouncer may send each transaction to a different server process, so named
	// prepared statements cannot be used.
	pooled bool
	// searchPath is empty if the database user's own search_path already starts with the schema.
	searchPath string
	// roundsFloats says that the server is set to print floats with too few digits to tell them apart.
	roundsFloats bool
}

// connection is one of the pool's connections, with this package's state for it.
type connection struct {
	*pgconn.PgConn
	route
	// settings are the commands that follow each BEGIN.
	settings []string
	// resetAndCommit ends a transaction so that none of its settings stay.
	resetAndCommit []string
	lease          *pgxpool.Conn
	// prepared holds the names of the statements prepared on the server, and evicted those still to be deallocated.
	prepared *simplelru.LRU[string, struct{}]
	evicted  []string
	intake   *intake
	binder   binder
	row      row
	// knowsStampQuery says that it is prepared. otherStamp is set once the current transaction has found one that it did not expect.
	knowsStampQuery bool
	otherStamp      string
}

// probeQuery keeps the schemas of extensions on the path, for the sake of their operators.
const probeQuery = `
SELECT pg_backend_pid(), coalesce(current_schema(), ''), coalesce((
	SELECT string_agg(', ' || quote_ident(n.nspname), '') FROM pg_namespace n
	WHERE n.nspname = ANY (current_schemas(false)) AND n.oid IN (SELECT extnamespace FROM pg_extension)), ''),
	current_setting('extra_float_digits')::int < 1`

func probe(ctx context.Context, conn *pgx.Conn, schema string) (route, error) {
	var pid int64
	var current, extensions string
	var roundsFloats bool
	if err := conn.QueryRow(ctx, probeQuery, pgx.QueryExecModeExec).Scan(&pid, &current, &extensions, &roundsFloats); err != nil {
		return route{}, err
	}
	// A pooler reports a made-up process id at start-up.
	found := route{pooled: pid != int64(conn.PgConn().PID()), roundsFloats: roundsFloats}
	if schema != "" && schema != current {
		found.searchPath = db.Ident(schema).Text + extensions
	}
	return found, nil
}

// oldestVersion is the first version with everything that the engine's SQL uses, such as trim_scale and regcollation.
const oldestVersion = 13

// checkVersion takes what a server reports, such as "12.4 (Debian 12.4-1)" or "18beta1".
func checkVersion(version string) error {
	var major int
	if _, err := fmt.Sscanf(version, "%d", &major); err != nil || major < oldestVersion {
		return fmt.Errorf("the server's version is %q, and Tranquil needs version %d or later", version, oldestVersion)
	}
	return nil
}

func (e *engine) afterConnect(ctx context.Context, conn *pgx.Conn) (err error) {
	ctx, cancel := context.WithTimeout(ctx, conn.Config().ConnectTimeout)
	defer cancel()
	c := &connection{PgConn: conn.PgConn()}
	c.intake = c.CustomData()[intakeKey].(*intake) // addIntake put it there
	if err := checkVersion(c.ParameterStatus("server_version")); err != nil {
		return err
	}
	if c.route, err = probe(ctx, conn, e.schema); err != nil {
		return err
	}
	for _, setting := range c.overrides() {
		if c.pooled {
			c.settings = append(c.settings, "SET LOCAL "+setting)
		} else if err := c.run(ctx, "SET "+setting); err != nil {
			return err
		}
	}
	if c.knowsStampQuery = !c.pooled; c.knowsStampQuery {
		if _, err := c.Prepare(ctx, stampName, stampQuery, nil); err != nil {
			return err
		}
	}
	if c.searchPath != "" {
		c.settings = append(c.settings, "SET LOCAL search_path = "+c.searchPath)
	}
	c.resetAndCommit = append(c.resetCommands(), justCommit...)
	c.prepared, err = simplelru.NewLRU(maxPrepared, func(name string, _ struct{}) { c.evicted = append(c.evicted, name) })
	c.Frontend().SetMaxBodyLen(remote.MaxRowBytes) // checked against a message's header, before any of the row is read
	c.CustomData()[connectionKey] = c
	return err
}

// overrides lists the settings to change that cannot be sent at start-up, because a pooler would refuse them there or because
// they depend on the server.
func (c *connection) overrides() []string {
	settings := []string{noJIT}
	if c.roundsFloats {
		settings = append(settings, "extra_float_digits = 1")
	}
	if c.hasNoEncoding() { // otherwise one byte that is not UTF-8 fails every result that holds it
		settings = append(settings, "client_encoding = 'SQL_ASCII'")
	}
	return settings
}

func (c *connection) hasNoEncoding() bool { return c.ParameterStatus("server_encoding") == "SQL_ASCII" }

func (e *engine) acquire(ctx context.Context) (*connection, error) {
	lease, err := remote.Acquire(ctx, &e.queue, e.pool.Acquire)
	if err != nil {
		return nil, err
	}
	c := lease.Conn().PgConn().CustomData()[connectionKey].(*connection) // afterConnect put it there
	c.lease, c.otherStamp = lease, ""
	return c, nil
}

// release gives a connection back. The pool drops one that is closed, busy or in a transaction.
func (e *engine) release(ctx context.Context, c *connection) {
	if c.ParameterStatus("TimeZone") != pinned["TimeZone"] || c.ParameterStatus("DateStyle") != pinned["DateStyle"] {
		_ = c.Close(ctx) // a statement changed a pinned setting
	}
	c.lease.Release()
	e.queue.Leave()
}

// inTransaction is also true in a failed transaction.
func (c *connection) inTransaction() bool { return c.TxStatus() != 'I' }

func (c *connection) inFailedTransaction() bool { return c.TxStatus() == 'E' }
