package oauth_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/caller"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/expect"
	"github.com/tranquil/tranquil/internal/fault"
	"github.com/tranquil/tranquil/internal/value"
)

func needNode(t testing.TB) {
	_, noNode := exec.LookPath("node")
	if _, noModules := os.Stat("testdata/node_modules"); noNode != nil || noModules != nil {
		dbtest.Unavailable(t, "Node, and `npm ci` in internal/surface/oauth/testdata")
	}
}

// example is the block of the manual's page on sign-in that begins with some lines.
func example(opening string) string {
	manual := strings.ReplaceAll(string(expect.Must(os.ReadFile("../../../docs/reference/sign-in.md"))), "\r\n", "\n")
	return regexp.MustCompile("(?s)```" + opening + "\n(.*?)```").FindStringSubmatch(manual)[1]
}

// A loginPage takes a query, and gives the address to which it redirects.
type loginPage func(query string) string

// scripted is the manual's login page in a language, run by a program that takes its code and query.
func scripted(t *testing.T, language, program, script string) loginPage {
	return func(query string) string {
		page := exec.CommandContext(t.Context(), program, script, example(language), query)
		page.Env, page.Stderr = append(os.Environ(), "HANDOFF_SECRET="+handoffSecret), t.Output()
		return strings.TrimSpace(string(expect.Must(page.Output())))
	}
}

// signInThrough connects a client by way of a login page, and gives the claims stored.
func signInThrough(t *testing.T, page loginPage) string {
	f := newFlow(t, dbtest.New(t, "sqlite"))
	f.d.Script("INSERT INTO people VALUES ('7', 0)")
	f.serve(shop.Edit(t, "tranquil.yml", "allow: principal.claim.plan != 'free'", ""))

	location := page(redirected(f.authorize()).Encode())
	consent := f.browse(newRequest(http.MethodGet, strings.TrimPrefix(location, "https://agents.shop.example.com"), "", nil))
	expect.Contains(t, consent.Body.String(), "Allow")
	expect.Equal(t, f.statusAt("/mcp", f.redeem(redirected(f.decide(consent, "decision", "allow")).Get("code"))), http.StatusOK)
	return f.d.Text("SELECT claims FROM tranquil_connections")
}

func TestTheManualsLoginPageForExpress(t *testing.T) {
	needNode(t)
	expect.Equal(t, signInThrough(t, scripted(t, "js", "node", "testdata/login.mjs")), `{"sub":"ann"}`)
}

func TestTheManualsLoginPageForDjango(t *testing.T) {
	const python = "/usr/bin/python3" // the one for which Debian's packages are installed
	if exec.CommandContext(t.Context(), python, "-c", "import django, jwt").Run() != nil {
		dbtest.Unavailable(t, "Django and PyJWT")
	}
	expect.Equal(t, signInThrough(t, scripted(t, "python", python, "testdata/login.py")), `{"sub":"7","roles":["sales"]}`)
}

func TestTheManualsLoginPageForRails(t *testing.T) {
	if exec.CommandContext(t.Context(), "ruby", "-raction_pack", "-rjwt", "-e", "").Run() != nil {
		dbtest.Unavailable(t, "Action Pack and ruby-jwt")
	}
	expect.Equal(t, signInThrough(t, scripted(t, "ruby", "ruby", "testdata/login.rb")), `{"sub":"7"}`)
}

func currentUser(*http.Request) struct{ ID string } { return struct{ ID string }{"ann"} }

func agentLogin(w http.ResponseWriter, r *http.Request) {
	claims := jwt.MapClaims{"sub": currentUser(r).ID, "state": r.FormValue("state"), "exp": time.Now().Add(time.Minute).Unix()}
	assertion, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(os.Getenv("HANDOFF_SECRET")))
	if err != nil {
		http.Error(w, "Cannot sign in.", http.StatusInternalServerError)
		return
	}
	http.Redirect(w, r, "https://agents.shop.example.com/_tranquil/oauth/callback?assertion="+assertion, http.StatusSeeOther)
}

func TestTheManualsLoginPageForGo(t *testing.T) {
	source := strings.ReplaceAll(string(expect.Must(os.ReadFile("examples_test.go"))), "\r\n", "\n")
	expect.Contains(t, source, example("go")) // agentLogin is the manual's text
	t.Setenv("HANDOFF_SECRET", handoffSecret)
	expect.Equal(t, signInThrough(t, func(query string) string {
		reply := httptest.NewRecorder()
		agentLogin(reply, httptest.NewRequest(http.MethodGet, "/agent-login?"+query, nil))
		return reply.Header().Get("Location")
	}), `{"sub":"ann"}`)
}

func TestTheManualsProviders(t *testing.T) {
	d := dbtest.New(t, "sqlite")
	for _, c := range []struct{ provider, admitted, refused, want string }{
		{"Google", `"hd": "example.com", "email": "ann@example.com"`, `"email": "ann@example.com"`, "u1 ann@example.com"},
		{"Entra", `"oid": "o1", "preferred_username": "ann", "roles": ["staff"]`, `"oid": "o1"`, "o1 ann"},
		{"Cognito", `"cognito:username": "ann", "cognito:groups": ["staff"]`, `"custom:roles": "staff"`, "u1 ann"},
	} {
		auth := strings.ReplaceAll(example("yaml\n# "+c.provider), "${OIDC_SECRET}", handoffSecret)
		server := apptest.Serve(t, d, apptest.Files{"tranquil.yml": "database: ${DATABASE_URL}\n" + auth}).Current().Callers.SignIn
		admit := func(claims string) (*caller.Caller, error) {
			return server.Admit(t.Context(), expect.Must(value.Parse([]byte(`{"sub": "u1", `+claims+`}`))).(value.Object), caller.Credentials{})
		}
		user := expect.Must(admit(c.admitted)).User
		expect.Equal(t, user.Subject+" "+user.LoginID, c.want)
		_, err := admit(c.refused)
		expect.Equal(t, fault.From(err).Code.IsRefusal(), true)
	}
}
