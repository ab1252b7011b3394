package mysql

import (
	"bufio"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	sqldriver "github.com/go-sql-driver/mysql"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/jackc/puddle/v2"

	"github.com/tranquil/tranquil/internal/value"
)

// maxPrepared is how many statements a connection keeps. By default the server allows 16,382 to all its clients together.
const maxPrepared = 128

// driverConn is the part of the driver's connection that the engine uses. Package database/sql would add its own pool, and
// a copy of each cell.
type driverConn interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
	driver.Validator
}

// session is a connection to the server, with no settings of ours.
type session struct {
	driverConn
	// socket is closed to end a call that the server does not answer.
	socket intake
	// options is the driver's own configuration of this connection.
	options *sqldriver.Config
	server  server
	id      string
	// database is the default one, as the server spells it.
	database string
}

// server is what a connection learns of the program at its other end.
type server struct {
	dialect dialect
	// address tells one server from another behind a load balancer.
	address string
}

// connection is a session with the engine's settings.
type connection struct {
	*session
	engine *engine
	held   *puddle.Resource[*connection]
	// isolation is the session's current level.
	isolation string
	prepared  *simplelru.LRU[string, *prepared]
	args      []driver.NamedValue
	row       row
	// keptWarnings is how many of a statement's warnings the server lists.
	keptWarnings int
}

// dial opens a session. database may be empty.
func (c config) dial(ctx context.Context, database string) (*session, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	s, options := &session{}, c.Clone()
	options.DBName = database
	options.DialFunc = func(ctx context.Context, network, address string) (_ net.Conn, err error) {
		s.socket.Conn, err = new(net.Dialer).DialContext(ctx, network, address)
		s.socket.buffered = bufio.NewReaderSize(s.socket.Conn, readAhead)
		return &s.socket, err
	}
	keepOptions := sqldriver.BeforeConnect(func(_ context.Context, own *sqldriver.Config) error {
		s.options = own
		return nil
	})
	if err := options.Apply(keepOptions, sqldriver.TinyInt1IsBool(false)); err != nil {
		return nil, err
	}
	connector, err := sqldriver.NewConnector(options)
	if err != nil {
		return nil, err
	}
	conn, err := connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	s.driverConn = conn.(driverConn) // the driver has one kind of connection
	rows, err := s.texts(ctx, "SELECT VERSION(), CONNECTION_ID(), CONCAT(@@hostname, ':', @@port), DATABASE() LIMIT 1")
	if err == nil {
		s.id, s.server.address, s.database = rows[0][1], rows[0][2], rows[0][3]
		s.server.dialect, err = dialectOf(rows[0][0])
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func dialectOf(version string) (dialect, error) {
	d, oldest := dialect{mariaDB: strings.Contains(version, "MariaDB")}, []int{8, 0, 33}
	if d.mariaDB {
		oldest = []int{10, 11, 0}
	}
	found := make([]int, 3)
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &found[0], &found[1], &found[2]); err != nil || slices.Compare(found, oldest) < 0 {
		return d, fmt.Errorf("the server's version is %s, and Tranquil needs MySQL 8.0.33 or MariaDB 10.11, or a later one", version)
	}
	d.spoilsWindows = !d.mariaDB && slices.Compare(found, []int{9, 6, 0}) < 0 // 8.0.33 does, and 9.6 does not
	return d, nil
}

// connect opens a connection with the engine's settings. database may be empty.
func (e *engine) connect(ctx context.Context, database string) (*connection, error) {
	s, err := e.config.dial(ctx, database)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, e.config.Timeout)
	defer cancel()
	c := &connection{session: s, engine: e, isolation: serializable.isolation}
	c.prepared, _ = simplelru.NewLRU(maxPrepared, func(_ string, p *prepared) { _ = p.Close() }) // the size is valid
	if err = s.exec(ctx, s.server.dialect.settings(), "SET SESSION TRANSACTION READ ONLY, ISOLATION LEVEL "+c.isolation); err == nil {
		err = c.keepMostWarnings(ctx)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return c, nil
}

// settings overrides each of the server's defaults that would change what a statement means, or silently cut its result.
func (d dialect) settings() string {
	const (
		// NO_ZERO_DATE is left out, since it would refuse every INSERT into an old table whose default is such a date.
		modes = "ANSI_QUOTES,PIPES_AS_CONCAT,STRICT_ALL_TABLES,ERROR_FOR_DIVISION_BY_ZERO," +
			"NO_ENGINE_SUBSTITUTION,NO_AUTO_VALUE_ON_ZERO"
		common = "time_zone = '+00:00', lc_time_names = 'en_US', lc_messages = 'en_US', autocommit = 1, completion_type = 0, " +
			"foreign_key_checks = 1, unique_checks = 1, sql_auto_is_null = 0, sql_safe_updates = 0, sql_big_selects = 1, " +
			"sql_select_limit = 18446744073709551615, group_concat_max_len = 33554432, " + usualRoom
	)
	own := "sql_mode = '" + modes + ",ONLY_FULL_GROUP_BY,TIME_TRUNCATE_FRACTIONAL', cte_max_recursion_depth = 4294967295, " +
		"information_schema_stats_expiry = 0"
	if d.mariaDB { // its ONLY_FULL_GROUP_BY would refuse a column that a key determines
		own = "sql_mode = '" + modes + "', max_recursive_iterations = 4294967295, default_regex_flags = ''"
		// Its cache of subqueries compares their outer values by collation, and so would answer for 'ada' what it found for 'ADA'.
		own += ", optimizer_switch = 'subquery_cache=off'"
	}
	// The JSON functions give utf8mb4_bin, with which a constant in any other binary collation cannot be compared.
	return "SET NAMES utf8mb4 COLLATE utf8mb4_bin, " + common + ", " + own
}

// exec runs commands of the engine's own. If ctx ends first, the connection is closed.
func (s *session) exec(ctx context.Context, commands ...string) error {
	for _, command := range commands {
		if _, err := s.ExecContext(ctx, command, nil); err != nil {
			return err
		}
	}
	return nil
}

// texts runs a query of the engine's own, and gives each cell as text. Null is empty.
func (s *session) texts(ctx context.Context, query string) (all [][]string, err error) {
	rows, err := s.QueryContext(ctx, query, nil)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for cells := make([]driver.Value, len(rows.Columns())); ; {
		if err := rows.Next(cells); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		texts := make([]string, len(cells))
		for i, cell := range cells {
			texts[i] = value.String(asStored(cell))
		}
		all = append(all, texts)
	}
}

// close ignores an error, which can only say that the server was not told.
func (s *session) close() { _ = s.Close() }
