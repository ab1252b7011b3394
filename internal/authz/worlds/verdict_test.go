package worlds

import (
	"maps"
	"slices"

	"github.com/tranquil/tranquil/internal/fault"
)

// obstacle is a reason for which a write must fail. They are in the order in which a caller may learn
// of them: one who meets an obstacle must learn nothing of the later ones.
type obstacle int

const (
	none     obstacle = iota
	occupied          // the command's check finds a row
	notFound
	ambiguous // twins have the key, and the caller may write both
	fieldDenied
	dangling // a reference leads to a row that is missing or hidden
	ruleDenied
	skipped
	keyTaken
	referredTo
	oversteps // a cascade or a trigger would change a row that the caller may not
	breaksCheck
)

// verdict is what the plain evaluator makes of a write.
type verdict struct {
	write     write
	obstacles []obstacle
	// after is the world as the write leaves it: unchanged if there is an obstacle.
	after viewer
	// written is the row that a create or an update leaves, and result the answer, if there is no obstacle.
	written, result row
}

func (v verdict) firstObstacle() obstacle {
	if len(v.obstacles) == 0 {
		return none
	}
	return slices.Min(v.obstacles)
}

func (v *verdict) add(o obstacle, applies bool) {
	if applies {
		v.obstacles = append(v.obstacles, o)
	}
}

// judge says what a write by the person must do.
func (v viewer) judge(w write) verdict {
	t, judged := w.table, verdict{write: w, after: v}
	v.byREST = w.by == byRoute
	if w.method == "create" {
		fresh := v.created(w)
		judged.add(occupied, w.by == byStep && t.vacancy != nil && t.vacancy.isOccupied(v, t))
		judged.add(ruleDenied, v.subject != nil && fresh["owner_id"] == nil)
		judged.add(keyTaken, len(withKey(v.rows[t], w.key)) > 0)
		judged.replace(v, nil, fresh)
		return judged
	}
	found := v.found(w)
	judged.add(notFound, len(found) == 0)
	judged.add(ambiguous, len(found) > 1)
	if len(found) == 1 {
		judged.replace(v, found[0], changed(found[0], w))
	}
	return judged
}

// replace judges the change of one row from old to fresh, either of which may be nil.
func (v *verdict) replace(writer viewer, old, fresh row) {
	w, t, event := v.write, v.write.table, v.write.table.eventOf(v.write.method)
	// The rules of fields, and the triggers, ask about the row as it was or, if it is new, as it will be.
	asked := old
	if old == nil {
		asked = fresh
	}
	after := viewer{writer.with(t, asked["seq"], fresh), writer.person}
	v.add(fieldDenied, !writer.maySend(w, asked))
	v.add(dangling, writer.dangles(w, old))
	v.add(ruleDenied, w.method != "delete" && (!t.writes[w.method].passes(after, fresh) || !after.isWithinReach(t, fresh)))
	v.add(breaksCheck, t.breaksCheck(fresh))
	if t.skips == event && asked["level"] == 3 {
		v.add(skipped, canonical(encode(old)) != canonical(encode(fresh))) // nothing is lost if nothing was to change
	} else {
		effects := effects{writer: writer, after: after.world}
		effects.follow(t, event)
		after.world = effects.after
		v.add(referredTo, fresh == nil && !after.isSound())
		v.add(oversteps, effects.oversteps)
	}
	// Only the rules tell a row from its hidden twin, so it must still pass them.
	v.add(ambiguous, v.obstacles == nil && w.method == "update" && len(withKey(after.rows[t], w.key)) > 1 && len(after.found(w)) == 0)
	if len(v.obstacles) > 0 {
		return
	}
	if v.after.world, v.written, v.result = after.world, fresh, after.resultOf(w, fresh); w.method == "delete" {
		v.result = writer.resultOf(w, old)
	}
}

// found gives the rows that an update or a delete may change.
func (v viewer) found(w write) []row {
	t := w.table
	return where(withKey(v.rows[t], w.key), func(r row) bool {
		return v.sees(t, r) && t.writes[w.method].passes(v, r) && (w.by == byStep || v.isPlain(t, r, "id")) &&
			(w.model == t.name || v.mirror.holds(r))
	})
}

func (v viewer) created(w write) row {
	r := row{"owner_id": v.owners.cell(v.subject)}
	if v.hasTenant(w.table) {
		r["tenant_id"] = v.tenants.cell(v.tenant)
	}
	maps.Copy(r, w.table.defaults)
	maps.Copy(r, w.key)
	maps.Copy(r, w.values)
	return r
}

// changed is a row after an update or a delete, or nil if it is gone.
func changed(old row, w write) row {
	r := maps.Clone(old)
	switch {
	case w.method == "update":
		maps.Copy(r, w.values)
	case w.table.softDelete:
		r["gone"] = true
	default:
		return nil
	}
	return r
}

// sent names the columns to which a write gives values.
func (w write) sent() []string {
	if w.method == "create" {
		return slices.AppendSeq(w.table.keyColumns(), maps.Keys(w.values))
	}
	return slices.Collect(maps.Keys(w.values))
}

// maySend asks the rules of the fields. Only a step may write a field that its caller does not see plainly,
// and no update may set level where the check would compare it with a hidden cost that stays.
func (v viewer) maySend(w write, r row) bool {
	t := w.table
	return !slices.ContainsFunc(w.sent(), func(column string) bool {
		probes := t.checked && w.method == "update" && column == "level" && !v.isPlain(t, r, "cost") &&
			!slices.Contains(w.sent(), "cost")
		return probes || !t.writable[column].passes(v, r) || w.by != byStep && !v.isPlain(t, r, column)
	})
}

// dangles reports whether a write refers to a row that the person does not see. An update may send back
// the reference that it was shown, and a new row may refer to itself.
func (v viewer) dangles(w write, old row) bool {
	for column, target := range w.table.references() {
		id := w.values[column]
		isSentBack := sameID(id, old[column]) && v.isPlain(w.table, old, column)
		isToItself := w.method == "create" && target == w.table && sameID(id, w.key["id"])
		if r := withID(v.rows[target], id); id != nil && !isSentBack && !isToItself && (r == nil || !v.sees(target, r)) {
			return true
		}
	}
	return false
}

func (v viewer) resultOf(w write, written row) row {
	shown := row{}
	if v.sees(w.table, written) {
		shown = v.shown(w.table, written)
	}
	switch {
	case w.by == byStep: // which always publishes the key
		maps.Copy(shown, only([]row{written}, w.table.keyColumns()...)[0])
		return row{"step": row{"affectedRows": 1, "row": shown}}
	case w.method == "delete":
		return row{"success": true}
	default:
		return row{"data": shown}
	}
}

// refusals are the errors that the write may get. There are none if it meets no obstacle.
func (v verdict) refusals() (codes []fault.Code) {
	w, t, writer := v.write, v.write.table, v.after
	writer.byREST = w.by == byRoute
	for _, o := range v.obstacles {
		if w.model == "mirror" && w.method == "create" && o > ruleDenied { // a view does not tell the defaults that a rule may read
			codes = append(codes, writer.denial())
		}
		switch o {
		case notFound:
			codes = append(codes, fault.NotFound)
		case ruleDenied:
			codes = append(codes, writer.denial())
		case breaksCheck, occupied:
			codes = append(codes, fault.InvalidArguments)
		case fieldDenied:
			codes = append(codes, writer.denial(), fault.InvalidArguments)
		case ambiguous, dangling, oversteps:
			codes = append(codes, writer.denial(), fault.Conflict)
		default:
			codes = append(codes, fault.Conflict)
		}
	}
	if o := v.firstObstacle(); o == notFound || o == ambiguous || o == dangling { // it may be refused before any row is looked for
		codes = slices.Concat(codes, refusalsOf(t, t.writes[w.method])(writer), writer.refusalsOfKey(t, w.key))
		if !slices.ContainsFunc(writer.rows[t], func(r row) bool { return writer.maySend(w, r) }) {
			codes = append(codes, writer.denial(), fault.InvalidArguments)
		}
	}
	return codes
}
