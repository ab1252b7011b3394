package access

import (
	"context"
	"strconv"

	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/value"
)

// maxNear is the most objects from which a search for grants or sessions starts.
const maxNear = 1000

func isOn(stored store.Alias, r *Resource) predicate.Predicate {
	return predicate.Opaque(stored.IsOn(r.Name), false)
}

// near holds at least for the grants or sessions whose objects pass a test. If those objects are few it lists them for an index,
// so that a small tenant's rows are not sought among all the others'. Otherwise it is Allow.
func (m *Model) near(ctx context.Context, stored store.Alias, r *Resource, passes predicate.Predicate) (predicate.Predicate, error) {
	if passes.IsAllow() || passes.IsDeny() {
		return passes, nil
	}
	var row rule.Row
	query := db.Format("SELECT ? ? LIMIT "+strconv.Itoa(maxNear+1),
		m.asText(row.Column(r.Key.Name), r.Key), passes.Clause(row.From(r.Table.TableName)))
	var keys value.List
	err := m.env.Engine.Query(db.AsConnection(ctx), query, func(found db.Row) error {
		keys = append(keys, value.Text(value.String(found.Value(0))))
		return nil
	})
	if len(keys) > maxNear {
		return predicate.Allow(), err
	}
	return isOn(stored, r).And(predicate.In(m.dialect, stored.Object(), value.KindText.Type(), keys)), err
}

// grantsNear is near for the grants that a caller may manage.
func (m *Model) grantsNear(ctx context.Context, by *caller.Caller) (predicate.Predicate, error) {
	var found, onRoot predicate.Predicate
	for _, r := range m.resources {
		var manages predicate.Predicate
		for _, role := range m.roles {
			if role.On != r {
				continue
			}
			if m.holdsEverywhere(by, role.toGrant()) {
				onRoot = isOn(store.GrantRow, m.root)
			}
			if r.Key != nil {
				manages = manages.Or(m.onRow(by, role.toGrant(), rule.Row{}))
			} else if r.Name == OperationResource && !m.needOf(by, role.toGrant()).isUnmet() {
				found = found.Or(isOn(store.GrantRow, r))
			}
		}
		near, err := m.near(ctx, store.GrantRow, r, manages)
		if found = found.Or(near); err != nil || found.IsAllow() {
			return found, err
		}
	}
	return found.Or(onRoot), nil
}
