package shard

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/repnode/repnode/internal/frame"
)

// RoundTripBounds is the upper bounds of a Meter's buckets, but for the last, which has none.
var RoundTripBounds = [...]time.Duration{
	5 * time.Millisecond, 10 * time.Millisecond, 20 * time.Millisecond, 35 * time.Millisecond, 50 * time.Millisecond,
	75 * time.Millisecond, 100 * time.Millisecond, 150 * time.Millisecond, 200 * time.Millisecond,
	300 * time.Millisecond, 500 * time.Millisecond, time.Second,
}

// Meter is what a node's shards count beyond its tally. Any goroutine may read it.
type Meter struct {
	ClassBits []atomic.Uint64 // of state sent, by the class of the root; made before the first frame

	// Each connection's smoothed round trip, once in sampleTicks.
	RoundTrips   [len(RoundTripBounds) + 1]atomic.Uint64
	RoundTripSum atomic.Int64
}

const sampleTicks = 32

// count books bits of state to a class, in the shard's own memory.
func (s *Shard) count(class *frame.Class, bits int) { s.classBits[class.Number] += bits }

// post brings the meter up to date, once a tick.
func (s *Shard) post() {
	m := s.config.Meter
	for class, bits := range s.classBits {
		if bits != 0 {
			m.ClassBits[class].Add(uint64(bits))
			s.classBits[class] = 0
		}
	}
	for i := int(s.posts % sampleTicks); i < len(s.conns); i += sampleTicks {
		if took := s.conns[i].pacer.roundTrip; took > 0 {
			bucket, _ := slices.BinarySearch(RoundTripBounds[:], took)
			m.RoundTrips[bucket].Add(1)
			m.RoundTripSum.Add(int64(took))
		}
	}
	s.posts++
}
