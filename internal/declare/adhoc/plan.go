package adhoc

import (
	"context"
	"reflect"
	"slices"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db/printer"
	"github.com/tranquil/tranquil/internal/sql/datum"
	"github.com/tranquil/tranquil/internal/sql/query"
	"github.com/tranquil/tranquil/internal/sql/resolve"
)

// The bounds on what is kept between calls.
const (
	keptVerdicts  = 512
	keptShapes    = 256
	plansPerShape = 4
	// longestKept is in bytes, for an agent's text and for a printed one.
	longestKept = 16 << 10
)

// planKey has the caller only so that the speed of a call cannot tell what others have asked. A plan would be right for anyone.
type planKey struct {
	who   callerKey
	shape string
}

// plan is a statement that has passed both barriers, without its parameters and the guard's values.
type plan struct {
	heading
	lookups  []lookup
	resolved *resolve.Template
	printed  *printer.Template
}

// heading names and types the columns of a statement's result, and names the tables that it reads.
type heading struct {
	names, tables []string
	types         []datum.Type
}

// compiled is an agent's statement as it will run for one caller.
type compiled struct {
	heading
	printed *printer.Statement
}

// compile gives the same whether or not it finds a plan. With an error of the second barrier it still gives the heading.
func (s *service) compile(ctx context.Context, text *resolve.Text, who *caller.Caller) (compiled, error) {
	c, key := s.catalogOf(who), planKey{keyOf(who), text.Shape}
	plans, _ := s.plans.Get(key)
	for _, p := range plans {
		if printed := p.fill(text, c); printed != nil {
			return compiled{p.heading, printed}, nil
		}
	}

	dialect, asked := s.engine.Dialect(), &recorder{catalog: c}
	statement, err := resolve.Statement(text, resolve.Options{
		Catalog: asked, Now: who.Now, MaxRows: int64(s.limits.Rows) + 1, Lateral: dialect.Query().HasLateral(),
		BoundsAggregates: dialect.Query().Emulator() != nil,
	})
	if err != nil {
		return compiled{}, err
	}
	made := compiled{heading: heading{names: statement.Names, types: statement.Query.Types()}}
	if made.printed, err = printer.Print(statement.Statement, dialect, c.guarded); err != nil {
		return compiled{}, err
	}
	for _, scan := range statement.Scans {
		if !slices.Contains(made.tables, scan.Table.Name) {
			made.tables = append(made.tables, scan.Table.Name)
		}
	}
	if err := s.clear(ctx, statement.Statement, c, made.printed.Text); err != nil {
		return compiled{heading: made.heading}, err
	}
	if template := statement.Template(); template != nil && max(len(text.Shape), len(made.printed.Text)) <= longestKept {
		newest := &plan{made.heading, asked.lookups, template, made.printed.Template}
		s.plans.Add(key, append([]*plan{newest}, plans[:min(len(plans), plansPerShape-1)]...))
	}
	return made, nil
}

// fill is nil unless the plan is what compiling a text would give: the text differs only in its parameters, and the caller
// finds the same tables under the same names, with the same SQL of the guard. The rules are asked anew for that.
func (p *plan) fill(text *resolve.Text, c *catalog) *printer.Statement {
	params, fits := p.resolved.Params(text, c.who.Now)
	if !fits {
		return nil
	}
	for _, l := range p.lookups {
		found := c.Tables(l.schema, l.name)
		if len(found) != 1 || !reflect.DeepEqual(found[0], l.table) {
			return nil
		}
		c.relations[l.table] = c.relations[found[0]]
	}
	return p.printed.Fill(params, c.guarded)
}

// lookup is a name that a statement used, with the one table that it meant.
type lookup struct {
	schema, name string
	table        *query.Table
}

// recorder is a catalog that notes what it is asked.
type recorder struct {
	*catalog
	lookups []lookup
}

// Tables implements resolve.Catalog.
func (r *recorder) Tables(schema, name string) []*query.Table {
	found := r.catalog.Tables(schema, name)
	if len(found) == 1 { // otherwise the statement is refused
		r.lookups = append(r.lookups, lookup{schema, name, found[0]})
	}
	return found
}
