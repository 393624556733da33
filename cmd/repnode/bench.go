package main

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/repnode/repnode/bench"
)

// botsCommandName is the hidden subcommand that bench runs its clients with, in a second process.
const botsCommandName = "bench-bots"

func benchCommands() []*cobra.Command {
	bots := &cobra.Command{
		Use: botsCommandName, Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return bench.ServeBots(cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
	return []*cobra.Command{benchCommand(), bots}
}

func benchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Time a node on a scene or a recorded trace, and check every client's mirror",
		Long: `Bench plays a scene to real clients, times each phase of the node's tick, and checks every
client's mirror against a brute-force answer. It exits 1 if a mirror is wrong or the budget is missed.`,
		Example: `  repnode bench
  repnode bench --scene large --shards 2 --json
  repnode bench --trace play.csv --conns 22 --radius 30`,
		Args: cobra.NoArgs,
	}
	o, f := bench.Defaults(), cmd.Flags()
	readScene := sceneFlags(cmd, &o, "by scene")
	shards := f.Int("shards", 0, "shards (default 1 in memory, and the node's own on udp)")
	f.Float64Var(&o.Loss, "loss", o.Loss, "share of datagrams that are lost, each way")
	rtt := f.Duration("rtt", 0, "round trip of every link (default spread over 20ms to 150ms)")
	f.StringVar(&o.Transport, "transport", o.Transport, "memory for ticks back to back, or udp for real time on loopback")
	f.StringVar(&o.Kernel, "kernel", o.Kernel, "auto, avx512, avx2 or go")
	budget := f.Duration("gather-budget", 0, "fail if gather's p99 is over this; 0 for none (default 300us for match as listed)")
	f.StringVar(&o.CPUProfile, "cpuprofile", "", "write a CPU profile of the node's measured ticks to `FILE`")
	f.StringVar(&o.Admin, "admin", "", "open the admin port on this loopback `ADDR`, to see what watching costs")
	f.StringVar(&o.Record, "record", "", "record the scene's ticks to a new `FILE`, and report its size")
	asJSON := f.Bool("json", false, "print one JSON object in place of the table")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		readScene()
		o.Shards = ifGiven(cmd, "shards", shards)
		o.RoundTrip, o.GatherBudget = ifGiven(cmd, "rtt", rtt), ifGiven(cmd, "gather-budget", budget)
		result, err := bench.Run(cmd.Context(), o, bench.Subprocess(botsCommandName))
		if err != nil {
			return err
		}
		write := result.WriteTable
		if *asJSON {
			write = result.WriteJSON
		}
		return cmp.Or(write(cmd.OutOrStdout()), result.Err())
	}
	return cmd
}

// sceneFlags adds the flags that say what to play, and returns a function that puts them in the options.
func sceneFlags(cmd *cobra.Command, o *bench.Options, defaultTicks string) (read func()) {
	f := cmd.Flags()
	f.SortFlags = false
	scene := f.String("scene", "", "the scene `NAME`: "+bench.SceneNames()+" (default match)")
	trace := f.String("trace", "", "play a CSV `FILE` of tick,id,x,y[,z,yaw,health] in place of a scene")
	objects := f.Int("objects", 0, "objects, in place of the scene's")
	conns := f.Int("conns", 0, "connections, in place of the scene's")
	world := f.Float32("world", 0, "side of the world in `metres`, in place of the scene's")
	radius := f.Float32("radius", 0, "view radius in `metres`, in place of the scene's")
	ticks := f.Int("ticks", 0, "ticks to run, of which the first quarter warm up (default "+defaultTicks+")")
	f.StringVar(&o.Movement, "movement", o.Movement, "how the movers behave: "+bench.MovementNames())
	f.Uint64Var(&o.Seed, "seed", o.Seed, "seed of the movement and the losses")
	f.BoolVar(&o.Bridge, "bridge", false, "drive the node through the bridge of repnode serve, over a Unix socket")
	completeWith(cmd, "scene", strings.Split(bench.SceneNames(), ", "))
	completeWith(cmd, "movement", strings.Split(bench.MovementNames(), ", "))
	return func() {
		o.Scene, o.Trace = ifGiven(cmd, "scene", scene), ifGiven(cmd, "trace", trace)
		o.Objects, o.Conns = ifGiven(cmd, "objects", objects), ifGiven(cmd, "conns", conns)
		o.World, o.Radius = ifGiven(cmd, "world", world), ifGiven(cmd, "radius", radius)
		o.Ticks = ifGiven(cmd, "ticks", ticks)
	}
}

// completeWith has the shell offer a flag's values.
func completeWith(cmd *cobra.Command, flag string, values []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

// ifGiven returns a flag's value, or nil if it was not on the command line.
func ifGiven[T any](cmd *cobra.Command, flag string, value *T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return value
}
