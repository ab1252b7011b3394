package mysql

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
)

// catalog is the rows of information_schema for the connection's database. Each row starts with the name of a table or a routine.
// The queries have no joins, which MariaDB answers by opening every table on the server.
type catalog struct {
	tables, columns, indexes, keys, actions, checks, views, triggers, routines [][]string
}

func (c *connection) readCatalog(ctx context.Context) (*catalog, error) {
	var found catalog
	indexExpression, checks := "expression", `SELECT t.table_name, t.constraint_name, c.check_clause
		FROM information_schema.table_constraints t JOIN information_schema.check_constraints c USING (constraint_schema, constraint_name)
		WHERE t.table_schema = DATABASE() AND t.constraint_type = 'CHECK' ORDER BY 1, 2`
	if c.server.dialect.mariaDB {
		indexExpression, checks = "NULL", `SELECT table_name, constraint_name, check_clause
			FROM information_schema.check_constraints WHERE constraint_schema = DATABASE() ORDER BY 1, 2`
	}
	for rows, query := range map[*[][]string]string{
		&found.tables: `SELECT table_name, table_type, table_comment, engine,
			engine IN (SELECT engine FROM information_schema.engines WHERE transactions = 'YES' AND savepoints = 'YES'),
			engine = 'InnoDB' AND ` + usualFullText + `, create_options LIKE '%partitioned%'
			FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type <> 'TEMPORARY' ORDER BY 1`,
		&found.columns: `SELECT table_name, column_name, column_type, collation_name, column_comment, is_nullable,
			column_default IS NOT NULL, column_default, extra, generation_expression, privileges
			FROM information_schema.columns WHERE table_schema = DATABASE() ORDER BY table_name, ordinal_position`,
		&found.indexes: `SELECT table_name, index_name, non_unique, index_type, column_name, sub_part, ` + indexExpression + `
			FROM information_schema.statistics WHERE table_schema = DATABASE()
			ORDER BY table_name, index_name <> 'PRIMARY', index_name, seq_in_index`,
		&found.keys: `SELECT table_name, constraint_name, column_name,
			referenced_table_schema, referenced_table_name, referenced_column_name
			FROM information_schema.key_column_usage WHERE table_schema = DATABASE() AND referenced_table_name IS NOT NULL
			ORDER BY table_name, constraint_name, ordinal_position`,
		&found.actions: `SELECT table_name, constraint_name, delete_rule, update_rule
			FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE() ORDER BY 1, 2`,
		&found.checks: checks,
		&found.views: `SELECT table_name, view_definition, is_updatable -- which changes with its ALGORITHM
			FROM information_schema.views WHERE table_schema = DATABASE() ORDER BY 1`,
		&found.triggers: `SELECT event_object_table, trigger_name, event_manipulation, action_timing, action_statement
			FROM information_schema.triggers WHERE event_object_schema = DATABASE() ORDER BY 1, 2`,
		&found.routines: `SELECT routine_name, routine_type, routine_definition, routine_body
			FROM information_schema.routines WHERE routine_schema = DATABASE() ORDER BY 1, 2`,
	} {
		var err error
		if *rows, err = c.texts(ctx, query); err != nil {
			return nil, err
		}
	}
	return &found, nil
}

func (e *engine) SchemaVersion(ctx context.Context) (version string, err error) {
	err = e.inspect(ctx, func(c *connection) error {
		f, err := c.readCatalog(ctx)
		if err != nil {
			return err
		}
		digest := sha256.New()
		for _, row := range slices.Concat(f.tables, f.columns, f.indexes, f.keys, f.actions, f.checks, f.views, f.triggers, f.routines) {
			if !strings.HasPrefix(row[0], db.OwnPrefix) {
				fmt.Fprintf(digest, "%q", row)
			}
		}
		version = fmt.Sprintf("%x", digest.Sum(nil))
		return nil
	})
	return version, err
}

// grouped splits rows into the groups that have the same first two cells, in the order in which each first appears.
func grouped(rows [][]string) (groups [][][]string) {
	places := map[[2]string]int{}
	for _, row := range rows {
		key := [2]string{row[0], row[1]}
		if _, seen := places[key]; !seen {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], row)
	}
	return groups
}
