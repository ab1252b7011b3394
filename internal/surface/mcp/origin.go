package mcp

import (
	"net/http"

	"github.com/tranquil/tranquil/internal/surface/web"
)

// origins says which browser pages may call. Those that are shared may also read the replies from
// another origin.
type origins struct{ own, shared web.Origins }

func newOrigins(options Options) origins {
	return origins{own: web.NewOrigins(options.PublicURL), shared: web.NewOrigins(options.AllowedOrigins...)}
}

// check refuses a foreign origin, and sets the CORS headers for a shared one.
func (o origins) check(reply http.Header, origin string) (crossOrigin bool, failed *rpcError) {
	if origin == "" {
		return false, nil
	}
	reply.Add("Vary", "Origin")
	switch {
	case o.shared.Lists(origin):
		reply.Set("Access-Control-Allow-Origin", origin)
		reply.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, WWW-Authenticate")
		return true, nil
	case o.own.Allow(origin):
		return false, nil
	default:
		return false, refusal(http.StatusForbidden, codeForeignOrigin,
			"Pages of this origin may not call. The app's publicUrl and mcp.allowedOrigins name those that may.")
	}
}

// preflight lets a page send whatever headers it asks to, since a tenant's may have any name.
func preflight(w http.ResponseWriter, r *http.Request, methods string) {
	w.Header().Set("Access-Control-Allow-Methods", methods)
	w.Header().Set("Access-Control-Allow-Headers", header(r, "Access-Control-Request-Headers"))
	w.Header().Set("Access-Control-Max-Age", "7200")
	w.WriteHeader(http.StatusNoContent)
}
