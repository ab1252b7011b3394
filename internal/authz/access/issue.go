package access

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/value"
)

// Issued is the roles that a session holds at one moment.
type Issued struct {
	// Object is null for a session that is not verified.
	Object value.Value
	Tenant string
	// Grants has only roles on operations while the session is unverified. Once it is verified, Grants is empty unless the
	// session's own role can be issued on its object.
	Grants []caller.Holding
}

// Holds reports whether the session is verified and holds its role.
func (i Issued) Holds() bool { return i.Object != nil && len(i.Grants) > 0 }

// Find gives the stored form of an object's key, which is empty if there is no such object. The key decides who the session
// acts for, so it must match exactly, even in a column that ignores case.
func (t *Terms) Find(ctx context.Context, from db.Reader, key value.Value) (string, error) {
	return t.model.find(ctx, from, t.Role.On, key, rule.Equal(t.model.dialect, rule.OneRow(), t.Role.On.Key, key))
}

// IsIssuedAnywhere reports whether the service can issue the role on at least one object.
func (t *Terms) IsIssuedAnywhere(ctx context.Context, from db.Reader, now time.Time) (bool, error) {
	issuing := activeGrants(t.Service.principal(), t.Service.carrying(t.Role.toIssue()), now)
	return predicate.Exists(t.model.lookups().Grants(), predicate.Opaque(issuing.Condition(), false)).Holds(db.AsConnection(ctx), from)
}

// InTenant is true if the session store.SessionRow acts for an object of a tenant.
func (t *Terms) InTenant(ctx context.Context, tenant string) (predicate.Predicate, error) {
	m, object, row := t.model, t.Role.On, rule.OneRow()
	if object.guard.Tenant == nil {
		return predicate.Deny(), nil
	}
	isOfTenant := rule.Equal(m.dialect, row, object.guard.Tenant, value.Text(tenant))
	near, err := m.near(ctx, store.SessionRow, object, isOfTenant)
	isObject := predicate.Opaque(m.isKey(object, row, m.storedKey(object, store.SessionRow)), false)
	return near.And(predicate.Exists(row.From(object.Table.TableName), isObject.And(isOfTenant))), err
}

// On gives what a session for the object with a stored key would hold now. An empty key means an unverified session.
func (t *Terms) On(ctx context.Context, from db.Reader, object string, now time.Time) (Issued, error) {
	session, err := t.model.store.SessionSimulate(ctx, from, t.Role.On.Name, object, t.Join(now))
	if session == nil {
		return Issued{}, err
	}
	return t.IssuedTo(session), nil
}

// IssuedTo gives what a session holds, which must have been read with Join.
func (t *Terms) IssuedTo(session *store.JoinedSession) Issued {
	columns := session.Columns
	s := sessionState{sponsored: columns[0] == value.Int(1)}
	tenant, columns := value.String(columns[1]), columns[2:]
	for level := range t.Role.On.lineage {
		s.objects, columns = append(s.objects, object{level, columns[0], columns[1]}), columns[2:]
	}
	for _, g := range session.Grants {
		if role := t.model.Role(g.Role); role != nil {
			s.service = append(s.service, heldRole{role, g.Object})
		}
	}
	return Issued{Object: t.Role.On.KeyOf(session.Object), Tenant: tenant, Grants: s.issue(t, session.Object != "")}
}

// Join is all that decides a session's roles: whether its service is sponsored, its tenant, the key and
// marking of its object and of each ancestor, and the service's grants on those.
func (t *Terms) Join(now time.Time) store.SessionJoin {
	m, object, row := t.model, t.Role.On, rule.OneRow()
	tenant := db.Raw("NULL")
	if column := object.guard.Tenant; column != nil {
		if tenant = row.Column(column.Name); column.Loose {
			tenant = m.dialect.Verbatim(tenant, column.Type)
		}
	}
	var joins db.Builder
	columns := []db.SQL{m.isSponsored(t.Service, now).Flag(), tenant}
	keys := []db.SQL{db.Raw("''")}
	for _, id := range slices.Sorted(maps.Keys(t.operations)) {
		keys = append(keys, db.Bind(value.Text(id)))
	}
	alias, found := row.Alias(), object.Key.Name
	on := db.Format("? AND ?", m.isKey(object, row, m.storedKey(object, store.SessionRow)), notDeleted(object.guard, row).SQL())
	for level := range object.lineage {
		column := func(name string) db.SQL { return db.Format("?.?", alias, db.Ident(name)) }
		key, marking := m.asText(column(found), level.Table.Column(found)), db.Raw("NULL")
		if level.Key != nil {
			key = m.asText(column(level.Key.Name), level.Key)
			keys = append(keys, key)
		}
		if level.marking != nil {
			marking = column(level.marking.Name)
		}
		columns = append(columns, key, marking)
		joins.Add(db.Format(" LEFT JOIN ? AS ? ON ?", level.Table.SQL(), alias, on))
		if level.Parent != nil {
			parent := db.Ident("up_" + level.Parent.Name)
			on, alias, found = level.joinsParent(alias, parent), parent, level.up.TargetColumns[0]
		}
	}
	grants := activeGrants(t.Service.principal(), t.Service.Ceiling, now)
	return store.SessionJoin{Joins: joins.SQL(), Columns: columns, Grants: grants, Objects: keys}
}

func (r *Resource) joinsParent(alias, parent db.SQL) db.SQL {
	equal := make([]db.SQL, len(r.up.Columns))
	for i, name := range r.up.Columns {
		referring := r.up.Referring(db.Join(".", alias, db.Ident(name)), name)
		equal[i] = db.Format("?.? = ?", parent, db.Ident(r.up.TargetColumns[i]), referring)
	}
	return db.Join(" AND ", equal...)
}

// sessionState is what the database says about one session, from which its roles are worked out.
type sessionState struct {
	sponsored bool
	// objects are the session's object and its ancestors. service holds the service's grants on those.
	objects []object
	service []heldRole
}

type object struct {
	of *Resource
	// key is null if the row is missing.
	key, marking value.Value
}

// heldRole is a role on the object with a stored key. An empty key means the root.
type heldRole struct {
	role *Role
	key  string
}

func (s *sessionState) issue(t *Terms, verified bool) []caller.Holding {
	var roles []heldRole
	if verified {
		roles = s.issueOnObjects(t)
	}
	if !s.sponsored || verified && roles == nil {
		return nil
	}
	for id, role := range t.operations {
		if carry(s.service, role.toIssue(), func(*Resource) string { return id }) {
			roles = append(roles, heldRole{role, id})
		}
	}
	holdings := make([]caller.Holding, 0, len(roles))
	for _, h := range roles {
		holding, ok := h.role.holding(h.key)
		if !ok || holding.Root != h.role.On.isRoot() { // an object whose key is the empty text is not the root
			return nil
		}
		holdings = append(holdings, holding)
	}
	return holdings
}

// issueOnObjects gives the session's own role, with the ancestor roles that the service can issue. It gives none if the own
// role cannot be issued, or if the roles do not pass the marking of every object.
func (s *sessionState) issueOnObjects(t *Terms) []heldRole {
	if slices.ContainsFunc(s.objects, func(o object) bool { return o.key == nil }) || !s.issues(t.Role) {
		return nil
	}
	roles := []heldRole{{t.Role, s.keyOf(t.Role.On)}}
	for _, role := range t.ancestors {
		if s.issues(role) {
			roles = append(roles, heldRole{role, s.keyOf(role.On)})
		}
	}
	for _, o := range s.objects {
		if o.marking != nil && !carry(roles, permission{o.of, "pass." + value.String(o.marking)}, s.keyOf) {
			return nil
		}
	}
	return roles
}

// issues reports whether the service may issue a role on these objects. It must pass each tenant, but need not pass
// markings.
func (s *sessionState) issues(role *Role) bool {
	for level := range role.On.lineage {
		if level.Tenant && !carry(s.service, level.pass(), s.keyOf) {
			return false
		}
	}
	return carry(s.service, role.toIssue(), s.keyOf)
}

// carry reports whether one of some roles gives a permission on the object whose key keyOf gives.
func carry(roles []heldRole, p permission, keyOf func(*Resource) string) bool {
	return slices.ContainsFunc(roles, func(h heldRole) bool {
		return h.role.carries[p] && (h.key == "" || h.role.On.Contains(p.on) && h.key == keyOf(h.role.On))
	})
}

func (s *sessionState) keyOf(r *Resource) string {
	for _, o := range s.objects {
		if o.of == r {
			return value.String(o.key)
		}
	}
	return ""
}
