package main

import (
	"errors"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/repnode/repnode/examples/demo"
)

func botsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bots [--keys DIR --addr HOST:PORT | JOIN-STRING...]",
		Short: "Load a node with bots",
		Long: "Load a node with bots, and fail if any does not join or is dropped.\n\n" +
			"With --keys and --addr they sign their own tokens. Otherwise there is one for each join string,\n" +
			"given as arguments or on standard input. They play the royale; on a node that runs another\n" +
			"game they receive and acknowledge all that they are sent.",
	}
	var load demo.Load
	backend := demo.Backend{TTL: time.Minute}
	backendFlags(cmd, &backend)
	flags := cmd.Flags()
	count := flags.Int("count", 100, "bots to run, with --keys")
	flags.DurationVar(&load.Duration, "duration", 0, durationUsage)
	linkFlag(cmd, &load.Link)
	flags.Uint64Var(&load.Seed, "seed", 1, "seed of the bots' choices")
	cmd.RunE = func(cmd *cobra.Command, joins []string) (err error) {
		switch signing := slices.ContainsFunc([]string{"keys", "addr", "match", "count"}, flags.Changed); {
		case signing && len(joins) > 0:
			err = errors.New("--keys, --addr, --match and --count are for signing tokens, and do not go with join strings")
		case signing:
			joins, err = backend.InviteBots(*count)
		case len(joins) == 0 && !term.IsTerminal(int(os.Stdin.Fd())):
			joins, err = demo.ReadJoins(cmd.Context(), cmd.InOrStdin())
		}
		if err != nil {
			return err
		}
		return load.Run(cmd.Context(), joins, cmd.OutOrStdout())
	}
	return cmd
}
