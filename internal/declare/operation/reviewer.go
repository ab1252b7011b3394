package operation

import (
	"context"
	"slices"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/value"
)

// MayReview is false for a caller who can review no operation. It asks no database.
func (s *Set) MayReview(who *caller.Caller) bool {
	return who.User != nil && slices.ContainsFunc(s.All, func(op *Operation) bool {
		return op.review != nil && !s.reviewers(who, op.ID).IsDeny()
	})
}

// ReadReview makes the action that gives one entry of ListReviews.
func (s *Set) ReadReview() *action.Action {
	read := builtin("reviews.read", "Show a request that you may review.", usersOnly, func(ctx context.Context, call *action.Call) (value.Object, error) {
		held, err := s.upForReview(ctx, call)
		if err != nil {
			return nil, err
		}
		return s.describeHeld(held), nil
	}, idField(true))
	read.ReadOnly = true
	return read
}
