package demo

import (
	"crypto/sha256"
	"fmt"
	"net/http"
)

// Payments stands in for a payment service. It moves no money, and answers one key with one id.
func Payments() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /refunds", func(w http.ResponseWriter, r *http.Request) {
		digest := sha256.Sum256([]byte(r.Header.Get("Idempotency-Key")))
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id": "pay_%x"}`, digest[:4])
	})
	return mux
}
