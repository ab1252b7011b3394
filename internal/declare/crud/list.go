package crud

import (
	"context"
	"hash/crc32"
	"math"
	"slices"
	"strconv"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/room"
	"github.com/tranquil/tranquil/internal/value"
)

// listing is one call of list.
type listing struct {
	projection
	relation guard.Relation
	order    order
	keyset   keyset
	// conditions are the filter and the search, as they were sent.
	conditions value.List
	limit      int
	page       int64
	// after is nil unless the caller sent a cursor.
	after *cursor
}

func (t *table) pageSize() int { return min(t.MaxLimit, t.env.Limits.Rows) }

func (t *table) listing(who *caller.Caller, params value.Object) (*listing, error) {
	var problems faults
	filter, search := params.Get("filter"), t.ownName(who, searchArgument)
	relation := t.filtered(who, t.Guard.Relation(who, guard.List), filter, &problems)
	relation = t.searched(relation, search, params.Text(search), &problems)
	sort := sortOf(t.dialect, params.Get("sort"), (&resolver{table: t, who: who, relation: relation}).find, &problems)
	if sort == nil {
		sort = defaultSort(relation, t.Sort)
	}
	l := &listing{
		projection: t.project(who, relation, params, true, &problems), relation: relation, order: orderOf(relation, sort),
		conditions: value.List{filter, params.Get(search)}, limit: t.pageSize(), page: 1,
	}
	l.keyset = l.order.keyset()
	if limit, sent := params.Get("limit").(value.Int); sent {
		l.limit = int(min(limit, value.Int(l.limit)))
	}
	if page, sent := params.Get("page").(value.Int); sent {
		l.page = int64(page)
	}
	if after := t.ownName(who, afterArgument); params.Text(after) != "" && problems == nil {
		if problem := l.resume(params.Text(after)); problem != "" {
			problems.add(after, problem)
		}
	}
	return l, problems.err()
}

// question identifies the list to which a cursor belongs. A cursor is meaningless under another sort, and under another filter the
// caller has probably forgotten to repeat the original one.
func (l *listing) question() uint32 {
	text := []byte(l.relation.Model.Name)
	for _, condition := range l.conditions {
		if !isBlank(condition) {
			text = value.AppendJSON(text, condition)
		}
	}
	for _, term := range l.order.terms[:len(l.keyset)] {
		text = strconv.AppendBool(append(text, term.name...), term.descending)
	}
	return crc32.ChecksumIEEE(text)
}

func (l *listing) resume(text string) (problem string) {
	after, ok := parseCursor(text)
	switch {
	case !ok:
		return "must be the next of an earlier page, exactly as it was given"
	case after.question != l.question() || len(after.keys) > len(l.keyset):
		return "belongs to another list: send the same filter, search and sort as for the page that gave it"
	case l.page != 1 && l.page != after.count:
		return "cannot be sent with page"
	}
	l.after, l.page = &after, after.count
	return ""
}

// offset is the number of rows to skip. It is capped, far beyond any table's size, so that it cannot overflow.
func (l *listing) offset() int64 {
	switch {
	case l.after == nil:
		return min(l.page-1, math.MaxInt64/2/int64(l.limit)) * int64(l.limit)
	case l.after.tie == nil:
		return 0
	default:
		return l.after.tie.given
	}
}

// statement asks for one row more than the page holds, which tells whether the page is the last.
func (l *listing) statement(from guard.Relation, offset int64) db.SQL {
	list := l.expressions()
	for _, key := range l.keyset {
		list = append(list, key.sql)
	}
	statement := db.Format("SELECT ? ? ? LIMIT ?", selectList(list), from.From(), l.order.clause(), literal(l.limit+1))
	if offset == 0 {
		return statement
	}
	return db.Format("? OFFSET ?", statement, db.Bind(value.Int(offset)))
}

// envelope is the most bytes that a list's result has besides its rows and its cursor.
const envelope = len(`{"data":[],"more":false,"page":"9223372036854775807","total":9007199254740991,"next":""}`)

func (t *table) list(ctx context.Context, call *action.Call, dst []byte) ([]byte, error) {
	l, err := t.listing(call.Caller, call.Params)
	if err != nil {
		return nil, err
	}
	p := l.newPage(append(dst, `{"data":[`...), t.budget(call.Caller))
	err = t.env.Engine.Read(ctx, func(snapshot db.Reader) error {
		if err := l.fill(ctx, snapshot, p); err != nil {
			return err
		}
		return l.findTotal(ctx, snapshot, p)
	})
	if err != nil {
		return nil, err
	}
	result := strconv.AppendBool(append(p.finish(), `],"more":`...), p.next != nil)
	result = value.AppendInt(append(result, `,"page":`...), l.page)
	result = value.AppendInt(append(result, `,"total":`...), p.total)
	if p.next != nil {
		p.next.count = l.page + 1
		result = value.AppendString(append(result, `,"next":`...), p.next.String())
	}
	return t.shaped(ctx, call, guard.List, append(result, '}'), len(dst))
}

// page is the rows that one call reads.
type page struct {
	*rows
	// most is the size of the largest result. At the size enough, the page ends before its limit.
	most, enough int
	// next is nil on the last page.
	next *cursor
	// total is 0 until the rows have been counted.
	total int64
}

func (l *listing) newPage(dst []byte, budget int) *page {
	return &page{rows: newRows(l.projection, dst, budget-envelope-cursorRoom(budget)), most: budget, enough: math.MaxInt}
}

// fill reads a page with its related rows, and finds where the next one starts.
func (l *listing) fill(ctx context.Context, snapshot db.Reader, p *page) error {
	var last, following value.List // the keys of the row that fills the page, and of the one after it
	add := func(row db.Row) error {
		if last != nil {
			if following != nil {
				return db.Stop
			}
			following = l.keyset.read(row)
			return nil
		}
		if err := p.add(row); err != nil {
			return err
		}
		if len(p.ends) == l.limit || len(p.text)-p.start >= p.enough {
			last = l.keyset.read(row)
		}
		return room.Grow(ctx, len(p.text))
	}
	if err := l.regainPlace(ctx, snapshot); err != nil {
		return err
	}
	offset := l.offset()
	for _, within := range l.keyset.ranges(l.after) {
		if err := snapshot.Query(ctx, l.statement(l.relation.Narrowed(within), offset), l.keyset.checkingOrder(add)); err != nil {
			return err
		}
		if offset = 0; following != nil || p.isOverBudget() {
			break
		}
	}
	if err := p.populate(ctx, snapshot, p.budget); err != nil {
		return err
	}
	if fitting := p.fitting(); fitting < len(p.ends) || p.isOverBudget() {
		return l.tooLarge(min(fitting, len(p.ends)-1), p.most)
	}
	if following == nil {
		return nil
	}
	p.next = &cursor{question: l.question(), keys: fittingKeys(last, cursorRoom(p.most))}
	// The key of a view, or of a loosely typed table, may repeat after all.
	if l.order.endsInKey && len(p.next.keys) == len(l.order.terms) && !slices.EqualFunc(last, following, areSame) {
		return nil
	}
	return l.placeAmongTies(ctx, snapshot, p)
}

func areSame(a, b value.Value) bool { return value.String(a) == value.String(b) }

func countAt(row db.Row, column int) int64 {
	count, _ := row.Value(column).(value.Int)
	return int64(count)
}

// findTotal runs a count only if the page does not show where the rows end.
func (l *listing) findTotal(ctx context.Context, snapshot db.Reader, p *page) error {
	switch shown := len(p.ends); {
	case p.total > 0:
		return nil
	case l.after == nil && p.next == nil && (shown > 0 || l.page == 1):
		p.total = l.offset() + int64(shown)
		return nil
	}
	return snapshot.Query(ctx, l.relation.Count(), func(row db.Row) error {
		p.total = countAt(row, 0)
		return nil
	})
}

// tooLarge is the error for a page that is too large. It suggests a limit that fits, and a page that starts at the same row.
func (l *listing) tooLarge(fitting, budget int) error {
	if fitting == 0 {
		return rowTooLarge(budget)
	}
	if l.page == 1 || l.after != nil {
		return fault.New(fault.TooLarge, "The page is too large. Ask for limit %d, or for fewer fields.", fitting)
	}
	limit := int64(fitting)
	for l.offset()%limit != 0 {
		limit--
	}
	return fault.New(fault.TooLarge, "The page is too large. Ask for limit %d and page %d, or for fewer fields.", limit, l.offset()/limit+1)
}

func rowTooLarge(budget int) error {
	return fault.New(fault.TooLarge,
		"One row alone is larger than %d bytes. Name fewer fields in fields, or fewer paths in populate.", budget)
}
