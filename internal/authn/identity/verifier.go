// Package identity turns the credentials of a request into a caller. It recognises users in three ways: by a signed token
// (JWT), by looking an opaque token up in the app's own tables, or by asking the app's Go function. The tokens of sessions
// and services belong to packages session and access.
package identity

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/yamlfile"
)

const maxTokenBytes = 16 << 10

// Env is what a Verifier is made from.
type Env struct {
	Settings Settings
	Tenancy  Tenancy
	// File is tranquil.yml, beside which the files that the settings name are found.
	File   yamlfile.File
	Engine db.Engine
	// Schema is that of the Engine.
	Schema *db.Schema
	Log    *slog.Logger
	// Authenticate, if set, is asked about a token first. A nil user leaves the token to the settings.
	Authenticate func(ctx context.Context, token string) (*caller.User, error)
	// Locale, if set, chooses a caller's locale. Either argument may be empty.
	Locale func(claim, acceptLanguage string) string
	// Earlier, if set, is the Verifier that this one replaces in a reload. Its cached keys are kept if the key server is the
	// same.
	Earlier *Verifier
}

// Verifier identifies callers. It is safe for concurrent use.
type Verifier struct {
	env             Env
	jwt             issuers
	lookup, account *query
	tenants         tenants
	// misconfigured says that the settings had an error. Every token is then refused, rather than checked in part.
	misconfigured bool
	now           func() time.Time
}

// Load checks the settings and prepares their SQL. It makes no network request, and never returns nil.
func Load(ctx context.Context, env Env, findings *lint.Findings) *Verifier {
	if env.Log == nil {
		env.Log = slog.New(slog.DiscardHandler)
	}
	errorsBefore := findings.Errors()
	v := &Verifier{env: env, tenants: loadTenants(env.Tenancy, findings), now: time.Now}
	v.jwt = loadIssuers(env, findings)
	if env.Settings.SignIn != nil {
		env.Settings.checkSignIn(findings)
	}
	if env.Settings.Lookup != nil {
		v.lookup = loadLookup(ctx, env, findings)
	}
	if env.Settings.Account != nil {
		v.account = loadAccount(ctx, env, findings)
	}
	v.env.Earlier = nil // otherwise each reload would keep every earlier Verifier in memory
	v.misconfigured = findings.Errors() > errorsBefore || env.Engine == nil && (v.lookup != nil || v.account != nil)
	return v
}

// Close stops any request to the key server, also for a Verifier that has taken over its keys.
func (v *Verifier) Close() {
	for _, j := range v.jwt {
		j.keys.close()
	}
}

// Identify finds who sent a request. A request with no token is anonymous. A bad token is an error, and never anonymous.
func (v *Verifier) Identify(ctx context.Context, credentials caller.Credentials) (*caller.Caller, error) {
	if credentials.Token == "" {
		return v.newCaller(nil, credentials), nil
	}
	user, err := v.userOf(ctx, credentials.Token, credentials.Resource)
	if err != nil {
		return nil, withoutToken(err, credentials.Token)
	}
	return v.admit(ctx, user, credentials)
}

// Accept is Identify for a user who is already known. A nil user is anonymous.
func (v *Verifier) Accept(ctx context.Context, user *caller.User, via caller.Via) (*caller.Caller, error) {
	if user == nil {
		return v.newCaller(nil, caller.Credentials{Via: via}), nil
	}
	return v.admit(ctx, user, caller.Credentials{Via: via})
}

func (v *Verifier) userOf(ctx context.Context, token, resource string) (*caller.User, error) {
	switch {
	case v.misconfigured:
		return nil, errMisconfigured
	case len(token) > maxTokenBytes || !isPlainText(token):
		return nil, errUnknownToken
	case strings.HasPrefix(token, "tqs_"), strings.HasPrefix(token, "tqk_"):
		return nil, errNotAUser
	case strings.HasPrefix(token, "tqa_"), strings.HasPrefix(token, "tqr_"): // those of auth.signIn never reach the app's own code
		return nil, errUnknownToken
	}
	if v.env.Authenticate != nil {
		if user, err := v.authenticate(ctx, token); user != nil || err != nil {
			return user, err
		}
	}
	if v.jwt != nil {
		if user, err := v.jwt.verify(ctx, token, resource, v.now()); !errors.Is(err, errNotJWT) {
			return user, err
		}
	}
	if v.lookup != nil {
		return v.lookUp(ctx, token)
	}
	return nil, errUnknownToken
}

func (v *Verifier) authenticate(ctx context.Context, token string) (user *caller.User, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &action.Panic{Value: fmt.Sprint(cause), Stack: debug.Stack()}
		}
	}()
	return v.env.Authenticate(ctx, token)
}

// admit applies the checks that every user must pass, however they were recognised.
func (v *Verifier) admit(ctx context.Context, user *caller.User, credentials caller.Credentials) (*caller.Caller, error) {
	// Only a token's claims have exp. Those from lookup are the app's own word.
	if v.refusesAsAnonymous(user) && user.Claims.Get("exp") != nil {
		return nil, errAnonymous
	}
	checked, err := v.checkUser(ctx, user)
	if err != nil {
		return nil, err
	}
	if v.jwt != nil { // the scope is the token's, whatever account selects
		checked = v.jwt.of(user.Claims).withinScope(checked, user.Claims)
	}
	return v.newCaller(checked, credentials), nil
}

// checkUser gives the user as the account query has them.
func (v *Verifier) checkUser(ctx context.Context, user *caller.User) (*caller.User, error) {
	switch {
	case v.misconfigured:
		return nil, errMisconfigured
	case user.Subject == "":
		return nil, errNoSubject
	case !isPlainText(user.Subject) || !isPlainText(user.TenantID):
		return nil, errUnreadableID
	case !user.ExpiresAt.IsZero() && !v.now().Before(user.ExpiresAt):
		return nil, errExpired
	}
	if v.account != nil {
		return v.checkAccount(ctx, user)
	}
	return user, nil
}

func (v *Verifier) newCaller(user *caller.User, credentials caller.Credentials) *caller.Caller {
	c := &caller.Caller{User: user, Via: credentials.Via, Now: v.now().UTC()}
	var claimedLocale string
	if user == nil {
		c.Tenant = v.tenants.of(credentials)
	} else {
		c.Tenant, claimedLocale = user.TenantID, user.Claims.Text("locale")
	}
	if v.env.Locale != nil {
		c.Locale = v.env.Locale(claimedLocale, header(credentials, "Accept-Language"))
	}
	return c
}

func header(credentials caller.Credentials, name string) string {
	if credentials.Header == nil || name == "" {
		return ""
	}
	return credentials.Header(name)
}

// isPlainText reports whether a text is valid UTF-8 with no control characters, so that no database rejects or truncates it.
func isPlainText(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}
