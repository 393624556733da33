package sim

import (
	"slices"
	"time"

	"github.com/repnode/repnode/internal/wire"
)

// contest is what the bound on starvation is made of.
type contest struct {
	ratio float64       // of the largest priority in the scope to the object's own
	bytes float64       // that one change of each object in the scope takes
	rate  float64       // bytes a second for state
	turns float64       // ticks that it takes even with room: 1, 1 ÷ p, or what its class's PerTick needs
	tick  time.Duration // between two that are sent
}

// bound is the longest that a change waits to be sent, as the guarantee has it.
func (c contest) bound() time.Duration {
	return time.Duration(2 * ((c.ratio*c.bytes+packetBytes)/c.rate*float64(time.Second) + c.turns*float64(c.tick)))
}

const (
	packetBytes = 1200
	// floorRate is the least that congestion leaves a connection.
	floorRate = 8 << 10
	// slowestTick is of the lowest tick rate that a seed sets.
	slowestTick = time.Second / 20
	// longestResend is how long the loss of a segment can go on holding up a link that works again.
	longestResend = 3 * time.Second
)

// service is what a peer has been owed since its link last failed.
type service struct {
	from      time.Duration // when the link was, or will be, fit to be held to the bound
	leastRate int
}

// noteLink ends the peer's claim to timely changes while its link does not work.
func (p *peer) noteLink() {
	s, link := p.sim, p.Link
	// A new address, which ends an outage as it begins, takes a few round trips to prove.
	moved := p.outageEnd > 0 && s.match.Now() < p.outageEnd+2*link.RoundTrip+time.Second
	if link.Loss > 0 || link.Jitter > 0 || link.ByteRate > 0 || p.Deaf || p.Mute || p.dropped || moved {
		drained := link.RoundTrip + link.Jitter
		if link.ByteRate > 0 {
			drained += 2 * time.Second // its queue, each way
		}
		p.service = service{max(p.service.from, s.match.Now()+drained), floorRate}
	}
	if s.faults.stalls || link.RoundTrip > 300*time.Millisecond { // either can look like congestion
		p.service.leastRate = floorRate
	}
	if !p.Joined() || p.player == nil || p.doomed || p.player.paused || s.world.Tick() <= max(s.faults.stalledUntil[0], s.faults.stalledUntil[1], s.faults.stalledUntil[2]) {
		p.service.from = max(p.service.from, s.match.Now()+link.RoundTrip)
	}
}

// checkWait holds a root that the peer has, and that has moved since, to the bound.
func (p *peer) checkWait(seen *sighting, shown uint64) {
	t, now := seen.thing, p.sim.match.Now()
	switch {
	case t.movedAt <= shown || p.fussy:
		seen.owedTick = 0
	case seen.owedTick <= shown:
		seen.owedTick, seen.owedAt = t.movedAt, now
	case now > max(seen.owedAt, p.service.from)+p.Link.RoundTrip+2*slowestTick: // no bound is less
		p.checkBound(t, seen.owedAt)
	}
}

// checkBound fails if a root has been owed for too long.
func (p *peer) checkBound(t *thing, since time.Duration) {
	s := p.sim
	// The ranges of the classes' priorities: the default, and those of Lazy.
	most, own := 4.0, 1.0
	c := contest{rate: float64(min(p.service.leastRate, p.player.rate)) / 4, turns: 1, tick: slowestTick}
	if t.class.settings().Priority != nil {
		own, c.turns = 0.2, 5
	}
	// Besides the journey, a record may wait for the ack of another.
	rivals, journey := 0.0, 2*p.Link.RoundTrip
	for _, other := range slices.Concat(s.things, s.dead) {
		if other.endedAt == 0 || other.flush || other.largest > wire.MaxPayload { // else it takes only a removal
			c.bytes += float64(other.largest)
		}
		if other.class == t.class && other.endedAt == 0 {
			rivals++
		}
	}
	if c.bytes > wire.MaxPayload && p.service.leastRate == floorRate { // some may go on a reliable channel
		journey += longestResend
	}
	if limit := t.class.settings().PerTick; limit > 0 {
		c.turns += most / own * rivals / float64(limit)
	}
	if c.ratio = most / own; s.faults.stalls {
		c.tick *= mostStride
	}
	if waited, bound := s.match.Now()-max(since, p.service.from), c.bound()+journey; waited > bound {
		s.fail(NeverStarves, "%s has waited %v for %v, and the bound is %v: %+v", p.name, waited, t.handle, bound, c)
	}
	s.tally["waits bounded"]++
}
