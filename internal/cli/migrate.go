package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tranquil/tranquil/internal/app"
	"github.com/tranquil/tranquil/internal/lint"
)

func (p *program) migrateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "migrate",
		Short: "Apply the app's migrations, and create or upgrade Tranquil's own tables",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var findings lint.Findings
			if err := app.MigrateDatabase(cmd.Context(), p.options(cmd, app.Migrate), &findings); err != nil {
				return p.reportFailure(cmd, &findings, err)
			}
			fmt.Fprintln(cmd.OutOrStdout(), "The database is up to date.")
			return nil
		},
	}
}
