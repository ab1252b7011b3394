package history

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/declare/model"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/value"
)

// This file is about what the database writes because of a model's write. The cascades of a delete are recorded. Anything else
// that reaches a table with a history is refused.

func (logs Logs) watchEffects(models []*model.Model, env Env, findings *lint.Findings) {
	for _, m := range models {
		g := m.Guard
		for _, method := range []guard.Method{guard.Create, guard.Update, guard.Delete} {
			c := &cascade{logs: logs, tables: map[*db.Table]*guard.Model{}}
			missed := c.plan(env.Reach.Effects(shadow.StatementOf(g, method)), env)
			switch {
			case missed == nil && len(c.tables) > 0:
				g.Hooks = append(g.Hooks, hookFor(method, c.watch))
			case missed == nil:
			case g.Rules[method] != nil || g.Sessions[method] != nil || g.Granted[method] != nil:
				findings.Errorf(m.Pos, codeUnrecorded, "%s", describeMissed(g, method, missed)).
					Hintf("make that write in a step or a hook instead, or remove `history` from the model of %s", missed.Table.Name)
			default: // only the app's own authority can make this write
				refusal := errors.New(string(codeUnrecorded) + ": " + describeMissed(g, method, missed))
				g.Hooks = append(g.Hooks, hookFor(method, func(context.Context, *guard.Change) error { return refusal }))
			}
		}
	}
}

func describeMissed(m *guard.Model, method guard.Method, missed *shadow.Effect) string {
	through := missed.Cause
	if through == "" {
		through = m.Table.Name
	}
	return fmt.Sprintf("%s of %s changes rows of %s through %s, and their history would miss that",
		method, m.Name, missed.Table.Name, through)
}

func hookFor(method guard.Method, before func(context.Context, *guard.Change) error) guard.Hook {
	ignores := func(change *guard.Change) bool { return change.Method != method }
	return guard.Hook{Ignores: ignores, Before: func(ctx context.Context, change *guard.Change) error {
		if ignores(change) {
			return nil
		}
		return before(ctx, change)
	}}
}

// cascade records what the deletes of one model do to the tables that have a history.
type cascade struct {
	logs Logs
	// tables holds each table with a history that the cascade reaches, and each table that it passes through to get there. The value
	// is the model through which to read the table.
	tables map[*db.Table]*guard.Model
}

// plan fills in tables. It gives an effect that cannot be recorded, or nil if there is none.
func (c *cascade) plan(effects []*shadow.Effect, env Env) (missed *shadow.Effect) {
	// Adding a table can make an effect that was skipped earlier relevant, so repeat until no table is added.
	for known := -1; known < len(c.tables); {
		known = len(c.tables)
		for _, effect := range effects {
			m := env.Guard.Table(effect.Table.TableName)
			if !effect.Method.Writes() || effect.OwnRow || c.logs[m] == nil && c.tables[effect.Table] == nil {
				continue
			}
			if !effect.IsCascade || effect.From.Method != guard.Delete {
				if c.logs[m] != nil || effect.Method == guard.Delete {
					return effect
				}
				continue
			}
			c.add(effect.Table, env)
			if effect.From.From != nil {
				c.add(effect.From.Table, env)
			}
		}
	}
	return nil
}

func (c *cascade) add(table *db.Table, env Env) {
	if c.tables[table] = env.Guard.Table(table.TableName); c.tables[table] == nil {
		c.tables[table] = guard.Open(env.Engine.Dialect(), table)
	}
}

// reached is a row that a cascade may change, with its values from before the delete.
type reached struct {
	model *guard.Model
	row   value.Object
	goes  bool
	// parents must be read before the delete, which may remove them too.
	parents value.Object
}

// watch reads the rows that a delete may reach, and afterwards records those that have changed.
func (c *cascade) watch(ctx context.Context, change *guard.Change) error {
	rows, err := c.reach(db.AsConnection(ctx), change)
	if err != nil {
		return err
	}
	for _, r := range rows {
		if r.parents, err = c.logs[r.model].parentsOf(ctx, change.Tx, r.row); err != nil {
			return err
		}
	}
	change.Then(func(ctx context.Context) error {
		for _, r := range rows {
			if err := c.record(ctx, change.Writer, r); err != nil {
				return err
			}
		}
		return nil
	})
	return nil
}

func (c *cascade) reach(ctx context.Context, change *guard.Change) (rows []*reached, err error) {
	first := &reached{model: change.Model, row: change.Old, goes: true}
	nameOf := func(r *reached) string {
		if key := r.model.KeyOf(r.row); key != nil {
			return r.model.Table.String() + value.String(value.List(key))
		}
		return r.model.Table.String() + value.String(r.row)
	}
	seen := map[string]*reached{nameOf(first): first}
	for queue := []*reached{first}; len(queue) > 0; queue = queue[1:] {
		target := queue[0]
		for table, m := range c.tables {
			for _, reference := range table.References {
				if reference.Target != target.model.Table.TableName || !reference.ChangesOnDelete {
					continue
				}
				referring, err := m.StoredRows(ctx, change.Tx, m.RefersTo(reference, target.model.Table, target.row))
				if err != nil {
					return nil, err
				}
				for _, row := range referring {
					r := &reached{model: m, row: row}
					if earlier := seen[nameOf(r)]; earlier != nil {
						r = earlier
					} else {
						seen[nameOf(r)], rows = r, append(rows, r)
					}
					if reference.DeletesOnDelete && !r.goes {
						r.goes, queue = true, append(queue, r)
					}
				}
			}
		}
	}
	return slices.DeleteFunc(rows, func(r *reached) bool { return c.logs[r.model] == nil }), nil
}

func (c *cascade) record(ctx context.Context, by guard.Writer, r *reached) error {
	now, err := r.model.StoredRows(db.AsConnection(ctx), by.Tx, r.model.HasKey(r.model.KeyOf(r.row)))
	if err != nil {
		return err
	}
	made := &guard.Change{Writer: by, Model: r.model, Method: guard.Delete, Old: r.row}
	if len(now) > 0 {
		made.Method, made.New = guard.Update, now[0]
		for _, reference := range r.model.Table.References {
			made.Sent = append(made.Sent, reference.Columns...)
		}
	}
	return c.logs[r.model].keep(ctx, made, r.parents)
}
