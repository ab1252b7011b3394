package step

import (
	"context"
	"slices"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/confirm"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/declare/statement"
	"github.com/tranquil/tranquil/internal/lang/expr"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/value"
	"github.com/tranquil/tranquil/internal/yamlfile"
)

// Decl is one entry of `steps:`.
type Decl struct {
	yamlfile.Place
	ID      lint.Text       `yaml:"id,required" doc:"The name under which the step publishes, as steps.<id>."`
	When    lint.Text       `yaml:"when" doc:"The step runs only if this holds."`
	ForEach lint.Text       `yaml:"forEach" doc:"A list. A create, update or delete runs for each of its items, which it knows as item."`
	SQL     *statement.Decl `yaml:"sql" doc:"A statement that writes to tables with no model."`
	Create  *CreateDecl     `yaml:"create" doc:"Adds a row of a model, under the guard."`
	Update  *UpdateDecl     `yaml:"update" doc:"Changes a row of a model, under the guard."`
	Delete  *DeleteDecl     `yaml:"delete" doc:"Removes a row of a model, under the guard."`
}

// Step is one write.
type Step struct {
	ID string
	// Statement is nil unless the step is SQL.
	Statement *statement.Statement

	when *expr.Expr
	// list is nil unless the step has forEach.
	list *expr.Expr
	run  func(context.Context, db.Tx, *Frame) (value.Object, error)
	// skipped is what the step publishes when it does not run.
	skipped value.Object
	// onlyAdds says that the step is known to change and remove nothing.
	onlyAdds bool
}

// Steps run in order, in one transaction.
type Steps []*Step

var affectedRows = value.Field{Name: "affectedRows", Type: value.KindInt.Type()}

// Steps compiles `steps:`, and adds each to the scope.
func (c *Compiler) Steps(ctx context.Context, decls []Decl) Steps {
	var steps Steps
	for i := range decls {
		decl := &decls[i]
		if _, taken := c.steps.Field(decl.ID.Value); taken && decl.ID.IsSet() {
			c.Findings.Errorf(decl.ID.Pos, codeNameTaken, "another step already has the id %q", decl.ID.Value)
		}
		step := &Step{ID: decl.ID.Value}
		c.step = step
		var published value.Type
		if decl.ForEach.IsSet() {
			published = c.loopStep(ctx, step, decl)
		} else {
			step.when = c.Condition(decl.When)
			published = c.compileStep(ctx, step, decl)
		}
		c.step = nil
		c.steps = c.steps.With(value.Field{Name: step.ID, Type: published})
		steps = append(steps, step)
	}
	return steps
}

func (c *Compiler) compileStep(ctx context.Context, step *Step, decl *Decl) (published value.Type) {
	kinds := 0
	if decl.SQL != nil {
		kinds, published = kinds+1, c.sqlStep(ctx, step, decl.SQL)
	}
	if create := decl.Create; create != nil {
		kinds, published = kinds+1, c.modelStep(step, guard.Create, UpdateDecl{DeleteDecl{Model: create.Model}, create.Values})
	}
	if decl.Update != nil {
		kinds, published = kinds+1, c.modelStep(step, guard.Update, *decl.Update)
	}
	if decl.Delete != nil {
		kinds, published = kinds+1, c.modelStep(step, guard.Delete, UpdateDecl{DeleteDecl: *decl.Delete})
	}
	if kinds != 1 {
		c.Findings.Errorf(decl.Pos, codeStepKind, "a step takes exactly one of sql, create, update and delete")
	}
	return published
}

func (c *Compiler) sqlStep(ctx context.Context, step *Step, decl *statement.Decl) (published value.Type) {
	s, limits := statement.Compile(ctx, decl, c.site(true), c.Env, c.Findings), c.Env.Limits
	c.record(s, step.ID)
	c.explain(func(who *caller.Caller) action.Explanation { return s.Explain(step.ID, who) })
	returnsRows := s == nil || len(s.Columns) > 0
	result := func(affected int64, rows value.List) value.Object {
		object := value.Object{{Name: affectedRows.Name, Value: value.Int(affected)}}
		if returnsRows {
			object.Set("rows", rows)
		}
		return object
	}
	step.Statement, step.onlyAdds = s, s != nil && s.OnlyInserts()
	if s != nil {
		s.Step = step.ID
	}
	step.skipped = result(0, value.List{})
	step.run = func(ctx context.Context, tx db.Tx, frame *Frame) (value.Object, error) {
		sql, err := s.SQL(frame, frame.Caller)
		if err != nil {
			return nil, err
		}
		rows := value.List{}
		affected, err := s.Exec(ctx, tx, sql, frame.Caller, collect(ctx, &rows, step.ID, s, frame.Caller, limits))
		if err != nil {
			return nil, err
		}
		if step.onlyAdds {
			confirm.Of(ctx).Inserted(s.Writes, rows)
		}
		return result(affected, rows), s.CheckCount(step.ID, affected)
	}
	if returnsRows {
		return value.ObjectOf(affectedRows, value.Field{Name: "rows", Type: rowsType(s)})
	}
	return value.ObjectOf(affectedRows)
}

// Confirm compiles `confirm:`, which can read the input and the sources.
func (c *Compiler) Confirm(decl confirm.Decl) *confirm.Policy {
	return confirm.Compile(decl, c.Caution, c.expr)
}

// MayDestroy reports whether any step can change or remove what is already there.
func (steps Steps) MayDestroy() bool {
	return slices.ContainsFunc(steps, func(step *Step) bool { return !step.onlyAdds })
}

// Run runs the steps, and publishes each in the frame.
func (steps Steps) Run(ctx context.Context, tx db.Tx, frame *Frame) error {
	for _, step := range steps {
		published := step.skipped
		runs, err := HoldsIfSet(step.when, frame)
		if runs && err == nil {
			published, err = step.run(ctx, tx, frame)
		}
		if err != nil {
			return err
		}
		frame.Steps.Set(step.ID, published)
	}
	return nil
}
