package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tranquil/tranquil/internal/author/schemas"
	"github.com/tranquil/tranquil/internal/value"
)

func (p *program) schemaCommand() *cobra.Command {
	var names []string
	for _, kind := range schemas.Kinds {
		names = append(names, kind.Name)
	}
	var write bool
	cmd := &cobra.Command{
		Use:       "schema [KIND]",
		Short:     "Print the JSON Schema of one kind of file, or of each",
		Long:      "Print the JSON Schema of one kind of file, or an object that has each. The kinds: " + strings.Join(names, ", ") + ".",
		ValidArgs: names,
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			kinds := schemas.Kinds
			if len(args) > 0 {
				kinds = []schemas.Kind{kinds[slices.Index(names, args[0])]}
			}
			if write {
				return p.writeSchemas(cmd, kinds)
			}
			var all value.Object
			for _, kind := range kinds {
				all.Set(kind.Name, kind.Schema())
			}
			if len(args) > 0 {
				all = kinds[0].Schema()
			}
			fmt.Fprint(cmd.OutOrStdout(), schemas.Text(all))
			return nil
		},
	}
	cmd.Flags().BoolVar(&write, "write", false, "save them under "+schemas.Dir+", as after an upgrade")
	return cmd
}

func (p *program) writeSchemas(cmd *cobra.Command, kinds []schemas.Kind) error {
	if err := os.MkdirAll(p.pathOf(schemas.Dir), 0o755); err != nil {
		return err
	}
	for _, kind := range kinds {
		if err := os.WriteFile(p.pathOf(kind.Path()), []byte(schemas.Text(kind.Schema())), 0o644); err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), "wrote", kind.Path())
	}
	return nil
}
