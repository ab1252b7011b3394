package resolve

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/sql/query"
)

// maxTemplateWork bounds the size of a statement that has a Template, and the work of its parameters.
// It is so far below maxWork that no parameter can make such a statement too complex.
const maxTemplateWork = maxWork / 25

// parameterize takes the constants out of a comparison or an IN in a WHERE or an ON. Its right operands were resolved from some nodes.
// Only there is an expression never matched with another, as one in the select list is with the keys of GROUP BY.
func (r *resolver) parameterize(test query.Expr, c *clause, operands ...node) query.Expr {
	form, isForm := test.(*query.Form)
	if !c.filters || !isForm || !form.Op.IsComparison() && form.Op != query.In || len(form.Args) != 1+len(operands) {
		return test
	}
	for i, n := range operands {
		if constant := asParameter(form.Args[i+1]); constant != nil {
			form.Args[i+1] = &query.Param{Of: constant.Of, Index: len(r.params)}
			r.params, r.operands = append(r.params, constant), append(r.operands, operand{node: n, to: constant.Of})
		}
	}
	return test
}

// asParameter is nil unless an expression is a constant that is neither null nor so long that its size counts.
func asParameter(e query.Expr) *query.Const {
	if constant, isConst := e.(*query.Const); isConst && constant.Value != nil && weight(constant) == 1 {
		return constant
	}
	return nil
}

// operand is where a parameter comes from. The rest of the statement depends only on its two types.
type operand struct {
	node node
	// from is the type of the node alone, and to the one in which it is compared.
	from, to datum.Type
}

// Template recognizes the texts that differ from a statement's only in its parameters, and so have the same tree.
type Template struct {
	operands []operand
	enums    map[datum.Type][]string
	// open gives, by its offset in the first text, the index of each literal that only parameters are made of.
	open map[int32]int
	// fixed holds each other plain literal, and an empty text in the place of an open one.
	fixed []string
}

// Template is nil if the statement is large, or depends on the time other than through its parameters.
func (s *Resolved) Template() (t *Template) {
	r := s.resolver
	if s.work > maxTemplateWork {
		return nil
	}
	// Resolving the parameters alone shows which literals they read. One that was read more often than that shapes the statement.
	alone := newResolver(r.text, Options{Catalog: noTables{}, Now: r.Now}, r.enums)
	t = &Template{operands: slices.Clone(r.operands), enums: r.enums, open: map[int32]int{}}
	err := attempt(func() {
		for i := range t.operands {
			t.operands[i].from = alone.expr(t.operands[i].node, nowhere()).Type()
		}
	})
	if err != nil || alone.clockReads != r.clockReads {
		return nil
	}
	elsewhere := map[int32]int{}
	for _, constant := range r.literalReads {
		elsewhere[constant.Location]++
	}
	for _, constant := range alone.literalReads {
		elsewhere[constant.Location]--
	}
	for i, literal := range r.text.literals {
		at := int32(literal.Offset)
		// The parser may have made the constant of more than this token, as of a string that goes on in the next line.
		isOther := func(c *ast.A_Const) bool { return c.Location == at && spelling(c) != spelling(constantOf(literal)) }
		if reads, isRead := elsewhere[at]; isRead && reads == 0 && !slices.ContainsFunc(alone.literalReads, isOther) {
			t.open[at], literal.Text = i, ""
		}
		t.fixed = append(t.fixed, literal.Text)
	}
	return t
}

// Params gives the parameters of a text that has the Shape of the template's own. If it fails, the text must be resolved afresh,
// which gives either another tree or the error with its place.
func (t *Template) Params(text *Text, now time.Time) (params []*query.Const, fits bool) {
	if !slices.EqualFunc(t.fixed, text.literals, func(fixed string, l lex.Token) bool { return fixed == "" || fixed == l.Text }) {
		return nil, false
	}
	r := newResolver(text, Options{Catalog: noTables{}, Now: now}, t.enums)
	r.open = t.open
	err := attempt(func() {
		for _, o := range t.operands {
			if e := r.expr(o.node, nowhere()); e.Type() == o.from {
				params = append(params, asParameter(r.cast(e, o.to)))
			}
		}
	})
	return params, err == nil && len(params) == len(t.operands) && !slices.Contains(params, nil) && r.work <= maxTemplateWork
}

// nowhere is the clause of a constant, in which no column can be named.
func nowhere() *clause { return &clause{scope: &scope{}} }

// noTables is the catalog of a constant.
type noTables struct{}

func (noTables) Tables(string, string) []*query.Table { return nil }
func (noTables) Names() []string                      { return nil }

// constantOf is what the parser makes of a plain literal, except that it spells every number out.
func constantOf(literal lex.Token) *ast.A_Const {
	if literal.Kind == lex.Number {
		return &ast.A_Const{Val: &ast.A_Const_Fval{Fval: &ast.Float{Fval: literal.Text}}}
	}
	unquoted := strings.ReplaceAll(literal.Text[1:len(literal.Text)-1], "''", "'")
	return &ast.A_Const{Val: &ast.A_Const_Sval{Sval: &ast.String{Sval: unquoted}}}
}

// spelling is the same for two constants only if they are the same number or the same string.
func spelling(constant *ast.A_Const) string {
	switch v := constant.Val.(type) {
	case *ast.A_Const_Ival:
		return strconv.Itoa(int(v.Ival.Ival))
	case *ast.A_Const_Sval:
		return "'" + v.Sval.Sval
	default:
		return constant.GetFval().GetFval()
	}
}
