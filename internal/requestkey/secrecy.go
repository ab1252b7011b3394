package requestkey

import (
	"time"

	"github.com/tranquil/tranquil/internal/authz/guard"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/value"
)

// rightsOf is a digest of everything that rules can ask about a caller, except the claims that change when a token is
// renewed.
func rightsOf(who *caller.Caller) string {
	rights := value.List{value.Text(who.Via)}
	if user := who.User; user != nil {
		rights = append(rights, value.Texts(user.Roles), value.Texts(user.Permissions), value.Texts(user.Groups),
			user.Claims.Without("iat", "nbf", "exp", "jti"))
	}
	for _, held := range who.Grants {
		rights = append(rights, value.List{value.Text(held.Role), value.Bool(held.Root), held.Key})
	}
	return Digest(rights)
}

// viewOf is a digest of the SQL by which a caller reads the scope's models. Callers with the same view
// see the same rows and fields.
func (scope Scope) viewOf(who *caller.Caller) string {
	timeless := *who
	timeless.Now = time.Unix(0, 0).UTC()
	var view []string
	for _, model := range scope.Shows {
		view = append(view, model.Relation(&timeless, guard.Read).SQL().String())
	}
	if scope.Form != nil {
		view = append(view, scope.Form(who))
	}
	return Digest(value.Texts(view))
}
