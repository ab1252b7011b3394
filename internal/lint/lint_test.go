package lint_test

import (
	"testing"

	"github.com/tranquil/tranquil/internal/lint"
)

func TestFindingsComeOnceEachInOrder(t *testing.T) {
	text := lint.Text{Value: "é\nab\ncd", Pos: lint.Pos{File: "a.yml", Line: 4, Column: 3}}
	var findings lint.Findings
	for range 2 {
		findings.Errorf(text.At(len("é\na")), "TQL-X-2", "unknown key %q", "securty").Suggest("securty", []string{"sources", "security"})
	}
	findings.Warnf(text.At(len("é")), "TQL-X-1", "two\nlines").Suggest("zzz", []string{"a", "b"})
	const want = `a.yml:4:4: warning TQL-X-1 two lines (known: a, b)
a.yml:5:4: error TQL-X-2 unknown key "securty" (did you mean "security"?)
`
	if got := findings.String(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestACauseComesFirstAndAloneAtItsPlace(t *testing.T) {
	var findings lint.Findings
	findings.Errorf(lint.Start("a.yml"), "TQL-X-1", "follows")
	findings.Errorf(lint.Start("b.yml"), "TQL-X-1", "repeats")
	findings.Errorf(lint.Start("b.yml"), "TQL-X-2", "causes").AsCause()
	const want = "b.yml:1:1: error TQL-X-2 causes\na.yml:1:1: error TQL-X-1 follows\n"
	if got := findings.String(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestExcerpt(t *testing.T) {
	got := lint.Pos{Line: 2, Column: 4}.Excerpt("\uFEFFone\r\n\ta: \x1b[0m\r\n")
	if want := "     2 |  a:  [0m\n       |    ^\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNearestPrefersTheSameLetterCase(t *testing.T) {
	for _, known := range [][]string{{"Users", "users"}, {"users", "Users"}} {
		if nearest, _ := lint.Nearest("usres", known); nearest != "users" {
			t.Errorf("among %q the nearest is %q", known, nearest)
		}
	}
}
