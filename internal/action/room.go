package action

import (
	"cmp"
	"context"

	"github.com/tranquil/tranquil/internal/room"
)

// runWithinRoom runs a read again if it ran out of room, once there is enough.
func runWithinRoom(ctx context.Context, a *Action, call *Call, dst []byte) (Outcome, error) {
	if !a.ReadOnly { // a write cannot be run again
		return a.Run(room.With(ctx, nil), call, dst)
	}
	for {
		outcome, err := a.Run(ctx, call, dst)
		if err == nil && room.Grow(ctx, len(outcome.Body)) == nil { // some reads make their result in one piece
			return outcome, nil
		}
		err = cmp.Or(err, error(room.ErrFull))
		share := room.In(ctx)
		if share == nil || share.Refused() == 0 {
			return Outcome{}, err
		}
		if err := share.Await(ctx, share.Refused()); err != nil {
			return Outcome{}, err
		}
	}
}
