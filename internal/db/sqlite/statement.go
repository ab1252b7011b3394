package sqlite

import (
	"errors"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/sqlite/rewrite"
	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// statement is a prepared statement, and its current row.
type statement struct {
	conn     *conn
	raw      *sqlite3.Stmt
	readOnly bool
	// target is the table that it writes, if any.
	target  string
	columns []db.ResultColumn
	// inferred holds the type of each column that SQLite cannot tell and the rewriter can. It may be empty.
	inferred []rewrite.Inferred
	// units holds, for one run, those of the columns of times. failure is the error in finding one, or in taking room for a cell.
	units   map[int]storage.Units
	failure error
	// binds are the classes of the values for which it was rewritten.
	binds []rewrite.BindClass
	// revision is SQLite's count of re-preparations at the time that columns was read.
	revision        int
	running, cached bool
}

type access bool

const (
	onlyReads access = false
	mayWrite  access = true
)

func refusal(message, hint string) *db.StatementError {
	return &db.StatementError{Message: message, Hint: hint, Offset: -1}
}

// placeholders replaces each lex.Mark with "?". Both are one byte, so error offsets need no mapping.
func placeholders(text string) string { return strings.ReplaceAll(text, lex.Mark, "?") }

// prepareRewritten compiles a statement twice: as written, so that errors point at the author's text, and then as
// rewritten.
func (c *conn) prepareRewritten(sql db.SQL) (*statement, error) {
	s, err := c.prepare(sql.Text, strings.Count(sql.Text, lex.Mark))
	if err != nil {
		return nil, err
	}
	binds := make([]rewrite.BindClass, len(sql.Args))
	for i := range binds {
		binds[i] = rewrite.ClassOf(sql.Args[i])
	}
	text, inferred, err := rewrite.Statement(sql.Text, binds, c)
	if err != nil {
		discard(s.raw)
		return nil, err
	}
	if text != sql.Text {
		discard(s.raw)
		if s, err = c.prepare(text, strings.Count(sql.Text, lex.Mark)); err != nil {
			return nil, err
		}
	}
	s.binds, s.inferred = binds, inferred
	return s, nil
}

func (c *conn) Compiles(text string) bool {
	raw, _, err := c.raw.Prepare(placeholders(text))
	discard(raw)
	return err == nil
}

// prepare compiles exactly one statement, and refuses one that would change the connection's state.
func (c *conn) prepare(text string, binds int) (*statement, error) {
	c.authorizerLog = &authorizerLog{}
	defer func() { c.authorizerLog = nil }()
	raw, tail, err := c.raw.PrepareFlags(placeholders(text), sqlite3.PREPARE_PERSISTENT)
	switch {
	case c.authorizerLog.refused != "":
		err = refusal(c.authorizerLog.refused+" is not allowed here", "Tranquil manages the transaction and the connection.")
	case err != nil:
	case raw == nil:
		err = refusal("there is no statement", "")
	case slices.ContainsFunc(tokens(tail), func(t lex.Token) bool { return !t.Is(";") }):
		err = &db.StatementError{Message: "there is more than one statement", Offset: len(text) - len(strings.TrimSpace(tail))}
	case raw.BindCount() != binds:
		err = refusal("there is a placeholder that nothing binds", "Write a bound value as /* name */ 1.")
	case c.quirks.quotedStrings:
		err = c.checkNames(text)
	}
	if err == nil {
		return &statement{conn: c, raw: raw, readOnly: raw.ReadOnly(), target: c.authorizerLog.target}, nil
	}
	discard(raw)
	return nil, err
}

// lease returns a prepared statement from the cache. If that one is running, because a row callback runs the same query,
// it prepares another.
func (c *conn) lease(sql db.SQL) (*statement, error) {
	if c.catalog == nil || !c.quirks.isEmpty() {
		if err := c.LoadCatalog(); err != nil {
			return nil, err
		}
	}
	s, found := c.statements.Get(sql.Text)
	if found && !slices.EqualFunc(s.binds, sql.Args, rewrite.BindClass.Accepts) {
		c.statements.Remove(sql.Text)
		found = false
	}
	if !found || s.running {
		var err error
		if s, err = c.prepareRewritten(sql); err != nil {
			return nil, err
		}
	}
	s.running = true
	if !found {
		s.cached = true
		c.statements.Add(sql.Text, s)
	}
	return s, nil
}

func (s *statement) release() {
	clear(s.units)
	s.running, s.failure = false, nil
	if !s.cached {
		discard(s.raw)
		return
	}
	_ = s.raw.Reset() // it repeats the last step's error
	_ = s.raw.ClearBindings()
}

func (s *statement) evict() {
	s.cached = false
	if !s.running {
		discard(s.raw)
	}
}

func (c *conn) query(sql db.SQL, each func(db.Row) error) error { return c.run(sql, onlyReads, each) }

func (c *conn) run(sql db.SQL, allowed access, each func(db.Row) error) (err error) {
	defer c.recoverMemory(&err)
	s, err := c.lease(sql)
	if err != nil {
		return c.fault(err, "")
	}
	defer s.release()
	if allowed == onlyReads && !s.readOnly {
		return c.fault(refusal("a statement that writes was run as a read", ""), "")
	}
	if err := s.bind(sql); err != nil {
		return c.fault(err, "")
	}
	for first := true; s.raw.Step(); first = false {
		if s.rowOverflows() {
			return outOfRange()
		}
		if each == nil {
			continue
		}
		if first {
			s.readColumns()
		}
		switch err := each(s); {
		case s.failure != nil:
			return c.fault(s.failure, "")
		case err == nil:
		case !errors.Is(err, db.Stop):
			return err
		case allowed == onlyReads:
			return nil
		default:
			each = nil // a write runs to its end, where it may yet fail
		}
	}
	return c.fault(s.raw.Err(), s.target)
}

func (s *statement) rowOverflows() bool {
	for i := range s.inferred {
		if s.inferred[i].MayOverflow && s.raw.ColumnType(i) == sqlite3.FLOAT && hasOverflowed(s.raw.ColumnFloat(i)) {
			return true
		}
	}
	return false
}

// readColumns must be called after the first step, which is when SQLite notices a changed schema.
func (s *statement) readColumns() {
	revision := s.raw.Status(sqlite3.STMTSTATUS_REPREPARE, false)
	if s.columns != nil && revision == s.revision {
		return
	}
	s.revision, s.columns = revision, make([]db.ResultColumn, s.raw.ColumnCount())
	for i := range s.columns {
		s.columns[i] = db.ResultColumn{Name: s.raw.ColumnName(i), Type: storage.ParseType(s.raw.ColumnDeclType(i)).Type}
		if len(s.inferred) == len(s.columns) && s.inferred[i].Kind != value.KindUnknown {
			s.columns[i].Type = s.inferred[i].Type
		}
	}
}
