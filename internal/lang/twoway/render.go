package twoway

import (
	"fmt"
	"slices"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/lang/expr"
	"github.com/tranquil/tranquil/internal/value"
)

const (
	// maxBinds is within every engine's limit, and leaves the guard room for its own.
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
			args[i] = argument(v, b.value.Type())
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

// argument binds a value as its declared type, or as its own where it is not of that kind.
func argument(v value.Value, declared value.Type) db.Arg {
	kind := value.KindOf(v)
	if v == nil || kind == declared.Kind || kind == value.KindText && (declared.Kind == value.KindUUID || declared.Kind == value.KindOpaque) {
		return db.Arg{Value: v, Type: declared}
	}
	if _, isNumber := v.(value.Number); isNumber {
		if whole, err := value.Convert(v, value.KindInt.Type()); err == nil {
			return db.Arg{Value: whole, Type: value.KindInt.Type()}
		}
	}
	return db.Arg{Value: v, Type: kind.Type()}
}

func bound(v value.Value, declared value.Type) db.SQL {
	return db.SQL{Text: db.Mark, Args: []db.Arg{argument(v, declared)}}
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
	out.Add(bound(v, n.value.Type()))
	return err
}

func (n *list) render(out *db.Builder, env expr.Env, _ BranchObserver) error {
	items, err := itemsOf(n.value, env)
	switch {
	case err != nil:
		return err
	case len(items) > 0:
		for i, item := range items {
			out.Raw([]string{"(", ", "}[min(i, 1)]).Add(bound(item, n.value.Type().ItemType()))
		}
		out.Raw(")")
	// SQL has no empty list. A test against null is always unknown, which IS then settles.
	case n.negated:
		out.Raw("(NULL) IS NOT FALSE ")
	default:
		out.Raw("(NULL) IS TRUE ")
	}
	return nil
}

// itemsOf evaluates a list. Null is an empty one.
func itemsOf(e *expr.Expr, env expr.Env) (value.List, error) {
	v, err := e.Eval(env)
	if err != nil {
		return nil, err
	}
	if v, err = value.Convert(v, value.KindList.Type()); err != nil {
		return nil, fault.New(fault.InvalidArguments, "%s must be an array.", e.Source().Value)
	}
	items, _ := v.(value.List)
	if len(items) > maxBinds {
		return nil, errTooLong
	}
	return items, nil
}

func (n *choice) render(out *db.Builder, env expr.Env, observer BranchObserver) error {
	for _, way := range n.arms {
		if way.when != nil {
			if holds, err := way.when.Holds(env); err != nil {
				return err
			} else if !holds {
				continue
			}
		}
		if observer != nil {
			observer.TookBranch(way.pos)
		}
		defer out.Raw(" ")
		return renderAll(way.nodes, out.Raw(" "), env, observer)
	}
	return nil
}

func (n *loop) render(out *db.Builder, env expr.Env, observer BranchObserver) error {
	items, err := itemsOf(n.over, env)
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
		v, err := h.value.Eval(env)
		if v == nil || err != nil {
			return err
		}
		if !slices.Contains(h.value.Type().Labels, value.String(v)) {
			return fmt.Errorf("%s: the value to paste is not one of the enum's", h.value.Source().Pos)
		}
		sql += value.String(v) + n.texts[i+1]
	}
	out.Raw(sql + " ")
	return nil
}
