package identity

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/lang/expr"
	"github.com/tranquil/tranquil/internal/lang/twoway"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/value"
)

const (
	codeStatement    lint.Code = "TQL-AUTH-1010" // the database cannot prepare the SQL of lookup or account
	codeWrites       lint.Code = "TQL-AUTH-1011" // the SQL of lookup or account does more than read
	codeColumns      lint.Code = "TQL-AUTH-1012" // lookup or account repeats a column, or lookup has no subject
	codeTokenUnused  lint.Code = "TQL-AUTH-1013" // lookup binds neither token nor tokenSha256
	codeNearColumn   lint.Code = "TQL-AUTH-1014" // a column is only a claim, but is named almost as one that restricts the user
	codeManyBranches lint.Code = "TQL-AUTH-1015" // lookup or account has more combinations of branches than are prepared at load
	codeInexact      lint.Code = "TQL-AUTH-1017" // lookup or account may compare a bound value loosely, in a form that cannot be made exact

	// queryTimeout applies because a caller is identified before a call's own time limit starts.
	queryTimeout = 10 * time.Second
)

// query is the SQL of lookup or account.
type query struct {
	engine    db.Engine
	schema    *db.Schema
	exactness exactness
	template  *twoway.Template
	pos       lint.Pos
	branches  []branch
	cautions  db.Cautions
}

// branch is one variant of a conditional query, as the database prepared it. Its column names are in lower case.
type branch struct {
	sql     db.SQL
	columns []string
}

// loadQuery reads and prepares a query. The result must not be run if an error was reported, or if there is no engine.
func loadQuery(ctx context.Context, env Env, name lint.Text, names value.Type, findings *lint.Findings) *query {
	q := &query{engine: env.Engine, schema: env.Schema}
	if env.Engine == nil || !name.IsSet() {
		return q
	}
	dialect := env.Engine.Dialect()
	q.exactness = exactness{dialect: dialect, columns: map[string][]*db.Column{}}
	source, ok := env.File.BesideFor(name.Value, dialect.Name()).Read(name.Pos, findings)
	if !ok {
		return q
	}
	q.pos, q.template = source.Pos, twoway.Parse(source, dialect.Syntax(), twoway.Scope{Names: names}, findings)
	if q.template == nil {
		return q
	}
	variants, all := q.template.Variants()
	if !all {
		findings.Errorf(q.pos, codeManyBranches, "the statement has too many combinations of branches to prepare each one").
			Hintf("write some conditions in SQL instead, as in: AND (/* principal.tenantId */ 't' IS NULL OR …)")
	}
	for _, variant := range variants {
		q.prepare(ctx, variant, findings)
	}
	return q
}

func (q *query) prepare(ctx context.Context, variant twoway.Variant, findings *lint.Findings) {
	description, err := db.DescribeAuthored(ctx, q.engine, variant.SQL)
	if wrong, ok := errors.AsType[*db.StatementError](err); ok {
		pos := q.pos
		if wrong.Offset >= 0 {
			pos = variant.PosOf(wrong.Offset)
		}
		findings.Errorf(pos, codeStatement, "the database refuses this statement: %s", wrong.Message).Hint = wrong.Hint
		return
	} else if err != nil {
		findings.Errorf(q.pos, codeStatement, "cannot prepare the statement: %v", err)
		return
	}
	if !description.ReadOnly {
		findings.Errorf(q.pos, codeWrites, "the statement does more than read").Hintf("write a plain SELECT")
		return
	}
	q.cautions |= description.Cautions
	q.checkExact(ctx, variant, description.Reads, findings)
	q.branches = append(q.branches, branch{sql: variant.SQL, columns: q.checkColumns(description.Columns, findings)})
}

func (q *query) checkExact(ctx context.Context, variant twoway.Variant, reads []db.TableName, findings *lint.Findings) {
	for _, name := range reads {
		if table := q.schema.Table(name); table != nil {
			q.exactness.learn(table)
		}
	}
	exact, stray := q.exactness.apply(variant.SQL)
	pos, why := q.pos, ""
	if stray >= 0 {
		pos = variant.PosOf(stray)
	} else if exact.Text == variant.SQL.Text {
		return
	} else if _, err := q.engine.Describe(ctx, exact); err != nil {
		why = ": " + err.Error()
	} else {
		return
	}
	findings.Errorf(pos, codeInexact, "a column may take another text for a bound value, as ADA for ada, in this form of SQL%s", why).
		Hintf("compare one column with the value, as in: token = /* token */ 'x'; or write COLLATE after the value, to choose for yourself")
}

func (q *query) checkColumns(columns []db.ResultColumn, findings *lint.Findings) (names []string) {
	for _, column := range columns {
		name := strings.ToLower(column.Name)
		if slices.Contains(names, name) {
			findings.Errorf(q.pos, codeColumns, "two columns are named %s", name).Hintf("rename one with AS")
		}
		names = append(names, name)
	}
	for i, name := range names {
		meant, near := lint.Nearest(strings.TrimPrefix(name, "is_"), []string{"disabled", "tenant_id"})
		if near && !slices.Contains(names, meant) {
			findings.Errorf(q.pos, codeNearColumn, "the column %s is only a claim, and does not restrict the user", columns[i].Name).
				Hintf("select it AS %s; to keep it as a claim, select a column AS %[1]s too", meant)
		}
	}
	return names
}

// user runs the query, and overlays its one row on what is known of the user. No row, or more than one, gives the error
// refused.
func (q *query) user(ctx context.Context, known *caller.User, refused *fault.Error, names expr.Env) (*caller.User, error) {
	rows, err := q.firstTwoRows(ctx, names)
	switch {
	// A token or a subject does not fit its column's type, or the database gave up on some row, of which the caller must not learn.
	case fault.Is(err, fault.InvalidArguments), fault.Is(err, fault.TooLarge):
		return nil, refused.Because(err)
	case err != nil:
		return nil, err
	case len(rows) == 0:
		return nil, refused
	case len(rows) > 1:
		return nil, refused.Because(fmt.Errorf("%s gave more than one row", q.pos.File))
	}
	if user := withRow(known, rows[0]); user != nil {
		return user, nil
	}
	return nil, errNoAccount
}

func (q *query) firstTwoRows(ctx context.Context, names expr.Env) (rows []value.Object, err error) {
	statement, err := q.template.Render(names)
	if err != nil {
		return nil, err
	}
	statement, _ = q.exactness.apply(statement) // a stray bind is an error at load
	statement.Cautions = q.cautions
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	err = q.engine.Query(ctx, statement, func(row db.Row) error {
		if rows = append(rows, db.Object(row)); len(rows) > 1 {
			return db.Stop
		}
		return nil
	})
	return rows, err
}
