package node

import (
	"sync"
	"sync/atomic"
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

// Stats returns the node's counts as of its last tick, and the time of each phase over the ticks that shards
// have reported on since the start or ResetPhases. Any goroutine may call it, whatever the game is doing.
func (n *Node) Stats() Stats {
	b, t := &n.board, &n.timeline
	s := Stats{
		Players: int(b.players.Load()), Objects: int(b.objects.Load()), Shards: int(b.shards.Load()),
		Faults: b.faults.Load(), Counters: n.tally.Read(),
	}
	s.Counters[perf.MissedTicks] += t.skipped.Load()
	if n.udp != nil {
		s.Counters[perf.Malformed] += n.udp.socket.Oversize()
	}
	t.summing.Lock()
	defer t.summing.Unlock()
	t.sum()
	s.Ticks, s.Phases = t.profile.Ticks(), t.profile.Table()
	return s
}

// Samples visits the times of each tick from the one with this number, counting from zero, and returns the
// number to go on from. Only the last [perf.LogTicks] are kept. Any goroutine may call it.
func (n *Node) Samples(from uint64, visit func(perf.Sample)) (next uint64) {
	return n.timeline.log.Read(from, visit)
}

// ResetPhases forgets the times of all ticks so far.
func (n *Node) ResetPhases() {
	t := &n.timeline
	t.forgive()
	t.summing.Lock()
	defer t.summing.Unlock()
	t.profile.Reset()
	t.summed.Store(t.log.Count())
}

// timeline puts together each tick's times from the owner's and the shards'.
type timeline struct {
	open    [8]openTick   // the owner's
	skipped atomic.Uint64 // ticks that some shard never ran
	log     perf.Log

	summing sync.Mutex // no tick waits for it
	profile *perf.Profile
	summed  atomic.Uint64 // how much of the log is in the profile
}

func (t *timeline) sum() { t.summed.Store(t.log.Read(t.summed.Load(), t.profile.Record)) }

// record logs a tick. Whoever asks for Stats sums the log; if nobody does, the owner must before it wraps.
func (t *timeline) record(s perf.Sample) {
	if t.log.Add(s); t.log.Count()-t.summed.Load() >= perf.LogTicks/16 && t.summing.TryLock() {
		t.sum()
		t.summing.Unlock()
	}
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
		t.skipped.Add(1)
	}
	*o = openTick{tick, start, owner.Sample, shards}
	if o.sample[perf.Wall] = max(o.sample[perf.Wall], owner.Last()-start); shards == 0 {
		t.record(o.sample)
	}
}

// add books a shard's report, and makes its Wall count from the tick's start. It returns false if that is forgotten.
func (t *timeline) add(tick uint64, shard *perf.Sample) bool {
	o := &t.open[tick%uint64(len(t.open))]
	if o.tick != tick {
		return false
	}
	if shard[perf.Wall] -= o.start; o.awaited > 0 {
		o.sample.Merge(shard)
		if o.awaited--; o.awaited == 0 {
			t.record(o.sample)
		}
	}
	return true
}

// forgive stops waiting for reports.
func (t *timeline) forgive() { clear(t.open[:]) }
