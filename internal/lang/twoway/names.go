package twoway

import (
	"maps"
	"regexp"
	"slices"

	"github.com/tranquil/tranquil/internal/lang/expr"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// reserved are the root names that an input cannot shadow in root.member, even if the member does not exist.
var reserved = []string{"principal", "tenant", "session", "request", "params"}

func isInputs(root string) bool { return root == "params" || root == "query" || root == "body" }

// expression compiles what a bind or directive holds. It is nil after an error.
func (p *parser) expression(source lint.Text) *operand {
	return p.compile(p.resolved(source), source, p.findings)
}

// resolved parses an expression and resolves its bare names. It is nil after an error.
func (p *parser) resolved(source lint.Text) expr.Node {
	errorsBefore := p.findings.Errors()
	// A name alone may hold what an expression cannot, such as a hyphen.
	var root expr.Node = &expr.Name{Name: source.Value}
	if !slices.Contains(p.knownNames(), source.Value) {
		root, _ = expr.Parse(source, p.findings)
	}
	if root != nil {
		root = expr.Rewrite(root, func(n expr.Node) expr.Node { return p.resolve(n, source) })
	}
	if p.findings.Errors() > errorsBefore {
		return nil
	}
	return root
}

func (p *parser) compile(root expr.Node, source lint.Text, findings *lint.Findings) *operand {
	if root == nil {
		return nil
	}
	compiled := expr.CompileNode(root, source, value.ObjectOf(slices.Concat(p.variables, p.scope.Names.Fields)...), findings)
	if compiled == nil {
		return nil
	}
	if findings == p.findings { // not when part compiles a subexpression again
		p.expressions = append(p.expressions, compiled)
	}
	return &operand{Expr: compiled, key: p.keyOf(root), presence: p.presenceOf(root), input: p.inputOf(root)}
}

func (p *parser) inputs() value.Type {
	inputs, _ := p.scope.Names.Field("params")
	return inputs
}

func (p *parser) knownNames() []string {
	return slices.Concat(value.ObjectOf(p.variables...).FieldNames(), slices.Sorted(maps.Keys(p.scope.Params)),
		p.inputs().FieldNames(), p.scope.Names.FieldNames())
}

// bindLike matches a bind, and other tools' forms of one, such as {{name}} and ${name}. Its group is the first name.
var bindLike = regexp.MustCompile(`(?:/\*|\{\{|[$#]\{)\s*([\w-]+)[\w.]*\s*(?:\*/|\}\}?)`)

// checkQuotedBinds reports a bind inside a string, as in LIKE '%/* name */%', which would run and silently match
// nothing.
func (p *parser) checkQuotedBinds(quoted lex.Token) {
	for _, at := range bindLike.FindAllStringSubmatchIndex(quoted.Text, -1) {
		if name := quoted.Text[at[2]:at[3]]; slices.Contains(p.knownNames(), name) {
			p.errorf(quoted.Offset+at[0], codeQuotedBind,
				"%s is inside a string, so it binds nothing", quoted.Text[at[0]:at[1]]).
				Hintf("bind outside the quotes, as in '%%' || /* name */ 'a' || '%%'; to keep it as text, split the string with ||")
		}
	}
}

func (p *parser) isReserved(n expr.Node) bool {
	name, isName := n.(*expr.Name)
	return isName && slices.Contains(reserved, name.Name) && slices.Contains(p.scope.Names.FieldNames(), name.Name)
}

// resolve resolves a bare name: to a loop's variable, else a `params:` entry, else an input. A member of a root name is
// left alone, so that an input called tenant cannot pose as tenant.id.
func (p *parser) resolve(n expr.Node, source lint.Text) expr.Node {
	switch n := n.(type) {
	case *expr.Member:
		if of, isName := n.Of.(*expr.Name); isName {
			root, _ := p.scope.Names.Field(of.Name)
			if _, isMember := root.Field(n.Name); isMember || p.isReserved(of) {
				return n
			}
		}
	case *expr.Index:
		if p.isReserved(n.Of) {
			return &expr.Index{
				At: n.At, Of: n.Of, Index: expr.Rewrite(n.Index, func(n expr.Node) expr.Node { return p.resolve(n, source) }),
			}
		}
	case *expr.Name:
		known := p.knownNames()
		switch _, isInput := p.inputs().Field(n.Name); {
		case slices.Contains(known[:len(p.variables)], n.Name):
		case p.scope.Params[n.Name] != nil:
			return &expr.Embedded{At: n.At, Expr: p.scope.Params[n.Name]}
		case isInput:
			return &expr.Member{At: n.At, Of: &expr.Name{At: n.At, Name: "params"}, Name: n.Name}
		case !slices.Contains(known, n.Name):
			p.findings.Errorf(source.At(n.Offset()), codeUnknownName, "%q is not an input, a params entry or any other name here", n.Name).
				Suggest(n.Name, known)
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
