package confirm

import (
	"cmp"
	"slices"

	"github.com/tranquil/tranquil/internal/value"
)

// maxListed is how many of a statement's rows may be listed. The answer is bound to all of them.
const maxListed = 1000

// shortlist keeps the rows with the lowest keys, so that two runs keep the same ones in whatever order the database finds them.
// With no key, it keeps the earliest.
type shortlist struct {
	key []string
	// first is the earliest row, or nil.
	first   value.Object
	entries []keyedRow
}

type keyedRow struct {
	key string
	row value.Object
}

func (s *shortlist) add(row value.Object) {
	if s.first == nil {
		s.first = row
	}
	var key value.List
	for _, name := range s.key {
		key = append(key, row.Get(name))
	}
	if s.entries = append(s.entries, keyedRow{jsonOf(key), row}); len(s.entries) == 2*maxListed {
		s.trim()
	}
}

func (s *shortlist) trim() {
	slices.SortStableFunc(s.entries, func(a, b keyedRow) int { return compareKeys(a.key, b.key) })
	s.entries = s.entries[:min(len(s.entries), maxListed)]
}

func (s *shortlist) rows() (rows []value.Object) {
	s.trim()
	for _, entry := range s.entries {
		rows = append(rows, entry.row)
	}
	return rows
}

// compareKeys puts shorter keys first, so that numbers are in their order.
func compareKeys(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
