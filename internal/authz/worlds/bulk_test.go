package worlds

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
)

func TestABatchDoesWhatItsWritesWouldOrNothing(t *testing.T) {
	eachWorld(t, func(t *testing.T, database *dbtest.Database, d dice) {
		w := d.world(engineOf(database))
		server := serve(t, database, w.withBatches(t, d.install(t, database, w)))
		made := 0
		for n := range 200 {
			v := viewer{w, d.person(w)}
			b := d.batch(v, mostRows+1+n*mostInBatch)
			after, refusals, isSure := b.judge(v)
			if !isSure || refusals != nil && !d.oneIn(5) { // or else few would succeed
				continue
			}
			got, mistake := b.send(v.client(server)), ""
			switch {
			case got.code != "" && !slices.Contains(slices.Concat(refusals, b.excuses(v)), got.code):
				mistake = fmt.Sprintf("want one of %v", refusals)
			case got.code != "":
				mistake = w.differenceFrom(database)
			case refusals != nil:
				mistake = fmt.Sprintf("want one of %v", refusals)
			case !strings.Contains(got.text, b.wantedCount()):
				mistake = "want " + b.wantedCount()
			default:
				w, made, mistake = after, made+len(b.writes), after.differenceFrom(database)
			}
			if mistake != "" {
				t.Fatalf("%+v sends %s %s %v\n got %s\n%s\n%s", v.person, b.first, encode(b.filter.sent), b.writes, got.text, mistake, v.script())
			}
		}
		t.Logf("%d rows were written", made)
	})
}

const mostInBatch = 3

// batch is writes of one method to one table, sent in one call: to a bulk method, or to a command with forEach. If it is
// conditional, it is one update or delete with its filter in `if`.
type batch struct {
	// first gives the table, the method, the channel and the values of an update, even if there are no writes.
	first         write
	writes        []write
	filter        filter
	isConditional bool
}

// withBatches adds the bulk methods to the models, and beside each command one that loops.
func (w *world) withBatches(t *testing.T, files apptest.Files) apptest.Files {
	for _, table := range w.tables() {
		var declared row
		name := "models/" + table.name + ".yml"
		expect.NoError(t, json.Unmarshal([]byte(files[name]), &declared))
		methods := []string{"list"}
		for method := range table.writes {
			methods = append(methods, method, method+"Many")
			files["mcp/each_"+table.commandName(method)+".yml"] = encode(table.loop(method))
		}
		declared["mcp"].(row)["methods"], declared["rest"] = methods, row{"path": "/" + table.name, "methods": methods}
		files[name] = encode(declared)
	}
	return files
}

func (t *table) loop(method string) row {
	plain := *t
	plain.vacancy = nil
	command := plain.command(method)
	step := command["steps"].([]row)[0]
	step["forEach"], step[method] = "params.rows", json.RawMessage(strings.ReplaceAll(encode(step[method]), "params.", "item."))
	command["id"] = "each_" + t.commandName(method)
	command["input"] = row{"rows": row{"type": "array", "items": row{"type": "object", "fields": command["input"]}}}
	return command
}

func (d dice) batch(v viewer, seq int) batch {
	first := d.write(v, seq)
	t := first.table
	if first.model, first.requestKey, first.hasBlank = t.name, "", false; first.by == byStep && t.vacancy != nil {
		return d.batch(v, seq)
	}
	b := batch{first: first, writes: []write{first}}
	v.byREST = first.by == byRoute
	if first.method != "create" && first.by != byStep && d.oneIn(2) {
		if b.filter, b.isConditional = d.filter(t, 1), d.oneIn(3); !b.isConditional {
			b.writes = b.matching(v)
		}
		return b
	}
	for i := 1; i < mostInBatch; i++ {
		next := first
		if next.key = d.someKey(t, b.targets(v)); first.method == "create" {
			next.key = d.freeKey(v.world, t)
			next.values = d.values(v, next)
			next.values["seq"] = seq + i
		}
		if !slices.ContainsFunc(b.writes, func(w write) bool { return len(withKey([]row{w.key}, next.key)) > 0 }) && !d.oneIn(4) {
			b.writes = append(b.writes, next)
		}
	}
	return b
}

// targets gives the rows that the person may update or delete.
func (b batch) targets(v viewer) []row {
	t := b.first.table
	return where(v.rows[t], func(r row) bool {
		return v.sees(t, r) && t.writes[b.first.method].passes(v, r) && v.isPlain(t, r, "id")
	})
}

func (b batch) matching(v viewer) []write {
	t := b.first.table
	isChosen := func(r row) bool { return t.list.passes(v, r) && b.filter.passes(v.shown(t, r)) }
	return each(where(b.targets(v), isChosen), func(r row) write {
		w := b.first
		w.key = only([]row{r}, t.keyColumns()...)[0]
		return w
	})
}

// judge gives the world after the batch, or the errors of which it must get one. It is not sure where that depends on the
// order of the rows, which a filter leaves open, and which constraints may not mind.
func (b batch) judge(v viewer) (after *world, refusals []fault.Code, isSure bool) {
	after, refusals = b.inTurn(v, b.writes)
	backward := slices.Clone(b.writes)
	slices.Reverse(backward)
	_, others := b.inTurn(v, backward)
	if b.isConditional {
		v.byREST = b.first.by == byRoute
		for _, r := range v.found(b.first) {
			if !b.filter.passes(v.shown(b.first.table, r)) {
				refusals = append(refusals, fault.Conflict)
			}
		}
		return after, refusals, !b.first.table.twins
	}
	if slices.ContainsFunc(b.writes, write.refersToItselfInAnotherCase) {
		return nil, nil, false
	}
	dependsOnOrder := (refusals == nil) != (others == nil) || b.first.table.lead != nil && len(b.writes) > 2
	return after, slices.Concat(refusals, others), !dependsOnOrder
}

// refersToItselfInAnotherCase reports what SQLite itself refuses, since it ignores the collation where a row refers to itself.
// A batch gives the values that were drawn for one row to others too.
func (w write) refersToItselfInAnotherCase() bool {
	return sameID(w.values["lead_id"], w.key["id"]) && w.values["lead_id"] != w.key["id"]
}

func (b batch) inTurn(v viewer, writes []write) (after *world, refusals []fault.Code) {
	now := v
	for _, w := range writes {
		at := now
		if before := v.judge(w); w.by != byStep && w.method != "create" {
			if o := before.firstObstacle(); o == notFound || o == ambiguous {
				at = v // every row is found before any is written
			} else if len(withKey(now.rows[w.table], w.key)) == 0 {
				continue // it went with an earlier one
			}
		}
		verdict := at.judge(w)
		if refusals = append(refusals, verdict.refusals()...); refusals == nil {
			now = verdict.after
		}
	}
	return now.world, refusals
}

// excuses are the errors that may come before any row is looked for, or for a twin that an update takes out of sight.
func (b batch) excuses(v viewer) (codes []fault.Code) {
	t := b.first.table
	if t.twins && b.first.method == "update" {
		codes = append(codes, v.denial())
	}
	if b.filter.sent == nil {
		return codes
	}
	v.byREST = b.first.by == byRoute
	codes = slices.Concat(codes, refusalsOf(t, t.writes[b.first.method], b.filter.columns...)(v), v.refusalsOfKey(t, row{}))
	if !b.isConditional && refusalsOf(t, t.list)(v) != nil { // one who may not list is offered no filter
		codes = append(codes, fault.InvalidArguments)
	}
	if !slices.ContainsFunc(v.rows[t], func(r row) bool { return v.maySend(b.first, r) }) {
		codes = append(codes, v.denial(), fault.InvalidArguments)
	}
	return codes
}

func (b batch) wantedCount() string {
	switch {
	case b.isConditional:
		return ""
	case b.first.by == byStep:
		return fmt.Sprintf(`"affectedRows":%d,`, len(b.writes))
	default:
		return fmt.Sprintf(`{"count":%d}`, len(b.writes))
	}
}

func (b batch) send(c apptest.Client) answer {
	w := b.first
	rows := each(b.writes, func(w write) row {
		r := maps.Clone(w.values)
		maps.Copy(r, w.key)
		return r
	})
	arguments := row{"ids": each(b.writes, func(w write) any { return idArgument(w.key) })}
	switch {
	case b.isConditional:
		return w.sendIf(c, b.filter)
	case w.by == byStep:
		return callTool(c, "each_"+w.table.commandName(w.method), row{"rows": rows})
	case w.method == "create":
		arguments = row{"rows": rows}
	case b.filter.sent != nil:
		arguments = row{"filter": b.filter.sent, "expect": len(b.writes)}
	}
	if w.method == "update" {
		arguments["values"] = w.values
	}
	if w.by == byRoute {
		return callRoute(c, http.MethodPost, "/"+w.model+"/_"+w.method+"Many", encode(arguments))
	}
	if cleared := where(slices.Sorted(maps.Keys(w.values)), func(column string) bool { return w.values[column] == nil }); len(cleared) > 0 {
		arguments["clear"] = cleared
	}
	return callTool(c, w.model+"_"+w.method+"Many", arguments)
}

func (w write) sendIf(c apptest.Client, condition filter) answer {
	if w.by == byRoute && w.method == "delete" {
		return callRoute(c, http.MethodDelete, rowPath(w.model, w.key), encode(row{"if": condition.sent}))
	}
	w.values = maps.Clone(w.values)
	w.values["if"] = condition.sent
	return w.send(c)
}
