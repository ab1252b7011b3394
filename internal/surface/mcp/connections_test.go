package mcp_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tranquil/tranquil/internal/surface/mcp"
	"github.com/tranquil/tranquil/internal/surface/web"
)

// network is an HTTP server on connections in memory, so that a test can run it on a fake clock.
type network struct {
	t      *testing.T
	dialed chan net.Conn
	once   sync.Once
}

func listen(t *testing.T, handler http.Handler) *network {
	t.Helper()
	n := &network{t: t, dialed: make(chan net.Conn)}
	server := &http.Server{Handler: web.Bounded(handler)} // it has no time limits, so that the handler's own are tested
	go func() { _ = server.Serve(n) }()
	t.Cleanup(func() {
		_ = server.Close()
		time.Sleep(time.Second) // net/http lingers over a connection whose body it left unread
	})
	return n
}

func (n *network) Accept() (net.Conn, error) {
	if conn, open := <-n.dialed; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (n *network) Addr() net.Addr { return &net.TCPAddr{} }

func (n *network) Close() error {
	n.once.Do(func() { close(n.dialed) })
	return nil
}

// open sends the bytes of a request on a new connection.
func (n *network) open(request string) net.Conn {
	client, server := net.Pipe()
	n.t.Cleanup(func() { _ = client.Close() })
	n.dialed <- server
	if _, err := io.WriteString(client, request); err != nil {
		n.t.Fatal(err)
	}
	return client
}

func raw(verb, body string, headers ...string) string {
	headers = append(headers, "Host: shop.example", "Content-Type: application/json", fmt.Sprint("Content-Length: ", len(body)))
	return verb + " /mcp HTTP/1.1\r\n" + strings.Join(headers, "\r\n") + "\r\n\r\n" + body
}

func (n *network) response(conn net.Conn) *http.Response {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		n.t.Fatal(err)
	}
	return response
}

func (n *network) reply(conn net.Conn) reply {
	response := n.response(conn)
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return reply{t: n.t, status: response.StatusCode, header: response.Header, body: string(body)}
}

// events gives the data of each event, and is closed when the stream ends.
func (n *network) events(request string) <-chan reply {
	response := n.response(n.open(request)) //nolint:bodyclose // the connection is closed when the test ends
	reply{t: n.t, status: response.StatusCode, header: response.Header}.ok().has("Content-Type", "text/event-stream")
	return replies(n.t, response.Body, "data: ")
}

// replies gives what follows the prefix on each line that has it.
func replies(t *testing.T, from io.Reader, prefix string) <-chan reply {
	t.Helper()
	found := make(chan reply, 100)
	go func() {
		defer close(found)
		for lines := bufio.NewScanner(from); lines.Scan(); {
			if data, has := strings.CutPrefix(lines.Text(), prefix); has {
				found <- reply{t: t, status: http.StatusOK, body: data}
			}
		}
	}()
	return found
}

func nothingMore(t *testing.T, found <-chan reply) {
	t.Helper()
	for extra := range found {
		t.Errorf("also got %s", extra.body)
	}
}

func TestAClosedConnectionStopsTheCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShop()
		conn := listen(t, s.handler(mcp.Options{})).open(raw("POST", batch(legacyCall(1, "wait"), legacyCall(2, "write"))))
		<-s.started
		_ = conn.Close()
		<-s.cancelled
		if synctest.Wait(); s.writes.Load() != 0 {
			t.Error("the rest of the batch ran")
		}
	})
}

func TestOnlyItsSenderCancelsARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const staff, guest = "Authorization: Bearer staff", "Authorization: Bearer guest"
		s := newShop()
		n := listen(t, s.handler(mcp.Options{}))
		own := n.open(raw("POST", legacyCall(1, "wait"), staff))
		others := []net.Conn{
			n.open(raw("POST", legacyCall(2, "wait"), staff)), n.open(raw("POST", legacyCall(1, "wait"))),
			n.open(raw("POST", legacyCall(1, "wait"), guest)), n.open(raw("POST", legacyCall(1, "wait"), guest)),
		}
		synctest.Wait()
		for _, headers := range [][]string{nil, {guest}, {staff}} {
			n.reply(n.open(raw("POST", cancellation(1), headers...))).is(http.StatusAccepted)
		}
		n.reply(own).toolError("unavailable")
		close(s.release)
		for _, conn := range others {
			n.reply(conn).ok("result.structuredContent.released", "true")
		}
	})
}

func TestASlowClientIsDropped(t *testing.T) {
	ping := raw("POST", legacyRequest(1, "ping", ""))
	for name, request := range map[string]string{
		"its body stalls":                ping[:len(ping)-1],
		"its refused body stalls":        strings.Replace(ping[:len(ping)-1], "application/json", "text/plain", 1),
		"it does not read its reply":     ping,
		"it does not read from a stream": raw("GET", "", "Accept: text/event-stream"),
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				conn := listen(t, newShop().handler(mcp.Options{Changes: mcp.NewChanges()})).open(request)
				time.Sleep(2 * time.Minute)
				_ = conn.SetReadDeadline(time.Now().Add(time.Second))
				if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
					t.Errorf("the connection is still open: %v", err)
				}
			})
		})
	}
}

func TestALongCallIsNoSlowClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShop()
		s.Pipeline.Limits.Timeout = time.Hour
		n := listen(t, s.handler(mcp.Options{}))
		conn := n.open(raw("POST", legacyCall(1, "wait")))
		time.Sleep(10 * time.Minute)
		close(s.release)
		n.reply(conn).ok("result.structuredContent.released", "true")
	})
}

func TestStreamsTellOfReloads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const tag = `{"io.modelcontextprotocol/subscriptionId":9}`
		changes := mcp.NewChanges()
		n := listen(t, newShop().handler(mcp.Options{Changes: changes}))
		legacy := n.events(raw("GET", "", "Accept: text/event-stream"))
		listening := n.events(raw("POST",
			modernRequest(9, "subscriptions/listen", `"notifications":{"promptsListChanged":true,"toolsListChanged":false,"resourceSubscriptions":["ui://board"]}`),
			"MCP-Protocol-Version: "+modern, "Mcp-Method: subscriptions/listen"))
		(<-listening).ok("method", `"notifications/subscriptions/acknowledged"`, "params._meta", tag, "params.notifications", `{"promptsListChanged":true}`)

		for range 2 {
			time.Sleep(time.Hour)
			changes.Notify()
			(<-listening).ok("method", `"notifications/prompts/list_changed"`, "params._meta", tag)
			for _, list := range []string{"tools", "resources", "prompts"} {
				(<-legacy).ok("", `{"jsonrpc":"2.0","method":"notifications/`+list+`/list_changed"}`)
			}
		}
		changes.Close()
		changes.Close()
		(<-listening).ok("id", "9", "result.resultType", `"complete"`, "result._meta", tag)
		nothingMore(t, listening)
		nothingMore(t, legacy)
	})
}

func TestAStreamIsJudgedLikeAnyRequest(t *testing.T) {
	w := newWire(t, mcp.Options{Changes: mcp.NewChanges(), Sessions: &memorySessions{}})
	w.send(http.MethodGet, "").refused(http.StatusMethodNotAllowed, "4270")
	w = w.with("Accept", "text/event-stream")
	w.with("MCP-Protocol-Version", modern).send(http.MethodGet, "").refused(http.StatusMethodNotAllowed, "4270")
	w.send(http.MethodGet, "").refused(http.StatusBadRequest, "4268")
	w.as("forged").send(http.MethodGet, "").challenged()
	w.at("/mcp/private").rpc("subscriptions/listen", "").challenged()
}

func TestStreamsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := listen(t, newShop().handler(mcp.Options{Changes: mcp.NewChanges()}))
		get := raw("GET", "", "Accept: text/event-stream")
		first := n.open(get)
		for range 999 {
			n.open(get)
		}
		synctest.Wait()
		n.reply(n.open(get)).refused(http.StatusServiceUnavailable, "4277")
		_ = first.Close()
		synctest.Wait()
		n.events(get)
	})
}
