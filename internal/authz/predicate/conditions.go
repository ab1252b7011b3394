package predicate

import (
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// Operator is a comparison operator, as SQL spells it.
type Operator string

// The operators.
const (
	Eq Operator = "="
	Ne Operator = "<>"
	Lt Operator = "<"
	Le Operator = "<="
	Gt Operator = ">"
	Ge Operator = ">="
)

// Select is the subquery SELECT Columns FROM From WHERE Where.
type Select struct {
	Columns, From db.SQL
	Where         Predicate
}

type (
	compare struct {
		isNode
		left, right db.SQL
		operator    Operator
	}
	isNull struct {
		isNode
		operand db.SQL
		negated bool
	}
	in struct {
		isNode
		dialect db.Dialect
		operand db.SQL
		of      value.Type
		items   value.List
	}
	oneOf struct {
		isNode
		operand db.SQL
		of      value.Type
		items   value.List
	}
	hasAll struct {
		isNode
		dialect db.Dialect
		array   db.SQL
		column  *db.Column
		items   value.List
	}
	exists struct {
		isNode
		from  db.SQL
		where Predicate
	}
	inSelect struct {
		isNode
		operand db.SQL
		selects []Select
	}
	overSubquery struct {
		isNode
		test Predicate
	}
	leading struct {
		isNode
		test   Predicate
		seldom db.SQL
	}
	opaque struct {
		isNode
		condition            db.SQL
		hasSubquery, canFail bool
	}
)

// Compare compares two expressions. It does not hold where either is null.
func Compare(left db.SQL, operator Operator, right db.SQL) Predicate {
	return Predicate{&compare{left: left, operator: operator, right: right}}
}

// IsNull holds where an expression is null.
func IsNull(operand db.SQL) Predicate { return Predicate{&isNull{operand: operand}} }

// IsNotNull holds where an expression has a value.
func IsNotNull(operand db.SQL) Predicate { return Predicate{&isNull{operand: operand, negated: true}} }

// In holds where an expression equals one of the items. They are bound as one list, so the SQL is the same for any number.
func In(dialect db.Dialect, operand db.SQL, of value.Type, items value.List) Predicate {
	if len(items) == 0 {
		return Deny()
	}
	return Predicate{&in{dialect: dialect, operand: operand, of: of, items: items}}
}

// OneOf is In for a few items, each bound separately. A planner that knows their number can reuse its plan.
func OneOf(operand db.SQL, of value.Type, items value.List) Predicate {
	if len(items) == 0 {
		return Deny()
	}
	return Predicate{&oneOf{operand: operand, of: of, items: items}}
}

// HasAll holds where an array or a JSON array contains each of the items.
func HasAll(dialect db.Dialect, array db.SQL, column *db.Column, items value.List) Predicate {
	return Predicate{&hasAll{dialect: dialect, array: array, column: column, items: items}}
}

// Exists holds if some row of a FROM clause passes where, which may refer to the outer row.
func Exists(from db.SQL, where Predicate) Predicate {
	if where.IsDeny() {
		return where
	}
	return Predicate{&exists{from: from, where: where}}
}

// InSelect holds where one of the subqueries returns the operand. There must be at least one.
func InSelect(operand db.SQL, selects ...Select) Predicate {
	return Predicate{&inSelect{operand: operand, selects: selects}}
}

// OverSubquery marks a test of which an operand is a scalar subquery, for HasSubquery to see.
func OverSubquery(test Predicate) Predicate {
	if test.isConstant() {
		return test
	}
	return Predicate{&overSubquery{test: test}}
}

// Leading is a test of a column from which the plan should start, unless much of the table passes it. For ORDER BY with LIMIT, a
// planner would rather walk the order's index, as if the rows that pass were spread evenly. If they come last, it reads them all.
//
// The SQL is "test AND (seldom OR test)", which means the same as test. The planner takes the two terms to be independent, and so
// expects up to 25 times too few rows where few pass, and about the right number where most do.
func Leading(dialect db.Dialect, column db.SQL, test Predicate) Predicate {
	seldom := dialect.Seldom(column)
	if seldom.IsEmpty() || test.isConstant() {
		return test
	}
	return Predicate{&leading{test: test, seldom: seldom}}
}

// Opaque is a condition that is already SQL, such as an author's. It must bind more tightly than AND.
func Opaque(condition db.SQL, hasSubquery bool) Predicate {
	return Predicate{&opaque{condition: condition, hasSubquery: hasSubquery}}
}

// Raw is Opaque for SQL that may contain a subquery, which is the safe assumption.
func Raw(condition db.SQL) Predicate { return Opaque(condition, true) }

// Fallible is Opaque for SQL that can raise an error on some row. Join it to a rule with AndSafely.
func Fallible(condition db.SQL, hasSubquery bool) Predicate {
	return Predicate{&opaque{condition: condition, hasSubquery: hasSubquery, canFail: true}}
}

// Matches holds where an expression's text matches a regular expression. Its error is that of Dialect.Matches.
func Matches(dialect db.Dialect, operand db.SQL, pattern string, ignoreCase bool) (Predicate, error) {
	test, err := dialect.Matches(operand, pattern, ignoreCase)
	if err != nil {
		return Deny(), err
	}
	fails := dialect.Tolerance().FailsToMatch
	return Predicate{&opaque{condition: test, canFail: fails != nil && fails(pattern)}}, nil
}
