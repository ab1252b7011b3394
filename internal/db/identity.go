package db

import "context"

// Identity is what the database's own row security is told about a caller. It holds for the statements of one
// transaction, and does not change once it is in a context.
type Identity struct {
	// Role is the database role as which statements run. Empty keeps the connection's.
	Role     string
	Settings []Setting
	// IsAnonymous says that the settings are those of a caller with no token.
	IsAnonymous bool
	// Err is why the identity could not be worked out. Every statement then fails with it.
	Err error
}

// Setting is a named text that a policy can read.
type Setting struct{ Name, Value string }

type identityKey struct{}

// WithIdentity returns a context whose statements run under an identity. In a transaction, a statement whose own context
// names none runs under that of the transaction's context.
func WithIdentity(ctx context.Context, identity *Identity) context.Context {
	return context.WithValue(ctx, identityKey{}, identity)
}

// AsConnection returns a context whose statements have the connection's own authority, even in a caller's transaction.
func AsConnection(ctx context.Context) context.Context { return WithIdentity(ctx, nil) }

// IdentityIn returns the identity that a context names, or else the fallback. Nil stands for the connection's authority.
func IdentityIn(ctx context.Context, fallback *Identity) *Identity {
	if identity, isNamed := ctx.Value(identityKey{}).(*Identity); isNamed {
		return identity
	}
	return fallback
}

// RowSecurity is the state of the database's own row security on a table. A view has that of the tables that it shows.
type RowSecurity struct {
	Enabled bool
	// Applies says that the policies bind whoever read the schema. They may not bind an owner or a superuser.
	Applies bool
	// PerCommand says that a policy is for SELECT, UPDATE or DELETE alone. Without one, a write finds every row that a read does.
	PerCommand bool
	// Roles lists the roles that the policies name, and Settings the settings that they read, directly or through functions.
	Roles, Settings []string
	// Evaded names the tables whose rows this relation itself shows past their policies, as a view that reads with the
	// rights of its owner does. Remedy says how to make them hold.
	Evaded []TableName
	Remedy string
}
