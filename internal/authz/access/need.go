package access

import (
	"slices"
	"time"

	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/value"
)

// need is a permission that a rule requires, with the objects on which the caller holds it. A resource on which the caller
// holds nothing has no place, and so adds no SQL.
type need struct {
	permission
	root   bool
	places []place

	model     *Model
	principal string
	now       time.Time
}

// place is the objects of one resource on which a permission is held.
type place struct {
	on   *Resource
	keys value.List
	// roles are those held on too many objects to list in keys. Their objects are looked up in the table of grants.
	roles []*Role
}

func (m *Model) needOf(who *caller.Caller, p permission) need {
	return m.needAmong(who.Grants, principalOf(who), who.Now, p)
}

func (m *Model) needAmong(holdings []caller.Holding, principal string, now time.Time, p permission) need {
	n := need{permission: p, model: m, principal: principal, now: now}
	for _, holding := range holdings {
		switch role := m.byRole[holding.Role]; {
		case role == nil || !role.carries[p]:
		case holding.Root:
			n.root, n.places = true, nil
			return n
		case role.On.Contains(p.on) && !role.On.isRoot():
			n.add(role, holding.Key)
		}
	}
	return n
}

func (n *need) add(role *Role, key value.Value) {
	i := slices.IndexFunc(n.places, func(at place) bool { return at.on == role.On })
	if i < 0 {
		i, n.places = len(n.places), append(n.places, place{on: role.On})
	}
	if at := &n.places[i]; key == nil {
		at.roles = append(at.roles, role)
	} else {
		at.keys = append(at.keys, key)
	}
}

func (n need) isUnmet() bool { return !n.root && len(n.places) == 0 }

func (n need) at(r *Resource) place {
	for _, at := range n.places {
		if at.on == r {
			return at
		}
	}
	return place{}
}

func (n need) isHeldAbove(r *Resource) bool {
	return slices.ContainsFunc(n.places, func(at place) bool { return at.on != r && at.on.Contains(r) })
}

// on holds where an expression gives the key of an object of r on which the need is met.
func (n need) on(r *Resource, key db.SQL) predicate.Predicate {
	if n.root {
		return predicate.Allow()
	}
	at, keyType := n.at(r), value.KindText.Type()
	if r.Key != nil {
		keyType = r.Key.Type
	}
	holds := n.model.among(key, keyType, at.keys).Or(n.inTable(at, key, false))
	if r.Key == nil || !r.Key.Loose {
		return holds
	}
	// The key's collation is loose, so add an exact test. The first one stays because an index can answer it.
	exact := n.model.dialect.Verbatim(key, keyType)
	return holds.And(n.model.among(exact, value.KindText.Type(), at.keys).Or(n.inTable(at, exact, true)))
}

// onColumn is on for a column of a row. In a scan, the plan is to start from the objects that are listed.
func (n need) onColumn(r *Resource, row rule.Row, name string) predicate.Predicate {
	column := row.Column(name)
	holds := n.on(r, column)
	if !row.IsScanned() || len(n.at(r).roles) > 0 {
		return holds
	}
	return predicate.Leading(n.model.dialect, column, holds)
}

// among tests a key against a list. It binds a few keys one by one, because a planner that knows their number can reuse its
// plan, whereas it plans a bound list anew for each call.
func (m *Model) among(key db.SQL, keyType value.Type, keys value.List) predicate.Predicate {
	const few = 8
	if len(keys) > few {
		return predicate.In(m.dialect, key, keyType, keys)
	}
	return predicate.OneOf(key, keyType, keys)
}

// inTable looks a key up in the table of grants. It casts the grant's key and not the row's, so that the row's index is usable.
func (n need) inTable(at place, key db.SQL, verbatim bool) predicate.Predicate {
	if len(at.roles) == 0 {
		return predicate.Deny()
	}
	stored := n.model.storedKey(at.on, store.GrantRow)
	if verbatim {
		stored = n.model.dialect.Verbatim(stored, at.on.Key.Type)
	}
	return predicate.InSelect(key, predicate.Select{
		Columns: stored,
		From:    n.model.lookups().Grants(),
		Where:   predicate.Opaque(activeGrants(n.principal, at.roles, n.now).Condition(), false),
	})
}

// storedKey converts the object of a grant or a session to a key of r. It is null for the object of another resource.
func (m *Model) storedKey(r *Resource, row store.Alias) db.SQL {
	object := row.ObjectOf(r.Name)
	if r.Key == nil {
		return object
	}
	return m.dialect.FromText(object, r.Key)
}

// isKey holds where a row of r has exactly the key that storedKey or FromText has read.
func (m *Model) isKey(r *Resource, row rule.Row, stored db.SQL) db.SQL {
	key := row.Column(r.Key.Name)
	if !r.Key.Loose {
		return db.Format("? = ?", key, stored)
	}
	return db.Format("? = ? AND ? = ?", key, stored, m.dialect.Verbatim(key, r.Key.Type), m.dialect.Verbatim(stored, r.Key.Type))
}

// here holds where the need is met on a row itself.
func (n need) here(r *Resource, row rule.Row) predicate.Predicate {
	if r.Key == nil {
		return predicate.If(n.root)
	}
	return n.onColumn(r, row, r.Key.Name)
}

// above holds where the need is met on an ancestor of a row.
func (n need) above(r *Resource, row rule.Row) predicate.Predicate {
	switch {
	case !n.isHeldAbove(r):
		return predicate.Deny()
	case r.holdsParentKey() && !n.isHeldAbove(r.Parent):
		return n.onColumn(r.Parent, row, r.up.Columns[0])
	default:
		return row.Through(r.up, func(parent rule.Row) predicate.Predicate { return n.met(r.Parent, parent) })
	}
}

// met holds where the need is met on a row or above it.
func (n need) met(r *Resource, row rule.Row) predicate.Predicate {
	here, above := n.here(r, row), n.above(r, row)
	if !row.IsScanned() || here.IsAllow() || here.IsDeny() || above.IsDeny() {
		return here.Or(above)
	}
	// No planner uses an index under an OR of subqueries.
	key, from := row.Column(r.Key.Name), row.From(r.Table.TableName)
	where := func(p predicate.Predicate) predicate.Select {
		return predicate.Select{Columns: key, From: from, Where: p}
	}
	return predicate.InSelect(key, where(here), where(above))
}

// holdsParentKey reports whether one column of a row holds its parent's key, byte for byte.
func (r *Resource) holdsParentKey() bool {
	return r.Parent.Key != nil && slices.Equal(r.up.TargetColumns, []string{r.Parent.Key.Name}) &&
		!r.Parent.Key.Loose && !r.Table.Column(r.up.Columns[0]).Loose
}
