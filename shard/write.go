package shard

import (
	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/wire"
)

// write makes the connection's packets for this step: at least one while its rate allows, since
// each tells the client that a tick has passed and draws an ack.
func (c *conn) write(ticks bool) {
	s, p := c.shard, &c.shard.packer
	live := c.live()
	if c.urgent = false; !live {
		if c.state == closing {
			p.Begin(c)
			p.Close(c.reason)
			p.Finish()
		}
		return
	}
	if c.talking {
		c.tend(ticks)
	}
	pending := 0
	if ticks {
		if c.timed {
			c.tickInputs()
		}
		pending = c.planState()
	}
	budget, stateBudget := c.pacer.budget(s.now)
	sendsState := ticks && c.welcomed && !c.paused && !c.flights.full() && len(s.plan) > 0
	if budget == 0 && (stateBudget == 0 || !sendsState) {
		if sendsState {
			c.behind = true
			c.accumulatePlan()
		}
		return
	}

	// Each kind of traffic is sure of a quarter of the budget, and may use what the others leave.
	share := func(reserve int) int { return max(budget-min(reserve, budget/2), p.Spent()+budget/4) }
	p.Begin(c)
	if c.timed {
		c.writePong()
	}
	reserve, stateBytes := int(c.unreliable.bytes), 0
	if c.talking {
		c.channels.WriteAcks(p)
		c.writeChannel(wire.ReliableChannel, share(pending))
		reserve += c.backlog()
	}
	if before := p.Spent(); sendsState {
		c.writeState(pending, max(share(reserve), before+stateBudget))
		stateBytes = p.Spent() - before
	}
	if c.audit != nil && ticks && c.welcomed {
		c.writeAudit(budget)
	}
	if c.unreliable.count > 0 && budget > 0 {
		c.writeUnreliable(share(0))
	}
	if c.talking && budget > 0 {
		// Messages overdraw a small budget by a packet, and would leave huge objects only what is left of that.
		c.writeChannel(wire.ControlChannel, max(share(c.channels.Out[wire.BulkChannel].Backlog()), p.Spent()+wire.MaxPayload))
		c.writeChannel(wire.BulkChannel, share(0))
		c.writeChannel(wire.ReliableChannel, budget)
	}
	if budget == 0 { // the packet is for state alone, and unpaid headers could take all of the rate from the rest
		stateBytes = p.Spent()
	}
	c.pacer.spend(p.Spent(), stateBytes)
	p.Finish()
	c.measurePacket()
}

func (c *conn) writeChannel(channel, limit int) {
	if c.welcomed || channel == wire.ControlChannel {
		c.channels.WriteSegments(&c.shard.packer, channel, c.shard.now, limit)
	}
}

// OpenPacket starts a packet for the shard's packer.
func (c *conn) OpenPacket(w *wire.Writer) {
	s, fl := c.shard, &c.flights
	if n := len(s.senders); n > 0 && s.senders[n-1] == c {
		c.measurePacket()
	}
	wire.NodeHeader{Seq: uint16(fl.next), Tick: uint16(s.frame.Tick)}.Write(w)
	// One step adds a bounded number, so a connection that has room when it starts may finish.
	if fl.packets.Len() < 2*maxFlights && c.state <= draining {
		*fl.packets.Push() = packet{seq: fl.next, tick: s.frame.Tick, sentAt: s.now}
	}
	fl.next++
	s.senders = append(s.senders, c)
}

// measurePacket notes the size of the connection's packet that the packer has just finished.
func (c *conn) measurePacket() {
	if fl, p := &c.flights, &c.shard.packer; fl.packets.Len() > 0 {
		if last := fl.packets.At(fl.packets.Len() - 1); last.size == 0 {
			last.size = uint16(len(p.Packet(p.Count()-1)) + wire.PacketOverhead)
		}
	}
}

// writeState sends the plan until the packer has spent limit bytes: all of it if it fits, and
// otherwise the largest claims.
func (c *conn) writeState(pending, limit int) {
	s, p := c.shard, &c.shard.packer
	if c.behind || p.Spent()+pending > limit {
		c.writeRanked(limit)
	} else {
		for _, w := range s.plan {
			w.prefetchRecords(w.due &^ w.coded)
		}
		s.asks.Flush()
		for _, w := range s.plan {
			if w.coded != 0 && p.Spent() < limit {
				c.writeMotion(w, w.coded)
			}
		}
		for _, w := range s.plan {
			for bit := range bitarray.Bits(w.due) {
				if p.Spent() < limit {
					c.writeRecord(&w.slots[bit])
				}
			}
		}
	}
	c.behind = false
	for _, w := range s.plan {
		c.behind = c.behind || w.due != 0
	}
}

func (c *conn) writeRanked(limit int) {
	s, p := c.shard, &c.shard.packer
	// Records are written as they are taken. Codes are only counted, since a word's go together.
	chosen, codeBits := s.chosen[:0], 0
	var batch [16]claim
	for heap := c.rank(); len(heap) > 0 && p.Spent()+codeBits/8 < limit; {
		taken := heap.take(batch[:0])
		s.asks.Flush()
		for _, next := range taken {
			if p.Spent()+codeBits/8 >= limit {
				break
			}
			w, bit, size := next.word, next.rank.Row(), 0
			if w.coded>>bit&1 != 0 {
				size = wire.CodeBits(s.frame.Codes.ByAge[w.age][w.indices[bit]])
			}
			if size == 0 {
				c.writeRecord(&w.slots[bit])
				continue
			}
			if w.chosen == 0 {
				chosen, size = append(chosen, w), size+wire.MotionHeadBits(w.number, w.coded, w.class.Layout)
			}
			w.chosen |= 1 << bit
			codeBits += size
		}
	}
	for _, w := range chosen {
		c.writeMotion(w, w.chosen)
		w.chosen = 0
	}
	s.chosen = chosen
}

// writeMotion sends the shared codes of some slots. Any that has none stays due.
func (c *conn) writeMotion(w *word, slots uint64) {
	codes, p, layout := &c.shard.frame.Codes, &c.shard.packer, w.class.Layout
	byIndex, orders := codes.ByAge[w.age], codes.Orders[w.class.Number][w.age]
	head := wire.MotionHead{Word: w.number, Age: int(w.age), Slots: slots}
	if start := p.Len(); p.PlainMotion(head, layout, orders, byIndex, &w.indices) {
		c.shard.count(w.class, p.Len()-start)
		c.sent(w, slots, 0)
		return
	}
	for ; slots != 0; slots &^= head.Slots {
		if head.Slots, slots = c.fitCodes(w, byIndex, slots); slots == 0 {
			return
		}
		start := p.Len()
		head.Write(&p.Writer, layout, orders)
		for bit := range bitarray.Bits(head.Slots) {
			p.Code(byIndex[w.indices[bit]], &codes.Aside)
		}
		c.shard.count(w.class, p.Len()-start)
		c.sent(w, head.Slots, 0)
	}
}

// fitCodes returns the slots whose codes go in the open packet, opening a new one if few would, and all
// the slots that have a code.
func (c *conn) fitCodes(w *word, byIndex []asm.Code, slots uint64) (fitted, coded uint64) {
	const worthFilling = 512
	p, room, headBits := &c.shard.packer, 0, wire.MotionHeadBits(w.number, slots, w.class.Layout)
	for bit := range bitarray.Bits(slots) {
		size := wire.CodeBits(byIndex[w.indices[bit]])
		if size == 0 {
			continue
		}
		if coded == 0 {
			p.Need(headBits + max(size, worthFilling))
			room = p.Room() - headBits
		}
		coded |= 1 << bit
		if room -= size; room >= 0 {
			fitted |= 1 << bit
		}
	}
	return fitted, coded
}

// sent notes that the open packet has these slots.
func (c *conn) sent(w *word, slots, records uint64) {
	w.clean(slots)
	c.flights.note(w, slots, records)
}

// clean notes that these slots' state is on its way.
func (w *word) clean(slots uint64) {
	w.dirty &^= slots
	w.due &^= slots
	w.urgent &^= slots
	w.waiting &^= slots
	w.told |= slots
}
