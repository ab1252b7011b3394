package predicate

import (
	"fmt"
	"slices"
	"sync"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

// SQL prints the predicate as an operand of AND, OR or WHERE. It may evaluate to null where it does not hold.
func (p Predicate) SQL() db.SQL {
	switch n := p.node.(type) {
	case nil:
		return db.Raw(sqlFalse)
	case always:
		return db.Raw(sqlTrue)
	case *opaque:
		return n.condition
	default:
		return newPrinter().predicate(p).finish()
	}
}

// Flag prints an expression that is 1 where the predicate holds, and 0 elsewhere.
func (p Predicate) Flag() db.SQL { return newPrinter().flag(p).finish() }

// Clause prints "FROM from WHERE p".
func (p Predicate) Clause(from db.SQL) db.SQL { return newPrinter().clause(from, p).finish() }

// SQL prints the query.
func (s Select) SQL() db.SQL { return newPrinter().query(s).finish() }

// String explains the predicate to a person: it is the SQL with its values in place, and with what each Maybe depends on.
func (p Predicate) String() string {
	w := newPrinter()
	w.explains = true
	return w.predicate(p).finish().String()
}

const sqlTrue, sqlFalse = "1 = 1", "1 = 0"

// printer accumulates SQL. Printers are pooled, so a predicate of any size costs one allocation for its text and one for
// its values.
type printer struct {
	text     []byte
	args     []db.Arg
	explains bool
}

var printers = sync.Pool{New: func() any { return new(printer) }}

func newPrinter() *printer { return printers.Get().(*printer) }

// finish returns what was printed, and gives the printer back to the pool.
func (w *printer) finish() db.SQL {
	printed := db.SQL{Text: string(w.text)}
	if len(w.args) > 0 {
		printed.Args = slices.Clone(w.args)
	}
	clear(w.args)
	*w = printer{text: w.text[:0], args: w.args[:0]}
	printers.Put(w)
	return printed
}

func (w *printer) raw(text string) *printer {
	w.text = append(w.text, text...)
	return w
}

func (w *printer) sql(piece db.SQL) *printer {
	w.args = append(w.args, piece.Args...)
	return w.raw(piece.Text)
}

func (w *printer) flag(p Predicate) *printer {
	return w.raw("CASE WHEN ").predicate(p).raw(" THEN 1 ELSE 0 END")
}

func (w *printer) clause(from db.SQL, where Predicate) *printer {
	return w.raw("FROM ").sql(from).raw(" WHERE ").predicate(where)
}

func (w *printer) query(s Select) *printer {
	return w.raw("SELECT ").sql(s.Columns).raw(" ").clause(s.From, s.Where)
}

func (w *printer) predicate(p Predicate) *printer {
	switch n := p.node.(type) {
	case nil:
		return w.raw(sqlFalse)
	case always:
		return w.raw(sqlTrue)
	case *maybe:
		if w.explains {
			return w.raw("<depends on " + n.dependsOn + ">")
		}
		return w.raw("NULL")
	case *and:
		return w.raw("(").predicate(n.left).raw(" AND ").predicate(n.right).raw(")")
	case *or:
		return w.raw("(").predicate(n.left).raw(" OR ").predicate(n.right).raw(")")
	case *andThen: // only CASE fixes the order of evaluation
		return w.raw("CASE WHEN ").predicate(n.first).raw(" THEN ").flag(n.second).raw(" END = 1")
	case *notTrue:
		return w.flag(n.operand).raw(" = 0")
	case *isFalse:
		return w.raw("NOT ").predicate(n.operand)
	case *compare:
		return w.sql(n.left).raw(" ").raw(string(n.operator)).raw(" ").sql(n.right)
	case *isNull:
		if n.negated {
			return w.sql(n.operand).raw(" IS NOT NULL")
		}
		return w.sql(n.operand).raw(" IS NULL")
	case *in:
		return w.sql(n.dialect.In(n.operand, n.of, n.items))
	case *oneOf:
		return w.oneOf(n)
	case *hasAll:
		return w.sql(n.dialect.HasAll(n.array, n.column, n.items))
	case *exists:
		return w.raw("EXISTS (SELECT 1 ").clause(n.from, n.where).raw(")")
	case *inSelect:
		w.sql(n.operand).raw(" IN (").query(n.selects[0])
		for _, s := range n.selects[1:] {
			w.raw(" UNION ALL ").query(s)
		}
		return w.raw(")")
	case *overSubquery:
		return w.predicate(n.test)
	case *leading:
		if w.explains {
			return w.predicate(n.test)
		}
		return w.raw("(").predicate(n.test).raw(" AND (").sql(n.seldom).raw(" OR ").predicate(n.test).raw("))")
	case *opaque:
		return w.sql(n.condition)
	default:
		panic(fmt.Sprintf("predicate: cannot print a %T", n))
	}
}

func (w *printer) oneOf(n *oneOf) *printer {
	w.sql(n.operand).raw(" IN (")
	for i, item := range n.items {
		if i > 0 {
			w.raw(", ")
		}
		w.args = append(w.args, db.Arg{Value: item, Type: n.of})
		w.raw(lex.Mark)
	}
	return w.raw(")")
}
