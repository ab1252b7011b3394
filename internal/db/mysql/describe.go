package mysql

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/remote"
	"github.com/tranquil/tranquil/internal/sql/lex"
	"github.com/tranquil/tranquil/internal/value"
)

// More of the server's error numbers.
const (
	readOnlySession = 1792
	noDatabase      = 1046
	unknownColumn   = 1054
	unknownCatalog  = 1109
	unknownTable    = 1146
	unknownRoutine  = 1305
)

// Describe must find a statement's tables in its text, since the server does not say what a prepared statement touches. The
// server then confirms that none was missed: see confirm.
func (e *engine) Describe(ctx context.Context, statement db.SQL) (description *db.Description, err error) {
	s := newSketch(statement)
	if err := s.check(); err != nil {
		return nil, err
	}
	if b, err := e.planReturning(ctx, statement); err != nil {
		return nil, err
	} else if b != nil {
		return e.describeReturning(ctx, b)
	}
	schema, err := e.schemaFor(ctx, s)
	if err != nil {
		return nil, err
	}
	var qualified []db.TableName
	description = &db.Description{ReadOnly: !s.writes() && !s.locks()}
	err = e.inspect(ctx, func(c *connection) (err error) {
		if err := c.try(ctx, s.text); err != nil {
			return s.refusal(err)
		}
		if qualified, err = c.qualifiedNames(ctx, s, schema); err != nil {
			return err
		}
		description.Columns, err = c.columnsOf(ctx, s)
		return err
	})
	if err != nil {
		return nil, err
	}
	uses, err := e.confirm(ctx, s, schema)
	if err != nil {
		return nil, err
	}
	for _, u := range uses {
		if u.written {
			description.Writes = withSources(description.Writes, inSchema(u.name, schema), schema)
		} else {
			qualified = append(qualified, u.name)
		}
	}
	for _, name := range qualified {
		description.Reads = withSources(description.Reads, inSchema(name, schema), schema)
	}
	return description, e.addCautions(ctx, description, s, schema)
}

// addCautions adds to a description the ways in which the server could silently get its statement wrong.
func (e *engine) addCautions(ctx context.Context, description *db.Description, s *sketch, schema *db.Schema) error {
	tables := slices.Concat(description.Reads, description.Writes)
	if e.dialect.mayWarn(s, tables, schema) {
		description.Cautions |= db.MayWarn
		description.Misjudgment = e.dialect.misjudgment(s, tables, schema)
	}
	if !e.dialect.mariaDB {
		description.Ambiguity = s.mistakenKey()
	}
	for _, name := range tables {
		if table := schema.Table(name); table != nil {
			description.Ambiguity = cmp.Or(description.Ambiguity, table.Ambiguity)
		}
	}
	keys := e.dialect.longKeys(s, schema)
	if len(keys) == 0 {
		return nil
	}
	description.Cautions |= db.SortsLongText
	unchecked := s.partSort(keys[0], "")
	description.Misjudgment = cmp.Or(description.Misjudgment, unchecked)
	description.Ambiguity = cmp.Or(description.Ambiguity, s.uncheckable(keys, ""))
	return e.inspect(ctx, func(c *connection) error {
		err := s.refusal(c.try(ctx, s.withChecks(keys).text))
		if _, isRefusal := errors.AsType[*db.StatementError](err); isRefusal {
			description.Ambiguity, err = unchecked, nil
		}
		return err
	})
}

// schemaFor gives the schema that was last read, unless it lacks one of a statement's tables.
func (e *engine) schemaFor(ctx context.Context, s *sketch) (*db.Schema, error) {
	schema := e.schema.Load()
	if schema != nil && !slices.ContainsFunc(s.uses, func(u use) bool {
		name := inSchema(u.name, schema)
		return name.Schema == schema.Default && schema.Table(name) == nil && !s.defines(name.Name)
	}) {
		return schema, nil
	}
	return e.Schema(ctx)
}

// inSchema spells a name as the catalogue does. Whether the server ignores letter case is one of its settings.
func inSchema(name db.TableName, schema *db.Schema) db.TableName {
	if name.Schema == "" || strings.EqualFold(name.Schema, schema.Default) {
		name.Schema = schema.Default
	}
	if schema.Table(name) == nil {
		for _, table := range schema.Tables {
			if table.Schema == name.Schema && strings.EqualFold(table.Name, name.Name) {
				return table.TableName
			}
		}
	}
	return name
}

// withSources adds a relation to a list, with those that it draws on.
func withSources(names []db.TableName, name db.TableName, schema *db.Schema) []db.TableName {
	if slices.Contains(names, name) {
		return names
	}
	names = append(names, name)
	if table := schema.Table(name); table != nil {
		for _, source := range table.DependsOn {
			names = withSources(names, source, schema)
		}
	}
	return names
}

// try prepares a text, and drops it again.
func (c *connection) try(ctx context.Context, text string) error {
	defer c.watch(ctx)()
	made, err := c.Prepare(text)
	if numberOf(err) == readOnlySession { // it would not even prepare a write
		if err = c.exec(ctx, "SET SESSION TRANSACTION READ WRITE"); err == nil {
			made, err = c.Prepare(text)
		}
		if failure := c.exec(ctx, "SET SESSION TRANSACTION READ ONLY"); failure != nil {
			c.close()
			return failure
		}
	}
	if err != nil {
		return err
	}
	return made.Close()
}

// qualifiedNames finds, wherever it stands, each name that has a database before it and is a table's or an unlisted function's.
func (c *connection) qualifiedNames(ctx context.Context, s *sketch, schema *db.Schema) (names []db.TableName, err error) {
	var databases [][]string
	for i := range s.tokens {
		if !isName(s.at(i)) || !s.at(i+1).Is(".") || !isName(s.at(i+2)) || s.at(i-1).Is(".") || s.isTarget(i) {
			continue
		}
		name := db.TableName{Schema: s.at(i).Unquoted(), Name: s.at(i + 2).Unquoted()}
		if s.at(i + 3).Is("(") {
			if name.Schema != schema.Default || !slices.Contains(schema.Functions, strings.ToLower(name.Name)) {
				names = append(names, name)
			}
			continue
		}
		if databases == nil {
			if databases, err = c.texts(ctx, "SHOW DATABASES"); err != nil {
				return nil, err
			}
		}
		if !slices.Contains(names, name) && slices.ContainsFunc(databases, func(row []string) bool {
			return strings.EqualFold(row[0], name.Schema)
		}) {
			// Otherwise it is a column, of a table that is named like a database.
			if number := numberOf(c.try(ctx, "SELECT 1 FROM "+name.SQL().Text)); number != unknownTable && number != unknownCatalog {
				names = append(names, name)
			}
		}
	}
	return names, nil
}

// confirm gives the uses of real tables in a statement. It qualifies each of them, and has the result prepared on a connection
// with no default database, where any other table, view or stored function is an error.
func (e *engine) confirm(ctx context.Context, s *sketch, schema *db.Schema) ([]use, error) {
	tables := slices.DeleteFunc(slices.Clone(s.uses), func(u use) bool {
		return u.name.Schema == "" && !u.isSequence && schema.Table(inSchema(u.name, schema)) == nil
	})
	sure := slices.DeleteFunc(slices.Clone(tables), func(u use) bool { return u.name.Schema == "" && !u.written && s.defines(u.name.Name) })
	err := e.tryWithoutDatabase(ctx, s.qualified(sure, schema))
	if numberOf(err) == noDatabase && len(sure) < len(tables) {
		// Some name of a WITH query means the table at one of its places, so count it as the table at all of them.
		if sure, err = tables, e.tryWithoutDatabase(ctx, s.qualified(tables, schema)); numberOf(err) == unknownColumn {
			err = nil
		}
	}
	if err == nil {
		return sure, nil
	}
	if _, isRefusal := errors.AsType[*db.StatementError](s.refusal(err)); !isRefusal {
		return nil, translate(ctx, err)
	}
	return nil, &db.StatementError{
		Message: "it names a table or a function in a way that Tranquil cannot follow", Offset: -1,
		Hint: "spell each name as the database does, and join tables with JOIN … ON",
	}
}

func (e *engine) tryWithoutDatabase(ctx context.Context, text string) (err error) {
	for range 2 {
		held, failure := e.bare.Acquire(ctx)
		if failure != nil {
			return failure
		}
		if err = held.Value().try(ctx, text); !isDisconnection(err) && held.Value().IsValid() {
			held.Release()
			return err
		}
		held.Destroy()
	}
	return err
}

// columnsOf asks for no rows of a statement's result, since the driver keeps to itself what preparing says of the columns.
func (c *connection) columnsOf(ctx context.Context, s *sketch) ([]db.ResultColumn, error) {
	empty := s.withNoRows()
	if empty.IsEmpty() {
		return nil, nil
	}
	empty.Args = slices.Clone(empty.Args)
	for i, arg := range empty.Args {
		if arg.Value == nil && arg.Type.Kind == value.KindInt { // a LIMIT takes no null
			empty.Args[i].Value = value.Int(0)
		}
	}
	text, args, err := c.server.dialect.bind(empty, nil)
	if err != nil {
		return nil, &db.StatementError{Message: err.Error(), Offset: -1}
	}
	defer c.watch(ctx)()
	made, err := c.Prepare(text)
	if err != nil {
		return nil, s.refusal(err)
	}
	defer made.Close()
	rows, err := made.(driverStatement).QueryContext(context.Background(), args) // the driver has one kind of statement
	if state := serverError(err).SQLState; string(state[:2]) == "21" || string(state[:2]) == "22" {
		return nil, nil // MySQL computes some constants as it plans, and a call may have other values
	} else if err != nil {
		return nil, s.refusal(err)
	}
	return new(result).describe(c, rows, empty.Text).columns, rows.Close()
}

var (
	syntaxError = regexp.MustCompile(`(?s)near '(.*?)(\.\.\.)?' at line (\d+)$`)
	missingName = regexp.MustCompile(`^(?:Unknown column|Table|Column|FUNCTION) '?(?:[^' ]*\.)?([^'.]*?)'? (?:in|does)`)
)

// refusal converts an error to a *db.StatementError if the statement is at fault, and returns any other unchanged.
func (s *sketch) refusal(err error) error {
	server := serverError(err)
	if known := faults[server.Number]; server.Number == 0 || isDisconnection(err) || isContention(err) ||
		known == remote.ErrUnreachable || known != nil && errors.Is(known, context.DeadlineExceeded) {
		return err
	}
	refusal := &db.StatementError{Message: server.Message, Offset: -1}
	if server.Number == readOnlySession {
		refusal.Message = "it gives rows, and calls a stored function that writes"
	} else if near := syntaxError.FindStringSubmatch(server.Message); near != nil {
		refusal.Message, refusal.Offset = "syntax error at the end", len(s.text)
		if word, _, _ := strings.Cut(near[1], "\n"); word != "" {
			refusal.Message, refusal.Offset = "syntax error near: "+word, strings.LastIndex(s.text, near[1])
		}
	} else if missing := missingName.FindStringSubmatch(server.Message); missing != nil {
		if i := slices.IndexFunc(s.tokens, func(t lex.Token) bool { return isName(t) && t.Unquoted() == missing[1] }); i >= 0 {
			if refusal.Offset = s.tokens[i].Offset; s.tokens[i].Text[0] == '"' && server.Number == unknownColumn {
				refusal.Hint = "double quotes make a name: put a string in single quotes"
			}
		}
	}
	return refusal
}
