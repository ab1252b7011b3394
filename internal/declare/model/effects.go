package model

import (
	"cmp"
	"slices"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/rowsecurity"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/db"
)

// checkEffects refuses a method whose triggers or cascades could read or write what the caller may not.
func (c *compiler) checkEffects() {
	g := c.guard
	g.Unforeseen = map[guard.Method]guard.Unforeseen{}
	for _, method := range []guard.Method{guard.Create, guard.Update, guard.Delete} {
		allowing := cmp.Or(g.Rules[method], g.Sessions[method])
		if allowing == nil && (g.Granted[method] == nil || c.decl.Permissions.of(method).IsSet()) {
			continue
		}
		w := &write{compiler: c, method: method, first: c.statementOf(method), unproven: map[*db.Table]bool{}}
		effects := c.reach.Effects(w.first)
		g.Unforeseen[method] = c.unforeseen(method, effects)
		at := cmp.Or(allowing, g.Granted[method]).Pos()
		for _, effect := range w.violations(effects) {
			if finding := c.needsWaiver(effect.Table.TableName, at, codeSideEffect, "%s %s", method, effect); finding != nil {
				finding.Hint = effect.Remedy
			}
		}
		for _, evasion := range c.reach.EvasionsBy(w.first) {
			if finding := c.needsWaiver(evasion.Admit, at, rowsecurity.CodeEvaded, "%s: %s", method, evasion); finding != nil {
				finding.Hint = evasion.Remedy
			}
		}
		for _, referrer := range c.reach.FailingReferrers(w.first) {
			if finding := c.needsWaiver(referrer.Table.TableName, at, codeFallibleRule, "%s %s", method, referrer); finding != nil {
				finding.Hint = shadow.FailingReferrerRemedy
			}
		}
	}
}

// statementOf describes the statement that the guard runs for a method.
func (c *compiler) statementOf(method guard.Method) *shadow.Effect {
	g, first := c.guard, &shadow.Effect{Table: c.table, Method: method}
	if method == guard.Create || method == guard.Delete && g.SoftDelete == nil {
		return first
	}
	first.Method, first.Columns = guard.Update, []string{}
	for _, column := range c.table.Columns {
		isSet := slices.ContainsFunc(g.Set[guard.Update], func(a guard.Assignment) bool { return a.Column == column })
		if isSet || method == guard.Delete && column == g.SoftDelete ||
			method == guard.Update && g.Fixed(guard.AsAuthor, method, column) == "" {
			first.Columns = append(first.Columns, column.Name)
		}
	}
	return first
}

// write checks the side effects of one method of a model.
type write struct {
	*compiler
	method guard.Method
	first  *shadow.Effect
	// unproven holds the tables in which rows may change that the caller could not have changed.
	unproven map[*db.Table]bool
}

// violations lists the effects that cannot be proved to obey the rules of their tables. The proof for an effect relies on that
// for its cause, so it repeats until no new violation is found.
func (w *write) violations(effects []*shadow.Effect) (violations []*shadow.Effect) {
	for known := -1; known < len(w.unproven); {
		known, violations = len(w.unproven), nil
		for _, effect := range effects {
			target := w.byTable[effect.Table.TableName]
			violates := effect.Opaque != "" || target != nil && !w.isAllowed(effect, target)
			if violates {
				violations = append(violations, effect)
			}
			if effect.Method.Writes() && (violates || effect.OwnRow) {
				w.unproven[effect.Table] = true
			}
		}
	}
	return violations
}

// known is what is known of the caller, and of the row whose write causes an effect.
func (w *write) known(who callerKind, effect *shadow.Effect) formula {
	granted := w.knownAfter(who, w.method)
	switch from := w.byTable[effect.From.Table.TableName]; {
	case effect.From == w.first:
		return granted
	case from == nil || w.unproven[from.table]:
		return granted.ofCaller()
	default:
		return allOf(granted.ofCaller(), from.knownAfter(who, w.methodOf(effect.From)))
	}
}

// methodOf is the method whose rules apply. A soft delete through a view is still a delete.
func (w *write) methodOf(effect *shadow.Effect) guard.Method {
	if effect.Cause == "" {
		return w.method
	}
	return effect.Method
}

func (w *write) isAllowed(effect *shadow.Effect, target *compiler) bool {
	from, method := effect.From.Table, w.methodOf(effect)
	proves := func(wanted func(callerKind) formula) bool {
		return !slices.ContainsFunc(callerKinds, func(who callerKind) bool {
			return !w.known(who, effect).implies(wanted(who).linked(target.table, from, effect.Link))
		})
	}
	switch {
	case effect.OwnRow:
		return !target.revealsWithheld(effect)
	case effect.Method.Writes() && effect.Cause != "" && target.indexes(from): // checkSources checks what the index shows
		return true
	case effect.Method == guard.Delete && target.guard.SoftDelete != nil,
		!proves(func(who callerKind) formula { return target.requires(who, method) }):
		return false
	case method == guard.Read:
		return !slices.ContainsFunc(effect.Columns, func(name string) bool { return target.guard.Withholds(target.table.Column(name)) }) &&
			w.readersMayRead(target, w.byTable[from.TableName], nil)
	case method == guard.Delete:
		return true
	case effect.Cause == "":
		return effect.From == w.first && w.writesNoMoreThan(target, effect.Link)
	}
	for _, column := range target.table.Columns {
		if effect.Columns != nil && !slices.Contains(effect.Columns, column.Name) || column.Generated || target.isGeneratedKey(column) {
			continue
		}
		mayWrite := func(callerKind) formula { return target.formulaOrTrue(target.fieldDecl(column.Name).Write, method) }
		if !slices.Contains(target.guard.WriteFields, column) || target.fieldDecl(column.Name).Policy.IsSet() || !proves(mayWrite) {
			return false
		}
	}
	for len(effect.Carries) > 0 && w.byTable[effect.From.Table.TableName] == nil { // values may pass through tables with no model
		effect = effect.From
	}
	return len(effect.Carries) == 0 || w.readersMayRead(w.byTable[effect.From.Table.TableName], target, effect.Carries)
}

// indexes reports whether the model's table is a full-text index of the given table.
func (c *compiler) indexes(table *db.Table) bool {
	return c.table.Kind == db.VirtualTable && slices.ContainsFunc(c.reach.Sources(c.table, func(*db.Table) bool { return true }),
		func(source shadow.Source) bool { return source.Table == table })
}

// readersMayRead reports whether everyone who can read rows of reader may also read the given columns in every row of source. A
// nil reader stands for anyone.
func (w *write) readersMayRead(source, reader *compiler, columns []string) bool {
	for _, who := range callerKinds {
		var known formula
		if reader != nil {
			known = reader.knownAfter(who, guard.Read).ofCaller()
		}
		if !known.implies(source.requires(who, guard.Read)) {
			return false
		}
	}
	return !slices.ContainsFunc(columns, func(name string) bool { return source.guard.Withholds(source.table.Column(name)) })
}

// revealsWithheld reports whether a trigger may copy a withheld column into a column of the same row that is not withheld.
func (c *compiler) revealsWithheld(effect *shadow.Effect) bool {
	isWithheld := func(name string) bool { return c.guard.Withholds(c.table.Column(name)) }
	return slices.ContainsFunc(effect.Carries, isWithheld) &&
		(effect.Columns == nil || slices.ContainsFunc(effect.Columns, func(name string) bool { return !isWithheld(name) }))
}

// writesNoMoreThan reports whether this model, whose writes go to the target's table, lets a caller set only what the target would.
func (w *write) writesNoMoreThan(target *compiler, link map[string]string) bool {
	own, theirs := w.guard, target.guard
	if theirs.Owner != nil && w.method == guard.Create && (own.Owner == nil || link[theirs.Owner.Name] != own.Owner.Name) {
		return false
	}
	for _, set := range theirs.Set[w.method] {
		if !slices.ContainsFunc(own.Set[w.method], func(a guard.Assignment) bool { return a.Column.Name == link[set.Column.Name] }) {
			return false
		}
	}
	for name, shown := range link {
		if !slices.Contains(own.WriteFields, w.table.Column(shown)) || own.Fixed(guard.AsCaller, w.method, w.table.Column(shown)) != "" {
			continue
		}
		column, field, ownField := target.table.Column(name), target.fieldDecl(name), w.fieldDecl(shown)
		mayWrite := target.formulaOrTrue(field.Write, w.method).linked(target.table, w.table, link)
		if !slices.Contains(theirs.WriteFields, column) || theirs.Fixed(guard.AsCaller, w.method, column) != "" ||
			theirs.Fields[name].Input != nil && own.Fields[shown].Input == nil ||
			field.Policy.IsSet() && field.Policy.Value != ownField.Policy.Value ||
			!w.formulaOrTrue(ownField.Write, w.method).implies(mayWrite) {
			return false
		}
	}
	return true
}

func (c *compiler) fieldDecl(column string) FieldDecl {
	for _, entry := range c.decl.Fields {
		if entry.Key.Value == column {
			return entry.Value
		}
	}
	return FieldDecl{}
}
