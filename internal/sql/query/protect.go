package query

import (
	"slices"

	"github.com/tranquil/tranquil/internal/sql/builtin"
)

// Protect keeps hidden rows from showing through errors, and fills in the statement's Scans.
//
// A planner may evaluate the agent's expressions on a row before it tests the guard's condition. If
// one then fails, as 1/(salary-5000) can, the error tells of a hidden row. So each table with hidden
// rows is fenced: the engine must finish filtering it first. Only a flat statement, in which nothing
// that can be evaluated early can fail, goes without fences, so that its joins can use indexes.
//
// It also has a table sorted if the order in which its rows are found could tell of hidden values.
func Protect(s *Statement) {
	flat := isFlat(s.Query)
	anyOrder := flat && ignoresScanOrder(s.Query.(*Select))
	var columns []*Column
	Walk(s.Query, func(relation Relation) {
		switch r := relation.(type) {
		case *Scan:
			if r.Used == nil { // the arms of GROUPING SETS share their scans
				r.Used, r.Joined = make([]bool, len(r.Table.Columns)), make([]bool, len(r.Table.Columns))
				s.Scans = append(s.Scans, r)
			}
		case *Select:
			push(r.From, Conjuncts(r.Where), Sources(r.From))
		}
	}, func(e Expr) {
		if column, isColumn := e.(*Column); isColumn {
			columns = append(columns, column)
		}
	})
	for _, column := range columns {
		if scan, isScan := column.Source.Of.(*Scan); isScan {
			scan.Used[column.Index] = true
		}
	}
	for _, scan := range s.Scans {
		isIndexed := scan.readsJoinTells() && (!flat || mayBeIndexed(scan, s.Query.(*Select)))
		scan.Sorted = (scan.Table.OrderTells || isIndexed) && !anyOrder
		scan.Fenced = scan.Table.Filtered && !flat || scan.Sorted
	}
	Walk(s.Query, func(Relation) {}, markJoined)
}

func markJoined(e Expr) {
	left, op, other := Comparison(e)
	if right, isColumn := other.(*Column); left != nil && op == Equal && isColumn && left.Source != right.Source {
		for _, column := range []*Column{left, right} {
			if scan, isScan := column.Source.Of.(*Scan); isScan {
				scan.Joined[column.Index] = true
			}
		}
	}
}

// isFlat reports whether a statement is one SELECT over tables alone, perhaps grouped, in which only
// the final outputs and the aggregates' arguments can fail. Those are computed after every filter.
func isFlat(q Query) bool {
	top, isSelect := q.(*Select)
	if !isSelect {
		return false
	}
	base, early := top, slices.Concat(SortKeys(top.OrderBy), optional(&top.Where))
	if source, isSource := top.From.(*Source); isSource {
		if group, isSelect := source.Of.(*Select); isSelect && group.Grouped {
			base, early = group, slices.Concat(optional(&top.Where), optional(&group.Where))
		}
	}
	for i, output := range base.Outputs {
		if aggregate, isAggregate := output.(*Aggregate); isAggregate && aggregate.Over == nil {
			early = append(early, SortKeys(aggregate.OrderBy)...)
		} else if isAggregate || base.Grouped || base.Distinct {
			early = append(early, &base.Outputs[i])
		}
	}
	flat := true
	eachFrom(base.From, func(s *Source) {
		_, isScan := s.Of.(*Scan)
		flat = flat && isScan
	}, func(j *Join) {
		early = append(early, optional(&j.On)...)
		// A planner may compute a column below the outer join that can make it null, and so below the guard's own joins.
		flat = flat && (j.Kind == InnerJoin || !slices.ContainsFunc(base.Outputs, func(e Expr) bool { return Any(e, isFragileColumn) }))
	})
	return flat && !slices.ContainsFunc(early, func(e *Expr) bool { return Any(*e, mayFail) }) &&
		!slices.ContainsFunc(slices.Concat(top.Outputs, base.Outputs), func(e Expr) bool { return Any(e, isSubquery) })
}

func isSubquery(e Expr) bool {
	_, is := e.(*Subquery)
	return is
}

func isFragileColumn(e Expr) bool {
	_, isColumn := e.(*Column)
	return isColumn && mayFail(e)
}

// mayFail judges one node, without its operands.
func mayFail(e Expr) bool {
	switch e := e.(type) {
	case *Const, *Param, *Form:
		return false
	case *Call:
		return !e.Func.Is(builtin.Safe)
	case *Column:
		scan, isScan := e.Source.Of.(*Scan)
		return isScan && scan.Table.Columns[e.Index].MayFail
	default:
		return true
	}
}

// push gives each scan in a FROM the conditions that may be tested on it alone. A condition is never
// pushed to the side of an outer join that supplies nulls, unless it is that join's own.
func push(from From, conditions []Expr, local []*Source) {
	const maxPushed = 32 // the work grows with their square, and the rest are still tested outside
	conditions = conditions[:min(len(conditions), maxPushed)]
	switch from := from.(type) {
	case *Source:
		if scan, isScan := from.Of.(*Scan); isScan {
			scan.Conditions = slices.DeleteFunc(withImplied(conditions, from), func(c Expr) bool { return !isPushable(c, from, local) })
		}
	case *Join:
		on := Conjuncts(from.On)
		all := slices.Concat(conditions, on)
		switch from.Kind {
		case InnerJoin:
			push(from.Left, all, local)
			push(from.Right, all, local)
		case LeftJoin:
			push(from.Left, conditions, local)
			push(from.Right, slices.Concat(on, about(conditions, from.Left)), local)
		case RightJoin:
			push(from.Left, slices.Concat(on, about(conditions, from.Right)), local)
			push(from.Right, conditions, local)
		}
	}
}

// about keeps the comparisons of a column of one part of a FROM with a constant.
func about(conditions []Expr, part From) []Expr {
	sources := Sources(part)
	return slices.DeleteFunc(slices.Clone(conditions), func(c Expr) bool {
		column, _, other := Comparison(c)
		return column == nil || !IsConstant(other) || !slices.Contains(sources, column.Source)
	})
}

// withImplied adds what follows for a source from an equality: given a.id = 7 and b.a_id = a.id, also b.a_id = 7.
func withImplied(conditions []Expr, source *Source) []Expr {
	all := slices.Clone(conditions)
	for _, equality := range conditions {
		own, op, other := Comparison(equality)
		peer, isColumn := other.(*Column)
		if own == nil || op != Equal || !isColumn || own.Type() != peer.Type() {
			continue
		}
		if peer.Source == source {
			own, peer = peer, own
		}
		if own.Source != source || peer.Source == source {
			continue
		}
		for _, condition := range conditions {
			column, op, other := Comparison(condition)
			if column != nil && IsConstant(other) && *column == *peer {
				all = append(all, Boolean(op, own, other))
			}
		}
	}
	return all
}

// isPushable requires a condition that cannot fail, over the source's own columns and those of tables
// in enclosing queries. A column of anything but a table may be an expression that the planner inlines.
func isPushable(condition Expr, source *Source, local []*Source) bool {
	usesSource := false
	return !Any(condition, func(e Expr) bool {
		column, isColumn := e.(*Column)
		if !isColumn {
			return mayFail(e)
		}
		_, isScan := column.Source.Of.(*Scan)
		usesSource = usesSource || column.Source == source
		return mayFail(e) || !isScan || column.Source != source && slices.Contains(local, column.Source)
	}) && usesSource
}
