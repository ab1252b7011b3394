package operation

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/declare/statement"
	"github.com/tranquil/tranquil/internal/declare/step"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/value"
	"github.com/tranquil/tranquil/internal/yamlfile"
)

// sqlMethod stands for the method of a step that is hand-written SQL.
const sqlMethod guard.Method = "sql"

// effect is what is known at load time about the rows that a step writes.
type effect struct {
	step   string
	method guard.Method
	// models are those of the tables that it writes. A table with no model has none.
	models []*guard.Model
	// fills holds, for each column that it may write, the names of the arguments that may go there.
	fills value.Object
	// repeats says that the step has forEach.
	repeats bool

	// statement is nil unless the step is SQL.
	statement *statement.Statement
}

// effectsOf gives one effect for each step.
func (c *compiler) effectsOf(steps step.Steps) []effect {
	effects := make([]effect, len(steps))
	for i, decl := range c.decl.Steps {
		switch e := &effects[i]; {
		case decl.Create != nil:
			row := step.DeleteDecl{Model: decl.Create.Model}
			*e = c.modelEffect(guard.Create, decl.ForEach, step.UpdateDecl{DeleteDecl: row, Values: decl.Create.Values})
		case decl.Update != nil:
			*e = c.modelEffect(guard.Update, decl.ForEach, *decl.Update)
		case decl.Delete != nil:
			*e = c.modelEffect(guard.Delete, decl.ForEach, step.UpdateDecl{DeleteDecl: *decl.Delete})
		case steps[i].Statement != nil:
			*e = c.statementEffect(steps[i].Statement)
		}
		effects[i].step = decl.ID.Value
	}
	return effects
}

func (c *compiler) modelEffect(method guard.Method, forEach lint.Text, decl step.UpdateDecl) effect {
	e, model := effect{method: method, repeats: forEach.IsSet()}, c.env.Database.Guard.Model(decl.Model.Value)
	if model == nil {
		return e
	}
	e.models = []*guard.Model{model}
	fill := func(column string, from yamlfile.Tree) {
		text := value.String(from.Value)
		if mentions(text, step.ItemName) {
			text += "\n" + forEach.Value
		}
		e.fills.Set(column, c.argumentsIn(text))
	}
	for _, column := range model.Key {
		fill(column.Name, decl.ID)
	}
	for _, entry := range decl.Values {
		fill(entry.Key.Value, entry.Value)
	}
	return e
}

var (
	word       = regexp.MustCompile(`[\pL\pN_]+`)
	wholeInput = regexp.MustCompile(`\b(params|query|body)\s*(\[|[,?:)\]}"]|\*/|$)`)
)

func mentions(text, name string) bool {
	text, name = strings.ToLower(text), strings.ToLower(name)
	return slices.Contains(word.FindAllString(text, -1), name) || word.FindString(name) != name && strings.Contains(text, name)
}

// argumentsIn names the arguments that an expression or a statement may depend on, directly or through a source. It matches
// words, so it may name too many, but not too few.
func (op *Operation) argumentsIn(text string) value.List {
	for _, source := range slices.Backward(op.sources) {
		if source.Statement != nil && mentions(text, source.Name) {
			text += "\n" + source.Statement.Template().Source().Value
		}
	}
	all := wholeInput.MatchString(text) || mentions(text, "steps")
	return value.Texts(slices.DeleteFunc(op.Input.Names(), func(name string) bool { return !all && !mentions(text, name) }))
}

func (c *compiler) statementEffect(s *statement.Statement) effect {
	e, text := effect{method: sqlMethod, statement: s}, s.Template().Source().Value
	for _, table := range s.Writes {
		model := c.env.Database.Guard.Table(table)
		if model == nil {
			continue
		}
		e.models = append(e.models, model)
		for _, column := range model.Table.Columns {
			if mentions(text, column.Name) || mentions(text, "insert") {
				e.fills.Set(column.Name, c.argumentsIn(text))
			}
		}
	}
	return e
}

// tellsRows reports whether an SQL step can tell which rows of a model it writes.
func (e effect) tellsRows() bool {
	return len(e.models) == 1 && len(e.models[0].Key) > 0 && e.statement.TellsRows()
}
