package cli

import (
	"github.com/spf13/cobra"

	"github.com/tranquil/tranquil/internal/value"
)

func (p *program) reviewListCommand() *cobra.Command {
	var (
		as     userFlags
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the requests that a user may review or, with no user, all that wait",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			columns := []string{"invocation_id", "operation", "requested_at", "requester"}
			if !cmd.Flags().Changed("sub") && len(as.roles)+len(as.permissions)+len(as.claims) == 0 {
				return p.withDesk(cmd, nil, func(d desk) error {
					return d.list(d.ListRequests, value.Object{{Name: "pending", Value: value.Bool(true)}}, asJSON, columns...)
				})
			}
			return p.withDesk(cmd, &as, func(d desk) error { return d.list(d.ListReviews, nil, asJSON, append(columns, "arguments")...) })
		},
	}
	as.addTo(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each request")
	return cmd
}

// reviewCommand does one thing with a request, as a reviewer.
func (p *program) reviewCommand(name, short string, do func(d desk, id value.Member) error) *cobra.Command {
	var as userFlags
	cmd := &cobra.Command{
		Use:   name + " INVOCATION_ID --sub ID",
		Short: short,
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return p.withDesk(cmd, &as, func(d desk) error { return do(d, value.Member{Name: "invocation_id", Value: value.Text(args[0])}) })
		},
	}
	as.addTo(cmd)
	return cmd
}

func (p *program) reviewPreviewCommand() *cobra.Command {
	return p.reviewCommand("preview", "Show what approving a request would change",
		func(d desk, id value.Member) error { return d.print(d.PreviewReview, id) })
}

func (p *program) reviewApproveCommand() *cobra.Command {
	return p.reviewCommand("approve", "Approve a request, and run it as its requester",
		func(d desk, id value.Member) error { return d.print(d.Approve, id) })
}

func (p *program) reviewRejectCommand() *cobra.Command {
	var reason string
	cmd := p.reviewCommand("reject", "Reject a request", func(d desk, id value.Member) error {
		return d.print(d.Reject, id, value.Member{Name: "reason", Value: value.Text(reason)})
	})
	cmd.Flags().StringVar(&reason, "reason", "", "why, for the record")
	return cmd
}
