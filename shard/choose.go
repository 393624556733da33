package shard

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/wire"
	"github.com/repnode/repnode/pool"
)

// claim is a slot's accumulated priority, at hand for sorting.
type claim struct {
	slot   *slot
	weight float32
}

// Guesses at sizes in bytes, good enough to tell whether ranking is needed.
const (
	codeGuess   = 3
	recordGuess = 12
)

// planState finds what has changed, and lists in the shard's plan the words that have something due.
// It returns about how many bytes that is.
func (c *conn) planState() (bytes int) {
	s := c.shard
	s.plan, s.claims = s.plan[:0], s.claims[:0]
	for number := range c.attention.All() {
		w := c.words[number]
		changed := w.advance(s.frame)
		if w.due = w.dirty &^ w.busy; w.due != 0 && throttles(w.class) {
			c.throttle(w)
		}
		if w.due == 0 {
			if w.hot|w.dirty == 0 {
				c.attention.Remove(number)
			}
			continue
		}
		w.coded = 0
		if ready := w.due & changed &^ (w.fresh | w.detail); ready != 0 {
			s.pickAge(w, ready)
		}
		bytes += codeGuess*bits.OnesCount64(w.coded) + recordGuess*bits.OnesCount64(w.due&^w.coded)
		s.plan = append(s.plan, w)
	}
	if len(s.claims) > 0 {
		s.limitPerClass()
	}
	return bytes
}

// advance brings the word's past up to the frame, and returns the hot slots that changed in it.
func (w *word) advance(f *frame.Frame) (changed uint64) {
	if w.hot == 0 {
		return 0
	}
	for t := max(w.tick+1, f.Tick-min(f.Tick, wire.History-1)); t < f.Tick; t++ {
		w.past[t%wire.History] = moment{changed: math.MaxUint64}
	}
	changed = asm.Probe(f.Changed, &w.indices, w.hot)
	unsure := changed | ^w.hot
	w.past[f.Tick%wire.History] = moment{w.past[(f.Tick-1)%wire.History].known &^ unsure, unsure}
	w.tick = f.Tick
	w.dirty |= changed
	return changed
}

// ageLinger is how many ticks the codes of an age are still made after a connection last chose it.
const ageLinger = 32

// pickAge chooses the youngest age at which the client is known to have had most of the slots.
func (s *Shard) pickAge(w *word, ready uint64) {
	enough, asked := bits.OnesCount64(ready)*3/4, false
	for i, age := range wire.Ages {
		then := w.tick - age
		known := ready & w.past[then%wire.History].known & w.past[(then-1)%wire.History].known
		if known == 0 {
			continue
		}
		count := bits.OnesCount64(known)
		if !asked {
			s.agesUntil[i], asked = w.tick+ageLinger, count >= enough
		}
		if s.frame.Codes.Ages>>i&1 != 0 && count > bits.OnesCount64(w.coded) {
			if w.coded, w.age = known, i; count >= enough {
				return
			}
		}
	}
}

func (s *Shard) wantedAges() (ages uint8) {
	for i, until := range s.agesUntil {
		if until > s.frame.Tick {
			ages |= 1 << i
		}
	}
	return ages
}

// throttles reports whether a class's changes may have to wait even when there is room.
func throttles(class *frame.Class) bool { return class.Priority != nil || class.PerTick > 0 }

// throttle takes out of due the slots whose claim has not reached 1.
func (c *conn) throttle(w *word) {
	const one = 0.9999 // ten tenths are one
	c.accumulate(w)
	for bit := range bitarray.Bits(w.due &^ w.urgent) {
		if s := &w.slots[bit]; s.claim < one {
			w.due &^= s.mask()
		} else if w.class.PerTick > 0 {
			c.shard.claims = append(c.shard.claims, claim{s, s.claim})
		}
	}
}

func (s *Shard) limitPerClass() {
	slices.SortStableFunc(s.claims, func(a, b claim) int { return cmp.Compare(b.weight, a.weight) })
	s.perClass = pool.Resize(s.perClass, len(s.frame.Filters))
	clear(s.perClass)
	for _, c := range s.claims {
		w := c.slot.word
		if s.perClass[w.class.Number]++; s.perClass[w.class.Number] > w.class.PerTick {
			w.due &^= c.slot.mask()
			w.coded &= w.due
		}
	}
}

// accumulate adds this tick's priority to the claim of each slot that is due.
func (c *conn) accumulate(w *word) {
	for bit := range bitarray.Bits(w.due) {
		s, priority := &w.slots[bit], float32(boost)
		if !s.in(w.leaving) {
			priority = c.priority(s)
		}
		if s.in(w.urgent) && !(priority > 1) {
			priority = 1
		}
		s.addClaim(priority)
	}
}

func (s *slot) addClaim(priority float32) {
	if !s.in(s.word.waiting) {
		s.claim = 0
		s.word.waiting |= s.mask()
	}
	if priority > 0 { // and so not NaN
		s.claim += min(priority, 1e9)
	}
}

func (c *conn) priority(s *slot) float32 {
	f, index := c.shard.frame, s.index()
	sight := frame.Sight{Player: c.player, Owned: s.in(s.word.owned), InCone: true}
	var placed bool
	if sight.Position, placed = f.Position(index); placed {
		c.look(&sight, f.Object(index).Cull)
	}
	if custom := s.word.class.Priority; custom != nil {
		sight.Object = f.Space.Handle(s.id, index)
		return custom(sight)
	}
	return 4 - float32(3*sight.Distance)
}

// look fills in how the connection's views see a position.
func (c *conn) look(sight *frame.Sight, cull float32) {
	at := sight.Position
	sight.Distance, sight.InCone = 1, false
	for i := range c.views {
		v := &c.views[i]
		distance := float32(math.Sqrt(float64(v.watcher.Eye().DistanceSquared(at.X, at.Y, at.Z))))
		sight.Distance = min(sight.Distance, distance/(cull*v.Range))
		along := float32((at.X-v.At.X)*v.Direction.X) + float32((at.Y-v.At.Y)*v.Direction.Y) + float32((at.Z-v.At.Z)*v.Direction.Z)
		sight.InCone = sight.InCone || v.MinCosine <= -1 || along >= distance*v.MinCosine
	}
}

// rank returns the claims of all that is due, as a heap.
func (c *conn) rank() claims {
	s := c.shard
	s.claims = s.claims[:0]
	for _, w := range s.plan {
		if !throttles(w.class) {
			c.accumulate(w)
		}
		for bit := range bitarray.Bits(w.due) {
			s.claims = append(s.claims, claim{&w.slots[bit], w.slots[bit].claim})
		}
	}
	heap := claims(s.claims)
	for i := len(heap)/2 - 1; i >= 0; i-- {
		heap.sink(i)
	}
	return heap
}

// claims is a heap with the largest first. Few of them are ever taken, so it beats a sort, and
// container/heap would allocate for each.
type claims []claim

func (h claims) sink(i int) {
	sinking := h[i]
	for child := 2*i + 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].weight > h[child].weight {
			child++
		}
		if h[child].weight <= sinking.weight {
			break
		}
		h[i] = h[child]
	}
	h[i] = sinking
}

func (h *claims) pop() *slot {
	top, last := (*h)[0].slot, len(*h)-1
	(*h)[0] = (*h)[last]
	if *h = (*h)[:last]; last > 0 {
		h.sink(0)
	}
	return top
}
