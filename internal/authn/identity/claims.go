package identity

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/value"
)

// mapping holds the claim path of each fact about a user, with the defaults filled in. An empty path leads to no claim.
type mapping struct {
	subject, loginID, roles, permissions, scope, groups, tenantID string
	// prefix goes before the names by which a user is known.
	prefix string
}

func (j *JWT) mapping() mapping {
	m := mappingOf(j.Claims)
	if m.prefix = j.SubjectPrefix.Value; m.prefix != "" { // an outside issuer gives rights only by the claims that the author names
		named := j.Claims
		m.roles, m.permissions, m.groups, m.tenantID = named.Roles.Value, named.Permissions.Value, named.Groups.Value, named.TenantID.Value
	}
	return m
}

func mappingOf(paths ClaimPaths) mapping {
	return mapping{
		subject:     cmp.Or(paths.Subject.Value, "sub"),
		loginID:     paths.LoginID.Value,
		roles:       cmp.Or(paths.Roles.Value, "roles"),
		permissions: cmp.Or(paths.Permissions.Value, "permissions"),
		scope:       cmp.Or(paths.Scope.Value, "scope"),
		groups:      cmp.Or(paths.Groups.Value, "groups"),
		tenantID:    cmp.Or(paths.TenantID.Value, "tenant_id"),
	}
}

func (m mapping) user(claims value.Object) *caller.User {
	user := &caller.User{
		Subject:     idOf(claimAt(claims, m.subject)),
		LoginID:     loginIDOf(claims),
		TenantID:    idOf(claimAt(claims, m.tenantID)),
		Roles:       namesOf(claimAt(claims, m.roles), isComma),
		Permissions: namesOf(claimAt(claims, m.permissions), isCommaOrSpace),
		Groups:      namesOf(claimAt(claims, m.groups), nil), // not split, since an LDAP group name contains commas
		Claims:      claims,
	}
	if m.loginID != "" {
		user.LoginID = idOf(claimAt(claims, m.loginID))
	}
	user.LoginID = cmp.Or(user.LoginID, user.Subject)
	user.ExpiresAt, _ = timeOf(claims.Get("exp"))
	if m.prefix != "" && user.Subject != "" {
		user.Subject, user.LoginID = m.prefix+user.Subject, m.prefix+user.LoginID
		// Rules and the database's row security can read the subject from the claims too.
		user.Claims = withClaim(m.setApart(claims), m.subject, value.Text(user.Subject))
		user.Claims.Set("sub", value.Text(m.prefix+cmp.Or(idOf(claims.Get("sub")), idOf(claimAt(claims, m.subject)))))
	}
	return user
}

// ownClaims are those on which any issuer is believed, since they describe its token or limit its user.
var ownClaims = []string{"iss", "aud", "exp", "nbf", "iat", "jti", "token_use", "client_id", "azp", "locale", anonymousClaim}

// setApart moves an outside issuer's claims under the name of its prefix, so that no rule takes them for the word of the app's own
// issuer. Those that the author has named also stay where they are.
func (m mapping) setApart(claims value.Object) value.Object {
	apart := value.Object{{Name: strings.TrimSuffix(m.prefix, ":"), Value: claims.Without(ownClaims...)}}
	believed := slices.Concat(ownClaims, []string{m.scope, m.roles, m.permissions, m.groups, m.tenantID})
	if m.roles != "" {
		believed = append(believed, "admin")
	}
	for _, path := range believed {
		if claim := claimAt(claims, path); claim != nil {
			apart = withClaim(apart, path, claim)
		}
	}
	return apart
}

func loginIDOf(claims value.Object) string {
	return cmp.Or(idOf(claims.Get("preferred_username")), idOf(claims.Get("email")))
}

// claimAt follows a dotted path. A name may itself hold dots, as a URL does, so the longest is tried first.
func claimAt(claims value.Object, path string) value.Value {
	if claim, present := claims.Lookup(path); present && path != "" {
		return claim
	}
	for dot := strings.LastIndexByte(path, '.'); dot > 0; dot = strings.LastIndexByte(path[:dot], '.') {
		if inner, isObject := claims.Get(path[:dot]).(value.Object); isObject {
			return claimAt(inner, path[dot+1:])
		}
	}
	return nil
}

// withClaim returns a copy of claims with a claim added at a dotted path. A name that is a URL is not split at its dots.
func withClaim(claims value.Object, path string, claim value.Value) value.Object {
	claims = slices.Clone(claims)
	name, rest, nested := strings.Cut(path, ".")
	if !nested || strings.Contains(name, ":") || claims.Get(path) != nil {
		claims.Set(path, claim)
		return claims
	}
	inner, _ := claims.Get(name).(value.Object)
	claims.Set(name, withClaim(inner, rest, claim))
	return claims
}

// idOf reads an identifier from a text or a number. It is empty for any other value.
func idOf(v value.Value) string {
	switch v.(type) {
	case value.Text, value.Number, value.Int, value.Decimal:
		return value.String(v)
	default:
		return ""
	}
}

// namesOf reads a list of names from an array, or from one text that it splits at each separator. A nil isSeparator splits
// nothing.
func namesOf(v value.Value, isSeparator func(rune) bool) []string {
	var names []string
	if items, isList := v.(value.List); isList {
		for _, item := range items {
			names = append(names, idOf(item))
		}
	} else if isSeparator == nil {
		names = []string{idOf(v)}
	} else {
		for name := range strings.FieldsFuncSeq(idOf(v), isSeparator) {
			names = append(names, strings.TrimSpace(name))
		}
	}
	if names = slices.DeleteFunc(names, func(name string) bool { return name == "" }); len(names) == 0 {
		return nil
	}
	return names
}

func isComma(r rune) bool        { return r == ',' }
func isCommaOrSpace(r rune) bool { return r == ',' || unicode.IsSpace(r) }

// timeOf reads seconds since 1970, which may have a fraction.
func timeOf(v value.Value) (at time.Time, ok bool) {
	const endOfYear9999 = 253402300799
	number, _ := v.(value.Number)
	seconds, err := strconv.ParseFloat(string(number), 64)
	if err != nil {
		return at, false
	}
	return time.UnixMilli(int64(min(max(seconds, 0), endOfYear9999) * 1000)).UTC(), true
}
