package access

import (
	"context"
	"slices"
	"strings"

	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/value"
)

// Can compiles can(). In a model's rule, its argument is a permission of the row's resource, or "resource:permission" for an
// ancestor. Elsewhere it must be the latter, and is checked against grants on the root.
func (m *Model) Can(text lint.Text, table *db.Table, findings *lint.Findings) rule.Check {
	var of *Resource
	if table != nil {
		of = m.ResourceOf(table.TableName)
	}
	on, name := of, text
	if strings.Contains(text.Value, ":") {
		if on, name = m.split(text, "permission", findings); on == nil {
			return nil
		}
	}
	p := permission{on, name.Value}
	switch {
	case on == nil && table == nil:
		findings.Errorf(text.Pos, codeMisplacedCan, "there is no row here of which to ask can('%s')", text.Value).
			Hintf("write can('RESOURCE:%s'), which a grant on the root satisfies", text.Value)
	case on == nil:
		findings.Errorf(text.Pos, codeMisplacedCan, "the rows of %s are the objects of no resource", table.Name).
			Hintf("add `resource: NAME` to the model")
	case !slices.Contains(on.permissions, name.Value):
		on.reportUnknown(name, findings)
	case table == nil || on.Table == nil && (on.isRoot() || on.Name == OperationResource):
		return func(who *caller.Caller, _ rule.Row) predicate.Predicate {
			return predicate.If(m.holdsEverywhere(who, p))
		}
	case !on.Contains(of):
		findings.Errorf(text.Pos, codeMisplacedCan, "no %s is at or above a row of %s", on.Name, table.Name)
	case !of.isLinked():
		return func(*caller.Caller, rule.Row) predicate.Predicate { return predicate.Deny() } // the error is already reported
	default:
		return func(who *caller.Caller, row rule.Row) predicate.Predicate {
			return m.holds(who, m.needOf(who, p), of, row)
		}
	}
	return nil
}

// holdsEverywhere reports whether the caller's grants on the root carry a permission, and also the pass permission of each
// tenant resource at or above the permission's own.
func (m *Model) holdsEverywhere(who *caller.Caller, p permission) bool {
	for level := range p.on.lineage {
		if level.Tenant && (who.Session != nil || !m.needOf(who, level.pass()).root) {
			return false
		}
	}
	return m.needOf(who, p).root
}

// Sees reports whether an object exists and the caller holds `see` on it. It does not say which of the two failed, so that a
// missing object and a hidden one get the same refusal.
func (m *Model) Sees(ctx context.Context, from db.Reader, who *caller.Caller, r *Resource, key value.Value) (bool, error) {
	object, err := m.find(ctx, from, r, key, m.onObject(who, permission{r, "see"}, key))
	return object != "", err
}

// onObject holds where the caller has a permission on the object with a key.
func (m *Model) onObject(who *caller.Caller, p permission, key value.Value) predicate.Predicate {
	if p.on.Name == OperationResource {
		return m.OnOperation(who, p.name, value.String(key))
	}
	return m.onRow(who, p, rule.OneRow())
}

// onRow is can() outside a model's rules. The guard adds no tenancy filter there, so it adds its own.
func (m *Model) onRow(who *caller.Caller, p permission, row rule.Row) predicate.Predicate {
	model := p.on.guard
	if model == nil {
		return predicate.Deny()
	}
	holds := m.holds(who, m.needOf(who, p), p.on, row)
	if model.Tenant != nil {
		return holds.And(rule.Equal(m.dialect, row, model.Tenant, value.TextOrNull(who.Tenant)))
	}
	return holds
}

// onStored holds where a caller has a permission on the object whose key is stored as text, as in the table of grants.
func (m *Model) onStored(who *caller.Caller, p permission, text db.SQL) predicate.Predicate {
	r, row := p.on, rule.OneRow()
	if r.Name == OperationResource {
		return m.needOf(who, p).on(r, text)
	}
	holds := m.onRow(who, p, row)
	if holds.IsDeny() || r.Key == nil {
		return predicate.Deny()
	}
	isObject := predicate.Opaque(m.isKey(r, row, m.dialect.FromText(text, r.Key)), false)
	return predicate.Exists(row.From(r.Table.TableName), isObject.And(holds).And(notDeleted(r.guard, row)))
}

// OnOperation holds if a caller has operation:verb on the operation with an id. It runs no query: a gate can refuse if the
// result IsDeny, and Holds decides the rest. A session may never preview or review.
func (m *Model) OnOperation(who *caller.Caller, verb, id string) predicate.Predicate {
	held := m.operationNeed(who, verb)
	at := held.at(m.Resource(OperationResource))
	if held.root || slices.Contains(at.keys, value.Value(value.Text(id))) {
		return predicate.Allow()
	}
	return held.inTable(at, db.Bind(value.Text(id)), false)
}

func (m *Model) operationNeed(who *caller.Caller, verb string) need {
	operation := m.Resource(OperationResource)
	if operation == nil || who.Session != nil && (verb == "preview" || verb == "review") {
		return need{}
	}
	return m.needOf(who, permission{operation, verb})
}
