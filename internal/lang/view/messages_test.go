package view_test

import (
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/lint"
)

func TestChoose(t *testing.T) {
	for _, test := range []struct{ claim, header, want string }{
		{"", "", "en"},
		{"ja", "pt-BR", "ja"},
		{"ja_JP", "", "ja"},
		{"fr", "pt", "pt-BR"},
		{"", "fr, en;q=0.2, ja;q=0.8", "ja"},
		{"", "ja;q=0, *", "en"},
		{"<b>", "??, zh-TW", "zh-Hant"},
		{"", "zh-CN", "en"},
		{"", "ja," + strings.Repeat("a-", 1<<20), "ja"},
	} {
		if got := messages.Choose(test.claim, test.header); got != test.want {
			t.Errorf("Choose(%q, %.30q) = %s, want %s", test.claim, test.header, got, test.want)
		}
	}
	if got := loadMessages(&lint.Findings{}, "de").Choose("ja", "en"); got != "de" {
		t.Errorf("with no messages, the locale is %s", got)
	}
}

func TestMistakesInMessages(t *testing.T) {
	for want, files := range map[string][]string{
		"english.yml:1:1: error TQL-VIEW-1006": {"english.yml", "a: b"},
		"en.yml:1:1: error TQL-VIEW-1007":      {"en.yml", "a: [b]"},
		"en.yml:2:1: error TQL-VIEW-1007":      {"en.yml", "a: {b: c}\na.b: d"},
		"x/en.yml:2:1: warning TQL-VIEW-1008":  {"en.yml", "a: b\nc: d", "x/en.yml", "a: b\nc: e\nf: g"},
	} {
		var findings lint.Findings
		if loadMessages(&findings, "", files...); len(findings.List()) != 1 || !strings.HasPrefix(findings.String(), want) {
			t.Errorf("got %swant %s", &findings, want)
		}
	}
}
