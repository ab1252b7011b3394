package twoway

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/lang/expr"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

const (
	// maxBinds is within every engine's limit, with room for the values that access rules add.
	maxBinds = 30_000
	// maxText stops loops within loops from filling memory.
	maxText = 4 << 20
)

var errTooLong = fault.New(fault.InvalidArguments, "The lists are too long: one statement takes at most %d values.", maxBinds)

// Render gives the statement for one call.
func (t *Template) Render(env expr.Env) (db.SQL, error) {
	if t.fixed != "" {
		args := make([]db.Arg, len(t.binds))
		for i, b := range t.binds {
			v, err := b.value.Eval(env)
			if err != nil {
				return db.SQL{}, err
			}
			args[i] = b.value.argument(v, env)
		}
		return db.SQL{Text: t.fixed, Args: args}, nil
	}
	var out db.Builder
	observer, _ := env.(BranchObserver)
	err := renderAll(t.nodes, &out, env, observer)
	if err == nil && len(out.SQL().Args) > maxBinds {
		err = errTooLong
	}
	return out.SQL(), err
}

// argument binds a value as its declared type, or as its own type if it is of another kind.
func argument(v value.Value, declared value.Type) db.Arg {
	kind := value.KindOf(v)
	travelsAsText := kind == value.KindText && (declared.Kind == value.KindUUID || declared.Kind == value.KindOpaque)
	if v == nil || kind == declared.Kind || travelsAsText {
		return db.Arg{Value: v, Type: declared}
	}
	if _, isNumber := v.(value.Number); isNumber {
		if whole, err := value.Convert(v, value.KindInt.Type()); err == nil {
			return db.Arg{Value: whole, Type: value.KindInt.Type()}
		}
	}
	return db.Arg{Value: v, Type: kind.Type()}
}

// argument binds the operand's value. The present time is no input, even where it stands in for one.
func (o *operand) argument(v value.Value, env expr.Env) db.Arg {
	arg := argument(v, o.Type())
	arg.Input = o.input
	if at, isTime := v.(value.Time); isTime && o.input != "" {
		if now, isKnown := env.Lookup("now").(value.Time); isKnown && at.At.Equal(now.At) {
			arg.Input = ""
		}
	}
	return arg
}

func bound(v value.Value, declared value.Type) db.SQL {
	return db.SQL{Text: lex.Mark, Args: []db.Arg{argument(v, declared)}}
}

func renderAll(nodes []node, out *db.Builder, env expr.Env, observer BranchObserver) error {
	for _, n := range nodes {
		if err := n.render(out, env, observer); err != nil {
			return err
		}
	}
	if out.Len() > maxText {
		return errTooLong
	}
	return nil
}

func (n *text) render(out *db.Builder, _ expr.Env, _ BranchObserver) error {
	out.Raw(n.sql)
	return nil
}

func (n *bind) render(out *db.Builder, env expr.Env, _ BranchObserver) error {
	v, err := n.value.Eval(env)
	out.Add(db.SQL{Text: lex.Mark, Args: []db.Arg{n.value.argument(v, env)}})
	return err
}

func (n *array) render(out *db.Builder, env expr.Env, _ BranchObserver) error {
	v, err := n.value.Eval(env)
	if v == nil && err == nil {
		if at := placeAfter(out.SQL().Text, n.syntax); at.negated || at.inSubquery {
			return n.value.refuseAbsent()
		}
	}
	out.Add(bound(v, n.value.Type()))
	return err
}

func endsInNotIn(sql string, syntax lex.Syntax) bool {
	tokens := lex.Significant(sql, syntax)
	last := len(tokens) - 1
	return last > 0 && tokens[last-1].Is("NOT") && tokens[last].Is("IN")
}

func (n *list) render(out *db.Builder, env expr.Env, _ BranchObserver) error {
	items, isAbsent, err := itemsOf(n.value, env)
	switch {
	case isAbsent && n.absence == AbsentIsRefused && !placeAfter(out.SQL().Text, n.syntax).narrowsOnly():
		return n.value.refuseAbsent()
	case isAbsent && n.absence != AbsentIsEmpty:
		items = value.List{nil}
	}
	if len(items) == 0 {
		out.Raw(n.empty(out.SQL().Text))
		return err
	}
	separator := "("
	for _, item := range items {
		if _, isJSON := item.(value.JSON); isJSON { // an array with no declared items
			item, _ = value.Parse(value.AppendJSON(nil, item))
		}
		out.Raw(separator).Add(bound(item, n.itemType()))
		separator = ", "
	}
	out.Raw(")")
	return nil
}

func (n *list) itemType() value.Type {
	if item := n.value.Type().ItemType(); item.Kind != value.KindJSON {
		return item
	}
	return value.Type{}
}

// empty returns the SQL for an empty list, given the SQL before it. Standard SQL has no empty list, so it writes (NULL),
// which makes the test null, and an IS that turns that into false for IN and true for NOT IN.
func (n *list) empty(before string) string {
	switch {
	case n.syntax.EmptyLists:
		return "()"
	case endsInNotIn(before, n.syntax):
		return "(NULL) IS NOT FALSE "
	default:
		return "(NULL) IS TRUE "
	}
}

// refuse reports an invalid argument, or an internal fault if the value cannot have come from the arguments.
func (o *operand) refuse(problem string) error {
	name := o.Source().Value
	fromCaller := func(root string) bool { return isInputs(root) || !slices.Contains(reserved, root) }
	if len(o.Roots()) > 0 && !slices.ContainsFunc(o.Roots(), fromCaller) {
		return fault.From(fmt.Errorf("%s: %s %s", o.Source().Pos, name, problem))
	}
	if root, member, found := strings.Cut(name, "."); found && isInputs(root) {
		name = member
	}
	return fault.Invalid(fault.Field{Name: name, Message: problem})
}

// itemsOf evaluates a list. isAbsent reports that it is null.
func itemsOf(e *operand, env expr.Env) (items value.List, isAbsent bool, err error) {
	v, err := e.Eval(env)
	if err != nil {
		return nil, false, err
	}
	if v, err = value.Convert(v, value.KindList.Type()); err != nil {
		return nil, false, e.refuse("must be an array")
	}
	items, isList := v.(value.List)
	if len(items) > maxBinds {
		return nil, false, errTooLong
	}
	return items, !isList, nil
}

func (n *choice) render(out *db.Builder, env expr.Env, observer BranchObserver) error {
	for _, branch := range n.arms {
		if branch.when != nil {
			if holds, err := branch.when.Holds(env); err != nil {
				return err
			} else if !holds {
				continue
			}
		}
		if observer != nil {
			observer.TookBranch(branch.pos)
		}
		defer out.Raw(" ")
		return renderAll(branch.nodes, out.Raw(" "), env, observer)
	}
	return nil
}

func (n *loop) render(out *db.Builder, env expr.Env, observer BranchObserver) error {
	items, isAbsent, err := itemsOf(n.over, env)
	switch {
	case err == nil && len(items) == 0 && n.needed:
		return n.over.refuse("must have at least one item")
	case isAbsent && n.absence == AbsentIsRefused:
		return n.over.refuseAbsent()
	}
	inner := &withVariable{Env: env, name: n.variable}
	for i := 0; i < len(items) && err == nil; i++ {
		if i > 0 {
			out.Raw(" " + n.separator)
		}
		inner.value = items[i]
		err = renderAll(n.nodes, out.Raw(" "), inner, observer)
	}
	out.Raw(" ")
	return err
}

func (n *paste) render(out *db.Builder, env expr.Env, _ BranchObserver) error {
	sql := n.texts[0]
	out.Raw(" ")
	for i, h := range n.holes {
		v, err := h.Eval(env)
		switch labels := h.Type().Labels; {
		case err == nil && v == nil && !n.mayOmit(h):
			return h.refuse("is required")
		case err != nil || v == nil:
			return err
		case !slices.Contains(labels, value.String(v)):
			return h.refuse("must be one of " + strings.Join(labels, ", "))
		}
		sql += value.String(v) + n.texts[i+1]
	}
	out.Raw(sql + " ")
	return nil
}
