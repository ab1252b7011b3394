package identity

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/authz/rule"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/value"
	"github.com/tranquil/tranquil/internal/yamlfile"
)

const (
	codeProvider   lint.Code = "TQL-AUTH-1101" // signIn does not have exactly one of oidc and app, or that one has a value that cannot be used
	codeOpenSignIn lint.Code = "TQL-AUTH-1102" // signIn.oidc would let in everyone who has an account at the provider
	codeMaxAge     lint.Code = "TQL-AUTH-1104" // signIn.maxAge is less than a minute
)

// SignIn is the YAML under auth.signIn, which makes Tranquil an authorization server for MCP clients.
type SignIn struct {
	yamlfile.Place
	OIDC   *OIDC       `yaml:"oidc" doc:"People sign in at an OpenID provider."`
	App    *AppLogin   `yaml:"app" doc:"People sign in at the app's own login page."`
	Allow  rule.Decl   `yaml:"allow" doc:"A rule that a person must pass, to sign in and on each call."`
	Claims *ClaimPaths `yaml:"claims" doc:"Where among the claims each fact about the person is. The default is auth.jwt.claims."`

	MaxAge yamlfile.At[time.Duration] `yaml:"maxAge" doc:"How long a sign-in's claims hold if they cannot be renewed. The default is 24h."`
}

// OIDC is the YAML under auth.signIn.oidc.
type OIDC struct {
	Issuer       lint.Text                `yaml:"issuer,required" doc:"The provider's issuer, exactly as its metadata spells it."`
	ClientID     lint.Text                `yaml:"clientId,required" doc:"The id that the provider gave this app."`
	ClientSecret lint.Text                `yaml:"clientSecret" doc:"The secret that the provider gave this app."`
	Scopes       yamlfile.List[lint.Text] `yaml:"scopes" doc:"Asked for beside openid. Default: profile, email, offline_access."`
}

// AppLogin is the YAML under auth.signIn.app.
type AppLogin struct {
	URL    lint.Text `yaml:"url,required" doc:"The app's login page for agents. It gets the parameter state."`
	Secret lint.Text `yaml:"secret,required" doc:"The secret, of at least 32 bytes, under which that page signs its assertion."`
}

func (s Settings) checkSignIn(findings *lint.Findings) {
	checkURL := func(location lint.Text) {
		if err := checkSecureURL(location.Value); err != nil || strings.Contains(location.Value, "#") {
			findings.Errorf(location.Pos, codeProvider, "%q is not an https URL", location.Value).
				Hintf("only a loopback address may use http")
		}
	}
	switch in := s.SignIn; {
	case (in.OIDC == nil) == (in.App == nil):
		findings.Errorf(in.Pos, codeProvider, "signIn needs exactly one of oidc and app")
	case in.App != nil:
		checkURL(in.App.URL)
		loadSecret(in.App.Secret, findings)
	default:
		if checkURL(in.OIDC.Issuer); in.OIDC.ClientID.Value == "" {
			findings.Errorf(in.OIDC.ClientID.Pos, codeProvider, "clientId is empty")
		}
		s.checkIssuersBeside(in.OIDC.Issuer.Value, findings)
		if s.Account == nil && in.Allow.IsEmpty() {
			findings.Errorf(in.Pos, codeOpenSignIn, "everyone who has an account at the provider could sign in").
				Hintf("add `allow: principal.claim.hd == 'example.com'` with a rule of your own, or auth.account")
		}
	}
	if age := s.SignIn.MaxAge; age.Value != 0 && age.Value < time.Minute {
		findings.Errorf(age.Pos, codeMaxAge, "a sign-in would run out before the person had consented").Hintf("write at least 1m")
	}
	s.signInClaims().checkTrusted(findings)
}

// checkIssuersBeside keeps the subjects of an OpenID provider, which get no prefix, apart from those of other issuers.
func (s Settings) checkIssuersBeside(provider string, findings *lint.Findings) {
	for _, entry := range s.JWT {
		switch isProvider, prefix := sameName(entry.Issuer.Value, provider), entry.SubjectPrefix; {
		case isProvider && prefix.Value != "":
			findings.Errorf(prefix.Pos, codeIssuers, "this issuer's users get no prefix when they come through signIn").
				Hintf("remove subjectPrefix here, and give one to each other issuer")
		case len(entry.Secret) > 0: // such tokens are the app's own word, and so may name the provider's users
		case !isProvider && prefix.Value == "" && entry.Issuer.IsSet():
			findings.Errorf(entry.Issuer.Pos, codeIssuers, "this issuer's users could be taken for those who sign in at %s", provider).
				Hintf("add: subjectPrefix: 'partner:'")
		case !isProvider && prefix.Value == "":
			findings.Errorf(s.SignIn.OIDC.Issuer.Pos, codeIssuers,
				"an entry of auth.jwt names no issuer, so its users could be taken for those who sign in here").
				Hintf("add to that entry `issuer: %s` if its keys are this provider's, or else `subjectPrefix: 'partner:'`", provider)
		}
	}
}

func (s Settings) signInClaims() ClaimPaths {
	own, _ := s.issuerOf("")
	return *cmp.Or(s.SignIn.Claims, &own.Claims)
}

// AcceptSignIn is Identify for the claims that the provider of auth.signIn sent, which have no token to expire or to limit them.
func (v *Verifier) AcceptSignIn(ctx context.Context, claims value.Object, credentials caller.Credentials) (*caller.Caller, error) {
	user := mappingOf(v.env.Settings.signInClaims()).user(claims)
	if v.jwt.reserves(user) {
		return nil, errReserved
	}
	if v.refusesAsAnonymous(user) {
		return nil, errAnonymous
	}
	user.ExpiresAt = time.Time{}
	user, err := v.checkUser(ctx, user)
	if err != nil {
		return nil, err
	}
	return v.newCaller(user, credentials), nil
}
