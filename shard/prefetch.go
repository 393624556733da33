package shard

import (
	"unsafe"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/wire"
)

// A large world's objects and slots are far more than any cache holds, and a tick touches a few hundred
// of them at random. Asking for them in batches, a pointer's depth at a time, overlaps the misses.
// Nothing here changes what is sent.

const lineSize = 64

func want[T any](s *Shard, p *T) { s.lines = append(s.lines, unsafe.Pointer(p)) }

func (s *Shard) fetch() {
	asm.Prefetch(s.lines)
	s.lines = s.lines[:0]
}

// wantMasks asks for a word's masks, which come first in it.
func (s *Shard) wantMasks(w *word) {
	for offset := uintptr(0); offset < unsafe.Offsetof(w.indices); offset += lineSize {
		s.lines = append(s.lines, unsafe.Add(unsafe.Pointer(w), offset))
	}
}

// eachFind calls visit with each nomination of the batch, unless it is one connection's flood of them.
func (s *Shard) eachFind(visit func(c *conn, index uint32)) {
	start := 0
	for _, finder := range s.finders {
		for _, index := range s.batch[start:min(finder.end, start+findBatch)] {
			visit(finder.conn, index)
		}
		start = finder.end
	}
	s.fetch()
}

func (s *Shard) prefetchFinds() {
	f := s.frame
	s.eachFind(func(c *conn, index uint32) {
		want(s, f.Blocks[index/64])
		want(s, f.Object(index))
		want(s, s.holders.Peek(index))
		s.lines = append(s.lines, c.slots.Home(index))
	})
	s.eachFind(func(c *conn, index uint32) {
		s.wantObject(index)
		if number, ok := c.slots.Get(index); ok {
			w := c.words[number/64]
			s.wantMasks(w)
			want(s, &w.slots[number%64])
			want(s, &w.indices[number%64])
		} else {
			want(s, s.firstHolder(index))
			if w := c.roomFor(f.Class(index)); w != nil {
				s.wantMasks(w)
				want(s, &w.slots[w.vacancy()])
				want(s, &w.indices[w.vacancy()])
			}
		}
	})
}

// prefetchNews walks the lists of holders of all the news side by side.
func (s *Shard) prefetchNews() {
	const most = 256
	f := s.frame
	news := f.News[len(f.News)-min(len(f.News), most):]
	for _, n := range news {
		want(s, f.Object(n.Index))
		want(s, s.holders.Peek(n.Index))
	}
	s.fetch()
	level := s.visited[:0]
	for _, n := range news {
		if first := s.firstHolder(n.Index); first != nil {
			level = append(level, first)
		}
	}
	for s.visited = level; len(level) > 0; {
		for _, holder := range level {
			want(s, holder)
		}
		s.fetch()
		next := level[:0]
		for _, holder := range level {
			if s.wantMasks(holder.word); holder.next != nil {
				next = append(next, holder.next)
			}
		}
		level = next
	}
	s.fetch()
}

// prefetchAcks asks for what the acks that have arrived are likely to settle: each connection's oldest packet.
func (s *Shard) prefetchAcks() {
	for _, a := range s.arrivals {
		if fl := &a.conn.flights; fl.packets.Len() > 0 && fl.entries.Len() > 0 {
			want(s, fl.packets.At(0))
			want(s, fl.entries.At(0))
		}
	}
	s.fetch()
	s.eachAcked(func(_ *conn, p *packet, e *entry) {
		s.wantMasks(e.word)
		if e.tracked != 0 { // learn goes from there, and the next tick on from the newest
			for _, tick := range [...]uint64{p.tick, s.seen + 1} {
				want(s, &e.word.past[tick%wire.History])
			}
		}
		for bit := range bitarray.Bits(e.records) {
			want(s, &e.word.slots[bit])
			want(s, &e.word.indices[bit])
		}
	})
	s.eachAcked(func(c *conn, _ *packet, e *entry) {
		for bit := range bitarray.Bits(e.records & e.word.leaving) {
			slot := &e.word.slots[bit]
			want(s, slot.next)
			want(s, slot.prev)
			want(s, s.holders.Peek(slot.index()))
			s.lines = append(s.lines, c.slots.Home(slot.index()))
		}
	})
}

func (s *Shard) eachAcked(visit func(*conn, *packet, *entry)) {
	for _, a := range s.arrivals {
		if fl := &a.conn.flights; fl.packets.Len() > 0 && !fl.packets.At(0).settled {
			for i := range int(fl.packets.At(0).entries) {
				visit(a.conn, fl.packets.At(0), fl.entries.At(i))
			}
		}
	}
	s.fetch()
}

// prefetchRecords asks for the slots and objects of the plan's records.
func (s *Shard) prefetchRecords() {
	for _, w := range s.plan {
		for bit := range bitarray.Bits(w.due &^ w.coded) {
			if len(s.lines) < 2*findBatch {
				want(s, &w.slots[bit])
				s.wantObject(w.indices[bit])
			}
		}
	}
	if len(s.lines) > 0 {
		s.fetch()
	}
}

func (s *Shard) wantObject(index uint32) {
	b := s.frame.Blocks[index/64]
	want(s, &b.Objects[index%64].Root)
	if at := int(index%64) * b.Class.Layout.Words; at < len(b.Rows.Words) {
		want(s, &b.Rows.Words[at])
	}
}
