// Package resolve turns the text of a SELECT that an agent wrote into a checked and typed tree.
//
// It accepts only what it knows. Every name is looked up in the caller's own Catalog, which has no
// hidden table or column, so that a hidden one and a missing one get the same answer from the same code.
package resolve

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
)

// Catalog holds the tables that one caller can query.
type Catalog interface {
	// Tables finds the table with a name or, if there is none, those whose names differ from it only in letter case.
	// An empty schema is the default one.
	Tables(schema, name string) []*query.Table
	// Names lists every table, for hints.
	Names() []string
}

// Options are what a statement is resolved against.
type Options struct {
	Catalog Catalog
	// Now is what now() and CURRENT_DATE stand for.
	Now time.Time
	// MaxRows is the most rows that will be read of the result.
	MaxRows int64
	// Lateral says that the engine has lateral subqueries. Without it they are written with arrays.
	Lateral bool
	// BoundsAggregates says that the engine's own SQL limits what an aggregate collects.
	BoundsAggregates bool
}

// Resolved is a statement, with what it takes to make its Template.
type Resolved struct {
	*query.Statement
	resolver *resolver
	work     int
}

// Statement checks a text and gives its tree. Its error is a *fault.Error that names the place, the cause and the way out.
func Statement(text *Text, options Options) (resolved *Resolved, err error) {
	r := newResolver(text, options, map[datum.Type][]string{})
	err = attempt(func() {
		result := r.query(r.parse(), &scope{})
		statement := &query.Statement{Query: r.limited(result.Query), Names: distinctNames(result.names), Params: r.params}
		work := r.work
		r.weigh(statement.Query)
		query.Protect(statement)
		resolved = &Resolved{statement, r, work + r.work}
	})
	return resolved, err
}

func newResolver(text *Text, options Options, enums map[datum.Type][]string) *resolver {
	return &resolver{
		Options: options, text: text,
		depths: map[*query.Source]int{}, places: map[query.Expr]place{}, names: map[node]string{}, enums: enums,
	}
}

// attempt gives the refusal with which some work of a resolver ends, if any.
func attempt(work func()) (err error) {
	defer func() {
		switch problem := recover().(type) {
		case nil:
		case refusal:
			err = problem.Error
		default:
			panic(problem)
		}
	}()
	work()
	return nil
}

// resolver holds the state of one statement. Its methods refuse by a panic, which attempt recovers.
type resolver struct {
	Options
	text *Text
	// at is the byte offset of the node that is being resolved.
	at int32
	// depths says how many queries enclose the one to which each source belongs.
	depths map[*query.Source]int
	// places remembers where a column or a literal was written, and names what a column or subquery is called.
	places map[query.Expr]place
	names  map[node]string
	// enums holds the labels of the enums in the tables that the statement reads.
	enums map[datum.Type][]string
	work  int

	// params holds the value of each parameter, and operands where it comes from.
	params   []*query.Const
	operands []operand
	// literalReads and clockReads record each use of a literal in an expression, and of Now.
	literalReads []*ast.A_Const
	clockReads   int
	// open is that of the Template whose operands are being resolved with the literals of another text.
	open map[int32]int
}

func (r *resolver) now() time.Time {
	r.clockReads++
	return r.Now
}

type place struct {
	at   int32
	name string
}

type refusal struct{ *fault.Error }

// failf refuses the statement, at the node that is being resolved.
func (r *resolver) failf(format string, args ...any) {
	r.fail(fault.New(fault.InvalidArguments, format, args...))
}

// check refuses the statement if there is an error.
func (r *resolver) check(err error) {
	if err != nil {
		r.fail(fault.From(err))
	}
}

func (r *resolver) fail(cause *fault.Error) {
	at := min(int(r.at), len(r.text.source))
	before, after := r.text.source[:at], r.text.source[at:]
	near, _, _ := strings.Cut(after, "\n")
	column := utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:]) + 1
	where := fmt.Sprintf("Line %d, column %d", strings.Count(before, "\n")+1, column)
	if near = strings.TrimSpace(near); near != "" {
		where += fmt.Sprintf(", at `%.30s`", near)
	}
	panic(refusal{fault.New(cause.Code, "%s: %s", where, cause.Message)})
}

// enter moves to a node that knows its place, and gives the function that moves back.
func (r *resolver) enter(at int32) (leave func()) {
	previous := r.at
	if at >= 0 {
		r.at = at
	}
	return func() { r.at = previous }
}

// limited tells the engine how many rows are wanted, so that it can stop early and sort only the first.
func (r *resolver) limited(q query.Query) query.Query {
	switch q := q.(type) {
	case *query.With:
		q.Body = r.limited(q.Body)
		return q
	case *query.Select:
		if !q.Distinct && !q.Grouped {
			if q.Limit == nil || *q.Limit > r.MaxRows {
				q.Limit = &r.MaxRows
			}
			return q
		}
	}
	return r.limited(r.selectAll(q, 0))
}

// distinctNames gives a repeated name the suffix _2, _3 and so on.
func distinctNames(names []string) []string {
	distinct := make([]string, 0, len(names))
	for _, name := range names {
		candidate := name
		for n := 2; slices.Contains(distinct, candidate) || candidate != name && slices.Contains(names, candidate); n++ {
			candidate = name + "_" + strconv.Itoa(n)
		}
		distinct = append(distinct, candidate)
	}
	return distinct
}
