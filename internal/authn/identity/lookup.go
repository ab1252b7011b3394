package identity

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/value"
)

var (
	nowField    = value.Field{Name: "now", Type: value.KindInstant.Type()}
	lookupNames = value.ObjectOf(
		value.Field{Name: "token", Type: value.KindText.Type()},
		value.Field{Name: "tokenSha256", Type: value.KindText.Type()},
		nowField,
	)
	principalType, _ = caller.Scope.Field("principal")
	accountNames     = value.ObjectOf(value.Field{Name: "principal", Type: principalType}, nowField)
)

func loadLookup(ctx context.Context, env Env, findings *lint.Findings) *query {
	q := loadQuery(ctx, env, env.Settings.Lookup.File, lookupNames, findings)
	for _, branch := range q.branches {
		if !slices.Contains(branch.columns, "subject") {
			findings.Errorf(q.pos, codeColumns, "the lookup gives no column named subject").Hintf("select the user's id AS subject")
		}
		if !slices.ContainsFunc(branch.sql.Args, func(arg db.Arg) bool { return arg.Type.Kind != value.KindInstant }) {
			findings.Errorf(q.pos, codeTokenUnused, "the lookup does not bind the token, so any token would sign in").
				Hintf("compare a column with /* token */ 'x' or /* tokenSha256 */ 'x'")
		}
	}
	return q
}

func loadAccount(ctx context.Context, env Env, findings *lint.Findings) *query {
	return loadQuery(ctx, env, env.Settings.Account.File, accountNames, findings)
}

// lookUp finds the user of an opaque token. Nothing is cached, so a sign-out takes effect at once.
func (v *Verifier) lookUp(ctx context.Context, token string) (*caller.User, error) {
	digest := sha256.Sum256([]byte(token))
	return v.lookup.user(ctx, &caller.User{}, errUnknownToken, bindings{
		{Name: "token", Value: value.Text(token)},
		{Name: "tokenSha256", Value: value.Text(hex.EncodeToString(digest[:]))},
		{Name: "now", Value: value.Instant(v.now().UTC())},
	})
}

func (v *Verifier) checkAccount(ctx context.Context, user *caller.User) (*caller.User, error) {
	return v.account.user(ctx, user, errNoAccount, &caller.Caller{User: user, Now: v.now().UTC()})
}

// anonymousClaim marks a token that its issuer gives to anyone who asks, as Supabase can.
const anonymousClaim = "is_anonymous"

// refusesAsAnonymous keeps out the user of such a token, unless the account query shows that the app expects them.
func (v *Verifier) refusesAsAnonymous(user *caller.User) bool {
	isAnonymous, _ := user.Claims.Get(anonymousClaim).(value.Bool)
	ignores := func(b branch) bool { return !slices.Contains(b.columns, anonymousClaim) }
	return bool(isAnonymous) && (v.account == nil || slices.ContainsFunc(v.account.branches, ignores))
}

type bindings value.Object

func (b bindings) Lookup(name string) value.Value { return value.Object(b).Get(name) }
