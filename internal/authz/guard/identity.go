package guard

import (
	"fmt"

	"github.com/tranquil/tranquil/internal/authz/predicate"
	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

// setIdentities gives a new row the caller's subject as its owner, and the caller's tenant.
func (w *write) setIdentities() error {
	if err := w.setIdentity(w.Model.Owner, subjectOf(w.Caller)); err != nil {
		return err
	}
	return w.setIdentity(w.Model.Tenant, value.TextOrNull(w.Caller.Tenant))
}

func subjectOf(who *caller.Caller) value.Value {
	if who.User == nil {
		return nil
	}
	return value.TextOrNull(who.User.Subject)
}

// setIdentity writes null for a caller who has no such identity, so that the column's default cannot give the row to someone else.
func (w *write) setIdentity(column *db.Column, identity value.Value) error {
	if column == nil {
		return nil
	}
	if _, given := w.Values.Lookup(column.Name); given || w.By == AsApp && identity == nil {
		return nil
	}
	v, fits := rule.Identity(w.Model.dialect, identity, column)
	if !fits && (identity != nil || column.NotNull) {
		return w.misfit(column)
	}
	w.Values.Set(column.Name, v)
	return nil
}

// isRespelled reports whether a column would store an identity as a different one, as an integer column stores "07" as 7.
func (w *write) isRespelled(identity value.Value, column *db.Column) bool {
	_, fits := rule.Identity(w.Model.dialect, identity, column)
	kind := column.Type.Kind
	return !fits && value.KindOf(identity) == value.KindText && (kind == value.KindInt || kind == value.KindUUID)
}

func (w *write) misfit(column *db.Column) error {
	missing := fmt.Sprintf("%s: an identity that fits the column %s exactly", w.Model.Name, column.Name)
	return fault.Denied(missing).OrSignIn(w.Caller.IsAnonymous())
}

// ownerClauses returns a clause that checks the stored owner, if its column could alter the subject by dropping trailing spaces
// or by reading it as a number. The tenancy clause already does that for the tenant column.
func (w *write) ownerClauses() []clause {
	m, subject := w.Model, subjectOf(w.Caller)
	isStamped := w.Method == Create && m.Owner != nil && subject != nil && w.Values.Get(m.Owner.Name) == subject
	if !isStamped || !m.Owner.Loose && m.Owner.MaxLength == 0 {
		return nil
	}
	isOwner := func(_ *caller.Caller, row rule.Row) predicate.Predicate {
		return rule.Equal(m.dialect, row, m.Owner, subject)
	}
	return []clause{{source: "owner", rule: rule.FromCheck("a subject that fits the column exactly", isOwner), as: w.Caller}}
}
