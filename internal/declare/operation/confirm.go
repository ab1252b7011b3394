package operation

import (
	"cmp"
	"context"

	"github.com/tranquil/tranquil/internal/confirm"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/declare/step"
	"github.com/tranquil/tranquil/internal/store"
)

// confirmForReview has the user confirm a request that is to wait, by a run whose transaction is then rolled back. They are
// shown no rows if a review may be all that protects its values, or if it fails now: it may not by its approval.
func (op *Operation) confirmForReview(ctx context.Context, tx db.Tx, frame *step.Frame, trial *confirm.Trial) error {
	if !trial.Asks() {
		return errMustWait
	}
	showsChanges := !op.mayShowUnguarded()
	if showsChanges {
		done, err := op.write(ctx, tx, frame, "", nil)
		if transientOnly(err) != nil {
			return err
		}
		showsChanges = err == nil
		recordMessages(trial, done.messages)
	}
	if trial.ForReview(showsChanges); !showsChanges {
		for _, w := range op.set.writesOf(op.Written, op.Statements) {
			trial.MayWrite(w.table, w.method)
		}
	}
	return cmp.Or(trial.Verify(), errMustWait)
}

func recordMessages(trial *confirm.Trial, messages []store.Message) {
	for _, queued := range messages {
		trial.Queued(queued.Name, queued.Integration, queued.Path, queued.Body)
	}
}
