// Package caller describes who makes a call: a user, a session, a service or nobody. Authentication builds a Caller for each
// call, and rules, expressions and the guard read it.
package caller

import (
	"cmp"
	"slices"
	"time"

	"github.com/tranquil/tranquil/internal/value"
)

// Via is the interface through which a call arrived.
type Via string

// The interfaces, as expressions see them in request.via.
const (
	ViaMCP  Via = "mcp"
	ViaREST Via = "rest"
	ViaGo   Via = "go"
)

// Caller is built anew for each call, so a revoked grant or session stops working at the next one. At most one of User, Session
// and Service is set; with none, the caller is anonymous.
type Caller struct {
	User    *User
	Session *Session
	Service string
	// Client is set for a user whose token came from Tranquil's own authorization server.
	Client *Client
	// SignIn is set for a user who came through auth.signIn, by a client or in the console.
	SignIn *SignIn
	// Tenant is the tenant's id, or empty.
	Tenant string
	// Grants are the roles of the access model that the caller holds as the call starts.
	Grants []Holding
	Via    Via
	Locale string
	// Now is the time at which the call started, in UTC. Every rule and expression of the call sees this same time.
	Now time.Time
	// Hypothetical marks a caller that is made up to ask what such a caller could ever do. It could call through any interface,
	// at any time, and with any tenant if it has one, so rules leave tests of those undecided.
	Hypothetical bool
}

// User is a signed-in person. It may be shared between calls, and so never changes.
type User struct {
	Subject     string
	LoginID     string
	TenantID    string
	Roles       []string
	Permissions []string
	Groups      []string
	Claims      value.Object
	// ExpiresAt is when the user's token ends, if that is known.
	ExpiresAt time.Time
}

// Session is an agent that a service has started for one object, on one named server.
type Session struct {
	ID      string
	Server  string
	Service string
	// Resource is the type of its object.
	Resource string
	// Object is the key of the object that it acts for. It is null until the session is verified.
	Object  value.Value
	Channel string
	// Contracts holds, by tool name, a digest of each tool as it was when the session started.
	Contracts map[string]string
	// ServiceGrants are those of its Service, if the access model needs them and cannot look them up in a statement.
	ServiceGrants []Holding
}

// Holding is a role that a caller holds: on the root, on the one object with Key or, if neither is set, on more objects than
// were loaded, which must be looked up in the table of grants.
type Holding struct {
	Role string
	Root bool
	Key  value.Value
}

// Client is the OAuth client through which a user calls.
type Client struct {
	ID, Name string
	// ReadOnly says that the token lacks the scope write.
	ReadOnly bool
}

// SignIn is how a user came through auth.signIn. It is stored with a request that waits for review, and checked again at approval.
type SignIn struct {
	Provider string
	// Connection is the id of the user's consent to a client. It is empty in the console.
	Connection string
}

// IsReadOnly reports whether the caller's token may not change anything.
func (c *Caller) IsReadOnly() bool { return c.Client != nil && c.Client.ReadOnly }

// ClientID names the OAuth client to which a user's token was issued, or is empty. Other authorization servers give it in a claim.
func (c *Caller) ClientID() string {
	switch {
	case c.Client != nil:
		return c.Client.ID
	case c.User != nil:
		return cmp.Or(c.User.Claims.Text("client_id"), c.User.Claims.Text("azp"))
	default:
		return ""
	}
}

// IsAnonymous reports whether the caller showed no credential.
func (c *Caller) IsAnonymous() bool { return c.User == nil && c.Session == nil && c.Service == "" }

// IsAdmin reports whether the caller is a user with the role admin or the claim admin: true.
func (c *Caller) IsAdmin() bool {
	if c.User == nil {
		return false
	}
	claimed, _ := c.User.Claims.Get("admin").(value.Bool)
	return bool(claimed) || slices.Contains(c.User.Roles, "admin")
}

// AppliesExcludeFields reports whether a model's mcp.excludeFields hides fields from this caller. Only REST shows them.
func (c *Caller) AppliesExcludeFields() bool { return c.Via != ViaREST }

// NeedsSmallResults reports whether results may go into a language model's context, and so keep to limits.resultBytes.
func (c *Caller) NeedsSmallResults() bool { return c.Via != ViaREST }

// MaySendPlaceholders reports whether null, "" or [] in an argument may mean "not set", since language models fill in
// optional arguments with them. Over REST they are always values.
func (c *Caller) MaySendPlaceholders() bool { return c.Via != ViaREST }

// SendsArgumentsInURL reports whether ids and filters arrive as text in a path or a query string.
func (c *Caller) SendsArgumentsInURL() bool { return c.Via == ViaREST }

// UsesOpenAPI reports whether schemas reach the caller in an OpenAPI document, and not in a list of MCP tools.
func (c *Caller) UsesOpenAPI() bool { return c.Via == ViaREST }

// Credentials are what a request presents to identify its sender.
type Credentials struct {
	// Token is the bearer token, or empty.
	Token string
	Via   Via
	// Host and Header come from an HTTP request, and may name a tenant or a locale. Header is nil
	// for any other request.
	Host   string
	Header func(name string) string
	// Endpoint is the path of the MCP endpoint, below the app's public URL. It is empty for any other request.
	Endpoint string
	// Resource is that endpoint's whole URL.
	Resource string
}
