package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/sql/lex"
)

const (
	// usualRoom has a sortedPiece, and so sortedCharacters.
	usualRoom = "max_sort_length = 32800, sort_buffer_size = CAST(GREATEST(@@global.sort_buffer_size, 8388608) AS UNSIGNED)"
	// The other settings of max_sort_length. roomForText serves a key that cannot be checked.
	leastRoom, roomForText, mostRoom = 128 << 10, 512 << 10, 8 << 20
)

var errNeedsRoom = errors.New("the statement needs roomForText")

// withRoom runs a statement, and does so again with more room for as long as its sorts lack some and it has given no row.
func (c *connection) withRoom(ctx context.Context, r *request, run func(hasRoom bool) error) (err error) {
	lacksRoom := func() bool {
		return err != nil && !r.delivered && (numberOf(err) == outOfSortMemory || isRaised(serverError(err), errLongKey))
	}
	room := leastRoom
	if err = run(false); errors.Is(err, errNeedsRoom) {
		room = roomForText
	} else if !lacksRoom() {
		return err
	}
	defer func() {
		if failure := c.exec(context.Background(), "SET "+usualRoom); failure != nil {
			c.close()
			err = cmp.Or(err, failure)
		}
	}()
	for ; room <= mostRoom; room *= 4 {
		const keysInBuffer = 32 // a merge takes 15 rows
		r.affected = 0
		err = c.exec(ctx, fmt.Sprintf("SET max_sort_length = %d, sort_buffer_size = %d", room, max(room*keysInBuffer, mostRoom)))
		if err == nil {
			err = run(true)
		}
		if !lacksRoom() {
			break
		}
	}
	return err
}

// buffered has the server finish a query before it gives a row, if a check could fail later than that.
func (s *sketch) buffered() *sketch {
	main := len(s.tokens) - len(mainClause(s.tokens))
	if !s.is(main, "SELECT") || !slices.ContainsFunc(s.tokens, func(t lex.Token) bool { return t.Text == sortSetting }) {
		return s
	}
	if union := s.find(0, setOperators...); union >= 0 { // its branches run one by one, unless it is sorted
		if s.find(union, "ORDER") >= 0 {
			return s
		}
		end := s.outermost(union, s.endsRows)
		if end < 0 {
			end = len(s.tokens)
		}
		return s.edited([]edit{s.after(end-1, db.Raw(" ORDER BY NULL "))})
	}
	for i, token := range s.tokens {
		if token.Text != sortSetting || s.is(main-1, "(") { // where MariaDB may refuse the word
			continue
		}
		for open := s.enclosing(i); open >= 0; open = s.enclosing(open) {
			if s.is(open+1, "SELECT", "WITH") && !s.is(open-1, "FROM", "JOIN") {
				return s.edited([]edit{s.after(main, db.Raw(" SQL_BUFFER_RESULT "))})
			}
		}
	}
	return s
}
