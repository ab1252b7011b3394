package worlds

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/fault"
)

var searchedColumns = []string{"note", "card", "code"}

// pathQuestions asks by way of references, JSON members, words, periods and cursors.
func (d dice) pathQuestions(t *table) []question {
	questions := []question{d.walking(t), d.ranking(t), searching(t, pick(d, "LATE", "4242", "1 a", "***", "al@"))}
	if t.parent != nil && t.parent.parent != nil {
		questions = append(questions, nesting(t))
	}
	return questions
}

// path is a column, or a member of meta, in a table that is some parents above another.
type path struct {
	start, end *table
	steps      int
	field      string
}

func (d dice) path(t *table) path {
	p := path{start: t, end: t}
	for p.end.parent != nil && !d.oneIn(3) {
		p.end, p.steps = p.end.parent, p.steps+1
	}
	p.field = pick(d, append(p.end.comparableColumns(), "meta.pin", "meta.size", "meta.parts.0.pin")...)
	return p
}

func (p path) prefix() string { return strings.Repeat("parent_id.", p.steps) }

func (p path) String() string { return p.prefix() + p.field }

// withAncestors is a shown row with its parent in place of the key, and so on for some steps.
func (v viewer) withAncestors(t *table, shown row, steps int) row {
	r := maps.Clone(shown)
	if steps > 0 {
		if parent := withID(v.visible(t.parent), r["parent_id"]); parent != nil {
			r["parent_id"] = v.withAncestors(t.parent, parent, steps-1)
		}
	}
	return v.trimmed(t, r)
}

// at follows a dotted name through rows and the first items of lists.
func at(cell any, name string) any {
	for step := range strings.SplitSeq(name, ".") {
		if items, isList := cell.([]row); isList {
			cell = items[0]
		} else {
			parent, _ := cell.(row)
			cell = parent[step]
		}
	}
	return cell
}

func (p path) valueIn(v viewer, r row) any {
	return at(v.withAncestors(p.start, r, p.steps), p.String())
}

// mayBeUnknown reports whether the person can follow some step of the path, or read its end, in no row.
func (p path) mayBeUnknown(v viewer) bool {
	column, _, _ := strings.Cut(p.field, ".")
	var shown any = row{column: true}
	chain := []*table{p.start}
	for t := p.start; t != p.end; t = t.parent {
		isReadable := func(r row) bool { return t.parent.read.passes(v, r) }
		if v.lacks(t, "parent_id") || !v.isLetIn(t.parent) || !slices.ContainsFunc(v.rows[t.parent], isReadable) {
			return true
		}
		chain = append(chain, t.parent)
	}
	for _, t := range slices.Backward(chain[:p.steps]) {
		shown = v.trimmed(t, row{"parent_id": shown})
	}
	return v.lacks(p.end, column) || at(shown, p.prefix()+column) == nil
}

// pathFilter is a filter on one path.
type pathFilter struct {
	path
	sent  row
	holds func(cell any) bool
}

func (d dice) pathFilter(t *table) pathFilter {
	p := d.path(t)
	if strings.HasPrefix(p.field, "meta.") {
		wanted := d.oneIn(2)
		operator := map[bool]string{true: "$eq", false: "$ne"}[wanted]
		return pathFilter{p, row{p.String(): row{operator: 1}}, func(cell any) bool { return (cell == 1) == wanted }}
	}
	f := d.filter(p.end, 0)
	p.field = f.columns[0]
	return pathFilter{p, row{p.String(): f.sent[p.field]}, func(cell any) bool { return f.holds(row{p.field: cell}) }}
}

func (f pathFilter) rows(v viewer) []row {
	return where(v.listed(f.start), func(r row) bool { return f.holds(f.valueIn(v, r)) })
}

func refusalsOfPaths(t *table, paths ...path) func(viewer) []fault.Code {
	return func(v viewer) []fault.Code {
		codes := refusalsOf(t, t.list)(v)
		if slices.ContainsFunc(paths, func(p path) bool { return p.mayBeUnknown(v) }) {
			return append(codes, fault.InvalidArguments)
		}
		return codes
	}
}

// everyCursor, as the argument after, has a question asked once for each page.
const everyCursor = "each next"

// walking follows the cursors of a list to its end.
func (d dice) walking(t *table) question {
	f, sort, descending := d.pathFilter(t), d.path(t), d.oneIn(2)
	arguments := row{"filter": f.sent, "sort": sort.String() + ",seq", "fields": "seq", "limit": 1 + d.IntN(3), "after": everyCursor}
	if descending {
		arguments["sort"] = "-" + sort.String() + ",seq"
	}
	want := func(v viewer) row {
		rows := f.rows(v)
		slices.SortStableFunc(rows, func(a, b row) int {
			if descending {
				a, b = b, a
			}
			return order(ranked(sort.valueIn(v, a)), ranked(sort.valueIn(v, b)))
		})
		return row{"data": only(rows, "seq")}
	}
	return question{t.name + "_list", "/" + t.name, arguments, want, refusalsOfPaths(t, f.path, sort)}
}

// walk gives the rows of all pages, and under next all of their cursors.
func (q question) walk(c apptest.Client, byREST bool) answer {
	q.arguments = maps.Clone(q.arguments)
	delete(q.arguments, "after")
	rows, cursors := []json.RawMessage{}, ""
	for range 2 * mostRows {
		var page struct {
			Data []json.RawMessage
			Next string
		}
		got := q.ask(c, byREST)
		if got.code != "" || json.Unmarshal([]byte(got.text), &page) != nil {
			return got
		}
		rows, cursors, q.arguments["after"] = append(rows, page.Data...), cursors+page.Next, page.Next
		if page.Next == "" {
			break
		}
	}
	return answer{text: encode(row{"data": rows, "next": cursors})}
}

// ranking asks for the largest groups by a path and a year.
func (d dice) ranking(t *table) question {
	f, group, least := d.pathFilter(t), d.path(t), 1+d.IntN(2)
	const limit = 3
	arguments := row{
		"filter": f.sent, "groupBy": group.String() + ",year:due", "metrics": "count,distinct:level",
		"having": row{"count": row{"$gte": least}}, "sort": "-count", "limit": limit,
	}
	want := func(v viewer) row {
		members := map[[2]any][]row{}
		for _, r := range f.rows(v) {
			key := [2]any{ranked(group.valueIn(v, r))}
			if due, isSet := r["due"].(instant); isSet {
				key[1] = due[:len("2026")] + "-01-01T00:00:00"
			}
			members[key] = append(members[key], r)
		}
		groups := []row{}
		for key, rows := range members {
			levels := map[any]bool{nil: true}
			for _, r := range rows {
				levels[r["level"]] = true
			}
			if len(rows) >= least {
				groups = append(groups, row{
					group.String(): key[0], "year_due": key[1], "count": len(rows), "distinct_level": len(levels) - 1,
				})
			}
		}
		slices.SortFunc(groups, func(a, b row) int {
			return cmp.Or(order(b["count"], a["count"]), byColumns(group.String(), "year_due")(a, b))
		})
		if len(groups) > limit {
			return row{"data": groups[:limit], "more": true}
		}
		return row{"data": groups}
	}
	refusals := refusalsOfPaths(t, f.path, group, path{start: t, end: t, field: "due"})
	return question{tool: t.name + "_aggregate", path: "/" + t.name + "/_aggregate", arguments: arguments, want: want, refusals: refusals}
}

// wholeList is a list of one page, in the order of seq.
func wholeList(t *table, arguments row, rows func(viewer) []row, refusals func(viewer) []fault.Code) question {
	arguments["sort"], arguments["fields"] = "seq", "seq"
	want := func(v viewer) row { return row{"data": rows(v), "more": false, "page": 1, "total": len(rows(v))} }
	return question{tool: t.name + "_list", path: "/" + t.name, arguments: arguments, want: want, refusals: refusals}
}

func searching(t *table, words string) question {
	rows := func(v viewer) []row {
		return only(where(v.listed(t), func(r row) bool {
			text := encode(each(searchedColumns, func(column string) any { return cmp.Or(r[column], any("")) }))
			isMissing := func(word string) bool { return !strings.Contains(text, word) }
			return !slices.ContainsFunc(strings.Fields(strings.ToLower(words)), isMissing)
		}), "seq")
	}
	return wholeList(t, row{"search": words}, rows, func(v viewer) []fault.Code {
		if slices.ContainsFunc(searchedColumns, func(column string) bool { return !v.lacks(t, column) }) {
			return refusalsOf(t, t.list)(v)
		}
		return []fault.Code{v.denial(), fault.InvalidArguments}
	})
}

func nesting(t *table) question {
	rows := func(v viewer) []row {
		return only(each(v.listed(t), func(r row) row { return v.withAncestors(t, r, 2) }), "seq", "parent_id")
	}
	return wholeList(t, row{"populate": "parent_id.parent_id"}, rows, func(v viewer) []fault.Code {
		if codes := refusalsOf(t, t.list, "parent_id")(v); !v.lacks(t.parent, "parent_id") {
			return codes
		}
		return []fault.Code{v.denial(), fault.InvalidArguments}
	})
}
