package mysql

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

// lockName is the SQL for the name of a lock on the database. A name has at most 64 characters, and is shared by all of a server's
// databases.
func lockName(purpose string) string {
	return "CONCAT('tranquil:" + purpose + ":', LEFT(SHA2(DATABASE(), 256), 32))"
}

// lock waits for a named lock on the database, and returns the connection that holds it. The lock ends with that connection, also
// if the process crashes.
func lock(ctx context.Context, on db.Engine, purpose string) (holder *sql.Conn, unlock func() error, err error) {
	handle, err := on.OpenSQLDB()
	if err != nil {
		return nil, nil, err
	}
	if holder, err = handle.Conn(ctx); err != nil {
		return nil, nil, errors.Join(err, handle.Close())
	}
	unlock = func() error { return errors.Join(holder.Close(), handle.Close()) }
	const longest = "2147483" // seconds
	var granted bool
	err = holder.QueryRowContext(ctx, "SELECT GET_LOCK("+lockName(purpose)+", "+longest+") <=> 1").Scan(&granted)
	if err == nil && !granted {
		err = errors.New("the server did not grant the lock")
	}
	if err == nil { // it is idle while other connections migrate
		_, err = holder.ExecContext(ctx, "SET wait_timeout = "+longest)
	}
	if err != nil {
		return nil, nil, errors.Join(err, unlock())
	}
	return holder, unlock, nil
}

// LockMigrations waits until no other process is applying the app's migrations.
func (e *engine) LockMigrations(ctx context.Context) (unlock func() error, err error) {
	_, unlock, err = lock(ctx, e, "migrations")
	return unlock, err
}

// Migrate gives fn no transaction, since each definition would commit it.
func (d storeDialect) Migrate(ctx context.Context, engine db.Engine, fn func(db.Tx) error) (err error) {
	holder, unlock, err := lock(ctx, engine, "tables")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	u := upgrader{Engine: engine, definer: holder}
	const createVersions = "CREATE TABLE tranquil_format (part VARCHAR(64) NOT NULL PRIMARY KEY, version BIGINT NOT NULL) "
	if _, err := u.Exec(ctx, db.Raw(createVersions+d.tableOptions()), nil); err != nil {
		return err
	}
	return fn(u)
}

// upgrader commits each statement by itself.
type upgrader struct {
	db.Engine
	definer *sql.Conn
}

// Exec takes a table, a column or an index that already exists as added by a run that crashed.
func (u upgrader) Exec(ctx context.Context, statement db.SQL, each func(db.Row) error) (affected int64, err error) {
	if _, notRows := readCommand(lex.Significant(statement.Text, lex.MySQL)); notRows == nil {
		err = u.Write(ctx, func(tx db.Tx) (err error) {
			affected, err = tx.Exec(ctx, statement, each)
			return err
		})
		return affected, err
	}
	_, err = u.definer.ExecContext(ctx, statement.Text)
	if slices.Contains([]uint16{duplicateTable, duplicateColumn, duplicateIndex}, numberOf(err)) {
		return 0, nil
	}
	return 0, err
}

// Rehearse needs a transaction, which a change to a table would end.
func (upgrader) Rehearse(context.Context, db.SQL, func(db.Row) error) error {
	return errors.ErrUnsupported
}
