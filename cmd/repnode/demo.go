package main

import (
	"github.com/spf13/cobra"

	"github.com/repnode/repnode/examples/demo"
	"github.com/repnode/repnode/node/nodetest"
)

const durationUsage = "how long to run, as in 30s (default: until Ctrl-C)"

func demoCommand() *cobra.Command {
	var match demo.Match
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Play a battle royale in your browser among bots, and time the node",
		Long: "Play a battle royale in your browser among bots, and time the node.\n\n" +
			"The bots share this process and its cores. To keep them out of the times, give --keys and\n" +
			"--bots 0, and run repnode bots on another machine.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return match.Run(cmd.Context(), cmd.OutOrStdout()) },
	}
	flags := cmd.Flags()
	flags.IntVar(&match.Bots, "bots", 100, "bots to run")
	flags.IntVar(&match.Actors, "actors", 1000, "moving actors; creatures make up what the players do not")
	flags.DurationVar(&match.Duration, "duration", 0, durationUsage)
	hostFlags(cmd, &match.Host)
	flags.StringVar(&match.Page, "page", "", "loopback `host:port` of the page to play on (default: a free port of 127.0.0.1)")
	flags.StringVar(&match.Admin, "admin", "", "loopback `host:port` of the inspector and the metrics (default: a free port of 127.0.0.1)")
	linkFlag(cmd, &match.Link)
	flags.StringVar(&match.Record, "record", "", "record the match to a new `file`, for repnode replay")
	flags.IntVar(&match.Shards, "shards", 0, "goroutines that replicate (default: one for each 128 players, up to one a core)")
	flags.Uint64Var(&match.Seed, "seed", 1, "seed of the game's and the bots' choices")
	return cmd
}

func hostFlags(cmd *cobra.Command, host *demo.Host) {
	flags := cmd.Flags()
	flags.StringVar(&host.Addr, "addr", "", "`host:port` to listen on (default: a free port of 127.0.0.1, or :7777 with --keys)")
	flags.StringVar(&host.Keys, "keys", "", "`directory` from repnode keygen (default: throwaway keys, on loopback only)")
	flags.StringVar(&host.Match, "match", "", "the match's `name`, which tokens must be for")
}

func linkFlag(cmd *cobra.Command, link *string) {
	cmd.Flags().StringVar(link, "link", "", "put each bot behind a simulated link of this `name`: "+nodetest.PresetNames())
}
