package node

import (
	"time"

	"github.com/repnode/repnode/perf"
)

// Stats is how a node is doing.
type Stats struct {
	Players, Objects int
	Shards           int    // that have had a connection
	Faults           uint64 // values that could not be replicated as they were
	Counters         [perf.Counters]uint64

	Ticks  int // that Phases is over
	Phases perf.Table
}

// Stats returns the node's counts, and the time of each phase over the ticks that shards have
// reported on since the start or ResetPhases.
func (n *Node) Stats() Stats {
	s := Stats{
		Players: len(n.byPlayer), Objects: n.host.Len(), Faults: n.host.Faults(), Counters: n.tally.Read(),
		Ticks: n.timeline.profile.Ticks(), Phases: n.timeline.profile.Table(),
	}
	s.Counters[perf.MissedTicks] += n.timeline.skipped
	for _, w := range n.workers {
		if w.used {
			s.Shards++
		}
	}
	if n.udp != nil {
		s.Counters[perf.Malformed] += n.udp.socket.Oversize()
	}
	return s
}

// ResetPhases forgets the times of all ticks so far.
func (n *Node) ResetPhases() {
	n.timeline.profile.Reset()
	n.timeline.forgive()
}

// timeline puts together each tick's times from the owner's and the shards'.
type timeline struct {
	profile *perf.Profile
	open    [8]openTick
	skipped uint64 // ticks that some shard never ran
}

type openTick struct {
	tick    uint64
	start   time.Duration
	sample  perf.Sample
	awaited int // reports
}

func (t *timeline) begin(tick uint64, start time.Duration, owner *perf.Stopwatch, shards int) {
	o := &t.open[tick%uint64(len(t.open))]
	if o.awaited > 0 {
		t.skipped++
	}
	*o = openTick{tick, start, owner.Sample, shards}
	if o.sample[perf.Wall] = owner.Last() - start; shards == 0 {
		t.profile.Record(o.sample)
	}
}

func (t *timeline) add(tick uint64, shard *perf.Sample) {
	o := &t.open[tick%uint64(len(t.open))]
	if o.tick != tick || o.awaited == 0 {
		return
	}
	shard[perf.Wall] -= o.start
	o.sample.Merge(shard)
	if o.awaited--; o.awaited == 0 {
		t.profile.Record(o.sample)
	}
}

// forgive stops waiting for reports.
func (t *timeline) forgive() { clear(t.open[:]) }
