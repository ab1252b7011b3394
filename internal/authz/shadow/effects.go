package shadow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/lint"
)

// Effect is a read or a write that the database makes by itself, and that therefore bypasses the rules.
type Effect struct {
	Table *db.Table
	// Method is Read, Create, Update or Delete.
	Method guard.Method
	// Columns are those that it reads or updates. For an update, nil stands for any.
	Columns []string
	// Cause is the first trigger or cascade that leads to it. It is empty if the write only passes through a view, or to a
	// parent table or a partition.
	Cause string
	// From is the write that causes it, or nil for the original write.
	From *Effect
	// Link maps columns of Table to the columns of From's row that they are known to equal.
	Link map[string]string
	// Carries lists the columns of From's row whose values a trigger may copy here.
	Carries []string
	// OwnRow says that a trigger changes the very row for which it runs.
	OwnRow bool
	// IsCascade says that a foreign key to From's table makes this change.
	IsCascade bool
	// Opaque, if it is set, says why the code that runs for Table cannot be analysed.
	Opaque string
	// Remedy, if it is set, says how to let it be analysed.
	Remedy string

	isRelative, followsKey bool
}

// FollowsKey reports whether the effect only keeps a foreign key whole, by changing or clearing it.
func (e *Effect) FollowsKey() bool { return e.followsKey }

// identity is the same for two writes that set off the same things.
func (e *Effect) identity() string {
	return fmt.Sprint(e.Table.TableName, e.Method, e.Columns, e.isRelative)
}

// Effects lists everything that a write causes, directly or not.
func (r *Reach) Effects(first *Effect) (effects []*Effect) {
	followed := map[string]bool{}
	for queue := []*Effect{first}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for _, next := range slices.Concat(r.passedOn(from), r.cascades(from), r.triggered(from)) {
			next.From, next.Cause = from, cmp.Or(from.Cause, next.Cause)
			effects = append(effects, &next)
			key := fmt.Sprint(next.identity(), next.Cause == "")
			if next.Method != guard.Read && next.Opaque == "" && !followed[key] {
				followed[key], queue = true, append(queue, &next)
			}
		}
	}
	return effects
}

// passedOn repeats a write for each other relation that holds the same row: parents, partitions, and the tables under a view.
func (r *Reach) passedOn(write *Effect) (next []Effect) {
	if write.isRelative {
		return nil
	}
	relatives := r.relatives(write.Table)
	if write.Method == guard.Create && write.Table.KeyRepeats { // unlike a partitioned table, an inheritance parent keeps its new rows
		relatives = r.ancestors(write.Table)
	}
	for _, relative := range relatives {
		link := sameColumns(relative, write.Table)
		next = append(next, Effect{
			Table: relative, Method: write.Method, Columns: write.Columns, Link: link, isRelative: true, followsKey: write.followsKey,
		})
	}
	isReplaced := slices.ContainsFunc(write.Table.Triggers, func(t db.Trigger) bool { return t.Instead && r.fires(t, write) })
	if write.Table.Kind == db.View && !isReplaced {
		for _, source := range r.selected(write.Table) {
			if source.isOutermost && source.Table != nil {
				next = append(next,
					Effect{Table: source.Table, Method: write.Method, Link: source.Copies, Columns: source.behind(write.Columns)})
			}
		}
	}
	return next
}

// relatives lists the tables that share rows with a table through inheritance or partitioning: its ancestors and descendants.
func (r *Reach) relatives(table *db.Table) []*db.Table {
	family := slices.Clone(r.children[table.TableName])
	for i := 0; i < len(family); i++ {
		family = append(family, r.children[family[i].TableName]...)
	}
	return append(family, r.ancestors(table)...)
}

// ancestors lists the tables that a table inherits from or is a partition of, at any depth.
func (r *Reach) ancestors(table *db.Table) (family []*db.Table) {
	for line := []*db.Table{table}; len(line) > 0; line = line[1:] {
		for _, name := range line[0].DependsOn {
			if parent := r.schema.Table(name); parent != nil && line[0].Kind == db.Partition {
				family, line = append(family, parent), append(line, parent)
			}
		}
	}
	return family
}

func (r *Reach) cascades(write *Effect) (next []Effect) {
	for _, table := range r.referrers[write.Table.TableName] {
		for _, reference := range table.References {
			deletes := write.Method == guard.Delete && reference.ChangesOnDelete
			updates := write.Method == guard.Update && reference.ChangesOnUpdate && r.updatesAny(write, reference.TargetColumns)
			if reference.Target != write.Table.TableName || !deletes && !updates {
				continue
			}
			effect := Effect{Table: table, Method: guard.Update, Columns: reference.Columns, Cause: "a cascade", Link: map[string]string{}}
			if deletes && reference.DeletesOnDelete {
				effect.Method, effect.Columns = guard.Delete, nil
			}
			effect.IsCascade, effect.followsKey = true, effect.Method == guard.Update
			for i, column := range reference.Columns {
				effect.Link[column] = reference.TargetColumns[i]
			}
			next = append(next, effect)
		}
	}
	return next
}

// updatesAny reports whether an update may change one of the columns. Any update may change a generated column.
func (r *Reach) updatesAny(write *Effect, columns []string) bool {
	return write.Columns == nil || slices.ContainsFunc(write.Table.Columns, func(column *db.Column) bool {
		return (column.Expression != "" || slices.Contains(write.Columns, column.Name)) &&
			slices.ContainsFunc(columns, func(name string) bool { return r.fold(name) == r.fold(column.Name) })
	})
}

func (r *Reach) fires(trigger db.Trigger, write *Effect) bool {
	switch write.Method {
	case guard.Create:
		return trigger.OnInsert
	case guard.Delete:
		return trigger.OnDelete
	default: // an update can move a row, out of one partition and into another
		return trigger.OnUpdate && (trigger.Columns == nil || r.updatesAny(write, trigger.Columns)) ||
			write.isRelative && write.Table.Kind == db.Partition && (trigger.OnInsert || trigger.OnDelete)
	}
}

func (r *Reach) triggered(write *Effect) (next []Effect) {
	if grant := write.Table.ToSeeTriggers; grant != "" {
		next = append(next, Effect{
			Table: write.Table, Cause: "whatever triggers there are", Remedy: grant,
			Opaque: "is hidden, since the database user lacks the TRIGGER privilege",
		})
	}
	for _, trigger := range write.Table.Triggers {
		if r.fires(trigger, write) {
			next = append(next, r.run(trigger, write.Table)...)
		}
	}
	for _, name := range write.Table.CallsOnWrite {
		if write.Method != guard.Delete {
			next = append(next, r.scan(r.call(name), nil).effects(write.Table, "the function "+name)...)
		}
	}
	return next
}

func (r *Reach) call(function string) stream {
	return stream{words: append([]word{{name: r.fold(function)}}, r.words("()").words...)}
}

// effects returns what the code touches, with a cause. table is the one for which the code runs.
func (c code) effects(table *db.Table, cause string) []Effect {
	if c.opaque != "" {
		c.touches = append(c.touches, Effect{Table: table, Opaque: c.opaque})
	}
	for i := range c.touches {
		c.touches[i].Cause = cause
	}
	return c.touches
}

// run lists what a trigger does. A trigger that only reads has no effects: like a constraint, it can only refuse a write.
func (r *Reach) run(trigger db.Trigger, table *db.Table) []Effect {
	body := r.words(trigger.Body)
	c := r.scan(body, table)
	if trigger.Foreign {
		c.opaque = "is not written in SQL"
	}
	carried, filled := r.named(body, table), r.filledIn(body, table)
	if !trigger.Instead {
		filled = append(filled, trigger.Assigns...)
	}
	for _, argument := range trigger.Arguments { // a compiled function gets its columns and tables as arguments
		if table.Column(argument) != nil && trigger.Body == "" {
			carried, filled = append(carried, argument), append(filled, argument)
		}
		for _, other := range r.tables[r.fold(argument[strings.LastIndexByte(argument, '.')+1:])] {
			if table.Column(argument) == nil && trigger.Body == "" {
				c.touches = append(c.touches, Effect{Table: other, Method: guard.Create}, Effect{Table: other, Method: guard.Update},
					Effect{Table: other, Method: guard.Delete})
			}
		}
	}
	if len(filled) > 0 {
		c.touches = append(c.touches, Effect{Table: table, Method: guard.Update, Columns: filled, Link: sameColumns(table, table)})
	}
	if !slices.ContainsFunc(c.touches, func(touch Effect) bool { return touch.Method != guard.Read }) {
		c.touches = nil
	}
	for i := range c.touches {
		touch := &c.touches[i]
		touch.OwnRow = touch.Table == table && touch.Method == guard.Update && maps.Equal(touch.Link, sameColumns(table, table))
		if touch.Method == guard.Create || touch.Method == guard.Update {
			touch.Carries = carried
		}
	}
	return c.effects(table, "the trigger "+trigger.Name)
}

// filledIn lists the columns of NEW to which a trigger's function assigns.
func (r *Reach) filledIn(body stream, table *db.Table) (columns []string) {
	inInto := false
	for i, w := range body.words {
		inInto = body.at(i-1).is("into") || inInto && (body.at(i-1).is("strict", ",", ".") || w.is(",", "."))
		returnsOther := w.is("return") && !body.at(i+1).is("new", "old", "null", ";", "coalesce")
		switch assigns := func(next word) bool { return inInto || body.startsStatement(i) && next.is(":=", "=", "[", ".") }; {
		case returnsOther, w.is("alias") && body.at(i+1).is("for"), w.is("new") && !body.at(i+1).is(".") && assigns(body.at(i+1)):
			return table.ColumnNames()
		case w.is("new") && assigns(body.at(i+3)) && r.column(table, body.at(i+2)) != "":
			columns = append(columns, r.column(table, body.at(i+2)))
		}
	}
	return columns
}

// sideEffects lists the effects of the statement's writes on tables that have a model, and any code that cannot be analysed.
func (c *checker) sideEffects() (effects []*Effect) {
	for _, write := range c.writes() {
		effects = append(effects, c.reach.Effects(&write)...)
	}
	return slices.DeleteFunc(effects, func(e *Effect) bool { return e.Opaque == "" && c.guard.Table(e.Table.TableName) == nil })
}

// writes lists the statement's own writes.
func (c *checker) writes() (writes []Effect) {
	for _, f := range c.variants {
		for _, name := range f.written.Writes {
			writes = append(writes, c.reach.writesTo(c.schema.Table(name), f.stream)...)
		}
	}
	return writes
}

// writesTo lists the ways in which a statement writes to a table, which may be nil. If the words do not show which, it assumes all.
func (r *Reach) writesTo(table *db.Table, statement stream) []Effect {
	writes := slices.DeleteFunc(r.scan(statement, nil).touches, func(e Effect) bool { return e.Table != table || e.Method == guard.Read })
	if len(writes) > 0 || table == nil {
		return writes
	}
	for _, method := range []guard.Method{guard.Create, guard.Update, guard.Delete} {
		if statement.find(r.fold(table.Name)) >= 0 { // otherwise it is written through a table that is named
			writes = append(writes, Effect{Table: table, Method: method})
		}
	}
	return writes
}

// hasSideEffectOn reports whether a write of the statement reaches a table.
func (c *checker) hasSideEffectOn(table db.TableName) bool {
	return slices.ContainsFunc(c.sideEffects(), func(e *Effect) bool { return e.Table.TableName == table }) ||
		slices.ContainsFunc(c.failingReferrers(), func(f FailingReferrer) bool { return f.Table.TableName == table })
}

// checkEffects refuses a write that has an effect on a table with a model, unless `unguarded` names that table.
func (c *checker) checkEffects() {
	var wanted []db.TableName
	var findings []*lint.Finding
	for _, effect := range c.sideEffects() {
		if name := effect.Table.TableName; !slices.Contains(c.unguardedTables, name) && !slices.Contains(wanted, name) {
			wanted = append(wanted, name)
			finding := c.findings.Errorf(c.posOf(effect.first().Table.Name), codeSideEffect, "this write %s", effect)
			if effect.Remedy != "" {
				finding.Hint = effect.Remedy + "; or, "
			}
			findings = append(findings, finding)
		}
	}
	for _, finding := range findings {
		finding.Hintf("%sif whoever may run it may cause that, add %s beside the SQL",
			finding.Hint, c.waiverLine("unguarded", c.Unguarded, wanted))
	}
}

func (e *Effect) first() *Effect {
	for e.From != nil {
		e = e.From
	}
	return e
}

// String describes the effect, as the end of a sentence whose subject is the original write.
func (e *Effect) String() string {
	verb := map[guard.Method]string{
		guard.Read: "reads", guard.Create: "adds rows to", guard.Update: "changes rows of", guard.Delete: "deletes rows of",
	}
	switch {
	case e.Opaque != "":
		return fmt.Sprintf("sets off %s, and nothing tells what that reaches: code on %s %s", e.Cause, e.Table.Name, e.Opaque)
	case e.Cause == "":
		return fmt.Sprintf("%s %s past its rules", verb[e.Method], e.Table.Name)
	default:
		return fmt.Sprintf("sets off %s, which %s %s past its rules", e.Cause, verb[e.Method], e.Table.Name)
	}
}
