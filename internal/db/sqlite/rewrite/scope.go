package rewrite

import (
	"github.com/tranquil/tranquil/internal/db/sqlite/storage"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// scope holds the names that one level of a statement can use.
type scope struct {
	outer *scope
	// tables are the items of FROM, and ctes those of WITH.
	tables, ctes []*relation
	// results are the columns of the select list, which the clauses after it can name.
	results []*operand
	// rows spans the FROM and WHERE clauses, and where spans the condition alone.
	rows, where span
	// reshapesRows says that the query groups, aggregates or deduplicates its rows, or that a clause refers to a result
	// column, as namesResults says. narrowToFirst is then not safe.
	reshapesRows, namesResults bool
	// windowKeys are the terms of its windows that an index could serve, but for their strays.
	windowKeys []sortedKey
	// calls counts the functions that may be aggregates. extreme is what nullStrays did in the last min or max.
	calls   int
	extreme *nulling
}

// relation is a table, a view, a subquery or a CTE.
type relation struct {
	name    string
	columns []*operand
	// merged holds the folded names that USING shares with an earlier table, which * leaves out.
	merged []string
	// names are those that a CTE gives its columns.
	names []string
	// read parses the body of a CTE. It is nil once that has been done.
	read func()
	// readers counts the times that a query has named the CTE.
	readers int
}

func (r *rewriter) enter() (leave func()) {
	outer := r.scope
	r.scope = &scope{outer: outer}
	return func() { r.scope = outer }
}

func named(columns []*operand, name string) *operand {
	for _, column := range columns {
		if len(column.name) == len(name) && fold(column.name) == fold(name) {
			return column
		}
	}
	return nil
}

// column resolves a name. It returns nil if nothing is known about it, as for rowid.
func (s *scope) column(table, name string) *operand {
	for ; s != nil; s = s.outer {
		for _, t := range s.tables {
			if table != "" && fold(t.name) != fold(table) {
				continue
			}
			if column := named(t.columns, name); column != nil || table != "" {
				return column
			}
		}
		if result := named(s.results, name); result != nil && table == "" {
			s.reshapesRows, s.namesResults = true, true
			alias := &operand{typeInfo: result.typeInfo}
			alias.literal, alias.origin, alias.uncast = nil, nil, result.mayBeLong() && !result.keepsText
			if !result.mayBeLong() {
				result.casts = nil // the statement itself uses it, so it must stay a number
			}
			return alias
		}
	}
	return nil
}

// cte finds a CTE's columns. One may be used before its definition.
func (s *scope) cte(name string) (columns []*operand, found bool) {
	for ; s != nil; s = s.outer {
		for _, cte := range s.ctes {
			if fold(cte.name) == fold(name) {
				if cte.read != nil {
					cte.read()
				}
				cte.readers++
				return cte.columns, true
			}
		}
	}
	return nil, false
}

// stored returns the columns of a table or a view.
func (r *rewriter) stored(name string) []*operand {
	stored, err := r.catalog.ColumnsOf(name)
	if err != nil {
		panic(abort{err})
	}
	var columns, computed []*operand
	definition, isView := r.catalog.ViewDefinition(name)
	if isView {
		computed = viewColumns(definition, r.catalog)
	}
	for i, column := range stored {
		info := typeInfo{of: column.Type, source: fromColumn, origin: column, mayStray: column.MayHoldStrays()}
		info.keepsText = column.Type.Kind == value.KindDecimal && storage.KeepsText.MatchString(column.Declared)
		info.canonical = info.isWholeKey()
		if !isView {
			info.storedIn = stored[i : i+1]
		} else if len(computed) == len(stored) {
			if info.storedIn = computed[i].storedIn; info.of.Kind == value.KindUnknown && computed[i].source == fromColumn {
				info.of, info.mayStray, info.keepsText = computed[i].of, computed[i].mayStray, computed[i].keepsText
			}
		}
		columns = append(columns, &operand{name: column.Name, typeInfo: info})
	}
	return columns
}

// isWholeKey reports whether a column is a key that is declared as a decimal with no places. Nothing calculates those, so they have no
// floating-point error.
func (t typeInfo) isWholeKey() bool {
	return t.of.Kind == value.KindDecimal && t.of.Scale == 0 && t.origin.InKey && !t.keepsText
}

// viewColumns infers the types of a view's computed columns. SQLite runs the view unrewritten, so they are not
// canonical.
func viewColumns(definition string, catalog Catalog) []*operand {
	r := newRewriter(definition, nil, catalog)
	var columns []*operand
	_ = r.try(func() { // if the view cannot be parsed, its types stay unknown
		for !r.accept("AS") {
			r.skip()
		}
		columns = r.query(queryUse{})
	})
	return columns
}

// with parses a WITH clause into the current scope.
func (r *rewriter) with() {
	if !r.accept("WITH") {
		return
	}
	r.accept("RECURSIVE")
	home := r.scope
	for more := true; more; more = r.accept(",") {
		cte := &relation{name: r.name()}
		if r.is("(") {
			cte.names = r.names()
		}
		r.expect("AS")
		if r.accept("NOT"); !r.accept("MATERIALIZED") {
			r.keepMerged(cte, r.at)
		}
		start := r.at + 1
		r.skip()
		cte.read = func() {
			defer func(at int, s *scope) { r.at, r.scope = at, s }(r.at, r.scope)
			cte.read, r.at, r.scope = nil, start, &scope{outer: home.outer, ctes: home.ctes}
			columns := r.query(queryUse{cte: cte})
			for i := 0; cte.readers > 0 && i < len(columns); i++ { // a recursive one has read its own columns as numbers
				for _, cell := range columns[i].branches {
					r.refuseLong(cell, "a recursive query")
				}
				columns[i].casts, columns[i].uncast, columns[i].keepsText = nil, false, false
			}
			cte.columns = exported(uncast(columns), cte.names)
			r.expect(")")
		}
		home.ctes = append(home.ctes, cte)
	}
	for _, cte := range home.ctes {
		if cte.read != nil {
			cte.read()
		}
	}
}

// exported returns a query's columns as an outer query sees them, renamed if names are given.
func exported(columns []*operand, names []string) []*operand {
	out := make([]*operand, len(columns))
	for i, column := range columns {
		out[i] = &operand{name: column.name, typeInfo: column.typeInfo}
		if column.source == fromLiteral {
			out[i].typeInfo = typeInfo{}
		}
		if i < len(names) {
			out[i].name = names[i]
		}
	}
	return out
}

func fold(name string) string { return lex.Fold(name, lex.SQLite) }
