package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/repnode/repnode/bench"
	"github.com/repnode/repnode/bench/tune"
)

// matchCommandName is the hidden subcommand that tune runs each match with, in a process of its own.
const matchCommandName = "tune-match"

func tuneCommands() []*cobra.Command {
	match := &cobra.Command{
		Use: matchCommandName, Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return tune.ServeMatch(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), bench.Subprocess(botsCommandName))
		},
	}
	return []*cobra.Command{tuneCommand(), match}
}

func tuneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tune",
		Short: "Find this machine's best settings, and how many players and matches it holds",
		Long: `Tune plays a scene in real time at each GOMAXPROCS and number of shards, then with more and more players,
and then as more and more matches at once. It prints each trial against the budget, the host's settings that
will hurt, and a config for repnode serve. It exits 1 if no setting fits.

It takes some minutes and the whole machine: run it where no match is live.`,
		Example: `  repnode tune --out node.toml
  repnode tune --trace play.csv --conns 22 --budget 2ms
  repnode tune --phase gather --budget 300us --max-players 0 --max-matches 0
  repnode tune --host`,
		Args: cobra.NoArgs,
	}
	o, f := tune.Defaults(runtime.NumCPU()), cmd.Flags()
	readScene := sceneFlags(cmd, &o.Scene, "400")
	f.DurationVar(&o.Budget, "budget", o.Budget, "the most that the phase's p99 may be")
	f.StringVar(&o.Phase, "phase", o.Phase, "what the budget is for: "+strings.Join(tune.PhaseNames(), ", "))
	f.IntSliceVar(&o.GOMAXPROCS, "gomaxprocs", nil, "`list` to sweep (default 1, 2, 4 and so on, up to the cores)")
	f.IntSliceVar(&o.Shards, "shards", nil, "`list` to sweep (default the same, up to each GOMAXPROCS)")
	f.IntVar(&o.MaxPlayers, "max-players", o.MaxPlayers, "the most to try in one match, if the scene has the objects; 0 for no search")
	f.IntVar(&o.MaxMatches, "max-matches", o.MaxMatches, "the most to try at once; 0 for no search")
	out := f.String("out", "", "write the config to a new `FILE` as well")
	asJSON := f.Bool("json", false, "print one JSON object in place of the tables")
	hostOnly := f.Bool("host", false, "only check the host's settings")
	cmd.MarkFlagsMutuallyExclusive("host", "json")
	cmd.MarkFlagsMutuallyExclusive("host", "out")
	completeWith(cmd, "phase", tune.PhaseNames())

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		host := tune.InspectHost(os.DirFS("/"))
		if *hostOnly {
			_, err := fmt.Fprint(cmd.OutOrStdout(), host)
			return err
		}
		save, err := tune.Reserve(*out)
		if err != nil {
			return fmt.Errorf("--out: %w", err)
		}
		readScene()
		progress, finish := showProgress(cmd.ErrOrStderr())
		report, err := tune.Run(cmd.Context(), o, tune.Subprocesses(matchCommandName), progress)
		if finish(); report == nil {
			return errors.Join(err, save(""))
		}
		write := report.WriteText
		if report.Host = host; *asJSON {
			write = report.WriteJSON
		}
		return cmp.Or(save(report.Config()), write(cmd.OutOrStdout()), err, report.Err())
	}
	return cmd
}

// showProgress draws a bar on a terminal, and elsewhere writes a line for each trial. Neither is worth failing for.
func showProgress(w io.Writer) (progress tune.Progress, finish func()) {
	if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return func(done, total int, next tune.Load) {
			_, _ = fmt.Fprintf(w, "trial %d of about %d: %v\n", done+1, total, next)
		}, func() {}
	}
	bar := progressbar.NewOptions(1, progressbar.OptionSetWriter(w), progressbar.OptionShowCount(), progressbar.OptionSetWidth(16),
		progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionClearOnFinish())
	return func(done, total int, next tune.Load) {
		bar.ChangeMax(total)
		_ = bar.Set(done)
		bar.Describe(next.String())
	}, func() { _ = bar.Finish() }
}
