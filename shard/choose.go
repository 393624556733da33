package shard

import (
	"math"
	"math/bits"

	"github.com/repnode/repnode/asm"

	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/internal/wire"
)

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
			s.agesAsked[i], asked = s.agesAsked[i]|1, count >= enough
		}
		if s.frame.Codes.Ages>>i&1 != 0 && count > bits.OnesCount64(w.coded) {
			if w.coded, w.age = known, uint8(i); count >= enough {
				return
			}
		}
	}
}

// wantedAges ends a tick, and returns the ages to make codes for in the next: those that were just asked
// for, or often are. Each costs a pass over all active objects, which a rare loss is not worth.
func (s *Shard) wantedAges() (ages uint8) {
	for i, asked := range s.agesAsked {
		if s.agesAsked[i] <<= 1; asked&1 != 0 || bits.OnesCount32(asked) >= 6 {
			ages |= 1 << i
		}
	}
	return ages
}
