package perf

import "time"

// Governor decides how often shards send. While replicating every tick would leave the tick no time to
// spare, each shard takes only every second or third frame, and so on; once there is room it steps back.
// It is handed times and reads no clock. It belongs to one goroutine.
type Governor struct {
	extra  int             // the stride, less one
	ticks  int             // in this window
	owner  time.Duration   // its work in this window
	shards []time.Duration // theirs
	calm   time.Duration   // for which a shorter stride would have had room
	fitted time.Duration   // for which it would have missed no tick
}

const (
	windowTurns = 6   // of each shard, between two decisions
	overloaded  = 0.8 // the share of the time at which the stride grows
	roomy       = 0.6 // the share that a shorter stride must be expected to take
	calmTime    = time.Second
	retryTime   = 30 * time.Second
	worthwhile  = 0.1 // the share of a core that the shards must take for their rest to help the owner
)

// Stride returns how many ticks go to each that a shard sends: 1 unless the node is overloaded.
func (g *Governor) Stride() int { return 1 + g.extra }

// Shard books the work of one shard's turn.
func (g *Governor) Shard(number int, work, tick time.Duration) {
	for len(g.shards) <= number {
		g.shards = append(g.shards, 0)
	}
	g.shards[number] += capped(work, tick*time.Duration(g.Stride()))
}

// capped keeps one long pause from passing for overload.
func capped(work, allowed time.Duration) time.Duration { return min(work, 2*allowed) }

// Tick books the owner's work in a tick of this length, and may change the stride, up to longest.
func (g *Governor) Tick(work, tick time.Duration, cores, longest int) {
	g.owner += capped(work, tick)
	stride := g.Stride()
	if g.ticks++; g.ticks < windowTurns*stride {
		return
	}
	span := time.Duration(g.ticks) * tick
	if g.load(span, cores, 1) > overloaded {
		stride, g.calm, g.fitted = stride+1, 0, 0
	} else if stride > 1 && g.mayStepBack(span, g.load(span, cores, float64(stride)/float64(stride-1))) {
		stride, g.calm, g.fitted = stride-1, 0, 0
	}
	g.extra, g.ticks, g.owner = max(min(stride, longest), 1)-1, 0, 0
	clear(g.shards)
}

// mayStepBack takes the load that a shorter stride is expected to have. That errs high, since a turn costs more
// the more ticks it covers, so a stride that would at worst just fit is tried now and then. Otherwise one bad
// moment would halve the rate of a node that is half busy for the rest of its match.
func (g *Governor) mayStepBack(span time.Duration, expected float64) bool {
	if g.calm += span; expected > roomy {
		g.calm = 0
	}
	if g.fitted += span; expected > 1 {
		g.fitted = 0
	}
	return g.calm >= calmTime || g.fitted >= retryTime
}

// load returns the share of the window that was taken, had the shards worked so many times as much: of the
// busiest shard's core, or of all cores together. A game that is slow by itself is no reason to send less.
func (g *Governor) load(span time.Duration, cores int, times float64) (load float64) {
	var all float64
	for _, work := range g.shards {
		share := times * float64(work) / float64(span)
		load, all = max(load, share), all+share
	}
	if all < worthwhile {
		return load
	}
	return max(load, (all+float64(g.owner)/float64(span))/float64(cores))
}
