package model

import (
	"slices"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/db"
)

// checkSources refuses a model that shows the rows or columns of another table to more callers than that table's own rules do.
func (c *compiler) checkSources() {
	if !slices.ContainsFunc(callerKinds, func(who callerKind) bool { return !c.requires(who, guard.Read).implies(never) }) {
		return
	}
	for _, source := range c.reach.Sources(c.table, c.hasModel) {
		report := func(format string, args ...any) {
			c.needsWaiver(source.Name, c.decl.tablePos(), codeLooser, "the %s %s "+format,
				append([]any{c.table.Kind, c.table.Name}, args...)...)
		}
		switch other := c.byTable[source.Name]; {
		case source.Opaque != "":
			report("may show any table, since %s %s, whose SQL lint cannot read", source.Name.Name, source.Opaque)
		case source.Name.IsOwn() || c.Engine.Dialect().IsCatalogue(source.Name):
			report("shows %s, which holds data about every caller", source.Name.Name)
		case source.Table == nil, other == nil && c.passesTenantOn(source.Table):
		case other == nil:
			if tenant := c.tenantOf(source.Table); !c.guarantees(source, func(callerKind) formula { return inTenant(tenant) }) {
				report("shows rows of %s, and does not keep them to their tenant by %s", source.Name.Name, tenant.Name)
			}
		case !c.guarantees(source, func(who callerKind) formula { return other.requires(who, guard.Read) }):
			report("shows rows of %s, and its rules cannot be shown to be as strict as those of the model %s",
				source.Name.Name, other.model.Name)
		default:
			for _, column := range other.table.Columns {
				if other.guard.Withholds(column) && !c.withholds(source, other, column) {
					report("uses %s.%s, and does not withhold it as the model %s does", source.Name.Name, column.Name, other.model.Name)
				}
			}
		}
	}
}

// checkCasts refuses a table on whose values a filter, a mask or an agent's query could run a function that no one has vouched for.
func (c *compiler) checkCasts() {
	for _, cast := range c.reach.CastsOn(c.table) {
		if !slices.Contains(c.Schema.Trusted, cast.Function) {
			c.findings.Errorf(c.decl.tablePos(), shadow.CodeFunction, "%s", shadow.Untrusted(cast)).Hint = shadow.TrustRemedy(cast.Function)
		}
	}
}

func (c *compiler) hasModel(table *db.Table) bool { return c.byTable[table.TableName] != nil }

// passesTenantOn reports whether a view's tenant column is a copy of that of a table below it. That table is checked in its own
// right, so the view needs no check.
func (c *compiler) passesTenantOn(view *db.Table) bool {
	tenant := c.tenantOf(view)
	if tenant == nil || !view.IsView() {
		return false
	}
	return slices.ContainsFunc(c.reach.Sources(view, c.hasModel), func(below shadow.Source) bool {
		if below.Table == nil {
			return false
		}
		theirs := c.tenantOf(below.Table)
		return theirs != nil && below.Copies[theirs.Name] == tenant.Name
	})
}

// guarantees reports whether the model's read rules ensure that the source rows behind each visible row satisfy a formula.
func (c *compiler) guarantees(source shadow.Source, wanted func(callerKind) formula) bool {
	return !slices.ContainsFunc(callerKinds, func(who callerKind) bool {
		return !c.knownAfter(who, guard.Read).implies(c.restated(wanted(who), source))
	})
}

func (c *compiler) restated(about formula, source shadow.Source) formula {
	return about.rewrite(func(part formula) formula {
		if part.condition == notDeleted && slices.Contains(source.Unset, part.paths[0][0]) {
			return formula{}
		}
		return part.linked(source.Table, c.table, source.Invariant)
	})
}

// withholds reports whether the model shows no more of a source's column than the source's own model does.
func (c *compiler) withholds(source shadow.Source, other *compiler, column *db.Column) bool {
	theirs, excluded := other.fieldDecl(column.Name), other.guard.Excluded
	plain := other.formulaOrTrue(theirs.Read, guard.Read)
	if theirs.Mask.IsSet() {
		plain = allOf(plain, other.formulaOf(theirs.Unmask, guard.Read))
	}
	isExcluded := excluded.Hides(column.Name) || guard.HoldsJSON(column) && !excluded.IsEmpty()
	follows := len(other.guard.Follows[column]) > 0
	if !isExcluded && !follows && c.guarantees(source, func(callerKind) formula { return plain }) {
		return true
	}
	copied := c.table.Column(source.Copies[column.Name])
	return !slices.Contains(source.OtherUses, column.Name) && !slices.ContainsFunc(source.Feeds[column.Name], func(name string) bool {
		shown, own := c.table.Column(name), c.fieldDecl(name)
		readable := c.formulaOrTrue(own.Read, guard.Read)
		switch {
		case readable.implies(never), copied != nil && slices.Contains(c.guard.Follows[shown], copied):
			return false
		case follows:
			return !c.guard.Withholds(shown)
		case isExcluded && !c.excludes(shown, column, excluded):
			return true
		case shown == copied && theirs.Mask.IsSet() && (own.Mask.Value == theirs.Mask.Value || db.Mask(own.Mask.Value) == db.MaskFixed):
			return !readable.implies(c.restated(other.formulaOrTrue(theirs.Read, guard.Read), source)) ||
				!allOf(readable, c.formulaOf(own.Unmask, guard.Read)).implies(c.restated(plain, source))
		default:
			return !readable.implies(c.restated(plain, source))
		}
	})
}

// excludes reports whether this model's excludeFields hides at least as much of a column as another model's hides of its source.
func (c *compiler) excludes(shown, source *db.Column, theirs guard.Exclusions) bool {
	own := c.guard.Excluded
	if own.Hides(shown.Name) || theirs.Hides(source.Name) || !guard.HoldsJSON(shown) {
		return own.Hides(shown.Name)
	}
	inside, wanted := own.Inside(shown.Name), theirs.Inside(source.Name)
	return !slices.ContainsFunc(wanted.Names, func(name string) bool { return !slices.Contains(inside.Names, name) }) &&
		!slices.ContainsFunc(wanted.Paths, func(path []string) bool {
			return !slices.ContainsFunc(inside.Paths, func(other []string) bool { return slices.Equal(path, other) })
		})
}
