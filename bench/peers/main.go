// Command peers runs other replication libraries and repnode's bench in turns on the same movement,
// and prints how they compare. docs/benchmark.md gives the method.
//
// A figure is printed only if the run that it came from was checked against a brute-force answer.
// Where a peer can be treated in two ways, it gets the one that favours it.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/repnode/repnode/bench"
)

// botsCommandName is the hidden subcommand that repnode's bench runs its clients with.
const botsCommandName = "bench-bots"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := command().ExecuteContext(ctx)
	if stop(); err != nil {
		os.Exit(1)
	}
}

// request is what the flags ask for.
type request struct {
	race
	options bench.Options
	scenes  []string
	asJSON  bool
	chart   string
}

func command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "peers",
		Short: "Compare repnode with Colyseus, bitECS and rtree on the same movement",
		Long: `Peers runs repnode's bench and other libraries in turns on the same movement, and prints the ratios.
It exits 1 if any of them sent something wrong. Relative paths start at bench/peers.`,
		Args: cobra.NoArgs, SilenceUsage: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	cmd.AddCommand(&cobra.Command{
		Use: botsCommandName, Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return bench.ServeBots(cmd.InOrStdin(), cmd.OutOrStdout())
		},
	})
	r, f := request{options: bench.Defaults()}, cmd.Flags()
	o := &r.options
	f.SortFlags = false
	f.StringSliceVar(&r.scenes, "scenes", []string{"duel", "match", "hotspot", "large"}, "the scenes' `NAMES`")
	trace := f.String("trace", "", "play a CSV `FILE` in place of the scenes")
	f.StringSliceVar(&r.peers, "peers", peers, "the peers' `NAMES`")
	f.IntVar(&r.rounds, "rounds", 3, "runs of each library on each scene")
	ticks := f.Int("ticks", 0, "ticks of a run, of which the first quarter warm up (default by scene)")
	f.Uint64Var(&o.Seed, "seed", o.Seed, "seed of the movement and of repnode's losses")
	objects := f.Int("objects", 0, "objects, in place of the scene's")
	conns := f.Int("conns", 0, "connections, in place of the scene's")
	world := f.Float32("world", 0, "side of the world in `metres`, in place of the scene's")
	radius := f.Float32("radius", 0, "view radius in `metres`, in place of the scene's")
	f.StringVar(&o.Movement, "movement", o.Movement, "how the movers behave: "+bench.MovementNames())
	f.StringVar(&o.Kernel, "kernel", o.Kernel, "repnode's: auto, avx512, avx2 or go")
	f.BoolVar(&r.asJSON, "json", false, "print a JSON array of the scenes in place of the tables")
	f.StringVar(&r.chart, "chart", "", "draw the medians in an SVG `FILE`")
	cmd.MarkFlagsMutuallyExclusive("scenes", "trace")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		o.Trace, o.Ticks = ifGiven(cmd, "trace", trace), ifGiven(cmd, "ticks", ticks)
		o.Objects, o.Conns = ifGiven(cmd, "objects", objects), ifGiven(cmd, "conns", conns)
		o.World, o.Radius = ifGiven(cmd, "world", world), ifGiven(cmd, "radius", radius)
		r.progress = cmd.ErrOrStderr()
		return r.serve(cmd)
	}
	return cmd
}

// ifGiven returns a flag's value, or nil if it was not on the command line.
func ifGiven[T any](cmd *cobra.Command, flag string, value *T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return value
}

// stages checks the whole request, so that a mistake does not come to light minutes into a run.
func (r request) stages() (stages []stage, err error) {
	if r.rounds < 1 {
		return nil, fmt.Errorf("--rounds is %d, and must be at least 1", r.rounds)
	}
	for _, name := range r.peers {
		if !slices.Contains(peers, name) {
			return nil, fmt.Errorf("--peers has %q, and can have only %s", name, strings.Join(peers, ", "))
		}
	}
	if _, err := os.Stat(filepath.Dir(r.chart)); err != nil {
		return nil, fmt.Errorf("--chart: %w", err)
	}
	if r.options.Trace != nil {
		s, err := newStage(r.options)
		return []stage{s}, err
	}
	if len(r.scenes) == 0 {
		return nil, errors.New("--scenes is empty")
	}
	for _, name := range r.scenes {
		r.options.Scene = &name
		s, err := newStage(r.options)
		if err != nil {
			return nil, err
		}
		stages = append(stages, s)
	}
	return stages, nil
}

func (r request) serve(cmd *cobra.Command) error {
	stages, err := r.stages()
	if err != nil {
		return err
	}
	if err := install(cmd.Context()); err != nil {
		return err
	}
	var results []*result
	for _, s := range stages {
		res, err := r.run(cmd.Context(), s)
		if err == nil && !r.asJSON {
			err = res.writeTable(cmd.OutOrStdout())
		}
		if err != nil {
			return err
		}
		results = append(results, res)
	}
	if r.asJSON {
		out := json.NewEncoder(cmd.OutOrStdout())
		out.SetIndent("", "  ")
		if err := out.Encode(results); err != nil {
			return err
		}
	}
	if r.chart == "" {
		return nil
	}
	return saveChart(r.chart, results)
}
