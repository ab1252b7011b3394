package rowsecurity

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/lint"
)

// Checker learns which tables an app uses while it loads, and then checks their row security.
type Checker struct {
	// AppSchema has the privileges of the connection itself.
	AppSchema *db.Schema

	decl    *Decl
	mapping *Mapping
	// pos is where findings about the app as a whole point.
	pos    lint.Pos
	schema *db.Schema
	// asCaller is the schema as the role of the calls reads it.
	asCaller *db.Schema
	// used is a set of db.TableName. Statements are also described while serving, and so concurrently.
	used sync.Map
}

// NewChecker checks that the database can take what the mapping passes, and gives the schema the privileges of its role. decl and
// mapping may be nil.
func NewChecker(
	ctx context.Context, decl *Decl, mapping *Mapping, engine db.Engine, schema *db.Schema, pos lint.Pos, findings *lint.Findings,
) *Checker {
	c := &Checker{decl: decl, mapping: mapping, pos: pos, schema: schema, asCaller: schema, AppSchema: schema}
	switch {
	case mapping == nil:
		return c
	case !schema.HasRowSecurity:
		findings.Errorf(pos, codeUnusable, "rowSecurity is set, but this kind of database has no row security, so no policy would hold").
			Hintf("take rowSecurity out, and write the rules in the models")
	case mapping.role != "":
		asRole, err := schemaAs(ctx, engine, mapping.role)
		if err != nil {
			err = cmp.Or(errors.Unwrap(err), err)
			findings.Errorf(cmp.Or(decl.Role.Pos, pos), codeUnusable, "cannot take the role %s: %v", mapping.role, err).
				Hintf("check its name, and run `GRANT %s TO <the app's database user>`", db.Ident(mapping.role).Text)
			c.mapping = nil
			return c
		}
		if c.asCaller = asRole; !mapping.isScratch {
			c.AppSchema = takeRights(schema, asRole)
		}
	}
	for _, table := range c.asCaller.Tables {
		if table.RowSecurity.Enabled && !table.RowSecurity.Applies {
			mapping.unbound = append(mapping.unbound, table.TableName)
		}
	}
	if !mapping.isScratch {
		mapping.markLapsed(schema)
		schema.PassesCallers = IsUsedIn(schema) || slices.ContainsFunc(schema.Tables, HasLapsed)
	}
	return c
}

func schemaAs(ctx context.Context, engine db.Engine, role string) (*db.Schema, error) {
	schema, err := engine.Schema(db.WithIdentity(ctx, &db.Identity{Role: role}))
	if err == nil {
		schema.Role = role
	}
	return schema, err
}

// takeRights gives a schema what depends on who runs a statement, from the same schema as a role reads it. It returns the tables
// as they were.
func takeRights(schema, asRole *db.Schema) (before *db.Schema) {
	tables := make([]*db.Table, len(schema.Tables))
	for i, table := range schema.Tables {
		tables[i] = new(*table)
		if seen := asRole.Table(table.TableName); seen != nil {
			table.Obstacles = seen.Obstacles
			table.RowSecurity.Evaded, table.RowSecurity.Remedy = seen.RowSecurity.Evaded, seen.RowSecurity.Remedy
		}
	}
	schema.Role, schema.Routines = asRole.Role, asRole.Routines
	return db.NewSchema(schema.Default, tables)
}

// Watch wraps an engine, so that the tables of each statement that it describes count as used. While callers are passed,
// it also refuses a statement that could change whom the policies see.
func (c *Checker) Watch(engine db.Engine) db.Engine {
	if c.mapping == nil && !IsUsedIn(c.schema) {
		return engine
	}
	return watchedEngine{engine, c}
}

// IsUsedIn reports whether any table has row security.
func IsUsedIn(schema *db.Schema) bool {
	return slices.ContainsFunc(schema.Tables, func(table *db.Table) bool { return table.RowSecurity.Enabled })
}

type watchedEngine struct {
	db.Engine
	checker *Checker
}

func (e watchedEngine) Describe(ctx context.Context, statement db.SQL) (*db.Description, error) {
	description, err := e.Engine.Describe(ctx, statement)
	if err != nil {
		return nil, err
	}
	if description.ChangesSettings && e.checker.mapping != nil {
		return nil, &db.StatementError{Message: "with rowSecurity, a statement may not change the role or a setting", Offset: -1}
	}
	e.checker.Use(description.Reads...)
	e.checker.Use(description.Writes...)
	return description, nil
}

// Use records that the app reads or writes some tables.
func (c *Checker) Use(tables ...db.TableName) {
	for _, table := range tables {
		c.used.Store(table, true)
	}
}

// Check reports the used tables whose policies would hide every row, or none. resources are the tables of the access model.
func (c *Checker) Check(resources []*db.Table, findings *lint.Findings) {
	var bound, bypassed []*db.Table
	for _, table := range c.schema.Tables {
		if _, isUsed := c.used.Load(table.TableName); !isUsed || !table.RowSecurity.Enabled {
			continue
		}
		if table.RowSecurity.Applies {
			bound = append(bound, table)
		}
		if seen := c.asCaller.Table(table.TableName); seen != nil && !seen.RowSecurity.Applies {
			bypassed = append(bypassed, table)
		}
	}
	if c.decl == nil && len(bound) > 0 {
		findings.Errorf(c.pos, codeUnchosen, "the database's row security policies apply to %s, and are not told who calls",
			namesOf(bound)).
			Hintf("add `%s` to tranquil.yml to pass each caller to them, or `rowSecurity: {}` to let them see only the app's database user",
				Propose(bound).Line())
	}
	if c.mapping != nil && len(bypassed) > 0 {
		findings.Errorf(c.pos, codeBypassed,
			"the policies of %s would not hold: calls run as the owner, a superuser or a role with BYPASSRLS", namesOf(bypassed)).
			Hintf("set rowSecurity.role to a role that they bind, connect as one, "+
				"or bind an owner with `ALTER TABLE %s FORCE ROW LEVEL SECURITY`",
				bypassed[0].Name)
	}
	// Grants are deleted when their object is gone, and a hidden object would look gone.
	for _, table := range resources {
		if c.decl != nil && table.RowSecurity.Applies {
			findings.Errorf(c.pos, codeResource, "%s holds the objects of a resource, so the app's database user must see all of its rows",
				table.Name).
				Hintf("connect as its owner or as a user with BYPASSRLS, and set rowSecurity.role to a role that the policies bind")
		}
	}
}

// Bypassed lists the relations whose policies would not bind a call as the database is now, though they did in an earlier schema.
// A nil Mapping has none.
func (m *Mapping) Bypassed(ctx context.Context, engine db.Engine, earlier *db.Schema) (tables []db.TableName, err error) {
	if m == nil {
		return nil, nil
	}
	schema, err := schemaAs(ctx, engine, m.role)
	if err != nil {
		return nil, err
	}
	for _, table := range schema.Tables {
		old, now := earlier.Table(table.TableName), table.RowSecurity
		if now.Enabled && !now.Applies && !slices.Contains(m.unbound, table.TableName) ||
			old != nil && len(now.Evaded) > len(old.RowSecurity.Evaded) {
			tables = append(tables, table.TableName)
		}
	}
	return tables, nil
}

func namesOf(tables []*db.Table) string {
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = table.Name
	}
	return strings.Join(names, ", ")
}
