package postgres

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/remote"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/room"
)

// mode is a kind of transaction, with the commands that go around each of its statements.
type mode struct {
	begin                   string
	beforeQuery, afterQuery []string
	afterWrite              []string
}

const (
	savepoint = "SAVEPOINT tranquil"
	release   = "RELEASE tranquil"
	undo      = "ROLLBACK TO tranquil"
	// takeSnapshot must run before SET TRANSACTION READ ONLY. If a transaction is read-only when its snapshot is taken,
	// the server treats it as read-only throughout, and stops checking it for conflicts.
	takeSnapshot = "SELECT WHERE false"

	rollbackTimeout = time.Second
)

// Each query runs in a savepoint, so that the transaction survives if the query fails or is cancelled. Releasing the
// savepoint also undoes SET TRANSACTION READ ONLY.
var (
	single     = mode{begin: "BEGIN READ ONLY"}
	autoCommit = mode{begin: "BEGIN ISOLATION LEVEL READ COMMITTED", afterWrite: []string{"SET LOCAL synchronous_commit = off", "COMMIT"}}

	snapshot = mode{
		begin:       "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
		beforeQuery: []string{savepoint},
		afterQuery:  []string{release},
	}
	serializable = mode{
		begin:       "BEGIN ISOLATION LEVEL SERIALIZABLE",
		beforeQuery: []string{takeSnapshot, savepoint, "SET TRANSACTION READ ONLY"},
		afterQuery:  []string{release},
	}
)

// transaction is lazy: it acquires a connection and sends BEGIN with its first statement.
type transaction struct {
	engine *engine
	mode   *mode
	conn   *connection
	// used says that the caller has seen a statement's outcome, so the transaction can no longer be restarted silently.
	used bool
	// broken is why no further statement can run.
	broken error
	// retryable says that the transaction failed in a way that another attempt may not.
	retryable bool
	// caller is the identity for statements whose context names none. wanted is that of the next statement, and applied is
	// the one that the server has. Nil stands for the connection's authority.
	caller, wanted, applied *db.Identity
	// writer is the last identity that wrote. Deferred triggers run under it.
	writer *db.Identity
	// hadCaller says that some statement has run under an identity.
	hadCaller bool
	// watch may be nil. stamp is the one that it expects, and is checked as the transaction begins unless it is empty.
	watch db.SchemaWatch
	stamp string
}

// request is one call of Query or Exec.
type request struct {
	db.SQL
	each   func(db.Row) error
	writes bool
	// isUndone says that the write is rolled back at once.
	isUndone bool

	affected int64
	// delivered says that each has been called, and verdict is what it last returned.
	delivered   bool
	callbackErr error
}

func (t *transaction) Query(ctx context.Context, statement db.SQL, each func(db.Row) error) error {
	return t.perform(ctx, &request{SQL: statement, each: each})
}

func (t *transaction) Exec(ctx context.Context, statement db.SQL, each func(db.Row) error) (int64, error) {
	r := request{SQL: statement, each: each, writes: true}
	err := t.perform(ctx, &r)
	return r.affected, err
}

func (t *transaction) Rehearse(ctx context.Context, statement db.SQL, each func(db.Row) error) error {
	return t.perform(ctx, &request{SQL: statement, each: each, writes: true, isUndone: true})
}

func (t *transaction) perform(ctx context.Context, r *request) error {
	if t.watch != nil && t.conn == nil {
		return t.performWatched(ctx, r)
	}
	return t.performPlain(ctx, r)
}

func (t *transaction) performPlain(ctx context.Context, r *request) error {
	if t.broken != nil {
		return t.broken
	}
	if t.conn != nil && t.conn.IsBusy() {
		return fault.From(remote.ErrNested)
	}
	if err := checkCommand(r.Text, r.writes); err != nil {
		return fault.From(err)
	}
	if t.wanted = db.IdentityIn(ctx, t.caller); t.wanted != nil && t.wanted.Err != nil {
		return fault.From(t.wanted.Err)
	} else if t.wanted != nil && r.writes {
		t.writer = t.wanted
	}
	err := t.attempt(ctx, r)
	if err != nil && !r.delivered && t.prepareRetry(ctx, r, err) {
		err = t.attempt(ctx, r)
	}
	t.used = true
	if err != nil {
		err = t.fail(ctx, r, err)
	}
	if r.callbackErr != nil && !errors.Is(r.callbackErr, db.Stop) {
		return r.callbackErr
	}
	return err
}

func (t *transaction) attempt(ctx context.Context, r *request) (err error) {
	if t.conn == nil {
		if t.conn, err = t.engine.acquire(ctx); err != nil {
			return err
		}
	}
	key := keyOf(r.SQL)
	p, cached := t.engine.plans.Get(key)
	if !cached {
		if p, err = t.plan(ctx, r.SQL); err != nil {
			return err
		}
		t.engine.plans.Add(key, p)
	}
	before, after := t.mode.beforeQuery, t.mode.afterQuery
	switch {
	case r.isUndone:
		before, after = []string{savepoint}, []string{undo, release}
	case r.writes:
		before, after = nil, t.mode.afterWrite
	case t.mode == &single:
		after = t.closing()
	}
	err = t.conn.execute(ctx, t.start(ctx, before...), p, r, after)
	if err != nil && mayBeStale(err) {
		t.engine.plans.Remove(key)
		if codeOf(err) == "26000" { // something has deallocated the connection's statements
			t.conn.knowsStampQuery = false
		}
		if cached {
			err = staleError{err}
		}
	}
	if err != nil && !r.writes {
		return t.recoverQuery(ctx, r, err)
	}
	return err
}

// beginCommands returns BEGIN and the settings if the transaction has not started yet.
func (t *transaction) beginCommands() []string {
	if t.conn.inTransaction() {
		return nil
	}
	return append([]string{t.mode.begin}, t.conn.settings...)
}

// recoverQuery takes the transaction back to where it was before a query that failed.
func (t *transaction) recoverQuery(ctx context.Context, r *request, cause error) error {
	if t.conn.IsClosed() || isSerializationFailure(cause) {
		return cause
	}
	commands := []string{undo, release}
	if t.mode == &single {
		commands = []string{"ROLLBACK"}
	}
	if t.conn.inFailedTransaction() {
		if err := t.conn.run(ctx, commands...); err != nil {
			return errors.Join(cause, err)
		}
	}
	if r.callbackErr != nil {
		return nil //nolint:nilerr // it failed past the last row that was wanted
	}
	return cause
}

// prepareRetry reports whether a statement that failed before its first row can be retried, and if so drops the dead
// connection.
func (t *transaction) prepareRetry(ctx context.Context, r *request, err error) bool {
	switch {
	case t.conn == nil || ctx.Err() != nil:
		return false
	case t.conn.IsClosed():
		if t.used || isOversized(err) || errors.Is(err, room.ErrFull) {
			return false
		}
		// Whatever closed this idle connection has probably closed the others too.
		t.engine.pool.Reset()
		t.end(ctx)
		return true
	default:
		return isStale(err) && !r.writes
	}
}

// fail returns the error for the caller, and records whether the transaction can continue.
func (t *transaction) fail(ctx context.Context, r *request, cause error) error {
	if t.conn == nil {
		t.broken = cause
		return cause
	}
	if !r.writes && !t.conn.IsClosed() && !t.conn.inFailedTransaction() {
		return cmp.Or(t.denial(cause), translate(ctx, cause))
	}
	t.retryable = isSerializationFailure(cause) || isStale(cause)
	t.broken = t.explain(ctx, cause)
	if r.writes && codeOf(cause) == "25006" {
		t.broken = remote.ErrReadOnly.Because(cause)
	}
	return t.broken
}

// explain rolls back a failed transaction and returns its fault. Only after the rollback can it look up a violated
// constraint's columns.
func (t *transaction) explain(ctx context.Context, cause error) error {
	t.rollBack(ctx)
	if violation := violationIn(cause); violation != nil {
		return constraintFault(violation, t.conn.constrainedColumns(ctx, violation))
	}
	return cmp.Or(t.denial(cause), translate(ctx, cause))
}

func (t *transaction) commit(ctx context.Context) error {
	if t.conn == nil || !t.conn.inTransaction() {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return translate(ctx, err)
	}
	t.wanted = cmp.Or(t.writer, t.applied)
	err := t.run(ctx, t.closing()...)
	switch {
	case err == nil:
		return nil
	case t.conn.IsClosed() && t.mode == &serializable:
		return remote.ErrUnknownOutcome.Because(err)
	}
	t.retryable = isSerializationFailure(err)
	failure := t.explain(ctx, err)
	if violation := violationIn(err); violation != nil {
		table := db.TableName{Schema: violation.SchemaName, Name: violation.TableName}
		unnamed := *violation
		unnamed.ColumnName = ""
		return constraintFault(&unnamed, nil).Because(&db.DeferredError{Table: table, WithColumns: fault.From(failure)})
	}
	return failure
}

func (t *transaction) rollBack(ctx context.Context) {
	if t.conn.IsClosed() || t.conn.IsBusy() || !t.conn.inTransaction() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollbackTimeout)
	defer cancel()
	_ = t.conn.run(ctx, "ROLLBACK") // failing that, the pool closes the connection, to the same effect
}

// end undoes whatever is not committed, and gives the connection back.
func (t *transaction) end(ctx context.Context) {
	if t.conn != nil {
		t.rollBack(ctx)
		t.engine.release(ctx, t.conn)
		t.conn = nil
	}
}
