package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/repnode/repnode/internal/serve"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a node for a game server in another process, in any language",
		Long: `Serve runs a node with no game compiled in. The game's server connects to it, declares its classes and
commits each tick's changes; the node does all the work for each player. docs/serve.md is the manual.

Every key of the config file is also an environment variable and a flag, which override it in that order:
bridge.max_bytes is REPNODE_BRIDGE_MAX_BYTES and --bridge-max-bytes.`,
		Example: `  repnode serve
  repnode serve --config node.toml
  repnode serve --keys keys --match final --bridge-socket /run/game/node.sock`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("serve takes only flags, and %q is none: give a config file with --config", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := serve.Load(cmd.Flags(), os.Getenv)
			if err != nil {
				return err
			}
			log := config.Logger(cmd.ErrOrStderr())
			if strays := serve.Strays(os.Environ()); len(strays) > 0 {
				log.Warn("variables that are no setting are ignored; serve --help lists the settings", "names", strays)
			}
			// Or else a log whose reader has gone, as tee does on Ctrl-C, would kill the node with players untold.
			signal.Ignore(syscall.SIGPIPE)
			return serve.Run(cmd.Context(), config, log)
		},
	}
	serve.AddFlags(cmd.Flags())
	return cmd
}
