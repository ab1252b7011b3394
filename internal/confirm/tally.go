package confirm

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math/big"
	"slices"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/value"
)

// maxListed is how many of a statement's rows may be listed. The answer is bound to all of them.
const maxListed = 1000

// tally sums up the rows that one statement writes, for the fingerprint. It does not depend on their order.
type tally struct {
	trial   *Trial
	table   *db.Table
	args    []db.Arg
	methods []guard.Method
	// named are the columns that the statement names. setsAny says that it may set others too.
	named   []string
	setsAny bool
	// generated are the columns whose values are new in each run.
	generated []string
	// keysOnly is for Go code, any of whose values may be new in each run.
	keysOnly bool

	// listed is nil for a table with no model.
	listed          *guard.Shortlist
	rehearsed, kept run
	// exact and form are sums of the rows' digests, as in loose. They leave out times, which spans holds by column.
	exact, form big.Int
	spans       map[string]span
}

// run is the rows that a statement or its rehearsal has returned.
type run struct {
	// earliest are up to maxListed whole rows. traces leads to all, if they are a model's, and sum adds up the traces' digests.
	earliest []value.Object
	traces   guard.Traces
	sum      big.Int
}

func (r *run) add(row value.Object, listed *guard.Shortlist) {
	if len(r.earliest) < maxListed {
		r.earliest = append(r.earliest, row)
	}
	if listed != nil && !r.traces.AreTooMany {
		addDigest(&r.sum, []string{jsonOf(listed.Trace(&r.traces, row))})
	}
}

type span struct{ earliest, latest int64 }

func (t *Trial) newTally(s Statement, keysOnly bool) *tally {
	sum := &tally{trial: t, table: s.Writes[0].Table, args: s.SQL.Args, keysOnly: keysOnly, spans: map[string]span{}}
	for _, write := range s.Writes {
		sum.methods, sum.named = withItem(sum.methods, write.Method), append(sum.named, write.Columns...)
		sum.setsAny = sum.setsAny || write.Columns == nil
	}
	if model := s.Guard.Table(sum.table.TableName); model != nil {
		// A key that is not unique could lead to another row. With no rehearsal, only the copy of a deleted row is left.
		byCopy := !model.HasUniqueKey() || sum.only(guard.Delete) && s.Rehearse == nil
		sum.listed = &guard.Shortlist{Model: model, Onlooker: t.call.Caller, Limit: maxListed, ByCopy: byCopy}
	}
	return sum
}

func (s *tally) only(method guard.Method) bool { return len(s.methods) == 1 && s.methods[0] == method }
func (s *tally) names(column *db.Column) bool  { return slices.Contains(s.named, column.Name) }
func (s *tally) inserts() bool                 { return slices.Contains(s.methods, guard.Create) }

// hasTooMany reports whether the statement has written too many rows for any to be listed.
func (s *tally) hasTooMany() bool { return s.rehearsed.traces.AreTooMany || s.kept.traces.AreTooMany }

// identifies reports whether a column tells which existing row is written.
func (s *tally) identifies(name string) bool {
	return !s.inserts() && (len(s.table.Key) == 0 && !slices.Contains(s.named, name) || slices.Contains(s.table.Key, name))
}

// isLeftOut reports whether a column's value is none of the statement's choosing.
func (s *tally) isLeftOut(name string) bool {
	return slices.Contains(s.generated, name) || !s.setsAny && !slices.Contains(s.named, name)
}

// mayLeadToOld reports whether a column tells which row is written, of a statement that may find an existing one.
func (s *tally) mayLeadToOld(name string) bool {
	return s.identifies(name) || !s.only(guard.Create) && slices.Contains(s.table.Key, name)
}

// findGenerated looks at the first row. A value that differs from the rehearsal's is random, or comes from a sequence.
func (s *tally) findGenerated(row value.Object) {
	sample := s.rehearsed.earliest
	differs := func(name string) bool { return sample != nil && jsonOf(sample[0].Get(name)) != jsonOf(row.Get(name)) }
	if slices.ContainsFunc(row.Names(), func(name string) bool { return s.identifies(name) && differs(name) }) {
		return // the rehearsal began with another row
	}
	for _, column := range s.table.Columns {
		v := row.Get(column.Name)
		isBound := slices.ContainsFunc(s.args, func(arg db.Arg) bool { return value.String(arg.Value) == value.String(v) })
		isID := (column.Serial || column.DefaultCalls) && !s.names(column) || isBound && isRandomKey(s.table, column, v)
		if s.trial.print.timeIn(v) == 0 && (differs(column.Name) || isID && s.inserts()) {
			s.generated = append(s.generated, column.Name)
		}
	}
}

func (s *tally) add(row value.Object) {
	if s.kept.earliest == nil {
		s.findGenerated(row)
	}
	s.kept.add(row, s.listed)
	var exact, form []string
	for _, cell := range row {
		isKept := s.identifies(cell.Name) || s.only(guard.Delete)
		if !isKept && s.isLeftOut(cell.Name) || s.keysOnly && !s.mayLeadToOld(cell.Name) {
			continue
		}
		if at := s.trial.print.timeIn(cell.Value); at != 0 && !isKept {
			known := cmp.Or(s.spans[cell.Name], span{at, at})
			s.spans[cell.Name] = span{min(known.earliest, at), max(known.latest, at)}
			continue
		}
		exact, form = append(exact, cell.Name, jsonOf(cell.Value)), append(form, cell.Name, s.trial.made.formOf(cell.Value))
	}
	addDigest(&s.exact, exact)
	addDigest(&s.form, form)
}

func addDigest(sum *big.Int, parts []string) {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	sum.Add(sum, new(big.Int).SetBytes(digest[:]))
}

// finish adds the rows to the fingerprint, and notes the ids that were generated for them.
func (s *tally) finish() {
	t := s.trial
	t.print.Loose = append(t.print.Loose, loose{Digest: s.exact.Bytes(), Form: s.form.Bytes()})
	for _, column := range s.table.Columns {
		if times, has := s.spans[column.Name]; has {
			t.print.addTime(times.earliest)
			t.print.addTime(times.latest)
		}
	}
	for _, row := range s.kept.earliest {
		for _, name := range s.generated {
			if s.only(guard.Create) {
				t.note(row.Get(name), s.table.TableName)
			} else { // the row may not be a new one
				t.note(row.Get(name), db.TableName{})
			}
		}
	}
}
