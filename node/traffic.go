package node

import (
	"time"

	"github.com/repnode/repnode/shard"
)

// Traffic is what a node has sent, and how its links have been, since its start.
type Traffic struct {
	// ClassBytes is the state that was sent, by the class of its root.
	ClassBytes map[string]uint64
	// RoundTrips counts samples of the connections' round trips, by the time that they were at most. Each
	// connection gives one in every 32 ticks.
	RoundTrips       map[time.Duration]uint64
	RoundTripSamples uint64
	RoundTripSum     time.Duration
}

// Traffic returns what the node has sent. Any goroutine may call it, whatever the game is doing.
func (n *Node) Traffic() Traffic {
	m := &n.meter
	t := Traffic{ClassBytes: map[string]uint64{}, RoundTrips: map[time.Duration]uint64{}, RoundTripSum: time.Duration(m.RoundTripSum.Load())}
	if n.board.tick.Load() != 0 { // and so the catalog is fixed
		for i, class := range n.catalog.Classes {
			t.ClassBytes[class.Name] = m.ClassBits[i].Load() / 8
		}
	}
	for i := range m.RoundTrips {
		if t.RoundTripSamples += m.RoundTrips[i].Load(); i < len(shard.RoundTripBounds) {
			t.RoundTrips[shard.RoundTripBounds[i]] = t.RoundTripSamples
		}
	}
	return t
}
