package shadow

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/db"
)

// Definition is a view, trigger, cascade or function that the database holds.
type Definition struct {
	// Name is as in "the view recent". Text changes whenever its definition does.
	Name, Text string
}

// Definitions collects the database's own code that some reads and writes run.
type Definitions struct {
	reach *Reach
	found map[Definition]bool
}

// Definitions starts an empty collection.
func (r *Reach) Definitions() Definitions { return Definitions{r, map[Definition]bool{}} }

// List is sorted. Partitions that share a trigger add it once, so a new partition changes nothing.
func (d Definitions) List() (all []Definition) {
	for definition := range d.found {
		all = append(all, definition)
	}
	slices.SortFunc(all, func(a, b Definition) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Text, b.Text)) })
	return all
}

// Read adds what a read of a table, which may be nil, runs.
func (d Definitions) Read(table *db.Table) {
	if table != nil && table.Query != "" && d.add("the view "+table.Name, table.Query, table.Query) {
		for _, name := range table.DependsOn {
			d.Read(d.reach.schema.Table(name))
		}
	}
}

// Write adds all that a write sets off, over any number of steps.
func (d Definitions) Write(table *db.Table, method guard.Method) {
	first := &Effect{Table: table, Method: method}
	for _, effect := range append(d.reach.Effects(first), first) {
		if d.Read(effect.Table); !effect.Method.Writes() {
			continue
		}
		for _, t := range effect.Table.Triggers {
			if d.reach.fires(t, effect) {
				text := fmt.Sprint(t.OnInsert, t.OnUpdate, t.OnDelete, t.Instead, t.Columns, t.Arguments, t.Body)
				d.add("the trigger "+t.Name, text, t.Body)
			}
		}
		for _, cascade := range d.reach.cascades(effect) {
			if cascade.Table.Kind != db.Partition {
				d.add(fmt.Sprint("the cascade that may ", cascade.Method, " rows of ", cascade.Table.Name), fmt.Sprint(cascade.Columns), "")
			}
		}
		for _, name := range effect.Table.CallsOnWrite {
			d.Call(name)
		}
	}
}

// Call adds each user-defined function of a name, and those that it calls.
func (d Definitions) Call(name string) {
	for _, routine := range d.reach.routines[d.reach.fold(name)] {
		d.add("the function "+routine.Name, routine.Body, routine.Body)
	}
}

// add records a definition and the functions that its SQL calls. It reports whether the definition is new.
func (d Definitions) add(name, text, sql string) bool {
	if d.found[Definition{name, text}] {
		return false
	}
	d.found[Definition{name, text}] = true
	s := d.reach.words(sql)
	for i, w := range s.words {
		if w.isName() && s.at(i+1).is("(") {
			d.Call(w.name)
		}
	}
	for _, cast := range s.casts(d.reach.schema) {
		d.Call(cast.Function)
	}
	return true
}

// WritesOf lists the ways in which some SQL writes to the tables that its engine says it writes.
func (r *Reach) WritesOf(sql string, tables []db.TableName) (writes []Effect) {
	for _, name := range tables {
		writes = append(writes, r.writesTo(r.schema.Table(name), r.words(sql))...)
	}
	return writes
}

// CausedBy lists what some SQL does besides the writes that its engine knows of: by the functions that it calls, and by the
// triggers and cascades that any of those writes sets off. An Opaque effect may have no Table.
func (r *Reach) CausedBy(sql string, tables []db.TableName) (effects []*Effect) {
	for _, own := range r.WritesOf(sql, tables) {
		effects = append(effects, r.Effects(&own)...)
	}
	for _, other := range r.scan(r.words(sql), nil).effects(nil, "the statement") {
		isOwn := func(name db.TableName) bool { return name.Name == other.Table.Name }
		if other.Opaque != "" {
			effects = append(effects, &other)
		} else if other.Method.Writes() && !slices.ContainsFunc(tables, isOwn) {
			effects = append(append(effects, &other), r.Effects(&other)...)
		}
	}
	return effects
}

// StatementOf describes the most that the guard's statement for a method can do.
func StatementOf(model *guard.Model, method guard.Method) *Effect {
	switch {
	case method == guard.Update:
		isKey := func(name string) bool { return model.IsKey(model.Table.Column(name)) }
		return &Effect{Table: model.Table, Method: method, Columns: slices.DeleteFunc(model.Table.ColumnNames(), isKey)}
	case method == guard.Delete && model.SoftDelete != nil:
		return &Effect{Table: model.Table, Method: guard.Update, Columns: []string{model.SoftDelete.Name}}
	default:
		return &Effect{Table: model.Table, Method: method}
	}
}
