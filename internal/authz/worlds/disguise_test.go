package worlds

import (
	"maps"
	"slices"
)

// disguise gives a world that looks the same to a person, and differs in much of what is hidden from
// them. It makes many random changes, and keeps those that leave their view as it was.
func (d dice) disguise(v viewer) *world {
	view := v.view()
	for range 150 {
		v.adopt(d.change(v.world), view)
	}
	return v.world
}

// shuffled gives a world with the same rows, in which the cells that the person does not see plainly have other values. So it has the
// same plans, but another order in each index on such a cell.
func (d dice) shuffled(v viewer) *world {
	view := v.view()
	for _, t := range v.tables() {
		for _, r := range where(v.rows[t], func(r row) bool { return v.sees(t, r) }) {
			fresh := d.row(v.world, t, r["seq"].(int))
			for _, column := range where(t.columnNames(), func(column string) bool { return !v.isPlain(t, r, column) }) {
				altered := maps.Clone(withSeq(v.rows[t], r["seq"]))
				altered[column] = fresh[column]
				v.adopt(v.with(t, r["seq"], altered), view)
			}
		}
	}
	return v.world
}

// bare gives the world without each row whose loss the person cannot tell.
func (v viewer) bare() *world {
	view := v.view()
	for _, t := range slices.Backward(v.tables()) {
		for _, r := range slices.Backward(v.rows[t]) {
			v.adopt(v.with(t, r["seq"], nil), view)
		}
	}
	return v.world
}

// adopt moves the person to another world, if that is sound and they have this view of it.
func (v *viewer) adopt(w *world, view string) {
	if other := (viewer{w, v.person}); other.isSound() && other.view() == view {
		*v = other
	}
}

// view is all that a person may know of a world's rows, as one text.
func (v viewer) view() string {
	view := [][]row{v.mirrored()}
	for _, t := range v.tables() {
		view = append(view, v.visible(t), only(v.listed(t), "seq"))
	}
	return encode(view)
}

// change adds, removes or alters one row, often so that a fragile statement fails on it.
func (d dice) change(w *world) *world {
	t, seq := pick(d, w.tables()...), 1+d.IntN(mostRows)
	old, fresh := withSeq(w.rows[t], seq), d.row(w, t, seq)
	if d.oneIn(2) {
		fresh["level"], fresh["cost"], fresh["code"], fresh["mass"] = 0, 0, "{", "1e400"
		if w.isMySQL {
			fresh["mass"] = "1e25"
		} else if t.has("mood") {
			fresh["mood"] = "sad"
		}
	}
	if sameID(fresh["id"], fresh["lead_id"]) { // SQLite refuses a row that refers to itself in another letter case
		fresh["lead_id"] = fresh["id"]
	}
	switch {
	case old == nil:
		return w.with(t, seq, fresh)
	case d.oneIn(8):
		return w.with(t, seq, nil)
	}
	altered := maps.Clone(old)
	for _, column := range some(d, pick(d, 3, 10), slices.Sorted(maps.Keys(fresh))...) {
		if altered[column] = fresh[column]; column == "id" && t.key == compositeKey || column == "part" {
			altered["id"], altered["part"] = fresh["id"], fresh["part"]
		}
	}
	return w.with(t, seq, altered)
}
