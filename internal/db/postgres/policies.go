package postgres

import (
	"cmp"
	"context"
	_ "embed"
	"regexp"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

var (
	//go:embed policies.sql
	policiesQuery string
	//go:embed views.sql
	viewsQuery string
)

// catalogView is a row of views.sql.
type catalogView struct {
	db.TableName
	// AsInvoker says that it reads its tables with the rights of its reader, and not with those of its owner.
	AsInvoker bool
	// Exempt names those of its tables whose policies do not bind its owner as they bind the reader.
	Exempt []db.TableName
	Remedy string
}

// catalogPolicies is a row of policies.sql.
type catalogPolicies struct {
	db.TableName
	db.RowSecurity
	Conditions []string
}

// readPolicies fills in the row security of a schema's tables and views.
func (c *connection) readPolicies(ctx context.Context, schema *db.Schema, views []catalogView) error {
	schema.HasRowSecurity = true
	found, err := lookUpAll[catalogPolicies](ctx, c, policiesQuery)
	if len(found) == 0 || err != nil {
		return err
	}
	for _, policies := range found {
		if table := schema.Table(policies.TableName); table != nil {
			table.RowSecurity = policies.RowSecurity
			table.RowSecurity.Settings = settingsReadBy(policies.Conditions, schema.Routines)
			if !policies.Enabled {
				table.RowSecurity = db.RowSecurity{}
				name := db.Ident(table.Schema).Text + "." + db.Ident(table.Name).Text
				evade(table, "run ALTER TABLE "+name+" ENABLE ROW LEVEL SECURITY", table.TableName)
			}
		}
	}
	for i, routine := range schema.Routines {
		schema.Routines[i].ChangesIdentity = routine.ChangesIdentity || changesIdentity(routine.Body)
	}
	for _, view := range views {
		if table := schema.Table(view.TableName); table != nil {
			evade(table, view.Remedy, view.Exempt...)
		}
	}
	for _, table := range schema.Tables {
		if table.Kind == db.Partition {
			evadeByRelatives(schema, table)
		}
	}
	done := map[*db.Table]bool{}
	for _, table := range schema.Tables {
		inheritPolicies(schema, table, done)
	}
	return nil
}

func evade(table *db.Table, remedy string, evaded ...db.TableName) {
	for _, name := range evaded {
		if own := &table.RowSecurity; !slices.Contains(own.Evaded, name) {
			own.Evaded, own.Remedy = append(own.Evaded, name), cmp.Or(own.Remedy, remedy)
		}
	}
}

// evadeByRelatives compares a partition with its ancestors, since only the policies of the table that a statement names apply.
func evadeByRelatives(schema *db.Schema, child *db.Table) {
	for _, parent := range ancestorsOf(schema, child) {
		open, secured := child, parent
		if child.RowSecurity.Enabled {
			open, secured = parent, child
		}
		if secured.RowSecurity.Enabled && !open.RowSecurity.Enabled {
			evade(open, "give "+open.Name+" policies of its own", secured.TableName)
		}
	}
}

func ancestorsOf(schema *db.Schema, table *db.Table) (ancestors []*db.Table) {
	for _, name := range table.DependsOn {
		if parent := schema.Table(name); parent != nil {
			ancestors = append(append(ancestors, parent), ancestorsOf(schema, parent)...)
		}
	}
	return ancestors
}

// inheritPolicies gives a view the row security of all that it shows.
func inheritPolicies(schema *db.Schema, view *db.Table, done map[*db.Table]bool) {
	if done[view] || view.Kind != db.View {
		return
	}
	done[view] = true
	for _, name := range view.DependsOn {
		if shown := schema.Table(name); shown != nil {
			inheritPolicies(schema, shown, done)
			own, inherited := &view.RowSecurity, shown.RowSecurity
			own.Enabled, own.Applies = own.Enabled || inherited.Enabled, own.Applies || inherited.Applies
			own.PerCommand = own.PerCommand || inherited.PerCommand
		}
	}
}

var (
	settingRead  = regexp.MustCompile(`(?i)current_setting\s*\(\s*'(\w+(?:\.\w+)+)'`)
	functionCall = regexp.MustCompile(`(\w+)"?\s*\(`)
)

// settingsReadBy lists the custom settings that some SQL reads by a constant name, also in the functions that it calls.
func settingsReadBy(texts []string, routines []db.Routine) (names []string) {
	followed := map[string]bool{}
	for i := 0; i < len(texts); i++ {
		for _, read := range settingRead.FindAllStringSubmatch(texts[i], -1) {
			names = append(names, strings.ToLower(read[1]))
		}
		for _, call := range functionCall.FindAllStringSubmatch(texts[i], -1) {
			name := strings.ToLower(call[1])
			if followed[name] {
				continue
			}
			followed[name] = true
			for _, routine := range routines {
				if strings.EqualFold(routine.Name, name) {
					texts = append(texts, routine.Body)
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// changesIdentity reports whether a function's body, or SQL that it holds as text, may set the role or a custom setting.
func changesIdentity(body string) bool {
	words := lex.Significant(body, dialect{}.Syntax())
	is := func(i int, texts ...string) bool { return i < len(words) && slices.ContainsFunc(texts, words[i].Is) }
	for i, word := range words {
		if text, isText := word.Literal(); isText && changesIdentity(text) {
			return true
		}
		if !is(i, "set", "reset") || i > 0 && !is(i-1, ";", "begin", "then", "else", "loop") {
			continue
		}
		name := i + 1
		if is(name, "local", "session") {
			name++
		}
		if name >= len(words) { // the name may be appended as the function runs
			return strings.HasSuffix(body, " ") || callsAny(body, "set_config")
		}
		if is(name, "role", "session", "authorization", "session_authorization", "all") || is(name+1, ".") ||
			strings.ContainsAny(words[name].Text, ".%") {
			return true
		}
	}
	return callsAny(body, "set_config")
}
