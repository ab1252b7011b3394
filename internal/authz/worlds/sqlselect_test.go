package worlds

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// sqlRelation is a table or a query, with the bare names of its columns.
type sqlRelation struct {
	text    string
	columns []sqlColumn
	// key, if set, names a column that tells its rows apart.
	key string
	// isSorted says that the order of its rows is part of the answer.
	isSorted bool
}

func (w *sqlWriter) alias() string {
	w.aliases++
	return fmt.Sprint("t", w.aliases)
}

func (w *sqlWriter) someTypes() []sqlType {
	return each(make([]sqlType, 1+w.IntN(3)), func(sqlType) sqlType { return w.anyType() })
}

func textsOf(columns []sqlColumn) string {
	return strings.Join(each(columns, func(c sqlColumn) string { return c.text }), ", ")
}

// resultOf names a query's columns c1, c2 and so on.
func resultOf(text string, outputs []sqlColumn) sqlRelation {
	columns := slices.Clone(outputs)
	for i := range columns {
		columns[i].text = fmt.Sprint("c", i+1)
	}
	return sqlRelation{text: text, columns: columns}
}

// query writes any query with columns of some types. If isCompared is set, its values are canonical.
func (w *sqlWriter) query(types []sqlType, s sqlScope, isCompared bool) sqlRelation {
	if w.subqueries > 0 && w.oneIn(7) {
		return w.with(types, s, isCompared)
	}
	isSorted := w.oneIn(4)
	var q sqlRelation
	if w.subqueries > 0 && w.oneIn(7) {
		w.subqueries--
		left, right := w.query(types, s, true), w.query(types, s, true)
		q = resultOf(fmt.Sprintf("(%s) %s (%s)", left.text, w.fill("<UNION|UNION|INTERSECT|EXCEPT> <|ALL>", "", s, 0), right.text),
			left.columns)
		for i := range q.columns {
			if right.columns[i].origin != q.columns[i].origin {
				q.columns[i].origin = ""
			}
		}
	} else if q = w.selectFrom(types, s, isCompared || isSorted); q.isSorted {
		return q
	}
	if q.isSorted = isSorted; isSorted {
		q.text += " ORDER BY " + w.byPosition(len(types)) + w.sometimes(2, "LIMIT <1|2|5> <||OFFSET 1> ; FETCH FIRST 2 ROWS WITH TIES", s)
	}
	return q
}

// byPosition sorts by all the columns of a result.
func (w *sqlWriter) byPosition(count int) string {
	return strings.Join(each(w.Perm(count), func(i int) string {
		return strconv.Itoa(i+1) + " " + w.fill(sqlDirection, "", sqlScope{}, 0)
	}), ", ")
}

func (w *sqlWriter) with(types []sqlType, s sqlScope, isCompared bool) sqlRelation {
	w.subqueries--
	name, keyword := w.alias(), "WITH"
	common := w.query(w.someTypes(), s, true)
	if w.oneIn(3) && len(w.tables) > 0 {
		keyword, common = "WITH RECURSIVE", w.recursion(name, common, s)
	}
	tables := w.tables
	defer func() { w.tables = tables }()
	w.tables = append(slices.Clone(tables), slices.Repeat([]sqlRelation{{text: name, columns: common.columns}}, 1+len(tables))...)
	body := w.query(types, s, isCompared)
	body.text = fmt.Sprintf("%s %s(%s) AS %s (%s) %s", keyword, name, textsOf(common.columns),
		pick(w.dice, "", "", "MATERIALIZED", "NOT MATERIALIZED"), common.text, bracketedIfWith(body.text))
	body.isSorted = body.isSorted && !strings.HasSuffix(body.text, " AS inner_with")
	return body
}

func bracketedIfWith(text string) string {
	if strings.HasPrefix(text, "WITH") {
		return "SELECT * FROM (" + text + ") AS inner_with"
	}
	return text
}

// recursion takes two steps from the rows of a query, each of which joins a table.
func (w *sqlWriter) recursion(name string, start sqlRelation, s sqlScope) sqlRelation {
	own := sqlRelation{text: name, columns: each(start.columns, func(c sqlColumn) sqlColumn { return sqlColumn{text: c.text, of: c.of} })}
	previous, left := w.aliased(own)
	table, right := w.aliased(pick(w.dice, w.tables...))
	s.columns = slices.Concat(left.columns, right.columns)
	depth := strings.Split(left.columns[0].text, ".")[0] + ".depth"
	first := each(own.columns, func(c sqlColumn) string { return fmt.Sprintf("%s::%s", c.text, c.of) })
	step := each(own.columns, func(c sqlColumn) string { return fmt.Sprintf("(%s)::%s", canonicalSQL(w.leaf(c.of, s), c.of), c.of) })
	own.text = fmt.Sprintf("(SELECT %s, 0 FROM (%s) AS start LIMIT ALL) UNION %s SELECT %s, %s + 1 FROM %s JOIN %s ON %s WHERE %[5]s < 2",
		strings.Join(first, ", "), start.text, pick(w.dice, "", "ALL"), strings.Join(step, ", "), depth, previous, table,
		w.equality(left.columns, right.columns))
	own.columns = append(own.columns, sqlColumn{text: "depth", of: "int"})
	return own
}

// aliased is a relation as an item of FROM, with the scope that it gives.
func (w *sqlWriter) aliased(r sqlRelation) (string, sqlScope) {
	alias := w.alias()
	s := sqlScope{columns: each(r.columns, func(c sqlColumn) sqlColumn { return sqlColumn{alias + "." + c.text, c.of, c.origin} })}
	if w.columns = append(w.columns, s.columns...); r.key != "" {
		s.identity = alias + "." + r.key
	}
	if strings.HasSuffix(r.text, ")") || strings.HasSuffix(r.text, "ORDINALITY") {
		alias += "(" + textsOf(r.columns) + ")"
	}
	return r.text + " AS " + alias, s
}

// source draws an item of FROM. Only a lateral one may use the columns to its left.
func (w *sqlWriter) source(left sqlScope, mayBeLateral bool) (string, sqlScope) {
	s, lateral := sqlScope{outer: left.outer}, ""
	if mayBeLateral && w.oneIn(2) {
		s, lateral = left, "LATERAL "
	}
	switch {
	case w.subqueries > 0 && w.oneIn(4):
		w.subqueries--
		q := w.query(append(w.someTypes(), "int"), s.nested(), false)
		return w.aliased(sqlRelation{text: lateral + "(" + q.text + ")", columns: q.columns})
	case len(w.tables) == 0 || w.oneIn(20):
		t := w.anyType()
		values := w.fill("(VALUES (<T>, <int>), (<T>, <int>), (<T>, 1))", t, s, 0)
		return w.aliased(resultOf(lateral+values, []sqlColumn{{of: t}, {of: "int"}}))
	case w.oneIn(12):
		of := pick[sqlType](w.dice, "int", "text", "jsonb")
		call := w.fill(map[sqlType]string{
			"int":   "generate_series(1, <int> % 4) ; unnest(<int[]>)",
			"text":  "unnest(<text[]>) ; regexp_split_to_table(<text>, '[@,]')",
			"jsonb": "jsonb_array_elements(jsonb_build_array(<jsonb>, <int>))",
		}[of], "", s, 0)
		rows := resultOf(call+" WITH ORDINALITY", []sqlColumn{{of: of}, {of: "bigint"}})
		rows.key = "c2"
		return w.aliased(rows)
	default:
		return w.aliased(pick(w.dice, w.tables...))
	}
}

// equality is a condition on which any kind of join can run.
func (w *sqlWriter) equality(left, right []sqlColumn) string {
	for range 20 {
		a := pick(w.dice, left...)
		peers := columnsOfType(right, a.of)
		if related := where(peers, func(c sqlColumn) bool { return c.origin == a.origin || c.origin == "id" }); len(related) > 0 {
			peers = related
		}
		if len(peers) > 0 {
			return a.text + " = " + pick(w.dice, peers...).text
		}
	}
	return fmt.Sprintf("%s::text = %s::text", left[0].text, right[0].text)
}

func (w *sqlWriter) from(s sqlScope) (string, sqlScope) {
	text, first := w.source(s, false)
	s.columns, s.identity = first.columns, first.identity
	for range pick(w.dice, 0, 0, 0, 1, 1, 2) {
		kind := pick(w.dice, "", "", "LEFT", "LEFT", "RIGHT", "FULL", "CROSS")
		item, right := w.source(s, kind != "RIGHT" && kind != "FULL")
		on := w.equality(s.columns, right.columns)
		if s.columns = slices.Concat(s.columns, right.columns); s.identity != "" && right.identity != "" {
			s.identity += ", " + right.identity
		} else {
			s.identity = ""
		}
		switch text += " " + kind + " JOIN " + item; {
		case kind == "CROSS":
		case kind != "FULL" && w.oneIn(5):
			text += " ON " + w.condition(s)
		case w.oneIn(3):
			text += " ON " + on + " AND " + w.condition(s)
		default:
			text += " ON " + on
		}
	}
	return text, s
}

// condition is often one that cannot fail and so is copied into a fence, or one that fails on hidden rows.
func (w *sqlWriter) condition(s sqlScope) string {
	c := pick(w.dice, s.columns...)
	fragile := where(s.columns, func(c sqlColumn) bool { return sqlTraps[c.origin] != "" })
	switch {
	case w.oneIn(7):
		return w.condition(s) + " AND " + w.condition(s)
	case w.oneIn(4):
		return c.text + " " + w.fill("<=> <T> ; <=> <T> ; IS <|NOT> NULL ; IN (<T>, <T>)", c.of, sqlScope{}, 0)
	case w.oneIn(3) && len(fragile) > 0:
		return w.trap(pick(w.dice, fragile...)) + " " + pick(w.dice, "<> 3", "> 0", "IS NOT NULL")
	case w.oneIn(2) && len(s.outer) > 0:
		return w.equality(s.columns, s.outer)
	default:
		return w.expr("bool", s, 2) + pick(w.dice, "", "", " IS NOT FALSE", " IS NOT TRUE")
	}
}

func (w *sqlWriter) selectFrom(types []sqlType, outer sqlScope, isCompared bool) sqlRelation {
	from, s := w.from(outer)
	if w.IntN(5) < 3 {
		from += " WHERE " + w.condition(s)
	}
	if w.oneIn(3) {
		var clauses string
		clauses, s = w.grouping(s)
		from += clauses
	}
	s.hasWindows = w.oneIn(4)
	distinct := pick(w.dice, "", "", "", "", "", "", "DISTINCT", "DISTINCT ON (1)")
	outputs := each(types, func(of sqlType) sqlColumn {
		output := sqlColumn{text: w.expr(of, s, 2), of: of}
		if columns := columnsOfType(s.columns, of); len(columns) > 0 && w.oneIn(3) {
			output = pick(w.dice, columns...)
		}
		if isCompared || distinct != "" {
			output.text = canonicalSQL(output.text, of)
		}
		return output
	})
	q := resultOf("", outputs)
	for i := range outputs {
		outputs[i].text += " AS " + q.columns[i].text
	}
	if q.text = fmt.Sprintf("SELECT %s %s FROM %s", distinct, textsOf(outputs), from); distinct == "DISTINCT ON (1)" {
		q.text, q.isSorted = q.text+" ORDER BY 1, "+w.byPosition(len(types)), true
	}
	return q
}

// grouping gives GROUP BY and HAVING, and the scope after them.
func (w *sqlWriter) grouping(rows sqlScope) (clauses string, s sqlScope) {
	s = sqlScope{outer: rows.outer, ungrouped: &rows}
	var keys []sqlColumn
	hasSets := w.oneIn(4)
	for range w.IntN(3) {
		key := pick(w.dice, rows.columns...)
		plain := key.text
		if key.text = canonicalSQL(key.text, key.of); w.oneIn(4) {
			key = sqlColumn{text: "(" + plain + " " + w.fill("<=> <T>", key.of, sqlScope{}, 0) + ")", of: "bool"}
		} else if sqlTraps[key.origin] != "" && w.oneIn(2) {
			key = sqlColumn{text: "(" + plain + "::int % 3)", of: "int"}
		}
		// Such an oracle takes an equality in WHERE or ON to hold where a set leaves the key null too, and then skips a sort or a
		// DISTINCT. No setting stops that, but it knows no equality of an expression.
		if hasSets && w.hasOldOracle {
			key.text = fmt.Sprintf("coalesce(%[1]s, %[1]s)", key.text)
		}
		if keys = append(keys, key); key.text == plain { // a subquery may use only a key that is a column
			s.columns = append(s.columns, key)
		} else {
			s.keys = append(s.keys, key)
		}
	}
	switch list := textsOf(keys); {
	case len(keys) == 0:
		clauses = " GROUP BY ()"
	case hasSets:
		clauses = " GROUP BY " + pick(w.dice, "ROLLUP ("+list+")", "CUBE ("+list+")", "GROUPING SETS (("+list+"), ("+keys[0].text+"), ())")
		s.keys = append(s.keys, sqlColumn{text: "GROUPING(" + list + ")", of: "int"})
	default:
		clauses, s.identity = " GROUP BY "+list, list
	}
	return clauses + w.sometimes(3, "HAVING <bool>", s), s
}

func (w *sqlWriter) subquery(of sqlType, s sqlScope) string {
	w.subqueries--
	rows := func(types ...sqlType) string { return w.query(types, s.nested(), true).text }
	sorted := func(of sqlType) string {
		return "SELECT c1 FROM (" + rows(of) + ") AS sorted ORDER BY " + w.byPosition(1)
	}
	switch t := w.anyType(); {
	case of == "bool" && w.oneIn(3):
		return "(" + pick(w.dice, "", "NOT ") + "EXISTS (" + rows(t) + "))"
	case of == "bool" && w.oneIn(4):
		return "(" + w.fill("(<int>, <T>) <|NOT> IN", t, s, 1) + " (" + rows("int", t) + "))"
	case of == "bool":
		return "(" + w.fill("<T> <|NOT> IN ; <T> <=> <ANY|ALL>", t, s, 1) + " (" + rows(t) + "))"
	case strings.HasSuffix(string(of), "[]") && w.oneIn(2):
		return "ARRAY(" + sorted(of[:len(of)-2]) + ")"
	case w.oneIn(2):
		from, inner := w.from(s.nested())
		return fmt.Sprintf("(SELECT %s FROM %s WHERE %s)", w.aggregate(of, inner), from, w.condition(inner))
	case w.isRisky && w.oneIn(2):
		return "(" + rows(of) + ")"
	default:
		return "(" + sorted(of) + " LIMIT 1)"
	}
}
