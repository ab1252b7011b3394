package store

import "github.com/tranquil/tranquil/internal/db"

// Access rules are conditions inside statements on the app's own tables, so they cannot call a method.
// This file gives them the pieces of SQL that they need.

// Alias is the name that a statement gives to a row of grants, sessions or sponsors. Each such row
// belongs to an object, which its columns resource and object name.
type Alias string

// The aliases that conditions may use.
const (
	// GrantRow is the grant in Lookups.Grants and GrantFilter.
	GrantRow Alias = "g"
	// SessionRow is the session in a SessionJoin and a SessionScope.
	SessionRow Alias = "s"
	// OwnedRow is the row in Objects.Where, and the sponsor in Lookups.HasSponsor.
	OwnedRow Alias = "d"
)

// Object is the key of the row's object, as text. It is the empty text for the root, and for an unverified session.
func (a Alias) Object() db.SQL { return db.Raw(string(a) + ".object") }

// IsOn is true if the row belongs to a resource, or to the root under its name.
func (a Alias) IsOn(resource string) db.SQL {
	return db.Format(string(a)+".resource = ?", text(resource))
}

// ObjectOf is Object where the row belongs to an object of a resource, and null elsewhere. Unlike a
// condition beside it, the CASE stops a planner from casting the key of another resource, which could fail.
func (a Alias) ObjectOf(resource string) db.SQL {
	row := string(a)
	return db.Format("CASE WHEN "+row+".resource = ? AND "+row+".object <> '' THEN "+row+".object END", text(resource))
}

// Objects selects the rows that belong to some objects of one resource.
type Objects struct {
	Resource string
	// Where is a condition on OwnedRow.
	Where db.SQL
}

func (o Objects) condition() db.SQL {
	return db.Format("d.resource = ? AND d.object <> '' AND ?", text(o.Resource), o.Where)
}

func (o Objects) in(table, columns string) db.Selection {
	return db.Selection{Table: table, Alias: string(OwnedRow), Where: o.condition(), Columns: columns}
}

// Lookups gives the pieces that name a table.
type Lookups struct {
	// Schema qualifies the tables, so that a WITH in an author's statement cannot stand in for one.
	Schema string
}

func (l Lookups) table(name string) db.SQL { return db.TableName{Schema: l.Schema, Name: name}.SQL() }

// Grants is the table of grants as an item of FROM, under the alias GrantRow.
func (l Lookups) Grants() db.SQL { return db.Format("? AS g", l.table(grantsTable)) }

// HasSponsor is true if a service's sponsor, OwnedRow, joins to a row of members that meets a condition.
func (l Lookups) HasSponsor(service string, members, on, where db.SQL) db.SQL {
	return db.Format("EXISTS (SELECT 1 FROM ? AS d JOIN ? ON ? WHERE d.service = ? AND ?)",
		l.table(sponsorsTable), members, on, text(service), where)
}

// GrantHasRole is true if GrantRow gives this role.
func GrantHasRole(role string) db.SQL { return db.Format("g.role = ?", text(role)) }
