package query

import (
	"slices"

	"github.com/tranquil/tranquil/internal/sql/builtin"
	"github.com/tranquil/tranquil/internal/sql/datum"
)

// ignoresScanOrder reports whether a flat statement gives the same answer in whatever order its tables are read.
// It must sort its rows so that none tie, and nothing in it may fail, since the first failure is the one reported.
func ignoresScanOrder(top *Select) bool {
	fails := func(e Expr) bool { return Any(e, mayFail) }
	if slices.ContainsFunc(top.Outputs, fails) {
		return false
	}
	settled := map[Column]bool{}
	for _, sort := range top.OrderBy {
		if column, isColumn := sort.Expr.(*Column); isColumn {
			settled[*column] = true
		} else if fails(sort.Expr) {
			return false
		}
	}
	source, _ := top.From.(*Source)
	if source == nil || !isGrouped(source.Of) {
		return settlesRows(top, settled)
	}
	for i, output := range source.Of.(*Select).Outputs {
		aggregate, isAggregate := output.(*Aggregate)
		if !isAggregate && !settled[Column{source, i}] || picksAmongEquals(output) {
			return false
		}
		if isAggregate && (aggregate.Func.Is(builtin.Collects) || aggregate.Of.IsFloat() || slices.ContainsFunc(Operands(output), fails)) {
			return false
		}
	}
	return true
}

// picksAmongEquals reports whether a group's key or aggregate may be any of several equal values that look different, as 1.0 and 1.00 do.
func picksAmongEquals(e Expr) bool {
	of := e.Type()
	if aggregate, isAggregate := e.(*Aggregate); isAggregate {
		if name := aggregate.Func.Name; len(aggregate.Args) == 0 || name != "min" && name != "max" && !aggregate.Distinct {
			return false
		}
		e = aggregate.Args[0]
	}
	if column, isColumn := e.(*Column); isColumn {
		if scan, isScan := column.Source.Of.(*Scan); isScan && scan.Table.Columns[column.Index].IsExact {
			return false
		}
	}
	return of.Item().IsFloat() ||
		slices.Contains([]datum.Type{datum.TypeNumeric, datum.TypeInterval, datum.TypeJSON, datum.TypeOther}, of.Item())
}

func (s *Scan) readsJoinTells() bool {
	for i, column := range s.Table.Columns {
		if column.JoinTells && s.Used[i] {
			return true
		}
	}
	return false
}

// mayBeIndexed reports whether the engine may build an index of a scan's rows for a flat statement. It has no use for one if it can
// look the rows up by their key from the only other table.
func mayBeIndexed(scan *Scan, rows *Select) bool {
	if source, _ := rows.From.(*Source); source != nil && isGrouped(source.Of) {
		rows = source.Of.(*Select)
	}
	sources, conditions := Sources(rows.From), Conjuncts(rows.Where)
	eachFrom(rows.From, func(*Source) {}, func(j *Join) { conditions = append(conditions, Conjuncts(j.On)...) })
	ownIndex := func(e Expr) int {
		if column, isColumn := e.(*Column); isColumn && column.Source.Of == scan {
			return column.Index
		}
		return -1
	}
	open, isTested, invites := slices.Clone(scan.Table.Key), false, false
	for _, condition := range conditions {
		column, op, other := Comparison(condition)
		peer, isColumn := other.(*Column)
		if column != nil && isColumn && op == Equal && peer.Source != column.Source && peer.Type() == column.Type() {
			open = slices.DeleteFunc(open, func(index int) bool { return index == ownIndex(column) || index == ownIndex(peer) })
		}
		isTested = isTested || column != nil && op == Equal && (ownIndex(column) >= 0 || ownIndex(other) >= 0)
		invites = invites || (column == nil || op == Equal) &&
			Any(condition, func(e Expr) bool { return ownIndex(e) >= 0 && scan.Table.Columns[ownIndex(e)].JoinIndexes })
	}
	isView := func(source *Source) bool { return source.Of.(*Scan).Table.OrderTells } // which may stand for several tables
	isLookedUp := len(sources) == 2 && len(scan.Table.Key) > 0 && len(open) == 0 && !slices.ContainsFunc(sources, isView)
	return len(sources) > 1 && !isLookedUp && (invites || !isTested) // the rule may invite one too, which any tested column shows
}

func isGrouped(relation Relation) bool {
	rows, isSelect := relation.(*Select)
	return isSelect && rows.Grouped
}

// settlesRows reports whether two rows that agree in some columns must come from the same row of each table.
func settlesRows(rows *Select, settled map[Column]bool) bool {
	conditions := Conjuncts(rows.Where)
	var outer bool
	eachFrom(rows.From, func(*Source) {}, func(j *Join) {
		conditions, outer = append(conditions, Conjuncts(j.On)...), outer || j.Kind != InnerJoin
	})
	if outer { // its condition does not hold for every row
		conditions = Conjuncts(rows.Where)
	}
	hasKey := func(source *Source) bool {
		key := source.Of.(*Scan).Table.Key
		return len(key) > 0 && !slices.ContainsFunc(key, func(index int) bool { return !settled[Column{source, index}] })
	}
	isSettled := func(e Expr) bool {
		column, isColumn := e.(*Column)
		return IsConstant(e) || isColumn && (settled[*column] || hasKey(column.Source))
	}
	sources := Sources(rows.From)
	for range sources { // each pass settles at least one more table, if any does
		for _, condition := range conditions {
			if column, op, other := Comparison(condition); column != nil && op == Equal && (isSettled(column) || isSettled(other)) {
				if peer, isColumn := other.(*Column); isColumn {
					settled[*peer], settled[*column] = true, true
				} else if isSettled(other) {
					settled[*column] = true
				}
			}
		}
	}
	return !slices.ContainsFunc(sources, func(source *Source) bool { return !hasKey(source) })
}
