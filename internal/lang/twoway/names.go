package twoway

import (
	"maps"
	"slices"

	"github.com/tranquil/tranquil/internal/lang/expr"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/value"
)

// expression compiles what a bind or directive holds. It is nil after an error.
func (p *parser) expression(source lint.Text) *expr.Expr {
	root, ok := expr.Parse(source, p.findings)
	if !ok {
		return nil
	}
	errorsBefore := p.findings.Errors()
	root = expr.Rewrite(root, func(n expr.Node) expr.Node { return p.resolve(n, source) })
	if p.findings.Errors() > errorsBefore {
		return nil
	}
	compiled := expr.CompileNode(root, source, value.ObjectOf(slices.Concat(p.variables, p.scope.Names.Fields)...), p.findings)
	if compiled != nil {
		p.roots = append(p.roots, compiled.Roots()...)
	}
	return compiled
}

// resolve gives a bare name its meaning: a loop's variable, else a `params:` entry, else an input. A
// member of a root name keeps its own, so that an input called tenant cannot pose as tenant.id.
func (p *parser) resolve(n expr.Node, source lint.Text) expr.Node {
	switch n := n.(type) {
	case *expr.Member:
		if of, isName := n.Of.(*expr.Name); isName {
			root, _ := p.scope.Names.Field(of.Name)
			if _, isMember := root.Field(n.Name); isMember {
				return n
			}
		}
	case *expr.Name:
		inputs, _ := p.scope.Names.Field("params")
		known := slices.Concat(value.ObjectOf(p.variables...).FieldNames(), slices.Sorted(maps.Keys(p.scope.Params)), inputs.FieldNames(), p.scope.Names.FieldNames())
		switch _, isInput := inputs.Field(n.Name); {
		case slices.Contains(known[:len(p.variables)], n.Name):
		case p.scope.Params[n.Name] != nil:
			return &expr.Embedded{At: n.At, Expr: p.scope.Params[n.Name]}
		case isInput:
			return &expr.Member{At: n.At, Of: &expr.Name{At: n.At, Name: "params"}, Name: n.Name, Quoted: true}
		case !slices.Contains(known, n.Name):
			p.findings.Errorf(source.At(n.Offset()), codeUnknownName, "%q is not an input, a params entry or any other name here", n.Name).Suggest(n.Name, known)
		}
	}
	return nil
}

// withVariable is an Env inside a loop.
type withVariable struct {
	expr.Env
	name  string
	value value.Value
}

func (w *withVariable) Lookup(name string) value.Value {
	if name == w.name {
		return w.value
	}
	return w.Env.Lookup(name)
}
