package load

import (
	"slices"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/load/settings"
	"github.com/tranquil/tranquil/internal/value"
)

const (
	codeCaveat       lint.Code = "TQL-DB-1010"  // (warning) the database is set up in a way that can give wrong results
	codeTrustReason  lint.Code = "TQL-CFG-1030" // an entry of trustedFunctions gives no reason
	codeTrustUnknown lint.Code = "TQL-CFG-1031" // (warning) trustedFunctions names no user-defined function or operator
	codeUnitColumn   lint.Code = "TQL-CFG-1032" // timeUnits names no column that can hold a time as a number
	codeUnclearTime  lint.Code = "TQL-DB-1011"  // (warning) some numbers in a column of times may be in either of two units
)

// checkDatabase reports the database's caveats, and marks the functions that the settings trust.
func checkDatabase(schema *db.Schema, s *settings.Settings, findings *lint.Findings) {
	for _, caveat := range schema.Caveats {
		findings.Warnf(s.Database.Pos, codeCaveat, "%s", caveat.Cause).Hint = caveat.Remedy
	}
	checkTimeUnits(schema, s, findings)
	for _, entry := range s.TrustedFunctions {
		name, reason := entry.Key, lint.Text{Value: entry.Value.Value, Pos: entry.Key.Pos}
		switch {
		case !lint.CheckReason("trustedFunctions."+name.Value, reason, codeTrustReason, findings):
		case !slices.Contains(schema.Functions, name.Value):
			findings.Warnf(name.Pos, codeTrustUnknown, "the database has no user-defined function %q", name.Value).
				Suggest(name.Value, schema.Functions)
		default:
			schema.Trusted = append(schema.Trusted, name.Value)
		}
	}
}

// checkTimeUnits only warns of an unclear number. A row must not keep an app from starting.
func checkTimeUnits(schema *db.Schema, s *settings.Settings, findings *lint.Findings) {
	for _, unclear := range schema.UnclearTimes {
		findings.Warnf(s.Database.Pos, codeUnclearTime, "%s has numbers that may be in either of two units", unclear.Column).
			Hintf("add `timeUnits: {%q: %s}` to tranquil.yml if all its numbers count those, or give another unit, or mixed",
				unclear.Column, unclear.Likely)
	}
	if len(s.TimeUnits) == 0 {
		return
	}
	var names []string
	for _, table := range schema.Tables {
		for _, column := range table.Columns {
			kind := column.Type.Kind
			if table.Kind != db.View && (kind.IsTime() || kind == value.KindInt || kind == value.KindFloat || kind == value.KindUnknown) {
				names = append(names, schema.Written(table.TableName)+"."+column.Name)
			}
		}
	}
	for _, entry := range s.TimeUnits {
		if name := entry.Key; !slices.Contains(names, name.Value) {
			findings.Errorf(name.Pos, codeUnitColumn, "%q is not a table's column of times or numbers", name.Value).
				Suggest(name.Value, names)
		}
	}
}
