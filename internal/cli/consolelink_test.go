//go:build unix

package cli_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"os/exec"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/db/dbtest"
)

// useLink presses the button of a link to the console, and gives the page that follows.
func useLink(t *testing.T, link string) string {
	jar, err := cookiejar.New(nil)
	must(t, err)
	response, err := (&http.Client{Jar: jar}).PostForm(link, nil)
	must(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	must(t, err)
	return string(page)
}

func TestAConsoleLinkSignsInItsUser(t *testing.T) {
	dir := newApp(t, dbtest.New(t, "sqlite"))
	address := strings.TrimPrefix(start(t, "serve", "--console", "--app", dir).awaitURL(), "http://")
	for title, user := range map[string][]string{"<h1>Overview": nil, "<h1>Account": {"--sub", "bob"}} {
		printed, err := exec.Command("tranquil", append([]string{"console-link", "--app", dir, "--addr", address}, user...)...).Output()
		must(t, err)
		link := strings.TrimSpace(string(printed))
		contains(t, useLink(t, link), title)
		contains(t, useLink(t, link), "This link has been used")
	}
}
