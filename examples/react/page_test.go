package react_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tranquil/tranquil"
	"github.com/tranquil/tranquil/internal/browsertest"
	"github.com/tranquil/tranquil/internal/db/dbtest"
)

// submit fills in a form and sends it, once it is there, and then waits for the texts of some elements.
const submit = `(async (form, fields, awaited) => {
	const find = async selector => {
		while (!document.querySelector(selector)) await new Promise(requestAnimationFrame)
		return [...document.querySelectorAll(selector)]
	}
	const [element] = await find(form)
	for (const name in fields) element.elements[name].value = fields[name]
	element.requestSubmit()
	return (await find(awaited)).map(node => node.textContent).join("|")
})(%q, %s, %q)`

func TestThePageListsAndCallsTools(t *testing.T) {
	if _, err := os.Stat("web/node_modules"); err != nil {
		browsertest.Missing(t, "the page's packages are not installed: run npm ci in web")
	}
	if _, err := exec.LookPath("npm"); err != nil {
		browsertest.Missing(t, "npm is not on PATH")
	}
	if output, err := exec.CommandContext(t.Context(), "npm", "--prefix", "web", "run", "build").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	page, stranger := serve(t, http.FileServer(http.Dir("web"))), serve(t, http.FileServer(http.Dir("web")))
	t.Setenv("PAGE_ORIGIN", page)
	t.Setenv("JWT_SECRET", strings.Repeat("k7", 20))
	t.Setenv("DATABASE_URL", "sqlite:notes.db")
	app, err := tranquil.Open(t.Context(), tranquil.Config{Dir: t.TempDir(), Files: os.DirFS("app")},
		tranquil.Authenticator(func(_ context.Context, token string) (*tranquil.User, error) {
			return &tranquil.User{Subject: token}, nil
		}))
	if err != nil {
		t.Fatal(err)
	}
	defer app.Close()
	login := fmt.Sprintf(`{url: "%s/mcp", token: "ada"}`, serve(t, app.Handler("http://127.0.0.1")))

	tab := browsertest.Start(t)
	visit := func(url string) {
		if err := chromedp.Do(tab, chromedp.Navigate(url)); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(form, fields, awaited, want string) {
		t.Helper()
		got, err := chromedp.Run(tab, chromedp.Evaluate[string](fmt.Sprintf(submit, form, fields, awaited), chromedp.EvalAwaitPromise))
		if err != nil || !strings.Contains(got, want) {
			t.Fatalf("%s: want %q, got %q, %v", form, want, got, err)
		}
	}
	visit(page)
	expect("#connect", login, "h2, [role=alert]", "notes_create|notes_list")
	expect("#notes_create", `{args: '{"body": "<b>Buy milk</b>"}'}`, "#notes_create :is(pre, [role=alert])", `"author": "ada"`)
	expect("#notes_list", `{}`, "#notes_list :is(pre, [role=alert])", `"body": "<b>Buy milk</b>"`)
	expect("#notes_create", `{args: "{}"}`, "#notes_create [role=alert]", "body: is required")

	visit(stranger) // an origin that allowedOrigins does not name
	expect("#connect", login, "h2, [role=alert]", "Failed to fetch")
}

func TestTheAppsSuite(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		t.Setenv("DATABASE_URL", d.URL)
		defer func(args []string) { os.Args = args }(os.Args)
		os.Args = []string{"tranquil", "test", "--app", "app"}
		if status := tranquil.Main(); status != 0 {
			t.Errorf("the suite exited with %d", status)
		}
	})
}

func serve(t *testing.T, handler http.Handler) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}
