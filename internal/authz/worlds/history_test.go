package worlds

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
)

func TestAHistoryShowsAndUndoesJustWhatTheRulesAllow(t *testing.T) {
	eachWorld(t, func(t *testing.T, database *dbtest.Database, d dice) {
		w := d.world(engineOf(database))
		w.mirror = nil
		for _, table := range w.tables() {
			table.history = !table.twins
		}
		server := serve(t, database, d.install(t, database, w))
		kept := where(w.tables(), func(t *table) bool { return t.history })
		if len(kept) == 0 {
			return
		}
		var past []change
		undone, shown := 0, 0
		for n := range 25 {
			v, write := d.likelyWrite(w, mostRows+1+n)
			place := database.Text("SELECT coalesce(max(place), 0) FROM tranquil_changes")
			verdict, got := v.judge(write), write.send(v.client(server))
			if mistake := verdict.mistakeIn(got); mistake != "" {
				t.Fatalf("%+v sends %s\n got %s\n%s\n%s\n%s", v.person, write, got.text, mistake, w.script(), server.Log())
			}
			made := changesBetween(w, verdict.after.world)
			past, w = append(past, made...), verdict.after.world
			i := slices.IndexFunc(made, func(c change) bool { return c.table == write.table && len(withKey([]row{c.row()}, write.key)) > 0 })
			if i < 0 || write.method == "delete" && write.table.sweeps != "" || d.oneIn(2) {
				continue
			}
			if c := made[i]; c.method() == "update" && isMove(c.old, c.fresh) && len(c.table.readable) > 0 {
				continue // which fields go back depends on which the history shows, and after a move it may show fewer
			}
			undoer := viewer{w, pick(d, v.person, v.person, d.person(w))}
			undoer.byREST = true
			id := database.Text("SELECT id FROM tranquil_changes WHERE place > " + place + " ORDER BY place LIMIT 1")
			got = callRoute(undoer.client(server), http.MethodPost, "/"+write.table.name+"/_undo", encode(row{"change": id}))
			after, mistake := w, ""
			if got.code == "" {
				after, mistake = undoer.undo(write, made[i], past)
				undone++
			}
			if mistake = cmp.Or(mistake, after.differenceFrom(database)); mistake != "" || got.code != "" && !got.code.IsRefusal() {
				t.Fatalf("%+v undoes %s\n got %s\n%s\n%s\n%s", undoer.person, write, got.text, mistake, w.script(), server.Log())
			}
			past, w = append(past, changesBetween(w, after)...), after
		}
		expect.Equal(t, database.Text("SELECT count(*) FROM tranquil_changes"), fmt.Sprint(len(past)))
		for range 6 {
			v := viewer{w, d.person(w)}
			v.byREST = true
			for _, table := range kept {
				entries, refusal := historyOf(t, v.client(server), table)
				if mistake := v.mistakeInHistory(table, entries, past); mistake != "" || refusal.code != "" && !refusal.code.IsRefusal() {
					t.Fatalf("%+v reads the history of %s: %s%s\n%s\n%s", v.person, table.name, refusal.text, mistake, w.script(), server.Log())
				}
				shown += len(entries)
			}
		}
		t.Logf("%d changes were made, %d undone and %d shown", len(past), undone, shown)
	})
}

// likelyWrite draws a person and their write, which mostly meets no obstacle.
func (d dice) likelyWrite(w *world, seq int) (v viewer, drawn write) {
	for range 12 {
		v = viewer{w, d.person(w)}
		if drawn = d.write(v, seq); v.judge(drawn).obstacles == nil {
			break
		}
	}
	return v, drawn
}

// change is what a write has done to one row. A create has no old, and a delete no fresh.
type change struct {
	table      *table
	old, fresh row
}

func (c change) row() row {
	if c.fresh == nil {
		return c.old
	}
	return c.fresh
}

func (c change) method() string {
	switch {
	case c.old == nil:
		return "create"
	case c.fresh == nil:
		return "delete"
	default:
		return "update"
	}
}

func isMove(from, to row) bool {
	return from["parent_id"] != to["parent_id"] || from["lead_id"] != to["lead_id"]
}

// changesBetween takes a soft delete for a delete, and its reverse for a create.
func changesBetween(before, after *world) (changes []change) {
	for _, t := range where(before.tables(), func(t *table) bool { return t.history }) {
		seqs := each(slices.Concat(before.rows[t], after.rows[t]), func(r row) int { return r["seq"].(int) })
		for _, seq := range slices.Compact(slices.Sorted(slices.Values(seqs))) {
			c := change{t, withSeq(before.rows[t], seq), withSeq(after.rows[t], seq)}
			if canonical(encode(c.old)) == canonical(encode(c.fresh)) {
				continue
			}
			if isMarked := c.fresh["gone"] == true; c.method() == "update" && isMarked != (c.old["gone"] == true) {
				if isMarked {
					c.fresh = nil
				} else {
					c.old = nil
				}
			}
			changes = append(changes, c)
		}
	}
	return changes
}

// entry is a change as a history gives it.
type entry struct {
	Method   string
	ID       any
	Old, New row
}

func historyOf(t *testing.T, c apptest.Client, of *table) (entries []entry, refusal answer) {
	for query := ""; ; {
		got := callRoute(c, http.MethodGet, "/"+of.name+"/_history?limit=3"+query, "")
		if got.code != "" {
			return nil, got
		}
		var page struct {
			Data []entry
			Next string
		}
		expect.NoError(t, json.Unmarshal([]byte(got.text), &page))
		if entries, query = append(entries, page.Data...), "&after="+page.Next; page.Next == "" {
			return entries, answer{}
		}
	}
}

// versionsOf gives the row before a change, after it, and as it is now or was last. It leaves out those that there are not.
func (v viewer) versionsOf(c change, past []change) []row {
	last := maps.Clone(withSeq(v.rows[c.table], c.row()["seq"]))
	for _, other := range past {
		if other.table == c.table && other.row()["seq"] == c.row()["seq"] && withSeq(v.rows[c.table], c.row()["seq"]) == nil {
			last = other.row()
		}
	}
	if c.table.softDelete && last["gone"] == true {
		last = maps.Clone(last)
		last["gone"] = c.row()["gone"]
	}
	return where([]row{c.old, c.fresh, last}, func(r row) bool { return r != nil })
}

// entryOf is the most that the person may see of a change. It is nil if that is nothing.
func (v viewer) entryOf(c change, past []change) *entry {
	t, versions := c.table, v.versionsOf(c, past)
	everywhere := func(holds func(row) bool) bool { return len(where(versions, holds)) == len(versions) }
	if v.subject == nil || !everywhere(func(r row) bool { return v.sees(t, r) && v.isPlain(t, r, "id") }) {
		return nil
	}
	show := func(stored row) row {
		r := maps.Clone(stored)
		for column, cell := range r {
			m, hasMask := t.masks[column]
			if text, isText := cell.(string); isText && hasMask && !everywhere(func(r row) bool { return v.isUnmasked(m, r) }) {
				r[column] = masked(text, m.kind)
			}
			if !everywhere(func(r row) bool { return t.readable[sourceOf(column)].passes(v, r) }) {
				delete(r, column)
			}
		}
		return r
	}
	e := &entry{c.method(), idArgument(only([]row{c.row()}, t.keyColumns()...)[0]), show(c.old), show(c.fresh)}
	if e.Method != "update" {
		return e
	}
	for _, column := range t.columnNames() {
		if encode(e.Old[column]) == encode(e.New[column]) {
			delete(e.Old, column)
			delete(e.New, column)
		}
	}
	if len(e.Old)+len(e.New) == 0 {
		return nil
	}
	return e
}

// mistakeInHistory requires each entry to show no more than it may. An entry may show less, or be missing, only where a rule
// could follow a key that has changed hands.
func (v viewer) mistakeInHistory(t *table, entries []entry, past []change) string {
	var allowed []*entry
	got := each(entries, func(e entry) string { return canonical(encode(e)) })
	for _, c := range where(past, func(c change) bool { return c.table == t }) {
		e, versions := v.entryOf(c, past), v.versionsOf(c, past)
		if e == nil || slices.ContainsFunc(versions, func(r row) bool { return !t.list.passes(v, r) }) {
			continue
		}
		allowed = append(allowed, e)
		now := withSeq(v.rows[t], c.row()["seq"])
		hasMoved := slices.ContainsFunc(versions, func(r row) bool { return isMove(r, now) })
		isCertain := now != nil && v.sees(t, now) && !hasMoved || now == nil && t.parent == nil && t.lead == nil
		if want := canonical(encode(e)); isCertain && !slices.Contains(got, want) {
			return fmt.Sprintf("it lacks %s\n got %v", want, got)
		}
	}
	for _, e := range entries {
		if !slices.ContainsFunc(allowed, func(most *entry) bool {
			return e.Method == most.Method && encode(e.ID) == encode(most.ID) && t.isPartOf(e.Old, most.Old) && t.isPartOf(e.New, most.New)
		}) {
			return fmt.Sprintf("it shows %s\nbut may show only %s", encode(e), encode(allowed))
		}
	}
	return ""
}

func (t *table) isPartOf(part, whole row) bool {
	for column, cell := range part {
		text, isText := whole[column].(string)
		isMasked := isText && t.masks[column].kind != "" && cell == masked(text, t.masks[column].kind)
		if cell != nil && !isMasked && canonical(encode(cell)) != canonical(encode(whole[column])) {
			return false
		}
	}
	return true
}

// undo gives the world after an undo that has succeeded, and says why it must not have, if so.
func (v viewer) undo(first write, c change, past []change) (after *world, mistake string) {
	t, seen := c.table, v.entryOf(c, past)
	if seen == nil {
		return v.world, "the change is hidden"
	}
	reverse := write{table: t, model: t.name, method: "delete", key: first.key, values: row{}, by: byRoute}
	switch c.method() {
	case "delete":
		back := viewer{v.with(t, c.old["seq"], maps.Clone(c.old)), v.person}
		if !t.writes["create"].isSet() || !t.writes["create"].passes(back, c.old) || !t.writes["delete"].passes(back, c.old) &&
			!t.writes["delete"].passes(v, c.old) {
			mistake = "the rules of create and delete refuse the row"
		}
		return back.world, mistake
	case "update":
		reverse.method = "update"
		for column := range first.values {
			if seen.Old[column] != nil || seen.New[column] != nil {
				reverse.values[column] = c.old[column]
			}
		}
	}
	if !t.writes[reverse.method].isSet() {
		return v.world, "the model has no " + reverse.method
	}
	verdict := v.judge(reverse)
	if len(verdict.obstacles) > 0 {
		mistake = fmt.Sprintf("%s meets the obstacles %v", reverse, verdict.obstacles)
	}
	return verdict.after.world, mistake
}
