package mcp

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/value"
)

const wellKnown = "/.well-known/oauth-protected-resource"

// metadata is a server's protected-resource metadata (RFC 9728), from which a client learns where to sign in.
type metadata []byte

func newMetadata(s *server, path string, options Options) metadata {
	document := value.Object{
		text("resource", options.PublicURL+path),
		text("resource_name", s.info.Text("name")),
		member("bearer_methods_supported", value.List{value.Text("header")}),
	}
	// No issuer can give a token for a server of sessions.
	if len(options.AuthorizationServers) > 0 && !s.offered.IsOfSessions() {
		document.Set("authorization_servers", value.Texts(options.AuthorizationServers))
	}
	if len(options.Scopes) > 0 && !s.offered.IsOfSessions() {
		document.Set("scopes_supported", value.Texts(options.Scopes))
	}
	return value.AppendJSON(nil, document)
}

// challengeOf is the WWW-Authenticate header of a server's 401.
func challengeOf(offered *action.Server, path string, options Options) string {
	challenge := `Bearer resource_metadata="` + options.PublicURL + metadataPath(path) + `"`
	if len(options.Scopes) > 0 && !offered.IsOfSessions() {
		challenge += `, scope="` + strings.Join(options.Scopes, " ") + `"`
	}
	return challenge
}

// metadataPath is the one that a 401 names.
func metadataPath(path string) string { return wellKnown + strings.TrimSuffix(path, "/") }

// metadataPaths are all those at which clients look: before the server's path and after it, at the
// root for the main server, and before the whole public path for a proxy that forwards that.
func metadataPaths(offered *action.Server, path, publicURL string) []string {
	paths := []string{metadataPath(path), strings.TrimSuffix(path, "/") + wellKnown}
	if offered.Name == "" {
		paths = append(paths, wellKnown)
	}
	if public, err := url.Parse(publicURL); err == nil {
		paths = append(paths, metadataPath(public.EscapedPath()+path))
	}
	return paths
}

// ServeHTTP answers a page of any origin: the document is public.
func (m metadata) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	if r.Method == http.MethodOptions {
		preflight(w, r, http.MethodGet)
		return
	}
	writeJSON(w, http.StatusOK, m)
}
