package scaffold

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/lint"
)

// compactAbove is the number of models past which their tools would crowd a client.
const compactAbove = 12

// Database is an existing database, and what to make of it.
type Database struct {
	// Dir is the app's folder.
	Dir string
	// URL is as the author typed it, so that a file's path is relative to the working folder.
	URL    string
	Schema *db.Schema
	// Tables names those to model. Empty is all.
	Tables []string
	// Modelled are the tables that have a model already.
	Modelled []db.TableName
	// Style is "tools", "compact", or empty to go by the number of models.
	Style string
}

// Files is an app in which an admin, and no one else, can read each table.
func (d Database) Files() ([]File, error) {
	tables, err := d.chosenTables()
	if err != nil {
		return nil, err
	}
	setting, environment, err := d.address()
	if err != nil {
		return nil, err
	}
	compact := d.Style == "compact" || d.Style == "" && len(tables) > compactAbove
	files := commonFiles(settingsDraft{name: NameFor(d.Dir), database: setting, compact: compact}, environment)
	for _, model := range draftModels(d.Schema, tables) {
		if !slices.Contains(d.Modelled, model.table.TableName) {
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
			name := writtenName(d.Schema, table.TableName)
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
	for _, name := range names {
		if len(d.Tables) == 0 || slices.Contains(d.Tables, name) {
			tables = append(tables, byName[name])
		}
	}
	return tables, nil
}

// address gives the `database:` setting. A server's URL may hold a password, so it goes into .env.
func (d Database) address() (setting, environment string, err error) {
	path, isFile := strings.CutPrefix(d.URL, "sqlite:")
	if !isFile {
		return "${TRANQUIL_DATABASE_URL}", "TRANQUIL_DATABASE_URL='" + strings.ReplaceAll(d.URL, "'", "%27") + "'\n", nil
	}
	if !filepath.IsAbs(path) {
		file, err := filepath.Abs(path)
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

// writtenName is a table's name as an author writes it.
func writtenName(schema *db.Schema, name db.TableName) string {
	if name.Schema == schema.Default {
		return name.Name
	}
	return name.String()
}
