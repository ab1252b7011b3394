package printer

import (
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/builtin"
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
)

// expr prints an expression so that it can be an operand of anything.
func (p *printer) expr(e query.Expr) db.SQL {
	switch e := e.(type) {
	case *query.Const:
		return p.require(p.dialect.Const(e), "this "+string(e.Of)+" constant", "")
	case *query.Param:
		dialect := p.dialect
		return p.require(p.open(func(in inputs) db.SQL { return dialect.Const(in.params[e.Index]) }), "this "+string(e.Of)+" constant", "")
	case *query.Column:
		return p.column(e)
	case *query.Call:
		if query.IsRandom(e) {
			p.randoms++
		}
		if p.emulator != nil {
			return p.emulatedCall(e)
		}
		return p.dialect.Call(e, p.exprs(e.Args))
	case *query.Form:
		return p.form(e)
	case *query.Aggregate:
		return p.aggregate(e)
	default:
		return p.subquery(e.(*query.Subquery))
	}
}

func (p *printer) exprs(exprs []query.Expr) []db.SQL {
	printed := make([]db.SQL, len(exprs))
	for i, e := range exprs {
		printed[i] = p.expr(e)
	}
	return printed
}

func (p *printer) key(e query.Expr, ordered bool) db.SQL {
	return p.asKey(p.expr(e), e.Type(), ordered)
}

func (p *printer) asKey(printed db.SQL, of datum.Type, ordered bool) db.SQL {
	if printed = p.dialect.Key(printed, of, ordered); printed.IsEmpty() {
		return p.require(printed, "a comparison, group or sort of "+string(of), "Compare a part of it instead.")
	}
	return printed
}

func (p *printer) keys(exprs []query.Expr, ordered bool) []db.SQL {
	printed := make([]db.SQL, len(exprs))
	for i, e := range exprs {
		printed[i] = p.key(e, ordered)
	}
	return printed
}

func (p *printer) form(e *query.Form) db.SQL {
	switch e.Op {
	case query.And, query.Or:
		return balanced(e.Op, p.exprs(e.Args))
	case query.Not:
		return db.Format("(NOT ?)", p.expr(e.Args[0]))
	case query.IsNull:
		return db.Format("(? IS NULL)", p.expr(e.Args[0]))
	case query.Coalesce:
		return db.Format("COALESCE(?)", db.Join(", ", p.exprs(e.Args)...))
	case query.NullIf:
		return db.Format("NULLIF(?, ?)", p.keys(e.Args, false)...)
	case query.NotDistinct:
		if p.emulator != nil {
			return p.dialect.Compare(p.key(e.Args[0], false), e.Op, p.key(e.Args[1], false))
		}
		return db.Format("(? IS NOT DISTINCT FROM ?)", p.keys(e.Args, false)...)
	case query.In:
		return p.dialect.InList(p.key(e.Args[0], false), p.exprs(e.Args[1:]))
	case query.Case:
		var branches db.Builder
		for pair := range slices.Chunk(p.exprs(e.Args), 2) {
			if len(pair) == 2 {
				branches.Raw(" WHEN ").Add(pair[0]).Raw(" THEN ").Add(pair[1])
			} else {
				branches.Raw(" ELSE ").Add(pair[0])
			}
		}
		return db.Format("CASE? END", branches.SQL())
	default:
		keys := p.keys(e.Args, e.Op.Orders())
		return p.dialect.Compare(keys[0], e.Op, keys[1])
	}
}

// balanced brackets a long AND or OR in halves, since an engine may recurse once for each operand of a chain.
func balanced(op query.Op, operands []db.SQL) db.SQL {
	const longestChain = 16
	if half := len(operands) / 2; len(operands) > longestChain {
		operands = []db.SQL{balanced(op, operands[:half]), balanced(op, operands[half:])}
	}
	return db.Format("(?)", db.Join(" "+string(op)+" ", operands...))
}

func (p *printer) subquery(e *query.Subquery) db.SQL {
	args := p.keys(e.Args, false)
	outer := p.strictSources
	p.strictSources = nil
	rows := db.Format("(?)", p.query(p.subqueryOf(e), nested))
	p.strictSources = outer
	switch {
	case e.Kind == query.ExistsSubquery:
		return db.Format("(EXISTS ?)", rows)
	case e.Kind == query.InSubquery:
		return p.dialect.In(args, rows)
	case hasAtMostOneRow(e.Query):
		return rows
	default:
		return p.dialect.Scalar(rows)
	}
}

func hasAtMostOneRow(q query.Query) bool {
	rows, isSelect := q.(*query.Select)
	if !isSelect {
		return false
	}
	if rows.From == nil || rows.Limit != nil && *rows.Limit <= 1 || rows.Grouped && len(rows.GroupBy) == 0 {
		return true
	}
	if source, isSource := rows.From.(*query.Source); isSource {
		inner, isQuery := source.Of.(query.Query)
		return isQuery && hasAtMostOneRow(inner)
	}
	return false
}

func (p *printer) aggregate(e *query.Aggregate) db.SQL {
	if p.emulator != nil {
		return p.emulatedAggregate(e)
	}
	printed := db.AggregateSQL{OrderBy: p.orderBy(e.OrderBy, false)}
	switch ranks := e.Func.Name == "min" || e.Func.Name == "max"; {
	case ranks || e.Distinct && e.Func.Is(builtin.Collects): // with DISTINCT, the argument must be written as its sort key is
		printed.Args = p.keys(e.Args, true)
	case e.Distinct:
		printed.Args = p.keys(e.Args, false)
	default:
		printed.Args = p.exprs(e.Args)
	}
	if e.Distinct {
		printed.Args[0] = db.Format("DISTINCT ?", printed.Args[0])
	}
	var clauses db.Builder
	if e.Filter != nil {
		clauses.Raw(" FILTER (WHERE ").Add(p.expr(e.Filter)).Raw(")")
	}
	printed.Clauses = clauses.Add(p.over(e.Over)).SQL()
	return p.dialect.Aggregate(e, printed)
}

func (p *printer) over(window *query.Window) db.SQL {
	if window == nil {
		return db.SQL{}
	}
	var keys []db.SQL
	for _, key := range window.PartitionBy {
		keys = append(keys, db.Format("??", p.key(key, false), p.digest(key)))
	}
	var clause db.Builder
	if clause.Raw(" OVER ("); len(keys) > 0 {
		clause.Raw("PARTITION BY ").Add(db.Join(", ", keys...))
	}
	isRange := strings.HasPrefix(window.Frame, "RANGE") && strings.ContainsAny(window.Frame, "0123456789")
	return clause.Add(p.orderBy(window.OrderBy, isRange)).Raw(" " + window.Frame + ")").SQL()
}
