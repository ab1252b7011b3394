package step

import (
	"slices"

	"github.com/tranquil/tranquil/internal/lang/expr"
	"github.com/tranquil/tranquil/internal/lint"
)

const codeAlwaysTrue lint.Code = "TQL-STEP-1007" // (warning) a condition tests a count or a source's rows, which are true even when 0 or empty

// Condition is Expr for a `when` or a `rule`. Only null and false are false, so `!order.rowCount`
// would never hold, and would switch its check off.
func (c *Compiler) Condition(source lint.Text) *expr.Expr {
	compiled := c.Expr(source)
	if compiled != nil {
		root, _ := expr.Parse(source, new(lint.Findings)) // it has compiled
		c.checkTested(root, source)
	}
	return compiled
}

func (c *Compiler) checkTested(node expr.Node, source lint.Text) {
	switch n := node.(type) {
	case *expr.Unary:
		c.checkTested(n.Operand, source)
	case *expr.Binary:
		if n.Op == expr.And || n.Op == expr.Or {
			c.checkTested(n.Left, source)
			c.checkTested(n.Right, source)
		}
	case *expr.Member:
		if slices.Contains([]string{"rows", "rowCount", affectedRows.Name}, n.Name) && isResult(n.Of) {
			c.Findings.Warnf(source.At(n.Offset()), codeAlwaysTrue, "%s is always true here: only null and false are false", n.Name).
				Hintf("compare a count, as in order.rowCount == 0")
		}
	}
}

// isResult reports whether a node names a source or a step.
func isResult(node expr.Node) bool {
	switch n := node.(type) {
	case *expr.Name:
		return !slices.Contains(paramsNames, n.Name) && n.Name != "reply"
	case *expr.Member:
		of, isName := n.Of.(*expr.Name)
		return isName && of.Name == "steps"
	default:
		return false
	}
}
