// Package printer writes a resolved query as SQL for an engine. Every name in what it writes is its own
// or comes from the guard, and every constant is bound, so nothing that an agent typed reaches the database.
package printer

import (
	"math"
	"strconv"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/query"
)

// Relation is the guard's SQL for what one caller sees of a table.
type Relation struct {
	// From is a FROM and its WHERE, to which conditions may be added after an AND.
	From db.SQL
	// Columns matches those of the query.Table.
	Columns []Column
}

// Column is a column of a Relation.
type Column struct {
	*db.Column
	// SQL gives the value that the caller sees.
	SQL db.SQL
	// Indexed says that SQL is a stored column that some index holds.
	Indexed bool
}

// Statement is a printed statement, with the way to read its result.
type Statement struct {
	db.SQL
	*Template
}

// Print writes a statement. Its error is a refusal of what the engine cannot answer as PostgreSQL would.
func Print(statement *query.Statement, dialect db.Dialect, relationOf func(*query.Table) Relation) (*Statement, error) {
	p := &printer{
		dialect: dialect.Query(), emulator: dialect.Query().Emulator(), fence: dialect.Fence(),
		inputs: inputs{statement.Params, relationOf}, relations: map[*query.Table]Relation{},
		aliases: map[*query.Source]string{}, commonTables: map[*query.CommonTable]string{}, strictColumns: map[query.Column]bool{},
		fullJoins: map[*query.Source]*fullJoin{}, setArguments: map[*query.Source]*query.Source{},
	}
	p.isStrict = p.emulator != nil && isRecursive(statement.Query)
	holed := p.query(statement.Query, final)
	template := &Template{holed: holed, parts: p.parts, relations: p.relations, dialect: p.dialect, cells: p.cells}
	return template.filled(p.bound), p.refusal
}

type printer struct {
	dialect      db.QueryDialect
	fence        db.SQL
	aliases      map[*query.Source]string
	commonTables map[*query.CommonTable]string

	// inputs is read only by the parts, whose values are in bound.
	inputs    inputs
	parts     []part
	bound     []db.Arg
	relations map[*query.Table]Relation

	// strictSources are those whose columns are being read strictly, and strictColumns all that have been.
	strictSources []*query.Source
	strictColumns map[query.Column]bool
	// leftUnchecked holds the uses of columns in which a misfit need not be made null.
	leftUnchecked []query.Expr
	// scanning is the source inside whose own subquery expressions are being printed, with its relation.
	scanning *query.Source
	scanned  Relation
	// randoms counts the calls of random() that have been printed.
	randoms int
	cells   []cell

	// The rest serves an engine that has only a part of the language. On any other, emulator is nil.
	emulator db.QueryEmulator
	// refusal is the first thing that could not be printed. The printer goes on, but its SQL is then of no use.
	refusal error
	// isStrict says that the statement is recursive, where the engine turns each warning into an error, on hidden rows too.
	isStrict bool
	// sortsMayFail says that a key has been made Sortable. The engine may compute it before a rule's subquery.
	sortsMayFail bool
	// growth counts the bytes that were spent on writing things in other ways.
	growth    int
	fullJoins map[*query.Source]*fullJoin
	// setArguments holds, for a set function that has subqueries among its arguments, the source that computes those.
	setArguments map[*query.Source]*query.Source
}

// purpose is what a query's rows are for.
type purpose uint8

const (
	nested purpose = iota
	// tabular rows are read as a table, by a query that checks their columns.
	tabular
	// compared rows are tested for equality, by a set operation.
	compared
	// final rows are the result.
	final
)

func columnName(index int) string { return "c" + strconv.Itoa(index+1) }

func (p *printer) alias(source *query.Source) string {
	if p.aliases[source] == "" {
		p.aliases[source] = "t" + strconv.Itoa(len(p.aliases)+1)
	}
	return p.aliases[source]
}

func (p *printer) query(q query.Query, use purpose) db.SQL {
	switch q := q.(type) {
	case *query.Select:
		return p.selectFrom(q, use)
	case *query.SetOperation:
		return p.setOperation(q)
	case *query.Values:
		return p.values(q)
	default:
		return p.with(q.(*query.With), use)
	}
}

// derived prints a query that another reads as a table. One that calls random() is fenced, since an engine
// that merged the two would call it again at each use of its column.
func (p *printer) derived(q query.Query) db.SQL {
	p.requireUncorrelated(q)
	before := p.randoms
	rows := p.query(q, tabular)
	// An emulated function repeats its arguments, so merging would multiply the work at each level.
	if p.randoms == before && (p.emulator == nil || !computes(q)) {
		return rows
	}
	return db.Format("SELECT * FROM (?) AS drawn?", rows, p.fence)
}

// selectFrom prints FROM last, since a table's subquery has only the columns that the other clauses asked for.
func (p *printer) selectFrom(q *query.Select, use purpose) db.SQL {
	q, grouping := p.merged(q)
	defer p.hoistFullJoins(q.From)()
	var head, tail db.Builder
	if head.Raw("SELECT "); q.Distinct {
		head.Raw("DISTINCT ")
	}
	head.Add(p.outputs(q, use))
	if q.Where != nil {
		tail.Raw(" WHERE ").Add(p.condition(q.Where))
	}
	for i, key := range q.GroupBy {
		tail.Raw(separator(i, " GROUP BY ")).Raw(strconv.Itoa(key + 1)).Add(p.digest(q.Outputs[key]))
	}
	tail.Add(p.grouping(grouping)).Add(p.sortRows(q))
	if q.Limit != nil {
		tail.Raw(" LIMIT " + strconv.FormatInt(*q.Limit, 10))
	} else if q.Offset > 0 || len(q.OrderBy) > 0 { // a limit keeps an engine from dropping a subquery's order
		tail.Raw(" LIMIT " + strconv.FormatInt(math.MaxInt64/2, 10))
	}
	if q.Offset > 0 {
		tail.Raw(" OFFSET " + strconv.FormatInt(q.Offset, 10))
	}
	if q.From != nil {
		head.Raw(" FROM ").Add(p.from(q.From))
	}
	return head.Add(tail.SQL()).SQL()
}

// separator is what stands before an item of a list.
func separator(index int, first string) string {
	if index == 0 {
		return first
	}
	return ", "
}

// outputs reads tables strictly where a value that does not fit its column would otherwise be silently
// lost: in the result, and in what is added up. Both are computed only for rows that passed every filter.
func (p *printer) outputs(q *query.Select, use purpose) db.SQL {
	outer := p.strictSources
	defer func() { p.strictSources = outer }()
	var list db.Builder
	outputs := q.Outputs
	if use == final {
		outputs = p.plan(outputs)
	}
	for i, output := range outputs {
		aggregate, isAggregate := output.(*query.Aggregate)
		if p.strictSources = nil; use == final || isAggregate && aggregate.Over == nil && aggregate.Func.Name != "count" {
			p.strictSources = query.Sources(q.From)
		}
		var printed db.SQL
		if use == tabular && !q.Grouped && !q.Distinct {
			printed = p.leavingUnchecked(outputs[i:i+1], func() db.SQL { return p.expr(output) })
		} else {
			printed = p.expr(output)
		}
		if use == compared || q.Distinct || q.Grouped && !isAggregate {
			printed = p.asKey(printed, output.Type(), false)
		}
		if p.emulator != nil && hidesSortKey(output, i, q.OrderBy) {
			printed = db.Format("COALESCE(?)", printed)
		}
		list.Raw(separator(i, "")).Add(printed).Raw(" AS " + columnName(i))
	}
	return list.SQL()
}

// orderBy is told whether the sort is that of a RANGE frame with an offset.
func (p *printer) orderBy(sorts []query.Sort, isRange bool) db.SQL {
	var list db.Builder
	for i, sort := range sorts {
		list.Raw(separator(i, " ORDER BY "))
		if p.emulator != nil {
			list.Add(p.emulatedSort(sort, isRange))
			continue
		}
		if list.Add(p.key(sort.Expr, true)); sort.Descending {
			list.Raw(" DESC")
		}
		if sort.NullsFirst {
			list.Raw(" NULLS FIRST")
		} else {
			list.Raw(" NULLS LAST")
		}
	}
	return list.SQL()
}

func (p *printer) setOperation(q *query.SetOperation) db.SQL {
	use := compared
	if q.Op == query.UnionAll {
		use = nested
	}
	if left, chained := q.Left.(*query.SetOperation); chained && left.Op == q.Op {
		return db.Join(" "+q.Op+" ", p.setOperation(left), p.setOperand(q.Right, use))
	}
	return db.Join(" "+q.Op+" ", p.setOperand(q.Left, use), p.setOperand(q.Right, use))
}

// setOperand puts anything but a plain SELECT in a subquery, since not every engine takes brackets here.
func (p *printer) setOperand(q query.Query, use purpose) db.SQL {
	if plain, isSelect := q.(*query.Select); isSelect && plain.OrderBy == nil && plain.Limit == nil && plain.Offset == 0 {
		return p.selectFrom(plain, use)
	}
	source := &query.Source{Of: q, Types: q.Types()}
	return p.selectFrom(&query.Select{From: source, Outputs: source.Columns()}, use)
}

// values writes its first row as a SELECT, since engines differ in how they name the columns of VALUES.
func (p *printer) values(q *query.Values) db.SQL {
	var rows db.Builder
	rows.Add(p.selectFrom(&query.Select{Outputs: q.Rows[0]}, nested))
	for i, row := range q.Rows[1:] {
		if p.emulator != nil {
			rows.Raw(" UNION ALL SELECT ").Add(db.Join(", ", p.exprs(row)...))
			continue
		}
		rows.Raw(separator(i, " UNION ALL VALUES ") + "(").Add(db.Join(", ", p.exprs(row)...)).Raw(")")
	}
	return rows.SQL()
}

func (p *printer) with(q *query.With, use purpose) db.SQL {
	keyword := "WITH "
	var list db.Builder
	for i, table := range q.Tables {
		if p.commonTables[table] == "" {
			p.commonTables[table] = db.OwnPrefix + "with" + strconv.Itoa(len(p.commonTables)+1)
		}
		list.Raw(separator(i, "") + p.commonTables[table] + " AS (")
		if table.Recursive {
			keyword = "WITH RECURSIVE "
			list.Add(p.recursive(table.Query.(*query.SetOperation))).Raw(")")
		} else {
			list.Add(p.derived(table.Query)).Raw(")")
		}
	}
	if _, isWith := q.Body.(*query.With); isWith {
		return db.Format("?? ?", db.Raw(keyword), list.SQL(), p.setOperand(q.Body, use))
	}
	return db.Format("?? ?", db.Raw(keyword), list.SQL(), p.query(q.Body, use))
}
