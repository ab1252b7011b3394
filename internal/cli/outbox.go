package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tranquil/tranquil/internal/action"
	"github.com/tranquil/tranquil/internal/value"
)

func (p *program) outboxListCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the calls that are under way or have gone wrong",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return p.withDesk(cmd, nil, func(d desk) error {
				return d.list(d.ListCalls, nil, asJSON, "id", "operation", "integration", "delivery", "publication", "attempts", "due_at", "cause")
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each call")
	return cmd
}

// callsCommand does one thing with each of some calls.
func (p *program) callsCommand(name, short string, pick func(desk) *action.Action) *cobra.Command {
	return &cobra.Command{
		Use:   name + " CALL_ID...",
		Short: short,
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			return p.withDesk(cmd, nil, func(d desk) (err error) {
				for _, id := range ids {
					err = errors.Join(err, d.print(pick(d), value.Member{Name: "id", Value: value.Text(id)}))
				}
				return err
			})
		},
	}
}

func (p *program) outboxRetryCommand() *cobra.Command {
	return p.callsCommand("retry", "Have a running server try calls again, under the same idempotency keys", func(d desk) *action.Action { return d.RetryCall })
}

func (p *program) outboxDismissCommand() *cobra.Command {
	return p.callsCommand("dismiss", "Give up on calls that have gone wrong", func(d desk) *action.Action { return d.DismissCall })
}
