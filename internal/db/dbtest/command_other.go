//go:build !unix

package dbtest

import (
	"fmt"
	"os/exec"
)

func serverCommand(string, string, ...string) (*exec.Cmd, error) {
	return nil, fmt.Errorf("%w: a throwaway cluster needs a Unix shell", errNoServer)
}
