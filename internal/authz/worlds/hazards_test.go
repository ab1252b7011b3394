package worlds

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
)

// hazard is something that was drawn into a world, and for which lint may refuse its app. An app that
// loads with a hazard must still give the right answers.
type hazard struct {
	// finding matches the errors that it may cause.
	finding *regexp.Regexp
	// mend changes the app as its author would, and leaves the schema as it is.
	mend func()
}

// install creates a world's tables and rows, and gives an app for it that loads. Each error that lint
// finds must come from one of the world's hazards, which is then mended.
func (d dice) install(t *testing.T, database *dbtest.Database, w *world) apptest.Files {
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(w.schema())
		}
	})
	database.Script(w.schema())
	database.Script(w.script())
	for hazards := d.hazards(w); len(hazards) > 0; {
		findings := where(strings.Split(apptest.Lint(t, database, w.files()), "\n"), func(line string) bool {
			return strings.Contains(line, ": error ")
		})
		var left []hazard
		for _, h := range hazards {
			if i := slices.IndexFunc(findings, h.finding.MatchString); i >= 0 {
				t.Log("mending ", findings[i])
				h.mend()
			} else {
				left = append(left, h)
			}
		}
		if len(left) == len(hazards) {
			break
		}
		hazards = left
	}
	return w.files()
}

func (d dice) hazards(w *world) (hazards []hazard) {
	add := func(file, code, about string, mend func()) {
		hazards = append(hazards, hazard{regexp.MustCompile(`^` + file + `\.yml:\d+:\d+: error TQL-(` + code + `) ` + about), mend})
	}
	for _, t := range w.tables() {
		model := "models/" + t.name
		for _, method := range writeMethods {
			if t.setsOff(t.eventOf(method)) {
				add(model, "MODEL-1013|RLS-1005", method, func() { delete(t.writes, method) })
			}
		}
		if w.hasVirtualColumns {
			add(model, "MODEL-1031", "delete makes a foreign key", func() { delete(t.writes, "delete") })
		}
		if t.history && (t.secured || t.storage == partitioned || t == w.tasks) {
			add(`models/\w+`, "HIST-1002|HIST-1003", "("+t.name+" can|.* rows of "+t.name+" )", func() { t.history = false })
		}
		if strings.Contains(t.filter.text, "row.per") {
			add(model, "MODEL-1031", "", func() { t.filter = condition{} })
		}
		if t.checked && t.defaults["cost"] != nil {
			add(model, "MODEL-1032", "", func() { delete(t.writes, "create") })
		}
		if t.vacancy != nil {
			add("mcp/"+t.commandName("create"), "GUARD-1012", "", func() {
				if t.vacancy.scope = pick(d, "guarded", "unguarded"); t.secured {
					t.vacancy.scope = "guarded"
				}
			})
		}
	}
	if w.tasks.storage == inherited {
		add("mcp/own", "GUARD-1005", "", func() { w.drop("own") })
	}
	for _, c := range w.casts {
		add(`\S+`, "GUARD-1004", "a cast may call "+c.function+" ", func() { c.mend(w) })
	}
	if m := w.mirror; m != nil { // a view also has no references for a copied rule to follow
		add("models/mirror", "MODEL-1013|MODEL-1017|MODEL-1031|MODEL-1032|RULE-1005", "", func() {
			m.loosen, m.writes, m.unguarded, m.unmodelled = nil, false, true, m.unmodelled || d.oneIn(2)
		})
		add("models/"+m.of.name, "MODEL-1013|MODEL-1017", ".* "+m.name+" ", func() { m.unmodelled = true })
	}
	return hazards
}

func (w *world) drop(name string) {
	w.statements = where(w.statements, func(s statement) bool { return s.name != name })
}
