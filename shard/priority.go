package shard

import (
	"cmp"
	"math"
	"slices"
	"unsafe"

	"github.com/repnode/repnode/asm"
	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/pool"
)

// ledger is a word's priorities. While a slot is due, each tick adds its rate to its claim.
type ledger struct {
	claims, rates asm.Weights
}

// claim is one slot's, at hand for sorting.
type claim struct {
	word *word
	rank asm.Rank
	left uint64 // in a heap: the slots of the word that are yet to be taken, with this one
}

// throttles reports whether a class's changes may have to wait even when there is room.
func throttles(class *frame.Class) bool { return class.Priority != nil || class.PerTick > 0 }

const belowOne = 0.9999 // ten tenths are one

// throttle takes out of due the slots whose claim has not reached 1.
func (c *conn) throttle(w *word) {
	c.accumulate(w)
	w.due &^= asm.AtMost(w.ledger.claims[:], belowOne) &^ w.urgent
	if w.class.PerTick > 0 {
		for bit := range bitarray.Bits(w.due &^ w.urgent) {
			c.shard.claims = append(c.shard.claims, claim{word: w, rank: asm.RankOf(&w.ledger.claims, bit)})
		}
	}
}

func (s *Shard) limitPerClass() {
	slices.SortStableFunc(s.claims, func(a, b claim) int { return cmp.Compare(b.rank, a.rank) })
	s.perClass = pool.Resize(s.perClass, len(s.frame.Filters))
	clear(s.perClass)
	for _, c := range s.claims {
		w := c.word
		if s.perClass[w.class.Number]++; s.perClass[w.class.Number] > w.class.PerTick {
			w.due &^= 1 << c.rank.Row()
			w.coded &= w.due
		}
	}
}

// rateTicks is how long the default priority of a slot is kept. It follows distance, which changes slowly.
const rateTicks = 16

// accumulate adds this tick's priority to the claim of each slot that is due.
func (c *conn) accumulate(w *word) {
	if period := uint16((c.shard.frame.Tick + uint64(w.number)) / rateTicks); period != w.ratedIn || w.class.Priority != nil {
		w.rated, w.ratedIn = 0, period
	}
	for bit := range bitarray.Bits(w.due &^ w.rated) {
		w.ledger.rates[bit] = c.rate(w, bit)
	}
	w.rated |= w.due
	w.await(w.due)
	asm.Accumulate(&w.ledger.claims, &w.ledger.rates, w.due)
}

// await opens a claim for each of the slots that has none.
func (w *word) await(slots uint64) {
	for bit := range bitarray.Bits(slots &^ w.waiting) {
		w.ledger.claims[bit] = 0
	}
	w.waiting |= slots
}

func (c *conn) rate(w *word, bit int) float32 {
	if w.leaving>>bit&1 != 0 {
		return boost
	}
	least := float32(w.urgent >> bit & 1)
	if priority := c.priority(w, bit); priority > least { // and so not NaN
		return min(priority, 1e9)
	}
	return least
}

func (c *conn) priority(w *word, bit int) float32 {
	f, index := c.shard.frame, w.indices[bit]
	sight := frame.Sight{Player: c.player, Owned: w.owned>>bit&1 != 0, InCone: true}
	var placed bool
	if sight.Position, placed = f.Position(index); placed {
		c.look(&sight, f.Object(index).Cull)
	}
	if custom := w.class.Priority; custom != nil {
		sight.Object = f.Handle(index)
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

// accumulatePlan accumulates for the words that planning did not. A tick that sends nothing must too, or their
// claims would fall behind those of the classes that are throttled.
func (c *conn) accumulatePlan() {
	s := c.shard
	for _, w := range s.plan {
		asm.PrefetchBytes(w.ledger, unsafe.Sizeof(*w.ledger))
	}
	for _, w := range s.plan {
		if !throttles(w.class) {
			c.accumulate(w)
		}
	}
}

// rank returns the claims of all that is due.
func (c *conn) rank() claims {
	s := c.shard
	s.claims = s.claims[:0]
	c.accumulatePlan()
	for _, w := range s.plan {
		if w.due != 0 {
			s.claims = append(s.claims, claim{w, asm.Heaviest(&w.ledger.claims, w.due), w.due})
		}
	}
	heap := claims(s.claims)
	for i := len(heap)/2 - 1; i >= 0; i-- {
		heap.sink(i)
	}
	return heap
}

// claims is a heap of the largest claim of each word, so that the many that are not taken in a tick are
// only ever seen by a kernel. container/heap would allocate for each.
type claims []claim

func (h claims) sink(i int) {
	sinking := h[i]
	for child := 2*i + 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].rank > h[child].rank {
			child++
		}
		if h[child].rank <= sinking.rank {
			break
		}
		h[i] = h[child]
	}
	h[i] = sinking
}

// take fills the batch with the largest claims, largest first.
func (h *claims) take(batch []claim) []claim {
	heap := *h
	for len(heap) > 0 && len(batch) < cap(batch) {
		w, slot := heap[0].word, uint64(1)<<heap[0].rank.Row()
		batch = append(batch, heap[0])
		w.prefetchRecords(slot &^ w.coded)
		if heap[0].left &^= slot; heap[0].left != 0 {
			heap[0].rank = asm.Heaviest(&w.ledger.claims, heap[0].left)
		} else if heap[0], heap = heap[len(heap)-1], heap[:len(heap)-1]; len(heap) == 0 {
			break
		}
		heap.sink(0)
	}
	*h = heap
	return batch
}
