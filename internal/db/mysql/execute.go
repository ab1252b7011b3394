package mysql

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"time"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

// skipTime is how long the remaining rows are skipped when a caller stops reading. After that the statement is stopped.
const skipTime = 50 * time.Millisecond

var errStrayParameter = errors.New("the statement has a ? of its own")

type driverStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// prepared is a statement that the server holds for one connection.
type prepared struct {
	driverStatement
	command command
	// result describes its last result.
	result result
	// runsOnce says that it is not kept, so its user must close it.
	runsOnce bool
	// hasTables is set only for a statement that may warn.
	hasTables bool
	mending
	// schema and cautions are what mending was worked out from.
	schema   *db.Schema
	cautions db.Cautions
}

// request is one call of Query or Exec.
type request struct {
	db.SQL
	each   func(db.Row) error
	writes bool

	affected int64
	// delivered says that each has been called, and callbackErr is what it last returned.
	delivered   bool
	callbackErr error
}

// prepare returns the connection's copy of a statement, whose text has the server's placeholders.
func (c *connection) prepare(text string, statement db.SQL) (*prepared, error) {
	schema := c.engine.schema.Load()
	if p, known := c.prepared.Get(text); known && p.schema == schema && p.cautions == statement.Cautions {
		return p, nil
	}
	c.prepared.Remove(text)
	tokens := lex.Significant(statement.Text, lex.MySQL)
	command, err := readCommand(tokens)
	if err != nil {
		return nil, err
	}
	sent, count := text, len(statement.Args)
	m := c.server.dialect.mend(statement, tokens, schema)
	if m.rewritten != "" {
		count = len(m.places)
		if sent, _, err = c.server.dialect.bind(db.SQL{Text: m.rewritten, Args: placed(statement.Args, m.places)}, nil); err != nil {
			return nil, err
		}
	}
	made, err := c.Prepare(sent)
	if numberOf(err) == tooManyPrepared {
		c.prepared.Purge()
		made, err = c.Prepare(sent)
	}
	if err != nil {
		return nil, err
	}
	if made.NumInput() != count {
		return nil, errors.Join(errStrayParameter, made.Close())
	}
	p := &prepared{driverStatement: made.(driverStatement), command: command} // the driver has one kind of statement
	p.mending, p.schema, p.cautions = m, schema, statement.Cautions
	p.hasTables = m.mayWarn && len(newSketch(statement).uses) > 0
	d := c.server.dialect
	if p.runsOnce = d.mariaDB && isSpoiledByUse(tokens) || d.spoilsWindows && hasWindow(tokens, schema); !p.runsOnce {
		c.prepared.Add(text, p)
	}
	return p, nil
}

// isSpoiledByUse reports whether a statement has a derived table, and also groups or has a subquery. MariaDB merges such a table
// for good when the statement first runs, after which it can split a group, or lose a subquery's outer column.
func isSpoiledByUse(tokens []lex.Token) bool {
	s := sketch{tokens: tokens}
	var isDerived, isIntricate bool
	for i := range tokens {
		if s.is(i, "(") && s.is(i+1, "SELECT", "WITH") {
			isDerived = isDerived || s.is(i-1, "FROM", "JOIN", "AS", ",", "(")
			isIntricate = isIntricate || !s.is(i-1, "FROM", "JOIN", "AS")
		}
		isIntricate = isIntricate || s.is(i, "GROUP")
	}
	return isDerived && isIntricate
}

func (c *connection) execute(ctx context.Context, r *request) (err error) {
	text, args, err := c.server.dialect.bind(r.SQL, c.args[:0])
	if err != nil {
		return err
	}
	c.args = args
	defer clear(args)
	finish := c.watch(ctx)
	defer func() {
		// SLEEP and BENCHMARK report no error when they are stopped.
		if finish() && err == nil {
			err = ctx.Err()
		}
	}()
	return c.withRoom(ctx, r, func(hasRoom bool) error { return c.runOnce(ctx, text, args, r, hasRoom) })
}

// runOnce also fails on a value that the statement has lost. hasRoom says that the sorts have more than the usual.
func (c *connection) runOnce(ctx context.Context, text string, args []driver.NamedValue, r *request, hasRoom bool) error {
	p, err := c.prepare(text, r.SQL)
	if err != nil {
		return err
	} else if p.runsOnce {
		defer p.Close()
	}
	switch {
	case p.command.writes && !r.writes:
		return errNotQuery
	case p.needsRoom && !hasRoom:
		return errNeedsRoom
	case p.rewritten != "":
		args = placed(args, p.places) // the driver goes by their order
	}
	if !p.mayWarn {
		return c.run(ctx, p, args, r)
	}
	if err := c.forgetWarnings(p); err != nil {
		return err
	}
	if err := c.run(ctx, p, args, r); err != nil {
		return err
	}
	return c.lostValue(r.Cautions&db.ChecksCuts != 0)
}

func (c *connection) run(ctx context.Context, p *prepared, args []driver.NamedValue, r *request) error {
	if p.command.hasRows {
		return c.query(ctx, p, args, r)
	}
	outcome, err := p.ExecContext(context.Background(), args)
	if err == nil {
		r.affected, err = outcome.RowsAffected()
	}
	return err
}

func (c *connection) query(ctx context.Context, p *prepared, args []driver.NamedValue, r *request) (err error) {
	rows, err := p.QueryContext(context.Background(), args)
	if err != nil {
		return err
	}
	c.row.reset(p.result.describe(c, rows, r.Text))
	isOver := false
	defer func() {
		if !isOver { // also after a panic
			_ = c.abandon(ctx, rows)
		}
		clear(c.row.cells) // or an idle connection would keep its last row's buffer
	}()
	for r.callbackErr == nil || p.command.writes {
		if err := c.socket.next(ctx, rows, c.row.cells); err != nil {
			isOver = true
			return closeRows(rows, err)
		}
		if p.command.writes {
			r.affected++
		}
		if r.each != nil && r.callbackErr == nil {
			r.delivered, r.callbackErr = true, r.each(&c.row)
		}
	}
	isOver = true
	// Only an error that ends the transaction still matters.
	if err := c.abandon(ctx, rows); isContention(err) || !c.IsValid() {
		return err
	}
	return nil
}

// abandon discards the rest of a result.
func (c *connection) abandon(ctx context.Context, rows driver.Rows) (err error) {
	skipping, cancel := context.WithTimeout(context.Background(), skipTime)
	defer cancel()
	defer c.watch(skipping)()
	for err == nil {
		err = c.socket.next(ctx, rows, c.row.cells)
	}
	return closeRows(rows, err)
}

// closeRows ends a result, given the error with which reading it ended.
func closeRows(rows driver.Rows, err error) error {
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return cmp.Or(err, rows.Close())
}
