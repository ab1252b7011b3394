package model

import (
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

// unforeseen works out what triggers, cascades and views may add to a method's write, given its effects.
func (c *compiler) unforeseen(method guard.Method, effects []*shadow.Effect) guard.Unforeseen {
	u := guard.Unforeseen{Elsewhere: c.writtenElsewhere(effects)}
	for _, column := range c.table.Columns {
		if c.isOverwritten(column, effects) || c.isRewritten(column, method, effects) {
			u.Overwritten = append(u.Overwritten, column.Name)
		}
	}
	if c.table.Kind != db.View {
		return u
	}
	sources := c.reach.Sources(c.table, func(*db.Table) bool { return false })
	for _, source := range sources {
		for _, name := range source.OtherUses {
			u.Narrowing = append(u.Narrowing, source.Feeds[name]...)
		}
	}
	for _, column := range c.table.Columns {
		copies := c.lineages[column].Copies
		if len(copies) == 0 || slices.ContainsFunc(copies, func(origin shadow.Origin) bool {
			_, isWritten := u.Elsewhere[origin.Table]
			return !isWritten || origin.Column.Generated || method == guard.Create && (origin.Column.HasDefault || origin.Column.Serial)
		}) {
			u.Derived = append(u.Derived, column.Name)
		}
	}
	return u
}

// writtenElsewhere gives guard.Unforeseen.Elsewhere. A view counts as wholly changed if any table under it is written.
func (c *compiler) writtenElsewhere(effects []*shadow.Effect) map[*db.Table][]string {
	written := map[*db.Table][]string{}
	for _, effect := range effects {
		switch columns, isKnown := written[effect.Table]; {
		case !effect.Method.Writes() || effect.OwnRow && effect.Table == c.table:
		case effect.Method != guard.Update || effect.Columns == nil || isKnown && columns == nil:
			written[effect.Table] = nil
		default:
			written[effect.Table] = append(append([]string{}, columns...), effect.Columns...)
		}
	}
	var isChanged func(name db.TableName) bool
	isChanged = func(name db.TableName) bool {
		table := c.Schema.Table(name)
		_, isWritten := written[table]
		return isWritten || table == c.table || table != nil && table.Kind == db.View && slices.ContainsFunc(table.DependsOn, isChanged)
	}
	for _, table := range c.Schema.Tables {
		if table.Kind == db.View && table != c.table && isChanged(table.TableName) {
			written[table] = nil
		}
	}
	return written
}

// isOverwritten reports whether a trigger of the model's table, or of one that holds the same row, may assign a column.
func (c *compiler) isOverwritten(column *db.Column, effects []*shadow.Effect) bool {
	return slices.ContainsFunc(effects, func(effect *shadow.Effect) bool {
		assigns := func(name string) bool {
			return effect.OwnRow && (effect.Columns == nil || slices.Contains(effect.Columns, name))
		}
		isOwn := effect.Table == c.table || c.Schema.IsPartitionOf(effect.Table, c.table.TableName) ||
			c.Schema.IsPartitionOf(c.table, effect.Table.TableName)
		return isOwn && assigns(column.Name) || slices.ContainsFunc(c.lineages[column].Reads, func(origin shadow.Origin) bool {
			return origin.Table == effect.Table && assigns(origin.Column.Name)
		})
	})
}

// isRewritten reports whether a trigger that runs in place of the write may store another value than the column's own.
func (c *compiler) isRewritten(column *db.Column, method guard.Method, effects []*shadow.Effect) bool {
	replaces := func(t db.Trigger) bool {
		return t.Instead && (method == guard.Create && t.OnInsert || method == guard.Update && t.OnUpdate)
	}
	if c.table.Kind != db.View && !c.table.KeyRepeats && !slices.ContainsFunc(c.table.Triggers, replaces) {
		return false // the table stores the row itself, whatever views its triggers write to
	}
	return slices.ContainsFunc(c.table.Triggers, func(t db.Trigger) bool {
		return replaces(t) && !passesOn(lex.Flatten(t.Body, c.Engine.Dialect().Syntax()), column.Name, method)
	}) || slices.ContainsFunc(effects, func(under *shadow.Effect) bool {
		return under.Table != c.table && under.Table.Kind == db.View && slices.ContainsFunc(under.Table.Triggers, replaces)
	})
}

// passesOn reports whether a trigger's body uses NEW.column only as a whole value, or is an update that leaves the column alone.
func passesOn(body []lex.Token, column string, method guard.Method) bool {
	is := func(i int, texts ...string) bool {
		return i >= 0 && i < len(body) && slices.ContainsFunc(texts, body[i].Is)
	}
	var isNamed, isPassed bool
	var inCall []bool // for each open bracket, whether it is other than that of VALUES
	for i, token := range body {
		switch {
		case token.Is("("):
			inCall = append(inCall, !is(i-1, "values"))
		case token.Is(")") && len(inCall) > 0:
			inCall = inCall[:len(inCall)-1]
		case !strings.EqualFold(token.Unquoted(), column) || is(i-2, "old"):
		case !is(i-1, ".") || !is(i-2, "new"):
			isNamed = isNamed || is(i-1, "set", ",", "(")
		case len(inCall) > 0 && inCall[len(inCall)-1] || !is(i-3, "(", ",", "=", "select") ||
			i+1 < len(body) && !is(i+1, ",", ")", ";", "where", "returning"):
			return false
		default:
			isPassed = true
		}
	}
	return isPassed || method == guard.Update && !isNamed
}
