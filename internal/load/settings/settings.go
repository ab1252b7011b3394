// Package settings reads and checks tranquil.yml, with its ${NAME} references filled in from the environment and .env. It
// needs no database, so it runs before the rest of package load.
package settings

import (
	"cmp"
	"time"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authn/identity"
	"github.com/tranquil/tranquil/internal/authz/rowsecurity"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/declare/adhoc"
	"github.com/tranquil/tranquil/internal/declare/history"
	"github.com/tranquil/tranquil/internal/declare/operation"
	"github.com/tranquil/tranquil/internal/declare/security"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/outbox"
	"github.com/tranquil/tranquil/internal/yamlfile"
)

const codeNoSettings lint.Code = "TQL-CFG-1001" // the folder has no tranquil.yml

// Settings is tranquil.yml.
type Settings struct {
	Name lint.Text `yaml:"name" doc:"The app's name, as clients show it."`

	Databases yamlfile.Either[lint.Text, Databases] `yaml:"database" doc:"sqlite:PATH, relative to the app, or postgres://…. The default is sqlite:<name>.db."`

	Schema    string                  `yaml:"schema" doc:"On PostgreSQL, where unqualified names and Tranquil's own tables live."`
	PublicURL lint.Text               `yaml:"publicUrl" doc:"The address at which clients reach the app. The default is the one listened on."`
	TLS       *TLS                    `yaml:"tls" doc:"Makes tranquil serve speak HTTPS."`
	Auth      identity.Settings       `yaml:"auth" doc:"How callers are identified."`
	Security  *security.Decl          `yaml:"security" doc:"Who may use a document that declares no security of its own."`
	Policies  yamlfile.Map[rule.Decl] `yaml:"policies" doc:"Named rules about the caller."`
	MCP       MCP                     `yaml:"mcp" doc:"The MCP endpoint."`
	Query     *adhoc.Decl             `yaml:"query" doc:"Lets agents write SQL, with the tools query and schema."`
	Tenancy   identity.Tenancy        `yaml:"tenancy" doc:"Keeps each tenant to its own rows."`
	I18n      I18n                    `yaml:"i18n" doc:"Translations."`
	Mounts    []lint.Text             `yaml:"mounts" doc:"Other folders whose documents, models and routes join this app, or builtin:ops."`
	Limits    Limits                  `yaml:"limits" doc:"Bounds on each call."`

	TimeUnits yamlfile.Map[lint.Text] `yaml:"timeUnits" enum:"seconds,milliseconds,microseconds,nanoseconds,julianDays,mixed" doc:"On SQLite, what the numbers in a column of times count, by table.column."`

	RowSecurity *rowsecurity.Decl `yaml:"rowSecurity" doc:"Passes each caller to the database's own row security policies."`

	TrustedFunctions yamlfile.Map[lint.Text] `yaml:"trustedFunctions" doc:"Functions that guarded SQL may call, each with a reason."`

	Coverage     Coverage                             `yaml:"coverage" doc:"What tranquil test demands."`
	Governance   Governance                           `yaml:"governance" doc:"What tranquil govern demands."`
	Integrations yamlfile.Map[outbox.IntegrationDecl] `yaml:"integrations" doc:"The systems that operations may call, by name."`
	Operations   operation.Settings                   `yaml:"operations" doc:"What holds for all operations."`
	History      history.Settings                     `yaml:"history" doc:"What holds for the models that keep a history."`
	Console      Console                              `yaml:"console" doc:"The web console, and the mount builtin:ops."`

	// File is where the settings were read.
	File yamlfile.File
	// Database is the primary's URL, in whichever form it was given.
	Database lint.Text
}

// MCP is the settings of the MCP endpoint.
type MCP struct {
	Enabled        yamlfile.At[bool] `yaml:"enabled" doc:"false serves no MCP at all, named servers included."`
	Path           lint.Text         `yaml:"path" doc:"Where the endpoint is served. The default is /mcp."`
	Discovery      string            `yaml:"discovery" enum:"caller,open" doc:"caller, the default, lists what the caller may use; open lists everything."`
	Stateful       bool              `yaml:"stateful" doc:"Issues and requires an Mcp-Session-Id in the 2025 revisions."`
	Instructions   lint.Text         `yaml:"instructions" doc:"Tells an agent how the tools fit together."`
	Style          string            `yaml:"style" enum:"tools,compact" doc:"compact publishes all models through one tool for each method. The default is tools, unless that makes 40 or more."`
	AllowedOrigins []lint.Text       `yaml:"allowedOrigins" doc:"The origins of web pages that may call the app."`
}

// I18n is the settings for translations.
type I18n struct {
	DefaultLocale lint.Text `yaml:"defaultLocale" doc:"The locale of a caller who names none. The default is en."`
}

// Limits bound each call.
type Limits struct {
	Rows        yamlfile.At[int] `yaml:"rows" doc:"The most rows in a result. The default is 1000."`
	ResultBytes yamlfile.At[int] `yaml:"resultBytes" doc:"The largest result sent to an agent. The default is 65536."`
	Timeout     time.Duration    `yaml:"timeout" doc:"The longest that a call may take. The default is 30s."`
}

// Load reads an app's settings. lookupEnv gives the environment, which wins over a .env file. It
// returns nil if nothing could be read.
func Load(folder yamlfile.Folder, lookupEnv func(string) (string, bool), findings *lint.Findings) *Settings {
	file, found := folder.FindYAML("tranquil", findings)
	if !found {
		findings.Errorf(file.Start(), codeNoSettings, "this folder has no tranquil.yml").
			Hintf("name the app's folder with --app, or start one with `tranquil init`")
		return nil
	}
	s := &Settings{File: file}
	if !yamlfile.DecodeExpanding(file, s, environmentOf(folder, lookupEnv, findings).expand, findings) {
		return nil
	}
	s.fillDefaults()
	s.check(findings)
	s.checkThresholds(findings)
	return s
}

func (s *Settings) fillDefaults() {
	s.Name.Value = cmp.Or(s.Name.Value, "tranquil")
	s.fillDatabase()
	if !s.MCP.Path.IsSet() {
		s.MCP.Path.Value = "/mcp"
	}
}

// ServesMCP reports whether any MCP endpoint is served.
func (s *Settings) ServesMCP() bool { return s.MCP.Enabled.Or(true) }

// CallLimits are the limits, with a default for each that is not set.
func (s *Settings) CallLimits() action.Limits {
	return action.Limits{
		Rows:        s.Limits.Rows.Or(action.DefaultLimits.Rows),
		ResultBytes: s.Limits.ResultBytes.Or(action.DefaultLimits.ResultBytes),
		Timeout:     cmp.Or(s.Limits.Timeout, action.DefaultLimits.Timeout),
	}
}

// Console is the settings of the console and of builtin:ops.
type Console struct {
	Policy rule.Decl `yaml:"policy" doc:"Who may see and run the whole app: the name of a policy, or a rule. The default is IsAdmin."`
}
