package identity

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/value"
)

// Claims describes the user of a token that is to be signed.
type Claims struct {
	// Subject is as rules see it, with its issuer's subjectPrefix if that has one.
	Subject            string
	Roles, Permissions []string
	// Extra holds any other claims. Its tenant_id, groups and scope go where the settings look for them.
	Extra value.Object
	// TTL is how long the token lasts. Zero is an hour.
	TTL time.Duration
}

// Sign makes a token that these settings accept.
func Sign(settings Settings, claims Claims) (string, error) {
	issuer, subject := settings.issuerOf(claims.Subject)
	if len(issuer.Secret) == 0 {
		return "", errors.New("only an app with auth.jwt.secret can sign tokens")
	}
	if subject == "" {
		return "", errors.New("a token needs a subject")
	}
	signer, err := secretKey(issuer.signingSecret().Value)
	if err == nil {
		err = signer.restrictTo(issuer.Algorithm.Value)
	}
	if err != nil {
		return "", fmt.Errorf("auth.jwt: %w", err)
	}
	payload := jwt.MapClaims{}
	for _, claim := range claims.payload(settings) {
		payload[claim.Name] = json.RawMessage(value.AppendJSON(nil, claim.Value))
	}
	return jwt.NewWithClaims(signer.method, payload).SignedString(signer.material)
}

// UserOf gives the user that a token with these claims would identify, even if the settings cannot sign one. It gives nil if
// the claims have no subject.
func UserOf(settings Settings, claims Claims) *caller.User {
	issuer, subject := settings.issuerOf(claims.Subject)
	if subject == "" {
		return nil
	}
	// By way of JSON, each claim has the type that it would have in a token.
	parsed, _ := value.Parse(value.AppendJSON(nil, claims.payload(settings)))
	payload, _ := parsed.(value.Object)
	return issuer.mapping().user(payload)
}

func (c Claims) payload(auth Settings) value.Object {
	settings, subject := auth.issuerOf(c.Subject)
	paths, now := settings.mapping(), time.Now()
	payload := value.Object{
		{Name: "sub", Value: value.Text(subject)},
		{Name: "iat", Value: value.Int(now.Unix())},
		{Name: "exp", Value: value.Int(now.Add(cmp.Or(c.TTL, time.Hour)).Unix())},
	}
	if settings.Issuer.IsSet() {
		payload.Set("iss", value.Text(settings.Issuer.Value))
	}
	if len(settings.Audience) > 0 {
		payload.Set("aud", value.Texts(lint.Values(settings.Audience)))
	}
	if scope := fullScope(auth, settings, c.Permissions); len(scope) > 0 {
		payload = withClaim(payload, paths.scope, value.Text(strings.Join(scope, " ")))
	}
	for _, claim := range c.Extra {
		payload.Set(claim.Name, claim.Value)
	}
	place := func(path string, claim value.Value, given bool) {
		if given && path != "" {
			payload = withClaim(payload, path, claim)
		}
	}
	place(paths.tenantID, c.Extra.Get("tenant_id"), c.Extra.Get("tenant_id") != nil)
	place(paths.groups, c.Extra.Get("groups"), c.Extra.Get("groups") != nil)
	place(paths.scope, c.Extra.Get("scope"), c.Extra.Get("scope") != nil)
	place(paths.roles, value.Texts(c.Roles), len(c.Roles) > 0)
	place(paths.permissions, value.Texts(c.Permissions), len(c.Permissions) > 0)
	return withClaim(payload, paths.subject, value.Text(subject))
}
