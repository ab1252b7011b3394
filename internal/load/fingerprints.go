package load

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/db"
)

// fingerprints describe what it does to use the tables of a schema. They leave out what has only been added since a load, where no
// rule of that load concerns it and no statement names it.
type fingerprints struct {
	reach  *shadow.Reach
	loaded *db.Schema
	// mayHaveRenamed says that a table is gone, so that any new one may hold its rows.
	mayHaveRenamed bool
}

func (r *Result) fingerprintsIn(schema *db.Schema) fingerprints {
	isGone := func(old *db.Table) bool { return schema.Table(old.TableName) == nil }
	return fingerprints{shadow.NewReach(schema, r.Dialect), r.Schema, slices.ContainsFunc(r.Schema.Tables, isGone)}
}

// isAdded is false for a table with policies, which are rules too.
func (f fingerprints) isAdded(table *db.Table) bool {
	return !f.mayHaveRenamed && f.loaded.Table(table.TableName) == nil && !table.RowSecurity.Enabled
}

func (f fingerprints) isAddedPartition(table *db.Table) bool {
	return table.Kind == db.Partition && f.isAdded(table)
}

func (f fingerprints) knows(table *db.Table, column string) bool {
	old := f.loaded.Table(table.TableName)
	return old == nil || old.Column(column) != nil
}

// ofReads changes whenever a read of the table could return other data.
func (f fingerprints) ofReads(table *db.Table) string {
	var text strings.Builder
	define := func(table *db.Table) {
		fmt.Fprintln(&text, table.Kind, table.Query, table.KeyRepeats, table.RowSecurity.Enabled, table.RowSecurity.Applies)
		for _, column := range table.Columns {
			if column.Expression != "" {
				fmt.Fprintln(&text, column.Name, column.Expression)
			}
		}
	}
	define(table)
	for _, cast := range f.reach.CastsOn(table) {
		fmt.Fprintln(&text, cast.Function, cast.Unseen)
	}
	for _, source := range f.reach.Sources(table, func(*db.Table) bool { return false }) {
		if source.Table != nil {
			if source.Opaque == "" && f.isAddedPartition(source.Table) {
				continue
			}
			define(source.Table)
		}
		feeds := maps.Clone(source.Feeds)
		maps.DeleteFunc(feeds, func(column string, shown []string) bool {
			// A view's new column counts, since SELECT * would show it.
			return len(shown) == 0 || table.Query == "" && slices.Equal(shown, []string{column}) && !f.knows(table, column)
		})
		fmt.Fprintln(&text, source.Name, source.Opaque, feeds, source.OtherUses)
	}
	return text.String()
}

// ofWrites changes whenever a write to the table has other triggers or cascades, or other references to check.
func (f fingerprints) ofWrites(table *db.Table) string {
	var lines, ofNewPartitions []string
	for _, reference := range table.References {
		if slices.ContainsFunc(reference.Columns, func(column string) bool { return f.knows(table, column) }) {
			lines = append(lines, fmt.Sprintln(reference.Columns, reference.Target))
		}
	}
	for _, method := range []guard.Method{guard.Create, guard.Update, guard.Delete} {
		for _, e := range f.reach.Effects(&shadow.Effect{Table: table, Method: method}) {
			link := maps.Clone(e.Link)
			maps.DeleteFunc(link, func(column, _ string) bool { return !f.knows(e.Table, column) })
			switch line := fmt.Sprintln(method, e, e.Columns, link, e.Carries); {
			case e.Opaque == "" && f.isAdded(e.Table):
			case f.isAddedPartition(e.From.Table):
				ofNewPartitions = append(ofNewPartitions, line)
			default:
				lines = append(lines, line)
			}
		}
	}
	for _, line := range ofNewPartitions {
		if !slices.Contains(lines, line) { // the triggers that it has from its parent do nothing new
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}
