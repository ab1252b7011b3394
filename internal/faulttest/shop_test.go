package faulttest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const bankSecret = "whsec_dGhlIGJhbmsncyBzZWNyZXQgaW4gdGhlIGtpbGxzISE="

// shop is the replicas of testdata/shop, each a process of the real binary.
type shop struct {
	t             *testing.T
	binary, token string
	env           []string
	processes     []*exec.Cmd
	urls          []atomic.Pointer[string]
	client        *http.Client
	retries       atomic.Int64
}

func startShop(t *testing.T, binary, databaseURL, bankURL string, replicas int) *shop {
	s := &shop{
		t: t, binary: binary, processes: make([]*exec.Cmd, replicas), urls: make([]atomic.Pointer[string], replicas),
		client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}},
		env:    append(os.Environ(), "DATABASE_URL="+databaseURL, "BANK_URL="+bankURL, "BANK_SECRET="+bankSecret, "JWT_SECRET="+strings.Repeat("fault0123", 4)),
	}
	token, err := s.command("token", "--sub", "ann", "--role", "clerk").Output()
	if err != nil {
		t.Fatal(err)
	}
	s.token = strings.TrimSpace(string(token))
	for i := range replicas {
		t.Cleanup(func() { s.kill(i) })
		s.killAndStart(i)
	}
	return s
}

func (s *shop) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), s.binary, append(args, "--app", "testdata/shop")...)
	cmd.Env = s.env
	return cmd
}

func (s *shop) kill(replica int) {
	if process := s.processes[replica]; process != nil && process.Process != nil {
		_ = process.Process.Kill() // it may have gone with the test's context
		_ = process.Wait()         // which only says that it was killed
	}
}

// killAndStart returns when the new process says where it serves.
func (s *shop) killAndStart(replica int) {
	s.kill(replica)
	process := s.command("serve", "--addr", "127.0.0.1:0")
	s.processes[replica] = process
	log, err := process.StderrPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		s.t.Fatal(err)
	}
	var said []string
	for lines := bufio.NewScanner(log); lines.Scan(); said = append(said, lines.Text()) {
		var line struct{ Msg, URL string }
		if json.Unmarshal(lines.Bytes(), &line) == nil && line.Msg == "serving" {
			s.urls[replica].Store(&line.URL)
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return
		}
	}
	s.t.Fatalf("the server did not start:\n%s", strings.Join(said, "\n"))
}

// insist asks any replica until one answers. Nothing but an outage may come in the way.
func (s *shop) insist(key, body string) string {
	for s.t.Context().Err() == nil {
		status, answer, err := s.ask(*s.urls[rand.IntN(len(s.urls))].Load(), key, body)
		if err == nil && status != http.StatusServiceUnavailable && status != http.StatusGatewayTimeout {
			return answer
		}
		s.retries.Add(1)
		time.Sleep(rand.N(100 * time.Millisecond))
	}
	return ""
}

func (s *shop) ask(url, key, body string) (status int, answer string, err error) {
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, url+"/_tranquil/operations/refund", strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + s.token}, "Content-Type": {"application/json"}, "Idempotency-Key": {key}}
	response, err := s.client.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	return response.StatusCode, string(read), err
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
