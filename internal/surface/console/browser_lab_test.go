package console_test

import (
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/tranquil/tranquil/internal/expect"
)

func visitLab(b browser, l *lab) {
	step := b.stepper()
	b.signIn(l.ada.Token)
	step("a field that is not touched is not sent", func() {
		b.open("try?id=tool:edit")
		b.fill("arg.title", "only")
		b.press("Run")
		if sent := b.eval(`JSON.stringify(JSON.parse(document.querySelector("#result pre").textContent))`); sent != `{"sent":{"title":"only"}}` {
			b.t.Errorf("the tool got %s", sent)
		}
	})
	step("Back gives the form as it was", func() {
		b.goBack(`document.getElementById("arg.title").value === "only"`)
	})
	step("an update of one field leaves the others", func() {
		b.open("try?id=tool:tasks_update")
		b.fill("arg.id", "2")
		b.fill("arg.title", "polish")
		b.press("Run…")
		b.press("Yes, run it")
		expect.Equal(b.t, l.db.Text("SELECT title FROM tasks WHERE id = 2 AND done"), "polish")
	})
	step("an invalid number or date has a message at its field", func() {
		b.open("try?id=tool:edit")
		b.choose("arg.hours", "1,5x")
		b.press("Run")
		if b.eval(`document.getElementById("hint.arg.hours").querySelector(".fault") && !document.getElementById("result")`) != "true" {
			b.t.Errorf("the number has no message: %s", b.eval("document.body.innerText"))
		}
		b.open("try?id=tool:edit")
		b.choose("arg.day", "02312026")
		b.focus("Run", "")
		b.keys(kb.Enter)
		b.await(`document.activeElement.name === "arg.day" && document.activeElement.validationMessage`)
	})
	step("a write runs once", func() {
		b.open("try?id=tool:tasks_create")
		b.fill("arg.title", "wash")
		b.press("Run…")
		b.pressTwice("Yes, run it")
		b.load(chromedp.Reload())
		b.shows("id 5 title wash")
		b.goBack(`document.body.innerText.includes("Run…")`)
		expect.Equal(b.t, l.db.Text("SELECT count(*) FROM tasks WHERE title = 'wash'"), "1")
	})
	step("a change is found in its row's history, and undone once", func() {
		l.ada.Call("memos_update", `{"id": 1, "body": "<b>final"}`)
		b.press("History")
		b.press("Memo 1")
		b.shows("body draft <b>final", "ada memos_update")
		b.focus("Undo", "")
		b.keys(kb.Enter)
		b.pressTwice("Yes, put the old values back")
		b.shows("The change is undone.", "body <b>final draft", "memos_undo")
		expect.Equal(b.t, l.db.Text("SELECT body FROM memos")+l.db.Text("SELECT count(*) FROM tranquil_changes"), "draft2")
	})
	step("a list is cut, and has a next page", func() {
		b.open("try?id=tool:tasks_list")
		b.press("Run")
		b.shows("Showing 3 of 5 rows")
		b.press("Next page")
		b.shows("5 wash")
	})
	step("a result shows its cut, each of its lists, and a refusal", func() {
		for tool, want := range map[string]string{"titles": "cut at a limit, after 3 rows", "lists": "late None. open title sweep"} {
			b.open("try?id=tool:" + tool)
			b.press("Run")
			b.shows(want)
		}
		b.open("try?id=tool:pay")
		b.fill("arg.amount", "10")
		b.press("Run…")
		b.press("Yes, run it")
		b.shows("Refused", "nothing was written: That is too much.")
		b.lacks("Result")
	})
	step("a retry that may pay twice asks first", func() {
		l.pay("k")
		b.open("calls")
		b.focus("Retry…", "")
		b.keys(kb.Enter)
		b.shows("may pay twice")
		b.pressTwice("Yes, send it again")
		l.awaitCalls()
		b.shows("The call is being tried again")
		expect.Equal(b.t, l.bank.calls.Load(), 2)
	})
	step("a call that is dismissed is marked, and keeps its attempts", func() {
		b.open("calls")
		b.confirm("Dismiss", "")
		b.shows("bank unknown dismissed retried 2 attempts")
	})
}

func visitCompact(b browser, s site) {
	step := b.stepper()
	b.signIn(s.User("ada", "admin").Token)
	step("a definition can be read", func() {
		b.open("action?id=tool:list")
		if b.eval("document.documentElement.scrollHeight < 5000") != "true" {
			b.t.Errorf("the page is %s pixels long", b.eval("document.documentElement.scrollHeight"))
		}
	})
	step("a table is found", func() {
		b.press("Catalog")
		b.fill("q", "bin149")
		b.press("Filter")
		b.press("list")
		b.shows("Shelf149 page", "models/bin149.yml")
	})
	step("each model has its own verdict, found by two words", func() {
		b.press("Who can do what")
		b.fill("sub", "kim")
		b.fill("roles", "keeper")
		b.fill("q", "bin14 list")
		b.press("Check")
		b.shows("list Shelf141 tool at /mcp unauthenticated allowed forbidden", "list Shelf142 tool at /mcp unauthenticated allowed allowed")
		b.lacks("delete")
	})
}
