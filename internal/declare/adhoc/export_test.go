package adhoc

import (
	"context"
	"fmt"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/db/printer"
	"github.com/tranquil/tranquil/internal/declare/model"
	"github.com/tranquil/tranquil/internal/sql/resolve"
)

// Twins compiles each text twice: with the plans of all earlier texts, and with none.
type Twins struct {
	warm, cold *service
	// seen holds the templates that the warm twin has used, and Reused counts the times that it used one again.
	seen   map[*printer.Template]bool
	Reused int
}

func NewTwins(engine db.Engine, schema *db.Schema, models []*model.Model) *Twins {
	t := &Twins{seen: map[*printer.Template]bool{}}
	for _, s := range []**service{&t.warm, &t.cold} {
		*s = newService(engine, schema, models, action.Limits{Rows: 1000})
	}
	t.cold.cleared = t.warm.cleared
	return t
}

// Compile describes all that each twin made of a text.
func (t *Twins) Compile(ctx context.Context, text string, who *caller.Caller) (warm, cold string, err error) {
	describe := func(c compiled, err error) string {
		if err != nil {
			return fmt.Sprint(c.heading, err)
		}
		described := fmt.Sprint(c.heading, c.printed.Text)
		for _, arg := range c.printed.Args {
			described += fmt.Sprintf(" %T %[1]v %v", arg.Value, arg.Type.Kind)
		}
		return described
	}
	t.cold.plans.Purge()
	cold = describe(t.cold.compile(ctx, resolve.Read(text), who))
	made, err := t.warm.compile(ctx, resolve.Read(text), who)
	if err == nil {
		if t.seen[made.printed.Template] {
			t.Reused++
		} else if len(t.seen) > keptShapes { // a fuzzer would keep them all
			clear(t.seen)
		}
		t.seen[made.printed.Template] = true
	}
	return describe(made, err), cold, err
}
