package crud

import (
	"context"
	"slices"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/declare/model"
	"github.com/tranquil/tranquil/internal/input"
	"github.com/tranquil/tranquil/internal/value"
)

// describeTool builds the tool describe, which shows the fields and arguments that each model's own tools would have listed.
func describeTool(c choice) *action.Action {
	tool := &action.Action{
		Name: "describe", Kind: action.Tool, Pos: c.tables[0].Pos, Method: "describe", ReadOnly: true, Idempotent: true,
		Description: "List the models that you may use, with their fields and references. Given one, also give its methods' arguments.",
		Gate:        c.gate,
		Facts:       action.Facts{Origin: action.FromModel, Access: "the rules of any model"},
		Run: action.Simple(func(_ context.Context, call *action.Call, dst []byte) ([]byte, error) {
			if t := c.byName[call.Params.Text("model")]; t != nil {
				return value.AppendJSON(dst, t.describe(call.Caller, c.usable(t, call.Caller))), nil
			}
			return value.AppendJSON(dst, c.overview(call.Caller)), nil
		}),
	}
	c.setInput(tool, false, nil)
	return tool
}

// maxOverview is the most bytes that an agent should have to read before it has chosen a model.
const maxOverview = 32 << 10

// overview leaves out the methods, since each tool's schema lists its models.
func (c choice) overview(who *caller.Caller) value.Object {
	headings, outlines := value.List{}, value.List{}
	for _, t := range c.tables {
		if c.offers(t, who) {
			headings, outlines = append(headings, t.heading()), append(outlines, t.outline(who))
		}
	}
	whole := value.Object{{Name: "models", Value: outlines}}
	if len(value.AppendJSON(nil, whole)) <= min(maxOverview, c.tables[0].env.Limits.BytesFor(who)) {
		return whole
	}
	return value.Object{{Name: "models", Value: headings}, {Name: "note", Value: value.Text("Name a model to see its fields.")}}
}

func (t *table) heading() value.Object {
	heading := value.Object{{Name: "model", Value: value.Text(t.Name)}}
	if t.Description != "" {
		heading.Set("description", value.Text(t.Description))
	}
	return heading
}

// outline is the heading with the fields, each with its type and the model to which it refers.
func (t *table) outline(who *caller.Caller) value.Object {
	var types value.Object
	references := t.followable(who, t, guard.Relation{Columns: t.Guard.Columns(who)}, nil)
	for _, f := range t.readable(who) {
		description := f.describe()
		if reference := model.PathNamed(references, f.alias); reference != nil {
			description += "; refers to " + reference.Target.Name
		}
		types = append(types, value.Member{Name: f.alias, Value: value.Text(description)})
	}
	outline := append(t.heading(), value.Member{Name: "fields", Value: types})
	if within := t.searchable(who); len(within) > 0 && slices.Contains(t.Tools, guard.List) {
		outline.Set(searchArgument.Name, value.Text(newSearch(t.dialect, t.Guard.Table, within).describe()))
	}
	return outline
}

func (t *table) describe(who *caller.Caller, methods []guard.Method) value.Object {
	var arguments value.Object
	for _, method := range methods {
		own := withIDsAsText(method, t.actions[method].Input(who).For(who))
		arguments.Set(string(method), inCompactForm(method, own, t.ifName(who, method)).Schema())
	}
	return append(t.outline(who), value.Member{Name: "methods", Value: arguments})
}

// withIDsAsText gives id and ids the type that they have in the compact tools, which must take the key of any model.
func withIDsAsText(method guard.Method, own input.Fields) input.Fields {
	asText := func(id *input.Field) *input.Field {
		text := &input.Field{Name: id.Name, Type: input.String, Required: id.Required, Description: id.Description}
		if id.Type == input.Object {
			text.Description = "A JSON object of " + listed(id.Fields.Names()) + "."
		}
		return text
	}
	arguments := slices.Clone(own)
	for i, f := range own {
		switch {
		case compactArguments[method].Find(f.Name) == nil:
		case f.Name == anyID.Name:
			arguments[i] = asText(f)
		case f.Name == idsArgument.Name:
			ids := *f
			ids.Items, arguments[i] = asText(f.Items), &ids
		}
	}
	return arguments
}

// inCompactForm moves a write's fields into values.
func inCompactForm(method guard.Method, own input.Fields, ifName string) (arguments input.Fields) {
	if !nestsValues(method) {
		return own
	}
	written := &input.Field{Name: valuesArgument.Name, Type: input.Object}
	for _, f := range own {
		switch {
		case method == guard.Update && f.Name == ifName:
			arguments = append(arguments, &ifArgument)
		case isListOfNames(f.Name), method == guard.Update && f.Name == anyID.Name:
			arguments = append(arguments, f)
		default:
			written.Fields = append(written.Fields, f)
		}
	}
	return append(arguments, written)
}
