package printer

import (
	"slices"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/query"
)

func (p *printer) from(from query.From) db.SQL {
	join, isJoin := from.(*query.Join)
	if !isJoin {
		return p.source(from.(*query.Source))
	}
	if join.Kind == query.FullJoin && p.emulator != nil {
		return p.fullJoin(join)
	}
	on := db.Raw("1 = 1")
	if join.On != nil {
		on = p.condition(join.On)
	}
	right := p.from(join.Right)
	if nested, isJoin := join.Right.(*query.Join); isJoin && (nested.Kind != query.FullJoin || p.emulator == nil) {
		right = db.Format("(?)", right)
	}
	return db.Format("? ? JOIN ? ON ?", p.from(join.Left), db.Raw(join.Kind), right, on)
}

func (p *printer) source(source *query.Source) db.SQL {
	alias := db.Raw(p.alias(source))
	switch of := source.Of.(type) {
	case *query.Scan:
		return db.Format("(?) AS ?", p.scan(source, of), alias)
	case *query.CommonTable:
		return db.Format("? AS ?", db.Raw(p.commonTables[of]), alias)
	case *query.Call:
		if p.emulator != nil {
			return p.emulatedRows(source)
		}
		return p.dialect.Rows(of, p.exprs(of.Args), alias.Text)
	}
	if source.Lateral && (p.emulator == nil || isCorrelated(source.Of)) {
		return db.Format("LATERAL (?) AS ?", p.derived(source.Of.(query.Query)), alias)
	}
	return db.Format("(?) AS ?", p.derived(source.Of.(query.Query)), alias)
}

// strictName is the name of a column's second, strict reading.
func strictName(index int) string { return columnName(index) + "_strict" }

// scan is the subquery that stands for a table at one place, with the guard's condition inside it.
func (p *printer) scan(source *query.Source, scan *query.Scan) db.SQL {
	relation := p.relationOf(scan.Table)
	fenced := scan.Fenced || p.sortsMayFail && scan.Table.Filtered && scan.Table.OrderTells
	var list, order db.Builder
	for i, column := range relation.Columns {
		if !scan.Used[i] {
			continue
		}
		if p.isStrict && scan.Table.Filtered && scan.Table.Columns[i].MayFail {
			p.require(db.SQL{}, "the computed column "+column.Name+" beside a recursive query", "Read it in a query of its own.")
		}
		list.Raw(separator(list.Len(), "")).Add(p.load(scan, relation, i)).Raw(" AS " + columnName(i))
		if p.strictColumns[query.Column{Source: source, Index: i}] {
			list.Raw(", ").Add(p.dialect.Load(column.SQL, column.Column, db.MisfitsFail)).Raw(" AS " + strictName(i))
		}
		key := p.dialect.Key(db.Raw(columnName(i)), source.Types[i], true)
		if key.IsEmpty() { // any order serves that depends on the value alone
			key = db.Raw(columnName(i))
		}
		order.Raw(separator(order.Len(), " ORDER BY ")).Add(key)
		fenced = fenced || scan.Joined[i] && p.dialect.JoinsSlowly(column.Column)
	}
	if list.Len() == 0 {
		list.Raw("1 AS c0")
	}
	rows := db.Format("SELECT ? ??", list.SQL(), relation.From, p.conditions(source, scan, relation, fenced))
	switch {
	case scan.Sorted && len(scan.Table.Key) > 0:
		var key db.Builder
		for i, index := range scan.Table.Key {
			key.Raw(separator(i, " ORDER BY ")).Add(relation.Columns[index].SQL)
		}
		return db.Format("???", rows, key.SQL(), p.fence)
	case scan.Sorted:
		return db.Format("SELECT * FROM (??) AS seen??", rows, p.fence, order.SQL(), p.fence)
	case fenced:
		return db.Format("??", rows, p.fence)
	default:
		return rows
	}
}

// load reads a column in a way that cannot fail.
func (p *printer) load(scan *query.Scan, relation Relation, index int) db.SQL {
	column := relation.Columns[index]
	if column.Indexed || scan.Joined[index] {
		return p.dialect.Load(column.SQL, column.Column, db.MisfitsMayPass)
	}
	return p.dialect.Load(column.SQL, column.Column, db.MisfitsAreNull)
}

// conditions repeats, beside the guard's condition, those of the query that can use an index there.
func (p *printer) conditions(source *query.Source, scan *query.Scan, relation Relation, fenced bool) db.SQL {
	p.scanning, p.scanned = source, relation
	defer func() { p.scanning = nil }()
	var all db.Builder
	for _, condition := range scan.Conditions {
		if narrowed := p.narrow(condition, relation); !narrowed.IsEmpty() {
			all.Raw(" AND ").Add(narrowed)
		}
		if fenced && p.canCopy(condition, source) {
			all.Raw(" AND ").Add(p.condition(condition))
		}
	}
	return all.SQL()
}

func (p *printer) narrow(condition query.Expr, relation Relation) db.SQL {
	column, op, other := query.Comparison(condition)
	if column == nil || !query.IsConstant(other) || op == query.NotEqual || !relation.Columns[column.Index].Indexed {
		return db.SQL{}
	}
	dialect, table, index := p.dialect, column.Source.Of.(*query.Scan).Table, column.Index
	switch bound := other.(type) {
	case *query.Param:
		return p.open(func(in inputs) db.SQL {
			stored := in.relationOf(table).Columns[index]
			return dialect.Narrow(stored.SQL, stored.Column, op, in.params[bound.Index])
		})
	case *query.Const:
		if stored := relation.Columns[index]; bound.Value != nil {
			return dialect.Narrow(stored.SQL, stored.Column, op, bound)
		}
	}
	return db.SQL{}
}

func (p *printer) column(column *query.Column) db.SQL {
	if column.Source == p.scanning {
		return p.checked(column, p.load(column.Source.Of.(*query.Scan), p.scanned, column.Index))
	}
	if join := p.fullJoins[column.Source]; join != nil {
		return join.column(column)
	}
	if _, isCall := column.Source.Of.(*query.Call); isCall && p.emulator != nil {
		return p.rowsColumn(column)
	}
	if scan, isScan := column.Source.Of.(*query.Scan); isScan && slices.Contains(p.strictSources, column.Source) {
		relation := p.relationOf(scan.Table)
		stored := relation.Columns[column.Index]
		if p.dialect.Load(stored.SQL, stored.Column, db.MisfitsFail).Text != p.load(scan, relation, column.Index).Text {
			p.strictColumns[*column] = true
			return db.Raw(p.alias(column.Source) + "." + strictName(column.Index))
		}
	}
	return p.checked(column, db.Raw(p.alias(column.Source)+"."+columnName(column.Index)))
}
