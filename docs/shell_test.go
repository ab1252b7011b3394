//go:build unix

package docs_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/tranquil/tranquil/internal/db/dbtest"
)

// shownURL is where the pages serve. A test serves on a free port.
const shownURL = "http://127.0.0.1:8080"

var (
	ended   = regexp.MustCompile(`^ended with (\d+)$`)
	serving = regexp.MustCompile(`"msg":"serving".*"url":"([^"]+)"|^ended with \d+$`)
)

// shell is one terminal, in which variables and a server last from command to command.
type shell struct {
	t      *testing.T
	input  io.Writer
	output *bufio.Scanner
	url    string
}

func startShell(t *testing.T, dir string, environment ...string) *shell {
	if _, err := exec.LookPath("curl"); err != nil {
		dbtest.Unavailable(t, "curl")
	}
	cmd := exec.Command("sh")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), environment...)
	input, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	cmd.Stderr = cmd.Stdout
	must(t, cmd.Start())
	t.Cleanup(func() {
		fmt.Fprintln(input, `[ -z "$!" ] || kill $!; wait; exit 0`)
		_, err := io.Copy(io.Discard, output)
		must(t, err)
		must(t, cmd.Wait())
	})
	return &shell{t: t, input: input, output: bufio.NewScanner(output)}
}

// run waits for a command to end or, if it starts a server in the background, to listen.
func (s *shell) run(command string) (output string, succeeded bool) {
	if serve, inBackground := strings.CutSuffix(command, " &"); inBackground {
		fmt.Fprintf(s.input, "{ %s --addr 127.0.0.1:0 & trap 'kill $!; wait' TERM; wait $!; echo ended with $?; } &\n", serve)
		output, s.url = s.await(serving)
		return output, s.url != ""
	}
	if strings.Contains(command, shownURL) && s.url == "" {
		s.t.Fatalf("nothing is being served for %s", command)
	}
	fmt.Fprintf(s.input, "%s\nprintf '\\nended with %%d\\n' $?\n", strings.ReplaceAll(command, shownURL, s.url))
	output, status := s.await(ended)
	return output, status == "0"
}

// await reads up to a line that matches, and gives the pattern's group too.
func (s *shell) await(line *regexp.Regexp) (before, group string) {
	var lines []string
	for s.output.Scan() {
		if match := line.FindStringSubmatch(s.output.Text()); match != nil {
			return strings.Join(lines, "\n"), match[1]
		}
		lines = append(lines, s.output.Text())
	}
	s.t.Fatalf("the shell ended after:\n%s", strings.Join(lines, "\n"))
	return "", ""
}
