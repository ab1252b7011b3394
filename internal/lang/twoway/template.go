// Package twoway parses and renders two-way SQL, in which authors write their statements. Such a statement also runs
// unchanged in any SQL client, because its directives are comments and each bind is followed by a dummy value:
//
//	SELECT * FROM orders WHERE customer = /* id */ 1 /*%if open*/ AND NOT shipped /*%end*/
//
// Render gives the SQL for one call. Variants gives every form that it can take, for checking at load.
package twoway

import (
	"slices"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/lang/expr"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

const (
	codeMalformed   lint.Code = "TQL-SQL-1001" // a string, name, comment or directive is not closed, or a directive is unknown or out of place
	codeNotOne      lint.Code = "TQL-SQL-1002" // the SQL holds no statement, or more than one
	codePlaceholder lint.Code = "TQL-SQL-1003" // the SQL has a placeholder of the engine's own, such as ? or $1, or a @variable
	codeDummy       lint.Code = "TQL-SQL-1004" // a bind has no dummy value, or one that does not fit its place
	codeUnknownName lint.Code = "TQL-SQL-1005" // a bind or directive uses a name that is not declared
	codePaste       lint.Code = "TQL-SQL-1006" // something other than an enum input is pasted, or a label is not a piece of SQL
	codeQuotedBind  lint.Code = "TQL-SQL-1007" // a string holds what looks like a bind, which binds nothing there
	codeFolded      lint.Code = "TQL-SQL-1008" // a -- remark in a text whose lines YAML joins, where it would hide the lines after it
	codeDisguised   lint.Code = "TQL-SQL-1009" // what looks like a remark is SQL to MySQL: /*! … */, or -- with no space after it
)

// Scope is what a statement can bind.
type Scope struct {
	// Names is the type of the root names. The inputs are the fields of its "params".
	Names value.Type
	// Params are the `params:` entries.
	Params map[string]*expr.Expr
	// Optional names the inputs that may be absent.
	Optional []string
	// Absence is what a null list means.
	Absence Absence
}

// Template is a parsed statement. It is safe for concurrent use.
type Template struct {
	source      lint.Text
	nodes       []node
	expressions []*expr.Expr
	conditions  []*expr.Expr
	branches    []lint.Pos
	syntax      lex.Syntax
	// fixed is the whole text, where that is the same for every call; binds are then its values.
	fixed string
	binds []*bind
}

// Source is the statement as it was written.
func (t *Template) Source() lint.Text { return t.source }

// Uses reports whether any bind or directive reads a root name.
func (t *Template) Uses(rootName string) bool {
	return slices.ContainsFunc(t.expressions, func(e *expr.Expr) bool { return e.Uses(rootName) })
}

// Expressions lists what the binds and directives hold.
func (t *Template) Expressions() []*expr.Expr { return t.expressions }

// Conditions lists those of the Expressions that an if or an elseif tests.
func (t *Template) Conditions() []*expr.Expr { return t.conditions }

// Branches lists the position of each branch. An if with no else has an implicit one at its end.
func (t *Template) Branches() []lint.Pos { return t.branches }

// BranchObserver can be implemented by an Env, to be told of each branch that Render takes.
type BranchObserver interface{ TookBranch(lint.Pos) }

// node is a part of a statement. render writes it for a call, sample for a Variant, and collect for Tokens.
type node interface {
	render(out *db.Builder, env expr.Env, observer BranchObserver) error
	sample(s *sampler)
	collect(c *collector)
}

type (
	// text is SQL with no comments in it. offset is its position in the source.
	text struct {
		sql    string
		offset int
	}
	bind struct {
		value  *operand
		offset int
		// written is the bind as the author wrote it, with its dummy value.
		written string
	}
	// array binds a whole list as one value, in a statement that may refuse a null list.
	array struct {
		bind
		syntax lex.Syntax
	}
	// list stands for the parentheses after IN.
	list struct {
		bind
		syntax  lex.Syntax
		absence Absence
	}
	choice struct{ arms []*arm }
	// arm is one branch of a choice. The last has no condition.
	arm struct {
		when  *condition
		pos   lint.Pos
		nodes []node
	}
	loop struct {
		variable  string
		over      *operand
		separator string
		offset    int
		nodes     []node
		// needed says that the surrounding SQL is invalid if the list is empty.
		needed  bool
		absence Absence
	}
	// paste inserts enum values into the SQL text, as in /*# ORDER BY {sort} */. It is texts[0], holes[0], texts[1] and
	// so on, and is left out entirely if a hole is null.
	paste struct {
		texts  []string
		holes  []*operand
		offset int
		// needed says that the surrounding SQL is invalid without it.
		needed bool
		// limitsWrite says that it is a condition in an action that writes, which would affect more rows without it.
		limitsWrite bool
	}
)

// operand is an expression in a bind or a directive.
type operand struct {
	*expr.Expr
	// key is the same for operands that must have the same value.
	key      string
	presence presence
	// input names the caller's argument that it passes on unchanged. It is empty for any other expression.
	input string
}

// presence is what is known at load of whether a value can be null.
type presence uint8

const (
	unsure presence = iota
	optional
	always
)

// precompute builds the text once for a statement that has only plain binds.
func (t *Template) precompute() {
	var sql db.Builder
	for _, n := range t.nodes {
		switch n := n.(type) {
		case *text:
			sql.Raw(n.sql)
		case *bind:
			sql.Raw(lex.Mark)
			t.binds = append(t.binds, n)
		default:
			return
		}
	}
	t.fixed = sql.SQL().Text
}
