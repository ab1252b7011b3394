package mysql

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/remote"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

// mode is a kind of transaction.
type mode struct{ isolation, begin string }

var (
	// A statement outside a transaction reads a snapshot at either level, and locks nothing.
	single   = mode{}
	snapshot = mode{isolation: "REPEATABLE READ", begin: "START TRANSACTION READ ONLY"}
	// At this level InnoDB locks each row and gap that is read, so a race ends as a wait or a deadlock.
	serializable = mode{isolation: "SERIALIZABLE", begin: "START TRANSACTION READ WRITE"}
)

const rollbackTimeout = time.Second

// transaction is lazy: it acquires a connection and begins with its first statement.
type transaction struct {
	engine *engine
	mode   *mode
	conn   *connection
	// open says that the server is in the transaction, and busy that a statement is running.
	open, busy bool
	// used says that the caller has seen a statement's outcome, so the transaction can no longer be restarted silently.
	used bool
	// broken is why no further statement can run.
	broken error
	// retryable says that the transaction failed in a way that another attempt may not.
	retryable bool
	// inTurn says that it must wait for its turn, and hasTurn that its connection may hold the lock for that.
	inTurn, hasTurn bool
}

func (t *transaction) Query(ctx context.Context, statement db.SQL, each func(db.Row) error) error {
	return t.perform(ctx, &request{SQL: statement, each: each})
}

func (t *transaction) Exec(ctx context.Context, statement db.SQL, each func(db.Row) error) (int64, error) {
	if err := t.engine.checkInputs(ctx, statement); err != nil {
		return 0, fault.From(err)
	}
	if b, err := t.engine.planReturning(ctx, statement); err != nil {
		return 0, fault.From(err)
	} else if b != nil {
		return t.execReturning(ctx, b, each)
	}
	r := request{SQL: statement, each: each, writes: true}
	err := t.perform(ctx, &r)
	return r.affected, err
}

func (t *transaction) Rehearse(ctx context.Context, statement db.SQL, each func(db.Row) error) error {
	run := func(command string) error {
		if err := t.conn.exec(ctx, command); err != nil {
			return t.fail(ctx, &request{SQL: statement, writes: true}, err)
		}
		return nil
	}
	last, err := db.First(ctx, t, lastSerial) // which also begins the transaction
	if err != nil {
		return err
	}
	if err := run("SAVEPOINT rehearsal"); err != nil {
		return err
	}
	if _, err = t.Exec(ctx, statement, each); t.broken != nil {
		return err
	}
	if err := run("ROLLBACK TO SAVEPOINT rehearsal"); err != nil {
		return err
	}
	return cmp.Or(run("DO LAST_INSERT_ID("+value.String(last[0].Value)+")"), err)
}

func (t *transaction) perform(ctx context.Context, r *request) error {
	switch {
	case t.broken != nil:
		return t.broken
	case t.busy:
		return fault.From(remote.ErrNested)
	case ctx.Err() != nil:
		return translate(ctx, ctx.Err())
	}
	t.busy = true
	defer func() { t.busy = false }()
	err := t.attempt(ctx, r)
	if err != nil && !r.delivered && t.reconnects(ctx, err) {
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

func (t *transaction) attempt(ctx context.Context, r *request) error {
	if err := t.begin(ctx); err != nil {
		return err
	}
	return t.conn.execute(ctx, r)
}

func (t *transaction) begin(ctx context.Context) (err error) {
	if t.conn == nil {
		if t.conn, err = t.engine.acquire(ctx); err != nil {
			return err
		}
	}
	if t.open || t.mode == &single {
		return nil
	}
	if t.inTurn && !t.hasTurn {
		if err := t.lockTurn(ctx); err != nil {
			return err
		}
	}
	if t.conn.isolation != t.mode.isolation {
		if err := t.conn.exec(ctx, "SET SESSION TRANSACTION ISOLATION LEVEL "+t.mode.isolation); err != nil {
			return err
		}
		t.conn.isolation = t.mode.isolation
	}
	err = t.conn.exec(ctx, t.mode.begin)
	t.open = err == nil
	return err
}

// reconnects reports whether a first statement failed only because its idle connection was dead, as after wait_timeout or a
// restart. If so it drops that connection, and the other idle ones, which are probably dead too.
func (t *transaction) reconnects(ctx context.Context, err error) bool {
	if t.conn == nil || !isDisconnection(err) {
		return false
	}
	t.conn.close()
	if t.used || ctx.Err() != nil {
		return false
	}
	t.engine.pool.Reset()
	t.end(ctx)
	return true
}

// fail returns the error for the caller. Only a query can fail and leave the transaction usable: the server would keep it open
// after a failed write, but every engine must behave alike.
func (t *transaction) fail(ctx context.Context, r *request, cause error) error {
	if t.conn == nil {
		t.broken = cause
		return cause
	}
	if isDisconnection(cause) {
		t.conn.close()
	}
	t.retryable = isContention(cause)
	if !r.writes && !t.retryable && t.conn.IsValid() {
		return translate(ctx, cause)
	}
	t.end(ctx)
	if t.broken = translate(ctx, cause); r.writes && ctx.Err() == nil {
		if refusal := t.engine.refusal(ctx, r.SQL, cause); refusal != nil {
			t.broken = refusal
		}
	}
	return t.broken
}

func (t *transaction) commit(ctx context.Context) error {
	switch {
	case t.broken != nil || !t.open:
		return t.broken
	case ctx.Err() != nil:
		return translate(ctx, ctx.Err())
	}
	err := t.conn.exec(ctx, "COMMIT")
	switch {
	case err == nil:
		t.open = false
		return nil
	case isContention(err): // as a cluster reports a lost race
		t.retryable = true
		return translate(ctx, err)
	case isReadOnly(err):
		return translate(ctx, err)
	default:
		t.conn.close()
		return remote.ErrUnknownOutcome.Because(err)
	}
}

// end undoes whatever is not committed, and gives the connection back.
func (t *transaction) end(ctx context.Context) {
	if t.conn == nil {
		return
	}
	var commands []string
	if t.open {
		commands = append(commands, "ROLLBACK")
	}
	if t.hasTurn {
		commands = append(commands, endTurn)
	}
	if commands != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollbackTimeout)
		defer cancel()
		if t.conn.exec(ctx, commands...) != nil {
			t.conn.close() // which has the same effect
		}
	}
	t.engine.release(t.conn)
	t.conn, t.open, t.hasTurn = nil, false, false
}

// inspect runs fn on a connection that is in no transaction. It runs fn a second time if the connection was dead.
func (e *engine) inspect(ctx context.Context, fn func(*connection) error) (err error) {
	t := &transaction{engine: e, mode: &single}
	defer t.end(ctx)
	for range 2 {
		if err = t.begin(ctx); err != nil {
			return err
		}
		if err = fn(t.conn); err == nil {
			return nil
		}
		if own, isOwn := errors.AsType[*db.StatementError](err); isOwn {
			return own
		}
		if !t.reconnects(ctx, err) {
			break
		}
	}
	return translate(ctx, err)
}
