package statement

import (
	"context"
	"math"
	"regexp"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/confirm"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// Recorder is a transaction that learns what one Statement writes in it.
type Recorder struct {
	db.Tx
	// Written, if it is set, is called with each row: as it is left, or was before its delete.
	Written func(value.Object)

	Ran      bool
	Affected int64
}

// Exec runs what SQL gave, for a statement that writes. each may be nil.
func (s *Statement) Exec(
	ctx context.Context, tx db.Tx, sql db.SQL, who *caller.Caller, each func(db.Row) error,
) (affected int64, err error) {
	recorder, records := tx.(*Recorder)
	if records {
		tx = recorder.Tx
	}
	writer := guard.Writer{Tx: tx, Caller: who}
	if s.before != nil {
		if err := s.before(ctx, writer); err != nil {
			return 0, err
		}
	}
	var rows []value.Object
	keep := func(row value.Object) { rows = append(rows, row) }
	journal := action.JournalIn(ctx)
	switch trial := confirm.Of(ctx); {
	case records:
		if recorder.Written != nil {
			sql, each = s.returnsRows.onto(sql, each, math.MaxInt, func(row value.Object) {
				if recorder.Written(row); len(rows) < action.MaxLoggedKeys {
					keep(row)
				}
			})
		}
		affected, err = tx.Exec(ctx, sql, each)
		recorder.Ran, recorder.Affected = true, affected
	case trial.MayAsk():
		affected, rows, err = trial.Run(ctx, tx, s.onTrial(ctx, tx, sql, each))
	case journal != nil:
		sql, each = s.returnsKeys.onto(sql, each, action.MaxLoggedKeys, keep)
		fallthrough
	default:
		affected, err = tx.Exec(ctx, sql, each)
	}
	if err != nil {
		return affected, err
	}
	if s.journaled.note(journal, affected, rows); s.after != nil {
		err = s.after(ctx, writer)
	}
	return affected, err
}

// readsSession matches a call of a function whose answer a rehearsal could change.
var readsSession = regexp.MustCompile(`(?i)\b(lastval|currval|(total_)?changes|row_count)\W?\s*\(`)

// onTrial is the statement for a user who may have to confirm it.
func (s *Statement) onTrial(ctx context.Context, tx db.Tx, sql db.SQL, each func(db.Row) error) confirm.Statement {
	tried := confirm.Statement{Step: s.Step, SQL: sql, Writes: s.effects, Caused: s.caused, Guard: s.guard, LiftsGuard: s.LiftsGuard()}
	var rows returning
	if tried.TellsRows = s.TellsRows() && s.isTransparent; tried.TellsRows {
		rows = s.returnsRows
	}
	tried.Exec = func(written func(value.Object)) (int64, error) {
		sql, each := rows.onto(sql, each, math.MaxInt, written)
		return tx.Exec(ctx, sql, each)
	}
	if tried.TellsRows && !readsSession.MatchString(sql.Text) {
		tried.Rehearse = func(written func(value.Object)) error {
			sql, each := rows.onto(sql, nil, math.MaxInt, written)
			return tx.Rehearse(ctx, sql, each)
		}
	}
	return tried
}
