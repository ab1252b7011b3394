package scaffold

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/lint"
)

// compactAbove is the number of models past which their tools would crowd a client.
const compactAbove = 12

// Database is an existing database, and what to make of it.
type Database struct {
	// Dir is the app's folder.
	Dir string
	// URL is as the author typed it. A file's path in it is relative to From, which by default is the working folder.
	URL, From string
	Schema    *db.Schema
	Dialect   db.Dialect
	// Tables names those to model. Empty is all.
	Tables []string
	// Modelled are the tables that have a model already.
	Modelled []db.TableName
	// Style is "tools", "compact", or empty to go by the number of models.
	Style string

	samples map[db.TableName]sample
}

// Files is an app in which an admin, and no one else, can read each table that no policy of the database guards.
func (d Database) Files() ([]File, error) {
	tables, err := d.chosenTables()
	if err != nil {
		return nil, err
	}
	setting, environment, err := d.address()
	if err != nil {
		return nil, err
	}
	style := d.Style
	if style == "" && len(tables) > compactAbove {
		style = "compact"
	}
	files := commonFiles(settingsDraft{name: NameFor(d.Dir), database: setting, style: style}, environment)
	rowSecurity := d.draftRowSecurity(tables)
	files[0].Content += rowSecurity.settings + tenancyProposal(tables) + timeUnitsProposal(d.Schema.UnclearTimes)
	for _, model := range draftModels(d.Schema, tables) {
		if !slices.Contains(d.Modelled, model.table.TableName) {
			model.samples, model.permissions = d.samples, rowSecurity.permissions(model.table)
			files = append(files, model.file())
		}
	}
	return forEditors(files), nil
}

func (d Database) chosenTables() ([]*db.Table, error) {
	var names []string
	byName := map[string]*db.Table{}
	for _, table := range d.Schema.Tables {
		if !table.IsOwn() && table.Kind != db.Partition && table.Kind != db.VirtualTable && len(table.Columns) > 0 {
			name := d.Schema.Written(table.TableName)
			names, byName[name] = append(names, name), table
		}
	}
	if len(names) == 0 {
		return nil, errors.New("the database has no tables or views")
	}
	for _, name := range d.Tables {
		if byName[name] == nil {
			return nil, fmt.Errorf("the database has no table %q (%s)", name, lint.Suggestion(name, names))
		}
	}
	var tables []*db.Table
	leftOut := d.LeftOut()
	for _, name := range names {
		if len(d.Tables) == 0 && leftOut[name] == "" || slices.Contains(d.Tables, name) {
			tables = append(tables, byName[name])
		}
	}
	return tables, nil
}

// LeftOut says, by name, why some tables and views get no model. Such a table is a framework's own, and such a view would need rules
// or a waiver that only the author can write.
func (d Database) LeftOut() map[string]string {
	reasons := map[string]string{}
	if len(d.Tables) > 0 {
		return reasons
	}
	reach := shadow.NewReach(d.Schema, d.Dialect)
	for _, view := range d.Schema.Tables {
		if reason := frameworkReason(d.Schema, view); reason != "" && !slices.Contains(d.Modelled, view.TableName) {
			reasons[d.Schema.Written(view.TableName)] = reason
			continue
		}
		if refused := refusalToRead(view); refused != "" && !view.IsOwn() && !slices.Contains(d.Modelled, view.TableName) {
			reasons[d.Schema.Written(view.TableName)] = refused
			continue
		}
		if !view.IsView() || slices.Contains(d.Modelled, view.TableName) {
			continue
		}
		if evasions := reach.Evasions(view); len(evasions) > 0 {
			reasons[d.Schema.Written(view.TableName)] = "gets past the database's policies: " + evasions[0].Remedy
			continue
		}
		for _, source := range reach.Sources(view, func(*db.Table) bool { return false }) {
			if reason := d.obstacle(view, source); reason != "" {
				reasons[d.Schema.Written(view.TableName)] = reason
			}
		}
	}
	return reasons
}

// refusalToRead says why the database would refuse to read a table or its key. It is empty if it would not.
func refusalToRead(table *db.Table) string {
	key := slices.DeleteFunc(slices.Clone(table.Columns), func(column *db.Column) bool { return !slices.Contains(table.Key, column.Name) })
	if obstacles := table.ObstaclesTo(db.Select, key...); len(obstacles) > 0 {
		return "cannot be read: " + obstacles[0].Cause
	}
	return ""
}

func (d Database) obstacle(view *db.Table, source shadow.Source) string {
	switch {
	case source.Opaque != "":
		return source.Opaque + ", whose SQL lint cannot read"
	case source.Table == nil || source.Name.IsOwn():
		return "shows " + source.Name.Name
	case slices.Contains(d.Modelled, source.Name):
		return "shows " + source.Name.Name + ", which has rules already"
	case frameworkReason(d.Schema, source.Table) != "":
		return "shows " + source.Name.Name + ", which " + frameworkReason(d.Schema, source.Table)
	}
	if mark, _ := deletionMark(source.Table); mark != nil && source.Table.Kind == db.PlainTable {
		return "shows " + source.Name.Name + ", whose deleted rows must stay hidden"
	}
	for _, column := range source.Table.Columns {
		isShown := slices.ContainsFunc(source.Feeds[column.Name], func(name string) bool { return !isSecret(view, name) })
		if isSecret(source.Table, column.Name) && (isShown || slices.Contains(source.OtherUses, column.Name)) {
			return "uses " + source.Name.Name + "." + column.Name + ", which looks like a secret"
		}
	}
	return ""
}

// address gives the `database:` setting. A server's URL may hold a password, so it goes into .env.
func (d Database) address() (setting, environment string, err error) {
	path, isFile := strings.CutPrefix(d.URL, "sqlite:")
	if !isFile {
		return "${TRANQUIL_DATABASE_URL}", "TRANQUIL_DATABASE_URL='" + strings.ReplaceAll(d.URL, "'", "%27") + "'\n", nil
	}
	if !filepath.IsAbs(path) {
		file, err := filepath.Abs(filepath.Join(d.From, path))
		dir, dirErr := filepath.Abs(d.Dir)
		if err := errors.Join(err, dirErr); err != nil {
			return "", "", err
		}
		if path, err = filepath.Rel(dir, file); err != nil {
			return "", "", err
		}
	}
	return "sqlite:" + filepath.ToSlash(path), "", nil
}
