package access

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/value"
)

// maxSubjectBytes keeps a principal short enough for an index.
const maxSubjectBytes = 512

// Grant gives a principal a role on an object.
type Grant struct {
	// Principal is "user:ID" or "service:NAME".
	Principal string
	Role      string
	// Object is a key, or empty for the root.
	Object string
	// ExpiresAt is zero for a grant with no end.
	ExpiresAt time.Time
}

func (g Grant) details() []slog.Attr {
	details := []slog.Attr{slog.String("principal", g.Principal), slog.String("role", g.Role), slog.String("object", g.Object)}
	if !g.ExpiresAt.IsZero() {
		details = append(details, slog.Time("expiresAt", g.ExpiresAt))
	}
	return details
}

func invalid(field, format string, args ...any) error {
	return fault.Invalid(fault.Field{Name: field, Message: fmt.Sprintf(format, args...)})
}

func (m *Model) unknownRole(name string) error {
	return invalid("role", "there is no role %q (%s)", name, lint.Suggestion(name, roleNames(m.roles)))
}

// AddGrant makes or renews a grant. A ttl of zero means as long as the role allows. by must hold the role's grant permission
// on the object, or be nil for the app's operator.
func (m *Model) AddGrant(ctx context.Context, by *caller.Caller, g Grant, ttl time.Duration) (Grant, error) {
	return m.addGrant(ctx, &action.Call{Caller: by}, g, ttl)
}

func (m *Model) addGrant(ctx context.Context, call *action.Call, g Grant, ttl time.Duration) (Grant, error) {
	by := call.Caller
	role := m.Role(g.Role)
	if role == nil {
		return g, m.unknownRole(g.Role)
	}
	now, asked := time.Now().UTC().Truncate(time.Millisecond), g.Object
	resource := rootName
	if asked != "" {
		resource = role.On.Name
	}
	if g.ExpiresAt = (time.Time{}); role.Limit(ttl) != 0 {
		g.ExpiresAt = now.Add(role.Limit(ttl))
	}
	err := m.env.Engine.Write(ctx, func(tx db.Tx) (err error) {
		if g.Object, err = m.grantable(ctx, tx, by, role, asked); err != nil {
			return err
		}
		if err := m.checkPrincipal(g.Principal, role); err != nil {
			return err
		}
		stored := store.Grant{Principal: g.Principal, Role: g.Role, Object: g.Object, GrantedAt: now, ExpiresAt: g.ExpiresAt}
		if err := m.store.GrantUpsert(ctx, tx, resource, stored); err != nil {
			return err
		}
		return call.Record(ctx, tx, value.AppendJSON(nil, g.value()))
	})
	if err == nil {
		m.Audit(ctx, "grant.add", by, g.details()...)
	}
	return g, err
}

func (m *Model) checkPrincipal(principal string, role *Role) error {
	if name, isService := strings.CutPrefix(principal, servicePrefix); isService {
		switch service := m.Service(name); {
		case service == nil:
			return invalid("principal", "there is no service %q (%s)", name, lint.Suggestion(name, m.decl.Services.Keys()))
		case !slices.Contains(service.Ceiling, role):
			beyond := fault.Denied("the ceiling of " + name)
			beyond.Message = fmt.Sprintf("%s is beyond the ceiling of %s, which is [%s].", role.Name,
				name, strings.Join(roleNames(service.Ceiling), ", "))
			return beyond
		}
		return nil
	}
	subject, isUser := strings.CutPrefix(principal, userPrefix)
	if !isUser || subject == "" || len(subject) > maxSubjectBytes || !utf8.ValidString(subject) ||
		strings.ContainsFunc(subject, unicode.IsControl) {
		return invalid("principal", "must be user:ID or service:NAME, in at most %d bytes of plain text", maxSubjectBytes)
	}
	if trimmed := strings.TrimSpace(subject); trimmed != subject {
		return invalid("principal", "has a space around its ID, and so would match nobody; write %s", userPrefix+trimmed)
	}
	return nil
}

// grantable checks that by may grant a role on the object with a key, and gives that key as it is stored. A missing object
// gets the same error as a forbidden one, so that a caller cannot probe for objects.
func (m *Model) grantable(ctx context.Context, from db.Reader, by *caller.Caller, role *Role, key string) (string, error) {
	denied, allowed := fault.Denied(role.toGrant().String()), predicate.Allow()
	switch {
	case key == "" && (by == nil || m.holdsEverywhere(by, role.toGrant())):
		return "", nil
	case key == "":
		return "", denied
	case role.On.isRoot():
		return "", invalid("object", "must be left out, since %s is granted on the root", role.Name)
	case by != nil:
		allowed = m.onObject(by, role.toGrant(), value.Text(key))
	}
	switch object, err := m.find(ctx, from, role.On, value.Text(key), allowed); {
	case object != "" || err != nil:
		return object, err
	case by != nil:
		return "", denied
	default:
		return "", fault.New(fault.NotFound, "There is no %s with the key %q.", role.On.Name, key)
	}
}

// RevokeGrant removes a grant. It needs the same permission as AddGrant. The operator can also remove a grant whose role or
// object no longer exists.
func (m *Model) RevokeGrant(ctx context.Context, by *caller.Caller, g Grant) error {
	return m.revokeGrant(ctx, &action.Call{Caller: by}, g)
}

func (m *Model) revokeGrant(ctx context.Context, call *action.Call, g Grant) error {
	by, role, asked := call.Caller, m.Role(g.Role), g.Object
	if role == nil && by != nil {
		return m.unknownRole(g.Role)
	}
	err := m.env.Engine.Write(ctx, func(tx db.Tx) error {
		if role != nil {
			if object, err := m.grantable(ctx, tx, by, role, asked); err == nil {
				g.Object = object
			} else if by != nil || !fault.Is(err, fault.NotFound) {
				return err
			}
		}
		removed, err := m.store.GrantDelete(ctx, tx, g.Principal, g.Role, g.Object)
		if err != nil {
			return err
		} else if !removed {
			return fault.New(fault.NotFound, "%s has no grant of %s on %s.", g.Principal, g.Role, g.Place())
		}
		return call.Record(ctx, tx, []byte("{}"))
	})
	if err == nil {
		m.Audit(ctx, "grant.revoke", by, g.details()...)
	}
	return err
}

// Place describes the object of a grant in a message, such as "store 1".
func (g Grant) Place() string {
	if g.Object == "" {
		return "the root"
	}
	resource, _, _ := strings.Cut(g.Role, ":")
	return resource + " " + g.Object
}

// EachGrant calls each, in order, for the active grants that by may manage and that match every non-empty field of like. It
// skips the first skip of them. each may return db.Stop.
func (m *Model) EachGrant(ctx context.Context, by *caller.Caller, like Grant, skip int64, each func(Grant) error) error {
	now := time.Now()
	managed := m.managedBy(by)
	if by != nil && like.Principal == "" { // or else the principal's index finds them
		near, err := m.grantsNear(ctx, by)
		if err != nil {
			return err
		}
		managed = near.And(managed)
	}
	filter := store.GrantFilter{Principal: like.Principal, Role: like.Role, Object: like.Object, Now: now, Where: managed.SQL()}
	return m.store.GrantsEach(ctx, filter, func(stored store.Grant) error {
		g := Grant{Principal: stored.Principal, Role: stored.Role, Object: stored.Object, ExpiresAt: stored.ExpiresAt}
		if role := m.Role(g.Role); role != nil && role.MaxDuration != 0 {
			if last := stored.GrantedAt.Add(role.MaxDuration); !last.After(now) {
				return nil
			} else if g.ExpiresAt.IsZero() || last.Before(g.ExpiresAt) {
				g.ExpiresAt = last
			}
		}
		if skip--; skip >= 0 {
			return nil
		}
		return each(g)
	})
}

// managedBy is true if a caller could add or revoke the grant store.GrantRow.
func (m *Model) managedBy(by *caller.Caller) predicate.Predicate {
	if by == nil {
		return predicate.Allow()
	}
	isOnObject := predicate.Raw(db.Format("? <> ''", store.GrantRow.Object()))
	isOnRoot := predicate.Raw(db.Format("? = ''", store.GrantRow.Object()))
	managed := predicate.Deny()
	for _, role := range m.roles {
		onObject := isOnObject.And(m.onStored(by, role.toGrant(), store.GrantRow.ObjectOf(role.On.Name)))
		onRoot := isOnRoot.And(predicate.If(m.holdsEverywhere(by, role.toGrant())))
		managed = managed.Or(predicate.Raw(store.GrantHasRole(role.Name)).And(onObject.Or(onRoot)))
	}
	return managed
}
