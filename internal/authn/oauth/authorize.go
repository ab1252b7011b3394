package oauth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/store"
	"github.com/tranquil/tranquil/internal/value"
)

// Request is a client's authorization request.
type Request struct {
	ClientID    string `json:"client,omitempty"`
	RedirectURI string `json:"redirect,omitempty"`
	// State is the client's own, which it gets back.
	State     string `json:"-"`
	Challenge string `json:"challenge,omitempty"`
	// Endpoint is the path of the MCP endpoint that the client wants.
	Endpoint   string `json:"endpoint,omitempty"`
	WantsWrite bool   `json:"write,omitempty"`
	// Carried is nil for a client with a metadata document, or whose registration is too large for the cookie.
	Carried *carriedClient `json:"carried,omitempty"`
}

// Endpoints gives the path of the MCP endpoint that a resource parameter names, or of the main one for none.
type Endpoints func(resource string) (path string, found bool)

var challengeForm = regexp.MustCompile(`^[A-Za-z0-9_-]{43}$`)

const (
	// maxCookieLength leaves room for the name within the 4,096 bytes that browsers keep. They drop a longer cookie in silence.
	maxCookieLength = 4000
	// maxStateLength fits the cookie beside the longest client id and redirect URI.
	maxStateLength = 1500
)

// CheckRequest reads the parameters of the authorization endpoint. With an error, the request has a
// RedirectURI only if that is the client's own, so that the error may be sent there.
func (s *Server) CheckRequest(ctx context.Context, query url.Values, endpoints Endpoints) (Request, error) {
	for name, values := range query {
		if len(values) > 1 {
			return Request{}, invalidRequest(fmt.Sprintf("The parameter %.40s is sent twice.", url.QueryEscape(name)))
		}
	}
	request := Request{ClientID: query.Get("client_id"), RedirectURI: query.Get("redirect_uri"), State: query.Get("state")}
	if len(request.State) > maxStateLength || strings.ContainsFunc(request.State, func(r rune) bool { return r < ' ' || r > '~' }) {
		return Request{}, invalidRequest("state must be ASCII text of at most 1,500 characters.")
	}
	client, err := s.clientOf(ctx, &request)
	if err != nil {
		return Request{}, err
	}
	if !isDocumentID(client.ID) {
		request.Carried = &carriedClient{Name: client.Name, RedirectURIs: client.RedirectURIs, SecretHash: client.SecretHash}
	}
	// Other scopes are passed over, as clients add openid or offline_access of their own accord.
	scopes := strings.Fields(query.Get("scope"))
	request.WantsWrite = slices.Contains(scopes, ScopeWrite) || !slices.Contains(scopes, ScopeRead)
	request.Challenge = query.Get("code_challenge")
	var served bool
	switch request.Endpoint, served = endpoints(query.Get("resource")); {
	case query.Get("response_type") != "code":
		return request, &Error{"unsupported_response_type", "response_type must be code."}
	case query.Get("code_challenge_method") != "S256" || !challengeForm.MatchString(request.Challenge):
		return request, invalidRequest("PKCE is required: send code_challenge, with code_challenge_method S256.")
	case !served:
		return request, &Error{"invalid_target", "resource must be the URL of one of this server's MCP endpoints."}
	}
	return request, nil
}

// clientOf finds a request's client, and requires the redirect URI to be one of its own. It fills in a client's only one.
func (s *Server) clientOf(ctx context.Context, request *Request) (*store.Client, error) {
	client, err := s.client(ctx, request.ClientID)
	if errors.Is(err, errUnknownClient) {
		client = request.Carried.restore(request.ClientID)
	}
	if client == nil {
		return nil, err
	}
	if len(client.RedirectURIs) == 1 {
		request.RedirectURI = cmp.Or(request.RedirectURI, client.RedirectURIs[0])
	}
	if !slices.ContainsFunc(client.RedirectURIs, func(own string) bool { return sameRedirect(own, request.RedirectURI) }) {
		return nil, invalidRequest("redirect_uri is not one that the client registered.")
	}
	return client, nil
}

// Attempt is a sign-in that a browser has begun, which that browser keeps in a cookie. The provider
// gets the cookie's hash as its state, so its answer is good only with this very cookie.
type Attempt struct {
	// Request is zero for a sign-in to the console, which then goes on to the page Next.
	Request `json:"request"`
	Next    string `json:"next,omitempty"`
	// Question is set instead for a sign-in to confirm a write.
	Question  string    `json:"question,omitempty"`
	Nonce     string    `json:"nonce"`
	ExpiresAt time.Time `json:"expires"`
}

// cookie is a line of JSON and then the client's state, which would grow if it were escaped.
func (a Attempt) cookie() string {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(a) // its fields always encode
	encoded.WriteString(a.State)
	return base64.RawURLEncoding.EncodeToString(encoded.Bytes())
}

// IsForConsole reports whether no client is involved.
func (a Attempt) IsForConsole() bool { return a.ClientID == "" }

// idLength is that of a connection's id, which is also the state of the attempt that made it.
const idLength = 32

func stateOf(cookie string) string { return store.Hash(cookie)[:idLength] }

func loginOf(cookie, callbackURL string) Login {
	return Login{State: stateOf(cookie), Secret: store.Hash("login " + cookie), CallbackURL: callbackURL}
}

// Begin gives the provider's login page for an attempt, and the cookie that the browser must bring back.
func (s *Server) Begin(ctx context.Context, attempt Attempt, callbackURL string) (loginURL, state, cookie string, err error) {
	attempt.Nonce, attempt.ExpiresAt = rand.Text(), s.now().Add(SignInLifetime)
	if cookie = attempt.cookie(); len(cookie) > maxCookieLength {
		attempt.Carried, attempt.Next = nil, "" // a sign-in can do without both
		cookie = attempt.cookie()
	}
	if len(cookie) > maxCookieLength {
		return "", "", "", invalidRequest("client_id, redirect_uri and state are too long together.")
	}
	state = stateOf(cookie)
	login := loginOf(cookie, callbackURL)
	login.Offline = !attempt.IsForConsole()
	loginURL, err = s.provider.LoginURL(ctx, login)
	return loginURL, state, cookie, err
}

var (
	errOtherBrowser = invalidRequest("This sign-in was begun in another browser, or too long ago. Start again from where you began.")
	errTooMany      = &Error{"temporarily_unavailable", "You have begun too many sign-ins. Try again in ten minutes."}
	errSignInUsed   = invalidRequest("This sign-in has been used already. Start again from where you began.")
)

// SignedIn is a person who has come back from the provider.
type SignedIn struct {
	Attempt
	Person
	Caller *caller.Caller
	// Lapses says that a connection will need a new sign-in, since its claims cannot be renewed.
	Lapses bool
	// ClientName and Consent are set for a client's request. Consent is the secret of the consent form.
	ClientName, Consent string
}

// Finish takes the provider's answer, once. cookieOf finds the browser's cookie for a state. With an error,
// the result still has its Attempt if that is known.
func (s *Server) Finish(
	ctx context.Context, answer url.Values, callbackURL string, cookieOf func(state string) string, credentials caller.Credentials,
) (in SignedIn, err error) {
	state := s.provider.State(answer)
	cookie := cookieOf(state)
	if in.Attempt, err = s.attemptOf(cookie, state); err != nil {
		return in, err
	}
	var client *store.Client
	if !in.IsForConsole() { // the cookie is not signed, so nothing in it is trusted
		if client, err = s.clientOf(ctx, &in.Request); err != nil {
			return SignedIn{}, err
		}
		in.ClientName = client.Name
	}
	if in.Person, err = s.provider.Person(ctx, answer, loginOf(cookie, callbackURL)); err != nil {
		return in, err
	}
	if in.Caller, err = s.admit(ctx, in.Claims, credentials); err != nil {
		return in, err
	}
	if err := s.record(ctx, &in, state, client); err != nil {
		return SignedIn{}, err
	}
	return in, nil
}

// record stores a sign-in under its state, so that it works only once. The client is nil for the console.
func (s *Server) record(ctx context.Context, in *SignedIn, state string, client *store.Client) error {
	c := &store.Connection{
		ID: state, Provider: s.provider.Name(), Subject: in.Caller.User.Subject, Tenant: in.Caller.Tenant, CreatedAt: s.now(),
	}
	if n, err := s.store.ConnectionsUnfinished(ctx, c.Subject, c.Tenant, s.now().Add(-SignInLifetime)); err != nil || n >= maxUnfinished {
		return cmp.Or(err, error(errTooMany))
	}
	if s.end(c); client != nil {
		in.Consent = state + "." + rand.Text()
		in.describe(c)
		in.Lapses = s.willLapse(c)
	}
	if isNew, err := s.store.ConnectionInsert(ctx, c); err != nil || !isNew {
		return cmp.Or(err, error(errSignInUsed))
	}
	if client == nil || isDocumentID(client.ID) {
		return nil
	}
	return s.store.ClientKeep(ctx, *client, s.now().Add(unusedClientLifetime))
}

// readAttempt decodes a cookie, and reports whether it is the one that a state was made from.
func readAttempt(cookie, state string) (attempt Attempt, ok bool) {
	encoded, err := base64.RawURLEncoding.DecodeString(cookie)
	line, clientState, _ := bytes.Cut(encoded, []byte("\n"))
	ok = err == nil && stateOf(cookie) == state && json.Unmarshal(line, &attempt) == nil
	attempt.State = string(clientState)
	return attempt, ok
}

func (s *Server) attemptOf(cookie, state string) (Attempt, error) {
	attempt, ok := readAttempt(cookie, state)
	if !ok || !s.now().Before(attempt.ExpiresAt) || attempt.ExpiresAt.After(s.now().Add(SignInLifetime+clockSkew)) {
		return Attempt{}, errOtherBrowser
	}
	if attempt.IsForConsole() { // with no client to check it against, a redirect URI in the cookie could be anything
		attempt.Request = Request{}
	}
	return attempt, nil
}

// describe fills in a connection that waits for consent.
func (in *SignedIn) describe(c *store.Connection) {
	c.Stage, c.CodeHash = store.ConnectionAsked, store.Hash(in.Consent)
	c.Claims = string(value.AppendJSON(nil, in.Claims))
	keepProviderToken(c, in.RefreshToken, in.Consent)
	c.ClientID, c.ClientName, c.RedirectURI = in.ClientID, in.ClientName, in.RedirectURI
	c.Endpoint, c.Challenge = in.Endpoint, in.Challenge
}

// Decision is a person's answer on the consent page.
type Decision struct {
	// Consent is the form's secret.
	Consent         string
	Allow, MayWrite bool
}

// Decide records a decision that comes from the browser which began. The code is empty for a denial.
func (s *Server) Decide(
	ctx context.Context, decision Decision, cookieOf func(state string) string,
) (request Request, code string, err error) {
	id := connectionID(decision.Consent)
	attempt, ok := readAttempt(cookieOf(id), id)
	if !ok {
		return Request{}, "", errOtherBrowser
	}
	if decision.Allow {
		code = id + "." + rand.Text()
	}
	connection, err := s.change(ctx, id, errSignInUsed, func(c *store.Connection) error {
		switch {
		case c.Stage != store.ConnectionAsked || !matches(decision.Consent, c.CodeHash):
			return errSignInUsed
		case decision.Allow:
			c.Stage, c.CodeHash, c.MayWrite = store.ConnectionAllowed, store.Hash(code), decision.MayWrite && attempt.WantsWrite
			c.RefreshedAt, c.ExpiresAt = s.now(), s.now().Add(SignInLifetime)
			keepProviderToken(c, providerToken(c, decision.Consent), code)
		default:
			s.end(c)
		}
		return nil
	})
	if err != nil {
		return Request{}, "", err
	}
	attempt.RedirectURI = connection.RedirectURI
	return attempt.Request, code, nil
}
