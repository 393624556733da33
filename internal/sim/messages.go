package sim

import (
	"bytes"
	"fmt"

	"github.com/repnode/repnode/client"
	"github.com/repnode/repnode/core"
	"github.com/repnode/repnode/node"
	"github.com/repnode/repnode/schema"
)

type note struct {
	Serial uint32
	Word   string `rep:"token"`
	Pad    []byte
}

// A type for each delivery.
type (
	reliable   note
	bulk       note
	unreliable note
)

type notes interface{ reliable | bulk | unreliable }

// parcel is a message that was sent.
type parcel struct {
	note
	on     *thing
	tick   uint64
	urgent bool
}

func (a note) equal(b note) bool {
	return a.Serial == b.Serial && a.Word == b.Word && bytes.Equal(a.Pad, b.Pad)
}

func (s *sim) declareMessages() {
	declare[reliable](s, node.Reliable)
	declare[bulk](s, node.Bulk)
	declare[unreliable](s, node.Unreliable)
}

func declare[T notes](s *sim, delivery node.Delivery) {
	declared, err := node.Declare[T](s.match.Node, delivery)
	s.must(err)
	s.notes[delivery] = func(to *node.Player, on core.Handle, now bool, n note) error {
		m := declared
		if now {
			m = m.Now()
		}
		switch {
		case to == nil && on.IsZero():
			return m.Broadcast(T(n))
		case to == nil:
			return m.Multicast(on, T(n))
		case on.IsZero():
			return m.Send(to, T(n))
		default:
			return m.SendOn(to, on, T(n))
		}
	}
	s.must(node.Handle(s.match.Node, delivery, func(from *node.Player, on core.Handle, n T) {
		s.received(from.Data.(*player), on, delivery, note(n))
	}))
}

func (s *sim) newParcel() (parcel, node.Delivery) {
	s.serial++
	delivery := node.Delivery(s.random.IntN(3))
	size := 20
	if s.oneIn(15) {
		size = map[node.Delivery]int{node.Reliable: 2500, node.Bulk: 12000, node.Unreliable: 1100}[delivery]
	}
	return parcel{note: note{s.serial, s.word(), s.bytes(size)}, tick: s.world.Tick()}, delivery
}

func (s *sim) send(to *player) {
	m, delivery := s.newParcel()
	var on core.Handle
	if m.urgent = s.oneIn(5); len(s.things) > 0 && !s.oneIn(3) {
		// The newest things are the ones whose spawn a message can overtake.
		m.on = pick(s, pick(s, [][]*thing{s.things, s.things[len(s.things)-1:]}))
		on = m.on.handle
	}
	recipients, one := []*player{to}, to.Player
	if s.oneIn(2) {
		recipients, one = s.players, nil
	}
	s.must(s.notes[delivery](one, on, m.urgent, m.note))
	for _, p := range recipients {
		if delivery != node.Unreliable {
			p.peer.expected[delivery] = append(p.peer.expected[delivery], m)
		} else if p.peer.unreliable != nil {
			p.peer.unreliable[m.Serial] = m
		}
	}
}

func (p *peer) handleNotes() {
	handle[reliable](p, node.Reliable)
	handle[bulk](p, node.Bulk)
	handle[unreliable](p, node.Unreliable)
}

func handle[T notes](p *peer, delivery node.Delivery) {
	p.sim.must(client.Handle(p.Client.Client, func(on schema.Handle, n T) { p.received(on, delivery, note(n)) }))
}

func (p *peer) received(on schema.Handle, delivery node.Delivery, n note) {
	s := p.sim
	if s.tally["messages delivered"]++; !on.IsZero() && !p.Has(on) {
		s.fail(ExactlyOnce, "%s got message %d without its %v", p.name, n.Serial, on)
	}
	var m parcel
	if delivery == node.Unreliable {
		m = p.takeUnreliable(n)
	} else {
		m = p.take(&p.expected[delivery], n, p.mayBeCancelled)
	}
	if m.on != nil && m.on.handle.ID() != on.ID() || m.on == nil && !on.IsZero() {
		s.fail(ExactlyOnce, "%s got message %d on the wrong object, %v", p.name, n.Serial, on)
	}
	if m.on != nil && !p.maySee(m) {
		s.fail(NeverLeaks, "%s got message %d on %v, which it did not see at tick %d", p.name, n.Serial, on, m.tick)
	}
}

func (p *peer) takeUnreliable(n note) parcel {
	m, sent := p.unreliable[n.Serial]
	if !sent || !m.equal(n) {
		p.sim.fail(ExactlyOnce, "unreliable message %d of %s arrived twice or changed, or was never sent", n.Serial, p.name)
	}
	delete(p.unreliable, n.Serial)
	return m
}

// take finds a message that arrived among those that were sent. Those before it must have had cause
// not to arrive.
func (p *peer) take(queue *[]parcel, n note, excused func(parcel) bool) parcel {
	for len(*queue) > 0 {
		m := (*queue)[0]
		if *queue = (*queue)[1:]; m.equal(n) {
			return m
		}
		if !excused(m) {
			p.sim.fail(ExactlyOnce, "message %d of %s arrived in place of message %d, of tick %d", n.Serial, p.name, m.Serial, m.tick)
		}
	}
	p.sim.fail(ExactlyOnce, "message %d of %s arrived twice, changed or too late", n.Serial, p.name)
	return parcel{}
}

// frames returns the ticks whose frame a shard may have used for a message.
func (p *peer) frames(m parcel) (first, last uint64) {
	if first, last = m.tick, m.tick; m.urgent {
		first = max(m.tick-1, p.joinedAt)
	}
	if p.sim.faults.stalls {
		last += longestStall
	}
	return first, min(last, p.sim.world.Tick()-1)
}

func (p *peer) maySee(m parcel) bool {
	first, last := p.frames(m)
	for tick := first; tick <= last; tick++ {
		if p.sim.at(tick).sees(p.player, m.on, may) {
			return true
		}
	}
	return false
}

// hungOnOthers reports whether a filter, a node or a parent had a say over a root when a message left.
func (p *peer) hungOnOthers(root *thing, m parcel) bool {
	first, last := p.frames(m)
	for tick := first; tick <= last; tick++ {
		if shot := p.sim.at(tick); shot.things[root] != nil && (shot.filtered[root.class] || shot.light != nil || len(shot.things[root].parents) > 0) {
			return true
		}
	}
	return false
}

// mayBeCancelled reports whether a message's object has left the peer's scope since it was sent.
func (p *peer) mayBeCancelled(m parcel) bool {
	t := m.on
	if t == nil {
		return false
	}
	if m.urgent && m.tick == p.joinedAt { // it is for those who saw the object a tick before
		return true
	}
	first, _ := p.frames(m)
	last := p.sim.world.Tick() - 1
	if t.flush && !p.sim.faults.stalls {
		last = t.endedAt
	}
	// A shard that skipped frames cannot tell who saw the object before its rules changed.
	unsure := (p.sim.faults.stalls || m.urgent) && (max(t.ruledAt, t.top().ruledAt, p.player.openAt) > first || p.hungOnOthers(t.top(), m))
	return p.fussy || unsure || !p.seenThroughout(t, first, last)
}

func (p *peer) send() {
	m, delivery := p.sim.newParcel()
	var on schema.Handle
	if t := pick(p.sim, p.sim.things); t != nil {
		if info, _ := p.Info(p.Resolve(t.handle.ID())); info.Owned {
			m.on, on = t, p.Resolve(t.handle.ID())
		}
	}
	switch c := p.Client.Client; delivery {
	case node.Reliable:
		p.sim.must(client.SendOn(c, on, reliable(m.note)))
	case node.Bulk:
		p.sim.must(client.SendOn(c, on, bulk(m.note)))
	default:
		p.sim.must(client.SendOn(c, on, unreliable(m.note)))
		p.unreliable[m.Serial] = m
		return
	}
	p.sent[delivery] = append(p.sent[delivery], m)
}

func (s *sim) received(from *player, on core.Handle, delivery node.Delivery, n note) {
	if s.tally["client messages delivered"]++; !on.IsZero() && s.byID[on.ID()].top().owner != from {
		s.fail(NeverLeaks, "%s got a message through on %v, which it does not own", from.Name, on)
	}
	if p := from.peer; delivery == node.Unreliable {
		p.takeUnreliable(n)
	} else {
		p.take(&p.sent[delivery], n, p.mayBeDisowned)
	}
}

// mayBeDisowned reports whether a message's object has not always been the peer's since it was sent.
func (p *peer) mayBeDisowned(m parcel) bool {
	return m.on != nil && (m.on.endedAt != 0 || m.on.top().owner != p.player || m.on.top().ruledAt >= m.tick)
}

// undelivered names a reliable message that has yet to arrive.
func (p *peer) undelivered() string {
	for channel := range p.expected {
		for _, m := range p.expected[channel] {
			if !p.mayBeCancelled(m) {
				return fmt.Sprintf("message %d of tick %d has not reached it", m.Serial, m.tick)
			}
		}
		for _, m := range p.sent[channel] {
			if !p.mayBeDisowned(m) {
				return fmt.Sprintf("its message %d has not reached the node", m.Serial)
			}
		}
	}
	return ""
}
