package console_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
)

const oncePattern = `name="once" value="(\w+)"`

func TestReviewsAreDecidedOnce(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		first, second, third := s.refund("T-102", "120"), s.refund("T-102", "130"), s.refund("T-102", "140")
		v, operator := s.signIn(s.Reviewer), s.signIn(s.User("ada", "admin").Token)
		s.Bearer(s.Owner).Call("refund-order", `{"request_key": "mine", "customer": 1, "number": "T-102", "amount": "125"}`)
		withdrawn := s.db.Text("SELECT invocation_id FROM tranquil_requests WHERE session_id IS NULL")
		_, receipt := s.Bearer(s.Owner).HTTP(http.MethodPost, "/_tranquil/reviews/"+withdrawn+"/withdraw", "")
		expect.Contains(t, receipt, `"withdrawn":true`)
		for _, page := range []string{"requests", "review?invocation_id=" + withdrawn} {
			operator.get(page).expect(http.StatusOK, "withdrawn by its requester").lacks("rejected")
		}
		s.signIn(s.Owner).post("try?id=tool:refund-order", "step", "confirm",
			"arg.request_key", "mine", "arg.customer", "1", "arg.number", "T-102", "arg.amount", "125").
			expect(http.StatusOK, "The request was withdrawn, and nothing was written.")
		v.get("reviews?done=approved&outcome=approved").expect(http.StatusOK, "amount 120.00", "customer 1 a session of help-desk at support").
			lacks("is approved")
		v.get("review?invocation_id="+first).expect(http.StatusOK, "create Refund", "amount 120.00", "pay goes to payments")
		operator.get("reviews").expect(http.StatusOK, "no right to review").lacks("Nothing waits")
		operator.get("review?invocation_id="+first).expect(http.StatusOK, "not yours to give").lacks("120.00", "Approve")
		s.signIn(s.Clerk).post("review/approve", "invocation_id", first).expect(http.StatusForbidden)
		expect.Equal(t, s.db.Text("SELECT count(*) FROM refunds"), "0")

		approved := v.post("review/approve", "invocation_id", first).expect(http.StatusOK, "The request is approved")
		operator.get(approved.address()).lacks("is approved")
		v.post("review/approve", "invocation_id", first).
			expect(http.StatusOK, "had been decided already", "approved by rita Decided 2", "amount 120.00").lacks("Approve<", "Conflict")
		v.get("review?invocation_id="+second).expect(http.StatusOK, "would refuse: That is more than is left")
		v.post("review/approve", "invocation_id", second).expect(http.StatusOK, "now refuses the request", "more than is left")
		v.post("review/reject", "invocation_id", third, "reason", "<b>too much</b>").expect(http.StatusOK, "is rejected", "Nothing waits")
		operator.get("review?invocation_id="+third).expect(http.StatusOK, "rejected by rita: <b>too much</b> Decided").lacks("140.00")
		operator.get("requests").expect(http.StatusOK, "approved by rita", "rejected by rita: <b>too much</b>",
			"refused by the operation when rita approved it: That is more").lacks("<b>too")
	})
}

func TestAFailedCallIsRetriedOrDismissed(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		v := s.signIn(s.Owner)
		s.refusing.Store(true)
		retried := s.refund("T-101", "5") + "-pay"
		s.awaitCall()
		dismissed := s.refund("T-101", "6") + "-pay"
		s.awaitCall()
		v.get("").expect(http.StatusOK, "Open external calls 2")
		v.get("requests").expect(http.StatusOK, "payments rejected 1 attempt:", "Retry", "402").lacks("twice")
		s.refusing.Store(false)
		v.post("calls/retry", "id", retried).expect(http.StatusOK, "being tried again", "retried")
		s.awaitCall()
		v.post("calls/dismiss", "id", dismissed).expect(http.StatusOK, "The call is dismissed", "payments rejected dismissed 1 attempt:")
		v.get("calls").expect(http.StatusOK, "No call is under way")
		v.get("requests").expect(http.StatusOK, "payments delivered published retried 2 attempts").lacks(">Retry<")
		v.post("calls/retry", "id", "nothing").expect(http.StatusNotFound)
	})
}

const bankSecret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"

// bank is a receiver that does not drop repeats. It checks each signature with the Standard Webhooks library.
type bank struct {
	*httptest.Server
	// status is its answer. At 0 it hangs up.
	status, calls atomic.Int32
}

func openBank(tb testing.TB) *bank {
	b, verifier := &bank{}, expect.Must(webhooks.NewWebhook(bankSecret))
	b.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if err := verifier.Verify(body, r.Header); err != nil {
			tb.Errorf("the call is not properly signed: %v", err)
		}
		if b.calls.Add(1); b.status.Load() == 0 {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(int(b.status.Load()))
		_, _ = io.WriteString(w, "not JSON")
	}))
	tb.Cleanup(b.Close)
	return b
}

func TestACallThatMayHaveTakenEffectIsSentAgainOnlyAfterAWarning(t *testing.T) {
	eachLab(t, func(t *testing.T, l *lab) {
		for status, state := range map[int32]string{0: "unknown", 500: "failed", 200: "delivered publishing failed", 402: "rejected"} {
			l.bank.status.Store(status)
			id := l.pay(state)
			sent := l.bank.calls.Load()
			page := l.v.get("review?invocation_id="+id).expect(http.StatusOK, "bank "+state)
			warned := strings.Contains(page.text(), "may pay twice")
			expect.Equal(t, warned, status != 402)
			if warned {
				l.v.post("calls/retry", "id", id+"-pay").expect(http.StatusConflict, "Nothing was sent", "may pay twice")
				l.v.post("calls/retry", "id", id+"-pay", "even_twice", "1").expect(http.StatusOK)
			} else {
				l.v.post("calls/retry", "id", id+"-pay").expect(http.StatusOK)
			}
			l.awaitCalls()
			expect.Equal(t, l.bank.calls.Load(), sent+1)
		}
	})
}

func TestAGrantIsWhatWasTyped(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		v := s.signIn(s.Owner)
		add := func(principal, role string, more ...string) reply {
			return v.post("grants/add", append([]string{"principal", principal, "role", role}, more...)...)
		}
		add("user:eve", "store:clerk").expect(http.StatusBadRequest, "give a key, or tick the root").find(`(value="user:eve")`)
		add("user:eve", "store:clerk", "object", "2", "everywhere", "on").expect(http.StatusBadRequest, "not both")
		add("user: eve", "store:clerk", "object", "2").expect(http.StatusBadRequest, "write user:eve")
		for _, ttl := range []string{"8h", "", "for ever"} {
			add("user:eve", "customer:guest", "object", "1", "ttl", ttl).expect(http.StatusBadRequest, "lasts for 30m at most")
		}
		add("user:eve", "store:clerk", "object", "2", "ttl", "2 weeks").expect(http.StatusBadRequest, "must be a length of time")
		const count = "SELECT count(*) FROM tranquil_grants WHERE principal LIKE '%eve'"
		expect.Equal(t, s.db.Text(count), "0")

		add("user:eve", "store:clerk", "object", "2", "ttl", "8h", "holder", "user:carl").
			expect(http.StatusOK, "user:eve holds store:clerk on store 2, until 2", "UTC in 8 h").lacks("carl")
		add("user:eve", "store:clerk", "object", "2").expect(http.StatusConflict, "already", "Replace the grant")
		add("user:eve", "store:clerk", "object", "2", "ttl", "For ever", "replace", "on").expect(http.StatusOK, "on store 2, for ever")
		add("user:eve", "store:clerk", "everywhere", "on").expect(http.StatusOK, "store:clerk on the root, for ever")
		add("user:eve", "root:reviewer").expect(http.StatusOK, "root:reviewer the root never")
		v.get("grants?holder=eve").expect(http.StatusOK, "store:clerk store 2 never").lacks("carl").
			find(`(name="principal" value="user:eve" p)`)
		v.post("grants/revoke", "principal", "user:eve", "role", "root:reviewer", "object", "").expect(http.StatusOK, "is revoked")
		expect.Equal(t, s.db.Text(count), "2")
	})
}

func TestKeysAndSessionsAreManaged(t *testing.T) {
	eachShop(t, func(t *testing.T, s *shop) {
		v := s.signIn(s.Owner)
		once, keys := v.get("services").find(oncePattern), make([]string, 4)
		var clicks sync.WaitGroup
		for i := range keys {
			clicks.Go(func() { keys[i] = v.post("keys/add", "service", "help-desk", "once", once).text() })
		}
		clicks.Wait()
		made := v.post("keys/add", "service", "help-desk", "once", once).expect(http.StatusOK)
		key, keyID := made.find(`(tqk_\w+)`), s.db.Text("SELECT id FROM tranquil_service_keys")
		for _, page := range keys {
			expect.Contains(t, page, key, "with the id "+keyID)
		}
		expect.Equal(t, s.db.Text("SELECT count(*) FROM tranquil_service_keys"), "1")
		s.signIn(s.Owner).get(made.address()).lacks(key)

		start := func(want int) {
			t.Helper()
			if status, body := s.Bearer(key).HTTP(http.MethodPost, "/mcp/support/sessions", "{}"); status != want {
				t.Errorf("starting a session: %d %s", status, body)
			}
		}
		start(http.StatusCreated)
		v.get("services").expect(http.StatusOK, "No live session ends with its key. help-desk has 2").lacks(key)
		v.post("keys/revoke", "service", "help-desk", "id", keyID, "once", once).expect(http.StatusOK, keyID+" is revoked", "Live sessions 2")
		start(http.StatusUnauthorized)

		v.get("sessions?q=help-desk").expect(http.StatusOK, "customer 1 live", "nobody yet unverified")
		id := s.db.Text("SELECT id FROM tranquil_sessions WHERE object = '1'")
		for _, search := range []string{"customer+1", id, strings.ToLower(id[:8])} {
			v.get("sessions?q="+search).expect(http.StatusOK, id).lacks("nobody yet")
		}
		v.get("sessions?q=customer+2").expect(http.StatusOK, "No live session matches")
		v.post("sessions/end", "id", id).expect(http.StatusOK, "The session has ended")
		v.post("sessions/end", "id", id).expect(http.StatusNotFound).lacks(id)
		if status, _ := s.agent().RPC("tools/list", "{}"); status != http.StatusUnauthorized {
			t.Errorf("the ended session got %d", status)
		}
		expect.Contains(t, s.Log(), `"event":"session.end","by":"user:olga"`, `"event":"key.add","by":"user:olga"`,
			`"event":"key.revoke","by":"user:olga"`)
	})
}

func TestAFormIsSentOnceWhicheverReplicaGetsIt(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		d.Script("CREATE TABLE notes (id {key}, body TEXT)")
		files := apptest.Files{"models/notes.yml": "{permissions: {create: IsAdmin, read: IsAdmin}, mcp: {methods: [create]}}"}
		one, other := serve(t, files.Options(d)), serve(t, files.Options(d))
		v := one.signIn(one.User("ada", "admin").Token)
		yes := v.post("try?id=tool:notes_create", "arg.body", "a secret").find(`formaction="([^"#]*)`)
		for _, there := range []*visitor{v, {site: other, cookie: v.cookie, header: http.Header{}}} {
			there.post(yes, "arg.body", "a secret", "step", "confirm").expect(http.StatusOK, "id 1 body a secret")
		}
		expect.Equal(t, d.Text("SELECT count(*) FROM notes"), "1")
		expect.Equal(t, d.Text("SELECT count(*) FROM tranquil_sign_ins WHERE proof LIKE '%secret%'"), "0")
	})
}
