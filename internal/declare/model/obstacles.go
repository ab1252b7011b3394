package model

import (
	"slices"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/rowsecurity"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/lint"
)

const codeObstacle lint.Code = "TQL-MODEL-1070" // the database would refuse a method, for want of a privilege, a collation or a function

// checkObstacles reports what the database would refuse only once a call is made. A column that the model withholds is passed
// over, since an author may keep it from the database user too.
func (c *compiler) checkObstacles() {
	g := c.guard
	report := func(at lint.Pos, verb db.Verb, columns ...*db.Column) {
		for _, obstacle := range c.table.ObstaclesTo(verb, columns...) {
			c.findings.Errorf(at, codeObstacle, "%s", obstacle.Cause).Hint = obstacle.Remedy
		}
	}
	if wrong := c.table.Ambiguity; wrong != nil {
		c.findings.Errorf(c.decl.tablePos(), codeObstacle, "%s", wrong.Message).Hint = wrong.Hint
	}
	shown := slices.DeleteFunc(slices.Clone(c.table.Columns), g.MayOmit)
	report(c.decl.tablePos(), db.Select, slices.Concat(shown, g.Key)...)
	for _, method := range []guard.Method{guard.Create, guard.Update, guard.Delete} {
		switch at, asked := c.requestedAt(method); {
		case !asked:
		case method == guard.Create:
			report(at, db.Insert, c.writtenBy(method)...)
		case method == guard.Update:
			report(at, db.Update, c.writtenBy(method)...)
		case g.SoftDelete != nil:
			report(at, db.Update, g.SoftDelete)
		default:
			report(at, db.Delete)
		}
	}
}

// writtenBy lists the columns that a caller's create or update may write.
func (c *compiler) writtenBy(method guard.Method) []*db.Column {
	g := c.guard
	return slices.DeleteFunc(slices.Clone(c.table.Columns), func(column *db.Column) bool {
		isSent := g.Fixed(guard.AsCaller, method, column) == "" && !g.MayOmit(column)
		isStamped := method == guard.Create && (column == g.Owner || column == g.Tenant)
		return !isSent && !isStamped && !slices.ContainsFunc(g.Set[method], func(a guard.Assignment) bool { return a.Column == column })
	})
}

// checkEvasions refuses a view or a partition in which the database's policies do not hold. One whose SQL cannot be read is left to
// checkSources.
func (c *compiler) checkEvasions() {
	for _, evasion := range append(c.reach.Evasions(c.table), c.lapsesInRules()...) {
		if evasion.ChangesIdentity {
			c.findings.Errorf(c.decl.tablePos(), rowsecurity.CodeEvaded, "%s", evasion).Hint = evasion.Remedy
		}
		if evasion.Table.Name == "" {
			continue
		}
		if finding := c.needsWaiver(evasion.Table, c.decl.tablePos(), rowsecurity.CodeEvaded, "%s", evasion); finding != nil {
			finding.Hint = evasion.Remedy
		}
	}
}

// lapsesInRules lists the tables that the model's rules read, and whose policies no longer hide any row from them.
func (c *compiler) lapsesInRules() (found []shadow.Evasion) {
	finding, writing := c.allRules()
	for _, r := range append(finding, writing...) {
		for _, reach := range r.Facts().Reaches {
			found = append(found, c.reach.Evasions(reach.Table)...)
		}
		for _, query := range r.Facts().Queries {
			found = append(found, c.reach.EvasionsOf(query)...)
		}
	}
	return slices.DeleteFunc(found, func(e shadow.Evasion) bool { return !e.Lapsed })
}
