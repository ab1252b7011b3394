package worlds

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/expect"
)

// row is a row, or any JSON object. A cell holds what a stored value means, however it is spelt:
// nil, an int, a float64, a string, a bool, an instant, cents, junk, a stray, a row or a []row.
type row = map[string]any

// instant is a time in UTC, as results spell it.
type instant string

const instantLayout = "2006-01-02T15:04:05"

// cents is a decimal with two places.
type cents int

func (c cents) String() string { return fmt.Sprintf("%d.%02d", c/100, c%100) }

func (c cents) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// junk is text that SQLite holds in a boolean column, and that is neither true nor false.
type junk string

// stray is text that SQLite holds in a column of numbers.
type stray string

// known is a cell as comparisons and totals see it: junk and strays count as null.
func known(cell any) any {
	if isStray(cell) {
		return nil
	}
	return ranked(cell)
}

// ranked is a cell as sorts and groups see it: only junk counts as null.
func ranked(cell any) any {
	if _, isJunk := cell.(junk); isJunk {
		return nil
	}
	return cell
}

func isStray(cell any) bool {
	_, is := cell.(stray)
	return is
}

// inMillis is the spelling of a time as a number.
const inMillis = 5

// spellings lists the texts that a database may hold for a cell. The first suits every engine, and
// the others are what frameworks leave in SQLite.
func spellings(cell any) []string {
	switch cell := cell.(type) {
	case bool:
		if cell {
			return []string{"1", "true", "t", "-1"}
		}
		return []string{"0", "false", "f", "0"}
	case instant:
		at := expect.Must(time.Parse(instantLayout, string(cell)))
		return []string{
			at.Format(time.DateTime), at.Format(instantLayout), at.Format(time.RFC3339), at.Format("2006-01-02 15:04:05.000 -07:00"),
			at.In(time.FixedZone("", 2*60*60)).Format(time.RFC3339), fmt.Sprint(at.UnixMilli()), at.Format("2006-01-02 15:04:05.000000"),
		}
	case cents:
		return []string{cell.String(), strconv.FormatFloat(float64(cell)/100, 'f', -1, 64), cell.String() + "0"}
	case row:
		return []string{encode(cell)}
	default:
		return []string{fmt.Sprint(cell)}
	}
}

// spell gives one of a cell's spellings, or nil for a null. Both engines convert text to a column's type.
func spell(cell any, spelling int) any {
	if cell == nil {
		return nil
	}
	all := spellings(cell)
	return all[spelling%len(all)]
}

// literal is a null, a number, a boolean or a string in SQL, and in a rule.
func literal(cell any) string {
	if text, isText := cell.(string); isText {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return encode(cell)
}

// order compares two cells of one column, with strays after the numbers, and nulls last.
func order(a, b any) int {
	if a == nil || b == nil {
		return cmp.Compare(truthOf(a == nil), truthOf(b == nil))
	} else if isStray(a) || isStray(b) {
		return cmp.Compare(truthOf(isStray(a)), truthOf(isStray(b)))
	}
	switch a := a.(type) {
	case int:
		return cmp.Compare(a, b.(int))
	case cents:
		return cmp.Compare(a, b.(cents))
	default:
		return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b))
	}
}

// byColumns orders rows by the first of some columns in which they differ.
func byColumns(columns ...string) func(a, b row) int {
	return func(a, b row) int {
		return cmp.Or(each(columns, func(column string) int { return order(a[column], b[column]) })...)
	}
}

// sum is nil where no row has a value, as in SQL.
func sum[T int | cents](rows []row, column string) (total any) {
	for _, r := range rows {
		if n, isSet := r[column].(T); isSet {
			before, _ := total.(T)
			total = before + n
		}
	}
	return total
}

func greatest(rows []row, column string) (most any) {
	for _, r := range rows {
		if known(r[column]) != nil && (most == nil || order(r[column], most) > 0) {
			most = r[column]
		}
	}
	return most
}

// only gives rows with just these columns.
func only(rows []row, columns ...string) []row {
	return each(rows, func(r row) row {
		kept := row{}
		for _, column := range columns {
			kept[column] = r[column]
		}
		return kept
	})
}
