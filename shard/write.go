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
		c.behind = c.behind || sendsState
		return
	}

	// Each kind of traffic is sure of a quarter of the budget, and may use what the others leave.
	share := func(reserve int) int { return max(budget-min(reserve, budget/2), p.Spent()+budget/4) }
	p.Begin(c)
	if c.timed {
		c.writePong()
	}
	reserve, stateBytes := 0, 0
	if c.talking {
		c.channels.WriteAcks(p)
		c.writeChannel(wire.ReliableChannel, share(pending))
		reserve = c.backlog() + c.outbox.unreliable.bytes
	}
	if before := p.Spent(); sendsState {
		c.writeState(pending, max(share(reserve), before+stateBudget))
		stateBytes = p.Spent() - before
	}
	if c.talking && budget > 0 {
		c.writeUnreliable(share(0))
		c.writeChannel(wire.ControlChannel, share(c.channels.Out[wire.BulkChannel].Backlog()))
		c.writeChannel(wire.BulkChannel, share(0))
		c.writeChannel(wire.ReliableChannel, budget)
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
	c.measurePacket()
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
	if s.prefetchRecords(); c.behind || p.Spent()+pending > limit {
		c.writeRanked(limit)
	} else {
		for _, w := range s.plan {
			if w.coded != 0 && p.Spent() < limit {
				c.writeMotion(w, w.coded)
			}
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
	for heap := c.rank(); len(heap) > 0 && p.Spent()+codeBits/8 < limit; {
		slot := heap.pop()
		w := slot.word
		var code asm.Code
		if slot.in(w.coded) {
			code = s.frame.Codes.ByAge[w.age][slot.index()]
		}
		if code == 0 {
			c.writeRecord(slot)
			continue
		}
		if w.chosen == 0 {
			chosen, codeBits = append(chosen, w), codeBits+wire.MotionHeadBits(w.number, w.coded, w.class.Layout)
		}
		w.chosen |= slot.mask()
		codeBits += wire.CodeBits(code)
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
	byIndex, headBits := codes.ByAge[w.age], wire.MotionHeadBits(w.number, slots, layout)
	picked := &c.shard.codes
	for slots != 0 {
		n, total, plain := pickCodes(picked, byIndex, &w.indices, slots)
		sent := slots
		if !plain || headBits+total > p.Room() {
			if n, sent, slots = c.fitCodes(picked[:n], slots, headBits); n == 0 {
				return
			}
		}
		wire.MotionHead{Word: w.number, Age: w.age, Slots: sent}.Write(&p.Writer, layout, codes.Orders[w.class.Number][w.age])
		if plain {
			p.Codes(picked[:n])
		} else {
			for _, code := range picked[:n] {
				p.Code(code, &codes.Aside)
			}
		}
		c.sent(w, sent, 0)
		slots &^= sent
	}
}

// pickCodes looks up the codes of the slots. If plain, each is there and short, and they take total bits.
func pickCodes(picked *[64]asm.Code, byIndex []asm.Code, indices *[64]uint32, slots uint64) (n, total int, plain bool) {
	var odd uint8
	for bit := range bitarray.Bits(slots) {
		code := byIndex[indices[bit]]
		picked[n&63] = code
		n++
		total += int(uint8(code))
		odd |= uint8(code) - 1
	}
	return n, total, odd < 64
}

// fitCodes keeps, at the front of picked, the codes that go in the open packet, opening a new one if
// few would. It returns their number, their slots, and all the slots that have a code.
func (c *conn) fitCodes(picked []asm.Code, slots uint64, headBits int) (n int, fitted, coded uint64) {
	const worthFilling = 512
	p, i, room := &c.shard.packer, 0, 0
	for bit := range bitarray.Bits(slots) {
		code := picked[i]
		if i++; code == 0 {
			continue
		}
		if coded == 0 {
			p.Need(headBits + max(wire.CodeBits(code), worthFilling))
			room = p.Room() - headBits
		}
		coded |= 1 << bit
		if room -= wire.CodeBits(code); room >= 0 {
			picked[n], fitted = code, fitted|1<<bit
			n++
		}
	}
	return n, fitted, coded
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
