// Package fault defines the error that a failed call returns to its caller, on every surface. It keeps what the caller
// may see apart from what only goes to the log. Mistakes in an app's files are reported by package lint instead.
package fault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// Code classifies a failure for the caller.
type Code string

// The codes that a caller can see.
const (
	InvalidArguments Code = "invalid_arguments"
	Unauthenticated  Code = "unauthenticated"
	Forbidden        Code = "forbidden"
	NotVerified      Code = "not_verified"
	NotFound         Code = "not_found"
	Conflict         Code = "conflict"
	ToolChanged      Code = "tool_changed"
	TooLarge         Code = "too_large"
	RateLimited      Code = "rate_limited"
	Internal         Code = "internal"
	Unavailable      Code = "unavailable"
	Timeout          Code = "timeout"

	ConfirmationRequired Code = "confirmation_required"
	Declined             Code = "declined"
)

var statuses = map[Code]int{
	InvalidArguments: http.StatusBadRequest,
	Unauthenticated:  http.StatusUnauthorized,
	Forbidden:        http.StatusForbidden,
	NotVerified:      http.StatusForbidden,
	NotFound:         http.StatusNotFound,
	Conflict:         http.StatusConflict,
	ToolChanged:      http.StatusConflict,
	TooLarge:         http.StatusRequestEntityTooLarge,
	RateLimited:      http.StatusTooManyRequests,
	Internal:         http.StatusInternalServerError,
	Unavailable:      http.StatusServiceUnavailable,
	Timeout:          http.StatusGatewayTimeout,

	ConfirmationRequired: http.StatusPreconditionRequired,
	Declined:             http.StatusConflict,
}

// Status is the HTTP status that stands for the code.
func (c Code) Status() int {
	if status, known := statuses[c]; known {
		return status
	}
	return http.StatusInternalServerError
}

// IsRefusal reports whether the call was rejected (a 4xx status), as opposed to the server failing.
func (c Code) IsRefusal() bool { return c.Status() < http.StatusInternalServerError }

// Error is a failed call. Its Message and Fields go to the caller, and should say how to correct
// the call. Missing and Cause go to the log only.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	// URL is the page on which the user can confirm a write.
	URL    string  `json:"url,omitempty"`
	Fields []Field `json:"fields,omitempty"`
	// RetryAfter is the number of seconds after which a call that was rate_limited is worth making again.
	RetryAfter int `json:"retryAfter,omitempty"`
	// Missing names the rule or permission that the caller failed.
	Missing string `json:"-"`
	Cause   error  `json:"-"`
}

// Field is what is wrong with one argument. Name is a path such as "lines[0].amount".
type Field struct {
	Name    string `json:"field"`
	Message string `json:"message"`
}

// New makes an error whose message the caller may see.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalid reports all faults of a call's arguments together.
func Invalid(fields ...Field) *Error {
	sentences := make([]string, len(fields))
	for i, field := range fields {
		sentences[i] = field.Message
		if field.Name != "" {
			sentences[i] = field.Name + ": " + field.Message
		}
	}
	return &Error{Code: InvalidArguments, Message: strings.Join(sentences, "; "), Fields: fields}
}

// Denied refuses a caller who lacks the named rule or permission.
func Denied(missing string) *Error {
	return &Error{Code: Forbidden, Message: "You may not do this.", Missing: missing}
}

// SignInRequired refuses a caller who sent no token.
func SignInRequired() *Error {
	return &Error{Code: Unauthenticated, Message: "Sign in first: send a bearer token.", Missing: "a token"}
}

// OrSignIn gives a refusal as it is, but asks a caller with no token to sign in, since that may help.
func (e *Error) OrSignIn(isAnonymous bool) *Error {
	if isAnonymous {
		return SignInRequired()
	}
	return e
}

// Because returns a copy of e that records its cause for the log.
func (e *Error) Because(cause error) *Error {
	caused := *e
	caused.Cause = cause
	return &caused
}

func (e *Error) Error() string {
	if e.Cause != nil {
		return fmt.Sprintf("%s: %s (%v)", e.Code, e.Message, e.Cause)
	}
	return fmt.Sprintf("%s: %s", e.Code, e.Message)
}

func (e *Error) Unwrap() error { return e.Cause }

// JSON is what the caller is sent: {"error": {"code", "message", "fields"}}.
func (e *Error) JSON() []byte {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false) // a language model reads "<=" more easily than its escape
	// A struct of strings always encodes.
	_ = encoder.Encode(struct {
		Error *Error `json:"error"`
	}{e})
	return []byte(strings.TrimSuffix(out.String(), "\n"))
}

// From converts any error to one that is safe to show. An error of another type gets a generic message, and becomes the
// Cause.
func From(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return &Error{Code: Timeout, Message: "The call took too long. Ask for less.", Cause: err}
	case errors.Is(err, context.Canceled):
		return &Error{Code: Unavailable, Message: "The call was cancelled.", Cause: err}
	default:
		return &Error{Code: Internal, Message: "The server failed. The cause is in its log.", Cause: err}
	}
}

// Is reports whether err is an Error with this code.
func Is(err error, code Code) bool {
	known, ok := errors.AsType[*Error](err)
	return ok && known.Code == code
}
