package step

import (
	"context"
	"slices"
	"strconv"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/declare/statement"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/room"
	"github.com/tranquil/tranquil/internal/value"
	"github.com/tranquil/tranquil/internal/yamlfile"
)

// SourceDecl is one entry of `sources:`.
type SourceDecl struct {
	SQL *statement.Decl `yaml:"sql,required" doc:"The query."`
}

// Source is a read that publishes rows and rowCount under its name.
type Source struct {
	Name      string
	Statement *statement.Statement
	limits    action.Limits
}

// Sources run in order.
type Sources []*Source

// Sources compiles `sources:`, and adds each to the scope.
func (c *Compiler) Sources(ctx context.Context, decls yamlfile.Map[SourceDecl]) Sources {
	var sources Sources
	for _, entry := range decls {
		source := &Source{Name: entry.Key.Value, limits: c.Env.Limits}
		if slices.Contains(append(c.Scope().FieldNames(), "reply", "null", "true", "false"), source.Name) {
			c.Findings.Errorf(entry.Key.Pos, codeNameTaken, "%q already means something in expressions", source.Name).
				Hintf("give the source another name")
			continue
		}
		if entry.Value.SQL != nil {
			source.Statement = statement.Compile(ctx, entry.Value.SQL, c.site(false), c.Env, c.Findings)
		}
		c.record(source.Statement, source.Name)
		c.explain(func(who *caller.Caller) action.Explanation { return source.Statement.Explain(source.Name, who) })
		c.Declare(source.Name, value.ObjectOf(
			value.Field{Name: "rows", Type: rowsType(source.Statement)},
			value.Field{Name: "rowCount", Type: value.KindInt.Type()}))
		sources, c.sources = append(sources, source), append(c.sources, source.Name)
	}
	return sources
}

// Read runs the sources, and publishes each in the frame.
func (sources Sources) Read(ctx context.Context, from db.Reader, frame *Frame) error {
	for _, source := range sources {
		sql, err := source.Statement.SQL(frame, frame.Caller)
		if err != nil {
			return err
		}
		rows := value.List{}
		if err := from.Query(ctx, sql, collect(ctx, &rows, source.Name, source.Statement, frame.Caller, source.limits)); err != nil {
			return err
		}
		if err := source.Statement.CheckCount(source.Name, int64(len(rows))); err != nil {
			return err
		}
		frame.Published.Set(source.Name, value.Object{{Name: "rows", Value: rows}, {Name: "rowCount", Value: value.Int(len(rows))}})
	}
	return nil
}

// maxHeldBytes bounds the text and binary data that one statement's rows keep in memory.
const maxHeldBytes = 32 << 20

// collect returns a callback that keeps rows for expressions. It fails past a limit instead of truncating, because no decision
// may rest on only some of the rows.
func collect(
	ctx context.Context, rows *value.List, name string, s *statement.Statement, who *caller.Caller, limits action.Limits,
) func(db.Row) error {
	held := 0
	return func(row db.Row) error {
		if len(*rows) == limits.Rows {
			return fault.New(fault.TooLarge, "%q has more than %d rows. Narrow the request.", name, limits.Rows)
		}
		object := s.Object(row, who)
		if held += value.Size(object); held > maxHeldBytes {
			return fault.New(fault.TooLarge, "%q holds more than %d bytes. Narrow the request.", name, maxHeldBytes)
		}
		*rows = append(*rows, object)
		return room.Grow(ctx, held)
	}
}

// longestEnding is the most bytes that follow the rows of a streamed result.
const longestEnding = len(`],"rowCount":1000000000,"truncated":true}`)

// Stream appends the source's result as JSON, straight from the driver. At a limit it stops after a whole row, and sets "truncated".
func (source *Source) Stream(ctx context.Context, from db.Reader, frame *Frame, dst []byte) ([]byte, error) {
	sql, err := source.Statement.SQL(frame, frame.Caller)
	if err != nil {
		return nil, err
	}
	var (
		encoder   db.RowEncoder
		count     int
		truncated bool
		rewrites  = source.Statement.Rewrites(frame.Caller)
		end       = len(dst) + source.limits.BytesFor(frame.Caller) - longestEnding
	)
	dst = append(dst, `{"rows":[`...)
	err = from.Query(ctx, sql, func(row db.Row) error {
		if truncated = count == source.limits.Rows; truncated {
			return db.Stop
		}
		grown := dst
		if count > 0 {
			grown = append(grown, ',')
		}
		if rewrites {
			grown = value.AppendJSON(grown, source.Statement.Object(row, frame.Caller))
		} else {
			grown = encoder.Append(grown, row)
		}
		if truncated = len(grown) > end; truncated {
			return db.Stop
		}
		dst, count = grown, count+1
		return room.Grow(ctx, len(dst))
	})
	dst = strconv.AppendInt(append(dst, `],"rowCount":`...), int64(count), 10)
	if truncated {
		dst = append(dst, `,"truncated":true`...)
	}
	return append(dst, '}'), err
}
