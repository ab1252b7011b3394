package goext

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/confirm"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/declare/operation"
	"github.com/tranquil/tranquil/internal/declare/step"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/goext/govalue"
	"github.com/tranquil/tranquil/internal/value"
)

// maxHeldBytes bounds the text and binary data that one query's rows keep in memory.
const maxHeldBytes = 32 << 20

var (
	errReturned = errors.New("the database handle is used after the function that was given it has returned")
	errWaiting  = errors.New("a hook uses the handle of the code that set it off: use the hook's own")
)

// Handle is the database as one run of the author's code may use it. It is safe for concurrent use, and runs one statement
// at a time.
type Handle struct {
	Caller *caller.Caller

	program     *Program
	declared    statements
	compileWait time.Duration
	from        db.Reader
	// tx is nil where the code only reads.
	tx db.Tx
	by guard.Authority
	// journal and trial are those of the call. The author's code may pass a context that lacks them.
	journal *action.Journal
	trial   *confirm.Trial
	// code says whose handle it is, for the check on ways around a review.
	code operation.GoCode
	// In a hook, outer is the handle whose write triggered it, and depth is the length of that chain.
	outer *Handle
	depth int

	mu sync.Mutex
	// ended is the error for any further use: a write has failed, a statement was not compiled in time, or the code has
	// returned.
	ended error
}

func (p *Program) writer(ctx context.Context, tx db.Tx, who *caller.Caller, declared statements) *Handle {
	return &Handle{
		Caller: who, program: p, declared: declared, compileWait: hookCompileWait, from: tx, tx: tx, by: guard.AsAuthor,
		journal: action.JournalIn(ctx), trial: confirm.Of(ctx),
	}
}

// runCode runs the author's code, and then closes the handle. If a write failed, it returns an error even when the code
// ignored that, since a row that broke its rules may already be in the transaction.
func (h *Handle) runCode(code func() error) (err error) {
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if _, unready := errors.AsType[stillCompiling](h.ended); unready {
			err = h.ended
		}
		err, h.ended = cmp.Or(err, h.ended), errReturned
	}()
	return code()
}

// isBlockedOn reports whether ctx belongs to a hook that one of h's own writes is waiting for. Using h there would
// deadlock.
func (h *Handle) isBlockedOn(ctx context.Context) bool {
	for waiting := writingHandle(ctx); waiting != nil; waiting = waiting.outer {
		if waiting == h {
			return true
		}
	}
	return false
}

// Query reads a statement's rows, or only the first.
func (h *Handle) Query(ctx context.Context, source Statement, params any, onlyFirst bool) (rows []value.Object, err error) {
	if h.isBlockedOn(ctx) {
		return nil, errWaiting
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ended != nil {
		return nil, h.ended
	}
	s, sql, err := h.render(ctx, source, params)
	if err != nil {
		return nil, err
	}
	limit, held := h.program.database.Limits.Rows, 0
	err = h.from.Query(ctx, sql, func(row db.Row) error {
		object := s.Object(row, h.Caller)
		if held += value.Size(object); len(rows) == limit || held > maxHeldBytes {
			return fault.New(fault.TooLarge, "A query has more than %d rows or %d bytes. Narrow the request.", limit, maxHeldBytes)
		}
		if rows = append(rows, object); onlyFirst {
			return db.Stop
		}
		return nil
	})
	return rows, err
}

func (h *Handle) render(ctx context.Context, source Statement, params any) (*compiled, db.SQL, error) {
	s, err := h.find(ctx, source)
	if err != nil {
		return nil, db.SQL{}, err
	}
	sent, err := govalue.ParamsFrom(params)
	if err == nil {
		sent, err = s.params.Bind(sent, h.Caller)
	}
	if err != nil { // these are the code's values, and not the caller's arguments
		return nil, db.SQL{}, fmt.Errorf("%s: the statement's parameters: %s", s.Pos, err.Error())
	}
	sql, err := s.SQL(&step.Frame{Caller: h.Caller, Params: sent}, h.Caller)
	return s, sql, err
}

func (h *Handle) write(ctx context.Context, do func() error) error {
	if h.isBlockedOn(ctx) {
		return errWaiting
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ended != nil {
		return h.ended
	}
	h.ended = errors.New("a write was cut short by a panic") // unless it returns
	h.ended = do()
	return h.ended
}

// Exec runs a statement that writes, and counts the rows that it changed.
func (h *Handle) Exec(ctx context.Context, source Statement, params any) (affected int64, err error) {
	err = h.write(ctx, func() error {
		s, sql, err := h.render(ctx, source, params)
		if err != nil {
			return err
		}
		if err := h.program.bypasses.CheckSQL(h.code, s.Statement); err != nil {
			return err
		}
		affected, err = s.Exec(h.trial.IntoCode(h.journal.Into(ctx)), h.tx, sql, h.Caller, nil)
		return err
	})
	return affected, err
}

// Change creates, updates or deletes a row of a model. It returns the row as the caller may read it, with its key.
func (h *Handle) Change(
	ctx context.Context, method guard.Method, model string, id any, values map[string]any,
) (row value.Object, err error) {
	err = h.write(ctx, func() error {
		guarded := h.program.database.Guard.Model(model)
		if guarded == nil {
			return fmt.Errorf("there is no model %q", model)
		}
		key, keyErr := govalue.From(id)
		columns, err := h.columns(guarded, method, values)
		if err = cmp.Or(keyErr, err); err != nil {
			return err
		}
		if err := h.program.bypasses.CheckChange(h.code, guarded, method, columns.Names()); err != nil {
			return err
		}
		var written guard.Written
		ctx := context.WithValue(h.trial.IntoCode(h.journal.Into(ctx)), writingHandleKey{}, h)
		switch writer := (guard.Writer{Tx: h.tx, Caller: h.Caller, By: h.by}); method {
		case guard.Create:
			written, err = guarded.Create(ctx, writer, columns)
		case guard.Update:
			written, err = guarded.Update(ctx, writer, key, columns)
		default:
			written, err = guarded.Delete(ctx, writer, key)
		}
		row = written.WithKey()
		return err
	})
	return row, err
}

// columns converts the values of a write. A column that does not exist or cannot be set is a bug in the code, and so gives
// a server fault.
func (h *Handle) columns(model *guard.Model, method guard.Method, values map[string]any) (value.Object, error) {
	for name := range values {
		if column := model.Table.Column(name); column == nil {
			return nil, fmt.Errorf("%s has no column %q", model.Name, name)
		} else if reason := model.Fixed(h.by, method, column); reason != "" {
			return nil, fmt.Errorf("%s.%s cannot be set: %s", model.Name, name, reason)
		}
	}
	return govalue.ObjectFrom(values)
}
