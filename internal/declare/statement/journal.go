package statement

import (
	"slices"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// journaled is what the audit line can be told of a statement's writes.
type journaled struct {
	// writes has an entry for each table, without its rows.
	writes []action.Write
	// key names the columns that identify a written row. It is nil if they are secret, or the statement may write several tables.
	key []string
}

func (s *Statement) planJournal(env Env) (j journaled) {
	var table *db.Table
	for _, name := range s.Writes {
		own := slices.DeleteFunc(slices.Clone(s.effects), func(e shadow.Effect) bool { return e.Table.TableName != name })
		if len(own) == 0 { // it is written through a table that is named
			continue
		}
		table = own[0].Table
		write := action.Write{Table: env.Schema.Written(name), Method: string(own[0].Method)}
		if model := env.Guard.Table(name); model != nil {
			write.Model, write.Table = model.Name, ""
		}
		for _, e := range own {
			if e.Method != own[0].Method {
				write.Method = "sql"
			}
			write.Fields = append(write.Fields, e.Columns...)
		}
		j.writes = append(j.writes, write)
	}
	if len(j.writes) != 1 {
		return j
	}
	if model := env.Guard.Table(table.TableName); (model == nil || !model.HasSecretKey) &&
		env.KeyIsSecret != nil && !env.KeyIsSecret(table) {
		j.key = table.Key
	}
	return j
}

// columnsWritten takes an INSERT's columns from the first list in brackets, if that comes before its values.
func (s *Statement) columnsWritten(write shadow.Effect, syntax lex.Syntax) (columns []string) {
	if write.Method != guard.Create {
		return write.Columns
	}
	isInList := false
	for _, token := range s.template.Tokens() {
		if token.Is("values") || token.Is("select") || token.Is("set") || token.Is(")") {
			break
		}
		name, _ := token.MayName(syntax)
		for _, column := range write.Table.Columns {
			if isInList && name == lex.Fold(column.Name, syntax) {
				columns = append(columns, column.Name)
			}
		}
		isInList = isInList || token.Is("(")
	}
	return columns
}

// note tells an audit line of the statement. rows are the first that it has written.
func (j journaled) note(journal *action.Journal, affected int64, rows []value.Object) {
	for _, write := range j.writes {
		write.Rows = affected
		journal.Note(write, j.idsIn(rows)...)
	}
}

func (j journaled) idsIn(rows []value.Object) (ids []value.Value) {
	for _, row := range rows {
		switch key := slices.DeleteFunc(slices.Clone(row), func(cell value.Member) bool { return !slices.Contains(j.key, cell.Name) }); {
		case len(key) == 1:
			ids = append(ids, key[0].Value)
		case len(key) > 1:
			ids = append(ids, key)
		}
	}
	return ids
}
