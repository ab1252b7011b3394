package guard

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/tranquil/tranquil/internal/authz/rowsecurity"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// Shortlist is what an onlooker may read of the rows that one statement of SQL writes. Which rows it holds, their order and their
// number depend only on what the onlooker sees, and not on hidden rows or on the order in which the database came upon them.
type Shortlist struct {
	Model    *Model
	Onlooker *caller.Caller
	Limit    int
	// ByCopy says that the rows cannot be found by their keys, so each is judged by its values.
	ByCopy bool

	rows []*Sighting
	// met holds each row that the onlooker may read. It is nil for one that is past the Limit.
	met map[string]*Sighting
}

// Sighting is one row before and after. Each is nil if it does not exist or is hidden.
type Sighting struct {
	Old, New value.Object
	id       string
	rank     []string
}

// The most rows of one statement that can be listed, and their most bytes. Each must be held until the statement has ended, since
// only then can it be read.
const (
	maxTraces     = 10_000
	maxTraceBytes = 4 << 20
)

// Traces leads to the rows that one run of a statement has written.
type Traces struct {
	rows []value.Object
	size int
	// AreTooMany says that they have been given up, so that none can be read.
	AreTooMany bool
}

// Trace adds as much of a written row as ReadOld and ReadNew need, and returns that.
func (l *Shortlist) Trace(to *Traces, row value.Object) (trace value.Object) {
	if trace = row; !l.ByCopy {
		trace = nil
		for _, column := range l.Model.Key {
			trace.Set(column.Name, row.Get(column.Name))
		}
	}
	to.rows, to.size = append(to.rows, trace), to.size+value.Size(trace)
	if to.AreTooMany || len(to.rows) > maxTraces || to.size > maxTraceBytes {
		*to = Traces{AreTooMany: true}
	}
	return trace
}

// ReadOld reads the rows while the statement is not in effect.
func (l *Shortlist) ReadOld(ctx context.Context, from db.Reader, traces Traces) error {
	return l.read(ctx, from, traces.rows, l.byKey, func(s *Sighting, seen value.Object) { s.Old = seen })
}

// ReadNew reads the rows while it is. Those that have not been met yet are ranked by their keys, or by rank if that is not nil.
func (l *Shortlist) ReadNew(ctx context.Context, from db.Reader, traces Traces, rank func(value.Object) value.List) error {
	if rank == nil {
		rank = l.byKey
	}
	return l.read(ctx, from, traces.rows, rank, func(s *Sighting, seen value.Object) { s.New = seen })
}

// byKey goes on with the whole row, since masked keys can look alike.
func (l *Shortlist) byKey(seen value.Object) (rank value.List) {
	for _, column := range l.Model.Key {
		rank = append(rank, seen.Get(column.Name))
	}
	return append(rank, seen)
}

// Count is the number of rows that the onlooker may read, before or after.
func (l *Shortlist) Count() int { return len(l.met) }

// Rows lists the first of them.
func (l *Shortlist) Rows() []*Sighting {
	l.trim()
	return l.rows
}

func (l *Shortlist) trim() {
	slices.SortFunc(l.rows, func(a, b *Sighting) int { return slices.CompareFunc(a.rank, b.rank, compareJSON) })
	kept := min(len(l.rows), l.Limit)
	for _, s := range l.rows[kept:] {
		l.met[s.id] = nil
	}
	l.rows = l.rows[:kept]
}

// compareJSON puts texts in their order, and anything else by its length first, so that whole numbers are in theirs.
func compareJSON(a, b string) int {
	length := func(encoded string) int {
		if strings.HasPrefix(encoded, `"`) {
			return 0
		}
		return len(encoded)
	}
	return cmp.Or(cmp.Compare(length(a), length(b)), cmp.Compare(a, b))
}

func (l *Shortlist) read(
	ctx context.Context, from db.Reader, traces []value.Object, rank func(value.Object) value.List, set func(*Sighting, value.Object),
) error {
	if l.met == nil {
		l.met = map[string]*Sighting{}
	}
	return l.eachSeen(ctx, from, traces, func(id string, seen value.Object) {
		if _, isMet := l.met[id]; !isMet {
			s := &Sighting{id: id}
			for _, v := range rank(seen) {
				s.rank = append(s.rank, string(value.AppendJSON(nil, v)))
			}
			if l.met[id], l.rows = s, append(l.rows, s); len(l.rows) > 2*l.Limit {
				l.trim()
			}
		}
		if s := l.met[id]; s != nil {
			set(s, seen)
		}
	})
}

// eachSeen gives each row that the onlooker may read, with a text that tells it from the others.
func (l *Shortlist) eachSeen(ctx context.Context, from db.Reader, traces []value.Object, each func(id string, seen value.Object)) error {
	m, keys := l.Model, []Key(nil)
	for i, trace := range traces {
		if l.ByCopy {
			seen, err := m.SeenCopy(ctx, from, l.Onlooker, trace)
			if err != nil {
				return err
			} else if seen.Row != nil {
				each(strconv.Itoa(i), seen.Row)
			}
		} else if key := m.keyIn(trace); key != nil {
			keys = append(keys, key)
		}
	}
	visible, columns, stored := m.Visible(l.Onlooker, rule.OneRow()), m.Columns(l.Onlooker), m.storedKey()
	if visible.IsDeny() {
		return nil
	}
	list := selectList(slices.Concat(stored, columns))
	for batch := range slices.Chunk(keys, m.keysPerStatement()) {
		query := db.Format("SELECT ? ?", list, m.keyAmong(batch, m.Stored).And(visible).Clause(m.from))
		err := from.Query(rowsecurity.As(ctx, l.Onlooker), query, func(row db.Row) error {
			each(value.String(cells(row, 0, stored)), cells(row, len(stored), columns))
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
