package worlds

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/fault"
)

// question is one read, which can be made by MCP and by REST.
type question struct {
	tool, path string
	arguments  row
	// want is the evaluator's result, or nil for not_found.
	want func(viewer) row
	// refusals are the errors that the evaluator allows in place of that result.
	refusals func(viewer) []fault.Code
}

func (q question) String() string { return q.tool + " " + encode(q.arguments) }

func (q question) ask(c apptest.Client, byREST bool) answer {
	if q.arguments["after"] == everyCursor {
		return q.walk(c, byREST)
	}
	if !byREST {
		return callTool(c, q.tool, q.arguments)
	}
	query := url.Values{}
	for name, argument := range q.arguments {
		switch text, isText := argument.(string); {
		case name == "id": // it is in the path
		case isText:
			query.Set(name, text)
		default:
			query.Set(name, encode(argument))
		}
	}
	return callRoute(c, http.MethodGet, q.path+"?"+query.Encode(), "")
}

// modelQuestions asks for pages, rows and totals of each table.
func (d dice) modelQuestions(w *world) (questions []question) {
	for _, t := range w.tables() {
		column := func() string { return pick(d, t.comparableColumns()...) }
		questions = append(questions, listing(t, filter{}, "seq", mostRows, 1, true), grouping(t, d.filter(t, 1), column()))
		for range 2 {
			f, sort, limit, populate := d.filter(t, 1), pick(d, "", "-")+column(), 1+d.IntN(4), d.oneIn(2)
			questions = append(questions, listing(t, f, sort, limit, 1, populate), listing(t, f, sort, limit, 2, populate))
		}
		questions = append(questions, d.pathQuestions(t)...)
		for range 4 {
			questions = append(questions, reading(t, d.someKey(t, w.rows[t])))
		}
	}
	if w.mirror.isServed() {
		questions = append(questions, w.mirror.listing())
	}
	return questions
}

// refusalsOf allows a refusal only to one who would get nothing from a method, or names a column that it lacks.
func refusalsOf(t *table, own condition, named ...string) func(viewer) []fault.Code {
	return func(v viewer) (codes []fault.Code) {
		if !v.isLetIn(t) || !slices.ContainsFunc(v.rows[t], func(r row) bool { return own.passes(v, r) }) {
			codes = append(codes, v.denial())
		}
		if slices.ContainsFunc(named, func(column string) bool { return v.lacks(t, column) }) {
			codes = append(codes, fault.InvalidArguments)
		}
		return codes
	}
}

// denial is the code with which a rule refuses the person.
func (p person) denial() fault.Code {
	if p.subject == nil {
		return fault.Unauthenticated
	}
	return fault.Forbidden
}

func listing(t *table, f filter, sort string, limit, page int, populate bool) question {
	column, descending := strings.CutPrefix(sort, "-")
	if !t.hasOrderlyKey() && sort != "seq" {
		sort += ",seq"
	}
	arguments := f.among(row{"sort": sort, "limit": limit, "page": page})
	if !populate && t.child != nil { // with no path left to it, a caller has no such argument
		arguments["populate"] = "none"
	}
	want := func(v viewer) row {
		rows := where(v.listed(t), f.passes)
		slices.SortFunc(rows, t.defaultOrder())
		slices.SortStableFunc(rows, func(a, b row) int {
			if descending {
				a, b = b, a
			}
			return order(ranked(a[column]), ranked(b[column]))
		})
		data := each(rows[min((page-1)*limit, len(rows)):min(page*limit, len(rows))], func(r row) row {
			if arguments["populate"] == nil {
				return v.populated(t, r)
			}
			return r
		})
		return row{"data": data, "more": len(rows) > page*limit, "page": page, "total": len(rows)}
	}
	refusals := func(v viewer) []fault.Code {
		codes := refusalsOf(t, t.list, append(f.columns, column)...)(v)
		if arguments["populate"] != nil && v.lacks(t.child, "parent_id") && v.lacks(t, "parent_id") {
			return append(codes, fault.InvalidArguments)
		}
		return codes
	}
	return question{t.name + "_list", "/" + t.name, arguments, want, refusals}
}

func reading(t *table, key row) question {
	found := func(v viewer) []row {
		return where(withKey(v.rows[t], key), func(r row) bool { return v.sees(t, r) && v.isPlain(t, r, "id") })
	}
	want := func(v viewer) row {
		if rows := found(v); len(rows) > 0 {
			return row{"data": v.populated(t, v.shown(t, rows[0]))}
		}
		return nil
	}
	refusals := func(v viewer) []fault.Code {
		codes := refusalsOf(t, t.read)(v)
		if len(found(v)) > 1 {
			codes = append(codes, fault.Conflict)
		}
		if len(found(v)) == 0 {
			codes = append(codes, v.refusalsOfKey(t, key)...)
		}
		return codes
	}
	return question{t.name + "_read", rowPath(t.name, key), row{"id": idArgument(key)}, want, refusals}
}

// refusalsOfKey gives the errors that may stand for not_found. An empty id that finds nothing is taken
// for one that was left out, and a person who sees no key plainly may be refused every method that takes one.
func (v viewer) refusalsOfKey(t *table, key row) []fault.Code {
	switch {
	case key["id"] == "":
		return []fault.Code{fault.InvalidArguments}
	case t.key == maskedKey && !slices.ContainsFunc(v.rows[t], func(r row) bool { return v.isPlain(t, r, "id") }):
		return []fault.Code{v.denial()}
	default:
		return nil
	}
}

func grouping(t *table, f filter, column string) question {
	want := func(v viewer) row {
		groups := map[any][]row{}
		for _, r := range where(v.listed(t), f.passes) {
			groups[ranked(r[column])] = append(groups[ranked(r[column])], r)
		}
		return row{"data": each(slices.SortedFunc(maps.Keys(groups), order), func(key any) row {
			rows := groups[key]
			return row{
				column: key, "count": len(rows),
				"sum_cost": sum[int](rows, "cost"), "sum_price": sum[cents](rows, "price"), "max_due": greatest(rows, "due"),
			}
		})}
	}
	arguments := f.among(row{"groupBy": column, "metrics": "count,sum:cost,sum:price,max:due"})
	refusals := refusalsOf(t, t.list, append(f.columns, column, "cost", "due")...)
	return question{t.name + "_aggregate", "/" + t.name + "/_aggregate", arguments, want, refusals}
}

// filter is a caller's filter beside its meaning. The zero value is none.
type filter struct {
	sent    row
	columns []string
	holds   func(row) bool
}

func (f filter) passes(r row) bool { return f.sent == nil || f.holds(r) }

func (f filter) among(arguments row) row {
	if f.sent != nil {
		arguments["filter"] = f.sent
	}
	return arguments
}

func (d dice) filter(t *table, depth int) filter {
	if depth > 0 && d.oneIn(3) {
		a, b := d.filter(t, 0), d.filter(t, 0)
		either := func(r row) bool { return a.holds(r) || b.holds(r) }
		return filter{row{"$or": []row{a.sent, b.sent}}, slices.Concat(a.columns, b.columns), either}
	}
	column := pick(d, t.comparableColumns()...)
	operand := row{
		"level": 2, "cost": 2, "per": 3, "region": "east", "code": "7", "loud": "7", "card": pick(d, "11114242", "****4242", "****"),
		"shared": d.oneIn(2), "due": noon, "price": cents(10010),
	}[column]
	on := func(operator string, sent any, holds func(cell any) bool) filter {
		return filter{row{column: row{operator: sent}}, []string{column}, func(r row) bool { return holds(r[column]) }}
	}
	filters := []filter{
		on("$eq", operand, func(cell any) bool { return cell == operand }),
		on("$ne", operand, func(cell any) bool { return cell != operand }),
		on("$nin", []any{operand}, func(cell any) bool { return cell != operand }),
		on("$in", []any{operand, nil}, func(cell any) bool { return cell == operand || cell == nil }),
		on("$exists", true, func(cell any) bool { return cell != nil }),
	}
	if _, isBool := operand.(bool); !isBool {
		filters = append(filters, on("$gte", operand, func(cell any) bool { return compared(cell, ">=", operand) == yes }))
	}
	if _, isText := operand.(string); isText {
		filters = append(filters, on("$regex", "^1", func(cell any) bool { return strings.HasPrefix(fmt.Sprint(cell), "1") }))
	}
	return pick(d, filters...)
}
