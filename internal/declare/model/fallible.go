package model

import (
	"slices"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/lint"
)

const codeFallibleRule lint.Code = "TQL-MODEL-1031" // a rule's SQL, or a computed column, can fail on a hidden row

// checkFallibleRules refuses a rule that may run on a hidden row and reads something that can raise an error, since the error
// would reveal that row.
func (c *compiler) checkFallibleRules() {
	g := c.guard
	finding, writing := c.allRules()
	for _, r := range finding {
		for _, name := range r.Facts().Columns {
			c.refuseFallible(c.table, c.table.Column(name), r.Pos())
		}
	}
	for i, r := range append(finding, writing...) {
		for _, failure := range r.Facts().Failures {
			if i >= len(finding) && !failure.OnOtherRows {
				continue
			}
			if found := c.needsWaiver(c.table.TableName, r.Pos(), codeFallibleRule,
				"%s in this rule can fail on a hidden row, and so tell of it", failure.Cause); found != nil {
				found.Hint = "compare stored columns, use EXISTS or IN for a subquery, or call a function that trustedFunctions vouches for"
			}
		}
		for _, reach := range r.Facts().Reaches {
			c.refuseFallible(reach.Table, reach.Column, r.Pos())
		}
	}
	c.refuseFallible(c.table, g.Tenant, c.decl.Pos)
	c.refuseFallible(c.table, g.SoftDelete, c.decl.Pos)
}

// checkScans refuses a virtual column that fails before any condition can pass over a hidden row. A view's conditions hide rows too.
func (c *compiler) checkScans() {
	refuse := func(table *db.Table, isRead func(name string) bool) {
		for _, column := range shadow.Fallible(table, c.Engine.Dialect()) {
			if column.FailsInScan && isRead(column.Name) {
				c.needsWaiver(c.table.TableName, c.decl.tablePos(), codeFallibleRule,
					"the database computes the virtual column %s.%s for hidden rows too, so it can fail on one, and tell of it",
					table.Name, column.Name)
			}
		}
	}
	hidesRows := c.guard.HidesRows() || c.guard.SoftDelete != nil
	refuse(c.table, func(string) bool { return hidesRows })
	if c.table.Kind != db.View {
		return
	}
	sources := c.reach.Sources(c.table, func(*db.Table) bool { return false })
	losesHidden := hidesRows && c.table.LosesEarly
	hidesRows = hidesRows || slices.ContainsFunc(sources, func(source shadow.Source) bool { return len(source.OtherUses) > 0 })
	if losesHidden || hidesRows && c.table.LosesUnfiltered {
		if found := c.needsWaiver(c.table.TableName, c.decl.tablePos(), codeFallibleRule,
			"the view %s can build too long a text, or give up on a pattern, on a hidden row, and so tell of it",
			c.table.Name); found != nil {
			found.Hint = "make each GROUP_CONCAT a column by itself, and limit any other text, as in CONCAT(title, LEFT(body, 1000))"
		}
	}
	for _, source := range sources {
		if source.Table != nil && hidesRows {
			refuse(source.Table, func(name string) bool { return source.Feeds[name] != nil || slices.Contains(source.OtherUses, name) })
		}
	}
}

// allRules lists the rules that run on stored rows, and those of create and of a field's write. The latter see only the caller's own
// row, but its references may lead to any. Some may be nil.
func (c *compiler) allRules() (finding, writing []*rule.Rule) {
	g := c.guard
	finding, writing = visibility(g), []*rule.Rule{g.Rules[guard.Create], g.Sessions[guard.Create]}
	for _, method := range []guard.Method{guard.List, guard.Update, guard.Delete} {
		finding = append(finding, g.Rules[method], g.Sessions[method])
	}
	for _, column := range c.table.Columns {
		field := g.Fields[column.Name]
		finding, writing = append(finding, field.Read, field.Unmask), append(writing, field.Write)
	}
	return finding, writing
}

// refuseFallible reports a column, which may be nil, if reading it can raise an error.
func (c *compiler) refuseFallible(table *db.Table, column *db.Column, at lint.Pos) {
	if column == nil {
		return
	}
	kind, dialect := "virtual", c.Engine.Dialect()
	if table.Kind == db.View && shadow.Lineages(table, c.Schema, dialect)[column].CanFail {
		kind = "computed"
	} else if !slices.Contains(shadow.Fallible(table, dialect), column) {
		return
	}
	c.needsWaiver(c.table.TableName, at, codeFallibleRule,
		"the %s column %s.%s can fail on a hidden row, and so tell of it", kind, table.Name, column.Name)
}
