package operation

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/input"
	"github.com/tranquil/tranquil/internal/requestkey"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/value"
)

const (
	keyName      = "request_key"
	idName       = "invocation_id"
	statusSuffix = "-status"
	maxKeyLength = requestkey.MaxLength
)

func keyField(required bool, description string) *input.Field {
	field := &input.Field{Name: keyName, Type: input.String, Required: required, MaxLength: new(maxKeyLength), Description: description}
	if required {
		field.MinLength = new(1)
	}
	return field
}

func idField(required bool) *input.Field {
	return &input.Field{
		Name: idName, Type: input.String, Required: required, MaxLength: new(maxKeyLength), Description: "The id in the request's receipt.",
	}
}

func enumField[S ~string](name string, required bool, labels ...S) *input.Field {
	field := &input.Field{Name: name, Type: input.String, Required: required}
	for _, label := range labels {
		field.Enum = append(field.Enum, value.Text(label))
	}
	return field
}

func (c *compiler) addActions() {
	op, pos := c.Operation, cmp.Or(c.decl.ID.Pos, c.decl.Pos)
	key := keyField(true, "A new unique text, such as a UUID, for each request that you mean to make. "+
		"To retry, send the same key and arguments: that never has a second effect.")
	op.Tool = &action.Action{
		Name: op.ID, Kind: action.Tool, Description: strings.TrimSpace(c.decl.Description.Value), Pos: pos, Facts: c.facts,
		Idempotent: true, Destructive: op.steps.MayDestroy() || op.body != nil || len(op.messages) > 0, ReachesOut: len(op.messages) > 0,
		Gate: op.gate(toInvoke), Input: action.Fixed(append(input.Fields{key}, op.Input...)), Rewrite: withHostKey,
		Output: action.Fixed(receiptFields(op.Returns, kindAbsent)), Run: op.request, Requests: op.ID,
	}
	op.Status = &action.Action{
		Name: op.ID + statusSuffix, Kind: action.Tool, Pos: pos, ReadOnly: true, Idempotent: true,
		Description: "Tell where one of your requests of " + op.ID + " stands: its review, and its calls to other systems. " +
			"Give request_key or invocation_id.",
		Gate: op.gate(toRead), Input: action.Fixed(input.Fields{
			keyField(false, "The key with which the request was made."), idField(false),
		}),
		Output: action.Fixed(statusFields), Run: action.Simple(op.status),
		Facts: action.Facts{
			Origin: action.FromOperation, Sources: c.facts.Sources,
			Access: strings.Replace(c.facts.Access, "operation:invoke", "operation:read", 1),
		},
	}
	op.Tool.Facts.Foresee, op.Status.Facts.Foresee = op.foresee(toInvoke), op.foresee(toRead)
}

// withHostKey replaces the request_key argument with the key that the MCP client or HTTP header supplied, if any. A client's
// key is more reliable than one that a language model made up.
func withHostKey(call *action.Call) (value.Object, error) {
	if call.RequestKey == "" {
		return call.Arguments, nil
	}
	return append(call.Arguments.Without(keyName), value.Member{Name: keyName, Value: value.Text(call.RequestKey)}), nil
}

// endpoint is Tool over HTTP, where a preview needs no key.
func (op *Operation) endpoint() *action.Action {
	endpoint := *op.Tool
	endpoint.Kind, endpoint.Gate = action.Endpoint, op.gate(toInvoke, toPreview)
	endpoint.Input = action.Fixed(append(input.Fields{keyField(false, "Stands in for the Idempotency-Key header.")}, op.Input...))
	endpoint.Output = action.Fixed(receiptFields(op.Returns, kindPreview))
	return &endpoint
}

func (op *Operation) receiptEndpoint() *action.Action {
	facts := op.Status.Facts
	facts.Foresee = op.foresee(toRead, toInvoke)
	return &action.Action{
		Name: op.ID + "-receipt", Kind: action.Endpoint, Pos: op.Tool.Pos, ReadOnly: true, Idempotent: true, Facts: facts,
		Description: "Get the receipt of your request of " + op.ID + ", and run nothing.",
		Gate:        op.gate(toRead, toInvoke),
		Input:       action.Fixed(input.Fields{keyField(true, "The key with which the request was made.")}),
		Output:      action.Fixed(receiptFields(op.Returns, kindAbsent)), Run: action.Simple(op.receipt),
	}
}

// receiptFields is the output schema of every kind of receipt together. Its result has the fields of both the operation's
// result and a refusal.
func receiptFields(returns input.Fields, more receiptKind) input.Fields {
	result := &input.Field{Name: "result", Type: input.Object, Open: true}
	for _, field := range returns {
		optional := *field
		optional.Required = false
		result.Fields = append(result.Fields, &optional)
	}
	for _, name := range []string{"outcome", "reason"} {
		if i := slices.Index(result.Fields.Names(), name); i >= 0 {
			result.Fields[i] = &input.Field{Name: name, Type: input.JSON, Description: result.Fields[i].Description}
		} else if returns != nil {
			result.Fields = append(result.Fields, &input.Field{Name: name, Type: input.String, Description: "Only in a refusal."})
		}
	}
	kind := enumField("kind", true, kindAccepted, kindResultOmitted, kindRefused, kindPendingReview, kindRejected, more)
	kind.Description = "Only accepted and accepted_result_omitted have taken effect, " +
		"and then calls to other systems may still be under way."
	return input.Fields{
		kind, {Name: idName, Type: input.String}, {Name: "accepted_revision", Type: input.String}, result,
		{Name: "withdrawn", Type: input.Boolean, Auxiliary: true},
	}
}

var statusFields = input.Fields{
	enumField("kind", false, kindAbsent),
	{Name: idName, Type: input.String},
	enumField("review", false, store.ReviewNone, store.ReviewPending, store.ReviewApproved, store.ReviewRejected),
	{Name: "calls", Type: input.Array, Items: &input.Field{Type: input.Object, Required: true, Fields: input.Fields{
		{Name: "id", Type: input.String, Required: true},
		enumField("delivery", true, store.DeliveryQueued, store.DeliveryDelivered,
			store.DeliveryRejected, store.DeliveryFailed, store.DeliveryUnknown),
		enumField("publication", true, store.PublicationNone, store.PublicationPending,
			store.PublicationPublished, store.PublicationFailed),
	}}},
}
