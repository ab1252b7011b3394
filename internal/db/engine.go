// Package db defines what Tranquil needs from a database: Engine runs statements, Dialect writes the SQL that differs
// between engines, and Schema describes the tables. Each engine is a subpackage, and no code above this package names
// one.
//
// An error from running a statement is a *fault.Error that is safe to show a caller: its message holds no SQL, no driver
// text and no stored value. The driver's error is its cause.
package db

import (
	"context"
	"database/sql"
	"errors"

	"github.com/tranquil/tranquil/internal/value"
)

// Engine is an open database. It is safe for concurrent use. When a context ends, the database
// stops working on the statement.
type Engine interface {
	// Query on the engine runs one statement in a transaction of its own, in one round trip.
	Reader
	// Read runs fn on one snapshot.
	Read(ctx context.Context, fn func(Reader) error) error
	// Write runs fn in a serializable transaction, which commits unless fn fails or panics. After a
	// serialization failure it runs fn again, a bounded number of times; never after a commit whose
	// outcome is unknown.
	Write(ctx context.Context, fn func(Tx) error) error
	// AutoCommit runs one writing statement as its own transaction, in one round trip. It suits counters: the isolation is
	// read committed, so writes to one row wait instead of failing, and the last few may be lost if the database crashes.
	AutoCommit(ctx context.Context, statement SQL, each func(Row) error) error

	// Describe prepares one statement without running it. If the statement is at fault, the error is a *StatementError.
	Describe(ctx context.Context, statement SQL) (*Description, error)
	// Schema reads the tables, views and functions, in a number of queries that does not grow with them.
	Schema(ctx context.Context) (*Schema, error)
	// SchemaVersion returns a text that changes whenever the schema does, apart from Tranquil's own tables. It is cheap
	// enough to poll.
	SchemaVersion(ctx context.Context) (string, error)
	Dialect() Dialect
	// Readers is how many reads can run at a time.
	Readers() int

	// OpenSQLDB opens a database/sql handle that may write, for migrations and scripts. The caller closes it.
	OpenSQLDB() (*sql.DB, error)
	Close() error
}

// Reader runs statements that only read. The database itself refuses any other, also inside a Tx.
type Reader interface {
	// Query calls each for every row. If each returns Stop, the query ends early with no error.
	Query(ctx context.Context, statement SQL, each func(Row) error) error
}

// Tx is a transaction that may write.
type Tx interface {
	Reader
	// Exec runs a statement to its end, and returns the number of rows matched. each receives the rows from RETURNING,
	// and may be nil.
	Exec(ctx context.Context, statement SQL, each func(Row) error) (affected int64, err error)
	// Rehearse is Exec, after which the statement's writes are undone, and the last inserted id is as it was. The numbers of a
	// sequence may stay used.
	Rehearse(ctx context.Context, statement SQL, each func(Row) error) error
}

// Stop is returned by a row callback to end a query early.
var Stop = errors.New("db: no more rows wanted") //nolint:revive,staticcheck // a signal, like fs.SkipAll

// Row is the current row of a result. It is valid only during the call that it is passed to.
type Row interface {
	// Columns is the same for each row of a result, and must not be changed.
	Columns() []ResultColumn
	// Value reads a cell as its column's type. A cell that does not fit that type is returned as it is stored.
	Value(column int) value.Value
	// AppendJSON appends what value.AppendJSON would for Value(column), without allocating a Value.
	AppendJSON(dst []byte, column int) []byte
}

// ResultColumn is one column of a result. Its type is unknown where the engine cannot tell.
type ResultColumn struct {
	Name string
	Type value.Type
}

// Description is what the database says of a prepared statement.
type Description struct {
	Columns []ResultColumn
	// ReadOnly is true only for a query that changes nothing, locks no row and controls no transaction.
	ReadOnly bool
	// ChangesSettings says that the statement itself calls something that can change the role or a setting of an Identity.
	ChangesSettings bool
	// Cautions must be set on the statement when it runs.
	Cautions Cautions
	// Misjudgment is how a condition in the statement could silently be wrong, if it ran without its Cautions. It may be nil.
	Misjudgment *StatementError
	// Ambiguity is a part that the database could silently misread. It may be nil. The printer's SQL avoids that by other means.
	Ambiguity *StatementError
	// Reads and Writes are the relations that the statement touches, including those behind views and the database's own
	// catalogues. They leave out what triggers, cascades and foreign key checks touch.
	Reads, Writes []TableName
}

// DescribeAuthored is Describe for hand-written SQL, in which an Ambiguity is an error.
func DescribeAuthored(ctx context.Context, engine Engine, statement SQL) (*Description, error) {
	description, err := engine.Describe(ctx, statement)
	if err == nil && description.Ambiguity != nil {
		return nil, description.Ambiguity
	}
	return description, err
}

// Options say how to open a database.
type Options struct {
	// URL is sqlite:PATH, postgres://… or mysql://….
	URL string
	// Dir is the folder against which a relative file path is resolved.
	Dir string
	// Schema is where unqualified names live, on an engine that has schemas. Empty is its default.
	Schema string
	// Create allows a missing database file to be made.
	Create bool
	// TimeUnits holds the declared units of columns, by table.column. An engine that has types for times ignores it.
	TimeUnits map[string]TimeUnit
}

// Sandbox is a scratch database whose contents can be saved and restored, for running an app's tests. An Engine may have
// the database open meanwhile, but must be idle.
type Sandbox interface {
	// Seed runs a script. Generated keys then continue after those that the script inserted. A mistake in the script is
	// a *StatementError.
	Seed(ctx context.Context, script string) error
	// Save records every row and sequence. restore brings them back without firing triggers.
	Save(ctx context.Context) (restore func(context.Context) error, err error)
	Close() error
}
