package oauth

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/oauth2"
)

// clientErrors are those that a provider may give a client which sends its secret in the wrong way.
var clientErrors = []string{"invalid_client", "unauthorized_client", "invalid_request"}

// redeem gets tokens from the provider for a grant, which is a code or a refresh token. Until that has worked once, it is not known
// whether the provider takes the secret in a header or in the form. The library would try the second way after any failure, and
// so report an outage or a dead grant as whatever the wrong way gives.
func (d *discovery) redeem(grant string, request func(*oauth2.Config) (*oauth2.Token, error)) (*oauth2.Token, error) {
	try := func(style oauth2.AuthStyle) (*oauth2.Token, error) {
		client := d.client
		client.Endpoint.AuthStyle = style
		token, err := request(&client)
		if err == nil {
			d.style.Store(&style)
		}
		return token, redacted(err, grant, client.ClientSecret)
	}
	if known := d.style.Load(); known != nil {
		return try(*known)
	}
	token, first := try(oauth2.AuthStyleInHeader)
	if !slices.Contains(clientErrors, errorCode(first)) {
		return token, first
	}
	token, second := try(oauth2.AuthStyleInParams)
	if errorCode(second) == "invalid_request" { // it may only mean that this is the wrong way
		return nil, first
	}
	return token, second
}

// errorCode is that of a refusal by the provider's token endpoint, and empty for any other error, such as an outage.
func errorCode(err error) string {
	refused, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return ""
	}
	switch status := refused.Response.StatusCode; {
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests:
		return ""
	case refused.ErrorCode == "", status == http.StatusUnauthorized && refused.ErrorCode != "invalid_grant":
		return "invalid_client" // providers have many names for a wrong secret
	default:
		return refused.ErrorCode
	}
}

// redacted makes a refusal fit for the log, since a provider may quote what it was sent.
func redacted(err error, secrets ...string) error {
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		refused.Body = nil
		for _, secret := range secrets {
			if secret != "" {
				refused.ErrorDescription = strings.ReplaceAll(refused.ErrorDescription, secret, "[redacted]")
			}
		}
	}
	return err
}

// httpStatus matches the start of the library's error for a refusal by the user info endpoint. The body follows it.
var httpStatus = regexp.MustCompile(`^\d{3}\b`)

// withoutBody makes such a refusal fit for the log, since it may quote the access token.
func withoutBody(err error) error {
	if status := httpStatus.FindString(err.Error()); status != "" {
		return errors.New("the user info endpoint answered with the status " + status)
	}
	return err
}
