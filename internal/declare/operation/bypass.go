package operation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/authz/shadow"
	"github.com/tranquil/tranquil/internal/declare/document"
	"github.com/tranquil/tranquil/internal/declare/model"
	"github.com/tranquil/tranquil/internal/declare/step"
	"github.com/tranquil/tranquil/internal/lint"
)

// reviewedWrite is a write by an operation whose requests may need a review.
type reviewedWrite struct {
	write
	by *Operation
}

// offer is a write that something makes with no review. what names that thing, and remedy says how to stop it.
type offer struct {
	write
	what, remedy string
}

// Bypasses checks that no other tool, route, operation or hook can make a reviewed write without the review.
type Bypasses struct {
	set      *Set
	reach    *shadow.Reach
	reviewed []reviewedWrite
	// offers are what Check has found.
	offers []offer
}

// Bypasses collects the reviewed writes. Call it after the statements of Go bodies have been added to their operations. It gives
// nil if no operation has a review.
func (s *Set) Bypasses() *Bypasses {
	if !slices.ContainsFunc(s.All, func(op *Operation) bool { return op.review != nil }) {
		return nil
	}
	b := &Bypasses{set: s, reach: s.env.Database.Reach}
	for _, op := range s.All {
		if op.review != nil {
			b.reviewed = append(b.reviewed, b.reviewedBy(op, append(s.writesOf(op.Written, op.Statements), op.review.bodyWrites...)...)...)
		}
	}
	return b
}

// reviewedBy adds to an operation's writes those of the same rows under other names. What its triggers do is not reviewed.
func (b *Bypasses) reviewedBy(op *Operation, writes ...write) (reviewed []reviewedWrite) {
	for _, w := range writes {
		for _, same := range append(b.passedOn(w), w) {
			if same.cause == "" {
				reviewed = append(reviewed, reviewedWrite{same, op})
			}
		}
	}
	return reviewed
}

// bypass finds a write, or one that it sets off, that replaces one of some reviewed writes, and the operation whose review that
// is. The operation is nil if there is none, or if the author has waived the check.
func (b *Bypasses) bypass(w write, reviewed []reviewedWrite) (write, *Operation) {
	for _, made := range append([]write{w}, b.passedOn(w)...) {
		i := slices.IndexFunc(reviewed, func(r reviewedWrite) bool { return made.canReplace(r.write) })
		if i >= 0 && !b.isWaived(made) && (made.cause != "" || !b.isWaived(w)) {
			return made, reviewed[i].by
		}
	}
	return w, nil
}

func (b *Bypasses) isWaived(w write) bool {
	if model := b.waivingModel(w); model != nil {
		return slices.Contains(model.Unguarded, w.table)
	}
	return w.sql != nil && w.sql.Admits(w.table)
}

// waivingModel is the model whose `unguarded` can allow a write. It is nil if that of the write's SQL can.
func (b *Bypasses) waivingModel(w write) *guard.Model {
	model := b.set.env.Database.Guard.Table(w.table)
	if model == nil && w.sql == nil {
		return b.set.env.Database.Guard.Table(w.through)
	}
	return model
}

// Check reports each way around a review that the catalog offers.
func (b *Bypasses) Check(catalog *action.Catalog, models []*model.Model, documents []*document.Document, findings *lint.Findings) {
	for _, m := range models {
		b.checkModel(m, "rest", m.Routes, findings)
		b.checkModel(m, "mcp", m.Tools, findings)
	}
	for _, server := range catalog.Named {
		for _, tool := range server.Tools {
			guarded, method := b.set.env.Database.Guard.Model(tool.Model), guard.Method(tool.Method)
			if guarded != nil && method.Writes() && !guarded.Rules.Of(method).IsNever() {
				w := methodWrite(guarded, method)
				w.pos = tool.Pos
				b.report(fmt.Sprintf("the tool %s of the server %s", tool.Name, server.Name), w, "take the tool off that server", findings)
			}
		}
	}
	for _, doc := range documents {
		if !isOffered(doc, catalog) {
			continue
		}
		usable := slices.DeleteFunc(slices.Clone(doc.Written), func(w step.Write) bool { return w.Model.Rules.Of(w.Method).IsNever() })
		for _, w := range b.set.writesOf(usable, doc.Statements) {
			b.report(fmt.Sprintf("the %s %s", doc.Action.Kind, doc.Action.Name), w, "make it an operation with a review", findings)
		}
	}
	review := "{policy: NAME}"
	if b.set.env.Access.HasOperations() {
		review = "required"
	}
	for _, op := range b.set.All {
		if op.review != nil {
			continue
		}
		writes := b.set.writesOf(op.Written, op.Statements)
		for _, c := range op.messages {
			writes = append(writes, b.set.writesOf(c.written, c.statements)...)
		}
		for _, w := range writes {
			b.report("the operation "+op.ID, w, fmt.Sprintf("add `review: %s` to %s", review, op.ID), findings)
		}
	}
}

// isOffered reports whether any endpoint offers a document. A named server's copy may be renamed, so it is matched by
// position.
func isOffered(doc *document.Document, catalog *action.Catalog) bool {
	return doc.OnMain || doc.Route != nil || slices.ContainsFunc(catalog.Named, func(server *action.Server) bool {
		return slices.ContainsFunc(server.Tools, func(tool *action.Action) bool { return tool.Pos == doc.Action.Pos })
	})
}

// checkModel looks at the methods that a model offers under one key, rest or mcp.
func (b *Bypasses) checkModel(m *model.Model, key string, offered []guard.Method, findings *lint.Findings) {
	var (
		harmless []string
		writes   []write
	)
	for _, method := range offered {
		var bypassed *Operation
		if method.Writes() && !m.Guard.Rules.Of(method).IsNever() {
			writes = append(writes, methodWrite(m.Guard, method))
			_, bypassed = b.bypass(writes[len(writes)-1], b.reviewed)
		}
		if bypassed == nil {
			harmless = append(harmless, string(method))
		}
	}
	what, at, line := "a tool of "+m.Name, m.Pos, fmt.Sprintf("write `methods: [%s]` under mcp", strings.Join(harmless, ", "))
	if key == "rest" {
		what, at = fmt.Sprintf("the route of %s at %s", m.Name, m.REST.Value), m.REST.Pos
		line = fmt.Sprintf("write `rest: {path: %s, methods: [%s]}`", m.REST.Value, strings.Join(harmless, ", "))
	}
	for _, w := range writes {
		w.pos = at
		b.report(what, w, line, findings)
	}
}

func (b *Bypasses) report(what string, w write, remedy string, findings *lint.Findings) {
	b.offers = append(b.offers, offer{w, what, remedy})
	if made, op := b.bypass(w, b.reviewed); op != nil {
		findings.Errorf(cmp.Or(w.pos, op.Tool.Pos), codeAroundReview, "%s", describeBypass(what, made, op)).
			Hintf("%s; if it is meant, %s", remedy, b.waiverFor(made))
	}
}

func describeBypass(what string, w write, op *Operation) string {
	how := "at once"
	if w.through.Name != "" {
		how += " through " + cmp.Or(w.cause, w.through.Name)
	}
	return fmt.Sprintf("%s can %s rows of %s %s, and so goes around the review that the operation %s (%s) needs",
		what, w.method, w.table.Name, how, op.ID, op.Tool.Pos.File)
}

func (b *Bypasses) waiverFor(w write) string {
	name, place := strings.TrimPrefix(w.table.String(), b.set.env.Database.Schema.Default+"."), "beside the SQL"
	if model := b.waivingModel(w); model != nil {
		place = "to the model " + model.Name
	}
	return fmt.Sprintf("add `unguarded: {tables: [%s], reason: <why>}` %s", name, place)
}
