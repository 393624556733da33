package core

import (
	"math/bits"
	"unsafe"

	"github.com/repnode/repnode/grid"
	"github.com/repnode/repnode/internal/frame"
	"github.com/repnode/repnode/pool"
)

// block is the owner's side of a frame.Block: up to 64 objects of one class.
type block struct {
	class    *class
	used     uint64 // rows that hold an object, or one that ended and that a shard may still read
	attached uint64
	stirred  uint64            // active rows that changed since the block was last swept
	discrete uint64            // rows in which a Discrete field changed, since history was last recorded
	past     pool.Queue[saved] // if the class can be rewound
	history  *history
	values   [64]unsafe.Pointer
	places   [64]grid.Place
}

// entry is what the owner keeps of an object and does not touch each tick.
type entry struct {
	changedAt uint64 // while it is not active
	turn      turn
	pollRate  float64
	news      frame.Event
	dormant   bool
	followed  bool // by a view, at some time
	marked    bool // it has ended, and is released with the marker that it left
}

func (b *block) attach(index uint32, value unsafe.Pointer) {
	b.values[index%64] = value
	if b.attached &^= 1 << (index % 64); value != nil {
		b.attached |= 1 << (index % 64)
	}
}

// allocate returns the lowest free index in the class's blocks, which keeps them dense.
func (w *World) allocate(c *class) uint32 {
	number := -1
	for n := range c.roomy.All() {
		number = int(n)
		break
	}
	if number < 0 {
		number = w.addBlock(c)
	}
	b := w.blocks[number]
	row := bits.TrailingZeros64(^b.used)
	if b.used |= 1 << row; bits.OnesCount64(b.used) == c.shared.Rows {
		c.roomy.Remove(uint32(number))
	}
	return uint32(64*number + row)
}

func (w *World) addBlock(c *class) int {
	number := len(w.blocks)
	if n := len(w.emptyBlocks); n > 0 {
		number, w.emptyBlocks = w.emptyBlocks[n-1], w.emptyBlocks[:n-1]
	} else {
		w.blocks, w.draft.Blocks = append(w.blocks, new(block)), append(w.draft.Blocks, new(frame.Block))
	}
	w.blocks[number].class = c
	if shared := w.draft.Blocks[number]; shared.Class != c.shared {
		shared.Class, shared.Rows = c.shared, c.binding.Layout.NewRows(c.shared.Rows)
	}
	c.blocks.Add(uint32(number))
	c.roomy.Add(uint32(number))
	return number
}

// release frees the index of an ended object, now that no shard needs it.
func (w *World) release(index uint32) {
	number := index / 64
	if remains, ok := w.draft.Space.Index(w.draft.Object(index).Tied().Remains); ok {
		w.release(remains)
	}
	o := w.draft.EditObject(index)
	if *o = (frame.Object{Links: o.Links, Root: index, Fate: frame.Destroyed}); o.Links != nil {
		o.Links.CopyFrom(new(frame.Links))
	}
	_, row := w.draft.Row(index)
	row.Clear()
	w.draft.TouchRows(int(number), 1<<(index%64))

	b := w.blocks[number]
	b.used &^= 1 << (index % 64)
	c := b.class
	c.roomy.Add(number)
	// A class that may need the block again at once keeps it, or two classes would trade it for ever.
	if b.used == 0 && c.blockCount() > 2+2*c.count/c.shared.Rows {
		b.dropHistory()
		b.past.Pop(b.past.Len())
		c.blocks.Remove(number)
		c.roomy.Remove(number)
		w.emptyBlocks = append(w.emptyBlocks, int(number))
	}
}

func (c *class) blockCount() (n int) {
	for _, mask := range c.blocks {
		n += bits.OnesCount64(mask)
	}
	return n
}
