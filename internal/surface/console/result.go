package console

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/value"
)

// cursorArgument takes the `next` of a list's page.
const cursorArgument = "after"

// result is the answer to a call, as Try it shows it.
type result struct {
	Took time.Duration
	// Refusal and Waiting are set for a request of an operation that has not taken effect. It then has no Parts.
	Refusal string
	Waiting bool
	Parts   []part
	// Next is the cursor of the next page, if there is one.
	Next string
	// Text is the whole result. JSON and Arguments are what a view is sent.
	Text, JSON, Arguments string
}

// part is one record or one list of a result.
type part struct {
	// Name is its path in the result. Cut is set if the list has more rows than these.
	Name, Cut string
	Table     *table
}

func resultOf(a *action.Action, answer []byte) *result {
	if a.MediaType != "" && !strings.Contains(a.MediaType, "json") {
		return &result{Text: string(answer)}
	}
	r := &result{Text: indent(answer)}
	parsed, _ := value.Parse(answer) // what is not JSON has no parts
	object, _ := parsed.(value.Object)
	if r.readReceipt(a, object); r.Refusal == "" && !r.Waiting {
		r.Next, r.Parts = object.Text("next"), partsOf("", parsed)
	}
	return r
}

func (r *result) readReceipt(a *action.Action, receipt value.Object) {
	if !a.BelongsToOperation() && !a.IsBuiltin() {
		return
	}
	switch refusal, _ := receipt.Get("result").(value.Object); receipt.Text("kind") {
	case "refused":
		r.Refusal = "The operation refused, and nothing was written: " + refusal.Text("reason")
	case "rejected":
		r.Refusal = strings.TrimSpace("The request was rejected, and nothing was written. " + receipt.Text("reason"))
		if receipt.Get("withdrawn") == value.Bool(true) {
			r.Refusal = "The request was withdrawn, and nothing was written."
		}
	case "pending_review":
		r.Waiting = true
	}
}

// partsOf gives each list of records in a value as a table, after the value's other members.
func partsOf(name string, v value.Value) []part {
	if isRecords(v) {
		return []part{{Name: name, Table: tableOfRows(v.(value.List))}}
	}
	object, _ := v.(value.Object)
	var plain value.Object
	var parts []part
	for _, member := range withoutPaging(object) {
		path := strings.TrimPrefix(name+"."+member.Name, ".")
		if _, isObject := member.Value.(value.Object); isObject && member.Name == "data" || holdsRecords(member.Value) {
			inner := partsOf(path, member.Value)
			if rows, isList := member.Value.(value.List); isList {
				inner[0].Cut = cutOf(object, len(rows))
			}
			parts = append(parts, inner...)
		} else {
			plain = append(plain, member)
		}
	}
	if plain == nil {
		return parts
	}
	return append([]part{{Name: name, Table: tableOfRecord(plain)}}, parts...)
}

func isRecords(v value.Value) bool {
	rows, isList := v.(value.List)
	return isList && !slices.ContainsFunc(rows, func(row value.Value) bool { return value.KindOf(row) != value.KindObject })
}

func holdsRecords(v value.Value) bool {
	object, _ := v.(value.Object)
	return isRecords(v) || slices.ContainsFunc(object, func(member value.Member) bool { return holdsRecords(member.Value) })
}

// withoutPaging drops the paging members of a result, since the table and its caption already show them.
func withoutPaging(object value.Object) value.Object {
	if _, isPage := object.Get("more").(value.Bool); isPage && isRecords(object.Get("data")) {
		return object.Without("more", "page", "total", "next")
	} else if isRecords(object.Get("rows")) {
		return object.Without("rowCount", "truncated")
	}
	return object
}

// cutOf describes how a list was truncated, from the paging members beside it.
func cutOf(beside value.Object, shown int) string {
	_, isPage := beside.Get("more").(value.Bool)
	switch total := value.String(beside.Get("total")); {
	case isPage && total != "" && total != fmt.Sprint(shown):
		return fmt.Sprintf("Showing %d of %s rows.", shown, total)
	case beside.Get("truncated") == value.Bool(true):
		return fmt.Sprintf("The result was cut at a limit, after %d rows. There are more.", shown)
	case beside.Get("more") == value.Bool(true), beside.Text("next") != "":
		return fmt.Sprintf("Showing the first %d rows. There are more.", shown)
	default:
		return ""
	}
}
