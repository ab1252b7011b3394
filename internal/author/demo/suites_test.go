package demo_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tranquil/tranquil/internal/app"
	"github.com/tranquil/tranquil/internal/app/apptest"
	"github.com/tranquil/tranquil/internal/author/demo"
	"github.com/tranquil/tranquil/internal/author/govern"
	"github.com/tranquil/tranquil/internal/author/suite"
	"github.com/tranquil/tranquil/internal/db/dbtest"
	"github.com/tranquil/tranquil/internal/lint"
)

// shopFiles is the shop on a test's database.
func shopFiles(t *testing.T) apptest.Files {
	t.Helper()
	files := apptest.Files{}
	err := fs.WalkDir(demo.Shop(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var text []byte
			text, err = fs.ReadFile(demo.Shop(), name)
			files[name] = string(text)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files.Edit(t, "tranquil.yml", "SHOP_DATABASE_URL", "DATABASE_URL")
}

func runSuites(t *testing.T, d *dbtest.Database, files apptest.Files) (report *suite.Report, text string) {
	t.Helper()
	var findings lint.Findings
	var out strings.Builder
	report, err := suite.Run(t.Context(), suite.Options{App: files.Options(d), Progress: func(r suite.Result) { out.WriteString(r.String() + "\n") }}, &findings)
	if err != nil {
		t.Fatalf("%v\n%s", err, &findings)
	}
	report.PrintSummary(&out)
	return report, out.String()
}

func TestTheSuitesCoverTheWholeShop(t *testing.T) {
	dbtest.Each(t, func(t *testing.T, d *dbtest.Database) {
		report, text := runSuites(t, d, shopFiles(t))
		for _, coverage := range report.Coverage {
			if !report.Passed || coverage.Total == 0 || coverage.Covered != coverage.Total {
				t.Fatal(text)
			}
		}
	})
}

func TestTakingOutARuleFailsASuite(t *testing.T) {
	for _, edit := range []struct{ file, rule, without, fails string }{
		{"models/product.yml", "cost: {read: IsAdmin}", "cost: {}", "anyone sees the products"},
		{"models/customer.yml", `{mask: email, unmask: "can('read.contact')"}`, "{}", "only the owner sees addresses"},
		{"models/order.yml", "{create: []}", "{create: [], read: IsAuthenticated}", "hand-written SQL sees no more"},
		{"models/order.yml", "writeFields: [status]", "", "changes a status, and nothing else"},
		{"mcp/sales.yml", ", policy: staff", "", "a user with no grants"},
		{"operations/refund-order.yml", "review: {when: params.amount > 100}", "", "a large refund waits"},
	} {
		t.Run(edit.rule, func(t *testing.T) {
			report, text := runSuites(t, dbtest.New(t, "sqlite"), shopFiles(t).Edit(t, edit.file, edit.rule, edit.without))
			for _, result := range report.Tests {
				if !report.Passed && !result.Passed && strings.Contains(result.Name, edit.fails) {
					return
				}
			}
			t.Errorf("%q did not fail:\n%s", edit.fails, text)
		})
	}
}

func TestEditingApprovedSQLFailsGovern(t *testing.T) {
	d, dir := dbtest.New(t, "sqlite"), t.TempDir()
	assess := func(files apptest.Files) govern.Assessment {
		var findings lint.Findings
		loaded, err := app.Inspect(t.Context(), files.Options(d).Offline(), &findings)
		if err != nil || findings.Errors() > 0 {
			t.Fatalf("%v\n%s", err, &findings)
		}
		return govern.Assess(loaded, &findings)
	}
	files := shopFiles(t).Edit(t, "tranquil.yml", "coverage:", "governance: {requireApproval: [extended]}\ncoverage:")
	blocked := assess(files).Blocked()
	if len(blocked) != 1 || blocked[0].Name != "refund-order" {
		t.Fatalf("blocked: %v", blocked)
	}
	if err := govern.Approve(dir, blocked, "olga", time.Now()); err != nil {
		t.Fatal(err)
	}
	approvals, err := os.ReadFile(filepath.Join(dir, "governance", "approvals.yml"))
	if err != nil {
		t.Fatal(err)
	}
	files = files.With(apptest.Files{"governance/approvals.yml": string(approvals)})
	if blocked := assess(files).Blocked(); len(blocked) > 0 {
		t.Errorf("%s is blocked though it is approved", blocked[0].Name)
	}
	blocked = assess(files.Edit(t, "operations/refundable.sql", " AND status = 'shipped'", "")).Blocked()
	if len(blocked) != 1 || blocked[0].Standing != govern.Void {
		t.Errorf("after the edit, blocked: %v", blocked)
	}
}
