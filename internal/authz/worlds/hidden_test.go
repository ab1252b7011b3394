package worlds

import (
	"slices"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
)

func TestWhatIsHiddenChangesNoAnswer(t *testing.T) {
	eachWorld(t, func(t *testing.T, database *dbtest.Database, d dice) {
		w := d.world(engineOf(database))
		tied := d.tied(w)
		w.statements = slices.Concat(w.reports(), w.fragile(), tied)
		if w.hasDigests = w.isMySQL && d.oneIn(2); w.hasDigests {
			w.statements = append(w.statements, d.digestStatement())
		}
		server := serve(t, database, d.install(t, database, w))
		if !w.isSQLite { // the others plan by the sizes of tables, which a disguise changes
			for _, s := range tied {
				w.drop(s.name)
			}
		}
		for range 3 {
			v := viewer{w, d.person(w)}
			d.compareTies(t, database, server, v, tied)
			other := d.disguise(v)
			questions := slices.Concat(d.modelQuestions(w), each(w.statements, statement.question), tiedListings(w))
			writes := d.writesAlike(v, other)
			calls := slices.Concat(each(questions, question.String), each(writes, write.String))
			database.Script(w.script())
			before := answers(server, v.person, questions, writes)
			database.Script(other.script())
			for i, after := range answers(server, v.person, questions, writes) {
				if after != before[i] {
					t.Fatalf("%+v calls %s%s\nwrites: %s\nwant from %s\ngot from %s",
						v.person, calls[i], contrast(after.text, before[i].text), writes, w.script(), other.script())
				}
			}
		}
	})
}

// compareTies requires that what a statement leaves open follows no hidden cell of the visible rows.
func (d dice) compareTies(t *testing.T, database *dbtest.Database, server *apptest.Server, v viewer, tied []statement) {
	other := d.shuffled(v)
	if other == v.world {
		return
	}
	answersIn := func(w *world) []answer {
		reload(database, w)
		return answers(server, v.person, each(tied, statement.question), nil)
	}
	before, after := answersIn(v.world), answersIn(other)
	for i, s := range tied {
		// InnoDB's estimates drift, and a plan with them. A leak shows every time.
		if after[i] != before[i] && answersIn(v.world)[i] == before[i] && answersIn(other)[i] == after[i] {
			t.Fatalf("%+v calls %s%s\nwant from %s\ngot from %s",
				v.person, s.sql, contrast(after[i].text, before[i].text), v.script(), other.script())
		}
	}
}

func answers(server *apptest.Server, who person, questions []question, writes []write) []answer {
	client := who.client(server)
	return slices.Concat(
		each(questions, func(q question) answer { return q.ask(client, who.byREST) }),
		each(writes, func(w write) answer { return w.send(client) }),
	)
}

// tiedListings leaves the order of many rows to the server, which must not take it from what is hidden.
func tiedListings(w *world) []question {
	return each(w.tables(), func(t *table) question {
		return question{tool: t.name + "_list", path: "/" + t.name, arguments: row{"sort": "ratio", "fields": "seq"}}
	})
}

// writesAlike draws a series of writes that must get the same answers in two worlds which look alike.
// It leaves out those whose answers may differ by what the manual admits: what a rule itself tells,
// that a key is taken, and that a row is referred to. That a check fails is not among these.
func (d dice) writesAlike(v viewer, disguised *world) (writes []write) {
	other := viewer{disguised, v.person}
	for n := range 20 {
		w := d.write(v, mostRows+1+n)
		w.requestKey = "" // the second world would get the first one's answer
		here, there := v.judge(w), other.judge(w)
		switch a, b := here.firstObstacle(), there.firstObstacle(); {
		case a == breaksCheck && b == none, a == none && b == breaksCheck:
			return append(writes, w)
		case a == b && here.after.view() == there.after.view():
			writes, v.world, other.world = append(writes, w), here.after.world, there.after.world
		}
	}
	return writes
}
