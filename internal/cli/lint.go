package cli

import (
	"encoding/json"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tranquil/tranquil/internal/app"
	"github.com/tranquil/tranquil/internal/lint"
)

func (p *program) lintCommand() *cobra.Command {
	var (
		asJSON bool
		format string
	)
	cmd := &cobra.Command{
		Use:   "lint",
		Short: "Check the app against its database, and change nothing",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if asJSON {
				format = "json"
			}
			return p.lint(cmd, format)
		},
	}
	cmd.Flags().StringVar(&format, "format", "text", "text, json, or github for annotations in GitHub Actions")
	cmd.Flags().BoolVar(&asJSON, "json", false, "the same as --format json")
	cmd.MarkFlagsMutuallyExclusive("json", "format")
	return cmd
}

func (p *program) lint(cmd *cobra.Command, format string) error {
	if !slices.Contains([]string{"text", "json", "github"}, format) {
		return misuse("--format is text, json or github, not %q", format)
	}
	var findings lint.Findings
	_, err := app.Inspect(cmd.Context(), p.options(cmd, app.ChangeNothing), &findings)
	switch list := findings.List(); {
	case err != nil:
	case format == "json":
		err = json.NewEncoder(cmd.OutOrStdout()).Encode(list)
	case format == "github":
		p.printAnnotations(cmd.OutOrStdout(), list)
	case len(list) == 0:
		cmd.PrintErrln("No findings.")
	default:
		p.printFindings(cmd.OutOrStdout(), list)
	}
	if err == nil && findings.Errors() > 0 {
		return errReported
	}
	return err
}
