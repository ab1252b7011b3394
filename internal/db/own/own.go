// Package own creates and upgrades Tranquil's own tables. Each feature declares its tables as a
// Part with a version of its own, so that an app has only those of the features that it uses.
package own

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

const formatTable = db.OwnPrefix + "format"

// Part is the tables of one feature.
type Part struct {
	Name string
	// Versions[i] holds the statements that take the part from version i to i+1, in SQL that every
	// engine takes, with {serial} for Dialect.SerialKey. A version that is released never changes.
	Versions [][]string
}

// versions is how far the database has come with each part.
type versions map[string]int

// Migrate brings the parts up to date in one transaction. It writes nothing if they already are.
func Migrate(ctx context.Context, engine db.Engine, parts ...Part) error {
	var before versions
	var failure error
	for {
		current, behind, err := compare(ctx, engine, parts)
		if err != nil || len(behind) == 0 {
			return err
		}
		// Another replica may commit between this one's snapshot and its lock. That shows as progress.
		if failure != nil && maps.Equal(before, current) {
			return fmt.Errorf("cannot set up Tranquil's own tables: %w", failure)
		}
		before = current
		failure = engine.Write(ctx, func(tx db.Tx) error { return upgrade(ctx, tx, engine.Dialect(), behind) })
		if failure == nil {
			return nil
		}
	}
}

// Check reports whether the parts are up to date, and changes nothing.
func Check(ctx context.Context, engine db.Engine, parts ...Part) error {
	_, behind, err := compare(ctx, engine, parts)
	if err != nil || len(behind) == 0 {
		return err
	}
	names := make([]string, len(behind))
	for i, part := range behind {
		names[i] = part.Name
	}
	return fmt.Errorf("the database lacks Tranquil's current tables for %s: run `tranquil migrate`", strings.Join(names, ", "))
}

func compare(ctx context.Context, engine db.Engine, parts []Part) (current versions, behind []Part, err error) {
	if len(parts) == 0 {
		return nil, nil, nil
	}
	schema, err := engine.Schema(ctx)
	if err == nil && schema.Table(db.TableName{Schema: schema.Default, Name: formatTable}) != nil {
		current, err = readVersions(ctx, engine)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read %s: %w", formatTable, err)
	}
	behind, err = current.behind(parts)
	return current, behind, err
}

func readVersions(ctx context.Context, from db.Reader) (versions, error) {
	current := versions{}
	err := from.Query(ctx, db.Raw("SELECT part, version FROM "+formatTable), func(row db.Row) error {
		version, isInt := row.Value(1).(value.Int)
		if !isInt || version < 0 {
			return fmt.Errorf("%q is not a version", value.String(row.Value(1)))
		}
		current[value.String(row.Value(0))] = int(version)
		return nil
	})
	return current, err
}

func (v versions) behind(parts []Part) ([]Part, error) {
	var behind []Part
	for _, part := range parts {
		if stored, known := v[part.Name], len(part.Versions); stored > known {
			return nil, fmt.Errorf("a newer Tranquil has upgraded this database: its tables for %s are at version %d, "+
				"and this one knows up to %d. Upgrade Tranquil", part.Name, stored, known)
		} else if stored < known {
			behind = append(behind, part)
		}
	}
	return behind, nil
}

func upgrade(ctx context.Context, tx db.Tx, dialect db.Dialect, parts []Part) error {
	err := execAll(ctx, tx, dialect.Exclusive(),
		db.Raw("CREATE TABLE IF NOT EXISTS "+formatTable+" (part TEXT NOT NULL PRIMARY KEY, version BIGINT NOT NULL)"))
	if err != nil {
		return err
	}
	current, err := readVersions(ctx, tx)
	if err != nil {
		return err
	}
	if parts, err = current.behind(parts); err != nil {
		return err
	}
	for _, part := range parts {
		if err := execAll(ctx, tx, part.statements(current[part.Name], dialect)...); err != nil {
			return fmt.Errorf("%s: %w", part.Name, err)
		}
		current[part.Name] = len(part.Versions) // two features may ask for one part
	}
	return nil
}

// statements takes the part from a version to its last, and records that.
func (p Part) statements(from int, dialect db.Dialect) []db.SQL {
	var all []db.SQL
	for _, version := range p.Versions[from:] {
		for _, text := range version {
			all = append(all, db.Raw(strings.ReplaceAll(text, "{serial}", dialect.SerialKey())))
		}
	}
	return append(all, db.Query(
		"INSERT INTO "+formatTable+" (part, version) VALUES (?, ?) ON CONFLICT (part) DO UPDATE SET version = excluded.version",
		value.Text(p.Name), value.Int(len(p.Versions))))
}

func execAll(ctx context.Context, tx db.Tx, statements ...db.SQL) error {
	for _, statement := range statements {
		if statement.IsEmpty() {
			continue
		}
		if _, err := tx.Exec(ctx, statement, nil); err != nil {
			return err
		}
	}
	return nil
}

// Millis is a time as Tranquil's own tables keep it: Unix milliseconds, in a BIGINT.
func Millis(at time.Time) value.Value { return value.Int(at.UnixMilli()) }

// Time reads what Millis wrote, in UTC. Null is the zero time.
func Time(millis value.Value) time.Time {
	if n, isInt := millis.(value.Int); isInt {
		return time.UnixMilli(int64(n)).UTC()
	}
	return time.Time{}
}
