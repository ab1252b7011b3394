package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/tranquil/tranquil/internal/app"
	"github.com/tranquil/tranquil/internal/author/actor"
	"github.com/tranquil/tranquil/internal/lint"
	"github.com/tranquil/tranquil/internal/surface/console"
)

const defaultAddress = "127.0.0.1:8080"

type serveFlags struct {
	address, server                  string
	stdio, noMigrate, watch, console bool
}

func (p *program) serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Migrate, compile and serve the app",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return p.serve(cmd, f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.address, "addr", defaultAddress, "the `host:port` to listen on")
	flags.BoolVar(&f.noMigrate, "no-migrate", false, "change nothing in the database at start, and refuse one that is behind")
	flags.BoolVar(&f.watch, "watch", false, "reload whenever one of the app's files is saved")
	flags.BoolVar(&f.console, "console", false, "serve the web console at "+console.Path)
	flags.BoolVar(&f.stdio, "stdio", false, "serve MCP on standard input and output, as the caller whose token is in TRANQUIL_TOKEN")
	flags.StringVar(&f.server, "server", "", "with --stdio, the `name` of the server to serve")
	cmd.MarkFlagsMutuallyExclusive("stdio", "addr")
	cmd.MarkFlagsMutuallyExclusive("stdio", "console")
	return cmd
}

func (p *program) serve(cmd *cobra.Command, f serveFlags) (err error) {
	if f.server != "" && !f.stdio {
		return misuse("--server goes with --stdio; over HTTP every server is served")
	}
	options := p.options(cmd, app.Migrate)
	if stderr := cmd.ErrOrStderr(); !isTerminal(stderr) {
		batching := &batchingWriter{to: stderr}
		defer batching.Flush()
		options.Log = newLog(batching)
	}
	options.Watches = f.watch
	if f.console {
		options.Console = newConsole()
	}
	if f.noMigrate {
		options.Changes = app.ChangeNothing
	}
	var findings lint.Findings
	a, err := app.Open(cmd.Context(), options, &findings)
	if err != nil {
		return p.reportFailure(cmd, &findings, err)
	}
	defer func() { err = errors.Join(err, a.Close()) }()
	p.printFindings(cmd.ErrOrStderr(), findings.List())
	if a.Current().Schema.Superuser {
		options.Log.Warn("the database user is a superuser: give Tranquil a user with only the privileges that the app needs")
	}
	defer p.startBackground(cmd, a, options.Log, f.watch)()
	tuneCollector()
	if f.stdio {
		return serveStdio(cmd, a, f.server)
	}
	listener, err := listen(cmd.Context(), f.address)
	if err != nil {
		return err
	}
	if settings := a.Current().Settings; settings.TLS != nil {
		config, err := tlsOf(settings, options.Dir, options.Log)
		if err != nil {
			return errors.Join(err, listener.Close())
		}
		listener.secure(config)
	}
	if f.console {
		options.Log.Info("the console is on; `tranquil console-link` signs you in", "url", listener.url+console.Path)
	}
	return listener.serve(cmd.Context(), a, options.Log)
}

func serveStdio(cmd *cobra.Command, a *app.App, server string) error {
	if !a.Current().Settings.ServesMCP() {
		return errors.New("there is nothing to serve on stdio: mcp.enabled is false")
	}
	if _, err := actor.FindServer(a.Current().Catalog, server); err != nil {
		return err
	}
	return a.ServeStdio(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), server, os.Getenv("TRANQUIL_TOKEN"))
}
