package rewrite

import "slices"

var joinWords = []string{"NATURAL", "LEFT", "RIGHT", "FULL", "INNER", "CROSS", "OUTER"}

// startsJoin looks as far as JOIN, since the words before it can also be names.
func (r *rewriter) startsJoin() bool {
	ahead := 0
	for slices.ContainsFunc(joinWords, r.peek(ahead).Is) {
		ahead++
	}
	return r.peek(ahead).Is("JOIN")
}

// from parses the items of FROM. Join conditions are parsed last, since one may name a later table.
func (r *rewriter) from() {
	var conditions []int
	for more := true; more; more = r.accept(",") || r.startsJoin() {
		natural := false
		for r.startsJoin() {
			natural = natural || r.is("NATURAL")
			r.at++
		}
		start, earlier := r.at, r.scope.tables
		r.fromItem()
		table := r.scope.tables[len(r.scope.tables)-1]
		var shared []string
		switch {
		case r.accept("ON"):
			conditions = append(conditions, r.at)
			for !r.is(",") && !r.endsClause() && !r.startsJoin() {
				r.skip()
			}
		case r.accept("USING"):
			shared = r.names()
		case natural:
			for _, column := range table.columns {
				shared = append(shared, column.name)
			}
		}
		r.merge(table, &scope{tables: earlier}, shared, start)
	}
	end := r.at
	for _, r.at = range conditions {
		r.condition()
	}
	r.at = end
}

// merge records the columns that USING or NATURAL joins on. It refuses booleans, times and decimals, which SQLite would
// compare as stored.
func (r *rewriter) merge(table *relation, earlier *scope, names []string, at int) {
	for _, name := range names {
		left, right := earlier.column("", name), named(table.columns, name)
		if left == nil || right == nil {
			continue
		}
		if differAsStored(left, right) {
			r.refuse(at, "join with ON, as in ON a."+name+" = b."+name,
				"USING and NATURAL would compare %s as it is stored, and SQLite has several ways to store one value", name)
		}
		table.merged = append(table.merged, fold(name))
	}
}

// differAsStored reports whether equal values of two columns may be stored in different ways. What matches a key is a copy of it.
func differAsStored(a, b *operand) bool {
	isKey := func(o *operand) bool { return o.origin != nil && o.origin.InKey }
	return a.needsCanonicalForm() || b.needsCanonicalForm() || a.keepsText || b.keepsText ||
		(a.mayHaveFloatError() || b.mayHaveFloatError()) && !isKey(a) && !isKey(b) && !areCodes(a, b)
}

// areCodes reports whether two different columns of numbers declare no decimal places. What joins such columns is a code, as in a schema
// from Oracle, and rounding would keep SQLite from building an index for the join.
func areCodes(a, b *operand) bool {
	isCode := func(o *operand) bool {
		return o.origin != nil && o.of.Kind.IsNumber() && o.of.Scale == 0 && !o.mayBeLong()
	}
	return isCode(a) && isCode(b) && a.origin != b.origin
}

func (r *rewriter) fromItem() {
	table := &relation{}
	switch {
	case r.opensQuery():
		r.at++
		table.columns = exported(uncast(r.query(queryUse{})), nil)
		r.expect(")")
	case r.accept("("):
		first := len(r.scope.tables)
		r.from()
		r.expect(")")
		if table.name = r.alias(); table.name != "" {
			for _, inner := range r.scope.tables[first:] {
				table.columns = append(table.columns, inner.columns...)
			}
			r.scope.tables = append(r.scope.tables[:first], table)
		}
		return
	default:
		table = r.table()
		if r.accept("(") {
			r.expressions()
			r.expect(")")
		}
	}
	r.addTable(table)
}

// table parses the name of a CTE, a table or a view.
func (r *rewriter) table() *relation {
	name := r.name()
	if r.accept(".") {
		name = r.name()
	} else if columns, found := r.scope.cte(name); found {
		return &relation{name: name, columns: columns}
	}
	return &relation{name: name, columns: r.stored(name)}
}

// addTable parses a table's alias and index hint, and adds it to the scope.
func (r *rewriter) addTable(table *relation) {
	if alias := r.alias(); alias != "" {
		table.name = alias
	}
	if r.is("INDEXED") {
		r.at += len([]string{"INDEXED", "BY", "name"})
	} else if r.accept("NOT") {
		r.expect("INDEXED")
	}
	r.scope.tables = append(r.scope.tables, table)
}

// alias parses an optional alias.
func (r *rewriter) alias() string {
	if !r.accept("AS") && (r.endsClause() || r.startsJoin() || r.is(",", "(", "USING", "INDEXED", "NOT", "SET", "DEFAULT")) {
		return ""
	}
	return r.name()
}

// endsClause reports whether the next word starts another clause, or ends the query.
func (r *rewriter) endsClause() bool {
	return r.is(")", ";", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "UNION", "INTERSECT", "EXCEPT", "RETURNING", "ON") ||
		r.is("FROM") && !r.peek(-1).Is("DISTINCT") || r.is("WINDOW") && r.peek(2).Is("AS")
}

func (r *rewriter) opensQuery() bool {
	return r.is("(") && slices.ContainsFunc([]string{"SELECT", "WITH", "VALUES"}, r.peek(1).Is)
}
