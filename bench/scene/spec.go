// Package scene is what the benchmark replicates: the list of scenes, and a plain model of each.
//
// A [World] knows nothing of a node. Two that are made from one [Spec] go through the same states, so
// a node, the check of its clients and any other library can each be given their own.
package scene

import (
	"time"

	"github.com/repnode/repnode/bench/trace"
)

// The clock of every scene.
const (
	TickRate   = 30
	TickLength = time.Second / TickRate
)

// CappedByteRate is the bytes a second of a connection that a scene limits.
const CappedByteRate = 64_000

// Size is how large a scene is.
type Size struct {
	Objects int // roots
	Conns   int
	Side    float32 // of the square world, whose centre is the origin, in metres
	Radius  float32 // of a view, in metres
}

// Spec is all that decides what happens in a scene.
type Spec struct {
	Name string
	Size
	Ticks        int
	Seed         uint64
	Movement     Movement
	GatherBudget time.Duration // for the 99th percentile; zero for none

	Loot   bool // 49 objects in 50 are dormant
	Drop   bool // players scatter from one spot, with empty mirrors and at CappedByteRate
	Joiner bool // one more player joins after the last tick, at CappedByteRate
	Mixed  bool // every feature is in use
	Trace  *trace.Trace
}

// Listed returns the standard scenes.
func Listed() []Spec {
	match, royale := Size{1000, 100, 2000, 250}, Size{50_000, 100, 2000, 250}
	return []Spec{
		{Name: "duel", Size: Size{50, 4, 500, 250}, Ticks: 1200},
		{Name: "match", Size: match, Ticks: 1200, GatherBudget: 300 * time.Microsecond},
		{Name: "hotspot", Size: Size{1000, 100, 400, 150}, Ticks: 600},
		{Name: "royale", Size: royale, Ticks: 1200, Loot: true, Joiner: true},
		{Name: "mixed", Size: match, Ticks: 1200, Mixed: true},
		{Name: "drop", Size: royale, Ticks: 600, Loot: true, Drop: true},
		{Name: "large", Size: Size{10_000, 1000, 6000, 250}, Ticks: 400},
		{Name: "huge", Size: Size{100_000, 4000, 19_000, 250}, Ticks: 120},
	}
}

// Recorded returns the scene that plays a trace once, to as many viewers as match has or it can give.
func Recorded(t *trace.Trace) Spec {
	size := Size{Objects: len(t.Tracks), Conns: min(len(t.Tracks), 100), Radius: 250}
	return Spec{Name: "trace", Size: size, Ticks: t.Ticks, Trace: t}
}

// Players returns the number of connections, with the joiner's, which is the last.
func (s Spec) Players() int {
	if s.Joiner {
		return s.Conns + 1
	}
	return s.Conns
}
