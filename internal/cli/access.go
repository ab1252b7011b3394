package cli

import "github.com/spf13/cobra"

func (p *program) accessCommands() []*cobra.Command { return nil }
