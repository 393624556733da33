// Repnode runs the demo, serves a game in another process, loads a node with bots, reads and serves
// recordings, makes keys and tokens, runs the benchmarks, and tunes a machine.
//
// The files here hold only flags and subcommands. What they do is in the packages that they call.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal cuts the shutdown short
	if err := rootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "repnode:", err)
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "repnode",
		Short:         "A game-state replication node",
		SilenceErrors: true,
		SilenceUsage:  true,
		Version:       versionLine(),
	}
	root.AddCommand(demoCommand(), serveCommand(), explainCommand(), botsCommand(), replayCommand(), keygenCommand(), tokenCommand())
	root.AddCommand(benchCommands()...)
	root.AddCommand(tuneCommands()...)
	root.AddCommand(versionCommand())
	return root
}
