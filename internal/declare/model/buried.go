package model

import (
	"maps"
	"slices"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/db"
)

// compileBuried finds the hidden columns beneath a view in whose order its rows may come.
func (c *compiler) compileBuried() {
	if c.table.Kind != db.View && c.table.Kind != db.MaterializedView {
		return
	}
	for _, source := range c.reach.Sources(c.table, func(*db.Table) bool { return false }) {
		if source.Table == nil {
			continue
		}
		used := slices.AppendSeq(slices.Clone(source.OtherUses), maps.Keys(source.Feeds))
		for _, column := range source.Table.Columns {
			switch other, name := c.byTable[source.Name], column.Name; {
			case source.Copies[name] != "": // the view's own rules say who sees it
			case other == nil && !onlyLinks(source, column) && mayBeScannedBy(source, name, used):
				c.guard.Buried = append(c.guard.Buried, guard.Buried{Column: name})
			case other != nil && other.guard.Withholds(column) && (slices.Contains(used, name) || mayBeScannedBy(source, name, used)):
				c.guard.Buried = append(c.guard.Buried, guard.Buried{Model: other.guard, Column: name})
			}
		}
	}
}

// mayBeScannedBy reports whether the database may find a source's rows in the order of a column.
func mayBeScannedBy(source shadow.Source, name string, used []string) bool {
	table := source.Table
	return slices.Contains(table.Key, name) || slices.Contains(table.Layout, name) ||
		slices.ContainsFunc(table.Orders, func(index []string) bool {
			return slices.Contains(index, name) && guard.HasUseFor(table, index, used, source.OtherUses)
		})
}

// onlyLinks reports whether a column is a serial number, or a key that the view uses, as in a join. Nearly every view leaves one out.
func onlyLinks(source shadow.Source, column *db.Column) bool {
	isKey := slices.Contains(source.Table.Key, column.Name) ||
		slices.ContainsFunc(source.Table.References, func(r db.Reference) bool { return slices.Contains(r.Columns, column.Name) })
	return column.Serial || isKey && slices.Contains(source.OtherUses, column.Name)
}
