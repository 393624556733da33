package core

import (
	"math"
	"time"
	"unsafe"
)

// MaxRewind is the most that Settings.Rewind can be.
const MaxRewind = 2 * time.Second

// Moment is a time in ticks, which may lie between two.
type Moment float64

// saved is a block's values of fixed size, from a tick until the next that was saved.
type saved struct {
	tick  uint64
	words []uint32
}

// oldest returns the first tick that a class can be rewound to.
func (c *class) oldest() uint64 {
	ticks := uint64(math.Ceil(c.settings.Rewind.Seconds() * float64(c.world.config.TickRate)))
	return c.world.Tick() - min(max(ticks, 1), c.world.Tick())
}

func (w *World) savePasts() {
	for number := range w.unsaved.All() {
		b := w.blocks[number]
		for oldest := b.class.oldest(); b.past.Len() > 1 && b.past.At(1).tick <= oldest; {
			b.past.Pop(1)
		}
		s := b.past.Push()
		s.tick, s.words = w.Tick(), append(s.words[:0], w.draft.Blocks[number].Rows.Words...)
	}
	clear(w.unsaved)
}

// rowAt returns a row as it was published at a tick.
func (b *block) rowAt(row int, tick uint64) []uint32 {
	i, words := b.past.Len()-1, b.class.binding.Layout.Words
	for i > 0 && b.past.At(i).tick > tick {
		i--
	}
	return b.past.At(i).words[row*words:][:words]
}

// Rewind returns an object as a client drew it at a moment, such as an input's Seen, for a hit test.
// Whatever the moment claims, it is held between the class's Settings.Rewind ago and the last tick.
// Strings and collections are as they are now.
//
// It reports false if the object is gone or is new in this tick, or if the class keeps no past.
func (c *Class[T]) Rewind(h Handle, to Moment) (value T, ok bool) {
	if c.scratch = value; c.Get(h) != nil {
		c.scratch = *c.Get(h)
	}
	if !c.rewind(h, to, unsafe.Pointer(&c.scratch)) {
		return value, false
	}
	return c.scratch, true
}

func (c *class) rewind(h Handle, to Moment, into unsafe.Pointer) bool {
	w := c.world
	index, ok := w.lookUp(h)
	if !ok || w.blocks[index/64].class != c || c.settings.Rewind == 0 || w.draft.Object(index).Born == w.Tick() {
		return false
	}
	b, row := w.blocks[index/64], int(index%64)
	at := float64(max(c.oldest(), w.draft.Object(index).Born))
	if float64(to) > at { // and so not NaN
		at = min(float64(to), float64(w.Tick()-1))
	}
	tick, share := math.Modf(at)
	c.binding.Blend(into, b.rowAt(row, uint64(tick)), b.rowAt(row, uint64(tick)+1), share, 1, w)
	return true
}
