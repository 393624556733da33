package core

import (
	"slices"
	"unsafe"

	"github.com/repnode/repnode/bitarray"
	"github.com/repnode/repnode/internal/frame"
)

// Filters and nodes run on shards, many at once, while the game makes its next tick. They are
// values: one is published with the frame, and must not be changed after that. To change what it
// knows, set a new one. It reads objects with Class.Peek, and never through the game's pointers.
type (
	// Filter hides objects of one class: behind walls, in stealth. Each tick, for each player, Hide
	// is given those that would be in scope, and sets Hidden on the ones that are not to be.
	Filter = frame.Filter
	// Node puts objects in scope. Each tick, for each player, Gather appends their handles.
	Node = frame.Node
	// Onlooker is the player that a Filter or a Node is asked about. It is valid during that call.
	Onlooker = frame.Onlooker
	// Candidate is an object that a Filter may hide.
	Candidate = frame.Candidate
)

// SetFilter sets the filter of the class's roots, or removes it if f is nil.
func (c *class) SetFilter(f Filter) {
	w := c.world
	had := w.draft.Filters[c.shared.Number] != nil
	if w.draft.Filters[c.shared.Number] = f; had == (f != nil) {
		return
	}
	w.filtered.Add(uint32(c.shared.Number))
	for number := range c.blocks.All() {
		for row := range bitarray.Bits(w.blocks[number].used) {
			if index := 64*number + uint32(row); w.draft.Object(index).Root == index && w.draft.Object(index).Fate == frame.Alive {
				w.rescope(index)
			}
		}
	}
}

// SetNode sets the custom node with this name, or removes it if n is nil.
func (w *World) SetNode(name string, n Node) {
	if i := slices.Index(w.nodeNames, name); i >= 0 {
		w.nodeNames, w.draft.Nodes = slices.Delete(w.nodeNames, i, i+1), slices.Delete(w.draft.Nodes, i, i+1)
	}
	if n != nil {
		w.nodeNames, w.draft.Nodes = append(w.nodeNames, name), append(w.draft.Nodes, n)
	}
}

// Peek is how a Filter or a Node reads an object: it copies the state published at the onlooker's
// tick into value, and reports whether the object was there. Handles in that state serve only for
// their ID. It is safe on any goroutine.
func (c *Class[T]) Peek(from Onlooker, h Handle, value *T) bool {
	f := frame.Of(from)
	index, ok := f.Find(h)
	if !ok || f.Class(index) != c.shared {
		return false
	}
	_, row := f.Row(index)
	c.binding.Store(unsafe.Pointer(value), row, f.Space)
	return true
}
