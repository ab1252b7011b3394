package statement

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/rowsecurity"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/lint"
)

const codeObstacle lint.Code = "TQL-SQL-1120" // the database user lacks a privilege on a table or a column that the statement names

// checkObstacles reports the privileges that the statement lacks. A guarded read is left to the check of its model, since it
// selects what the model shows, whatever the statement says.
func (s *Statement) checkObstacles(ctx context.Context, env Env, findings *lint.Findings) {
	schema := env.Schema
	if s.asApp && env.AppSchema != nil {
		schema = env.AppSchema
	}
	tables := slices.DeleteFunc(slices.Clone(s.Reads), func(name db.TableName) bool { return s.guards(env.Guard, name) })
	var reported []db.Obstacle
	variants, _ := s.template.Variants()
	for _, variant := range variants {
		for _, obstacle := range schema.ObstaclesIn(ctx, env.Engine, variant.SQL, union(tables, s.Writes)) {
			if !slices.Contains(reported, obstacle) {
				reported = append(reported, obstacle)
				findings.Errorf(s.Pos, codeObstacle, "%s", obstacle.Cause).Hint = obstacle.Remedy
			}
		}
	}
}

func (s *Statement) guards(g *guard.Guard, table db.TableName) bool {
	return g != nil && g.Table(table) != nil && s.isGuarded() && !s.Admits(table)
}

// checkEvasions reports each way in which the statement reaches rows past the database's policies, unless the author has given a
// reason. A view that has a model is left to the check of that model.
func (s *Statement) checkEvasions(env Env, findings *lint.Findings) {
	if !s.isGuarded() {
		return
	}
	tables := slices.DeleteFunc(slices.Concat(s.Reads, s.Writes), func(name db.TableName) bool { return s.guards(env.Guard, name) })
	for _, evasion := range env.Reach.EvasionsIn(s.template.Tokens(), tables, s.Writes) {
		if !s.Admits(evasion.Table) && !s.Admits(evasion.Admit) {
			findings.Errorf(s.Pos, rowsecurity.CodeEvaded, "%s", evasion).
				Hintf("%s; if it is meant, add %s beside the SQL", evasion.Remedy, s.waiverFor(evasion, env.Schema))
		}
	}
}

func (s *Statement) waiverFor(evasion shadow.Evasion, schema *db.Schema) string {
	if evasion.Admit.Name == "" {
		return "`trusted: <reason>`"
	}
	var names []string
	if s.decl.Unguarded != nil {
		names = lint.Values(s.decl.Unguarded.Tables)
	}
	names = append(names, strings.TrimPrefix(evasion.Admit.String(), schema.Default+"."))
	return fmt.Sprintf("`unguarded: {tables: [%s], reason: <why>}`", strings.Join(names, ", "))
}
