package perf

import (
	"context"
	"runtime/pprof"
	"runtime/trace"
	"sync/atomic"
)

// Stage is what a goroutine is doing, as a profile shows it.
type Stage uint8

// The stages: the phases up to Send, by the same numbers, and these.
const (
	Game    = Stage(Send) + 1 + iota // the game's callbacks
	Inspect                          // answering the inspector

	stages = int(Inspect) + 1
)

func (s Stage) String() string {
	if s >= Game {
		return [...]string{"game", "inspect"}[s-Game]
	}
	return Phase(s).String()
}

var profilers atomic.Int32

// Mark has every Marker in the process label its goroutine, until stop is called.
func Mark() (stop func()) {
	profilers.Add(1)
	return func() { profilers.Add(-1) }
}

// Marker labels one goroutine's samples in a CPU profile, and makes regions in an execution trace. Unless
// somebody has called [Mark], it costs one load. The zero Marker does nothing.
type Marker struct {
	region *trace.Region // nil outside a stage
	labels *[stages]context.Context
	shard  string
}

// NewMarker returns a marker whose label "shard" has this value.
func NewMarker(shard string) Marker {
	m := Marker{labels: new([stages]context.Context), shard: shard}
	for s := range m.labels {
		m.labels[s] = labelled(shard, Stage(s).String())
	}
	return m
}

func labelled(shard, phase string) context.Context {
	return pprof.WithLabels(context.Background(), pprof.Labels("shard", shard, "phase", phase))
}

// Label labels a goroutine that only ever does one thing.
func Label(shard, phase string) { pprof.SetGoroutineLabels(labelled(shard, phase)) }

// Phase begins a phase, and ends the stage before.
func (m *Marker) Phase(p Phase) { m.Enter(Stage(p)) }

// Enter begins a stage, and ends the one before.
func (m *Marker) Enter(s Stage) {
	if profilers.Load() > 0 {
		m.enter(s)
	}
}

func (m *Marker) enter(s Stage) {
	if m.labels == nil {
		return
	}
	m.Leave()
	name := ""
	if trace.IsEnabled() {
		name = m.shard + "/" + s.String()
	}
	pprof.SetGoroutineLabels(m.labels[s])
	m.region = trace.StartRegion(m.labels[s], name)
}

// Leave ends the stage.
func (m *Marker) Leave() {
	if m.region != nil {
		m.leave()
	}
}

func (m *Marker) leave() {
	m.region.End()
	m.region = nil
	pprof.SetGoroutineLabels(context.Background())
}
