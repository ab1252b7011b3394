package operation

import (
	"strconv"

	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/value"
)

// receiptKind is what a receipt says of a request.
type receiptKind string

// The kinds of receipt. The last three describe no stored request.
const (
	kindAccepted      receiptKind = "accepted"
	kindResultOmitted receiptKind = "accepted_result_omitted"
	kindPendingReview receiptKind = "pending_review"
	kindRejected      receiptKind = "rejected"
	kindRefused       receiptKind = "refused"
	kindAbsent        receiptKind = "absent"
	kindPreview       receiptKind = "preview"
)

func (k receiptKind) newReceipt() value.Object {
	return value.Object{{Name: "kind", Value: value.Text(k)}}
}

func kindOf(r *store.Request) receiptKind {
	switch {
	case r == nil:
		return kindAbsent
	case r.Review == store.ReviewPending:
		return kindPendingReview
	case r.Review == store.ReviewRejected:
		return kindRejected
	case r.Result == "":
		return kindResultOmitted
	default:
		return kindAccepted
	}
}

// receiptOf is the answer to every use of a request's key. A nil request is absent.
func receiptOf(r *store.Request) value.Object {
	kind := kindOf(r)
	receipt := kind.newReceipt()
	if kind != kindAbsent {
		receipt.Set(idName, value.Text(r.InvocationID))
	}
	if kind == kindRejected && isWithdrawn(r) {
		receipt.Set("withdrawn", value.Bool(true))
	}
	if kind == kindAccepted {
		receipt.Set("accepted_revision", value.Text(strconv.FormatInt(r.Revision, 10)))
		receipt.Set("result", value.JSON(r.Result))
	}
	return receipt
}

// receipt is the answer to a request that the operation refused. Nothing is stored of such a request.
func (r *Refusal) receipt() value.Object {
	return append(kindRefused.newReceipt(), value.Member{Name: "result", Value: value.Object{
		{Name: "outcome", Value: value.Text(kindRefused)},
		{Name: "reason", Value: value.Text(r.Reason)},
	}})
}
