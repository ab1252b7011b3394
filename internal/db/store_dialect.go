package db

import (
	"context"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/value"
)

// StoreDialect holds the operations on Tranquil's own tables that have no portable SQL. Package store
// is its only caller, and the tests of that package are the suite that an implementation must pass.
//
// An operation that is given a transaction may run several statements in it. An engine without RETURNING
// can therefore lock and read the rows first, and change them afterwards.
type StoreDialect interface {
	// Migrations gives the statements that create and upgrade a group of tables. Item i takes the group from
	// version i to i+1, and never changes once it is released. Every engine has the same versions and columns,
	// but chooses its own types and indexes. Text must compare byte for byte, and an index may take less than the
	// whole of a long text, unless it is unique.
	Migrations(group string) [][]string
	// Migrate creates tranquil_format (part, version) if it is missing, and runs fn while no other process
	// is migrating. fn records each version after its statements. So where DDL commits at once, a crash may
	// leave a version half applied, and its statements must be safe to run again.
	Migrate(ctx context.Context, engine Engine, fn func(Tx) error) error

	// Upsert is a statement that inserts a row, or overwrites the one with the same primary key. That key is
	// the first keyLength columns.
	Upsert(row NewRow, keyLength int) SQL
	// InsertIfAbsent is a statement that inserts a row, unless one has the same value in a unique index. The
	// number of rows that it affects does not tell which.
	InsertIfAbsent(row NewRow) SQL
	// InsertSerial runs InsertIfAbsent, and gives the number that the row got in a serial column. It gives 0,
	// and leaves the transaction usable, if the row was not inserted.
	InsertSerial(ctx context.Context, tx Tx, row NewRow, column string) (int64, error)
	// DeleteReturning deletes the selected rows, and hands each one over.
	DeleteReturning(ctx context.Context, tx Tx, rows Selection, each func(Row) error) error
	// UpdateReturning changes the selected rows, and hands each one over. set assigns none of the selected columns.
	UpdateReturning(ctx context.Context, tx Tx, rows Selection, set SQL, each func(Row) error) error

	// IdleClients is the condition for the used rows of tranquil_clients that have no connection. Finding them all must take
	// linear time.
	IdleClients() SQL
	// IncrementRate adds one to a caller's count in tranquil_rates, or starts a new window if the last one
	// is over. It hands over the row's calls and ends_at. Concurrent increments neither fail nor get lost.
	IncrementRate(ctx context.Context, engine Engine, increment RateIncrement, each func(Row) error) error
	// ClaimMessages leases the rows of tranquil_calls that have been due longest, and does not wait for
	// those that another transaction is claiming. It adds one to their attempts and claims, and hands
	// over each row as it is afterwards.
	ClaimMessages(ctx context.Context, tx Tx, claim MessageClaim, columns string, each func(Row) error) error
}

// Unconnected is the condition for the rows of tranquil_clients that no row of tranquil_connections names.
const Unconnected = "NOT EXISTS (SELECT 1 FROM tranquil_connections c WHERE c.client_id = tranquil_clients.id)"

// NewRow is a row to insert, with one value for each column.
type NewRow struct {
	Table   string
	Columns []string
	Values  []SQL
}

// Insert is the plain INSERT of the row.
func (r NewRow) Insert() SQL {
	return Format("INSERT INTO "+r.Table+" ("+strings.Join(r.Columns, ", ")+") VALUES (?)", Join(", ", r.Values...))
}

// Selection names some rows of a table, and the columns to read from them.
type Selection struct {
	Table string
	// Alias is the name by which Where may refer to the table.
	Alias   string
	Where   SQL
	Columns string
}

// RateIncrement is one call to count against a rate limit.
type RateIncrement struct {
	Server, Caller string
	Now            time.Time
	// Window is the length of a window that this call starts.
	Window time.Duration
}

// MessageClaim is a worker's request for up to Limit messages that are due by DueBy.
type MessageClaim struct {
	Integration string
	DueBy       time.Time
	Limit       int
	// Lease identifies the claim. The messages are due again at LeaseUntil, in case the worker dies.
	Lease      string
	LeaseUntil time.Time
}

// Millis binds a time as Tranquil's own tables store it: Unix milliseconds, in a BIGINT.
func Millis(at time.Time) SQL { return Bind(value.Int(at.UnixMilli())) }
