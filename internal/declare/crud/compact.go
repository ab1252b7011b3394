package crud

import (
	"context"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/input"
	"github.com/tranquil/tranquil/internal/value"
)

var (
	anyID = input.Field{Name: "id", Type: input.String, Required: true,
		Description: `The row's key as text, as in "7". One of several fields is a JSON object.`}
	valuesArgument = input.Field{Name: "values", Type: input.Object, Open: true,
		Description: "The fields to write, as describe gives them."}

	// compactArguments are the arguments of each method that are the same for every model.
	compactArguments = map[guard.Method]input.Fields{
		guard.List: {
			&filterArgument, &searchArgument, &sortArgument, &limitArgument, &pageArgument, &afterArgument,
			&fieldsArgument, &populateArgument,
		},
		guard.Read:   {&anyID, &fieldsArgument, &populateArgument},
		guard.Create: {&valuesArgument, &setEmptyArgument},
		guard.Update: {&anyID, &valuesArgument, &setEmptyArgument, &clearArgument, &ifArgument},
		guard.Delete: {&anyID, &ifArgument},
		guard.Aggregate: {
			&filterArgument, &groupByArgument, &metricsArgument,
			&havingArgument, &groupSortArgument, &groupLimitArgument, &timeZoneArgument,
		},

		guard.CreateMany: {&rowsArgument},
		guard.UpdateMany: {&idsArgument, &selectorArgument, &expectArgument, &valuesArgument, &setEmptyArgument, &clearArgument},
		guard.DeleteMany: {&idsArgument, &selectorArgument, &expectArgument},
	}
)

// compactTools gives one tool for each method that any model publishes, and describe.
func compactTools(tables []*table) (tools []*action.Action) {
	for _, method := range guard.AllMethods {
		publishing := slices.DeleteFunc(slices.Clone(tables), func(t *table) bool { return !slices.Contains(t.Tools, method) })
		if len(publishing) > 0 {
			tools = append(tools, dispatcher{newChoice(publishing, method), method}.tool())
		}
	}
	if tools == nil {
		return nil
	}
	publishing := slices.DeleteFunc(slices.Clone(tables), func(t *table) bool { return len(t.Tools) == 0 })
	return append(tools, describeTool(newChoice(publishing, guard.AllMethods...)))
}

// choice is the models and methods among which the caller of a compact tool can choose.
type choice struct {
	tables  []*table
	byName  map[string]*table
	methods []guard.Method
}

func newChoice(tables []*table, methods ...guard.Method) choice {
	c := choice{tables: tables, byName: make(map[string]*table, len(tables)), methods: methods}
	for _, t := range tables {
		c.byName[t.Name] = t
	}
	return c
}

func (c choice) permits(t *table, who *caller.Caller, method guard.Method) bool {
	return slices.Contains(c.methods, method) && t.Guard.Gate(who, method) == nil
}

// usable lists the methods of one model that a caller may use.
func (c choice) usable(t *table, who *caller.Caller) []guard.Method {
	return slices.DeleteFunc(slices.Clone(t.Tools), func(method guard.Method) bool { return !c.permits(t, who, method) })
}

func (c choice) offers(t *table, who *caller.Caller) bool {
	return slices.ContainsFunc(t.Tools, func(method guard.Method) bool { return c.permits(t, who, method) })
}

func (c choice) gate(who *caller.Caller) error {
	switch {
	case slices.ContainsFunc(c.tables, func(t *table) bool { return c.offers(t, who) }):
		return nil
	case who.IsAnonymous():
		return fault.SignInRequired()
	default:
		return fault.Denied("the rules of any model")
	}
}

// setInput gives a tool the argument model, before the others. A call that names a usable model is checked against that one
// alone, so that it does not ask the rules of them all.
func (c choice) setInput(tool *action.Action, required bool, others input.Fields) {
	among := func(tables []*table, who *caller.Caller) input.Fields {
		model := &input.Field{Name: "model", Type: input.String, Required: required}
		for _, t := range tables {
			if c.offers(t, who) {
				model.Enum = append(model.Enum, value.Text(t.Name))
			}
		}
		return append(input.Fields{model}, others...)
	}
	tool.Input = func(who *caller.Caller) input.Fields { return among(c.tables, who) }
	tool.InputOfCall = func(call *action.Call) input.Fields {
		if t := c.byName[call.Arguments.Text("model")]; t != nil && c.offers(t, call.Caller) {
			return among([]*table{t}, call.Caller)
		}
		return among(c.tables, call.Caller)
	}
}

// dispatcher hands a call to the action of the model that it names, which checks the other arguments.
type dispatcher struct {
	choice
	method guard.Method
}

var ofAnyModel = strings.NewReplacer("%s rows", "rows of a model", "%s", "row of a model")

func (d dispatcher) tool() *action.Action {
	tool := annotated(d.method)
	tool.Name, tool.Kind, tool.Pos = string(d.method), action.Tool, d.tables[0].Pos
	tool.Description = ofAnyModel.Replace(behaviours[d.method].summary) + " Call describe first for a model's fields."
	tool.Gate, tool.Rewrite, tool.Run = d.gate, d.rewrite, d.run
	d.setInput(tool, true, compactArguments[d.method])
	tool.Output = func(who *caller.Caller) input.Fields {
		if slices.ContainsFunc(d.tables, func(t *table) bool { return t.shaper(who) != nil }) {
			return nil
		}
		return resultOf(d.method, objectOf(nil))
	}
	tool.Facts = action.Facts{Origin: action.FromModel, Access: "the rules of the model that is named", Explain: d.explain}
	for _, t := range d.tables {
		own := t.actions[d.method]
		tool.Facts.Delegates = append(tool.Facts.Delegates, own)
		tool.Idempotent, tool.MayAsk = tool.Idempotent && own.Idempotent, tool.MayAsk || own.MayAsk
		if own.Facts.Confirm != "" {
			tool.Facts.Confirm = "as the model that is named says"
		}
		tool.Facts.Sources = append(tool.Facts.Sources, own.Facts.Sources...)
		tool.Facts.Uses = append(tool.Facts.Uses, own.Facts.Uses...)
		tool.Facts.Writes = append(tool.Facts.Writes, own.Facts.Writes...)
		for _, name := range own.Facts.Reads {
			tool.Facts.Read(name)
		}
		tool.Facts.Follows = append(tool.Facts.Follows, own.Facts.Follows...)
	}
	tool.Facts.Follows = slices.Compact(slices.Sorted(slices.Values(tool.Facts.Follows)))
	return tool
}

// rewrite refuses a caller whom the model's own tool would refuse. It keeps only the required arguments, because that tool
// checks the rest.
func (d dispatcher) rewrite(call *action.Call) (value.Object, error) {
	if t := d.byName[call.Arguments.Text("model")]; t != nil {
		call.Model = t.Name
		if err := t.Guard.Gate(call.Caller, d.method); err != nil {
			return nil, err
		}
	}
	required := value.Object{{Name: "model", Value: call.Arguments.Get("model")}}
	if id := call.Arguments.Get("id"); id != nil && compactArguments[d.method].Find(anyID.Name) != nil {
		required.Set("id", value.Text(value.String(id)))
	}
	if d.method == guard.CreateMany && call.Arguments.Get(rowsArgument.Name) != nil {
		required.Set(rowsArgument.Name, value.List{})
	}
	return required, nil
}

func (d dispatcher) run(ctx context.Context, call *action.Call, dst []byte) (_ action.Outcome, err error) {
	t := d.byName[call.Params.Text("model")]
	target, inner := t.actions[d.method], *call
	if inner.Arguments, err = d.argumentsFor(call.Arguments, t.ifName(call.Caller, d.method)); err != nil {
		return action.Outcome{}, err
	}
	if err := action.Bind(target, &inner); err != nil {
		return action.Outcome{}, err
	}
	return target.Run(ctx, &inner, dst)
}

// argumentsFor converts the arguments to those of the model's own tool. It drops the options that were left unset, since that
// tool may not have them. ifName is what that tool calls the argument if.
func (d dispatcher) argumentsFor(sent value.Object, ifName string) (value.Object, error) {
	shown := compactArguments[d.method]
	arguments := slices.DeleteFunc(sent.Without("model"), func(argument value.Member) bool {
		option, text := shown.Find(argument.Name), value.String(argument.Value)
		if option == nil || option.Required {
			return false
		}
		return text == "" || option.Type == input.Array && text == "[]" || option.Type == input.Object && text == "{}"
	})
	if !nestsValues(d.method) {
		return arguments, nil
	}
	if i := slices.Index(arguments.Names(), ifArgument.Name); i >= 0 {
		arguments[i].Name = ifName
	}
	written, err := value.Convert(arguments.Get(valuesArgument.Name), value.KindObject.Type())
	if err != nil {
		return nil, fault.Invalid(fault.Field{Name: valuesArgument.Name, Message: err.Error()})
	}
	members, _ := written.(value.Object)
	arguments = arguments.Without(valuesArgument.Name)
	beside := make(map[string]bool, len(arguments))
	for _, argument := range arguments {
		beside[argument.Name] = true
	}
	for _, member := range members {
		if beside[member.Name] {
			return nil, fault.Invalid(fault.Field{Name: member.Name, Message: "is sent both in values and beside it"})
		}
	}
	return append(arguments, members...), nil
}

// nestsValues reports whether a compact tool takes in values the fields that a model's own tool takes as arguments.
func nestsValues(method guard.Method) bool { return method == guard.Create || method == guard.Update }

func (d dispatcher) explain(who *caller.Caller) (explained []action.Explanation) {
	for _, t := range d.tables {
		if !d.offers(t, who) {
			continue
		}
		for _, one := range t.explain(who, d.method) {
			one.Name = t.Name + " " + one.Name
			explained = append(explained, one)
		}
	}
	return explained
}
