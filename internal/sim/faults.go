package sim

import (
	"math/rand/v2"
	"time"

	"github.com/repnode/repnode/node/nodetest"
)

// faults is how bad a seed's world is.
type faults struct {
	worst          nodetest.Link
	outages, moves bool // of links; of clients to new addresses
	stalls         bool // of shards and of the game
	stalledUntil   [3]uint64
}

// longestStall is the most ticks that a shard misses in a row, with two that it rested before.
const longestStall = 40

// mostStride is one in how many ticks an overloaded node sends, at worst.
const mostStride = 3

func pickFaults(r *rand.Rand) faults {
	of := func(values ...int) int { return values[r.IntN(len(values))] }
	return faults{
		worst: nodetest.Link{
			RoundTrip: time.Duration(of(0, 0, 60, 60, 150, 150, 300, 1000, 2000)) * time.Millisecond,
			Jitter:    time.Duration(of(0, 0, 30, 200)) * time.Millisecond,
			Loss:      float64(of(0, 2, 10, 30, 50)) / 100,
			Duplicate: float64(of(0, 0, 5, 25)) / 100,
			Burst:     time.Duration(of(0, 0, 50, 200)) * time.Millisecond,
			ByteRate:  of(0, 0, 0, 0, 0, 10<<10, 20<<10),
		},
		outages: r.IntN(3) == 0, moves: r.IntN(4) == 0, stalls: r.IntN(3) == 0,
	}
}

// link returns a link that is at most as bad as the worst.
func (s *sim) link() nodetest.Link {
	link := s.faults.worst
	if s.oneIn(2) {
		link.RoundTrip = time.Duration(s.random.Int64N(int64(link.RoundTrip) + 1))
		link.Loss *= s.random.Float64()
	}
	if link.Burst > 0 && link.Loss > 0 {
		s.tally["bursty link"]++
	}
	if link.ByteRate > 0 {
		s.tally["narrow link"]++
	}
	return link
}

func (s *sim) endOutages() {
	for _, p := range s.peers {
		if s.match.Now() >= p.outageEnd {
			p.Deaf, p.Mute = false, false
		}
	}
}

func (s *sim) injectFaults() {
	s.endOutages()
	for _, p := range s.peers {
		switch {
		case p.dropped:
		case s.faults.outages && p.Joined() && s.match.Now() > p.outageEnd+3*time.Second && s.oneIn(100):
			p.Deaf, p.outageEnd = s.oneIn(2), s.match.Now()+time.Duration(s.random.IntN(2500))*time.Millisecond
			p.Mute = !p.Deaf || s.oneIn(2)
			s.tally["outage"]++
		case s.faults.moves && p.Joined() && s.match.Now() > p.outageEnd+8*time.Second && s.oneIn(100):
			s.match.Move(p.Client)
			p.outageEnd = s.match.Now()
			s.tally["new address"]++
		}
	}
	if tick, shard := s.world.Tick(), s.random.IntN(3); s.faults.stalls && tick > s.faults.stalledUntil[shard]+2 && s.oneIn(15) {
		s.faults.stalledUntil[shard] = tick + pick(s, []uint64{2, 2, 3, 5, longestStall - 2})
		s.tally["stalled shard"]++
	}
	if s.faults.stalls && s.oneIn(40) { // it may last to the end, so mirrors must converge in spite of it
		s.match.Overload(1 + s.random.IntN(mostStride))
		s.tally["overload"]++
	}
}

func (s *sim) stalled(shard int) bool { return s.world.Tick() < s.faults.stalledUntil[shard%3] }

func (s *sim) heal() {
	s.faults.worst = nodetest.Link{RoundTrip: 60 * time.Millisecond}
	for _, p := range s.peers {
		p.Link = s.faults.worst
	}
	for _, p := range s.players {
		p.paused = false
		s.must(p.SetPaused(false))
	}
}
