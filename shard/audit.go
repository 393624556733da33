package shard

import (
	"iter"
	"math/bits"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/perf"
)

// audit checks a client's mirror. Each tick it asks for the checksums of the next few slots that the client
// must have right at that tick: those of which nothing is outstanding, and those just sent, if that arrives.
// So no loss can raise a false alarm, and no old state is kept but the sums.
type audit struct {
	next   uint32 // the slot to go on from
	debt   int    // bytes summed beyond the allowance
	wrong  map[uint64]bool
	summer wire.Summer
	asked  [128]asked // by tick
}

type asked struct {
	tick    uint64
	open    uint64 // places that await their answer
	objects [wire.MaxAudit]expected
}

type expected struct {
	id         uint64
	sum, class uint32
}

// What an audit may take of each tick.
const (
	auditBytes = 32 << 10 // summed
	auditWords = 8
	auditShare = 64 // it asks about one object, in some two bytes, for so many of the budget
	// maxWrong is how many objects are remembered as having been reported.
	maxWrong = 1024
)

func (c *conn) setAudit(on bool) {
	switch {
	case !on:
		c.audit = nil
	case c.audit == nil:
		c.audit = &audit{wrong: map[uint64]bool{}}
	}
}

func (c *conn) writeAudit(budget int) {
	a, s := c.audit, c.shard
	if a.debt = max(a.debt-auditBytes, 0); a.debt > 0 {
		return
	}
	q, most := &a.asked[s.frame.Tick%uint64(len(a.asked))], min(budget/auditShare, wire.MaxAudit)
	q.tick, q.open = s.frame.Tick, 0
	var request wire.Audit
	for range min(len(c.words), auditWords) {
		if int(a.next/64) >= len(c.words) {
			a.next = 0
		}
		w := c.words[a.next/64]
		flying, justSent := c.flights.holding(w, s.frame.Tick)
		sure := w.live &^ (w.dirty | w.busy) & (justSent | w.confirmed&^flying) >> (a.next % 64) << (a.next % 64)
		if w.class.Number == wire.GoneClass { // a client need keep no marker
			sure = 0
		}
		for ; sure != 0 && request.Count < most && a.debt < auditBytes; sure &= sure - 1 {
			slot, place := &w.slots[bits.TrailingZeros64(sure)], request.Count
			if sum, ok := c.checksum(slot); ok {
				request.Slots[place], request.Count = slot.number(), place+1
				request.JustSent |= justSent >> slot.bit & 1 << place
				q.objects[place], q.open = expected{slot.id, sum, uint32(w.class.Number)}, q.open|1<<place
			}
		}
		if a.next = 64*w.number + uint32(bits.TrailingZeros64(sure)); sure != 0 {
			break
		}
	}
	if request.Count > 0 {
		s.encoder.Start(0)
		request.Write(&s.encoder.Writer)
		s.packer.Extension(wire.AuditExtension, &s.encoder.Writer)
	}
}

// holding returns a word's slots that are in packets whose fate is not known, and those in packets of one tick.
func (fl *flights) holding(w *word, tick uint64) (all, ofTick uint64) {
	for sentAt, slots := range fl.carrying(w) {
		if all |= slots; sentAt == tick {
			ofTick |= slots
		}
	}
	return all, ofTick
}

// carrying yields the tick and the word's slots of each packet whose fate is not known, oldest first.
func (fl *flights) carrying(w *word) iter.Seq2[uint64, uint64] {
	return func(yield func(tick, slots uint64) bool) {
		next := 0
		for i := range fl.packets.Len() {
			p := fl.packets.At(i)
			for range p.entries {
				if e := fl.entries.At(next); e.word == w && !yield(p.tick, e.sent) {
					return
				}
				next++
			}
		}
	}
}

func (c *conn) checksum(s *slot) (sum uint32, ok bool) {
	summer := &c.audit.summer
	for index := range c.shown(s) {
		layout, row := c.shard.frame.Row(index)
		summer.Add(c.shard.frame.Object(index).ID, layout, row, c.audience(s))
	}
	ok = !summer.Garbled
	sum, bytes := summer.Sum()
	c.audit.debt += bytes
	return sum, ok
}

// shown yields a slot's root, and the subobjects that the connection is sent.
func (c *conn) shown(s *slot) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		f, more := c.shard.frame, yield(s.index)
		for _, index := range f.Object(s.index).Tied().Children {
			more = more && (!c.admits(f.Object(index), s.in(s.word.owned)) || yield(index))
		}
	}
}

// readChecksums compares a client's answer. An object is reported when it goes wrong, not for as long as it is.
func (c *conn) readChecksums(r *wire.Reader) {
	a, s, answer := c.audit, c.shard, wire.ReadChecksums(r)
	if a == nil || r.Failed() || c.state != open {
		return
	}
	q := &a.asked[int(answer.Tick)%len(a.asked)]
	if uint16(q.tick) != answer.Tick {
		return
	}
	places := q.open & answer.Answered
	q.open = 0
	s.config.Tally.Add(perf.Checksums, bits.OnesCount64(places))
	for place := range bitarray.Bits(places) {
		switch want := q.objects[place]; {
		case answer.Sums[place] == want.sum:
			delete(a.wrong, want.id)
		case !a.wrong[want.id]:
			c.reportDesync(want, q.tick)
		}
	}
}

func (c *conn) reportDesync(object expected, tick uint64) {
	e := c.shard.Events.Take(2 * eventReserve)
	if e == nil {
		return // the next round finds it again
	}
	*e = Event{Kind: Desynced, Link: c.link, Tick: tick, Object: object.id, Class: int(object.class), Data: e.Data}
	c.shard.Events.Send(e)
	c.shard.config.Tally.Add(perf.Desyncs, 1)
	if len(c.audit.wrong) == maxWrong {
		clear(c.audit.wrong)
	}
	c.audit.wrong[object.id] = true
}
