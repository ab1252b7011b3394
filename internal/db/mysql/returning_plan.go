package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/db"
)

// planReturning gives nil for a statement that the server can run as it is. If the rows cannot be told, the error is a
// *db.StatementError.
func (e *engine) planReturning(ctx context.Context, statement db.SQL) (*readBack, error) {
	if !strings.Contains(strings.ToUpper(statement.Text), "RETURNING") {
		return nil, nil
	}
	s := newSketch(statement)
	if !s.is(s.main, writeWords...) || e.dialect.mariaDB && !s.is(s.main, "UPDATE") || !returnsRows(s.tokens[s.main:]) {
		return nil, nil
	}
	schema, err := e.schemaFor(ctx, s)
	if err != nil {
		return nil, err
	}
	p := returningPlanner{sketch: s, returning: s.find(s.main, "RETURNING")}
	b, lack := p.plan(schema)
	if lack != "" {
		return nil, &db.StatementError{
			Message: "this database has no RETURNING for this write, and Tranquil can find its rows only if " + lack,
			Hint:    "read the rows in a statement of their own", Offset: s.at(p.returning).Offset,
		}
	}
	return b, nil
}

// find is the index of the first of some words that is in no brackets, from an index on. It is -1 if there is none.
func (s *sketch) find(from int, words ...string) int {
	return s.outermost(from, func(i int) bool { return s.is(i, words...) })
}

// returningPlanner works out the readBack of a statement. Each of its steps returns what the statement lacks for that, if anything.
type returningPlanner struct {
	*sketch
	returning int
	table     *db.Table
	// afterTable is the index of the token after the table's name.
	afterTable int
	readBack
}

func (p *returningPlanner) plan(schema *db.Schema) (_ *readBack, lack string) {
	targets := slices.DeleteFunc(slices.Clone(p.uses), func(u use) bool { return !u.written })
	if len(targets) == 1 {
		p.table = schema.Table(inSchema(targets[0].name, schema))
	}
	if p.table == nil || p.find(p.main, "IGNORE") >= 0 || p.is(p.main, "REPLACE") {
		return nil, "it writes one table, without IGNORE or REPLACE"
	}
	for i := p.returning; i < len(p.tokens); i++ {
		if p.is(i, "SELECT", "TABLE") || p.is(i, ".") && p.is(i+2, "(") {
			return nil, "RETURNING has no subquery"
		}
	}
	p.afterTable = targets[0].end()
	p.verb, p.from = db.Verb(strings.ToUpper(p.at(p.main).Text)), p.table.SQL()
	p.with, p.write, p.list = p.between(0, p.main), p.between(0, p.returning), p.between(p.returning+1, p.find(p.returning, ";"))
	keys := make([]db.SQL, len(p.table.Key))
	for i, name := range p.table.Key {
		keys[i] = db.Ident(name)
	}
	switch p.key = db.Join(", ", keys...); {
	case p.verb == db.Delete:
		lack = p.planChange()
	case p.keyIsUncertain():
		lack = "the table has a primary key that no trigger or expression sets"
	case p.verb == db.Update:
		lack = p.planUpdate()
	default:
		lack = p.planInsert()
	}
	return &p.readBack, lack
}

func (p *returningPlanner) isKey(name string) bool {
	return slices.ContainsFunc(p.table.Key, func(part string) bool { return strings.EqualFold(part, name) })
}

func (p *returningPlanner) keyIsUncertain() bool {
	return len(p.table.Key) == 0 ||
		slices.ContainsFunc(p.table.Key, func(name string) bool { return p.table.Column(name).Generated }) ||
		slices.ContainsFunc(p.table.Triggers, func(t db.Trigger) bool {
			return (t.OnUpdate || p.verb == db.Insert) && slices.ContainsFunc(t.Assigns, p.isKey)
		})
}

// planChange takes the alias and the WHERE of an UPDATE or a DELETE.
func (p *returningPlanner) planChange() (lack string) {
	if p.find(p.main, "LIMIT") >= 0 {
		return "it has no LIMIT"
	}
	p.from = db.Join(" ", p.from, p.between(p.afterTable, p.find(p.afterTable, "SET", "WHERE", "ORDER", "RETURNING")))
	if where := p.find(p.main, "WHERE"); where >= 0 {
		p.rows = p.between(where, p.returning)
	}
	return ""
}

func (p *returningPlanner) planUpdate() (lack string) {
	if p.assignsKey(p.find(p.main, "SET")) {
		return "it leaves the key as it is"
	}
	return p.planChange()
}

// assignsKey looks through the assignments that follow a token.
func (p *returningPlanner) assignsKey(after int) bool {
	end := p.find(after, "WHERE", "ORDER", "RETURNING")
	found := p.outermost(after, func(i int) bool {
		return p.isKey(p.at(i).Unquoted()) && (i-1 == after || p.is(i-1, ",", ".")) && strings.IndexAny(p.at(i+1).Text, ":=") == 0
	})
	return found >= 0 && found < end
}

func (p *returningPlanner) planInsert() (lack string) {
	names, next := p.insertedNames(p.table, p.afterTable)
	upsert := p.find(next, "UPDATE")
	switch {
	case upsert >= 0 && (len(p.table.Uniques) > 1 || p.assignsKey(upsert)):
		return "ON DUPLICATE KEY can clash only on the primary key, and leaves it as it is"
	case upsert < 0 && len(p.table.Key) == 1 && p.table.Column(p.table.Key[0]).Serial && !slices.ContainsFunc(names, p.isKey):
		return ""
	}
	var keys []db.SQL
	for isMore := p.is(next, "VALUES", "VALUE"); isMore && p.is(next+1, "("); isMore = p.is(next, ",") {
		var values [][2]int
		values, next = p.items(next + 1)
		if keys = append(keys, p.keyIn(names, values)); keys[len(keys)-1].IsEmpty() {
			keys = nil
			break
		}
	}
	if keys == nil {
		return "the key is AUTO_INCREMENT and left out, or is given in VALUES as a constant or a bind"
	}
	p.rows, p.tuples = db.Format("WHERE (?) IN (?)", p.key, db.Join(", ", keys...)), int64(len(keys))
	return ""
}

// keyIn gives the key among one row's values. It is empty unless it would be the same if it were computed again.
func (p *returningPlanner) keyIn(names []string, values [][2]int) db.SQL {
	parts := make([]db.SQL, len(p.table.Key))
	for i, part := range p.table.Key {
		at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, part) })
		if at < 0 || at >= len(values) || slices.ContainsFunc(p.tokens[values[at][0]:values[at][1]], isName) {
			return db.SQL{}
		}
		parts[i] = p.between(values[at][0], values[at][1])
	}
	return db.Format("(?)", db.Join(", ", parts...))
}
