package shard

import (
	"math/bits"
	"unsafe"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"

	"github.com/repnode/repnode/internal/wire"
)

// A tick starts with cold caches and follows pointers, so it would mostly wait for memory. Each loop over
// connections therefore asks for what those after the current one will need: the further ahead a
// connection is, the nearer to the start of its chain of pointers. Nothing here changes what is sent.

// prefetchViews runs ahead of find.
func prefetchViews(next []*conn) {
	if len(next) > 12 {
		asm.PrefetchBytes(next[12], unsafe.Offsetof(next[12].unreliable))
	}
	if len(next) > 8 {
		asm.PrefetchAll(next[8].views)
	}
	if len(next) > 4 && len(next[4].views) > 0 {
		next[4].views[0].watcher.Prefetch()
	}
}

// prefetchWrites runs ahead of write.
func prefetchWrites(next []*conn) {
	if len(next) > 8 {
		asm.PrefetchBytes(next[8], unsafe.Offsetof(next[8].slots))
	}
	if len(next) > 6 {
		c := next[6]
		asm.PrefetchAll(c.attention)
		asm.PrefetchAll(c.words)
		asm.Prefetch(c.flights.packets.End())
		asm.PrefetchBytes(c.flights.entries.End(), uintptr(min(len(c.words), 8))*unsafe.Sizeof(entry{}))
	}
	if len(next) > 4 {
		next[4].eachBusyWord(func(w *word) { asm.PrefetchBytes(w, unsafe.Offsetof(w.used)) })
	}
	if len(next) > 2 {
		next[2].eachBusyWord((*word).prefetchPlan)
	}
	if len(next) > 1 && len(next[1].shard.frame.Codes.ByAge[0]) > manyCodes {
		next[1].eachBusyWord((*word).prefetchCodes)
	}
}

// manyCodes is how many are too many to be in the cache still.
const manyCodes = 8192

// eachBusyWord visits the first words that need attention. Prefetches past a few dozen at once are dropped.
func (c *conn) eachBusyWord(visit func(*word)) {
	left := 8
	for number := range bitarray.Bits(c.attention.Word(0)) {
		if visit(c.words[number]); left == 1 {
			return
		}
		left--
	}
}

func (w *word) prefetchPlan() {
	if tick := w.conn.shard.frame.Tick; w.hot != 0 {
		asm.PrefetchAll(w.indices[:bits.Len64(w.hot)])
		w.prefetchPast(tick-wire.Ages[w.age]-1, tick)
	}
	if slots := w.dirty | w.fresh; bits.OnesCount64(slots) <= 8 {
		for bit := range bitarray.Bits(slots) {
			asm.Prefetch(&w.slots[bit])
			asm.Prefetch(&w.indices[bit])
		}
	}
}

// prefetchCodes guesses that the age stays the same.
func (w *word) prefetchCodes() {
	asm.PrefetchCodes(w.conn.shard.frame.Codes.ByAge[w.age], &w.indices, w.hot)
}

// prefetchPast does not read the word, not even to check it for nil, since it may be on its way itself.
func (w *word) prefetchPast(from, to uint64) {
	const perLine = 4
	for tick := from &^ (perLine - 1); int64(to-tick) >= 0; tick += perLine {
		asm.PrefetchAt(w, unsafe.Offsetof(w.past)+uintptr(tick%wire.History)*unsafe.Sizeof(moment{}))
	}
}

// prefetchRecords asks for what it takes to write some slots' records.
func (w *word) prefetchRecords(slots uint64) {
	s := w.conn.shard
	for bit := range bitarray.Bits(slots) {
		if asm.Ask(&s.asks, &w.slots[bit]); w.leaving>>bit&1 == 0 {
			s.frame.Ask(&s.asks, w.indices[bit])
		}
	}
}

// prefetchAcks runs ahead of acknowledge. An ack mostly settles its connection's oldest packet.
func prefetchAcks(next []arrival) {
	if len(next) > 12 {
		c := next[12].conn
		asm.PrefetchBytes(&c.flights, unsafe.Offsetof(c.slots)-unsafe.Offsetof(c.flights))
	}
	if len(next) > 9 {
		if fl := &next[9].conn.flights; fl.entries.Len() > 0 {
			asm.PrefetchBytes(fl.packets.At(0), 2*unsafe.Sizeof(packet{}))
			asm.PrefetchBytes(fl.entries.At(0), uintptr(min(fl.entries.Len(), 8))*unsafe.Sizeof(entry{}))
		}
	}
	if len(next) > 6 {
		c := next[6].conn
		for i := range c.flights.oldestEntries() {
			e := c.flights.entries.At(i)
			if asm.PrefetchBytes(e.word, unsafe.Offsetof(e.word.used)); e.records != 0 {
				e.word.prefetchMasks()
			}
			if tick := c.flights.packets.At(0).tick; e.tracked != 0 {
				e.word.prefetchPast(tick, tick)
			}
		}
	}
	if len(next) > 3 {
		next[3].conn.prefetchAcked()
	}
	if len(next) > 1 {
		next[1].conn.prefetchRemovals()
	}
}

func (fl *flights) oldestEntries() int {
	if fl.packets.Len() == 0 || fl.packets.At(0).settled {
		return 0
	}
	return int(fl.packets.At(0).entries)
}

// prefetchAcked asks for the slots that have a record in the oldest packet.
func (c *conn) prefetchAcked() {
	asks := &c.shard.asks
	for i := range c.flights.oldestEntries() {
		e := c.flights.entries.At(i)
		for bit := range bitarray.Bits(e.records) {
			asm.Ask(asks, &e.word.slots[bit])
		}
	}
	asks.Flush()
}

// prefetchRemovals asks for what freeing those slots will touch.
func (c *conn) prefetchRemovals() {
	asks := &c.shard.asks
	for i := range c.flights.oldestEntries() {
		e := c.flights.entries.At(i)
		for bit := range bitarray.Bits(e.records & e.word.leaving) {
			s := &e.word.slots[bit]
			asm.Ask(asks, s.next)
			asm.Ask(asks, s.prev)
			asm.Ask(asks, c.shard.holders.Peek(s.index))
			asm.Ask(asks, c.slots.Home(s.index))
		}
	}
	asks.Flush()
}

// findsAhead is how far prefetchFinds looks.
const findsAhead = 9

// prefetchFinds runs ahead of consider, which is at the given place in the batch.
func (s *Shard) prefetchFinds(at int) {
	f, asks := s.frame, &s.asks
	ahead := func(n int) (*conn, uint32) {
		if uint(at+n) >= uint(len(s.batch)) {
			return nil, 0
		}
		return s.batchFor[at+n], s.batch[at+n]
	}
	if c, index := ahead(findsAhead); c != nil {
		asm.Ask(asks, f.Blocks[index/64])
		asm.Ask(asks, s.holders.Peek(index))
		asm.PrefetchBytes(&c.words, unsafe.Offsetof(c.pacer)-unsafe.Offsetof(c.words))
		asm.Ask(asks, &c.units)
		asm.PrefetchBytes(&c.slots, unsafe.Offsetof(c.empty)-unsafe.Offsetof(c.slots))
	}
	if c, index := ahead(7); c != nil {
		f.Ask(asks, index)
		asm.Ask(asks, c.slots.Home(index))
		asm.Ask(asks, unsafe.SliceData(c.words))
		asm.Ask(asks, unsafe.SliceData(c.roomy))
	}
	if c, index := ahead(4); c != nil {
		if number, ok := c.slots.Get(index); ok {
			c.words[number/64].prefetchMasks()
		} else if w := c.roomFor(f.Class(index)); w != nil {
			asm.Ask(asks, s.firstHolder(index))
			w.prefetchMasks()
		}
	}
	if c, index := ahead(2); c != nil {
		if number, ok := c.slots.Get(index); ok {
			w := c.words[number/64]
			if asm.Ask(asks, &w.slots[number%64]); w.hot>>(number%64)&1 != 0 { // and so leaving wipes its past
				asm.PrefetchAll(w.past[:])
			}
		} else if w := c.roomFor(f.Class(index)); w != nil {
			asm.Ask(asks, &w.slots[w.vacancy()])
			asm.Ask(asks, &w.indices[w.vacancy()])
		}
	}
	asks.Flush()
}

func (w *word) prefetchMasks() { asm.PrefetchBytes(w, unsafe.Offsetof(w.indices)) }

// prefetchNews walks the lists of holders of all the news side by side.
func (s *Shard) prefetchNews() {
	const most = 256
	f := s.frame
	news := f.News[len(f.News)-min(len(f.News), most):]
	for _, n := range news {
		asm.Prefetch(f.Object(n.Index))
		asm.Prefetch(s.holders.Peek(n.Index))
	}
	level := s.visited[:0]
	for _, n := range news {
		if first := s.firstHolder(f.Object(n.Index).Root); first != nil {
			asm.Prefetch(first)
			level = append(level, first)
		}
	}
	for s.visited = level; len(level) > 0; {
		next := level[:0]
		for _, holder := range level {
			if holder.word.prefetchMasks(); holder.next != nil {
				asm.Prefetch(holder.next)
				next = append(next, holder.next)
			}
		}
		level = next
	}
}

// prefetchSeals runs ahead of sealing.
func prefetchSeals(next []*conn) {
	if len(next) > 4 {
		asm.PrefetchBytes(next[4].session, unsafe.Sizeof(*next[4].session))
	}
	if len(next) > 2 {
		next[2].session.PrefetchSeal()
	}
}

// prefetchOpens runs ahead of decrypting.
func prefetchOpens(next []arrival) {
	if len(next) > 6 {
		asm.Prefetch(next[6].conn)
	}
	if len(next) > 4 {
		asm.PrefetchBytes(next[4].conn.session, unsafe.Sizeof(*next[4].conn.session))
	}
	if len(next) > 2 {
		next[2].conn.session.PrefetchOpen()
	}
}
