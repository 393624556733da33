package bench

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/repnode/repnode/bench/scene"
	"github.com/repnode/repnode/bench/trace"
	"github.com/repnode/repnode/node"
)

// Options are the flags of repnode bench, by whose names errors call them. One that is nil is left
// to the scene.
type Options struct {
	Scene, Trace   *string
	Objects, Conns *int
	World, Radius  *float32
	Ticks          *int
	Shards         *int
	RoundTrip      *time.Duration
	GatherBudget   *time.Duration

	Seed       uint64
	Movement   string
	Loss       float64
	Transport  string
	Kernel     string
	CPUProfile string
	Record     string
	Admin      string // the address of an admin port, or empty for none
	Bridge     bool
}

// Defaults returns the options of a run with no flags.
func Defaults() Options {
	return Options{Seed: 1, Movement: scene.Steady.String(), Loss: 0.01, Transport: inMemory, Kernel: "auto"}
}

// SceneNames lists what Options.Scene can be.
func SceneNames() string {
	var names []string
	for _, s := range scene.Listed() {
		names = append(names, s.Name)
	}
	return strings.Join(names, ", ")
}

// MovementNames lists what Options.Movement can be.
func MovementNames() string { return strings.Join(scene.Movements(), ", ") }

// The transports.
const (
	inMemory = "memory"
	onUDP    = "udp"
)

const (
	shortestRoundTrip = 20 * time.Millisecond
	longestRoundTrip  = 150 * time.Millisecond
	joinerRoundTrip   = 100 * time.Millisecond
)

// plan is options that have been checked, with nothing left open.
type plan struct {
	scene.Spec
	transport         string
	shards            int // zero for the node's default
	loss              float64
	shortest, longest time.Duration // round trips
	cpuProfile        string
	record, admin     string
	bridge            bool
}

func (o Options) plan() (plan, error) {
	spec, err := o.spec()
	if err != nil {
		return plan{}, err
	}
	p := plan{Spec: spec, transport: o.Transport, shortest: shortestRoundTrip, longest: longestRoundTrip, cpuProfile: o.CPUProfile, record: o.Record, admin: o.Admin, bridge: o.Bridge}
	if p.Seed = o.Seed; o.Transport == inMemory {
		p.shards = 1
	} else if o.Transport != onUDP {
		return p, fmt.Errorf("--transport is %q, and must be %s or %s", o.Transport, inMemory, onUDP)
	}
	movement := slices.Index(scene.Movements(), o.Movement)
	if movement < 0 {
		return p, fmt.Errorf("--movement is %q, and must be one of %s", o.Movement, MovementNames())
	}
	p.Movement = scene.Movement(movement)
	joiners := spec.Players() - spec.Conns
	err = cmp.Or(
		override("objects", &p.Objects, o.Objects, 1+joiners, node.MostObjects),
		override("conns", &p.Conns, o.Conns, 1, node.MostConnections-joiners),
		override("world", &p.Side, o.World, 10, 100_000),
		override("radius", &p.Radius, o.Radius, 0.01, 100_000),
		override("ticks", &p.Ticks, o.Ticks, 1, 10_000_000),
		override("shards", &p.shards, o.Shards, 1, node.MostShards),
		override("loss", &p.loss, &o.Loss, 0, 0.9),
		// A handshake of three round trips must fit a client's time-out.
		override("rtt", &p.longest, o.RoundTrip, 0, 2*time.Second),
	)
	if o.RoundTrip != nil {
		p.shortest = p.longest
	}
	if p.Size != spec.Size || p.Movement != spec.Movement {
		p.GatherBudget = 0
	}
	if p.Trace != nil {
		p.Ticks = min(p.Ticks, spec.Ticks)
	}
	return p, cmp.Or(err, override("gather-budget", &p.GatherBudget, o.GatherBudget, 0, time.Minute), checkSize(p.Spec))
}

// checkSize refuses sizes that do not go together.
func checkSize(s scene.Spec) error {
	if short := s.Players() - s.Objects; short > 0 {
		return fmt.Errorf("--conns is %d, and must be at most %d: each connection views from one of the %d objects", s.Conns, s.Conns-short, s.Objects)
	}
	const mostPairs = 20_000_000 // whose mirrors take gigabytes
	seen := math.Pi * math.Pow(float64(s.Radius/s.Side), 2)
	if s.Movement == scene.Clustered {
		seen *= scene.Crowding
	}
	if pairs := min(1, seen) * float64(s.Objects) * float64(s.Conns); s.Trace == nil && pairs > mostPairs {
		return fmt.Errorf("the clients would mirror about %.0f objects between them, and can hold %d: lower --objects, --conns or --radius, or raise --world", pairs, mostPairs)
	}
	return nil
}

func (o Options) spec() (scene.Spec, error) {
	switch {
	case o.Trace == nil:
		name, listed := *cmp.Or(o.Scene, new("match")), scene.Listed()
		if i := slices.IndexFunc(listed, func(s scene.Spec) bool { return s.Name == name }); i >= 0 {
			return listed[i], nil
		}
		return scene.Spec{}, fmt.Errorf("--scene is %q, and must be one of %s", name, SceneNames())
	case o.Scene != nil:
		return scene.Spec{}, errors.New("--scene and --trace each say what to run: give one of them")
	case o.Objects != nil:
		return scene.Spec{}, errors.New("--objects does not apply to --trace, which has its own")
	case o.World != nil:
		return scene.Spec{}, errors.New("--world does not apply to --trace, which has its own")
	case o.Movement != scene.Steady.String():
		return scene.Spec{}, errors.New("--movement does not apply to --trace, which has its own")
	}
	t, err := trace.Load(*o.Trace)
	if err != nil {
		return scene.Spec{}, fmt.Errorf("--trace: %w", err)
	}
	return scene.Recorded(t), nil
}

// override takes a flag's value, if it was given and is in range.
func override[T int | float32 | float64 | time.Duration](flag string, setting, given *T, least, most T) error {
	if given == nil {
		return nil
	}
	if *setting = *given; *given >= least && *given <= most {
		return nil
	}
	return fmt.Errorf("--%s is %v, and must be from %v to %v", flag, *given, least, most)
}

// warmUp returns how many of the ticks are not measured. The first ticks of a drop are its point.
func (p plan) warmUp() int {
	if p.Drop {
		return 0
	}
	return p.Ticks / 4
}

// roundTrip spreads the players' links evenly over the range.
func (p plan) roundTrip(player int) time.Duration {
	if player == p.Conns {
		return joinerRoundTrip
	}
	return p.shortest + (p.longest-p.shortest)*time.Duration(player)/time.Duration(max(p.Conns-1, 1))
}

// Plays returns the scene that [Run] would play with these options, and how many of its first ticks
// it would leave out, so that another library can be measured on the same.
func (o Options) Plays() (spec scene.Spec, warmUp int, err error) {
	p, err := o.plan()
	return p.Spec, p.warmUp(), err
}
