package crud

import (
	"context"
	"slices"
	"strconv"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/declare/model"
	"github.com/tranquil/tranquil/internal/room"
	"github.com/tranquil/tranquil/internal/value"
)

// link is the state of one populate path during one call.
type link struct {
	*model.Populate
	target guard.Relation
	// projection is what each related row holds.
	projection
	sort []model.Order
	// own and theirs are the two sides of the join. The referencing side is read as the caller sees it, so a foreign key that
	// is hidden in a row populates nothing.
	own, theirs []db.SQL
	// join is nil if both sides store equal values identically.
	join *looseJoin

	wanted map[string]*related
	// keys holds the wanted values of each column that is referred to.
	keys []value.List
}

// related is the JSON of the related rows for one key, separated by commas.
type related struct {
	// text stops growing once the result is sure to be too large. size, which includes what fills the gaps, is still counted.
	text []byte
	gaps []gap
	size int
}

// link starts a path from the rows of a relation.
func (t *table) link(who *caller.Caller, relation guard.Relation, path *model.Populate) *link {
	l := &link{Populate: path, target: path.Relation(who), wanted: map[string]*related{}, keys: make([]value.List, len(path.Own))}
	l.fields = shownBy(path, l.target)
	if other := t.set.tableOf(path.Target); other != nil {
		l.sort = other.Sort
	}
	for i := range path.Own {
		if path.Many {
			referring := l.target.Column(path.Theirs[i].Name)
			if referring == nil { // the model that populates excludes it from these rows
				referring = path.Target.Relation(who, guard.Read).Column(path.Theirs[i].Name)
			}
			l.own, l.theirs = append(l.own, relation.Model.Stored(path.Own[i])), append(l.theirs, referring.SQL)
		} else {
			l.own, l.theirs = append(l.own, relation.Column(path.Own[i].Name).SQL), append(l.theirs, path.Target.Stored(path.Theirs[i]))
		}
	}
	if l.join = newLooseJoin(relation.Model, l); l.join != nil && path.Many {
		l.theirs = l.join.keys()
	} else if l.join != nil {
		l.own = l.join.keys()
	}
	return l
}

// referred is the columns that the foreign key refers to.
func (l *link) referred() []*db.Column {
	if l.Many {
		return l.Own
	}
	return l.Theirs
}

// shownBy lists the fields of the related rows. Like a list, it omits wide columns unless the path names its fields.
func shownBy(path *model.Populate, target guard.Relation) fields {
	shown := visibleFields(path.Fields, target.Columns)
	if len(path.Fields) < len(path.Target.Table.Columns) {
		return shown
	}
	return slices.DeleteFunc(shown, func(f field) bool { return f.isWide() && !path.Target.IsKey(f.Column.Column) })
}

// keyAt reads the join's columns from a row, in the types of those referred to. It gives nil if they can match nothing.
func (l *link) keyAt(row db.Row, column int) (key value.List) {
	for i, referred := range l.referred() {
		part, err := value.Convert(row.Value(column+i), referred.Type)
		if err != nil || part == nil {
			return nil
		}
		key = append(key, part)
	}
	return key
}

// want notes that a row needs its related rows.
func (l *link) want(row db.Row, column int) *related {
	key := l.keyAt(row, column)
	if key == nil {
		return nil
	}
	name := value.String(key)
	if l.wanted[name] == nil {
		l.wanted[name] = new(related)
		for i, part := range key {
			l.keys[i] = append(l.keys[i], part)
		}
	}
	return l.wanted[name]
}

// statement selects the shown fields and the join's columns. For a composite key it may find more
// rows than are wanted.
func (l *link) statement() db.SQL {
	target, list := l.target, append(l.expressions(), l.theirs...)
	for i, column := range l.referred() {
		if l.join != nil && l.Many {
			target.Where = target.Where.And(l.join.refersToOneOf(i, l.keys[i]))
		} else {
			target.Where = target.Where.And(predicate.In(l.Target.Dialect(), l.theirs[i], column.Type, l.keys[i]))
		}
	}
	if !l.Many {
		return db.Format("SELECT ? ?", db.Join(", ", list...), target.From())
	}
	return db.Format("SELECT * FROM (SELECT ?, row_number() OVER (PARTITION BY ? ?) AS place ?) AS related WHERE place <= ? ORDER BY place",
		numbered(list), db.Join(", ", l.theirs...), orderOf(target, defaultSort(target, l.sort)).clause(), target.From(), literal(l.Limit))
}

// fetch reads the wanted rows, and then those that they want in turn.
func (l *link) fetch(ctx context.Context, from db.Reader, budget int) error {
	if len(l.wanted) == 0 || l.target.SeesNoRows() {
		return nil
	}
	var text []byte
	var gaps []gap
	held, left, width := 0, budget, len(l.expressions())
	err := from.Query(ctx, l.statement(), func(row db.Row) error {
		found := l.wanted[value.String(l.keyAt(row, width))]
		if found == nil || found.size > 0 && !l.Many {
			return nil
		}
		if text, gaps = text[:0], gaps[:0]; found.size > 0 {
			text = append(text, ',')
		}
		if left < 0 {
			found.size += len(l.fields.append(text, row))
			return nil
		}
		text, gaps = l.appendRow(text, gaps, row)
		left -= len(text)
		for _, g := range gaps {
			left += g.to - g.from // a related row may be shorter than the key that it replaces
			found.gaps = append(found.gaps, gap{g.from + len(found.text), g.to + len(found.text), g.related})
		}
		found.text, found.size, held = append(found.text, text...), found.size+len(text), held+len(text)
		return room.Grow(ctx, held)
	})
	if err != nil || len(l.links) == 0 {
		return err
	}
	if err := l.populate(ctx, from, budget); err != nil {
		return err
	}
	for _, found := range l.wanted {
		found.size += growthOf(found.gaps)
	}
	return nil
}

// numbered names the columns of a subquery as cell does.
func numbered(expressions []db.SQL) db.SQL {
	list := make([]db.SQL, len(expressions))
	for i, expression := range expressions {
		list[i] = db.Format("? AS ?", expression, cell(i))
	}
	return db.Join(", ", list...)
}

func cell(i int) db.SQL { return db.Raw(db.OwnPrefix + "cell" + strconv.Itoa(i)) }

// literal writes a number into the SQL. It is for LIMIT, where a bound value would make the engine plan each call anew.
func literal(n int) db.SQL { return db.Raw(strconv.Itoa(n)) }
