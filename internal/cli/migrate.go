package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tranquil/tranquil/internal/app"
	"github.com/tranquil/tranquil/internal/lint"
)

func (p *program) migrateCommand() *cobra.Command {
	var withConsole bool
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Apply the app's migrations, and create or upgrade Tranquil's own tables",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options := p.options(cmd, app.Migrate)
			if withConsole {
				options.Console = newConsole()
			}
			var findings lint.Findings
			if err := app.MigrateDatabase(cmd.Context(), options, &findings); err != nil {
				return p.reportFailure(cmd, &findings, err)
			}
			fmt.Fprintln(cmd.OutOrStdout(), "The database is up to date.")
			return nil
		},
	}
	cmd.Flags().BoolVar(&withConsole, "console", false, "also set up the table that serve --console needs")
	return cmd
}
