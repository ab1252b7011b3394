// Package oauth serves the authorization server over HTTP: its metadata, the endpoints that clients
// call, and the pages that a person sees on the way from a client to the login and back.
package oauth

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/authn/oauth"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/surface/web"
)

// Path is where the endpoints are served.
const Path = "/_tranquil/oauth/"

// maxBodyBytes is far more than any form or registration needs.
const maxBodyBytes = 32 << 10

// Options are what the endpoints serve.
type Options struct {
	Server  *oauth.Server
	Catalog *action.Catalog
	// PublicURL is the issuer. It may have a path, and has no trailing slash.
	PublicURL string
	// Endpoints finds the MCP endpoints for which tokens are issued.
	Endpoints oauth.Endpoints
	// EnterConsole, if set, signs a person in to the console, and answers the browser.
	EnterConsole func(http.ResponseWriter, *http.Request, oauth.SignedIn)
	// EnterQuestion, if set, shows a person the write that they are to confirm.
	EnterQuestion func(w http.ResponseWriter, r *http.Request, id string, who *caller.Caller)
}

// Surface is the endpoints of one catalog.
type Surface struct {
	Options
	public *url.URL
}

// New makes the endpoints.
func New(options Options) *Surface {
	public, _ := url.Parse(options.PublicURL) // the settings have checked it
	return &Surface{Options: options, public: public}
}

// Register adds the endpoints to a mux.
func (s *Surface) Register(mux *http.ServeMux) {
	s.registerMetadata(mux)
	forClients(mux, http.MethodPost, Path+"register", answering(s, http.StatusCreated, s.register))
	forClients(mux, http.MethodPost, Path+"token", answering(s, http.StatusOK, s.token))
	forClients(mux, http.MethodPost, Path+"revoke", answering(s, http.StatusOK, s.revoke))

	mux.HandleFunc("GET "+Path+"authorize", s.authorize)
	mux.HandleFunc("GET "+Path+"callback", s.callback)
	mux.HandleFunc("GET "+Path+"style.css", serveStyle)
	sameOrigin := http.NewCrossOriginProtection()
	_ = sameOrigin.AddTrustedOrigin(s.public.Scheme + "://" + s.public.Host) // it is a well-formed origin
	mux.Handle("POST "+Path+"consent", sameOrigin.Handler(http.HandlerFunc(s.consent)))
}

// forClients lets pages of any origin call an endpoint, which is safe since none reads a cookie.
func forClients(mux *http.ServeMux, method, path string, handle http.HandlerFunc) {
	open := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		if r.Method != http.MethodOptions {
			handle(w, r)
			return
		}
		w.Header().Set("Access-Control-Allow-Methods", method)
		w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, MCP-Protocol-Version")
		w.WriteHeader(http.StatusNoContent)
	}
	mux.HandleFunc(method+" "+path, open)
	mux.HandleFunc(http.MethodOptions+" "+path, open)
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	web.AwaitReader(w)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // a client that has gone cannot be told
}

// answering writes what a client's request comes to, or its error.
func answering[T any](s *Surface, status int, handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		limitBody(w, r)
		answer, err := handle(r)
		if err == nil {
			writeJSON(w, status, answer)
			return
		}
		refusal, status := s.refusalOf(r, err)
		if refusal.Code == "invalid_client" {
			w.Header().Set("WWW-Authenticate", `Basic realm="clients"`)
			status = http.StatusUnauthorized
		}
		writeJSON(w, status, refusal)
	}
}

func limitBody(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
}

// refusalOf logs an error, and gives it in OAuth's terms.
func (s *Surface) refusalOf(r *http.Request, err error) (refusal *oauth.Error, status int) {
	failure := fault.From(err)
	refusal, isOAuth := errors.AsType[*oauth.Error](err)
	switch {
	case isOAuth:
		failure, status = fault.New(fault.Unauthenticated, "%s", refusal.Code).Because(err), http.StatusBadRequest
	case failure.Code.IsRefusal():
		refusal = &oauth.Error{Code: "access_denied", Description: "You are signed in, but may not use this app."}
		status = http.StatusForbidden
	default:
		refusal, status = &oauth.Error{Code: "temporarily_unavailable", Description: failure.Message}, http.StatusServiceUnavailable
	}
	s.Catalog.Pipeline.AuditRefusedCredentials(r.Context(), caller.ViaMCP, failure)
	return refusal, status
}

func (s *Surface) register(r *http.Request) (*oauth.Registration, error) {
	var sent oauth.Metadata
	if err := json.NewDecoder(r.Body).Decode(&sent); err != nil {
		return nil, &oauth.Error{
			Code: "invalid_client_metadata", Description: "Send the client's metadata as a JSON object of at most 32 KiB.",
		}
	}
	return s.Server.Register(r.Context(), sent)
}

func (s *Surface) token(r *http.Request) (*oauth.Tokens, error) {
	client, err := readForm(r)
	if err != nil {
		return nil, err
	}
	return s.Server.Exchange(r.Context(), client, r.PostForm, s.Endpoints)
}

func (s *Surface) revoke(r *http.Request) (struct{}, error) {
	client, err := readForm(r)
	if err != nil {
		return struct{}{}, err
	}
	return struct{}{}, s.Server.Revoke(r.Context(), client, r.PostForm.Get("token"))
}

// readForm parses a client's form, and gives its credentials from there or from the Basic header.
func readForm(r *http.Request) (oauth.ClientCredentials, error) {
	readable := r.ParseForm() == nil && strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded")
	for _, values := range r.PostForm {
		readable = readable && len(values) == 1
	}
	if !readable {
		return oauth.ClientCredentials{}, &oauth.Error{
			Code: "invalid_request", Description: "Send a form (application/x-www-form-urlencoded) with each parameter once.",
		}
	}
	if id, secret, isBasic := r.BasicAuth(); isBasic {
		id, _ = url.QueryUnescape(id) // one that is malformed comes back empty, and is no client's
		return oauth.ClientCredentials{ID: id, Secret: secret}, nil
	}
	return oauth.ClientCredentials{ID: r.PostForm.Get("client_id"), Secret: r.PostForm.Get("client_secret")}, nil
}
