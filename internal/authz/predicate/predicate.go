// Package predicate represents a condition on rows as a tree. Access rules, the access model and callers' filters all
// build one. The constructors fold constants as they go, so a predicate that depends on no row is plainly Allow or Deny,
// and needs no query. What remains can be printed as SQL, shown to a person, or asked about its structure.
//
// As in a WHERE clause, a predicate holds only where its SQL is true: null counts as not holding. The operands at the
// leaves are SQL expressions, in which every value is bound.
package predicate

import (
	"context"
	"regexp"
	"slices"

	"github.com/tranquil/tranquil/internal/db"
)

// Predicate is an immutable condition. The zero value is Deny.
type Predicate struct{ node node }

// node is one of the types that embed isNode, or nil for Deny.
type node interface{ sealed() }

type isNode struct{}

func (isNode) sealed() {}

type (
	always struct{ isNode }
	maybe  struct {
		isNode
		dependsOn string
	}
	and struct {
		isNode
		left, right Predicate
	}
	or struct {
		isNode
		left, right Predicate
	}
	andThen struct {
		isNode
		first, second Predicate
	}
	notTrue struct {
		isNode
		operand Predicate
	}
	isFalse struct {
		isNode
		operand Predicate
	}
)

// Allow holds for every row.
func Allow() Predicate { return Predicate{always{}} }

// Deny holds for no row.
func Deny() Predicate { return Predicate{} }

// If is Allow or Deny.
func If(allowed bool) Predicate {
	if allowed {
		return Allow()
	}
	return Deny()
}

// Maybe stands for a condition that was left unevaluated, when the question is what a caller could ever do. It is neither
// Allow nor Deny, and its SQL is NULL. dependsOn tells a person what would decide it.
func Maybe(dependsOn string) Predicate { return Predicate{&maybe{dependsOn: dependsOn}} }

// IsAllow reports whether the predicate holds whatever the rows.
func (p Predicate) IsAllow() bool {
	_, allows := p.node.(always)
	return allows
}

// IsDeny reports whether the predicate fails whatever the rows.
func (p Predicate) IsDeny() bool { return p.node == nil }

func (p Predicate) isConstant() bool { return p.IsAllow() || p.IsDeny() }

// And holds where both do.
func (p Predicate) And(other Predicate) Predicate {
	switch {
	case p.IsDeny() || other.IsAllow():
		return p
	case p.IsAllow() || other.IsDeny():
		return other
	default:
		return Predicate{&and{left: p, right: other}}
	}
}

// AndThen is And, except that the database evaluates other only on rows for which p holds, so that it cannot raise an
// error on the rest. No index can answer other.
func (p Predicate) AndThen(other Predicate) Predicate {
	if p.isConstant() || other.isConstant() {
		return p.And(other)
	}
	return Predicate{&and{left: p, right: Predicate{&andThen{first: p, second: other}}}}
}

// AndSafely is AndThen for the terms of other that can fail, and And for the rest, which an index can then answer.
func (p Predicate) AndSafely(other Predicate) Predicate {
	if !other.CanFail() {
		return p.And(other)
	}
	safe, fallible := other.split()
	return p.AndThen(fallible).And(safe)
}

// split divides the terms of a conjunction by whether they can fail.
func (p Predicate) split() (safe, fallible Predicate) {
	if n, isAnd := p.node.(*and); isAnd {
		safe, fallible = n.left.split()
		moreSafe, moreFallible := n.right.split()
		return safe.And(moreSafe), fallible.And(moreFallible)
	} else if p.CanFail() {
		return Allow(), p
	}
	return p, Allow()
}

// Pins reports whether an operand surely has one and the same value in all the rows for which the predicate holds.
func (p Predicate) Pins(operand db.SQL) bool {
	switch n := p.node.(type) {
	case *and:
		return n.left.Pins(operand) || n.right.Pins(operand)
	case *compare:
		return n.operator == Eq && n.left.Text == operand.Text && len(n.right.Args) > 0
	case *isNull:
		return !n.negated && n.operand.Text == operand.Text
	default:
		return false
	}
}

// CanFail reports whether some part of the predicate is Fallible.
func (p Predicate) CanFail() bool {
	switch n := p.node.(type) {
	case *and:
		return n.left.CanFail() || n.right.CanFail()
	case *or:
		return n.left.CanFail() || n.right.CanFail()
	case *andThen:
		return n.first.CanFail() || n.second.CanFail()
	case *notTrue:
		return n.operand.CanFail()
	case *isFalse:
		return n.operand.CanFail()
	case *overSubquery:
		return n.test.CanFail()
	case *leading:
		return n.test.CanFail()
	case *exists:
		return n.where.CanFail()
	case *inSelect:
		return slices.ContainsFunc(n.selects, func(s Select) bool { return s.Where.CanFail() })
	case *opaque:
		return n.canFail
	default:
		return false
	}
}

// Or holds where either does.
func (p Predicate) Or(other Predicate) Predicate {
	switch {
	case p.IsAllow() || other.IsDeny():
		return p
	case p.IsDeny() || other.IsAllow():
		return other
	default:
		return Predicate{&or{left: p, right: other}}
	}
}

// Not holds wherever p does not: where its SQL is false, and also where it is null.
func (p Predicate) Not() Predicate {
	switch p.node.(type) {
	case nil, always:
		return If(p.IsDeny())
	case *maybe:
		return p
	default:
		return Predicate{&notTrue{operand: p}}
	}
}

// False is SQL's NOT, which does not hold where p is null. Apply it only to a leaf: folding does not tell null from false.
func False(p Predicate) Predicate {
	if p.isConstant() {
		return p.Not()
	}
	return Predicate{&isFalse{operand: p}}
}

// HasSubquery reports whether the predicate's SQL may contain a subquery, which a planner can turn into a join.
func (p Predicate) HasSubquery() bool {
	switch n := p.node.(type) {
	case *and:
		return n.left.HasSubquery() || n.right.HasSubquery()
	case *or:
		return n.left.HasSubquery() || n.right.HasSubquery()
	case *andThen:
		return n.first.HasSubquery() || n.second.HasSubquery()
	case *notTrue:
		return n.operand.HasSubquery()
	case *isFalse:
		return n.operand.HasSubquery()
	case *leading:
		return n.test.HasSubquery()
	case *in:
		return n.dialect.Tolerance().ListsAreSubqueries
	case *opaque:
		return n.hasSubquery
	case *exists, *inSelect, *overSubquery:
		return true
	default:
		return false
	}
}

// BranchesOnSubquery reports whether a planner may find an OR in the predicate, of which some branch has a subquery.
func (p Predicate) BranchesOnSubquery() bool {
	switch n := p.node.(type) {
	case *and:
		return n.left.BranchesOnSubquery() || n.right.BranchesOnSubquery()
	case *or:
		return p.HasSubquery()
	case *leading:
		return n.test.BranchesOnSubquery()
	case *opaque, *overSubquery:
		return p.HasSubquery() && orWord.MatchString(p.SQL().Text)
	default:
		return false
	}
}

var orWord = regexp.MustCompile(`(?i)\bor\b`)

// Holds evaluates a predicate that refers to no outer row. Allow and Deny need no query.
func (p Predicate) Holds(ctx context.Context, from db.Reader) (bool, error) {
	if p.isConstant() {
		return p.IsAllow(), nil
	}
	row, err := db.First(ctx, from, db.Format("SELECT 1 WHERE ?", p.SQL()))
	return row != nil, err
}
