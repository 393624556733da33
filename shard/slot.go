package shard

import (
	"math/bits"
	"slices"

	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/wire"
)

// word is 64 of a connection's slots, all of one class. A slot is the connection's name for a root
// that it has, is getting or is losing; what is known of the slots is kept as masks, so that a tick
// treats them all at once. Its fields are in the order of how often they are touched, and it is a whole
// number of cache lines.
type word struct {
	hot    uint64 // the object is active: each tick asks whether it changed
	dirty  uint64 // something is to be sent
	fresh  uint64 // it is sent whole, until that is acknowledged
	detail uint64 // it changed in a way that no motion code covers, until that is acknowledged
	busy   uint64 // a unit is on its way, and nothing else is sent meanwhile

	due, coded uint64 // in this tick: what is to be sent, and which of that as motion codes

	tick    uint64 // the newest in past
	class   *frame.Class
	conn    *conn
	slots   []slot // 64; a pointer to an array would be checked for nil by reading a line that is not wanted
	number  uint32
	ratedIn uint16 // the period of which rated speaks
	age     uint8  // of the codes in this tick, as an index into wire.Ages
	touched bool   // by this gather

	urgent  uint64 // it does not wait for its priority to reach 1
	waiting uint64 // its slot has a claim
	told    uint64 // the client may have it

	used               uint64
	want               uint64 // it is in scope
	live               uint64 // it was in scope when the last gather ended
	leaving            uint64 // its removal is not acknowledged yet
	flushing           uint64 // it ended, and its removal waits for its last state and messages
	near               uint64 // it is held by distance, so hysteresis applies
	owned              uint64
	confirmed          uint64 // the client is known to have it
	linked             uint64 // among its object's holders
	entered, enteredAt uint64 // it came into scope in the gather of that tick
	ended              uint64 // this gather found that its object has

	ledger *ledger
	rated  uint64 // its rate is up to date
	chosen uint64 // the codes that ranking has taken

	indices [64]uint32 // of the objects
	past    [wire.History]moment
}

// moment is a word at one past tick.
type moment struct {
	known   uint64 // the client is known to have had the object right
	changed uint64 // it changed, or nobody was looking
}

// slot is one cache line.
type slot struct {
	word       *word
	next, prev *slot // that hold the same object, on other connections

	id         uint64
	base       uint64 // the newest tick of which a record was acknowledged
	detailedAt uint64
	reshapedAt uint64
	index      uint32    // of the object
	packet     uint16    // none from this one on has it, unless it is hot
	verb       wire.Verb // with which it leaves
	bit        uint8
}

func (s *slot) mask() uint64 { return 1 << (s.bit & 63) }

func (s *slot) number() uint32 {
	return 64*s.word.number + uint32(s.bit)
}

func (s *slot) in(mask uint64) bool { return mask&s.mask() != 0 }

func (s *slot) put(mask *uint64, member bool) {
	if *mask &^= s.mask(); member {
		*mask |= s.mask()
	}
}

func (c *conn) slotOf(index uint32) *slot {
	if number, ok := c.slots.Get(index); ok {
		return &c.words[number/64].slots[number%64]
	}
	return nil
}

// allocate gives an object the lowest free slot among those of its class.
func (c *conn) allocate(index uint32, id uint64) *slot {
	w := c.wordFor(c.shard.frame.Class(index))
	bit := w.vacancy()
	s, first := &w.slots[bit], c.shard.holders.At(index)
	*s = slot{}
	s.word, s.next, s.id, s.index, s.bit = w, *first, id, index, uint8(bit)
	if *first != nil {
		(*first).prev = s
	}
	*first, w.indices[bit] = s, index
	w.linked |= 1 << bit
	if w.used |= 1 << bit; w.used == 1<<64-1 {
		c.roomy[w.class.Number].Remove(w.number)
	}
	c.slots.Put(index, 64*w.number+uint32(bit))
	return s
}

func (w *word) vacancy() int { return bits.TrailingZeros64(^w.used) & 63 }

// roomFor returns the first of a class's words that has a free slot, or nil.
func (c *conn) roomFor(class *frame.Class) *word {
	for number := range c.roomy[class.Number].All() {
		return c.words[number]
	}
	return nil
}

// wordFor is roomFor, but takes an empty word of another class, or a new one, if it must.
func (c *conn) wordFor(class *frame.Class) *word {
	w := c.roomFor(class)
	if w != nil {
		return w
	}
	for number := range c.empty.All() {
		// A class keeps its last word, or two that come and go would trade it for ever.
		if other := c.words[number]; other.used == 0 && c.roomFor(other.class) != other {
			w = other
			c.roomy[w.class.Number].Remove(number)
			break
		}
	}
	if w == nil {
		w = c.shard.newWord()
		w.conn, w.number, c.words = c, uint32(len(c.words)), append(c.words, w)
		c.checkRemovals()
	}
	w.class = class
	c.empty.Remove(w.number)
	c.roomy[class.Number].Add(w.number)
	return w
}

// newWord takes a word from a stock that grows with the shard, so that a scope seldom allocates as it does.
func (s *Shard) newWord() *word {
	if len(s.stock) == 0 {
		s.restock(len(s.conns))
	}
	w := s.stock[len(s.stock)-1]
	s.stock = s.stock[:len(s.stock)-1]
	return w
}

func (s *Shard) restock(n int) {
	n = max(n, 33) // the allocator puts a header before anything smaller, and so off a line's start
	words, slots, ledgers := make([]word, n), make([][64]slot, n), make([]ledger, n)
	for i := range slices.Backward(words) {
		words[i].slots, words[i].ledger = slots[i][:], &ledgers[i]
		s.stock = append(s.stock, &words[i])
	}
}

// unlink parts a slot from its object, whose index may then be used again.
func (c *conn) unlink(s *slot) {
	if !s.in(s.word.linked) {
		return
	}
	s.word.linked &^= s.mask()
	if s.prev != nil {
		s.prev.next = s.next
	} else {
		*c.shard.holders.At(s.index) = s.next
	}
	if s.next != nil {
		s.next.prev = s.prev
	}
	s.next, s.prev = nil, nil
	c.slots.Delete(s.index)
}

// free makes a slot available. The client must be known not to have its object.
func (c *conn) free(s *slot) {
	c.unlink(s)
	c.restart(s)
	w := s.word
	for _, mask := range [...]*uint64{&w.used, &w.leaving, &w.told, &w.dirty, &w.urgent, &w.waiting} {
		*mask &^= s.mask()
	}
	s.id = 0
	if c.roomy[w.class.Number].Add(w.number); w.used == 0 {
		c.empty.Add(w.number)
	}
}

// restart forgets what was sent for a slot, so that no ack or loss of it speaks for what comes next.
func (c *conn) restart(s *slot) {
	w, keep := s.word, ^s.mask()
	if !s.in(w.told) {
		return
	}
	if s.in(w.hot) || c.flights.hasBefore(s.packet) {
		c.flights.forget(w, keep)
	}
	for i := range c.units.Len() {
		if u := c.units.At(i); u.slot == s {
			u.void = true
		}
	}
	if s.in(w.hot) {
		for i := range w.past {
			w.past[i].known &= keep
		}
	}
}

// mark has some slots sent.
func (w *word) mark(mask uint64) {
	w.dirty |= mask
	w.conn.attention.Add(w.number)
}

// reissue has a slot's object sent whole.
func (c *conn) reissue(s *slot) {
	c.restart(s)
	s.word.fresh |= s.mask()
	s.word.urgent |= s.mask()
	s.word.mark(s.mask())
}

// setHot says whether a slot's object is active. Nothing is known of the past of one that is not.
func (w *word) setHot(s *slot, hot bool) {
	if s.in(w.hot) && !hot {
		w.conn.flights.untrack(w, ^s.mask())
		s.packet = uint16(w.conn.flights.next)
		for i := range w.past {
			w.past[i].known &^= s.mask()
		}
	}
	if s.put(&w.hot, hot); hot {
		w.conn.attention.Add(w.number)
	}
}
