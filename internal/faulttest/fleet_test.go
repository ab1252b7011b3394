package faulttest

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// patience is far longer than anything should take, so that only a hang runs into it.
const patience = time.Minute

var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "tranquil-faults-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

var build = sync.OnceValues(func() (string, error) {
	binary := filepath.Join(scratch, "tranquil.exe")
	if output, err := exec.Command("go", "build", "-o", binary, "../../cmd/tranquil").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return binary, nil
})

// fleet is the replicas of an app, each a process of the real binary.
type fleet struct {
	t *testing.T
	// app and env are those of the next process to start.
	app       string
	env       []string
	processes []*exec.Cmd
	urls      []atomic.Pointer[string]
	client    *http.Client
	// goroutines gets, as a replica ends, the number of those that it listed.
	goroutines []chan int
}

func newFleet(t *testing.T, app, databaseURL string, replicas int, env ...string) *fleet {
	f := &fleet{
		t: t, app: app, processes: make([]*exec.Cmd, replicas), urls: make([]atomic.Pointer[string], replicas),
		goroutines: make([]chan int, replicas),
		client:     &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}, Timeout: patience},
		env:        append(append(os.Environ(), "DATABASE_URL="+databaseURL, "JWT_SECRET="+strings.Repeat("fault0123", 4)), env...),
	}
	for i := range replicas {
		t.Cleanup(func() { f.kill(i) })
		f.killAndStart(i)
	}
	return f
}

func (f *fleet) command(args ...string) *exec.Cmd {
	binary, err := build()
	must(f.t, err)
	cmd := exec.CommandContext(f.t.Context(), binary, append(args, "--app", f.app)...)
	cmd.Env = f.env
	return cmd
}

// run gives what a command line prints.
func (f *fleet) run(line string) string {
	f.t.Helper()
	var log strings.Builder
	cmd := f.command(strings.Fields(line)...)
	cmd.Stderr = &log
	output, err := cmd.Output()
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", line, err, &log)
	}
	return strings.TrimSpace(string(output))
}

func (f *fleet) url(replica int) string { return *f.urls[replica%len(f.urls)].Load() }

func (f *fleet) kill(replica int) {
	if process := f.processes[replica]; process != nil && process.Process != nil {
		_ = process.Process.Kill() // it may have gone with the test's context
		_ = process.Wait()         // which only says that it was killed
	}
}

// killAndStart returns when the new process says where it serves.
func (f *fleet) killAndStart(replica int) {
	f.kill(replica)
	process := f.command("serve", "--addr", "127.0.0.1:0")
	f.processes[replica] = process
	log, err := process.StderrPipe()
	must(f.t, err)
	must(f.t, process.Start())
	var said []string
	for lines := bufio.NewScanner(log); lines.Scan(); said = append(said, lines.Text()) {
		var line struct{ Msg, URL string }
		if json.Unmarshal(lines.Bytes(), &line) == nil && line.Msg == "serving" {
			f.urls[replica].Store(&line.URL)
			f.goroutines[replica] = make(chan int, 1)
			go countGoroutines(log, f.goroutines[replica])
			return
		}
	}
	f.t.Fatalf("the server did not start:\n%s", strings.Join(said, "\n"))
}

func countGoroutines(log io.Reader, total chan<- int) {
	count := 0
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			total <- count
			return
		} else if strings.HasPrefix(line, "goroutine ") {
			count++
		}
	}
}

// send makes one request. Headers come as names and texts in turn.
func (f *fleet) send(method, url, token string, body io.Reader, headers ...string) (status int, answer string, err error) {
	request, err := http.NewRequestWithContext(f.t.Context(), method, url, body)
	if err != nil {
		return 0, "", err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := f.client.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	return response.StatusCode, string(read), err
}

// ask gives an answer's status and body as one text.
func (f *fleet) ask(method, url, token, body string) string {
	status, answer, err := f.send(method, url, token, strings.NewReader(body))
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(status, " ", answer)
}

// call gives the text of a tool's result or error, or else the whole answer.
func (f *fleet) call(url, token, tool, arguments string) string {
	answer := f.ask(http.MethodPost, url, token, toolCall(tool, arguments))
	var reply struct {
		Result struct{ Content []struct{ Text string } }
	}
	if json.Unmarshal([]byte(strings.TrimPrefix(answer, "200 ")), &reply) != nil || len(reply.Result.Content) == 0 {
		return answer
	}
	return reply.Result.Content[0].Text
}

func toolCall(tool, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, arguments)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, got, part string) {
	t.Helper()
	if !strings.Contains(got, part) {
		t.Errorf("%q is not in %.200s … %s", part, got, got[max(0, len(got)-100):])
	}
}

// await is for what another process does, which sends no signal.
func await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline, ticks := time.Now().Add(patience), time.Tick(20*time.Millisecond); !happened(); <-ticks {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}
