package adhoc

import (
	"context"
	"errors"
	"fmt"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/printer"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/sql/query"
	"github.com/tranquil/tranquil/internal/sql/resolve"
	"github.com/tranquil/tranquil/internal/value"
)

func (s *service) query(ctx context.Context, call *action.Call, dst []byte) (action.Outcome, error) {
	text := resolve.Read(value.String(call.Params.Get("sql")))
	call.Statement = text.Redacted
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	release, err := s.share.acquire(ctx, call.Caller)
	if err != nil {
		return action.Outcome{}, err
	}
	defer release()

	statement, err := s.compile(ctx, text, call.Caller)
	if call.Tables = append(call.Tables, statement.tables...); err != nil {
		return action.Outcome{}, err
	}
	var outcome action.Outcome
	if call.WantsCSV {
		outcome.MediaType = action.CSVType
	}
	outcome.Body, err = s.run(ctx, statement, call, dst)
	return outcome, err
}

// clear is a second barrier, which does not rely on the resolver or the printer being right. With a stub
// in the place of each guarded relation, the engine itself must find that the statement touches nothing.
func (s *service) clear(ctx context.Context, statement *query.Statement, c *catalog, printed string) error {
	if s.cleared.Contains(printed) {
		return nil
	}
	stubbed, err := printer.Print(statement, s.engine.Dialect(), c.stubbed)
	if err != nil {
		return err
	}
	description, err := s.engine.Describe(ctx, stubbed.SQL)
	if refused, ok := errors.AsType[*db.StatementError](err); ok { // the stubs hold no hidden name for its message to quote
		return fault.New(fault.InvalidArguments, "This database cannot run the query (%s). Write it more simply.", refused.Message)
	} else if err != nil {
		return err
	}
	if !description.ReadOnly || len(description.Reads) > 0 || len(description.Writes) > 0 {
		return fmt.Errorf("a printed query goes around the guard: it reads %v and writes %v", description.Reads, description.Writes)
	}
	if len(printed) <= longestKept {
		s.cleared.Add(printed, struct{}{})
	}
	return nil
}

// explain shows what each table stands for in the caller's queries.
func (s *service) explain(who *caller.Caller) (explained []action.Explanation) {
	c := s.catalogOf(who)
	for _, m := range c.visible() {
		relation := c.guarded(c.table(m))
		list := make([]db.SQL, len(relation.Columns))
		for i, column := range relation.Columns {
			list[i] = db.Format("? AS ?", column.SQL, db.Ident(column.Name))
		}
		explained = append(explained, action.Explanation{
			Name: "table " + c.table(m).Name, SQL: db.Format("SELECT ? ?", db.Join(", ", list...), relation.From).String(),
		})
	}
	return explained
}
