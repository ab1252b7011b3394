// Package history keeps each change to the rows of a model that has `history: true`, in the transaction that makes it. It shows
// those changes under the model's rules for reading, and undoes one through the guard.
package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/declare/model"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/value"
)

const (
	codeUnkeepable lint.Code = "TQL-HIST-1002" // history is on for a view, a table with no unique key, or one under row security
	codeUnrecorded lint.Code = "TQL-HIST-1003" // a model's write reaches a table with a history by a trigger, a view or an update's cascade
)

const defaultRetention = 90 * 24 * time.Hour

// Settings is the key history of tranquil.yml.
type Settings struct {
	Retention time.Duration `yaml:"retention" doc:"How long a change is kept. The default is 90d."`
}

// Kept is how long a change is kept.
func (s Settings) Kept() time.Duration { return cmp.Or(s.Retention, defaultRetention) }

// Env is what histories need of the app.
type Env struct {
	Settings Settings
	Engine   db.Engine
	Schema   *db.Schema
	Reach    *shadow.Reach
	Guard    *guard.Guard
}

// Log is the history of one model.
type Log struct {
	model  *guard.Model
	tables *store.Store
	// table is the name under which its changes are stored.
	table     string
	retention time.Duration
	// secrets names the columns whose values are not kept.
	secrets []string
	parents []parent
	// reusesKey says that a row's own key can go to another, and ownKey names those of its columns that the rules follow.
	reusesKey bool
	ownKey    []string
}

// Logs holds the histories of an app, by model.
type Logs map[*guard.Model]*Log

// Attach makes the models record their changes. Call it after all other hooks have been added, and before any call.
func Attach(models []*model.Model, env Env, findings *lint.Findings) Logs {
	logs := Logs{}
	for _, m := range models {
		if !m.Guard.KeepsHistory {
			continue
		}
		if reason := whyUnkeepable(m.Guard, env.Schema); reason != "" {
			findings.Errorf(m.HistoryPos, codeUnkeepable, "%s can have no history: %s", m.Name, reason).Hintf("remove `history`")
		}
		l := newLog(m.Guard, env)
		logs[m.Guard], m.Guard.Observers = l, append(m.Guard.Observers, guard.Observer{NeedsRows: true, Wrote: l.record})
	}
	for _, l := range logs {
		l.findReusableKeys(logs, env)
	}
	if len(logs) > 0 {
		logs.watchEffects(models, env, findings)
	}
	return logs
}

func whyUnkeepable(m *guard.Model, schema *db.Schema) string {
	table := m.Table
	switch isLacking := func(name string) bool { return !m.IsKey(table.Column(name)) }; {
	case table.Kind != db.PlainTable:
		return "its rows can change with no write to it, since it is a " + string(table.Kind)
	case len(table.Key) == 0 || table.KeyRepeats || slices.ContainsFunc(table.Key, isLacking):
		return "no primary key tells its rows apart"
	case table.RowSecurity.Applies || table.RowSecurity.Enabled && schema.PassesCallers:
		return "the database's row security policies cannot be asked who may see a past value"
	default:
		return ""
	}
}

func newLog(m *guard.Model, env Env) *Log {
	l := &Log{model: m, tables: store.New(env.Engine), table: env.Schema.Written(m.Table.TableName), retention: env.Settings.Kept()}
	for _, column := range m.Table.Columns {
		if read := m.Fields[column.Name].Read; read != nil && read.IsNever() &&
			model.LooksSecret(m.Table, column.Name) && !m.IsKey(column) {
			l.secrets = append(l.secrets, column.Name)
		}
	}
	return l
}

// rowAt reads the row that has a key, with no rule applied. It gives nil if there is none, or if that spells the key in another way.
func (l *Log) rowAt(ctx context.Context, from db.Reader, key guard.Key) (value.Object, error) {
	rows, err := l.model.StoredRows(ctx, from, l.model.HasKey(key))
	for _, row := range rows {
		if l.digestOfKey(l.model.KeyOf(row)) == l.digestOfKey(key) {
			return row, err
		}
	}
	return nil, err
}

// removes reports whether a change takes its row out of the table.
func (l *Log) removes(c *store.Change) bool {
	return c.Method == string(guard.Delete) && l.model.SoftDelete == nil
}
