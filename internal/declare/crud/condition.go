package crud

import (
	"context"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/input"
	"github.com/tranquil/tranquil/internal/value"
)

var ifArgument = input.Field{Name: "if", Type: input.Object, Open: true, TakesEmpty: true,
	Description: "Write only if the row still matches this filter, such as the values that you read."}

// ifName is what a method calls its argument `if`. It gets another name if the model has a field called `if`.
func (t *table) ifName(who *caller.Caller, method guard.Method) string {
	name := ifArgument.Name
	for method == guard.Update && t.Columns.Aliased(name) != nil && t.writable(who, method).Aliased(name) != nil {
		name += "_"
	}
	return name
}

func (t *table) withIf(arguments input.Fields, who *caller.Caller, method guard.Method) input.Fields {
	argument := ifArgument
	argument.Name = t.ifName(who, method)
	return append(arguments, &argument)
}

// checkIf fails with a conflict if the call's row no longer matches its condition. The condition is about one row that the
// caller may read, so it may name any field, and not only the queryFields.
func (t *table) checkIf(ctx context.Context, call *action.Call, method guard.Method, from db.Reader) error {
	name := t.ifName(call.Caller, method)
	condition, _ := call.Params.Get(name).(value.Object)
	if len(condition) == 0 {
		return nil
	}
	key, err := t.Guard.ParseKey(t.idOf(call))
	if err != nil {
		return err
	}
	widened, byAnyField := *t, *t.Model
	widened.Model, byAnyField.QueryFields = &byAnyField, t.Columns
	var problems faults
	row := t.Guard.Lookup(call.Caller, method, key).Shielded()
	matching := widened.filtered(call.Caller, row, withEmptyAsValue(condition), &problems)
	if problems != nil {
		return problems.renamed(filterArgument.Name, name).err()
	}
	if matches, err := hasRows(ctx, from, matching); matches || err != nil {
		return err
	}
	if exists, err := hasRows(ctx, from, row); err != nil {
		return err
	} else if !exists {
		return t.Guard.NotFound(method, key)
	}
	return fault.New(fault.Conflict, "This %s does not match the condition in %q. Nothing was written. Read it again.", t.Name, name)
}

// withEmptyAsValue keeps a filter from taking "" as unset, which would let a write through without its condition.
func withEmptyAsValue(condition value.Object) value.Object {
	exact := slices.Clone(condition)
	for i, term := range exact {
		if term.Value == value.Text("") {
			exact[i].Value = value.Object{{Name: "$eq", Value: term.Value}}
		}
	}
	return exact
}

func hasRows(ctx context.Context, from db.Reader, relation guard.Relation) (bool, error) {
	row, err := db.First(ctx, from, db.Format("SELECT 1 AS found ? LIMIT 1", relation.From()))
	return row != nil, err
}

// renamed reports the errors of one argument under the name of another.
func (f faults) renamed(from, to string) faults {
	renamed := slices.Clone(f)
	for i, about := range renamed {
		if rest, found := strings.CutPrefix(about.Name, from); found {
			renamed[i].Name = to + rest
		}
	}
	return renamed
}
