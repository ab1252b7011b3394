package app

import (
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/declare/statement"
	"github.com/tranquil/tranquil/internal/goext"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/load"
	"github.com/tranquil/tranquil/internal/load/settings"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/surface/console"
	"github.com/tranquil/tranquil/internal/yamlfile"
)

// Options say where an app is, and how to open it.
type Options struct {
	// Dir is the app's folder. The paths of a database file and of mounts are relative to it.
	Dir string
	// Files, if set, is read in place of Dir.
	Files fs.FS
	// LookupEnv reads an environment variable. The default is os.LookupEnv.
	LookupEnv func(string) (string, bool)
	Log       *slog.Logger
	Version   string
	Changes   Changes
	// Substitute, if set, is the database to use in place of the one that the settings name.
	Substitute *db.Options
	// ObserveRule and Branches, if set, measure the coverage of `tranquil test`.
	ObserveRule func(*rule.Rule, predicate.Predicate)
	Branches    statement.Branches
	// Code is what a Go program adds to the app.
	Code goext.Code
	// Watches enables AwaitEdit, and lets MCP clients listen for reloads.
	Watches bool
	// Console, if set, serves the console.
	Console *Console
	// Transport, if set, carries the external calls of operations in place of the network.
	Transport http.RoundTripper

	opened *openedFiles
	files  *snapshot
	// rehearses rolls back the writes of every call.
	rehearses bool
}

// Changes is what opening an app may do to its database.
type Changes int

const (
	// ChangeNothing refuses a database that has not been migrated.
	ChangeNothing Changes = iota
	// SetUp creates or upgrades Tranquil's own tables, and migrates a database that is still empty.
	SetUp
	// Migrate also applies the app's migrations to a database that is in use.
	Migrate
)

// Console turns the console on. Use one value for one app: it keeps the record of recent calls through reloads.
type Console struct {
	// Modes, if set, makes the function that gives each action's governance mode.
	Modes func(*load.Result) func(*action.Action) string

	activity console.Activity
	// unserved is nil while the app's files are the ones being served, and have no errors.
	unserved atomic.Pointer[console.Unserved]
}

// Folder is the app's own folder.
func (o Options) Folder() yamlfile.Folder {
	if o.Files != nil {
		return yamlfile.Folder{FS: o.files.keep("", o.Files)}
	}
	return yamlfile.Folder{FS: o.files.keep("", o.opened.watch(os.DirFS(o.Dir)))}
}

// Settings reads tranquil.yml alone. It returns nil if that cannot be read.
func (o Options) Settings(findings *lint.Findings) *settings.Settings {
	return settings.Load(o.Folder(), o.environment(), findings)
}

// Offline gives the options for a command that verifies no token and calls no other system, and so
// can do without their secrets.
func (o Options) Offline() Options {
	o.LookupEnv = settings.Offline(o.Folder(), o.environment())
	return o
}

// Secrets lists the texts of the settings that must never be shown.
func (o Options) Secrets() []string { return settings.Secrets(o.Folder(), o.environment()) }

func (o Options) environment() func(string) (string, bool) {
	if o.LookupEnv != nil {
		return o.LookupEnv
	}
	return os.LookupEnv
}

// Database says how to open the app's database.
func (o Options) Database(s *settings.Settings) db.Options {
	database := db.Options{URL: s.Database.Value, Dir: o.Dir, Schema: s.Schema}
	if o.Substitute != nil {
		database = *o.Substitute
	}
	database.TimeUnits = map[string]db.TimeUnit{}
	for _, entry := range s.TimeUnits {
		database.TimeUnits[entry.Key.Value] = db.TimeUnit(entry.Value.Value)
	}
	return database
}

func (o Options) loadEnv(s *settings.Settings, engine db.Engine) load.Env {
	prepareTables := store.New(engine).Migrate
	if o.Changes == ChangeNothing {
		prepareTables = store.New(engine).CheckMigrated
	}
	if o.rehearses {
		engine = rollingBack{engine}
	}
	return load.Env{
		IsScratch: o.Substitute != nil,
		Settings:  s, Folder: o.Folder(), OpenFolder: o.openFolder, Engine: engine, Log: o.Log, Code: o.Code, Transport: o.Transport,
		Console: o.Console != nil, PrepareTables: prepareTables, ObserveRule: o.ObserveRule, Branches: o.Branches,
	}
}

func (o Options) openFolder(dir string) fs.FS {
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(o.Dir, dir)
	}
	return o.files.keep(dir, o.opened.watch(os.DirFS(dir)))
}
