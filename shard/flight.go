package shard

import (
	"time"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/perf"
	"github.com/repnode/repnode/pool"
)

const (
	// maxFlights is how many packets can await their fate. Past it no state is sent.
	maxFlights = 1024
	// maxSilence is how many packets or ticks can pass without an ack, which keeps both well within
	// what their 16 bits on the wire tell apart.
	maxSilence = 30_000
)

// flights is the packets whose fate is not known.
type flights struct {
	next    uint64 // the sequence number of the next packet
	packets pool.Queue[packet]
	entries pool.Queue[entry] // of all those packets, in order

	ackedSeq, ackedTick uint64 // the newest that the client has spoken of, and the tick when it did
}

type packet struct {
	seq, tick uint64
	sentAt    time.Duration
	size      uint16
	entries   uint16
	settled   bool
}

// entry is what one packet said of one word.
type entry struct {
	word    *word
	sent    uint64
	records uint64 // those of sent that were not motion codes
	tracked uint64 // those of sent that were hot
}

func (fl *flights) start(tick uint64) {
	fl.next, fl.ackedSeq, fl.ackedTick = tick, tick-1, tick
	fl.packets.Reserve(16)
	fl.entries.Reserve(64)
}

func (fl *flights) lostTouch(tick uint64) bool {
	return fl.next-fl.ackedSeq > maxSilence || tick-fl.ackedTick > maxSilence
}

func (fl *flights) full() bool { return fl.packets.Len() >= maxFlights }

// hasBefore reports whether a packet before this one may await its fate.
func (fl *flights) hasBefore(seq uint16) bool {
	return fl.packets.Len() > 0 && uint64(uint16(fl.next)-seq) < fl.next-fl.packets.At(0).seq
}

// note adds slots to the open packet.
func (fl *flights) note(w *word, sent, records uint64) {
	p := fl.packets.At(fl.packets.Len() - 1)
	if p.entries == 0 || fl.entries.At(fl.entries.Len()-1).word != w {
		*fl.entries.Push() = entry{word: w}
		p.entries++
	}
	e := fl.entries.At(fl.entries.Len() - 1)
	e.sent |= sent
	e.records |= records
	e.tracked |= sent & w.hot
}

func (fl *flights) forget(w *word, keep uint64) {
	for i := range fl.entries.Len() {
		if e := fl.entries.At(i); e.word == w {
			*e = entry{w, e.sent & keep, e.records & keep, e.tracked & keep}
		}
	}
}

func (fl *flights) untrack(w *word, keep uint64) {
	for i := range fl.entries.Len() {
		if e := fl.entries.At(i); e.word == w {
			e.tracked &= keep
		}
	}
}

// acknowledge settles the packets that an ack speaks of. It reports false for an ack of a packet that
// was never sent.
func (c *conn) acknowledge(ack wire.Ack) bool {
	fl, now := &c.flights, c.shard.now
	newest := wire.Expand(ack.Newest, fl.next)
	switch {
	case ack.Mask == 0 || int64(newest-fl.ackedSeq) < 0: // no news
		return true
	case newest >= fl.next:
		return false
	}
	if newest > fl.ackedSeq {
		fl.ackedSeq, fl.ackedTick = newest, max(fl.ackedTick, c.shard.seen)
	}
	// A client drops what is older than a tick that it has seen, so such a packet is lost. To take
	// one for lost that still arrives costs only a resend.
	newestTick, count := uint64(1<<64-1), 0
	for ; count < fl.packets.Len() && fl.packets.At(count).seq <= newest; count++ {
		if p := fl.packets.At(count); p.seq == newest {
			if newestTick = p.tick; !p.settled {
				c.pacer.measure(now, now-p.sentAt)
			}
		}
	}
	first := 0
	for i := range count {
		p := fl.packets.At(i)
		arrived := ack.Has(uint16(p.seq))
		if !p.settled && (arrived || p.tick < newestTick || newest-p.seq >= wire.AckWindow) {
			c.settlePacket(p, first, arrived)
		}
		first += int(p.entries)
	}
	for fl.packets.Len() > 0 && fl.packets.At(0).settled {
		fl.entries.Pop(int(fl.packets.At(0).entries))
		fl.packets.Pop(1)
	}
	return true
}

func (c *conn) settlePacket(p *packet, first int, arrived bool) {
	p.settled = true
	if c.pacer.count(int(p.size), arrived); !arrived {
		c.shard.config.Tally.Add(perf.PacketsLost, 1)
	}
	for i := range int(p.entries) {
		e := c.flights.entries.At(first + i)
		switch w := e.word; {
		case arrived:
			w.learn(p.tick, e.tracked)
			for bit := range bitarray.Bits(e.records) {
				c.confirm(&w.slots[bit], p.tick)
			}
		case e.sent != 0:
			w.mark(e.sent)
			w.urgent |= e.sent & (w.fresh | w.leaving | w.detail)
		}
		*e = entry{}
	}
}

// learn notes that the client had these objects right at a tick, and so until they next changed.
func (w *word) learn(tick, known uint64) {
	if w.tick-tick >= wire.History {
		return
	}
	for ; known != 0; known &^= w.past[tick%wire.History].changed {
		w.past[tick%wire.History].known |= known
		if tick++; tick > w.tick {
			return
		}
	}
}

// confirm notes that the client applied a slot's record of a tick.
func (c *conn) confirm(s *slot, tick uint64) {
	w := s.word
	if s.in(w.leaving) {
		w.told &^= s.mask() // a removal is in one packet at a time, so there is nothing to forget
		c.free(s)
		return
	}
	s.base = max(s.base, tick)
	w.fresh &^= s.mask()
	w.confirmed |= s.mask()
	if tick >= s.detailedAt {
		w.detail &^= s.mask()
	}
}
