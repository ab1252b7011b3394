package shadow

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

// Evasion is a way in which rows are reached past the database's own row security policies.
type Evasion struct {
	// Through is the view, the function or the cascade that does it, such as "the view recent".
	Through string
	// Table has the policies. It is the zero value if the SQL that runs cannot be read, and so may reach any table.
	Table db.TableName
	// Admit is the relation that a statement must list under `unguarded` to allow it.
	Admit  db.TableName
	Remedy string
	// ChangesIdentity says that Through can change whom the policies take the caller for. Table is then the zero value.
	ChangesIdentity bool
	// Lapsed says that nothing is needed to get past the policies, since the row security of Table is off.
	Lapsed bool
}

func (e Evasion) String() string {
	switch {
	case e.Lapsed:
		return "the row security of " + e.Table.Name + " is off, so its policies do not hold for the caller"
	case e.ChangesIdentity:
		return e.Through + " may change the role or a setting, and so whom the database's policies take the caller for"
	case e.Table.Name == "":
		return e.Through + " runs, as its owner, SQL that lint cannot read, and so may get past the database's policies"
	}
	return fmt.Sprintf("%s reaches %s past the database's policies, so they do not hold for the caller", e.Through, e.Table.Name)
}

// Evasions lists how a relation shows rows past the policies, by itself or by the functions that it calls.
func (r *Reach) Evasions(table *db.Table) []Evasion {
	if !r.schema.PassesCallers {
		return nil
	}
	search := evasionSearch{Reach: r}
	search.relation(table, Evasion{})
	for _, cast := range r.CastsOn(table) {
		search.routine(cast.Function, Evasion{})
	}
	return search.found
}

// EvasionsOf lists the evasions of all the relations and functions that some SQL names.
func (r *Reach) EvasionsOf(sql string) []Evasion {
	if !r.schema.PassesCallers {
		return nil
	}
	search := evasionSearch{Reach: r}
	search.code(r.words(sql), Evasion{})
	return search.found
}

// EvasionsBy lists the evasions of the cascades and the code that a write sets off.
func (r *Reach) EvasionsBy(write *Effect) []Evasion {
	if !r.schema.PassesCallers {
		return nil
	}
	search := evasionSearch{Reach: r}
	search.write(write, Evasion{})
	return search.found
}

// EvasionsIn lists the evasions of the functions that a statement calls, of those among some relations that it names, and of its
// writes to some tables.
func (r *Reach) EvasionsIn(tokens []lex.Token, relations, written []db.TableName) []Evasion {
	if !r.schema.PassesCallers {
		return nil
	}
	search := evasionSearch{Reach: r}
	words := newStream(tokens, search.syntax, nil)
	for _, name := range relations {
		if table := r.schema.Table(name); table != nil && words.find(search.fold(name.Name)) >= 0 {
			for _, evasion := range search.Evasions(table) {
				if !evasion.ChangesIdentity {
					evasion.Admit = name
				}
				search.add(evasion)
			}
		}
	}
	search.calls(words, Evasion{})
	for _, name := range written {
		for _, write := range search.writesTo(r.schema.Table(name), words) {
			search.write(&write, Evasion{})
		}
	}
	return search.found
}

// evasionSearch walks views and functions. In its methods, within is what the code already runs inside of, if that has the rights
// of an owner, and otherwise the zero value.
type evasionSearch struct {
	*Reach
	visited map[[2]string]bool
	found   []Evasion
	// lifted is the first function that was met which runs as its owner, or which may change the caller.
	lifted Evasion
}

func (s *evasionSearch) add(evasion Evasion) {
	isSame := func(known Evasion) bool {
		return known.Table == evasion.Table && known.Admit == evasion.Admit && known.ChangesIdentity == evasion.ChangesIdentity
	}
	if !slices.ContainsFunc(s.found, isSame) {
		s.found = append(s.found, evasion)
	}
}

func (s *evasionSearch) isFirstVisit(name string, within Evasion) bool {
	if s.visited == nil {
		s.visited = map[[2]string]bool{}
	}
	key := [2]string{name, within.Through}
	isFirst := !s.visited[key]
	s.visited[key] = true
	return isFirst
}

func (s *evasionSearch) relation(table *db.Table, within Evasion) {
	if table == nil || !s.isFirstVisit(table.String(), within) {
		return
	}
	own := fmt.Sprintf("the %s %s", table.Kind, table.Name)
	for _, evaded := range table.RowSecurity.Evaded {
		s.add(Evasion{Through: own, Table: evaded, Admit: evaded, Remedy: table.RowSecurity.Remedy, Lapsed: evaded == table.TableName})
	}
	if table.Query == "" {
		if within.Through != "" && table.RowSecurity.Enabled {
			within.Table, within.Admit = table.TableName, table.TableName
			s.add(within)
		}
		return
	}
	if table.Kind == db.MaterializedView {
		within = cmp.Or(within, Evasion{Through: own, Remedy: "use a plain view in place of " + table.Name})
	}
	for _, name := range table.DependsOn {
		s.relation(s.schema.Table(name), within)
	}
	for _, name := range table.Calls {
		s.routine(s.fold(name), within)
	}
}

// calls follows the casts, and each word that may name a function or an operator, also in the notation row.function.
func (s *evasionSearch) calls(words stream, within Evasion) {
	for i, w := range words.words {
		if w.Kind == lex.Operator {
			s.routine(w.Text, within)
		} else if words.at(i+1).mayBe("(") || words.at(i-1).mayBe(".") {
			s.routine(w.name, within)
		}
	}
	for _, cast := range words.casts(s.schema) {
		s.routine(cast.Function, within)
	}
}

func (s *evasionSearch) routine(name string, within Evasion) {
	if s.routines[name] == nil || !s.isFirstVisit(name, within) {
		return
	}
	for _, routine := range s.routines[name] {
		inside, body := within, s.words(routine.Body)
		if routine.ChangesIdentity {
			change := Evasion{Through: "the function " + routine.Name, Remedy: "do without " + routine.Name}
			s.lifted, change.ChangesIdentity = cmp.Or(s.lifted, change), true
			s.add(change)
		}
		if routine.AsOwner {
			inside = cmp.Or(within, Evasion{Through: "the function " + routine.Name, Remedy: "make " + routine.Name + " SECURITY INVOKER"})
			s.lifted = cmp.Or(s.lifted, inside)
		}
		if inside.Through != "" && (routine.Foreign || s.scan(body, nil).opaque != "") {
			s.add(inside)
		}
		s.code(body, inside)
	}
}

func (s *evasionSearch) code(body stream, within Evasion) {
	for i := range body.words {
		for _, table := range s.tablesAt(body, i) {
			s.relation(table, within)
		}
	}
	s.calls(body, within)
}

// write follows what a write sets off. A foreign key's action ignores the policies, and runs triggers as the table's owner.
func (s *evasionSearch) write(write *Effect, within Evasion) {
	if !write.Method.Writes() || !s.isFirstVisit(write.identity(), within) {
		return
	}
	table := write.Table
	for _, next := range s.passedOn(write) {
		s.write(&next, within)
	}
	for _, next := range s.cascades(write) {
		cascade := Evasion{Through: "a cascade from " + table.Name, Remedy: "take the action off the foreign key of " + next.Table.Name}
		if next.Table.RowSecurity.Enabled {
			s.relation(next.Table, cascade)
		}
		s.write(&next, cascade)
	}
	for _, trigger := range table.Triggers {
		switch {
		case !s.fires(trigger, write):
		case trigger.Function == "":
			rule := Evasion{Through: "the rule " + trigger.Name, Remedy: "use a trigger in place of " + trigger.Name}
			s.setOff(table, s.words(trigger.Body), s.run(trigger, table), cmp.Or(within, rule))
		default:
			s.setOff(table, s.call(trigger.Function), s.run(trigger, table), within)
		}
	}
	for _, name := range table.CallsOnWrite {
		if write.Method != guard.Delete {
			s.setOff(table, s.call(name), s.scan(s.call(name), nil).effects(table, name), within)
		}
	}
}

// setOff follows code that runs for a write to a table, and its effects. Code with none can only refuse the write, as a constraint
// can. If it changes the caller, that lasts to the end of the statement, and so counts only for what the code itself reaches.
func (s *evasionSearch) setOff(table *db.Table, code stream, effects []Effect, within Evasion) {
	if len(effects) == 0 {
		return
	}
	inner := evasionSearch{Reach: s.Reach}
	inner.code(code, within)
	if slices.ContainsFunc(inner.found, func(e Evasion) bool { return e.ChangesIdentity }) {
		inner.code(code, inner.lifted)
	}
	for _, evasion := range inner.found {
		if evasion.Admit = cmp.Or(evasion.Admit, table.TableName); !evasion.ChangesIdentity {
			s.add(evasion)
		}
	}
	for _, next := range effects {
		if !next.OwnRow {
			s.write(&next, cmp.Or(within, inner.lifted))
		}
	}
}

// isEvaded reports whether the statement reaches a table only past its policies, and past no model's rules.
func (c *checker) isEvaded(table db.TableName) bool {
	var written []db.TableName
	for _, f := range c.variants {
		written = append(written, f.written.Writes...)
	}
	isAbout := func(e Evasion) bool { return e.Table == table }
	return !c.isRead(table) && !c.isWritten(table) &&
		slices.ContainsFunc(c.reach.EvasionsIn(c.Template.Tokens(), nil, written), isAbout) && !c.hasSideEffectOn(table)
}

// isSecured reports whether the database's policies may hide rows of a table from a caller.
func (c *checker) isSecured(table *db.Table) bool {
	return c.schema.PassesCallers && table.RowSecurity.Enabled
}

// countsOnHiddenRows reports whether a write would rest on rows of an unguarded model that the policies still hide. A table with
// no model must be listed as unguarded for any use, so there the entry does not say that every row counts.
func (c *checker) countsOnHiddenRows(table *db.Table) bool {
	return c.controlsWrite && c.isSecured(table) && c.isRead(table.TableName) && c.tables[c.fold(table.Name)] != nil &&
		len(table.RowSecurity.Evaded) == 0 && c.guard.Table(table.TableName) != nil
}
