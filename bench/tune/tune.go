// Package tune is repnode tune: it finds the settings with which this machine best runs a scene, and how
// many players and matches it holds.
//
// Every figure is of a trial: real nodes in real time on loopback UDP, each match a process with its bots in
// another. Nothing is extrapolated. The bots share the machine, so a capacity is a lower bound.
package tune

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/repnode/repnode/bench"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/perf"
)

// Options are the flags of repnode tune, by whose names errors call them.
type Options struct {
	Scene      bench.Options
	Phase      string
	Budget     time.Duration // for that phase's 99th percentile
	GOMAXPROCS []int         // to sweep; by default the powers of two up to Cores, and Cores
	Shards     []int         // likewise, up to each GOMAXPROCS
	MaxPlayers int           // zero for no search
	MaxMatches int           // likewise
	Cores      int           // that this process may use
}

// mostMatches is the most that MaxMatches can be.
const mostMatches = 1024

// Defaults returns the options of a run with no flags.
func Defaults(cores int) Options {
	o := Options{Scene: bench.Defaults(), Phase: perf.Wall.String(), Budget: 5 * time.Millisecond, Cores: cores}
	o.Scene.Transport, o.MaxPlayers, o.MaxMatches = "udp", node.MostConnections, min(32*cores, mostMatches)
	return o
}

// PhaseNames lists what Options.Phase can be.
func PhaseNames() (names []string) {
	for p := range perf.Phase(perf.Phases) {
		names = append(names, p.String())
	}
	return names
}

// Progress hears of each trial as it begins. The total is an estimate, since a search finds its own length.
type Progress func(done, total int, next Load)

// tuner is one run of the command.
type tuner struct {
	Options
	budget   perf.Budget
	measure  Measure
	progress Progress
	done     int
	total    int
}

// Run sweeps the settings, chooses among them, and searches for the machine's capacity. If it fails or ctx
// ends on the way, it returns the error with what it has so far, which is nil before the first trial.
func Run(ctx context.Context, o Options, measure Measure, progress Progress) (*Report, error) {
	const ticks = 400 // 300 are measured, so that the 99th percentile is not just the worst
	o.Scene.Ticks = cmp.Or(o.Scene.Ticks, new(ticks))
	spec, err := o.Scene.Spec()
	if err := cmp.Or(err, o.check()); err != nil {
		return nil, err
	}
	budget := perf.Budget{Phase: perf.Phase(slices.Index(PhaseNames(), o.Phase)), Limit: o.Budget}
	t := &tuner{Options: o, budget: budget, measure: measure, progress: progress}
	r := newReport(spec, o)

	settings, mostPlayers := o.settings(), bench.MostConns(spec, o.MaxPlayers)
	t.total = len(settings) + stepsOf(mostPlayers) + stepsOf(o.MaxMatches)
	for _, s := range settings {
		trial, err := t.try(ctx, Load{s, spec.Conns, 1})
		if err != nil && len(r.Sweep) == 0 {
			return nil, err
		} else if err != nil {
			return r, err
		}
		r.Sweep = append(r.Sweep, trial)
	}
	chosen := choose(r.Sweep, o.Budget)
	r.Chosen = &chosen

	// One large match has the whole machine; many small ones each have what was chosen.
	widest := r.Sweep[len(r.Sweep)-1]
	if r.Players, err = t.search(ctx, widest, mostPlayers, func(l *Load) *int { return &l.Players }); err != nil {
		return r, err
	}
	t.total = t.done + stepsOf(o.MaxMatches)
	r.Matches, err = t.search(ctx, chosen, o.MaxMatches, func(l *Load) *int { return &l.Matches })
	return r, err
}

func (o Options) check() error {
	if !slices.Contains(PhaseNames(), o.Phase) {
		return fmt.Errorf("--phase is %q, and must be one of %s", o.Phase, strings.Join(PhaseNames(), ", "))
	}
	return cmp.Or(
		within("budget", time.Microsecond, time.Minute, o.Budget),
		within("gomaxprocs", 1, o.Cores, o.GOMAXPROCS...),
		within("shards", 1, node.MostShards, o.Shards...),
		within("max-players", 0, node.MostConnections, o.MaxPlayers),
		within("max-matches", 0, mostMatches, o.MaxMatches),
	)
}

func within[T int | time.Duration](flag string, least, most T, values ...T) error {
	for _, value := range values {
		if value < least || value > most {
			return fmt.Errorf("--%s is %v, and must be from %v to %v", flag, value, least, most)
		}
	}
	return nil
}

// settings returns the sweep, from the leanest to the widest.
func (o Options) settings() (all []Setting) {
	for _, procs := range orDoublings(o.GOMAXPROCS, o.Cores) {
		for _, shards := range orDoublings(o.Shards, min(procs, node.MostShards)) {
			all = append(all, Setting{procs, shards})
		}
	}
	return all
}

func orDoublings(given []int, most int) []int {
	if len(given) > 0 {
		return slices.Compact(slices.Sorted(slices.Values(given)))
	}
	for n := 1; n < most; n *= 2 {
		given = append(given, n)
	}
	return append(given, most)
}

func (t *tuner) try(ctx context.Context, load Load) (Trial, error) {
	t.total = max(t.total, t.done+1)
	t.progress(t.done, t.total, load)
	t.done++
	scene := t.Scene
	scene.Conns, scene.Shards = &load.Players, &load.Shards
	matches, err := t.measure(ctx, scene, load)
	if ctx.Err() != nil {
		return Trial{}, context.Cause(ctx)
	}
	return judge(load, matches, err, t.budget)
}

// choose takes the leanest setting that leaves half the budget to spare, since that leaves most of the machine
// to other matches. Failing that it takes the fastest that fits, or else the fastest.
func choose(sweep []Trial, budget time.Duration) Trial {
	if i := slices.IndexFunc(sweep, func(t Trial) bool { return t.Fits && t.P99 <= perf.Micros(budget/2) }); i >= 0 {
		return sweep[i]
	}
	neverRan, unfit := func(t Trial) bool { return t.P99 == 0 }, func(t Trial) bool { return !t.Fits }
	for _, worse := range []func(Trial) bool{unfit, neverRan} {
		if better := slices.DeleteFunc(slices.Clone(sweep), worse); len(better) > 0 {
			sweep = better
		}
	}
	return slices.MinFunc(sweep, func(a, b Trial) int { return cmp.Compare(a.P99, b.P99) })
}
