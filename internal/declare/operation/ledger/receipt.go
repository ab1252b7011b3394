package ledger

import (
	"strconv"

	"github.com/tranquil/tranquil/internal/value"
)

// Kind is what a receipt says of a request.
type Kind string

// The kinds of receipt. The last three are never stored.
const (
	KindAccepted      Kind = "accepted"
	KindResultOmitted Kind = "accepted_result_omitted"
	KindPendingReview Kind = "pending_review"
	KindRejected      Kind = "rejected"
	KindRefused       Kind = "refused"
	KindAbsent        Kind = "absent"
	KindPreview       Kind = "preview"
)

// Receipt starts a receipt of this kind.
func (k Kind) Receipt() value.Object { return value.Object{{Name: "kind", Value: value.Text(k)}} }

// Kind is that of the request's receipt.
func (r *Request) Kind() Kind {
	switch {
	case r == nil:
		return KindAbsent
	case r.Review == Pending:
		return KindPendingReview
	case r.Review == Rejected:
		return KindRejected
	case r.Result == "":
		return KindResultOmitted
	default:
		return KindAccepted
	}
}

// Receipt is the answer to every use of the request's key. A nil request is absent.
func (r *Request) Receipt() value.Object {
	kind := r.Kind()
	receipt := kind.Receipt()
	if kind != KindAbsent {
		receipt.Set("invocation_id", value.Text(r.InvocationID))
	}
	if kind == KindAccepted {
		receipt.Set("accepted_revision", value.Text(strconv.FormatInt(r.Revision, 10)))
		receipt.Set("result", value.JSON(r.Result))
	}
	return receipt
}

// Refusal is the receipt of a request that the operation turned down, and that left no trace.
func Refusal(reason string) value.Object {
	return append(KindRefused.Receipt(), value.Member{Name: "result", Value: value.Object{
		{Name: "outcome", Value: value.Text(KindRefused)},
		{Name: "reason", Value: value.Text(reason)},
	}})
}
