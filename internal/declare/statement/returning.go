package statement

import (
	"context"
	"slices"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// returning is a clause that, appended to a statement, returns some columns of each row that it writes. The zero value is none.
type returning struct {
	clause db.SQL
	// own counts the columns that the author returns, and added those that follow them.
	own, added int
}

// onto gives a statement with the clause, and a callback that hides the added columns from each. They go to written, up to a number
// of rows.
func (r returning) onto(sql db.SQL, each func(db.Row) error, limit int, written func(value.Object)) (db.SQL, func(db.Row) error) {
	if r.added == 0 {
		return sql, each
	}
	return db.Join("", sql, r.clause), func(row db.Row) error {
		if limit--; limit >= 0 {
			written(db.Object(row)[r.own : r.own+r.added])
		}
		if r.own == 0 || each == nil {
			return nil
		}
		return each(db.FirstColumns(row, r.own))
	}
}

// TellsRows reports whether a Recorder learns the rows that the statement writes.
func (s *Statement) TellsRows() bool { return s.returnsRows.added > 0 }

func (s *Statement) planReturning(ctx context.Context, env Env) {
	if len(s.journaled.writes) != 1 || s.nestsWrite() {
		return
	}
	table := s.effects[0].Table
	// A policy or a privilege may let the statement write a row that it cannot read.
	s.isTransparent = table.Kind == db.PlainTable && !table.RowSecurity.Enabled && len(table.Obstacles) == 0 &&
		!slices.ContainsFunc(table.Triggers, func(t db.Trigger) bool { return t.Instead })
	if len(s.Writes) == 1 {
		s.returnsRows = s.returningOf(ctx, env.Engine, table, table.ColumnNames())
	}
	// For the audit line alone, an engine with no RETURNING of its own would need more statements in every call.
	if len(s.journaled.key) > 0 && s.isTransparent && env.Engine.Dialect().LastSerial().IsEmpty() {
		s.returnsKeys = s.returningOf(ctx, env.Engine, table, s.journaled.key)
	}
}

// nestsWrite reports whether a WITH clause holds a write, whose rows a RETURNING at the end would miss.
func (s *Statement) nestsWrite() bool {
	depth, hasWith := 0, false
	return slices.ContainsFunc(s.template.Tokens(), func(token lex.Token) bool {
		if hasWith = hasWith || token.Is("with"); token.Is("(") {
			depth++
		} else if token.Is(")") {
			depth--
		}
		return hasWith && depth > 0 && slices.ContainsFunc([]string{"insert", "update", "delete", "merge"}, token.Is)
	})
}

// returningOf finds a clause that the database accepts after every variant. A bare name may be ambiguous in a join, and an alias
// hides the table's own. A star may not be allowed after another item, and may leave out a column.
func (s *Statement) returningOf(ctx context.Context, engine db.Engine, table *db.Table, columns []string) returning {
	start := db.Raw("\nRETURNING ")
	if len(s.Columns) > 0 {
		start = db.Raw("\n, ")
	}
	var qualified, bare []db.SQL
	for _, name := range columns {
		qualified, bare = append(qualified, db.Join(".", db.Ident(table.Name), db.Ident(name))), append(bare, db.Ident(name))
	}
	lists := [][]db.SQL{qualified, bare}
	if len(columns) == len(table.Columns) {
		lists = append(lists, []db.SQL{db.Raw("*")})
	}
	for _, list := range lists {
		if clause := db.Join("", start, db.Join(", ", list...)); s.returns(ctx, engine, clause, columns) {
			return returning{clause: clause, own: len(s.Columns), added: len(columns)}
		}
	}
	return returning{}
}

func (s *Statement) returns(ctx context.Context, engine db.Engine, clause db.SQL, columns []string) bool {
	variants, _ := s.template.Variants()
	for _, variant := range variants {
		described, err := engine.Describe(ctx, db.Join("", variant.SQL, clause))
		if err != nil || len(described.Columns) < len(s.Columns)+len(columns) {
			return false
		}
		for i, name := range columns {
			if described.Columns[len(s.Columns)+i].Name != name {
				return false
			}
		}
	}
	return true
}
