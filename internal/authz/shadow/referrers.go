package shadow

import (
	"fmt"
	"slices"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/db"
)

// FailingReferrer is a virtual column that may fail, and that the database computes while it enforces a foreign key. It does so
// for hidden rows too, and even with values that another statement has left behind.
type FailingReferrer struct {
	Table  *db.Table
	Column *db.Column
}

// FailingReferrerRemedy says how to do away with a FailingReferrer.
const FailingReferrerRemedy = "make the column STORED, or start the server with innodb_native_foreign_keys"

// String describes it, as the end of a sentence whose subject is the write.
func (f FailingReferrer) String() string {
	return fmt.Sprintf("makes a foreign key compute the virtual column %s.%s, which can fail on a hidden row, and so tell of it",
		f.Table.Name, f.Column.Name)
}

// FailingReferrers lists one for each table that a write or its effects make the database check.
func (r *Reach) FailingReferrers(first *Effect) (found []FailingReferrer) {
	writes := append(r.Effects(first), first)
	isChecked := func(reference db.Reference) bool {
		return reference.ComputesVirtual && slices.ContainsFunc(writes, func(write *Effect) bool {
			return write.Table.TableName == reference.Target &&
				(write.Method == guard.Delete || write.Method == guard.Update && r.updatesAny(write, reference.TargetColumns))
		})
	}
	for _, table := range r.schema.Tables {
		if !slices.ContainsFunc(table.References, isChecked) {
			continue
		}
		if columns := Fallible(table, r.dialect); len(columns) > 0 {
			found = append(found, FailingReferrer{Table: table, Column: columns[0]})
		}
	}
	return found
}

// failingReferrers lists those of the statement's writes that are in tables with a model, where rows can be hidden.
func (c *checker) failingReferrers() (found []FailingReferrer) {
	for _, write := range c.writes() {
		found = append(found, c.reach.FailingReferrers(&write)...)
	}
	return slices.DeleteFunc(found, func(f FailingReferrer) bool { return c.guard.Table(f.Table.TableName) == nil })
}

func (c *checker) checkReferrers() {
	for _, referrer := range c.failingReferrers() {
		if name := referrer.Table.TableName; !slices.Contains(c.unguardedTables, name) {
			c.findings.Errorf(c.Pos, codeSideEffect, "this write %s", referrer).Hintf("%s; if it is meant, add %s beside the SQL",
				FailingReferrerRemedy, c.waiverLine("unguarded", c.Unguarded, []db.TableName{name}))
			return
		}
	}
}
