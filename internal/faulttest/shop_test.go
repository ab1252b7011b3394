package faulttest

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const bankSecret = "whsec_dGhlIGJhbmsncyBzZWNyZXQgaW4gdGhlIGtpbGxzISE="

// shop serves testdata/shop.
type shop struct {
	*fleet
	token string
	// retries counts the requests that had to be sent again, and outages those that were told why.
	retries, outages atomic.Int64
}

func startShop(t *testing.T, databaseURL string, bank *bank, replicas int) *shop {
	f := newFleet(t, "testdata/shop", databaseURL, replicas, bank.env()...)
	return &shop{fleet: f, token: f.run("token --sub ann --role clerk")}
}

// insist asks any replica until one answers. Nothing but an outage may come in the way.
func (s *shop) insist(key, body string) string {
	for s.t.Context().Err() == nil {
		status, answer, err := s.send(http.MethodPost, s.url(rand.Int())+"/_tranquil/operations/refund", s.token, strings.NewReader(body), "Idempotency-Key", key)
		if err == nil && status != http.StatusServiceUnavailable && status != http.StatusGatewayTimeout {
			return answer
		}
		if s.retries.Add(1); strings.Contains(answer, `"code":"unavailable"`) {
			s.outages.Add(1)
		}
		time.Sleep(rand.N(100 * time.Millisecond))
	}
	return ""
}

// bank receives the calls. It fails the first attempt at some, after it has taken note of them.
type bank struct {
	*httptest.Server
	mu    sync.Mutex
	calls int
	// keys holds the idempotency keys under which each tag has come.
	keys map[string]map[string]bool
}

func newBank(t *testing.T) *bank {
	b := &bank{keys: map[string]map[string]bool{}}
	verifier, _ := webhooks.NewWebhook(bankSecret)
	random := rand.New(rand.NewPCG(*seed, 1))
	b.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // its sender was killed
		}
		var call struct{ Tag string }
		if err := verifier.Verify(body, r.Header); err != nil || json.Unmarshal(body, &call) != nil {
			t.Errorf("the call %s is not sound: %v", body, err)
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		key, first := r.Header.Get("Idempotency-Key"), b.keys[call.Tag] == nil
		if b.calls++; first {
			b.keys[call.Tag] = map[string]bool{}
		}
		if b.keys[call.Tag][key] = true; first && random.IntN(5) == 0 {
			w.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprintf(w, `{"ref":%q}`, key)
	}))
	t.Cleanup(b.Close)
	return b
}

func (b *bank) env() []string { return []string{"BANK_URL=" + b.URL, "BANK_SECRET=" + bankSecret} }
