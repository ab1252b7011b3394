package model

import (
	"maps"
	"slices"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/db"
)

// compileBuried finds the hidden columns of other tables in whose order the model's rows may come.
func (c *compiler) compileBuried() {
	c.guard.Consulted = c.consultedBy(visibility(c.guard))
	if !c.table.IsView() {
		return
	}
	for _, source := range c.reach.Sources(c.table, func(*db.Table) bool { return false }) {
		if source.Table == nil {
			continue
		}
		used := slices.AppendSeq(slices.Clone(source.OtherUses), maps.Keys(source.Feeds))
		for _, column := range source.Table.Columns {
			other, name := c.byTable[source.Name], column.Name
			switch isScanned := mayBeScannedBy(source.Table, name, used, source.OtherUses); {
			case source.Copies[name] != "": // the view's own rules say who sees it
			case other == nil && isScanned && !onlyLinks(source, column):
				c.guard.Buried = append(c.guard.Buried, guard.Buried{Column: name})
			case other != nil && other.guard.Withholds(column) && (isScanned || slices.Contains(used, name)):
				c.guard.Buried = append(c.guard.Buried, guard.Buried{Model: other.guard, Column: name})
			}
		}
	}
}

// consultedBy finds them in the tables that some rules read, since a planner may start at such a table and join the rows to it.
func (c *compiler) consultedBy(rules []*rule.Rule) (buried []guard.Buried) {
	used, matched := map[db.TableName][]string{}, map[*db.Column]bool{}
	for i := 0; i < len(rules); i++ {
		facts := rules[i].Facts()
		for _, reach := range facts.Reaches {
			if reach.Column != nil {
				used[reach.Table.TableName] = append(used[reach.Table.TableName], reach.Column.Name)
			}
		}
		for _, search := range facts.Searches {
			matched[search.Table.Column(search.Columns[0])] = true
		}
		for _, seen := range facts.Sees {
			for _, r := range visibility(c.byTable[seen].guard) {
				if used[seen] = append(used[seen], r.Facts().Columns...); !slices.Contains(rules, r) {
					rules = append(rules, r)
				}
			}
		}
	}
	for name, read := range used {
		table, other := c.Schema.Table(name), c.byTable[name]
		for _, column := range table.Columns {
			switch {
			case matched[column] || !mayBeScannedBy(table, column.Name, read, read):
			case other == nil && !column.Serial && !slices.Contains(table.Key, column.Name) && !slices.Contains(read, column.Name):
				buried = append(buried, guard.Buried{Column: column.Name})
			case other != nil && other.guard.Withholds(column) && column != other.guard.Tenant && column != other.guard.SoftDelete:
				buried = append(buried, guard.Buried{Model: other.guard, Column: column.Name})
			}
		}
	}
	return buried
}

// mayBeScannedBy reports whether the database may find a table's rows in the order of a column.
func mayBeScannedBy(table *db.Table, name string, searched, needed []string) bool {
	return slices.Contains(table.Key, name) || slices.Contains(table.Layout, name) ||
		slices.ContainsFunc(table.Orders, func(index []string) bool {
			return slices.Contains(index, name) && guard.HasUseFor(table, index, searched, needed)
		})
}

// onlyLinks reports whether a column is a serial number, or a key that the view uses, as in a join. Nearly every view leaves one out.
func onlyLinks(source shadow.Source, column *db.Column) bool {
	isKey := slices.Contains(source.Table.Key, column.Name) ||
		slices.ContainsFunc(source.Table.References, func(r db.Reference) bool { return slices.Contains(r.Columns, column.Name) })
	return column.Serial || isKey && slices.Contains(source.OtherUses, column.Name)
}
