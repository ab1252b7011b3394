package adhoc

import (
	"context"
	"slices"
	"strconv"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/value"
)

// format writes a result. Each method appends to dst.
type format interface {
	start(dst []byte) []byte
	// row is given each cell as JSON.
	row(dst []byte, index int, cells [][]byte) []byte
	end(dst []byte, count int, truncated bool) ([]byte, error)
}

const (
	longestEnding = len(`],"rowCount":1000000000,"truncated":true}`)
	// longestEscape is how many times longer a cell can be as JSON than as CSV.
	longestEscape = len(`\u0001`)
)

// run streams a statement's rows into dst. Past a limit it cuts the result at a row.
func (s *service) run(ctx context.Context, statement compiled, call *action.Call, dst []byte) ([]byte, error) {
	var (
		dialect   = s.engine.Dialect().Query()
		types     = statement.types
		cells     = make([][]byte, len(types))
		end       = len(dst) + s.limits.BytesFor(call.Caller) - longestEnding
		count     int
		truncated bool
	)
	out := format(newJSONFormat(statement.names))
	if call.WantsCSV {
		out = newCSVFormat(statement.names, types)
	}
	dst = out.start(dst)
	err := s.engine.Query(db.MayLag(ctx), statement.printed.SQL, func(row db.Row) (err error) {
		size := 0
		for i := range cells {
			if cells[i], err = statement.printed.AppendCell(cells[i][:0], row, i); err != nil {
				return err
			}
			// A row of many large cells is given up before it is all in memory.
			if size += len(cells[i]); size > longestEscape*end {
				truncated = true
				return db.Stop
			}
		}
		grown := out.row(dst, count, cells)
		if truncated = count == s.limits.Rows || len(grown) > end; truncated {
			return db.Stop
		}
		dst, count = grown, count+1
		return nil
	})
	if err != nil {
		return nil, dialect.Explain(err)
	}
	return out.end(dst, count, truncated)
}

// jsonFormat holds each column's name as JSON, with its colon.
type jsonFormat [][]byte

func newJSONFormat(names []string) (keys jsonFormat) {
	for _, name := range names {
		keys = append(keys, append(value.AppendString(nil, name), ':'))
	}
	return keys
}

func (jsonFormat) start(dst []byte) []byte { return append(dst, `{"rows":[`...) }

func (keys jsonFormat) row(dst []byte, index int, cells [][]byte) []byte {
	if index > 0 {
		dst = append(dst, ',')
	}
	for i, cell := range cells {
		dst = append(append(append(dst, "{,"[min(i, 1)]), keys[i]...), cell...)
	}
	return append(dst, '}')
}

func (jsonFormat) end(dst []byte, count int, truncated bool) ([]byte, error) {
	dst = strconv.AppendInt(append(dst, `],"rowCount":`...), int64(count), 10)
	if truncated {
		dst = append(dst, `,"truncated":true`...)
	}
	return append(dst, '}'), nil
}

type csvFormat struct{ action.CSV }

func newCSVFormat(names []string, types []datum.Type) (f csvFormat) {
	for i, of := range types {
		f.CSV = append(f.CSV, action.CSVColumn{Name: names[i], IsNumber: slices.Contains(datum.Numbers, of), IsJSON: of == datum.TypeJSON})
	}
	return f
}

func (f csvFormat) start(dst []byte) []byte { return f.AppendHeader(dst) }

func (f csvFormat) row(dst []byte, _ int, cells [][]byte) []byte { return f.AppendRow(dst, cells) }

// end refuses a result that was cut, since CSV has no way to say so.
func (csvFormat) end(dst []byte, count int, truncated bool) ([]byte, error) {
	if truncated {
		return nil, fault.New(fault.TooLarge,
			"Only %d rows of the result fit in one answer. Fetch it in parts, with ORDER BY, LIMIT and OFFSET.", count)
	}
	return dst, nil
}
