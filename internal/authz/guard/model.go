package guard

import (
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/input"
	"github.com/tranquil/tranquil/internal/value"
)

// Method is something that can be done with a model.
type Method string

// The methods.
const (
	List      Method = "list"
	Read      Method = "read"
	Create    Method = "create"
	Update    Method = "update"
	Delete    Method = "delete"
	Aggregate Method = "aggregate"

	CreateMany Method = "createMany"
	UpdateMany Method = "updateMany"
	DeleteMany Method = "deleteMany"
)

// Methods lists all but the bulk methods, which a model offers only if it names them. AllMethods lists those too.
var (
	Methods    = []Method{List, Read, Create, Update, Delete, Aggregate}
	AllMethods = append(slices.Clone(Methods), CreateMany, UpdateMany, DeleteMany)
)

// Single returns the method that a bulk method repeats, and whose rules it uses. Any other method returns itself.
func (m Method) Single() Method { return Method(strings.TrimSuffix(string(m), "Many")) }

// IsBulk reports whether the method writes many rows.
func (m Method) IsBulk() bool { return m != m.Single() }

// Writes reports whether the method changes rows.
func (m Method) Writes() bool {
	return m.Single() == Create || m.Single() == Update || m.Single() == Delete
}

// NeedsKey reports whether the method finds rows by their keys.
func (m Method) NeedsKey() bool { return m == Read || m.Single() == Update || m.Single() == Delete }

// Rules holds the rule of each method but Aggregate and the bulk methods. A missing one denies.
type Rules map[Method]*rule.Rule

// Of returns a method's rule, or nil. Aggregate uses the rule of List.
func (r Rules) Of(method Method) *rule.Rule {
	if method == Aggregate {
		method = List
	}
	return r[method.Single()]
}

// Model holds the compiled rules of one table: who may do what with its rows and columns.
type Model struct {
	// Name is the model's name, as in its YAML file.
	Name  string
	Table *db.Table
	// Key holds the columns that identify a row. It is empty for a view or a table that has no key.
	Key []*db.Column
	// HasSecretKey keeps the keys of written rows out of the audit log.
	HasSecretKey bool
	// KeepsHistory says that each change to a row is recorded, so no write may go around the model.
	KeepsHistory bool
	// Owner, Tenant and SoftDelete may each be nil.
	Owner, Tenant, SoftDelete *db.Column

	AllowAnonymous bool
	// Rules apply to users, and to anonymous callers if AllowAnonymous is set.
	Rules Rules
	// Sessions, if it is not nil, replaces all other method rules for sessions.
	Sessions Rules
	// Granted holds the rule can('method') of each method. It is nil unless the model is a resource of the access model.
	Granted Rules
	// Directory marks the model that lists the app's users, which no session may read.
	Directory bool
	// Filter is the queryFilter, which every row must pass for every method and caller. It may be nil.
	Filter *rule.Rule

	// Confirms holds where a caller may know that a row exists, and so refer to it, without being able to read it. It may be nil.
	Confirms rule.Check
	// References are the foreign keys that a write may set. A view has those of its underlying tables.
	References []db.Reference
	// Unguarded names the tables whose hidden rows a write may refer to.
	Unguarded []db.TableName

	// Fragile describes what can raise an error in a view, or in a cast of the table's values. A caller's conditions must
	// then not be evaluated on hidden rows, or the error would reveal them.
	Fragile string
	// Fallible holds the virtual columns that can raise an error when they are read.
	Fallible []*db.Column
	// Buried holds the columns beneath a view that it does not show, and that can affect the order of its rows. Consulted holds
	// such columns of the tables that the read rules use.
	Buried, Consulted []Buried
	// Ties holds the constraints that link a withheld column to other columns.
	Ties []Tie

	// Fields holds, by column, the rules of those columns that have any.
	Fields map[string]Field
	// Follows maps a computed column that has no rules of its own to the columns from which it is computed. It is withheld
	// wherever one of those is.
	Follows map[*db.Column][]*db.Column
	// Excluded is what mcp.excludeFields hides from every caller except those over REST.
	Excluded Exclusions

	// WriteFields are the columns that a caller may send, if their own rules also allow it.
	WriteFields []*db.Column
	// Set holds the values that Create and Update always write, from the model's `set`.
	Set map[Method][]Assignment
	// Unforeseen holds what the database may do in each method's write, beyond storing the values.
	Unforeseen map[Method]Unforeseen
	// Defaults fill in the columns that Create is not given. They take precedence over the database's defaults.
	Defaults  value.Object
	Hooks     []Hook
	Observers []Observer

	guard   *Guard
	dialect db.Dialect
	from    db.SQL
	// stored is every column with no rule applied, and storedList is their select list.
	stored     []Column
	storedList db.SQL
	// keyRepeats says that one key may match several rows.
	keyRepeats bool
	// tenancy is nil without a Tenant, and notDeleted without a SoftDelete.
	tenancy, notDeleted *rule.Rule
}

// Field holds the rules of one column. A nil Read or Write restricts nothing, and a nil Unmask never lifts the mask.
type Field struct {
	Read, Write *rule.Rule
	// Mask, if it is set, applies wherever Unmask does not hold.
	Mask   db.Mask
	Unmask *rule.Rule
	// Input, if it is set, holds the bounds that a written value must keep.
	Input *input.Field
}

// Conceals reports whether the field has rules on who sees it.
func (f Field) Conceals() bool { return f.Read != nil || f.Mask != "" }

// Assignment is one entry of a model's `set`: a column, and how to compute its value from the caller.
type Assignment struct {
	Column *db.Column
	Value  func(*caller.Caller) (value.Value, error)
	// IsIdentity says that the value tells callers apart.
	IsIdentity bool
	// Varies says that each row gets another value.
	Varies bool
}

// Open returns a Model that withholds nothing, for reading a table that has no model of its own.
func Open(dialect db.Dialect, table *db.Table) *Model {
	anyone := rule.Func("IsAny", func(*caller.Caller) bool { return true })
	reads := Rules{List: anyone, Read: anyone}
	m := &Model{Name: table.Name, Table: table, AllowAnonymous: true, Rules: reads, Sessions: reads, Granted: reads}
	for _, name := range table.Key {
		m.Key = append(m.Key, table.Column(name))
	}
	m.prepare(dialect, nil)
	return m
}

func (m *Model) prepare(dialect db.Dialect, guard *Guard) {
	m.dialect, m.guard, m.from = dialect, guard, rule.Row{}.From(m.Table.TableName)
	m.stored = make([]Column, len(m.Table.Columns))
	for i, column := range m.Table.Columns {
		m.stored[i] = Column{Column: column, SQL: m.Stored(column)}
		if column.MayBeCut {
			m.stored[i].SQL = dialect.Tolerance().Uncut(m.stored[i].SQL)
		}
	}
	m.storedList, m.keyRepeats = selectList(m.stored), m.keyMayRepeat()
	if m.Tenant != nil {
		m.tenancy = rule.FromCheck("row."+m.Tenant.Name+" == tenant.id", m.inTenant, m.Tenant.Name)
	}
	if m.SoftDelete != nil {
		m.notDeleted = rule.FromCheck(m.SoftDelete.Name, m.isNotDeleted, m.SoftDelete.Name)
	}
}

func (m *Model) inTenant(who *caller.Caller, row rule.Row) predicate.Predicate {
	return rule.Equal(m.dialect, row, m.Tenant, value.TextOrNull(who.Tenant))
}

func (m *Model) isNotDeleted(_ *caller.Caller, row rule.Row) predicate.Predicate {
	mark := row.Column(m.SoftDelete.Name)
	if m.SoftDelete.Type.Kind != value.KindBool {
		return predicate.IsNull(mark)
	}
	isFalse := predicate.Compare(mark, predicate.Eq, db.Raw("FALSE"))
	if m.SoftDelete.NotNull {
		return isFalse
	}
	return isFalse.Or(predicate.IsNull(mark))
}

// Dialect is the dialect of the table's database.
func (m *Model) Dialect() db.Dialect { return m.dialect }

// Stored is a column with no rule applied, for a statement that selects from Relation.From. Use it to join or to break ties in
// a sort, and never return its value to the caller.
func (m *Model) Stored(column *db.Column) db.SQL { return rule.Row{}.Column(column.Name) }

// IsKey reports whether a column is part of the key.
func (m *Model) IsKey(column *db.Column) bool { return slices.Contains(m.Key, column) }

// Withholds reports whether a column may be hidden, masked or trimmed for some caller.
func (m *Model) Withholds(column *db.Column) bool {
	return m.MayOmit(column) || m.Fields[column.Name].Mask != "" || m.Excluded.trims(column)
}

// IsRewritten reports whether the database runs a trigger or a rule in place of an INSERT, in which case RETURNING cannot be
// relied on for the new row's key.
func (m *Model) IsRewritten() bool {
	return slices.ContainsFunc(m.Table.Triggers, func(t db.Trigger) bool { return t.Instead && t.OnInsert })
}

// HidesNewKey reports whether the key of a new row is known only if it was sent: the INSERT is rewritten, by something that does
// not assign the key.
func (m *Model) HidesNewKey() bool {
	return slices.ContainsFunc(m.Table.Triggers, func(t db.Trigger) bool {
		isAssigned := func(column *db.Column) bool { return slices.Contains(t.Assigns, column.Name) }
		return t.Instead && t.OnInsert && !slices.ContainsFunc(m.Key, isAssigned)
	})
}
