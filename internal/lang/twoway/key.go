package twoway

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tranquil/tranquil/internal/lang/expr"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/value"
)

// key identifies the loop's variable in the keys of operands.
func (n *loop) key() string {
	if n.over == nil {
		return ""
	}
	return n.variable + " in(" + n.over.key + ")"
}

func (p *parser) loopOf(name string) *loop {
	if i := slices.IndexFunc(p.loops, func(n *loop) bool { return n.variable == name }); i >= 0 {
		return p.loops[i]
	}
	return nil
}

// definitionOf parses the expression of a `params:` entry. It returns nil if there is no source.
func definitionOf(entry *expr.Embedded) expr.Node {
	definition, _ := expr.Parse(entry.Expr.Source(), new(lint.Findings))
	return definition
}

// keyOf returns a canonical form of an expression, which is the same for aliases such as id and params.id.
func (p *parser) keyOf(root expr.Node) string {
	var key strings.Builder
	expr.Walk(root, func(node expr.Node) {
		switch n := node.(type) {
		case *expr.Embedded:
			if definition := definitionOf(n); definition != nil {
				key.WriteString(p.keyOf(definition))
			} else {
				fmt.Fprintf(&key, " %p", n.Expr)
			}
		case *expr.Name:
			key.WriteString(" " + p.keyOfName(n.Name))
		case *expr.Literal:
			fmt.Fprintf(&key, " %T%q", n.Value, value.String(n.Value))
		case *expr.Member:
			key.WriteString(" ." + strconv.Quote(n.Name))
		case *expr.Binary:
			fmt.Fprintf(&key, " %s", n.Op)
		case *expr.Unary:
			fmt.Fprintf(&key, " unary%s", n.Op)
		case *expr.List:
			fmt.Fprintf(&key, " [%d]", len(n.Items))
		default:
			fmt.Fprintf(&key, " %T", n)
		}
	})
	return key.String()
}

func (p *parser) keyOfName(name string) string {
	switch enclosing := p.loopOf(name); {
	case enclosing != nil:
		return enclosing.key()
	case isInputs(name):
		return "params"
	default:
		return name
	}
}

func (p *parser) presenceOf(node expr.Node) presence {
	switch n := node.(type) {
	case *expr.Embedded:
		return p.presenceOf(definitionOf(n))
	case *expr.Literal:
		if n.Value != nil {
			return always
		}
	case *expr.Member:
		if root, isName := n.Of.(*expr.Name); isName && p.keyOfName(root.Name) == "params" {
			if slices.Contains(p.scope.Optional, n.Name) {
				return optional
			}
			return always
		}
	case *expr.Binary:
		if n.Op == expr.Coalesce {
			return max(p.presenceOf(n.Left), p.presenceOf(n.Right))
		}
		return always
	case *expr.Unary, *expr.List:
		return always
	}
	return unsure
}

func (p *parser) inputOf(node expr.Node) string {
	switch n := node.(type) {
	case *expr.Embedded:
		return p.inputOf(definitionOf(n))
	case *expr.Name:
		if enclosing := p.loopOf(n.Name); enclosing != nil && enclosing.over != nil {
			return enclosing.over.input
		}
	case *expr.Member:
		if root, isName := n.Of.(*expr.Name); isName && p.keyOfName(root.Name) == "params" {
			return n.Name
		} else if whole := p.inputOf(n.Of); whole != "" {
			return whole + "." + n.Name
		}
	case *expr.Index:
		return p.inputOf(n.Of)
	case *expr.Binary:
		if n.Op == expr.Coalesce {
			return cmp.Or(p.inputOf(n.Left), p.inputOf(n.Right))
		}
	case *expr.Conditional:
		return cmp.Or(p.inputOf(n.Then), p.inputOf(n.Else))
	}
	return ""
}
