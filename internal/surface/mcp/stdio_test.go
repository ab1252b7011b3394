package mcp_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/surface/mcp"
)

// process is ServeStdio between two pipes.
type process struct {
	*shop
	catalog atomic.Pointer[action.Catalog]
	in      *io.PipeWriter
	out     *io.PipeReader
	stop    context.CancelFunc
	exited  chan error
}

func start(t *testing.T, server, token string, options mcp.Options) *process {
	t.Helper()
	p := &process{shop: newShop(), exited: make(chan error, 1)}
	p.catalog.Store(p.Catalog)
	stdin, in := io.Pipe()
	out, stdout := io.Pipe()
	ctx, stop := context.WithCancel(t.Context())
	p.in, p.out, p.stop = in, out, stop
	go func() {
		p.exited <- mcp.ServeStdio(ctx, stdin, stdout, p.catalog.Load, server, token, options)
		_, _ = stdout.Close(), stdin.Close()
	}()
	return p
}

func (p *process) write(lines ...string) { _, _ = io.WriteString(p.in, strings.Join(lines, "\n")+"\n") }

func (p *process) exitsWell(t *testing.T) {
	t.Helper()
	if err := <-p.exited; err != nil {
		t.Errorf("ServeStdio failed: %v", err)
	}
}

func TestStdioAnswersConcurrentlyAndFinishesAfterItsInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, "", "staff", mcp.Options{})
		out := replies(t, p.out, "")
		p.write(legacyCall(1, "wait"), modernRequest(2, "tools/call", `"name":"refund"`))
		(<-out).ok("id", "2", "result.resultType", `"complete"`)
		_ = p.in.Close()
		time.Sleep(20 * time.Second)
		close(p.release)
		(<-out).ok("id", "1", "result.structuredContent.released", "true")
		nothingMore(t, out)
		p.exitsWell(t)
	})
}

func TestStdioCancellationLeavesNoAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, "", "", mcp.Options{})
		out := replies(t, p.out, "")
		p.write(legacyCall(1, "wait"), legacyCall(2, "wait"), cancellation(1), cancellation(3))
		<-p.cancelled
		close(p.release)
		_ = p.in.Close()
		(<-out).ok("id", "2", "result.structuredContent.released", "true")
		nothingMore(t, out)
	})
}

// script runs ServeStdio over a whole input, and gives the lines of its output.
func script(t *testing.T, server, token, input string) []string {
	t.Helper()
	var out lockedBuffer
	s := newShop()
	if err := mcp.ServeStdio(t.Context(), strings.NewReader(input), &out, func() *action.Catalog { return s.Catalog }, server, token, mcp.Options{}); err != nil {
		t.Fatal(err)
	}
	return out.take()
}

func TestStdioLines(t *testing.T) {
	ping := legacyRequest(1, "ping", "")
	pong := `{"jsonrpc":"2.0","id":1,"result":{}}` + "\n"
	largest := ping + strings.Repeat(" ", 1<<20-len(ping))
	for name, c := range map[string]struct{ input, also string }{
		"no line end":           {ping, ""},
		"as Windows writes":     {"\uFEFF" + ping + "\r\n\r\n \n", ""},
		"the largest":           {largest + "\r\n", ""},
		"after notifications":   {initialized + "\n" + batch(initialized) + "\n" + ping, ""},
		"after one too large":   {largest + " \n" + ping, "TQL-MCP-4271"},
		"after a huge one":      {strings.Repeat("x", 5<<20) + "\n" + ping, "TQL-MCP-4271"},
		"after what is no JSON": {"{oops\n" + ping, "-32700"},
		"after a batch":         {batch(legacyCall(2, "write"), legacyCall(3, "write")) + "\n" + ping, `{"writes":2}`},
		"after another version": {legacyRequest(2, "ping", `"_meta":{"io.modelcontextprotocol/protocolVersion":"2099"}`) + "\n" + ping, "-32022"},
	} {
		rest, answered := "", 0
		for _, line := range script(t, "", "", c.input) {
			if line == pong {
				answered++
			} else {
				rest += line
			}
		}
		if answered != 1 || !strings.Contains(rest, c.also) || strings.Count(rest, "\n") != min(len(c.also), 1) {
			t.Errorf("%s: the ping had %d answers, beside %q", name, answered, rest)
		}
	}
	if got := len(script(t, "", "", strings.Repeat(ping+"\n", 500))); got != 500 {
		t.Errorf("500 requests had %d answers", got)
	}
}

func TestStdioCallers(t *testing.T) {
	for _, c := range []struct{ server, token, tool, want string }{
		{"", "", "refund", `"unauthenticated"`},
		{"", "forged", "echo", `"unauthenticated"`},
		{"", "panic", "echo", `"internal"`},
		{"", "guest", "refund", `\"forbidden\"`},
		{"support", "guest", "hours", "9 to 5"},
	} {
		reply{t: t, body: strings.Join(script(t, c.server, c.token, legacyCall(1, c.tool)), "")}.mentions(c.want)
	}
	if err := <-start(t, "nothing", "", mcp.Options{}).exited; err == nil || !strings.Contains(err.Error(), `"nothing"`) {
		t.Errorf("an unknown server gave %v", err)
	}
}

func TestStdioFollowsReloads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		changes := mcp.NewChanges()
		p := start(t, "public", "", mcp.Options{Changes: changes})
		out := replies(t, p.out, "")
		p.write(initialized, initialized, modernRequest(9, "subscriptions/listen", `"notifications":{"toolsListChanged":true}`))
		(<-out).ok("method", `"notifications/subscriptions/acknowledged"`)
		p.write(cancellation(9))
		synctest.Wait()

		next := newShop()
		next.Named[1].Tools = next.Main.Tools[:1]
		p.catalog.Store(next.Catalog)
		changes.Notify()
		(<-out).ok("", `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
		p.write(legacyRequest(1, "tools/list", ""))
		(<-out).ok("result.tools.*.name", `"echo"`)

		p.catalog.Store(&action.Catalog{Main: next.Main})
		p.write(legacyRequest(2, "tools/list", ""))
		(<-out).ok("id", "2", "error.code", "-32603")
		_ = p.in.Close()
		nothingMore(t, out)
		p.exitsWell(t)
	})
}

func TestStdioStops(t *testing.T) {
	for name, test := range map[string]func(*testing.T, *process){
		"once a call under way is answered": func(t *testing.T, p *process) {
			time.Sleep(time.Second)
			close(p.release)
			(<-replies(t, p.out, "")).ok("result.structuredContent.released", "true")
		},
		"by cancelling a call that goes on": func(t *testing.T, p *process) { (<-replies(t, p.out, "")).toolError("unavailable") },
		"though the client does not read":   func(*testing.T, *process) {},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := start(t, "", "", mcp.Options{})
				p.write(legacyCall(1, "wait"))
				<-p.started
				told := time.Now()
				p.stop()
				test(t, p)
				if p.exitsWell(t); time.Since(told) > 10*time.Second {
					t.Errorf("it took %v on the fake clock", time.Since(told))
				}
			})
		})
	}
}

func TestStdioEndsWhenItsOutputIsClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, "", "", mcp.Options{})
		_ = p.out.Close()
		p.write(legacyCall(1, "wait"), legacyCall(2, "echo"))
		<-p.cancelled
		if err := <-p.exited; !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("ServeStdio gave %v", err)
		}
	})
}
