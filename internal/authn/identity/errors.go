package identity

import (
	"errors"
	"strings"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/fault"
)

var (
	errUnknownToken = refusal("The token is not valid.")
	errNotJWT       = refusal("The token is not a JWT.")
	errNotAUser     = refusal("A session's token or a service's key does not work here.")
	errMalformed    = refusal("The token is malformed.")
	errSignature    = refusal("The token's signature is not valid.")
	errNoExpiry     = refusal("The token has no expiry.")
	errExpired      = refusal("The token has expired.")
	errNotYet       = refusal("The token is not valid yet.")
	errIssuer       = refusal("The token is from another issuer.")
	errAudience     = refusal("The token is for another audience.")
	errNotAccess    = refusal("The token is an ID, refresh or logout token, or is typed as some other kind. Send an access token.")
	errNoSubject    = refusal("The token names no subject.")
	errUnreadableID = refusal("The user's subject or tenant is not plain text.")
	errReserved     = refusal("The user's name begins with the subjectPrefix of another issuer.")
	errAnonymous    = refusal("The token is that of an anonymous user. Sign in with an account.")
	errNoAccount    = refusal("The account is disabled, or does not exist.")

	errMisconfigured = fault.From(errors.New("the auth settings did not load"))
)

func refusal(reason string) *fault.Error { return fault.New(fault.Unauthenticated, "%s", reason) }

// withoutToken keeps a token out of the log where a database or the app's own code has quoted it.
func withoutToken(err error, token string) error {
	// Anything shorter is no credential, and would match ordinary words.
	const shortestSecret = 8
	failure := *fault.From(err)
	if len(token) < shortestSecret || !strings.Contains(failure.Error(), token) {
		return &failure
	}
	redact := strings.NewReplacer(token, "[token]").Replace
	failure.Message = redact(failure.Message)
	if panicked, ok := errors.AsType[*action.Panic](failure.Cause); ok {
		failure.Cause = &action.Panic{Value: redact(panicked.Value), Stack: panicked.Stack}
	} else if failure.Cause != nil {
		failure.Cause = errors.New(redact(failure.Cause.Error()))
	}
	return &failure
}
